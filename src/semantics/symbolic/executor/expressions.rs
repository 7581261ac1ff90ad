//! The values of expressions.

use super::{Executor, Host};
use crate::base::limits;
use crate::base::source::Span;
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::Interval;
use crate::semantics::symbolic::terms::{FALSE, TRUE, Term};

const SET_POSITIONS: Interval = Interval::new(0, limits::SET_MEMBERS as i64 - 1);
const SHIFT_COUNTS: Interval = Interval::new(0, i32::BITS as i64 - 1);
const CLOCK_VALUES: Interval = Interval::new(0, Interval::INT.high);

impl<H: Host> Executor<'_, H> {
    pub fn value(&mut self, expr: &Expr) -> Term {
        if self.live == FALSE {
            return FALSE;
        }
        match &expr.kind {
            ExprKind::Constant(value) => self.terms.constant(*value),
            ExprKind::Cell(cell) => self.read(*cell, TRUE),
            ExprKind::Element(place) => self.read_element(place),
            ExprKind::Assign(place, value) => self.assign(place, value),
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right),
            ExprKind::All(operands) => self.all_are(operands, true),
            ExprKind::Any(operands) => self.any_holds(operands),
            ExprKind::Conditional(parts) => self.conditional(parts, &expr.span),
            ExprKind::Within(parts) => self.is_within(parts),
            ExprKind::Block(statements, result) => {
                self.under(TRUE, |executor| executor.run(statements));
                self.value(result)
            }
            ExprKind::Attempt(condition) => self.attempt(condition),
            ExprKind::Lookup(table, index) => self.look_up(table, index),
            ExprKind::Query(query, arguments) => self.ask_host(*query, arguments),
            ExprKind::Old(inner) => self.old_value(inner),

            // Clocks are left out, but the code that names them may still fault.
            ExprKind::ClockBound(parts, _) => {
                self.timing_values(parts);
                TRUE
            }
            ExprKind::Rate(parts) => {
                let [_clock, rate] = self.timing_values(parts);
                self.require_within(rate, Interval::BOOL);
                TRUE
            }
            ExprKind::Reset(parts) => {
                let [.., value] = self.timing_values(parts);
                self.require_within(value, CLOCK_VALUES)
            }
        }
    }

    /// Evaluates the parts of a clock bound, rate or reset, and adds them to the log's `timing`.
    fn timing_values<const N: usize>(&mut self, parts: &[Expr; N]) -> [Term; N] {
        let values = parts.each_ref().map(|part| self.value(part));
        self.log.timing.push(self.live);
        for value in values.into_iter().filter(|&value| self.terms.as_constant(value).is_none()).collect::<Vec<_>>() {
            self.log.timing.push(self.terms.choice(self.live, value, FALSE));
        }
        values
    }

    /// Given pairs of a condition and a value, of which one condition holds, gives the value of that pair.
    pub(super) fn select(&mut self, mut options: Vec<(Term, Term)>) -> Term {
        let last = options.pop().map_or(FALSE, |(_, value)| value);
        options.into_iter().rfold(last, |rest, (when, value)| self.terms.choice(when, value, rest))
    }

    /// The condition that every operand is `wanted`, with short-circuit evaluation.
    fn all_are(&mut self, operands: &[Expr], wanted: bool) -> Term {
        let mut so_far = TRUE;
        for operand in operands {
            let value = self.under(so_far, |executor| executor.value(operand));
            let is_wanted = self.terms.is(value, wanted);
            so_far = self.terms.and(so_far, is_wanted);
        }
        so_far
    }

    /// Operands that compare clocks come last, and each is evaluated, because the clocks may refute any of them.
    fn any_holds(&mut self, operands: &[Expr]) -> Term {
        let is_timed = |operand: &Expr| self.semantics.model.is_timed() && has_clocks(operand);
        let (untimed, timed) = operands.split_at(operands.iter().position(is_timed).unwrap_or(operands.len()));
        let none_untimed = self.all_are(untimed, false);
        let mut any = self.terms.not(none_untimed);
        for operand in timed {
            let holds = self.under(none_untimed, |executor| executor.value(operand));
            if timed.len() > 1 {
                self.log.timing.push(self.terms.all([self.live, none_untimed, holds]));
            }
            any = self.terms.or(any, holds);
        }
        any
    }

    fn conditional(&mut self, [condition, then, otherwise]: &[Expr; 3], span: &Span) -> Term {
        let condition = self.value(condition);
        self.note_arms(|forks| forks.of_conditional(span), condition);
        let denial = self.terms.not(condition);
        let then = self.under(condition, |executor| executor.value(then));
        let otherwise = self.under(denial, |executor| executor.value(otherwise));
        self.terms.choice(condition, then, otherwise)
    }

    fn is_within(&mut self, parts: &[Expr; 3]) -> Term {
        let [value, low, high] = parts.each_ref().map(|part| self.value(part));
        let above = self.terms.binary(Binary::GreaterOrEqual, value, low);
        let below = self.terms.binary(Binary::LessOrEqual, value, high);
        self.terms.and(above, below)
    }

    fn look_up(&mut self, table: &[i64], index: &Expr) -> Term {
        let index = self.value(index);
        let mut options = Vec::new();
        for position in self.terms.bounds(index).meet(Interval::counting(table.len())).values() {
            options.push((self.terms.equals(index, position), self.terms.constant(table[position as usize])));
        }
        self.select(options)
    }

    fn ask_host(&mut self, query: u32, arguments: &[Expr]) -> Term {
        let arguments: Vec<Term> = arguments.iter().map(|argument| self.value(argument)).collect();
        let answer = self.host.answer(self.terms, query, &arguments, self.looks_back);
        self.hosted(answer)
    }

    fn attempt(&mut self, condition: &Expr) -> Term {
        let was_attempting = std::mem::replace(&mut self.is_attempting, true);
        let holds = self.holds_purely(condition, true);
        self.is_attempting = was_attempting;
        let fails = self.terms.and_not(self.live, holds);
        self.log.failed_attempt = self.terms.or(self.log.failed_attempt, fails);
        holds
    }

    fn old_value(&mut self, expr: &Expr) -> Term {
        let looked_back = std::mem::replace(&mut self.looks_back, true);
        let value = self.value(expr);
        self.looks_back = looked_back;
        value
    }

    fn unary(&mut self, operator: Unary, operand: &Expr) -> Term {
        let mut operand = self.value(operand);
        if operator == Unary::Singleton {
            operand = self.require_within(operand, SET_POSITIONS);
        }

        let result = self.terms.unary(operator, operand);
        if operator.can_overflow() { self.require_within(result, Interval::INT) } else { result }
    }

    fn binary(&mut self, operator: Binary, left: &Expr, right: &Expr) -> Term {
        let left = self.value(left);
        let mut right = self.value(right);
        let mut has_result = TRUE;
        match operator {
            Binary::Divide | Binary::Remainder if self.is_attempting => {
                has_result = self.terms.compare(Binary::NotEqual, right, 0);
            }
            Binary::Divide | Binary::Remainder => {
                let is_nonzero = self.terms.compare(Binary::NotEqual, right, 0);
                self.require(is_nonzero);
            }
            Binary::ShiftLeft | Binary::ShiftRight => right = self.require_within(right, SHIFT_COUNTS),
            _ => {}
        }

        let result = self.terms.binary(operator, left, right);
        let result = self.terms.choice(has_result, result, FALSE);
        if operator.can_overflow() { self.require_within(result, Interval::INT) } else { result }
    }
}
