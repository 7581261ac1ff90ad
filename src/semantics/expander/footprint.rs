//! The bits of a state that an edge's code can touch.

use smallvec::SmallVec;

use crate::model::EdgeId;
use crate::model::lang::program::CellId;
use crate::semantics::Semantics;
use crate::semantics::layout::Field;

/// The fields of the state that an edge can read, and those that it can write, its process's location among them.
pub struct Touched {
    read: Vec<Field>,
    written: Vec<Field>,
}

impl Touched {
    pub fn by(semantics: &Semantics, edge: EdgeId) -> Touched {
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
    pub fn new(touched: &Touched) -> Option<Footprint> {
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

    /// The whole footprint, if a state is one word.
    pub fn first_mask(&self) -> u64 {
        self.0[0].mask
    }

    #[inline(always)]
    pub fn gather(&self, state: &[u64]) -> u64 {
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

    pub fn new(touched: &Touched) -> AccessMask {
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
