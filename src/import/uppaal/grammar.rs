//! The parts of UPPAAL's grammar that its XML and its text files share.

use super::document::{Instance, Statement};
use super::text_file;
use crate::base::error::{Error, Result};
use crate::lang::ast::{Expr, ExprKind, Name, Parameter, TypeKind};
use crate::lang::parse::Parser;
use crate::model::builder::Domain;

/// Declarations, instances, priorities and the `system` line, in any order.
pub fn statements(parser: &mut Parser) -> Result<Vec<Statement>> {
    Ok(parser.until_end(statement)?.into_iter().flatten().collect())
}

fn statement(parser: &mut Parser) -> Result<Vec<Statement>> {
    let outside = |what: &str| Err(Error::at(&parser.span(), format!("{what} are not supported")));
    Ok(match (parser.peek(0), parser.peek(1)) {
        ("dynamic", _) if parser.is_word(1) => return outside("dynamic templates"),
        ("hybrid", "clock") => return outside("hybrid clocks and differential equations"),
        ("import", library) if library.starts_with('"') => return outside("functions from external libraries"),
        ("before_update" | "after_update", "{") => return outside("`before_update` and `after_update`"),
        ("IO", _) if parser.is_word(1) => return outside("timed I/O specifications"),
        // They only steer the verifier and the simulator.
        ("progress" | "gantt", "{") => skip_block(parser).map(|()| Vec::new())?,
        ("process", _) if parser.is_word(1) => vec![Statement::Template(text_file::template(parser)?.into())],
        ("system", _) if parser.is_word(1) => vec![Statement::System(levels(parser, 1, Parser::name)?)],
        ("chan", "priority") if parser.is_word(2) => {
            let channel =
                |parser: &mut Parser| if parser.accept("default") { Ok(None) } else { parser.named_thing().map(Some) };
            vec![Statement::ChannelPriorities(levels(parser, 2, channel)?)]
        }
        (_, "=" | ":=" | "(") => vec![Statement::Instance(instance(parser)?.into())],
        _ => parser.declaration()?.into_iter().map(Statement::Declare).collect(),
    })
}

fn skip_block(parser: &mut Parser) -> Result<()> {
    while !parser.at("}") && !parser.at_end() {
        parser.advance();
    }
    parser.expect("}")
}

/// `a, b < c;` after so many keywords.
fn levels<'a, T>(
    parser: &mut Parser<'a>,
    keywords: usize,
    mut entry: impl FnMut(&mut Parser<'a>) -> Result<T>,
) -> Result<Vec<Vec<T>>> {
    (0..keywords).for_each(|_| _ = parser.advance());
    let mut levels = vec![parser.separated(&mut entry)?];
    while parser.accept("<") {
        levels.push(parser.separated(&mut entry)?);
    }
    parser.end_of_statement()?;
    Ok(levels)
}

fn instance(parser: &mut Parser) -> Result<Instance> {
    let name = parser.name()?;
    let parameters = if parser.accept("(") { parser.listed(")", Parser::parameter)? } else { Vec::new() };
    if !parser.accept(":=") {
        parser.expect("=")?;
    }
    let of = parser.name()?;
    let arguments = if parser.accept("(") { parser.listed(")", Parser::expression)? } else { Vec::new() };
    let span = parser.since(&name.span);
    parser.end_of_statement()?;
    Ok(Instance { name, parameters, of, arguments, span })
}

/// A template's parameters. The old syntax has `const a, b; chan c`, and passes all but constants by reference.
pub fn parameters(parser: &mut Parser) -> Result<Vec<Parameter>> {
    let (mut parameters, mut is_old): (Vec<Parameter>, bool) = (Vec::new(), false);
    while !parser.at(")") && !parser.at_end() {
        let is_bare = |ahead: usize| matches!(parser.peek(ahead), "," | ";" | ")" | "");
        let inherited = if parser.at("const") && is_bare(2) {
            let span = parser.span();
            parser.advance();
            Some((true, crate::lang::ast::TypeExpr { kind: TypeKind::Int, span }))
        } else {
            parameters.last().filter(|_| is_bare(1)).map(|last| (last.constant, last.ty.clone()))
        };
        is_old |= inherited.is_some();
        parameters.push(match inherited {
            Some((constant, ty)) => Parameter { name: parser.name()?, ty, constant, by_reference: false },
            None => parser.parameter()?,
        });
        is_old |= parser.at(";");
        if !parser.accept(",") && !parser.accept(";") {
            break;
        }
    }
    is_old |= crate::base::files::extension(parser.span().file_name()) == "ta";
    parameters.iter_mut().for_each(|parameter| parameter.by_reference |= is_old && !parameter.constant);
    Ok(parameters)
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
