//! The pruned search and the choice of tests against the whole product of the model and the observer.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use rand::Rng;

use super::graph::Graph;
use super::greedy::Uncovered;
use super::network::{ROOT, ShortestPaths};
use super::shortest::Request;
use super::token_graph::TokenGraph;
use crate::Engine;
use crate::api::coverage::Coverage;
use crate::api::options::Options;
use crate::api::result::{Report, Status};
use crate::base::budget::Budget;
use crate::base::{OrderedSet, Set};
use crate::criteria::product::Observed;
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio;
use crate::engines::search::sequential::Search;
use crate::semantics::transition_system::TransitionSystem;
use crate::testing::{cases, coverage, models};

/// Every reachable pair of a state and a set of tokens. The first is where tests begin.
struct Product {
    first_items: Vec<ItemId>,
    /// For each pair, where each step leads and the items that it covers.
    steps: Vec<Vec<(usize, Vec<ItemId>)>>,
}

impl Product {
    /// `None` if it is too large for a quick test.
    fn new(coverage: &Coverage) -> Option<Product> {
        const MOST_PAIRS: usize = 1_500;
        let mut system = Observed::model(coverage.semantics(), coverage.observer());
        let mut product = Product { first_items: system.follower.begin().unwrap().items.to_vec(), steps: Vec::new() };
        let mut search = Search::new(system.initial().unwrap(), &Budget::unlimited(), u64::MAX);
        while let Some(pair) = search.next_node() {
            let leaving = search.follow_all(&mut system, pair).unwrap().into_iter();
            product.steps.push(leaving.map(|((_, items), target)| (target, items.to_vec())).collect());
            if search.states().len() > MOST_PAIRS {
                return None;
            }
        }
        Some(product)
    }

    fn items(&self) -> OrderedSet<ItemId> {
        let of_steps = self.steps.iter().flatten().flat_map(|(_, items)| items);
        self.first_items.iter().chain(of_steps).copied().collect()
    }

    /// Dijkstra's search over each pair with each set of covered items. `None` if those are too many.
    fn least_cost(&self, reset_cost: u64) -> Option<u64> {
        const MOST_NODES: usize = 20_000;
        let items = self.items();
        if !(1..64).contains(&items.len()) {
            return None;
        }
        let bits = |some: &[ItemId]| some.iter().fold(0, |bits, item| bits | 1 << items.get_index_of(item).unwrap());
        let all: u64 = (1 << items.len()) - 1;
        let mut waiting = BinaryHeap::from([Reverse((reset_cost, 0, bits(&self.first_items)))]);
        let mut done = Set::default();
        while done.len() < MOST_NODES {
            let Reverse((cost, pair, covered)) = waiting.pop().expect("resets lead to every item");
            if covered == all {
                return Some(cost);
            }
            if done.insert((pair, covered)) {
                waiting.push(Reverse((cost + reset_cost, 0, covered)));
                for (target, gained) in &self.steps[pair] {
                    waiting.push(Reverse((cost + 1, *target, covered | bits(gained))));
                }
            }
        }
        None
    }
}

fn names(report: &Report, status: Status) -> BTreeSet<String> {
    report.criteria[0].items.iter().filter(|item| item.status == status).map(|item| item.name.clone()).collect()
}

fn feasible_names(coverage: &Coverage, product: &Product) -> BTreeSet<String> {
    let observer = coverage.observer();
    product.items().iter().map(|item| observer.format(coverage.semantics(), &observer.items.token(item.0))).collect()
}

#[test]
fn the_pruned_search_finds_the_items_of_the_unpruned_one() {
    let mut compared = 0;
    for mut random in cases(60) {
        let options = Options { threads: Some(random.random_range(1..=3)), ..Options::default() };
        let coverage = coverage(&models::model(&mut random, 8), models::criterion(&mut random), &options);
        let Some(product) = Product::new(&coverage) else { continue };
        let report = coverage.measure_outcomes(Vec::new()).unwrap();
        assert_eq!(names(&report, Status::Uncovered), feasible_names(&coverage, &product));
        assert_eq!(names(&report, Status::Unknown), BTreeSet::new());
        compared += 1;
    }
    assert!(compared >= 30, "only {compared} cases were small enough");
}

#[test]
fn the_solver_alone_covers_and_refutes_only_what_the_unpruned_search_does() {
    let (mut covered, mut refuted) = (0, 0);
    for mut random in cases(12) {
        let options = Options { engine: Engine::Symbolic, ..Options::default() };
        let coverage = coverage(&models::model(&mut random, 4), "edge-pairs", &options);
        let Some(product) = Product::new(&coverage) else { continue };
        let (report, feasible) = (coverage.measure_outcomes(Vec::new()).unwrap(), feasible_names(&coverage, &product));
        let (found, infeasible) = (names(&report, Status::Uncovered), names(&report, Status::Infeasible));
        assert!(found.is_subset(&feasible), "{found:?}");
        assert!(infeasible.is_disjoint(&feasible), "{infeasible:?}");
        covered += found.len();
        refuted += infeasible.len();
    }
    assert!(covered > 0 && refuted > 0);
}

#[test]
fn optimal_suites_cost_what_brute_force_finds_and_no_lower_bound_is_above_that() {
    let mut compared = 0;
    for mut random in cases(40) {
        let (model, criterion) = (models::model(&mut random, 6), models::criterion(&mut random));
        let options = Options { reset_cost: random.random_range(0..4), ..Options::default() };
        let mut coverage = coverage(&model, criterion, &options);
        let Some(product) = Product::new(&coverage) else { continue };
        let Some(least) = product.least_cost(options.reset_cost.into()) else { continue };
        for optimal in [false, true] {
            coverage.options = Options { optimal, ..options.clone() }.into();
            let report = coverage.generate().unwrap().report;
            assert_eq!(names(&report, Status::Covered), feasible_names(&coverage, &product));
            let suite = report.suite.unwrap();
            assert!((suite.lower_bound..=suite.cost).contains(&least), "{least} is the least: {suite:?}");
            if optimal {
                assert_eq!((suite.lower_bound, suite.cost), (least, least));
            }
        }
        compared += 1;
    }
    assert!(compared >= 20, "only {compared} cases were small enough");
}

#[test]
fn the_paths_of_single_tokens_are_the_shortest_in_the_whole_product() {
    let (budget, mut compared) = (&Budget::unlimited(), 0);
    for mut random in cases(30) {
        let criterion = models::pick(&mut random, &["def-use", "edge-pairs"]);
        let coverage = coverage(&models::model(&mut random, 6), criterion, &Options::default());
        let analysis = &portfolio::analyse(&coverage.problem, &[], budget).unwrap();
        let (semantics, items, reset_cost) =
            (coverage.semantics(), &analysis.feasible_items(), random.random_range(0..3));
        let mut graph = Graph::new(semantics, coverage.observer(), items, budget).unwrap();
        graph.expand_all(|graph| graph.network.node_count() < 1_000).unwrap();
        if !graph.is_complete() {
            continue;
        }
        let request =
            Request { analysis, semantics, items, reset_cost, optimal: false, seed: 0, budget, most_steps: usize::MAX };
        let tokens = TokenGraph::new(&request, &graph, u64::MAX).unwrap().unwrap();
        let (tour, _) = tokens.tour(&request, &mut graph, budget).unwrap().unwrap();

        let (network, mut uncovered) = (&graph.network, Uncovered::all(graph.network.goal_count));
        let least_steps = |from, uncovered: &Uncovered| {
            let frontier = ShortestPaths::new(network, [from]).frontier;
            let gainful = network.arcs.indices().filter(|&arc| uncovered.gain(network, arc) > 0);
            gainful.map(|arc| u64::from(frontier.distance(network.arcs[arc].from)) + 1).min().unwrap()
        };
        let (mut last_gain, mut steps) = (ROOT, 0);
        for test in &tour.tests {
            for &arc in test {
                steps += 1;
                if uncovered.gain(network, arc) > 0 {
                    assert_eq!(
                        steps,
                        least_steps(last_gain, &uncovered).min(reset_cost + least_steps(ROOT, &uncovered))
                    );
                    uncovered.cover(network, [arc].into_iter());
                    (last_gain, steps) = (network.arcs[arc].to, 0);
                    compared += 1;
                }
            }
            steps += reset_cost;
        }
        assert_eq!(uncovered.count, 0);
    }
    assert!(compared >= 100, "only {compared} paths were compared");
}
