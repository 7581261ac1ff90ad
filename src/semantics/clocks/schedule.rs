//! The earliest exact times at which a path can be taken.
//!
//! A clock's value is the time since its last reset, so guards and invariants bound differences of the steps' times.
//! A stopwatch's value is a sum of such differences.

use std::collections::BTreeMap;

use super::context::{ClockContext, ZoneMode};
use super::linear::{self, Moment, TimeConstraint};
use super::time::Time;
use super::{Bound, Clock, Constraint, Reset};
use crate::base::Map;
use crate::base::error::Result;
use crate::semantics::step::Step;
use crate::semantics::stepper::Stepper;

/// How far past a strict bound a time is put, unless the user says otherwise.
pub const USUAL_MARGIN: Time = Time(Time::TICKS_PER_UNIT / 10);

/// One time for each of `steps`, which follow the preamble; `None` if there are none. The margin shrinks where it must.
pub fn schedule(stepper: &mut Stepper, steps: &[Step], margin: Time) -> Result<Option<Vec<Time>>> {
    let semantics = stepper.semantics;
    let mut timeline = Timeline::default();
    let mut context = ClockContext::default();
    context.fill(stepper, &semantics.state_before_preamble(), ZoneMode::Reachability)?;
    for step in semantics.preamble.iter().chain(steps) {
        timeline.wait(&context);
        timeline.take(step);
        if !context.fill(stepper, &step.target, ZoneMode::Reachability)? {
            return Ok(None);
        }
        timeline.require(&context.invariant);
    }

    let tenth = |&margin: &i64| (margin > 1).then_some((margin / 10).max(1));
    let mut margins = std::iter::successors(Some(margin.0.max(1)), tenth);
    let times = margins.find_map(|margin| linear::solve(&timeline.system, timeline.now, margin));
    Ok(times.map(|times| times[1 + semantics.preamble.len()..].iter().map(|&ticks| Time(ticks)).collect()))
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
}

impl Timeline {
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

    fn take(&mut self, step: &Step) {
        self.require(&step.timing.guard);
        let after = |reset: &Reset| {
            let mut reading = match reset.source {
                0 => Reading { factors: vec![(self.now, -1)], ..Reading::default() },
                source => self.clocks.get(&source).cloned().unwrap_or_default(),
            };
            reading.offset += reset.offset;
            (reset.clock, reading)
        };
        let readings: Vec<(Clock, Reading)> = step.timing.resets.iter().map(after).collect();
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
