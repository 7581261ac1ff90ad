//! Chooses the tests: exactly where that is affordable, otherwise by improving a greedy suite.
//!
//! All effort is counted, never timed, so the same inputs give the same suite.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::effort::Effort;
use super::exact::{Estimate, Exact, Outcome};
use super::graph::Graph;
use super::greedy::{GoalOrder, Greedy};
use super::network::Tour;
use super::postman::Postman;
use super::token_graph::TokenGraph;
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::base::{Map, Random, Set};
use crate::criteria::Observer;
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio::Analysis;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::precision::Precision;
use crate::semantics::step::Choice;

/// Steps of the model that may be computed to build the whole graph; more where there are many goals.
const BUILDING_STEPS: u64 = 400_000;
const BUILDING_STEPS_PER_GOAL: u64 = 4;
/// The same bound under `--optimal`. A graph that is still not whole is searched as it grows, without an estimate.
const BUILDING_STEPS_FOR_OPTIMUM: u64 = 5_000_000;

/// Steps that may be computed to grow a graph that is too large to build.
const GROWING_STEPS: u64 = 300_000;
const GROWING_STEPS_IN_A_HURRY: u64 = GROWING_STEPS / 10;
const GROWING_STEPS_TO_PROVE: u64 = GROWING_STEPS / 4;

/// With more goals than this, each can grow the graph so little that a tour by single tokens is not worth a rival.
const MOST_GOALS_TO_GROW_FOR: usize = 3_000;

/// Moves of single tokens that may be computed for each goal, and in all.
const TOKEN_MOVES_PER_GOAL: u64 = 500;
const MOST_TOKEN_MOVES: u64 = 40_000_000;

/// Arcs that the exact tour, the improvement rounds and the exact search may each look at.
const ROUTING_ARCS: u64 = 4_000_000_000;
const IMPROVING_ARCS: u64 = 40_000_000;
/// In a graph that is not whole, the postman seldom finds a better way between the arcs of a tour.
const REORDERING_ARCS_IN_A_PART: u64 = IMPROVING_ARCS / 5;
const PROVING_ARCS: u64 = 40_000_000;
const ESTIMATING_ARCS_FOR_OPTIMUM: u64 = 50 * PROVING_ARCS;

/// Rounds without a gain after which improving stops.
const MOST_STALE_ROUNDS: u32 = 400;
/// A tour is worth reordering if it costs at most one part in this many more than the best.
const PROMISING_PARTS: u64 = 20;
/// A round takes away up to this many whole tests.
const MOST_DROPPED_TESTS: usize = 2;

pub struct Request<'a> {
    /// Has a witness for each of the items.
    pub analysis: &'a Analysis<'a>,
    pub semantics: &'a Semantics,
    /// Feasible items, in an order that does not depend on the threads.
    pub items: &'a [ItemId],
    pub reset_cost: u64,
    /// Whether to search for the optimum for as long as the budget lasts.
    pub optimal: bool,
    pub seed: u64,
    pub budget: &'a Budget,
    /// The number of steps that the memory can hold, once they are tests.
    pub most_steps: usize,
}

pub struct Suite {
    pub tests: Vec<Vec<Choice>>,
    pub lower_bound: u64,
    /// The limit that ended the planning early.
    pub cut: Option<Cut>,
}

pub fn shortest(request: &Request) -> Result<Suite> {
    let (analysis, observer) = (request.analysis, &request.analysis.problem.observer);
    // The graph may grow for half of the grace period. The rest is for the witnesses, which need no expanded nodes.
    let graph = Graph::new(request.semantics, observer, request.items, &request.budget.with_part_of_grace(2))?;
    if graph.network.goal_count == 0 {
        let tests = if request.items.is_empty() { Vec::new() } else { vec![Vec::new()] };
        return Ok(Suite { lower_bound: request.reset_cost * tests.len() as u64, tests, cut: None });
    }

    // What the preamble covers takes no further step.
    let goals: Vec<ItemId> = (0..graph.network.goal_count).map(|goal| graph.item(goal.into())).collect();
    let least_steps = steps_for(&request.semantics.model, observer, &goals).max(analysis.least_depth(request.items));
    let (random, lower_bound) = (Random::seed_from_u64(request.seed), request.reset_cost + least_steps);
    let mut optimiser = Optimiser { request, graph, random, best: Tour::default(), best_cost: u64::MAX, lower_bound };
    let cut = optimiser.plan()?;

    let tests = optimiser.best.tests.iter().map(|test| optimiser.graph.path(test)).collect();
    Ok(Suite { tests, lower_bound: optimiser.lower_bound, cut })
}

/// A bound on the steps that cover `items`, from the edges that they need. A step takes at most one edge of each
/// process, and exactly one edge that does not receive.
pub fn steps_for(model: &Model, observer: &Observer, items: &[ItemId]) -> u64 {
    let edges: Set<EdgeId> = items.iter().filter_map(|&item| observer.needed_edge(item)).collect();
    let mut by_process: Map<_, u64> = Map::default();
    for &edge in &edges {
        *by_process.entry(model.edges[edge].process).or_default() += 1;
    }
    let leading = edges.iter().filter(|&&edge| !model.edges[edge].receives()).count() as u64;
    by_process.into_values().fold(leading, u64::max)
}

struct Optimiser<'a> {
    request: &'a Request<'a>,
    graph: Graph<'a>,
    random: Random,
    /// Until a suite is found this is empty, and its cost is the greatest there is.
    best: Tour,
    best_cost: u64,
    lower_bound: u64,
}

impl Optimiser<'_> {
    /// Goes from cheap methods to dear ones, until the best suite meets the lower bound.
    fn plan(&mut self) -> Result<Option<Cut>> {
        let Request { analysis, budget, reset_cost, optimal, most_steps, .. } = *self.request;
        let is_hurried = self.is_hurried();

        let building = BUILDING_STEPS.max(BUILDING_STEPS_PER_GOAL * self.graph.network.goal_count as u64);
        if analysis.exploration.transitions() <= building && !is_hurried {
            self.graph.expand_all(|graph| graph.steps_computed <= building && budget.cut(graph.bytes()).is_none())?;
        }
        if self.graph.is_complete() {
            self.route_sole_arcs();
        }

        if !self.is_proved() {
            let growth = if is_hurried { GROWING_STEPS_IN_A_HURRY } else { GROWING_STEPS };
            let mut greedy = Greedy::new(&self.graph, analysis, reset_cost, growth, budget.with_grace(), most_steps);
            if is_hurried && greedy.has_deep_goals() {
                let (order, random) = (GoalOrder::FarthestOfShallowFirst, &mut self.random);
                let cut;
                (self.best, cut) = greedy.complete(&mut self.graph, Tour::default(), order, random)?;
                return Ok(cut.or(budget.cut(0)).or(analysis.cut));
            }
            if self.graph.is_complete() {
                self.raise_bound(reset_cost + u64::from(greedy.greatest_depth()));
            }
            if !self.graph.is_complete()
                && !is_hurried
                && let Some(cut) = self.follow_single_tokens()?
            {
                return Ok(Some(cut));
            }
            if !self.graph.is_complete() && !self.best.tests.is_empty() {
                greedy.most_effort =
                    if self.graph.network.goal_count > MOST_GOALS_TO_GROW_FOR { 0 } else { IMPROVING_ARCS };
            }
            if let Some(cut) = self.improve(&mut greedy)? {
                return Ok(Some(cut));
            }
        }

        if !self.is_proved() && !is_hurried {
            self.search_briefly()?;
        }
        if !self.is_proved() && optimal {
            return self.search_to_the_end();
        }
        Ok(budget.cut(0).or(self.graph.cut()).filter(|_| !self.is_proved()))
    }

    /// After a search that a limit cut, the user is waiting: the witnesses, lightly joined, will do.
    fn is_hurried(&self) -> bool {
        self.request.budget.cut(0).is_some() || self.request.analysis.cut == Some(Cut::TimeLimit)
    }

    fn is_proved(&self) -> bool {
        self.best_cost <= self.lower_bound
    }

    /// A bound that holds in the graph holds for the model only if no step is missing from the graph. With timed
    /// rules, it lacks those that serve several tokens at once by coming at a time that suits them all.
    fn raise_bound(&mut self, in_graph: u64) {
        let Request { semantics, analysis, items, .. } = self.request;
        let is_timed = items.iter().any(|&item| analysis.problem.observer.is_timed_item(item));
        if !is_timed && (semantics.precision.is_complete() || analysis.exploration.is_exhaustive()) {
            self.lower_bound = self.lower_bound.max(in_graph);
        }
    }

    /// Keeps `tour` unless it is dearer than the best. Accepting equal costs lets the rounds cross plateaus.
    fn consider(&mut self, mut tour: Tour) {
        tour.trim(&self.graph.network);
        let cost = tour.cost(&self.graph.network, self.request.reset_cost);
        if cost <= self.best_cost {
            self.best = tour;
            self.best_cost = cost;
        }
    }

    /// Every suite takes each arc that alone covers some goal, so the postman tour of those arcs is a lower bound.
    /// Where they are all that is needed, as for a Mealy machine's edges, it is the optimum.
    fn route_sole_arcs(&mut self) {
        let network = &self.graph.network;
        let postman = Postman::new(network, self.request.reset_cost, self.request.most_steps);
        let mut effort = Effort::new(ROUTING_ARCS, self.request.budget);
        let Some(route) = postman.route(&network.sole_arcs(), &mut effort) else { return };

        let covers_all = route.tour.covers_all(network);
        self.raise_bound(route.lower_bound);
        if covers_all {
            self.consider(route.tour);
        }
    }

    /// Makes a first suite, if it is the observer's memory that makes the graph large. Gives the limit, if one leaves
    /// that suite without some of its goals.
    fn follow_single_tokens(&mut self) -> Result<Option<Cut>> {
        let Request { analysis, semantics, budget, .. } = *self.request;
        let most_moves = MOST_TOKEN_MOVES.min(TOKEN_MOVES_PER_GOAL * self.graph.network.goal_count as u64);
        let is_plain = semantics.precision == Precision::Exact && !semantics.model.is_timed();
        let is_small = analysis.exploration.transitions() <= most_moves.min(BUILDING_STEPS);
        if !(is_plain && is_small && analysis.problem.observer.has_memory()) {
            return Ok(None);
        }
        let Some(tokens) = TokenGraph::new(self.request, &self.graph, most_moves)? else { return Ok(None) };
        let Some((tour, cut)) = tokens.tour(self.request, &mut self.graph, &budget.with_grace())? else {
            return Ok(None);
        };
        self.consider(tour);
        Ok(cut)
    }

    /// Each round takes part of the best suite away, completes it greedily, and lets the postman reorder the result.
    /// Gives the limit, if one leaves the best suite without some of its goals.
    fn improve(&mut self, greedy: &mut Greedy) -> Result<Option<Cut>> {
        let reordering_arcs = if self.graph.is_complete() { IMPROVING_ARCS } else { REORDERING_ARCS_IN_A_PART };
        let mut reordering = Effort::uninterrupted(reordering_arcs);
        let mut stale_rounds = 0;
        for round in 0.. {
            let cost_before = self.best_cost;
            let (kept, order) = self.start_of_round(round);
            let (tour, cut) = greedy.complete(&mut self.graph, kept, order, &mut self.random)?;
            if cut.is_some() && self.best.tests.is_empty() {
                self.best = tour;
                return Ok(cut);
            } else if cut.is_some() {
                break;
            }

            let cost = tour.cost(&self.graph.network, self.request.reset_cost);
            let is_promising = cost <= cost_before.saturating_add(cost_before / PROMISING_PARTS);
            if is_promising && reordering.left > 0 {
                self.reorder(&tour, &mut reordering);
            }
            self.consider(tour);

            stale_rounds = if self.best_cost < cost_before { 0 } else { stale_rounds + 1 };
            let is_spent = stale_rounds > MOST_STALE_ROUNDS || greedy.effort > IMPROVING_ARCS;
            if self.is_proved() || is_spent || self.is_hurried() {
                break;
            }
        }
        Ok(None)
    }

    /// The first two rounds start from nothing, one with each order of goals.
    fn start_of_round(&mut self, round: u32) -> (Tour, GoalOrder) {
        match round {
            0 => (Tour::default(), GoalOrder::Farthest),
            1 => (Tour::default(), GoalOrder::Nearest),
            _ => (
                self.part_of_best(),
                if self.random.random_ratio(1, 3) { GoalOrder::Farthest } else { GoalOrder::Nearest },
            ),
        }
    }

    fn part_of_best(&mut self) -> Tour {
        let mut tour = self.best.clone();
        tour.tests.shuffle(&mut self.random);
        let dropped = self.random.random_range(0..tour.tests.len().min(MOST_DROPPED_TESTS + 1));
        tour.tests.truncate(tour.tests.len() - dropped);

        let last = tour.tests.last_mut().expect("one test is always kept");
        last.truncate(self.random.random_range(0..=last.len()));
        tour.tests.retain(|test| !test.is_empty());
        tour
    }

    fn reorder(&mut self, tour: &Tour, effort: &mut Effort) {
        /// Setting the postman up takes about as long as this many passes over the arcs.
        const SETUP_PASSES: u64 = 4;
        let network = &self.graph.network;
        let essential = tour.essential_arcs(network, |arcs| arcs.shuffle(&mut self.random));
        effort.left = effort.left.saturating_sub(SETUP_PASSES * network.arcs.len() as u64);
        if let Some(route) =
            Postman::new(network, self.request.reset_cost, self.request.most_steps).route(&essential, effort)
        {
            self.consider(route.tour);
        }
    }

    fn search_briefly(&mut self) -> Result<()> {
        let growth_ends = self.graph.steps_computed + GROWING_STEPS_TO_PROVE;
        self.search_exactly(PROVING_ARCS, |search, graph| {
            search.effort < PROVING_ARCS && graph.steps_computed < growth_ends
        })?;
        Ok(())
    }

    /// Searches for the optimum with no limit but the budget.
    fn search_to_the_end(&mut self) -> Result<Option<Cut>> {
        let Request { analysis, budget, .. } = *self.request;
        if analysis.exploration.transitions() <= BUILDING_STEPS_FOR_OPTIMUM {
            // Half of the memory is left for the search.
            self.graph.expand_all(|graph| {
                graph.steps_computed <= BUILDING_STEPS_FOR_OPTIMUM && budget.cut(2 * graph.bytes()).is_none()
            })?;
        }
        self.search_exactly(ESTIMATING_ARCS_FOR_OPTIMUM, |_, _| true)
    }

    /// Runs the exact search while it `goes_on`. Gives the limit of the budget that ended it, if one did.
    fn search_exactly(&mut self, estimating: u64, goes_on: impl Fn(&Exact, &Graph) -> bool) -> Result<Option<Cut>> {
        let Request { budget, reset_cost, .. } = *self.request;
        let effort = Effort::new(estimating, budget);
        let estimate = self.graph.is_complete().then(|| Estimate::new(&self.graph.network, reset_cost, effort));
        self.raise_bound(reset_cost + estimate.as_ref().map_or(0, Estimate::at_start));

        let mut cut = None;
        let mut search = Exact::new(self.graph.network.goal_count, reset_cost, estimate.as_ref(), self.best_cost);
        let outcome = search.run(&mut self.graph, |search, graph| {
            cut = budget.cut(search.bytes() + graph.bytes());
            cut.is_none() && graph.cut().is_none() && goes_on(search, graph)
        })?;
        // A search that has met a node without its arcs proves nothing.
        if self.graph.cut().is_some() {
            return Ok(self.graph.cut());
        }

        match outcome {
            Outcome::Bound(bound) => self.raise_bound(bound),
            Outcome::Cheapest(tour) => {
                self.consider(tour);
                self.raise_bound(self.best_cost);
            }
        }
        Ok(cut)
    }
}
