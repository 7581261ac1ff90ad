//! Existential quantifier elimination by counterexample-guided instantiation.
//!
//! The result is a disjunction of instances of the condition. The solver is asked for a solution that the instances so
//! far miss, and that solution suggests the next instances, until there is none.

use super::{Animator, too_hard};
use crate::base::Map;
use crate::base::error::Result;
use crate::model::lang::operators::Binary;
use crate::model::lang::types::Interval;
use crate::semantics::symbolic::{Assignment, FALSE, Node, Term};

/// Each round rules out at least one valuation, so a condition with no more valuations than this is always settled.
const MAX_ROUNDS: usize = 256;

impl Animator<'_> {
    /// A term without `unknowns` that, wherever `given` holds, is true exactly if `condition` holds for some values of
    /// them.
    pub(super) fn exists(&mut self, unknowns: &[Term], condition: Term, given: &[Term]) -> Result<Term> {
        self.exists_within(MAX_ROUNDS, unknowns, condition, given)?.ok_or_else(too_hard)
    }

    /// Like `exists`, but `None` if that takes more than so many `rounds`.
    pub(super) fn exists_within(
        &mut self,
        rounds: usize,
        unknowns: &[Term],
        condition: Term,
        given: &[Term],
    ) -> Result<Option<Term>> {
        if unknowns.is_empty() {
            return Ok(Some(condition));
        }
        let mut found = FALSE;
        for _ in 0..=rounds {
            let is_missed = self.terms.and_not(condition, found);
            let Some(solution) = self.solve(&[given, &[is_missed]].concat())? else { return Ok(Some(found)) };
            let instances = self.for_likely_values(condition, unknowns, solution);
            found = self.terms.or(found, instances);
        }
        Ok(None)
    }

    /// An under-approximation of `exists`: the disjunction of `condition` for the values of `solution`, for the ends of
    /// the unknowns' ranges, and for whatever the condition compares an unknown with.
    pub(super) fn for_likely_values(&mut self, condition: Term, unknowns: &[Term], mut solution: Assignment) -> Term {
        let mut usual: Map<Term, Term> = Map::default();
        for &unknown in unknowns {
            let value = solution.value(&self.terms, unknown);
            usual.insert(unknown, self.terms.constant(value));
        }

        let mut instances = Vec::new();
        // Where several unknowns must each equal something, they have to change together.
        let mut as_in_solution = usual.clone();
        for (unknown, value) in self.likely_values(condition, unknowns) {
            let mut varied = usual.clone();
            varied.insert(unknown, value);
            instances.push(self.terms.substitute(condition, &mut varied));
            if solution.value(&self.terms, value) == solution.value(&self.terms, unknown) {
                as_in_solution.insert(unknown, value);
            }
        }
        instances.extend([usual, as_in_solution].map(|mut values| self.terms.substitute(condition, &mut values)));
        self.terms.any(instances)
    }

    /// Pairs of an unknown and a term to try for it. Each term is within that unknown's range for all values of the
    /// others.
    fn likely_values(&mut self, condition: Term, unknowns: &[Term]) -> Vec<(Term, Term)> {
        let mut values = Vec::new();
        for &unknown in unknowns {
            let bounds = self.terms.bounds(unknown);
            values.extend([bounds.low, bounds.high].map(|end| (unknown, self.terms.constant(end))));
        }
        for (unknown, value) in self.compared_values(condition, unknowns) {
            values.push((unknown, self.within_bounds(value, self.terms.bounds(unknown))));
        }
        values
    }

    /// Pairs of an unknown and a term at which one of the comparisons in `condition` changes its outcome.
    pub(super) fn compared_values(&mut self, condition: Term, unknowns: &[Term]) -> Vec<(Term, Term)> {
        let mut values = Vec::new();
        for term in self.terms.subterms([condition], |_| false) {
            let Node::Binary(operator @ (Binary::Equal | Binary::Less), left, right) = self.terms.node(term) else {
                continue;
            };
            for (side, other, beside) in [(left, right, -1), (right, left, 1)] {
                let Some((unknown, value)) = self.isolate(side, other, unknowns) else { continue };
                values.push((unknown, value));
                if operator == Binary::Less {
                    values.push((unknown, self.terms.compare(Binary::Add, value, beside)));
                }
            }
        }
        values
    }

    /// Solves `side == other` for the one of `unknowns` in `side`, if only sums and differences are in the way.
    pub(super) fn isolate(&mut self, mut side: Term, mut other: Term, unknowns: &[Term]) -> Option<(Term, Term)> {
        let terms = &mut self.terms;
        while !unknowns.contains(&side) {
            let has_one = |term| terms.unknowns([term]).iter().any(|inner| unknowns.contains(inner));
            (side, other) = match terms.node(side) {
                Node::Narrowed(inner, _) => (inner, other),
                Node::Binary(Binary::Add, left, right) if has_one(left) => {
                    (left, terms.binary(Binary::Subtract, other, right))
                }
                Node::Binary(Binary::Add, left, right) => (right, terms.binary(Binary::Subtract, other, left)),
                Node::Binary(Binary::Subtract, left, right) if has_one(left) => {
                    (left, terms.binary(Binary::Add, other, right))
                }
                Node::Binary(Binary::Subtract, left, right) => (right, terms.binary(Binary::Subtract, left, other)),
                _ => return None,
            };
        }
        // The term may come from code that would not have run, so it must be total.
        let value = terms.made_total(other, &mut Map::default());
        terms.unknowns([value]).iter().all(|inner| !unknowns.contains(inner)).then_some((side, value))
    }

    /// `value` where it is within `bounds`, and their least elsewhere.
    pub(super) fn within_bounds(&mut self, value: Term, bounds: Interval) -> Term {
        if bounds.includes(self.terms.bounds(value)) {
            return value;
        }
        let (is_within, least) = (self.terms.within(value, bounds), self.terms.constant(bounds.low));
        let clamped = self.terms.choice(is_within, value, least);
        self.terms.narrowed(clamped, bounds)
    }
}
