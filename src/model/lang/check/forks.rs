//! Keeps track of the `if`s and `?:`s around the code that is being checked, and of those that fold away.
//!
//! A fork with a constant condition leaves an empty `if` before its statement. So a call with a constant argument still
//! counts as taking its branch.

use super::Checker;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::model::lang::code::{Expr, Stmt};
use crate::model::lang::forks::{ForkId, Open};

impl Checker {
    pub(super) fn copy_of_fork(
        &mut self,
        fork: ForkId,
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    ) -> Stmt {
        let decision = self.program.add_decision();
        self.program.forks.add_copy(fork, decision);
        Stmt::If { decision, condition, then, otherwise }
    }

    pub(super) fn in_fork<T>(&mut self, open: Open, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.program.forks.open.push(open);
        let checked = check(self);
        self.program.forks.open.pop();
        checked
    }

    /// Checks one statement, and puts an empty `if` before it for each of its forks that has folded away.
    pub(super) fn tracing_folds(&mut self, check: impl FnOnce(&mut Self) -> Result<Vec<Stmt>>) -> Result<Vec<Stmt>> {
        let outer = self.program.forks.folded.replace(Vec::new());
        let checked = check(self);
        let mut statements = Vec::new();
        for (fork, value) in std::mem::replace(&mut self.program.forks.folded, outer).into_iter().flatten() {
            let condition = Expr::constant(value.into(), &self.program.forks.all[fork].span);
            statements.push(self.copy_of_fork(fork, condition, Vec::new(), Vec::new()));
        }
        if statements.is_empty() {
            return checked;
        }
        statements.extend(checked?);
        Ok(statements)
    }

    /// Checks a part of a statement that may not be evaluated, so that nothing before the statement can stand for it.
    pub(super) fn without_tracing<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.program.forks.folded.take();
        let checked = check(self);
        self.program.forks.folded = outer;
        checked
    }

    /// Checks both operands of a `?:` whose constant condition rules out the one at `dead`.
    pub(super) fn tracing_all_but<T>(&mut self, dead: &Span, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.program.forks.folded.replace(Vec::new());
        let checked = check(self);
        let forks = &mut self.program.forks;
        for arm @ (fork, _) in std::mem::replace(&mut forks.folded, outer).into_iter().flatten() {
            if !dead.contains(&forks.all[fork].span) {
                forks.note_folded(arm);
            }
        }
        checked
    }
}
