//! The tables that all threads' expanders share: which edges are cached, and as which moves.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::model::lang::program::CellId;
use crate::model::{EdgeId, LocationId, Urgency};
use crate::semantics::Semantics;
use crate::semantics::layout::Field;

/// An edge with more valuations would push everything else out of the cache.
const MOST_VALUATIONS: u64 = 4096;

/// An edge with so many valuations and so wide a footprint is seldom found in the cache. The stepper's sieve is faster.
const MANY_VALUATIONS: u64 = 32;
const WIDE_FOOTPRINT_BITS: u32 = 32;

/// An edge with one valuation.
pub(super) struct Move {
    pub footprint: Footprint,
    pub edge: EdgeId,
    pub valuation: u32,
}

/// The moves that leave one location.
#[derive(Clone, Copy)]
pub(super) struct Departures {
    pub first: u32,
    pub end: u32,
    /// Whether the location has edges that are left to the plain stepper.
    pub has_others: bool,
    pub is_committed: bool,
}

#[derive(Default)]
pub struct MovePlan {
    pub(super) moves: Vec<Move>,
    /// For each move, its whole footprint if a state is one word.
    first_masks: Vec<u64>,
    pub(super) accesses: Vec<AccessMask>,
    pub(super) departures: IndexVec<LocationId, Departures>,
    /// For each process, where its location is held and its first entry in `departures`.
    pub(super) processes: Vec<(Field, u32)>,
    pub(super) is_cached: IndexVec<EdgeId, bool>,
}

impl MovePlan {
    pub fn new(semantics: &Semantics) -> Self {
        let model = &*semantics.model;
        let mut plan = MovePlan { is_cached: index_vec![false; model.edges.len()], ..MovePlan::default() };
        for process in &model.processes {
            plan.processes.push((semantics.layout.fields[process.cell], process.first_location.0));
        }

        for location in &model.locations {
            let first = plan.moves.len() as u32;
            for &edge in &location.leaving {
                plan.is_cached[edge] = plan.add_moves(semantics, edge);
            }
            plan.departures.push(Departures {
                first,
                end: plan.moves.len() as u32,
                has_others: location.leaving.iter().any(|&edge| !plan.is_cached[edge]),
                is_committed: location.urgency == Urgency::Committed,
            });
        }
        plan
    }

    /// Adds a move for each valuation of the edge if its results can be cached, and tells whether they can.
    fn add_moves(&mut self, semantics: &Semantics, edge: EdgeId) -> bool {
        let model = &*semantics.model;
        let valuations = semantics.offers[edge].count();
        // Partners, the invariants of locations and priorities all make a step depend on bits outside its footprint.
        let acts_alone =
            model.edges[edge].sync.is_none() && semantics.constrained.is_empty() && model.priorities.is_none();
        if !acts_alone || valuations > MOST_VALUATIONS || model.edges[edge].candidates.is_some() {
            return false;
        }
        let touched = Touched::by(semantics, edge);
        let Some(footprint) = Footprint::new(&touched) else { return false };
        if valuations >= MANY_VALUATIONS && footprint.bits() >= WIDE_FOOTPRINT_BITS {
            return false;
        }

        // A committed location holds back moves that do not read it.
        let access = if semantics.may_commit.is_empty() { AccessMask::new(&touched) } else { AccessMask::EVERYTHING };
        for valuation in 0..valuations as u32 {
            self.first_masks.push(footprint.first_mask());
            self.accesses.push(access);
            self.moves.push(Move { footprint: footprint.clone(), edge, valuation });
        }
        true
    }

    /// The bits of `state` that the move can touch, in one word.
    #[inline(always)]
    pub(super) fn gather<const WIDTH: usize>(&self, of_move: u32, state: &[u64]) -> u64 {
        if WIDTH == 1 {
            state[0] & self.first_masks[of_move as usize]
        } else {
            self.moves[of_move as usize].footprint.gather(state)
        }
    }
}

/// The fields of the state that an edge can read, and those that it can write, its process's location among them.
struct Touched {
    read: Vec<Field>,
    written: Vec<Field>,
}

impl Touched {
    fn by(semantics: &Semantics, edge: EdgeId) -> Touched {
        let model = &*semantics.model;
        let field = |cell: CellId| model.cells()[cell].is_in_state().then(|| semantics.layout.fields[cell]);
        let mut accesses = model.accesses(edge);
        accesses.writes.insert(model.processes[model.edges[edge].process].cell);
        Touched {
            read: accesses.reads.into_iter().filter_map(field).collect(),
            written: accesses.writes.into_iter().filter_map(field).collect(),
        }
    }
}

/// The bits of one word that an edge can touch, and how far they are rotated to lie clear of the other words' bits.
#[derive(Clone, Copy)]
struct Piece {
    word: u32,
    rotation: u32,
    mask: u64,
}

/// The bits that an edge can touch, laid side by side in one word.
#[derive(Clone)]
pub struct Footprint(SmallVec<[Piece; 1]>);

impl Footprint {
    /// `None` if no rotations were found that make them fit.
    fn new(touched: &Touched) -> Option<Footprint> {
        let mut fields: Vec<Field> = touched.read.iter().chain(&touched.written).copied().collect();
        fields.sort_by_key(|field| field.word);

        let mut pieces = SmallVec::new();
        let mut occupied = 0;
        for same_word in fields.chunk_by(|a, b| a.word == b.word) {
            let mask = same_word.iter().fold(0, |mask, field| mask | field.bits());
            let rotation = (0..u64::BITS).find(|&rotation| mask.rotate_left(rotation) & occupied == 0)?;
            occupied |= mask.rotate_left(rotation);
            pieces.push(Piece { word: same_word[0].word, rotation, mask });
        }
        Some(Footprint(pieces))
    }

    fn bits(&self) -> u32 {
        self.0.iter().map(|piece| piece.mask.count_ones()).sum()
    }

    /// The whole footprint, if a state is one word.
    fn first_mask(&self) -> u64 {
        self.0[0].mask
    }

    #[inline(always)]
    fn gather(&self, state: &[u64]) -> u64 {
        self.0
            .iter()
            .fold(0, |bits, piece| bits | (state[piece.word as usize] & piece.mask).rotate_left(piece.rotation))
    }

    /// Flips the bits `flips` of `state`, which are laid out as by `gather`.
    #[inline(always)]
    pub fn flip(&self, state: &mut [u64], flips: u64) {
        for piece in &self.0 {
            state[piece.word as usize] ^= flips.rotate_right(piece.rotation) & piece.mask;
        }
    }
}

/// The bits that a move can touch and those that it can write, with all words folded into one. Folding can only make
/// moves seem to interfere.
#[derive(Clone, Copy)]
pub struct AccessMask {
    touches: u64,
    writes: u64,
}

impl AccessMask {
    pub const EVERYTHING: AccessMask = AccessMask { touches: u64::MAX, writes: u64::MAX };

    fn new(touched: &Touched) -> AccessMask {
        /// Odd, so that the first bits of different words, which are the most used, fall on different bits.
        const ROTATION_PER_WORD: u32 = 23;
        let folded = |fields: &[Field]| {
            fields.iter().fold(0, |bits, field| bits | field.bits().rotate_left(ROTATION_PER_WORD * field.word))
        };
        let writes = folded(&touched.written);
        AccessMask { touches: writes | folded(&touched.read), writes }
    }

    #[inline(always)]
    pub fn commutes_with(self, other: AccessMask) -> bool {
        (self.writes & other.touches) | (other.writes & self.touches) == 0
    }
}
