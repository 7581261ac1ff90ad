//! The graph on which suites are walks: model × observer, with its arcs stored and its tokens pruned to those that lead
//! to a goal. Nodes are expanded on demand, as the whole may be far too large.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

pub use super::network::{ArcId, Goal, NodeId};
use super::network::{Frontier, Network, Outcome, ROOT};
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};
use crate::base::{OrderedSet, Set};
use crate::criteria::Observer;
use crate::criteria::product::{Aims, Observed, Position};
use crate::criteria::tokens::{ItemId, TokenSet};
use crate::engines::search::sequential::Search;
use crate::semantics::layout::State;
use crate::semantics::step::{self, Choice};
use crate::semantics::transition_system::TransitionSystem;
use crate::semantics::zone_graph::ZoneState;
use crate::semantics::{Semantics, story};

/// An estimate of the memory that an arc takes.
const ARC_BYTES: usize = 48;

pub struct Graph<'a> {
    pub network: Network,
    /// Of the search for the nearest wanted arc. Its user restarts it, calls `nearest`, and follows the arcs it wants.
    pub frontier: Frontier,
    product: Observed<'a>,
    /// Holds the nodes, each with the arc that first reached it.
    search: Search<Observed<'a>, ArcId>,
    goals: OrderedSet<ItemId>,
    choices: OrderedSet<Choice>,
    is_expanded: IndexVec<NodeId, bool>,
    /// The steps of the model that have been computed, each weighted by its size.
    pub steps_computed: u64,
}

impl<'a> Graph<'a> {
    /// The goals are those of `items` that the start of every test does not cover already. Once `budget` has ended the
    /// work on a node, no more are expanded.
    pub fn new(semantics: &'a Semantics, observer: &'a Observer, items: &[ItemId], budget: &Budget) -> Result<Self> {
        let mut product = Observed::model(semantics, observer);
        let covered = product.follower.begin()?.items;
        let goals = OrderedSet::from_iter(items.iter().copied().filter(|item| covered.binary_search(item).is_err()));
        product.aims = Some(Aims::new(observer, goals.iter().copied().collect()));
        let first = product.initial()?;

        Ok(Graph {
            network: Network::new(goals.len()),
            frontier: Frontier::default(),
            search: Search::new(product.pruned(first), budget, u64::MAX),
            product,
            goals,
            choices: OrderedSet::default(),
            is_expanded: index_vec![false],
            steps_computed: 0,
        })
    }

    pub fn item(&self, goal: Goal) -> ItemId {
        self.goals[goal.index()]
    }

    pub fn choice(&self, arc: ArcId) -> &Choice {
        &self.choices[self.network.arcs[arc].choice as usize]
    }

    /// Whether every node has all of its arcs.
    pub fn is_complete(&self) -> bool {
        !self.is_expanded.contains(&false)
    }

    pub fn cut(&self) -> Option<Cut> {
        self.search.cut
    }

    pub fn bytes(&self) -> usize {
        self.search.bytes + self.network.arcs.len() * ARC_BYTES
    }

    pub fn state(&self, node: NodeId) -> &State {
        &self.search.state(node.index()).state.state
    }

    pub(super) fn tokens(&self, node: NodeId) -> &TokenSet {
        &self.search.state(node.index()).tokens
    }

    /// Those of `tokens` that may lead to a goal.
    pub(super) fn useful_part(&self, tokens: &TokenSet) -> TokenSet {
        self.product.aims.as_ref().expect("the goals are its aims").useful_part(tokens)
    }

    pub(super) fn goals_among(&self, items: &[ItemId]) -> SmallVec<[Goal; 4]> {
        items.iter().filter_map(|item| self.goals.get_index_of(item)).map(Goal::from).collect()
    }

    /// The node for `position`, which is added if it is new. It is then reached by the next arc, `from` that node.
    pub fn node(&mut self, position: Position<ZoneState>, from: Option<NodeId>) -> NodeId {
        let arrival = from.map(|from| (from.index(), self.network.arcs.next_idx()));
        let node = self.search.store(self.product.pruned(position), arrival);
        if node == self.network.node_count() {
            self.network.add_node();
            self.is_expanded.push(false);
        }
        node.into()
    }

    fn outcome(&mut self, from: NodeId, choice: &Choice, items: &[ItemId], target: Position<ZoneState>) -> Outcome {
        self.steps_computed += weight_of_step_to(&target.state);
        Outcome {
            to: self.node(target, Some(from)),
            cost: step::cost(&self.product.system.stepper.semantics.model, choice),
            goals: self.goals_among(items),
        }
    }

    fn add_arc(&mut self, from: NodeId, choice: Choice, outcome: &Outcome) -> ArcId {
        let (choice, _) = self.choices.insert_full(choice);
        self.network.add_arc(from, choice as u32, outcome)
    }

    /// Adds all arcs that leave `node`, unless there is a `cut`. Of steps with the same outcome, the first is kept.
    pub fn expand(&mut self, node: NodeId) -> Result<()> {
        if self.is_expanded[node] || self.cut().is_some() {
            return Ok(());
        }
        let invariant = self.product.system.check_invariant(&self.search.state(node.index()).state.state);
        let steps = invariant.and_then(|()| self.search.expand(&mut self.product, node.index()));
        self.steps_computed += 1;

        let mut known: Set<Outcome> = self.network.leaving(node).iter().map(|&arc| self.network.outcome(arc)).collect();
        for ((step, items), target) in steps.map_err(|error| self.with_trace(error, node))? {
            let outcome = self.outcome(node, &step.choice, &items, target);
            let is_idle = outcome.to == node && outcome.goals.is_empty();
            if !is_idle && known.insert(outcome.clone()) {
                self.add_arc(node, step.choice, &outcome);
            }
        }
        self.is_expanded[node] = self.cut().is_none();
        Ok(())
    }

    /// The frontier's nearest node with its distance, if that is below `horizon`. The node is expanded first, as long as
    /// `steps_computed` is below `growth_ends`. After that, the search keeps to the known arcs.
    #[inline]
    pub fn nearest(&mut self, horizon: u64, growth_ends: u64) -> Result<Option<(NodeId, u32)>> {
        let nearest = self.frontier.nearest().filter(|&(_, distance)| u64::from(distance) < horizon);
        if let Some((node, _)) = nearest.filter(|_| self.steps_computed < growth_ends) {
            self.expand(node)?;
        }
        Ok(nearest)
    }

    /// Expands nodes in the order of their discovery until all are, or `goes_on` says no.
    pub fn expand_all(&mut self, goes_on: impl Fn(&Self) -> bool) -> Result<()> {
        let mut next = 0;
        while next < self.network.node_count() && self.cut().is_none() && goes_on(self) {
            self.expand(next.into())?;
            next += 1;
        }
        Ok(())
    }

    /// Adds the arcs of a path from the root that the model is known to allow.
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
        let from = self.search.state(node.index());
        let taken = self.product.system.take(&from.state, choice)?;
        let (step, target) = taken.ok_or_else(|| Error::internal("a witness is no path of the model"))?;
        let (items, target) = self.product.advance(from, &step, target)?;
        let outcome = self.outcome(node, &step.choice, &items, target);
        Ok(self.network.find_arc(node, &outcome).unwrap_or_else(|| self.add_arc(node, step.choice, &outcome)))
    }

    pub(super) fn path(&self, arcs: &[ArcId]) -> Vec<Choice> {
        arcs.iter().map(|&arc| self.choice(arc).clone()).collect()
    }

    /// A search that stopped early may leave model errors for this graph to meet.
    fn with_trace(&self, error: Error, node: NodeId) -> Error {
        let path = self.path(&self.search.path_to(node.index()));
        story::with_trace(error, self.product.system.stepper.semantics, "a trace", &path)
    }
}

/// A step with a zone, or in a wide state, takes as long as several without.
fn weight_of_step_to(arrived: &ZoneState) -> u64 {
    const BOUNDS_PER_STEP: usize = 64;
    const STATE_WORDS_PER_STEP: usize = 2;
    (1 + arrived.zone.words().len().div_ceil(BOUNDS_PER_STEP) + arrived.state.len() / STATE_WORDS_PER_STEP) as u64
}
