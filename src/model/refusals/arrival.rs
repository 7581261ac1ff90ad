//! The weakest precondition of the locations' invariants: when a step that its guards allow ends within them.
//!
//! Resets and moves are substituted into the invariants. Where one reads a variable that the step assigns, the
//! condition runs the step's updates on copies of the variables.

use std::collections::BTreeSet;

use super::logic::{all, any, is_at, place_of, rewritten};
use crate::base::Map;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::analysis::{self, Accesses, Node, may_return};
use crate::model::lang::check::Checker;
use crate::model::lang::check::clocks::{self, has_clocks};
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{CellId, Cells, Role};
use crate::model::lang::types::{Interval, Type};
use crate::model::{Edge, LocationId, Model};

/// One conjunct of a location's invariant.
struct Clause<'a> {
    location: LocationId,
    condition: &'a Expr,
    reads: BTreeSet<CellId>,
    clocks: Vec<i64>,
}

pub struct Invariants<'a> {
    model: &'a Model,
    clauses: Vec<Clause<'a>>,
}

/// For each clock that a step may set, its new value if that is always the same number.
type Resets = Map<i64, Option<i64>>;

impl<'a> Invariants<'a> {
    pub fn new(model: &'a Model, cells: &Cells) -> Self {
        let mut clauses = Vec::new();
        // The invariants of a refinement's machine hold only in the middle of an input, where no other is taken.
        for (location, at) in model.locations.iter_enumerated().filter(|(_, at)| !model.is_machine(at.process)) {
            for condition in at.invariant.iter().flat_map(Expr::conjuncts) {
                let reads = Accesses::of([Node::Expr(condition)], cells).reads;
                clauses.push(Clause { location, condition, reads, clocks: compared_clocks(condition, cells) });
            }
        }
        Invariants { model, clauses }
    }

    /// The condition that the invariants hold after a step of these edges, which are in the order of their updates.
    pub fn hold_after(&self, step: &[&Edge], checker: &mut Checker) -> Result<Expr> {
        let (model, cells, span) = (self.model, &checker.program.cells, &step[0].span);
        if self.clauses.is_empty() {
            return Ok(Expr::constant(1, span));
        }
        let update: Vec<Stmt> = step.iter().flat_map(|edge| edge.update.iter().cloned()).collect();
        let mut written = Accesses::of(update.iter().map(Node::Stmt), cells).writes;
        written.retain(|&cell| cells[cell].role == Role::Variable);
        let mut resets = Resets::default();
        note_resets(&update, true, cells, &mut resets);
        let moving = step.iter().filter(|edge| edge.source != edge.target);
        let moves: Map<CellId, i64> = moving
            .map(|edge| (model.processes[edge.process].cell, model.processes[edge.process].position(edge.target)))
            .collect();

        let mut conditions = Vec::new();
        for clause in &self.clauses {
            let is_disturbed = clause.reads.iter().any(|cell| written.contains(cell) || moves.contains_key(cell))
                || clause.clocks.iter().any(|clock| resets.contains_key(clock));
            let is_elsewhere = match step.iter().find(|edge| edge.process == model.locations[clause.location].process) {
                Some(edge) if edge.target == clause.location && (is_disturbed || edge.source != edge.target) => None,
                None if is_disturbed => Some(is_at(model, clause.location, span).negated()),
                _ => continue,
            };
            let Some(holds) = after_resets_and_moves(clause, &resets, &moves, cells) else {
                let cause = "compares a clock that the step may reset, but not always to the same number";
                return Err(inexact(step[0], clause.condition, cause));
            };
            conditions.push((clause, any(is_elsewhere.into_iter().chain([holds]).collect(), span)));
        }

        let is_timed = step.iter().any(|edge| has_clocks(&edge.guard));
        let assigned = conditions.iter().find(|(_, condition)| reads_any(condition, &written, cells));
        // The trial would run at any time, and so might meet a model error that the clocks rule out.
        if let Some((clause, _)) = assigned.filter(|_| is_timed && may_fault(&update, cells)) {
            let cause = "reads a variable that the step assigns, under a guard on clocks and by code that may fail";
            return Err(inexact(step[0], clause.condition, cause));
        }
        let needs_trial = assigned.is_some();
        let condition = all(conditions.into_iter().map(|(_, condition)| condition).collect(), span);
        if needs_trial { after_trial(condition, update, &written, checker) } else { Ok(condition) }
    }
}

fn inexact(edge: &Edge, invariant: &Expr, cause: &str) -> Error {
    Error::at(&invariant.span, format!("`else` cannot tell when `{}` is enabled: this invariant {cause}", edge.name))
}

fn reads_any(condition: &Expr, wanted: &BTreeSet<CellId>, cells: &Cells) -> bool {
    !Accesses::of([Node::Expr(condition)], cells).reads.is_disjoint(wanted)
}

fn compared_clocks(condition: &Expr, cells: &Cells) -> Vec<i64> {
    let mut found = Vec::new();
    Node::Expr(condition).walk(&mut |node| {
        if let Node::Expr(Expr { kind: ExprKind::ClockBound(parts, _), .. }) = node {
            found.extend(parts[..2].iter().flat_map(|clock| clocks::numbers(clock, cells)));
        }
    });
    found
}

/// Adds the resets in `statements`, which surely begin to run if `is_sure`.
fn note_resets(statements: &[Stmt], mut is_sure: bool, cells: &Cells, resets: &mut Resets) {
    for statement in statements {
        let plain = if let Stmt::Expr(expr) = statement { plain_reset(expr).filter(|_| is_sure) } else { None };
        match (statement, plain) {
            (Stmt::Expr(Expr { kind: ExprKind::Block(body, result), .. }), _) if result.is_pure() => {
                note_resets(body, is_sure, cells, resets);
                continue;
            }
            (_, Some((clocks, value))) => {
                resets.extend(clocks.into_iter().map(|clock| (clock, Some(value))));
            }
            _ => Node::Stmt(statement).walk(&mut |node| {
                if let Node::Expr(Expr { kind: ExprKind::Reset(parts), .. }) = node {
                    resets.extend(clocks::numbers(&parts[0], cells).into_iter().map(|clock| (clock, None)));
                }
            }),
        }
        is_sure &= !may_return(statement);
    }
}

/// The clocks and the number in `x = 0` or `x = y = 0`.
fn plain_reset(expr: &Expr) -> Option<(Vec<i64>, i64)> {
    let ExprKind::Reset(parts) = &expr.kind else { return Some((Vec::new(), expr.as_constant()?)) };
    let (mut clocks, value) = plain_reset(&parts[2]).filter(|_| parts[1].as_constant() == Some(0))?;
    clocks.push(parts[0].as_constant()?);
    Some((clocks, value))
}

/// The clause in terms of the clocks and locations before the step. `None` if a clock's new value is not known.
fn after_resets_and_moves(clause: &Clause, resets: &Resets, moves: &Map<CellId, i64>, cells: &Cells) -> Option<Expr> {
    let mut is_known = true;
    let holds = rewritten(clause.condition, |expr| match &expr.kind {
        ExprKind::Cell(cell) => moves.get(cell).map(|&position| Expr::constant(position, &expr.span)),
        ExprKind::Rate(_) => Some(Expr::constant(1, &expr.span)),
        ExprKind::ClockBound(parts, is_strict) => {
            let bound = bound_after_resets((**parts).clone(), *is_strict, resets, cells, &expr.span);
            is_known &= bound.is_some();
            bound
        }
        _ => None,
    });
    // Most often a clock is reset and then has a bound that cannot be negative.
    let is_trivial = !has_clocks(&holds) && holds.bounds_where(cells, &|_| None).truth() == Interval::point(1);
    is_known.then(|| if is_trivial { Expr::constant(1, &holds.span) } else { holds })
}

fn bound_after_resets(parts: [Expr; 3], is_strict: bool, resets: &Resets, cells: &Cells, span: &Span) -> Option<Expr> {
    let [mut plus, mut minus, mut bound] = parts;
    for (clock, sign) in [(&mut plus, -1), (&mut minus, 1)] {
        if clocks::numbers(clock, cells).iter().any(|number| resets.contains_key(number)) {
            bound = bound.plus(sign * resets[&clock.as_constant()?]?);
            *clock = Expr::constant(0, span);
        }
    }
    if plus.as_constant() == Some(0) && minus.as_constant() == Some(0) {
        return Some(bound.with_constant(if is_strict { Binary::Greater } else { Binary::GreaterOrEqual }, 0));
    }
    Some(Expr::new(ExprKind::ClockBound([plus, minus, bound].into(), is_strict), span))
}

fn may_fault(update: &[Stmt], cells: &Cells) -> bool {
    let is_risky = |node: Node| match node {
        Node::Stmt(statement) => matches!(statement, Stmt::While { .. }),
        Node::Expr(Expr { kind: ExprKind::Assign(place, value), .. }) => {
            !cells[place.base].ty.bounds().includes(value.bounds(cells))
                || place.subscripts.iter().any(|at| !at.bounds.includes(at.index.bounds(cells)))
        }
        Node::Expr(Expr { kind: ExprKind::Block(..) | ExprKind::Reset(_), .. }) => false,
        Node::Expr(expr) => expr.may_fault(cells),
    };
    update.iter().any(|statement| Node::Stmt(statement).find_map(&|node| is_risky(node).then_some(())).is_some())
}

/// `condition` on the values that `update` would give the `written` variables.
pub fn after_trial(
    mut condition: Expr,
    update: Vec<Stmt>,
    written: &BTreeSet<CellId>,
    checker: &mut Checker,
) -> Result<Expr> {
    let span = condition.span.clone();
    let mut trial = Expr::constant(0, &span).after(update);
    let (mut copies, mut statements) = (Map::default(), Vec::new());
    for original in cells_to_copy([&condition, &trial], written, &checker.program.cells) {
        let cell = checker.program.cells[original].clone();
        // A clock in an array of structs only keeps its place.
        let is_variable = cell.role == Role::Variable;
        let copy = checker.temporary(&cell.name, if is_variable { &cell.ty } else { &Type::Bool }, &cell.span)?;
        if is_variable {
            copies.insert(original, copy);
            statements.push(Stmt::set(copy, Expr::cell(original, &span), &span));
        }
    }

    for code in [&mut condition, &mut trial] {
        analysis::rewrite(code, &mut |expr| match &mut expr.kind {
            ExprKind::Cell(cell) => *cell = *copies.get(cell).unwrap_or(cell),
            ExprKind::Element(place) | ExprKind::Assign(place, _) => {
                place.base = *copies.get(&place.base).unwrap_or(&place.base);
            }
            ExprKind::Reset(parts) => *expr = parts[2].clone(),
            _ => {}
        });
    }
    statements.push(Stmt::Expr(trial));
    run_first(&mut condition, &statements, &copies.into_values().collect(), &checker.program.cells);
    Ok(condition)
}

/// The `written` variables, and the rest of each array of which code reaches one of them by an index, in their order.
fn cells_to_copy(code: [&Expr; 2], written: &BTreeSet<CellId>, cells: &Cells) -> Vec<CellId> {
    let mut stretches: BTreeSet<(CellId, CellId)> = written.iter().map(|&cell| (cell, cell)).collect();
    for expr in code {
        Node::Expr(expr).walk(&mut |node| {
            if let Node::Expr(expr) = node
                && let Some(place) = place_of(expr)
            {
                stretches.extend(place.within(|at| at.bounds).into_iter().max().map(|last| (place.base, last)));
            }
        });
    }
    let mut merged: Vec<(CellId, CellId)> = Vec::new();
    for (first, last) in stretches.into_iter().filter(|&(first, _)| cells[first].role == Role::Variable) {
        match merged.last_mut() {
            Some((_, end)) if first <= *end => *end = last.max(*end),
            _ => merged.push((first, last)),
        }
    }
    merged.retain(|&(first, last)| written.range(first..=last).next().is_some());
    merged.into_iter().flat_map(|(first, last)| (first.0..=last.0).map(CellId)).collect()
}

/// Puts `statements` before each part without clocks that reads one of the `copies`. A block cannot hold a comparison
/// of clocks, and negation changes the order of the parts, so each must stand alone.
fn run_first(condition: &mut Expr, statements: &[Stmt], copies: &BTreeSet<CellId>, cells: &Cells) {
    if has_clocks(condition) {
        for operand in condition.operands_mut() {
            run_first(operand, statements, copies, cells);
        }
    } else if reads_any(condition, copies, cells) {
        *condition = condition.clone().after(statements.to_vec());
    }
}
