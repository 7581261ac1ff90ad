//! The cheapest suite, by A* over (node, goals covered).
//!
//! A pair is dropped when a stored one has the same node, at least its goals and no greater cost. A node includes the
//! live tokens, so the two have the same futures.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::{ArcId, Goal, Graph, Network, NodeId, ROOT};
use super::paths::{UNREACHED, Wave};
use super::tour::Tour;
use crate::base::error::Result;

/// Bounds from below what covering the remaining goals must cost. It needs the whole graph.
pub struct Estimate {
    /// For each node and then each goal, the cost of the nearest arc that covers it, by a reset if need be.
    distances: Vec<u32>,
    /// For each goal, the least share of a step's cost that it bears.
    shares: Vec<f64>,
}

impl Estimate {
    pub fn new(network: &Network, reset_cost: u64, effort: u64) -> Self {
        const MOST_DISTANCES: usize = 50_000_000;
        let mut shares = vec![1.0_f64; network.goal_count];
        let mut covering = vec![Vec::new(); network.goal_count];
        let mut entering = vec![Vec::new(); network.node_count()];
        for arc in network.arc_ids() {
            entering[network.arcs[arc].to].push(arc);
            for &goal in network.goals(arc) {
                shares[goal] = shares[goal].min(f64::from(network.arcs[arc].cost) / network.goals(arc).len() as f64);
                covering[goal].push(arc);
            }
        }
        let size = network.goal_count * network.node_count();
        if size > MOST_DISTANCES || (network.goal_count * network.arcs.len()) as u64 > effort {
            return Estimate { distances: Vec::new(), shares };
        }

        let (mut distances, mut wave) = (vec![0; size], Wave::default());
        for (goal, arcs) in covering.iter_mut().enumerate() {
            wave.restart([]);
            arcs.sort_by_key(|&arc| network.arcs[arc].cost);
            arcs.iter().for_each(|&arc| wave.reach(network.arcs[arc].from, network.arcs[arc].cost, None));
            while let Some((node, distance)) = wave.nearest() {
                entering[node]
                    .iter()
                    .for_each(|&arc| wave.reach(network.arcs[arc].from, distance + network.arcs[arc].cost, None));
            }
            let by_reset = wave.distance(ROOT).saturating_add(u32::try_from(reset_cost).unwrap_or(UNREACHED));
            for node in 0..network.node_count() {
                distances[node * network.goal_count + goal] = wave.distance(node.into()).min(by_reset);
            }
        }
        Estimate { distances, shares }
    }

    fn at(&self, node: NodeId, lacking: impl Iterator<Item = Goal>) -> u64 {
        let distances = self.distances.chunks_exact(self.shares.len()).nth(node.index());
        let (mut farthest, mut steps) = (0, 0.0);
        for goal in lacking {
            farthest = farthest.max(distances.map_or(0, |distances| distances[goal]));
            steps += self.shares[goal];
        }
        // Rounding errors in the sum must not push it past a whole number.
        u64::from(farthest).max((steps - 1e-6).ceil() as u64)
    }

    pub fn at_start(&self) -> u64 {
        self.at(ROOT, (0..self.shares.len()).map(Goal::from))
    }
}

struct Pair {
    node: NodeId,
    cost: u64,
    /// The pair before, and the arc from it, or `None` for a reset.
    origin: Option<(u32, Option<ArcId>)>,
    is_dominated: bool,
}

pub struct Exact<'e> {
    reset_cost: u64,
    estimate: Option<&'e Estimate>,
    pairs: Vec<Pair>,
    /// For each pair, the same number of words with a bit for each goal that it lacks.
    lacking: Vec<u64>,
    words: usize,
    /// By node, the pairs that no other dominates.
    best_at: Vec<Vec<u32>>,
    /// The least total first, and of those the one that has come farthest.
    open: BinaryHeap<(Reverse<u64>, u64, u32)>,
    to_beat: u64,
    pub effort: u64,
}

pub enum Outcome {
    Cheapest(Tour),
    /// No suite costs less than this. It is the cost to beat if the search ran to its end.
    Bound(u64),
}

fn goals_in(words: &[u64]) -> impl Iterator<Item = Goal> {
    bitvec::slice::BitSlice::<u64>::from_slice(words).iter_ones().map(Goal::from)
}

fn is_subset(ours: &[u64], theirs: &[u64]) -> bool {
    ours.iter().zip(theirs).all(|(ours, theirs)| ours & !theirs == 0)
}

impl<'e> Exact<'e> {
    pub fn new(goal_count: usize, reset_cost: u64, estimate: Option<&'e Estimate>, to_beat: u64) -> Self {
        let mut all = crate::observer::Bits::repeat(true, goal_count);
        all.set_uninitialized(false);
        let words = all.as_raw_slice().len();
        let mut search = Exact {
            reset_cost,
            estimate,
            pairs: Vec::new(),
            lacking: Vec::new(),
            words,
            best_at: Vec::new(),
            open: BinaryHeap::new(),
            to_beat,
            effort: 0,
        };
        search.offer(Pair { node: ROOT, cost: reset_cost, origin: None, is_dominated: false }, all.as_raw_slice());
        search
    }

    pub fn bytes(&self) -> usize {
        self.pairs.len() * (size_of::<Pair>() + 32 + 8 * self.words)
    }

    fn lacking(&self, pair: u32) -> &[u64] {
        &self.lacking[pair as usize * self.words..][..self.words]
    }

    pub fn run(&mut self, graph: &mut Graph, goes_on: impl Fn(&Self, &Graph) -> bool) -> Result<Outcome> {
        while let Some((Reverse(total), cost, number)) = self.open.pop() {
            let Pair { node, is_dominated, .. } = self.pairs[number as usize];
            let lacking = self.lacking(number).to_vec();
            if lacking.iter().all(|&word| word == 0) {
                return Ok(Outcome::Cheapest(self.tour_to(number)));
            } else if !goes_on(self, graph) {
                return Ok(Outcome::Bound(total));
            } else if is_dominated {
                continue;
            }
            graph.expand(node)?;
            let network = &graph.network;
            let mut after = lacking.clone();
            for &arc in network.leaving(node) {
                after.copy_from_slice(&lacking);
                network.goals(arc).iter().for_each(|goal| after[goal.index() / 64] &= !(1 << (goal.index() % 64)));
                let (node, cost) = (network.arcs[arc].to, cost + u64::from(network.arcs[arc].cost));
                self.offer(Pair { node, cost, origin: Some((number, Some(arc))), is_dominated: false }, &after);
            }
            self.offer(
                Pair { node: ROOT, cost: cost + self.reset_cost, origin: Some((number, None)), is_dominated: false },
                &lacking,
            );
        }
        Ok(Outcome::Bound(self.to_beat))
    }

    fn offer(&mut self, pair: Pair, lacking: &[u64]) {
        self.effort += 16 + lacking.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
        let total = pair.cost + self.estimate.map_or(0, |estimate| estimate.at(pair.node, goals_in(lacking)));
        if total >= self.to_beat {
            return;
        }
        if self.best_at.len() <= pair.node.index() {
            self.best_at.resize(pair.node.index() + 1, Vec::new());
        }
        self.effort += 2 * self.best_at[pair.node].len() as u64;
        let dominates =
            |&other: &u32| self.pairs[other as usize].cost <= pair.cost && is_subset(self.lacking(other), lacking);
        if self.best_at[pair.node].iter().rev().any(dominates) {
            return;
        }
        let mut rivals = std::mem::take(&mut self.best_at[pair.node]);
        rivals.retain(|&other| {
            let is_dominated = pair.cost <= self.pairs[other as usize].cost && is_subset(lacking, self.lacking(other));
            self.pairs[other as usize].is_dominated = is_dominated;
            !is_dominated
        });
        let number = self.pairs.len() as u32;
        rivals.push(number);
        self.best_at[pair.node] = rivals;
        self.open.push((Reverse(total), pair.cost, number));
        self.lacking.extend(lacking);
        self.pairs.push(pair);
    }

    fn tour_to(&self, last: u32) -> Tour {
        let origins =
            std::iter::successors(self.pairs[last as usize].origin, |&(before, _)| self.pairs[before as usize].origin);
        let mut moves: Vec<Option<ArcId>> = origins.map(|(_, arc)| arc).collect();
        moves.reverse();
        Tour { tests: moves.split(Option::is_none).map(|test| test.iter().flatten().copied().collect()).collect() }
    }
}
