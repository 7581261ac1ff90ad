//! The `.xta` and `.ta` files.

use std::sync::Arc;

use super::document::{Document, Drawing, Template, Transition};
use super::grammar;
use crate::base::error::Result;
use crate::base::source::{SourceFile, Text};
use crate::lang::ast::Name;
use crate::lang::parse::{self, Parser};
use crate::model::Urgency;
use crate::model::builder::{EdgeSyntax, LocationSyntax};

pub fn read(file: &Arc<SourceFile>) -> Result<Document> {
    let text = Text::verbatim(file.span(0..file.text.len()));
    Ok(Document { statements: parse::whole(&text, grammar::statements)?, queries: Vec::new(), system_text: Some(text) })
}

/// `process Name(parameters) { ... }`.
pub fn template(parser: &mut Parser) -> Result<Template> {
    parser.expect("process")?;
    let (name, mut parameters, mut declarations) = (parser.name()?, Vec::new(), Vec::new());
    if parser.accept("(") {
        parameters = grammar::parameters(parser)?;
        parser.expect(")")?;
    }
    parser.expect("{")?;
    while !parser.at("state") && !parser.at_end() {
        declarations.extend(parser.declaration()?);
    }
    let mut drawing = Drawing::default();
    for location in section(parser, "state", location)? {
        drawing.add_location(&location.name.clone(), location, [None, None])?;
    }
    while let keyword @ ("commit" | "urgent" | "branchpoint") = parser.peek(0) {
        for name in section(parser, keyword, Parser::name)? {
            if keyword == "branchpoint" {
                drawing.branch_points.push(name.text);
                continue;
            }
            let position = drawing.position(&name)?;
            let urgency = &mut drawing.locations[position].0.urgency;
            *urgency = if keyword == "commit" || *urgency == Urgency::Committed {
                Urgency::Committed
            } else {
                Urgency::Urgent
            };
        }
    }
    let initial = section(parser, "init", Parser::name)?.remove(0);
    if parser.at("trans") {
        let mut last_source = initial.clone();
        drawing.transitions = section(parser, "trans", |parser| transition(parser, &mut last_source))?;
    }
    parser.expect("}")?;
    drawing.finish(name, parameters, declarations, &initial)
}

/// `keyword a, b, c;`
fn section<'a, T>(
    parser: &mut Parser<'a>,
    keyword: &str,
    entry: impl FnMut(&mut Parser<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    parser.expect(keyword)?;
    let entries = parser.separated(entry)?;
    parser.expect(";")?;
    Ok(entries)
}

fn location(parser: &mut Parser) -> Result<LocationSyntax> {
    let mut location = LocationSyntax::plain(parser.name()?);
    if parser.accept("{") {
        if !parser.at("}") && !parser.at(";") {
            location.invariant = Some(grammar::condition(parser)?);
        }
        // After a semicolon comes an exponential rate, which does not bear on what is reachable.
        skip_if(parser, ";", "}");
        parser.expect("}")?;
    }
    Ok(location)
}

fn skip_if(parser: &mut Parser, first: &str, end: &str) {
    if parser.accept(first) {
        while !parser.at(end) && !parser.at_end() {
            parser.advance();
        }
    }
}

/// An edge that begins with its arrow has the source of the one before.
fn transition(parser: &mut Parser, last_source: &mut Name) -> Result<Transition> {
    let start = parser.span();
    if parser.is_word(0) {
        *last_source = parser.name()?;
    }
    // `-u->` marks an edge of the opponent in a game, which changes nothing here.
    if parser.accept("-") {
        parser.expect("u")?;
    }
    parser.expect("->")?;
    let target = parser.name()?;
    let mut edge = EdgeSyntax::plain(0, 0, parser.since(&start));
    parser.expect("{")?;
    while !parser.accept("}") {
        match parser.peek(0) {
            "select" if parser.accept("select") => edge.selects = grammar::selects(parser)?,
            "guard" if parser.accept("guard") => edge.guard = Some(grammar::condition(parser)?),
            "sync" if parser.accept("sync") => edge.sync = Some(parser.sync()?),
            "assign" if parser.accept("assign") => edge.update = vec![parser.simple_statements()?],
            "probability" => skip_if(parser, "probability", ";"),
            _ => return Err(parser.unexpected("`select`, `guard`, `sync`, `assign` or `}`")),
        }
        parser.end_of_statement()?;
    }
    Ok(Transition { source: last_source.clone(), target, edge, code: Vec::new() })
}
