//! The bare nodes and arcs of the graph, with the arcs' costs and goals: all that choosing a tour needs.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};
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
    /// 0 or 1.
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

#[derive(Default)]
struct Links {
    leaving: Vec<ArcId>,
    first_arrival: Option<ArcId>,
}

/// The nodes and arcs known so far.
#[derive(Default)]
pub struct Network {
    pub arcs: IndexVec<ArcId, Arc>,
    links: IndexVec<NodeId, Links>,
    arc_goals: Vec<Goal>,
    pub goal_count: usize,
}

impl Network {
    pub(super) fn new(goal_count: usize) -> Self {
        Network { goal_count, ..Network::default() }
    }

    pub fn node_count(&self) -> usize {
        self.links.len()
    }

    pub fn leaving(&self, node: NodeId) -> &[ArcId] {
        &self.links[node].leaving
    }

    pub fn goals(&self, arc: ArcId) -> &[Goal] {
        let Range { start, end } = self.arcs[arc].goals;
        &self.arc_goals[start as usize..end as usize]
    }

    pub fn arc_ids(&self) -> impl Iterator<Item = ArcId> + use<> {
        (0..self.arcs.len()).map(ArcId::from)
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
        let counts = self.goal_counts(self.arc_ids());
        self.arc_ids().filter(|&arc| self.goals(arc).iter().any(|&goal| counts[goal] == 1)).collect()
    }

    /// The arcs by which `node` was first found.
    pub(super) fn first_path_to(&self, node: NodeId) -> Vec<ArcId> {
        let arrival = |node: NodeId| self.links[node].first_arrival;
        let mut path: Vec<ArcId> = std::iter::successors(arrival(node), |&arc| arrival(self.arcs[arc].from)).collect();
        path.reverse();
        path
    }

    pub(super) fn outcome(&self, arc: ArcId) -> Outcome {
        Outcome { to: self.arcs[arc].to, cost: self.arcs[arc].cost, goals: self.goals(arc).into() }
    }

    pub(super) fn find_arc(&self, from: NodeId, outcome: &Outcome) -> Option<ArcId> {
        self.leaving(from).iter().copied().find(|&arc| {
            let Arc { to, cost, .. } = self.arcs[arc];
            to == outcome.to && cost == outcome.cost && *self.goals(arc) == *outcome.goals
        })
    }

    pub(super) fn add_node(&mut self) {
        self.links.push(Links::default());
    }

    pub(super) fn add_arc(&mut self, from: NodeId, choice: u32, outcome: &Outcome) -> ArcId {
        let Outcome { to, cost, ref goals } = *outcome;
        let id = ArcId::from(self.arcs.len());
        let first_goal = self.arc_goals.len() as u32;
        self.arc_goals.extend(goals);
        self.arcs.push(Arc { from, to, cost, choice, goals: first_goal..self.arc_goals.len() as u32 });

        self.links[from].leaving.push(id);
        if to != ROOT {
            self.links[to].first_arrival.get_or_insert(id);
        }
        id
    }
}
