//! The messages of a step that the trace has not shown yet.
//!
//! A step may have very many, and there is a run for each point between two of them. Those runs share one list, so that
//! copying, hashing and comparing them takes constant time.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use crate::base::Hasher;
use crate::semantics::step::Message;

/// A stack: the next message is the last.
#[derive(Clone, Debug, Default)]
pub struct PendingOutputs {
    /// Each message, with a hash of the list up to and including it. `None` once nothing is pending.
    list: Option<Arc<[(Message, u64)]>>,
    /// How many of them are still pending.
    count: usize,
}

impl PendingOutputs {
    pub fn new(last_first: impl ExactSizeIterator<Item = Message>) -> Self {
        let (count, mut hash) = (last_first.len(), 0);
        let hashed = last_first.map(|message| {
            hash = Hasher::default().hash_one((hash, &message));
            (message, hash)
        });
        PendingOutputs { list: (count > 0).then(|| hashed.collect()), count }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn last(&self) -> Option<&Message> {
        self.entries().last().map(|(message, _)| message)
    }

    pub fn pop(&mut self) -> Option<Message> {
        let message = self.last()?.clone();
        self.count -= 1;
        if self.is_empty() {
            self.list = None;
        }
        Some(message)
    }

    fn entries(&self) -> &[(Message, u64)] {
        self.list.as_ref().map_or(&[], |list| &list[..self.count])
    }

    fn digest(&self) -> u64 {
        self.entries().last().map_or(0, |&(_, hash)| hash)
    }
}

impl Hash for PendingOutputs {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        (self.count, self.digest()).hash(hasher);
    }
}

impl Ord for PendingOutputs {
    fn cmp(&self, other: &Self) -> Ordering {
        let (ours, theirs) = (self.entries(), other.entries());
        let is_one_list = ours.as_ptr() == theirs.as_ptr();
        if is_one_list { self.count.cmp(&other.count) } else { ours.cmp(theirs) }
    }
}

impl PartialOrd for PendingOutputs {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for PendingOutputs {
    fn eq(&self, other: &Self) -> bool {
        self.count == other.count && self.digest() == other.digest() && self.cmp(other).is_eq()
    }
}

impl Eq for PendingOutputs {}
