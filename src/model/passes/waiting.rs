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
        guard: Expr::constant(0, &span),
        decision: model.checker.program.add_decision(),
        hidden: true,
        ..Edge::bare_loop(WAIT.to_owned(), process, location, &span)
    }));
    model
}
