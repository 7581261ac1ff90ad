//! The cheapest routes through a product to its goals, and the test case that they make.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::case::{CaseState, Label, Standing, TestCase};
use super::product::{Node, Passage, Product};
use super::window::Window;
use crate::base::{Map, Set, nodes_on_cycles, reachable};
use crate::conform::monitor::outcome::Verdict;
use crate::engines::search::sequential::START;

/// An input that may cross an output on its way is worth a long detour, and a weak pass a longer one still.
const RACE_COST: u64 = 1 << 16;
const WEAK_COST: u64 = 1 << 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// In each state the tester sends one input or waits.
    Controllable,
    /// Every input that keeps the purpose within reach.
    Complete,
}

/// A route from `node` to a goal. Routes are compared by their costs first.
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
        for (arc, (passage, target)) in product.leaving(node).iter().enumerate() {
            let cost = if passage.races { RACE_COST } else { 1 };
            arriving[*target].extend(passage.only_until.is_none().then_some(Route { cost, node, arc }));
        }
    }
    arriving
}

/// A state of the test case.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    At(usize, Standing),
    Over(Standing),
}

pub struct Routes<'p, 'v, 'a> {
    product: &'p Product<'v, 'a>,
    shape: Shape,
    /// For each node, its cheapest route.
    best: Vec<Option<Route>>,
    /// The nodes at which a tester with a timer would wait for ever, if it did not give up at the timeout.
    impatient: Set<usize>,
}

impl<'p, 'v, 'a> Routes<'p, 'v, 'a> {
    /// Dijkstra's algorithm, backwards from the goals. Each choice gets nearer to one, so none leads into a trap.
    pub fn new(product: &'p Product<'v, 'a>, shape: Shape) -> Self {
        let mut nearest = BinaryHeap::new();
        for node in 0..product.node_count() {
            let cost = match product.node(node) {
                Node::Ended(Verdict::Pass, _) | Node::Home => 0,
                Node::Ended(Verdict::WeakPass, _) => WEAK_COST,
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
        let mut routes = Routes { product, shape, best, impatient: Set::default() };
        if shape == Shape::Controllable && product.system.view.is_timed() {
            routes.impatient = routes.on_silent_cycles();
        }
        routes
    }

    /// The nodes that wait for an output, and that timeouts alone lead back to.
    fn on_silent_cycles(&self) -> Set<usize> {
        let mut links = Vec::new();
        for node in 0..self.product.node_count() {
            let timeouts = self.kept(node).into_iter().filter(|(passage, _)| passage.label.is_quiet());
            links.extend(timeouts.map(|&(_, target)| (node as u32, target as u32)));
        }
        let mut nodes = nodes_on_cycles(&links);
        nodes.retain(|&node| self.chosen(node).is_some_and(|(passage, _)| passage.label.is_output()));
        nodes
    }

    pub fn leads_on(&self, node: usize) -> bool {
        self.best[node].is_some()
    }

    fn chosen(&self, node: usize) -> Option<&'p (Passage, usize)> {
        self.product.leaving(node).get(self.best[node]?.arc)
    }

    /// The arcs from `node` that the test case has.
    fn kept(&self, node: usize) -> Vec<&'p (Passage, usize)> {
        let Some(chosen @ (Passage { label, .. }, _)) = self.chosen(node) else { return Vec::new() };
        let arcs = self.product.leaving(node).iter();
        // A postamble only has to get back, so even a complete graph has just one.
        let is_complete = self.shape == Shape::Complete && matches!(self.product.node(node), Node::Open { .. });
        if !is_complete && label.is_input() {
            let listens = self.product.system.view.is_timed()
                && self.product.node(node).runs().is_some_and(|runs| label.time() > Window::around(runs).start().time);
            let comes_before = |(own, _): &&(Passage, usize)| match own.only_until {
                Some(time) => time == label.time(),
                None => listens && own.label.is_output() && !own.label.window.goes_past(label.time()),
            };
            return [chosen].into_iter().chain(arcs.filter(comes_before)).collect();
        }
        let is_offered = |target: usize| is_complete && self.leads_on(target);
        arcs.filter(|(own, target)| own.only_until.is_none() && (!own.label.is_input() || is_offered(*target)))
            .collect()
    }

    fn gives_up_after(&self, node: usize, label: &Label) -> bool {
        label.is_quiet() && self.impatient.contains(&node)
    }

    fn reached(&self, starts: &[usize]) -> impl Iterator<Item = usize> {
        reachable(starts.iter().copied(), |node| self.kept(node).into_iter().map(|&(_, target)| target)).into_iter()
    }

    /// The nodes of the test case from which no goal is known.
    pub fn dead_ends(&self, starts: &[usize]) -> Vec<usize> {
        self.reached(starts).filter(|&node| !self.leads_on(node)).collect()
    }

    /// The nodes at which the test case has its verdict.
    pub fn ends(&self) -> Vec<usize> {
        let mut ends = Vec::new();
        for node in self.reached(&[START]) {
            let kept = self.kept(node);
            ends.extend(kept.is_empty().then_some(node));
            ends.extend(kept.iter().filter(|(own, _)| self.gives_up_after(node, &own.label)).map(|(_, target)| target));
        }
        ends
    }

    /// Where a test with this `standing` is at `node`. `returns` has the first node of the postamble after each end.
    fn place(&self, node: usize, standing: Standing, gives_up: bool, returns: &Map<usize, usize>) -> Place {
        let verdict = match (self.product.node(node), standing) {
            (Node::Ended(Verdict::Fail, _), _) => return Place::Over(Standing::Final(Verdict::Fail)),
            (Node::Home, Standing::Provisional(verdict)) => return Place::Over(Standing::Final(verdict)),
            (Node::Ended(verdict, _), Standing::Open) => *verdict,
            _ if self.leads_on(node) && !gives_up => return Place::At(node, standing),
            (_, Standing::Open) => Verdict::Inconclusive,
            _ => return Place::Over(standing),
        };
        match returns.get(&node) {
            Some(&first) => self.place(first, Standing::Provisional(verdict), false, returns),
            None => Place::Over(Standing::Final(verdict)),
        }
    }

    /// The test case that begins with this `standing`, and whether it is exact.
    pub fn case(&self, name: &str, standing: Standing, returns: &Map<usize, usize>) -> (TestCase, bool) {
        let arcs = |place: Place| -> Vec<(&Passage, Place)> {
            let Place::At(node, standing) = place else { return Vec::new() };
            let target = |own: &Passage, to| self.place(to, standing, self.gives_up_after(node, &own.label), returns);
            self.kept(node).into_iter().map(|(own, to)| (own, target(own, *to))).collect()
        };
        let places =
            reachable([self.place(START, standing, false, returns)], |place| arcs(place).into_iter().map(|(_, to)| to));

        let (mut states, mut is_exact) = (Vec::new(), true);
        for &place in &places {
            let (Place::At(_, standing) | Place::Over(standing)) = place;
            let transitions = arcs(place).into_iter().map(|(passage, target)| {
                let goes_on = matches!(target, Place::At(..));
                is_exact &= passage.exactness.holds_if(goes_on);
                let label = Label { keeps_timer: passage.label.keeps_timer && goes_on, ..passage.label.clone() };
                (label, places.get_index_of(&target).expect("every target is reached"))
            });
            states.push(CaseState::new(standing, transitions));
        }
        (TestCase { name: name.to_owned(), states }, is_exact)
    }
}
