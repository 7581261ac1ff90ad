//! Sets and `in`.

use super::{Checker, Operand, Typed, mismatch};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::ast;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::{Interval, Origin, Type};

impl Checker {
    pub(super) fn set_literal(&mut self, members: &[ast::Expr], expected: Option<&Type>, span: &Span) -> Result<Typed> {
        let member_type = match (expected, members.first()) {
            (Some(Type::Set(member)), _) => (**member).clone(),
            (Some(other), _) => {
                let help = matches!(other, Type::List { .. }).then(|| "a list stands in brackets: `[a, b]`".to_owned());
                return Err(Error::at(span, format!("expected {}, found a set", other.described())).maybe_help(help));
            }
            (None, None) => return Err(Error::at(span, "nothing here tells the type of this empty set")),
            (None, Some(first)) => match self.value(first, None)?.ty {
                Type::Int(_) => Type::Int(Interval::SET_BITS),
                ty if fits_a_word(&ty) => ty,
                ty => return Err(mismatch(&first.span, "a member of a set", &ty)),
            },
        };
        let mut singletons = Vec::new();
        for member in members {
            let bit = self.bit_of(member, &member_type)?;
            singletons.push(Expr::unary(Unary::Singleton, bit, &member.span));
        }
        Ok(Typed { expr: Expr::joined(Binary::BitOr, singletons, 0, span), ty: Type::Set(member_type.into()) })
    }

    pub(super) fn set_operation(&mut self, operator: Binary, left: Typed, right: Typed, span: &Span) -> Result<Typed> {
        let Typed { expr: left, ty } = left;
        let right = self.convert(right, &ty)?;
        let expr = match operator {
            Binary::BitOr | Binary::BitAnd | Binary::BitXor | Binary::Equal | Binary::NotEqual => {
                Expr::binary(operator, left, right, span)
            }
            Binary::Subtract => Expr::binary(Binary::Without, left, right, span),
            Binary::LessOrEqual => Expr::binary(Binary::Without, left, right, span).equals(0),
            Binary::GreaterOrEqual => Expr::binary(Binary::Without, right, left, span).equals(0),
            _ => {
                let error = Error::at(span, "this operator does not apply to sets");
                return Err(error.help("sets have `|`, `&`, `-`, `==`, `<=`, `in` and `card`"));
            }
        };
        Ok(Typed { expr, ty: if operator.is_comparison() { Type::Bool } else { ty } })
    }

    /// The number of the bit that stands for `member` in a set of `member_type`.
    fn bit_of(&mut self, member: &ast::Expr, member_type: &Type) -> Result<Expr> {
        Ok(self.value_of(member, member_type)?.plus(-member_type.set_base()))
    }

    pub(super) fn membership(&mut self, member: &ast::Expr, collection: &ast::Expr, span: &Span) -> Result<Expr> {
        match &collection.kind {
            ast::ExprKind::Range(low, high) if self.sums_clocks(member) => {
                let from_below = self.clock_comparison(Binary::GreaterOrEqual, member, low, span)?;
                let from_above = self.clock_comparison(Binary::LessOrEqual, member, high, span)?;
                Ok(Expr::all(vec![from_below, from_above], span))
            }
            ast::ExprKind::Range(low, high) => self.in_range(member, low, high, span),
            ast::ExprKind::List(candidates) | ast::ExprKind::Sequence(candidates) => {
                self.among(member, candidates, span)
            }
            _ => {
                let operand = self.operand(collection, None)?;
                match operand.ty().without_optional().clone() {
                    Type::List { .. } => self.in_list(member, operand, span),
                    Type::WideSet(ty) => self.in_wide_set(member, operand, &ty, span),
                    _ => self.in_set(member, operand, &collection.span, span),
                }
            }
        }
    }

    fn in_range(&mut self, member: &ast::Expr, low: &ast::Expr, high: &ast::Expr, span: &Span) -> Result<Expr> {
        let value = self.value(member, None)?;
        if !value.ty.is_ordinal() || value.ty.as_opaque().is_some() {
            return Err(mismatch(&member.span, "an integer", &value.ty));
        }
        let parts = [value.expr, self.value_of(low, &value.ty)?, self.value_of(high, &value.ty)?];
        Ok(Expr::new(ExprKind::Within(parts.into()), span))
    }

    /// Compares the member with each candidate. Unlike a bit mask, that works for values of any size.
    fn among(&mut self, member: &ast::Expr, candidates: &[ast::Expr], span: &Span) -> Result<Expr> {
        let (sought, mut setup) = (self.operand(member, None)?, Vec::new());
        if sought.ty().is_aggregate() {
            let (sought, mut matches) = (self.placed(sought, &mut setup, span)?, Vec::new());
            for candidate in candidates {
                let candidate = self.operand(candidate, Some(&sought.ty))?;
                matches.push(self.equal(Operand::Stored(sought.clone()), candidate, span)?);
            }
            return Ok(Expr::joined(Binary::BitOr, matches, 0, span).after(setup));
        }
        let Typed { mut expr, ty } = self.load(sought, &member.span)?;
        if !matches!(expr.kind, ExprKind::Cell(_)) {
            expr = self.evaluate_once(expr, &mut setup)?;
        }
        let mut matches = Vec::new();
        for candidate in candidates {
            matches.push(Expr::binary(Binary::Equal, expr.clone(), self.value_of(candidate, &ty)?, span));
        }
        Ok(Expr::joined(Binary::BitOr, matches, 0, span).after(setup))
    }

    fn in_set(&mut self, member: &ast::Expr, set: Operand, of_set: &Span, span: &Span) -> Result<Expr> {
        let Type::Set(member_type) = set.ty().without_optional().clone() else {
            return Err(mismatch(of_set, "a set, a list or a range", set.ty()));
        };
        let (set, mut setup) = (self.load(set, of_set)?, Vec::new());
        let bit = match &*member_type {
            Type::Enum(list) if list.origin == Origin::Numbers => {
                let value = self.value_of(member, &Type::INT)?;
                self.position_among(value, &list.numbers(), &mut setup)?
            }
            _ => self.bit_of(member, &member_type)?,
        };
        Ok(Expr::binary(Binary::MemberOf, bit, set.expr, span).after(setup))
    }
}

/// Whether a set of such members is one scalar.
pub(super) fn fits_a_word(member: &Type) -> bool {
    member.is_ordinal() && member.count() <= Interval::SET_BITS.count()
}
