//! Statements other than loops.

use super::{ASSIGN_OR_COMPARE, Checker, Operand, expect_arguments};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::ast;
use crate::model::lang::code::{Expr, Stmt};
use crate::model::lang::forks::Open;
use crate::model::lang::program::Direction;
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
            ast::Stmt::While { condition, body, next } => {
                self.nested(&condition.span, |checker| checker.while_loop(condition, body, next))
            }
            ast::Stmt::Jump(jump, span) => self.jump(*jump, span),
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
        statements.extend(self.jumps.returning());
        Ok(statements)
    }

    /// `syntax` is `name` or `name(arguments)`.
    fn emit(&mut self, syntax: &ast::Expr) -> Result<Vec<Stmt>> {
        let Some((name, arguments)) = syntax.as_call() else {
            return Err(Error::at(&syntax.span, "expected an output, such as `done` or `show(x)`"));
        };
        let output = self.find_action(Direction::Output, &name)?;
        let declared = self.program.actions[output].declared.clone();
        expect_arguments(&name.text, declared.len(), arguments.len(), &syntax.span)?;

        let mut statements = Vec::new();
        for (argument, parameter) in arguments.iter().zip(declared) {
            let parameter = self.read_only(parameter);
            let values = self.leaves(argument, &parameter.ty)?;
            let assign = |(offset, value)| Stmt::assign(parameter.place.offset(offset), value, &argument.span);
            statements.extend(values.into_iter().enumerate().map(assign));
        }
        statements.push(Stmt::Emit(output));
        Ok(statements)
    }
}
