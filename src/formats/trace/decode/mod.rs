//! Turns the lines of one trace into records, in whichever format it has.
//!
//! Start at [`Decoder`]. A format has a module of its own and a variant of `Form`. `walk` completes the records of
//! GraphWalker's and AltWalker's logs, which are JSON but name no inputs or outputs.

pub mod array;
mod columns;
pub mod json;
mod pattern;
pub mod table;
pub mod walk;

use std::sync::LazyLock;

use regex::bytes::Regex;

use self::json::Node;
use self::pattern::Pattern;
use self::table::TableReader;
use super::lines::Line;
use super::record::{Key, Record};
use super::settings::{LogFormat, LogSettings};
use crate::base::error::Result;
use crate::base::files;

enum Form {
    Json,
    MappedJson(Node),
    Table(Box<TableReader>),
    Text(Pattern),
}

/// What a line turns out to be.
#[allow(clippy::large_enum_variant, reason = "nearly every line is a record")]
pub enum Decoded<'l> {
    Record(Record<'l>),
    /// An empty line, a header, or a part of a row.
    Nothing,
    /// A line above a table's header.
    Title,
    /// Text in which the pattern finds no event.
    Unmatched,
}

/// Words in a part of a line that is not read as an event. The line is refused if one of them is an action.
pub struct UnreadWords {
    pub names: Vec<String>,
    /// Where they stand, and what to do if they are actions.
    pub place: &'static str,
    pub help: &'static str,
}

pub struct Decoder<'a> {
    settings: &'a LogSettings,
    form: Form,
    /// The unread words of the last line, for the caller to take and check.
    pub unread: Option<UnreadWords>,
}

impl<'a> Decoder<'a> {
    pub fn new(file: &str, settings: &'a LogSettings) -> Self {
        let by_name = match files::extension(file).as_str() {
            "csv" | "tsv" => Some(LogFormat::Csv),
            "jsonl" | "ndjson" => Some(LogFormat::Jsonl),
            _ => None,
        };
        let drops_a_key = settings.unused.iter().any(|name| Key::named(name).is_some());
        let form = match (settings.format.or(by_name), &settings.pattern) {
            (None, Some(regex)) => Form::Text(Pattern::new(regex, settings)),
            (Some(LogFormat::Csv), _) => Form::Table(Box::default()),
            _ if settings.fields.is_empty() && !drops_a_key => Form::Json,
            _ => Form::MappedJson(Node::top(settings)),
        };
        Decoder { settings, form, unread: None }
    }

    #[inline]
    pub fn decode<'l>(&mut self, line: Line<'l>) -> Result<Decoded<'l>> {
        let text = match (line.text(), &self.form) {
            (Err(_), Form::Text(pattern)) if pattern.is_noise(line.bytes) => return Ok(Decoded::Unmatched),
            (text, _) => text?,
        };
        match &mut self.form {
            Form::Table(table) => table.read(line, text, self.settings, &mut self.unread),
            _ if text.trim_start().is_empty() => Ok(Decoded::Nothing),
            Form::Json => json::record(line, text).map(Decoded::Record),
            Form::MappedJson(top) => json::mapped_record(line, text, top, self.settings).map(Decoded::Record),
            Form::Text(pattern) => pattern.read(line, text, &mut self.unread),
        }
    }

    pub fn reads_json(&self) -> bool {
        matches!(self.form, Form::Json | Form::MappedJson(_))
    }

    pub fn reads_text(&self) -> bool {
        matches!(self.form, Form::Text(_))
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
        if let Form::Table(table) = &self.form {
            return table.test_of_bad_row.clone();
        }
        if let Form::Text(pattern) = &self.form
            && let Some(test) = pattern.test_of(&line.lossy_text())
        {
            return Some(test);
        }
        let key = self.settings.place_of(Key::Test).unwrap_or("test").rsplit('/').next()?;

        let member =
            MEMBER.captures_iter(line.bytes).find(|member| member["key"].eq_ignore_ascii_case(key.as_bytes()))?;
        match member.name("string") {
            Some(string) => serde_json::from_slice(string.as_bytes()).ok(),
            None => String::from_utf8(member["number"].to_vec()).ok(),
        }
    }
}
