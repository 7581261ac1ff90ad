//! Linear constraints on the times of a path's steps, and the least times that meet them.
//!
//! Most bound the difference of two times, and longest paths solve those. Any others take linear programming.

use std::collections::BTreeSet;

use microlp::{ComparisonOp, OptimizationDirection, Problem};

use super::Bound;
use super::time::Time;

/// The number of a step, from 1. Moment 0 is the beginning of the test, at time 0.
pub type Moment = usize;

/// The sum of some moments' times, each with a factor, is within `bound`. Times are in ticks.
pub struct TimeConstraint {
    /// Moment 0 is never among them, as its time is 0.
    pub factors: Vec<(Moment, i64)>,
    pub bound: Bound,
}

/// `plus - minus <= limit`.
struct Difference {
    plus: Moment,
    minus: Moment,
    limit: i64,
}

impl TimeConstraint {
    /// The greatest sum that is allowed, if a strict bound must be kept by `margin`.
    fn limit(&self, margin: i64) -> i64 {
        if !self.bound.is_strict() {
            self.bound.value()
        } else if self.factors.is_empty() {
            // No time can move to keep a margin here.
            self.bound.value() - 1
        } else {
            self.bound.value() - margin
        }
    }

    fn as_difference(&self, margin: i64) -> Option<Difference> {
        let (plus, minus) = match self.factors[..] {
            [] => (0, 0),
            [(plus, 1)] => (plus, 0),
            [(minus, -1)] => (0, minus),
            [(plus, 1), (minus, -1)] | [(minus, -1), (plus, 1)] => (plus, minus),
            _ => return None,
        };
        Some(Difference { plus, minus, limit: self.limit(margin) })
    }

    fn is_met(&self, times: &[i64], margin: i64) -> bool {
        let sum: i128 =
            self.factors.iter().map(|&(moment, factor)| i128::from(factor) * i128::from(times[moment])).sum();
        sum <= i128::from(self.limit(margin))
    }
}

/// The earliest time for each moment up to `last`; `None` if the constraints have no solution.
pub fn solve(system: &[TimeConstraint], last: Moment, margin: i64) -> Option<Vec<i64>> {
    let are_met = |times: &[i64]| system.iter().all(|constraint| constraint.is_met(times, margin));
    let times = least_times(system.iter().filter_map(|constraint| constraint.as_difference(margin)), last)?;
    if are_met(&times) {
        return Some(times);
    }
    linear_program(system, last, margin).filter(|times| are_met(times))
}

/// By Bellman and Ford: each time that is set pushes others later.
fn least_times(differences: impl Iterator<Item = Difference>, last: Moment) -> Option<Vec<i64>> {
    let mut pushes: Vec<Vec<Difference>> = (0..=last).map(|_| Vec::new()).collect();
    for difference in differences {
        pushes[difference.plus].push(difference);
    }

    let mut times = vec![0_i64; last + 1];
    // The length of the chain of constraints that pushed each time. A chain longer than the moments has a cycle.
    let mut chains = vec![0; last + 1];
    let mut changed: BTreeSet<Moment> = (0..=last).collect();
    while let Some(moment) = changed.pop_first() {
        for &Difference { minus: pushed, limit, .. } in &pushes[moment] {
            let earliest = times[moment].checked_sub(limit)?;
            if earliest <= times[pushed] {
                continue;
            }
            if pushed == 0 || chains[moment] > last {
                return None;
            }
            times[pushed] = earliest;
            chains[pushed] = chains[moment] + 1;
            changed.insert(pushed);
        }
    }
    Some(times)
}

/// The times are rounded to ticks, so the caller must check them.
fn linear_program(system: &[TimeConstraint], last: Moment, margin: i64) -> Option<Vec<i64>> {
    let unit = Time::TICKS_PER_UNIT as f64;
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    let times: Vec<_> = (0..=last).map(|_| problem.add_var(1.0, (0.0, f64::INFINITY))).collect();
    for constraint in system.iter().filter(|constraint| !constraint.factors.is_empty()) {
        let sum: Vec<_> = constraint.factors.iter().map(|&(moment, factor)| (times[moment], factor as f64)).collect();
        problem.add_constraint(&sum[..], ComparisonOp::Le, constraint.limit(margin) as f64 / unit);
    }

    let solution = problem.solve().ok()?.into_solution().ok()?;
    Some(times.into_iter().map(|time| (solution[time] * unit).round() as i64).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_too_late_for_an_integer_are_no_solution() {
        let longest_wait = Bound::at_most(-i64::from(i32::MAX)).scaled(Time::TICKS_PER_UNIT);
        let after_the_wait =
            |moment| TimeConstraint { factors: vec![(moment - 1, 1), (moment, -1)], bound: longest_wait };
        let waits_up_to = |last| solve(&Vec::from_iter((2..=last).map(after_the_wait)), last, 1);
        assert!(waits_up_to(4_000).is_some());
        assert!(waits_up_to(5_000).is_none());
    }
}
