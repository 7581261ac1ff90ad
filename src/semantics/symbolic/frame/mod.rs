//! The transition relation: one step of the whole network as terms, with an unknown for whether each edge fires.
//!
//! A frame over-approximates the model: it leaves out clocks, priorities and most valuations of a broadcast's
//! receivers. So a proof on frames holds for the model, but a step found on one counts only once the stepper has taken
//! it.

mod builder;
mod filter;
mod rules;

pub use self::filter::{InputOf, StepFilter};
use crate::model::behaviours::Behaviour;
use crate::model::lang::program::Cell;
use crate::model::{EdgeId, LocationId};
use crate::semantics::Semantics;
use crate::semantics::effects::{self, Effect};
use crate::semantics::step::{Choice, Part};
use crate::semantics::symbolic::executor::Executor;
use crate::semantics::symbolic::log::Log;
use crate::semantics::symbolic::terms::{Assignment, FALSE, Meaning, STATE_EPOCH, TRUE, Term, Terms, Values};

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
    /// The edges that fire are enabled and synchronise correctly. Their code may still fault.
    pub is_allowed: Term,
    /// The step is allowed, has no fault, keeps the location invariants, and stays within the unwinding bound.
    pub is_step: Term,
    /// Some guard faults, or an allowed step does.
    pub has_error: Term,
    /// A loop exceeds the unwinding bound in a guard, or in an invariant where an allowed step ends. No step is missing
    /// for that, but a fault may be.
    pub condition_overruns: Term,
    pub log: Log,
}

impl Frame {
    /// A frame for any step from `before`. Its unknowns carry `epoch`, which must differ from the epochs in `before`.
    pub fn new(terms: &mut Terms, semantics: &Semantics, before: &Values, epoch: u32) -> Frame {
        // If it is known which edge fires, constants fold from one frame to the next.
        let only = only_edge(terms, semantics, before);
        builder::build(terms, semantics, before, epoch, &|edge| only.map(|only| edge == only), &[])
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

    /// The condition that the step is allowed but exceeds the unwinding bound. Such a step may do anything.
    pub fn exceeds_unwinding(&self, terms: &mut Terms) -> Term {
        terms.and(self.is_allowed, self.log.overrun)
    }

    /// The concrete step that `solution` describes, with the sender first.
    pub fn choice(&self, terms: &Terms, semantics: &Semantics, solution: &mut Assignment) -> Choice {
        let firing: Vec<&Candidate> =
            self.candidates.iter().filter(|candidate| solution.holds(terms, candidate.fires)).collect();
        let mut choice: Choice = firing.into_iter().map(|candidate| candidate.part(terms, solution)).collect();
        choice.sort_by_key(|part| semantics.model.edges[part.edge].receives());
        choice
    }

    /// The condition that the step, if it is one, takes `behaviour`.
    pub fn takes(&self, terms: &mut Terms, behaviour: &Behaviour) -> Term {
        let fires = self.candidate(behaviour.edge).map_or(FALSE, |candidate| candidate.fires);
        let takes_it = self.shows(terms, &effects::signs(behaviour));
        terms.and(fires, takes_it)
    }

    /// The condition that the step has or lacks each of these effects.
    pub fn shows(&self, terms: &mut Terms, signs: &[(Effect, bool)]) -> Term {
        let conditions: Vec<Term> =
            signs.iter().map(|(effect, wanted)| terms.is(self.log.when(effect), *wanted)).collect();
        terms.all(conditions)
    }
}

/// The one edge that a step from `before` can take, if the model has one process and its location tells.
fn only_edge(terms: &Terms, semantics: &Semantics, before: &Values) -> Option<EdgeId> {
    let [process] = &semantics.model.processes.raw[..] else { return None };
    let location = process.location(terms.as_constant(before[process.cell])?);
    let [edge] = semantics.model.locations[location].leaving[..] else { return None };
    Some(edge)
}

pub fn known_values(terms: &mut Terms, semantics: &Semantics, state: &[u64]) -> Values {
    let value =
        |(id, cell): (_, &Cell)| if cell.is_in_state() { semantics.layout.get(state, id) } else { cell.initial };
    semantics.model.cells().iter_enumerated().map(|cell| terms.constant(value(cell))).collect()
}

/// An arbitrary state: each variable and location is an unknown within its type.
pub fn unknown_values(terms: &mut Terms, semantics: &Semantics) -> Values {
    let term = |(id, cell): (_, &Cell)| match cell.is_in_state() {
        true => terms.unknown(Meaning::Cell(id), STATE_EPOCH, &cell.ty),
        false => terms.constant(cell.initial),
    };
    semantics.model.cells().iter_enumerated().map(term).collect()
}

/// The condition that `values` are those of `state`.
pub fn is_state(terms: &mut Terms, semantics: &Semantics, values: &Values, state: &[u64]) -> Term {
    let cells = semantics.model.cells().iter_enumerated().filter(|(_, cell)| cell.is_in_state());
    let equalities: Vec<Term> =
        cells.map(|(id, _)| terms.equals(values[id], semantics.layout.get(state, id))).collect();
    terms.all(equalities)
}

pub fn is_at(terms: &mut Terms, semantics: &Semantics, values: &Values, location: LocationId) -> Term {
    let process = &semantics.model.processes[semantics.model.locations[location].process];
    terms.equals(values[process.cell], process.position(location))
}

/// What the model's `invariant` says of a state.
pub struct InvariantCheck {
    /// It holds, without a fault.
    pub holds: Term,
    /// A loop in it exceeded the unwinding bound, so `holds` may have missed a fault.
    pub overrun: Term,
}

pub fn check_invariant(terms: &mut Terms, semantics: &Semantics, values: &Values) -> InvariantCheck {
    let Some(invariant) = &semantics.model.invariant else { return InvariantCheck { holds: TRUE, overrun: FALSE } };
    let mut executor = Executor::new(terms, semantics, semantics.model.cells(), values);
    let holds = executor.holds_purely(invariant, true);
    InvariantCheck { holds, overrun: executor.log.overrun }
}
