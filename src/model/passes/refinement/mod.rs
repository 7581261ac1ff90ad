//! Action refinement as a pass: ties each machine, which is one of the model's processes already, to the abstract edges.
//!
//! The result is an ordinary network, so no engine knows of refinement. `inputs` has a machine run before the edge that
//! takes its input, and `handover` lets that edge synchronise with others. `outputs` has a machine run after the step
//! that puts its output in the `queue`, and `finishing` sees to it that the machine can come to an end.

mod finishing;
mod handover;
mod inputs;
mod outputs;
mod queue;

pub use self::outputs::QUEUE_PROCESS;
use crate::base::OrderedSet;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::analysis::Node;
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::code::{Expr, ExprKind, Place, Stmt};
use crate::model::lang::program::{ActionId, CellId, Direction, Role};
use crate::model::lang::types::Type;
use crate::model::refinement::{AT_REST, Refinement};
use crate::model::{Edge, EdgeId, LocationId, Model, ProcessId, Sync, Urgency};

/// If an output is refined, the model must have a process with one location that is called `QUEUE_PROCESS`.
pub fn refine(mut model: Model, refinements: Vec<Refinement>) -> Result<Model> {
    if refinements.is_empty() {
        return Ok(model);
    }
    let is_input = |refinement: &Refinement| model.program().actions[refinement.action].direction == Direction::Input;
    let (of_inputs, of_outputs) = refinements.into_iter().partition(is_input);
    (model.refined_inputs, model.refined_outputs) = (of_inputs, of_outputs);
    for refinement in model.refinements() {
        check_machine(&model, refinement)?;
    }
    model.checker.program.concrete_actions = concrete_actions(&model);

    inputs::refine(&mut model)?;
    outputs::refine(&mut model)?;
    Ok(model)
}

/// Refuses a machine that does more than spell out its action, as the refined model would differ from the abstract one.
fn check_machine(model: &Model, refinement: &Refinement) -> Result<()> {
    let direction = model.program().actions[refinement.action].direction;
    let is_refined = |action: &ActionId| model.refinements().any(|other| other.action == *action);
    let is_foreign = |cell: &CellId| model.cells()[*cell].is_in_state() && !refinement.variables.contains(cell);
    for id in edges_of(model, refinement.process) {
        let edge = &model.edges[id];
        let refusal = if edge.input.as_ref().is_some_and(is_refined) {
            "take an input that is itself refined".to_owned()
        } else if let Some(cell) = model.accesses(id).writes.into_iter().find(is_foreign) {
            format!("change `{}`, which is not its own variable", model.cells()[cell].name)
        } else if direction == Direction::Input && (is_observable(edge) || !edge.possible_outputs().is_empty()) {
            "send an output, have a tag or reset a clock".to_owned()
        } else if direction == Direction::Output && (is_observable(edge) || has_clocks(&edge.guard)) {
            "have a tag or use a clock: its outputs all come at the time of the abstract one".to_owned()
        } else if edge.possible_outputs().iter().any(is_refined) {
            "send an output that is itself refined".to_owned()
        } else {
            continue;
        };
        return Err(Error::at(&edge.span, format!("a refinement cannot {refusal}")));
    }
    Ok(())
}

/// Whether the edge has a tag or resets a clock.
fn is_observable(edge: &Edge) -> bool {
    let observable = |node: Node| match node {
        Node::Stmt(Stmt::Tag(_)) | Node::Expr(Expr { kind: ExprKind::Reset(_), .. }) => Some(()),
        _ => None,
    };
    !edge.tags.is_empty() || edge.code().any(|code| code.find_map(&observable).is_some())
}

fn concrete_actions(model: &Model) -> Vec<ActionId> {
    let actions_of = |in_machines: bool| -> OrderedSet<ActionId> {
        let edges = model.edges.iter().filter(|edge| model.is_machine(edge.process) == in_machines);
        edges.flat_map(|edge| edge.input.into_iter().chain(edge.possible_outputs())).collect()
    };
    actions_of(true).difference(&actions_of(false)).copied().collect()
}

fn edges_of(model: &Model, process: ProcessId) -> Vec<EdgeId> {
    model.edges.indices().filter(|&edge| model.edges[edge].process == process).collect()
}

/// The locations of a machine in which it is in the middle of its action.
fn inner_locations(model: &Model, refinement: &Refinement) -> Vec<LocationId> {
    let own = model.locations.indices().filter(|&at| model.locations[at].process == refinement.process);
    own.filter(|&at| at != location(model, refinement, AT_REST)).collect()
}

fn location(model: &Model, refinement: &Refinement, position: usize) -> LocationId {
    model.processes[refinement.process].location(position as i64)
}

/// Makes `condition` a part of the invariant of each location of the machine.
fn add_to_invariants(model: &mut Model, refinement: &Refinement, condition: &Expr) {
    for at in model.locations.iter_mut().filter(|at| at.process == refinement.process) {
        at.invariant = Some(Expr::all([condition.clone()].into_iter().chain(at.invariant.take()).collect(), &at.span));
    }
}

fn assign(cell: CellId, value: i64, span: &Span) -> Stmt {
    Stmt::set(cell, Expr::constant(value, span), span)
}

/// Gives the machine's variables their initial values again.
fn forget(model: &Model, refinement: &Refinement) -> Vec<Stmt> {
    refinement.variables.iter().map(|&cell| assign(cell, model.cells()[cell].initial, &refinement.span)).collect()
}

/// A choice between statements that no criterion counts as a decision or a branch.
fn either(condition: Expr, then: Vec<Stmt>, otherwise: Vec<Stmt>, span: &Span) -> Stmt {
    let [then, otherwise] = [then, otherwise].map(|statements| Expr::constant(0, span).after(statements));
    Stmt::Expr(Expr::conditional(condition, then, otherwise, &span.start()))
}

/// Adds a variable that is no item and in no fault, and gives its first cell.
fn add_bookkeeping(model: &mut Model, name: &str, ty: &Type, span: &Span) -> Result<CellId> {
    let first_new = model.cells().len();
    let stored = model.checker.allocate(name, ty, Role::Variable, span)?;
    model.bookkeeping.extend((first_new..model.cells().len()).map(CellId::from));
    Ok(stored.place.base)
}

/// Adds a hidden edge that stays at `location`. It has no code yet.
fn add_loop<'m>(model: &'m mut Model, name: String, location: LocationId, span: &Span) -> &'m mut Edge {
    let edge = Edge::bare_loop(name, model.locations[location].process, location, span);
    let id = model.edges.push(Edge { hidden: true, decision: model.checker.program.add_decision(), ..edge });
    model.locations[location].leaving.push(id);
    &mut model.edges[id]
}

fn broadcast(channel: CellId) -> Sync {
    Sync { channel: Place::of(channel), sends: true, broadcast: true, urgent: false }
}

/// The committed locations of the model's own processes.
fn committed_locations(model: &Model) -> Vec<LocationId> {
    let written = model.locations.iter_enumerated().filter(|(_, at)| !model.is_machine(at.process));
    written.filter(|(_, at)| at.urgency == Urgency::Committed).map(|(location, _)| location).collect()
}

/// Lets a machine make the broadcast `sync` while a process is in one of the committed `locations`. The process
/// receives it on a loop, so the step leaves a committed location, as it must.
fn allow_while_committed(model: &mut Model, sync: &Sync, locations: impl IntoIterator<Item = LocationId>) {
    for location in locations {
        let at = &model.locations[location];
        let (name, span) = (format!("{}#{}", at.name, model.cells()[sync.channel.base].name), at.span.clone());
        let stay = add_loop(model, name, location, &span);
        (stay.sync, stay.can_preempt) = (Some(Sync { sends: false, ..sync.clone() }), true);
    }
}

impl Edge {
    /// Makes `statements` the first of the update.
    fn open_with(&mut self, statements: Vec<Stmt>) {
        self.added.get_or_insert_default().unrefined_guard.get_or_insert_with(|| self.guard.clone());
        self.run_first(statements);
    }

    /// Puts `condition` before the guard, which is then evaluated only where the condition holds.
    fn only_if(&mut self, condition: Expr) {
        let added = self.added.get_or_insert_default();
        added.unrefined_guard.get_or_insert_with(|| self.guard.clone());
        added.before_guard.insert(0, condition.clone());
        self.guard = Expr::all(vec![condition, self.guard.clone()], &self.guard.span);
    }

    /// Puts `condition` after the guard.
    fn and_if(&mut self, condition: Expr) {
        let added = self.added.get_or_insert_default();
        added.unrefined_guard.get_or_insert_with(|| self.guard.clone());
        added.after_guard.push(condition.clone());
        self.guard = Expr::all(vec![self.guard.clone(), condition], &self.guard.span);
    }

    fn mark_as_follow_up(&mut self) {
        self.added.get_or_insert_default().is_follow_up = true;
    }
}
