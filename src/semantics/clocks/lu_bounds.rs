//! The LU bounds of each location, by static analysis: the greatest constants that each clock may still be compared
//! with, from below and from above, before it is reset. A clock without bounds is inactive, and zones leave it out.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::{IndexSlice, IndexVec, index_vec};

use super::time::Time;
use super::{Bound, Clock, Constraint};
use crate::model::lang::analysis::{Node, may_return};
use crate::model::lang::check::clocks;
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::program::{Cell, CellId, Role};
use crate::model::lang::types::Interval;
use crate::model::{EdgeId, LocationId, Model};

/// Below every constant: no guard compares the clock that way.
pub const UNUSED: i64 = -1;
/// Above every constant: the clock's value is kept exactly.
pub const UNLIMITED: i64 = i64::MAX / 16;
/// With more comparisons of two clocks than this, zones are not split on them, and those clocks are kept exactly.
const MOST_SPLITS: u64 = 256;

/// The greatest constants in a clock's lower bounds and in its upper bounds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LuBounds {
    pub lower: i64,
    pub upper: i64,
}

impl LuBounds {
    pub const fn both(constant: i64) -> LuBounds {
        LuBounds { lower: constant, upper: constant }
    }

    #[inline]
    pub fn raised(self, other: LuBounds) -> LuBounds {
        LuBounds { lower: self.lower.max(other.lower), upper: self.upper.max(other.upper) }
    }

    #[inline]
    pub fn either(self) -> i64 {
        self.lower.max(self.upper)
    }
}

/// What observers ask about clocks, which zones must keep apart too.
#[derive(Default)]
pub struct ObservedClocks {
    /// Conditions on the model's clocks, each with the only location that a step can leave to meet it, if there is one.
    pub conditions: Vec<(Option<LocationId>, Expr)>,
    /// The observers' own cells, which the conditions may read. They come after the model's.
    pub cells: Vec<Cell>,
    /// The observers' own clocks, each with the greatest number that it is compared with.
    pub own: Vec<(Clock, i64)>,
    /// Whether an observer asks about deadlock, so that each guard matters also where it fails.
    pub has_deadlock: bool,
}

/// One of a clock's two bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Lower(Clock),
    Upper(Clock),
}

#[derive(Clone, Default)]
pub struct ClockBounds {
    /// The observers' own clocks. They have the last rows of a search's zones.
    pub of_observers: Vec<(Clock, LuBounds)>,
    pub by_location: IndexVec<LocationId, Vec<(Clock, LuBounds)>>,
    /// The clocks that are compared with each other. They are active everywhere.
    pub everywhere: Vec<(Clock, LuBounds)>,
    /// Every diagonal constraint, which compares two clocks, if there are few enough to split zones on.
    pub differences: Vec<Constraint>,
}

impl ClockBounds {
    pub fn new(model: &Model, observed: &ObservedClocks) -> Self {
        if !model.is_timed() {
            return ClockBounds::default();
        }
        let mut analysis = Analysis { model, cells: cells_with_constants(model), differences: Vec::new() };
        analysis.cells.extend(observed.cells.iter().cloned());
        let mut by_location = analysis.own_bounds();
        analysis.add_observed(observed, &mut by_location);
        let copies = analysis.copies();
        analysis.raise_sources(&copies, &mut by_location);
        propagate(model, &mut by_location);

        // After a copy, a difference asks about other clocks than those in the guard.
        let splits = analysis.differences.iter().map(Difference::count).fold(0, u64::saturating_add);
        let can_split = splits <= MOST_SPLITS && !copies.iter().any(|copy| analysis.is_in_a_difference(copy.clock));
        let everywhere = analysis.compared_clocks(&by_location, can_split);
        ClockBounds {
            of_observers: observed.own.iter().map(|&(clock, greatest)| (clock, LuBounds::both(greatest))).collect(),
            by_location: by_location.into_iter().map(Vec::from_iter).collect(),
            everywhere: Vec::from_iter(everywhere),
            differences: if can_split { analysis.splits() } else { Vec::new() },
        }
    }

    /// The sides from which some location compares a clock.
    pub fn sides(&self) -> BTreeSet<Side> {
        let sides = |&(clock, lu): &(Clock, LuBounds)| [(Side::Lower(clock), lu.lower), (Side::Upper(clock), lu.upper)];
        let all = self.by_location.iter().flatten().flat_map(sides);
        all.filter(|&(_, bound)| bound != UNUSED).map(|(side, _)| side).collect()
    }

    /// Bounds under which zones forget all but the `kept` sides, and so allow more steps than the model has.
    pub fn keeping(&self, kept: &BTreeSet<Side>) -> ClockBounds {
        let mut bounds = self.clone();
        for (clock, lu) in bounds.by_location.iter_mut().flatten() {
            lu.lower = if kept.contains(&Side::Lower(*clock)) { lu.lower } else { UNUSED };
            lu.upper = if kept.contains(&Side::Upper(*clock)) { lu.upper } else { UNUSED };
        }
        bounds
    }

    /// Whether the model compares clocks with each other.
    #[inline]
    pub fn compares_clocks(&self) -> bool {
        !self.everywhere.is_empty()
    }

    /// A delay in ticks that takes every clock past its last constant.
    pub fn outlasting_delay(&self) -> i64 {
        let constants = self.by_location.iter().flatten().chain(&self.everywhere).map(|(_, own)| own.either());
        let greatest = constants.filter(|&constant| constant < UNLIMITED).fold(0, i64::max);
        (greatest + 1).saturating_mul(Time::TICKS_PER_UNIT).min(Time::LONGEST_TEST.0)
    }
}

type ByClock = BTreeMap<Clock, LuBounds>;

/// Raises the clock's bounds to at least `lu`, and tells whether that changed them.
fn raise(bounds: &mut ByClock, clock: Clock, lu: LuBounds) -> bool {
    let known = bounds.entry(clock).or_insert(LuBounds::both(UNUSED));
    let before = *known;
    *known = before.raised(lu);
    *known != before
}

/// The model's cells, with the variables that nothing assigns as constants.
fn cells_with_constants(model: &Model) -> IndexVec<CellId, Cell> {
    let assigned: BTreeSet<_> =
        model.edges.iter_enumerated().flat_map(|(edge, _)| model.accesses(edge).writes).collect();
    let mut cells = model.cells().to_vec();
    for (cell, _) in model.variables().filter(|(cell, _)| !assigned.contains(cell)) {
        cells[cell].role = Role::Fixed;
    }
    cells
}

/// A bound on `left - right` in the model's text, with all that each of its parts can be.
struct Difference {
    lefts: Vec<Clock>,
    rights: Vec<Clock>,
    constants: Interval,
    is_strict: bool,
}

impl Difference {
    /// The number of constraints that it can stand for.
    fn count(&self) -> u64 {
        self.constants.count().saturating_mul((self.lefts.len() * self.rights.len()) as u64)
    }

    fn pairs(&self) -> impl Iterator<Item = (Clock, Clock)> {
        let all = self.lefts.iter().flat_map(|&left| self.rights.iter().map(move |&right| (left, right)));
        all.filter(|(left, right)| left != right)
    }
}

/// An edge that leaves `location` may set `clock` from `source`.
struct ClockCopy {
    location: usize,
    clock: Clock,
    source: Clock,
}

/// Whether a condition matters only where it holds, or also where it fails.
#[derive(Clone, Copy)]
enum Polarity {
    Positive,
    Both,
}

struct Analysis<'a> {
    model: &'a Model,
    cells: IndexVec<CellId, Cell>,
    /// The diagonal constraints found so far.
    differences: Vec<Difference>,
}

impl Analysis<'_> {
    /// Each location's bounds from its own invariant and the guards of the edges that leave it.
    fn own_bounds(&mut self) -> IndexVec<LocationId, ByClock> {
        let model = self.model;
        let mut bounds = index_vec![ByClock::new(); model.locations.len()];
        for (location, own) in model.locations.iter().zip(&mut bounds) {
            if let Some(invariant) = &location.invariant {
                self.note(invariant, Polarity::Positive, own);
            }
            for &edge in &location.leaving {
                // An edge that can preempt others also matters where it is disabled.
                let edge = &model.edges[edge];
                self.note(&edge.guard, if edge.can_preempt { Polarity::Both } else { Polarity::Positive }, own);
            }
        }
        bounds
    }

    fn add_observed(&mut self, observed: &ObservedClocks, bounds: &mut IndexSlice<LocationId, [ByClock]>) {
        let mut anywhere = ByClock::new();
        for (location, condition) in &observed.conditions {
            self.note(condition, Polarity::Both, location.map_or(&mut anywhere, |location| &mut bounds[location]));
        }
        // A state has the bounds of all its locations, so those of one process are enough.
        let first_process = self.model.locations.iter().take_while(|location| location.process.index() == 0);
        for own in bounds.iter_mut().take(first_process.count()) {
            anywhere.iter().for_each(|(&clock, &lu)| _ = raise(own, clock, lu));
        }
        for lu in bounds.iter_mut().flat_map(ByClock::values_mut).filter(|_| observed.has_deadlock) {
            *lu = LuBounds::both(lu.either());
        }
    }

    fn note(&mut self, condition: &Expr, polarity: Polarity, bounds: &mut ByClock) {
        Node::Expr(condition).walk(&mut |node| {
            if let Node::Expr(Expr { kind: ExprKind::ClockBound(parts, is_strict), .. }) = node {
                let [left, right, constant] = &**parts;
                let (lefts, rights) = (self.clocks(left), self.clocks(right));
                let bound =
                    Difference { lefts, rights, constants: constant.bounds(&self.cells), is_strict: *is_strict };
                self.note_bound(bound, polarity, bounds);
            }
        });
    }

    fn note_bound(&mut self, bound: Difference, polarity: Polarity, bounds: &mut ByClock) {
        let (clocks, mut lu) = match (&bound.lefts[..], &bound.rights[..]) {
            (clocks, [0]) => (clocks, LuBounds { lower: UNUSED, upper: bound.constants.high.max(0) }),
            ([0], clocks) => (clocks, LuBounds { lower: (-bound.constants.low).max(0), upper: UNUSED }),
            _ => return self.differences.push(bound),
        };
        if let Polarity::Both = polarity {
            lu = LuBounds::both(lu.either());
        }
        for &clock in clocks {
            raise(bounds, clock, lu);
        }
    }

    fn copies(&self) -> Vec<ClockCopy> {
        let mut copies = Vec::new();
        for edge in &self.model.edges {
            for (clock, source) in clocks::copies(&edge.update, &self.cells) {
                copies.push(ClockCopy {
                    location: edge.source.index(),
                    clock: clock as Clock,
                    source: source as Clock,
                });
            }
        }
        copies
    }

    fn is_in_a_difference(&self, clock: Clock) -> bool {
        self.differences
            .iter()
            .any(|difference| difference.lefts.contains(&clock) || difference.rights.contains(&clock))
    }

    /// Where a clock is copied, its value matters as far as that of the copy does in any location of any process.
    fn raise_sources(&self, copies: &[ClockCopy], by_location: &mut IndexSlice<LocationId, [ByClock]>) {
        let mut anywhere = ByClock::new();
        for (&clock, &lu) in by_location.iter().flatten().filter(|_| !copies.is_empty()) {
            raise(&mut anywhere, clock, lu);
        }
        for copy in copies.iter().filter(|copy| self.is_in_a_difference(copy.clock)) {
            raise(&mut anywhere, copy.clock, LuBounds::both(UNLIMITED));
        }

        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for copy in copies {
                let Some(&lu) = anywhere.get(&copy.clock) else { continue };
                raise(&mut by_location[copy.location], copy.source, lu);
                has_changed |= raise(&mut anywhere, copy.source, lu);
            }
        }
    }

    /// The clocks that an expression can name.
    fn clocks(&self, clock: &Expr) -> Vec<Clock> {
        clocks::numbers(clock, &self.cells).into_iter().map(|number| number as Clock).collect()
    }

    /// For each clock that is compared with another, one pair of bounds that serves in every location.
    fn compared_clocks(&self, by_location: &IndexSlice<LocationId, [ByClock]>, can_split: bool) -> ByClock {
        let mut everywhere = ByClock::new();
        if self.differences.is_empty() {
            return everywhere;
        }

        let greatest_reset = self.greatest_reset();
        for Difference { lefts, rights, constants, .. } in &self.differences {
            // After `y = k`, `x - y < c` asks whether `x < c + k`.
            let needed = if can_split { constants.high.max(-constants.low) + greatest_reset } else { UNLIMITED };
            for &clock in lefts.iter().chain(rights) {
                raise(&mut everywhere, clock, LuBounds::both(needed));
            }
        }
        for (clock, own) in by_location.iter().flatten() {
            if let Some(lu) = everywhere.get_mut(clock) {
                *lu = lu.raised(LuBounds::both(own.either()));
            }
        }
        everywhere
    }

    fn greatest_reset(&self) -> i64 {
        let mut greatest = 0;
        for node in self.model.edges.iter().flat_map(|edge| edge.code()) {
            node.walk(&mut |node| {
                if let Node::Expr(Expr { kind: ExprKind::Reset(parts), .. }) = node {
                    greatest = greatest.max(parts[2].bounds(&self.cells).high);
                }
            });
        }
        greatest
    }

    /// A constraint and its negation split a zone alike, so only the lesser of the two is listed.
    fn splits(&self) -> Vec<Constraint> {
        let mut splits = BTreeSet::new();
        for difference in &self.differences {
            for (left, right) in difference.pairs() {
                for constant in difference.constants.values() {
                    let constraint = Constraint { left, right, bound: Bound::new(constant, difference.is_strict) };
                    splits.insert(constraint.min(constraint.negated()));
                }
            }
        }
        Vec::from_iter(splits)
    }
}

/// What matters after an edge matters before it too, unless the edge is sure to reset the clock.
fn propagate(model: &Model, bounds: &mut IndexSlice<LocationId, [ByClock]>) {
    let entering = model.entering_edges();
    let resets: IndexVec<EdgeId, Vec<Clock>> = model.edges.iter().map(|edge| sure_resets(&edge.update)).collect();

    let mut changed: BTreeSet<usize> = (0..model.locations.len()).collect();
    while let Some(target) = changed.pop_last() {
        let after = bounds[target].clone();
        for &edge in &entering[target] {
            let source = model.edges[edge].source.index();
            for (&clock, &lu) in &after {
                if !resets[edge].contains(&clock) && raise(&mut bounds[source], clock, lu) {
                    changed.insert(source);
                }
            }
        }
    }
}

/// The clocks that every run of `statements` resets.
fn sure_resets(statements: &[Stmt]) -> Vec<Clock> {
    let mut clocks = Vec::new();
    for statement in statements {
        match statement {
            Stmt::Expr(Expr { kind: ExprKind::Reset(parts), .. }) => {
                clocks.extend(parts[0].as_constant().map(|clock| clock as Clock));
            }
            Stmt::Expr(Expr { kind: ExprKind::Block(inner, _), .. }) => clocks.extend(sure_resets(inner)),
            Stmt::If { .. } | Stmt::While { .. } | Stmt::Return if may_return(statement) => break,
            _ => {}
        }
    }
    clocks
}
