//! How to read logs that are not in obscov's own form: a config's `[log]` table.

use std::borrow::Cow;

use indexmap::IndexMap;
use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};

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
    /// Actions to pass over. `*` and `?` are wildcards.
    pub ignore: Vec<String>,
    /// How long one unit of the model's time is, such as `"ms"` or `"0.5 s"`.
    #[serde(deserialize_with = "super::stamps::deserialize_unit")]
    #[schemars(with = "Option<String>")]
    pub time_unit: Option<std::time::Duration>,
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    let text = String::deserialize(deserializer)?;
    compile(&text).map(Some).map_err(|cause| serde::de::Error::custom(format!("bad pattern: {cause}")))
}

fn compile(pattern: &str) -> Result<Regex, String> {
    // The library's message draws the pattern first, which our own errors do.
    let last_part = |cause: regex::Error| cause.to_string().rsplit("error: ").next().unwrap_or_default().to_owned();
    let regex = Regex::new(pattern).map_err(last_part)?;

    let names_an_action = |group| matches!(group_field(group), "input" | "output" | "action");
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
