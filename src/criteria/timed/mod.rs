//! Time in observers: rules that compare clocks, and tokens that have clocks of their own.
//!
//! Such rules stay out of the bitvector step, so other observers pay nothing. `timing` is the part of a rule's condition
//! that is about time, and `moves` works out what a token can do in a step, and at which clock values.
//!
//! A token may be present with many values of its clocks, and a monitor follows them all. But tokens move independently,
//! so one is enough to reach an item. A search therefore has only one row in its zones for each of an observer's clocks,
//! and takes a step once for each `Demand` that a token has of it.

pub mod moves;
pub mod timing;

use index_vec::IndexSlice;

use self::timing::Timing;
use super::Observer;
use super::facts::Predicate;
use super::rule::{Disjunct, DisjunctId, ObserverLocation};
use super::tokens::{ItemId, LiveId, ObserverLocationId, TokenSet, ones};
use crate::model::lang::analysis::Node;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::program::Role;
use crate::semantics::clocks::lu_bounds::ObservedClocks;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::clocks::{Clock, OwnClocks};

/// How the rules compare one of the observers' own clocks.
#[derive(Clone, Copy, Default)]
pub struct ClockUse {
    /// All values above this are alike.
    pub greatest: i64,
    /// Whether a token may do more for having a greater value.
    pub has_lower_bound: bool,
    pub has_upper_bound: bool,
}

/// What is worked out once about all rules that have to do with time.
#[derive(Default)]
pub struct Timed {
    /// For each of the observers' own clocks, from the first.
    uses: Vec<ClockUse>,
    /// The rules of queries, which are also tried while time passes.
    momentary: Vec<DisjunctId>,
    /// For each block of listed tokens, those that `moves` must look at.
    masks: Vec<u64>,
    /// Whether they read more than a step's edges, actions and locations.
    pub reads_data: bool,
}

impl Observer {
    /// Whether some rule compares or resets a clock.
    #[inline]
    pub fn is_timed(&self) -> bool {
        self.timed.is_some()
    }

    /// Whether reaching `item` may depend on time.
    pub fn is_timed_item(&self, item: ItemId) -> bool {
        self.is_timed() && self.criteria[self.criterion_of(item)].is_timed
    }

    pub fn has_momentary_rules(&self) -> bool {
        self.timed.as_ref().is_some_and(|timed| !timed.momentary.is_empty())
    }

    pub fn timed_rules_read_data(&self) -> bool {
        self.timed.as_ref().is_some_and(|timed| timed.reads_data)
    }

    fn first_own_clock(&self) -> Clock {
        self.vocabulary.model.program().clocks + 1
    }

    fn own_clocks(&self) -> impl ExactSizeIterator<Item = Clock> + use<> {
        let count = self.timed.as_ref().map_or(0, |timed| timed.uses.len());
        self.first_own_clock()..self.first_own_clock() + count as Clock
    }

    pub fn use_of(&self, clock: Clock) -> ClockUse {
        self.timed.as_ref().expect("the clock is an observer's").uses[(clock - self.first_own_clock()) as usize]
    }

    /// The clocks of `token` that a rule may read before one resets them.
    pub fn active_clocks(&self, token: LiveId) -> &OwnClocks {
        &self.locations[self.live.location(token.0)].active_clocks
    }

    /// Those of `tokens` that have timed rules.
    pub fn timed_tokens(&self, tokens: &[(u32, u64)]) -> Vec<LiveId> {
        let Some(Timed { masks, .. }) = &self.timed else { return Vec::new() };
        let of_block = |&(block, bits): &(u32, u64)| {
            let bits = bits & masks.get(block as usize).unwrap_or(&u64::MAX);
            ones(bits).map(move |bit| LiveId::new(block, bit))
        };
        tokens.iter().flat_map(of_block).collect()
    }

    /// In a search's `zone`, lets each own clock that is not among `kept` have any value. Zones that differ only in
    /// those clocks then become one.
    pub fn free_other_clocks(&self, zone: &mut Zone, kept: &[Clock]) {
        let rows = zone.size() - self.own_clocks().len()..;
        self.own_clocks().zip(rows).filter(|(clock, _)| !kept.contains(clock)).for_each(|(_, row)| zone.free(row));
    }

    /// Frees the own clocks that none of `tokens` reads.
    pub fn free_unread_clocks(&self, zone: &mut Zone, tokens: &TokenSet) {
        if self.own_clocks().len() > 0 {
            let active = self.timed_tokens(tokens.blocks()).into_iter().flat_map(|token| self.active_clocks(token));
            self.free_other_clocks(zone, &Vec::from_iter(active.copied()));
        }
    }

    /// What zones must keep apart for these rules.
    pub fn observed_clocks(&self) -> ObservedClocks {
        let (vocabulary, model) = (&self.vocabulary, &*self.vocabulary.model);
        let mut observed = ObservedClocks {
            cells: self.cells.raw[model.cells().len()..].to_vec(),
            own: self.own_clocks().map(|clock| (clock, self.use_of(clock).greatest)).collect(),
            ..ObservedClocks::default()
        };
        let mut has_moments = false;
        for disjunct in &self.disjuncts {
            let edge = disjunct.taken_edges.iter().find_map(Expr::as_constant);
            let location = edge.map(|position| model.edges[vocabulary.edges.ids[position as usize]].source);
            for atom in disjunct.timing.iter().flat_map(Timing::atoms) {
                match atom {
                    Timing::Bound(bound) if bound.own_clock(self.first_own_clock()).is_none() => {
                        observed.conditions.push((location, bound.written.clone()));
                    }
                    Timing::Deadlock { .. } => observed.has_deadlock = true,
                    Timing::OnTime { .. } => has_moments = true,
                    _ => {}
                }
            }
        }
        for moment in vocabulary.behaviours.moments.iter().filter(|_| has_moments) {
            observed.conditions.push((Some(model.edges[moment.edge].source), moment.condition.clone()));
        }
        observed
    }

    /// Call this once the tokens are listed. All criteria together have `own_clocks` clocks.
    pub(super) fn prepare_for_time(&mut self, own_clocks: usize) {
        if !self.criteria.iter().any(|criterion| criterion.is_timed) {
            return;
        }
        let mut timed = Timed { uses: vec![ClockUse::default(); own_clocks], ..Timed::default() };
        for &id in self.locations.iter().flat_map(|location| &location.timed_disjuncts) {
            let disjunct = &self.disjuncts[id];
            self.note_uses(disjunct, &mut timed.uses);
            timed.reads_data |= self.reads_data(&disjunct.whole_when);
            let may_wait = self.vocabulary.model.wait.is_some() && self.criteria[disjunct.rule.criterion].asks_queries;
            if may_wait && disjunct.is_about_a_state(&self.locations) {
                timed.momentary.push(id);
            }
        }

        timed.masks = vec![u64::MAX; self.live.listed.len().div_ceil(u64::BITS as usize)];
        for (id, token) in (0..).map(LiveId).zip(&self.live.listed) {
            let location = &self.locations[token.location];
            if !location.is_timed && location.timed_disjuncts.is_empty() {
                timed.masks[id.block() as usize] &= !id.mask();
            }
        }
        self.timed = Some(timed);
    }

    fn note_uses(&self, disjunct: &Disjunct, uses: &mut [ClockUse]) {
        for atom in disjunct.timing.iter().flat_map(Timing::atoms) {
            let Timing::Bound(bound) = atom else { continue };
            let Some((clock, is_upper_bound)) = bound.own_clock(self.first_own_clock()) else { continue };
            let (known, values) = (&mut uses[(clock - self.first_own_clock()) as usize], bound.values(&self.cells));
            known.greatest = known.greatest.max(values.high).max(-values.low);
            // A purpose's token stays where no rule fires, so there a bound also matters where it fails.
            let is_in_purpose = self.is_in_purpose(disjunct.rule.from);
            known.has_upper_bound |= is_upper_bound || is_in_purpose;
            known.has_lower_bound |= !is_upper_bound || is_in_purpose;
        }
    }

    pub(super) fn reads_data(&self, condition: &Expr) -> bool {
        use Predicate::{At, Edge, FollowsUp, Input, Moment, Moves, OnTime, Output, Quiet};
        let is_data = |expr: &Expr| match &expr.kind {
            ExprKind::Cell(cell) => {
                let is_argument = self.cells[*cell].role == Role::Temporary;
                self.cells[*cell].role == Role::Variable
                    || (is_argument && cell.index() < self.vocabulary.model.cells().len())
            }
            ExprKind::Element(place) => self.cells[place.base].role != Role::Fixed,
            ExprKind::Query(query, _) => !matches!(
                Predicate::from_query(*query),
                Edge | Moves | Input | Output | At | Moment | OnTime | FollowsUp | Quiet
            ),
            _ => false,
        };
        Node::Expr(condition).find_expr(is_data).is_some()
    }
}

/// Gives each location the own clocks that a token there may read before it resets them.
pub(super) fn find_active_clocks(
    first_own_clock: Clock,
    disjuncts: &IndexSlice<DisjunctId, [Disjunct]>,
    locations: &mut IndexSlice<ObserverLocationId, [ObserverLocation]>,
) {
    let mut found = Vec::new();
    for disjunct in disjuncts {
        for atom in disjunct.timing.iter().flat_map(Timing::atoms) {
            let Timing::Bound(bound) = atom else { continue };
            found.extend(bound.own_clock(first_own_clock).map(|(clock, _)| (disjunct.rule.from, clock)));
        }
    }
    while let Some((location, clock)) = found.pop() {
        let active = &mut locations[location].active_clocks;
        let Err(position) = active.binary_search(&clock) else { continue };
        active.insert(position, clock);
        let entering = disjuncts.iter().map(|disjunct| &disjunct.rule).filter(|rule| rule.to == location);
        found.extend(entering.filter(|rule| !rule.resets.contains(&clock)).map(|rule| (rule.from, clock)));
    }
}
