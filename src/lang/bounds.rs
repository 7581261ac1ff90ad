//! Interval arithmetic: what an operator can give on operands within bounds, before any check for overflow.

use super::operators::{Binary, Unary};
use super::types::Interval;

impl Interval {
    /// The part that remains where results outside 32 bits are faults.
    pub fn unless_overflow(self, can_overflow: bool) -> Interval {
        let clamp = |value: i64| if can_overflow { value.clamp(Interval::INT.low, Interval::INT.high) } else { value };
        Interval::new(clamp(self.low), clamp(self.high))
    }

    fn magnitude(self) -> i64 {
        self.low.saturating_abs().max(self.high.saturating_abs())
    }
}

/// The least number of the form 2^n - 1 that is at least `value`, which is not negative.
fn filled(value: i64) -> i64 {
    u64::MAX.checked_shr(value.leading_zeros()).unwrap_or(0) as i64
}

impl Unary {
    pub fn can_overflow(self) -> bool {
        matches!(self, Unary::Negate | Unary::Abs)
    }

    pub fn bounds(self, operand: Interval) -> Interval {
        match self {
            Unary::Negate => Interval::new(operand.high.saturating_neg(), operand.low.saturating_neg()),
            Unary::Not => Interval::BOOL,
            Unary::Complement => Interval::new(!operand.high, !operand.low),
            Unary::Abs => Interval::new(0, operand.magnitude()),
            Unary::Card if operand.low >= 0 => Interval::new(0, i64::from(filled(operand.high).count_ones())),
            Unary::Card => Interval::new(0, 64),
            Unary::Singleton if (0..63).contains(&operand.high) => Interval::new(1, 1 << operand.high),
            Unary::Singleton => Interval::ALL,
        }
    }
}

impl Binary {
    pub fn can_overflow(self) -> bool {
        matches!(self, Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide | Binary::ShiftLeft)
    }

    pub fn bounds(self, left: Interval, right: Interval) -> Interval {
        let corners = |combine: fn(i64, i64) -> i64| {
            let pairs =
                [(left.low, right.low), (left.low, right.high), (left.high, right.low), (left.high, right.high)];
            let points = pairs.map(|(a, b)| Interval::point(combine(a, b)));
            points.into_iter().fold(points[0], Interval::hull)
        };
        let natural = left.low >= 0 && right.low >= 0;
        match self {
            Binary::Add => corners(i64::saturating_add),
            Binary::Subtract => corners(i64::saturating_sub),
            Binary::Multiply => corners(i64::saturating_mul),
            Binary::Min => corners(i64::min),
            Binary::Max => corners(i64::max),
            Binary::Divide if right.low > 0 => corners(|a, b| a / b),
            Binary::Divide => Interval::new(-left.magnitude(), left.magnitude()),
            Binary::Remainder => {
                let largest = (right.magnitude() - 1).max(0);
                Interval::new(left.low.clamp(-largest, 0), left.high.clamp(0, largest))
            }
            Binary::ShiftLeft => corners(|a, b| a.saturating_mul(1 << b.clamp(0, 31))),
            Binary::ShiftRight => corners(|a, b| a >> b.clamp(0, 31)),
            Binary::BitAnd if natural => Interval::new(0, left.high.min(right.high)),
            Binary::Without if natural => Interval::new(0, left.high),
            Binary::BitOr | Binary::BitXor if natural => Interval::new(0, filled(left.high | right.high)),
            Binary::BitAnd | Binary::BitOr | Binary::BitXor | Binary::Without => {
                let hull = left.hull(right);
                let high = filled(hull.high.max(!hull.low).max(0));
                Interval::new(!high, high)
            }
            _ => Interval::BOOL,
        }
    }
}
