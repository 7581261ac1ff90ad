//! One event of a trace, in the same form whatever the file's format, and not yet held against any model.

use std::borrow::Cow;

use serde_json::Value;

use super::lines::Line;
use super::spelling::LetterCase;
use super::values;
use crate::base::error::{Error, Result};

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
    /// What the log calls its time, if that may name a unit, as `Time (ms)` does.
    pub time_title: Option<Box<str>>,
    pub port: Field<'a>,
    pub quiet: bool,
    pub end: bool,
    pub reset: bool,
    /// Why the test was given up.
    pub inconclusive: Field<'a>,
    /// All else that the line holds.
    pub others: Vec<Other<'a>>,
    /// In names and values. Spreadsheets do not keep it.
    pub case: LetterCase,
    /// A bit for each key that has a value, be it `false`.
    given: u16,
}

/// One of a record's own fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Test,
    Input,
    Output,
    Action,
    Args,
    Edges,
    Select,
    Time,
    Port,
    Quiet,
    End,
    Reset,
    Inconclusive,
}

impl Key {
    pub const ALL: [Key; 13] = {
        use Key::*;
        [Test, Input, Output, Action, Args, Edges, Select, Time, Port, Quiet, End, Reset, Inconclusive]
    };
    const NAMES: [&str; 13] = [
        "test",
        "input",
        "output",
        "action",
        "args",
        "edges",
        "select",
        "time",
        "port",
        "quiet",
        "end",
        "reset",
        "inconclusive",
    ];

    pub fn name(self) -> &'static str {
        Key::NAMES[self as usize]
    }

    /// In any letter case.
    #[inline]
    pub fn named(name: &str) -> Option<Key> {
        let exact = Key::NAMES.iter().position(|own| *own == name);
        let position = exact.or_else(|| Key::NAMES.iter().position(|own| own.eq_ignore_ascii_case(name)))?;
        Some(Key::ALL[position])
    }
}

/// A value as the line has it.
#[derive(Clone, Debug)]
pub enum Written<'a> {
    Json(Cow<'a, str>),
    Text(Cow<'a, str>),
}

impl<'a> Written<'a> {
    /// Whether it stands for no value at all.
    #[inline]
    pub fn is_blank(&self) -> bool {
        match self {
            Written::Json(json) => matches!(&**json, "null" | "\"\""),
            Written::Text(text) => text.is_empty(),
        }
    }

    /// Whether it is a JSON object or array.
    pub fn is_nested(&self) -> bool {
        matches!(self, Written::Json(json) if json.starts_with(['{', '[']))
    }

    /// A string without its quotes, or anything else as it is written.
    #[inline]
    pub fn into_text(self) -> Cow<'a, str> {
        match self {
            Written::Json(Cow::Borrowed(json)) if json.starts_with('"') && !json.contains('\\') => {
                json[1..json.len() - 1].into()
            }
            Written::Json(json) if json.starts_with('"') => serde_json::from_str(&json).map_or(json, Cow::Owned),
            Written::Json(text) | Written::Text(text) => text,
        }
    }

    #[inline]
    pub fn raw(&self) -> &str {
        let (Written::Json(raw) | Written::Text(raw)) = self;
        raw
    }

    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Written::Json(json) => Written::Json(Cow::Borrowed(json)).into_text(),
            Written::Text(text) => Cow::Borrowed(text),
        }
    }

    /// JSON that a `Value` cannot hold exactly can only be an opaque name, so text will do for it.
    pub fn to_json(&self) -> Value {
        match self {
            Written::Json(json) => {
                let exact = serde_json::from_str(json).ok().filter(|value| !values::is_rounded(value, json));
                exact.unwrap_or_else(|| Value::from(&**json))
            }
            Written::Text(text) => Value::from(&**text),
        }
    }
}

/// A key, a column or a pattern's group that is none of a record's own.
#[derive(Clone, Debug)]
pub struct Other<'a> {
    pub name: Cow<'a, str>,
    pub value: Written<'a>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It stands beside the keys, and is not known to be an argument.
    Beside,
    /// It stands beside the keys, and some action has a parameter of its name.
    Parameter,
    /// It stands within `args`.
    Within,
    /// `[log] fields` has given it its name.
    Mapped,
    /// It stands deeper in the line, and its name is a JSON pointer.
    Nested,
    /// It is what a text line has before the pattern's match.
    Lead,
    /// It is what a text line has after the pattern's match.
    Rest,
    /// `[log] unused` names it.
    Unused,
}

impl Other<'_> {
    #[inline]
    pub fn may_be_read(&self) -> bool {
        matches!(self.kind, Kind::Parameter | Kind::Within | Kind::Mapped)
    }

    /// Of a JSON pointer, the last part.
    pub fn key(&self) -> &str {
        if self.kind == Kind::Nested { self.name.rsplit('/').next().unwrap_or_default() } else { &self.name }
    }

    pub fn to_static(&self) -> Other<'static> {
        let value = match &self.value {
            Written::Json(json) => Written::Json(json.to_string().into()),
            Written::Text(text) => Written::Text(text.to_string().into()),
        };
        Other { name: self.name.to_string().into(), value, kind: self.kind }
    }
}

impl<'a> Record<'a> {
    /// Whether the record says that something happened.
    pub fn is_event(&self) -> bool {
        self.input.is_some() || self.output.is_some() || self.action.is_some() || self.edges.is_some() || self.quiet
    }

    /// Whether the record has an event, or bears on how a test ends.
    pub fn says_something(&self) -> bool {
        self.is_event() || self.end || self.reset || self.inconclusive.is_some()
    }

    pub fn has(&self, key: Key) -> bool {
        self.given >> key as u16 & 1 == 1
    }

    pub fn is_blank(&self) -> bool {
        self.given == 0 && self.others.is_empty()
    }

    /// What the line has under `key`, which is not one that names an action.
    pub fn text_of(&self, key: Key) -> Option<&str> {
        let digit = |flag: bool| self.has(key).then_some(if flag { "1" } else { "0" });
        match key {
            Key::Test => self.test.as_deref(),
            Key::Select => self.select.as_deref(),
            Key::Time => self.time.as_deref(),
            Key::Port => self.port.as_deref(),
            Key::Inconclusive => self.inconclusive.as_deref(),
            Key::Quiet => digit(self.quiet),
            Key::End => digit(self.end),
            Key::Reset => digit(self.reset),
            Key::Input | Key::Output | Key::Action | Key::Args | Key::Edges => None,
        }
    }

    /// A key may come twice only with the same value, as one of two would go unread.
    #[inline(always)]
    pub fn set(&mut self, line: Line, key: Key, value: Written<'a>) -> Result<()> {
        if value.is_blank() || (key == Key::Edges && value.raw() == "[]") {
            return Ok(());
        }
        let is_again = self.has(key);
        self.given |= 1 << key as u16;
        let (field, text) = match key {
            Key::Test => (&mut self.test, name(line, value)?),
            Key::Input => (&mut self.input, name(line, value)?),
            Key::Output => (&mut self.output, name(line, value)?),
            Key::Action => (&mut self.action, name(line, value)?),
            Key::Port => (&mut self.port, name(line, value)?),
            Key::Args => (&mut self.args, value.into_text()),
            Key::Select => (&mut self.select, value.into_text()),
            Key::Time => (&mut self.time, value.into_text()),
            Key::Edges => (&mut self.edges, edge_list(value.into_text())),
            Key::Inconclusive => {
                let Some(reason) = reason_to_give_up(value.into_text()) else { return Ok(()) };
                (&mut self.inconclusive, reason)
            }
            Key::Quiet => return set_flag(line, key, &mut self.quiet, &value.text(), is_again),
            Key::End => return set_flag(line, key, &mut self.end, &value.text(), is_again),
            Key::Reset => return set_flag(line, key, &mut self.reset, &value.text(), is_again),
        };
        if is_again && field.as_ref() != Some(&text) {
            return Err(given_twice(line, key.name()));
        }
        *field = Some(text);
        Ok(())
    }

    #[inline]
    pub fn add(&mut self, name: Cow<'a, str>, value: Written<'a>, kind: Kind) {
        if !value.is_blank() {
            self.others.push(Other { name, value, kind });
        }
    }
}

#[cold]
pub fn given_twice(line: Line, name: &str) -> Error {
    line.error_about(name, format!("this line gives `{name}` twice, with different values"))
}

/// A string or a number, as text.
#[inline]
fn name<'a>(line: Line, value: Written<'a>) -> Result<Cow<'a, str>> {
    match &value {
        Written::Json(json) if !matches!(json.as_bytes(), [b'"' | b'-' | b'0'..=b'9', ..]) => {
            Err(line.error_about(json, "expected a name: a string or a number"))
        }
        _ => Ok(value.into_text()),
    }
}

/// A flag is also set by its own name, which is what a pattern's group `(?<end>END)` captures.
fn set_flag(line: Line, key: Key, flag: &mut bool, text: &str, is_again: bool) -> Result<()> {
    let name = key.name();
    let is_marked = ["true", name, "x"].iter().any(|mark| text.eq_ignore_ascii_case(mark));
    let Some(truth) = is_marked.then_some(true).or_else(|| values::truth(text)) else {
        return Err(line.error_about(text, format!("`{name}` must be true or false")).help(format!(
            "if it is an argument, a config's `[log]` table needs `fields = {{ \"args.{name}\" = \"{name}\" }}`; \
             if it is something else, `unused = [\"{name}\"]`"
        )));
    };
    if is_again && *flag != truth {
        return Err(given_twice(line, name));
    }
    *flag = truth;
    Ok(())
}

/// A log may have a flag in place of a reason.
#[cold]
fn reason_to_give_up(text: Cow<str>) -> Option<Cow<str>> {
    match values::truth(&text) {
        Some(is_given_up) => is_given_up.then_some("the log says that the test was given up".into()),
        None => Some(text),
    }
}

/// A JSON array, from one or from `send + receive`.
fn edge_list(text: Cow<str>) -> Cow<str> {
    if text.starts_with('[') { text } else { Value::from_iter(text.split(" + ").map(str::trim)).to_string().into() }
}
