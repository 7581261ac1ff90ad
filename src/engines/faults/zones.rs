//! Zones over the clocks of a faulty system, those of the model, and the time since the last stimulus. All are in ticks.

use super::moves::MoveClocks;
use crate::semantics::clocks::context::ClockContext;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::zone::{Origin, Zone};
use crate::semantics::clocks::{Bound, Clock, Constraint};

/// The row of the time since the last stimulus.
const TIMER: usize = 1;

/// Where one copy of the clocks lies in a zone.
#[derive(Clone, Copy)]
pub struct Side {
    /// The row of clock 1.
    first_row: usize,
    /// Each bound is wider by this much.
    slack: i64,
}

impl Side {
    /// Its rows come first, so a zone of the faulty system alone is a corner of the whole.
    pub const FAULTY: Side = Side { first_row: TIMER + 1, slack: 0 };

    pub fn model(clocks: u32, slack: i64) -> Side {
        Side { first_row: Side::FAULTY.first_row + clocks as usize, slack }
    }

    /// The faulty system's side, with the slack of this one.
    pub fn of_faulty(self) -> Side {
        Side { slack: self.slack, ..Side::FAULTY }
    }

    pub fn row(self, clock: Clock) -> usize {
        if clock == 0 { 0 } else { self.first_row + clock as usize - 1 }
    }

    /// The part of `zone` that meets all `constraints`.
    pub fn within<'c>(self, zone: &Zone, constraints: impl IntoIterator<Item = &'c Constraint>) -> Option<Zone> {
        let mut part = zone.clone();
        let meets = |&Constraint { left, right, bound }: &Constraint| {
            let bound = bound.scaled(Time::TICKS_PER_UNIT).plus(Bound::at_most(self.slack));
            part.constrain(self.row(left), self.row(right), bound)
        };
        constraints.into_iter().all(meets).then_some(part)
    }

    /// The parts of `zone` in which a move can be made. An `is_overdue` system no longer heeds invariants.
    pub fn enabling(self, zone: &Zone, clocks: &MoveClocks, is_overdue: bool) -> Vec<Zone> {
        let arrival = clocks.arrival.iter().filter(|_| !is_overdue);
        let mut parts = Vec::from_iter(self.within(zone, clocks.guard.iter().chain(arrival)));
        // Slack must only add to what the model can do, so it does not widen where a move loses.
        let losing = Side { slack: -self.slack, ..self };
        for other in &clocks.yields_to {
            let excepted = Vec::from_iter(other.except.iter().filter_map(|guard| self.within(zone, guard)));
            let lost = without(Vec::from_iter(losing.within(zone, &other.guard)), &excepted);
            parts = without(parts, &lost);
        }
        parts
    }

    pub fn after_resets(self, zone: &Zone, clocks: &MoveClocks) -> Zone {
        let mut origins = unchanged(zone.size());
        for reset in &clocks.resets {
            origins[self.row(reset.clock)] =
                Origin { row: self.row(reset.source), offset: reset.offset * Time::TICKS_PER_UNIT };
        }
        rebuilt(zone, &origins)
    }

    pub fn stopped_rows(self, context: &ClockContext) -> impl Iterator<Item = usize> {
        context.stopped.iter().map(move |&clock| self.row(clock))
    }

    /// The parts of `zone` in which no more time can pass.
    pub fn at_deadline(self, zone: &Zone, context: &ClockContext) -> Vec<Zone> {
        if !context.may_delay {
            return vec![zone.clone()];
        }
        let is_deadline = |limit: &&Constraint| limit.right == 0 && !context.stopped.contains(&limit.left);
        let last_instant = |limit: &Constraint| {
            let ticks = limit.bound.value() * Time::TICKS_PER_UNIT + self.slack - i64::from(limit.bound.is_strict());
            let mut part = zone.clone();
            part.constrain(0, self.row(limit.left), Bound::at_most(-ticks)).then_some(part)
        };
        context.invariant.iter().filter(is_deadline).filter_map(last_instant).collect()
    }
}

fn unchanged(rows: usize) -> Vec<Origin> {
    (0..rows).map(|row| Origin { row, offset: 0 }).collect()
}

fn rebuilt(zone: &Zone, origins: &[Origin]) -> Zone {
    let mut next = Zone::default();
    next.rebuild(zone, origins);
    next
}

/// The zone in which this many clocks and the timer are all zero.
pub fn zero(clocks: u32) -> Zone {
    rebuilt(&Zone::point(), &vec![Origin { row: 0, offset: 0 }; TIMER + 1 + clocks as usize])
}

/// What `zone` says of the timer and of the faulty system, which has this many `clocks`.
pub fn of_faulty_side(zone: &Zone, clocks: u32) -> Zone {
    rebuilt(zone, &unchanged(Side::FAULTY.first_row + clocks as usize))
}

/// The part of `zone` in which the timer is at most `latest`, or else below it.
pub fn until(mut zone: Zone, latest: Bound) -> Option<Zone> {
    zone.constrain(TIMER, 0, latest).then_some(zone)
}

/// The part of `zone` in which the timer is at least `ticks`.
pub fn from(mut zone: Zone, ticks: i64) -> Option<Zone> {
    zone.constrain(0, TIMER, Bound::at_most(-ticks)).then_some(zone)
}

pub fn with_timer_reset(zone: &Zone) -> Zone {
    let mut origins = unchanged(zone.size());
    origins[TIMER].row = 0;
    rebuilt(zone, &origins)
}

/// The parts of `zones` that lie in none of `others`.
pub fn without(mut zones: Vec<Zone>, others: &[Zone]) -> Vec<Zone> {
    for other in others {
        zones = zones.into_iter().flat_map(|zone| zone.without(other)).collect();
    }
    zones
}
