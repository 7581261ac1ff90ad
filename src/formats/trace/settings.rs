//! How to read logs that are not in obscov's own form: a config's `[log]` table.

use std::borrow::Cow;

use indexmap::IndexMap;
use regex::{Regex, RegexSet};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

use super::lines::Line;
use super::record::Key;
use super::spelling::LetterCase;

/// The form of a log's lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    /// One JSON object to a line.
    Jsonl,
    /// Rows under a header, separated by commas, semicolons or tabs.
    #[serde(alias = "tsv")]
    #[value(alias = "tsv")]
    Csv,
}

/// A derived schema would leave out the alias, and editors would flag it.
impl JsonSchema for LogFormat {
    fn schema_name() -> Cow<'static, str> {
        "LogFormat".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "The form of a log's lines: one JSON object to a line, or rows under a header.",
            "type": "string",
            "enum": ["jsonl", "csv", "tsv"],
        })
    }
}

/// How to read logs that are not in obscov's own form.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LogSettings {
    /// For a log whose name does not tell, such as standard input.
    pub format: Option<LogFormat>,
    /// For each key of an event, or argument, the JSON pointer or the column that holds it.
    pub fields: IndexMap<String, String>,
    /// For text lines: a regular expression whose named groups are keys and arguments.
    #[serde(deserialize_with = "pattern")]
    #[schemars(with = "Option<String>")]
    pub pattern: Option<Regex>,
    /// Regular expressions for lines that hold no event, although they name an action.
    #[serde(deserialize_with = "patterns")]
    #[schemars(with = "Vec<String>")]
    pub skip: RegexSet,
    /// Actions to pass over. An input takes the output on its line with it. `*` and `?` are wildcards.
    pub ignore: Vec<String>,
    /// Keys and columns that are neither arguments nor times. `*` and `?` are wildcards.
    pub unused: Vec<String>,
    /// How long one unit of the model's time is, such as `"ms"` or `"0.5 s"`.
    #[serde(deserialize_with = "super::timestamps::deserialize_unit")]
    #[schemars(with = "Option<String>")]
    pub time_unit: Option<std::time::Duration>,
}

impl LogSettings {
    /// Where `fields` has moved `key`.
    pub(crate) fn place_of(&self, key: Key) -> Option<&str> {
        self.fields.iter().find(|(field, _)| field.eq_ignore_ascii_case(key.name())).map(|(_, place)| place.as_str())
    }

    /// Whether `unused` spells `name` out. Only that hides an event key or an argument: a wildcard might by accident.
    pub(crate) fn lists_as_unused(&self, name: &str) -> bool {
        self.unused.iter().any(|unused| unused.eq_ignore_ascii_case(name))
    }

    pub(crate) fn ignores(&self, action: &str, case: LetterCase) -> bool {
        self.ignore.iter().any(|pattern| match case {
            LetterCase::Matters => WildMatch::new(pattern).matches(action.trim()),
            LetterCase::Ignored => WildMatch::new_case_insensitive(pattern).matches(action.trim()),
        })
    }

    pub(crate) fn skips(&self, line: Line) -> bool {
        !self.skip.is_empty() && self.skip.is_match(&line.lossy_text())
    }

    pub(crate) fn is_unused(&self, name: &str) -> bool {
        self.lists_as_unused(name)
            || self.unused.iter().any(|pattern| WildMatch::new_case_insensitive(pattern).matches(name))
    }
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    compile(&String::deserialize(deserializer)?).map(Some).map_err(bad_pattern)
}

fn patterns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<RegexSet, D::Error> {
    RegexSet::new(Vec::<String>::deserialize(deserializer)?).map_err(|cause| bad_pattern(last_part(cause)))
}

fn bad_pattern<E: serde::de::Error>(cause: String) -> E {
    E::custom(format!("bad pattern: {cause}"))
}

/// The library's message draws the pattern first, which our own errors do.
fn last_part(cause: regex::Error) -> String {
    cause.to_string().rsplit("error: ").next().unwrap_or_default().to_owned()
}

fn compile(pattern: &str) -> Result<Regex, String> {
    let regex = Regex::new(pattern).map_err(last_part)?;

    let names_an_action =
        |group| matches!(Key::named(group_field(group)), Some(Key::Input | Key::Output | Key::Action));
    if !regex.capture_names().flatten().any(names_an_action) {
        return Err("it needs a group called `input`, `output` or `action`, as in (?<input>\\w+)".into());
    }
    Ok(regex)
}

/// Groups cannot share a name, so `amount__2` is another place for `amount`.
pub fn group_field(group: &str) -> &str {
    match group.rsplit_once("__") {
        Some((field, number)) if number.parse::<u32>().is_ok() => field,
        _ => group,
    }
}
