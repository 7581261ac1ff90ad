//! The steps from one state, as the expander hands them over.

use crate::semantics::effects::LabelId;

/// The number of the move that led to a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastMove(pub u32);

impl LastMove {
    /// No move has a lower number, so none is redundant after this.
    pub const UNKNOWN: LastMove = LastMove(0);
    /// In place of a move: the step is redundant.
    pub const REDUNDANT: LastMove = LastMove(u32::MAX);
}

/// A buffer that is kept from one state to the next, so that it stops allocating.
#[derive(Default)]
pub struct Successors {
    /// The targets, one after another. Past `count`, both lists hold leftovers.
    pub(super) words: Vec<u64>,
    pub(super) steps: Vec<(LabelId, LastMove)>,
    pub(super) count: usize,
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
    pub(super) fn has_room(&self, steps: usize) -> bool {
        steps <= self.steps.len()
    }

    #[inline(always)]
    pub(super) fn make_room(&mut self, steps: usize, state_words: usize) {
        if !self.has_room(steps) {
            self.steps.resize(steps, (LabelId::default(), LastMove::UNKNOWN));
            self.words.resize(steps * state_words, 0);
        }
    }

    pub(super) fn push(&mut self, target: &[u64], label: LabelId) {
        self.make_room(self.count + 1, target.len());
        self.words[self.count * target.len()..][..target.len()].copy_from_slice(target);
        self.steps[self.count] = (label, LastMove::UNKNOWN);
        self.count += 1;
    }
}
