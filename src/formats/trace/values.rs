//! Converts a model's scalars to JSON and back.

use serde_json::Value;

use super::spelling::{self, LetterCase};
use super::wholes;
use crate::model::lang::types::{Origin, Type};

pub fn to_json(ty: &Type, value: i64) -> Value {
    match ty {
        Type::Bool => Value::Bool(value != 0),
        Type::Enum(list) if list.origin == Origin::Numbers => list.numbers()[value as usize].into(),
        Type::Enum(_) => Value::String(ty.format(value)),
        Type::Set(member) => member.members(value).map(|value| to_json(member, value)).collect(),
        _ => value.into(),
    }
}

/// A string without its quotes, or anything else as JSON.
pub fn plain_text(json: &Value) -> String {
    json.as_str().map_or_else(|| json.to_string(), |text| text.trim().to_owned())
}

/// `json` as the model's language would have it, with no quotes: `{kind: tea, sizes: [1, 2]}`.
pub fn readable(json: &Value) -> String {
    match json {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(readable)).join(", ")),
        Value::Object(members) => {
            let fields = members.iter().map(|(name, value)| format!("{name}: {}", readable(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
        _ => plain_text(json),
    }
}

/// `None` if `json` is no value of `ty`. A string may spell a number or a Boolean, as tables and text logs have only
/// strings.
pub fn from_json(ty: &Type, json: &Value, case: LetterCase) -> Option<i64> {
    let value = match (ty, json) {
        (Type::Set(member), _) => set(member, json, case)?,
        (Type::Enum(list), _) if list.origin == Origin::Numbers => {
            list.number_of(&from_json(&Type::INT, json, case)?.to_string())?
        }
        (Type::Bool, Value::Bool(truth)) => i64::from(*truth),
        (Type::Bool, Value::String(text)) => i64::from(truth(text.trim())?),
        (Type::Bool | Type::Int(_), Value::Number(number)) => number.as_i64().or_else(|| whole(number.as_f64()?))?,
        (Type::Int(_), Value::String(text)) => integer(text.trim())?,
        (Type::Enum(literals), Value::String(text)) => spelling::find(literals.names(), text.trim(), case)? as i64,
        (Type::Enum(literals), Value::Number(_) | Value::Bool(_)) => literals.number_of(&json.to_string())?,
        _ => return None,
    };
    ty.contains(value).then_some(value)
}

/// Whether `json` is a value of `ty`. Any JSON can be an opaque name.
pub fn fits(ty: &Type, json: &Value) -> bool {
    wholes::from_json(ty, json, LetterCase::Ignored).is_some()
}

/// Whether the two spell one value, as `2` and `"2.0"` do.
pub fn agree(ty: &Type, one: &Value, other: &Value) -> bool {
    let meaning = |json| wholes::from_json(ty, json, LetterCase::Ignored);
    plain_text(one) == plain_text(other) || (meaning(one).is_some() && meaning(one) == meaning(other))
}

/// Whether `value` may have lost digits of `json`, from which it was parsed. Integers above 2^64 become floats.
pub fn is_rounded(value: &Value, json: &str) -> bool {
    const DIGITS_OF_A_FLOAT: usize = 15;
    fn has_float(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(has_float),
            Value::Object(members) => members.values().any(has_float),
            _ => value.is_f64(),
        }
    }
    let is_kept = || serde_json::to_string(value).is_ok_and(|again| again == json);
    has_float(value) && json.bytes().filter(u8::is_ascii_digit).count() > DIGITS_OF_A_FLOAT && !is_kept()
}

fn set(member_type: &Type, json: &Value, case: LetterCase) -> Option<i64> {
    let mut bits = 0;
    for member in &items(json)? {
        bits |= 1 << (from_json(member_type, member, case)? - member_type.set_base());
    }
    Some(bits)
}

/// The items of an array, those that a text lists, or a single item.
pub(super) fn items(json: &Value) -> Option<Vec<Value>> {
    const PUNCTUATION: [char; 7] = [',', ';', '{', '}', '[', ']', '"'];
    match json {
        Value::Array(items) => Some(items.clone()),
        Value::String(text) => {
            Some(text.split(PUNCTUATION).map(str::trim).filter(|item| !item.is_empty()).map(Value::from).collect())
        }
        Value::Null | Value::Object(_) => None,
        lone => Some(vec![lone.clone()]),
    }
}

pub fn truth(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

fn whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0).then_some(number as i64)
}

/// Spreadsheets write `2` as `2.0` or `2,00`, and logs write `0x1F`.
fn integer(text: &str) -> Option<i64> {
    if let Some(digits) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        return i64::from_str_radix(digits, 16).ok();
    }
    if is_grouped(text) {
        return None;
    }
    text.parse().ok().or_else(|| whole(text.replace(',', ".").replace('−', "-").parse().ok()?))
}

/// Whether `text` reads as a number with its thousands marked. `1,000` might as well be one with three decimals.
pub fn is_grouped(text: &str) -> bool {
    const SEPARATORS: [char; 6] = [',', '.', ' ', '\'', '\u{a0}', '\u{202f}'];
    let groups: Vec<&str> = text.trim().trim_start_matches(['-', '+']).split(SEPARATORS).collect();
    let [first, second, ..] = groups[..] else { return false };
    groups.iter().all(|group| is_digits(group)) && first.len() <= 3 && !first.starts_with('0') && second.len() == 3
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
