//! `condition ? then : otherwise`, which may choose between values, between whole arrays or structs, or between places.

use super::conversion::joint_type;
use super::{Checker, Operand, Stored, Typed, mismatch};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::model::lang::ast::{self, ExprKind as Syntax};
use crate::model::lang::code::Expr;
use crate::model::lang::forks::Open;
use crate::model::lang::operators::Binary;
use crate::model::lang::program::Role;
use crate::model::lang::types::Type;

impl Checker {
    pub(super) fn conditional(
        &mut self,
        parts: [&ast::Expr; 3],
        expected: Option<&Type>,
        span: &Span,
    ) -> Result<Operand> {
        let [condition, then, otherwise] = parts;
        let fork = self.program.forks.add_conditional(condition, otherwise, span);
        let condition = self.condition(condition)?;
        let open = Open::Conditional(fork, otherwise.span.clone());
        let check = |checker: &mut Self| checker.in_fork(open, |checker| checker.pair(then, otherwise, expected));
        let operands = match condition.as_constant() {
            Some(value) => {
                self.program.forks.note_folded((fork, value != 0));
                self.tracing_all_but(if value == 0 { &then.span } else { &otherwise.span }, check)?
            }
            None => self.without_tracing(check)?,
        };
        match operands {
            (then, otherwise) if then.ty().is_padded() || otherwise.ty().is_padded() => {
                self.chosen_padded(condition, [then, otherwise], span).map(Operand::Stored)
            }
            (Operand::Stored(then), Operand::Stored(otherwise)) if then.ty.is_aggregate() && then.ty.is_data() => {
                self.chosen_copy(condition, then, otherwise, span).map(Operand::Stored)
            }
            (then, otherwise) => {
                let (then, otherwise) = (self.load(then, span)?, self.load(otherwise, span)?);
                self.chosen_value(condition, then, otherwise, span).map(Operand::Value)
            }
        }
    }

    fn chosen_value(&mut self, condition: Expr, then: Typed, otherwise: Typed, span: &Span) -> Result<Typed> {
        let ty = match (&then.ty, &otherwise.ty) {
            (Type::Double(_), _) | (_, Type::Double(_)) => {
                let chosen = condition.as_constant().map(|truth| if truth != 0 { &then } else { &otherwise });
                Type::Double(chosen.and_then(Typed::known).map(f64::to_bits))
            }
            (ours, theirs) if ours.is_number() && ours != theirs => Type::INT,
            (ours, _) => ours.clone(),
        };
        let (then, otherwise) = (self.convert(then, &ty)?, self.convert(otherwise, &ty)?);
        Ok(Typed { expr: Expr::conditional(condition, then, otherwise, span), ty })
    }

    /// A copy of the array or struct that `condition` chooses.
    fn chosen_copy(&mut self, condition: Expr, then: Stored, otherwise: Stored, span: &Span) -> Result<Stored> {
        if !then.ty.accepts(&otherwise.ty) {
            return Err(mismatch(span, &then.ty.described(), &otherwise.ty));
        }
        if let Some(truth) = condition.as_constant() {
            return Ok(if truth != 0 { then } else { otherwise });
        }
        self.count_nodes(then.ty.size(), span)?;
        let copy = self.allocate("a copy", &joint_type(&then.ty, &otherwise.ty), Role::Temporary, span)?;

        let mut setup = Vec::new();
        let condition = self.evaluate_once(condition, &mut setup)?;
        let pairs = self.contents(then, span)?.into_iter().zip(self.contents(otherwise, span)?);
        let values = pairs.map(|(then, otherwise)| Expr::conditional(condition.clone(), then, otherwise, span));
        setup.extend(self.assignments(&copy.place, values.collect()));
        Ok(Stored { setup, writable: false, ..copy })
    }

    /// In UPPAAL, `?:` may choose a `place`. If it does, this checks `c ? around(a) : around(b)` for `around(c ? a :
    /// b)`.
    pub(super) fn for_either_place(
        &mut self,
        place: &ast::Expr,
        span: &Span,
        around: impl Fn(ast::Expr) -> Syntax,
    ) -> Option<Result<Operand>> {
        let (condition, places) = place.as_choice().filter(|_| self.is_uppaal())?;
        let [then, otherwise] = places.map(|place| ast::Expr { kind: around(place), span: span.clone() });
        Some(self.conditional([condition, &then, &otherwise], None, span))
    }

    /// If `?:` chooses the clock on one side of a comparison, moves that choice outside the comparison.
    pub(super) fn compare_either_clock(
        &mut self,
        operator: Binary,
        left: &ast::Expr,
        right: &ast::Expr,
        span: &Span,
    ) -> Option<Result<Operand>> {
        let chooses_a_clock = |side: &ast::Expr| {
            side.as_choice().is_some_and(|(_, sides)| sides.iter().any(|side| self.sums_clocks(side)))
        };
        if chooses_a_clock(left) {
            self.for_either_place(left, span, |left| Syntax::Binary(operator, left.into(), right.clone().into()))
        } else if chooses_a_clock(right) {
            self.for_either_place(right, span, |right| Syntax::Binary(operator, left.clone().into(), right.into()))
        } else {
            None
        }
    }
}
