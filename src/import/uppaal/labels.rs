//! The grammar of what a template's labels hold, which is the same in XML and in text files.

use crate::base::error::Result;
use crate::base::files;
use crate::lang::ast::{Expr, ExprKind, Name, Parameter, TypeExpr, TypeKind};
use crate::lang::parse::Parser;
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

/// In the old syntax, `const a` is an integer, and a bare name is like the parameter before it.
fn untyped_parameter(parser: &mut Parser, previous: Option<&Parameter>) -> Result<Option<Parameter>> {
    let ends_after = |tokens: usize| matches!(parser.peek(tokens), "," | ";" | ")" | "");
    if parser.at("const") && ends_after(2) {
        let ty = TypeExpr { kind: TypeKind::Int, span: parser.span() };
        parser.advance();
        return Ok(Some(Parameter { name: parser.name()?, ty, constant: true, by_reference: false }));
    }
    match previous {
        Some(previous) if ends_after(1) => {
            Ok(Some(Parameter { name: parser.name()?, by_reference: false, ..previous.clone() }))
        }
        _ => Ok(None),
    }
}

/// A guard or an invariant. The old syntax has commas for `&&`.
pub fn condition(parser: &mut Parser) -> Result<Expr> {
    let start = parser.span();
    let mut parts = parser.separated(Parser::expression)?;
    Ok(if parts.len() == 1 { parts.remove(0) } else { Expr { kind: ExprKind::All(parts), span: parser.since(&start) } })
}

pub fn selects(parser: &mut Parser) -> Result<Vec<(Name, Domain)>> {
    parser.separated(|parser| parser.binder().map(|binder| (binder.name, Domain::Written(binder.domain))))
}
