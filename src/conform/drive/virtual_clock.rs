//! Moves the time of a system that need not be waited for, and picks the moments at which it is told the time.
//!
//! A system that polls its clock acts only when it is told the time. So it is told just before, at and after each moment at
//! which the model changes its mind. What it does between two such moments is then as right or as wrong as at the second.

use std::time::Duration;

use super::clock::{self, MAX_VAIN_WAITS, Pace, Timekeeper};
use super::system::{self, System, Wait};
use crate::base::error::Result;
use crate::conform::monitor::outlook::Outlook;
use crate::formats::trace::write::Event;
use crate::semantics::clocks::span::Span;
use crate::semantics::clocks::time::Time;

const UNIT: i64 = Time::TICKS_PER_UNIT;
/// While a system may act, it is polled at each unit. Once that has lasted long, the gaps are this small a part of it.
const POLLS_PER_SPAN: i64 = 5_000;

pub struct VirtualClock {
    pace: Pace,
    /// In ticks since the test began.
    pub now: i64,
    /// What a clock that the system keeps showed when the test began.
    origin: f64,
    /// When the system says that its next timer is due, in ticks.
    next_due: Option<i64>,
    vain_waits: u32,
}

/// A time in units, as a system is told it.
///
/// Doubles cannot hold tenths, so `3600.1 - 0.1` need not be 3600. This gives the nearest multiple of 2^-20, which is less
/// than half a tick away. Sums and differences of those are exact, and they compare with whole numbers as the ticks do.
pub fn in_units(ticks: i64) -> f64 {
    const STEPS_PER_UNIT: f64 = (1 << 20) as f64;
    (ticks / UNIT) as f64 + (Time(ticks % UNIT).units() * STEPS_PER_UNIT).round() / STEPS_PER_UNIT
}

impl VirtualClock {
    pub fn start(system: &mut dyn System, pace: Pace) -> Result<Self> {
        let reading = if pace.timekeeper == Timekeeper::System { system.clock()? } else { None };
        let origin = reading.map_or(0.0, |reading| reading.now);
        Ok(VirtualClock { pace, now: 0, origin, next_due: None, vain_waits: 0 })
    }

    pub fn is_told(&self) -> bool {
        self.pace.timekeeper == Timekeeper::Tester
    }

    /// Lets time pass, and gives the outputs. A system that keeps the time stops at the first of them.
    pub fn advance(&mut self, system: &mut dyn System, to: i64) -> Result<Vec<Event>> {
        if self.is_told() { self.tell(system, to) } else { self.let_wait(system, to) }
    }

    fn tell(&mut self, system: &mut dyn System, to: i64) -> Result<Vec<Event>> {
        (self.now, self.next_due) = (to, None);
        let outputs = system.advance_to(in_units(to))?;
        if outputs.is_empty()
            && let Some(units) = system.next_due()?
        {
            let due = (units * UNIT as f64).round();
            if units.is_nan() || due < to as f64 {
                let message = format!("at time {}, the system says that its next timer is due at {units}", Time(to));
                return Err(
                    system::error(message).help("when it is told the time, it must fire all timers that are due")
                );
            }
            // A timer may be due a part of a tick from now.
            self.next_due = Some((due as i64).max(to + 1));
        }
        Ok(outputs)
    }

    fn let_wait(&mut self, system: &mut dyn System, to: i64) -> Result<Vec<Event>> {
        let (before, least) = (self.now, Duration::from_nanos(u64::from(to > self.now)));
        let outputs = system.outputs(Wait::AtMost(self.pace.length(to - before).max(least)))?;
        self.read(system)?;
        self.vain_waits = if outputs.is_empty() && self.now == before && to > before { self.vain_waits + 1 } else { 0 };
        if self.vain_waits > MAX_VAIN_WAITS { Err(clock::stands_still()) } else { Ok(outputs) }
    }

    /// To be called whenever a system that keeps the time has had the chance to move it.
    pub fn read(&mut self, system: &mut dyn System) -> Result<()> {
        if !self.is_told() {
            let shown = system.clock()?.map_or(f64::NAN, |reading| reading.now);
            self.now = self.now.max(clock::time_of(shown - self.origin, "time since the test began")?.0);
        }
        Ok(())
    }

    /// How far to go next on the way to `goal`.
    pub fn next_stop(&self, outlook: &Outlook, goal: i64) -> i64 {
        let moments = outlook.spans.iter().flat_map(|&span| self.moments(span)).chain(self.next_due);
        moments.filter(|&moment| self.is_told() && moment > self.now).fold(goal, i64::min)
    }

    fn moments(&self, span: Span) -> impl Iterator<Item = i64> {
        let (first, last) = (span.first() - self.pace.tolerance.0, span.last() + self.pace.tolerance.0);
        // A system that is a whole unit early is then seen to be just that.
        let edges = [span.opening() - UNIT, first - 1, first, last];

        // Its timers may count from the step before, or it may count whole units from the start.
        let gap = UNIT * ((self.now - first) / UNIT / POLLS_PER_SPAN).max(1);
        let polls = [span.opening(), 0].map(|start| self.now + gap - (self.now - start).rem_euclid(gap));
        let is_polled = self.next_due.is_none() && (first..last).contains(&self.now);
        edges.into_iter().chain(polls.into_iter().filter(move |_| is_polled))
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::testing::cases;

    #[test]
    fn told_times_compare_with_whole_numbers_as_their_ticks_do() {
        for mut random in cases(2_000) {
            let (start, units) = (random.random_range(0..1_000_000 * UNIT), random.random_range(1..10_000_000));
            assert_eq!(Time::from_units(in_units(start)), Some(Time(start)));
            for off in [-1, 0, 1] {
                let (then, now) = (in_units(start), in_units(start + units * UNIT + off));
                assert_eq!((now - then).total_cmp(&(units as f64)), off.cmp(&0));
                assert_eq!(now.total_cmp(&(then + units as f64)), off.cmp(&0));
            }
        }
    }
}
