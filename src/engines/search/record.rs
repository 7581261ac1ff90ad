//! How a successor travels from the thread that finds it to the shard that stores it: as a record of words.
//!
//! A record is a key, an origin and, if the observer has tokens besides `start`, one word of them. A key is a state
//! and, if the tokens fill more than one word, the number of their block. A timed record has more words after these.

use super::table::{self, NodeId, SHARDS};
use crate::criteria::Observer;
use crate::semantics::Semantics;
use crate::semantics::expander::LastMove;

/// The number of a block, and a bit for each of some tokens in it.
pub type Tokens = (u32, u64);

/// The bit of `start`, in block 0. Without other tokens it is not stored.
pub const START: u64 = 1;

/// Whether `start` is among the tokens. It reaches every state once, so that visit does the work on the state itself.
#[inline(always)]
pub fn has_start((block, bits): Tokens) -> bool {
    block == 0 && bits & START != 0
}

/// The node that a successor comes from, and the move that leads from there.
#[derive(Clone, Copy)]
pub struct Origin {
    pub parent: NodeId,
    pub by_move: LastMove,
}

impl Origin {
    /// The origin of the initial nodes.
    pub const NONE: Origin = Origin { parent: NodeId::NONE, by_move: LastMove::UNKNOWN };

    #[inline(always)]
    fn word(self) -> u64 {
        u64::from(self.by_move.0) << u32::BITS | u64::from(self.parent.0)
    }

    #[inline(always)]
    pub fn from_word(word: u64) -> Origin {
        Origin { parent: NodeId(word as u32), by_move: LastMove((word >> u32::BITS) as u32) }
    }
}

/// For each shard, the records that belong there.
pub type Records = [Vec<u64>; SHARDS];

/// Which words the keys and records of one search have.
#[derive(Clone, Copy, Default)]
pub struct Format {
    pub state_words: usize,
    pub has_blocks: bool,
    pub has_tokens: bool,
}

impl Format {
    pub fn new(semantics: &Semantics, observer: &Observer) -> Self {
        let has_tokens = observer.has_memory();
        let has_blocks = has_tokens && (observer.is_open() || observer.live.listed.len() > u64::BITS as usize);
        Format { state_words: semantics.layout.state_words, has_blocks, has_tokens }
    }

    pub fn key_words(self) -> usize {
        self.state_words + usize::from(self.has_blocks)
    }

    /// Splits a key into its state and its block.
    #[inline(always)]
    pub fn split(self, key: &[u64]) -> (&[u64], u32) {
        (&key[..self.state_words], if self.has_blocks { key[self.state_words] as u32 } else { 0 })
    }

    /// Adds a record, and gives the list that any more words of it must be added to.
    #[inline(always)]
    pub fn post<'r>(self, records: &'r mut Records, state: &[u64], tokens: Tokens, origin: Origin) -> &'r mut Vec<u64> {
        let (block, bits) = tokens;
        // All blocks of a state share a shard; the shard's own hash takes in the block.
        let words = &mut records[table::shard_of(state)];
        words.extend_from_slice(state);
        if self.has_blocks {
            words.push(u64::from(block));
        }
        words.push(origin.word());
        if self.has_tokens {
            words.push(bits);
        }
        words
    }
}
