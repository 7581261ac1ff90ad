//! The earliest exact times at which a path can be taken.
//!
//! A clock's value is the time since its last reset, so guards and invariants bound differences of the steps' times,
//! and longest paths solve those. A stopwatch's value is a sum of delays, which takes linear programming.

use microlp::{ComparisonOp, OptimizationDirection, Problem};

use super::stay::{Purpose, Stay};
use super::time::Time;
use super::{Bound, Clock, Constraint};
use crate::base::Map;
use crate::base::error::Result;
use crate::semantics::step::Step;
use crate::semantics::stepper::Stepper;

/// How far past a strict bound a time is put, unless the user says otherwise.
pub const USUAL_MARGIN: Time = Time(Time::TICKS_PER_UNIT / 10);

/// The sum of some steps' times, each with a factor, is within `bound`. Time 0 is the beginning of the test.
struct Demand {
    factors: Vec<(usize, i64)>,
    bound: Bound,
}

/// A clock's value at the time `t` of the step at hand is `t` if it runs, plus the `factors` and `offset`.
#[derive(Clone, Default)]
struct Reading {
    factors: Vec<(usize, i64)>,
    offset: i64,
    is_stopped: bool,
}

#[derive(Default)]
struct Demands {
    all: Vec<Demand>,
    clocks: Map<Clock, Reading>,
}

impl Demands {
    fn add(&mut self, constraints: &[Constraint], now: usize) {
        for constraint in constraints {
            let (mut factors, mut offset): (Map<usize, i64>, i64) = Default::default();
            for (clock, sign) in
                [(constraint.left, 1), (constraint.right, -1)].into_iter().filter(|(clock, _)| *clock != 0)
            {
                let reading = self.clocks.entry(clock).or_default();
                let running = (!reading.is_stopped).then_some((now, 1));
                reading
                    .factors
                    .iter()
                    .copied()
                    .chain(running)
                    .for_each(|(step, factor)| *factors.entry(step).or_default() += sign * factor);
                offset += sign * reading.offset;
            }
            let mut factors: Vec<(usize, i64)> =
                factors.into_iter().filter(|&(step, factor)| step != 0 && factor != 0).collect();
            factors.sort_unstable();
            self.all.push(Demand {
                factors,
                bound: constraint.bound.plus(Bound::at_most(-offset)).scaled(Time::TICKS_PER_UNIT),
            });
        }
    }

    fn order(&mut self, earlier: usize, later: usize) {
        self.all.push(Demand {
            factors: [(earlier, 1), (later, -1)].into_iter().filter(|&(step, _)| step != 0).collect(),
            bound: Bound::ZERO,
        });
    }

    /// From the time `now` on, just these clocks stand still.
    fn stop(&mut self, stopped: &[Clock], now: usize) {
        stopped.iter().for_each(|&clock| _ = self.clocks.entry(clock).or_default());
        for (clock, reading) in
            self.clocks.iter_mut().filter(|(clock, reading)| stopped.contains(clock) != reading.is_stopped)
        {
            reading.is_stopped = stopped.contains(clock);
            reading.factors.push((now, if reading.is_stopped { 1 } else { -1 }));
        }
    }
}

/// One time for each of `steps`, which follow the preamble; `None` if there are none. The margin shrinks where it must.
pub fn schedule(stepper: &mut Stepper, steps: &[Step], margin: Time) -> Result<Option<Vec<Time>>> {
    let semantics = stepper.semantics;
    let (mut demands, mut stay) = (Demands::default(), Stay::default());
    stay.fill(stepper, &semantics.state_before_preamble(), Purpose::Reaching)?;
    for (now, step) in (1..).zip(semantics.preamble.iter().chain(steps)) {
        demands.stop(&stay.stopped, now - 1);
        demands.order(now - 1, now);
        if !stay.may_delay {
            demands.order(now, now - 1);
        }
        demands.add(&stay.invariant, now);
        demands.add(&step.timing.guard, now);
        for &(clock, offset) in &step.timing.resets {
            demands.clocks.insert(clock, Reading { factors: vec![(now, -1)], offset, is_stopped: false });
        }
        if !stay.fill(stepper, &step.target, Purpose::Reaching)? {
            return Ok(None);
        }
        demands.add(&stay.invariant, now);
    }
    let count = semantics.preamble.len() + steps.len();
    let mut margins =
        std::iter::successors(Some(margin.0.max(1)), |&margin| (margin > 1).then_some((margin / 10).max(1)));
    let times = margins.find_map(|margin| solve(&demands.all, count, margin));
    Ok(times.map(|times| times[1 + semantics.preamble.len()..].iter().map(|&ticks| Time(ticks)).collect()))
}

fn limit(demand: &Demand, margin: i64) -> i64 {
    demand.bound.value() - if demand.bound.is_strict() { if demand.factors.is_empty() { 1 } else { margin } } else { 0 }
}

fn solve(demands: &[Demand], count: usize, margin: i64) -> Option<Vec<i64>> {
    let as_difference = |demand: &Demand| match demand.factors[..] {
        [] => Some((0, 0)),
        [(step, 1)] => Some((step, 0)),
        [(step, -1)] => Some((0, step)),
        [(plus, 1), (minus, -1)] | [(minus, -1), (plus, 1)] => Some((plus, minus)),
        _ => None,
    };
    let differences: Vec<(usize, usize, i64)> = demands
        .iter()
        .filter_map(|demand| as_difference(demand).map(|(plus, minus)| (plus, minus, limit(demand, margin))))
        .collect();
    let is_met = |times: &Vec<i64>| {
        demands.iter().all(|demand| {
            demand.factors.iter().map(|&(step, factor)| factor * times[step]).sum::<i64>() <= limit(demand, margin)
        })
    };
    Some(least_times(&differences, count)?)
        .filter(is_met)
        .or_else(|| linear_program(demands, count, margin).filter(is_met))
}

/// The least times with `plus - minus <= limit` for each of `differences`, by Bellman and Ford.
fn least_times(differences: &[(usize, usize, i64)], count: usize) -> Option<Vec<i64>> {
    let mut pushes = vec![Vec::new(); count + 1];
    differences.iter().for_each(|&(plus, minus, limit)| pushes[plus].push((minus, limit)));
    // With each time goes the length of the chain of demands that pushed it there. A longer one has a cycle.
    let mut times = vec![(0, 0); count + 1];
    let mut changed: std::collections::BTreeSet<usize> = (0..=count).collect();
    while let Some(step) = changed.pop_first() {
        let (time, chain) = times[step];
        for &(pushed, limit) in
            pushes[step].iter().filter(|&&(pushed, limit)| time - limit > times[pushed].0).collect::<Vec<_>>()
        {
            if pushed == 0 || chain > count {
                return None;
            }
            times[pushed] = times[pushed].max((time - limit, chain + 1));
            changed.insert(pushed);
        }
    }
    Some(times.into_iter().map(|(time, _)| time).collect())
}

/// Rounded to ticks, so the caller checks the result.
fn linear_program(demands: &[Demand], count: usize, margin: i64) -> Option<Vec<i64>> {
    let unit = Time::TICKS_PER_UNIT as f64;
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    let times: Vec<_> = (0..=count).map(|_| problem.add_var(1.0, (0.0, f64::INFINITY))).collect();
    for demand in demands.iter().filter(|demand| !demand.factors.is_empty()) {
        let sum: Vec<_> = demand.factors.iter().map(|&(step, factor)| (times[step], factor as f64)).collect();
        problem.add_constraint(&sum[..], ComparisonOp::Le, limit(demand, margin) as f64 / unit);
    }
    let solution = problem.solve().ok()?.into_solution().ok()?;
    Some(times.into_iter().map(|time| (solution[time] * unit).round() as i64).collect())
}
