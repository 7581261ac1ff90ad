//! Completes a tour by going, again and again, to the nearest arc that covers something new.

use std::cmp::Reverse;
use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use rand::Rng;

use super::graph::Graph;
use super::network::{ArcId, Goal, Network, NodeId, ROOT, ShortestPaths, Tour, UNREACHED};
use crate::base::Random;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};
use crate::engines::portfolio::Analysis;

/// Once this many arcs have been looked at, each search gives up soon, so that the time stays in proportion to the
/// goals.
const MOST_ARCS: u64 = 200_000_000;
const ARCS_PER_LATE_SEARCH: u64 = 10_000;
/// One search may grow the graph by this many times its even share of what is left.
const GROWTH_SHARES: u64 = 4;
/// Recovering one step of a witness takes about as long as looking at this many arcs.
const ARCS_PER_WITNESS_STEP: u64 = 100;
/// A goal is shallow if a test reaches it within so many steps, or within as many as there are goals.
const SHALLOW_COST: usize = 200;

/// Which uncovered goal a new test heads for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GoalOrder {
    Nearest,
    /// The farthest from the root, as many near ones lie on the way there.
    Farthest,
    /// The same, but only when all shallow ones are covered. If time runs out, it is then the long tests that are lost,
    /// so the short ones are kept even where the long ones cover the same.
    FarthestOfShallowFirst,
}

/// The cheapest known test that covers a goal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct KnownTest {
    /// The cost of its steps, without the reset.
    cost: u32,
    /// `None` if the graph lacks the test, which is then the analysis's witness.
    last_arc: Option<ArcId>,
}

/// An arc that covers something new. The least cost wins, then the most new goals, then chance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    cost: u32,
    gain: Reverse<usize>,
    tie_breaker: u32,
    arc: ArcId,
}

pub struct Greedy<'g> {
    analysis: &'g Analysis<'g>,
    reset_cost: u64,
    from_root: ShortestPaths,
    known_tests: IndexVec<Goal, KnownTest>,
    nearest_first: Vec<Goal>,
    /// How many more steps of the model may be computed to grow the graph.
    growth: u64,
    /// The arcs looked at so far.
    pub effort: u64,
    /// Beyond this, a tour is left incomplete.
    pub most_effort: u64,
    budget: Budget,
    most_steps: usize,
}

/// The goals that a tour has yet to cover.
pub(super) struct Uncovered {
    is_uncovered: IndexVec<Goal, bool>,
    pub count: usize,
    /// The part of `nearest_first` outside which every goal is covered.
    window: Range<usize>,
}

impl Uncovered {
    pub fn all(count: usize) -> Self {
        Uncovered { is_uncovered: index_vec![true; count], count, window: 0..count }
    }

    pub fn gain(&self, network: &Network, arc: ArcId) -> usize {
        network.goals(arc).iter().filter(|&&goal| self.is_uncovered[goal]).count()
    }

    pub fn cover(&mut self, network: &Network, arcs: impl Iterator<Item = ArcId>) {
        for &goal in arcs.flat_map(|arc| network.goals(arc)) {
            self.count -= usize::from(std::mem::take(&mut self.is_uncovered[goal]));
        }
    }

    /// The uncovered goal that is nearest to the root, or farthest from it.
    fn next(&mut self, nearest_first: &[Goal], shallow_count: usize, order: GoalOrder) -> Option<Goal> {
        let is_uncovered = |position: &usize| self.is_uncovered[nearest_first[*position]];
        let first = self.window.clone().find(is_uncovered)?;
        let last = self.window.clone().rfind(is_uncovered)?;
        self.window = first..last + 1;
        let position = match order {
            GoalOrder::Nearest => first,
            GoalOrder::Farthest => last,
            GoalOrder::FarthestOfShallowFirst => {
                (first..shallow_count.min(last + 1)).rfind(is_uncovered).unwrap_or(last)
            }
        };
        Some(nearest_first[position])
    }
}

impl<'g> Greedy<'g> {
    pub fn new(
        graph: &Graph,
        analysis: &'g Analysis<'g>,
        reset_cost: u64,
        growth: u64,
        budget: Budget,
        most_steps: usize,
    ) -> Self {
        let network = &graph.network;
        let from_root = ShortestPaths::new(network, [ROOT]);
        let mut known_tests: IndexVec<Goal, _> =
            index_vec![KnownTest { cost: UNREACHED, last_arc: None }; network.goal_count];
        for arc in network.arcs.indices() {
            let cost = from_root.frontier.distance(network.arcs[arc].from) + network.arcs[arc].cost;
            for &goal in network.goals(arc) {
                known_tests[goal] = known_tests[goal].min(KnownTest { cost, last_arc: Some(arc) });
            }
        }
        for (goal, test) in known_tests.iter_mut_enumerated().filter(|(_, test)| test.last_arc.is_none()) {
            test.cost = analysis.depth(graph.item(goal));
        }

        let mut nearest_first: Vec<Goal> = (0..network.goal_count).map(Goal::from).collect();
        nearest_first.sort_by_key(|&goal| known_tests[goal].cost);
        Greedy {
            analysis,
            reset_cost,
            from_root,
            known_tests,
            nearest_first,
            growth,
            effort: 0,
            most_effort: u64::MAX,
            budget,
            most_steps,
        }
    }

    /// The cost of the cheapest known test for the dearest goal, the reset aside.
    pub fn greatest_depth(&self) -> u32 {
        self.nearest_first.last().map_or(0, |&goal| self.known_tests[goal].cost)
    }

    fn shallow_count(&self) -> usize {
        let most = SHALLOW_COST.max(self.nearest_first.len());
        self.nearest_first.partition_point(|&goal| self.known_tests[goal].cost as usize <= most)
    }

    pub fn has_deep_goals(&self) -> bool {
        self.shallow_count() < self.nearest_first.len()
    }

    /// Extends the last test of `tour`, and adds more, until every goal is covered. Also gives the limit, if one stops
    /// it.
    pub fn complete(
        &mut self,
        graph: &mut Graph,
        mut tour: Tour,
        order: GoalOrder,
        random: &mut Random,
    ) -> Result<(Tour, Option<Cut>)> {
        let count = graph.network.goal_count;
        let mut uncovered = Uncovered::all(count);
        uncovered.cover(&graph.network, tour.arcs());
        let mut steps = tour.arcs().count();
        self.effort += (count + steps) as u64;

        let mut cut = None;
        let shallow_count = self.shallow_count();
        while let Some(target) = uncovered.next(&self.nearest_first, shallow_count, order) {
            cut = self.budget.cut(0).or((steps > self.most_steps).then_some(Cut::MemoryLimit));
            cut = cut.or((self.effort > self.most_effort).then_some(Cut::EffortLimit));
            if cut.is_some() {
                break;
            }
            let new_test_cost = self.reset_cost + u64::from(self.known_tests[target].cost);
            if let Some(test) = tour.tests.last_mut() {
                let end = test.last().map_or(ROOT, |&arc| graph.network.arcs[arc].to);
                if let Some(path) = self.path_to_new_goal(graph, end, &uncovered, new_test_cost, random)? {
                    uncovered.cover(&graph.network, path.iter().copied());
                    steps += path.len();
                    test.extend(path);
                    continue;
                }
            }

            let nearest = match order {
                GoalOrder::Nearest => self.path_to_new_goal(graph, ROOT, &uncovered, new_test_cost, random)?,
                GoalOrder::Farthest | GoalOrder::FarthestOfShallowFirst => None,
            };
            let test = nearest.map_or_else(|| self.known_test(graph, target), Ok)?;
            uncovered.cover(&graph.network, test.iter().copied());
            steps += test.len();
            tour.tests.push(test);
        }
        if order != GoalOrder::FarthestOfShallowFirst {
            tour.trim(&graph.network);
        }
        Ok((tour, cut))
    }

    /// The cheapest known test that covers `goal`.
    fn known_test(&mut self, graph: &mut Graph, goal: Goal) -> Result<Vec<ArcId>> {
        if let Some(last) = self.known_tests[goal].last_arc {
            return Ok(self.from_root.frontier.path_through(&graph.network, last));
        }
        let path = graph.add_path(&self.analysis.witness(graph.item(goal))?)?;
        self.effort += ARCS_PER_WITNESS_STEP * path.len() as u64;
        let is_covered = path.iter().any(|&arc| graph.network.goals(arc).contains(&goal));
        if is_covered { Ok(path) } else { Err(Error::internal("a witness does not cover its item")) }
    }

    /// A shortest path from `start` that covers a new goal, if one costs at most `most`.
    fn path_to_new_goal(
        &mut self,
        graph: &mut Graph,
        start: NodeId,
        uncovered: &Uncovered,
        most: u64,
        random: &mut Random,
    ) -> Result<Option<Vec<ArcId>>> {
        let steps_before = graph.steps_computed;
        let growth_ends = steps_before + (GROWTH_SHARES * self.growth / uncovered.count as u64).min(self.growth);
        let effort_ends = MOST_ARCS.max(self.effort + ARCS_PER_LATE_SEARCH);

        graph.frontier.restart([start]);
        let (mut best, mut horizon) = (None::<Candidate>, most.max(1));
        while self.effort <= effort_ends
            && let Some((node, distance)) = graph.nearest(horizon, growth_ends)?
        {
            let network = &graph.network;
            self.effort += 1 + network.leaving(node).len() as u64;
            for &arc in network.leaving(node) {
                let cost = distance + network.arcs[arc].cost;
                graph.frontier.reach(network.arcs[arc].to, cost, Some(arc));
                let gain = uncovered.gain(network, arc);
                if gain > 0 {
                    let candidate = Candidate { cost, gain: Reverse(gain), tie_breaker: random.random(), arc };
                    best = Some(best.map_or(candidate, |best| best.min(candidate)));
                    horizon = horizon.min(cost.into());
                }
            }
        }

        self.growth = self.growth.saturating_sub(graph.steps_computed - steps_before);
        Ok(best.map(|best| graph.frontier.path_through(&graph.network, best.arc)))
    }
}
