//! Refined outputs. The abstract step puts such an output, and all that it sends after it, in a queue. Observers see them
//! there and then. The machines then send them one by one, with time stopped and all other edges disabled.

use super::queue::Queue;
use super::{
    add_loop, allow_while_committed, broadcast, committed_locations, edges_of, finishing, forget, inner_locations,
    location,
};
use crate::base::error::{Error, Result};
use crate::model::lang::analysis;
use crate::model::lang::code::{Audience, Stmt};
use crate::model::lang::program::ActionId;
use crate::model::refinement::{AT_REST, Refinement};
use crate::model::{Model, ProcessId, Sync, Urgency};

/// The name of the process that sends the outputs which are not refined, but have had to wait for one that is.
pub const QUEUE_PROCESS: &str = "refine.#queue";

pub fn refine(model: &mut Model) -> Result<()> {
    let refinements = model.refined_outputs.clone();
    let Some(first) = refinements.first() else { return Ok(()) };
    for refinement in &refinements {
        refuse_unused(model, refinement)?;
    }
    let process = model.processes.position(|process| process.name == QUEUE_PROCESS).expect("the reader has added it");
    let queue = Queue::new(model, process)?;
    let summary = queue.summary(model)?;

    let is_in_a_machine = |process| refinements.iter().any(|refinement| refinement.process == process);
    for edge in model.edges.iter_mut().filter(|edge| !is_in_a_machine(edge.process)) {
        summary.divert(&mut edge.update);
        // A receiver needs a sender, which is disabled already.
        if !edge.receives() {
            edge.only_if(queue.is_empty());
        }
    }
    model.output_queue = Some(summary);

    // No time passes while a broadcast on an urgent channel can be made.
    let turn = Sync { urgent: true, ..broadcast(first.channel) };
    allow_while_committed(model, &turn, committed_locations(model));
    for output in queue.outputs() {
        match refinements.iter().find(|refinement| refinement.action == output) {
            Some(refinement) => bind_machine(model, refinement, &queue, &turn)?,
            None => forward(model, output, process, &queue, &turn),
        }
    }
    Ok(())
}

fn refuse_unused(model: &Model, refinement: &Refinement) -> Result<()> {
    if model.edges.iter().any(|edge| edge.possible_outputs().contains(&refinement.action)) {
        return Ok(());
    }
    let name = &model.program().actions[refinement.action].name;
    Err(Error::at(&refinement.span, format!("no edge sends `{name}`, so there is nothing to refine")))
}

fn bind_machine(model: &mut Model, refinement: &Refinement, queue: &Queue, turn: &Sync) -> Result<()> {
    let (rest, process) = (location(model, refinement, AT_REST), &model.processes[refinement.process]);
    let begin = model.locations[rest].leaving[0];
    for &cell in &refinement.variables {
        // At rest a variable counts as padding, so that it holds no opaque name.
        let cell = &mut model.checker.program.cells[cell];
        cell.slot = cell.slot.or(cell.ty.mentions_names().then_some((process.cell, AT_REST as i64)));
    }

    let (is_next, taking) =
        (queue.is_next(model, refinement.action), queue.take(model, refinement.action, &refinement.arguments));
    let edge = &mut model.edges[begin];
    (edge.sync, edge.update) = (Some(turn.clone()), taking);
    edge.only_if(is_next);
    finishing::ensure(model, refinement, begin)?;

    let ending = [forget(model, refinement), vec![queue.advance()]].concat();
    for id in edges_of(model, refinement.process) {
        let edge = &mut model.edges[id];
        analysis::replace_emits(&mut edge.update, &|output| Some(Stmt::Relay(output, Audience::Trace)));
        if edge.target == rest {
            edge.update.extend_from_slice(&ending);
        }
        edge.mark_as_follow_up();
    }
    for at in inner_locations(model, refinement) {
        model.locations[at].urgency = Urgency::Committed;
    }
    Ok(())
}

/// Adds the edge that sends `output` as it is, once it is next in the queue.
fn forward(model: &mut Model, output: ActionId, process: ProcessId, queue: &Queue, turn: &Sync) {
    let (action, process) = (&model.program().actions[output], &model.processes[process]);
    let (name, at, span) = (process.qualify(&action.name), process.initial, action.span.clone());
    let (is_next, mut update) = (queue.is_next(model, output), queue.take(model, output, &action.parameters));
    update.extend([Stmt::Relay(output, Audience::Trace), queue.advance()]);

    let edge = add_loop(model, name, at, &span);
    (edge.sync, edge.update) = (Some(turn.clone()), update);
    edge.only_if(is_next);
    edge.mark_as_follow_up();
}
