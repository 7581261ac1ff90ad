//! Loops and quantifiers. Those over a small type are unrolled, so that their counter folds away.

use super::calls::always_returns;
use super::{Checker, Operand, Stored, Symbol, Typed};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{grouped, limits};
use crate::model::lang::ast::{self, Binder, Quantifier, TypeKind};
use crate::model::lang::code::{Expr, Stmt};
use crate::model::lang::mentions::Mentions;
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{Cell, CellId};
use crate::model::lang::types::{Interval, Type};

impl Checker {
    pub(super) fn while_loop(
        &mut self,
        condition: &ast::Expr,
        body: &ast::Stmt,
        next: &ast::Stmt,
    ) -> Result<Vec<Stmt>> {
        let (span, condition) = (&condition.span, self.condition(condition)?);
        self.with_jumps(body, span, |checker, jumps| {
            let mut body = checker.turn(body, jumps)?;
            let next = checker.body(next)?;
            body.extend(checker.unless_stopped(next, jumps));
            Ok(vec![Stmt::While { condition: jumps.unless_stopped(condition), body }])
        })
    }

    pub(super) fn do_while_loop(&mut self, body: &ast::Stmt, condition: &ast::Expr) -> Result<Vec<Stmt>> {
        let (span, condition) = (&condition.span, self.condition(condition)?);
        self.with_jumps(body, span, |checker, jumps| {
            let (condition, mut body) = (jumps.unless_stopped(condition), checker.turn(body, jumps)?);
            if condition.as_constant() == Some(1) {
                // In this form, a function that only returns from within the loop is seen to return.
                return Ok(vec![Stmt::While { condition, body }]);
            }
            if checker.is_uppaal() && always_returns(&body) {
                return Ok(body);
            }

            let again = checker.temporary("again", &Type::Bool, span)?;
            body.push(Stmt::set(again, condition, span));

            let first_turn = Stmt::set(again, Expr::constant(1, span), span);
            Ok(vec![first_turn, Stmt::While { condition: Expr::cell(again, span), body }])
        })
    }

    fn iterate<T>(
        &mut self,
        binder: &Binder,
        unrolls: Option<bool>,
        mut body: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Iterations<T>> {
        let (name, span, mut setup) = (&binder.name, &binder.domain.span, Vec::new());
        let collection = self.collection(&binder.domain, &mut setup)?;
        let ty = match collection.as_ref().map(|collection| &collection.ty) {
            Some(Type::Set(member) | Type::WideSet(member)) => (**member).clone(),
            Some(Type::List { capacity, .. }) => Type::Int(Interval::counting(*capacity)),
            _ if self.is_uppaal() => self.ordinal_type(&binder.domain)?,
            _ => self.stored_type(&binder.domain)?,
        };
        let is_small = self.copies.saturating_mul(ty.count()) <= MOST_COPIES;
        if collection.is_none() && ty.is_ordinal() && unrolls.unwrap_or(is_small) {
            return self.unroll(name, &ty, body).map(Iterations::Unrolled);
        } else if !ty.is_ordinal() && ty.positions() > limits::SET_MEMBERS {
            let limit = grouped(limits::SET_MEMBERS);
            return Err(Error::at(span, format!("a loop over such a type may have at most {limit} turns")));
        }

        let positions =
            if ty.is_ordinal() { ty.clone() } else { Type::Int(Interval::counting(ty.positions() as usize)) };
        let counter = self.temporary(&name.text, &positions, &name.span)?;
        let position = Expr::cell(counter, span);
        let (mut value, mut is_wanted) = match ty.is_ordinal() {
            true => (self.read_only(counter), Expr::constant(1, span)),
            false => self.value_at(&position, &ty, span)?,
        };
        let number = position.clone().plus(-positions.bounds().low);
        match collection {
            Some(list @ Stored { ty: Type::List { .. }, .. }) => {
                let list = self.list(Operand::Stored(list), &mut setup, span)?;
                (value, is_wanted) = (list.slot(position.clone()), list.has(position));
            }
            Some(set @ Stored { ty: Type::WideSet(_), .. }) => is_wanted = self.has_position(&set, number, span),
            Some(set) => {
                let bit = position.plus(-ty.set_base());
                is_wanted = Expr::binary(Binary::MemberOf, bit, self.read(set.place, span), span);
            }
            None => {}
        }
        let binding = std::mem::take(&mut value.setup);
        let body = self.scoped(|checker| {
            checker.define(name, Symbol::Stored(value))?;
            body(checker)
        })?;
        Ok(Iterations::Counted(Counted { setup, counter, is_wanted, binding }, body))
    }

    /// If `domain` is a list or a set and no type, a copy of it, so that the loop may change the original.
    fn collection(&mut self, domain: &ast::TypeExpr, setup: &mut Vec<Stmt>) -> Result<Option<Stored>> {
        let TypeKind::Expr(syntax) = &domain.kind else { return Ok(None) };
        let is_a_value =
            |name| matches!(self.lookup(name), Some(Symbol::Stored(_) | Symbol::Constant(_, Type::Set(_))));
        if self.is_uppaal() || !syntax.as_name().is_none_or(is_a_value) {
            return Ok(None);
        }
        let operand = self.operand(syntax, None)?;
        let ty = operand.ty().without_optional().clone();
        if !ty.is_set() && !matches!(ty, Type::List { .. }) {
            return Err(super::mismatch(&syntax.span, "a type, a list or a set", &ty));
        }
        let values = self.converted(operand, &ty, &syntax.span)?.in_order();
        let mut copy = self.holding(values, &ty, &syntax.span)?;
        setup.append(&mut copy.setup);
        Ok(Some(copy))
    }

    fn unroll<T>(
        &mut self,
        name: &ast::Name,
        ty: &Type,
        mut body: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let copies_around = self.copies;
        self.copies = self.copies.saturating_mul(ty.count());
        let copy = |value| {
            self.scoped(|checker| {
                checker.define(name, Symbol::Constant(value, ty.clone()))?;
                body(checker)
            })
        };
        let copies = ty.values().map(copy).collect();
        self.copies = copies_around;
        copies
    }

    /// Runs `body` for each wanted value of the counter, which never leaves its type, while `goes_on` allows it.
    fn count(&mut self, counted: Counted, body: Vec<Stmt>, goes_on: impl Fn(Expr) -> Expr) -> Result<Vec<Stmt>> {
        let Counted { setup, counter, is_wanted, binding } = counted;
        let Cell { ty, span, .. } = self.program.cells[counter].clone();
        let more = self.temporary("more", &Type::Bool, &span)?;
        let set = |cell, value| Stmt::set(cell, value, &span);
        let mut body = self.only_if(is_wanted, [binding, body].concat());
        body.push(Stmt::If {
            decision: self.program.add_decision(),
            condition: Expr::cell(counter, &span).equals(ty.bounds().high),
            then: vec![set(more, Expr::constant(0, &span))],
            otherwise: vec![set(counter, Expr::cell(counter, &span).plus(1))],
        });
        let repeated = vec![
            set(counter, Expr::constant(ty.bounds().low, &span)),
            set(more, Expr::constant(1, &span)),
            Stmt::While { condition: goes_on(Expr::cell(more, &span)), body },
        ];
        Ok([setup, repeated].concat())
    }

    /// An `if` that the user has not written. Only a loop may hold one, as the criteria on conditions look into no loop.
    pub(super) fn only_if(&mut self, condition: Expr, then: Vec<Stmt>) -> Vec<Stmt> {
        match condition.as_constant() {
            Some(1) => then,
            _ => vec![Stmt::If { decision: self.program.add_decision(), condition, then, otherwise: Vec::new() }],
        }
    }

    pub(super) fn for_each(&mut self, binder: &Binder, body: &ast::Stmt) -> Result<Vec<Stmt>> {
        self.with_jumps(body, &binder.name.span, |checker, jumps| {
            match checker.iterate(binder, jumps.can_stop().then_some(false), |checker| checker.turn(body, jumps))? {
                Iterations::Unrolled(copies) => Ok(copies.into_iter().flatten().collect()),
                Iterations::Counted(counted, body) => checker.count(counted, body, |more| jumps.unless_stopped(more)),
            }
        })
    }

    pub(super) fn quantified(
        &mut self,
        quantifier: Quantifier,
        binder: &Binder,
        body: &ast::Expr,
        span: &Span,
    ) -> Result<Typed> {
        // Zones need each bound and rate by itself, so no loop may hold one.
        let has_clocks = quantifier != Quantifier::Sum && self.names_a_clock(body);
        if quantifier == Quantifier::Forall
            && has_clocks
            && self.is_uppaal()
            && let Some((own, next)) = chained_forall(binder, body)
            && self.ordinal_type(&binder.domain)?.count() > 0
        {
            let own = self.quantified(quantifier, binder, &own, span)?.expr;
            return Ok(Typed::boolean(Expr::all(vec![own, self.condition(next)?], span)));
        }

        let mut ty = if quantifier == Quantifier::Sum { Type::INT } else { Type::Bool };
        let join = |operands| match quantifier {
            Quantifier::Forall => Expr::all(operands, span),
            Quantifier::Exists => Expr::any(operands, span),
            Quantifier::Sum => Expr::joined(Binary::Add, operands, 0, span),
        };
        let iterations = self.iterate(binder, has_clocks.then_some(true), |checker| match quantifier {
            Quantifier::Sum => {
                let term = checker.value(body, Some(&Type::INT))?;
                ty = if term.ty.is_double() { Type::DOUBLE } else { Type::INT };
                checker.convert(term, &ty)
            }
            _ => checker.condition(body),
        })?;
        let expr = match iterations {
            Iterations::Unrolled(operands) => join(operands),
            Iterations::Counted(counted, operand) => {
                let so_far = self.temporary("the sum", if ty.is_double() { &Type::INT } else { &ty }, span)?;
                let set = |value| Stmt::set(so_far, value, span);
                let mut statements = vec![set(join(Vec::new()))];
                let accumulate = set(join(vec![Expr::cell(so_far, span), operand]));
                statements.extend(self.count(counted, vec![accumulate], |more| more)?);
                Expr::cell(so_far, span).after(statements)
            }
        };
        Ok(Typed { expr, ty })
    }
}

/// The most copies of one piece of code that nested loops are unrolled into.
const MOST_COPIES: u64 = 1024;

/// A loop's body: once for each value, or once with a counter.
enum Iterations<T> {
    Unrolled(Vec<T>),
    Counted(Counted, T),
}

struct Counted {
    setup: Vec<Stmt>,
    counter: CellId,
    /// Whether the counter stands for a value of the loop, and the code that gives the loop's name that value.
    is_wanted: Expr,
    binding: Vec<Stmt>,
}

/// A quantifier's scope is as wide as possible, so in `forall (i : T) a && forall (j : T) b` the second is within the
/// first. If it does not use `i`, this gives `a` and the second one, which then need not be copied for each `i`.
fn chained_forall<'a>(binder: &Binder, body: &'a ast::Expr) -> Option<(ast::Expr, &'a ast::Expr)> {
    let ast::ExprKind::All(operands) = &body.kind else { return None };
    let (last, others) = operands.split_last()?;
    let is_forall = matches!(last.kind, ast::ExprKind::Quantified(Quantifier::Forall, ..));
    let is_independent = is_forall && !last.mentions().contains(&binder.name.text.as_str());
    is_independent.then(|| (ast::Expr { kind: ast::ExprKind::All(others.to_vec()), span: body.span.clone() }, last))
}
