//! Integer variables, and a bit for each comparison of their sums. Branch and bound keeps the solutions whole.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included};

use super::simplex::Simplex;
use super::sum::{Sum, Variable};
use crate::base::Map;
use crate::engines::sat::circuit::{Bit, Circuit};

/// Branching need not end where the variables are wide.
const MOST_BRANCHINGS: usize = 60;
/// The simplex touches so many coefficients in the time of one propagation.
const WORK_PER_PROPAGATION: u64 = 4;
/// What the simplex may do in a query, for each conflict that is allowed.
const WORK_PER_CONFLICT: u64 = 500;

#[derive(Default)]
pub struct Integers {
    simplex: Simplex,
    /// Those that are no slack variables.
    variables: Vec<Variable>,
    slacks: Map<Sum, Variable>,
    /// For a variable and a number, the bit which says that it is at most that.
    bounds: BTreeMap<(Variable, i128), Bit>,
}

impl Integers {
    pub fn fresh(&mut self) -> Sum {
        let variable = self.simplex.variable();
        self.variables.push(variable);
        Sum::of(variable)
    }

    pub fn effort(&self) -> u64 {
        self.simplex.work / WORK_PER_PROPAGATION
    }

    /// Makes each later query end without a solution.
    pub fn give_up(&mut self) {
        self.simplex.has_overflowed = true;
    }

    /// The bit for `sum <= limit`. Multiples of one sum share a variable, and rounding the limit tightens it.
    pub fn at_most(&mut self, circuit: &mut Circuit, sum: &Sum, limit: i128) -> Bit {
        let limit = limit - sum.constant;
        let Some(&(first, coefficient)) = sum.parts.first() else { return circuit.constant(limit >= 0) };
        if sum.is_too_large() {
            self.give_up();
            return circuit.fresh();
        }
        let divisor = sum.divisor(0);
        let variable = if sum.parts.len() == 1 {
            first
        } else {
            let plain = sum.clone().reduced(divisor * coefficient.signum());
            *self.slacks.entry(plain).or_insert_with_key(|plain| self.simplex.slack(plain.clone()))
        };
        let limit = limit.div_euclid(divisor);
        if coefficient > 0 { self.bound(circuit, variable, limit) } else { !self.bound(circuit, variable, -limit - 1) }
    }

    pub fn is_zero(&mut self, circuit: &mut Circuit, sum: &Sum) -> Bit {
        let (at_most, is_less) = (self.at_most(circuit, sum, 0), self.at_most(circuit, sum, -1));
        circuit.and(at_most, !is_less)
    }

    fn bound(&mut self, circuit: &mut Circuit, variable: Variable, limit: i128) -> Bit {
        if let Some(&known) = self.bounds.get(&(variable, limit)) {
            return known;
        }
        // The SAT solver first tries a bit as false, which is thus to agree with the value 0.
        let bit = if limit >= 0 { !circuit.fresh() } else { circuit.fresh() };
        self.simplex.define(bit, variable, limit);

        let [least, own, greatest] = [i128::MIN, limit, i128::MAX].map(|limit| (variable, limit));
        if let Some((_, &tighter)) = self.bounds.range(least..own).next_back() {
            circuit.require(&[!tighter, bit]);
        }
        if let Some((_, &looser)) = self.bounds.range((Excluded(own), Included(greatest))).next() {
            circuit.require(&[!bit, looser]);
        }
        self.bounds.insert(own, bit);
        bit
    }

    /// Like `Circuit::is_satisfiable`.
    pub fn is_satisfiable(&mut self, circuit: &mut Circuit, assumed: &[Bit], conflicts: u64) -> Option<bool> {
        self.simplex.work_limit = self.simplex.work + WORK_PER_CONFLICT * conflicts;
        for _ in 0..MOST_BRANCHINGS {
            if !circuit.is_satisfiable_in(&mut self.simplex, assumed, conflicts)? {
                return Some(false);
            } else if self.simplex.has_given_up() {
                return None;
            }
            let Some(&fraction) = self.variables.iter().find(|&&own| !self.simplex.floor(own).1) else {
                return Some(true);
            };
            // Both values of the new bit exclude this solution.
            let (floor, _) = self.simplex.floor(fraction);
            self.at_most(circuit, &Sum::of(fraction).minus(&Sum { parts: Vec::new(), constant: floor }), 0);
        }
        None
    }

    /// The sum's value in the last solution.
    pub fn value(&self, sum: &Sum) -> i128 {
        let part = |&(variable, coefficient): &(Variable, i128)| coefficient * self.simplex.floor(variable).0;
        sum.constant + sum.parts.iter().map(part).sum::<i128>()
    }
}
