//! What the level-by-level search needs of a state space, and what a thread hands back from a piece of a level.
//!
//! Outboxes, shards and workers lie side by side in lists while different threads write to them, so each is aligned to
//! cache lines of its own.

use smallvec::SmallVec;

use super::pruning::Pruning;
use super::record::{Format, Records, Tokens};
use super::table::NodeId;
use crate::base::OrderedMap;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};
use crate::criteria::tokens::ItemId;
use crate::criteria::tracker::Sink;
use crate::criteria::{Bits, Observer};
use crate::model::{Edge, EdgeId};
use crate::semantics::Semantics;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::expander::LastMove;
use crate::semantics::layout::State;
use crate::semantics::step::Choice;

/// A node to expand, and the tokens that have newly reached it.
#[derive(Clone, Copy)]
pub struct Visit {
    pub node: NodeId,
    pub fresh: u64,
    pub last_move: LastMove,
}

/// Where an item was first covered.
#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub node: NodeId,
    /// Whether a step from the node covers the item. Otherwise being in the node does.
    pub by_step: bool,
}

/// A model error, and the node whose expansion met it.
pub struct Failure {
    pub node: NodeId,
    pub error: Error,
}

/// The results of expanding one run of visits.
#[repr(align(128))]
pub struct Outbox {
    pub records: Records,
    pub sightings: OrderedMap<ItemId, Sighting>,
    pub counts: Counts,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub visits: usize,
    pub transitions: u64,
    pub deadlocks: u64,
    /// Model errors on paths that have no real times. Their nodes may stand for other paths too, which have.
    pub dismissed_errors: u64,
}

impl Outbox {
    pub fn new() -> Self {
        let records = std::array::from_fn(|_| Vec::new());
        Outbox { records, sightings: OrderedMap::default(), counts: Counts::default(), failure: None }
    }

    pub fn clear(&mut self) {
        self.records.iter_mut().for_each(Vec::clear);
        self.sightings.clear();
        self.counts = Counts::default();
        self.failure = None;
    }

    pub fn record_words(&self) -> usize {
        self.records.iter().map(Vec::len).sum()
    }
}

/// Collects the items and the tokens that the observer reports while one node is expanded.
pub struct Listener<'a> {
    pub pruning: &'a Pruning,
    pub outbox: &'a mut Outbox,
    pub node: NodeId,
    pub by_step: bool,
    /// The tokens that the step at hand sends to other blocks.
    pub carried: SmallVec<[Tokens; 4]>,
    /// An estimate of the words that have been posted. Counting those in the outbox for each node would take too long.
    pub posted: usize,
}

impl<'a> Listener<'a> {
    pub fn new(pruning: &'a Pruning, outbox: &'a mut Outbox) -> Self {
        Listener { pruning, outbox, node: NodeId::NONE, by_step: false, carried: SmallVec::new(), posted: 0 }
    }

    /// Takes the useful tokens of the next carried block that has any.
    #[inline(always)]
    pub fn next_carried(&mut self) -> Option<Tokens> {
        while let Some((block, bits)) = self.carried.pop() {
            let bits = self.pruning.useful(block, bits);
            if bits != 0 {
                return Some((block, bits));
            }
        }
        None
    }
}

impl Sink for Listener<'_> {
    fn carry(&mut self, block: u32, bits: u64) {
        match self.carried.iter_mut().find(|(known, _)| *known == block) {
            Some((_, earlier)) => *earlier |= bits,
            None => self.carried.push((block, bits)),
        }
    }

    fn accept(&mut self, item: ItemId) {
        self.outbox.sightings.entry(item).or_insert(Sighting { node: self.node, by_step: self.by_step });
    }

    #[inline]
    fn is_settled(&self, item: ItemId) -> bool {
        self.pruning.is_settled(item)
    }
}

/// One part of the stored nodes. Only one thread at a time writes to it.
pub trait Shard: Send + Sync {
    fn new(format: Format) -> Self;

    /// Ends a record that `Format::post` has begun for an initial node.
    fn finish_first_record(_words: &mut Vec<u64>, _zone: &Zone) {}

    fn insert(&mut self, records: &[u64]);

    /// Adds the visits that the insertions since the last call have made necessary.
    fn close_level(&mut self, number: usize, visits: &mut Vec<Visit>);

    /// The distinct states in it, clocks aside.
    fn states(&self) -> u64;

    /// The number of zones if there are clocks, otherwise of states.
    fn nodes(&self) -> u64 {
        self.states()
    }

    fn bytes(&self) -> usize;

    /// The work on the records that it has been sent, in units of some 10 ns.
    fn work(&self) -> u64;

    /// The states of a model without clocks; none for one with clocks.
    fn stored_states(&self) -> Vec<State> {
        Vec::new()
    }
}

/// One thread's means of expanding nodes.
pub trait Worker<'a>: Send + Sync {
    type Shard: Shard;

    fn new(semantics: &'a Semantics, observer: &'a Observer, budget: &Budget) -> Self;

    /// The limit that has made an expansion fail, if a limit has.
    fn cut(&self) -> Option<Cut>;

    /// How many visits it takes at once.
    fn most_visits(&self) -> usize;

    /// After an error, the listener has the node that met it.
    fn expand(&mut self, shards: &[Self::Shard], visits: &[Visit], listener: &mut Listener) -> Result<()>;

    /// Sets the bit of each edge that a step has taken.
    fn mark_taken_edges(&self, taken: &mut Bits);

    /// A shortest path to `node`. With `covering`, it goes on by one step, which the search has seen to cover that item.
    fn path(stored: Stored<Self::Shard>, node: NodeId, covering: Option<ItemId>) -> Result<Vec<Choice>>;
}

/// What paths are recovered from.
pub struct Stored<'a, S> {
    pub shards: &'a [S],
    pub semantics: &'a Semantics,
    pub observer: &'a Observer,
}

impl<'a, S> Stored<'a, S> {
    /// A filter for the edges that can be part of a step that covers `item`.
    pub fn edges_covering(&self, item: ItemId) -> impl Fn(EdgeId, &Edge) -> bool + use<'a, S> {
        // An observer with a memory may have seen the edge that it needs in an earlier step.
        let needed = self.observer.needed_edge(item).filter(|_| !self.observer.has_memory());
        let edges = &self.semantics.model.edges;
        move |id, edge| needed.is_none_or(|needed| id == needed || can_be_partners(edge, &edges[needed]))
    }
}

fn can_be_partners(one: &Edge, other: &Edge) -> bool {
    one.sync.is_some() && other.sync.is_some() && one.receives() != other.receives()
}
