//! A model's values in JSON.

use serde_json::Value;

use crate::lang::types::Type;

pub fn to_json(ty: &Type, value: i64) -> Value {
    match ty {
        Type::Bool => Value::Bool(value != 0),
        Type::Enum(_) => Value::String(ty.spell(value)),
        Type::Set(member) => member.members(value).map(|value| to_json(member, value)).collect(),
        _ => value.into(),
    }
}

/// A string without its quotes, or anything else as JSON.
pub fn plain_text(json: &Value) -> String {
    json.as_str().map_or_else(|| json.to_string(), |text| text.trim().to_owned())
}

/// `None` for what is no value of `ty`. Text stands for what it spells, as tables and text logs have nothing else.
pub fn from_json(ty: &Type, json: &Value, ignores_case: bool) -> Option<i64> {
    let value = match (ty, json) {
        (Type::Set(member), Value::Array(members)) => {
            let bit = |json| Some(1 << (from_json(member, json, ignores_case)? - member.set_base()));
            members.iter().try_fold(0, |set, json| Some(set | bit(json)?))?
        }
        (Type::Set(_), Value::String(text)) => {
            let members =
                text.split([',', ';', '{', '}', '[', ']', '"']).map(str::trim).filter(|member| !member.is_empty());
            from_json(ty, &members.collect(), ignores_case)?
        }
        (Type::Set(_), Value::Null | Value::Object(_)) => return None,
        (Type::Set(_), single) => from_json(ty, &Value::Array(vec![single.clone()]), ignores_case)?,
        (Type::Bool, Value::Bool(truth)) => i64::from(*truth),
        (Type::Bool, Value::String(text)) => i64::from(truth(text.trim())?),
        (Type::Bool | Type::Int(_), Value::Number(number)) => whole(number.as_f64()?)?,
        (Type::Int(_), Value::String(text)) => integer(text.trim())?,
        (Type::Enum(literals), Value::String(text)) => find(literals.names(), text.trim(), ignores_case)? as i64,
        (Type::Enum(literals), Value::Number(_) | Value::Bool(_)) => literals.number_of(&json.to_string())?,
        _ => return None,
    };
    ty.contains(value).then_some(value)
}

/// The position of `wanted` among `names` or, with `ignores_case`, of the only one that differs from it in case alone.
pub fn find<'a>(names: impl Iterator<Item = &'a str>, wanted: &str, ignores_case: bool) -> Option<usize> {
    let names: Vec<&str> = names.collect();
    names.iter().position(|name| *name == wanted).or_else(|| {
        let mut alike = (0..names.len())
            .filter(|&position| ignores_case && names[position].to_lowercase() == wanted.to_lowercase());
        alike.next().filter(|_| alike.next().is_none())
    })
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
    whole(text.replace(',', ".").replace('−', "-").parse().ok()?)
}

/// Whether `text` reads as a number with its thousands marked. `1,000` might as well be one with three decimals.
pub fn is_grouped(text: &str) -> bool {
    let mut groups = text.trim().trim_start_matches(['-', '+']).split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}']);
    let is_digits = |group: &str| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit());
    let has_first = groups.next().is_some_and(|first| is_digits(first) && first.len() <= 3 && !first.starts_with('0'));
    has_first && groups.next().is_some_and(|second| is_digits(second) && second.len() == 3) && groups.all(is_digits)
}
