//! A decoded line of a trace. It has the same form whatever the format was, and refers to no model yet.

use std::borrow::Cow;

use serde_json::Value;

use super::lines::Line;
use super::spelling::LetterCase;
use super::values;
use super::write::Event;
use crate::base::error::{Error, Result};

const GIVEN_UP: &str = "the log says that the test was given up";
/// Stands for the message of a crash that has none.
pub const NO_MESSAGE: &str = "no cause was given";

pub type Field<'a> = Option<Cow<'a, str>>;

#[derive(Clone, Debug, Default)]
pub struct Record<'a> {
    pub test: Field<'a>,
    pub input: Field<'a>,
    pub output: Field<'a>,
    /// An input or an output: the model tells which.
    pub action: Field<'a>,
    /// This and the next two stay JSON text, so that the resolver can recognise a repeated record without parsing them.
    pub args: Field<'a>,
    pub edges: Field<'a>,
    pub select: Field<'a>,
    pub time: Field<'a>,
    /// The title of the time's key or column, if it may name a unit, as `Time (ms)` does.
    pub time_title: Option<Box<str>>,
    pub port: Field<'a>,
    pub quiet: bool,
    pub end: bool,
    pub reset: bool,
    /// Why the test was given up.
    pub inconclusive: Field<'a>,
    /// What the system said as it crashed.
    pub crash: Field<'a>,
    /// The fingerprint of a random walk whose rest was drawn again.
    pub redrawn: Field<'a>,
    /// Everything else that the line holds.
    pub extras: Vec<Extra<'a>>,
    /// Whether case matters in names and values. It does not in tables, as spreadsheets change it.
    pub case: LetterCase,
    /// The typed event that the record stands for. It has the arguments, edges, selected values and time, and the
    /// record's own fields for those are empty.
    pub typed: Option<&'a Event>,
    /// A bit for each key that has a value, even if that is `false`.
    given: u16,
}

/// An event key: one of a record's own fields.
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
    Crash,
    Redrawn,
}

impl Key {
    pub const ALL: [Key; 15] = {
        use Key::*;
        [Test, Input, Output, Action, Args, Edges, Select, Time, Port, Quiet, End, Reset, Inconclusive, Crash, Redrawn]
    };
    /// The keys that name actions, in the order of a line's events.
    pub const ACTIONS: [Key; 3] = [Key::Input, Key::Action, Key::Output];
    const NAMES: [&str; 15] = [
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
        "crash",
        "redrawn",
    ];

    pub fn name(self) -> &'static str {
        Key::NAMES[self as usize]
    }

    /// The key called `name`, in any letter case.
    #[inline]
    pub fn named(name: &str) -> Option<Key> {
        let exact = Key::NAMES.iter().position(|own| *own == name);
        let position = exact.or_else(|| Key::NAMES.iter().position(|own| own.eq_ignore_ascii_case(name)))?;
        Some(Key::ALL[position])
    }
}

/// A value as it is written in the line.
#[derive(Clone, Debug)]
pub enum Raw<'a> {
    Json(Cow<'a, str>),
    Text(Cow<'a, str>),
}

impl<'a> Raw<'a> {
    /// Whether it stands for no value at all.
    #[inline]
    pub fn is_blank(&self) -> bool {
        match self {
            Raw::Json(json) => matches!(&**json, "null" | "\"\""),
            Raw::Text(text) => text.is_empty(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Raw::Json(json) if json == "null")
    }

    /// Whether it is a JSON object or array.
    pub fn is_nested(&self) -> bool {
        matches!(self, Raw::Json(json) if json.starts_with(['{', '[']))
    }

    /// A string without its quotes, or anything else as it is written.
    #[inline]
    pub fn into_text(self) -> Cow<'a, str> {
        match self {
            Raw::Json(Cow::Borrowed(json)) if json.starts_with('"') && !json.contains('\\') => {
                json[1..json.len() - 1].into()
            }
            Raw::Json(json) if json.starts_with('"') => serde_json::from_str(&json).map_or(json, Cow::Owned),
            Raw::Json(text) | Raw::Text(text) => text,
        }
    }

    #[inline]
    pub fn raw(&self) -> &str {
        let (Raw::Json(raw) | Raw::Text(raw)) = self;
        raw
    }

    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Raw::Json(json) => Raw::Json(Cow::Borrowed(json)).into_text(),
            Raw::Text(text) => Cow::Borrowed(text),
        }
    }

    /// Fails on an object or an array that cannot be parsed, such as one that is nested too deeply. Other JSON that a
    /// `Value` cannot hold exactly can only be an opaque name, so it is kept as text.
    pub fn to_json(&self) -> serde_json::Result<Value> {
        let Raw::Json(json) = self else { return Ok(self.raw().into()) };
        match serde_json::from_str(json) {
            Ok(value) if !values::is_rounded(&value, json) => Ok(value),
            Err(cause) if self.is_nested() => Err(cause),
            _ => Ok(self.raw().into()),
        }
    }

    pub fn to_static(&self) -> Raw<'static> {
        match self {
            Raw::Json(json) => Raw::Json(json.to_string().into()),
            Raw::Text(text) => Raw::Text(text.to_string().into()),
        }
    }
}

/// A JSON member, a column or a regex group that is no event key.
#[derive(Clone, Debug)]
pub struct Extra<'a> {
    pub name: Cow<'a, str>,
    pub value: Raw<'a>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Next to the event keys, and not known to be an argument.
    TopLevel,
    /// Next to the event keys, and named like a parameter of some action.
    Parameter,
    /// Inside `args`.
    InArgs,
    /// Named by `[log] fields`.
    Mapped,
    /// Deeper in the line. Its name is a JSON pointer.
    Nested,
    /// The text before the pattern's match.
    Prefix,
    /// The text after the pattern's match.
    Suffix,
    /// Listed in `[log] unused`.
    Unused,
}

impl Extra<'_> {
    #[inline]
    pub fn may_be_argument(&self) -> bool {
        matches!(self.kind, Kind::Parameter | Kind::InArgs | Kind::Mapped)
    }

    /// The name, or the last part of it if it is a JSON pointer.
    pub fn key(&self) -> &str {
        if self.kind == Kind::Nested { self.name.rsplit('/').next().unwrap_or_default() } else { &self.name }
    }
}

impl<'a> Record<'a> {
    /// The record that the JSON line of `event` would be decoded to.
    pub fn of_event(line: Line, event: &'a Event) -> Result<Self> {
        let Event { test, time, input, output, args: _, edges, select, port, quiet, end, inconclusive, crash, redrawn } =
            event;
        let mut record = Record { typed: Some(event), quiet: *quiet, end: *end, ..Record::default() };
        let names = [(Key::Test, test), (Key::Input, input), (Key::Output, output), (Key::Port, port)];
        let endings = [(Key::Inconclusive, inconclusive), (Key::Crash, crash), (Key::Redrawn, redrawn)];
        for (key, text) in names.into_iter().chain(endings) {
            record.set(line, key, Raw::Text(text.as_deref().unwrap_or_default().into()))?;
        }
        let lists = [(Key::Edges, !edges.is_empty()), (Key::Select, !select.is_empty())];
        for (key, is_given) in lists.into_iter().chain([(Key::Time, time.is_some()), (Key::End, *end)]) {
            record.given |= u16::from(is_given) << key as u16;
        }
        Ok(record)
    }

    /// Whether the record says that something happened.
    pub fn is_event(&self) -> bool {
        self.input.is_some() || self.output.is_some() || self.action.is_some() || self.is_pinned() || self.quiet
    }

    /// Whether the record names the edges of its step.
    pub fn is_pinned(&self) -> bool {
        self.edges.is_some() || self.has(Key::Edges)
    }

    /// Whether `generate` may have written the record: it is pinned, or it is no input and `follows_a_plan`. The pins
    /// that a reader works out for a walk do not count.
    pub fn is_planned(&self, follows_a_plan: impl FnOnce() -> bool) -> bool {
        self.has(Key::Edges) || (self.input.is_none() && self.action.is_none() && follows_a_plan())
    }

    /// Whether the record has an event, or bears on how a test ends.
    pub fn says_something(&self) -> bool {
        self.is_event() || self.end || self.reset || self.gives_verdict()
    }

    /// Whether the record says that its test was given up, or that the system crashed.
    pub fn gives_verdict(&self) -> bool {
        self.inconclusive.is_some() || self.crash.is_some()
    }

    pub fn has(&self, key: Key) -> bool {
        self.given >> key as u16 & 1 == 1
    }

    pub fn is_blank(&self) -> bool {
        self.given == 0 && self.extras.is_empty()
    }

    /// The value of `key` as text. `None` for the keys that name actions or hold arguments.
    pub fn text_of(&self, key: Key) -> Option<&str> {
        let digit = |flag: bool| self.has(key).then_some(if flag { "1" } else { "0" });
        match key {
            Key::Test => self.test.as_deref(),
            Key::Select => self.select.as_deref(),
            Key::Time => self.time.as_deref(),
            Key::Port => self.port.as_deref(),
            Key::Inconclusive => self.inconclusive.as_deref(),
            Key::Crash => self.crash.as_deref(),
            Key::Redrawn => self.redrawn.as_deref(),
            Key::Quiet => digit(self.quiet),
            Key::End => digit(self.end),
            Key::Reset => digit(self.reset),
            Key::Input | Key::Output | Key::Action | Key::Args | Key::Edges => None,
        }
    }

    /// Gives `key` a value. A key may come twice only with the same value, as otherwise one of the two would go unread.
    #[inline(always)]
    pub fn set(&mut self, line: Line, key: Key, value: Raw<'a>) -> Result<()> {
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
                let Some(reason) = reason(value.into_text(), GIVEN_UP) else { return Ok(()) };
                (&mut self.inconclusive, reason)
            }
            Key::Crash => {
                let Some(message) = reason(value.into_text(), NO_MESSAGE) else { return Ok(()) };
                (&mut self.crash, message)
            }
            Key::Redrawn => (&mut self.redrawn, value.into_text()),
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
    pub fn add(&mut self, name: Cow<'a, str>, value: Raw<'a>, kind: Kind) {
        let extra = Extra { name, value, kind };
        // `null` may be an optional argument. Whether a key beside the event keys is an argument is found out later.
        if !extra.value.is_blank() || (extra.value.is_null() && (extra.may_be_argument() || kind == Kind::TopLevel)) {
            self.extras.push(extra);
        }
    }
}

#[cold]
pub fn given_twice(line: Line, name: &str) -> Error {
    line.error_about(name, format!("this line gives `{name}` twice, with different values"))
}

pub fn ambiguous_separator(line: Line, number: &str) -> Error {
    let message = format!("`{number}` may have thousands or decimals after its separator");
    line.error_about(number, message).help("save numbers without separators")
}

/// A string or a number, as text.
#[inline]
fn name<'a>(line: Line, value: Raw<'a>) -> Result<Cow<'a, str>> {
    match &value {
        Raw::Json(json) if !matches!(json.as_bytes(), [b'"' | b'-' | b'0'..=b'9', ..]) => {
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

/// A log may have a flag in place of a reason. If the flag is set, the reason is the `usual` one.
#[cold]
fn reason<'a>(text: Cow<'a, str>, usual: &'static str) -> Option<Cow<'a, str>> {
    match values::truth(&text) {
        Some(is_set) => is_set.then_some(usual.into()),
        None => Some(text),
    }
}

/// The edges as a JSON array. A table may write them as `send + receive` instead.
fn edge_list(text: Cow<str>) -> Cow<str> {
    if text.starts_with('[') { text } else { Value::from_iter(text.split(" + ").map(str::trim)).to_string().into() }
}
