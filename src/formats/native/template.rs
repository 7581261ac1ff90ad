//! The locations and edges of a process in a TOML model.

use super::document::{Edge, Location, Process};
use super::expansion::{self, Selection, WrittenEdge};
use crate::base::error::{Error, Result};
use crate::base::spanned::Spanned;
use crate::base::suggest;
use crate::base::toml_file::TomlFile;
use crate::model::Urgency;
use crate::model::lang::ast::{self, Name};
use crate::model::lang::check::Checker;
use crate::model::lang::parse;
use crate::model::lang::program::Direction;
use crate::model::lang::types::Origin;
use crate::model::syntax::{EdgeSyntax, Template};
use crate::model::toml_values::{self as values, Written};

/// `input = "*"` stands for `every_input`.
pub fn read(
    file: &TomlFile,
    checker: &mut Checker,
    name: &Name,
    process: &Process,
    every_input: &[&str],
) -> Result<Template> {
    let has_location_called_every = expansion::has_location_called_every(process);
    let mut reader = Reader { file, checker, process, has_location_called_every, template: Template::default() };
    let initial = values::optional_name(file, process.initial.as_ref())?;
    let initial = initial.unwrap_or_else(|| Name { text: "main".into(), span: name.span.clone() });
    reader.template.initial = reader.template.location(initial);

    let edges = process.edge.iter().map(|edge| reader.edge(edge)).collect::<Result<Vec<_>>>()?;
    match process.initial {
        Some(_) => refuse_stray_initial(&reader.template, &edges, process)?,
        None => refuse_missing_initial(&reader.template, &edges)?,
    }
    expansion::expand(edges, every_input, &reader.checker.program, &mut reader.template)?;
    for (name, location) in &process.location {
        reader.describe_location(name, location)?;
    }
    Ok(reader.template)
}

fn refuse_missing_initial(template: &Template, edges: &[WrittenEdge]) -> Result<()> {
    let leaves_main = edges.iter().any(|edge| edge.leads_from(template.initial));
    match template.locations.values().nth(1) {
        Some(named) if !leaves_main => {
            let error = Error::at(&named.name.span, "this process has locations, but no `initial` one");
            Err(error.help(format!("add `initial = \"{}\"` above its first table", named.name.text)))
        }
        _ => Ok(()),
    }
}

/// Naming a location declares it, so a typo in `initial` would silently leave every edge dead.
fn refuse_stray_initial(template: &Template, edges: &[WrittenEdge], process: &Process) -> Result<()> {
    let initial = &template.locations[template.initial].name;
    let is_touched =
        edges.iter().any(|edge| edge.leads_from(template.initial) || edge.target == Some(template.initial));
    let has_a_table = process.location.keys().any(|name| name.get_ref().trim() == initial.text);
    if edges.is_empty() || template.locations.len() == 1 || is_touched || has_a_table {
        return Ok(());
    }
    let message = format!("no edge leaves or enters the initial location `{}`, so none can be taken", initial.text);
    let others = template.location_names().filter(|&name| name != initial.text);
    Err(Error::at(&initial.span, message).maybe_help(suggest::hint(&initial.text, others)))
}

struct Reader<'a> {
    file: &'a TomlFile,
    checker: &'a mut Checker,
    process: &'a Process,
    has_location_called_every: bool,
    template: Template,
}

impl Reader<'_> {
    fn describe_location(&mut self, name: &Written, written: &Location) -> Result<()> {
        let name = values::name(self.file, name)?;
        let Some(location) = self.template.locations.get_mut(&name.text) else {
            return Err(Error::unknown(&name.span, "location", &name.text, self.template.location_names()));
        };
        location.urgency = match written {
            Location { committed: true, .. } => Urgency::Committed,
            Location { urgent: true, .. } => Urgency::Urgent,
            _ => Urgency::Normal,
        };
        location.invariant = values::expression(self.file, written.invariant.as_ref())?;
        location.tags = values::names(self.file, &written.tags)?;
        Ok(())
    }

    fn edge(&mut self, table: &Spanned<Edge>) -> Result<WrittenEdge> {
        let (file, edge) = (self.file, table.get_ref());
        let sources = match &edge.from {
            Some(from) => {
                Selection::read(file, from, self.has_location_called_every)?.map(|name| self.template.location(name))
            }
            None => Selection::One(self.template.initial),
        };
        let target = values::optional_name(file, edge.to.as_ref())?.map(|name| self.template.location(name));
        let is_a_name = expansion::has_input_called_every(&self.checker.program);
        let inputs = edge.input.as_ref().map(|input| Selection::read(file, input, is_a_name)).transpose()?;

        let mut selects = Vec::new();
        for (name, ty) in &edge.select {
            let domain = values::domain(file, self.checker, name.get_ref(), ty, Origin::Declared)?;
            selects.push((values::name(file, name)?, domain));
        }
        let update = self.update(edge)?;
        let name = values::optional_name(file, edge.name.as_ref())?;
        let span = name.as_ref().map_or_else(|| file.span(table), |name| name.span.clone());

        let is_else = expansion::is_else(file, self.checker, self.process, edge)?;
        if let Some(guard) = edge.guard.as_ref().filter(|_| is_else && inputs.is_none()) {
            let error = Error::at(
                &file.span(guard),
                "`else` is for an input that no other edge takes, but this edge has no `input`",
            );
            return Err(error.help("`input = \"*\"` stands for every input"));
        }
        let common = EdgeSyntax {
            name,
            selects,
            sync: edge.sync.as_ref().map(|text| parse::sync(&file.text(text))).transpose()?,
            guard: values::expression(file, edge.guard.as_ref().filter(|_| !is_else))?,
            is_else,
            update,
            tags: values::names(file, &edge.tags)?,
            hidden: edge.hidden,
            ..EdgeSyntax::plain(self.template.initial, self.template.initial, span)
        };
        Ok(WrittenEdge { common, sources, target, inputs })
    }

    /// The statements of `update`, with `output` as a last `emit`.
    fn update(&self, edge: &Edge) -> Result<Vec<ast::Stmt>> {
        let mut statements = match &edge.update {
            Some(text) => parse::statements(&self.file.text(text))?,
            None => Vec::new(),
        };
        if let Some(output) = &edge.output {
            statements.extend(self.output(output)?.map(ast::Stmt::Emit));
        }
        Ok(statements)
    }

    /// An output's whole name needs no quotes, whatever characters it has.
    fn output(&self, written: &Written) -> Result<Option<ast::Expr>> {
        if self.checker.program.action_named(Direction::Output, written.get_ref()).is_none() {
            return values::expression(self.file, Some(written));
        }
        let text = self.file.text(written);
        Ok(Some(ast::Expr { kind: ast::ExprKind::Quoted(text.value), span: text.span }))
    }
}
