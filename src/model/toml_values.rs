//! Names, types and initial values as a TOML file writes them. Models, observers and profiles share these forms.

use std::fmt;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess};

use crate::base::OrderedSet;
use crate::base::error::{Error, Result};
use crate::base::spanned::Spanned;
use crate::base::toml_file::TomlFile;
use crate::model::lang::ast::{Expr, ExprKind, Name, number_too_large};
use crate::model::lang::check::{Checker, type_hint};
use crate::model::lang::parse;
use crate::model::lang::types::{Enumeration, Interval, Origin, Type};
use crate::model::syntax::Domain;

pub type Written = Spanned<String>;
pub type Table<T> = IndexMap<Written, T>;
/// Names and their types.
pub type Parameters = Table<Spanned<Value>>;

/// A value that may take several forms.
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema), schemars(untagged))]
pub enum Value {
    Integer(i64),
    Bool(bool),
    Text(String),
    List(Vec<Spanned<Value>>),
    Table(Table<Spanned<Value>>),
}

/// Serde's untagged enums would lose the places of the value's parts.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> de::Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an integer, a bool, a string, a list or a table")
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Integer(value))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::Text(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Value, A::Error> {
        Deserialize::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Value, A::Error> {
        Deserialize::deserialize(de::value::MapAccessDeserializer::new(entries)).map(Value::Table)
    }
}

pub fn name(file: &TomlFile, written: &Written) -> Result<Name> {
    Name::trimmed(file.text(written)).ok_or_else(|| Error::at(&file.span(written), "a name cannot be empty"))
}

pub fn optional_name(file: &TomlFile, written: Option<&Written>) -> Result<Option<Name>> {
    written.map(|written| name(file, written)).transpose()
}

pub fn names(file: &TomlFile, written: &[Written]) -> Result<Vec<Name>> {
    written.iter().map(|written| name(file, written)).collect()
}

/// Parses the expression in a string. A missing or blank string gives `None`.
pub fn expression(file: &TomlFile, written: Option<&Written>) -> Result<Option<Expr>> {
    let filled = written.filter(|written| !written.get_ref().trim().is_empty());
    filled.map(|written| parse::expression(&file.text(written))).transpose()
}

/// Reads a type: either its text in a string, or a list of literals, which makes an enumeration called `name`.
pub fn domain(
    file: &TomlFile,
    checker: &mut Checker,
    name: &str,
    value: &Spanned<Value>,
    origin: Origin,
) -> Result<Domain> {
    match value.get_ref() {
        Value::Text(text) => {
            let syntax = parse::type_expression(&file.text_at(text, value.span()));
            Ok(Domain::Written(syntax.map_err(|error| error.maybe_help(type_hint(text)))?))
        }
        Value::List(listed) if matches!(listed.first().map(|first| first.get_ref()), Some(Value::Integer(_))) => {
            // Lists of the same integers are one type, whatever they are called.
            let list = Enumeration::new("integers", integers(file, listed)?, Origin::Numbers);
            checker.program.number_lists.push(list.numbers());
            Ok(Domain::Resolved(Type::Enum(list)))
        }
        Value::List(listed) if !listed.is_empty() => {
            let mut enumeration = Enumeration::new(name, literals(file, listed)?, origin);
            if origin == Origin::Declared {
                enumeration = checker.program.add_enumeration(enumeration);
            }
            Ok(Domain::Resolved(Type::Enum(enumeration)))
        }
        _ => Err(Error::at(
            &file.span(value),
            "expected a type: a string such as \"0..9\", or a list of names or integers",
        )),
    }
}

fn integers(file: &TomlFile, listed: &[Spanned<Value>]) -> Result<OrderedSet<String>> {
    let mut literals = OrderedSet::default();
    for literal in listed {
        match literal.get_ref() {
            Value::Integer(number) if !Interval::INT.contains(*number) => {
                return Err(number_too_large(&file.span(literal)));
            }
            Value::Integer(number) if literals.insert(number.to_string()) => {}
            Value::Integer(number) => {
                return Err(Error::at(&file.span(literal), format!("`{number}` is listed twice")));
            }
            _ => return Err(Error::at(&file.span(literal), "expected an integer, as the list begins with one")),
        }
    }
    Ok(literals)
}

fn literals(file: &TomlFile, listed: &[Spanned<Value>]) -> Result<OrderedSet<String>> {
    let mut literals = OrderedSet::default();
    for literal in listed {
        let Value::Text(text) = literal.get_ref() else {
            return Err(Error::at(&file.span(literal), "expected a name in quotes"));
        };
        if !literals.insert(text.trim().to_owned()) {
            return Err(Error::at(&file.span(literal), format!("`{text}` is listed twice")));
        }
    }
    Ok(literals)
}

/// A constant or an initial value of type `ty`: a TOML value, or an expression in a string.
pub fn initial(file: &TomlFile, value: &Spanned<Value>, ty: &Type) -> Result<Expr> {
    let span = file.span(value);
    let each = |items: &[_], part| items.iter().map(|item| initial(file, item, part)).collect::<Result<Vec<_>>>();
    let kind = match (value.get_ref(), ty.without_optional()) {
        (Value::Integer(number), _) => ExprKind::Number(*number),
        (Value::Bool(truth), _) => ExprKind::Bool(*truth),
        (Value::Text(text), Type::Enum(enumeration))
            if enumeration.origin != Origin::Numbers && enumeration.number_of(text).is_some() =>
        {
            ExprKind::Quoted(text.clone())
        }
        (Value::Text(_), Type::Array { element, .. }) => return initial(file, value, element),
        (Value::Text(text), _) => return parse::expression(&file.text_at(text, value.span())),
        (Value::List(items), Type::Set(part) | Type::WideSet(part)) => ExprKind::List(each(items, part)?),
        (Value::List(items), Type::Array { element, .. }) if !element.is_padded() => {
            ExprKind::List(each(items, element)?)
        }
        (Value::List(items), Type::Array { element, .. } | Type::List { element, .. }) => {
            ExprKind::Sequence(each(items, element)?)
        }
        (Value::Table(entries), Type::Struct(fields)) => {
            let labelled = |(key, entry): (&Written, &Spanned<Value>)| {
                let key = name(file, key)?;
                let unknown =
                    || Error::unknown(&key.span, "field", &key.text, fields.iter().map(|(own, _)| own.as_str()));
                let (_, ty) = fields.iter().find(|(own, _)| *own == key.text).ok_or_else(unknown)?;
                Ok(Expr { kind: ExprKind::Labelled(key, initial(file, entry, ty)?.into()), span: file.span(entry) })
            };
            ExprKind::List(entries.iter().map(labelled).collect::<Result<_>>()?)
        }
        _ => return Err(Error::at(&span, format!("expected {}", ty.described()))),
    };
    Ok(Expr { kind, span })
}
