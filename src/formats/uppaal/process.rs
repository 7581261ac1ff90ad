//! A template as text: `process Name(parameters) { declarations state ...; init ...; trans ...; }`.

use super::document::{LocationCode, Template};
use super::drawing::{Drawing, Transition};
use super::labels;
use crate::base::error::{Error, Result};
use crate::model::Urgency;
use crate::model::lang::ast::Name;
use crate::model::lang::parse::Parser;
use crate::model::syntax::{EdgeSyntax, LocationSyntax};

pub fn template(parser: &mut Parser) -> Result<Template> {
    parser.expect("process")?;
    let name = parser.name()?;
    let mut parameters = Vec::new();
    if parser.accept("(") {
        parameters = labels::parameters(parser)?;
        parser.expect(")")?;
    }

    parser.expect("{")?;
    let (mut declarations, channel_priorities) = (Vec::new(), Vec::new());
    if parser.accept("}") {
        // A process with no body stays where it is for ever.
        let mut drawing = Drawing::default();
        drawing.add_location(&name, LocationSyntax::plain(name.clone()), LocationCode::default())?;
        return Ok(Template { graph: drawing.finish(&name)?, name, parameters, declarations, channel_priorities });
    }
    while !parser.at("state") && !parser.at_end() {
        declarations.extend(parser.declaration()?);
    }

    let mut drawing = locations(parser)?;
    parser.expect("init")?;
    let initial = parser.name()?;
    parser.expect(";")?;
    if parser.at("trans") {
        let mut last_source = initial.clone();
        drawing.transitions = section(parser, "trans", |parser| transition(parser, &mut last_source))?;
    }
    parser.expect("}")?;
    Ok(Template { name, parameters, declarations, channel_priorities, graph: drawing.finish(&initial)? })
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

/// The section `state`, and those after it that say more about locations.
fn locations(parser: &mut Parser) -> Result<Drawing> {
    let mut drawing = Drawing::default();
    for location in section(parser, "state", location)? {
        drawing.add_location(&location.name.clone(), location, LocationCode::default())?;
    }
    while let keyword @ ("commit" | "urgent" | "branchpoint") = parser.peek(0) {
        for name in section(parser, keyword, Parser::name)? {
            match keyword {
                "commit" => drawing.raise_urgency(&name, Urgency::Committed)?,
                "urgent" => drawing.raise_urgency(&name, Urgency::Urgent)?,
                _ => drawing.branch_points.push(name.text),
            }
        }
    }
    Ok(drawing)
}

fn location(parser: &mut Parser) -> Result<LocationSyntax> {
    let mut location = LocationSyntax::plain(parser.name()?);
    if !parser.accept("{") {
        return Ok(location);
    }
    if !parser.at("}") && !parser.at(";") {
        location.invariant = Some(labels::condition(parser)?);
    }
    // After a semicolon comes an exponential rate, which does not bear on what is reachable.
    if parser.accept(";") {
        parser.skip_to("}");
    }
    parser.expect("}")?;
    Ok(location)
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
    read_labels(parser, &mut edge)?;
    Ok(Transition { source: last_source.clone(), target, edge, code: Vec::new() })
}

fn read_labels(parser: &mut Parser, edge: &mut EdgeSyntax) -> Result<()> {
    parser.expect("{")?;
    let mut seen = Vec::new();
    while !parser.accept("}") {
        let keyword @ ("select" | "guard" | "sync" | "assign" | "probability") = parser.peek(0) else {
            return Err(parser.unexpected("`select`, `guard`, `sync`, `assign` or `}`"));
        };
        if seen.contains(&keyword) {
            return Err(Error::at(&parser.span(), format!("this edge has a second `{keyword}`")));
        }
        seen.push(keyword);

        match parser.advance() {
            "select" => edge.selects = labels::selects(parser)?,
            "guard" => edge.guard = Some(labels::condition(parser)?),
            "sync" => edge.sync = Some(labels::sync(parser)?),
            "assign" => edge.update = vec![parser.simple_statements()?],
            // A probability does not bear on what is reachable.
            _ => parser.skip_to(";"),
        }
        parser.end_of_statement()?;
    }
    Ok(())
}
