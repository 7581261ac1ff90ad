//! The tester's view of model × purpose, built only as far as it is needed.

use super::case::Label;
use super::view::View;
use crate::base::Map;
use crate::base::error::Result;
use crate::base::stop::{Budget, Cut};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::runs::{self, Runs};
use crate::criteria::purpose;
use crate::engines::search::sequential::{START, Search};
use crate::semantics::precision::Precision;
use crate::semantics::step::Message;
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};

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

pub struct Product<'a> {
    system: UntilVerdict<'a>,
    search: Search<UntilVerdict<'a>>,
    /// For each expanded node, the labels and targets of its arcs.
    arcs: Map<usize, Vec<(Label, usize)>>,
}

impl<'a> Product<'a> {
    pub fn new(view: View<'a>, budget: &Budget) -> Result<Self> {
        let mut system = UntilVerdict(view);
        Ok(Product { search: Search::new(system.initial()?, budget, u64::MAX), system, arcs: Map::default() })
    }

    pub fn node_count(&self) -> usize {
        self.search.states().len()
    }

    pub fn arc_count(&self) -> usize {
        self.search.effort as usize
    }

    pub fn cut(&self) -> Option<Cut> {
        self.search.budget.cut(self.search.bytes)
    }

    pub fn verdict(&self, node: usize) -> Option<Verdict> {
        if let Node::Ended(verdict) = self.search.state(node) { Some(*verdict) } else { None }
    }

    pub fn leaving(&self, node: usize) -> &[(Label, usize)] {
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
    pub fn follow<'m>(&mut self, mut messages: impl Iterator<Item = &'m Message>) -> Result<()> {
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
    pub fn grow(&mut self, seeds: &[usize], most_arcs: usize) -> Result<bool> {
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
