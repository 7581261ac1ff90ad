//! The graph on which suites are walks. A node is a state with the observer's live tokens, so that what an arc covers
//! does not depend on the way there. Nodes are expanded on demand, as the whole may be far too large.

use std::ops::Range;

use smallvec::SmallVec;

use crate::base::error::{Error, Result};
use crate::base::ids::index_type;
use crate::base::{OrderedSet, Set};
use crate::observer::Observer;
use crate::observer::follower::{Advanced, Follower};
use crate::observer::tokens::{ItemId, TokenSet};
use crate::semantics::clocks::stay::Purpose;
use crate::semantics::layout::State;
use crate::semantics::step::{self, Choice, Step};
use crate::semantics::walker::{Situation, Walker};
use crate::semantics::{Semantics, story};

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
    choice: u32,
    goals: Range<u32>,
}

#[derive(Default)]
struct Links {
    leaving: Vec<ArcId>,
    expanded: bool,
    first_arrival: Option<ArcId>,
}

/// The nodes and arcs known so far.
#[derive(Default)]
pub struct Network {
    pub arcs: Vec<Arc>,
    links: Vec<Links>,
    arc_goals: Vec<Goal>,
    pub goal_count: usize,
}

impl Network {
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

    fn add_arc(&mut self, from: NodeId, to: NodeId, cost: u32, choice: u32, goals: &[Goal]) -> ArcId {
        let (id, first_goal) = (self.arcs.len().into(), self.arc_goals.len() as u32);
        self.arc_goals.extend(goals);
        self.arcs.push(Arc { from, to, cost, choice, goals: first_goal..self.arc_goals.len() as u32 });
        self.links[from].leaving.push(id);
        if to != ROOT {
            self.links[to].first_arrival.get_or_insert(id);
        }
        id
    }
}

pub struct Graph<'a> {
    pub network: Network,
    walker: Walker<'a>,
    follower: Follower<'a>,
    goals: OrderedSet<ItemId>,
    /// By block: the tokens that can lead to a goal. Others would only multiply the nodes.
    useful: Vec<u64>,
    nodes: OrderedSet<(Situation, TokenSet)>,
    choices: OrderedSet<Choice>,
    expanded_nodes: usize,
    node_bytes: usize,
    /// The steps computed so far: the measure of effort.
    pub steps_computed: u64,
}

type Goals = SmallVec<[Goal; 4]>;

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
            network: Network { goal_count: goals.len(), ..Network::default() },
            walker: Walker::new(semantics, Purpose::Reaching),
            follower,
            goals,
            useful: useful.into_vec(),
            nodes: OrderedSet::default(),
            choices: OrderedSet::default(),
            expanded_nodes: 0,
            node_bytes: 0,
            steps_computed: 0,
        };
        let first = graph.walker.first()?;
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

    pub fn is_expanded(&self, node: NodeId) -> bool {
        self.network.links[node].expanded
    }

    pub fn bytes(&self) -> usize {
        self.node_bytes + self.network.arcs.len() * 48
    }

    pub fn state(&self, node: NodeId) -> &State {
        &self.nodes[node.index()].0.state
    }

    pub fn node(&mut self, situation: Situation, tokens: &TokenSet) -> NodeId {
        let mut kept = TokenSet::default();
        for &(block, bits) in tokens.blocks() {
            kept.add(block, self.useful.get(block as usize).map_or(bits, |useful| bits & useful));
        }
        let bytes = 200 + 8 * (situation.state.len() + situation.zone.words().len());
        let (index, is_new) = self.nodes.insert_full((situation, kept));
        if is_new {
            self.node_bytes += bytes;
            self.network.links.push(Links::default());
        }
        index.into()
    }

    /// Where `step` leads from `node`, what it costs and what it covers.
    fn follow(&mut self, node: NodeId, step: &Step, arrived: Situation) -> Result<(NodeId, u32, Goals)> {
        // A step with a zone, or in a wide state, costs as much as several without.
        self.steps_computed += 1 + (arrived.zone.words().len().div_ceil(64) + arrived.state.len() / 2) as u64;
        let (Situation { state, .. }, tokens) = &self.nodes[node.index()];
        let Advanced { tokens, items } = self.follower.advance(tokens, state, step)?;
        let goals = items.iter().filter_map(|item| self.goals.get_index_of(item)).map(Goal::from).collect();
        Ok((self.node(arrived, &tokens), step::cost(&self.walker.stepper.semantics.model, &step.choice), goals))
    }

    /// Adds all arcs that leave `node`. Of steps that differ in nothing that matters here, the first is kept.
    pub fn expand(&mut self, node: NodeId) -> Result<()> {
        if self.is_expanded(node) {
            return Ok(());
        }
        self.add_all_arcs(node).map_err(|error| self.with_trace(error, node))?;
        self.network.links[node].expanded = true;
        self.expanded_nodes += 1;
        Ok(())
    }

    fn add_all_arcs(&mut self, node: NodeId) -> Result<()> {
        let network = &self.network;
        let describe = |&arc: &ArcId| (network.arcs[arc].to, network.arcs[arc].cost, network.goals(arc).into());
        let mut known: Set<(NodeId, u32, Goals)> = network.leaving(node).iter().map(describe).collect();
        let situation = self.nodes[node.index()].0.clone();
        self.walker.stepper.check_invariant(&situation.state)?;
        self.steps_computed += 1;
        for (step, arrived) in self.walker.steps(&situation)? {
            let (to, cost, goals) = self.follow(node, &step, arrived)?;
            if (to != node || !goals.is_empty()) && known.insert((to, cost, goals.clone())) {
                let choice = self.choices.insert_full(step.choice).0 as u32;
                self.network.add_arc(node, to, cost, choice, &goals);
            }
        }
        Ok(())
    }

    /// Expands nodes in the order of their discovery until all are, or `goes_on` says no.
    pub fn expand_all(&mut self, goes_on: impl Fn(&Self) -> bool) -> Result<()> {
        let mut next = 0;
        while next < self.nodes.len() && goes_on(self) {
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
            let known = self.network.leaving(node).iter().copied().find(|&arc| self.choice(arc) == choice);
            let arc = known.map_or_else(|| self.add_step(node, choice), Ok)?;
            arcs.push(arc);
            node = self.network.arcs[arc].to;
        }
        Ok(arcs)
    }

    fn add_step(&mut self, node: NodeId, choice: &Choice) -> Result<ArcId> {
        let step = self.walker.take(&self.nodes[node.index()].0, choice)?;
        let (step, arrived) = step.ok_or_else(|| Error::new("internal error: a witness is no path of the model"))?;
        let (to, cost, goals) = self.follow(node, &step, arrived)?;
        let network = &self.network;
        let is_twin =
            |&arc: &ArcId| (network.arcs[arc].to, network.arcs[arc].cost, network.goals(arc)) == (to, cost, &goals[..]);
        if let Some(twin) = network.leaving(node).iter().copied().find(is_twin) {
            return Ok(twin);
        }
        let choice = self.choices.insert_full(step.choice).0 as u32;
        Ok(self.network.add_arc(node, to, cost, choice, &goals))
    }

    /// A search that stopped early may leave model errors for this graph to meet.
    fn with_trace(&self, error: Error, node: NodeId) -> Error {
        let arrival = |node: NodeId| self.network.links[node].first_arrival;
        let arcs = std::iter::successors(arrival(node), |&arc| arrival(self.network.arcs[arc].from));
        let mut path: Vec<Choice> = arcs.map(|arc| self.choice(arc).clone()).collect();
        path.reverse();
        story::with_trace(error, self.walker.stepper.semantics, "a trace", &path)
    }
}
