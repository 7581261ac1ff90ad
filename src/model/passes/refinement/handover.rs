//! How a complete input gets to an abstract edge that has a channel of its own, or leaves a committed location.
//!
//! Such an edge cannot synchronise with the machine. So the machine waits, with time stopped, in the location where the
//! input is complete. Guards and an invariant leave only the abstract step to be taken, and the machine then goes back to
//! rest in a step of its own.

use super::inputs::announcement;
use super::{
    add_bookkeeping, add_loop, add_to_invariants, allow_while_committed, assign, broadcast, committed_locations,
    edges_of, either, location,
};
use crate::base::OrderedSet;
use crate::base::error::{Error, Result};
use crate::model::lang::analysis;
use crate::model::lang::code::Expr;
use crate::model::lang::program::{CellId, Role};
use crate::model::lang::types::{Interval, Type};
use crate::model::refinement::{COMPLETE, Refinement};
use crate::model::refusals::logic::{is_at, on_other_cells};
use crate::model::{Edge, EdgeId, LocationId, Model, Urgency};

/// The values of a machine's variable `#phase`. No step may end with the second.
const WAITING: i64 = 0;
const FORBIDDEN: i64 = 1;
const TAKEN: i64 = 2;

pub fn is_needed(model: &Model, abstract_edges: &[EdgeId]) -> bool {
    let mut edges = abstract_edges.iter().map(|&edge| &model.edges[edge]);
    edges.any(|edge| edge.sync.is_some() || model.locations[edge.source].urgency == Urgency::Committed)
}

/// A step with two inputs is a model error, which the refined model would never meet.
pub fn refuse_second_input(model: &Model, edge: &Edge) -> Result<()> {
    let mut takers = model.edges.iter().filter(|other| other.input.is_some());
    let Some(other) = takers.find(|other| may_share_a_step(model, edge, other)) else { return Ok(()) };
    let message = format!("a step has at most one input, but `{}` may synchronise with `{}`", edge.name, other.name);
    Err(Error::at(&edge.span, message).help("where an input is refined, the channels alone must rule that out"))
}

fn may_share_a_step(model: &Model, one: &Edge, other: &Edge) -> bool {
    let (Some(ours), Some(theirs)) = (&one.sync, &other.sync) else { return false };
    let fit = ours.sends != theirs.sends || (ours.broadcast && !ours.sends);
    let is_theirs = |channel: &CellId| theirs.channel.candidates(model.cells()).contains(channel);
    one.process != other.process && fit && ours.channel.candidates(model.cells()).iter().any(is_theirs)
}

pub fn bind(model: &mut Model, refinement: &Refinement, abstract_edges: &[EdgeId]) -> Result<()> {
    let span = &refinement.span.start();
    let name = model.processes[refinement.process].qualify("#phase");
    let phase = add_bookkeeping(model, &name, &Type::Int(Interval::new(WAITING, TAKEN)), span)?;
    let complete = location(model, refinement, COMPLETE);
    let handover = Handover { refinement, phase, is_complete: is_at(model, complete, span) };

    model.locations[complete].urgency = Urgency::Urgent;
    add_to_invariants(model, refinement, &handover.is_in(FORBIDDEN).negated());
    handover.take_inputs_while_committed(model, abstract_edges)?;
    handover.hold_back_other_steps(model, abstract_edges);
    for &edge in abstract_edges {
        handover.keep_broadcast_waiting(model, edge);
        handover.bind_abstract_edge(model, edge);
    }
    handover.return_to_rest(model, model.locations[complete].leaving[0]);
    Ok(())
}

struct Handover<'a> {
    refinement: &'a Refinement,
    phase: CellId,
    is_complete: Expr,
}

impl Handover<'_> {
    fn is_in(&self, phase: i64) -> Expr {
        Expr::cell(self.phase, &self.is_complete.span).equals(phase)
    }

    /// The concrete inputs can come in each committed location that the abstract step may leave.
    fn take_inputs_while_committed(&self, model: &mut Model, abstract_edges: &[EdgeId]) -> Result<()> {
        let is_in_the_step = |(id, edge): &(EdgeId, &Edge)| {
            abstract_edges.iter().any(|own| own == id || may_share_a_step(model, &model.edges[*own], edge))
        };
        let mut sources: OrderedSet<LocationId> =
            model.edges.iter_enumerated().filter(is_in_the_step).map(|(_, edge)| edge.source).collect();
        sources.retain(|&source| model.locations[source].urgency == Urgency::Committed);
        if sources.is_empty() {
            return Ok(());
        }

        let name = model.processes[self.refinement.process].qualify("input");
        let channel = Type::Channel { broadcast: true, urgent: false };
        let sync = broadcast(model.checker.allocate(&name, &channel, Role::Fixed, &self.refinement.span)?.place.base);
        allow_while_committed(model, &sync, sources);
        for id in edges_of(model, self.refinement.process) {
            let edge = &mut model.edges[id];
            edge.sync = edge.input.map(|_| sync.clone());
        }
        Ok(())
    }

    /// Once the input is complete, an edge may begin a step only by sending to an abstract edge, and then it must.
    fn hold_back_other_steps(&self, model: &mut Model, abstract_edges: &[EdgeId]) {
        let span = &self.is_complete.span;
        for id in model.edges.indices().filter(|id| !abstract_edges.contains(id)) {
            let edge = &model.edges[id];
            if edge.receives() || model.is_machine(edge.process) {
                continue;
            }
            if abstract_edges.iter().any(|&own| may_share_a_step(model, &model.edges[own], edge)) {
                // The sender's update runs first, and observers must see the input before its outputs.
                let mut opening = announcement(model, self.refinement);
                opening.push(assign(self.phase, FORBIDDEN, span));
                model.edges[id].open_with(vec![either(self.is_complete.clone(), opening, Vec::new(), span)]);
                model.edges[id].only_if(self.is_in(WAITING));
            } else {
                model.edges[id].only_if(self.is_complete.clone().negated());
            }
        }
    }

    /// A broadcast takes along each process that can receive it, so it waits for the input that the receiver needs.
    /// Until that is complete, a twin of the receiver with any arguments stands in for it, and forbids the step.
    fn keep_broadcast_waiting(&self, model: &mut Model, id: EdgeId) {
        let edge = model.edges[id].clone();
        let Some(mut sync) = edge.sync.clone().filter(|sync| sync.broadcast && !sync.sends) else { return };
        let (arguments, span) = (&self.refinement.arguments, &self.is_complete.span);
        let parameters = model.program().actions[self.refinement.action].parameters.clone();
        let mut guard = edge.written_guard().clone();
        for code in sync.channel.subscripts.iter_mut().map(|subscript| &mut subscript.index).chain([&mut guard]) {
            analysis::rewrite(code, &mut on_other_cells(arguments, &parameters));
        }

        let twin = add_loop(model, format!("{}#waiting", edge.name), edge.source, &edge.span);
        (twin.bound, twin.guard) = ([&parameters[..], edge.selects()].concat(), guard);
        (twin.sync, twin.can_preempt) = (Some(sync), true);
        twin.update.push(assign(self.phase, FORBIDDEN, span));
        twin.only_if(self.is_complete.clone().negated());
    }

    fn bind_abstract_edge(&self, model: &mut Model, id: EdgeId) {
        let mut opening = if model.edges[id].receives() { Vec::new() } else { announcement(model, self.refinement) };
        opening.push(assign(self.phase, TAKEN, &self.is_complete.span));
        let edge = &mut model.edges[id];
        edge.open_with(opening);
        edge.only_if(self.is_in(WAITING));
        edge.only_if(self.is_complete.clone());
    }

    fn return_to_rest(&self, model: &mut Model, back: EdgeId) {
        let sync = broadcast(self.refinement.channel);
        allow_while_committed(model, &sync, committed_locations(model));
        let edge = &mut model.edges[back];
        edge.sync = Some(sync);
        edge.update.push(assign(self.phase, WAITING, &self.is_complete.span));
        edge.only_if(self.is_in(TAKEN));
        edge.mark_as_follow_up();
    }
}
