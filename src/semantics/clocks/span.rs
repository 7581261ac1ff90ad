//! The times within a test at which a step can be taken.

use super::Bound;
use super::schedule::USUAL_MARGIN;
use super::time::Time;
use super::zone::Zone;

/// An interval of a test's time, in ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// A bound on the negated time.
    lower: Bound,
    upper: Bound,
}

impl Span {
    /// The times of a monitor's zone, in which the test's clock has this `row`.
    pub fn of(zone: &Zone, row: usize) -> Span {
        Span { lower: zone.get(0, row), upper: zone.get(row, 0) }
    }

    /// Its lower bound, which it need not include.
    pub fn opening(self) -> i64 {
        -self.lower.value()
    }

    pub fn first(self) -> i64 {
        self.opening() + i64::from(self.lower.is_strict())
    }

    pub fn last(self) -> i64 {
        self.upper.value() - i64::from(self.upper.is_strict())
    }

    pub fn is_endless(self) -> bool {
        self.upper == Bound::NONE
    }

    pub fn contains(self, time: i64) -> bool {
        (self.first()..=self.last()).contains(&time)
    }

    /// The first and the last time to aim at. They keep `margin` from a strict bound, or less where there is no room.
    /// `None` if no tick lies within the span.
    pub fn ends(self, margin: Time) -> Option<(i64, i64)> {
        let margin = margin.0.min((self.upper.value() - self.opening()) / 2).max(1);
        let inset = |bound: Bound| if bound.is_strict() { margin } else { 0 };
        (self.first() <= self.last())
            .then(|| (self.opening() + inset(self.lower), self.upper.value() - inset(self.upper)))
    }

    /// The time to aim at in place of `wanted`.
    pub fn nearest(self, wanted: i64) -> Option<i64> {
        let (first, last) = self.ends(USUAL_MARGIN)?;
        Some(if self.contains(wanted) { wanted } else { wanted.clamp(first, last) })
    }
}
