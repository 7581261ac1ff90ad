//! How to read logs that are not in obscov's own form: a config's `[log]` table.

use indexmap::IndexMap;
use regex::Regex;
use serde::{Deserialize, Deserializer};

/// The form of a log's lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    /// One JSON object to a line.
    Jsonl,
    /// Rows under a header, separated by commas, semicolons or tabs.
    #[serde(alias = "tsv")]
    #[value(alias = "tsv")]
    Csv,
}

/// How to read logs that are not in obscov's own form.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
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
    let refuse = |cause: String| serde::de::Error::custom(format!("bad pattern: {cause}"));
    let regex = Regex::new(&String::deserialize(deserializer)?);
    let regex =
        regex.map_err(|cause| refuse(cause.to_string().rsplit("error: ").next().unwrap_or_default().to_owned()))?;
    if !regex.capture_names().flatten().any(|name| ["input", "output", "action"].contains(&group_field(name))) {
        return Err(refuse("it needs a group called `input`, `output` or `action`, as in (?<input>\\w+)".into()));
    }
    Ok(Some(regex))
}

/// Groups cannot share a name, so `amount__2` is another place for `amount`.
pub fn group_field(group: &str) -> &str {
    let numbered = group.rsplit_once("__").filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.map_or(group, |(field, _)| field)
}
