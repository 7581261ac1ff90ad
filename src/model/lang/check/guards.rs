//! Conditions without side effects: guards, invariants and observers' rules.

use super::clocks::{Difference, forbid_clocks, has_clocks};
use super::{ASSIGN_OR_COMPARE, Checker, Symbol};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::analysis::Node;
use crate::model::lang::ast;
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::mentions::Mentions;
use crate::model::lang::operators::Unary;
use crate::model::lang::types::Type;

const DEADLOCK: &str = "deadlock";

impl Checker {
    /// Checks a condition that has no side effects and no clocks, such as the model's invariant.
    pub fn guard(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let condition = self.observed(syntax)?;
        forbid_clocks(&condition)?;
        Ok(condition)
    }

    /// Checks a condition that has no side effects, and may compare clocks: an observer's `when`.
    pub fn observed(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let condition = self.condition(syntax)?;
        self.forbid_effects(&condition)?;
        Ok(condition)
    }

    /// Whether a query has UPPAAL's word `deadlock`.
    pub fn asks_about_deadlock(&self, query: &ast::Expr) -> bool {
        self.is_uppaal() && self.lookup(DEADLOCK).is_none() && query.mentions().contains(&DEADLOCK)
    }

    /// Checks a query, for the states that are deadlocked or for those that are not.
    pub fn query(&mut self, syntax: &ast::Expr, is_deadlocked: bool) -> Result<Expr> {
        self.scoped(|checker| {
            if checker.asks_about_deadlock(syntax) {
                let truth = Symbol::Constant(is_deadlocked.into(), Type::Bool);
                checker.define(&ast::Name::new(DEADLOCK, &syntax.span), truth)?;
            }
            without_negations(checker.observed(syntax)?, false)
        })
    }

    /// Checks a guard or a location's invariant. In the result, no comparison of clocks is negated.
    pub fn timed_guard(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let condition = self.condition(syntax)?;
        self.forbid_effects(&condition)?;
        let condition = self.sliced(condition, "a guard or an invariant")?;
        without_negations(condition, false)
    }

    pub fn forbid_effects(&self, condition: &Expr) -> Result<()> {
        let refusal = |node: Node| match node {
            Node::Expr(Expr { kind: ExprKind::Assign(place, _), span })
                if self.program.cells[place.base].is_in_state() =>
            {
                Some(Error::at(span, "a condition must not change a variable").help(ASSIGN_OR_COMPARE))
            }
            Node::Expr(Expr { kind: ExprKind::Reset(_), span }) => {
                Some(Error::at(span, "a condition must not reset a clock").help(ASSIGN_OR_COMPARE))
            }
            Node::Stmt(Stmt::Emit(_) | Stmt::Tag(_)) => {
                Some(Error::at(&condition.span, "a condition must not call a function that has `emit` or `tag`"))
            }
            _ => None,
        };
        Node::Expr(condition).find_map(&refusal).map_or(Ok(()), Err)
    }
}

/// `expr` or, if `is_negated`, its negation, with all negations pushed into the comparisons of clocks.
fn without_negations(expr: Expr, is_negated: bool) -> Result<Expr> {
    if !has_clocks(&expr) {
        return Ok(if is_negated { expr.negated() } else { expr });
    }
    let Expr { kind, span } = expr;
    let part = |part| without_negations(part, is_negated);
    let each = |operands: Vec<Expr>| operands.into_iter().map(part).collect::<Result<Vec<_>>>();
    Ok(match (kind, is_negated) {
        (ExprKind::Unary(Unary::Not, inner), _) => without_negations(*inner, !is_negated)?,
        (ExprKind::ClockBound(parts, is_strict), _) => {
            parts.iter().try_for_each(forbid_clocks)?;
            let [plus, minus, bound] = *parts;
            let difference = Difference { plus, minus, bound, span };
            if is_negated { difference.reversed().bounded(!is_strict) } else { difference.bounded(is_strict) }
        }
        (rate @ ExprKind::Rate(_), false) => Expr::new(rate, &span),
        (ExprKind::All(operands), false) | (ExprKind::Any(operands), true) => Expr::all(each(operands)?, &span),
        (ExprKind::Any(operands), false) | (ExprKind::All(operands), true) => alternatives(each(operands)?, &span),
        (ExprKind::Conditional(parts), _) => {
            let [condition, then, otherwise] = *parts;
            forbid_clocks(&condition)?;
            Expr::conditional(condition, part(then)?, part(otherwise)?, &span)
        }
        (kind, _) => {
            let expr = Expr { kind, span };
            forbid_clocks(&expr).map(|()| expr)?
        }
    })
}

/// Joins `operands` by `||`, with the clock constraints last, so that they count only if nothing else holds.
fn alternatives(operands: Vec<Expr>, span: &Span) -> Expr {
    let (timed, mut operands): (Vec<Expr>, Vec<Expr>) = operands.into_iter().partition(has_clocks);
    operands.extend(timed);
    Expr::any(operands, span)
}
