//! What goes into the expander and what comes out. Both are kept from one use to the next, so that they stop allocating.

use super::LastMove;
use crate::semantics::effects::LabelId;

/// The states that are expanded together, each with the move that led to it.
#[derive(Default)]
pub struct Sources {
    pub(super) words: Vec<u64>,
    pub(super) last_moves: Vec<LastMove>,
}

impl Sources {
    pub fn clear(&mut self) {
        self.words.clear();
        self.last_moves.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, state: &[u64], last_move: LastMove) {
        self.words.extend_from_slice(state);
        self.last_moves.push(last_move);
    }

    #[inline(always)]
    pub fn state(&self, position: usize, state_words: usize) -> &[u64] {
        &self.words[position * state_words..][..state_words]
    }
}

#[derive(Clone, Copy)]
pub struct Successor {
    /// A position among the sources.
    pub source: u32,
    pub label: LabelId,
    pub by_move: LastMove,
}

#[derive(Default)]
pub struct Successors {
    /// The targets, one after another. Past `count`, both lists hold leftovers.
    pub(super) words: Vec<u64>,
    pub(super) steps: Vec<Successor>,
    pub(super) count: usize,
}

impl Successors {
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Each target with its step.
    #[inline(always)]
    pub fn iter(&self, state_words: usize) -> impl Iterator<Item = (&[u64], Successor)> {
        self.words.chunks_exact(state_words).zip(self.steps[..self.count].iter().copied())
    }

    /// Which steps are redundant cannot be predicted, so each is moved regardless, and counted only if it is not.
    #[inline(always)]
    pub fn drop_redundant(&mut self, state_words: usize) {
        let (words, steps, mut kept) = (&mut self.words[..], &mut self.steps[..self.count], 0);
        for position in 0..steps.len() {
            let step = steps[position];
            steps[kept] = step;
            (0..state_words).for_each(|word| words[kept * state_words + word] = words[position * state_words + word]);
            kept += usize::from(step.by_move != LastMove::REDUNDANT);
        }
        self.count = kept;
    }

    #[inline(always)]
    pub(super) fn has_room(&self, steps: usize) -> bool {
        steps <= self.steps.len()
    }

    #[inline(always)]
    pub(super) fn make_room(&mut self, steps: usize, state_words: usize) {
        if !self.has_room(steps) {
            self.steps.resize(steps, Successor { source: 0, label: LabelId::default(), by_move: LastMove::UNKNOWN });
            self.words.resize(steps * state_words, 0);
        }
    }

    /// Adds a step from the first source.
    pub(super) fn push(&mut self, target: &[u64], label: LabelId) {
        self.make_room(self.count + 1, target.len());
        self.words[self.count * target.len()..][..target.len()].copy_from_slice(target);
        self.steps[self.count] = Successor { source: 0, label, by_move: LastMove::UNKNOWN };
        self.count += 1;
    }
}
