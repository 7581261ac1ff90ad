//! Sets and `in`.

use super::{Checker, Typed, mismatch};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::source::Span;
use crate::model::lang::ast;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::{Interval, Type};

impl Checker {
    pub(super) fn set_literal(&mut self, members: &[ast::Expr], expected: Option<&Type>, span: &Span) -> Result<Typed> {
        let member_type = match (expected, members.first()) {
            (Some(Type::Set(member)), _) => (**member).clone(),
            (Some(other), _) => return Err(Error::at(span, format!("expected {}, found a set", other.described()))),
            (None, None) => return Err(Error::at(span, "nothing here tells the type of this empty set")),
            (None, Some(first)) => match self.value(first, None)?.ty {
                Type::Int(_) => Type::Int(Interval::SET_BITS),
                ty if ty.is_ordinal() && ty.count() <= limits::SET_MEMBERS => ty,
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

    pub(super) fn set_operation(&self, operator: Binary, left: Typed, right: Typed, span: &Span) -> Result<Typed> {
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
            ast::ExprKind::List(candidates) => self.in_list(member, candidates, span),
            _ => self.in_set(member, collection, span),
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
    fn in_list(&mut self, member: &ast::Expr, candidates: &[ast::Expr], span: &Span) -> Result<Expr> {
        let Typed { mut expr, ty } = self.value(member, None)?;
        let mut setup = Vec::new();
        if !matches!(expr.kind, ExprKind::Cell(_)) {
            expr = self.evaluate_once(expr, &mut setup)?;
        }
        let mut matches = Vec::new();
        for candidate in candidates {
            matches.push(Expr::binary(Binary::Equal, expr.clone(), self.value_of(candidate, &ty)?, span));
        }
        Ok(Expr::joined(Binary::BitOr, matches, 0, span).after(setup))
    }

    fn in_set(&mut self, member: &ast::Expr, collection: &ast::Expr, span: &Span) -> Result<Expr> {
        let set = self.value(collection, None)?;
        let Type::Set(member_type) = &set.ty else {
            return Err(mismatch(&collection.span, "a set or a range", &set.ty));
        };
        Ok(Expr::binary(Binary::MemberOf, self.bit_of(member, member_type)?, set.expr, span))
    }
}
