//! Conditions that only look: guards, invariants and observers' rules.

use super::clocks::{Difference, forbid_clocks, has_clocks};
use super::{ASSIGN_OR_COMPARE, Checker};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::analysis::Node;
use crate::model::lang::ast;
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::operators::Unary;

impl Checker {
    /// A condition that only looks, and not at clocks: the model's invariant, or an observer's `when`.
    pub fn guard(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let condition = self.condition(syntax)?;
        self.forbid_effects(&condition)?;
        forbid_clocks(&condition)?;
        Ok(condition)
    }

    /// A guard or a location's invariant, in which no comparison of clocks is negated.
    pub fn timed_guard(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let condition = self.condition(syntax)?;
        self.forbid_effects(&condition)?;
        let condition = self.sliced(condition, "a guard or an invariant")?;
        without_negations(condition, Polarity::Plain)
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

#[derive(Clone, Copy)]
enum Polarity {
    Plain,
    Negated,
}

/// `expr` or its negation, with the negations pushed into the comparisons of clocks.
fn without_negations(expr: Expr, polarity: Polarity) -> Result<Expr> {
    use Polarity::{Negated, Plain};

    if !has_clocks(&expr) {
        return Ok(match polarity {
            Plain => expr,
            Negated => expr.negated(),
        });
    }
    let Expr { kind, span } = expr;
    let each = |operands: Vec<Expr>| {
        operands.into_iter().map(|part| without_negations(part, polarity)).collect::<Result<Vec<_>>>()
    };
    match (kind, polarity) {
        (ExprKind::Unary(Unary::Not, inner), Plain) => without_negations(*inner, Negated),
        (ExprKind::Unary(Unary::Not, inner), Negated) => without_negations(*inner, Plain),
        (ExprKind::ClockBound(parts, is_strict), _) => {
            parts.iter().try_for_each(forbid_clocks)?;
            let [plus, minus, bound] = *parts;
            let difference = Difference { plus, minus, bound, span };
            Ok(match (polarity, is_strict) {
                (Plain, true) => difference.below(),
                (Plain, false) => difference.at_most(),
                (Negated, true) => difference.reversed().at_most(),
                (Negated, false) => difference.reversed().below(),
            })
        }
        (rate @ ExprKind::Rate(_), Plain) => Ok(Expr::new(rate, &span)),
        (ExprKind::All(operands), Plain) | (ExprKind::Any(operands), Negated) => Ok(Expr::all(each(operands)?, &span)),
        (ExprKind::Any(operands), Plain) | (ExprKind::All(operands), Negated) => {
            Ok(alternatives(each(operands)?, &span))
        }
        (ExprKind::Conditional(parts), _) => {
            let [condition, then, otherwise] = *parts;
            forbid_clocks(&condition)?;
            Ok(Expr::conditional(
                condition,
                without_negations(then, polarity)?,
                without_negations(otherwise, polarity)?,
                &span,
            ))
        }
        (kind, _) => {
            let expr = Expr { kind, span };
            forbid_clocks(&expr)?;
            Ok(expr)
        }
    }
}

/// The clocks are asked last, and so only if nothing else has made the whole true.
fn alternatives(operands: Vec<Expr>, span: &Span) -> Expr {
    let (timed, mut operands): (Vec<Expr>, Vec<Expr>) = operands.into_iter().partition(has_clocks);
    operands.extend(timed);
    Expr::any(operands, span)
}
