//! The functions that every model has, and `**`.

use super::hints::function_hint;
use super::{Checker, Symbol, Typed, expect_arguments, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::suggest;
use crate::model::lang::ast::{self, Name};
use crate::model::lang::code::{Expr, Stmt};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::{Interval, Type};

const NAMES: [&str; 8] = ["min", "max", "abs", "card", "assert", "len", "push", "remove"];

impl Checker {
    pub(super) fn call_built_in(&mut self, name: &Name, arguments: &[ast::Expr], span: &Span) -> Result<Typed> {
        let only_argument = || expect_arguments(&name.text, 1, arguments.len(), span).map(|()| &arguments[0]);
        match name.text.as_str() {
            "min" => self.min_or_max(Binary::Min, name, arguments, span),
            "max" => self.min_or_max(Binary::Max, name, arguments, span),
            "abs" => self.arithmetic_unary(Unary::Abs, only_argument()?, span),
            "card" => self.cardinality(only_argument()?, span),
            "assert" => self.assertion(only_argument()?, span),
            "len" if !self.is_uppaal() => self.length(only_argument()?),
            "push" | "remove" if !self.is_uppaal() => self.change_list(name, arguments, span),
            _ => self.call_on_doubles(name, arguments, span)?.ok_or_else(|| self.unknown_function(name)),
        }
    }

    /// `min` or `max` of two or more integers.
    fn min_or_max(&mut self, operator: Binary, name: &Name, arguments: &[ast::Expr], span: &Span) -> Result<Typed> {
        expect_arguments(&name.text, arguments.len().max(2), arguments.len(), span)?;
        let operands = arguments.iter().map(|argument| self.value_of(argument, &Type::INT));
        Ok(Typed::integer(Expr::joined(operator, operands.collect::<Result<_>>()?, 0, span)))
    }

    fn cardinality(&mut self, argument: &ast::Expr, span: &Span) -> Result<Typed> {
        let set = self.operand(argument, None)?;
        if matches!(set.ty().without_optional(), Type::WideSet(_)) {
            return self.wide_cardinality(set, span).map(Typed::integer);
        }
        let help = set.ty().slots().and_then(|_| function_hint("len"));
        let set = self.load(set, &argument.span).map_err(|error| error.maybe_help(help))?;
        if !matches!(set.ty, Type::Set(_)) {
            return Err(mismatch(&argument.span, "a set", &set.ty));
        }
        Ok(Typed::integer(Expr::unary(Unary::Card, set.expr, span)))
    }

    fn assertion(&mut self, condition: &ast::Expr, span: &Span) -> Result<Typed> {
        let condition = self.condition(condition)?;
        Ok(Typed::void(Vec::from_iter(self.require(condition, "this assertion fails", span)?), span))
    }

    /// Corrects C's quotient or remainder where that remainder is negative.
    pub(super) fn euclidean(
        &mut self,
        operator: Binary,
        left: &ast::Expr,
        right: &ast::Expr,
        span: &Span,
    ) -> Result<Typed> {
        let (left, right) = (self.value_of(left, &Type::INT)?, self.value_of(right, &Type::INT)?);
        let mut setup = Vec::new();
        let (left, right) = (self.evaluate_once(left, &mut setup)?, self.evaluate_once(right, &mut setup)?);

        let of_both = |operator| Expr::binary(operator, left.clone(), right.clone(), span);
        let moved = |direction, amount: &Expr| Expr::binary(direction, of_both(operator), amount.clone(), span);
        let (if_positive, if_negative) = match operator {
            Binary::Divide => (of_both(operator).plus(-1), of_both(operator).plus(1)),
            _ => (moved(Binary::Add, &right), moved(Binary::Subtract, &right)),
        };
        let corrected =
            Expr::conditional(right.clone().with_constant(Binary::Greater, 0), if_positive, if_negative, span);
        let is_negative = of_both(Binary::Remainder).with_constant(Binary::Less, 0);
        Ok(Typed::integer(Expr::conditional(is_negative, corrected, of_both(operator), span).after(setup)))
    }

    /// `base ** exponent`, by repeated squaring. A negative exponent is a model error.
    pub(super) fn power(&mut self, base: &ast::Expr, exponent: &ast::Expr, span: &Span) -> Result<Typed> {
        let (base, exponent) = (self.value(base, Some(&Type::INT))?, self.value(exponent, Some(&Type::INT))?);
        if base.ty.is_double() || exponent.ty.is_double() {
            return self.double_of(vec![base, exponent], |values| Some(values[0].powf(values[1])), span);
        }
        let (base, exponent) = (self.convert(base, &Type::INT)?, self.convert(exponent, &Type::INT)?);
        self.integer_power(base, exponent, span).map(Typed::integer)
    }

    fn integer_power(&mut self, base: Expr, exponent: Expr, span: &Span) -> Result<Expr> {
        if let Some(value) = constant_power(&base, &exponent) {
            return Ok(Expr::constant(value, span));
        }
        let bounds = power_bounds(base.bounds(&self.program.cells), exponent.bounds(&self.program.cells));
        let product = self.temporary("the power", &Type::Int(bounds), span)?;
        let factor = self.temporary("the base", &Type::INT, span)?;
        let remaining = self.temporary("the exponent", &Type::Int(Interval::new(0, Interval::INT.high)), span)?;

        let read = |cell| Expr::cell(cell, span);
        let times_factor_if = |condition: Expr, cell| {
            let multiplied = Expr::binary(Binary::Multiply, read(cell), read(factor), span);
            Stmt::set(cell, Expr::conditional(condition.nonzero(), multiplied, read(cell), span), span)
        };
        let body = vec![
            times_factor_if(read(remaining).with_constant(Binary::BitAnd, 1), product),
            Stmt::set(remaining, read(remaining).with_constant(Binary::ShiftRight, 1), span),
            // A square that is not needed could overflow where the result does not.
            times_factor_if(read(remaining), factor),
        ];
        Ok(read(product).after(vec![
            Stmt::set(factor, base, span),
            Stmt::set(remaining, exponent, span),
            Stmt::set(product, Expr::constant(1, span), span),
            Stmt::While { condition: read(remaining).nonzero(), body },
        ]))
    }

    /// UPPAAL's `value << count`, which may reach the sign bit and drops the bits past it. It is made of operations
    /// that cannot overflow, so no engine needs a second kind of shift.
    pub(super) fn wrapping_shift(&mut self, value: Expr, count: Expr, span: &Span) -> Result<Expr> {
        let cells = &self.program.cells;
        if Interval::INT.includes(Binary::ShiftLeft.bounds(value.bounds(cells), count.bounds(cells))) {
            return Ok(Expr::binary(Binary::ShiftLeft, value, count, span));
        }
        let mut setup = Vec::new();
        let (value, count) = (self.evaluate_once(value, &mut setup)?, self.evaluate_once(count, &mut setup)?);

        let number = |number| Expr::constant(number, span);
        let apply = |operator, left, right| Expr::binary(operator, left, right, span);
        let kept_bits = apply(Binary::ShiftRight, number(Interval::INT.high), count.clone());
        let below_sign = apply(Binary::ShiftLeft, apply(Binary::BitAnd, value.clone(), kept_bits), count.clone());
        let sign_position = apply(Binary::Subtract, number(Interval::SHIFTS.high), count);
        let sign = apply(Binary::ShiftRight, value, sign_position).with_constant(Binary::BitAnd, 1);
        Ok(apply(Binary::BitOr, below_sign, sign.with_constant(Binary::Multiply, Interval::INT.low)).after(setup))
    }

    fn unknown_function(&self, name: &Name) -> Error {
        let error = Error::at(&name.span, format!("unknown function `{}`", name.text));
        let declared = self.visible_names(|symbol| matches!(symbol, Symbol::Function(_)));
        let added = self.extension.iter().flat_map(|extension| extension.function_names());
        let hint = function_hint(&name.text).filter(|_| !self.is_uppaal());
        match suggest::nearest(&name.text, declared.chain(added).chain(NAMES)) {
            None if hint.is_some() => error.maybe_help(hint),
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None if self.result.is_some() => {
                error.help("a function can call only those declared before it: there is no recursion")
            }
            None => error,
        }
    }
}

/// Folds a power of constants, unless it would fault: that must happen only if the code is reached.
fn constant_power(base: &Expr, exponent: &Expr) -> Option<i64> {
    let exponent = u32::try_from(exponent.as_constant()?).ok()?;
    base.as_constant()?.checked_pow(exponent).filter(|&value| Interval::INT.contains(value))
}

/// Bounds every power of `base` up to the greatest `exponent`. Zones need tight bounds on what a clock is compared
/// with.
fn power_bounds(base: Interval, exponent: Interval) -> Interval {
    let greatest = base.magnitude().saturating_pow(u32::try_from(exponent.high).unwrap_or(0)).max(1);
    Interval::new(if base.low < 0 { -greatest } else { 0 }, greatest).in_32_bits()
}
