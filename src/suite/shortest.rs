//! Chooses the tests: exactly where that is affordable, otherwise by improving a greedy suite.
//!
//! All effort is counted, never timed, so the same inputs give the same suite.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::exact::{Estimate, Exact, Outcome};
use super::graph::{ArcId, Graph, Network};
use super::greedy::{Greedy, Guide};
use super::postman::Postman;
use super::tour::Tour;
use crate::base::error::Result;
use crate::base::stop::{Allowance, Cut};
use crate::base::{Map, Random, Set};
use crate::model::{EdgeId, Model};
use crate::observer::Observer;
use crate::observer::tokens::ItemId;
use crate::semantics::Semantics;
use crate::semantics::step::Choice;

/// Steps of the model that may be computed to build the whole graph; more where there are many goals.
const BUILDING: u64 = 400_000;
/// Steps that may be computed to grow a graph that is too large to build.
const GROWING: u64 = 300_000;
/// Arcs that the exact tour, the improvement rounds and the exact search may each look at.
const ROUTING: u64 = 4_000_000_000;
const IMPROVING: u64 = 40_000_000;
const PROVING: u64 = 40_000_000;
/// Rounds without a gain after which improving stops.
const STALE_ROUNDS: u32 = 400;

pub struct Request<'a> {
    pub semantics: &'a Semantics,
    pub observer: &'a Observer,
    /// Feasible items, in an order that does not depend on the threads.
    pub items: &'a [ItemId],
    pub reset_cost: u64,
    /// Search for the optimum for as long as the allowance lasts.
    pub optimal: bool,
    pub seed: u64,
    pub allowance: &'a Allowance,
    /// How many steps the model is known to have.
    pub known_steps: u64,
    /// Whether the graph's arcs are all the steps that the model has, so that bounds from it hold.
    pub is_enumerated: bool,
    /// A bound that is known already, on the steps of some test.
    pub least_depth: u64,
}

pub struct Suite {
    pub tests: Vec<Vec<Choice>>,
    pub lower_bound: u64,
    /// The limit that ended the planning early.
    pub cut: Option<Cut>,
}

pub fn shortest(request: &Request, guide: &mut dyn Guide) -> Result<Suite> {
    let graph = Graph::new(request.semantics, request.observer, request.items)?;
    if graph.network.goal_count == 0 {
        let tests = if request.items.is_empty() { Vec::new() } else { vec![Vec::new()] };
        return Ok(Suite { lower_bound: request.reset_cost * tests.len() as u64, tests, cut: None });
    }
    let needed_edges = request.items.iter().filter_map(|&item| request.observer.needed_edge(item)).collect();
    let least_steps = steps_to_take(&request.semantics.model, &needed_edges).max(request.least_depth);
    let random = Random::seed_from_u64(request.seed);
    let mut planner = Planner { request, graph, random, best: None, lower_bound: request.reset_cost + least_steps };
    let cut = planner.plan(guide)?;

    let (tour, _) = planner.best.expect("planning ends with a suite");
    let tests = tour.tests.iter().map(|test| test.iter().map(|&arc| planner.graph.choice(arc).clone()).collect());
    Ok(Suite { tests: tests.collect(), lower_bound: planner.lower_bound, cut })
}

/// A step takes at most one edge of each process, and exactly one edge that does not receive.
fn steps_to_take(model: &Model, edges: &Set<EdgeId>) -> u64 {
    let mut by_process: Map<_, u64> = Map::default();
    edges.iter().for_each(|&edge| *by_process.entry(model.edges[edge].process).or_default() += 1);
    let leading = edges.iter().filter(|&&edge| !model.edges[edge].receives()).count() as u64;
    by_process.into_values().fold(leading, u64::max)
}

struct Planner<'a> {
    request: &'a Request<'a>,
    graph: Graph<'a>,
    random: Random,
    best: Option<(Tour, u64)>,
    lower_bound: u64,
}

impl Planner<'_> {
    fn plan(&mut self, guide: &mut dyn Guide) -> Result<Option<Cut>> {
        let request = self.request;
        // After a search that a limit cut, the user is waiting: the witnesses, lightly joined, will do.
        let is_hurried = request.allowance.cut(0).is_some();
        let building = BUILDING.max(4 * self.graph.network.goal_count as u64);
        if request.known_steps <= building && !is_hurried {
            self.graph.expand_all(|graph| {
                graph.steps_computed <= building && request.allowance.cut(graph.bytes()).is_none()
            })?;
        }
        if self.graph.is_complete() {
            self.route_sole_arcs();
        }
        if !self.is_proved() {
            let growth = if is_hurried { GROWING / 10 } else { GROWING };
            let mut greedy = Greedy::new(&self.graph, guide, request.reset_cost, growth);
            if self.graph.is_complete() {
                self.raise_bound(request.reset_cost + u64::from(greedy.greatest_depth()));
            }
            self.improve(&mut greedy)?;
        }
        if !self.is_proved() && !is_hurried {
            self.search_exactly(false)?;
        }
        if !self.is_proved() && request.optimal {
            return self.search_exactly(true);
        }
        Ok(request.allowance.cut(0).filter(|_| !self.is_proved()))
    }

    fn best_cost(&self) -> u64 {
        self.best.as_ref().map_or(u64::MAX, |(_, cost)| *cost)
    }

    fn is_proved(&self) -> bool {
        self.best_cost() <= self.lower_bound
    }

    fn raise_bound(&mut self, in_graph: u64) {
        if self.request.is_enumerated {
            self.lower_bound = self.lower_bound.max(in_graph);
        }
    }

    /// Keeps `tour` unless it is dearer than the best. Taking equals lets the rounds drift.
    fn consider(&mut self, mut tour: Tour) {
        tour.trim(&self.graph.network);
        let cost = tour.cost(&self.graph.network, self.request.reset_cost);
        if cost <= self.best_cost() {
            self.best = Some((tour, cost));
        }
    }

    /// Every suite takes each arc that alone covers some goal, so the postman tour of those arcs is a lower bound.
    /// Where they are all that is needed, as for a Mealy machine's edges, it is the optimum.
    fn route_sole_arcs(&mut self) {
        let network = &self.graph.network;
        let Some(route) = Postman::new(network, self.request.reset_cost).route(&sole_arcs(network), &mut { ROUTING })
        else {
            return;
        };
        let covers_all = route.tour.counts(network).iter().all(|&count| count > 0);
        self.raise_bound(route.lower_bound);
        if covers_all {
            self.consider(route.tour);
        }
    }

    /// Each round takes part of the best suite away, completes it greedily, and lets the postman reorder the result.
    fn improve(&mut self, greedy: &mut Greedy) -> Result<()> {
        let (mut routing, mut stale) = (IMPROVING, 0);
        for round in 0.. {
            let cost_before = self.best_cost();
            let kept = if round < 2 { Tour::default() } else { self.part_of_best() };
            let far_first = if round < 2 { round == 0 } else { self.random.random_ratio(1, 3) };
            let tour = greedy.complete(&mut self.graph, kept, far_first, &mut self.random)?;
            let is_promising =
                tour.cost(&self.graph.network, self.request.reset_cost) <= cost_before.saturating_add(cost_before / 20);
            if is_promising && routing > 0 {
                self.reorder(&tour, &mut routing);
            }
            self.consider(tour);
            stale = if self.best_cost() < cost_before { 0 } else { stale + 1 };
            if self.is_proved()
                || stale > STALE_ROUNDS
                || greedy.effort > IMPROVING
                || self.request.allowance.cut(0).is_some()
            {
                break;
            }
        }
        Ok(())
    }

    fn part_of_best(&mut self) -> Tour {
        let mut tour = self.best.as_ref().map(|(tour, _)| tour.clone()).unwrap_or_default();
        tour.tests.shuffle(&mut self.random);
        let dropped = self.random.random_range(0..3.min(tour.tests.len()));
        tour.tests.truncate(tour.tests.len() - dropped);
        let last = tour.tests.last_mut().expect("one test is always kept");
        last.truncate(self.random.random_range(0..=last.len()));
        tour.tests.retain(|test| !test.is_empty());
        tour
    }

    fn reorder(&mut self, tour: &Tour, effort: &mut u64) {
        let network = &self.graph.network;
        let essential = tour.essential_arcs(network, |arcs| arcs.shuffle(&mut self.random));
        *effort = effort.saturating_sub(4 * network.arcs.len() as u64);
        if let Some(route) = Postman::new(network, self.request.reset_cost).route(&essential, effort) {
            self.consider(route.tour);
        }
    }

    /// With `to_the_end`, the allowance is the only limit, and the one that was reached is given.
    fn search_exactly(&mut self, to_the_end: bool) -> Result<Option<Cut>> {
        /// A graph that is still not whole after this many steps is searched as it grows, without an estimate.
        const BUILDING_FOR_OPTIMUM: u64 = 5_000_000;
        let Request { allowance, reset_cost, known_steps, .. } = *self.request;
        if to_the_end && known_steps <= BUILDING_FOR_OPTIMUM {
            self.graph.expand_all(|graph| {
                graph.steps_computed <= BUILDING_FOR_OPTIMUM && allowance.cut(2 * graph.bytes()).is_none()
            })?;
        }
        let effort = if to_the_end { 50 * PROVING } else { PROVING };
        let estimate = self.graph.is_complete().then(|| Estimate::new(&self.graph.network, reset_cost, effort));
        self.raise_bound(reset_cost + estimate.as_ref().map_or(0, Estimate::at_start));

        let growth_ends = self.graph.steps_computed + GROWING / 4;
        let cut = std::cell::Cell::new(None);
        let goes_on = |search: &Exact, graph: &Graph| {
            cut.set(allowance.cut(search.bytes() + graph.bytes()));
            cut.get().is_none() && (to_the_end || (search.effort < effort && graph.steps_computed < growth_ends))
        };
        let mut search = Exact::new(self.graph.network.goal_count, reset_cost, estimate.as_ref(), self.best_cost());
        match search.run(&mut self.graph, goes_on)? {
            Outcome::Bound(bound) => self.raise_bound(bound),
            Outcome::Cheapest(tour) => {
                self.consider(tour);
                self.raise_bound(self.best_cost());
            }
        }
        Ok(cut.get())
    }
}

/// The arcs that are the only ones to cover some goal.
fn sole_arcs(network: &Network) -> Vec<ArcId> {
    let mut counts = vec![0_u32; network.goal_count];
    network.arc_ids().flat_map(|arc| network.goals(arc)).for_each(|&goal| counts[goal] += 1);
    network.arc_ids().filter(|&arc| network.goals(arc).iter().any(|&goal| counts[goal] == 1)).collect()
}
