//! The tester's view of model × purpose, built only as far as it is needed, and the ways from there back to the start.

use super::case::Label;
use super::view::{self, Exactness, Offer, View};
use super::window::Window;
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::base::{Map, OrderedSet, Set};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::runs::{self, Gains, Runs};
use crate::criteria::purpose;
use crate::engines::search::sequential::{START, Search};
use crate::semantics::clocks::time::Time;
use crate::semantics::layout::State;
use crate::semantics::precision::Precision;
use crate::semantics::step::{Message, Step};
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};

/// So many of the nodes that fit a witness so far are followed further.
const MOST_FOLLOWED: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    /// On the way to the purpose.
    Open {
        runs: Runs,
        may_send: bool,
    },
    /// Only a postamble needs the runs. Without one, all sets of runs with the same verdict are one node.
    Ended(Verdict, Option<Runs>),
    /// In a postamble.
    Returning {
        runs: Runs,
        may_send: bool,
    },
    Home,
}

impl Node {
    pub fn runs(&self) -> Option<&Runs> {
        match self {
            Node::Open { runs, .. } | Node::Returning { runs, .. } => Some(runs),
            Node::Ended(_, runs) => runs.as_ref(),
            Node::Home => None,
        }
    }
}

/// The label of an arc, with the marks that it had as an [`Offer`].
#[derive(Clone)]
pub struct Passage {
    pub label: Label,
    pub exactness: Exactness,
    pub races: bool,
    pub only_until: Option<Time>,
}

/// The tester's view of a model whose observer is the purpose, with all that follows a verdict cut off.
pub struct UntilVerdict<'v, 'a> {
    pub view: &'v mut View<'a>,
    /// Where a postamble ends, if there is to be one.
    pub home: Option<Set<State>>,
    /// Whether the tester listens until silence before each input, as `run` does.
    pub hears_out: bool,
}

impl UntilVerdict<'_, '_> {
    pub fn pursuing(&self, mut runs: Runs, may_send: bool) -> Node {
        let verdict = if !runs::take_certain([&mut runs]).is_empty() {
            Verdict::Pass
        } else if runs.possible().next().is_some() {
            Verdict::WeakPass
        } else if runs.iter().any(|run| purpose::is_alive(&run.tokens) || !run.promised.is_empty()) {
            return Node::Open { runs, may_send };
        } else {
            Verdict::Inconclusive
        };
        Node::Ended(verdict, self.home.is_some().then_some(runs))
    }

    pub fn returning(&self, mut runs: Runs, may_send: bool) -> Node {
        if self.home.as_ref().is_some_and(|home| view::is_home(&runs, home)) {
            return Node::Home;
        }
        runs.0.values_mut().for_each(|gains| *gains = Gains::default());
        Node::Returning { runs, may_send }
    }
}

impl TransitionSystem for UntilVerdict<'_, '_> {
    type State = Node;
    type Label = Passage;

    fn initial(&mut self) -> Result<Node> {
        self.view.initial().map(|runs| self.pursuing(runs, true))
    }

    fn successors(&mut self, from: &Node, budget: &Budget, into: &mut Transitions<Self>) -> Result<Precision, Abort> {
        let (Node::Open { runs, may_send } | Node::Returning { runs, may_send }) = from else {
            return Ok(Precision::Exact);
        };
        for Offer { step, races, only_until } in self.view.offers(runs, *may_send, budget)? {
            let may_send = !self.hears_out || step.label.is_quiet();
            let target = match (step.after, from) {
                (Err(verdict), _) => Node::Ended(verdict, None),
                (Ok(runs), Node::Open { .. }) => self.pursuing(runs, may_send),
                (Ok(runs), _) => self.returning(runs, may_send),
            };
            into.push((Passage { label: step.label, exactness: step.exactness, races, only_until }, target));
        }
        Ok(self.view.semantics.precision)
    }

    fn bytes(node: &Node) -> usize {
        node.runs().map_or(0, View::bytes)
    }
}

pub struct Product<'v, 'a> {
    pub system: UntilVerdict<'v, 'a>,
    search: Search<UntilVerdict<'v, 'a>, ()>,
    /// For each expanded node, the labels and targets of its arcs.
    arcs: Map<usize, Vec<(Passage, usize)>>,
}

impl<'v, 'a> Product<'v, 'a> {
    pub fn new(system: UntilVerdict<'v, 'a>, start: Node, budget: &Budget) -> Self {
        Product { search: Search::new(start, budget, u64::MAX), system, arcs: Map::default() }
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

    pub fn node(&self, node: usize) -> &Node {
        self.search.state(node)
    }

    pub fn leaving(&self, node: usize) -> &[(Passage, usize)] {
        self.arcs.get(&node).map_or(&[], Vec::as_slice)
    }

    /// The node at which the postamble after `node` begins, if there can be one.
    pub fn add_return(&mut self, node: usize) -> Option<usize> {
        let returning = self.system.returning(self.node(node).runs()?.clone(), true);
        Some(self.search.store(returning, None))
    }

    /// Tells whether `node` has all of its arcs now, which only the budget or `most_arcs` can prevent.
    fn expand(&mut self, node: usize, most_arcs: usize) -> Result<bool> {
        if matches!(self.node(node), Node::Ended(..) | Node::Home) || self.arcs.contains_key(&node) {
            return Ok(true);
        }
        if self.arc_count() >= most_arcs || self.cut().is_some() {
            return Ok(false);
        }
        let transitions = self.search.expand(&mut self.system, node)?.into_iter();
        let arcs = Vec::from_iter(transitions.map(|(passage, target)| (passage, self.search.store(target, None))));
        self.search.bytes += size_of_val(&arcs[..]);
        self.arcs.extend(self.search.cut.is_none().then_some((node, arcs)));
        Ok(self.search.cut.is_none())
    }

    /// Expands the nodes along the `witness`, as far as a tester can follow it.
    pub fn follow(&mut self, witness: &[Step]) -> Result<()> {
        // Each node comes with the time at which its timer was 0.
        let mut front = vec![(START, Time::default())];
        for step in witness {
            for message in &step.messages {
                let mut next = OrderedSet::default();
                for place in front {
                    next.extend(self.after(place, message, step.timing.at.unwrap_or_default())?);
                }
                front = next.into_iter().take(MOST_FOLLOWED).collect();
            }
        }
        front.into_iter().try_for_each(|(node, _)| self.expand(node, usize::MAX).map(drop))
    }

    /// Where `message` may lead from `node` at about `time`.
    fn after(
        &mut self,
        (mut node, mut zero): (usize, Time),
        message: &Message,
        time: Time,
    ) -> Result<Vec<(usize, Time)>> {
        let patience = self.system.view.patience;
        while self.expand(node, usize::MAX)?
            && time.0 - zero.0 > patience.0
            && let Some(&(_, next)) = self.leaving(node).iter().find(|(own, _)| own.label.is_quiet())
        {
            (node, zero) = (next, Time(zero.0 + patience.0));
        }

        let fits = |(own, _): &&(Passage, usize)| {
            own.only_until.is_none() && own.label.template().is_some_and(|template| template.fits(message))
        };
        let entry =
            self.node(node).runs().filter(|_| self.system.view.is_timed()).map_or(Window::ALWAYS, Window::around);
        let distance = |label: &Label| {
            let window = if label.is_input() { entry.delayed_to(label.time()) } else { label.window };
            window.distance_to(Time(time.0 - zero.0))
        };
        let fitting = || self.leaving(node).iter().filter(fits);
        let least = fitting().map(|(own, _)| distance(&own.label)).min();
        let nearest = fitting().filter(|(own, _)| Some(distance(&own.label)) == least);
        Ok(nearest.map(|(own, target)| (*target, if own.label.keeps_timer { zero } else { time })).collect())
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
