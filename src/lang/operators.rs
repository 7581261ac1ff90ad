//! The operators and what they compute. Constant folding and evaluation share this one definition.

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
    #[inline]
    pub fn apply(self, operand: i64) -> Result<i64, Fault> {
        match self {
            Unary::Negate => in_32_bits(-operand),
            Unary::Not => Ok(i64::from(operand == 0)),
            Unary::Complement => Ok(!operand),
            Unary::Abs => in_32_bits(operand.abs()),
            Unary::Card => Ok(i64::from(operand.count_ones())),
            Unary::Singleton if (0..64).contains(&operand) => Ok(1 << operand),
            Unary::Singleton => Err(Fault::NotAMember),
        }
    }
}

impl Binary {
    /// Integer operands fit in 32 bits, so no intermediate result here can overflow 64.
    #[inline(always)]
    pub fn apply(self, left: i64, right: i64) -> Result<i64, Fault> {
        match self {
            Binary::Add => in_32_bits(left + right),
            Binary::Subtract => in_32_bits(left - right),
            Binary::Multiply => in_32_bits(left * right),
            Binary::Divide | Binary::Remainder if right == 0 => Err(Fault::DivisionByZero),
            Binary::Divide => in_32_bits(left / right),
            Binary::Remainder => Ok(left % right),
            Binary::ShiftLeft | Binary::ShiftRight if !(0..32).contains(&right) => Err(Fault::ShiftCount),
            Binary::ShiftLeft => in_32_bits(left << right),
            Binary::ShiftRight => Ok(left >> right),
            Binary::BitAnd => Ok(left & right),
            Binary::BitOr => Ok(left | right),
            Binary::BitXor => Ok(left ^ right),
            Binary::Min => Ok(left.min(right)),
            Binary::Max => Ok(left.max(right)),
            Binary::Equal => Ok(i64::from(left == right)),
            Binary::NotEqual => Ok(i64::from(left != right)),
            Binary::Less => Ok(i64::from(left < right)),
            Binary::LessOrEqual => Ok(i64::from(left <= right)),
            Binary::Greater => Ok(i64::from(left > right)),
            Binary::GreaterOrEqual => Ok(i64::from(left >= right)),
            Binary::Without => Ok(left & !right),
            Binary::MemberOf => Ok(i64::from((0..64).contains(&left) && right >> left & 1 == 1)),
        }
    }

    pub fn is_comparison(self) -> bool {
        use Binary::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }
}
