//! The values of the clocks along a run, as far as the events up to each step tell them.
//!
//! A zone does not follow a clock past the greatest number that it is compared with. So whenever a clock has one value
//! at a known time, this notes when it was zero, and counts on from there.

use crate::conform::monitor::retrace::Move;
use crate::semantics::clocks::context::TEST_CLOCK;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::clocks::{Bound, Clock};
use crate::semantics::zone_graph::ZoneGraph;

/// Each clock, with the time in ticks at which it was zero.
pub struct ClockReader(Vec<(Clock, Option<i64>)>);

impl ClockReader {
    pub fn new(clocks: impl Iterator<Item = Clock>) -> Self {
        ClockReader(clocks.map(|clock| (clock, None)).collect())
    }

    /// Takes the next move of the run, and gives a text for each clock.
    pub fn values_after(&mut self, Move { step, state, zone, .. }: &Move, graph: &mut ZoneGraph) -> Vec<String> {
        let context = self.0.first().and_then(|_| graph.known_context(state).ok());
        let row = |clock| context.as_ref()?.row(clock);
        let now = row(TEST_CLOCK).and_then(|row| only_value(zone, row));
        let read = |(clock, zero_at): &mut (Clock, Option<i64>)| {
            let is_reset = step.iter().flat_map(|step| &step.timing.resets).any(|reset| reset.clock == *clock);
            let earlier = zero_at.take().filter(|_| !is_reset);
            let Some(row) = row(*clock) else { return "not in use".to_owned() };
            let value = only_value(zone, row).or(now.zip(earlier).map(|(now, zero_at)| now - zero_at));
            if context.as_ref().is_some_and(|context| !context.stopped.contains(clock)) {
                *zero_at = now.zip(value).map(|(now, value)| now - value).or(earlier);
            }
            value.map_or_else(|| range(zone, row), |value| Time(value).to_string())
        };
        self.0.iter_mut().map(read).collect()
    }
}

fn only_value(zone: &Zone, row: usize) -> Option<i64> {
    let least = -zone.get(0, row).value();
    (zone.get(row, 0) == Bound::at_most(least)).then_some(least)
}

fn range(zone: &Zone, row: usize) -> String {
    let least = Time(-zone.get(0, row).value());
    match zone.get(row, 0) {
        Bound::NONE => format!("{least} or more"),
        greatest => format!("{least} to {}", Time(greatest.value())),
    }
}
