//! The runs that explain a test's events so far, whenever those happen.
//!
//! The times of events are known only when the test runs. So a zone here has a row for each of the model's clocks, and
//! after those a *stamp* for some recent events: a clock that tells the time since that event. What a zone says of its
//! stamps is then a condition that test code can check.

use serde::Serialize;

use crate::semantics::clocks::Bound;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::zone::{Origin, Zone};
use crate::semantics::layout::State;
use crate::semantics::step::Message;

/// The times at which all of its intervals hold.
pub type Window = Vec<Interval>;

/// Bounds on the time between two events. They are counted backwards: 0 is the one at hand, and 1 the one before it.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Interval {
    since: usize,
    until: usize,
    least: Time,
    most: Option<Time>,
}

impl Interval {
    /// The longest delay since the previous event that it names; 0 if it is about other events.
    pub fn longest_delay(&self) -> Time {
        if (self.since, self.until) == (1, 0) { self.most.unwrap_or(self.least) } else { Time::default() }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Run {
    pub state: State,
    /// The messages of the step under way that are still to come, the next one last.
    pub pending: Vec<Message>,
    pub zone: Zone,
}

impl Run {
    fn has_discrete_state_of(&self, other: &Run) -> bool {
        self.state == other.state && self.pending == other.pending
    }

    pub fn is_subsumed_by(&self, other: &Run) -> bool {
        self.has_discrete_state_of(other)
            && bounds(&self.zone).zip(bounds(&other.zone)).all(|(own, outer)| own <= outer)
    }
}

/// The runs at the moment of an event. A test's start counts as one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct History {
    /// Never empty.
    pub runs: Vec<Run>,
    /// The row of the first stamp, which is that of this very event.
    first_stamp: usize,
    /// For each stamp, the age of its event: 1 for the latest, 2 for the one before it, and so on.
    ages: Vec<usize>,
}

impl History {
    pub fn initial(state: State, clocks: usize) -> History {
        let zone = with_rows(&Zone::point(), std::iter::repeat_n(0, clocks + 2));
        History { runs: vec![Run { state, pending: Vec::new(), zone }], first_stamp: clocks + 1, ages: vec![1] }
    }

    pub fn stamp_count(&self) -> usize {
        self.ages.len()
    }

    fn stamp_rows(&self) -> std::ops::Range<usize> {
        self.first_stamp..self.first_stamp + self.ages.len()
    }

    /// The least zone around those of all runs.
    pub fn hull(&self) -> Zone {
        let mut loosest: Vec<Bound> = bounds(&self.runs[0].zone).collect();
        for run in &self.runs[1..] {
            loosest.iter_mut().zip(bounds(&run.zone)).for_each(|(loosest, own)| *loosest = own.max(*loosest));
        }
        let mut hull = Zone::default();
        hull.load(&loosest.iter().map(|bound| bound.0 as u64).collect::<Vec<_>>());
        hull
    }

    /// The times of the next event at which a run is in `zone`. What `known` says of earlier events is left out.
    pub fn window(&self, zone: &Zone, known: &Zone) -> Window {
        let stamps = || self.stamp_rows().zip(self.ages.iter().copied());
        let mut window = Window::new();
        for (older, since) in stamps() {
            for (newer, until) in [(0, 0)].into_iter().chain(stamps().filter(|&(row, _)| row < older)) {
                let between = |zone: &Zone| (zone.get(newer, older), zone.get(older, newer));
                let (below, above) = between(zone);
                let adds_up = |middle| {
                    let through = |from, to| zone.get(from, middle).plus(zone.get(middle, to));
                    (through(newer, older), through(older, newer)) == (below, above)
                };
                let is_redundant = match newer {
                    0 => (below, above) == (Bound::ZERO, Bound::NONE),
                    _ => (below, above) == between(known) || (newer + 1..older).any(adds_up),
                };
                if !is_redundant {
                    let most = (above != Bound::NONE).then(|| Time(ticks(above)));
                    window.push(Interval { since, until, least: Time(-ticks(below)), most });
                }
            }
        }
        window
    }

    /// The history after one more event, which each of `runs` has just shown. `is_active` tells the clocks that matter.
    pub fn extended(&self, runs: Vec<Run>, is_active: impl Fn(&Run, usize) -> bool) -> History {
        let stamped = |run: Run| {
            let clocks = (1..self.first_stamp).map(|clock| if is_active(&run, clock) { clock } else { 0 });
            let rows = [0].into_iter().chain(clocks).chain([0]).chain(self.stamp_rows());
            Run { zone: with_rows(&run.zone, rows), ..run }
        };
        let mut next = History {
            runs: runs.into_iter().map(stamped).collect(),
            first_stamp: self.first_stamp,
            ages: [1].into_iter().chain(self.ages.iter().map(|age| age + 1)).collect(),
        };

        next.merge_equivalent_runs();
        for row in next.stamp_rows().skip(1).rev() {
            next.drop_if_redundant(row);
        }
        next.runs.sort_unstable();
        next.runs.dedup();
        let all = next.runs.clone();
        next.runs.retain(|run| !all.iter().any(|other| run.is_subsumed_by(other) && run != other));
        next
    }

    /// Merges the runs if they share their discrete state, and the events' times fix every clock alike in all of them.
    fn merge_equivalent_runs(&mut self) {
        let hull = self.hull();
        let is_tied = |clock, stamp| hull.get(clock, stamp).plus(hull.get(stamp, clock)) == Bound::ZERO;
        if self.runs.iter().all(|run| run.has_discrete_state_of(&self.runs[0]))
            && (1..self.first_stamp).all(|clock| self.stamp_rows().any(|stamp| is_tied(clock, stamp)))
        {
            self.runs.truncate(1);
            self.runs[0].zone = hull;
        }
    }

    /// Drops a stamp if every run's bounds on it follow from the other stamps, through bounds that all runs share.
    fn drop_if_redundant(&mut self, stamp: usize) {
        let hull = self.hull();
        let rows = || (0..hull.size()).filter(|&row| row != stamp);
        let others = || self.stamp_rows().filter(|&row| row != stamp);
        let follows = |zone: &Zone, row| {
            others().any(|other| zone.get(row, other).plus(hull.get(other, stamp)) == zone.get(row, stamp))
                && others().any(|other| hull.get(stamp, other).plus(zone.get(other, row)) == zone.get(stamp, row))
        };
        if self.runs.iter().all(|run| rows().all(|row| follows(&run.zone, row))) {
            for run in &mut self.runs {
                run.zone = with_rows(&run.zone, rows());
            }
            self.ages.remove(stamp - self.first_stamp);
        }
    }
}

fn bounds(zone: &Zone) -> impl Iterator<Item = Bound> {
    zone.words().map(|word| Bound(word as i64))
}

/// The last tick that meets `bound`.
fn ticks(bound: Bound) -> i64 {
    bound.value().saturating_mul(Time::TICKS_PER_UNIT) - i64::from(bound.is_strict())
}

/// The zone whose rows are these of `old`.
fn with_rows(old: &Zone, rows: impl Iterator<Item = usize>) -> Zone {
    let mut zone = Zone::default();
    zone.rebuild(old, &rows.map(|row| Origin { row, offset: 0 }).collect::<Vec<_>>());
    zone
}
