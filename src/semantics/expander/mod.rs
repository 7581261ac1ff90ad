//! The fast stepper, for searches. It gives the targets and labels that `Stepper` gives, in another order.
//!
//! A move is an edge with one valuation, and its receivers if it has any. What it does depends only on the few bits of the state that its code can
//! touch: its footprint. So its result for those bits is cached, and most steps cost one table look-up.
//!
//! Two moves that change nothing in each other's footprints commute. After one of them, the other is called redundant if
//! its number is lower, and a breadth-first search need not store its target. The other order reaches that target no
//! later: its second move has a higher number, and is either stored or redundant in turn, which cannot go on for ever.
//! So every state is still found, at its true depth, whichever arrival counts as a state's last.

mod footprint;
mod plan;
#[cfg(test)]
mod twin;

use std::ops::Range;

pub(super) use self::plan::MovePlan;
use self::plan::{Move, Valued};
use super::Semantics;
use super::effects::{LabelId, Labels};
use super::layout::width;
use super::step::Part;
use super::stepper::{Pattern, Stepper};
use crate::base::error::Result;
use crate::model::{Edge, EdgeId};

/// What a move does where its footprint holds the bits `before`.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct CacheEntry {
    before: u64,
    flips: u64,
    /// The same bits, with the state's words folded into one.
    changes: u64,
    of_move: LastMove,
    label: LabelId,
}

/// In place of a label: the move cannot be taken.
const DISABLED: LabelId = LabelId(u32::MAX);
const NOTHING: CacheEntry =
    CacheEntry { before: 0, flips: 0, changes: 0, of_move: LastMove::REDUNDANT, label: DISABLED };
const FEWEST_SLOTS: usize = 1 << 10;
const MOST_SLOTS: usize = 1 << 17;
/// Few locations have more moves than this.
const LISTED_AT_ONCE: usize = 8;

pub struct Expander<'a> {
    pub stepper: Stepper<'a>,
    pub labels: Labels,
    /// Direct-mapped: a newer result takes the place of an older one.
    cache: Vec<CacheEntry>,
    /// The misses since the cache last grew.
    misses: usize,
    plan: &'a MovePlan,
    /// Scratch: the moves that leave the state at hand, and the results of those that are enabled.
    listed: Vec<u32>,
    results: Vec<CacheEntry>,
}

impl<'a> Expander<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        Expander {
            stepper: Stepper::new(semantics),
            labels: Labels::default(),
            cache: vec![NOTHING; FEWEST_SLOTS],
            misses: 0,
            plan: semantics.move_plan(),
            listed: vec![0; semantics.move_plan().moves.len() + LISTED_AT_ONCE],
            results: Vec::new(),
        }
    }

    pub fn forget_labels(&mut self) {
        self.labels = Labels::default();
        self.cache.fill(NOTHING);
    }

    /// Fills `found` with the steps from `state`, which was reached by the move `last`.
    #[inline(always)]
    pub fn expand<const WIDTH: usize>(&mut self, state: &[u64], last: LastMove, found: &mut Successors) -> Result<()> {
        let state = &state[..width::<WIDTH>(state.len())];
        let plan = self.plan;
        let committed = self.stepper.semantics.is_committed(state);
        let (move_count, has_others) = self.list_moves(state, committed);
        if !found.has_room(move_count) {
            self.stepper.check_budget_now(move_count * state.len())?;
            found.make_room(move_count, state.len());
        }

        if self.results.len() < move_count {
            self.results.resize(move_count, NOTHING);
        }
        let (mut tried, mut count) = (0, 0);
        loop {
            (tried, count) = self.look_up::<WIDTH>(state, tried..move_count, count);
            if tried == move_count {
                break;
            }
            self.results[count] = self.compute(self.listed[tried], state)?;
            (tried, count) = (tried + 1, count + usize::from(self.results[count].label != DISABLED));
        }

        let last_number = if plan.may_commute { last.number() } else { 0 };
        let of_last = |own: &Move| (own.footprint.folded, own.footprint.bits_of(last.changed_groups()));
        let (last_touches, last_changes) = plan.moves.get(last_number as usize).map_or((0, 0), of_last);
        let targets = found.words.chunks_exact_mut(state.len());
        for ((result, step), target) in self.results[..count].iter().zip(&mut found.steps).zip(targets) {
            let number = result.of_move.number();
            let clashes = (result.changes & last_touches) | (last_changes & plan.touches[number as usize]);
            let is_redundant = (number < last_number) & (clashes == 0);
            *step = (result.label, if is_redundant { LastMove::REDUNDANT } else { result.of_move });
            if WIDTH == 1 {
                target[0] = state[0] ^ result.flips;
            } else {
                target.copy_from_slice(state);
                plan.moves[number as usize].footprint.flip(target, result.flips);
            }
        }
        found.count = count;

        if has_others || committed { self.expand_others(state, committed, found) } else { Ok(()) }
    }

    /// Adds to the `count` results those of the listed moves at `positions`, up to the first that is not cached. Gives its
    /// position and the new count. Whether a move is enabled cannot be predicted, so it is no branch here: each result is
    /// written regardless, and counted only if it is.
    #[inline(always)]
    fn look_up<const WIDTH: usize>(
        &mut self,
        state: &[u64],
        positions: Range<usize>,
        mut count: usize,
    ) -> (usize, usize) {
        let (plan, cache, results) = (self.plan, &self.cache[..], &mut self.results[..]);
        let touches = &plan.touches[..];
        for (&number, position) in self.listed[positions.clone()].iter().zip(positions.start..) {
            let before = match WIDTH {
                1 => state[0] & touches[number as usize],
                _ => plan.moves[number as usize].footprint.gather(state),
            };
            let result = &cache[slot(number, before, cache.len())];
            if result.of_move.number() != number || result.before != before {
                return (position, count);
            }
            results[count] = *result;
            count += usize::from(result.label != DISABLED);
        }
        (positions.end, count)
    }

    /// Lists the moves that leave `state`. Gives their number, and whether it has edges that are not among them.
    #[inline(always)]
    fn list_moves(&mut self, state: &[u64], committed: bool) -> (usize, bool) {
        let (mut count, mut has_others) = (0, false);
        for &(field, first_location) in &self.plan.processes {
            let departures = self.plan.departures[first_location as usize + field.get(state) as usize];
            has_others |= departures.has_others;
            if committed && !departures.is_committed {
                continue;
            }

            // A fixed number are written, which takes no branch. The next process overwrites those that are too many.
            let first_few: [u32; LISTED_AT_ONCE] = std::array::from_fn(|offset| departures.first + offset as u32);
            self.listed[count..][..LISTED_AT_ONCE].copy_from_slice(&first_few);
            let own = (departures.end - departures.first) as usize;
            for offset in LISTED_AT_ONCE..own {
                self.listed[count + offset] = departures.first + offset as u32;
            }
            count += own;
        }
        (count, has_others)
    }

    #[inline(never)]
    fn compute(&mut self, number: u32, state: &[u64]) -> Result<CacheEntry> {
        self.stepper.check_budget(state.len(), 0)?;
        let own @ Move { footprint, .. } = &self.plan.moves[number as usize];
        let mut result = CacheEntry { before: footprint.gather(state), of_move: LastMove::new(number, 0), ..NOTHING };
        if self.takes(own, state)? {
            result.flips = result.before ^ footprint.gather(self.stepper.machine.state());
            result.changes = footprint.changes(result.flips);
            result.of_move = LastMove::new(number, footprint.changed_groups(result.changes));
            result.label = self.labels.intern(&self.stepper.machine.effects);
        }
        self.insert(result);
        Ok(result)
    }

    /// Tells whether the move can be taken from `state`, and if so leaves its results in the stepper's machine.
    fn takes(&mut self, own: &Move, state: &[u64]) -> Result<bool> {
        let Semantics { model, offers, .. } = self.stepper.semantics;
        let part = |Valued(edge, valuation)| Part::new(edge, offers[edge].valuation(model, edge, valuation));
        let (first, receiver) = (part(own.first), own.receiver.map(part));
        let Some(sync) = &model.edges[first.edge].sync else {
            self.stepper.machine.load(state);
            return Ok(self.stepper.is_enabled(&first)? && self.stepper.arrives(state, &[first])?);
        };

        let pattern = |id, edge: &Edge| match [Some(&first), receiver.as_ref()]
            .into_iter()
            .flatten()
            .find(|part| part.edge == id)
        {
            Some(part) => Some(part.values.iter().copied().map(Some).collect()),
            None => (sync.broadcast && edge.receives() && edge.bound.is_empty()).then(Pattern::new),
        };
        let steps = self.stepper.joined_matching(state.into(), pattern)?;
        steps.first().map_or(Ok(false), |joined| self.stepper.arrives(state, &joined.choice))
    }

    /// A cache that has missed often starts afresh at twice the size.
    fn insert(&mut self, result: CacheEntry) {
        self.misses += 1;
        if self.misses > self.cache.len() / 4 && self.cache.len() < MOST_SLOTS {
            self.cache = vec![NOTHING; 2 * self.cache.len()];
            self.misses = 0;
        }
        let slot = slot(result.of_move.number(), result.before, self.cache.len());
        self.cache[slot] = result;
    }

    /// Adds the steps of the edges that are not cached.
    #[inline(never)]
    fn expand_others(&mut self, state: &[u64], committed: bool, found: &mut Successors) -> Result<()> {
        let (plan, model) = (self.plan, &*self.stepper.semantics.model);
        // A committed state passes over other processes' moves, whose guards may still fault.
        let was_tried =
            |id: EdgeId| plan.is_cached[id] && (!committed || plan.departures[model.edges[id].source].is_committed);
        let steps = self.stepper.joined(state.into(), |id, edge| edge.receives() || !was_tried(id))?;

        for joined in &steps {
            self.stepper.check_budget(state.len(), found.count * state.len())?;
            if self.stepper.arrives(state, &joined.choice)? {
                found.push(self.stepper.machine.state(), self.labels.intern(&self.stepper.machine.effects));
            }
        }
        self.stepper.recycle(steps);
        Ok(())
    }
}

/// The number of `slots` is a power of two.
#[inline(always)]
fn slot(of_move: u32, before: u64, slots: usize) -> usize {
    let mixed = (before ^ u64::from(of_move).wrapping_mul(0xD6E8_FEB8_6659_FD93)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed >> (u64::BITS - MOST_SLOTS.ilog2())) as usize & (slots - 1)
}

/// The move that led to a state: its number, and which groups of its fields it has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastMove(pub u32);

impl LastMove {
    const GROUPS: usize = 8;
    const NUMBER_BITS: u32 = u32::BITS - LastMove::GROUPS as u32;
    /// No move has a lower number, so none is redundant after this.
    pub const UNKNOWN: LastMove = LastMove(0);
    /// In place of a move: the step is redundant.
    pub const REDUNDANT: LastMove = LastMove(u32::MAX);

    fn new(number: u32, changed_groups: u32) -> Self {
        LastMove(number << LastMove::GROUPS | changed_groups)
    }

    #[inline(always)]
    fn number(self) -> u32 {
        self.0 >> LastMove::GROUPS
    }

    #[inline(always)]
    fn changed_groups(self) -> u32 {
        self.0 & ((1 << LastMove::GROUPS) - 1)
    }
}

/// The steps from one state. The buffer is kept from one state to the next, so that it stops allocating.
#[derive(Default)]
pub struct Successors {
    /// The targets, one after another. Past `count`, both lists hold leftovers.
    words: Vec<u64>,
    steps: Vec<(LabelId, LastMove)>,
    count: usize,
}

impl Successors {
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Each target with its label and its move.
    #[inline(always)]
    pub fn iter(&self, state_words: usize) -> impl Iterator<Item = (&[u64], (LabelId, LastMove))> {
        self.words.chunks_exact(state_words).zip(self.steps[..self.count].iter().copied())
    }

    #[inline(always)]
    fn has_room(&self, steps: usize) -> bool {
        steps <= self.steps.len()
    }

    #[inline(always)]
    fn make_room(&mut self, steps: usize, state_words: usize) {
        if !self.has_room(steps) {
            self.steps.resize(steps, (LabelId::default(), LastMove::UNKNOWN));
            self.words.resize(steps * state_words, 0);
        }
    }

    fn push(&mut self, target: &[u64], label: LabelId) {
        self.make_room(self.count + 1, target.len());
        self.words[self.count * target.len()..][..target.len()].copy_from_slice(target);
        self.steps[self.count] = (label, LastMove::UNKNOWN);
        self.count += 1;
    }
}
