//! Puts a model together from syntax. Every reader goes through here, so all formats get the same checks.

use std::sync::Arc;

use index_vec::IndexVec;

use super::edge_check::{self, ComputedArguments};
use super::syntax::Template;
use super::{Edge, EdgeId, Location, LocationId, Model, Priorities, Process, ProcessId};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{grouped, limits};
use crate::model::lang::ast::{self, Name};
use crate::model::lang::check::clocks::alternatives_in;
use crate::model::lang::check::{Checker, Instance, Scope, Symbol};
use crate::model::lang::program::{Action, Direction, Role};
use crate::model::lang::types::{self, Interval, Type};

/// A process's name: its template's, and the values that tell it from the other instances.
pub struct ProcessName {
    pub template: String,
    pub arguments: Vec<(i64, Type)>,
}

impl ProcessName {
    pub fn single(name: &str) -> Self {
        ProcessName { template: name.to_owned(), arguments: Vec::new() }
    }

    /// One name for each combination of values of the `parameters`.
    pub fn instances(template: &str, parameters: &[Type], span: &Span) -> Result<Vec<Self>> {
        let types: Vec<&Type> = parameters.iter().collect();
        if types::valuation_count(&types) > limits::INSTANCES {
            return Err(too_many_instances(span));
        }
        let instance = |values: Vec<i64>| {
            let arguments = values.into_iter().zip(parameters.iter().cloned()).collect();
            ProcessName { template: template.to_owned(), arguments }
        };
        Ok(types::valuations(&types).map(instance).collect())
    }

    pub fn formatted(&self) -> String {
        if self.arguments.is_empty() {
            return self.template.clone();
        }
        let values: Vec<String> = self.arguments.iter().map(|(value, ty)| ty.format(*value)).collect();
        format!("{}({})", self.template, values.join(","))
    }

    /// The text that the full names of the process's variables begin with.
    pub fn prefix(&self) -> String {
        if self.template.is_empty() { String::new() } else { self.formatted() + "." }
    }
}

#[derive(Default)]
pub struct Builder {
    pub checker: Checker,
    pub priorities: Option<Priorities>,
    pub computed_arguments: ComputedArguments,
    processes: IndexVec<ProcessId, Process>,
    locations: IndexVec<LocationId, Location>,
    edges: IndexVec<EdgeId, Edge>,
    /// The processes so far. Their code is checked last, so that it can name any process.
    unchecked: Vec<Unchecked>,
    edge_count: usize,
}

struct Unchecked {
    process: ProcessId,
    template: Arc<Template>,
    scope: Arc<Scope>,
}

impl Builder {
    pub fn add_action(&mut self, name: &Name, direction: Direction, parameters: &[(Name, Type)]) -> Result<()> {
        let cells = parameters.iter().map(|(name, ty)| self.checker.temporary(&name.text, ty, &name.span));
        let parameters = cells.collect::<Result<_>>()?;
        let action = Action { name: name.text.clone(), direction, parameters, span: name.span.clone() };
        self.checker.program.add_action(action);
        Ok(())
    }

    /// Adds an instance of `template`. `scope` holds its parameters, variables and functions.
    pub fn add_process(&mut self, name: ProcessName, template: Arc<Template>, scope: Arc<Scope>) -> Result<ProcessId> {
        let span = &template.locations[template.initial].name.span;
        self.make_room_for(&template, span)?;

        let positions = Type::Int(Interval::counting(template.locations.len()));
        let stored = self.checker.allocate(&name.formatted(), &positions, Role::Location, span)?;
        self.checker.set_initial(&stored, &[template.initial as i64], span)?;
        let id = ProcessId::from(self.processes.len());
        self.processes.push(Process {
            name: name.formatted(),
            cell: stored.place.base,
            first_location: self.locations.len().into(),
            initial: (self.locations.len() + template.initial).into(),
        });

        self.add_locations(id, &template);
        if !name.template.is_empty() {
            let instance = Instance { arguments: name.arguments, members: self.members(id, &template, &scope) };
            self.checker.processes.entry(name.template).or_default().push(instance);
        }
        self.unchecked.push(Unchecked { process: id, template, scope });
        Ok(id)
    }

    fn make_room_for(&mut self, template: &Template, span: &Span) -> Result<()> {
        if self.processes.len() as u64 >= limits::INSTANCES {
            return Err(too_many_instances(span));
        }
        self.edge_count += template.edges.len();
        let location_count = self.locations.len() + template.locations.len();
        check_edge_count(self.edge_count.max(location_count), span)
    }

    fn add_locations(&mut self, process: ProcessId, template: &Template) {
        for (name, syntax) in &template.locations {
            self.locations.push(Location {
                name: self.processes[process].qualify(name),
                process,
                urgency: syntax.urgency,
                invariant: None,
                tags: self.checker.program.add_tags(&syntax.tags),
                leaving: Vec::new(),
                hidden: syntax.hidden,
                span: syntax.name.span.clone(),
            });
        }
    }

    /// The names that other code can write after `Process.`. A variable hides a location of the same name.
    fn members(&self, process: ProcessId, template: &Template, scope: &Scope) -> Arc<Scope> {
        let mut members = scope.clone();
        for (position, name) in (0..).zip(template.locations.keys()) {
            members.entry(name.clone()).or_insert(Symbol::Location(self.processes[process].cell, position));
        }
        members.into()
    }

    pub fn finish(mut self, name: String, invariant: Option<&ast::Expr>) -> Result<Model> {
        for unchecked in std::mem::take(&mut self.unchecked) {
            self.check_invariants(&unchecked)?;
            self.check_edges(&unchecked)?;
        }
        let invariant = invariant.map(|syntax| self.checker.guard(syntax)).transpose()?;
        if self.priorities.is_some() {
            for edge in &mut self.edges {
                edge.can_preempt = true;
            }
        }
        let has_stopwatches = self.locations.iter().any(Location::stops_a_clock);

        Ok(Model {
            name,
            names: self.checker,
            processes: self.processes,
            locations: self.locations,
            edges: self.edges,
            invariant,
            priorities: self.priorities,
            has_stopwatches,
            ..Model::default()
        })
    }

    fn check_invariants(&mut self, Unchecked { process, template, scope }: &Unchecked) -> Result<()> {
        for (position, syntax) in (0..).zip(template.locations.values()) {
            let Some(invariant) = &syntax.invariant else { continue };
            let invariant = self.checker.within(scope.clone(), |checker| checker.timed_guard(invariant))?;
            if let Some(alternatives) = alternatives_in(&invariant) {
                let message = "an invariant cannot compare clocks in more than one alternative, nor with `!=`";
                return Err(Error::at(&alternatives.span, message).help("make a location for each alternative"));
            }
            self.locations[self.processes[*process].location(position)].invariant = Some(invariant);
        }
        Ok(())
    }

    fn check_edges(&mut self, Unchecked { process, template, scope }: &Unchecked) -> Result<()> {
        let owner = (*process, &self.processes[*process]);
        for (syntax, name) in template.edges.iter().zip(template.edge_names()?) {
            let check =
                |checker: &mut Checker| edge_check::edge(checker, owner, syntax, &name, &self.computed_arguments);
            let edge = self.checker.within(scope.clone(), check)?;
            self.locations[edge.source].leaving.push(self.edges.len().into());
            self.edges.push(edge);
        }
        Ok(())
    }
}

/// Fails if `count` edges are too many. A reader can call this early, to avoid building what will be refused.
pub fn check_edge_count(count: usize, span: &Span) -> Result<()> {
    if count <= limits::EDGES {
        return Ok(());
    }
    let limit = grouped(limits::EDGES);
    Err(Error::at(span, format!("the model is too large: the limit is {limit} edges, and as many locations")))
}

fn too_many_instances(span: &Span) -> Error {
    Error::at(span, format!("too many processes: the limit is {} instances", grouped(limits::INSTANCES)))
}
