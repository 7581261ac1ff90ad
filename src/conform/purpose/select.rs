//! Builds the product of the model with a purpose, and picks from it what leads to the purpose: all of it, or one
//! choice for the tester in each state.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::case::{CaseState, Label, TestCase};
use super::view::View;
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::base::{Map, limits, reachable};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::runs::{self, Runs};
use crate::criteria::{Observer, purpose};
use crate::engines::search::sequential::{START, Search};
use crate::semantics::Semantics;
use crate::semantics::precision::Precision;
use crate::semantics::step::{Message, Step};
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};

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

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    /// Nothing after a verdict matters, so all sets of runs with the same one are one node.
    Ended(Verdict),
    Open(Runs),
}

impl Node {
    fn of(mut runs: Runs) -> Node {
        if !runs::take_certain([&mut runs]).is_empty() {
            Node::Ended(Verdict::Pass)
        } else if runs.possible().next().is_some() {
            Node::Ended(Verdict::WeakPass)
        } else if runs.iter().any(|run| purpose::is_alive(&run.tokens) || !run.promised.is_empty()) {
            Node::Open(runs)
        } else {
            Node::Ended(Verdict::Inconclusive)
        }
    }
}

/// The tester's view of a model whose observer is the purpose, with all that follows a verdict cut off.
struct UntilVerdict<'a>(View<'a>);

impl TransitionSystem for UntilVerdict<'_> {
    type State = Node;
    type Label = Label;

    fn initial(&mut self) -> Result<Node> {
        self.0.initial().map(Node::of)
    }

    fn successors(&mut self, from: &Node, budget: &Budget, into: &mut Transitions<Self>) -> Result<Precision, Abort> {
        let Node::Open(runs) = from else { return Ok(Precision::Exact) };
        let mut events = Vec::new();
        let precision = self.0.successors(runs, budget, &mut events)?;
        into.extend(events.into_iter().map(|(label, runs)| (label, Node::of(runs))));
        Ok(precision)
    }

    fn bytes(node: &Node) -> usize {
        if let Node::Open(runs) = node { View::bytes(runs) } else { 0 }
    }
}

/// The tester's view of model × purpose, built only as far as it is needed.
struct Product<'a> {
    system: UntilVerdict<'a>,
    search: Search<UntilVerdict<'a>>,
    /// For each expanded node, the labels and targets of its arcs.
    arcs: Map<usize, Vec<(Label, usize)>>,
}

impl<'a> Product<'a> {
    fn new(view: View<'a>, budget: &Budget) -> Result<Self> {
        let mut system = UntilVerdict(view);
        Ok(Product { search: Search::new(system.initial()?, budget, u64::MAX), system, arcs: Map::default() })
    }

    fn node_count(&self) -> usize {
        self.search.states().len()
    }

    fn arc_count(&self) -> usize {
        self.search.effort as usize
    }

    fn cut(&self) -> Option<Cut> {
        self.search.budget.cut(self.search.bytes)
    }

    fn verdict(&self, node: usize) -> Option<Verdict> {
        if let Node::Ended(verdict) = self.search.state(node) { Some(*verdict) } else { None }
    }

    fn leaving(&self, node: usize) -> &[(Label, usize)] {
        self.arcs.get(&node).map_or(&[], Vec::as_slice)
    }

    /// Tells whether `node` has all of its arcs now, which only the budget or `most_arcs` can prevent.
    fn expand(&mut self, node: usize, most_arcs: usize) -> Result<bool> {
        if self.verdict(node).is_some() || self.arcs.contains_key(&node) {
            return Ok(true);
        }
        if self.arc_count() >= most_arcs || self.cut().is_some() {
            return Ok(false);
        }
        let arcs = self.search.follow_all(&mut self.system, node)?;
        self.search.bytes += size_of_val(&arcs[..]);
        self.arcs.extend(self.search.cut.is_none().then_some((node, arcs)));
        Ok(self.search.cut.is_none())
    }

    /// Expands the nodes along a trace, as far as a tester can follow it.
    fn follow<'m>(&mut self, mut messages: impl Iterator<Item = &'m Message>) -> Result<()> {
        let mut node = START;
        while self.expand(node, usize::MAX)?
            && let Some(message) = messages.next()
            && let Some(&(_, next)) = self.leaving(node).iter().find(|(label, _)| label.message() == Some(message))
        {
            node = next;
        }
        Ok(())
    }

    /// Expands what `seeds` lead to, the nearest first, until there are `most_arcs`. Tells whether that was all of it.
    fn grow(&mut self, seeds: &[usize], most_arcs: usize) -> Result<bool> {
        self.search.restart();
        seeds.iter().for_each(|&seed| self.search.enqueue(seed, ()));
        while let Some(node) = self.search.next_node() {
            if !self.expand(node, most_arcs)? {
                return Ok(false);
            }
            self.arcs.get(&node).into_iter().flatten().for_each(|&(_, next)| self.search.enqueue(next, ()));
        }
        Ok(self.search.cut.is_none())
    }
}
