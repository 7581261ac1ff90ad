//! Finds the variables that a path's conditions depend on. Their sum is what its boundaries minimise and maximise.

use std::collections::BTreeSet;

use crate::base::Map;
use crate::base::budget::Budget;
use crate::engines::sat::decider::Decider;
use crate::model::Model;
use crate::model::behaviours;
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{CellId, Role};
use crate::semantics::symbolic::{Meaning, STATE_EPOCH, Term, Terms};

/// A variable counts if it is harder than this to show that it does not matter.
const MOST_CONFLICTS: u64 = 200;

pub struct Measurer<'a> {
    model: &'a Model,
    decider: Decider,
    /// For each condition so far, the unknowns of the variables that it depends on.
    known: Map<Term, Vec<Term>>,
}

impl<'a> Measurer<'a> {
    pub fn new(model: &'a Model, budget: &Budget) -> Self {
        Measurer { model, decider: Decider::new(budget).with_conflict_limit(MOST_CONFLICTS), known: Map::default() }
    }

    pub fn measured(&mut self, terms: &mut Terms, conditions: &[Term]) -> Vec<CellId> {
        let mut found = BTreeSet::new();
        for &condition in conditions {
            if !self.known.contains_key(&condition) {
                let mut unknowns = terms.unknowns([condition]);
                unknowns.retain(|&unknown| self.matters(terms, unknown, condition));
                self.known.insert(condition, unknowns);
            }
            found.extend(&self.known[&condition]);
        }
        found.into_iter().filter_map(|unknown| terms.node(unknown).as_state_cell()).collect()
    }

    /// To be in the term is not enough: the condition of an `else if` has all that the branch before it may assign.
    fn matters(&mut self, terms: &mut Terms, unknown: Term, condition: Term) -> bool {
        let written = terms.node(unknown).as_state_cell().filter(|cell| !self.model.bookkeeping.contains(cell));
        let cell = written.map(|cell| &self.model.cells()[cell]);
        let Some(cell) = cell.filter(|cell| cell.role == Role::Variable && behaviours::is_summed(&cell.ty)) else {
            return false;
        };
        let other = terms.unknown(Meaning::Anything(unknown.0), STATE_EPOCH + 1, &cell.ty);
        let changed = terms.substitute(condition, &mut Map::from_iter([(unknown, other)]));
        let differs = terms.binary(Binary::NotEqual, condition, changed);
        self.decider.restart_if_bloated();
        !self.decider.solve(terms, &[differs]).is_no()
    }
}
