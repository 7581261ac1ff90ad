//! The grammar of a text file, and of the declarations in an XML file.

use super::document::{Instance, Statement};
use super::process;
use crate::base::error::{Error, Result};
use crate::model::lang::ast::Expr;
use crate::model::lang::parse::Parser;

/// Declarations, templates, instances, priorities and the `system` line, in any order.
pub fn statements(parser: &mut Parser) -> Result<Vec<Statement>> {
    Ok(parser.until_end(statement)?.into_iter().flatten().collect())
}

/// Parses one statement of the file. A declaration gives one result for each name, and an ignored statement none.
fn statement(parser: &mut Parser) -> Result<Vec<Statement>> {
    if let Some(features) = unsupported(parser) {
        return Err(Error::at(&parser.span(), format!("{features} are not supported")));
    }
    let statement = match (parser.peek(0), parser.peek(1)) {
        // They only steer the verifier and the simulator.
        ("progress" | "gantt", "{") => {
            parser.skip_to("}");
            parser.expect("}")?;
            return Ok(Vec::new());
        }
        ("query", "{") => {
            parser.expect_each(&["query", "{"])?;
            let query = parser.text_before("}");
            parser.expect("}")?;
            Statement::Query(query)
        }
        ("process", _) if parser.is_word(1) => Statement::Template(process::template(parser)?.into()),
        ("system", _) if parser.is_word(1) => Statement::System(levels(parser, &["system"], Parser::name)?),
        ("chan", "priority") if parser.is_word(2) => {
            Statement::ChannelPriorities(levels(parser, &["chan", "priority"], channel_or_default)?)
        }
        (_, "=" | ":=" | "(") => Statement::Instance(instance(parser)?.into()),
        _ => return Ok(parser.declaration()?.into_iter().map(Statement::Declare).collect()),
    };
    Ok(vec![statement])
}

/// Names the feature that the next statement uses, if obscov does not support it.
fn unsupported(parser: &Parser) -> Option<&'static str> {
    match (parser.peek(0), parser.peek(1)) {
        ("dynamic", _) if parser.is_word(1) => Some("dynamic templates"),
        ("import", library) if library.starts_with('"') => Some("functions from external libraries"),
        ("before_update" | "after_update", "{") => Some("`before_update` and `after_update`"),
        ("IO", _) if parser.is_word(1) => Some("timed I/O specifications"),
        _ => None,
    }
}

fn channel_or_default(parser: &mut Parser) -> Result<Option<Expr>> {
    if parser.accept("default") { Ok(None) } else { parser.named_thing().map(Some) }
}

/// `keywords a, b < c;`
fn levels<'a, T>(
    parser: &mut Parser<'a>,
    keywords: &[&str],
    mut entry: impl FnMut(&mut Parser<'a>) -> Result<T>,
) -> Result<Vec<Vec<T>>> {
    parser.expect_each(keywords)?;
    let mut levels = vec![parser.separated(&mut entry)?];
    while parser.accept("<") {
        levels.push(parser.separated(&mut entry)?);
    }
    parser.end_of_statement()?;
    Ok(levels)
}

/// `Name(parameters) = Other(arguments);`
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
