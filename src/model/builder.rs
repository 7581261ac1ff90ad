//! Puts a model together from syntax. Every reader goes through here, so all formats get the same checks.

use std::sync::Arc;

use super::syntax::{Branch, Domain, EdgeSyntax, Template};
use super::{Edge, Location, Model, Priorities, Process, ProcessId, Sync, refusals};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Map, grouped, limits};
use crate::model::lang::Dialect;
use crate::model::lang::analysis::Node;
use crate::model::lang::ast::{self, Name};
use crate::model::lang::check::clocks::{self, alternatives_in};
use crate::model::lang::check::{Checker, Instance, Scope, Stored, Symbol};
use crate::model::lang::code::Expr;
use crate::model::lang::program::{Action, ActionId, CellId, Direction, Role};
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
    /// The processes and locations so far. Their code is checked last, so that it can name any process.
    model: Model,
    edge_count: usize,
}

/// What a process's code is checked from. Its edges are numbered in the order of the template's, without gaps.
#[derive(Clone)]
pub struct ProcessSyntax {
    pub template: Arc<Template>,
    pub scope: Arc<Scope>,
}

impl Builder {
    pub fn add_action(&mut self, name: &Name, direction: Direction, parameters: &[(Name, Type)]) -> Result<()> {
        let declared: Vec<CellId> =
            parameters.iter().map(|(name, ty)| self.checker.bindable(name, ty)).collect::<Result<_>>()?;
        let parameters = declared.iter().flat_map(|&cell| self.checker.program.scalars_of(cell)).collect();
        let action = Action { name: name.text.clone(), direction, declared, parameters, span: name.span.clone() };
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
        let id = ProcessId::from(self.model.processes.len());
        self.model.processes.push(Process {
            name: name.formatted(),
            cell: stored.place.base,
            first_location: self.model.locations.len().into(),
            initial: (self.model.locations.len() + template.initial).into(),
        });

        self.add_locations(id, &template);
        if !name.template.is_empty() {
            let instance = Instance { arguments: name.arguments, members: self.members(id, &template, &scope) };
            self.checker.processes.entry(name.template).or_default().push(instance);
        }
        self.model.syntax.push(ProcessSyntax { template, scope });
        Ok(id)
    }

    fn make_room_for(&mut self, template: &Template, span: &Span) -> Result<()> {
        if self.model.processes.len() as u64 >= limits::INSTANCES {
            return Err(too_many_instances(span));
        }
        self.edge_count += template.edges.len();
        let location_count = self.model.locations.len() + template.locations.len();
        check_edge_count(self.edge_count.max(location_count), span)
    }

    fn add_locations(&mut self, process: ProcessId, template: &Template) {
        for (name, syntax) in &template.locations {
            self.model.locations.push(Location {
                name: self.model.processes[process].qualify(name),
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
            members.entry(name.clone()).or_insert(Symbol::Location(self.model.processes[process].cell, position));
        }
        members.into()
    }

    pub fn finish(mut self, name: String, invariant: Option<&ast::Expr>) -> Result<Model> {
        for (process, syntax) in self.model.syntax.clone().iter_enumerated() {
            self.check_invariants(process, syntax)?;
            self.check_edges(process, syntax)?;
        }
        let invariant = invariant.map(|syntax| self.checker.guard(syntax)).transpose()?;
        if self.priorities.is_some() {
            for edge in &mut self.model.edges {
                edge.can_preempt = true;
            }
        }
        let has_stopwatches = self.model.locations.iter().any(Location::stops_a_clock);
        let Builder { checker, priorities, computed_arguments, model, .. } = self;
        let mut model = Model { name, checker, invariant, priorities, has_stopwatches, computed_arguments, ..model };
        refusals::compile(&mut model)?;
        Ok(model)
    }

    fn check_invariants(
        &mut self,
        process: ProcessId,
        ProcessSyntax { template, scope }: &ProcessSyntax,
    ) -> Result<()> {
        for (position, syntax) in (0..).zip(template.locations.values()) {
            let Some(invariant) = &syntax.invariant else { continue };
            let invariant = self.checker.within(scope.clone(), |checker| checker.timed_guard(invariant))?;
            if let Some(alternatives) = alternatives_in(&invariant) {
                let message = "an invariant cannot compare clocks in more than one alternative, nor with `!=`";
                return Err(Error::at(&alternatives.span, message).help("make a location for each alternative"));
            }
            self.model.locations[self.model.processes[process].location(position)].invariant = Some(invariant);
        }
        Ok(())
    }

    fn check_edges(&mut self, process: ProcessId, ProcessSyntax { template, scope }: &ProcessSyntax) -> Result<()> {
        let owner = (process, &self.model.processes[process]);
        for (syntax, name) in template.edges.iter().zip(template.edge_names()?) {
            let check = |checker: &mut Checker| check_edge(checker, owner, syntax, &name, &self.computed_arguments);
            let edge = self.checker.within(scope.clone(), check).map_err(|error| {
                let may_be_a_parameter = syntax.parameters.is_some() && error.message().starts_with("unknown name");
                let help = "a parameter is in scope only if all of the edge's inputs have it";
                error.maybe_help(may_be_a_parameter.then(|| help.to_owned()))
            })?;
            self.model.locations[edge.source].leaving.push(self.model.edges.len().into());
            self.model.edges.push(edge);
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

/// For each refined input, the variables that its edges read in place of its parameters.
pub type ComputedArguments = Map<ActionId, Vec<(Name, Stored)>>;

/// Checks one edge of a process, within whose scope `checker` must be. An `else` edge gets the guard `true` here.
pub(super) fn check_edge(
    checker: &mut Checker,
    (id, process): (ProcessId, &Process),
    syntax: &EdgeSyntax,
    name: &str,
    computed: &ComputedArguments,
) -> Result<Edge> {
    let mut edge = checker.scoped(|checker| {
        let tags = checker.program.add_tags(&syntax.tags);
        let input = syntax.input.as_ref().map(|name| checker.find_action(Direction::Input, name)).transpose()?;
        let mut bound = input.map_or(Ok(Vec::new()), |input| argument_cells(checker, input, syntax, computed))?;
        let argument_count = bound.len();
        bound.extend(selected_cells(checker, &syntax.selects)?);

        let guard = syntax.guard.as_ref().map(|guard| checker.timed_guard(guard)).transpose()?;
        let sync = syntax.sync.as_ref().map(|sync| check_sync(checker, sync)).transpose()?;
        Ok(Edge {
            name: process.qualify(name),
            process: id,
            source: process.location(syntax.source as i64),
            target: process.location(syntax.target as i64),
            input,
            bound,
            argument_count,
            candidates: None,
            can_preempt: sync.as_ref().is_some_and(|sync| sync.broadcast && !sync.sends),
            sync,
            guard: guard.unwrap_or_else(|| Expr::constant(1, &syntax.span)),
            is_else: syntax.is_else,
            added: None,
            update: checker.update(&syntax.update)?,
            decision: checker.program.add_decision(),
            tags,
            hidden: syntax.hidden,
            span: syntax.span.clone(),
        })
    })?;
    for branch in &syntax.branches {
        checker.scoped(|checker| add_branch(checker, &mut edge, branch))?;
    }
    if let Some(code) = &syntax.foreign {
        code.lower(checker, &mut edge)?;
    }
    refuse_misplaced_clocks(&edge)?;
    Ok(edge)
}

/// Brings the parameters of `input` into scope, and gives the cells that a step sets to its arguments. A refined input
/// has none: its parameters are the variables of its machine.
fn argument_cells(
    checker: &mut Checker,
    input: ActionId,
    syntax: &EdgeSyntax,
    computed: &ComputedArguments,
) -> Result<Vec<CellId>> {
    let is_in_scope = |name: &String| syntax.parameters.as_ref().is_none_or(|shared| shared.contains(name));
    if let Some(variables) = computed.get(&input) {
        let mut shown = variables.iter().filter(|(name, _)| is_in_scope(&name.text));
        shown.try_for_each(|(name, variable)| checker.define(name, Symbol::Stored(variable.clone())))?;
        return Ok(Vec::new());
    }
    let Action { declared, parameters: cells, .. } = checker.program.actions[input].clone();
    let shown = declared.iter().copied().filter(|&cell| is_in_scope(&checker.program.cells[cell].name));
    checker.expose_all(&Vec::from_iter(shown))?;
    Ok(cells)
}

fn add_branch(checker: &mut Checker, edge: &mut Edge, branch: &Branch) -> Result<()> {
    let selected = selected_cells(checker, &branch.selects)?;
    edge.update.extend(checker.update(&branch.update)?);

    // A test tells the selected values of a step by their names.
    let cells = &mut checker.program.cells;
    for cell in selected {
        if edge.bound.iter().any(|&earlier| cells[earlier].name == cells[cell].name) {
            cells[cell].name += &format!("#{}", edge.bound.len() + 1);
        }
        edge.bound.push(cell);
    }
    Ok(())
}

/// Brings the selected values into scope, and gives the cells that a step sets to them.
fn selected_cells(checker: &mut Checker, selects: &[(Name, Domain)]) -> Result<Vec<CellId>> {
    let mut cells = Vec::new();
    for (name, domain) in selects {
        let ty = match domain {
            Domain::Resolved(ty) => ty.clone(),
            Domain::Written(syntax) => checker.data_type(syntax)?,
        };
        if ty.is_aggregate() && checker.dialect == Dialect::Uppaal {
            return Err(Error::at(&name.span, format!("expected a range to select from, found {}", ty.described())));
        }
        cells.push(checker.bindable(name, &ty)?);
    }
    checker.expose_all(&cells)?;
    Ok(cells.into_iter().flat_map(|cell| checker.program.scalars_of(cell)).collect())
}

pub(super) fn refuse_misplaced_clocks(edge: &Edge) -> Result<()> {
    if let Some(rate) = clocks::rate_in(&edge.guard) {
        return Err(Error::at(&rate.span, "a rate belongs in a location's invariant"));
    }
    if edge.sync.as_ref().is_some_and(|sync| sync.urgent) && clocks::has_clocks(&edge.guard) {
        return Err(Error::at(&edge.guard.span, "an edge on an urgent channel cannot have a clock in its guard"));
    }
    edge.update.iter().try_for_each(|statement| clocks::forbid_clocks_in(Node::Stmt(statement)))
}

fn check_sync(checker: &mut Checker, syntax: &ast::Sync) -> Result<Sync> {
    let span = &syntax.channel.span;
    let mut stored = checker.stored(&syntax.channel, "a channel")?;
    let Type::Channel { broadcast, urgent } = stored.ty else {
        let error = Error::at(span, format!("expected a channel, found {}", stored.ty.described()));
        let is_array = matches!(stored.ty, Type::Array { .. });
        return Err(error.maybe_help(is_array.then(|| format!("give an index: `{}[...]`", span.text()))));
    };
    for subscript in &mut stored.place.subscripts {
        subscript.index = checker.sliced(subscript.index.clone(), "the choice of a channel")?;
        checker.forbid_effects(&subscript.index)?;
        clocks::forbid_clocks(&subscript.index)?;
    }
    Ok(Sync { channel: stored.place, sends: syntax.sends, broadcast, urgent })
}
