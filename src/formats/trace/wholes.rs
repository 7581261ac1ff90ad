//! Converts values of any type to JSON and back. Lists, arrays and sets are arrays, and structs are objects.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value};

use super::spelling::{self, LetterCase};
use super::values;
use crate::model::lang::types::Type;

/// One scalar of a value that has been read.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Value(i64),
    /// What stands in the place of an `id[N]`.
    Name(Value),
}

pub fn to_json(ty: &Type, scalars: &[i64]) -> Value {
    to_json_with(ty, scalars, 0, &|at, ty| values::to_json(ty, scalars[at]))
}

/// The value that begins at `scalars[first]`. `scalar` converts the one at a position.
pub fn to_json_with(ty: &Type, scalars: &[i64], first: usize, scalar: &dyn Fn(usize, &Type) -> Value) -> Value {
    let parts = ty.used_parts(&scalars[first..]).into_iter();
    let mut parts = parts.map(|(offset, part)| to_json_with(part, scalars, first + offset, scalar));
    match ty {
        Type::Optional(_) => parts.next().unwrap_or_default(),
        Type::List { .. } | Type::Array { .. } => parts.collect(),
        Type::Struct(fields) => Value::Object(fields.iter().map(|(name, _)| name.clone()).zip(parts).collect()),
        Type::WideSet(member) => {
            member.members_in(&scalars[first..][..ty.size()]).map(|own| to_json(member, &own)).collect()
        }
        _ => scalar(first, ty),
    }
}

/// The scalars of `json`, with the default for padding, or `None` if it is no value of `ty`.
pub fn from_json(ty: &Type, json: &Value, case: LetterCase) -> Option<Vec<Scalar>> {
    let mut scalars = Vec::new();
    read(ty, &parsed(ty, json), case, &mut scalars)?;
    Some(scalars)
}

/// Like `from_json`, for text that was written from the model, so that it names the slots of `id[N]`.
pub fn from_own_json(ty: &Type, json: &Value) -> Option<Vec<i64>> {
    let value = |(scalar, ty): (Scalar, Type)| match scalar {
        Scalar::Value(value) => Some(value),
        Scalar::Name(name) => values::from_json(&ty, &name, LetterCase::Matters),
    };
    from_json(ty, json, LetterCase::Matters)?.into_iter().zip(ty.scalar_types()).map(value).collect()
}

/// A cell or a text log has a value of several scalars as the text of its JSON. So has a line of JSON if the value has a
/// number that no float can hold. That can only be an opaque name, so it is put in quotes and keeps its digits.
fn parsed(ty: &Type, json: &Value) -> Value {
    static STRING_OR_LONG_NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|(-?[0-9][0-9.]{15,})"#).expect("it is valid"));
    let Some(text) = json.as_str().filter(|_| ty.without_optional().is_aggregate()) else { return json.clone() };
    let quoted =
        |found: &Captures| found.get(1).map_or(found[0].to_owned(), |digits| format!("\"{}\"", digits.as_str()));
    let parsed = serde_json::from_str(&STRING_OR_LONG_NUMBER.replace_all(text, quoted)).ok();
    parsed.filter(|value: &Value| value.is_array() || value.is_object()).unwrap_or_else(|| json.clone())
}

/// Whether a cell or a text log means `null` by `text`, where a value of `ty` is expected.
pub fn spells_null(ty: &Type, text: &str) -> bool {
    let inner = ty.without_optional();
    let is_a_literal =
        || inner.as_opaque().is_none() && values::from_json(inner, &text.into(), LetterCase::Ignored).is_some();
    ty.is_aggregate() && matches!(text.trim(), "null" | "NULL" | "None" | "nil") && !is_a_literal()
}

fn read(ty: &Type, json: &Value, case: LetterCase, scalars: &mut Vec<Scalar>) -> Option<()> {
    let given = match ty {
        Type::Optional(_) => Vec::from_iter((!json.is_null()).then(|| json.clone())),
        Type::List { element, .. } | Type::Array { element, .. } => items(element, json)?,
        Type::Struct(fields) => {
            let members = json.as_object()?;
            fields.iter().map(|(name, ty)| field(members, fields, name, ty)).collect::<Option<_>>()?
        }
        Type::WideSet(member) => {
            let members =
                items(member, json)?.iter().map(|own| from_plain(member, own, case)).collect::<Option<Vec<_>>>()?;
            scalars.extend(member.words_of(members).into_iter().map(Scalar::Value));
            return Some(());
        }
        _ => {
            let name = ty.as_opaque().filter(|_| !json.is_null()).map(|_| Scalar::Name(json.clone()));
            scalars.push(name.or_else(|| values::from_json(ty, json, case).map(Scalar::Value))?);
            return Some(());
        }
    };

    let parts = ty.parts();
    match ty.slots() {
        Some((capacity, _)) if given.len() <= capacity => scalars.push(Scalar::Value(given.len() as i64)),
        None if given.len() == parts.len() => {}
        _ => return None,
    }
    for (position, (_, part)) in parts.into_iter().enumerate() {
        match given.get(position) {
            Some(json) => read(part, json, case, scalars)?,
            None => scalars.extend(part.defaults().into_iter().map(Scalar::Value)),
        }
    }
    Some(())
}

/// Reads a value of a type that has no opaque names.
fn from_plain(ty: &Type, json: &Value, case: LetterCase) -> Option<Vec<i64>> {
    let value = |scalar| if let Scalar::Value(value) = scalar { Some(value) } else { None };
    from_json(ty, json, case)?.into_iter().map(value).collect()
}

/// Text may list plain values without JSON's brackets and quotes.
fn items(element: &Type, json: &Value) -> Option<Vec<Value>> {
    (json.is_array() || (json.is_string() && element.is_ordinal())).then(|| values::items(json))?
}

/// A field is found as an argument is. One that is optional may be left out, as many systems write no `null`, unless a
/// misspelt key may have been meant for it.
fn field(members: &Map<String, Value>, fields: &[(String, Type)], name: &str, ty: &Type) -> Option<Value> {
    let others = || members.iter().filter(|(key, _)| *key == name || fields.iter().all(|(own, _)| own != *key));
    let mut given = others().filter(|(key, _)| spelling::normalised(key) == spelling::normalised(name));
    match given.next() {
        Some((_, value)) => given.all(|(_, second)| second == value).then(|| value.clone()),
        None => (matches!(ty, Type::Optional(_)) && !others().any(|(key, _)| spelling::is_typo(key, name)))
            .then_some(Value::Null),
    }
}
