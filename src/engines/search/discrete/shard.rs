//! Stores states, and for each the tokens that have reached it and where they came from.

use crate::engines::search::record::{Format, Origin, START};
use crate::engines::search::space::{Shard, Visit};
use crate::engines::search::table::{self, NodeId, Table};
use crate::semantics::expander::LastMove;
use crate::semantics::layout::{ANY_WIDTH, State, width};

/// Tokens that reached a node after its first parent's did.
#[derive(Clone, Copy)]
struct Arrival {
    bits: u64,
    parent: NodeId,
    /// The node's arrival before this one.
    earlier: u32,
}

const WORDS_PER_WORK: u64 = 2;
const NO_ARRIVAL: u32 = u32::MAX;
/// Enough records for their cache misses to overlap, and few enough for what they load to stay cached.
const RECORDS_PER_GROUP: usize = 128;

#[derive(Default)]
#[repr(align(128))]
pub struct DiscreteShard {
    format: Format,
    table: Table,
    first_parents: Vec<NodeId>,
    /// The last move of each node of the level being filled. Kept only without tokens, which depend on the order of
    /// moves.
    last_moves: Vec<LastMove>,
    /// For each node, all tokens that have reached it and its last arrival. Empty if the observer has no tokens.
    seen: Vec<u64>,
    last_arrivals: Vec<u32>,
    arrivals: Vec<Arrival>,
    /// The numbers of nodes and of arrivals from before this level.
    closed_nodes: usize,
    closed_arrivals: u32,
    /// Nodes of earlier levels that have an arrival in this one.
    revisited: Vec<u32>,
    states: u64,
    inserted_words: u64,
}

impl DiscreteShard {
    /// The node's state and block.
    pub fn node(&self, index: usize) -> (&[u64], u32) {
        self.format.split(self.table.key::<ANY_WIDTH>(index))
    }

    /// The groups in which tokens reached the node, the earliest first, each with the node that it came from.
    pub fn history(&self, index: usize) -> Vec<(u64, NodeId)> {
        let mut history = Vec::new();
        let mut first_tokens = self.tokens_seen(index);
        for arrival in self.arrivals_since(index, 0) {
            history.push((arrival.bits, arrival.parent));
            first_tokens &= !arrival.bits;
        }
        history.push((first_tokens, self.first_parents[index]));
        history.reverse();
        history
    }

    #[inline]
    fn tokens_seen(&self, index: usize) -> u64 {
        self.seen.get(index).copied().unwrap_or(START)
    }

    /// The node's arrivals from position `first` on, the latest first.
    fn arrivals_since(&self, index: usize, first: u32) -> impl Iterator<Item = &Arrival> {
        let at = move |position: u32| self.arrivals.get(position as usize).filter(|_| position >= first);
        let latest = self.last_arrivals.get(index).and_then(|&last| at(last));
        std::iter::successors(latest, move |arrival| at(arrival.earlier))
    }

    /// `WIDTH` is that of a key, and `TOKENS` says whether records have tokens.
    fn insert_records<const WIDTH: usize, const TOKENS: bool>(&mut self, records: &[u64]) {
        let key_words = width::<WIDTH>(self.format.key_words());
        let record_words = key_words + 1 + usize::from(TOKENS);
        let mut news = [(0, 0); RECORDS_PER_GROUP];
        for group in records.chunks(record_words * RECORDS_PER_GROUP) {
            let count = self.filter_new::<WIDTH, TOKENS>(group, &mut news);
            for &(position, hash) in &news[..count] {
                let record = &group[position * record_words..][..record_words];
                let (index, is_new) = self.table.insert::<WIDTH>(record, hash);
                let origin = Origin::from_word(record[key_words]);
                if is_new {
                    self.add_node::<TOKENS>(record, origin);
                }
                if TOKENS {
                    self.add_tokens(index, record[key_words + 1], origin.parent);
                }
            }
        }
    }

    #[inline(always)]
    fn add_node<const TOKENS: bool>(&mut self, key: &[u64], origin: Origin) {
        self.first_parents.push(origin.parent);
        if TOKENS {
            let (_, block) = self.format.split(key);
            self.states += u64::from(block == 0);
        } else {
            self.last_moves.push(origin.by_move);
            self.states += 1;
        }
    }

    /// Lists the position and hash of each record that may bring something new, and gives their number.
    ///
    /// Most records repeat what is in their likeliest slot. No branch here depends on a load, so the cache misses of
    /// the whole group overlap, and what inserting the rest will read is in the cache afterwards.
    #[inline(always)]
    fn filter_new<const WIDTH: usize, const TOKENS: bool>(
        &self,
        group: &[u64],
        news: &mut [(usize, u64); RECORDS_PER_GROUP],
    ) -> usize {
        let key_words = width::<WIDTH>(self.format.key_words());
        let records = group.chunks_exact(key_words + 1 + usize::from(TOKENS));

        let mut guesses = [(0, 0); RECORDS_PER_GROUP];
        for (guess, record) in guesses.iter_mut().zip(records.clone()) {
            let hash = table::hash(&record[..key_words]);
            *guess = (self.table.likeliest(hash), hash);
        }

        let is_empty = self.table.count() == 0;
        let mut count = 0;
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
        let is_first_in_level = earlier == NO_ARRIVAL || earlier < self.closed_arrivals;
        if index < self.closed_nodes && is_first_in_level {
            self.revisited.push(index as u32);
        }
        self.arrivals.push(Arrival { bits, parent, earlier });
    }
}

impl Shard for DiscreteShard {
    fn new(format: Format) -> Self {
        DiscreteShard { format, table: Table::new(format.key_words()), ..Self::default() }
    }

    fn insert(&mut self, records: &[u64]) {
        self.inserted_words += records.len() as u64;
        match (self.format.key_words(), self.format.has_tokens) {
            (1, false) => self.insert_records::<1, false>(records),
            (1, true) => self.insert_records::<1, true>(records),
            (2, false) => self.insert_records::<2, false>(records),
            (2, true) => self.insert_records::<2, true>(records),
            (_, false) => self.insert_records::<ANY_WIDTH, false>(records),
            (_, true) => self.insert_records::<ANY_WIDTH, true>(records),
        }
    }

    fn close_level(&mut self, number: usize, visits: &mut Vec<Visit>) {
        for &index in &self.revisited {
            let arrivals = self.arrivals_since(index as usize, self.closed_arrivals);
            let fresh = arrivals.fold(0, |fresh, arrival| fresh | arrival.bits);
            visits.push(Visit { node: NodeId::new(number, index as usize), fresh, last_move: LastMove::UNKNOWN });
        }
        self.revisited.clear();

        let first_visit = |index: usize| Visit {
            node: NodeId::new(number, index),
            fresh: self.tokens_seen(index),
            last_move: self.last_moves.get(index - self.closed_nodes).copied().unwrap_or(LastMove::UNKNOWN),
        };
        visits.extend((self.closed_nodes..self.table.count()).map(first_visit));
        self.last_moves.clear();

        self.closed_nodes = self.table.count();
        self.closed_arrivals = self.arrivals.len() as u32;
    }

    fn states(&self) -> u64 {
        self.states
    }

    fn work(&self) -> u64 {
        self.inserted_words / WORDS_PER_WORK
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
        table::bytes_of_shard(self.table.count(), self.table.bytes() + lists + size_of_val(&self.arrivals[..]))
    }
}
