//! An open-addressed set of packed states. It stores whole states: a colliding fingerprint would be a false proof.

use std::hint::select_unpredictable;

use crate::semantics::layout::width;

/// A power of two, and the same for any number of threads, so that states are numbered the same way too.
pub const SHARDS: usize = 64;
const SHARD_BITS: u32 = SHARDS.ilog2();
const INDEX_BITS: u32 = u32::BITS - SHARD_BITS;
const INDEX_MASK: u32 = (1 << INDEX_BITS) - 1;
const FIRST_SLOTS: usize = 16;

/// A stored state: its shard, and its index there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeId(pub u32);

impl NodeId {
    pub const NONE: NodeId = NodeId(u32::MAX);

    #[inline]
    pub fn new(shard: usize, index: usize) -> Self {
        NodeId((shard as u32) << INDEX_BITS | index as u32)
    }

    #[inline]
    pub fn shard(self) -> usize {
        (self.0 >> INDEX_BITS) as usize
    }

    #[inline]
    pub fn index(self) -> usize {
        (self.0 & INDEX_MASK) as usize
    }
}

/// From the top, the bits choose the shard, the slot's tag and the slot. Multiplying mixes those best.
#[inline(always)]
pub fn hash(key: &[u64]) -> u64 {
    key.iter().fold(0, |hash: u64, &word| {
        let mixed = (hash ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93)
    })
}

#[inline(always)]
pub fn shard_of(key: &[u64]) -> usize {
    (hash(key) >> (u64::BITS - SHARD_BITS)) as usize
}

/// The memory that a shard counts as taking. Past half the indices that a `NodeId` has, it fills any memory, which
/// ends the search before one more batch could overflow them.
pub fn bytes_of_shard(nodes: usize, bytes: usize) -> usize {
    if nodes > INDEX_MASK as usize / 2 { usize::MAX / (2 * SHARDS) } else { bytes }
}

#[derive(Default)]
pub struct Table {
    key_words: usize,
    /// The keys, in the order of their insertion.
    keys: Vec<u64>,
    count: usize,
    /// Each is 0 if it is empty. Otherwise its high bits are a tag from the key's hash, and the rest is the index plus
    /// 1.
    slots: Vec<u32>,
}

impl Table {
    pub fn new(key_words: usize) -> Self {
        Table { key_words, keys: Vec::new(), count: 0, slots: vec![0; FIRST_SLOTS] }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.keys[..]) + size_of_val(&self.slots[..])
    }

    #[inline(always)]
    pub fn key<const WIDTH: usize>(&self, index: usize) -> &[u64] {
        let words = width::<WIDTH>(self.key_words);
        &self.keys[index * words..][..words]
    }

    /// The slot where the look-up of `hash` begins. It comes from the bits below those of the shard and the tag.
    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash << (2 * SHARD_BITS) >> (u64::BITS - self.slots.len().trailing_zeros())) as usize
    }

    /// Fills the bits of a slot that the index leaves free, and saves most comparisons of keys.
    #[inline(always)]
    fn tag(hash: u64) -> u32 {
        (hash << SHARD_BITS >> u32::BITS) as u32 & !INDEX_MASK
    }

    /// The index of the first key with the tag of `hash` in the first few slots that it would be looked for in. It is 0
    /// if there is none, so that a new key costs no look at an old one.
    #[inline(always)]
    pub fn likeliest(&self, hash: u64) -> usize {
        const SLOTS_AT_ONCE: usize = 2;
        let (home, tag) = (self.home(hash), Table::tag(hash));
        let slots = (0..SLOTS_AT_ONCE).rev().map(|offset| self.slots[(home + offset) & (self.slots.len() - 1)]);
        let first = slots.fold(0, |later, slot| select_unpredictable(slot & !INDEX_MASK == tag, slot, later));
        (first & INDEX_MASK).saturating_sub(1) as usize
    }

    /// Finds or adds `key`. Gives its index, and whether it is new.
    #[inline(always)]
    pub fn insert<const WIDTH: usize>(&mut self, key: &[u64], hash: u64) -> (usize, bool) {
        let key = &key[..width::<WIDTH>(self.key_words)];
        let (tag, mut position) = (Table::tag(hash), self.home(hash));
        loop {
            let slot = self.slots[position];
            if slot == 0 {
                break;
            }
            let index = (slot & INDEX_MASK) as usize - 1;
            if slot & !INDEX_MASK == tag && self.key::<WIDTH>(index) == key {
                return (index, false);
            }
            position = (position + 1) & (self.slots.len() - 1);
        }

        self.keys.extend_from_slice(key);
        self.count += 1;
        self.slots[position] = tag | self.count as u32;
        if 3 * self.count > 2 * self.slots.len() {
            self.grow();
        }
        (self.count - 1, true)
    }

    #[inline(never)]
    fn grow(&mut self) {
        // Writing the zeros costs one page fault for each page. Fresh zeroed memory, read first, would cost two.
        let size = 2 * self.slots.len();
        self.slots.clear();
        self.slots.resize(size, 0);
        for (index, key) in self.keys.chunks_exact(self.key_words).enumerate() {
            let hash = hash(key);
            let mut position = self.home(hash);
            while self.slots[position] != 0 {
                position = (position + 1) & (self.slots.len() - 1);
            }
            self.slots[position] = Table::tag(hash) | (index as u32 + 1);
        }
    }
}
