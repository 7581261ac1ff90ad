//! The locations and edges of a process in a TOML model.

use super::document::{Edge, Location, Process};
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

pub fn read(file: &TomlFile, checker: &mut Checker, name: &Name, process: &Process) -> Result<Template> {
    let mut reader = Reader { file, checker, template: Template::default() };
    let initial = values::optional_name(file, process.initial.as_ref())?;
    let initial = initial.unwrap_or_else(|| Name { text: "main".into(), span: name.span.clone() });
    reader.template.initial = reader.template.location(initial);

    for edge in &process.edge {
        reader.add_edge(edge)?;
    }
    match process.initial {
        Some(_) => refuse_stray_initial(&reader.template, process)?,
        None => refuse_missing_initial(&reader.template)?,
    }
    for (name, location) in &process.location {
        reader.describe_location(name, location)?;
    }
    Ok(reader.template)
}

fn refuse_missing_initial(template: &Template) -> Result<()> {
    let leaves_main = template.edges.iter().any(|edge| edge.source == template.initial);
    match template.locations.values().nth(1) {
        Some(named) if !leaves_main => {
            let error = Error::at(&named.name.span, "this process has locations, but no `initial` one");
            Err(error.help(format!("add `initial = \"{}\"` above its first table", named.name.text)))
        }
        _ => Ok(()),
    }
}

/// Naming a location declares it, so a typo in `initial` would silently leave every edge dead.
fn refuse_stray_initial(template: &Template, process: &Process) -> Result<()> {
    let initial = &template.locations[template.initial].name;
    let is_touched =
        template.edges.iter().any(|edge| edge.source == template.initial || edge.target == template.initial);
    let has_a_table = process.location.keys().any(|name| name.get_ref().trim() == initial.text);
    if template.edges.is_empty() || is_touched || has_a_table {
        return Ok(());
    }
    let message = format!("no edge leaves or enters the initial location `{}`, so none can be taken", initial.text);
    let others = template.location_names().filter(|&name| name != initial.text);
    Err(Error::at(&initial.span, message).maybe_help(suggest::hint(&initial.text, others)))
}

struct Reader<'a> {
    file: &'a TomlFile,
    checker: &'a mut Checker,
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

    fn add_edge(&mut self, table: &Spanned<Edge>) -> Result<()> {
        let (file, edge) = (self.file, table.get_ref());
        let source = self.location_or(edge.from.as_ref(), self.template.initial)?;
        let target = self.location_or(edge.to.as_ref(), source)?;

        let mut selects = Vec::new();
        for (name, ty) in &edge.select {
            let domain = values::domain(file, self.checker, name.get_ref(), ty, Origin::Declared)?;
            selects.push((values::name(file, name)?, domain));
        }
        let update = self.update(edge)?;
        let name = values::optional_name(file, edge.name.as_ref())?;

        self.template.edges.push(EdgeSyntax {
            span: name.as_ref().map_or_else(|| file.span(table), |name| name.span.clone()),
            name,
            source,
            target,
            input: values::optional_name(file, edge.input.as_ref())?,
            selects,
            sync: edge.sync.as_ref().map(|text| parse::sync(&file.text(text))).transpose()?,
            guard: values::expression(file, edge.guard.as_ref())?,
            is_else: false,
            update,
            branches: Vec::new(),
            tags: values::names(file, &edge.tags)?,
            hidden: edge.hidden,
        });
        Ok(())
    }

    fn location_or(&mut self, written: Option<&Written>, default: usize) -> Result<usize> {
        let Some(written) = written else { return Ok(default) };
        Ok(self.template.location(values::name(self.file, written)?))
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
