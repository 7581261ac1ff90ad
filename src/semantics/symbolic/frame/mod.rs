//! One step of the whole network, on terms. Which edges fire is one more set of unknowns.
//!
//! A frame has more steps than the model: it leaves out clocks, priorities and most valuations of a broadcast's
//! receivers. So a proof on frames holds for the model, but a step found on one counts only once the stepper has taken it.

mod builder;
mod filter;
mod rules;
mod state;

pub use self::filter::{InputOf, StepFilter};
pub use self::state::{check_invariant, is_at, is_state, known_values, unknown_values};
use crate::model::EdgeId;
use crate::model::behaviours::Behaviour;
use crate::semantics::Semantics;
use crate::semantics::effects::{self, Effect};
use crate::semantics::step::{Choice, Part};
use crate::semantics::symbolic::log::Log;
use crate::semantics::symbolic::terms::{Assignment, FALSE, Term, Terms, Values};

/// An edge that may fire.
pub struct Candidate {
    pub edge: EdgeId,
    pub fires: Term,
    /// Its process is at its source, and its guard holds.
    pub enabled: Term,
    /// Its process is at its source, and its guard faults.
    pub guard_faults: Term,
    pub bound: Vec<Term>,
    pub channel: Term,
}

impl Candidate {
    pub fn part(&self, terms: &Terms, solution: &mut Assignment) -> Part {
        Part::new(self.edge, self.bound.iter().map(|&value| solution.value(terms, value)).collect())
    }
}

#[derive(Default)]
pub struct Frame {
    pub before: Values,
    pub after: Values,
    pub candidates: Vec<Candidate>,
    /// The edges that fire make a step that the model allows, if it has no fault.
    pub is_allowed: Term,
    /// It is allowed, has no fault, and every loop in it was followed to its end.
    pub is_step: Term,
    /// Some guard faults, or an allowed step does.
    pub has_error: Term,
    /// A loop in some guard, or in an invariant where an allowed step ends, was not followed to its end. No step is
    /// missing for that, but a fault may be.
    pub condition_overruns: Term,
    pub log: Log,
}

impl Frame {
    /// A frame for any step from `before`. Its unknowns carry `epoch`, which must differ from the epochs in `before`.
    pub fn new(terms: &mut Terms, semantics: &Semantics, before: &Values, epoch: u32) -> Frame {
        builder::build(terms, semantics, before, epoch, &|_| None, &[])
    }

    pub fn candidate(&self, edge: EdgeId) -> Option<&Candidate> {
        self.candidates.iter().find(|candidate| candidate.edge == edge)
    }

    /// The arguments and selected values of all candidates.
    pub fn bound_values(&self) -> impl Iterator<Item = Term> {
        self.candidates.iter().flat_map(|candidate| candidate.bound.iter().copied())
    }

    /// The candidates that are not known to stay idle.
    pub fn possible_candidates(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|candidate| candidate.fires != FALSE)
    }

    /// That the step is allowed, but has a loop that was not followed to its end. Such a step may do anything.
    pub fn is_unfollowed(&self, terms: &mut Terms) -> Term {
        terms.and(self.is_allowed, self.log.overrun)
    }

    /// The step that `solution` makes, the sender first.
    pub fn choice(&self, terms: &Terms, semantics: &Semantics, solution: &mut Assignment) -> Choice {
        let firing: Vec<&Candidate> =
            self.candidates.iter().filter(|candidate| solution.holds(terms, candidate.fires)).collect();
        let mut choice: Choice = firing.into_iter().map(|candidate| candidate.part(terms, solution)).collect();
        choice.sort_by_key(|part| semantics.model.edges[part.edge].receives());
        choice
    }

    /// That the step goes along the behaviour `way`, if it is a step at all.
    pub fn takes(&self, terms: &mut Terms, semantics: &Semantics, way: &Behaviour) -> Term {
        let fires = self.candidate(way.edge).map_or(FALSE, |candidate| candidate.fires);
        let goes_this_way = self.shows(terms, &effects::signs(&semantics.behaviours, way));
        terms.and(fires, goes_this_way)
    }

    /// That a step has or lacks each of these effects.
    pub fn shows(&self, terms: &mut Terms, signs: &[(Effect, bool)]) -> Term {
        let conditions: Vec<Term> =
            signs.iter().map(|(effect, wanted)| terms.is(self.log.when(effect), *wanted)).collect();
        terms.all(conditions)
    }
}
