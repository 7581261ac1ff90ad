//! One event of a trace, in the same form whatever the file's format, and not yet held against any model.

use std::borrow::Cow;

use serde_json::{Map, Value};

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
    /// From a spreadsheet, where letter case is not kept and any other column counts as an argument.
    pub is_row: bool,
}

/// The names of a record's own fields. Any other name is an argument's.
pub const KEYS: [&str; 12] =
    ["test", "input", "output", "action", "args", "edges", "select", "time", "port", "quiet", "end", "reset"];

impl Record<'_> {
    /// Whether the record says that something happened.
    pub fn is_event(&self) -> bool {
        self.input.is_some() || self.output.is_some() || self.action.is_some() || self.edges.is_some() || self.quiet
    }

    /// From columns, a pattern's groups or the values at JSON pointers. Gives the name of a flag that is no bool.
    pub fn from_fields<'n>(fields: impl IntoIterator<Item = (&'n str, Value)>) -> Result<Record<'static>, &'n str> {
        let (mut record, mut arguments) = (Record::default(), Map::new());
        for (name, value) in fields {
            let text = match &value {
                Value::Null => continue,
                Value::String(text) if text.trim().is_empty() => continue,
                Value::String(text) => text.trim().to_owned(),
                other => other.to_string(),
            };
            match name {
                "test" => record.test = Some(text.into()),
                "input" => record.input = Some(text.into()),
                "output" => record.output = Some(text.into()),
                "action" => record.action = Some(text.into()),
                "select" => record.select = Some(text.into()),
                "time" => record.time = Some(text.into()),
                "port" => record.port = Some(text.into()),
                "quiet" => record.quiet = flag(name, &text).ok_or(name)?,
                "end" => record.end = flag(name, &text).ok_or(name)?,
                "reset" => record.reset = flag(name, &text).ok_or(name)?,
                "edges" if text.starts_with('[') => record.edges = Some(text.into()),
                "edges" => record.edges = Some(Value::from_iter(text.split(" + ").map(str::trim)).to_string().into()),
                "args" => arguments.extend(serde_json::from_str::<Map<String, Value>>(&text).map_err(|_| name)?),
                _ => {
                    arguments.insert(name.strip_prefix("args.").unwrap_or(name).to_owned(), value);
                }
            }
        }
        record.args = (!arguments.is_empty()).then(|| Value::Object(arguments).to_string().into());
        Ok(record)
    }
}

/// A flag is also set by its own name, which is what a pattern's group `(?<end>END)` captures.
fn flag(name: &str, text: &str) -> Option<bool> {
    if text.eq_ignore_ascii_case(name) || text.eq_ignore_ascii_case("x") {
        Some(true)
    } else {
        super::values::truth(text)
    }
}
