//! A search of any transition system on one thread, within a budget. It records how each state was first reached.
//!
//! `find` searches for a state. A caller that must look at the transitions on the way drives the loop itself:
//! `next_node` gives a node, `expand` lists its transitions, and `reach` queues each target that is worth following.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::base::{OrderedMap, OrderedSet};
use crate::semantics::precision::Precision;
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};

/// The node of the state in which a search begins. Nodes are numbered in the order of their discovery.
pub const START: usize = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Found(usize),
    /// Every queued node was expanded. That proves the rest unreachable only if the precision is complete.
    Exhausted(Precision),
    Cut(Cut),
}

/// Paths are recorded as lists of `L`. The queued node with the greatest key `K` is next, and among equals the one that
/// was queued first, so without keys the search is breadth first.
pub struct Search<T: TransitionSystem, L = <T as TransitionSystem>::Label, K = ()> {
    /// Each state, with the node and the label by which it was first reached.
    nodes: OrderedMap<T::State, Option<(usize, L)>>,
    /// The nodes that have been queued since the last restart. `waiting` refers to them by their positions here.
    queued: OrderedSet<usize>,
    waiting: BinaryHeap<(K, Reverse<usize>)>,
    precision: Precision,
    pub budget: Budget,
    /// The memory of the stored states. A caller that stores more adds it here.
    pub bytes: usize,
    /// The transitions computed so far. A caller whose work is greater adds it here.
    pub effort: u64,
    pub most_effort: u64,
    /// The limit that has ended the search, if one has.
    pub cut: Option<Cut>,
}

impl<T: TransitionSystem, L: Clone, K: Ord + Default> Search<T, L, K> {
    pub fn new(start: T::State, budget: &Budget, most_effort: u64) -> Self {
        let mut search = Search {
            nodes: OrderedMap::default(),
            queued: OrderedSet::default(),
            waiting: BinaryHeap::new(),
            precision: Precision::Exact,
            budget: budget.clone(),
            bytes: 0,
            effort: 0,
            most_effort,
            cut: None,
        };
        search.store(start, None);
        search.enqueue(START, K::default());
        search
    }

    /// The stored states, in the order of their nodes.
    pub fn states(&self) -> indexmap::map::Keys<'_, T::State, Option<(usize, L)>> {
        self.nodes.keys()
    }

    pub fn state(&self, node: usize) -> &T::State {
        self.nodes.get_index(node).expect("nodes are only added").0
    }

    /// The labels of the path by which `node` was first reached.
    pub fn path_to(&self, node: usize) -> Vec<L> {
        let arrivals = std::iter::successors(self.nodes[node].as_ref(), |(parent, _)| self.nodes[*parent].as_ref());
        let mut path: Vec<L> = arrivals.map(|(_, label)| label.clone()).collect();
        path.reverse();
        path
    }

    /// The node of `state`. If the state is new, it is stored with its `arrival`: its parent and the label from there.
    pub fn store(&mut self, state: T::State, arrival: Option<(usize, L)>) -> usize {
        let (bytes, entry) = (T::bytes(&state), self.nodes.entry(state));
        let node = entry.index();
        entry.or_insert_with(|| {
            self.bytes += bytes;
            arrival
        });
        node
    }

    /// Queues `node`, unless it has been queued since the last restart.
    pub fn enqueue(&mut self, node: usize, key: K) {
        if let (position, true) = self.queued.insert_full(node) {
            self.waiting.push((key, Reverse(position)));
        }
    }

    /// Stores and queues the `target` of a transition from the node `from`.
    pub fn reach(&mut self, from: usize, label: L, target: T::State) -> usize {
        let node = self.store(target, Some((from, label)));
        self.enqueue(node, K::default());
        node
    }

    /// Empties the queue and forgets the cut, so that another search can begin among the stored states.
    pub fn restart(&mut self) {
        self.queued.clear();
        self.waiting.clear();
        self.cut = None;
    }

    /// Takes the next node off the queue. `None` if the search has ended: `outcome` then tells why.
    pub fn next_node(&mut self) -> Option<usize> {
        let (_, Reverse(position)) = self.waiting.pop()?;
        let is_spent = self.effort >= self.most_effort;
        self.cut = self.cut.or_else(|| self.budget.cut(self.bytes)).or(is_spent.then_some(Cut::EffortLimit));
        self.cut.is_none().then(|| self.queued[position])
    }

    /// The transitions that leave `node`. If a limit ends the work on them, there are none and `cut` is set.
    pub fn expand(&mut self, system: &mut T, node: usize) -> Result<Transitions<T>> {
        let mut transitions = Vec::new();
        match system.successors(self.state(node), &self.budget, &mut transitions) {
            Ok(precision) => self.precision = self.precision.combined(precision),
            Err(Abort::Error(error)) => return Err(error),
            Err(Abort::Cut(cut)) => (self.cut, transitions) = (Some(cut), Vec::new()),
        }
        self.effort += transitions.len() as u64;
        Ok(transitions)
    }

    /// Why `next_node` has given `None`.
    pub fn outcome(&self) -> Outcome {
        self.cut.map_or(Outcome::Exhausted(self.precision), Outcome::Cut)
    }
}

impl<T: TransitionSystem<Label: Clone>> Search<T> {
    /// Expands `node` and reaches all of its targets. Gives each transition's label and target node.
    pub fn follow_all(&mut self, system: &mut T, node: usize) -> Result<Vec<(T::Label, usize)>> {
        let transitions = self.expand(system, node)?.into_iter();
        Ok(transitions.map(|(label, target)| (label.clone(), self.reach(node, label, target))).collect())
    }

    /// Searches on, breadth first, to the next node at which `is_goal` holds. That node is not expanded.
    pub fn find(&mut self, system: &mut T, is_goal: impl Fn(usize, &T::State) -> bool) -> Result<Outcome> {
        while let Some(node) = self.next_node() {
            if is_goal(node, self.state(node)) {
                return Ok(Outcome::Found(node));
            }
            for (label, target) in self.expand(system, node)? {
                self.reach(node, label, target);
            }
        }
        Ok(self.outcome())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::semantics::offers;
    use crate::semantics::zone_graph::ZoneGraph;
    use crate::testing::coverage;

    #[test]
    fn a_search_tells_how_it_ended() {
        let model = "variables.n = '0..9'\nedge = [{ select.k = '1..2', guard = 'n + k <= 9', update = 'n += k' }]";
        let coverage = coverage(model, "edges", &Default::default());
        let exact = coverage.semantics();
        let sampled = exact.offering(offers::offers(&exact.model, 1, |_| vec![[2].into_iter().collect()]));
        let search_for_9 = |semantics, most_effort| {
            let mut zone_graph = ZoneGraph::reachability(semantics);
            let mut search = Search::new(zone_graph.first().unwrap(), &Budget::unlimited(), most_effort);
            let outcome = search.find(&mut zone_graph, |_, at| exact.format_state(&at.state) == "n=9").unwrap();
            (outcome, search.path_to(search.states().len() - 1).len())
        };
        assert_eq!(search_for_9(exact, 100), (Outcome::Found(9), 5));
        assert_eq!(search_for_9(exact, 4), (Outcome::Cut(Cut::EffortLimit), 2));
        assert_eq!(search_for_9(&sampled, 100), (Outcome::Exhausted(Precision::Fewer), 4));
    }
}
