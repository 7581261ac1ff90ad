//! Interval arithmetic on terms. It is exact on single values, so it also folds constants.

use super::{Operator, Term};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::Interval;

/// The bits that every number in `range` has, and those that some may have. The numbers are not negative.
pub fn bits(range: Interval) -> (i64, i64) {
    let open = u64::MAX.checked_shr((range.low ^ range.high).leading_zeros()).unwrap_or(0) as i64;
    (range.low & !open, range.low | open)
}

/// The values that `operator` can give if each operand lies in the range that `of` gives.
pub fn range_of(operator: Operator, operands: &[Term], of: impl Fn(Term) -> Interval) -> Interval {
    let ranges = || operands.iter().map(|&operand| of(operand));
    let joined = |operator: Binary| ranges().reduce(|one, other| operator.bounds(one, other));
    let hull = |options: &[Term]| options.iter().map(|&option| of(option)).reduce(Interval::hull);
    let range = match (operator, operands) {
        (Operator::All, _) => joined(Binary::Min),
        (Operator::Any, _) => joined(Binary::Max),
        (Operator::If, &[condition, then, otherwise]) => match of(condition) {
            Interval { low: 1, .. } => Some(of(then)),
            Interval { high: 0, .. } => Some(of(otherwise)),
            _ => hull(&[then, otherwise]),
        },
        (Operator::Pick, [index, options @ ..]) => {
            let [first, last] =
                [of(*index).low, of(*index).high].map(|end| Interval::counting(options.len()).clamp(end));
            hull(&options[first as usize..=last as usize])
        }
        (Operator::Unary(operator), &[operand]) => Some(unary_range(operator, of(operand))),
        (Operator::Binary(operator), &[left, right]) => Some(binary_range(operator, of(left), of(right))),
        _ => None,
    };
    range.expect("an operator has its operands")
}

fn unary_range(operator: Unary, operand: Interval) -> Interval {
    let (least, most) = bits(operand);
    match operator {
        Unary::Not => Interval::new(1 - operand.high, 1 - operand.low),
        Unary::Card => Interval::new(least.count_ones().into(), most.count_ones().into()),
        Unary::Singleton => Interval::new(operator.unchecked(operand.low), operator.unchecked(operand.high)),
        _ => operator.bounds(operand),
    }
}

pub fn binary_range(operator: Binary, left: Interval, right: Interval) -> Interval {
    let ((our_least, our_most), (their_least, their_most)) = (bits(left), bits(right));
    let are_single = left.count() == 1 && right.count() == 1;
    match operator {
        Binary::Add | Binary::Subtract | Binary::Multiply => operator.bounds(left, right),
        _ if are_single => Interval::point(operator.unchecked(left.low, right.low)),
        Binary::Equal => Interval::new(0, left.overlaps(right).into()),
        Binary::Less => Interval::new((left.high < right.low).into(), (left.low < right.high).into()),
        Binary::BitAnd => Interval::new(our_least & their_least, our_most & their_most),
        Binary::BitOr => Interval::new(our_least | their_least, our_most | their_most),
        Binary::Without => Interval::new(our_least & !their_most, our_most & !their_least),
        Binary::MemberOf if left.count() == 1 => {
            Interval::new(operator.unchecked(left.low, their_least), operator.unchecked(left.low, their_most))
        }
        _ => operator.bounds(left, right),
    }
}
