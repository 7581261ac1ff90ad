//! The cheapest suite, by A* over (node, goals covered).
//!
//! A pair is dropped when a stored one has the same node, at least its goals and no greater cost. A node includes the
//! live tokens, so the two have the same futures.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bitvec::slice::BitSlice;
use index_vec::{IndexSlice, IndexVec, index_vec};

use super::effort::Effort;
use super::graph::Graph;
use super::network::{ArcId, Frontier, Goal, Network, NodeId, ROOT, Tour, UNREACHED};
use crate::base::error::Result;
use crate::base::ids::index_type;
use crate::criteria::Bits;

/// Effort is counted in arcs looked at. Inserting a pair takes about as long as this many, its goals and comparisons
/// aside.
const ARCS_PER_PAIR: u64 = 16;
const ARCS_PER_COMPARISON: u64 = 2;

index_type!(PairId);

struct Pair {
    node: NodeId,
    cost: u64,
    origin: Origin,
    is_dominated: bool,
}

#[derive(Clone, Copy)]
enum Origin {
    Start,
    Step(PairId, ArcId),
    Reset(PairId),
}

/// The least total goes first, and of those the one that has come farthest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    total: Reverse<u64>,
    cost: u64,
    pair: PairId,
}

pub struct Exact<'e> {
    reset_cost: u64,
    estimate: Option<&'e Estimate>,
    pairs: IndexVec<PairId, Pair>,
    /// For each pair, `words` words with a bit for each goal that it has not covered.
    uncovered: Vec<u64>,
    words: usize,
    /// For each node, the pairs that no other dominates.
    best_at: IndexVec<NodeId, Vec<PairId>>,
    waiting: BinaryHeap<Waiting>,
    to_beat: u64,
    pub effort: u64,
}

pub enum Outcome {
    Cheapest(Tour),
    /// No suite costs less than this. It is the cost to beat if the search ran to its end.
    Bound(u64),
}

fn goals_in(words: &[u64]) -> impl Iterator<Item = Goal> {
    BitSlice::<u64>::from_slice(words).iter_ones().map(Goal::from)
}

fn remove_goals(words: &mut [u64], goals: &[Goal]) {
    for goal in goals {
        words[(goal.0 / u64::BITS) as usize] &= !(1 << (goal.0 % u64::BITS));
    }
}

fn is_subset(ours: &[u64], theirs: &[u64]) -> bool {
    ours.iter().zip(theirs).all(|(ours, theirs)| ours & !theirs == 0)
}

impl<'e> Exact<'e> {
    pub fn new(goal_count: usize, reset_cost: u64, estimate: Option<&'e Estimate>, to_beat: u64) -> Self {
        let mut all_goals = Bits::repeat(true, goal_count);
        all_goals.set_uninitialized(false);
        let mut search = Exact {
            reset_cost,
            estimate,
            pairs: IndexVec::new(),
            uncovered: Vec::new(),
            words: all_goals.as_raw_slice().len(),
            best_at: IndexVec::new(),
            waiting: BinaryHeap::new(),
            to_beat,
            effort: 0,
        };
        search.insert(ROOT, reset_cost, Origin::Start, all_goals.as_raw_slice());
        search
    }

    pub fn bytes(&self) -> usize {
        let per_pair = size_of::<Pair>() + size_of::<Waiting>() + size_of::<PairId>() + size_of::<u64>() * self.words;
        self.pairs.len() * per_pair
    }

    fn uncovered(&self, pair: PairId) -> &[u64] {
        &self.uncovered[pair.index() * self.words..][..self.words]
    }

    pub fn run(&mut self, graph: &mut Graph, mut goes_on: impl FnMut(&Self, &Graph) -> bool) -> Result<Outcome> {
        while let Some(Waiting { total: Reverse(total), pair, .. }) = self.waiting.pop() {
            if self.uncovered(pair).iter().all(|&word| word == 0) {
                return Ok(Outcome::Cheapest(self.tour_to(pair)));
            }
            if !goes_on(self, graph) {
                return Ok(Outcome::Bound(total));
            }
            if !self.pairs[pair].is_dominated {
                graph.expand(self.pairs[pair].node)?;
                self.insert_successors(&graph.network, pair);
            }
        }
        Ok(Outcome::Bound(self.to_beat))
    }

    fn insert_successors(&mut self, network: &Network, pair: PairId) {
        let Pair { node, cost, .. } = self.pairs[pair];
        let before = self.uncovered(pair).to_vec();
        let mut after = before.clone();
        for &id in network.leaving(node) {
            let arc = &network.arcs[id];
            after.copy_from_slice(&before);
            remove_goals(&mut after, network.goals(id));
            self.insert(arc.to, cost + u64::from(arc.cost), Origin::Step(pair, id), &after);
        }
        self.insert(ROOT, cost + self.reset_cost, Origin::Reset(pair), &before);
    }

    /// Stores the pair, unless it cannot beat the best suite or another dominates it.
    fn insert(&mut self, node: NodeId, cost: u64, origin: Origin, uncovered: &[u64]) {
        self.effort += ARCS_PER_PAIR + uncovered.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
        let total = cost + self.estimate.map_or(0, |estimate| estimate.at(node, goals_in(uncovered)));
        if total >= self.to_beat {
            return;
        }

        if self.best_at.len() <= node.index() {
            self.best_at.resize(node.index() + 1, Vec::new());
        }
        self.effort += ARCS_PER_COMPARISON * self.best_at[node].len() as u64;
        let dominates = |&other: &PairId| self.pairs[other].cost <= cost && is_subset(self.uncovered(other), uncovered);
        if self.best_at[node].iter().rev().any(dominates) {
            return;
        }
        self.drop_dominated(node, cost, uncovered);

        let pair = self.pairs.push(Pair { node, cost, origin, is_dominated: false });
        self.uncovered.extend(uncovered);
        self.best_at[node].push(pair);
        self.waiting.push(Waiting { total: Reverse(total), cost, pair });
    }

    fn drop_dominated(&mut self, node: NodeId, cost: u64, uncovered: &[u64]) {
        let mut others = std::mem::take(&mut self.best_at[node]);
        others.retain(|&other| {
            let is_dominated = cost <= self.pairs[other].cost && is_subset(uncovered, self.uncovered(other));
            self.pairs[other].is_dominated = is_dominated;
            !is_dominated
        });
        self.best_at[node] = others;
    }

    fn tour_to(&self, mut pair: PairId) -> Tour {
        let mut tests = Vec::new();
        let mut test = Vec::new();
        loop {
            let origin = self.pairs[pair].origin;
            if let Origin::Step(before, arc) = origin {
                test.push(arc);
                pair = before;
                continue;
            }
            tests.push(test.drain(..).rev().collect());
            let Origin::Reset(before) = origin else { break };
            pair = before;
        }
        tests.reverse();
        Tour { tests }
    }
}

const MOST_DISTANCES: usize = 50_000_000;
/// Rounding errors in a sum of shares must not push it past a whole number.
const ROUNDING: f64 = 1e-6;

/// The admissible heuristic of the exact search: a lower bound on the cost of the goals left. It needs the whole graph.
pub struct Estimate {
    /// For each node and then each goal, the cost of the nearest arc that covers it, by a reset if need be. Empty
    /// where that was too much work.
    distances: IndexVec<Goal, u32>,
    /// For each goal, its least share of the cost of an arc that covers it, if all goals of the arc share equally.
    shares: IndexVec<Goal, f64>,
}

impl Estimate {
    pub fn new(network: &Network, reset_cost: u64, effort: Effort) -> Self {
        Estimate { distances: distances(network, reset_cost, effort).unwrap_or_default(), shares: shares(network) }
    }

    pub fn at(&self, node: NodeId, uncovered: impl Iterator<Item = Goal>) -> u64 {
        let distances = self.distances.chunks_exact(self.shares.len()).nth(node.index());
        let (mut farthest, mut steps) = (0, 0.0);
        for goal in uncovered {
            farthest = farthest.max(distances.map_or(0, |distances| distances[goal]));
            steps += self.shares[goal];
        }
        u64::from(farthest).max((steps - ROUNDING).ceil() as u64)
    }

    pub fn at_start(&self) -> u64 {
        self.at(ROOT, (0..self.shares.len()).map(Goal::from))
    }
}

fn shares(network: &Network) -> IndexVec<Goal, f64> {
    let mut shares: IndexVec<Goal, _> = index_vec![1.0_f64; network.goal_count];
    for arc in network.arcs.indices() {
        let goals = network.goals(arc);
        for &goal in goals {
            shares[goal] = shares[goal].min(f64::from(network.arcs[arc].cost) / goals.len() as f64);
        }
    }
    shares
}

fn distances(network: &Network, reset_cost: u64, mut effort: Effort) -> Option<IndexVec<Goal, u32>> {
    let size = network.goal_count * network.node_count();
    if size > MOST_DISTANCES || (network.goal_count * network.arcs.len()) as u64 > effort.left {
        return None;
    }

    let mut covering: IndexVec<Goal, _> = index_vec![Vec::new(); network.goal_count];
    let mut entering: IndexVec<NodeId, _> = index_vec![Vec::new(); network.node_count()];
    for arc in network.arcs.indices() {
        entering[network.arcs[arc].to].push(arc);
        for &goal in network.goals(arc) {
            covering[goal].push(arc);
        }
    }

    let mut distances: IndexVec<Goal, _> = index_vec![0; size];
    let mut frontier = Frontier::default();
    for (goal, arcs) in covering.iter_mut().enumerate() {
        effort.spend(network.arcs.len())?;
        spread_backwards(&mut frontier, network, &entering, arcs);
        let by_reset = frontier.distance(ROOT).saturating_add(u32::try_from(reset_cost).unwrap_or(UNREACHED));
        for node in 0..network.node_count() {
            distances[node * network.goal_count + goal] = frontier.distance(node.into()).min(by_reset);
        }
    }
    Some(distances)
}

/// Leaves in `frontier` the cost from each node of a path that ends with one of `last_arcs`.
fn spread_backwards(
    frontier: &mut Frontier,
    network: &Network,
    entering: &IndexSlice<NodeId, [Vec<ArcId>]>,
    last_arcs: &mut [ArcId],
) {
    frontier.restart([]);
    last_arcs.sort_by_key(|&arc| network.arcs[arc].cost);
    for &arc in &*last_arcs {
        frontier.reach(network.arcs[arc].from, network.arcs[arc].cost, None);
    }
    while let Some((node, distance)) = frontier.nearest() {
        for &arc in &entering[node] {
            frontier.reach(network.arcs[arc].from, distance + network.arcs[arc].cost, None);
        }
    }
}
