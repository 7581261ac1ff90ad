//! The operators and what they compute. Constant folding and evaluation share this one definition.

use super::interval::Interval;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Not,
    Complement,
    Abs,
    /// The number of members of a set.
    Card,
    /// The set whose one member has this bit number.
    Singleton,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Min,
    Max,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// The members of the left set that the right one lacks.
    Without,
    /// Whether the left bit number is set in the right set.
    MemberOf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Overflow,
    DivisionByZero,
    ShiftCount,
    NotAMember,
}

impl Fault {
    pub fn message(self) -> &'static str {
        match self {
            Fault::Overflow => "overflow: the result does not fit in 32 bits",
            Fault::DivisionByZero => "division by zero",
            Fault::ShiftCount => "a shift count must be in 0..31",
            Fault::NotAMember => "this value is outside the type of the set's members",
        }
    }
}

#[inline]
fn in_32_bits(value: i64) -> Result<i64, Fault> {
    if i32::try_from(value).is_ok() { Ok(value) } else { Err(Fault::Overflow) }
}

impl Unary {
    pub fn can_overflow(self) -> bool {
        matches!(self, Unary::Negate | Unary::Abs)
    }

    #[inline]
    pub fn apply(self, operand: i64) -> Result<i64, Fault> {
        match self {
            Unary::Negate | Unary::Abs => in_32_bits(self.unchecked(operand)),
            Unary::Singleton if !Interval::SET_BITS.contains(operand) => Err(Fault::NotAMember),
            _ => Ok(self.unchecked(operand)),
        }
    }

    /// The exact result, with no check for overflow. Where `apply` has another fault, any value.
    #[inline(always)]
    pub fn unchecked(self, operand: i64) -> i64 {
        match self {
            Unary::Negate => operand.wrapping_neg(),
            Unary::Not => i64::from(operand == 0),
            Unary::Complement => !operand,
            Unary::Abs => operand.wrapping_abs(),
            Unary::Card => i64::from(operand.count_ones()),
            Unary::Singleton => 1_i64.wrapping_shl(operand as u32),
        }
    }
}

impl Binary {
    #[inline]
    pub fn can_overflow(self) -> bool {
        matches!(self, Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide | Binary::ShiftLeft)
    }

    #[inline(always)]
    pub fn apply(self, left: i64, right: i64) -> Result<i64, Fault> {
        match self {
            Binary::Divide | Binary::Remainder if right == 0 => Err(Fault::DivisionByZero),
            Binary::ShiftLeft | Binary::ShiftRight if !Interval::SHIFTS.contains(right) => Err(Fault::ShiftCount),
            _ if self.can_overflow() => in_32_bits(self.unchecked(left, right)),
            _ => Ok(self.unchecked(left, right)),
        }
    }

    /// The exact result, which fits as the operands have 32 bits. Where `apply` has a fault other than overflow, any
    /// value.
    #[inline(always)]
    pub fn unchecked(self, left: i64, right: i64) -> i64 {
        match self {
            Binary::Add => left.wrapping_add(right),
            Binary::Subtract => left.wrapping_sub(right),
            Binary::Multiply => left.wrapping_mul(right),
            Binary::Divide => left.checked_div(right).unwrap_or(0),
            Binary::Remainder => left.checked_rem(right).unwrap_or(0),
            Binary::ShiftLeft => left.wrapping_shl(right as u32),
            Binary::ShiftRight => left.wrapping_shr(right as u32),
            Binary::BitAnd => left & right,
            Binary::BitOr => left | right,
            Binary::BitXor => left ^ right,
            Binary::Min => left.min(right),
            Binary::Max => left.max(right),
            Binary::Equal => i64::from(left == right),
            Binary::NotEqual => i64::from(left != right),
            Binary::Less => i64::from(left < right),
            Binary::LessOrEqual => i64::from(left <= right),
            Binary::Greater => i64::from(left > right),
            Binary::GreaterOrEqual => i64::from(left >= right),
            Binary::Without => left & !right,
            Binary::MemberOf => i64::from(Interval::SET_BITS.contains(left) && right >> left & 1 == 1),
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Binary::Add => "+",
            Binary::Subtract | Binary::Without => "-",
            Binary::Multiply => "*",
            Binary::Divide => "/",
            Binary::Remainder => "%",
            Binary::ShiftLeft => "<<",
            Binary::ShiftRight => ">>",
            Binary::BitAnd => "&",
            Binary::BitOr => "|",
            Binary::BitXor => "^",
            Binary::Min => "<?",
            Binary::Max => ">?",
            Binary::Equal => "==",
            Binary::NotEqual => "!=",
            Binary::Less => "<",
            Binary::LessOrEqual => "<=",
            Binary::Greater => ">",
            Binary::GreaterOrEqual => ">=",
            Binary::MemberOf => "in",
        }
    }

    /// The comparison that holds exactly when this one does not.
    pub fn opposite(self) -> Option<Binary> {
        Some(match self {
            Binary::Equal => Binary::NotEqual,
            Binary::NotEqual => Binary::Equal,
            Binary::Less => Binary::GreaterOrEqual,
            Binary::LessOrEqual => Binary::Greater,
            Binary::Greater => Binary::LessOrEqual,
            Binary::GreaterOrEqual => Binary::Less,
            _ => return None,
        })
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Binary::Equal | Binary::NotEqual)
    }

    pub fn is_comparison(self) -> bool {
        self.opposite().is_some()
    }
}
