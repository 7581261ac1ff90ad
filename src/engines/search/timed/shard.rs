//! Stores for each state the zones that no other includes.

use std::ops::Range;

use crate::engines::search::record::{Format, Origin, START};
use crate::engines::search::space::{Shard, Visit};
use crate::engines::search::table::{self, NodeId, Table};
use crate::semantics::clocks::zone::{self, Zone};
use crate::semantics::expander::LastMove;
use crate::semantics::layout::ANY_WIDTH;

const NO_NODE: u32 = u32::MAX;
/// The work on a step besides its zone, and on one comparison of zones.
const WORK_PER_STEP: usize = 20;
const WORK_PER_COMPARISON: u64 = 2;
/// Widening a zone costs the cube of its rows, divided by this.
const CUBES_PER_WORK: usize = 32;

struct Node {
    key: u32,
    /// The next node of the same key that still has tokens.
    next: u32,
    zone: Range<usize>,
    /// Those of `first_tokens` that no node with a larger zone has subsumed.
    tokens: u64,
    first_tokens: u64,
    parent: NodeId,
    step: u32,
}

/// A node as it was stored.
pub struct NodeView<'a> {
    pub state: &'a [u64],
    pub block: u32,
    pub tokens: u64,
    pub zone: &'a [u64],
    pub parent: NodeId,
    /// The position of the step from the parent, among those that the stepper finds there.
    pub step: usize,
}

#[inline]
pub fn node(shards: &[TimedShard], id: NodeId) -> NodeView<'_> {
    let shard = &shards[id.shard()];
    let node = &shard.nodes[id.index()];
    let (state, block) = shard.format.split(shard.table.key::<ANY_WIDTH>(node.key as usize));
    let zone = shard.zone(node);
    NodeView { state, block, tokens: node.first_tokens, zone, parent: node.parent, step: node.step as usize }
}

struct Record<'r> {
    key: &'r [u64],
    parent: NodeId,
    tokens: u64,
    step: u32,
    zone: &'r [u64],
}

/// Ends a record that `Format::post` has begun.
#[inline]
pub fn finish_record(words: &mut Vec<u64>, step: usize, zone: &Zone) {
    words.extend([step as u64, zone.words().len() as u64]);
    words.extend(zone.words());
}

impl<'r> Record<'r> {
    /// Takes the first record off `words`.
    #[inline]
    fn take(words: &mut &'r [u64], format: Format) -> Self {
        let mut take = |count: usize| words.split_off(..count).expect("records are whole");
        let key = take(format.key_words());
        let parent = Origin::from_word(take(1)[0]).parent;
        let tokens = if format.has_tokens { take(1)[0] } else { START };
        let step = take(1)[0] as u32;
        let zone_words = take(1)[0] as usize;
        Record { key, parent, tokens, step, zone: take(zone_words) }
    }
}

#[derive(Default)]
#[repr(align(128))]
pub struct TimedShard {
    format: Format,
    table: Table,
    /// For each key, its newest node, which heads the list of those that still have tokens.
    first_nodes: Vec<u32>,
    nodes: Vec<Node>,
    zones: Vec<u64>,
    /// The number of nodes from before this level.
    closed_nodes: usize,
    states: u64,
    work: u64,
}

impl TimedShard {
    #[inline]
    fn zone(&self, node: &Node) -> &[u64] {
        &self.zones[node.zone.clone()]
    }

    fn add(&mut self, record: Record) {
        let (key, is_new) = self.table.insert::<ANY_WIDTH>(record.key, table::hash(record.key));
        if is_new {
            let (_, block) = self.format.split(record.key);
            self.first_nodes.push(NO_NODE);
            self.states += u64::from(block == 0);
        }
        let bounds = record.zone.len();
        self.work += (WORK_PER_STEP + bounds + bounds * bounds.isqrt() / CUBES_PER_WORK) as u64;
        let tokens = self.fresh_tokens(key, record.zone, record.tokens);
        if tokens == 0 {
            return;
        }

        let (index, zone_start) = (self.nodes.len(), self.zones.len());
        self.zones.extend_from_slice(record.zone);
        self.nodes.push(Node {
            key: key as u32,
            next: std::mem::replace(&mut self.first_nodes[key], index as u32),
            zone: zone_start..self.zones.len(),
            tokens,
            first_tokens: tokens,
            parent: record.parent,
            step: record.step,
        });
        self.take_over(index, record.zone, tokens);
    }

    /// Those of `tokens` that no node of `key` has with a zone that includes `zone`.
    #[inline]
    fn fresh_tokens(&mut self, key: usize, zone: &[u64], mut tokens: u64) -> u64 {
        let mut position = self.first_nodes[key];
        while let Some(node) = self.nodes.get(position as usize) {
            self.work += WORK_PER_COMPARISON;
            if node.tokens & tokens != 0 && zone::is_within(zone, self.zone(node)) {
                tokens &= !node.tokens;
                if tokens == 0 {
                    break;
                }
            }
            position = node.next;
        }
        tokens
    }

    /// Takes `tokens` from the nodes after `newest` whose zones lie within `zone`, and unlinks those that have none
    /// left.
    #[inline]
    fn take_over(&mut self, newest: usize, zone: &[u64], tokens: u64) {
        let mut previous = newest;
        while self.nodes[previous].next != NO_NODE {
            let position = self.nodes[previous].next as usize;
            let node = &mut self.nodes[position];
            if node.tokens & tokens != 0 && zone::is_within(&self.zones[node.zone.clone()], zone) {
                node.tokens &= !tokens;
            }
            if node.tokens == 0 {
                self.nodes[previous].next = node.next;
            } else {
                previous = position;
            }
        }
    }
}

impl Shard for TimedShard {
    fn new(format: Format) -> Self {
        TimedShard { format, table: Table::new(format.key_words()), ..Self::default() }
    }

    fn finish_first_record(words: &mut Vec<u64>, zone: &Zone) {
        finish_record(words, 0, zone);
    }

    fn insert(&mut self, mut records: &[u64]) {
        while !records.is_empty() {
            self.add(Record::take(&mut records, self.format));
        }
    }

    fn close_level(&mut self, number: usize, visits: &mut Vec<Visit>) {
        let new_nodes = self.nodes.iter().enumerate().skip(self.closed_nodes);
        for (index, node) in new_nodes.filter(|(_, node)| node.tokens != 0) {
            visits.push(Visit { node: NodeId::new(number, index), fresh: node.tokens, last_move: LastMove::UNKNOWN });
        }
        self.closed_nodes = self.nodes.len();
    }

    fn states(&self) -> u64 {
        self.states
    }

    fn nodes(&self) -> u64 {
        self.nodes.len() as u64
    }

    fn work(&self) -> u64 {
        self.work
    }

    fn bytes(&self) -> usize {
        let lists = size_of_val(&self.first_nodes[..]) + size_of_val(&self.nodes[..]) + size_of_val(&self.zones[..]);
        table::bytes_of_shard(self.nodes.len(), self.table.bytes() + lists)
    }
}
