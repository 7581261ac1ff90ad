//! Connectives and substitution on guards, which keep the form that zones need: no comparison of clocks is negated, and
//! in an `||` those come last.

use crate::base::source::{SourceFile, Span};
use crate::model::lang::analysis::{self, Node};
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::code::{Expr, ExprKind, Place};
use crate::model::lang::operators::Unary;
use crate::model::lang::program::{CellId, Cells};
use crate::model::{LocationId, Model};

/// A span on the line of `place` that reads `text`. Reports quote spans, and made-up code has no text in the file.
pub fn label(text: &str, place: &Span) -> Span {
    SourceFile::excerpt(place.file_name(), text, place.line()).span(0..text.len())
}

/// Unlike `Expr::all`, this drops the operands before a false one, as their reads and faults belong to other edges.
pub fn all(operands: Vec<Expr>, span: &Span) -> Expr {
    let is_false = operands.iter().any(|operand| operand.as_constant() == Some(0));
    if is_false { Expr::constant(0, span) } else { Expr::all(operands, span) }
}

pub fn any(operands: Vec<Expr>, span: &Span) -> Expr {
    if operands.iter().any(|operand| operand.as_constant().is_some_and(|value| value != 0)) {
        return Expr::constant(1, span);
    }
    let (timed, mut operands): (Vec<Expr>, Vec<Expr>) = operands.into_iter().partition(has_clocks);
    operands.extend(timed);
    Expr::any(operands, span)
}

pub fn is_at(model: &Model, location: LocationId, span: &Span) -> Expr {
    let process = &model.processes[model.locations[location].process];
    Expr::cell(process.cell, span).equals(process.position(location))
}

/// The negation of a guard. It faults only where the guard does.
pub fn negation(guard: &Expr, cells: &Cells, span: &Span) -> Expr {
    let negated = |part: &Expr| negation(part, cells, span);
    match &guard.kind {
        _ if !has_clocks(guard) => Expr::unary(Unary::Not, guard.clone(), span),
        ExprKind::ClockBound(parts, is_strict) => {
            let [plus, minus, bound] = (**parts).clone();
            let reversed = [minus, plus, Expr::unary(Unary::Negate, bound, span)];
            Expr::new(ExprKind::ClockBound(reversed.into(), !is_strict), span)
        }
        ExprKind::Any(operands) => all(operands.iter().map(negated).collect(), span),
        ExprKind::Conditional(parts) => {
            // A `?:` is known by its span, so an `||` of one operand carries the new one.
            let parts = [parts[0].clone(), negated(&parts[1]), negated(&parts[2])];
            Expr::new(ExprKind::Any(vec![Expr::new(ExprKind::Conditional(parts.into()), &guard.span)]), span)
        }
        ExprKind::All(_) => {
            // An operand with clocks does not cut an `||` short, so what it asks of the data must be asked again before
            // a later operand that may fault.
            let (mut alternatives, mut required) = (Vec::new(), Vec::new());
            for conjunct in guard.conjuncts() {
                let mut alternative = if conjunct.may_fault(cells) { required.clone() } else { Vec::new() };
                alternative.push(negated(conjunct));
                alternatives.push(all(alternative, span));
                required.extend(has_clocks(conjunct).then(|| without_clocks(conjunct)));
            }
            any(alternatives, span)
        }
        _ => unreachable!("the checker allows clocks nowhere else in a guard"),
    }
}

fn without_clocks(guard: &Expr) -> Expr {
    rewritten(guard, |expr| matches!(expr.kind, ExprKind::ClockBound(..)).then(|| Expr::constant(1, &expr.span)))
}

/// `expr` with `value` in place of each read of `cell`. A `?:` stays even if its condition becomes constant, so that a
/// step still shows which branch it takes.
pub fn substituted(expr: &Expr, cell: CellId, value: &Expr) -> Expr {
    rewritten(expr, |inner| match inner.kind {
        ExprKind::Conditional(_) => Some(inner.clone()),
        _ => is_cell(inner, cell).then(|| value.clone()),
    })
}

/// A rewriting that makes code read the cells `to` in place of those `from`. Both must be whole values of one shape.
pub fn on_other_cells<'a>(from: &'a [CellId], to: &'a [CellId]) -> impl FnMut(&mut Expr) + 'a {
    |expr| {
        if let ExprKind::Cell(cell) | ExprKind::Element(Place { base: cell, .. }) = &mut expr.kind {
            *cell = from.iter().position(|own| own == cell).map_or(*cell, |position| to[position]);
        }
    }
}

pub fn is_cell(expr: &Expr, cell: CellId) -> bool {
    matches!(expr.kind, ExprKind::Cell(read) if read == cell)
}

pub fn reads(expr: &Expr, cell: CellId) -> bool {
    expr.find(|inner| is_cell(inner, cell)).is_some()
}

/// `expr` with the parts replaced for which `replacement` gives one, the inner ones first, and constants folded.
pub fn rewritten(expr: &Expr, mut replacement: impl FnMut(&Expr) -> Option<Expr>) -> Expr {
    let mut copy = expr.clone();
    analysis::rewrite(&mut copy, &mut |inner| {
        let taken = std::mem::replace(inner, Expr::constant(0, &inner.span));
        *inner = replacement(&taken).unwrap_or_else(|| folded(taken));
    });
    copy
}

pub fn folded(Expr { kind, span }: Expr) -> Expr {
    match kind {
        ExprKind::Unary(operator, operand) => Expr::unary(operator, *operand, &span),
        ExprKind::Binary(operator, left, right) => Expr::binary(operator, *left, *right, &span),
        ExprKind::All(operands) => Expr::all(operands, &span),
        ExprKind::Any(operands) => {
            // What was a comparison of clocks may now be one of data, and must then come before the others.
            let (timed, untimed): (Vec<Expr>, Vec<Expr>) = operands.into_iter().partition(has_clocks);
            Expr::any([untimed, timed].concat(), &span)
        }
        ExprKind::Conditional(parts) => {
            let [condition, then, otherwise] = *parts;
            Expr::conditional(condition, then, otherwise, &span)
        }
        ExprKind::Within(parts) => match parts.each_ref().map(Expr::as_constant) {
            [Some(value), Some(low), Some(high)] => Expr::constant((low..=high).contains(&value).into(), &span),
            _ => Expr::new(ExprKind::Within(parts), &span),
        },
        kind => Expr { kind, span },
    }
}

/// The place that `expr` reads through indices, or assigns.
pub fn place_of(expr: &Expr) -> Option<&Place> {
    match &expr.kind {
        ExprKind::Element(place) | ExprKind::Assign(place, _) => Some(place),
        _ => None,
    }
}

pub fn size(expr: &Expr) -> usize {
    let mut nodes = 0;
    Node::Expr(expr).walk(&mut |_| nodes += 1);
    nodes
}
