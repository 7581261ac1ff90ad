//! Runs the code of one edge on terms.

use super::Executor;
use crate::model::EdgeId;
use crate::semantics::Semantics;
use crate::semantics::symbolic::terms::{FALSE, TRUE, Term, Terms, Values};

pub struct Guard {
    pub holds: Term,
    /// The number of the channel's cell, if the edge has a channel.
    pub channel: Term,
}

impl<'a> Executor<'a, &'a Values> {
    /// An executor for the code of `edge` in the state `values`, with its arguments and selected values `bound`.
    pub fn for_edge(
        terms: &'a mut Terms,
        semantics: &'a Semantics,
        values: &'a Values,
        edge: EdgeId,
        bound: &[Term],
    ) -> Self {
        let assigned = semantics.model.edges[edge].bound.iter().copied().zip(bound.iter().copied()).collect();
        Executor { assigned, watched: Some(edge), ..Executor::new(terms, semantics, semantics.model.cells(), values) }
    }

    /// Evaluates the edge's guard and, where that holds, its channel.
    pub fn run_guard(&mut self, edge: EdgeId) -> Guard {
        let edge = &self.semantics.model.edges[edge];
        let holds = self.value(&edge.guard);

        self.live = holds;
        self.note_cases(edge.decision, TRUE);
        let channels = edge.sync.as_ref().map(|sync| self.locate(&sync.channel)).unwrap_or_default();
        self.live = TRUE;

        let mut channel = None;
        for (cell, when) in channels {
            let number = self.terms.constant(i64::from(cell.0));
            channel = Some(channel.map_or(number, |other| self.terms.choice(when, number, other)));
        }
        Guard { holds, channel: channel.unwrap_or(FALSE) }
    }
}
