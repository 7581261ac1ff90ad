//! The clock values that a state may have, for deciding where a step must be split.

use std::borrow::Cow;

use super::zone::Zone;
use super::{Bound, Clock, Constraint};

/// A zone together with the clocks of its rows.
#[derive(Clone)]
pub struct ClockValues<'z> {
    /// Sorted. Nothing is known of a clock that is not among them.
    rows: &'z [Clock],
    /// How many of the zone's units make one of the model's.
    scale: i64,
    zone: Cow<'z, Zone>,
}

impl<'z> ClockValues<'z> {
    pub fn new(rows: &'z [Clock], scale: i64, zone: &'z Zone) -> Self {
        ClockValues { rows, scale, zone: Cow::Borrowed(zone) }
    }

    #[inline]
    pub fn any() -> Self {
        ClockValues { rows: &[], scale: 1, zone: Cow::Owned(Zone::default()) }
    }

    fn in_rows(&self, constraint: &Constraint) -> Option<(usize, usize, Bound)> {
        let row = |clock| self.rows.binary_search(&clock).ok();
        Some((row(constraint.left)?, row(constraint.right)?, constraint.bound.scaled(self.scale)))
    }

    pub fn has_clocks_of(&self, constraint: &Constraint) -> bool {
        self.in_rows(constraint).is_some()
    }

    /// Whether none of the values meets `constraint`.
    pub fn excludes(&self, constraint: &Constraint) -> bool {
        self.in_rows(constraint).is_some_and(|(left, right, bound)| !self.zone.allows(left, right, bound))
    }

    /// Whether all of the values meet `constraint`.
    pub fn implies(&self, constraint: &Constraint) -> bool {
        self.excludes(&constraint.negated())
    }

    /// The values that meet `constraints`, if any do.
    pub fn meeting(&self, constraints: &[Constraint]) -> Option<Self> {
        if constraints.iter().any(|constraint| self.excludes(constraint)) {
            return None;
        }
        let mut narrowed = self.clone();
        for (left, right, bound) in constraints.iter().filter_map(|constraint| self.in_rows(constraint)) {
            // A borrowed zone is copied only if it changes.
            if bound < narrowed.zone.get(left, right) && !narrowed.zone.to_mut().constrain(left, right, bound) {
                return None;
            }
        }
        Some(narrowed)
    }
}
