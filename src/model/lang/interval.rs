//! Ranges of integers.

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

impl Interval {
    pub const INT: Interval = Interval::new(i32::MIN as i64, i32::MAX as i64);
    pub const BOOL: Interval = Interval::new(0, 1);
    pub const ALL: Interval = Interval::new(i64::MIN, i64::MAX);
    /// The numbers of the bits of a set's mask.
    pub const SET_BITS: Interval = Interval::new(0, 63);
    /// By how much an integer may be shifted.
    pub const SHIFTS: Interval = Interval::new(0, 31);

    pub const fn new(low: i64, high: i64) -> Self {
        Interval { low, high }
    }

    pub fn point(value: i64) -> Self {
        Interval::new(value, value)
    }

    /// The positions in a list of `count` things.
    pub fn counting(count: usize) -> Self {
        Interval::new(0, count as i64 - 1)
    }

    pub fn count(self) -> u64 {
        if self.high < self.low { 0 } else { self.high.abs_diff(self.low).saturating_add(1) }
    }

    #[inline]
    pub fn contains(self, value: i64) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn includes(self, other: Interval) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// The least interval that includes both.
    pub fn hull(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The intersection, which may be empty.
    pub fn meet(self, other: Interval) -> Interval {
        Interval::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn overlaps(self, other: Interval) -> bool {
        self.meet(other).count() > 0
    }

    /// The truth values that the numbers have as conditions, as 0 and 1.
    pub fn truth(self) -> Interval {
        Interval::new(i64::from(!self.contains(0)), i64::from(self != Interval::point(0)))
    }

    /// The value in the interval that is nearest to `value`.
    pub fn clamp(self, value: i64) -> i64 {
        value.clamp(self.low, self.high)
    }

    /// The interval with each end clamped to 32 bits, for an operation that faults on any result outside them.
    pub fn in_32_bits(self) -> Interval {
        Interval::new(Interval::INT.clamp(self.low), Interval::INT.clamp(self.high))
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> i64 {
        self.low.saturating_abs().max(self.high.saturating_abs())
    }

    /// The hull of what `combine` makes of each end of this interval with each end of `other`.
    pub fn at_corners(self, other: Interval, combine: impl Fn(i64, i64) -> i64) -> Interval {
        let with = |own| Interval::point(combine(own, other.low)).hull(Interval::point(combine(own, other.high)));
        with(self.low).hull(with(self.high))
    }

    pub fn values(self) -> std::ops::RangeInclusive<i64> {
        self.low..=self.high
    }
}
