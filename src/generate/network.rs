//! The bare nodes and arcs of the graph, with the costs and goals of the arcs, and the walks and shortest paths on
//! them.

use std::collections::VecDeque;
use std::ops::Range;

use index_vec::{IndexSlice, IndexVec, index_vec};
use smallvec::SmallVec;

use crate::base::ids::index_type;

index_type!(NodeId);
index_type!(ArcId);
index_type!(
    /// An item that the suite must cover, numbered without gaps.
    Goal
);

/// Where every test begins.
pub const ROOT: NodeId = NodeId(0);

pub struct Arc {
    pub from: NodeId,
    pub to: NodeId,
    /// 0 for a hidden step, otherwise 1.
    pub cost: u32,
    /// The number by which the graph knows its step.
    pub(super) choice: u32,
    goals: Range<u32>,
}

/// All that matters about a step from a given node.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Outcome {
    pub to: NodeId,
    pub cost: u32,
    pub goals: SmallVec<[Goal; 4]>,
}

/// The nodes and arcs known so far.
pub struct Network {
    pub arcs: IndexVec<ArcId, Arc>,
    leaving: IndexVec<NodeId, Vec<ArcId>>,
    arc_goals: Vec<Goal>,
    pub goal_count: usize,
}

impl Network {
    pub(super) fn new(goal_count: usize) -> Self {
        Network { arcs: IndexVec::new(), leaving: index_vec![Vec::new()], arc_goals: Vec::new(), goal_count }
    }

    pub fn node_count(&self) -> usize {
        self.leaving.len()
    }

    pub fn leaving(&self, node: NodeId) -> &[ArcId] {
        &self.leaving[node]
    }

    pub fn goals(&self, arc: ArcId) -> &[Goal] {
        let Range { start, end } = self.arcs[arc].goals;
        &self.arc_goals[start as usize..end as usize]
    }

    /// For each goal, how many of `arcs` cover it.
    pub(super) fn goal_counts(&self, arcs: impl Iterator<Item = ArcId>) -> IndexVec<Goal, u32> {
        let mut counts: IndexVec<Goal, _> = index_vec![0; self.goal_count];
        for &goal in arcs.flat_map(|arc| self.goals(arc)) {
            counts[goal] += 1;
        }
        counts
    }

    /// The arcs that are the only ones to cover some goal.
    pub(super) fn sole_arcs(&self) -> Vec<ArcId> {
        let counts = self.goal_counts(self.arcs.indices());
        self.arcs.indices().filter(|&arc| self.goals(arc).iter().any(|&goal| counts[goal] == 1)).collect()
    }

    pub(super) fn outcome(&self, arc: ArcId) -> Outcome {
        Outcome { to: self.arcs[arc].to, cost: self.arcs[arc].cost, goals: self.goals(arc).into() }
    }

    pub(super) fn find_arc(&self, from: NodeId, outcome: &Outcome) -> Option<ArcId> {
        self.leaving(from).iter().copied().find(|&arc| self.arcs[arc].to == outcome.to && self.outcome(arc) == *outcome)
    }

    pub(super) fn add_node(&mut self) {
        self.leaving.push(Vec::new());
    }

    pub(super) fn add_arc(&mut self, from: NodeId, choice: u32, outcome: &Outcome) -> ArcId {
        let Outcome { to, cost, ref goals } = *outcome;
        let first_goal = self.arc_goals.len() as u32;
        self.arc_goals.extend(goals);
        self.leaving[from].push(self.arcs.next_idx());
        self.arcs.push(Arc { from, to, cost, choice, goals: first_goal..self.arc_goals.len() as u32 })
    }
}

/// A suite as walks from the root.
#[derive(Clone, Debug, Default)]
pub struct Tour {
    pub tests: Vec<Vec<ArcId>>,
}

impl Tour {
    pub fn arcs(&self) -> impl DoubleEndedIterator<Item = ArcId> + Clone {
        self.tests.iter().flatten().copied()
    }

    pub fn cost(&self, network: &Network, reset_cost: u64) -> u64 {
        self.arcs().map(|arc| u64::from(network.arcs[arc].cost)).sum::<u64>() + reset_cost * self.tests.len() as u64
    }

    pub fn covers_all(&self, network: &Network) -> bool {
        network.goal_counts(self.arcs()).iter().all(|&count| count > 0)
    }

    /// Cuts from each test the last steps that cover nothing of their own, and drops the tests that this empties.
    pub fn trim(&mut self, network: &Network) {
        let mut counts = network.goal_counts(self.arcs());
        for test in &mut self.tests {
            while test.pop_if(|arc| release(network, *arc, &mut counts)).is_some() {}
        }
        self.tests.retain(|test| !test.is_empty());
    }

    /// A minimal set of the tour's arcs that covers all it covers. Arcs that `order` puts early are the first to be
    /// dropped.
    pub fn essential_arcs(&self, network: &Network, order: impl FnOnce(&mut [ArcId])) -> Vec<ArcId> {
        let mut counts = network.goal_counts(self.arcs());
        let mut arcs: Vec<ArcId> = self.arcs().collect();
        order(&mut arcs);
        arcs.retain(|&arc| !release(network, arc, &mut counts));
        arcs
    }
}

/// Takes one use of `arc` out of `counts`, unless that would leave a goal uncovered.
fn release(network: &Network, arc: ArcId, counts: &mut IndexSlice<Goal, [u32]>) -> bool {
    let is_spare = network.goals(arc).iter().all(|&goal| counts[goal] > 1);
    if is_spare {
        for goal in network.goals(arc) {
            counts[goal.index()] -= 1;
        }
    }
    is_spare
}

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
