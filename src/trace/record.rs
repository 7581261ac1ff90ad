//! One event of a trace, in the same form whatever the file's format, and not yet held against any model.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::lines::Line;
use super::spelling::LetterCase;
use super::values;
use crate::base::error::Result;

pub type Field<'a> = Option<Cow<'a, str>>;

#[derive(Clone, Debug, Default)]
pub struct Record<'a> {
    pub test: Field<'a>,
    pub input: Field<'a>,
    pub output: Field<'a>,
    /// An input or an output: the model tells which.
    pub action: Field<'a>,
    /// These three are JSON text, so that a record that has been seen before is known again without parsing them.
    pub args: Field<'a>,
    pub edges: Field<'a>,
    pub select: Field<'a>,
    pub time: Field<'a>,
    pub port: Field<'a>,
    pub quiet: bool,
    pub end: bool,
    pub reset: bool,
    /// In names and values. Spreadsheets do not keep it.
    pub case: LetterCase,
}

/// The names of a record's own fields. Any other name is an argument's.
pub const KEYS: [&str; 12] =
    ["test", "input", "output", "action", "args", "edges", "select", "time", "port", "quiet", "end", "reset"];

impl Record<'_> {
    /// Whether the record says that something happened.
    pub fn is_event(&self) -> bool {
        self.input.is_some() || self.output.is_some() || self.action.is_some() || self.edges.is_some() || self.quiet
    }

    /// From the columns of `line`, a pattern's groups in it, or the values at JSON pointers.
    pub fn from_fields<'n>(line: Line, fields: impl IntoIterator<Item = (&'n str, Value)>) -> Result<Record<'static>> {
        let mut record = Record::default();
        let mut arguments = Map::new();
        for (name, value) in fields {
            let text = values::plain_text(&value);
            if value.is_null() || text.is_empty() {
                continue;
            }
            match name {
                "test" => record.test = Some(text.into()),
                "input" => record.input = Some(text.into()),
                "output" => record.output = Some(text.into()),
                "action" => record.action = Some(text.into()),
                "select" => record.select = Some(text.into()),
                "time" => record.time = Some(text.into()),
                "port" => record.port = Some(text.into()),
                "quiet" => record.quiet = flag(line, name, &text)?,
                "end" => record.end = flag(line, name, &text)?,
                "reset" => record.reset = flag(line, name, &text)?,
                "edges" => record.edges = Some(edge_list(text).into()),
                "args" => arguments.extend(argument_object(line, &text)?),
                _ => {
                    arguments.insert(name.strip_prefix("args.").unwrap_or(name).to_owned(), value);
                }
            }
        }
        if !arguments.is_empty() {
            record.args = Some(Value::Object(arguments).to_string().into());
        }
        Ok(record)
    }
}

/// A flag is also set by its own name, which is what a pattern's group `(?<end>END)` captures.
fn flag(line: Line, name: &str, text: &str) -> Result<bool> {
    if text.eq_ignore_ascii_case(name) || text.eq_ignore_ascii_case("x") {
        return Ok(true);
    }
    values::truth(text).ok_or_else(|| line.error(1, format!("`{name}` must be true or false")))
}

/// A JSON array, from one or from `send + receive`.
fn edge_list(text: String) -> String {
    if text.starts_with('[') { text } else { Value::from_iter(text.split(" + ").map(str::trim)).to_string() }
}

fn argument_object(line: Line, text: &str) -> Result<Map<String, Value>> {
    serde_json::from_str(text).map_err(|_| line.error(1, "`args` must be a JSON object"))
}
