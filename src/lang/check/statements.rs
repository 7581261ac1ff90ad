//! Statements.

use super::declarations::assignments;
use super::{Checker, Dialect, Operand, expect_arguments};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::lang::ast;
use crate::lang::code::{Expr, Place, Stmt};
use crate::lang::operators::Binary;
use crate::lang::program::Direction;
use crate::lang::types::Type;

impl Checker {
    pub fn block(&mut self, body: &[ast::Stmt]) -> Result<Vec<Stmt>> {
        self.scoped(|checker| {
            let mut checked = Vec::new();
            for statement in body {
                checked.extend(checker.statement(statement)?);
            }
            Ok(checked)
        })
    }

    pub(super) fn statement(&mut self, syntax: &ast::Stmt) -> Result<Vec<Stmt>> {
        match syntax {
            ast::Stmt::Expr(expr) => self.effect(expr),
            ast::Stmt::Block(body) => self.block(body),
            ast::Stmt::Declare(declarations) => {
                let declared = declarations.iter().map(|declaration| self.declare_local(declaration));
                Ok(declared.collect::<Result<Vec<_>>>()?.concat())
            }
            ast::Stmt::If { condition, then, otherwise } => self.deeper(&condition.span, |checker| {
                let condition = checker.condition(condition)?;
                let (then, otherwise) = (checker.statement(then)?, checker.statement(otherwise)?);
                Ok(match condition.as_constant() {
                    Some(0) => otherwise,
                    Some(_) => then,
                    None => vec![Stmt::If { decision: checker.program.add_decision(), condition, then, otherwise }],
                })
            }),
            ast::Stmt::While { condition, body, tests_first } => {
                self.deeper(&condition.span, |checker| checker.while_loop(condition, body, *tests_first))
            }
            ast::Stmt::For(binder, body) => self.deeper(&binder.name.span, |checker| checker.for_each(binder, body)),
            ast::Stmt::Return(value, span) => self.return_statement(value.as_ref(), span),
            ast::Stmt::Emit(output) => self.emit(output),
            ast::Stmt::Tag(name) => Ok(vec![Stmt::Tag(self.program.add_tag(name))]),
        }
    }

    fn while_loop(&mut self, condition: &ast::Expr, body: &ast::Stmt, tests_first: bool) -> Result<Vec<Stmt>> {
        let span = &condition.span;
        let (condition, mut body) = (self.condition(condition)?, self.statement(body)?);
        if tests_first {
            return Ok(vec![Stmt::While { condition, body }]);
        }
        let again = self.temporary("again", &Type::Bool, span)?;
        body.push(Stmt::assign(Place::of(again), condition, span));
        let first_turn = Stmt::assign(Place::of(again), Expr::constant(1, span), span);
        Ok(vec![first_turn, Stmt::While { condition: Expr::cell(again, span), body }])
    }

    /// An expression that is there for what it does.
    fn effect(&mut self, syntax: &ast::Expr) -> Result<Vec<Stmt>> {
        let expr = match &syntax.kind {
            ast::ExprKind::Postfix { target, change } => {
                let amount = ast::Expr { kind: ast::ExprKind::Number(*change), span: syntax.span.clone() };
                self.assignment(target, Some(Binary::Add), &amount, &syntax.span)?.expr
            }
            _ => match self.operand(syntax, None)? {
                Operand::Value(value) => value.expr,
                Operand::Stored(stored) => Expr::constant(0, &syntax.span).after(stored.setup),
            },
        };
        if expr.is_pure()
            && self.dialect == Dialect::Native
            && !matches!(syntax.kind, ast::ExprKind::Call(..) | ast::ExprKind::Conditional { .. })
        {
            return Err(Error::at(&syntax.span, "this statement has no effect").help("`=` assigns, `==` compares"));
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
            (Some(value), ty) => assignments(&result.place, self.leaves(value, ty)?),
        };
        statements.push(Stmt::Return);
        Ok(statements)
    }

    /// `syntax` is `name` or `name(arguments)`.
    pub fn emit(&mut self, syntax: &ast::Expr) -> Result<Vec<Stmt>> {
        let (name, arguments) = syntax
            .as_call()
            .ok_or_else(|| Error::at(&syntax.span, "expected an output, such as `done` or `show(x)`"))?;
        let Some(output) = self.program.action_named(Direction::Output, &name.text) else {
            return Err(Error::unknown(&name.span, "output", &name.text, self.program.action_names(Direction::Output)));
        };
        let parameters = self.program.actions[output].parameters.clone();
        expect_arguments(&name.text, parameters.len(), arguments.len(), &syntax.span)?;
        let mut statements = Vec::new();
        for (argument, parameter) in arguments.iter().zip(parameters) {
            let ty = self.program.cells[parameter].ty.clone();
            statements.push(Stmt::assign(Place::of(parameter), self.value_of(argument, &ty)?, &argument.span));
        }
        statements.push(Stmt::Emit(output));
        Ok(statements)
    }
}
