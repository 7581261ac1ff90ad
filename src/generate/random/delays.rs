//! Draws the time of a step within its window.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::base::Random;
use crate::semantics::clocks::span::Span;
use crate::semantics::clocks::time::Time;

const UNIT: i64 = Time::TICKS_PER_UNIT;

/// How a profile spreads the delays.
#[derive(Clone, Copy)]
pub struct Delays {
    /// The weights of a window's first moment, of its last, and of those in between.
    pub earliest: f64,
    pub latest: f64,
    pub between: f64,
    /// No delay is longer, unless the window opens later. Without it, a window that never closes is cut off past the
    /// model's last constant.
    pub longest: Option<Time>,
}

impl Default for Delays {
    fn default() -> Self {
        Delays { earliest: 1.0, latest: 1.0, between: 1.0, longest: None }
    }
}

/// Where a walk stands when it draws a time. All times are in ticks.
#[derive(Clone, Copy)]
pub struct Moment {
    pub now: i64,
    /// A delay that takes every clock past its last constant.
    pub outlasting: i64,
    /// For an input, the time by which the system must act.
    pub deadline: Option<i64>,
    /// How far to keep from a strict bound.
    pub margin: Time,
}

impl Delays {
    /// `None` if no time with six decimals lies within `window`.
    pub fn draw(self, window: Span, moment: Moment, random: &mut Random) -> Option<i64> {
        let (first, mut last) = window.ends(moment.margin)?;
        // The system acts before an input of the same moment, so the input would never be sent.
        if moment.deadline == Some(last) {
            last -= if last - first >= UNIT { UNIT } else { moment.margin.0.min(last - first) };
        }
        let longest = self.longest.map(|longest| longest.0).or(window.is_endless().then_some(moment.outlasting));
        let last = longest.map_or(last, |longest| last.min(moment.now + longest)).min(Time::LONGEST_TEST.0).max(first);

        // Whole units suit a system that counts them, and are easy to read.
        let (least, most) = ((first - moment.now) / UNIT + 1, (last - 1 - moment.now) / UNIT);
        let between = match least <= most {
            true => moment.now + UNIT * random.random_range(least..=most),
            false => first + (last - first) / 2,
        };
        let times = [(first, self.earliest), (last, self.latest), (between, self.between)];
        times.choose_weighted(random, |&(_, weight)| weight).ok().map(|&(time, _)| time)
    }
}
