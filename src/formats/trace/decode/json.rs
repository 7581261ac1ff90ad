//! Decodes a line of JSON.

use std::borrow::Cow;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::base::error::{Error, Result};
use crate::base::json_file::cause_of;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::{Key, Kind, Raw, Record};

pub fn record<'a>(line: Line, text: &'a str) -> Result<Record<'a>> {
    let mut record = Record::default();
    members_of_line(line, text, |name, json| match usual_key(&name) {
        Some(key) => record.set(line, key, Raw::Json(json.into())),
        None => {
            record.add(name, Raw::Json(json.into()), Kind::TopLevel);
            Ok(())
        }
    })?;
    Ok(record)
}

/// The event key of a JSON member. Many logs have an `action` of their own, so that is a key only where `[log] fields`
/// says so.
#[inline]
pub fn usual_key(name: &str) -> Option<Key> {
    Key::named(name).filter(|key| *key != Key::Action)
}

/// Calls `each` with the name and the JSON of every member of the object that `text` must be.
#[inline]
pub fn members_of_line<'a>(
    line: Line,
    text: &'a str,
    each: impl FnMut(Cow<'a, str>, &'a str) -> Result<()>,
) -> Result<()> {
    if !text.trim_start().starts_with('{') {
        let error = line.error(1, "expected an event: a JSON object on one line");
        return Err(error.help("a config's `[log]` table reads logs of other shapes"));
    }
    visit(text, each).unwrap_or_else(|cause| Err(invalid(line, text, &cause)))
}

#[cold]
fn invalid(line: Line, text: &str, cause: &serde_json::Error) -> Error {
    // An item of an array may have several lines.
    let before: usize = text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
    line.error(before + cause.column(), format!("this is not valid JSON: {}", cause_of(cause)))
}

/// The names and the JSON of an object's members. Unlike a map, this keeps a name that comes twice.
pub fn members(object: &str) -> serde_json::Result<Vec<(Cow<'_, str>, &str)>> {
    let mut members = Vec::new();
    let gather = |name, json| {
        members.push((name, json));
        Ok(())
    };
    visit(object, gather).map(|_| members)
}

/// The outer error is the text's, and the inner one is the first that `each` gave.
#[inline]
fn visit<'a>(object: &'a str, each: impl FnMut(Cow<'a, str>, &'a str) -> Result<()>) -> serde_json::Result<Result<()>> {
    let mut deserializer = serde_json::Deserializer::from_str(object);
    let taken = deserializer.deserialize_map(Members(each))?;
    deserializer.end().map(|()| taken)
}

struct Members<F>(F);

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a, F: FnMut(Cow<'a, str>, &'a str) -> Result<()>> Visitor<'a> for Members<F> {
    type Value = Result<()>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    #[inline]
    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut taken = Ok(());
        while let Some((Name(name), json)) = map.next_entry::<Name, &RawValue>()? {
            if taken.is_ok() {
                taken = self.0(name, json.get());
            }
        }
        Ok(taken)
    }
}
