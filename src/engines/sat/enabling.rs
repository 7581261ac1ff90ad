//! How one edge is enabled, as terms: its guard, its channel and what it asks of the clocks.

use crate::base::budget::Budget;
use crate::engines::sat::decider::{Answer, Decider};
use crate::model::EdgeId;
use crate::semantics::Semantics;
use crate::semantics::step::Values;
use crate::semantics::symbolic::{self, Assignment, Executor, FALSE, Meaning, Term, Terms, frame};

/// An epoch that no step has, for the unknowns of a guard that is evaluated on its own.
const GUARD_EPOCH: u32 = u32::MAX;
const MAX_CLASSES: usize = 256;

/// An edge's guard on unknown arguments and selected values.
pub struct Enabling {
    pub bound: Vec<Term>,
    /// The guard holds, with no fault.
    pub holds: Term,
    /// Two enabling valuations that agree on these terms have the same channel and the same clock guard.
    pub class: Vec<Term>,
    pub fault: Term,
    /// A loop exceeded the unwinding bound, so the other terms are unreliable.
    pub overrun: Term,
}

impl Enabling {
    pub fn new(terms: &mut Terms, semantics: &Semantics, values: &symbolic::Values, id: EdgeId) -> Self {
        let model = &*semantics.model;
        let unknown = |&cell| terms.unknown(Meaning::Cell(cell), GUARD_EPOCH, &model.cells()[cell].ty);
        let bound: Vec<Term> = model.edges[id].bound.iter().map(unknown).collect();
        let mut executor = Executor::for_edge(terms, semantics, values, id, &bound);
        let guard = executor.run_guard(id);
        let log = executor.log;

        let holds = terms.and_not(guard.holds, log.fault);
        let class =
            log.timing.into_iter().chain([guard.channel]).map(|term| terms.choice(holds, term, FALSE)).collect();
        Enabling { bound, holds, class, fault: log.fault, overrun: log.overrun }
    }
}

/// Implements `Semantics::find_enabling`. Each call has a solver of its own, so that all threads get the same answers.
pub fn representatives(semantics: &Semantics, state: &[u64], edge: EdgeId) -> Option<Vec<Values>> {
    let (mut terms, mut decider) = (Terms::default(), Decider::new(&Budget::unlimited()));
    let values = frame::known_values(&mut terms, semantics, state);
    let Enabling { bound, holds, class, fault, overrun } = Enabling::new(&mut terms, semantics, &values, edge);
    if !decider.solve(&terms, &[overrun]).is_no() {
        return None;
    }

    let solutions = match decider.solve(&terms, &[fault]) {
        Answer::Yes(faulting) => vec![faulting],
        Answer::No => decider.cases(&mut terms, &[holds], &class, MAX_CLASSES)?,
        Answer::Unknown => return None,
    };
    let values_in = |mut solution: Assignment| bound.iter().map(|&value| solution.value(&terms, value)).collect();
    Some(solutions.into_iter().map(values_in).collect())
}
