//! Statements and quantifiers. Loops and quantifiers over a small type are unrolled, so that their counter folds away.

use super::calls::always_returns;
use super::{ASSIGN_OR_COMPARE, Checker, Operand, Symbol, Typed, expect_arguments};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::ast::{self, Binder, Quantifier};
use crate::model::lang::code::{Expr, Stmt};
use crate::model::lang::forks::Open;
use crate::model::lang::mentions::Mentions;
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{Cell, CellId, Direction};
use crate::model::lang::types::Type;

impl Checker {
    pub fn block(&mut self, body: &[ast::Stmt]) -> Result<Vec<Stmt>> {
        self.scoped(|checker| {
            let mut checked = Vec::new();
            for statement in body {
                checked.extend(checker.tracing_folds(|checker| checker.statement(statement))?);
            }
            Ok(checked)
        })
    }

    /// The statement under an `if` or a loop. It may not run, so what it declares must not be seen after it.
    pub(super) fn body(&mut self, syntax: &ast::Stmt) -> Result<Vec<Stmt>> {
        self.block(std::slice::from_ref(syntax))
    }

    fn statement(&mut self, syntax: &ast::Stmt) -> Result<Vec<Stmt>> {
        match syntax {
            ast::Stmt::Expr(expr) => self.effect(expr),
            ast::Stmt::Block(body) => self.block(body),
            ast::Stmt::Declare(declarations) => {
                let declared = declarations.iter().map(|declaration| self.declare_local(declaration));
                Ok(declared.collect::<Result<Vec<_>>>()?.concat())
            }
            ast::Stmt::If { condition, then, otherwise } => {
                self.nested(&condition.span, |checker| checker.if_statement(condition, then, otherwise))
            }
            ast::Stmt::While { condition, body } => self.nested(&condition.span, |checker| {
                Ok(vec![Stmt::While { condition: checker.condition(condition)?, body: checker.body(body)? }])
            }),
            ast::Stmt::DoWhile { body, condition } => {
                self.nested(&condition.span, |checker| checker.do_while_loop(body, condition))
            }
            ast::Stmt::For(binder, body) => self.nested(&binder.name.span, |checker| checker.for_each(binder, body)),
            ast::Stmt::Return(value, span) => self.return_statement(value.as_ref(), span),
            ast::Stmt::Emit(output) => self.emit(output),
            ast::Stmt::Tag(name) => Ok(vec![Stmt::Tag(self.program.add_tag(name))]),
        }
    }

    fn if_statement(&mut self, condition: &ast::Expr, then: &ast::Stmt, otherwise: &ast::Stmt) -> Result<Vec<Stmt>> {
        let fork = self.program.forks.add_if(condition, otherwise);
        let condition = self.condition(condition)?;
        let then = self.in_fork(Open::If((fork, true)), |checker| checker.body(then))?;
        let otherwise = self.in_fork(Open::If((fork, false)), |checker| checker.body(otherwise))?;
        let Some(value) = condition.as_constant() else {
            return Ok(vec![self.copy_of_fork(fork, condition, then, otherwise)]);
        };
        self.program.forks.note_folded((fork, value != 0));
        Ok(if value == 0 { otherwise } else { then })
    }

    /// Checks an expression that is evaluated only for its side effects.
    pub(super) fn effect(&mut self, syntax: &ast::Expr) -> Result<Vec<Stmt>> {
        let span = &syntax.span;
        let expr = match &syntax.kind {
            ast::ExprKind::Postfix { target, change } => self.increment(target, *change, span)?.expr,
            _ => match self.operand(syntax, None)? {
                Operand::Value(value) => value.expr,
                Operand::Stored(stored) => Expr::constant(0, span).after(stored.setup),
            },
        };
        // The side effects of these may have been folded away.
        let may_do_nothing = matches!(syntax.kind, ast::ExprKind::Call(..) | ast::ExprKind::Conditional { .. });
        if !self.is_uppaal() && !may_do_nothing && expr.is_pure() {
            return Err(Error::at(span, "this statement has no effect").help(ASSIGN_OR_COMPARE));
        }
        Ok(vec![Stmt::Expr(expr)])
    }

    fn return_statement(&mut self, value: Option<&ast::Expr>, span: &Span) -> Result<Vec<Stmt>> {
        let Some(result) = self.result.clone() else {
            return Err(Error::at(span, "`return` belongs in a function"));
        };
        let mut statements = match (value, &result.ty) {
            (None, Type::Void) => Vec::new(),
            (Some(value), Type::Void) => return Err(Error::at(&value.span, "a `void` function returns no value")),
            (None, ty) => return Err(Error::at(span, format!("expected {} after `return`", ty.described()))),
            (Some(value), ty) => {
                let values = self.leaves(value, ty)?;
                self.assignments(&result.place, values)
            }
        };
        statements.push(Stmt::Return);
        Ok(statements)
    }

    /// `syntax` is `name` or `name(arguments)`.
    fn emit(&mut self, syntax: &ast::Expr) -> Result<Vec<Stmt>> {
        let Some((name, arguments)) = syntax.as_call() else {
            return Err(Error::at(&syntax.span, "expected an output, such as `done` or `show(x)`"));
        };
        let output = self.find_action(Direction::Output, &name)?;
        let parameters = self.program.actions[output].parameters.clone();
        expect_arguments(&name.text, parameters.len(), arguments.len(), &syntax.span)?;

        let mut statements = Vec::new();
        for (argument, parameter) in arguments.iter().zip(parameters) {
            let ty = self.program.cells[parameter].ty.clone();
            statements.push(Stmt::set(parameter, self.value_of(argument, &ty)?, &argument.span));
        }
        statements.push(Stmt::Emit(output));
        Ok(statements)
    }

    fn do_while_loop(&mut self, body: &ast::Stmt, condition: &ast::Expr) -> Result<Vec<Stmt>> {
        let span = &condition.span;
        let (condition, mut body) = (self.condition(condition)?, self.body(body)?);
        if condition.as_constant() == Some(1) {
            // In this form, a function that only returns from within the loop is seen to return.
            return Ok(vec![Stmt::While { condition, body }]);
        }
        if self.is_uppaal() && always_returns(&body) {
            return Ok(body);
        }

        let again = self.temporary("again", &Type::Bool, span)?;
        body.push(Stmt::set(again, condition, span));

        let first_turn = Stmt::set(again, Expr::constant(1, span), span);
        Ok(vec![first_turn, Stmt::While { condition: Expr::cell(again, span), body }])
    }

    fn iterate<T>(
        &mut self,
        binder: &Binder,
        must_unroll: bool,
        mut body: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Iterations<T>> {
        let ty = self.ordinal_type(&binder.domain)?;
        if must_unroll || self.copies.saturating_mul(ty.count()) <= MOST_COPIES {
            return self.unroll(&binder.name, &ty, body).map(Iterations::Unrolled);
        }

        let cell = self.temporary(&binder.name.text, &ty, &binder.name.span)?;
        let body = self.scoped(|checker| {
            checker.expose(cell)?;
            body(checker)
        })?;
        Ok(Iterations::Counted(cell, body))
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

    /// Runs `body` for each value of the counter in `cell`, which never leaves its type.
    fn count(&mut self, cell: CellId, mut body: Vec<Stmt>) -> Result<Vec<Stmt>> {
        let Cell { ty, span, .. } = self.program.cells[cell].clone();
        let more = self.temporary("more", &Type::Bool, &span)?;
        let set = |cell, value| Stmt::set(cell, value, &span);
        body.push(Stmt::If {
            decision: self.program.add_decision(),
            condition: Expr::cell(cell, &span).equals(ty.bounds().high),
            then: vec![set(more, Expr::constant(0, &span))],
            otherwise: vec![set(cell, Expr::cell(cell, &span).plus(1))],
        });
        Ok(vec![
            set(cell, Expr::constant(ty.bounds().low, &span)),
            set(more, Expr::constant(1, &span)),
            Stmt::While { condition: Expr::cell(more, &span), body },
        ])
    }

    pub(super) fn for_each(&mut self, binder: &Binder, body: &ast::Stmt) -> Result<Vec<Stmt>> {
        match self.iterate(binder, false, |checker| checker.body(body))? {
            Iterations::Unrolled(copies) => Ok(copies.into_iter().flatten().collect()),
            Iterations::Counted(counter, body) => self.count(counter, body),
        }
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
        let iterations = self.iterate(binder, has_clocks, |checker| match quantifier {
            Quantifier::Sum => {
                let term = checker.value(body, Some(&Type::INT))?;
                ty = if term.ty.is_double() { Type::DOUBLE } else { Type::INT };
                checker.convert(term, &ty)
            }
            _ => checker.condition(body),
        })?;
        let expr = match iterations {
            Iterations::Unrolled(operands) => join(operands),
            Iterations::Counted(counter, operand) => {
                let so_far = self.temporary("the sum", if ty.is_double() { &Type::INT } else { &ty }, span)?;
                let set = |value| Stmt::set(so_far, value, span);
                let mut statements = vec![set(join(Vec::new()))];
                let accumulate = set(join(vec![Expr::cell(so_far, span), operand]));
                statements.extend(self.count(counter, vec![accumulate])?);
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
    Counted(CellId, T),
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
