//! The bits of a state that a move can touch.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::LastMove;
use crate::model::EdgeId;
use crate::model::lang::program::CellId;
use crate::semantics::Semantics;
use crate::semantics::layout::Field;

/// The fields of the state that some edges can read, and those that they can write, their locations among them.
pub struct Touched {
    read: Vec<Field>,
    written: Vec<Field>,
}

impl Touched {
    pub fn by<'e>(semantics: &Semantics, edges: impl Iterator<Item = &'e EdgeId>) -> Touched {
        let (model, mut reads, mut writes) = (&*semantics.model, BTreeSet::new(), BTreeSet::new());
        for &edge in edges {
            let accesses = model.accesses(edge);
            reads.extend(accesses.reads);
            writes.extend(accesses.writes.into_iter().chain([model.processes[model.edges[edge].process].cell]));
        }
        let field = |cell: CellId| model.cells()[cell].is_in_state().then(|| semantics.layout.fields[cell]);
        let [read, written] = [reads, writes].map(|cells| cells.into_iter().filter_map(field).collect());
        Touched { read, written }
    }
}

/// The bits of one word that a move can touch, and how far they are rotated to lie clear of the other words' bits.
#[derive(Clone, Copy)]
struct Piece {
    word: u32,
    rotation: u32,
    mask: u64,
}

/// The bits that a move can touch, laid side by side in one word.
pub struct Footprint {
    pieces: SmallVec<[Piece; 2]>,
    /// All of them, [`folded`].
    pub folded: u64,
    /// The fields that it can write, dealt out into a few groups, each folded.
    groups: [u64; LastMove::GROUPS],
}

/// The `bits` of one word of a state, at their place when all words are folded into one. Folding can only make moves
/// seem to interfere.
fn folded(word: u32, bits: u64) -> u64 {
    /// Odd, so that the first bits of different words, which are the most used, fall on different bits.
    const ROTATION_PER_WORD: u32 = 23;
    bits.rotate_left(ROTATION_PER_WORD * word)
}

impl Footprint {
    /// `None` if no rotations were found that make them fit.
    pub fn new(touched: &Touched) -> Option<Footprint> {
        let mut fields: Vec<Field> = touched.read.iter().chain(&touched.written).copied().collect();
        fields.sort_by_key(|field| field.word);

        let mut footprint = Footprint { pieces: SmallVec::new(), folded: 0, groups: Default::default() };
        let mut occupied = 0;
        for same_word in fields.chunk_by(|a, b| a.word == b.word) {
            let (word, mask) = (same_word[0].word, same_word.iter().fold(0, |mask, field| mask | field.bits()));
            let rotation = (0..u64::BITS).find(|&rotation| mask.rotate_left(rotation) & occupied == 0)?;
            occupied |= mask.rotate_left(rotation);
            footprint.pieces.push(Piece { word, rotation, mask });
            footprint.folded |= folded(word, mask);
        }
        for (position, field) in touched.written.iter().enumerate() {
            footprint.groups[position % LastMove::GROUPS] |= folded(field.word, field.bits());
        }
        Some(footprint)
    }

    pub fn bits(&self) -> u32 {
        self.pieces.iter().map(|piece| piece.mask.count_ones()).sum()
    }

    #[inline(always)]
    pub fn gather(&self, state: &[u64]) -> u64 {
        let own = |piece: &Piece| (state[piece.word as usize] & piece.mask).rotate_left(piece.rotation);
        self.pieces.iter().fold(0, |bits, piece| bits | own(piece))
    }

    /// Flips the bits `flips` of `state`, which are laid out as by `gather`.
    #[inline(always)]
    pub fn flip(&self, state: &mut [u64], flips: u64) {
        for piece in &self.pieces {
            state[piece.word as usize] ^= flips.rotate_right(piece.rotation) & piece.mask;
        }
    }

    /// The bits `flips`, folded.
    pub fn changes(&self, flips: u64) -> u64 {
        let own = |piece: &Piece| folded(piece.word, flips.rotate_right(piece.rotation) & piece.mask);
        self.pieces.iter().fold(0, |bits, piece| bits | own(piece))
    }

    /// One bit for each group that has some of `changes`.
    pub fn changed_groups(&self, changes: u64) -> u32 {
        self.groups.iter().rev().fold(0, |groups, bits| groups << 1 | u32::from(bits & changes != 0))
    }

    /// All bits of these groups, folded.
    #[inline(always)]
    pub fn bits_of(&self, groups: u32) -> u64 {
        let if_changed = |(group, bits): (usize, &u64)| bits * u64::from(groups >> group & 1);
        self.groups.iter().enumerate().map(if_changed).fold(0, |all, bits| all | bits)
    }
}
