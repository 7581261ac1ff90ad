//! The admissible heuristic of the exact search: a lower bound on the cost of the goals left. It needs the whole graph.

use index_vec::{IndexSlice, IndexVec, index_vec};

use super::effort::Effort;
use super::network::{ArcId, Goal, Network, NodeId, ROOT};
use super::paths::{Frontier, UNREACHED};

const MOST_DISTANCES: usize = 50_000_000;
/// Rounding errors in a sum of shares must not push it past a whole number.
const ROUNDING: f64 = 1e-6;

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
