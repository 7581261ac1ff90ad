//! The locations and edges of a process in a TOML model.

use crate::base::spanned::Spanned;

use super::document::{Edge, Process};
use super::values;
use crate::base::error::{Error, Result};
use crate::base::suggest;
use crate::base::toml_file::TomlFile;
use crate::lang::ast::{self, Name};
use crate::lang::check::Checker;
use crate::lang::parse;
use crate::lang::types::Origin;
use crate::model::Urgency;
use crate::model::builder::{EdgeSyntax, Template};

pub fn read(file: &TomlFile, checker: &mut Checker, name: &Name, process: &Process) -> Result<Template> {
    let mut template = Template::default();
    let initial = match &process.initial {
        Some(initial) => values::name(file, initial)?,
        None => Name { text: "main".into(), span: name.span.clone() },
    };
    template.initial = template.location(initial.clone());
    for edge in &process.edge {
        let edge = read_edge(file, checker, &mut template, edge)?;
        template.edges.push(edge);
    }

    let leaves_initial = template.edges.iter().any(|edge| edge.source == template.initial);
    if let (None, false, Some(other)) = (&process.initial, leaves_initial, template.locations.values().nth(1)) {
        let error = Error::at(&other.name.span, "this process has locations, but no `initial` one");
        return Err(error.help(format!("add `initial = \"{}\"` above its first table", other.name.text)));
    }
    if process.initial.is_some() {
        refuse_misspelt_initial(&template)?;
    }
    for (key, location) in &process.location {
        let name = values::name(file, key)?;
        let Some(position) = template.locations.get_index_of(&name.text) else {
            return Err(Error::unknown(
                &name.span,
                "location",
                &name.text,
                template.locations.keys().map(String::as_str),
            ));
        };
        let syntax = &mut template.locations[position];
        syntax.urgency = match (location.committed, location.urgent) {
            (true, _) => Urgency::Committed,
            (false, true) => Urgency::Urgent,
            (false, false) => Urgency::Normal,
        };
        syntax.invariant = values::expression(file, location.invariant.as_ref())?;
        syntax.tags = values::names(file, &location.tags)?;
    }
    Ok(template)
}

/// An initial location that no edge touches is allowed, unless it is so like another one that it must be a slip.
fn refuse_misspelt_initial(template: &Template) -> Result<()> {
    if template.edges.iter().any(|edge| edge.source == template.initial || edge.target == template.initial) {
        return Ok(());
    }
    let initial = &template.locations[template.initial].name;
    // Short and numbered names, such as `a` and `b` or `step1` and `step2`, are alike on purpose.
    let is_a_word = initial.text.len() > 3 && !initial.text.contains(|letter: char| letter.is_ascii_digit());
    let may_be_meant = |name: &&str| *name != initial.text && (is_a_word || name.eq_ignore_ascii_case(&initial.text));
    match suggest::nearest(&initial.text, template.locations.keys().map(String::as_str).filter(may_be_meant)) {
        Some(meant) => Err(Error::unknown(&initial.span, "location", &initial.text, [meant])),
        None => Ok(()),
    }
}

fn read_edge(
    file: &TomlFile,
    checker: &mut Checker,
    template: &mut Template,
    table: &Spanned<Edge>,
) -> Result<EdgeSyntax> {
    let edge = table.get_ref();
    let optional_name = |written: &Option<_>| written.as_ref().map(|written| values::name(file, written)).transpose();
    let source = optional_name(&edge.from)?.map_or(template.initial, |name| template.location(name));
    let target = optional_name(&edge.to)?.map_or(source, |name| template.location(name));

    let mut selects = Vec::new();
    for (name, ty) in &edge.select {
        selects.push((values::name(file, name)?, values::domain(file, checker, name.get_ref(), ty, Origin::Declared)?));
    }
    let mut update =
        edge.update.as_ref().map(|text| parse::statements(&file.text(text))).transpose()?.unwrap_or_default();
    if let Some(output) = &edge.output {
        let is_whole_name =
            checker.program.action_named(crate::lang::program::Direction::Output, output.get_ref()).is_some();
        let whole_name =
            ast::Expr { kind: ast::ExprKind::Quoted(output.get_ref().clone()), span: file.text(output).span };
        let call = if is_whole_name { Some(whole_name) } else { values::expression(file, Some(output))? };
        update.extend(call.map(ast::Stmt::Emit));
    }
    let name = optional_name(&edge.name)?;
    Ok(EdgeSyntax {
        span: name.as_ref().map_or_else(|| file.span(table), |name| name.span.clone()),
        name,
        source,
        target,
        input: optional_name(&edge.input)?,
        selects,
        sync: edge.sync.as_ref().map(|text| parse::sync(&file.text(text))).transpose()?,
        guard: values::expression(file, edge.guard.as_ref())?,
        update,
        tags: values::names(file, &edge.tags)?,
        hidden: edge.hidden,
    })
}
