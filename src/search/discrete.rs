//! The state space of a model without clocks.
//!
//! Tokens move independently, so a node is a state with one word of the tokens that have ever reached it, and it is
//! expanded again only for tokens that are new there. An observer with more than 64 live tokens has one node for each
//! state and block, and the block's number is a last word of the key.

use super::space::{Listener, Outbox, Shard, Sighting, Visit, Worker};
use super::table::{self, NodeId, Table};
use super::witness::Retracer;
use crate::base::error::Result;
use crate::observer::tracker::Tracker;
use crate::observer::{Bits, Observer};
use crate::semantics::Semantics;
use crate::semantics::effects::{Effect, LabelId};
use crate::semantics::expander::{Expander, LastMove, Successors, width};
use crate::semantics::layout::State;
use crate::semantics::step::Choice;

/// What the words of a key and of a record mean. A record is a key, the parent node with its move, and perhaps tokens.
#[derive(Clone, Copy)]
pub struct Format {
    pub state_words: usize,
    pub has_blocks: bool,
    pub has_tokens: bool,
}

impl Format {
    pub fn new(semantics: &Semantics, observer: &Observer) -> Self {
        let has_tokens = observer.has_memory();
        let has_blocks = has_tokens && (observer.is_open() || observer.live.foreseen.len() > u64::BITS as usize);
        Format { state_words: semantics.layout.state_words, has_blocks, has_tokens }
    }

    pub fn key_words(self) -> usize {
        self.state_words + usize::from(self.has_blocks)
    }

    /// The state and the block.
    #[inline(always)]
    pub fn split(self, key: &[u64]) -> (&[u64], u32) {
        (&key[..self.state_words], if self.has_blocks { key[self.state_words] as u32 } else { 0 })
    }

    /// Starts a record in the outbox, and gives the list that the rest of it must be added to.
    #[inline(always)]
    pub fn post<'o>(
        self,
        outbox: &'o mut Outbox,
        state: &[u64],
        (block, bits): (u32, u64),
        (parent, last_move): (NodeId, LastMove),
    ) -> &'o mut Vec<u64> {
        // All blocks of a state share a shard; the shard's own hash takes in the block.
        let records = &mut outbox.records[table::shard_of(state)];
        records.extend_from_slice(state);
        if self.has_blocks {
            records.push(u64::from(block));
        }
        records.push(u64::from(last_move.0) << u32::BITS | u64::from(parent.0));
        if self.has_tokens {
            records.push(bits);
        }
        records
    }
}

/// Tokens that reached a node after its first parent's did.
#[derive(Clone, Copy)]
struct Arrival {
    bits: u64,
    parent: NodeId,
    /// The node's arrival before this one.
    earlier: u32,
}

const NO_ARRIVAL: u32 = u32::MAX;
const SIFTED_TOGETHER: usize = 128;

#[repr(align(128))]
pub struct DiscreteShard {
    format: Format,
    table: Table,
    first_parents: Vec<NodeId>,
    /// For each node of the level that is being filled, if there are no tokens: they depend on the order of moves.
    last_moves: Vec<LastMove>,
    /// By node, if there are tokens: all that have reached it, and its last arrival.
    seen: Vec<u64>,
    last_arrivals: Vec<u32>,
    arrivals: Vec<Arrival>,
    /// The nodes and the arrivals from before this level.
    closed: (usize, u32),
    /// Nodes of earlier levels that have an arrival in this one.
    revisited: Vec<u32>,
    states: u64,
}

impl DiscreteShard {
    pub fn new(format: Format) -> Self {
        DiscreteShard {
            format,
            table: Table::new(format.key_words()),
            first_parents: Vec::new(),
            last_moves: Vec::new(),
            seen: Vec::new(),
            last_arrivals: Vec::new(),
            arrivals: Vec::new(),
            closed: (0, 0),
            revisited: Vec::new(),
            states: 0,
        }
    }

    /// The node's state and block.
    pub fn node(&self, index: usize) -> (&[u64], u32) {
        self.format.split(self.table.key::<0>(index))
    }

    /// The groups in which tokens reached the node, the earliest first, each with the node that it came from.
    pub fn history(&self, index: usize) -> Vec<(u64, NodeId)> {
        let mut history: Vec<_> = self.arrivals_since(index, 0).map(|arrival| (arrival.bits, arrival.parent)).collect();
        let all = self.seen.get(index).copied().unwrap_or(1);
        history.push((history.iter().fold(all, |first, (later, _)| first & !later), self.first_parents[index]));
        history.reverse();
        history
    }

    fn arrivals_since(&self, index: usize, first: u32) -> impl Iterator<Item = &Arrival> {
        let at = move |position: u32| self.arrivals.get(position as usize).filter(|_| position >= first);
        std::iter::successors(self.last_arrivals.get(index).and_then(|&last| at(last)), move |arrival| {
            at(arrival.earlier)
        })
    }

    fn insert_records<const WIDTH: usize, const TOKENS: bool>(&mut self, records: &[u64]) {
        let key_words = width::<WIDTH>(self.format.key_words());
        let record_words = key_words + 1 + usize::from(TOKENS);
        let mut news = [(0, 0); SIFTED_TOGETHER];
        for group in records.chunks(record_words * SIFTED_TOGETHER) {
            let count = self.sift::<WIDTH, TOKENS>(group, &mut news);
            for &(position, hash) in &news[..count] {
                let record = &group[position * record_words..][..record_words];
                let (index, is_new) = self.table.insert::<WIDTH>(record, hash);
                let parent = NodeId(record[key_words] as u32);
                if is_new {
                    self.first_parents.push(parent);
                    self.last_moves.extend((!TOKENS).then_some(LastMove((record[key_words] >> u32::BITS) as u32)));
                    self.states += u64::from(!TOKENS || self.format.split(record).1 == 0);
                }
                if TOKENS {
                    self.add_tokens(index, record[key_words + 1], parent);
                }
            }
        }
    }

    /// Lists the position and hash of each record that may bring something new, and gives their number.
    ///
    /// Most records repeat what is in their likeliest slot. No branch here depends on a load, so the cache misses of the
    /// whole group overlap, and what inserting the rest will read is in the cache afterwards.
    #[inline(always)]
    fn sift<const WIDTH: usize, const TOKENS: bool>(
        &self,
        group: &[u64],
        news: &mut [(usize, u64); SIFTED_TOGETHER],
    ) -> usize {
        let key_words = width::<WIDTH>(self.format.key_words());
        let records = group.chunks_exact(key_words + 1 + usize::from(TOKENS));
        let mut guesses = [(0, 0); SIFTED_TOGETHER];
        for (guess, record) in guesses.iter_mut().zip(records.clone()) {
            let hash = table::hash(&record[..key_words]);
            *guess = (self.table.likeliest(hash), hash);
        }
        let (mut count, is_empty) = (0, self.table.count() == 0);
        for (position, (record, &(index, hash))) in records.zip(&guesses).enumerate() {
            news[count] = (position, hash);
            let differences = || {
                let words = self.table.key::<WIDTH>(index).iter().zip(record);
                let new_tokens = if TOKENS { record[key_words + 1] & !self.seen[index] } else { 0 };
                words.fold(new_tokens, |bits, (stored, own)| bits | (stored ^ own))
            };
            count += usize::from(is_empty || differences() != 0);
        }
        count
    }

    #[inline(always)]
    fn add_tokens(&mut self, index: usize, bits: u64, parent: NodeId) {
        let Some(seen) = self.seen.get_mut(index) else {
            self.seen.push(bits);
            self.last_arrivals.push(NO_ARRIVAL);
            return;
        };
        let bits = bits & !*seen;
        if bits == 0 {
            return;
        }
        *seen |= bits;
        let earlier = std::mem::replace(&mut self.last_arrivals[index], self.arrivals.len() as u32);
        if index < self.closed.0 && (earlier == NO_ARRIVAL || earlier < self.closed.1) {
            self.revisited.push(index as u32);
        }
        self.arrivals.push(Arrival { bits, parent, earlier });
    }
}

impl Shard for DiscreteShard {
    fn insert(&mut self, records: &[u64]) {
        match (self.format.key_words(), self.format.has_tokens) {
            (1, false) => self.insert_records::<1, false>(records),
            (1, true) => self.insert_records::<1, true>(records),
            (2, false) => self.insert_records::<2, false>(records),
            (2, true) => self.insert_records::<2, true>(records),
            (_, false) => self.insert_records::<0, false>(records),
            (_, true) => self.insert_records::<0, true>(records),
        }
    }

    fn close_level(&mut self, number: usize, visits: &mut Vec<Visit>) {
        let (old_nodes, old_arrivals) = self.closed;
        for &index in &self.revisited {
            let fresh =
                self.arrivals_since(index as usize, old_arrivals).fold(0, |fresh, arrival| fresh | arrival.bits);
            visits.push(Visit { node: NodeId::new(number, index as usize), fresh, last_move: LastMove::UNKNOWN });
        }
        self.revisited.clear();
        let first_visit = |index: usize| Visit {
            node: NodeId::new(number, index),
            fresh: self.seen.get(index).copied().unwrap_or(1),
            last_move: self.last_moves.get(index - old_nodes).copied().unwrap_or(LastMove::UNKNOWN),
        };
        visits.extend((old_nodes..self.table.count()).map(first_visit));
        self.last_moves.clear();
        self.closed = (self.table.count(), self.arrivals.len() as u32);
    }

    fn states(&self) -> u64 {
        self.states
    }

    fn stored_states(&self) -> Vec<State> {
        (0..self.table.count())
            .map(|index| self.node(index))
            .filter(|&(_, block)| block == 0)
            .map(|(state, _)| state.into())
            .collect()
    }

    fn bytes(&self) -> usize {
        let lists =
            size_of_val(&self.first_parents[..]) + size_of_val(&self.seen[..]) + size_of_val(&self.last_arrivals[..]);
        self.table.bytes() + lists + size_of_val(&self.arrivals[..])
    }
}

#[repr(align(128))]
pub struct DiscreteWorker<'a> {
    format: Format,
    expander: Expander<'a>,
    tracker: Tracker<'a>,
    successors: Successors,
    /// The edges of labels that have been forgotten.
    taken: Bits,
    /// Whether there is an invariant, or a rule about states.
    looks_at_states: bool,
}

impl<'a> DiscreteWorker<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        DiscreteWorker {
            format: Format::new(semantics, observer),
            expander: Expander::new(semantics),
            tracker: Tracker::new(observer, semantics),
            successors: Successors::default(),
            looks_at_states: semantics.model.invariant.is_some() || observer.has_state_rules(),
            taken: Bits::repeat(false, semantics.model.edges.len()),
        }
    }

    #[inline(always)]
    fn expand_state<const WIDTH: usize>(
        &mut self,
        state: &[u64],
        tokens: (u32, u64),
        last_move: LastMove,
        listener: &mut Listener,
    ) -> Result<()> {
        let format = Format { state_words: width::<WIDTH>(self.format.state_words), ..self.format };
        let (block, bits) = tokens;
        let is_first_visit = block == 0 && bits & 1 == 1;
        if is_first_visit && self.looks_at_states {
            self.expander.stepper.check_invariant(state)?;
            listener.by_step = false;
            self.tracker.observe_state(state, listener)?;
        }
        self.expander.expand::<WIDTH>(state, last_move, &mut self.successors)?;
        if is_first_visit {
            listener.outbox.transitions += self.successors.count() as u64;
            listener.outbox.deadlocks += u64::from(self.successors.count() == 0);
        }
        listener.by_step = true;
        let useful = listener.standing.useful(block, u64::MAX);
        for (target, (label, by_move)) in self.successors.iter(format.state_words) {
            let origin = (listener.node, by_move);
            let staying =
                useful & self.tracker.advance(&self.expander.labels, label, tokens, [state, target], listener)?;
            if staying != 0 && by_move != LastMove::REDUNDANT {
                format.post(listener.outbox, target, (block, staying), origin);
            }
            while let Some((block, bits)) = listener.carried.pop() {
                let bits = listener.standing.useful(block, bits);
                if bits != 0 {
                    format.post(listener.outbox, target, (block, bits), origin);
                }
            }
        }
        Ok(())
    }
}

impl Worker for DiscreteWorker<'_> {
    type Shard = DiscreteShard;

    #[inline]
    fn expand(&mut self, shards: &[DiscreteShard], visit: Visit, listener: &mut Listener) -> Result<()> {
        if self.expander.labels.is_full() {
            let mut taken = std::mem::take(&mut self.taken);
            self.mark_taken_edges(&mut taken);
            self.taken = taken;
            self.expander.forget_labels();
            self.tracker.forget_labels();
        }
        let (state, block) = shards[visit.node.shard()].node(visit.node.index());
        match (listener.standing.useful(block, visit.fresh), state.len()) {
            (0, _) => Ok(()),
            (bits, 1) => self.expand_state::<1>(state, (block, bits), visit.last_move, listener),
            (bits, 2) => self.expand_state::<2>(state, (block, bits), visit.last_move, listener),
            (bits, _) => self.expand_state::<0>(state, (block, bits), visit.last_move, listener),
        }
    }

    fn path(
        shards: &[DiscreteShard],
        semantics: &Semantics,
        observer: &Observer,
        node: NodeId,
        sighting: Option<Sighting>,
    ) -> Result<Vec<Choice>> {
        let mut retracer = Retracer::new(shards, semantics, observer);
        match sighting {
            Some(sighting) => retracer.covering(sighting),
            None => retracer.path_to(node),
        }
    }

    /// The expander makes a label only for a step that can be taken.
    fn mark_taken_edges(&self, taken: &mut Bits) {
        self.taken.iter_ones().for_each(|edge| taken.set(edge, true));
        let labels = &self.expander.labels;
        for effect in (0..labels.count()).flat_map(|label| labels.effects(LabelId::from(label))) {
            if let Effect::Edge(edge) = effect {
                taken.set(edge.index(), true);
            }
        }
    }
}
