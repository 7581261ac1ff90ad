//! Turns the lines of one trace into records, in whichever format it has.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::json;
use super::lines::Line;
use super::record::{KEYS, Record};
use super::settings::{LogFormat, LogSettings, group_field};
use super::spelling;
use super::table::TableReader;
use crate::base::error::Result;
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
            Form::Text(pattern) => matched(line, text, pattern),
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
            Regex::new(r#""(?<key>[^"]*)"\s*:\s*(?:(?<string>"(?:[^"\\]|\\.)*")|(?<number>-?[0-9]+))"#)
                .expect("the pattern is valid")
        });
        let pointer = self.settings.fields.get("test").map_or("test", String::as_str);
        let key = pointer.rsplit('/').next()?;

        let member = MEMBER.captures_iter(line.bytes).find(|member| &member["key"] == key.as_bytes())?;
        match member.name("string") {
            Some(string) => serde_json::from_slice(string.as_bytes()).ok(),
            None => String::from_utf8(member["number"].to_vec()).ok(),
        }
    }
}

/// The named groups of `pattern` are the record's fields.
fn matched(line: Line, text: &str, pattern: &regex::Regex) -> Result<Option<Record<'static>>> {
    let Some(captures) = pattern.captures(text) else { return Ok(None) };
    let field = |group| Some((group_field(group), captures.name(group)?.as_str().into()));
    Record::from_fields(line, pattern.capture_names().flatten().filter_map(field)).map(Some)
}

/// Keys that `[log] fields` does not move are where they always are, unless their place holds another field.
fn mapped(line: Line, object: &Value, settings: &LogSettings) -> Result<Record<'static>> {
    let holds_a_field = |key: &str| settings.fields.values().any(|place| outermost_key(place) == key);
    let is_as_usual = |key: &&str| *key != "action" && !settings.fields.contains_key(*key) && !holds_a_field(key);
    let usual = KEYS.into_iter().filter(is_as_usual).filter_map(|key| Some((key, object.get(key)?.clone())));

    let mut fields: Vec<(&str, Value)> = usual.collect();
    for (field, place) in &settings.fields {
        let value = if place.starts_with('/') { object.pointer(place) } else { object.get(place) };
        match value {
            Some(value) => fields.push((field, value.clone())),
            None => refuse_misspelt_place(line, object, place, settings)?,
        }
    }
    Record::from_fields(line, fields)
}

/// A field that is never found is never checked, so a slip in its pointer would let any value pass.
fn refuse_misspelt_place(line: Line, object: &Value, place: &str, settings: &LogSettings) -> Result<()> {
    let (above, wanted) = place.rsplit_once('/').unwrap_or(("", place));
    let Some(Value::Object(siblings)) = object.pointer(above) else { return Ok(()) };
    let is_in_use = |key: &str| {
        KEYS.contains(&key) || settings.fields.values().any(|other| other.split('/').any(|part| part == key))
    };
    // Most lines lack some field, so what is cheap to rule out goes first.
    let alike = siblings.keys().filter(|key| key.len().abs_diff(wanted.len()) <= 1 && !is_in_use(key));
    let mut meant = alike.filter(|key| key.eq_ignore_ascii_case(wanted) || spelling::is_slip(key, wanted));
    let Some(key) = meant.next() else { return Ok(()) };
    let error = line.error_about(key, format!("the config's `[log]` table names `{place}`, which this line lacks"));
    Err(error.help(format!("did you mean `{key}`?")))
}

/// `event`, for the JSON pointer `/event/name`.
fn outermost_key(pointer: &str) -> &str {
    pointer.trim_start_matches('/').split('/').next().unwrap_or_default()
}
