//! Turns the lines of one trace into records, in whichever format it has.
//!
//! Start at [`Decoder`]. A format has a module of its own and a variant of `Form`. `walk` completes the records of
//! GraphWalker's and AltWalker's logs, which are JSON but name no inputs or outputs.

pub mod array;
pub mod columns;
pub mod json;
mod pattern;
pub mod table;
mod text;
pub mod walk;

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::de::IgnoredAny;

use self::json::Node;
use self::table::TableReader;
use self::text::TextReader;
use super::lines::Line;
use super::record::{Key, Record};
use super::settings::{LogFormat, LogSettings};
use crate::base::error::Result;

enum Form<'a> {
    Json,
    MappedJson(Node),
    Table(Box<TableReader>),
    Text(TextReader<'a>),
}

/// What a line turns out to be.
#[allow(clippy::large_enum_variant, reason = "nearly every line is a record")]
pub enum Decoded<'l> {
    Record(Record<'l>),
    /// An empty line, a header, or a part of a row.
    Nothing,
    /// A line above a table's header.
    Title,
    /// Text in which no pattern finds an event.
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
    form: Form<'a>,
    /// The unread words of the last line, for the caller to take and check.
    pub unread: Option<UnreadWords>,
}

impl<'a> Decoder<'a> {
    pub fn new(file: &str, settings: &'a LogSettings) -> Self {
        let drops_a_key = settings.unused.iter().any(|name| Key::named(name).is_some());
        let form = match settings.format_of(file) {
            None => Form::Text(TextReader::new(settings)),
            Some(LogFormat::Csv) => Form::Table(Box::default()),
            _ if settings.fields.is_empty() && !drops_a_key => Form::Json,
            _ => Form::MappedJson(Node::top(settings)),
        };
        Decoder { settings, form, unread: None }
    }

    /// The lines now come from `file`, which starts with `beginning`.
    pub fn continue_in(&mut self, file: &str, beginning: &[u8]) {
        let next = Decoder::new(file, self.settings);
        let keeps_header = matches!((&self.form, &next.form), (Form::Table(table), Form::Table(_))
            if table.goes_on_with(&String::from_utf8_lossy(beginning), self.settings));
        if !keeps_header {
            *self = next;
        }
    }

    /// Whether `last`, which ends one file, seems to go on in the `beginning` of the next.
    pub fn is_torn(&self, last: &str, beginning: &str) -> bool {
        let Some(next) = beginning.split(['\n', '\r']).next().filter(|next| !next.is_empty()) else { return false };
        let is_json = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_ok();
        match &self.form {
            Form::Json | Form::MappedJson(_) => !is_json(last) && is_json(&format!("{last}{next}")),
            Form::Table(table) => table.goes_on_with(beginning, self.settings) && table.are_halves(last, next),
            Form::Text(patterns) => patterns.are_halves(last, next),
        }
    }

    #[inline]
    pub fn decode<'l>(&mut self, line: Line<'l>) -> Result<Decoded<'l>> {
        let text = match (line.text(), &self.form) {
            (Err(_), Form::Text(patterns)) if patterns.is_noise(line.bytes) => return Ok(Decoded::Unmatched),
            (text, _) => text?,
        };
        match &mut self.form {
            Form::Table(table) => table.read(line, text, self.settings, &mut self.unread),
            _ if text.trim_start().is_empty() => Ok(Decoded::Nothing),
            Form::Json => json::record(line, text).map(Decoded::Record),
            Form::MappedJson(top) => json::mapped_record(line, text, top, self.settings).map(Decoded::Record),
            Form::Text(patterns) => patterns.read(line, text, &mut self.unread),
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
        if let Form::Text(patterns) = &self.form
            && let Some(test) = patterns.test_of(&line.lossy_text())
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
