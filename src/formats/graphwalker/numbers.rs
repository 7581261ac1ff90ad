//! JavaScript's numbers and built-in functions, as far as integers can stand for them.

use super::code::{Form, Term};
use super::js::ast::{Expr, ExprKind};
use super::js::unsupported;
use super::kind::Kind;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::model::lang::ast::{Name, number_too_large};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::Interval;

pub fn integer(number: f64, span: &Span) -> Result<i64> {
    if number.fract() != 0.0 {
        return Err(unsupported(span, "a fraction outside a comparison"));
    }
    if Interval::INT.contains(number as i64) { Ok(number as i64) } else { Err(number_too_large(span)) }
}

/// If `kind` compares something with a fraction, gives the comparison with the fraction on its right.
pub fn compared_with_fraction(kind: &ExprKind) -> Option<(&Expr, Binary, f64)> {
    let (operator, sides) = match kind {
        ExprKind::Binary(operator, sides) if operator.is_comparison() => (*operator, sides),
        ExprKind::Identical(sides) => (Binary::Equal, sides),
        _ => return None,
    };
    match (&sides[0].kind, &sides[1].kind) {
        (_, ExprKind::Number(right)) if right.fract() != 0.0 => Some((&sides[0], operator, *right)),
        (ExprKind::Number(left), _) if left.fract() != 0.0 => Some((&sides[1], mirrored(operator), *left)),
        _ => None,
    }
}

/// The comparison that says the same with its sides exchanged.
pub fn mirrored(comparison: Binary) -> Binary {
    match comparison {
        Binary::Less => Binary::Greater,
        Binary::LessOrEqual => Binary::GreaterOrEqual,
        Binary::Greater => Binary::Less,
        Binary::GreaterOrEqual => Binary::LessOrEqual,
        symmetric => symmetric,
    }
}

/// Compares an integer with a fraction, by way of its `floor`. Even `==`, which is never true, still reads `left`.
pub fn compare_by_floor(left: Term, operator: Binary, floor: i64, span: &Span) -> Form {
    let [below, above] =
        [Binary::LessOrEqual, Binary::Greater].map(|side| left.clone().combined(side, Form::Number(floor).at(span)));
    match operator {
        Binary::Equal => Form::All(vec![below, above]),
        Binary::NotEqual => Form::All(vec![below, above]).at(span).negated().form,
        Binary::Less | Binary::LessOrEqual => below.form,
        _ => above.form,
    }
}

/// A higher power of 2 does not fit in 32 bits.
const HIGHEST_EXPONENT: i64 = 30;

fn power(base: &Term, exponent: &Term, span: &Span) -> Result<Term> {
    let Some(count @ 0..=HIGHEST_EXPONENT) = exponent.as_number() else {
        return Err(unsupported(span, &format!("a power whose exponent is no literal from 0 to {HIGHEST_EXPONENT}")));
    };
    Ok((0..count).fold(Form::Number(1).at(span), |product, _| product.combined(Binary::Multiply, base.clone())))
}

/// A call of a function that no script defines.
pub fn built_in(Name { text, span }: &Name, arguments: Vec<Term>) -> Result<Form> {
    let call = match (text.as_str(), &arguments[..]) {
        ("Math.min", [left, right]) => left.clone().combined(Binary::Min, right.clone()),
        ("Math.max", [left, right]) => left.clone().combined(Binary::Max, right.clone()),
        ("Math.abs", [only]) => {
            only.clone().combined(Binary::Max, Form::Unary(Unary::Negate, only.clone().into()).at(span))
        }
        ("Math.pow", [base, exponent]) => power(base, exponent, span)?,
        ("Boolean", [only]) => only.clone().negated().negated(),
        ("print" | "console.log", _) => Term::only(Kind::Undefined, span),
        _ => return Err(unsupported(span, &format!("a call of `{text}`, which no script defines,"))),
    };
    Ok(call.within_limit()?.form)
}

/// The number that JavaScript makes of a string, unless that is `NaN`.
pub fn numeric(text: &str) -> Option<f64> {
    match text.trim() {
        "" => Some(0.0),
        "Infinity" | "+Infinity" | "-Infinity" => Some(f64::MAX),
        digits => match digits.strip_prefix("0x") {
            Some(hexadecimal) => u32::from_str_radix(hexadecimal, 16).ok().map(f64::from),
            None => digits.parse().ok().filter(|number: &f64| number.is_finite()),
        },
    }
}
