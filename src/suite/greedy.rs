//! Completes a tour by going, again and again, to the nearest arc that covers something new.

use rand::Rng;

use super::graph::{ArcId, Goal, Graph, Network, ROOT};
use super::paths::{ShortestPaths, UNREACHED, Wave};
use super::tour::Tour;
use crate::base::Random;
use crate::base::error::{Error, Result};
use crate::observer::tokens::ItemId;
use crate::semantics::step::Choice;

/// Knows a path to each goal without the graph.
pub trait Guide {
    /// The steps of that path.
    fn depth(&self, item: ItemId) -> u32;

    fn path(&mut self, item: ItemId) -> Result<Vec<Choice>>;
}

pub struct Greedy<'g> {
    guide: &'g mut dyn Guide,
    reset_cost: u64,
    wave: Wave,
    from_root: ShortestPaths,
    /// For each goal, the cost of a test that covers it and, if the test was in the graph, its last arc.
    approaches: Vec<(u32, Option<ArcId>)>,
    nearest_first: Vec<Goal>,
    /// How many more steps of the model may be computed to grow the graph.
    pub growth: u64,
    /// The arcs looked at so far.
    pub effort: u64,
}

/// What one completion of a tour still lacks.
struct Lacking {
    is_lacking: Vec<bool>,
    count: usize,
    /// The part of `nearest_first` outside which nothing is lacking.
    window: std::ops::Range<usize>,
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

    /// The lacking goals nearest to the root and farthest from it.
    fn extremes(&mut self, nearest_first: &[Goal]) -> Option<(Goal, Goal)> {
        let is_lacking = |position: &usize| self.is_lacking[nearest_first[*position]];
        let (first, last) = (self.window.clone().find(is_lacking)?, self.window.clone().rfind(is_lacking)?);
        self.window = first..last + 1;
        Some((nearest_first[first], nearest_first[last]))
    }
}

impl<'g> Greedy<'g> {
    pub fn new(graph: &Graph, guide: &'g mut dyn Guide, reset_cost: u64, growth: u64) -> Self {
        let network = &graph.network;
        let from_root = ShortestPaths::new(network, [ROOT]);
        let mut approaches = vec![(UNREACHED, None); network.goal_count];
        for arc in network.arc_ids() {
            let cost = from_root.distance(network.arcs[arc].from) + network.arcs[arc].cost;
            for &goal in network.goals(arc) {
                approaches[goal] = approaches[goal].min((cost, Some(arc)));
            }
        }
        for (goal, approach) in approaches.iter_mut().enumerate().filter(|(_, approach)| approach.1.is_none()) {
            approach.0 = guide.depth(graph.item(goal.into()));
        }
        let mut nearest_first: Vec<Goal> = (0..network.goal_count).map(Goal::from).collect();
        nearest_first.sort_by_key(|&goal| approaches[goal].0);
        Greedy { guide, reset_cost, wave: Wave::default(), from_root, approaches, nearest_first, growth, effort: 0 }
    }

    /// The cost of the cheapest known test for the dearest goal, the reset aside.
    pub fn greatest_depth(&self) -> u32 {
        self.nearest_first.last().map_or(0, |&goal| self.approaches[goal].0)
    }

    /// Extends the last test of `tour`, and adds more, until every goal is covered.
    ///
    /// With `far_first`, a new test heads for the farthest goal, on the way to which many near ones lie.
    pub fn complete(
        &mut self,
        graph: &mut Graph,
        mut tour: Tour,
        far_first: bool,
        random: &mut Random,
    ) -> Result<Tour> {
        let count = graph.network.goal_count;
        let mut lacking = Lacking { is_lacking: vec![true; count], count, window: 0..count };
        lacking.cover(&graph.network, tour.arcs());
        self.effort += (count + tour.arcs().count()) as u64;
        while let Some((nearest, farthest)) = lacking.extremes(&self.nearest_first) {
            let target = if far_first { farthest } else { nearest };
            let new_test_cost = self.reset_cost + u64::from(self.approaches[target].0);
            let mut path = self.onward(graph, tour.tests.last().map(Vec::as_slice), &lacking, new_test_cost, random)?;
            if path.is_none() {
                tour.tests.push(Vec::new());
                if !far_first {
                    path = self.onward(graph, Some(&[]), &lacking, new_test_cost, random)?;
                }
            }
            let path = path.map_or_else(|| self.approach(graph, target), Ok)?;
            lacking.cover(&graph.network, path.iter().copied());
            tour.tests.last_mut().expect("a test was begun").extend(path);
        }
        tour.trim(&graph.network);
        Ok(tour)
    }

    fn approach(&mut self, graph: &mut Graph, goal: Goal) -> Result<Vec<ArcId>> {
        match self.approaches[goal].1 {
            Some(last) => Ok(self.from_root.path_through(&graph.network, last)),
            None => {
                let path = graph.add_path(&self.guide.path(graph.item(goal))?)?;
                self.effort += 100 * path.len() as u64;
                let is_covered = path.iter().any(|&arc| graph.network.goals(arc).contains(&goal));
                if is_covered { Ok(path) } else { Err(Error::new("internal error: a witness does not cover its item")) }
            }
        }
    }

    /// A shortest path from the end of `test` to something lacking, if one costs at most `most`.
    fn onward(
        &mut self,
        graph: &mut Graph,
        test: Option<&[ArcId]>,
        lacking: &Lacking,
        most: u64,
        random: &mut Random,
    ) -> Result<Option<Vec<ArcId>>> {
        /// Past this much effort in all, a search gives up soon, so that the time stays in proportion to the goals.
        const PATIENCE: u64 = 200_000_000;
        let Some(test) = test else { return Ok(None) };
        let growth_ends = graph.steps_computed + (4 * self.growth / lacking.count as u64).min(self.growth);
        let effort_ends = self.effort + PATIENCE.saturating_sub(self.effort).max(10_000);
        let steps_before = graph.steps_computed;

        self.wave.restart([test.last().map_or(ROOT, |&arc| graph.network.arcs[arc].to)]);
        // The least cost wins, then the most gain, then chance.
        let mut best: Option<(u32, std::cmp::Reverse<usize>, u32, ArcId)> = None;
        while let Some((node, distance)) = self.wave.nearest() {
            if u64::from(distance) >= most.max(1)
                || best.is_some_and(|(cost, ..)| distance >= cost)
                || self.effort > effort_ends
            {
                break;
            }
            if graph.steps_computed < growth_ends {
                graph.expand(node)?;
            }
            let network = &graph.network;
            self.effort += 1 + network.leaving(node).len() as u64;
            for &arc in network.leaving(node) {
                let cost = distance + network.arcs[arc].cost;
                self.wave.reach(network.arcs[arc].to, cost, Some(arc));
                let gain = lacking.gain(network, arc);
                if gain > 0 {
                    let candidate = (cost, std::cmp::Reverse(gain), random.random(), arc);
                    best = Some(best.map_or(candidate, |best| best.min(candidate)));
                }
            }
        }
        self.growth = self.growth.saturating_sub(graph.steps_computed - steps_before);
        Ok(best.map(|(.., arc)| self.wave.path_through(&graph.network, arc)))
    }
}
