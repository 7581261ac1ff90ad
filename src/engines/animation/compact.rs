//! Keeps a store small: by exact simplification where possible, and otherwise by over- and under-approximation.

use super::{Animator, SymbolicStore};
use crate::base::error::Result;
use crate::base::{Map, OrderedSet, Set};
use crate::engines::sat::decider::Answer;
use crate::model::lang::operators::Binary;
use crate::semantics::layout::State;
use crate::semantics::symbolic::{Meaning, TRUE, Term};

/// A store with more constraints, or with a value of more subterms, is too large to go on with exactly.
const MAX_CONSTRAINTS: usize = 200;
const MAX_SUBTERMS: usize = 400;
/// Only so many of the newest unknowns are tried for elimination. The older ones have been tried before.
const MAX_ELIMINATED_UNKNOWNS: usize = 4;

impl Animator<'_> {
    /// Moves each cell that the constraints leave only one value from `store` into `state`.
    pub fn propagate_constants(&mut self, state: &mut State, store: &mut SymbolicStore) -> Result<()> {
        let Some(mut solution) = self.solve(&store.constraints)? else { return Ok(()) };
        let watched =
            self.terms.unknowns(store.values()).into_iter().chain(store.cells.iter().map(|&(_, value)| value));
        let mut decided: Vec<(Term, i64)> = watched.map(|term| (term, solution.value(&self.terms, term))).collect();
        while !decided.is_empty() {
            let differences: Vec<Term> =
                decided.iter().map(|&(term, value)| self.terms.compare(Binary::NotEqual, term, value)).collect();
            match self.decider.solve_any(&self.terms, &store.constraints, &differences) {
                Answer::Yes(mut other) => decided.retain(|&(term, value)| other.value(&self.terms, term) == value),
                Answer::No => break,
                Answer::Unknown => return Ok(()),
            }
        }

        let mut known: Map<Term, Term> =
            decided.into_iter().map(|(term, value)| (term, self.terms.constant(value))).collect();
        for value in store.cells.iter_mut().map(|(_, value)| value).chain(store.pending.iter_mut().flatten()) {
            *value = self.terms.substitute(*value, &mut known);
        }
        for &(cell, value) in &store.cells {
            if let Some(constant) = self.terms.as_constant(value) {
                self.semantics.layout.fields[cell].set(state, constant);
            }
        }
        store.cells.retain(|&(_, value)| self.terms.as_constant(value).is_none());
        Ok(())
    }

    /// Drops the constraints that do not restrict the values which are still unknown.
    pub fn project_constraints(&mut self, store: &mut SymbolicStore) -> Result<()> {
        let open: Set<Term> = self.terms.unknowns(store.values()).into_iter().collect();
        self.keep_connected(&mut store.constraints, open.clone());
        let mut gone = self.terms.unknowns(store.constraints.iter().copied());
        gone.retain(|unknown| !open.contains(unknown));
        for &unknown in gone.iter().rev().take(MAX_ELIMINATED_UNKNOWNS) {
            self.eliminate(&mut store.constraints, unknown)?;
        }
        Ok(())
    }

    fn is_large_value(&self, value: Term) -> bool {
        self.terms.subterms([value], |_| false).len() > MAX_SUBTERMS
    }

    pub fn is_oversized(&self, store: &SymbolicStore) -> bool {
        store.constraints.len() > MAX_CONSTRAINTS || store.cells.iter().any(|&(_, value)| self.is_large_value(value))
    }

    /// Replaces large values by fresh unknowns and drops the oldest constraints, so the store stands for more runs.
    pub fn over_approximate(&mut self, store: &mut SymbolicStore) -> Result<()> {
        let epoch = self.free_epoch(store);
        for (cell, value) in &mut store.cells {
            let ty = &self.semantics.model.cells()[*cell].ty;
            *value = if self.is_large_value(*value) {
                self.terms.unknown(Meaning::Cell(*cell), epoch, ty)
            } else {
                // It must stay within its range once the constraints that kept it there are gone.
                let total = self.terms.made_total(*value, &mut Map::default());
                self.within_bounds(total, ty.bounds())
            };
        }
        store.constraints.drain(..store.constraints.len().saturating_sub(MAX_CONSTRAINTS / 2));
        let mut known = Map::default();
        for constraint in &mut store.constraints {
            *constraint = self.terms.made_total(*constraint, &mut known);
        }
        self.project_constraints(store)
    }

    /// Fixes the older unknowns at the values of one solution, so the store stands for only some of its runs.
    pub fn under_approximate(&mut self, store: &mut SymbolicStore) -> Result<()> {
        let Some(mut solution) = self.solve(&store.constraints)? else { return Ok(()) };
        let mut by_age = OrderedSet::default();
        for term in store.constraints.iter().copied().chain(store.values()) {
            by_age.extend(self.terms.unknowns([term]));
        }

        let mut fixed = 0;
        while fixed < by_age.len() && (fixed == 0 || self.is_oversized(store)) {
            fixed += (by_age.len() - fixed).div_ceil(2);
            let mut known = Map::default();
            for &unknown in &by_age[..fixed] {
                let value = solution.value(&self.terms, unknown);
                known.insert(unknown, self.terms.constant(value));
            }
            for term in store.cells.iter_mut().map(|(_, value)| value).chain(&mut store.constraints) {
                *term = self.terms.substitute(*term, &mut known);
            }
            store.constraints.retain(|&constraint| constraint != TRUE);
        }
        Ok(())
    }

    /// Keeps the constraints that are linked to the unknowns in `reached`, directly or through other constraints.
    pub(super) fn keep_connected(&self, constraints: &mut Vec<Term>, mut reached: Set<Term>) {
        let mut unreached: Vec<(Term, Vec<Term>)> =
            constraints.iter().map(|&constraint| (constraint, self.terms.unknowns([constraint]))).collect();
        while let Some(next) =
            unreached.iter().position(|(_, unknowns)| unknowns.iter().any(|unknown| reached.contains(unknown)))
        {
            reached.extend(unreached.swap_remove(next).1);
        }
        constraints.retain(|constraint| unreached.iter().all(|(dropped, _)| dropped != constraint));
    }

    /// Drops the constraints on `unknown` if some value of it meets them whatever the other unknowns are.
    fn eliminate(&mut self, constraints: &mut Vec<Term>, unknown: Term) -> Result<()> {
        let (own, mut others): (Vec<Term>, Vec<Term>) =
            constraints.iter().partition(|&&constraint| self.terms.unknowns([constraint]).contains(&unknown));
        let Some(solution) = self.solve(constraints)? else { return Ok(()) };
        let condition = self.terms.all(own);
        let can_be_met = self.for_likely_values(condition, &[unknown], solution);
        others.push(self.terms.not(can_be_met));
        if self.decider.solve(&self.terms, &others).is_no() {
            others.pop();
            *constraints = others;
        }
        Ok(())
    }
}
