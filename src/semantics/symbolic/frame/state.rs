//! A state as terms, and conditions on it.

use index_vec::IndexVec;

use crate::model::LocationId;
use crate::model::lang::program::CellId;
use crate::semantics::Semantics;
use crate::semantics::symbolic::executor::Executor;
use crate::semantics::symbolic::terms::{FALSE, Meaning, STATE_EPOCH, TRUE, Term, Terms};

/// A term for each cell.
pub type Values = IndexVec<CellId, Term>;

pub fn known_values(terms: &mut Terms, semantics: &Semantics, state: &[u64]) -> Values {
    let mut values = Values::new();
    for (id, cell) in semantics.model.cells().iter_enumerated() {
        let value = if cell.is_in_state() { semantics.layout.get(state, id) } else { cell.initial };
        values.push(terms.constant(value));
    }
    values
}

/// Any state that the types allow.
pub fn unknown_values(terms: &mut Terms, semantics: &Semantics) -> Values {
    let mut values = Values::new();
    for (id, cell) in semantics.model.cells().iter_enumerated() {
        values.push(if cell.is_in_state() {
            terms.unknown(Meaning::Cell(id), STATE_EPOCH, &cell.ty)
        } else {
            terms.constant(cell.initial)
        });
    }
    values
}

/// That `values` are those of `state`.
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
    /// A loop in it was not followed to its end, so `holds` may have missed a fault.
    pub overrun: Term,
}

pub fn check_invariant(terms: &mut Terms, semantics: &Semantics, values: &Values) -> InvariantCheck {
    let Some(invariant) = &semantics.model.invariant else { return InvariantCheck { holds: TRUE, overrun: FALSE } };
    let mut executor = Executor::new(terms, semantics, semantics.model.cells(), values);
    let holds = executor.holds_aside(invariant, true);
    InvariantCheck { holds, overrun: executor.log.overrun }
}
