//! The earliest exact times at which a path can be taken.
//!
//! A clock's value is the time since its last reset, so guards and invariants bound differences of the steps' times.
//! Longest paths solve those. A stopwatch's value is a sum of such differences, which takes linear programming.

use std::collections::{BTreeMap, BTreeSet};

use microlp::{ComparisonOp, OptimizationDirection, Problem};

use super::context::{ClockContext, ZoneMode};
use super::time::Time;
use super::{Bound, Clock, Constraint, Reset, Timing};
use crate::base::Map;
use crate::base::error::Result;
use crate::semantics::step::Step;
use crate::semantics::stepper::Stepper;

/// How far past a strict bound a time is put, unless the user says otherwise.
pub const USUAL_MARGIN: Time = Time(Time::TICKS_PER_UNIT / 10);

/// One time for each of `steps`, which follow the preamble; `None` if there are none. The margin shrinks where it must.
pub fn schedule(stepper: &mut Stepper, steps: &[Step], margin: Time) -> Result<Option<Vec<Time>>> {
    schedule_with(stepper, steps, None, margin)
}

/// After this many steps, the system must be able to stay as it is through this time.
#[derive(Clone, Copy)]
pub struct Pause {
    pub after: usize,
    pub until: Time,
}

/// Like `schedule`. A step that has a time keeps it.
pub fn schedule_with(
    stepper: &mut Stepper,
    steps: &[Step],
    pause: Option<Pause>,
    margin: Time,
) -> Result<Option<Vec<Time>>> {
    let semantics = stepper.semantics;
    let mut timeline = Timeline::default();
    let mut context = ClockContext::default();
    context.fill(stepper, &semantics.state_before_preamble(), ZoneMode::Reachability)?;
    let mut moments = Vec::new();
    let pause_after = |timeline: &mut Timeline, context: &ClockContext, taken: usize| {
        if let Some(pause) = pause.filter(|pause| semantics.preamble.len() + pause.after == taken) {
            timeline.wait(context);
            timeline.fix(Time(pause.until.0 + 1));
        }
    };
    for step in semantics.preamble.iter().chain(steps) {
        pause_after(&mut timeline, &context, moments.len());
        timeline.wait(&context);
        timeline.wish_for_ends(step, &context);
        timeline.take(&step.whole_timing());
        moments.push(timeline.now);
        if !context.fill(stepper, &step.target, ZoneMode::Reachability)? {
            return Ok(None);
        }
        timeline.require(&context.invariant);
    }
    pause_after(&mut timeline, &context, moments.len());

    let tenth = |&margin: &i64| (margin > 1).then_some((margin / 10).max(1));
    let mut margins = std::iter::successors(Some(margin.0.max(1)), tenth);
    let times = margins.find_map(|margin| timeline.times(margin));
    Ok(times.map(|times| moments[semantics.preamble.len()..].iter().map(|&moment| Time(times[moment])).collect()))
}

/// A clock's value at the time `t` of the step at hand is `t` if it runs, plus the `factors` and `offset`.
#[derive(Clone, Default)]
struct Reading {
    factors: Vec<(Moment, i64)>,
    offset: i64,
    is_stopped: bool,
}

/// The constraints that a path puts on the times of its steps, up to the current one.
#[derive(Default)]
struct Timeline {
    now: Moment,
    clocks: Map<Clock, Reading>,
    system: Vec<TimeConstraint>,
    /// Positions in `system` of the strict bounds that their steps should come just before.
    wishes: Vec<usize>,
}

impl Timeline {
    /// The earliest times that grant all wishes or, if there are no such, the earliest of all.
    fn times(&self, margin: i64) -> Option<Vec<i64>> {
        let granted = |&position: &usize| {
            let strict = &self.system[position];
            let factors = strict.factors.iter().map(|&(moment, factor)| (moment, -factor)).collect();
            TimeConstraint { factors, bound: Bound::at_most(-strict.limit(margin)) }
        };
        let with_wishes = || Vec::from_iter(self.system.iter().cloned().chain(self.wishes.iter().map(granted)));
        let wished = (!self.wishes.is_empty()).then(|| solve(&with_wishes(), self.now, margin)).flatten();
        wished.or_else(|| solve(&self.system, self.now, margin))
    }

    /// Zones cannot say "just before 5", so a criterion asks for the last unit before a strict bound of the model. The
    /// step then belongs at the end of that unit. Call this before its resets.
    fn wish_for_ends(&mut self, step: &Step, context: &ClockContext) {
        let Some(demand) = step.choice[0].demand() else { return };
        let of_model = || step.timing.guard.iter().chain(&context.invariant);
        for end in of_model().filter(|end| end.left != 0 && end.bound.is_strict()) {
            let last_unit = Constraint { bound: Bound::below(1 - end.bound.value()), ..end.negated() };
            if demand.guard.contains(&last_unit) {
                self.wishes.push(self.system.len());
                self.require(&[*end]);
            }
        }
    }

    /// Moves on to the next moment, after a delay that `context` allows.
    fn wait(&mut self, context: &ClockContext) {
        self.stop_only(&context.stopped);
        let before = self.now;
        self.now += 1;

        self.order(before, self.now);
        if !context.may_delay {
            self.order(self.now, before);
        }
        self.require(&context.invariant);
    }

    /// Puts the current moment at `time`.
    fn fix(&mut self, time: Time) {
        self.add([(self.now, 1)], Bound::at_most(time.0));
        self.add([(self.now, -1)], Bound::at_most(-time.0));
    }

    fn take(&mut self, timing: &Timing) {
        timing.at.into_iter().for_each(|time| self.fix(time));
        self.require(&timing.guard);
        let after = |reset: &Reset| {
            let mut reading = match reset.source {
                0 => Reading { factors: vec![(self.now, -1)], ..Reading::default() },
                source => self.clocks.get(&source).cloned().unwrap_or_default(),
            };
            reading.offset += reset.offset;
            (reset.clock, reading)
        };
        let readings: Vec<(Clock, Reading)> = timing.resets.iter().map(after).collect();
        self.clocks.extend(readings);
    }

    /// From now on, just these clocks stand still.
    fn stop_only(&mut self, stopped: &[Clock]) {
        for &clock in stopped {
            self.clocks.entry(clock).or_default();
        }
        for (clock, reading) in &mut self.clocks {
            let is_stopped = stopped.contains(clock);
            if is_stopped != reading.is_stopped {
                reading.is_stopped = is_stopped;
                reading.factors.push((self.now, if is_stopped { 1 } else { -1 }));
            }
        }
    }

    fn order(&mut self, earlier: Moment, later: Moment) {
        self.add([(earlier, 1), (later, -1)], Bound::ZERO);
    }

    /// Requires the clocks to meet `constraints` at the current moment.
    fn require(&mut self, constraints: &[Constraint]) {
        for constraint in constraints {
            let mut factors: BTreeMap<Moment, i64> = BTreeMap::new();
            let mut offset = 0;
            for (clock, sign) in [(constraint.left, 1), (constraint.right, -1)] {
                if clock == 0 {
                    continue;
                }
                let reading = self.clocks.entry(clock).or_default();
                let running = (!reading.is_stopped).then_some((self.now, 1));
                for (moment, factor) in reading.factors.iter().copied().chain(running) {
                    *factors.entry(moment).or_default() += sign * factor;
                }
                offset += sign * reading.offset;
            }
            self.add(factors, constraint.bound.plus(Bound::at_most(-offset)).scaled(Time::TICKS_PER_UNIT));
        }
    }

    fn add(&mut self, factors: impl IntoIterator<Item = (Moment, i64)>, bound: Bound) {
        let factors = factors.into_iter().filter(|&(moment, factor)| moment != 0 && factor != 0).collect();
        self.system.push(TimeConstraint { factors, bound });
    }
}

/// The number of a step, from 1. Moment 0 is the beginning of the test, at time 0.
type Moment = usize;

/// The sum of some moments' times, each with a factor, is within `bound`. Times are in ticks.
#[derive(Clone)]
struct TimeConstraint {
    /// Moment 0 is never among them, as its time is 0.
    factors: Vec<(Moment, i64)>,
    bound: Bound,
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
fn solve(system: &[TimeConstraint], last: Moment, margin: i64) -> Option<Vec<i64>> {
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
