//! Completes a tour by going, again and again, to the nearest arc that covers something new.

use std::cmp::Reverse;
use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use rand::Rng;

use super::graph::Graph;
use super::network::{ArcId, Goal, Network, NodeId, ROOT};
use super::paths::{Frontier, ShortestPaths, UNREACHED};
use super::tour::Tour;
use crate::base::Random;
use crate::base::error::{Error, Result};
use crate::base::stop::{Budget, Cut};
use crate::engines::portfolio::Analysis;

/// Past this much effort in all, each search gives up soon, so that the time stays in proportion to the goals.
const PATIENCE: u64 = 200_000_000;
const LEAST_PATIENCE: u64 = 10_000;
/// One search may grow the graph by this many times its even share of what is left.
const GROWTH_SHARES: u64 = 4;
/// Recovering one step of a guide's path takes about as long as looking at this many arcs.
const EFFORT_PER_GUIDED_STEP: u64 = 100;

/// Which lacking goal a new test heads for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heading {
    Nearest,
    /// Many near ones lie on the way there.
    Farthest,
}

/// The cheapest known test that covers a goal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Approach {
    /// The reset aside.
    cost: u32,
    /// `None` if only the guide knows the test.
    last_arc: Option<ArcId>,
}

/// An arc that covers something lacking. The least cost wins, then the most gain, then chance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Find {
    cost: u32,
    gain: Reverse<usize>,
    lot: u32,
    arc: ArcId,
}

pub struct Greedy<'g> {
    analysis: &'g Analysis<'g>,
    reset_cost: u64,
    frontier: Frontier,
    from_root: ShortestPaths,
    /// By goal.
    approaches: IndexVec<Goal, Approach>,
    nearest_first: Vec<Goal>,
    /// How many more steps of the model may be computed to grow the graph.
    growth: u64,
    /// The arcs looked at so far.
    pub effort: u64,
    budget: Budget,
    most_steps: usize,
}

/// What one completion of a tour still lacks.
struct Lacking {
    is_lacking: IndexVec<Goal, bool>,
    count: usize,
    /// The part of `nearest_first` outside which nothing is lacking.
    window: Range<usize>,
}

impl Lacking {
    fn gain(&self, network: &Network, arc: ArcId) -> usize {
        network.goals(arc).iter().filter(|&&goal| self.is_lacking[goal]).count()
    }

    fn cover(&mut self, network: &Network, arcs: impl Iterator<Item = ArcId>) {
        for &goal in arcs.flat_map(|arc| network.goals(arc)) {
            self.count -= usize::from(std::mem::take(&mut self.is_lacking[goal]));
        }
    }

    /// The lacking goal that is nearest to the root, or farthest from it.
    fn next(&mut self, nearest_first: &[Goal], heading: Heading) -> Option<Goal> {
        let is_lacking = |position: &usize| self.is_lacking[nearest_first[*position]];
        let first = self.window.clone().find(is_lacking)?;
        let last = self.window.clone().rfind(is_lacking)?;
        self.window = first..last + 1;
        Some(nearest_first[if heading == Heading::Nearest { first } else { last }])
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
        let mut approaches: IndexVec<Goal, _> =
            index_vec![Approach { cost: UNREACHED, last_arc: None }; network.goal_count];
        for arc in network.arc_ids() {
            let cost = from_root.frontier.distance(network.arcs[arc].from) + network.arcs[arc].cost;
            for &goal in network.goals(arc) {
                approaches[goal] = approaches[goal].min(Approach { cost, last_arc: Some(arc) });
            }
        }
        for (goal, approach) in approaches.iter_mut().enumerate().filter(|(_, approach)| approach.last_arc.is_none()) {
            approach.cost = analysis.depth(graph.item(goal.into()));
        }

        let mut nearest_first: Vec<Goal> = (0..network.goal_count).map(Goal::from).collect();
        nearest_first.sort_by_key(|&goal| approaches[goal].cost);
        Greedy {
            analysis,
            reset_cost,
            frontier: Frontier::default(),
            from_root,
            approaches,
            nearest_first,
            growth,
            effort: 0,
            budget,
            most_steps,
        }
    }

    /// The cost of the cheapest known test for the dearest goal, the reset aside.
    pub fn greatest_depth(&self) -> u32 {
        self.nearest_first.last().map_or(0, |&goal| self.approaches[goal].cost)
    }

    /// Extends the last test of `tour`, and adds more, until every goal is covered or the limit that it gives is met.
    pub fn complete(
        &mut self,
        graph: &mut Graph,
        mut tour: Tour,
        heading: Heading,
        random: &mut Random,
    ) -> Result<(Tour, Option<Cut>)> {
        let count = graph.network.goal_count;
        let mut lacking = Lacking { is_lacking: index_vec![true; count], count, window: 0..count };
        lacking.cover(&graph.network, tour.arcs());
        let mut steps = tour.arcs().count();
        self.effort += (count + steps) as u64;

        let mut cut = None;
        while let Some(target) = lacking.next(&self.nearest_first, heading) {
            cut = self.budget.cut(0).or((steps > self.most_steps).then_some(Cut::MemoryLimit));
            if cut.is_some() {
                break;
            }
            let new_test_cost = self.reset_cost + u64::from(self.approaches[target].cost);
            if let Some(test) = tour.tests.last_mut() {
                let end = test.last().map_or(ROOT, |&arc| graph.network.arcs[arc].to);
                if let Some(path) = self.onward(graph, end, &lacking, new_test_cost, random)? {
                    lacking.cover(&graph.network, path.iter().copied());
                    steps += path.len();
                    test.extend(path);
                    continue;
                }
            }

            let nearest = match heading {
                Heading::Nearest => self.onward(graph, ROOT, &lacking, new_test_cost, random)?,
                Heading::Farthest => None,
            };
            let test = nearest.map_or_else(|| self.approach(graph, target), Ok)?;
            lacking.cover(&graph.network, test.iter().copied());
            steps += test.len();
            tour.tests.push(test);
        }
        tour.trim(&graph.network);
        Ok((tour, cut))
    }

    /// The cheapest known test that covers `goal`.
    fn approach(&mut self, graph: &mut Graph, goal: Goal) -> Result<Vec<ArcId>> {
        if let Some(last) = self.approaches[goal].last_arc {
            return Ok(self.from_root.frontier.path_through(&graph.network, last));
        }
        let path = graph.add_path(&self.analysis.witness(graph.item(goal))?)?;
        self.effort += EFFORT_PER_GUIDED_STEP * path.len() as u64;
        let is_covered = path.iter().any(|&arc| graph.network.goals(arc).contains(&goal));
        if is_covered { Ok(path) } else { Err(Error::internal("a witness does not cover its item")) }
    }

    /// A shortest path from `start` to something lacking, if one costs at most `most`.
    fn onward(
        &mut self,
        graph: &mut Graph,
        start: NodeId,
        lacking: &Lacking,
        most: u64,
        random: &mut Random,
    ) -> Result<Option<Vec<ArcId>>> {
        let steps_before = graph.steps_computed;
        let growth_ends = steps_before + (GROWTH_SHARES * self.growth / lacking.count as u64).min(self.growth);
        let effort_ends = PATIENCE.max(self.effort + LEAST_PATIENCE);

        self.frontier.restart([start]);
        let mut best: Option<Find> = None;
        while let Some((node, distance)) = self.frontier.nearest() {
            let is_too_far = u64::from(distance) >= most.max(1) || best.is_some_and(|best| distance >= best.cost);
            if is_too_far || self.effort > effort_ends {
                break;
            }
            if graph.steps_computed < growth_ends {
                graph.expand(node)?;
            }

            let network = &graph.network;
            self.effort += 1 + network.leaving(node).len() as u64;
            for &arc in network.leaving(node) {
                let cost = distance + network.arcs[arc].cost;
                self.frontier.reach(network.arcs[arc].to, cost, Some(arc));
                let gain = lacking.gain(network, arc);
                if gain > 0 {
                    let find = Find { cost, gain: Reverse(gain), lot: random.random(), arc };
                    best = Some(best.map_or(find, |best| best.min(find)));
                }
            }
        }

        self.growth = self.growth.saturating_sub(graph.steps_computed - steps_before);
        Ok(best.map(|best| self.frontier.path_through(&graph.network, best.arc)))
    }
}
