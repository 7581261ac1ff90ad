//! UPPAAL's doubles, hybrid clocks and costs. No engine has them, so they may influence nothing but each other.
//!
//! A double is checked like any value, but its code holds only what its operands do. Where an integer or a truth value
//! is made of one, the code has a placeholder instead, which `slicing` removes or refuses.

use super::{Checker, Operand, Stored, Symbol, Typed, expect_arguments, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{OrderedMap, OrderedSet};
use crate::model::lang::ast::{self, Name};
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{CellId, Role};
use crate::model::lang::types::{Interval, Type};

/// The number of the `Query` that serves as the placeholder. It is never evaluated.
pub(super) const UNKNOWN: u32 = u32::MAX;

/// The variable that UPPAAL CORA has without a declaration.
const COST: &str = "cost";

/// The parts of a model that are left out, so that the engines never see them.
#[derive(Clone, Default)]
pub struct LeftOut {
    /// The variables that are doubles or hybrid clocks, or hold some.
    pub variables: OrderedSet<String>,
    pub constants: OrderedSet<String>,
    /// Whether the value of some constant double went into the code that remains.
    pub has_used_constants: bool,
    /// The numbers of the clocks that zones cannot follow, each with the error to report if something compares it.
    pub clocks: OrderedMap<i64, Error>,
}

impl LeftOut {
    /// Notes a clock that does not begin at zero.
    pub(super) fn add_advanced_clock(&mut self, number: i64, span: &Span) {
        self.clocks.entry(number).or_insert_with(|| Error::at(span, "a clock must begin at zero"));
    }
}

impl Typed {
    /// A double that is computed from `operands`, and has the `value` if that is known before any step.
    pub(super) fn double(value: Option<f64>, operands: Vec<Expr>, span: &Span) -> Self {
        Typed { expr: effects_of(operands, span), ty: Type::Double(value.map(f64::to_bits)) }
    }

    /// The value of a constant number.
    pub(super) fn known(&self) -> Option<f64> {
        match self.ty {
            Type::Double(bits) => bits.map(f64::from_bits),
            _ => self.expr.as_constant().map(|value| value as f64),
        }
    }
}

/// An expression that has the side effects of `operands`, and gives 0.
pub(super) fn effects_of(operands: Vec<Expr>, span: &Span) -> Expr {
    Expr::constant(0, span).after(operands.into_iter().filter(|operand| !operand.is_pure()).map(Stmt::Expr).collect())
}

/// The type of a constant's cell. NaN stands for a value that is not known.
pub(super) fn constant_with_bits(bits: i64) -> Type {
    Type::Double(Some(bits as u64).filter(|&bits| !f64::from_bits(bits).is_nan()))
}

pub(super) fn depends_on_double(expr: &Expr) -> bool {
    expr.find(|inner| matches!(inner.kind, ExprKind::Query(UNKNOWN, _))).is_some()
}

pub(super) fn left_out(span: &Span) -> Error {
    Error::at(span, "doubles and hybrid clocks are left out of the model, so this has no value")
}

pub(super) fn no_integer(span: &Span) -> Error {
    Error::at(span, "expected an integer, found a double or the value of a clock")
}

/// How many arguments UPPAAL's function `name` takes, and the type of its result.
fn signature(name: &str) -> Option<(usize, Type)> {
    Some(match name {
        "fabs" | "exp" | "exp2" | "expm1" | "ln" | "log" | "log10" | "log2" | "log1p" | "sqrt" | "cbrt" | "sin"
        | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh" | "erf"
        | "erfc" | "tgamma" | "lgamma" | "ceil" | "floor" | "trunc" | "round" | "logb" | "random"
        | "random_poisson" => (1, Type::DOUBLE),
        "fmod" | "fmax" | "fmin" | "fdim" | "pow" | "hypot" | "atan2" | "ldexp" | "nextafter" | "copysign"
        | "random_arcsine" | "random_beta" | "random_gamma" | "random_normal" | "random_weibull" => (2, Type::DOUBLE),
        "fma" | "random_tri" => (3, Type::DOUBLE),
        "fint" | "ilogb" | "fpclassify" => (1, Type::INT),
        "isfinite" | "isinf" | "isnan" | "isnormal" | "signbit" | "isunordered" => (1, Type::Bool),
        _ => return None,
    })
}

/// The result of those functions that models use to work out their constants.
fn evaluate(name: &str, arguments: &[f64]) -> Option<f64> {
    let first = arguments[0];
    Some(match name {
        "fabs" => first.abs(),
        "sqrt" => first.sqrt(),
        "ceil" => first.ceil(),
        "floor" => first.floor(),
        "trunc" | "fint" => first.trunc(),
        "round" => first.round(),
        "exp" => first.exp(),
        "ln" => first.ln(),
        "log2" => first.log2(),
        "log10" => first.log10(),
        "pow" => first.powf(arguments[1]),
        "fmax" => first.max(arguments[1]),
        "fmin" => first.min(arguments[1]),
        "fmod" => first % arguments[1],
        _ => return None,
    })
}

/// Applies an operator to constant doubles. A comparison gives 0 or 1.
fn operate(operator: Binary, left: f64, right: f64) -> Option<f64> {
    Some(match operator {
        Binary::Add => left + right,
        Binary::Subtract => left - right,
        Binary::Multiply => left * right,
        Binary::Divide => left / right,
        Binary::Min => left.min(right),
        Binary::Max => left.max(right),
        _ if operator.is_comparison() => operator.unchecked(left.partial_cmp(&right)? as i64, 0) as f64,
        _ => return None,
    })
}

impl Checker {
    /// The placeholder for an integer that depends on a double, and that is computed from `operands`.
    pub(super) fn unknown(&self, operands: Vec<Expr>, span: &Span) -> Result<Expr> {
        match self.left_out {
            Some(_) => Ok(Expr::new(ExprKind::Query(UNKNOWN, operands), span)),
            None => Err(left_out(span)),
        }
    }

    /// The double that `compute` makes of the values of `operands`, where those are known.
    pub(super) fn double_of(
        &self,
        operands: Vec<Typed>,
        compute: impl FnOnce(&[f64]) -> Option<f64>,
        span: &Span,
    ) -> Result<Typed> {
        if let Some(other) = operands.iter().find(|operand| !operand.ty.is_number() && !operand.ty.is_double()) {
            return Err(mismatch(&other.expr.span, "a number", &other.ty));
        }
        let values: Option<Vec<f64>> = operands.iter().map(Typed::known).collect();
        let operands = operands.into_iter().map(|operand| operand.expr).collect();
        Ok(Typed::double(values.and_then(|values| compute(&values)), operands, span))
    }

    /// The integer that `double` is, if it is a constant whole number, or else the placeholder.
    fn as_integer(&mut self, double: Typed) -> Result<Expr> {
        let span = double.expr.span.clone();
        let whole = double.known().filter(|value| value.fract() == 0.0 && Interval::INT.contains(*value as i64));
        match (whole, &mut self.left_out) {
            (Some(value), Some(left_out)) if double.expr.is_pure() => {
                left_out.has_used_constants = true;
                Ok(Expr::constant(value as i64, &span))
            }
            _ => self.unknown(vec![double.expr], &span),
        }
    }

    /// Converts a value that a clock is compared with or set to, or that is its rate.
    pub(super) fn as_integer_for_a_clock(&mut self, value: Typed) -> Result<Expr> {
        if value.ty.is_double() { self.as_integer(value) } else { self.convert(value, &Type::INT) }
    }

    pub(super) fn apply_to_doubles(
        &mut self,
        operator: Binary,
        left: Typed,
        right: Typed,
        span: &Span,
    ) -> Result<Typed> {
        if operate(operator, 1.0, 1.0).is_none() {
            return Err(no_integer(span));
        }
        let result = self.double_of(vec![left, right], |values| operate(operator, values[0], values[1]), span)?;
        if operator.is_comparison() { self.as_integer(result).map(Typed::boolean) } else { Ok(result) }
    }

    /// Checks a call of one of UPPAAL's functions on doubles. Gives `None` for any other name.
    pub(super) fn call_on_doubles(
        &mut self,
        name: &Name,
        arguments: &[ast::Expr],
        span: &Span,
    ) -> Result<Option<Typed>> {
        let Some((count, ty)) = signature(&name.text).filter(|_| self.left_out.is_some()) else { return Ok(None) };
        expect_arguments(&name.text, count, arguments.len(), span)?;
        let operands = arguments.iter().map(|argument| self.value(argument, None)).collect::<Result<_>>()?;
        let result = self.double_of(operands, |values| evaluate(&name.text, values), span)?;
        Ok(Some(if ty.is_double() { result } else { Typed { expr: self.as_integer(result)?, ty } }))
    }

    /// The symbol for a constant double with the value `syntax`.
    pub fn double_constant(&mut self, syntax: &ast::Expr) -> Result<Symbol> {
        let value = self.value(syntax, None)?;
        Ok(Symbol::Constant(0, self.double_of(vec![value], |values| Some(values[0]), &syntax.span)?.ty))
    }

    /// The value of a double that is part of a constant array or struct.
    pub(super) fn double_in(&self, cell: CellId) -> Option<f64> {
        if let Type::Double(bits) = self.program.cells[cell].ty { bits.map(f64::from_bits) } else { None }
    }

    /// Puts the bits of each double into `values`, which are those that `syntax` gives the scalars of `ty`.
    pub(super) fn with_doubles(&mut self, mut values: Vec<i64>, syntax: &ast::Expr, ty: &Type) -> Result<Vec<i64>> {
        if ty.has_leaf(Type::is_double) {
            self.put_doubles(&mut values, syntax, ty)?;
        }
        Ok(values)
    }

    fn put_doubles(&mut self, values: &mut [i64], syntax: &ast::Expr, ty: &Type) -> Result<()> {
        if let (ast::ExprKind::List(items), true) = (&syntax.kind, ty.is_aggregate()) {
            let mut offset = 0;
            for (position, item) in items.iter().enumerate() {
                let part = match ty {
                    Type::Struct(fields) => &fields[position].1,
                    Type::Array { element, .. } => element,
                    _ => ty,
                };
                if part.has_leaf(Type::is_double) {
                    self.put_doubles(&mut values[offset..], item, part)?;
                }
                offset += part.size();
            }
            return Ok(());
        }

        let known: Vec<Option<f64>> = match self.place_or_value(syntax)? {
            Operand::Stored(whole) if whole.ty.is_aggregate() => {
                let cells = (0..whole.ty.size()).map(|offset| whole.place.offset(offset).fixed());
                cells.map(|cell| self.double_in(cell?)).collect()
            }
            single => vec![self.load(single, &syntax.span)?.known()],
        };
        // One element may stand for all of an array.
        for ((value, (_, leaf)), known) in values.iter_mut().zip(ty.leaves("")).zip(known.iter().cycle()) {
            if leaf.is_double() {
                *value = known.unwrap_or(f64::NAN).to_bits() as i64;
            }
        }
        Ok(())
    }

    /// Turns the clock type into `double`: a clock that is read as a value, or is local to a function, counts as one.
    pub(super) fn clock_as_double(&self, ty: Type) -> Type {
        if ty == Type::Clock && self.left_out.is_some() { Type::DOUBLE } else { ty }
    }

    pub(super) fn note_doubles(&mut self, name: &Name, ty: &Type, writable: bool) {
        let Some(left_out) = self.left_out.as_mut().filter(|_| ty.has_leaf(Type::is_double)) else { return };
        let names = if writable { &mut left_out.variables } else { &mut left_out.constants };
        names.insert(if ty.has_leaf(Type::is_scalar) {
            format!("the doubles in `{}`", name.text)
        } else {
            format!("`{}`", name.text)
        });
    }

    pub(super) fn is_implicit_cost(&self, name: &str) -> bool {
        name == COST && self.left_out.is_some() && self.lookup(name).is_none()
    }

    pub(super) fn implicit_cost(&mut self, span: &Span) -> Result<Stored> {
        self.note_doubles(&Name::new(COST, span), &Type::DOUBLE, true);
        self.allocate(COST, &Type::DOUBLE, Role::Variable, span)
    }
}
