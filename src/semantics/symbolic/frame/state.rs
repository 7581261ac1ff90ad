//! Symbolic states, and conditions on them.

use crate::model::LocationId;
use crate::model::lang::program::Cell;
use crate::semantics::Semantics;
use crate::semantics::symbolic::executor::Executor;
use crate::semantics::symbolic::terms::{FALSE, Meaning, STATE_EPOCH, TRUE, Term, Terms, Values};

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
    let holds = executor.holds_aside(invariant, true);
    InvariantCheck { holds, overrun: executor.log.overrun }
}
