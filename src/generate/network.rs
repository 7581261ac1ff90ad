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
