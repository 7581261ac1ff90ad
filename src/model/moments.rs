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
}

impl End {
    fn clocks(&self) -> Option<(i64, i64)> {
        self.difference.plus.as_constant().zip(self.difference.minus.as_constant())
    }

    /// A tighter bound has a smaller rank.
    fn rank(&self) -> Option<(i64, bool)> {
        Some((self.difference.bound.as_constant()?, !self.is_strict))
    }

    fn hides(&self, other: &End) -> bool {
        let is_tighter = self.rank().zip(other.rank()).is_some_and(|(own, theirs)| own < theirs);
        self.always_applies && self.clocks().is_some() && self.clocks() == other.clocks() && is_tighter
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
            ends.push(End { difference, is_strict: *is_strict, always_applies: std::ptr::eq(inner, conjunct) });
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

        let mut all = Vec::from_iter(ends.iter().map(|end| (end.clone(), true)));
        for clock in BTreeSet::from_iter(ends.iter().filter_map(End::clocks).filter(|&(_, minus)| minus == 0)) {
            all.extend(self.opening(edge, clock.0, &ends).map(|end| (end, false)));
        }

        let mut moments = OrderedMap::default();
        for (end, is_written) in all.iter().filter(|(end, _)| !all.iter().any(|(other, _)| other.hides(end))) {
            let bound = is_written.then(|| end.difference.clone().bounded(end.is_strict));
            let (place, condition) = (self.place(end), end.condition());
            let side = if end.opens() { "first" } else { "last" };
            // A window of one instant has one end.
            let moment = moments.entry(place.clone()).and_modify(|only: &mut Moment| {
                only.text =
                    if only.text.starts_with(side) { only.text.clone() } else { format!("only moment: {place}") }
            });
            moment.or_insert(Moment { edge: id, condition, bound, text: format!("{side} moment: {place}") });
        }
        let mut moments = Vec::from_iter(moments.into_values());
        moments.sort_by_key(|moment| !moment.text.starts_with("first"));
        moments
    }

    /// Where the window of `clock` opens, if none of `ends` says so.
    fn opening(&mut self, edge: &Edge, clock: i64, ends: &[End]) -> Option<End> {
        if ends.iter().any(|end| end.clocks() == Some((0, clock))) {
            return None;
        }
        let model = self.model;
        let least = self.arrivals.entry(clock).or_insert_with(|| least_on_arrival(model, clock))[edge.source]?;
        let [plus, minus, bound] = [0, clock, -least].map(|value| Expr::constant(value, &edge.span));
        let difference = Difference { plus, minus, bound, span: edge.span.clone() };
        Some(End { difference, is_strict: false, always_applies: true })
    }

    /// `x == 2`, or `2 < x < 3`. A bound that is no constant is named by its text.
    fn place(&self, end: &End) -> String {
        let Difference { plus, minus, bound, span } =
            if end.opens() { end.difference.clone().reversed() } else { end.difference.clone() };
        let name = |clock: &Expr| self.names.get(&clock.as_constant()?);
        let clocks = match minus.as_constant() {
            Some(0) => name(&plus).map(|only| only.to_string()),
            _ => name(&plus).zip(name(&minus)).map(|(plus, minus)| format!("{plus} - {minus}")),
        };
        match (clocks.zip(bound.as_constant()), end.is_strict, end.opens()) {
            (None, ..) => format!("of {}", span.in_one_line()),
            (Some((clocks, bound)), false, _) => format!("{clocks} == {bound}"),
            (Some((clocks, bound)), true, true) => format!("{bound} < {clocks} < {}", bound + 1),
            (Some((clocks, bound)), true, false) => format!("{} < {clocks} < {bound}", bound - 1),
        }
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
