//! Branches and loops.

use super::{Executor, Host};
use crate::model::lang::analysis::{Accesses, Node, may_return};
use crate::model::lang::code::{Expr, Stmt};
use crate::semantics::effects::Effect;
use crate::semantics::symbolic::terms::{FALSE, Meaning, STATE_EPOCH, TRUE, Term};

/// The unwinding bound: how many iterations of a loop are unrolled while its condition depends on unknowns.
pub const MAX_SYMBOLIC_ITERATIONS: usize = 40;
/// The bound on all iterations, including those whose condition is constant.
const MAX_ITERATIONS: usize = 5_000;

impl<H: Host> Executor<'_, H> {
    /// Afterwards `live` is the condition under which the statements ran to their end, without a `return`.
    pub fn run(&mut self, statements: &[Stmt]) {
        for statement in statements {
            if self.live == FALSE {
                return;
            }
            match statement {
                Stmt::Expr(expr) => {
                    self.value(expr);
                }
                Stmt::If { decision, condition, then, otherwise } => {
                    let condition = self.value(condition);
                    self.note_cases(*decision, condition);
                    self.note_arms(|forks| forks.of_decision(*decision), condition);
                    self.branch(condition, then, otherwise);
                }
                Stmt::While { condition, body } => self.repeat(statement, condition, body),
                Stmt::Return => self.live = FALSE,
                Stmt::Emit(output) => self.send(*output),
                Stmt::Relay(action, audience) => self.relay(*action, *audience),
                Stmt::Tag(tag) => self.note(Effect::Tag(*tag), TRUE),
            }
        }
    }

    fn branch(&mut self, condition: Term, then: &[Stmt], otherwise: &[Stmt]) {
        let outer = self.live;
        let enters_then = self.terms.and(outer, condition);
        let enters_otherwise = self.terms.and_not(outer, condition);

        let leaves_then = self.run_from(enters_then, then);
        let leaves_otherwise = self.run_from(enters_otherwise, otherwise);
        let has_returned = leaves_then != enters_then || leaves_otherwise != enters_otherwise;
        self.live = if has_returned { self.terms.or(leaves_then, leaves_otherwise) } else { outer };
    }

    /// Gives the condition under which the statements, entered under `entry`, run to their end.
    fn run_from(&mut self, entry: Term, statements: &[Stmt]) -> Term {
        self.live = entry;
        self.run(statements);
        self.live
    }

    fn repeat(&mut self, whole: &Stmt, condition: &Expr, body: &[Stmt]) {
        let outer = self.live;
        let mut ended = FALSE;
        let mut symbolic_iterations = 0;
        let mut has_returned = false;
        for iteration in 0.. {
            let goes_on = self.value(condition);
            let ends_here = self.terms.and_not(self.live, goes_on);
            ended = self.terms.or(ended, ends_here);
            self.live = self.terms.and(self.live, goes_on);

            symbolic_iterations += usize::from(goes_on != TRUE);
            if self.live == FALSE || symbolic_iterations > MAX_SYMBOLIC_ITERATIONS || iteration > MAX_ITERATIONS {
                break;
            }
            let entry = self.live;
            has_returned |= self.run_from(entry, body) != entry;
        }

        if self.live != FALSE {
            let ends_later = self.havoc(whole);
            ended = self.terms.or(ended, ends_later);
            // A `return` that no turn so far could reach may be reached by a later one.
            has_returned |= may_return(whole);
        }
        self.live = if has_returned { ended } else { outer };
    }

    /// Over-approximates the rest of a loop that exceeds the bound, by a havoc of all that it may write. Gives the
    /// condition under which it then ends without a `return`.
    fn havoc(&mut self, whole: &Stmt) -> Term {
        self.log.overrun = self.terms.or(self.log.overrun, self.live);
        for cell in Accesses::of([Node::Stmt(whole)], self.cells).writes {
            let anything =
                self.terms.unknown(Meaning::Anything(self.terms.fresh_number()), STATE_EPOCH, &self.cells[cell].ty);
            self.store(cell, self.live, anything);
        }
        let ends = self.terms.flag(Meaning::Anything(self.terms.fresh_number()), STATE_EPOCH);
        self.terms.and(self.live, ends)
    }
}
