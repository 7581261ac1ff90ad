//! Time: constraints on clocks, zones, and concrete times for a path. Start at `context`, which moves zones along
//! steps.

pub mod alternatives;
pub mod context;
pub mod lu_bounds;
pub mod schedule;
pub mod span;
pub mod time;
pub mod values;
pub mod zone;

use smallvec::SmallVec;

/// A clock's number, from 1. Clock 0 is always zero.
pub type Clock = u32;

/// An upper bound, `<= value` or `< value`, encoded so that a tighter one is a smaller number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bound(pub i64);

impl Bound {
    /// Far enough from overflow that two of them can be added.
    pub const NONE: Bound = Bound(i64::MAX / 4);
    pub const ZERO: Bound = Bound::at_most(0);

    #[inline]
    pub fn new(value: i64, is_strict: bool) -> Bound {
        if is_strict { Bound::below(value) } else { Bound::at_most(value) }
    }

    pub const fn at_most(value: i64) -> Bound {
        Bound(2 * value + 1)
    }

    pub const fn below(value: i64) -> Bound {
        Bound(2 * value)
    }

    pub fn value(self) -> i64 {
        self.0 >> 1
    }

    pub fn is_strict(self) -> bool {
        self.0 & 1 == 0
    }

    /// The same bound in units that are `scale` times as fine.
    pub fn scaled(self, scale: i64) -> Bound {
        Bound(2 * self.value() * scale + (self.0 & 1))
    }

    #[inline(always)]
    pub fn plus(self, other: Bound) -> Bound {
        // The last bit of the sum is set only if it is in both: one strict bound makes the sum strict.
        if self.max(other) == Bound::NONE { Bound::NONE } else { Bound(self.0 + other.0 - ((self.0 | other.0) & 1)) }
    }
}

/// `left - right` is within `bound`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constraint {
    pub left: Clock,
    pub right: Clock,
    pub bound: Bound,
}

impl Constraint {
    pub fn negated(self) -> Constraint {
        Constraint { left: self.right, right: self.left, bound: Bound(1 - self.bound.0) }
    }

    /// Whether it compares two clocks with each other.
    pub fn is_diagonal(self) -> bool {
        self.left != 0 && self.right != 0
    }

    /// Whether it holds for all values, as no clock is below zero.
    pub fn always_holds(self) -> bool {
        (self.left == 0 || self.left == self.right) && self.bound >= Bound::ZERO
    }

    /// What must hold before a step with these `resets` for this to hold after it.
    pub fn before(self, resets: &[Reset]) -> Constraint {
        let [left, right] = [self.left, self.right].map(|clock| Reset::of(clock, resets));
        let bound = self.bound.plus(Bound::at_most(right.offset - left.offset));
        Constraint { left: left.source, right: right.source, bound }
    }
}

pub type Constraints = SmallVec<[Constraint; 2]>;

/// After a step, `clock` is `offset` more than `source` was before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reset {
    pub clock: Clock,
    pub source: Clock,
    pub offset: i64,
}

impl Reset {
    pub fn to_zero(clock: Clock) -> Reset {
        Reset { clock, source: 0, offset: 0 }
    }

    /// Where `clock` has its value from after a step with these `resets`.
    #[inline]
    pub fn of(clock: Clock, resets: &[Reset]) -> Reset {
        resets.iter().rfind(|reset| reset.clock == clock).copied().unwrap_or(Reset { clock, source: clock, offset: 0 })
    }
}

/// Some of the observers' own clocks, sorted. Their numbers come after those of the model's.
pub type OwnClocks = SmallVec<[Clock; 2]>;

/// What a planned step does for an observer: it comes at a time that meets `guard`, and sets these clocks to zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Demand {
    pub guard: Constraints,
    pub resets: OwnClocks,
}

/// A step's clock guard and resets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Timing {
    pub guard: Vec<Constraint>,
    /// If a clock is reset twice, the later reset wins.
    pub resets: Vec<Reset>,
    /// In a finished test, when the step is taken.
    pub at: Option<time::Time>,
}
