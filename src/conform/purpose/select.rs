//! Picks from the product what leads to the purpose: all of it, or one choice for the tester in each state.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::case::{CaseState, Label, TestCase};
use super::product::Product;
use super::view::View;
use crate::base::error::Result;
use crate::base::stop::{Budget, Cut};
use crate::base::{limits, reachable};
use crate::conform::monitor::outcome::Verdict;
use crate::criteria::Observer;
use crate::engines::search::sequential::START;
use crate::semantics::Semantics;
use crate::semantics::step::Step;

/// An input that may cross an output on its way is worth a long detour, and a weak pass a longer one still.
const RACE_COST: u64 = 1 << 16;
const WEAK_COST: u64 = 1 << 48;
/// Up to this many transitions are explored before any choice is made, so that small models get the best one.
const FIRST_TRANSITIONS: usize = 2_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// In each state the tester sends one input or waits.
    Controllable,
    /// Every input that keeps the purpose within reach.
    Complete,
}

pub struct Selection {
    /// `None` if no way to the purpose was found.
    pub case: Option<TestCase>,
    /// Whether the product was explored far enough to show that no `inconclusive` could have gone on.
    pub is_settled: bool,
    /// The limit of the budget that kept it from being settled, if one did.
    pub cut: Option<Cut>,
}

/// A test case for the purpose that is the one criterion of `observer`. The product is first explored along `witness`,
/// a path to the purpose, because in a large model a breadth-first search might never get so deep.
pub fn synthesize(
    semantics: &Semantics,
    observer: &Observer,
    witness: &[Step],
    shape: Shape,
    budget: &Budget,
) -> Result<Selection> {
    let mut product = Product::new(View::new(semantics, observer), budget)?;
    product.follow(witness.iter().flat_map(|step| &step.messages))?;
    let is_settled = match shape {
        Shape::Complete => product.grow(&[START], limits::TEST_GRAPH_TRANSITIONS)?,
        Shape::Controllable => grow_where_undecided(&mut product)?,
    };
    let routes = Routes::new(&product);
    let case = routes.leads_on(START).then(|| routes.case(shape, &observer.criteria[0].name));
    Ok(Selection { case, is_settled, cut: product.cut().filter(|_| !is_settled) })
}

/// Grows the product where the test case would give up, and tells whether all that follows there was explored.
fn grow_where_undecided(product: &mut Product) -> Result<bool> {
    product.grow(&[START], product.arc_count() + FIRST_TRANSITIONS)?;
    loop {
        let dead_ends = Routes::new(product).dead_ends();
        let known = product.arc_count();
        let is_whole = product.grow(&dead_ends, (2 * known).min(limits::TEST_CASE_TRANSITIONS))?;
        if product.arc_count() == known {
            return Ok(is_whole);
        }
    }
}

/// A route from `node` to a pass. Routes are compared by their costs first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    cost: u64,
    node: usize,
    /// The position of its first arc among those that leave `node`.
    arc: usize,
}

/// For each node, the arcs that arrive there, each as a route of that one arc.
fn arriving_arcs(product: &Product) -> Vec<Vec<Route>> {
    let mut arriving = vec![Vec::new(); product.node_count()];
    for node in 0..product.node_count() {
        let may_speak = product.leaving(node).iter().any(|(label, _)| matches!(label, Label::Output(_)));
        for (arc, (label, target)) in product.leaving(node).iter().enumerate() {
            let cost = if may_speak && label.is_input() { RACE_COST } else { 1 };
            arriving[*target].push(Route { cost, node, arc });
        }
    }
    arriving
}

struct Routes<'p, 'a> {
    product: &'p Product<'a>,
    /// For each node, its cheapest route.
    best: Vec<Option<Route>>,
}

impl<'p, 'a> Routes<'p, 'a> {
    /// Dijkstra's algorithm, backwards from the passes. Each choice gets nearer to one, so none leads into a trap.
    fn new(product: &'p Product<'a>) -> Self {
        let mut nearest = BinaryHeap::new();
        for node in 0..product.node_count() {
            let cost = match product.verdict(node) {
                Some(Verdict::Pass) => 0,
                Some(Verdict::WeakPass) => WEAK_COST,
                _ => continue,
            };
            nearest.push(Reverse(Route { cost, node, arc: 0 }));
        }

        let arriving = arriving_arcs(product);
        let mut best = vec![None; product.node_count()];
        while let Some(Reverse(route)) = nearest.pop() {
            if best[route.node].is_none() {
                best[route.node] = Some(route);
                let longer = arriving[route.node].iter().map(|&first| Route { cost: first.cost + route.cost, ..first });
                nearest.extend(longer.map(Reverse));
            }
        }
        Routes { product, best }
    }

    fn leads_on(&self, node: usize) -> bool {
        self.best[node].is_some()
    }

    /// The arcs from `node` that a test case of this shape has.
    fn kept(&self, node: usize, shape: Shape) -> Vec<&'p (Label, usize)> {
        let arcs = self.product.leaving(node);
        let Some(chosen) = self.best[node].and_then(|route| arcs.get(route.arc)) else { return Vec::new() };
        match shape {
            Shape::Controllable if chosen.0.is_input() => vec![chosen],
            Shape::Controllable => arcs.iter().filter(|(label, _)| !label.is_input()).collect(),
            Shape::Complete => arcs.iter().filter(|(label, to)| !label.is_input() || self.leads_on(*to)).collect(),
        }
    }

    /// The nodes of the controllable case from which no pass is known.
    fn dead_ends(&self) -> Vec<usize> {
        let targets = |node| self.kept(node, Shape::Controllable).into_iter().map(|&(_, target)| target);
        reachable([START], targets).into_iter().filter(|&node| !self.leads_on(node)).collect()
    }

    fn case(&self, shape: Shape, name: &str) -> TestCase {
        // `None` stands for all dead ends.
        let arcs = |node: Option<usize>| {
            let kept = node.into_iter().flat_map(move |node| self.kept(node, shape));
            kept.map(|(label, target)| (label, self.leads_on(*target).then_some(*target)))
        };
        let nodes = reachable([Some(START)], |node| arcs(node).map(|(_, target)| target));
        let number = |node| nodes.get_index_of(&node).expect("every target is reached");
        let state = |&node: &Option<usize>| CaseState {
            verdict: node.map_or(Some(Verdict::Inconclusive), |node| self.product.verdict(node)),
            transitions: arcs(node).map(|(label, target)| (label.clone(), number(target))).collect(),
        };
        TestCase { name: name.to_owned(), states: nodes.iter().map(state).collect() }
    }
}
