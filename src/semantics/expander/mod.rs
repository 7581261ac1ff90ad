//! The fast stepper, for searches. It gives the targets and labels that `Stepper` gives, in another order.
//!
//! A move is an edge with one valuation, and its receivers if it has any. What it does depends only on the few bits of the state that its code can
//! touch: its footprint. So its result for those bits is cached, and most steps cost one table look-up.
//!
//! Two moves that change nothing in each other's footprints commute. After one of them, the other is called redundant if
//! its number is lower, and a breadth-first search need not store its target. The other order reaches that target no
//! later: its second move has a higher number, and is either stored or redundant in turn, which cannot go on for ever.
//! So every state is still found, at its true depth, whichever arrival counts as a state's last.

mod crew;
mod footprint;
mod plan;
mod successors;
#[cfg(test)]
mod twin;

use std::hint::select_unpredictable;
use std::ops::Range;

use self::crew::{Crew, Roll};
pub(super) use self::plan::MovePlan;
use self::plan::{Move, Valued};
pub use self::successors::{Sources, Successor, Successors};
use super::Semantics;
use super::effects::{LabelId, Labels};
use super::layout::width;
use super::step::Part;
use super::stepper::{Pattern, Stepper};
use crate::base::error::{Error, Result};
use crate::model::{Edge, EdgeId};

/// What a move does where its footprint holds the bits `before`.
#[derive(Clone, Copy)]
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
/// The most states that are expanded together, and the most moves that several may have. Their results should stay cached.
const MOST_SOURCES: usize = 64;
const MOST_LISTED: usize = 1 << 11;

pub struct Expander<'a> {
    pub stepper: Stepper<'a>,
    pub labels: Labels,
    /// Direct-mapped: a newer result takes the place of an older one.
    cache: Vec<CacheEntry>,
    /// The misses since the cache last grew.
    misses: usize,
    plan: &'a MovePlan,
    /// The table of each crew.
    rolls: Vec<Vec<Roll>>,
    /// Scratch: the moves that leave the sources at hand, each [packed](unpacked) with its source's position.
    listed: Vec<u32>,
    /// Scratch: the results of those that are enabled, each with its source's position.
    results: Vec<(CacheEntry, usize)>,
    /// Scratch: for each source, the number of its last move, and the bits that this touches and has changed.
    lasts: Vec<(u32, u64, u64)>,
}

impl<'a> Expander<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        let table = |crew: &Crew| vec![Roll::default(); crew.index.map_or(0, |index| index.count())];
        Expander {
            rolls: semantics.move_plan().crews.iter().map(table).collect(),
            stepper: Stepper::new(semantics),
            labels: Labels::default(),
            cache: vec![NOTHING; FEWEST_SLOTS],
            misses: 0,
            plan: semantics.move_plan(),
            listed: vec![0; semantics.move_plan().most_moves.max(MOST_LISTED) + LISTED_AT_ONCE],
            lasts: Vec::new(),
            results: Vec::new(),
        }
    }

    pub fn forget_labels(&mut self) {
        self.labels = Labels::default();
        self.cache.fill(NOTHING);
    }

    /// How many states may be expanded together.
    pub fn most_sources(&self) -> usize {
        (MOST_LISTED / self.plan.most_moves.max(1)).clamp(1, if self.plan.is_whole { MOST_SOURCES } else { 1 })
    }

    /// Fills `found` with the steps from all `sources`, in their order. An error comes with the position of its source.
    ///
    /// Each pass is one loop over all of them. A loop for each state would end where the processor cannot predict.
    #[inline(always)]
    pub fn expand<const WIDTH: usize>(
        &mut self,
        sources: &Sources,
        found: &mut Successors,
    ) -> Result<(), (usize, Error)> {
        let semantics = self.stepper.semantics;
        let words = width::<WIDTH>(semantics.layout.state_words);
        let state = |source: usize| &sources.words[source * words..][..words];
        let committed = semantics.is_committed(state(0));
        let (move_count, has_others) = self.list_moves(sources.words.chunks_exact(words), committed);
        if !found.has_room(move_count) {
            self.stepper.check_budget_now(move_count * words).map_err(|error| (0, error))?;
            found.make_room(move_count, words);
        }
        if self.results.len() < move_count {
            self.results.resize(move_count, (NOTHING, 0));
        }

        let (mut tried, mut count) = (0, 0);
        loop {
            (tried, count) = self.look_up::<WIDTH>(&sources.words, tried..move_count, count);
            if tried == move_count {
                break;
            }
            let (source, number) = unpacked(self.listed[tried]);
            let result = self.compute(number, state(source)).map_err(|error| (source, error))?;
            self.results[count] = (result, source);
            (tried, count) = (tried + 1, count + usize::from(result.label != DISABLED));
        }
        self.write_targets::<WIDTH>(sources, count, found);

        if has_others || committed {
            self.expand_others(state(0), committed, found).map_err(|error| (0, error))?;
        }
        Ok(())
    }

    /// Lists the moves that may be enabled in the `states`. Gives their number, and whether there are edges that are not
    /// among them.
    #[inline(always)]
    fn list_moves<'s>(&mut self, states: impl Iterator<Item = &'s [u64]>, committed: bool) -> (usize, bool) {
        let (plan, mut count, mut has_others) = (self.plan, 0, false);
        for (state, source) in states.zip(0_u32..) {
            let source = source << LastMove::NUMBER_BITS;
            for (position, crew) in plan.crews.iter().enumerate() {
                if let Some(index) = crew.index.map(|index| index.of(state[0])) {
                    if self.rolls[position][index].count.is_none() {
                        self.rolls[position][index] = self.call_roll(crew, state).unwrap_or_default();
                    }
                    if let Roll { offsets, count: Some(own) } = self.rolls[position][index] {
                        let numbers = offsets.map(|offset| (source | crew.first_move) + u32::from(offset));
                        self.listed[count..][..LISTED_AT_ONCE].copy_from_slice(&numbers);
                        count += usize::from(own);
                        continue;
                    }
                }
                for departures in plan.departures_of(crew, state) {
                    has_others |= departures.has_others;
                    if !committed || departures.is_committed {
                        count += list(source + departures.first..source + departures.end, &mut self.listed[count..]);
                    }
                }
            }
        }
        (count, has_others)
    }

    /// `None` if a move meets an error, which is then met again in its turn.
    #[cold]
    fn call_roll(&mut self, crew: &Crew, state: &[u64]) -> Option<Roll> {
        let (mut offsets, mut count) = ([0; LISTED_AT_ONCE], 0);
        for number in self.plan.departures_of(crew, state).flat_map(|own| own.first..own.end) {
            offsets[count] = (number - crew.first_move) as u8;
            count += usize::from(self.compute(number, state).ok()?.label != DISABLED);
        }
        Some(Roll { offsets, count: Some(count as u8) })
    }

    /// Adds to the `count` results those of the listed moves at `positions`, up to the first that is not cached. Gives its
    /// position and the new count. Whether a move is enabled cannot be predicted, so it is no branch here: each result is
    /// written regardless, and counted only if it is.
    #[inline(never)]
    fn look_up<const WIDTH: usize>(
        &mut self,
        states: &[u64],
        positions: Range<usize>,
        mut count: usize,
    ) -> (usize, usize) {
        let (plan, cache, results) = (self.plan, &self.cache[..], &mut self.results[..]);
        let (touches, words) = (&plan.touches[..], width::<WIDTH>(self.stepper.semantics.layout.state_words));
        for (&listed, position) in self.listed[positions.clone()].iter().zip(positions.start..) {
            let (source, number) = unpacked(listed);
            let before = match WIDTH {
                1 => states[source] & touches[number as usize],
                _ => plan.moves[number as usize].footprint.gather(&states[source * words..][..words]),
            };
            let result = &cache[slot(number, before, cache.len())];
            if result.of_move.number() != number || result.before != before {
                return (position, count);
            }
            results[count] = (*result, source);
            count += usize::from(result.label != DISABLED);
        }
        (positions.end, count)
    }

    /// Turns the first `count` results into steps, and marks those that are redundant.
    #[inline(never)]
    fn write_targets<const WIDTH: usize>(&mut self, sources: &Sources, count: usize, found: &mut Successors) {
        let (plan, words) = (self.plan, width::<WIDTH>(self.stepper.semantics.layout.state_words));
        self.lasts.clear();
        self.lasts.extend(sources.last_moves.iter().map(|last| {
            let number = if plan.may_commute { last.number() } else { 0 };
            let of_last = |own: &Move| (number, own.footprint.folded, own.footprint.bits_of(last.changed_groups()));
            plan.moves.get(number as usize).map_or((0, 0, 0), of_last)
        }));

        let (lasts, touches, states) = (&self.lasts[..], &plan.touches[..], &sources.words[..]);
        let targets = found.words.chunks_exact_mut(words);
        for ((&(result, source), step), target) in self.results[..count].iter().zip(&mut found.steps).zip(targets) {
            let (number, (last_number, last_touches, last_changes)) = (result.of_move.number(), lasts[source]);
            let clashes = (result.changes & last_touches) | (last_changes & touches[number as usize]);
            let is_redundant = (number < last_number) & (clashes == 0);
            let by_move = select_unpredictable(is_redundant, LastMove::REDUNDANT, result.of_move);
            *step = Successor { source: source as u32, label: result.label, by_move };
            if WIDTH == 1 {
                target[0] = states[source] ^ result.flips;
            } else {
                target.copy_from_slice(&states[source * words..][..words]);
                plan.moves[number as usize].footprint.flip(target, result.flips);
            }
        }
        found.count = count;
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

/// Writes the `numbers` at the start of `listed`, and gives their count.
#[inline(always)]
fn list(numbers: Range<u32>, listed: &mut [u32]) -> usize {
    // A fixed number are written, which takes no branch. The next process overwrites those that are too many.
    let first_few: [u32; LISTED_AT_ONCE] = std::array::from_fn(|offset| numbers.start + offset as u32);
    listed[..LISTED_AT_ONCE].copy_from_slice(&first_few);
    let count = (numbers.end - numbers.start) as usize;
    if count > LISTED_AT_ONCE {
        numbers.zip(listed).for_each(|(number, place)| *place = number);
    }
    count
}

/// The position of a source, and the number of a move.
#[inline(always)]
fn unpacked(listed: u32) -> (usize, u32) {
    ((listed >> LastMove::NUMBER_BITS) as usize, listed & ((1 << LastMove::NUMBER_BITS) - 1))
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
