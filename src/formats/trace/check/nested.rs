//! Looks inside the objects and arrays that a line holds besides its event.

use serde_json::Value;

use crate::formats::trace::record::{Kind, Other, Written};

/// Whether `value` is an object or an array, or a string that holds one, as a container's log does.
#[inline]
pub fn is_compound(value: &Written) -> bool {
    let raw = value.raw();
    raw.strip_prefix('"').unwrap_or(raw).starts_with(['{', '['])
}

/// Whether `is_wanted` may hold for a key or a string within `value`. To ask is much cheaper than to parse.
pub fn may_hold(value: &Written, is_wanted: impl Fn(&str) -> bool) -> bool {
    value.raw().contains('\\') || value.raw().split('"').skip(1).step_by(2).any(is_wanted)
}

/// The values at any depth in `other` that are no objects, each under its nearest key. An array comes before its items.
pub fn parts(other: &Other) -> Vec<Other<'static>> {
    let mut parts = Vec::new();
    if let Ok(json) = serde_json::from_str(&other.value.text()) {
        gather(other.key(), &json, &mut parts);
    }
    parts
}

fn gather(key: &str, json: &Value, parts: &mut Vec<Other<'static>>) {
    if !json.is_object() && !json.is_null() {
        let value = Written::Json(json.to_string().into());
        parts.push(Other { name: key.to_owned().into(), value, kind: Kind::Beside });
    }
    match json {
        Value::Object(members) => members.iter().for_each(|(key, member)| gather(key, member, parts)),
        Value::Array(items) => items.iter().for_each(|item| gather(key, item, parts)),
        _ => {}
    }
}
