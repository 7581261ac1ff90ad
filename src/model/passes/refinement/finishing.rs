//! Sees to it that the machine of an output can finish from wherever it gets to. One that is stuck would excuse the
//! system's silence, and one that never ends would make all that follows it infeasible.
//!
//! A small machine is explored here, and the choices after which it cannot finish are taken away. A large one gets
//! code that raises a model error where it is stuck or runs for too long.

use std::collections::BTreeSet;

use super::{add_bookkeeping, add_loop, assign, edges_of, inner_locations, location};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Map, OrderedMap, OrderedSet, Set, grouped, limits, nodes_on_cycles, reachable};
use crate::model::lang::analysis::{Accesses, Node, may_return};
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::evaluate::{Context, Evaluator};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::CellId;
use crate::model::lang::types::{self, Interval, Type};
use crate::model::refinement::{AT_REST, Refinement};
use crate::model::{Edge, EdgeId, LocationId, Model, refusals};

/// `begin` is the edge that gives the machine its arguments. The others have only their written code.
pub fn ensure(model: &mut Model, refinement: &Refinement, begin: EdgeId) -> Result<()> {
    let start = model.edges[begin].target;
    if start == location(model, refinement, AT_REST) {
        return Ok(());
    }
    let mut edges = edges_of(model, refinement.process);
    edges.retain(|&edge| edge != begin);
    let Some(slice) = Slice::of(model, &edges) else {
        limit_turns(model, refinement, &edges)?;
        return fail_where_stuck(model, refinement);
    };

    for (at, table) in slice.dead_ends(model, refinement, start)? {
        let can_finish = Expr::lookup(table.into(), slice.position(&refinement.span.start()));
        if at == start {
            let failure = format!("`{}` cannot finish with these arguments", model.processes[refinement.process].name);
            let check = model.checker.require(can_finish.clone(), &failure, &refinement.span)?;
            model.edges[begin].update.extend(check);
        }
        model.locations[at].invariant = Some(can_finish);
    }
    Ok(())
}

/// The part of a machine that decides which edges it can take.
struct Slice {
    /// Its cells in the state. Their values are numbered as the digits of one position, the first cell's varying fastest.
    digits: Vec<(CellId, Interval)>,
    edges: Map<EdgeId, SlicedEdge>,
}

struct SlicedEdge {
    selects: Vec<CellId>,
    update: Vec<Stmt>,
}

/// A location of the machine, and a position.
type State = (LocationId, u64);

impl Slice {
    /// `None` if it is too large to explore.
    fn of(model: &Model, edges: &[EdgeId]) -> Option<Slice> {
        let deciding = deciding_cells(model, edges);
        let matters = |own: &&Stmt| !Accesses::of([Node::Stmt(own)], model.cells()).writes.is_disjoint(&deciding);
        let sliced = |edge: &Edge| SlicedEdge {
            selects: edge.selects().iter().copied().filter(|cell| deciding.contains(cell)).collect(),
            update: edge.update.iter().filter(matters).cloned().collect(),
        };
        let in_state = deciding.iter().filter(|&&cell| model.cells()[cell].is_in_state());
        let slice = Slice {
            digits: in_state.map(|&cell| (cell, model.cells()[cell].ty.bounds())).collect(),
            edges: edges.iter().map(|&id| (id, sliced(&model.edges[id]))).collect(),
        };

        let choices = slice.edges.values().map(|edge| types::valuation_count(&model.program().types_of(&edge.selects)));
        let steps = slice.positions().saturating_mul(choices.fold(0, u64::saturating_add));
        (steps <= limits::REFINEMENT_STEPS).then_some(slice)
    }

    fn positions(&self) -> u64 {
        self.digits.iter().map(|(_, bounds)| bounds.count()).fold(1, u64::saturating_mul)
    }

    /// The code that gives the position of the state. A faulty system's values may lie beyond their ranges.
    fn position(&self, span: &Span) -> Expr {
        self.digits.iter().rev().fold(Expr::constant(0, span), |higher, &(cell, bounds)| {
            let value = Expr::cell(cell, span).with_constant(Binary::Max, bounds.low);
            let digit = value.with_constant(Binary::Min, bounds.high).with_constant(Binary::Subtract, bounds.low);
            Expr::binary(Binary::Add, higher.with_constant(Binary::Multiply, bounds.count() as i64), digit, span)
        })
    }

    fn load(&self, mut position: u64, memory: &mut Memory) {
        for &(cell, bounds) in &self.digits {
            memory.0[cell.index()] = bounds.low + (position % bounds.count()) as i64;
            position /= bounds.count();
        }
    }

    fn stored(&self, memory: &Memory) -> u64 {
        let digit = |cell: CellId, bounds: Interval| (memory.0[cell.index()] - bounds.low) as u64;
        self.digits.iter().rev().fold(0, |higher, &(cell, bounds)| higher * bounds.count() + digit(cell, bounds))
    }

    /// For each location where the machine may come to a state from which it cannot finish, a table that has 0 at the
    /// positions of those states.
    fn dead_ends(
        &self,
        model: &Model,
        refinement: &Refinement,
        start: LocationId,
    ) -> Result<OrderedMap<LocationId, Vec<i64>>> {
        let mut memory = Memory(model.cells().iter().map(|cell| cell.initial).collect());
        let mut states: OrderedSet<State> = self.starts(model, refinement, &mut memory).map(|at| (start, at)).collect();
        let (mut finishing, mut silent_links) = (Vec::new(), Vec::new());
        let mut sources: Map<usize, Vec<usize>> = Map::default();
        let (rest, mut source) = (location(model, refinement, AT_REST), 0);
        while let Some(&(at, position)) = states.get_index(source) {
            for &id in &model.locations[at].leaving {
                let (target, may_be_silent) = (model.edges[id].target, !surely_emits(&model.edges[id].update));
                for arrived in self.steps(model, id, position, &mut memory) {
                    // A step that is a model error must stay, for the search to report it if it is reachable.
                    let Some(arrived) = arrived.ok().filter(|_| target != rest) else {
                        finishing.push(source);
                        continue;
                    };
                    let (next, _) = states.insert_full((target, arrived));
                    sources.entry(next).or_default().push(source);
                    silent_links.extend(may_be_silent.then_some((source as u32, next as u32)));
                }
            }
            source += 1;
        }

        let can_finish = reachable(finishing, |state| sources.get(&state).into_iter().flatten().copied());
        if let Some(state) = nodes_on_cycles(&silent_links).into_iter().filter(|own| can_finish.contains(own)).min() {
            let at = &model.locations[states[state].0];
            return Err(Error::at(
                &at.span,
                format!("from `{}`, the machine may go round for ever in silence", at.name),
            )
            .help("each loop must send an output, or come to an end"));
        }
        let mut tables: OrderedMap<_, Vec<i64>> = OrderedMap::default();
        for (_, &(at, position)) in states.iter().enumerate().filter(|(state, _)| !can_finish.contains(state)) {
            tables.entry(at).or_insert_with(|| vec![1; self.positions() as usize])[position as usize] = 0;
        }
        Ok(tables)
    }

    /// The positions with any arguments and any global variables.
    fn starts(&self, model: &Model, refinement: &Refinement, memory: &mut Memory) -> impl Iterator<Item = u64> {
        let is_local = |cell: &CellId| refinement.variables.contains(cell) && !refinement.arguments.contains(cell);
        let locals = Vec::from_iter(self.digits.iter().map(|&(cell, _)| cell).filter(is_local));
        (0..self.positions()).filter(move |&position| {
            self.load(position, memory);
            locals.iter().all(|&cell| memory.0[cell.index()] == model.cells()[cell].initial)
        })
    }

    /// The position after each step of the edge.
    fn steps(&self, model: &Model, id: EdgeId, position: u64, memory: &mut Memory) -> Vec<Result<u64>> {
        let SlicedEdge { selects, update } = &self.edges[&id];
        let step = |values: Vec<i64>| {
            self.load(position, memory);
            selects.iter().zip(values).for_each(|(cell, value)| memory.0[cell.index()] = value);
            let mut evaluator = Evaluator::new(model.cells(), &mut *memory);
            if !evaluator.holds(&model.edges[id].guard)? {
                return Ok(None);
            }
            evaluator.run(update)?;
            Ok(Some(self.stored(memory)))
        };
        types::valuations(&model.program().types_of(selects)).map(step).filter_map(Result::transpose).collect()
    }
}

/// The cells that the guards read, and those from which these are computed.
fn deciding_cells(model: &Model, edges: &[EdgeId]) -> BTreeSet<CellId> {
    let edges = || edges.iter().map(|&edge| &model.edges[edge]);
    let statements = edges().flat_map(|edge| &edge.update);
    let accesses = Vec::from_iter(statements.map(|statement| Accesses::of([Node::Stmt(statement)], model.cells())));
    let origins = |cell: CellId| {
        accesses.iter().filter(move |own| own.writes.contains(&cell)).flat_map(|own| own.reads.iter().copied())
    };
    let read = Accesses::of(edges().map(|edge| Node::Expr(&edge.guard)), model.cells()).reads;
    reachable(read, origins).into_iter().collect()
}

fn surely_emits(statements: &[Stmt]) -> bool {
    for statement in statements {
        let emits = match statement {
            Stmt::Emit(_) => true,
            Stmt::If { then, otherwise, .. } => surely_emits(then) && surely_emits(otherwise),
            Stmt::Expr(Expr { kind: ExprKind::Block(body, _), .. }) => surely_emits(body),
            _ => false,
        };
        if emits || may_return(statement) {
            return emits;
        }
    }
    false
}

/// The value of every cell.
struct Memory(Vec<i64>);

impl Context for &mut Memory {
    fn read(&mut self, cell: CellId) -> i64 {
        self.0[cell.index()]
    }

    fn write(&mut self, cell: CellId, value: i64, _since: usize) {
        self.0[cell.index()] = value;
    }
}

fn fail_where_stuck(model: &mut Model, refinement: &Refinement) -> Result<()> {
    for at in inner_locations(model, refinement) {
        let (name, span) = (model.locations[at].name.clone(), model.locations[at].span.clone());
        let is_stuck = refusals::none_can_leave(model, at)
            .map_err(|error| error.help(format!("obscov must know, as for `else`, when no edge can leave `{name}`")))?;
        if is_stuck.as_constant() == Some(0) {
            continue;
        }
        let failure = format!("the machine cannot finish: no edge can leave `{name}`");
        let check = model.checker.require(Expr::constant(0, &span), &failure, &span)?;
        let edge = add_loop(model, format!("{name}#stuck"), at, &span);
        (edge.guard, edge.update) = (is_stuck, check.into_iter().collect());
    }
    Ok(())
}

/// Counts the steps in those loops that are not sure to end. A loop is, if it moves a variable ever further one way.
fn limit_turns(model: &mut Model, refinement: &Refinement, edges: &[EdgeId]) -> Result<()> {
    let looping = in_loops(model, edges.to_vec());
    let statements = || looping.iter().flat_map(|&edge| &model.edges[edge].update);
    let is_never_undone = |(cell, operator): (CellId, Binary)| {
        let assigns = |own: &&Stmt| Accesses::of([Node::Stmt(own)], model.cells()).writes.contains(&cell);
        statements().filter(assigns).all(|statement| counting(model, statement) == Some((cell, operator)))
    };
    let makes_progress = |edge: &Edge| edge.update.iter().filter_map(|own| counting(model, own)).any(is_never_undone);
    let doubtful =
        in_loops(model, looping.iter().copied().filter(|&edge| !makes_progress(&model.edges[edge])).collect());
    if doubtful.is_empty() {
        return Ok(());
    }

    let (span, most, machine) = (&refinement.span, limits::REFINEMENT_TURNS, &model.processes[refinement.process]);
    let failure = format!("`{}` may never finish: it is still looping after {} steps", machine.name, grouped(most));
    let turns = add_bookkeeping(model, &machine.qualify("#turns"), &Type::Int(Interval::new(0, most)), span)?;
    let check = model.checker.require(Expr::cell(turns, span).with_constant(Binary::Less, most), &failure, span)?;
    let count = Vec::from_iter(check.into_iter().chain([Stmt::set(turns, Expr::cell(turns, span).plus(1), span)]));
    let rest = location(model, refinement, AT_REST);
    for &id in edges {
        let edge = &mut model.edges[id];
        if edge.target == rest {
            edge.update.push(assign(turns, 0, span));
        } else if doubtful.contains(&id) {
            edge.update.extend_from_slice(&count);
        }
    }
    Ok(())
}

/// Those of `edges` whose ends both lie on cycles of them.
fn in_loops(model: &Model, mut edges: Vec<EdgeId>) -> Vec<EdgeId> {
    let ends = |&edge: &EdgeId| (model.edges[edge].source.0, model.edges[edge].target.0);
    let on_cycles: Set<usize> = nodes_on_cycles(&Vec::from_iter(edges.iter().map(ends)));
    edges.retain(|edge| [ends(edge).0, ends(edge).1].iter().all(|&at| on_cycles.contains(&(at as usize))));
    edges
}

/// The variable and the operator of `x += n` or `x -= n`, where `n` is always positive.
fn counting(model: &Model, statement: &Stmt) -> Option<(CellId, Binary)> {
    let Stmt::Expr(Expr { kind: ExprKind::Assign(place, value), .. }) = statement else { return None };
    let ExprKind::Binary(operator @ (Binary::Add | Binary::Subtract), left, right) = &value.kind else { return None };
    let cell = place.fixed().filter(|&cell| model.cells()[cell].is_in_state())?;
    let is_same = matches!(left.kind, ExprKind::Cell(read) if read == cell);
    (is_same && right.is_pure() && right.bounds(model.cells()).low > 0).then_some((cell, *operator))
}
