//! The grammar of what a template's labels hold, which is the same in XML and in text files.

use crate::base::OrderedMap;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::model::lang::ast::{Expr, ExprKind, Name, Parameter, Sync, TypeExpr, TypeKind};
use crate::model::lang::parse::Parser;
use crate::model::syntax::Domain;

/// A template's parameters. The old syntax has `const a, b; chan c`, and passes all but constants by reference.
pub fn parameters(parser: &mut Parser) -> Result<Vec<Parameter>> {
    let mut parameters: Vec<Parameter> = Vec::new();
    let mut is_old = files::extension(parser.span().file_name()) == "ta";
    while !parser.at(")") && !parser.at_end() {
        let untyped = untyped_parameter(parser, parameters.last())?;
        is_old |= untyped.is_some();
        parameters.push(match untyped {
            Some(parameter) => parameter,
            None => parser.parameter()?,
        });

        is_old |= parser.at(";");
        if !parser.accept(",") && !parser.accept(";") {
            break;
        }
    }
    if is_old {
        for parameter in parameters.iter_mut().filter(|parameter| !parameter.constant) {
            parameter.by_reference = true;
        }
    }
    Ok(parameters)
}

/// In the old syntax, `const a` is an integer, and a name with no type has that of the parameter before it.
fn untyped_parameter(parser: &mut Parser, previous: Option<&Parameter>) -> Result<Option<Parameter>> {
    let ends_after = |tokens: usize| matches!(parser.peek(parser.after_dimensions(tokens)), "," | ";" | ")" | "");
    let int = TypeExpr { kind: TypeKind::Int, span: parser.span() };
    let (mut ty, constant) = match previous {
        _ if parser.at("const") && ends_after(2) => (&int, parser.accept("const")),
        Some(previous) if ends_after(1) => (&previous.ty, previous.constant),
        _ => return Ok(None),
    };
    while let TypeKind::Array { element, .. } = &ty.kind {
        ty = element;
    }
    let binder = parser.declarator(ty)?;
    Ok(Some(Parameter { name: binder.name, ty: binder.domain, constant, by_reference: false }))
}

pub fn sync(parser: &mut Parser) -> Result<Sync> {
    let start = parser.span();
    if parser.is_word(0) && matches!(parser.peek(parser.after_dimensions(1)), "" | ";") {
        let error = Error::at(&start, "synchronisations in the style of CSP are not supported");
        return Err(error.help("write `!` after the channel to send, or `?` to receive"));
    }
    parser.sync()
}

/// A guard or an invariant. The old syntax has commas for `&&`.
pub fn condition(parser: &mut Parser) -> Result<Expr> {
    let start = parser.span();
    let mut parts = parser.separated(Parser::expression)?;
    Ok(if parts.len() == 1 { parts.remove(0) } else { Expr { kind: ExprKind::All(parts), span: parser.since(&start) } })
}

/// Parses a `select` label. A repeated name hides the earlier one, whose value then makes no difference to a step.
pub fn selects(parser: &mut Parser) -> Result<Vec<(Name, Domain)>> {
    let mut by_name = OrderedMap::default();
    for binder in parser.separated(Parser::binder)? {
        by_name.insert(binder.name.text.clone(), (binder.name, Domain::Written(binder.domain)));
    }
    Ok(by_name.into_values().collect())
}
