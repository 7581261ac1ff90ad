//! Looks inside the objects and arrays that a line holds besides its event.

use serde_json::Value;

use crate::formats::trace::record::{Extra, Kind, Raw};

/// Whether `value` is an object or an array, or a string that holds one, as a container's log does.
#[inline]
pub fn is_compound(value: &Raw) -> bool {
    let raw = value.raw();
    raw.strip_prefix('"').unwrap_or(raw).starts_with(['{', '['])
}

/// Whether `is_wanted` may hold for a key or a string within `value`. This is much cheaper than parsing it.
pub fn may_hold(value: &Raw, is_wanted: impl Fn(&str) -> bool) -> bool {
    value.raw().contains('\\') || value.raw().split('"').skip(1).step_by(2).any(is_wanted)
}

/// All values in `extra` except objects, at any depth, each under its nearest key. An array comes before its items.
pub fn parts(extra: &Extra) -> Vec<Extra<'static>> {
    let mut parts = Vec::new();
    if let Ok(json) = serde_json::from_str(&extra.value.text()) {
        gather(extra.key(), &json, &mut parts);
    }
    parts
}

fn gather(key: &str, json: &Value, parts: &mut Vec<Extra<'static>>) {
    if !json.is_object() && !json.is_null() {
        let value = Raw::Json(json.to_string().into());
        parts.push(Extra { name: key.to_owned().into(), value, kind: Kind::TopLevel });
    }
    match json {
        Value::Object(members) => members.iter().for_each(|(key, member)| gather(key, member, parts)),
        Value::Array(items) => items.iter().for_each(|item| gather(key, item, parts)),
        _ => {}
    }
}
