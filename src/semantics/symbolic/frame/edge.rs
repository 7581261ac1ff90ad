//! Runs the code of one edge on terms.

use crate::model::EdgeId;
use crate::semantics::Semantics;
use crate::semantics::symbolic::executor::Executor;
use crate::semantics::symbolic::frame::Values;
use crate::semantics::symbolic::terms::{FALSE, TRUE, Term, Terms};

pub type EdgeExecutor<'a> = Executor<'a, &'a Values>;

pub struct Guard {
    pub holds: Term,
    /// The number of the channel's cell, if the edge has one.
    pub channel: Term,
}

/// An executor for the code of `edge` on `values`, with its arguments and selected values `bound`.
pub fn executor<'a>(
    terms: &'a mut Terms,
    semantics: &'a Semantics,
    values: &'a Values,
    edge: EdgeId,
    bound: &[Term],
) -> EdgeExecutor<'a> {
    let mut executor = Executor::new(terms, semantics, semantics.model.cells(), values);
    executor.assigned.extend(semantics.model.edges[edge].bound.iter().copied().zip(bound.iter().copied()));
    executor.watched = Some(edge);
    executor
}

/// Evaluates the guard and, where that holds, the channel.
pub fn run_guard(executor: &mut EdgeExecutor, semantics: &Semantics, id: EdgeId) -> Guard {
    let edge = &semantics.model.edges[id];
    let holds = executor.value(&edge.guard);

    executor.live = holds;
    executor.note_cases(edge.decision, TRUE);
    let channels = edge.sync.as_ref().map(|sync| executor.locate(&sync.channel)).unwrap_or_default();
    executor.live = TRUE;

    let mut channel = None;
    for (cell, when) in channels {
        let number = executor.terms.constant(i64::from(cell.0));
        channel = Some(channel.map_or(number, |other| executor.terms.choice(when, number, other)));
    }
    Guard { holds, channel: channel.unwrap_or(FALSE) }
}
