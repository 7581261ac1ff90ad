//! `[refine.INPUT]`: reads the machine of concrete inputs, and adds it to the model as a process.

use std::sync::Arc;

use super::declarations::Declarations;
use super::document::{Process, Refine};
use super::template;
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::spanned::Spanned;
use crate::base::toml_file::TomlFile;
use crate::model::builder::{Builder, ProcessName};
use crate::model::lang::ast::Name;
use crate::model::lang::check::{Scope, Stored, Symbol};
use crate::model::lang::program::{ActionId, CellId, Direction, Program, Role};
use crate::model::lang::types::Type;
use crate::model::refinement::Refinement;
use crate::model::syntax::{EdgeSyntax, Template};
use crate::model::toml_values::{self as values, Value, Written};

/// Positions of the two locations that every machine has besides those which the file names.
const AT_REST: usize = 0;
const COMPLETE: usize = 1;

pub fn read(file: &TomlFile, builder: &mut Builder, key: &Written, refine: Refine) -> Result<Refinement> {
    let name = values::name(file, key)?;
    let input = builder.checker.find_action(Direction::Input, &name)?;
    let process_name = ProcessName::single(&format!("refine.{}", name.text));

    let written = Process { initial: refine.initial, edge: refine.edge, ..Process::default() };
    let written = template::read(file, &mut builder.checker, &name, &written, &[])?;
    let machine = WrittenMachine::new(file, &written, &refine.finals)?.machine(&name)?;

    let first_cell = builder.checker.program.cells.len();
    let scope = builder.checker.declare_in(Arc::default(), |checker| {
        Declarations::local(file, None, &process_name.prefix())?.finish(checker, &refine.variables)
    })?;
    let variables = variables_from(&builder.checker.program, first_cell);
    let computed = arguments(&builder.checker.program, input, &scope, &name)?;
    let arguments = computed.iter().map(|(_, stored)| stored.place.base).collect();
    builder.computed_arguments.insert(input, computed);

    let channel = Type::Channel { broadcast: false, urgent: false };
    let channel = builder.checker.allocate(&process_name.formatted(), &channel, Role::Fixed, &name.span)?.place.base;
    let process = builder.add_process(process_name, machine.into(), scope)?;
    Ok(Refinement { input, process, complete: COMPLETE, variables, arguments, channel, span: name.span })
}

fn variables_from(program: &Program, first_cell: usize) -> Vec<CellId> {
    let cells = program.cells.iter_enumerated().skip(first_cell);
    cells.filter(|(_, cell)| cell.role == Role::Variable).map(|(id, _)| id).collect()
}

/// The variables of `scope` that are named after the input's parameters, read-only.
fn arguments(program: &Program, input: ActionId, scope: &Scope, name: &Name) -> Result<Vec<(Name, Stored)>> {
    let argument = |&parameter: &CellId| {
        let parameter = &program.cells[parameter];
        if !parameter.ty.is_scalar() {
            let message =
                format!("a refinement cannot compute `{}`, which is {}", parameter.name, parameter.ty.described());
            return Err(Error::at(&name.span, message));
        }
        let Some(Symbol::Stored(variable)) = scope.get(&parameter.name) else {
            let message = format!("this refinement has no variable `{}` to compute that argument in", parameter.name);
            return Err(Error::at(&name.span, message));
        };
        if !variable.ty.is_scalar() || !parameter.ty.accepts(&variable.ty) {
            let message = format!("expected {}, as in the input `{}`", parameter.ty.described(), name.text);
            return Err(Error::at(&program.cells[variable.place.base].span, message));
        }
        let name = Name { text: parameter.name.clone(), span: parameter.span.clone() };
        Ok((name, Stored { writable: false, ..variable.clone() }))
    };
    program.actions[input].declared.iter().map(argument).collect()
}

/// The machine as it is written. Each set holds positions of its locations.
struct WrittenMachine<'a> {
    template: &'a Template,
    finals: Set<usize>,
    entered: Set<usize>,
    left: Set<usize>,
}

impl<'a> WrittenMachine<'a> {
    fn new(file: &TomlFile, template: &'a Template, finals: &Spanned<Value>) -> Result<Self> {
        let entered = template.edges.iter().map(|edge| edge.target).collect();
        let left = template.edges.iter().map(|edge| edge.source).collect();
        let mut written = WrittenMachine { template, finals: Set::default(), entered, left };

        let listed = match finals.get_ref() {
            Value::List(listed) if !listed.is_empty() => &listed[..],
            _ => std::slice::from_ref(finals),
        };
        for value in listed {
            written.finals.insert(written.final_location(file, value)?);
        }
        Ok(written)
    }

    fn final_location(&self, file: &TomlFile, value: &Spanned<Value>) -> Result<usize> {
        let span = file.span(value);
        let Value::Text(name) = value.get_ref() else {
            return Err(Error::at(&span, "expected a location, or a list of them"));
        };
        match self.template.locations.get_index_of(name.trim()) {
            Some(position) if self.entered.contains(&position) => Ok(position),
            Some(_) => Err(Error::at(&span, format!("no edge leads to `{name}`"))),
            None => Err(Error::unknown(&span, "location", name, self.template.location_names())),
        }
    }

    /// The machine, with the locations and edges added that make it begin at rest and return there.
    fn machine(&self, input: &Name) -> Result<Template> {
        let named = |text: &str| Name::new(text, &input.span);
        let mut machine = Template::default();
        machine.location(named("#rest"));
        machine.location(named("#complete"));

        for edge in &self.template.edges {
            self.check(edge)?;
            self.add_copies(edge, &mut machine);
        }
        for source in COMPLETE..machine.locations.len() {
            let suffix = if source == COMPLETE { "" } else { "#abandon" };
            let name = named(&format!("{}{suffix}", machine.locations[source].name.text));
            let back = EdgeSyntax::plain(source, AT_REST, input.span.clone());
            machine.edges.push(EdgeSyntax { name: Some(name), hidden: true, ..back });
        }
        Ok(machine)
    }

    fn check(&self, edge: &EdgeSyntax) -> Result<()> {
        if edge.input.is_none() || edge.sync.is_some() {
            return Err(Error::at(&edge.span, "an edge of a refinement has an `input`, and no `sync`"));
        }
        if edge.is_else {
            let cause = "whether its other edges take an input depends on the edges of the abstract one";
            return Err(Error::at(&edge.span, format!("a refinement cannot have `else`: {cause}")));
        }
        if !self.finals.contains(&edge.target) && !self.left.contains(&edge.target) {
            let target = &self.template.locations[edge.target].name;
            return Err(Error::at(&target.span, format!("`{}` is not final, and no edge leaves it", target.text)));
        }
        Ok(())
    }

    /// Adds a copy of `edge` for each pair of ends that it can have. An input that leads to a final location may
    /// complete the abstract input. If edges leave that location, more inputs may also follow it, and only then may
    /// silence.
    fn add_copies(&self, edge: &EdgeSyntax, machine: &mut Template) {
        // Each end is a location of the machine, with the suffix that it adds to the copy's name.
        let mut midway = |position: usize| (machine.location(self.template.locations[position].name.clone()), "");
        let first = (edge.source == self.template.initial).then_some((AT_REST, "#first"));
        let sources = [first, self.entered.contains(&edge.source).then(|| midway(edge.source))];
        let last = self.finals.contains(&edge.target).then_some((COMPLETE, "#last"));
        let targets = [last, self.left.contains(&edge.target).then(|| midway(edge.target))];

        for (source, source_suffix) in sources.into_iter().flatten() {
            for (target, target_suffix) in targets.into_iter().flatten() {
                let mut copy = EdgeSyntax { source, target, hidden: true, ..edge.clone() };
                if let Some(name) = &mut copy.name {
                    name.text.extend([source_suffix, target_suffix]);
                }
                machine.edges.push(copy);
            }
        }
    }
}
