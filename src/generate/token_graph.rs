//! Chooses tests where the model is small but its product with the observer is not, as with `def-use`.
//!
//! Tokens move independently. So a shortest path to a new goal is a path of one token, and can be found among the pairs
//! of a state and a single token. Those are far fewer than the pairs of a state and a set of tokens.

use std::ops::Range;

use super::graph::Graph;
use super::greedy::Uncovered;
use super::nearest::Nearest;
use super::network::{Network, NodeId, Outcome, ROOT, Tour};
use super::shortest::Request;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, OrderedSet, Set};
use crate::criteria::follower::Follower;
use crate::criteria::tokens::{LiveId, TokenSet};
use crate::semantics::layout::State;
use crate::semantics::step::{Choice, Step};
use crate::semantics::stepper::Stepper;

/// The search for paths may look at each arc this many times.
const MOST_PASSES: u64 = 200;
/// An estimate of the memory that an arc takes.
const ARC_BYTES: usize = 48;
/// The first node stands for no pair. Only the arcs that lead to it have goals.
const ACCEPTED: NodeId = NodeId(0);

pub struct TokenGraph {
    /// Each arc costs 1, and its choice is a position in `steps`.
    network: Network,
    /// The nodes after the first, each with a position in `states`.
    pairs: OrderedSet<(usize, LiveId)>,
    /// Each state, with its part of `steps` once that is known.
    states: OrderedMap<State, Option<Range<usize>>>,
    /// Each step, with the position of its target.
    steps: Vec<(Step, usize)>,
}

impl TokenGraph {
    /// For the goals of `graph`, whose model must have no clocks. `None` if that takes over `most_moves` moves of a
    /// token, or more than the budget.
    pub fn new(request: &Request, graph: &Graph, most_moves: u64) -> Result<Option<Self>> {
        let (semantics, budget) = (request.semantics, request.budget);
        let mut stepper = Stepper::new(semantics);
        let mut follower = Follower::new(&request.analysis.problem.observer, semantics);
        let (pairs, states, steps) = Default::default();
        let mut built = TokenGraph { network: Network::new(graph.network.goal_count), pairs, states, steps };
        built.states.insert(graph.state(ROOT).clone(), None);
        graph.tokens(ROOT).iter().for_each(|token| _ = built.node(0, token));

        let (mut node, mut moves) = (ACCEPTED, 0);
        while let Some(&(state, token)) = built.pairs.get_index(node.index()) {
            if moves > most_moves || budget.cut(ARC_BYTES * built.network.arcs.len()).is_some() {
                return Ok(None);
            }
            node = NodeId(node.0 + 1);
            // The analysis has ended before this model error. The graph reports it with a trace, if a test meets it.
            let Ok(steps) = built.steps_from(&mut stepper, state) else { return Ok(None) };
            moves += steps.len() as u64;
            for position in steps {
                let ((step, target), (before, _)) = (&built.steps[position], built.state(state));
                let (target, after) = (*target, follower.advance(&TokenSet::of(token), before, step)?);
                let accepted = Outcome { to: ACCEPTED, cost: 1, goals: graph.goals_among(&after.items) };
                if !accepted.goals.is_empty() {
                    built.network.add_arc(node, position as u32, &accepted);
                }
                for token in graph.useful_part(&after.tokens).iter() {
                    let moved = Outcome { to: built.node(target, token), cost: 1, goals: Default::default() };
                    built.network.add_arc(node, position as u32, &moved);
                }
            }
        }
        Ok(Some(built))
    }

    fn state(&self, position: usize) -> (&State, &Option<Range<usize>>) {
        self.states.get_index(position).expect("states are only added")
    }

    fn node(&mut self, state: usize, token: LiveId) -> NodeId {
        let (position, is_new) = self.pairs.insert_full((state, token));
        if is_new {
            self.network.add_node();
        }
        NodeId::from(position + 1)
    }

    /// Of steps that no observer can tell apart, the first is kept.
    fn steps_from(&mut self, stepper: &mut Stepper, state: usize) -> Result<Range<usize>> {
        let (source, known) = self.state(state);
        if let Some(steps) = known {
            return Ok(steps.clone());
        }
        let (first, mut seen) = (self.steps.len(), Set::default());
        for step in stepper.steps(source)? {
            let entry = self.states.entry(step.target.clone());
            let target = entry.index();
            entry.or_default();
            if seen.insert((target, step.effects.clone())) {
                self.steps.push((step, target));
            }
        }
        self.states[state] = Some(first..self.steps.len());
        Ok(first..self.steps.len())
    }

    /// The nodes of the tokens at a node of `graph`.
    fn nodes_at(&self, graph: &Graph, node: NodeId) -> Vec<NodeId> {
        let state = self.states.get_index_of(graph.state(node));
        let pairs = graph.tokens(node).iter().filter_map(|token| self.pairs.get_index_of(&(state?, token)));
        pairs.map(|position| NodeId::from(position + 1)).collect()
    }

    /// A tour in `graph` that always goes on to the nearest new goal, by a reset where that is nearer. It comes with the
    /// limit that has cut it short, if one has. `None` if the effort runs out.
    pub fn tour(&self, request: &Request, graph: &mut Graph, budget: &Budget) -> Result<Option<(Tour, Option<Cut>)>> {
        let mut nearest = Nearest::new(&self.network, MOST_PASSES * self.network.arcs.len() as u64);
        let mut uncovered = Uncovered::all(self.network.goal_count);
        let (mut tour, mut test, mut end, mut steps) = (Tour::default(), Vec::new(), ROOT, 0);
        let (at_root, mut cut) = (self.nodes_at(graph, ROOT), None);
        while uncovered.count > 0 && cut.is_none() {
            let here = self.nodes_at(graph, end);
            let mut choices = Vec::from_iter(self.most_gainful_step(&here, &uncovered));
            if choices.is_empty() {
                let after_reset = at_root.iter().map(|&node| (node, request.reset_cost));
                let sources = Vec::from_iter(here.iter().map(|&node| (node, 0)).chain(after_reset));
                let is_wanted = |arc| uncovered.gain(&self.network, arc) > 0;
                let Some((source, arcs)) = nearest.path(&sources, is_wanted) else { return Ok(None) };
                if source >= here.len() {
                    tour.tests.push(std::mem::take(&mut test));
                    end = ROOT;
                }
                choices.extend(arcs.into_iter().map(|arc| self.network.arcs[arc].choice));
            }

            let path: Vec<Choice> = choices.iter().map(|&step| self.steps[step as usize].0.choice.clone()).collect();
            let (arcs, count_before) = (graph.add_path_from(end, &path)?, uncovered.count);
            uncovered.cover(&graph.network, arcs.iter().copied());
            if uncovered.count == count_before {
                return Err(Error::internal("the path of a token does not cover its item"));
            }
            end = graph.network.arcs[arcs[arcs.len() - 1]].to;
            steps += arcs.len();
            test.extend(arcs);
            cut = budget.cut(0).or((steps > request.most_steps).then_some(Cut::MemoryLimit));
        }
        tour.tests.push(test);
        Ok(Some((tour, cut.filter(|_| uncovered.count > 0))))
    }

    /// The step by which the tokens at `nodes` together cover most new goals, if any step covers one.
    fn most_gainful_step(&self, nodes: &[NodeId], uncovered: &Uncovered) -> Option<u32> {
        // The tokens share their state, so their steps have consecutive positions.
        let (state, _) = self.pairs[nodes.first()?.index() - 1];
        let steps = self.state(state).1.clone()?;
        let mut gains = vec![0; steps.len()];
        for &arc in nodes.iter().flat_map(|&node| self.network.leaving(node)) {
            gains[self.network.arcs[arc].choice as usize - steps.start] += uncovered.gain(&self.network, arc);
        }
        steps.zip(gains).filter(|&(_, gain)| gain > 0).max_by_key(|&(_, gain)| gain).map(|(step, _)| step as u32)
    }
}
