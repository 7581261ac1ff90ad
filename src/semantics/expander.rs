//! The fast stepper, for searches. It gives the targets and labels that `Stepper` gives, in another order.
//!
//! What an edge does depends only on the few bits of the state that its code can touch: its footprint. So the result
//! for those bits is remembered, as the bits to flip and the label, and most steps cost one table look-up.
//!
//! Two moves that write nothing in each other's footprints lead to the same state in either order. After one of them,
//! the other is called redundant if its number is lower, and a breadth-first search need not store its target. For the
//! other order reaches it no later: its second move has a higher number, and is either stored or redundant in turn, which
//! cannot go on for ever. So every state is still found, at its true depth, whichever arrival counts as a state's last.

use smallvec::SmallVec;

use super::Semantics;
use super::effects::{LabelId, Labels};
use super::layout::Field;
use super::step::Part;
use super::stepper::{Stepper, Trial};
use crate::base::error::Result;
use crate::base::ids::numbered;
use crate::lang::program::CellId;
use crate::model::{EdgeId, LocationId, Urgency};

/// The bits of one word that an edge can touch, and how far they are rotated to lie clear of the other words' bits.
#[derive(Clone, Copy)]
struct Piece {
    word: u32,
    rotation: u32,
    mask: u64,
}

/// An edge with one valuation.
struct Move {
    footprint: SmallVec<[Piece; 1]>,
    edge: EdgeId,
    valuation: u32,
}

/// The bits that a move can touch and those that it can write, with all words folded into one. Folding can only make
/// moves seem to interfere.
#[derive(Clone, Copy)]
struct Reach {
    touches: u64,
    writes: u64,
}

impl Reach {
    const EVERYTHING: Reach = Reach { touches: u64::MAX, writes: u64::MAX };

    fn of(semantics: &Semantics, edge: EdgeId) -> Reach {
        // A committed location holds back moves that do not read it.
        if !semantics.may_commit.is_empty() {
            return Reach::EVERYTHING;
        }
        let (model, accesses) = (&*semantics.model, semantics.model.accesses(edge));
        let bits = |cell: &CellId| {
            let Field { word, shift, mask, .. } = semantics.layout.fields[*cell];
            if model.cells()[*cell].is_in_state() { (mask << shift).rotate_left(23 * word) } else { 0 }
        };
        let location = bits(&model.processes[model.edges[edge].process].cell);
        let writes = accesses.writes.iter().map(bits).fold(location, |all, own| all | own);
        Reach { touches: accesses.reads.iter().map(bits).fold(writes, |all, own| all | own), writes }
    }

    #[inline(always)]
    fn commutes_with(self, other: Reach) -> bool {
        (self.writes & other.touches) | (other.writes & self.touches) == 0
    }
}

/// The number of the move that led to a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastMove(pub u32);

impl LastMove {
    /// No move has a lower number, so none is redundant after this.
    pub const UNKNOWN: LastMove = LastMove(0);
    /// In place of a move: the step is redundant.
    pub const REDUNDANT: LastMove = LastMove(u32::MAX);
}

/// The moves that leave one location.
#[derive(Clone, Copy)]
struct Departures {
    first: u32,
    end: u32,
    /// Whether the location has edges that are left to the plain stepper.
    has_others: bool,
    committed: bool,
}

/// The tables that all threads' expanders share.
pub struct MovePlan {
    moves: Vec<Move>,
    /// By move: its whole footprint, where a state is one word.
    first_masks: Vec<u64>,
    /// By move.
    reaches: Vec<Reach>,
    departures: Vec<Departures>,
    /// For each process, where its location is held and its first entry in `departures`.
    processes: Vec<(Field, u32)>,
    is_remembered: Vec<bool>,
}

impl MovePlan {
    pub fn new(semantics: &Semantics) -> Self {
        /// An edge with more valuations would push everything else out of the memory.
        const MOST_VALUATIONS: u64 = 4096;
        let model = &*semantics.model;
        let processes =
            model.processes.iter().map(|process| (semantics.layout.fields[process.cell], process.first_location.0));
        let mut plan = MovePlan {
            moves: Vec::new(),
            first_masks: Vec::new(),
            reaches: Vec::new(),
            departures: Vec::new(),
            processes: processes.collect(),
            is_remembered: vec![false; model.edges.len()],
        };
        for (_, location) in numbered::<LocationId, _>(&model.locations) {
            let first = plan.moves.len() as u32;
            for &edge in &location.leaving {
                let valuations = semantics.offers[edge].count();
                let acts_alone =
                    model.edges[edge].sync.is_none() && semantics.constrained.is_empty() && model.priorities.is_none();
                if !acts_alone || valuations > MOST_VALUATIONS {
                    continue;
                }
                let Some(footprint) = footprint(semantics, edge) else { continue };
                plan.is_remembered[edge] = true;
                plan.reaches.extend(std::iter::repeat_n(Reach::of(semantics, edge), valuations as usize));
                plan.moves.extend((0..valuations as u32).map(|valuation| Move {
                    footprint: footprint.clone(),
                    edge,
                    valuation,
                }));
            }
            plan.departures.push(Departures {
                first,
                end: plan.moves.len() as u32,
                has_others: location.leaving.iter().any(|&edge| !plan.is_remembered[edge]),
                committed: location.urgency == Urgency::Committed,
            });
        }
        plan.first_masks = plan.moves.iter().map(|each| each.footprint[0].mask).collect();
        plan
    }

    /// The bits of `state` that the move can touch, in one word.
    #[inline(always)]
    fn gather<const WIDTH: usize>(&self, of_move: u32, state: &[u64]) -> u64 {
        if WIDTH == 1 {
            return state[0] & self.first_masks[of_move as usize];
        }
        let pieces = self.moves[of_move as usize].footprint.iter();
        pieces.fold(0, |bits, piece| bits | (state[piece.word as usize] & piece.mask).rotate_left(piece.rotation))
    }
}

/// The edge's footprint, if its words can be rotated into one.
fn footprint(semantics: &Semantics, edge: EdgeId) -> Option<SmallVec<[Piece; 1]>> {
    let model = &*semantics.model;
    let accesses = model.accesses(edge);
    let location = model.processes[model.edges[edge].process].cell;
    let mut pieces: SmallVec<[Piece; 1]> = SmallVec::new();
    for &cell in
        accesses.reads.union(&accesses.writes).chain([&location]).filter(|&&cell| model.cells()[cell].is_in_state())
    {
        let Field { word, shift, mask, .. } = semantics.layout.fields[cell];
        match pieces.iter().position(|piece| piece.word == word) {
            Some(known) => pieces[known].mask |= mask << shift,
            None if pieces.len() < 64 => pieces.push(Piece { word, rotation: 0, mask: mask << shift }),
            None => return None,
        }
    }
    let mut occupied = 0;
    for piece in &mut pieces {
        piece.rotation = (0..64).find(|&rotation| piece.mask.rotate_left(rotation) & occupied == 0)?;
        occupied |= piece.mask.rotate_left(piece.rotation);
    }
    Some(pieces)
}

#[derive(Clone, Copy)]
struct Remembered {
    before: u64,
    flips: u64,
    of_move: u32,
    label: LabelId,
}

const DISABLED: LabelId = LabelId(u32::MAX);
const NOTHING: Remembered = Remembered { before: 0, flips: 0, of_move: u32::MAX, label: DISABLED };
const FEWEST_SLOTS: usize = 1 << 10;
const MOST_SLOTS: usize = 1 << 17;
/// Few locations have more moves than this.
const LISTED_AT_ONCE: usize = 8;

/// The steps from one state.
#[derive(Default)]
pub struct Successors {
    /// The targets, one after another. Past `count`, both lists hold leftovers.
    words: Vec<u64>,
    steps: Vec<(LabelId, LastMove)>,
    count: usize,
}

impl Successors {
    pub fn count(&self) -> usize {
        self.count
    }

    /// Each target with its label and its move.
    #[inline(always)]
    pub fn iter(&self, state_words: usize) -> impl Iterator<Item = (&[u64], (LabelId, LastMove))> {
        self.words.chunks_exact(state_words).zip(self.steps[..self.count].iter().copied())
    }

    #[inline(always)]
    fn make_room(&mut self, steps: usize, state_words: usize) {
        if self.steps.len() < steps {
            self.steps.resize(steps, (DISABLED, LastMove::UNKNOWN));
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

pub struct Expander<'a> {
    pub stepper: Stepper<'a>,
    pub labels: Labels,
    /// Direct-mapped: a newer result takes the place of an older one.
    memory: Vec<Remembered>,
    misses: usize,
    plan: &'a MovePlan,
    /// Scratch: the moves that leave the state at hand.
    listed: Vec<u32>,
}

/// The words in a state: `WIDTH` where that is known when compiling, which makes loops over them vanish; else 0.
#[inline(always)]
pub fn width<const WIDTH: usize>(at_run_time: usize) -> usize {
    if WIDTH == 0 { at_run_time } else { WIDTH }
}

impl<'a> Expander<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        Expander {
            stepper: Stepper::new(semantics),
            labels: Labels::default(),
            memory: vec![NOTHING; FEWEST_SLOTS],
            misses: 0,
            plan: semantics.move_plan(),
            listed: vec![0; semantics.move_plan().moves.len() + LISTED_AT_ONCE],
        }
    }

    pub fn forget_labels(&mut self) {
        self.labels = Labels::default();
        self.memory.fill(NOTHING);
    }

    /// Whether a move is at hand, and whether it is enabled, cannot be predicted. So neither is a branch here: each
    /// result is written regardless, and counted only if it is wanted.
    #[inline(always)]
    pub fn expand<const WIDTH: usize>(&mut self, state: &[u64], last: LastMove, found: &mut Successors) -> Result<()> {
        let state = &state[..width::<WIDTH>(state.len())];
        let plan = self.plan;
        let committed = self.stepper.semantics.is_committed(state);
        let (move_count, has_others) = self.list_moves(state, committed);
        found.make_room(move_count, state.len());
        let last_reach = plan.reaches.get(last.0 as usize).copied().unwrap_or(Reach::EVERYTHING);
        let mut count = 0;
        for position in 0..move_count {
            let number = self.listed[position];
            let before = plan.gather::<WIDTH>(number, state);
            let mut result = self.memory[self.slot(number, before)];
            if result.of_move != number || result.before != before {
                result = self.compute(number, state)?;
            }
            let is_redundant = (number < last.0) & plan.reaches[number as usize].commutes_with(last_reach);
            found.steps[count] = (result.label, if is_redundant { LastMove::REDUNDANT } else { LastMove(number) });
            if WIDTH == 1 {
                found.words[count] = state[0] ^ result.flips;
            } else {
                let target = &mut found.words[count * state.len()..][..state.len()];
                target.copy_from_slice(state);
                for piece in &plan.moves[number as usize].footprint {
                    target[piece.word as usize] ^= result.flips.rotate_right(piece.rotation) & piece.mask;
                }
            }
            count += usize::from(result.label != DISABLED);
        }
        found.count = count;
        if has_others || committed { self.expand_others(state, committed, found) } else { Ok(()) }
    }

    /// Lists the moves that leave `state`. Gives their number, and whether it has edges that are not among them.
    #[inline(always)]
    fn list_moves(&mut self, state: &[u64], committed: bool) -> (usize, bool) {
        let (mut count, mut has_others) = (0, false);
        for &(field, first_location) in &self.plan.processes {
            let departures = self.plan.departures[first_location as usize + field.get(state) as usize];
            has_others |= departures.has_others;
            if committed && !departures.committed {
                continue;
            }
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

    #[inline(always)]
    fn slot(&self, of_move: u32, before: u64) -> usize {
        let mixed =
            (before ^ u64::from(of_move).wrapping_mul(0xD6E8_FEB8_6659_FD93)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (mixed >> (u64::BITS - MOST_SLOTS.ilog2())) as usize & (self.memory.len() - 1)
    }

    #[inline(never)]
    fn compute(&mut self, number: u32, state: &[u64]) -> Result<Remembered> {
        let semantics = self.stepper.semantics;
        let Move { edge, valuation, .. } = &self.plan.moves[number as usize];
        let part = Part::new(*edge, semantics.offers[*edge].valuation(&semantics.model, *edge, u64::from(*valuation)));
        let before = self.plan.gather::<0>(number, state);
        let mut result = Remembered { before, of_move: number, ..NOTHING };
        self.stepper.machine.load(state);
        if self.stepper.is_enabled(&part)? && self.stepper.arrives(state, &[part])? {
            result.flips = before ^ self.plan.gather::<0>(number, self.stepper.machine.state());
            result.label = self.labels.intern(&self.stepper.machine.effects);
        }
        self.misses += 1;
        if self.misses > self.memory.len() / 4 && self.memory.len() < MOST_SLOTS {
            self.memory = vec![NOTHING; 2 * self.memory.len()];
            self.misses = 0;
        }
        let slot = self.slot(number, before);
        self.memory[slot] = result;
        Ok(result)
    }

    #[inline(never)]
    fn expand_others(&mut self, state: &[u64], committed: bool, found: &mut Successors) -> Result<()> {
        let (plan, model) = (self.plan, &*self.stepper.semantics.model);
        // A committed state passes over other processes' moves, whose guards may still fault.
        let was_tried =
            |id: EdgeId| plan.is_remembered[id] && (!committed || plan.departures[model.edges[id].source].committed);
        let steps = self.stepper.joined(state, |id, _| if was_tried(id) { Trial::Skip } else { Trial::Offered })?;
        for joined in &steps {
            if self.stepper.arrives(state, &joined.choice)? {
                found.push(self.stepper.machine.state(), self.labels.intern(&self.stepper.machine.effects));
            }
        }
        self.stepper.give_back(steps);
        Ok(())
    }
}
