//! Gives a model the edge that stands for waiting, which the items that hold between two steps need.

use crate::model::lang::code::Expr;
use crate::model::{Edge, Model};

/// The edge's name. A line of a suite that is pinned to it says that no step is taken until its time.
pub const WAIT: &str = "(wait)";

pub fn with_wait_edge(mut model: Model) -> Model {
    // The edges of a process are numbered together, so the last one gets it.
    let (process, location) = (model.processes.last_idx(), model.processes[model.processes.last_idx()].initial);
    let span = model.locations[location].span.clone();
    model.wait = Some(model.edges.push(Edge {
        name: WAIT.to_owned(),
        process,
        source: location,
        target: location,
        input: None,
        bound: Vec::new(),
        argument_count: 0,
        candidates: None,
        sync: None,
        guard: Expr::constant(0, &span),
        is_else: false,
        added: None,
        decision: model.checker.program.add_decision(),
        update: Vec::new(),
        tags: Vec::new(),
        hidden: true,
        can_preempt: false,
        span,
    }));
    model
}
