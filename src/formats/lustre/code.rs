//! Builds the model's own expressions.
//!
//! Its language can select from an array or a record, and compare two, only where they are stored. So such a value is
//! here a place, a literal whose parts are places or literals, a `?:` of such values, or one after a `Comma` with the
//! code that fills its places.

use crate::base::source::Span;
use crate::model::lang::ast::{Expr, ExprKind, Stmt};
use crate::model::lang::operators::Unary;

pub fn at(span: &Span, kind: ExprKind) -> Expr {
    Expr { kind, span: span.clone() }
}

pub fn name(text: &str, span: &Span) -> Expr {
    at(span, ExprKind::Name(text.to_owned()))
}

pub fn not(condition: Expr) -> Expr {
    Expr { span: condition.span.clone(), kind: ExprKind::Unary(Unary::Not, condition.into()) }
}

pub fn conditional(span: &Span, condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    at(span, ExprKind::Conditional { condition: condition.into(), then: then.into(), otherwise: otherwise.into() })
}

/// Runs the `effects`, and then gives `value`. The tree has the least depth.
pub fn after(mut effects: Vec<Expr>, value: Expr) -> Expr {
    if effects.is_empty() {
        return value;
    }
    let later = effects.split_off(effects.len().div_ceil(2));
    let last_of_earlier = effects.remove(effects.len() - 1);
    let span = value.span.clone();
    at(&span, ExprKind::Comma(after(effects, last_of_earlier).into(), after(later, value).into()))
}

/// Undoes `after`: moves what `value` runs first to `effects`.
pub fn without_effects(mut value: Expr, effects: &mut Vec<Expr>) -> Expr {
    while let ExprKind::Comma(first, rest) = value.kind {
        effects.push(*first);
        value = *rest;
    }
    value
}

/// A condition that runs `effect`, and holds.
pub fn as_condition(effect: Expr) -> Expr {
    let truth = at(&effect.span, ExprKind::Bool(true));
    after(vec![effect], truth)
}

/// Runs `effect` if `condition` holds. Unlike an `if`, this is no branch that criteria would count.
pub fn only_if(condition: Expr, effect: Expr) -> Expr {
    Expr { span: effect.span.clone(), kind: ExprKind::All(vec![condition, as_condition(effect)]) }
}

pub fn assignment(target: &Expr, value: Expr) -> Expr {
    let span = value.span.clone();
    match value.kind {
        ExprKind::Conditional { condition, then, otherwise } => {
            conditional(&span, *condition, assignment(target, *then), assignment(target, *otherwise))
        }
        ExprKind::Comma(first, rest) => at(&span, ExprKind::Comma(first, assignment(target, *rest).into())),
        _ => at(&span, ExprKind::Assign { target: target.clone().into(), operator: None, value: value.into() }),
    }
}

/// An assignment whose outermost choices are `if`s, which the criteria on conditions split into cases.
pub fn equation(target: &Expr, value: Expr) -> Stmt {
    match value.kind {
        ExprKind::Conditional { condition, then, otherwise } => {
            let [then, otherwise] = [then, otherwise].map(|arm| equation(target, *arm).into());
            Stmt::If { condition: *condition, then, otherwise }
        }
        _ => Stmt::Expr(assignment(target, value)),
    }
}

/// The number of operators and operands.
pub fn size(expr: &Expr) -> usize {
    1 + expr.operands().into_iter().map(size).sum::<usize>()
}

/// Whether `expr` or an expression within it is `wanted`.
pub fn has(expr: &Expr, wanted: fn(&ExprKind) -> bool) -> bool {
    wanted(&expr.kind) || expr.operands().into_iter().any(|operand| has(operand, wanted))
}

/// How many of its operands are evaluated whenever the expression is.
fn eager_operands(kind: &ExprKind) -> usize {
    if matches!(kind, ExprKind::Conditional { .. } | ExprKind::All(_) | ExprKind::Any(_)) { 1 } else { usize::MAX }
}

/// The names that `expr` reads whichever way its conditions go.
pub fn always_read(expr: &Expr) -> Vec<&str> {
    match &expr.kind {
        ExprKind::Name(name) => vec![name],
        kind => expr.operands().into_iter().take(eager_operands(kind)).flat_map(always_read).collect(),
    }
}

/// Makes `expr` run the `check` of each name that it is about to read. Its outermost choices stay outermost.
pub fn check_reads(expr: &mut Expr, check: &impl Fn(&str) -> Option<Expr>) {
    fn in_lazy_operands(expr: &mut Expr, check: &impl Fn(&str) -> Option<Expr>) {
        let eager = eager_operands(&expr.kind);
        for (position, operand) in expr.operands_mut().into_iter().enumerate() {
            if position < eager { in_lazy_operands(operand, check) } else { check_reads(operand, check) }
        }
    }
    if matches!(expr.kind, ExprKind::Conditional { .. }) {
        return expr.operands_mut().into_iter().for_each(|operand| check_reads(operand, check));
    }
    let checks = always_read(expr).into_iter().filter_map(check).collect();
    in_lazy_operands(expr, check);
    *expr = after(checks, std::mem::replace(expr, at(&expr.span.clone(), ExprKind::Bool(true))));
}
