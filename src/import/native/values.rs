//! Names, types and initial values as a TOML file writes them. Models and observers share these forms.

use crate::base::spanned::Spanned;

use super::document::{Value, Written};
use crate::base::error::{Error, Result};
use crate::base::toml_file::TomlFile;
use crate::lang::ast::{Expr, ExprKind, Name};
use crate::lang::check::Checker;
use crate::lang::parse;
use crate::lang::types::{Enumeration, Origin, Type};
use crate::model::builder::Domain;

pub fn name(file: &TomlFile, written: &Written) -> Result<Name> {
    let text = file.text(written);
    match text.value.trim() {
        "" => Err(Error::at(&file.span(written), "a name cannot be empty")),
        trimmed => Ok(Name { text: trimmed.to_owned(), span: text.span.clone() }),
    }
}

pub fn names(file: &TomlFile, written: &[Written]) -> Result<Vec<Name>> {
    written.iter().map(|written| name(file, written)).collect()
}

/// The expression in a string. A blank string is none.
pub fn expression(file: &TomlFile, written: Option<&Written>) -> Result<Option<Expr>> {
    let filled = written.filter(|written| !written.get_ref().trim().is_empty());
    filled.map(|written| parse::expression(&file.text(written))).transpose()
}

/// A type in a string, or a list of literals, which makes an enumeration called `name`.
pub fn domain(
    file: &TomlFile,
    checker: &mut Checker,
    name: &str,
    value: &Spanned<Value>,
    origin: Origin,
) -> Result<Domain> {
    let literals = match value.get_ref() {
        Value::Text(text) => return Ok(Domain::Written(parse::type_expression(&file.text_at(text, value.span()))?)),
        Value::List(literals) if !literals.is_empty() => literals,
        _ => {
            return Err(Error::at(&file.span(value), "expected a type: a string such as \"0..9\", or a list of names"));
        }
    };
    let mut names = crate::base::OrderedSet::default();
    for literal in literals {
        let Value::Text(text) = literal.get_ref() else {
            let error = Error::at(&file.span(literal), "expected a name in quotes");
            return Err(error.help("a range of integers is a string: \"0..9\""));
        };
        if !names.insert(text.trim().to_owned()) {
            return Err(Error::at(&file.span(literal), format!("`{text}` is listed twice")));
        }
    }
    let known = &mut checker.program.enumerations;
    let same =
        |other: &&std::sync::Arc<Enumeration>| other.name == name && other.names().eq(names.iter().map(String::as_str));
    if let Some(repeated) = known.iter().find(same).filter(|other| other.origin == origin) {
        return Ok(Domain::Resolved(Type::Enum(repeated.clone())));
    }
    let enumeration = Enumeration::new(name, names, origin);
    if origin == Origin::Declared {
        known.push(enumeration.clone());
    }
    Ok(Domain::Resolved(Type::Enum(enumeration)))
}

/// A constant or an initial value of type `ty`: a TOML value, or an expression in a string.
pub fn initial(file: &TomlFile, value: &Spanned<Value>, ty: &Type) -> Result<Expr> {
    let span = file.span(value);
    let kind = match (value.get_ref(), ty) {
        (Value::Integer(number), _) => ExprKind::Number(*number),
        (Value::Bool(truth), _) => ExprKind::Bool(*truth),
        (Value::Text(text), Type::Enum(enumeration)) if enumeration.number_of(text).is_some() => {
            ExprKind::Quoted(text.clone())
        }
        (Value::Text(_), Type::Array { element, .. }) => return initial(file, value, element),
        (Value::Text(text), _) => return parse::expression(&file.text_at(text, value.span())),
        (Value::List(items), Type::Array { element: part, .. } | Type::Set(part)) => {
            ExprKind::List(items.iter().map(|item| initial(file, item, part)).collect::<Result<_>>()?)
        }
        _ => return Err(Error::at(&span, format!("expected {}", ty.described()))),
    };
    Ok(Expr { kind, span })
}
