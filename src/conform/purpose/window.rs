//! Stretches of the time on a tester's timer.

use std::collections::BTreeSet;
use std::fmt;

use crate::conform::monitor::runs::{Run, Runs};
use crate::semantics::clocks::Bound;
use crate::semantics::clocks::time::Time;

/// The moments from `first` to `last`. The moment `2 * t` is the tick `t`, and an odd one stands for all times between
/// two ticks, so that open and closed ends need no cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Window {
    first: i64,
    last: i64,
}

/// One end of a window.
#[derive(Clone, Copy)]
pub struct End {
    pub time: Time,
    pub is_open: bool,
}

impl Window {
    /// Also the window of every event of a model without clocks.
    pub const ALWAYS: Window = Window { first: 0, last: Bound::NONE.0 - 1 };

    pub fn at(time: Time) -> Window {
        Window { first: 2 * time.0, last: 2 * time.0 }
    }

    pub fn until(time: Time) -> Window {
        Window { first: 0, last: 2 * time.0 }
    }

    /// `None` if no time lies between the ends.
    pub fn between(start: End, end: Option<End>) -> Option<Window> {
        let last = end.map_or(Window::ALWAYS.last, |end| 2 * end.time.0 - i64::from(end.is_open));
        Window { first: 2 * start.time.0 + i64::from(start.is_open), last }.meet(Window::ALWAYS)
    }

    /// The values that the timer can have in `run`.
    pub fn of(run: &Run) -> Window {
        let timer = run.stamps.test_row(&run.zone);
        Window { first: 1 - run.zone.get(0, timer).0, last: run.zone.get(timer, 0).0 - 1 }
    }

    /// The least window around those of `runs`.
    pub fn around(runs: &Runs) -> Window {
        runs.iter().map(Window::of).reduce(Window::hull).unwrap_or(Window::at(Time::default()))
    }

    pub fn start(self) -> End {
        End { time: Time(self.first / 2), is_open: self.first % 2 == 1 }
    }

    pub fn end(self) -> End {
        End { time: Time((self.last + 1) / 2), is_open: self.last % 2 == 1 }
    }

    pub fn is_endless(self) -> bool {
        self.last == Window::ALWAYS.last
    }

    pub fn is_instant(self) -> bool {
        self.start().time == self.end().time
    }

    pub fn meet(self, other: Window) -> Option<Window> {
        let (first, last) = (self.first.max(other.first), self.last.min(other.last));
        (first <= last).then_some(Window { first, last })
    }

    pub fn hull(self, other: Window) -> Window {
        Window { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    pub fn includes(self, other: Window) -> bool {
        self.meet(other) == Some(other)
    }

    pub fn is_followed_by(self, next: Window) -> bool {
        self.last + 1 == next.first
    }

    pub fn goes_past(self, time: Time) -> bool {
        self.last > 2 * time.0
    }

    /// How far `time` lies outside, in half ticks.
    pub fn distance_to(self, time: Time) -> i64 {
        (self.first - 2 * time.0).max(2 * time.0 - self.last).max(0)
    }

    pub fn first_moment(self) -> Window {
        Window { last: self.first, ..self }
    }

    pub fn last_moment(self) -> Window {
        Window { first: self.last, ..self }
    }

    /// When a tester acts that enters a state in this window, and waits there until its timer shows `time`.
    pub fn delayed_to(self, time: Time) -> Window {
        Window { first: self.first.max(2 * time.0), last: self.last.max(2 * time.0) }
    }

    /// A time in the window that is `margin` past its start if there is room. There is none between two ticks.
    pub fn time_inside(self, margin: Time) -> Option<Time> {
        let (start, end) = (self.start().time.0, self.end().time.0);
        let time = Time(start + margin.0.max(self.first % 2).min((end - start) / 2));
        self.includes(Window::at(time)).then_some(time)
    }

    /// The pieces into which the ends of `others` cut this window, in order.
    pub fn cut_by(self, others: impl IntoIterator<Item = Window>) -> Vec<Window> {
        let inside = others.into_iter().filter_map(|other| self.meet(other)).chain([self]);
        let starts = Vec::from_iter(BTreeSet::from_iter(inside.flat_map(|part| [part.first, part.last + 1])));
        starts.windows(2).map(|pair| Window { first: pair[0], last: pair[1] - 1 }).collect()
    }

    /// The part of `runs` whose timer is within this window.
    pub fn part_of(self, runs: &Runs) -> Runs {
        if self == Window::ALWAYS {
            return runs.clone();
        }
        let mut part = Runs::default();
        for (run, gains) in runs.0.iter().filter(|(run, _)| self.meet(Window::of(run)).is_some()) {
            let (mut run, timer) = (run.clone(), run.stamps.test_row(&run.zone));
            run.zone.constrain(0, timer, Bound(1 - self.first));
            run.zone.constrain(timer, 0, Bound(self.last + 1));
            part.add(run, gains.clone());
        }
        part
    }
}

/// `3`, `[10, 12)` or `(2, inf)`.
impl fmt::Display for Window {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (start, end) = (self.start(), self.end());
        let (opening, closing) = (if start.is_open { '(' } else { '[' }, if end.is_open { ')' } else { ']' });
        match self {
            _ if self.is_instant() => write!(formatter, "{}", start.time),
            _ if self.is_endless() => write!(formatter, "{opening}{}, inf)", start.time),
            _ => write!(formatter, "{opening}{}, {}{closing}", start.time, end.time),
        }
    }
}
