//! Where each cell's bits lie. A state is a few words, with each cell as narrow as its range allows.

use index_vec::IndexVec;
use smallvec::{SmallVec, smallvec};

use crate::model::lang::program::{CellId, Cells, Role};
use crate::model::lang::types::Interval;

pub type State = SmallVec<[u64; 2]>;

/// Stands for a state width that is not known at compile time.
pub const ANY_WIDTH: usize = 0;

/// The words in a state. Code that is generic over `WIDTH` has its loops over them compiled away.
#[inline(always)]
pub fn width<const WIDTH: usize>(at_run_time: usize) -> usize {
    if WIDTH == ANY_WIDTH { at_run_time } else { WIDTH }
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub word: u32,
    pub shift: u32,
    /// The field's bits, at the low end of a word.
    pub mask: u64,
    /// The value that all-zero bits stand for.
    pub low: i64,
}

impl Field {
    /// The field's bits, at their place in the word.
    pub fn bits(self) -> u64 {
        self.mask << self.shift
    }

    #[inline(always)]
    pub fn get(self, words: &[u64]) -> i64 {
        ((words[self.word as usize] >> self.shift & self.mask) as i64).wrapping_add(self.low)
    }

    #[inline(always)]
    pub fn set(self, words: &mut [u64], value: i64) {
        let word = &mut words[self.word as usize];
        *word = *word & !(self.mask << self.shift) | (value.wrapping_sub(self.low) as u64) << self.shift;
    }
}

pub struct Layout {
    pub fields: IndexVec<CellId, Field>,
    pub state_words: usize,
    /// The state's words and, after them, one for each temporary cell.
    pub working_words: usize,
}

impl Layout {
    pub fn new(cells: &Cells) -> Self {
        // A cell with one value has no bits, and reads as that value.
        let mut fields: IndexVec<CellId, Field> =
            cells.iter().map(|cell| Field { word: 0, shift: 0, mask: 0, low: cell.initial }).collect();

        let (mut word, mut used) = (0, 0);
        for (field, cell) in fields.iter_mut().zip(cells).filter(|(_, cell)| cell.is_in_state()) {
            let Interval { low, high } = cell.ty.bounds();
            let bits = u64::BITS - high.abs_diff(low).leading_zeros();
            if bits == 0 {
                continue;
            }
            if used + bits > u64::BITS {
                (word, used) = (word + 1, 0);
            }
            *field = Field { word, shift: used, mask: u64::MAX >> (u64::BITS - bits), low };
            used += bits;
        }
        let state_words = word as usize + 1;

        for (field, _) in fields.iter_mut().zip(cells).filter(|(_, cell)| cell.role == Role::Temporary) {
            word += 1;
            *field = Field { word, shift: 0, mask: u64::MAX, low: 0 };
        }
        Layout { fields, state_words, working_words: word as usize + 1 }
    }

    #[inline(always)]
    pub fn get(&self, words: &[u64], cell: CellId) -> i64 {
        self.fields[cell].get(words)
    }

    pub fn pack(&self, cells: &Cells, value: impl Fn(CellId) -> i64) -> State {
        let mut state: State = smallvec![0; self.state_words];
        for (id, _) in cells.iter_enumerated().filter(|(_, cell)| cell.is_in_state()) {
            self.fields[id].set(&mut state, value(id));
        }
        state
    }
}
