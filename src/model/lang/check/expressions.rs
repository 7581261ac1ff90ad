//! Expressions, and how the type that is expected guides them.

use super::conversion::loosened;
use super::{Assignment, Checker, Operand, Stored, Typed, doubles, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::suggest;
use crate::model::lang::ast::{self, ExprKind as Syntax};
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::{Enumeration, Interval, Origin, Type};

impl Checker {
    /// Checks an expression. `expected` only helps to resolve literals: the caller checks the type that comes back.
    pub(super) fn operand(&mut self, syntax: &ast::Expr, expected: Option<&Type>) -> Result<Operand> {
        let span = &syntax.span;
        let (whole, expected) = (expected, expected.map(Type::without_optional).filter(|ty| **ty != Type::Void));
        self.nested(span, |checker| match (&syntax.kind, expected) {
            (Syntax::Name(_), _) if checker.is_null(syntax, whole) => {
                checker.holding(vec![Expr::constant(0, span)], &Type::null(), span).map(Operand::Stored)
            }
            (Syntax::List(members), Some(Type::WideSet(member))) => {
                checker.wide_set_literal(members, member, span).map(Operand::Stored)
            }
            (Syntax::List(_), Some(ty @ (Type::Array { .. } | Type::Struct(_))))
            | (Syntax::Sequence(_), Some(ty @ Type::Array { .. }))
                if !checker.is_uppaal() =>
            {
                let ty = loosened(ty);
                let values = checker.leaves(syntax, &ty)?;
                checker.holding(values, &ty, span).map(Operand::Stored)
            }
            (Syntax::Sequence(items), _) => checker.list_literal(items, expected, span).map(Operand::Stored),
            (Syntax::Binary(operator, left, right), _) => checker.binary(*operator, left, right, expected, span),
            (Syntax::Name(name), _) if checker.is_implicit_cost(name) => {
                checker.implicit_cost(span).map(Operand::Stored)
            }
            (Syntax::Name(name) | Syntax::Quoted(name), _) => checker.name(name, syntax, expected),
            (Syntax::Index(..) | Syntax::Member(..) | Syntax::Call(..), Some(Type::Enum(names)))
                if names.origin == Origin::ModelNames && !checker.is_added_call(syntax) =>
            {
                checker.model_name(syntax, names).map(Operand::Value)
            }
            (Syntax::Index(array, index), _) => checker.element(array, index).map(Operand::Stored),
            (Syntax::Member(owner, member), _) => checker.member(owner, member, span),
            (Syntax::Call(callee, arguments), _) => checker.call(callee, arguments, span),
            (Syntax::Conditional { condition, then, otherwise }, _) => {
                checker.conditional([condition, then, otherwise], whole, span)
            }
            (Syntax::Assign { target, operator, value }, _) => {
                checker.assignment(Assignment { target, operator: *operator, value, span })
            }
            (Syntax::All(_) | Syntax::Any(_) | Syntax::Quantified(..), _) => {
                checker.without_tracing(|checker| checker.computed(syntax, expected)).map(Operand::Value)
            }
            _ => checker.computed(syntax, expected).map(Operand::Value),
        })
    }

    pub fn value(&mut self, syntax: &ast::Expr, expected: Option<&Type>) -> Result<Typed> {
        let operand = self.operand(syntax, expected)?;
        self.load(operand, &syntax.span)
    }

    pub fn value_of(&mut self, syntax: &ast::Expr, ty: &Type) -> Result<Expr> {
        let value = self.value(syntax, Some(ty))?;
        self.convert(value, ty)
    }

    /// An expression that gives 0 or 1. As in C, any number may be a condition.
    pub fn condition(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let value = self.value(syntax, Some(&Type::Bool))?;
        match value.ty {
            Type::Bool => Ok(value.expr),
            Type::Int(_) => Ok(value.expr.nonzero()),
            _ => Err(mismatch(&syntax.span, "a bool", &value.ty)),
        }
    }

    pub(super) fn convert(&mut self, value: Typed, ty: &Type) -> Result<Expr> {
        match (&value.ty, ty) {
            (Type::Int(_), Type::Bool) if self.is_uppaal() => Ok(value.expr.nonzero()),
            (Type::Int(_) | Type::Bool, Type::Double(_)) => {
                Ok(Typed::double(None, vec![value.expr.clone()], &value.expr.span).expr)
            }
            // This is a clock's initial value, of which it only matters whether it is zero.
            (Type::Int(_) | Type::Bool, Type::Clock) if self.left_out.is_some() => Ok(value.expr),
            (Type::Double(_), Type::Clock) => {
                Ok(Expr::constant(i64::from(value.known() != Some(0.0)), &value.expr.span))
            }
            (Type::Double(_), Type::Int(_) | Type::Bool) => Err(doubles::no_integer(&value.expr.span)),
            (Type::Int(_), Type::Enum(numbers)) if numbers.origin == Origin::Numbers => {
                self.listed(value.expr, numbers)
            }
            _ if ty.accepts(&value.ty) => Ok(value.expr),
            (Type::Enum(list), Type::Enum(wanted)) if list.origin == Origin::NameList => {
                by_name(value.expr, list, wanted)
            }
            _ => Err(mismatch(&value.expr.span, &ty.described(), &value.ty)),
        }
    }

    /// Checks an expression that is a value, and no place.
    fn computed(&mut self, syntax: &ast::Expr, expected: Option<&Type>) -> Result<Typed> {
        let span = &syntax.span;
        Ok(match &syntax.kind {
            Syntax::Number(number) if Interval::INT.contains(*number) => Typed::integer(Expr::constant(*number, span)),
            Syntax::Number(_) => return Err(ast::number_too_large(span)),
            Syntax::Decimal(number) if self.left_out.is_some() => Typed::double(Some(*number), Vec::new(), span),
            Syntax::String(text) => {
                Typed::integer(Expr::constant(self.strings.insert_full(text.clone()).0 as i64, span))
            }
            Syntax::Decimal(_) => {
                return Err(Error::at(span, "decimal numbers (doubles) are not supported: expected an integer"));
            }
            Syntax::Bool(value) => Typed::boolean(Expr::constant(i64::from(*value), span)),
            Syntax::Unary(Unary::Not, operand) => {
                Typed::boolean(Expr::unary(Unary::Not, self.condition(operand)?, span))
            }
            Syntax::Unary(operator, operand) => self.arithmetic_unary(*operator, operand, span)?,
            Syntax::Power(base, exponent) => self.power(base, exponent, span)?,
            Syntax::Euclidean(operator, left, right) => self.euclidean(*operator, left, right, span)?,
            Syntax::Attempt(inner) => Typed::boolean(Expr::new(ExprKind::Attempt(self.condition(inner)?.into()), span)),
            Syntax::All(operands) => Typed::boolean(Expr::all(self.conditions(operands)?, span)),
            Syntax::Any(operands) => Typed::boolean(Expr::any(self.conditions(operands)?, span)),
            Syntax::Comma(first, second) => {
                let (setup, value) = (self.effect(first)?, self.value(second, expected)?);
                Typed { expr: value.expr.after(setup), ty: value.ty }
            }
            Syntax::Labelled(field, _) => return Err(Error::at(&field.span, "only the fields of a struct have names")),
            Syntax::Postfix { target, change } => match self.increment(target, *change, span)? {
                changed if changed.ty.is_double() => changed,
                changed => Typed::integer(changed.expr.plus(-change)),
            },
            Syntax::List(members) => self.set_literal(members, expected, span)?,
            Syntax::In(member, collection) => Typed::boolean(self.membership(member, collection, span)?),
            Syntax::Quantified(quantifier, binder, body) => self.quantified(*quantifier, binder, body, span)?,
            Syntax::Rate(_) => return Err(Error::at(span, "a rate belongs in an invariant, as `x' == 0`")),
            Syntax::Range(..) => return Err(Error::at(span, "a range can only follow `in`")),
            Syntax::Name(_)
            | Syntax::Quoted(_)
            | Syntax::Sequence(_)
            | Syntax::Binary(..)
            | Syntax::Index(..)
            | Syntax::Member(..)
            | Syntax::Call(..)
            | Syntax::Conditional { .. }
            | Syntax::Assign { .. } => self.value(syntax, expected)?,
        })
    }

    pub(super) fn arithmetic_unary(&mut self, operator: Unary, operand: &ast::Expr, span: &Span) -> Result<Typed> {
        let operand = self.value(operand, Some(&Type::INT))?;
        match (operator, &operand.ty) {
            (Unary::Negate, Type::Double(_)) => self.double_of(vec![operand], |values| Some(-values[0]), span),
            (Unary::Abs, Type::Double(_)) => self.double_of(vec![operand], |values| Some(values[0].abs()), span),
            _ => Ok(Typed::integer(Expr::unary(operator, self.convert(operand, &Type::INT)?, span))),
        }
    }

    fn conditions(&mut self, operands: &[ast::Expr]) -> Result<Vec<Expr>> {
        operands.iter().map(|operand| self.condition(operand)).collect()
    }

    /// Checks two operands that must have the same type. The one that can determine the type comes first.
    pub(super) fn pair(
        &mut self,
        left: &ast::Expr,
        right: &ast::Expr,
        expected: Option<&Type>,
    ) -> Result<(Operand, Operand)> {
        if self.needs_context(left) && !self.needs_context(right) {
            let (right, left) = self.pair(right, left, expected)?;
            return Ok((left, right));
        }
        let left = self.operand(left, expected)?;
        let right = self.operand(right, if *left.ty() == Type::null() { expected } else { Some(left.ty()) })?;
        Ok((left, right))
    }

    fn binary(
        &mut self,
        operator: Binary,
        left: &ast::Expr,
        right: &ast::Expr,
        expected: Option<&Type>,
        span: &Span,
    ) -> Result<Operand> {
        if operator.is_comparison()
            && let Some(either) = self.compare_either_clock(operator, left, right, span)
        {
            return self.load(either?, span).map(Operand::Value);
        }
        if operator.is_comparison() && (self.sums_clocks(left) || self.sums_clocks(right)) {
            return Ok(Operand::Value(Typed::boolean(self.clock_comparison(operator, left, right, span)?)));
        }
        // Only the operators on sets and lists have operands of the result's type.
        let of_operands = expected.filter(|ty| ty.is_set() || matches!(ty, Type::List { .. }));
        let operands = self.pair(left, right, of_operands)?;
        self.combine(operator, operands, [&left.span, &right.span], span)
    }

    /// Applies `operator` to operands that have been checked from the text at `spans`.
    pub(super) fn combine(
        &mut self,
        operator: Binary,
        operands: (Operand, Operand),
        [left, right]: [&Span; 2],
        span: &Span,
    ) -> Result<Operand> {
        let are_alike = |ours: &Stored, theirs: &Stored| ours.ty.is_aggregate() && ours.ty.accepts(&theirs.ty);
        let types = [operands.0.ty(), operands.1.ty()];
        let is_padded = types.iter().any(|ty| ty.is_padded());
        let has_list = types.iter().any(|ty| matches!(ty.without_optional(), Type::List { .. }));
        let is_wide_set = matches!(types[0].without_optional(), Type::WideSet(_));

        let value = match operands {
            (ours, theirs) if is_padded && operator.is_equality() => {
                let equal = self.equal(ours, theirs, span)?;
                Ok(Typed::boolean(if operator == Binary::Equal { equal } else { equal.negated() }))
            }
            (ours, theirs) if has_list && operator == Binary::Add => {
                return self.concatenation(ours, theirs, span).map(Operand::Stored);
            }
            (ours, theirs) if is_wide_set => return self.wide_set_operation(operator, [ours, theirs], span),
            (Operand::Stored(ours), Operand::Stored(theirs)) if operator.is_equality() && are_alike(&ours, &theirs) => {
                self.count_nodes(ours.ty.size(), span)?;
                let is_known = ours.ty.is_data() && !ours.ty.has_leaf(Type::is_double);
                let mut equal = all_equal(self.contents(ours, left)?, self.contents(theirs, right)?, span);
                if !is_known && self.is_uppaal() {
                    equal = self.unknown(vec![equal], span)?;
                }
                Ok(Typed::boolean(if operator == Binary::Equal { equal } else { equal.negated() }))
            }
            (ours, theirs) => {
                let (ours, theirs) = (self.load(ours, left)?, self.load(theirs, right)?);
                self.apply(operator, ours, theirs, span)
            }
        };
        value.map(Operand::Value)
    }

    pub(super) fn apply(&mut self, operator: Binary, left: Typed, right: Typed, span: &Span) -> Result<Typed> {
        if left.ty.is_double() || right.ty.is_double() {
            return self.apply_to_doubles(operator, left, right, span);
        }
        if matches!(left.ty, Type::Set(_)) {
            return self.set_operation(operator, left, right, span);
        }
        if left.ty.as_opaque().is_some() && !operator.is_equality() {
            return Err(Error::at(span, format!("`{}` is opaque: it has only `==` and `!=`", left.ty)));
        }
        let common = match &left.ty {
            _ if !operator.is_comparison() => Type::INT,
            Type::Enum(list) if list.origin == Origin::NameList => right.ty.clone(),
            Type::Void | Type::Bool => Type::INT,
            other => other.clone(),
        };
        let (left, right) = (self.convert(left, &common)?, self.convert(right, &common)?);
        let expr = match operator {
            Binary::ShiftLeft if self.is_uppaal() => self.wrapping_shift(left, right, span)?,
            _ => Expr::binary(operator, left, right, span),
        };
        Ok(Typed { expr, ty: if operator.is_comparison() { Type::Bool } else { Type::INT } })
    }
}

fn all_equal(ours: Vec<Expr>, theirs: Vec<Expr>, span: &Span) -> Expr {
    let comparisons =
        ours.into_iter().zip(theirs).map(|(ours, theirs)| Expr::binary(Binary::Equal, ours, theirs, span));
    Expr::all(comparisons.collect(), span)
}

/// Maps `position`, a literal of `list`, to the literal of `wanted` that has the same name.
fn by_name(position: Expr, list: &Enumeration, wanted: &Enumeration) -> Result<Expr> {
    let mut table = Vec::new();
    for name in list.names() {
        let Some(number) = wanted.number_of(name) else {
            let message = format!("`{name}`, in the list of `{}`, is no {}", list.name, wanted.name);
            return Err(Error::at(&position.span, message).maybe_help(suggest::hint(name, wanted.names())));
        };
        table.push(number);
    }
    Ok(Expr::lookup(table.into(), position))
}
