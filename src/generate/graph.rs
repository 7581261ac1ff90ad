//! The graph on which suites are walks. A node is a state with the observer's live tokens, so that what an arc covers
//! does not depend on the way there. Nodes are expanded on demand, as the whole may be far too large.

use index_vec::IndexVec;

pub use super::network::{ArcId, Goal, NodeId};
use super::network::{Network, Outcome, ROOT};
use crate::base::error::{Error, Result};
use crate::base::stop::{Budget, Cut};
use crate::base::{OrderedSet, Set};
use crate::criteria::Observer;
use crate::criteria::follower::{Advanced, Follower};
use crate::criteria::tokens::{ItemId, TokenSet};
use crate::semantics::layout::State;
use crate::semantics::step::{self, Choice, Step};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};
use crate::semantics::{Semantics, story};

/// Estimates of the memory that each takes, a node's state and zone aside.
const NODE_BYTES: usize = 200;
const ARC_BYTES: usize = 48;

pub struct Graph<'a> {
    pub network: Network,
    zone_graph: ZoneGraph<'a>,
    follower: Follower<'a>,
    goals: OrderedSet<ItemId>,
    /// By block: the tokens that can lead to a goal. Others would only multiply the nodes.
    useful: Vec<u64>,
    nodes: OrderedSet<(ZoneState, TokenSet)>,
    choices: OrderedSet<Choice>,
    /// By node.
    is_expanded: IndexVec<NodeId, bool>,
    expanded_nodes: usize,
    node_bytes: usize,
    /// The steps computed so far: the measure of effort.
    pub steps_computed: u64,
    /// For the steps of one node, which alone may take long.
    pub budget: Budget,
    /// The limit that has ended the work on a node. After that no more are expanded.
    pub cut: Option<Cut>,
}

impl<'a> Graph<'a> {
    /// The goals are those of `items` that the step which begins every test does not cover already.
    pub fn new(semantics: &'a Semantics, observer: &'a Observer, items: &[ItemId]) -> Result<Self> {
        let mut follower = Follower::new(observer, semantics);
        let begun = follower.begin()?;
        let goals: OrderedSet<ItemId> =
            items.iter().copied().filter(|item| begun.items.binary_search(item).is_err()).collect();
        let mut useful = observer.useful_tokens(|item| !goals.contains(&item));
        useful.set_uninitialized(true);

        let mut graph = Graph {
            network: Network::new(goals.len()),
            zone_graph: ZoneGraph::reachability(semantics),
            follower,
            goals,
            useful: useful.into_vec(),
            nodes: OrderedSet::default(),
            choices: OrderedSet::default(),
            is_expanded: IndexVec::new(),
            expanded_nodes: 0,
            node_bytes: 0,
            steps_computed: 0,
            budget: Budget::unlimited(),
            cut: None,
        };
        let first = graph.zone_graph.first()?;
        graph.node(first, &begun.tokens);
        Ok(graph)
    }

    pub fn item(&self, goal: Goal) -> ItemId {
        self.goals[goal.index()]
    }

    pub fn choice(&self, arc: ArcId) -> &Choice {
        &self.choices[self.network.arcs[arc].choice as usize]
    }

    pub fn is_complete(&self) -> bool {
        self.expanded_nodes == self.nodes.len()
    }

    pub fn bytes(&self) -> usize {
        self.node_bytes + self.network.arcs.len() * ARC_BYTES
    }

    pub fn state(&self, node: NodeId) -> &State {
        &self.nodes[node.index()].0.state
    }

    /// The node for `zone_state` with the useful ones of `tokens`, which is added if it is new.
    pub fn node(&mut self, zone_state: ZoneState, tokens: &TokenSet) -> NodeId {
        let mut kept = TokenSet::default();
        for &(block, bits) in tokens.blocks() {
            kept.add(block, self.useful.get(block as usize).map_or(bits, |useful| bits & useful));
        }

        let bytes = NODE_BYTES + size_of::<u64>() * (zone_state.state.len() + zone_state.zone.words().len());
        let (index, is_new) = self.nodes.insert_full((zone_state, kept));
        if is_new {
            self.node_bytes += bytes;
            self.network.add_node();
            self.is_expanded.push(false);
        }
        index.into()
    }

    fn follow(&mut self, node: NodeId, step: &Step, arrived: ZoneState) -> Result<Outcome> {
        self.steps_computed += weight_of_step_to(&arrived);
        let (ZoneState { state, .. }, tokens) = &self.nodes[node.index()];
        let Advanced { tokens, items } = self.follower.advance(tokens, state, step)?;
        Ok(Outcome {
            to: self.node(arrived, &tokens),
            cost: step::cost(&self.zone_graph.stepper.semantics.model, &step.choice),
            goals: items.iter().filter_map(|item| self.goals.get_index_of(item)).map(Goal::from).collect(),
        })
    }

    fn add_arc(&mut self, from: NodeId, choice: Choice, outcome: &Outcome) -> ArcId {
        let (choice, _) = self.choices.insert_full(choice);
        self.network.add_arc(from, choice as u32, outcome)
    }

    /// Adds all arcs that leave `node`. Of steps that differ in nothing that matters here, the first is kept.
    /// If there is a `cut` afterwards, the node may lack its arcs.
    pub fn expand(&mut self, node: NodeId) -> Result<()> {
        if self.is_expanded[node] || self.cut.is_some() {
            return Ok(());
        }
        self.cut = self.add_all_arcs(node).map_err(|error| self.with_trace(error, node))?;
        if self.cut.is_none() {
            self.is_expanded[node] = true;
            self.expanded_nodes += 1;
        }
        Ok(())
    }

    fn add_all_arcs(&mut self, node: NodeId) -> Result<Option<Cut>> {
        let zone_state = self.nodes[node.index()].0.clone();
        self.zone_graph.check_invariant(&zone_state.state)?;
        self.steps_computed += 1;

        let steps = match self.zone_graph.steps_within(&zone_state, &self.budget)? {
            Ok(steps) => steps,
            Err(cut) => return Ok(Some(cut)),
        };
        let mut known: Set<Outcome> = self.network.leaving(node).iter().map(|&arc| self.network.outcome(arc)).collect();
        for (step, arrived) in steps {
            let outcome = self.follow(node, &step, arrived)?;
            let is_idle = outcome.to == node && outcome.goals.is_empty();
            if !is_idle && known.insert(outcome.clone()) {
                self.add_arc(node, step.choice, &outcome);
            }
        }
        Ok(None)
    }

    /// Expands nodes in the order of their discovery until all are, or `goes_on` says no.
    pub fn expand_all(&mut self, goes_on: impl Fn(&Self) -> bool) -> Result<()> {
        let mut next = 0;
        while next < self.nodes.len() && self.cut.is_none() && goes_on(self) {
            self.expand(next.into())?;
            next += 1;
        }
        Ok(())
    }

    /// Adds the arcs of a path that the model is known to allow.
    pub fn add_path(&mut self, path: &[Choice]) -> Result<Vec<ArcId>> {
        self.add_path_from(ROOT, path)
    }

    pub fn add_path_from(&mut self, mut node: NodeId, path: &[Choice]) -> Result<Vec<ArcId>> {
        let mut arcs = Vec::with_capacity(path.len());
        for choice in path {
            let arc = self.add_step(node, choice)?;
            arcs.push(arc);
            node = self.network.arcs[arc].to;
        }
        Ok(arcs)
    }

    /// The arc for `choice`, or one with the same outcome.
    fn add_step(&mut self, node: NodeId, choice: &Choice) -> Result<ArcId> {
        if let Some(&known) = self.network.leaving(node).iter().find(|&&arc| self.choice(arc) == choice) {
            return Ok(known);
        }
        let step = self.zone_graph.take(&self.nodes[node.index()].0, choice)?;
        let (step, arrived) = step.ok_or_else(|| Error::internal("a witness is no path of the model"))?;
        let outcome = self.follow(node, &step, arrived)?;
        Ok(self.network.find_arc(node, &outcome).unwrap_or_else(|| self.add_arc(node, step.choice, &outcome)))
    }

    /// The steps of `arcs`.
    pub(super) fn path(&self, arcs: &[ArcId]) -> Vec<Choice> {
        arcs.iter().map(|&arc| self.choice(arc).clone()).collect()
    }

    /// A search that stopped early may leave model errors for this graph to meet.
    fn with_trace(&self, error: Error, node: NodeId) -> Error {
        let path = self.path(&self.network.first_path_to(node));
        story::with_trace(error, self.zone_graph.stepper.semantics, "a trace", &path)
    }
}

/// A step with a zone, or in a wide state, takes as long as several without.
fn weight_of_step_to(arrived: &ZoneState) -> u64 {
    const BOUNDS_PER_STEP: usize = 64;
    const STATE_WORDS_PER_STEP: usize = 2;
    (1 + arrived.zone.words().len().div_ceil(BOUNDS_PER_STEP) + arrived.state.len() / STATE_WORDS_PER_STEP) as u64
}
