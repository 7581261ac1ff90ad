//! The tester's one timer. Setting it to 0 at each event makes any model deterministic, as Krichen and Tripakis showed,
//! but forgets where in its window the event came. So the timer runs on wherever only that keeps all that is known.

use std::collections::BTreeSet;

use super::{Closed, Exactness, Move, Offer, View};
use crate::base::Map;
use crate::base::error::Result;
use crate::conform::monitor::diagnosis::{Unexplained, diagnose};
use crate::conform::monitor::runs::{Gains, Run, Runs};
use crate::conform::purpose::case::Label;
use crate::conform::purpose::window::Window;
use crate::formats::trace::observation::{self, Observation, Sign};
use crate::semantics::Semantics;
use crate::semantics::clocks::lu_bounds::{ClockBounds, UNLIMITED};
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::zone::{Origin, Zone};

/// One unit more than the greatest bound on any clock.
pub fn patience(semantics: &Semantics) -> Time {
    let ClockBounds { by_location, everywhere, of_observers, .. } = &*semantics.clock_bounds;
    let bounds = by_location.iter().flatten().chain(everywhere).chain(of_observers);
    let greatest = bounds.flat_map(|(_, lu)| [lu.lower, lu.upper]).filter(|&bound| bound < UNLIMITED).max();
    Time((greatest.unwrap_or_default().max(0) + 1) * Time::TICKS_PER_UNIT)
}

pub fn silence_at(time: Time) -> Observation {
    let window = Some(observation::Window { time, tolerance: Time::default() });
    Observation { window, ..Observation::new(Sign::Quiet, String::new()) }
}

impl View<'_> {
    /// The window of each of `runs`.
    pub fn windows(&self, runs: &Runs) -> Vec<Window> {
        if self.is_timed() { runs.iter().map(Window::of).collect() } else { vec![Window::ALWAYS] }
    }

    /// The windows in which there are `runs` while the tester is `listening`. Each has the same runs throughout, and lies
    /// inside or outside each of `cuts`.
    pub fn pieces(&self, runs: &Runs, listening: Window, cuts: impl Iterator<Item = Window>) -> Vec<Window> {
        let own = self.windows(runs);
        let mut pieces = listening.cut_by(own.iter().copied().chain(cuts));
        pieces.retain(|&piece| own.iter().any(|window| window.includes(piece)));
        pieces
    }

    /// The times of those `inputs` before which the tester listens.
    pub(super) fn sending_times(&self, closed: &Closed, inputs: &[Offer]) -> BTreeSet<Time> {
        let times = inputs.iter().map(|input| input.step.label.time());
        times.filter(|&time| time > closed.entry.start().time).collect()
    }

    /// Whether some run can be silent through `time`.
    fn outlasts(&self, closed: &Closed, time: Time) -> bool {
        Window::around(&closed.runs).goes_past(time.max(closed.entry.start().time))
    }

    pub(super) fn timeouts(&mut self, closed: &Closed, time: Time) -> Result<Vec<Move>> {
        if !self.outlasts(closed, time) {
            return Ok(vec![self.deadline(closed)?]);
        }
        let mut silent = closed.entry.delayed_to(time).part_of(&closed.runs);
        silent.0.retain(|run, _| !run.has_pending_output());
        let silent = self.tracker.show_silence(silent)?;
        self.cases(closed, Label::timeout(time), &silent)
    }

    /// The silence through the last moment of `closed`. It is no `fail` where only the environment had to act.
    fn deadline(&mut self, closed: &Closed) -> Result<Move> {
        let time = Window::around(&closed.runs).end().time;
        let (observation, runs) = (silence_at(Time(time.0 + 1)).into(), closed.runs.clone());
        let unexplained = Unexplained { observation, line: 0, runs, lacks_output: false };
        let (verdict, _) = diagnose(&mut self.tracker, &unexplained, None)?;
        Ok(Move { label: Label::timeout(time), after: Err(verdict), exactness: Exactness::Exact })
    }

    /// `runs`, which are those just after an event, once the tester has seen to its timer. Also tells whether
    /// it keeps that running, and whether it still knows all that the time of the event told.
    pub(super) fn with_timer_set(&mut self, runs: &Runs, keeps: Option<bool>) -> Result<(Runs, bool, Exactness)> {
        let exactness = |is_exact| if is_exact { Exactness::Exact } else { Exactness::Forgets };
        if keeps == Some(true) {
            return Ok((reduced(runs.clone()), true, exactness(self.may_keep_timer(runs)?)));
        }
        let (window, restarted) = (Window::around(runs), self.restarted(runs)?);
        let mut is_exact = true;
        for moment in [window.first_moment(), window.last_moment()].into_iter().filter(|&moment| moment != window) {
            is_exact = is_exact && is_within(&restarted, &self.restarted(&moment.part_of(runs))?);
        }
        if !is_exact && keeps.is_none() && self.may_keep_timer(runs)? {
            return Ok((reduced(runs.clone()), true, Exactness::Exact));
        }
        Ok((restarted, false, exactness(is_exact)))
    }

    /// Whether all that is known at the end of the window of `runs` is the same, whenever in it they began.
    fn may_keep_timer(&mut self, runs: &Runs) -> Result<bool> {
        let window = Window::around(runs);
        let mut at_the_end = |start: Window| -> Result<Runs> {
            Ok(window.last_moment().part_of(&self.close(&start.part_of(runs), window.end().time)?.runs))
        };
        let either = at_the_end(window)?;
        Ok(is_within(&either, &at_the_end(window.first_moment())?)
            && is_within(&either, &at_the_end(window.last_moment())?))
    }

    fn restarted(&mut self, runs: &Runs) -> Result<Runs> {
        let mut restarted = Runs::default();
        for (run, gains) in &runs.0 {
            let mut run = run.clone();
            run.stamps.leave_test_clock(&mut run.zone);
            let timer = run.stamps.test_row(&run.zone);
            run.zone =
                run.zone.with_rows((0..run.zone.size()).map(|row| Origin::from(if row == timer { 0 } else { row })));
            // A wait of no length extrapolates the zone.
            for run in self.tracker.successors.wait(run, Some(0))? {
                restarted.add(run, gains.clone());
            }
        }
        Ok(reduced(restarted))
    }
}

/// The zones of the runs, by all else that there is to them.
fn zones_of(runs: &Runs) -> Map<(Run, &Gains), Vec<&Zone>> {
    let mut zones: Map<_, Vec<&Zone>> = Map::default();
    for (run, gains) in &runs.0 {
        zones.entry((Run { zone: Zone::default(), ..run.clone() }, gains)).or_default().push(&run.zone);
    }
    zones
}

fn is_within(inner: &Runs, outer: &Runs) -> bool {
    let outer = zones_of(outer);
    zones_of(inner).into_iter().all(|(rest, zones)| {
        let mut left = Vec::from_iter(zones.into_iter().cloned());
        for covering in outer.get(&rest).into_iter().flatten() {
            left = left.into_iter().flat_map(|zone| zone.without(covering)).collect();
        }
        left.is_empty()
    })
}

/// Without the runs that lie within another.
fn reduced(runs: Runs) -> Runs {
    let mut kept = Runs::default();
    for ((rest, gains), zones) in zones_of(&runs) {
        for &zone in zones.iter().filter(|&zone| !zones.iter().any(|other| other != zone && other.includes(zone))) {
            kept.add(Run { zone: zone.clone(), ..rest.clone() }, gains.clone());
        }
    }
    kept.sort();
    kept
}
