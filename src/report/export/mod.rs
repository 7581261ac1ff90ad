//! A generated suite in the forms that other tools run.

pub mod altwalker;
pub mod csv;
mod ending;
pub mod script;
pub mod template;
pub mod test_code;
mod timed;

use serde_json::{Map, Value};

use crate::formats::trace::write::Event;

/// The keys of the event's line in a suite. All exports start from these, so a key that events gain reaches them all.
fn fields(event: &Event) -> Map<String, Value> {
    match serde_json::to_value(event) {
        Ok(Value::Object(fields)) => fields,
        _ => unreachable!("an event is an object with string keys"),
    }
}

/// `text` with all that would not do in an identifier of most languages replaced by `_`.
fn identifier(text: &str) -> String {
    let plain = super::in_ascii(text);
    if plain.starts_with(|first: char| !first.is_ascii_digit()) { plain } else { format!("_{plain}") }
}
