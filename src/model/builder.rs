//! Puts a model together from syntax. Every reader goes through here, so all formats get the same checks.

use std::sync::Arc;

use super::{Edge, Location, LocationId, Model, Priorities, Process, ProcessId, Sync, Urgency};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Map, OrderedMap, Set, grouped, limits};
use crate::lang::analysis::Node;
use crate::lang::ast::{self, Name};
use crate::lang::check::{Checker, Instance, Scope, Stored, Symbol, clocks};
use crate::lang::code::{Expr, ExprKind};
use crate::lang::program::{Action, ActionId, Direction, Role, TagId};
use crate::lang::types::{Interval, Type};

#[derive(Clone)]
pub struct LocationSyntax {
    pub name: Name,
    pub urgency: Urgency,
    pub invariant: Option<ast::Expr>,
    pub tags: Vec<Name>,
}

impl LocationSyntax {
    pub fn plain(name: Name) -> Self {
        LocationSyntax { name, urgency: Urgency::Normal, invariant: None, tags: Vec::new() }
    }
}

#[derive(Clone)]
pub struct EdgeSyntax {
    pub name: Option<Name>,
    /// Positions in the template's locations.
    pub source: usize,
    pub target: usize,
    pub input: Option<Name>,
    pub selects: Vec<(Name, Domain)>,
    pub sync: Option<ast::Sync>,
    pub guard: Option<ast::Expr>,
    pub update: Vec<ast::Stmt>,
    pub tags: Vec<Name>,
    pub hidden: bool,
    pub span: Span,
}

impl EdgeSyntax {
    pub fn plain(source: usize, target: usize, span: Span) -> Self {
        EdgeSyntax {
            name: None,
            source,
            target,
            input: None,
            selects: Vec::new(),
            sync: None,
            guard: None,
            update: Vec::new(),
            tags: Vec::new(),
            hidden: false,
            span,
        }
    }
}

/// A type that is known already, or one that may depend on the instance.
#[derive(Clone)]
pub enum Domain {
    Resolved(Type),
    Written(ast::TypeExpr),
}

/// The locations and edges that all instances of a process share.
#[derive(Clone, Default)]
pub struct Template {
    pub locations: OrderedMap<String, LocationSyntax>,
    pub initial: usize,
    pub edges: Vec<EdgeSyntax>,
}

impl Template {
    /// The position of the location `name`, which is added if it is new.
    pub fn location(&mut self, name: Name) -> usize {
        let entry = self.locations.entry(name.text.clone());
        let position = entry.index();
        entry.or_insert_with(|| LocationSyntax::plain(name));
        position
    }
}

/// A process's name: its template's, and the values that tell it from the other instances.
pub struct ProcessName {
    pub template: String,
    pub arguments: Vec<(i64, Type)>,
}

impl ProcessName {
    pub fn single(name: &str) -> Self {
        ProcessName { template: name.to_owned(), arguments: Vec::new() }
    }

    pub fn spelled(&self) -> String {
        if self.arguments.is_empty() {
            return self.template.clone();
        }
        let values: Vec<String> = self.arguments.iter().map(|(value, ty)| ty.spell(*value)).collect();
        format!("{}({})", self.template, values.join(","))
    }

    /// What the full names of the process's variables begin with.
    pub fn prefix(&self) -> String {
        if self.template.is_empty() { String::new() } else { self.spelled() + "." }
    }
}

/// For each refined input, the variables that its edges read in place of its parameters.
type ComputedArguments = Map<ActionId, Vec<(Name, Stored)>>;

#[derive(Default)]
pub struct Builder {
    pub checker: Checker,
    pub priorities: Option<Priorities>,
    pub computed_arguments: ComputedArguments,
    processes: Vec<Process>,
    locations: Vec<Location>,
    edges: Vec<Edge>,
    /// Code is checked last, so that it can name any process.
    unchecked: Vec<(Arc<Template>, Arc<Scope>)>,
    edge_count: usize,
}

impl Builder {
    pub fn add_action(&mut self, name: &Name, direction: Direction, parameters: &[(Name, Type)]) -> Result<ActionId> {
        let cells = parameters.iter().map(|(name, ty)| self.checker.temporary(&name.text, ty, &name.span));
        let parameters = cells.collect::<Result<_>>()?;
        let action = Action { name: name.text.clone(), direction, parameters, span: name.span.clone() };
        Ok(self.checker.program.add_action(action))
    }

    /// The number that the next process to be added gets.
    pub fn next_process(&self) -> ProcessId {
        self.processes.len().into()
    }

    /// `scope` holds the instance's parameters, variables and functions.
    pub fn add_process(&mut self, name: ProcessName, template: Arc<Template>, scope: Arc<Scope>) -> Result<()> {
        let span = &template.locations[template.initial].name.span;
        self.edge_count += template.edges.len();
        if self.processes.len() as u64 >= limits::INSTANCES {
            return Err(too_many_instances(span));
        }
        if self.edge_count.max(self.locations.len() + template.locations.len()) > limits::EDGES {
            let limit = grouped(limits::EDGES);
            return Err(Error::at(
                span,
                format!("the model is too large: the limit is {limit} edges, and as many locations"),
            ));
        }
        let positions = Type::Int(Interval::counting(template.locations.len()));
        let stored = self.checker.allocate(&name.spelled(), &positions, Role::Location, span)?;
        self.checker.set_initial(&stored, &[template.initial as i64], span)?;
        let first = self.locations.len();
        let process = Process {
            name: name.spelled(),
            cell: stored.place.base,
            first_location: first.into(),
            initial: (first + template.initial).into(),
        };

        let mut members = (*scope).clone();
        for (position, (own_name, syntax)) in template.locations.iter().enumerate() {
            members.entry(own_name.clone()).or_insert(Symbol::Location(process.cell, position as i64));
            let tags = self.tags(&syntax.tags);
            self.locations.push(Location {
                name: process.qualify(own_name),
                process: self.processes.len().into(),
                urgency: syntax.urgency,
                invariant: None,
                tags,
                leaving: Vec::new(),
                span: syntax.name.span.clone(),
            });
        }
        if !name.template.is_empty() {
            let instance = Instance { arguments: name.arguments, members: members.into() };
            self.checker.processes.entry(name.template).or_default().push(instance);
        }
        self.processes.push(process);
        self.unchecked.push((template, scope));
        Ok(())
    }

    fn tags(&mut self, names: &[Name]) -> Vec<TagId> {
        names.iter().map(|name| self.checker.program.add_tag(&name.text, &name.span)).collect()
    }

    pub fn finish(mut self, name: String, invariant: Option<&ast::Expr>) -> Result<Model> {
        for (process, (template, scope)) in std::mem::take(&mut self.unchecked).into_iter().enumerate() {
            self.check_process(process.into(), &template, scope)?;
        }
        let invariant = invariant.map(|syntax| self.checker.guard(syntax)).transpose()?;
        let Builder { checker, priorities, processes, locations, mut edges, .. } = self;
        edges.iter_mut().for_each(|edge| edge.can_intrude |= priorities.is_some());
        let has_stopwatches = locations
            .iter()
            .filter_map(|location| location.invariant.as_ref())
            .any(|invariant| rate_in(invariant).is_some());
        let (passages, dead_edges, annotations, environment) = Default::default();
        Ok(Model {
            name,
            names: checker,
            processes,
            locations,
            edges,
            invariant,
            priorities,
            has_stopwatches,
            environment,
            annotations,
            passages,
            dead_edges,
            refinements: Vec::new(),
        })
    }

    fn check_process(&mut self, id: ProcessId, template: &Template, scope: Arc<Scope>) -> Result<()> {
        for (position, syntax) in template.locations.values().enumerate() {
            if let Some(invariant) = &syntax.invariant {
                let (invariant, _) = self.checker.within(scope.clone(), |checker| checker.timed_guard(invariant))?;
                self.locations[self.processes[id].location(position as i64)].invariant = Some(invariant);
            }
        }
        for (syntax, name) in template.edges.iter().zip(edge_names(template)?) {
            let process = &self.processes[id];
            let [source, target] = [syntax.source, syntax.target].map(|position| process.location(position as i64));
            let ends = Ends { name: process.qualify(&name), process: id, source, target };
            let tags = self.tags(&syntax.tags);
            let computed = &self.computed_arguments;
            let check =
                |checker: &mut Checker| checker.scoped(|checker| check_edge(checker, syntax, ends, tags, computed));
            let (edge, _) = self.checker.within(scope.clone(), check)?;
            self.locations[source].leaving.push(self.edges.len().into());
            self.edges.push(edge);
        }
        Ok(())
    }
}

pub fn too_many_instances(span: &Span) -> Error {
    Error::at(span, format!("too many processes: the limit is {} instances", grouped(limits::INSTANCES)))
}

/// An unnamed edge is called `from->to`, and the next one between the same locations `from->to#2`.
fn edge_names(template: &Template) -> Result<Vec<String>> {
    let mut taken = Set::default();
    for name in template.edges.iter().filter_map(|edge| edge.name.as_ref()) {
        if !taken.insert(name.text.clone()) {
            return Err(Error::at(&name.span, format!("two edges are named `{}`", name.text)));
        }
    }
    let mut counts: Map<(usize, usize), usize> = Map::default();
    let mut invent = |edge: &EdgeSyntax| loop {
        let count = counts.entry((edge.source, edge.target)).or_default();
        *count += 1;
        let [from, to] = [edge.source, edge.target].map(|position| &template.locations[position].name.text);
        let name = if *count == 1 { format!("{from}->{to}") } else { format!("{from}->{to}#{count}") };
        if taken.insert(name.clone()) {
            return name;
        }
    };
    Ok(template
        .edges
        .iter()
        .map(|edge| edge.name.as_ref().map_or_else(|| invent(edge), |name| name.text.clone()))
        .collect())
}

struct Ends {
    name: String,
    process: ProcessId,
    source: LocationId,
    target: LocationId,
}

fn check_edge(
    checker: &mut Checker,
    syntax: &EdgeSyntax,
    ends: Ends,
    tags: Vec<TagId>,
    computed: &ComputedArguments,
) -> Result<Edge> {
    let program = &checker.program;
    let find_input = |name: &Name| {
        let unknown = || Error::unknown(&name.span, "input", &name.text, program.action_names(Direction::Input));
        program.action_named(Direction::Input, &name.text).ok_or_else(unknown)
    };
    let input = syntax.input.as_ref().map(find_input).transpose()?;
    let mut bound = input.map(|input| program.actions[input].parameters.clone()).unwrap_or_default();
    for (name, variable) in input.and_then(|input| computed.get(&input)).into_iter().flatten() {
        bound.clear();
        checker.define(name, Symbol::Stored(variable.clone()))?;
    }
    let argument_count = bound.len();
    for (name, domain) in &syntax.selects {
        let ty = match domain {
            Domain::Resolved(ty) => ty.clone(),
            Domain::Written(ty) => checker.scalar_type(ty)?,
        };
        bound.push(checker.temporary(&name.text, &ty, &name.span)?);
    }
    for &cell in &bound {
        checker.expose(cell)?;
    }
    let guard = match &syntax.guard {
        Some(guard) => checker.timed_guard(guard)?,
        None => Expr::constant(1, &syntax.span),
    };
    let sync = syntax.sync.as_ref().map(|sync| check_sync(checker, sync)).transpose()?;
    let update = checker.block(&syntax.update)?;
    if let Some(rate) = rate_in(&guard) {
        return Err(Error::at(&rate.span, "a rate belongs in a location's invariant"));
    } else if sync.as_ref().is_some_and(|sync| sync.urgent) && clocks::has_clocks(&guard) {
        return Err(Error::at(&guard.span, "an edge on an urgent channel cannot have a clock in its guard"));
    }
    for statement in &update {
        Node::Stmt(statement).expressions().try_for_each(clocks::forbid_clocks)?;
    }
    let can_intrude = sync.as_ref().is_some_and(|sync| sync.broadcast && !sync.sends);
    let Ends { name, process, source, target } = ends;
    let (hidden, span, decision) = (syntax.hidden, syntax.span.clone(), checker.program.add_decision());
    Ok(Edge {
        name,
        process,
        source,
        target,
        input,
        bound,
        argument_count,
        sync,
        guard,
        decision,
        update,
        tags,
        hidden,
        can_intrude,
        span,
    })
}

fn rate_in(condition: &Expr) -> Option<&Expr> {
    condition.find(|inner| matches!(inner.kind, ExprKind::Rate(_)))
}

fn check_sync(checker: &mut Checker, syntax: &ast::Sync) -> Result<Sync> {
    let span = &syntax.channel.span;
    let stored = checker.stored(&syntax.channel, "a channel")?;
    let Type::Channel { broadcast, urgent } = stored.ty else {
        let error = Error::at(span, format!("expected a channel, found {}", stored.ty.described()));
        let is_array = matches!(stored.ty, Type::Array { .. });
        return Err(error.maybe_help(is_array.then(|| format!("give an index: `{}[...]`", span.text()))));
    };
    for subscript in &stored.place.subscripts {
        checker.forbid_effects(&subscript.index)?;
        clocks::forbid_clocks(&subscript.index)?;
    }
    Ok(Sync { channel: stored.place, sends: syntax.sends, broadcast, urgent })
}
