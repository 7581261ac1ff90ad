//! Turns the lines of one trace into records, in whichever format it has.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::json;
use super::lines::Line;
use super::record::{KEYS, Record};
use super::settings::{LogFormat, LogSettings, group_field};
use super::table::TableReader;
use crate::base::error::{Error, Result};
use crate::base::files;

enum Form {
    Json,
    MappedJson,
    Table(Box<TableReader>),
    Text(regex::Regex),
}

pub struct Decoder<'a> {
    settings: &'a LogSettings,
    form: Form,
}

impl<'a> Decoder<'a> {
    pub fn new(file: &str, settings: &'a LogSettings) -> Self {
        let by_name = match files::extension(file).as_str() {
            "csv" | "tsv" => Some(LogFormat::Csv),
            "jsonl" | "ndjson" => Some(LogFormat::Jsonl),
            _ => None,
        };
        let form = match (settings.format.or(by_name), &settings.pattern) {
            (None, Some(pattern)) => Form::Text(pattern.clone()),
            (Some(LogFormat::Csv), _) => Form::Table(Box::default()),
            _ if settings.fields.is_empty() => Form::Json,
            _ => Form::MappedJson,
        };
        Decoder { settings, form }
    }

    /// `None` for a line that holds no event: an empty one, a header, or text that the pattern does not match.
    #[inline]
    pub fn decode<'l>(&mut self, line: Line<'l>) -> Result<Option<Record<'l>>> {
        let text = line.text()?;
        match &mut self.form {
            Form::Table(table) => table.read(line, text, self.settings),
            _ if text.trim_start().is_empty() => Ok(None),
            Form::Json => json::record(line, text).map(Some),
            Form::MappedJson => mapped(line, &json::parse(line, text)?, self.settings).map(Some),
            Form::Text(pattern) => {
                let Some(captures) = pattern.captures(text) else { return Ok(None) };
                let groups = pattern.capture_names().flatten();
                let fields =
                    groups.filter_map(|group| Some((group_field(group), captures.name(group)?.as_str().into())));
                Record::from_fields(fields).map(Some).map_err(|name| bad_field(line, name))
            }
        }
    }

    pub fn reads_json(&self) -> bool {
        matches!(self.form, Form::Json | Form::MappedJson)
    }

    /// What is wrong with a trace that ends here.
    pub fn problem_at_end(&self) -> Option<&'static str> {
        if let Form::Table(table) = &self.form { table.problem_at_end() } else { None }
    }

    /// A guess at the test of a line that could not be read.
    pub fn test_of_malformed(&self, line: Line) -> Option<String> {
        static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#""([^"]*)"\s*:\s*(?:("(?:[^"\\]|\\.)*")|(-?[0-9]+))"#).expect("the pattern is valid")
        });
        let pointer = self.settings.fields.get("test").map_or("test", String::as_str);
        let key = pointer.rsplit('/').next()?;
        let member = MEMBER.captures_iter(line.bytes).find(|member| &member[1] == key.as_bytes())?;
        match member.get(2) {
            Some(string) => serde_json::from_slice(string.as_bytes()).ok(),
            None => String::from_utf8(member[3].to_vec()).ok(),
        }
    }
}

/// Keys that `[log] fields` does not move are where they always are.
fn mapped(line: Line, object: &Value, settings: &LogSettings) -> Result<Record<'static>> {
    let unmoved = KEYS.into_iter().filter(|&key| key != "action" && !settings.fields.contains_key(key));
    let is_moved_here =
        |key: &str| settings.fields.values().any(|place| place.trim_start_matches('/').split('/').next() == Some(key));
    let usual = unmoved.filter(|key| !is_moved_here(key)).filter_map(|key| Some((key, object.get(key)?.clone())));
    let moved = settings.fields.iter().filter_map(|(field, place)| {
        let value = if place.starts_with('/') { object.pointer(place) } else { object.get(place) };
        Some((field.as_str(), value?.clone()))
    });
    Record::from_fields(usual.chain(moved)).map_err(|name| bad_field(line, name))
}

pub(super) fn bad_field(line: Line, name: &str) -> Error {
    let expected = if name == "args" { "a JSON object" } else { "true or false" };
    line.error(1, format!("`{name}` must be {expected}"))
}
