//! Reading a config file. Which keys there are is for the program that takes them to say.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::Value;
use toml::de::DeTable;

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::source::{SourceFile, Span};
use crate::base::toml_file::TomlFile;
use crate::formats::trace::settings::LogSettings;

/// A config file: how to read logs, and options for the command line.
///
/// ```
/// let config = obscov::Config::read("configs/text-log.toml")?;
/// let options = obscov::Options { log: config.log, ..Default::default() };
/// assert!(options.log.pattern.is_some());
/// # Ok::<(), obscov::Error>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema), schemars(description = "Options for `--config`"))]
pub struct Config {
    /// How to read logs: the `[log]` table.
    #[serde(default)]
    pub log: LogSettings,
    /// All other keys, unchecked, in the file's order.
    #[serde(skip)]
    pub entries: Vec<ConfigEntry>,
}

/// One key of a [`Config`], which knows its place in the file.
#[derive(Clone, Debug)]
pub struct ConfigEntry {
    /// As the file spells it.
    pub key: String,
    /// It is `null` for a number that JSON cannot hold.
    pub value: Value,
    /// The keys within it, if it is a table.
    pub members: Vec<ConfigEntry>,
    key_span: Span,
    value_span: Span,
}

impl Config {
    /// Reads the TOML file at `path`.
    ///
    /// # Errors
    /// If the file cannot be read, is not TOML, or has a fault in its `[log]` table.
    pub fn read(path: impl AsRef<Path>) -> Result<Config> {
        Config::parse(files::read(path.as_ref())?)
    }

    pub(crate) fn parse(file: Arc<SourceFile>) -> Result<Config> {
        let Config { mut log, .. } = TomlFile(file.clone()).parse()?;
        let mut table = DeTable::parse(&file.text).map_err(Error::internal)?.into_inner();
        let written = table.remove("log");
        let rules = written.as_ref().and_then(|log| log.get_ref().get("rule")?.get_ref().as_array());
        for (rule, written) in log.rules.iter_mut().zip(rules.into_iter().flatten()) {
            let keys = written.get_ref().as_table().map_or_else(Vec::new, |keys| entries(&file, keys));
            rule.spans.extend(keys.iter().flat_map(spans_in_a_rule));
        }
        Ok(Config { log, entries: entries(&file, &table) })
    }
}

fn entries(file: &Arc<SourceFile>, table: &DeTable) -> Vec<ConfigEntry> {
    let entries = table.iter().map(|(key, value)| ConfigEntry {
        key: key.get_ref().to_string(),
        value: Value::deserialize(value.clone().into_deserializer()).unwrap_or_default(),
        members: value.get_ref().as_table().map_or_else(Vec::new, |members| entries(file, members)),
        key_span: file.span(key.span()),
        value_span: file.span(value.span()),
    });
    entries.collect()
}

/// The spans of a rule's key and its value, and those of each argument if the key is `args`.
fn spans_in_a_rule(entry: &ConfigEntry) -> impl Iterator<Item = (String, [Span; 2])> {
    let spans = |entry: &ConfigEntry| [entry.key_span.clone(), entry.value_span.clone()];
    let members = entry.members.iter().map(move |member| (format!("{}.{}", entry.key, member.key), spans(member)));
    members.chain([(entry.key.clone(), spans(entry))])
}

impl ConfigEntry {
    /// An error that points at the value.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::at(&self.value_span, message)
    }

    /// The error for a key that is none of the `known` ones. It suggests the nearest.
    pub fn unknown_key<'a>(&self, known: impl IntoIterator<Item = &'a str>) -> Error {
        Error::unknown(&self.key_span, "key", &self.key, known)
    }

    /// The error for a `value` of this key that is none of the `known` ones. It suggests the nearest.
    pub fn unknown_value<'a>(&self, value: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        Error::unknown(&self.value_span, "value", value, known)
    }
}
