//! Eliminates a selected value from a condition: "for some value of it" becomes a disjunction.

use super::logic::{self, all, any, is_cell, reads, substituted};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{grouped, limits};
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::program::{CellId, Cells};
use crate::model::lang::types::{Interval, Type};

/// The condition that `body` holds for some values of the `selects`. Each of them may multiply its size.
pub fn exists(selects: &[CellId], body: Expr, cells: &Cells, budget: &Budget) -> Result<Expr> {
    selects.iter().rev().try_fold(body, |body, &select| {
        if let Some(cut) = budget.cut(0) {
            return Err(Error::limit(cut.to_string()));
        }
        let (mut outside, inside) = split(&body, &[select], cells);
        outside.push(eliminated(select, &all(inside, &body.span), cells)?);
        Ok(all(outside, &body.span))
    })
}

/// The conjuncts of `body` that can be evaluated first and without the `selects`, and the others.
pub fn split(body: &Expr, selects: &[CellId], cells: &Cells) -> (Vec<Expr>, Vec<Expr>) {
    let (mut outside, mut inside, mut has_forked) = (Vec::new(), Vec::new(), false);
    for conjunct in body.conjuncts() {
        let is_free = !selects.iter().any(|&select| reads(conjunct, select));
        let may_fork = conjunct.find(|expr| matches!(expr.kind, ExprKind::Block(..) | ExprKind::Conditional(_)));
        // Another order must not change which branches are taken.
        let keeps_branches = may_fork.is_none() && (!has_forked || has_clocks(conjunct));
        let can_go_first = is_free && (inside.is_empty() || (keeps_branches && !conjunct.may_fault(cells)));
        has_forked |= !can_go_first && may_fork.is_some();
        if can_go_first { &mut outside } else { &mut inside }.push(conjunct.clone());
    }
    (outside, inside)
}

fn eliminated(select: CellId, body: &Expr, cells: &Cells) -> Result<Expr> {
    if !reads(body, select) {
        return Ok(body.clone());
    }
    let (cell, span) = (&cells[select], &body.span);
    let thresholds = matches!(cell.ty, Type::Int(_)).then(|| thresholds(select, body, cells)).flatten();
    let thresholds = thresholds.filter(|thresholds| 2 * thresholds.len() as u64 + 1 < cell.ty.count());
    let copies = thresholds.as_ref().map_or(cell.ty.count(), |thresholds| 2 * thresholds.len() as u64 + 1);
    if copies > limits::NARROW_VALUATIONS {
        let limit = grouped(limits::NARROW_VALUATIONS);
        let message = format!("`else` would have to try each value of `{}`, and the limit is {limit}", cell.name);
        let help = "a wider range will do if the guard only compares it, as in `n > credit`";
        return Err(Error::at(&cell.span, message).help(help));
    }
    if logic::size(body).saturating_mul(copies as usize) > limits::REFUSAL_NODES {
        return Err(too_much_code(&cell.span));
    }

    let with = |value: &Expr| substituted(body, select, value);
    let Some(thresholds) = thresholds else {
        return Ok(any(cell.ty.values().map(|value| with(&Expr::constant(value, span))).collect(), span));
    };
    // The body can change its truth only at a threshold or just past one, so each stretch of values on which it holds
    // begins there or at the lowest value. This is Cooper's elimination, without divisibility.
    let Interval { low, high } = cell.ty.bounds();
    let mut cases = vec![with(&Expr::constant(low, span))];
    for threshold in thresholds {
        for past in [0, 1] {
            let range = [threshold.clone(), Expr::constant(low, span), Expr::constant(high - past, span)];
            let is_a_value = logic::folded(Expr::new(ExprKind::Within(range.into()), span));
            cases.push(all(vec![is_a_value, with(&threshold.clone().plus(past))], span));
        }
    }
    Ok(any(cases, span))
}

/// What `body` compares `select` with. `None` if it does anything else with it, or if one of those expressions cannot
/// be evaluated on its own.
fn thresholds<'a>(select: CellId, body: &'a Expr, cells: &Cells) -> Option<Vec<&'a Expr>> {
    let (mut found, mut uses, mut comparisons) = (Vec::new(), 0, 0);
    Node::Expr(body).walk(&mut |node| {
        let Node::Expr(expr) = node else { return };
        uses += usize::from(is_cell(expr, select));
        let others = match &expr.kind {
            ExprKind::Binary(operator, left, right) if operator.is_comparison() && is_cell(left, select) => {
                vec![&**right]
            }
            ExprKind::Binary(operator, left, right) if operator.is_comparison() && is_cell(right, select) => {
                vec![&**left]
            }
            ExprKind::Within(parts) if is_cell(&parts[0], select) => vec![&parts[1], &parts[2]],
            _ => return,
        };
        comparisons += 1;
        found.extend(others);
    });

    let assigned = Accesses::of([Node::Expr(body)], cells).writes;
    let stands_alone = |threshold: &&Expr| {
        !threshold.may_fault(cells) && Accesses::of([Node::Expr(threshold)], cells).reads.is_disjoint(&assigned)
    };
    (uses == comparisons && found.iter().all(|one| stands_alone(one) && !reads(one, select))).then_some(found)
}

pub fn too_much_code(span: &Span) -> Error {
    let limit = grouped(limits::REFUSAL_NODES);
    Error::at(
        span,
        format!("the guards of the `else` edges would have more than {limit} operations, which is the limit"),
    )
}
