//! The ends of the windows of time in which an edge can be taken, for the criterion `boundary`.
//!
//! Each bound on a clock in the edge's guard or its location's invariant is such an end, unless another bound of the
//! same clock is sure to lie further in. A window that no bound opens begins with the least value that its clock can
//! have on arrival.

use std::collections::BTreeSet;

use index_vec::{IndexVec, index_vec};

use super::lang::analysis::Node;
use super::lang::check::clocks::Difference;
use super::lang::code::{Expr, ExprKind};
use super::lang::operators::{Binary, Unary};
use super::lang::types::Type;
use super::{Edge, EdgeId, LocationId, Model};
use crate::base::{Map, OrderedMap};

/// One end of a window.
#[derive(Clone)]
pub struct Moment {
    pub edge: EdgeId,
    /// Holds before a step at that end. For a strict bound, that is the unit of time next to it.
    pub condition: Expr,
    /// The bound of the guard or the invariant. It must be one that holds the step back, which it need not be within an
    /// `||` or a `?:`. `None` for a window that no bound opens.
    pub bound: Option<Expr>,
    pub text: String,
}

/// The moments of `edges`, in their order.
pub fn of_edges(model: &Model, edges: &[EdgeId]) -> Vec<Moment> {
    let mut finder = Finder { model, names: Map::default(), arrivals: Map::default() };
    for cell in model.cells().iter().filter(|cell| cell.ty == Type::Clock) {
        finder.names.insert(cell.initial, &cell.name);
    }
    edges.iter().flat_map(|&edge| finder.of_edge(edge)).collect()
}

/// A bound on a clock, or on the difference of two.
#[derive(Clone)]
struct End {
    difference: Difference,
    is_strict: bool,
    /// Whether it is an operand of the outermost `&&`.
    always_applies: bool,
    /// False for the beginning of a window that no bound opens.
    is_written: bool,
}

impl End {
    fn clocks(&self) -> Option<(i64, i64)> {
        self.difference.plus.as_constant().zip(self.difference.minus.as_constant())
    }

    /// A tighter bound has a smaller rank.
    fn rank(&self) -> Option<(i64, bool)> {
        Some((self.difference.bound.as_constant()?, !self.is_strict))
    }

    fn opens(&self) -> bool {
        self.difference.plus.as_constant() == Some(0)
    }

    /// The value that `clock` has at least, if this always says so.
    fn least_value(&self, clock: i64) -> Option<i64> {
        let (bound, _) = self.rank().filter(|_| self.always_applies && self.clocks() == Some((0, clock)))?;
        Some(-bound)
    }

    fn condition(&self) -> Expr {
        let mut from_inside = self.difference.clone().reversed();
        from_inside.bound = from_inside.bound.plus(self.is_strict.into());
        let sides = [self.difference.clone(), from_inside].map(|side| side.bounded(self.is_strict));
        Expr::all(sides.into(), &self.difference.span)
    }
}

fn ends_in(condition: &Expr) -> Vec<End> {
    let mut ends = Vec::new();
    for conjunct in condition.conjuncts() {
        Node::Expr(conjunct).walk(&mut |node| {
            let Node::Expr(inner @ Expr { kind: ExprKind::ClockBound(parts, is_strict), span }) = node else { return };
            let [plus, minus, bound] = (**parts).clone();
            let difference = Difference { plus, minus, bound, span: span.clone() };
            ends.push(End {
                difference,
                is_strict: *is_strict,
                always_applies: std::ptr::eq(inner, conjunct),
                is_written: true,
            });
        });
    }
    ends
}

struct Finder<'m> {
    model: &'m Model,
    /// By the clocks' numbers.
    names: Map<i64, &'m str>,
    /// A cache for `least_on_arrival`, by the clocks' numbers.
    arrivals: Map<i64, IndexVec<LocationId, Option<i64>>>,
}

impl Finder<'_> {
    fn of_edge(&mut self, id: EdgeId) -> Vec<Moment> {
        let edge = &self.model.edges[id];
        let mut ends = ends_in(edge.written_guard());
        ends.extend(self.model.locations[edge.source].invariant.iter().flat_map(ends_in));

        for (clock, _) in BTreeSet::from_iter(ends.iter().filter_map(End::clocks).filter(|&(_, minus)| minus == 0)) {
            ends.extend(self.opening(edge, clock, &ends));
        }

        let mut by_place: OrderedMap<String, Vec<&End>> = OrderedMap::default();
        ends.sort_by_key(|end| !end.opens());
        for end in ends.iter().filter(|end| !ends.iter().any(|other| self.hides(other, end))) {
            by_place.entry(self.place(end)).or_default().push(end);
        }
        let moment = |(place, ends): (String, Vec<&End>)| {
            let (end, last) = (ends[0], ends[ends.len() - 1]);
            let side = if last.opens() {
                "first"
            } else if end.opens() {
                "only"
            } else {
                "last"
            };
            let bound = end.is_written.then(|| end.difference.clone().bounded(end.is_strict));
            Moment { edge: id, condition: end.condition(), bound, text: format!("{side} moment: {place}") }
        };
        by_place.into_iter().map(moment).collect()
    }

    /// Whether `inner` is sure to lie further in than `outer`.
    fn hides(&self, inner: &End, outer: &End) -> bool {
        let text = |end: &End| self.bound_text(&end.difference.bound, false);
        let is_tighter = match inner.rank().zip(outer.rank()) {
            Some((own, theirs)) => own < theirs,
            None => inner.is_strict && !outer.is_strict && text(inner) == text(outer),
        };
        inner.always_applies && inner.clocks().is_some() && inner.clocks() == outer.clocks() && is_tighter
    }

    /// Where the window of `clock` opens, if none of `ends` says so.
    fn opening(&mut self, edge: &Edge, clock: i64, ends: &[End]) -> Option<End> {
        if ends.iter().any(|end| end.always_applies && end.clocks() == Some((0, clock))) {
            return None;
        }
        let model = self.model;
        let least = self.arrivals.entry(clock).or_insert_with(|| least_on_arrival(model, clock))[edge.source]?;
        let [plus, minus, bound] = [0, clock, -least].map(|value| Expr::constant(value, &edge.span));
        let difference = Difference { plus, minus, bound, span: edge.span.clone() };
        Some(End { difference, is_strict: false, always_applies: true, is_written: false })
    }

    /// `x == 2`, or `2 < x < 3`.
    fn place(&self, end: &End) -> String {
        let Difference { plus, minus, bound, .. } =
            if end.opens() { end.difference.clone().reversed() } else { end.difference.clone() };
        let name = |clock: &Expr| match clock.as_constant().and_then(|number| self.names.get(&number)) {
            Some(name) => name.to_string(),
            None => clock.span.in_one_line(),
        };
        let clocks =
            if minus.as_constant() == Some(0) { name(&plus) } else { format!("{} - {}", name(&plus), name(&minus)) };
        let at = |offset| self.sum_text(&bound, offset);
        match (end.is_strict, end.opens()) {
            (false, _) => format!("{clocks} == {}", at(0)),
            (true, true) => format!("{} < {clocks} < {}", at(0), at(1)),
            (true, false) => format!("{} < {clocks} < {}", at(-1), at(0)),
        }
    }

    fn sum_text(&self, bound: &Expr, offset: i64) -> String {
        match (bound.as_constant(), offset) {
            (Some(value), _) => (value + offset).to_string(),
            (None, 0) => self.bound_text(bound, false),
            (None, _) => format!("{} {} 1", self.bound_text(bound, false), if offset < 0 { '-' } else { '+' }),
        }
    }

    /// The checker has moved the terms of a bound to one side, so only those have a text of their own.
    fn bound_text(&self, bound: &Expr, is_negated: bool) -> String {
        let text = match &bound.kind {
            ExprKind::Unary(Unary::Negate, inner) => return self.bound_text(inner, !is_negated),
            ExprKind::Binary(Binary::Add, left, right) => {
                let [left, right] = [left, right].map(|term| self.bound_text(term, is_negated));
                return right.strip_prefix('-').map_or(format!("{left} + {right}"), |rest| format!("{left} - {rest}"));
            }
            ExprKind::Constant(value) => return if is_negated { -value } else { *value }.to_string(),
            ExprKind::Cell(cell) => self.model.cells()[*cell].name.clone(),
            ExprKind::Binary(..) if is_negated => format!("({})", bound.span.in_one_line()),
            _ => bound.span.in_one_line(),
        };
        if is_negated { format!("-{text}") } else { text }
    }
}

/// For each location, the least value that the text of its own process lets `clock` have on arrival there.
fn least_on_arrival(model: &Model, clock: i64) -> IndexVec<LocationId, Option<i64>> {
    let mut least: IndexVec<LocationId, Option<i64>> = index_vec![None; model.locations.len()];
    let mut reached = Vec::from_iter(model.processes.iter().map(|process| (process.initial, 0)));
    while let Some((location, value)) = reached.pop() {
        if least[location].is_some_and(|known| known <= value) {
            continue;
        }
        least[location] = Some(value);
        for edge in model.locations[location].leaving.iter().map(|&edge| &model.edges[edge]) {
            let guarded = ends_in(&edge.guard).iter().filter_map(|end| end.least_value(clock)).fold(value, i64::max);
            reached.push((edge.target, least_reset(model, edge, clock).unwrap_or(guarded)));
        }
    }
    least
}

/// The least value to which `edge` may set `clock`, if it may set it at all.
fn least_reset(model: &Model, edge: &Edge, clock: i64) -> Option<i64> {
    let mut values = Vec::new();
    for statement in &edge.update {
        Node::Stmt(statement).walk(&mut |node| {
            if let Node::Expr(Expr { kind: ExprKind::Reset(parts), .. }) = node
                && parts[0].bounds(model.cells()).contains(clock)
            {
                values.push(parts[2].bounds(model.cells()).low.max(0));
            }
        });
    }
    values.into_iter().min()
}
