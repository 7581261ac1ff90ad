//! For each location, the greatest constants that each clock may still be compared with before it is reset.
//! A clock with none is inactive there: its value does not matter, and zones leave it out.

use std::collections::{BTreeMap, BTreeSet};

use super::{Bound, Clock, Constraint};
use crate::base::ids::numbered;
use crate::lang::analysis::Node;
use crate::lang::code::{Expr, ExprKind, Stmt};
use crate::lang::program::{Cell, Role};
use crate::lang::types::Interval;
use crate::model::{EdgeId, Model};

/// Below every constant: no guard compares the clock that way.
pub const UNUSED: i64 = -1;
/// Above every constant: the clock's value is kept exactly.
pub const UNLIMITED: i64 = i64::MAX / 16;

/// The greatest constants in lower bounds and in upper bounds.
type Ceiling = (i64, i64);
type ByClock = BTreeMap<Clock, Ceiling>;

#[derive(Default)]
pub struct Ceilings {
    pub by_location: Vec<Vec<(Clock, i64, i64)>>,
    /// The clocks that are compared with each other. They are active everywhere.
    pub everywhere: Vec<(Clock, i64, i64)>,
    /// Every such comparison, if they are few enough to split zones on.
    pub differences: Vec<Constraint>,
}

fn raise(ceilings: &mut ByClock, clock: Clock, (lower, upper): Ceiling) -> bool {
    let known = ceilings.entry(clock).or_insert((UNUSED, UNUSED));
    let raised = (known.0.max(lower), known.1.max(upper));
    std::mem::replace(known, raised) != raised
}

struct Analysis {
    /// With the variables that nothing assigns as constants.
    cells: Vec<Cell>,
    differences: Vec<(Vec<Clock>, Vec<Clock>, bool, Interval)>,
}

impl Ceilings {
    pub fn new(model: &Model) -> Self {
        if !model.is_timed() {
            return Ceilings::default();
        }
        let mut analysis = Analysis { cells: model.cells().to_vec(), differences: Vec::new() };
        let assigned: BTreeSet<_> = numbered(&model.edges).flat_map(|(edge, _)| model.accesses(edge).writes).collect();
        model
            .variables()
            .filter(|(cell, _)| !assigned.contains(cell))
            .for_each(|(cell, _)| analysis.cells[cell].role = Role::Fixed);

        let mut ceilings = vec![ByClock::new(); model.locations.len()];
        for (location, own) in model.locations.iter().zip(&mut ceilings) {
            location.invariant.iter().for_each(|invariant| analysis.note(invariant, false, own));
            // An edge that can intrude on a step shapes it by being disabled too, so its guard counts both ways.
            location
                .leaving
                .iter()
                .map(|&edge| &model.edges[edge])
                .for_each(|edge| analysis.note(&edge.guard, edge.can_intrude, own));
        }
        propagate(model, &mut ceilings);
        let (everywhere, differences) = analysis.differences(model, &ceilings);
        let listed = |own: ByClock| own.into_iter().map(|(clock, (lower, upper))| (clock, lower, upper)).collect();
        Ceilings {
            by_location: ceilings.into_iter().map(listed).collect(),
            everywhere: listed(everywhere),
            differences,
        }
    }
}

impl Analysis {
    fn clocks(&self, clock: &Expr) -> Vec<Clock> {
        match &clock.kind {
            ExprKind::Element(place) => {
                place.candidates(&self.cells).into_iter().map(|cell| self.cells[cell].initial as Clock).collect()
            }
            ExprKind::Block(_, inner) => self.clocks(inner),
            _ => clock.bounds(&self.cells).values().map(|clock| clock as Clock).collect(),
        }
    }

    fn note(&mut self, condition: &Expr, is_also_negated: bool, ceilings: &mut ByClock) {
        Node::Expr(condition).walk(&mut |node| {
            let Node::Expr(Expr { kind: ExprKind::ClockBound(parts, is_strict), .. }) = node else { return };
            let (lefts, rights, bounds) =
                (self.clocks(&parts[0]), self.clocks(&parts[1]), parts[2].bounds(&self.cells));
            let other_way = |constant: i64| if is_also_negated { constant } else { UNUSED };
            let (clocks, ceiling) = match (&lefts[..], &rights[..]) {
                (_, [0]) => (lefts, (other_way(bounds.high.max(0)), bounds.high.max(0))),
                ([0], _) => (rights, ((-bounds.low).max(0), other_way((-bounds.low).max(0)))),
                _ => return self.differences.push((lefts, rights, *is_strict, bounds)),
            };
            for clock in clocks {
                raise(ceilings, clock, ceiling);
            }
        });
    }

    fn differences(&self, model: &Model, ceilings: &[ByClock]) -> (ByClock, Vec<Constraint>) {
        const MOST_SPLITS: u64 = 256;
        let mut greatest_reset = 0;
        for node in model.edges.iter().flat_map(|edge| edge.code()).filter(|_| !self.differences.is_empty()) {
            node.walk(&mut |node| {
                if let Node::Expr(Expr { kind: ExprKind::Reset(parts), .. }) = node {
                    greatest_reset = greatest_reset.max(parts[1].bounds(&self.cells).high);
                }
            });
        }
        let count: u64 = self
            .differences
            .iter()
            .map(|(lefts, rights, _, bounds)| bounds.count().saturating_mul((lefts.len() * rights.len()) as u64))
            .fold(0, u64::saturating_add);
        let (mut everywhere, mut splits) = (ByClock::new(), BTreeSet::new());
        for (lefts, rights, is_strict, bounds) in &self.differences {
            // After `y = k`, `x - y < c` asks whether `x < c + k`.
            let needed = if count > MOST_SPLITS { UNLIMITED } else { bounds.high.max(-bounds.low) + greatest_reset };
            for &clock in lefts.iter().chain(rights) {
                let elsewhere = ceilings
                    .iter()
                    .filter_map(|own| own.get(&clock))
                    .fold(needed, |greatest, &(lower, upper)| greatest.max(lower).max(upper));
                raise(&mut everywhere, clock, (elsewhere, elsewhere));
            }
            let pairs = lefts
                .iter()
                .flat_map(|&left| rights.iter().map(move |&right| (left, right)))
                .filter(|(left, right)| left != right && count <= MOST_SPLITS);
            for (left, right) in pairs {
                let constraints = bounds.values().map(|value| Constraint {
                    left,
                    right,
                    bound: if *is_strict { Bound::below(value) } else { Bound::at_most(value) },
                });
                splits.extend(constraints.map(|constraint| constraint.min(constraint.negated())));
            }
        }
        (everywhere, splits.into_iter().collect())
    }
}

/// What matters after an edge matters before it too, unless the edge is sure to reset the clock.
fn propagate(model: &Model, ceilings: &mut [ByClock]) {
    let mut entering = vec![Vec::new(); model.locations.len()];
    for (id, edge) in numbered::<EdgeId, _>(&model.edges) {
        let mut reset = Vec::new();
        sure_resets(&edge.update, &mut reset);
        entering[edge.target].push((id, reset));
    }
    let mut changed: BTreeSet<usize> = (0..model.locations.len()).collect();
    while let Some(target) = changed.pop_last() {
        for (edge, reset) in &entering[target] {
            let source = model.edges[*edge].source.index();
            for (clock, ceiling) in ceilings[target].clone().into_iter().filter(|(clock, _)| !reset.contains(clock)) {
                changed.extend(raise(&mut ceilings[source], clock, ceiling).then_some(source));
            }
        }
    }
}

fn sure_resets(statements: &[Stmt], reset: &mut Vec<Clock>) {
    for statement in statements {
        match statement {
            Stmt::Expr(Expr { kind: ExprKind::Reset(parts), .. }) => {
                reset.extend(parts[0].as_constant().map(|clock| clock as Clock))
            }
            Stmt::Expr(Expr { kind: ExprKind::Block(inner, _), .. }) => sure_resets(inner, reset),
            Stmt::Expr(_) | Stmt::Emit(_) | Stmt::Tag(_) => {}
            Stmt::If { .. } | Stmt::While { .. } | Stmt::Return => {
                let mut may_return = false;
                Node::Stmt(statement).walk(&mut |node| may_return |= matches!(node, Node::Stmt(Stmt::Return)));
                if may_return {
                    return;
                }
            }
        }
    }
}
