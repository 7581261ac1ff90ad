//! `break` and `continue`. A turn of a loop that has one is a block, which both leave as `return` leaves a function.

use super::{Checker, Typed};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::ast::{self, Jump};
use crate::model::lang::code::{Expr, Stmt};
use crate::model::lang::program::CellId;
use crate::model::lang::types::Type;

/// The flags of a loop, if it has a `break` or a `continue`.
#[derive(Clone, Default)]
pub(super) struct Jumps(Option<Flags>);

#[derive(Clone)]
struct Flags {
    has_stopped: CellId,
    has_returned: CellId,
    span: Span,
}

impl Jumps {
    pub fn can_stop(&self) -> bool {
        self.0.is_some()
    }

    pub fn unless_stopped(&self, condition: Expr) -> Expr {
        let Some(Flags { has_stopped, span, .. }) = &self.0 else { return condition };
        Expr::all(vec![Expr::cell(*has_stopped, span).negated(), condition], span)
    }

    /// The code that leaves the function from within these loops.
    pub fn returning(&self) -> Vec<Stmt> {
        let raise = |own: &Flags| [own.has_stopped, own.has_returned].map(|flag| set(flag, true, &own.span));
        self.0.iter().flat_map(raise).chain([Stmt::Return]).collect()
    }
}

impl Checker {
    /// The loop that `check` makes of `body`, with the code around it that its jumps need.
    pub(super) fn with_jumps(
        &mut self,
        body: &ast::Stmt,
        span: &Span,
        check: impl FnOnce(&mut Self, &Jumps) -> Result<Vec<Stmt>>,
    ) -> Result<Vec<Stmt>> {
        if !has_jump(body) {
            return check(self, &Jumps::default());
        }
        let [has_stopped, has_returned] = ["stopped", "returned"].map(|name| self.temporary(name, &Type::Bool, span));
        let flags = Flags { has_stopped: has_stopped?, has_returned: has_returned?, span: span.clone() };
        let mut code = Vec::from([flags.has_stopped, flags.has_returned].map(|flag| set(flag, false, span)));
        code.extend(check(self, &Jumps(Some(flags.clone())))?);
        if self.result.is_some() {
            // As a `while`, this is no decision to the criteria on conditions.
            code.push(Stmt::While { condition: Expr::cell(flags.has_returned, span), body: self.jumps.returning() });
        }
        Ok(code)
    }

    pub(super) fn turn(&mut self, body: &ast::Stmt, jumps: &Jumps) -> Result<Vec<Stmt>> {
        let Some(Flags { span, .. }) = &jumps.0 else { return self.body(body) };
        let outer = std::mem::replace(&mut self.jumps, jumps.clone());
        let checked = self.body(body);
        self.jumps = outer;
        Ok(vec![Stmt::Expr(Typed::void(checked?, span).expr)])
    }

    pub(super) fn unless_stopped(&mut self, code: Vec<Stmt>, jumps: &Jumps) -> Vec<Stmt> {
        let Some(Flags { span, .. }) = &jumps.0 else { return code };
        self.only_if(jumps.unless_stopped(Expr::constant(1, span)), code)
    }

    pub(super) fn jump(&self, jump: Jump, span: &Span) -> Result<Vec<Stmt>> {
        let Some(flags) = &self.jumps.0 else {
            return Err(Error::at(span, format!("`{}` belongs in a loop", span.text())));
        };
        Ok((jump == Jump::Break)
            .then(|| set(flags.has_stopped, true, span))
            .into_iter()
            .chain([Stmt::Return])
            .collect())
    }
}

fn set(flag: CellId, value: bool, span: &Span) -> Stmt {
    Stmt::set(flag, Expr::constant(value.into(), span), span)
}

/// Whether `statement` has a `break` or a `continue` outside its own loops.
fn has_jump(statement: &ast::Stmt) -> bool {
    match statement {
        ast::Stmt::Jump(..) => true,
        ast::Stmt::Block(body) => body.iter().any(has_jump),
        ast::Stmt::If { then, otherwise, .. } => has_jump(then) || has_jump(otherwise),
        _ => false,
    }
}
