//! A line of JSON as a record.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::lines::Line;
use super::record::{Field, Record};
use super::spelling::LetterCase;
use crate::base::error::{Error, Result};
use crate::base::json_file::cause_of;

#[derive(Deserialize)]
struct Members<'a> {
    #[serde(borrow)]
    test: Option<&'a RawValue>,
    input: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    args: Option<&'a RawValue>,
    edges: Option<&'a RawValue>,
    select: Option<&'a RawValue>,
    time: Option<&'a RawValue>,
    port: Option<&'a RawValue>,
    quiet: Option<bool>,
    end: Option<bool>,
    reset: Option<bool>,
}

pub fn parse<'a, T: Deserialize<'a>>(line: Line, text: &'a str) -> Result<T> {
    if !text.trim_start().starts_with('{') {
        let error = line.error(1, "expected an event: a JSON object on one line");
        return Err(error.help("a config's `[log]` table reads logs of other shapes"));
    }
    serde_json::from_str(text).map_err(|cause| {
        // An item of an array may have several lines.
        let before: usize = text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
        line.error(before + cause.column(), format!("this is not valid JSON: {}", cause_of(&cause)))
    })
}

pub fn record<'a>(line: Line, text: &'a str) -> Result<Record<'a>> {
    let event: Members = parse(line, text)?;
    let raw = |value: Option<&'a RawValue>| value.map(|value| Cow::Borrowed(value.get()));
    Ok(Record {
        test: name(line, event.test)?,
        input: name(line, event.input)?,
        output: name(line, event.output)?,
        action: None,
        args: raw(event.args),
        edges: raw(event.edges),
        select: raw(event.select),
        time: event.time.map(|time| time.get().trim_matches('"').into()),
        port: name(line, event.port)?,
        quiet: event.quiet.unwrap_or(false),
        end: event.end.unwrap_or(false),
        reset: event.reset.unwrap_or(false),
        case: LetterCase::Matters,
    })
}

/// A string or a number, as text. An empty string is nothing.
#[inline]
fn name<'a>(line: Line, value: Option<&'a RawValue>) -> Result<Field<'a>> {
    let Some(raw) = value.map(RawValue::get) else { return Ok(None) };
    let refuse = || -> Error { line.error_about(raw, "expected a name: a string or a number") };
    match raw.as_bytes() {
        b"\"\"" => Ok(None),
        [b'"', inside @ .., b'"'] if !inside.contains(&b'\\') => Ok(Some(raw[1..raw.len() - 1].into())),
        [b'"', ..] => Ok(Some(serde_json::from_str::<String>(raw).map_err(|_| refuse())?.into())),
        [b'-' | b'0'..=b'9', ..] => Ok(Some(raw.into())),
        _ => Err(refuse()),
    }
}
