//! The grammar of a text file, and of the declarations and labels in an XML file.

use super::document::{Instance, LocationCode, Statement, Template};
use super::drawing::{Drawing, Transition};
use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, files};
use crate::model::Urgency;
use crate::model::lang::ast::{Expr, ExprKind, Name, Parameter, Sync, TypeExpr, TypeKind};
use crate::model::lang::parse::Parser;
use crate::model::syntax::{Domain, EdgeSyntax, LocationSyntax};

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
        ("process", _) if parser.is_word(1) => Statement::Template(template(parser)?.into()),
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

/// `process Name(parameters) { declarations state ...; init ...; trans ...; }`
pub fn template(parser: &mut Parser) -> Result<Template> {
    parser.expect("process")?;
    let name = parser.name()?;
    let mut parameters = Vec::new();
    if parser.accept("(") {
        parameters = template_parameters(parser)?;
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
        location.invariant = Some(condition(parser)?);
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
            "select" => edge.selects = selects(parser)?,
            "guard" => edge.guard = Some(condition(parser)?),
            "sync" => edge.sync = Some(sync(parser)?),
            "assign" => edge.update = vec![parser.simple_statements()?],
            // A probability does not bear on what is reachable.
            _ => parser.skip_to(";"),
        }
        parser.end_of_statement()?;
    }
    Ok(())
}

/// A template's parameters. The old syntax has `const a, b; chan c`, and passes all but constants by reference.
pub fn template_parameters(parser: &mut Parser) -> Result<Vec<Parameter>> {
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
