//! How to read logs that are not in obscov's own form: a config's `[log]` table.

use std::time::Duration;

use indexmap::IndexMap;
use regex::{Regex, RegexSet};
use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

use super::lines::Line;
use super::open;
use super::record::Key;
use super::rule::LogRule;
use super::spelling::LetterCase;

/// The form of a log's lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    /// One JSON object to a line.
    Jsonl,
    /// Rows under a header, separated by commas, semicolons or tabs.
    #[serde(alias = "tsv")]
    #[cfg_attr(feature = "cli", value(alias = "tsv"))]
    Csv,
}

/// A derived schema would leave out the alias, and editors would flag it.
#[cfg(feature = "cli")]
impl schemars::JsonSchema for LogFormat {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "LogFormat".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "The form of a log's lines: one JSON object to a line, or rows under a header.",
            "type": "string",
            "enum": ["jsonl", "csv", "tsv"],
        })
    }
}

/// How to read logs that are not in obscov's own form.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct LogSettings {
    /// For a log whose name does not tell, such as standard input.
    pub format: Option<LogFormat>,
    /// For each key of an event, or argument, the JSON pointer or the column that holds it.
    pub fields: IndexMap<String, String>,
    /// For text lines: a regular expression whose named groups are keys and arguments.
    #[serde(deserialize_with = "pattern")]
    #[cfg_attr(feature = "cli", schemars(with = "Option<String>"))]
    pub pattern: Option<Regex>,
    /// For text lines of several forms: the first rule that matches a line reads it. `pattern` comes after them all.
    #[serde(rename = "rule", deserialize_with = "rules")]
    #[cfg_attr(feature = "cli", schemars(with = "Vec<LogRule>"))]
    pub rules: Vec<LogRule>,
    /// Regular expressions for lines that hold no event, although they name an action.
    #[serde(deserialize_with = "patterns")]
    #[cfg_attr(feature = "cli", schemars(with = "Vec<String>"))]
    pub skip: RegexSet,
    /// Actions to pass over. An input takes the output on its line with it. `*` and `?` are wildcards.
    pub ignore: Vec<String>,
    /// Keys and columns that are neither arguments nor times. `*` and `?` are wildcards.
    pub unused: Vec<String>,
    /// How long one unit of the model's time is, such as `"ms"` or `"0.5 s"`.
    #[serde(deserialize_with = "deserialize_unit")]
    #[cfg_attr(feature = "cli", schemars(with = "Option<String>"))]
    pub time_unit: Option<Duration>,
}

impl LogSettings {
    /// Reads a value for [`time_unit`](Self::time_unit), such as `ms` or `0.5 s`.
    ///
    /// # Errors
    /// A sentence, if `text` is no positive length of time.
    pub fn parse_time_unit(text: &str) -> Result<Duration, String> {
        let has_count = text.trim_start().starts_with(|first: char| first.is_ascii_digit());
        let counted = format!("{}{}", if has_count { "" } else { "1" }, text.trim());
        match counted.parse::<jiff::SignedDuration>() {
            Ok(length) if length.is_positive() => Ok(length.unsigned_abs()),
            _ => Err(format!("expected a length of time such as \"ms\" or \"0.5 s\", found \"{text}\"")),
        }
    }

    /// The form of the trace `file`, or `None` if it is text for the patterns.
    pub(crate) fn format_of(&self, file: &str) -> Option<LogFormat> {
        let has_patterns = self.pattern.is_some() || !self.rules.is_empty();
        self.format.or_else(|| open::format_by_name(file)).or((!has_patterns).then_some(LogFormat::Jsonl))
    }

    /// A sentence that says which rule reads `line`, if one from a config does.
    pub(crate) fn name_rule_for(&self, line: Line) -> Option<String> {
        let text = line.lossy_text();
        let rule = self.rules.iter().find(|rule| rule.pattern.is_match(&text))?;
        self.format_of(line.file).is_none().then_some(format!("the rule at {} reads this line", rule.source()?))
    }

    /// Where `fields` has moved `key`.
    pub(crate) fn place_of(&self, key: Key) -> Option<&str> {
        self.fields.iter().find(|(field, _)| field.eq_ignore_ascii_case(key.name())).map(|(_, place)| place.as_str())
    }

    /// Whether `unused` lists `name` literally. A wildcard never hides an event key or an argument, as it might do so
    /// by accident.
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

fn deserialize_unit<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    LogSettings::parse_time_unit(&String::deserialize(deserializer)?).map(Some).map_err(serde::de::Error::custom)
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    compile(&String::deserialize(deserializer)?).map(Some).map_err(serde::de::Error::custom)
}

fn patterns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<RegexSet, D::Error> {
    RegexSet::new(Vec::<String>::deserialize(deserializer)?)
        .map_err(|cause| serde::de::Error::custom(bad_pattern(cause)))
}

/// Says what to write where a table `[log.rule]` stands in place of the list.
fn rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<LogRule>, D::Error> {
    struct Rules;
    impl<'de> Visitor<'de> for Rules {
        type Value = Vec<LogRule>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a list of rules, each under `[[log.rule]]`")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, rules: A) -> Result<Vec<LogRule>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(rules))
        }
    }
    deserializer.deserialize_seq(Rules)
}

/// The `regex` crate's message also quotes the pattern, which our errors do themselves, so only its cause is kept.
fn bad_pattern(cause: regex::Error) -> String {
    format!("bad pattern: {}", cause.to_string().rsplit("error: ").next().unwrap_or_default())
}

pub(super) fn regex(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(bad_pattern)
}

fn compile(pattern: &str) -> Result<Regex, String> {
    let rule = LogRule::of_pattern(regex(pattern)?);
    if !Key::ACTIONS.into_iter().any(|key| rule.has_group(key)) {
        return Err("bad pattern: it needs a group called `input`, `output` or `action`, as in (?<input>\\w+)".into());
    }
    Ok(rule.pattern)
}

/// The field that a group fills. Groups cannot share a name, so `amount__2` fills `amount` too.
pub fn group_field(group: &str) -> &str {
    match group.rsplit_once("__") {
        Some((field, number)) if number.parse::<u32>().is_ok() => field,
        _ => group,
    }
}
