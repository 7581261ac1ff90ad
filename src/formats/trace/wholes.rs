//! Converts values of any type to JSON and back. Lists, arrays and sets are arrays, and structs are objects.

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

/// A cell or a text log has a value of several scalars as the text of its JSON. Python spells `null` as `None`.
fn parsed(ty: &Type, json: &Value) -> Value {
    let text = json.as_str().map(str::trim).filter(|_| ty.is_aggregate());
    let is_a_literal = || values::from_json(ty.without_optional(), json, LetterCase::Ignored).is_some();
    match text {
        Some("null" | "NULL" | "None" | "nil") if !is_a_literal() => Value::Null,
        Some(text) if ty.without_optional().is_aggregate() => {
            serde_json::from_str(text).unwrap_or_else(|_| json.clone())
        }
        _ => json.clone(),
    }
}

fn read(ty: &Type, json: &Value, case: LetterCase, scalars: &mut Vec<Scalar>) -> Option<()> {
    let given = match ty {
        Type::Optional(_) => Vec::from_iter((!json.is_null()).then(|| json.clone())),
        Type::List { element, .. } | Type::Array { element, .. } => items(element, json)?,
        Type::Struct(fields) => {
            let members = json.as_object()?;
            fields.iter().map(|(name, ty)| field(members, name, ty)).collect::<Option<_>>()?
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

/// Text may list plain values without JSON's quotes. A system that gives one value for a list of one is wrong, though.
fn items(element: &Type, json: &Value) -> Option<Vec<Value>> {
    let is_listed = json.as_str().is_some_and(|text| element.is_ordinal() && text.contains([',', ';', '[', '{']));
    (json.is_array() || is_listed).then(|| values::items(json))?
}

/// A field is found as an argument is. One that is optional may be left out, as many systems write no `null`.
fn field(members: &Map<String, Value>, name: &str, ty: &Type) -> Option<Value> {
    let is_alike = |(key, _): &(&String, _)| spelling::normalised(key) == spelling::normalised(name);
    let given = members.get(name).or_else(|| members.iter().find(is_alike).map(|(_, value)| value));
    given.cloned().or(matches!(ty, Type::Optional(_)).then_some(Value::Null))
}
