//! Shortest paths where every arc costs 0 or 1.

use std::collections::VecDeque;

use index_vec::IndexVec;

use super::network::{ArcId, Network, NodeId};

pub const UNREACHED: u32 = u32::MAX;

/// The queue of a 0-1 breadth-first search, which hands out nodes in the order of their distance.
#[derive(Default)]
pub struct Frontier {
    distance: IndexVec<NodeId, u32>,
    arrival: IndexVec<NodeId, Option<ArcId>>,
    reached: Vec<NodeId>,
    queue: VecDeque<(NodeId, u32)>,
}

impl Frontier {
    /// Begins again, at a cost that depends on the last search and not on the size of the graph.
    pub fn restart(&mut self, sources: impl IntoIterator<Item = NodeId>) {
        for node in self.reached.drain(..) {
            self.distance[node] = UNREACHED;
        }
        self.queue.clear();
        for source in sources {
            self.reach(source, 0, None);
        }
    }

    pub fn distance(&self, node: NodeId) -> u32 {
        self.distance.get(node.index()).copied().unwrap_or(UNREACHED)
    }

    /// Queues `node` if this way to it is shorter. `distance` must be that of the node last handed out, or one more.
    pub fn reach(&mut self, node: NodeId, distance: u32, arrival: Option<ArcId>) {
        if distance >= self.distance(node) {
            return;
        }
        if self.distance.len() <= node.index() {
            self.distance.resize(node.index() + 1, UNREACHED);
            self.arrival.resize(node.index() + 1, None);
        }

        self.distance[node] = distance;
        self.arrival[node] = arrival;
        self.reached.push(node);
        match self.queue.back() {
            Some(&(_, farthest)) if distance < farthest => self.queue.push_front((node, distance)),
            _ => self.queue.push_back((node, distance)),
        }
    }

    /// The nearest waiting node, with its distance. Entries of nodes that a shorter way has reached since are skipped.
    pub fn nearest(&mut self) -> Option<(NodeId, u32)> {
        std::iter::from_fn(|| self.queue.pop_front()).find(|&(node, distance)| self.distance[node] == distance)
    }

    pub fn arcs_back_from<'a>(&'a self, network: &'a Network, node: NodeId) -> impl Iterator<Item = ArcId> + 'a {
        std::iter::successors(self.arrival[node], |&arc| self.arrival[network.arcs[arc].from])
    }

    /// The path to `last`, and `last` itself.
    pub fn path_through(&self, network: &Network, last: ArcId) -> Vec<ArcId> {
        let mut path = vec![last];
        path.extend(self.arcs_back_from(network, network.arcs[last].from));
        path.reverse();
        path
    }
}

/// The shortest paths from some sources to every node.
pub struct ShortestPaths {
    /// The finished search, which has each node's distance and path.
    pub frontier: Frontier,
    pub nearest_first: Vec<NodeId>,
}

impl ShortestPaths {
    pub fn new(network: &Network, sources: impl IntoIterator<Item = NodeId>) -> Self {
        let (mut frontier, mut nearest_first) = (Frontier::default(), Vec::new());
        frontier.restart(sources);
        while let Some((node, distance)) = frontier.nearest() {
            nearest_first.push(node);
            for &arc in network.leaving(node) {
                frontier.reach(network.arcs[arc].to, distance + network.arcs[arc].cost, Some(arc));
            }
        }
        ShortestPaths { frontier, nearest_first }
    }
}
