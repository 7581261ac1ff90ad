//! `[refine.ACTION]`: reads the machine of concrete inputs or outputs, and adds it to the model as a process.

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
use crate::model::passes::QUEUE_PROCESS;
use crate::model::refinement::{AT_REST, COMPLETE, Refinement};
use crate::model::syntax::{EdgeSyntax, LocationSyntax, Template};
use crate::model::toml_values::{self as values, Table, Value, Written};

pub fn read_all(file: &TomlFile, builder: &mut Builder, tables: Table<Refine>) -> Result<Vec<Refinement>> {
    let read = tables.into_iter().map(|(key, refine)| read(file, builder, &key, refine));
    let refinements = read.collect::<Result<Vec<_>>>()?;
    let actions = &builder.checker.program.actions;
    if let Some(refinement) = refinements.iter().find(|own| actions[own.action].direction == Direction::Output) {
        let mut queue = Template::default();
        queue.location(Name::new(REST_NAME, &refinement.span));
        queue.locations[AT_REST].hidden = true;
        builder.add_process(ProcessName::single(QUEUE_PROCESS), queue.into(), Arc::default())?;
    }
    Ok(refinements)
}

const REST_NAME: &str = "#rest";

fn read(file: &TomlFile, builder: &mut Builder, key: &Written, refine: Refine) -> Result<Refinement> {
    let name = values::name(file, key)?;
    let action = refined_action(&builder.checker.program, &name, &refine)?;
    let direction = builder.checker.program.actions[action].direction;
    let process_name = ProcessName::single(&format!("refine.{}", name.text));

    let written = Process { initial: refine.initial, edge: refine.edge, ..Process::default() };
    let written = template::read(file, &mut builder.checker, &name, &written, &[])?;
    let written = WrittenMachine::new(file, direction, &written, &refine.finals)?;
    let machine = if direction == Direction::Input { written.of_input(&name) } else { written.of_output(&name) };

    let first_cell = builder.checker.program.cells.len();
    let scope = builder.checker.declare_in(Arc::default(), |checker| {
        Declarations::local(file, None, &process_name.prefix())?.finish(checker, &refine.variables)
    })?;
    let variables = variables_from(&builder.checker.program, first_cell);
    let held = arguments(&builder.checker.program, action, &scope, &name)?;
    let scalars =
        held.iter().flat_map(|(_, stored)| (0..stored.ty.size()).map(|offset| stored.place.offset(offset).base));
    let arguments = scalars.collect();
    if direction == Direction::Input {
        builder.computed_arguments.insert(action, held);
    }

    let channel = Type::Channel { broadcast: false, urgent: false };
    let channel = builder.checker.allocate(&process_name.formatted(), &channel, Role::Fixed, &name.span)?.place.base;
    let process = builder.add_process(process_name, machine.into(), scope)?;
    Ok(Refinement { action, process, variables, arguments, channel, span: name.span })
}

/// Where an input and an output have the name, the machine's edges tell which is meant.
fn refined_action(program: &Program, name: &Name, refine: &Refine) -> Result<ActionId> {
    let [input, output] = [Direction::Input, Direction::Output].map(|own| program.action_named(own, &name.text));
    let takes_inputs = refine.edge.iter().any(|edge| edge.get_ref().input.is_some());
    let found = if takes_inputs { input.or(output) } else { output.or(input) };
    let names = program.actions.iter().map(|action| action.name.as_str());
    found.ok_or_else(|| Error::unknown(&name.span, "input or output", &name.text, names))
}

fn variables_from(program: &Program, first_cell: usize) -> Vec<CellId> {
    let cells = program.cells.iter_enumerated().skip(first_cell);
    cells.filter(|(_, cell)| cell.role == Role::Variable).map(|(id, _)| id).collect()
}

/// The variables of `scope` that are named after the action's parameters, read-only.
fn arguments(program: &Program, action: ActionId, scope: &Scope, name: &Name) -> Result<Vec<(Name, Stored)>> {
    let action = &program.actions[action];
    let argument = |&parameter: &CellId| {
        let parameter = &program.cells[parameter];
        let Some(Symbol::Stored(variable)) = scope.get(&parameter.name) else {
            let message = format!("this refinement has no variable `{}` to hold that argument", parameter.name);
            return Err(Error::at(&name.span, message));
        };
        // The parts of a composite value have no check of their own on the way from the one to the other.
        let is_scalar = parameter.ty.is_scalar();
        if !(if is_scalar { parameter.ty.accepts(&variable.ty) } else { parameter.ty == variable.ty }) {
            let expected = if is_scalar { parameter.ty.described() } else { format!("`{}`", parameter.ty) };
            let message = format!("expected {expected}, as in the {} `{}`", action.direction.noun(), name.text);
            return Err(Error::at(&program.cells[variable.place.base].span, message));
        }
        let name = Name { text: parameter.name.clone(), span: parameter.span.clone() };
        Ok((name, Stored { writable: false, ..variable.clone() }))
    };
    action.declared.iter().map(argument).collect()
}

/// The machine as it is written. Each set holds positions of its locations.
struct WrittenMachine<'a> {
    direction: Direction,
    template: &'a Template,
    finals: Set<usize>,
    entered: Set<usize>,
    left: Set<usize>,
}

impl<'a> WrittenMachine<'a> {
    fn new(file: &TomlFile, direction: Direction, template: &'a Template, finals: &Spanned<Value>) -> Result<Self> {
        let entered = template.edges.iter().map(|edge| edge.target).collect();
        let left = template.edges.iter().map(|edge| edge.source).collect();
        let mut written = WrittenMachine { direction, template, finals: Set::default(), entered, left };

        let listed = match finals.get_ref() {
            Value::List(listed) if !listed.is_empty() => &listed[..],
            _ => std::slice::from_ref(finals),
        };
        for value in listed {
            written.finals.insert(written.final_location(file, value)?);
        }
        template.edges.iter().try_for_each(|edge| written.check(edge))?;
        written.refuse_dead_end(template.initial)?;
        Ok(written)
    }

    fn final_location(&self, file: &TomlFile, value: &Spanned<Value>) -> Result<usize> {
        let span = file.span(value);
        let Value::Text(name) = value.get_ref() else {
            return Err(Error::at(&span, "expected a location, or a list of them"));
        };
        match self.template.locations.get_index_of(name.trim()) {
            Some(position) if self.entered.contains(&position) => Ok(position),
            // An output may be refined to nothing, but an input cannot be.
            Some(position) if position == self.template.initial && self.direction == Direction::Output => Ok(position),
            Some(_) => Err(Error::at(&span, format!("no edge leads to `{name}`"))),
            None => Err(Error::unknown(&span, "location", name, self.template.location_names())),
        }
    }

    fn check(&self, edge: &EdgeSyntax) -> Result<()> {
        let (takes_inputs, rule) = match self.direction {
            Direction::Input => (true, "an edge of an input's refinement has an `input`, and no `sync`"),
            Direction::Output => (false, "an edge of an output's refinement has no `input` and no `sync`"),
        };
        if edge.input.is_some() != takes_inputs || edge.sync.is_some() {
            return Err(Error::at(&edge.span, rule));
        }
        if edge.is_else {
            let cause = "whether its other edges take an input depends on the edges of the abstract one";
            return Err(Error::at(&edge.span, format!("a refinement cannot have `else`: {cause}")));
        }
        self.refuse_dead_end(edge.target)
    }

    fn refuse_dead_end(&self, position: usize) -> Result<()> {
        if self.finals.contains(&position) || self.left.contains(&position) {
            return Ok(());
        }
        let name = &self.template.locations[position].name;
        Err(Error::at(&name.span, format!("`{}` is not final, and no edge leaves it", name.text)))
    }

    /// The machine of an output, with the edges added that make it begin at rest and return there. A final location
    /// that no edge leaves is the same as being at rest.
    fn of_output(&self, output: &Name) -> Template {
        let mut machine = Template::default();
        machine.location(Name::new(REST_NAME, &output.span));
        let written = self.template.locations.values().enumerate();
        let place = |(position, at): (usize, &LocationSyntax)| {
            if self.left.contains(&position) { machine.location(at.name.clone()) } else { AT_REST }
        };
        let places = Vec::from_iter(written.map(place));

        machine.edges.push(added_edge("#begin", AT_REST, places[self.template.initial], output));
        for edge in &self.template.edges {
            let (source, target) = (places[edge.source], places[edge.target]);
            machine.edges.push(EdgeSyntax { source, target, hidden: true, ..edge.clone() });
        }
        for (position, name) in self.template.location_names().enumerate() {
            if self.finals.contains(&position) && self.left.contains(&position) {
                machine.edges.push(added_edge(&format!("{name}#end"), places[position], AT_REST, output));
            }
        }
        machine
    }

    /// The machine of an input, with the locations and edges added that make it begin at rest and return there.
    fn of_input(&self, input: &Name) -> Template {
        let mut machine = Template::default();
        machine.location(Name::new(REST_NAME, &input.span));
        machine.location(Name::new("#complete", &input.span));

        for edge in &self.template.edges {
            self.add_copies(edge, &mut machine);
        }
        for source in COMPLETE..machine.locations.len() {
            let suffix = if source == COMPLETE { "" } else { "#abandon" };
            let name = format!("{}{suffix}", machine.locations[source].name.text);
            machine.edges.push(added_edge(&name, source, AT_REST, input));
        }
        machine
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

fn added_edge(name: &str, source: usize, target: usize, action: &Name) -> EdgeSyntax {
    let name = Some(Name::new(name, &action.span));
    EdgeSyntax { name, hidden: true, ..EdgeSyntax::plain(source, target, action.span.clone()) }
}
