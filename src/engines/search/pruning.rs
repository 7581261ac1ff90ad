//! Drops from the search the tokens that can only lead to items that are settled already.

use crate::criteria::tokens::ItemId;
use crate::criteria::{Bits, Observer};

pub struct Pruning {
    /// The items that are found, or that the caller needs no path to.
    pub settled: Bits,
    /// For each block, the tokens that can still lead to another item. Blocks past the end are wholly useful.
    useful: Vec<u64>,
    /// Whether `useful` accounts for all settled items.
    is_current: bool,
    /// An update costs a pass over the observer, so the next one waits until the search has done as much work again.
    pub visits_to_wait: usize,
}

impl Pruning {
    pub fn new(observer: &Observer) -> Self {
        let settled = Bits::repeat(false, observer.items.count());
        Pruning { settled, useful: Vec::new(), is_current: false, visits_to_wait: 0 }
    }

    /// Those of the tokens `bits` in `block` that are useful.
    #[inline]
    pub fn useful(&self, block: u32, bits: u64) -> u64 {
        self.useful.get(block as usize).map_or(bits, |useful| bits & useful)
    }

    #[inline]
    pub fn is_settled(&self, item: ItemId) -> bool {
        self.settled.get(item.index()).is_some_and(|settled| *settled)
    }

    /// Marks `item` as settled, and tells whether that is news.
    pub fn settle(&mut self, item: ItemId) -> bool {
        self.settled.resize(self.settled.len().max(item.index() + 1), false);
        let is_new = !self.settled.replace(item.index(), true);
        self.is_current &= !is_new;
        is_new
    }

    pub fn update(&mut self, observer: &Observer) {
        if observer.has_memory() && !self.is_current && self.visits_to_wait == 0 {
            let mut useful = observer.useful_tokens(|item| self.is_settled(item));
            useful.set_uninitialized(true);
            (self.useful, self.is_current, self.visits_to_wait) = (useful.into_vec(), true, observer.link_count());
        }
    }
}
