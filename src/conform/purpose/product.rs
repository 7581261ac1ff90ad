//! The tester's view of model × purpose, built only as far as it is needed.

use super::case::Label;
use super::view::View;
use crate::base::OrderedSet;
use crate::base::error::Result;
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::runs::{self, Runs};
use crate::criteria::purpose;
use crate::semantics::step::Message;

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

pub const ROOT: usize = 0;

pub struct Product<'a> {
    pub view: View<'a>,
    nodes: OrderedSet<Node>,
    /// By node; `None` until it is expanded.
    arcs: Vec<Option<Vec<(Label, usize)>>>,
    pub arc_count: usize,
}

impl<'a> Product<'a> {
    pub fn new(mut view: View<'a>) -> Result<Self> {
        let first = view.first()?;
        let mut product = Product { view, nodes: OrderedSet::default(), arcs: Vec::new(), arc_count: 0 };
        product.add(first);
        Ok(product)
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn verdict(&self, node: usize) -> Option<Verdict> {
        if let Node::Ended(verdict) = self.nodes[node] { Some(verdict) } else { None }
    }

    pub fn leaving(&self, node: usize) -> &[(Label, usize)] {
        self.arcs[node].as_deref().unwrap_or_default()
    }

    fn add(&mut self, runs: Runs) -> usize {
        let (number, is_new) = self.nodes.insert_full(Node::of(runs));
        match &self.nodes[number] {
            Node::Open(runs) if is_new => {
                self.view.count_bytes(runs);
                self.arcs.push(None);
            }
            Node::Ended(_) if is_new => self.arcs.push(Some(Vec::new())),
            _ => {}
        }
        number
    }

    /// Tells whether the node is expanded now, which only a cut prevents.
    fn expand(&mut self, node: usize) -> Result<bool> {
        let Node::Open(runs) = &self.nodes[node] else { return Ok(true) };
        if self.arcs[node].is_some() {
            return Ok(true);
        }
        let closed = self.view.close(runs)?;
        let mut events = self.view.stimuli(&closed)?;
        events.extend(self.view.reactions(&closed)?);
        if self.view.cut().is_some() {
            return Ok(false);
        }

        self.arc_count += events.len();
        self.view.bytes += events.len() * size_of::<(Label, usize)>();
        self.arcs[node] = Some(events.into_iter().map(|(label, next)| (label, self.add(next))).collect());
        Ok(true)
    }

    /// Expands the nodes along a trace, as far as a tester can follow it.
    pub fn follow<'m>(&mut self, messages: impl IntoIterator<Item = &'m Message>) -> Result<()> {
        let mut node = ROOT;
        for message in messages {
            self.expand(node)?;
            match self.leaving(node).iter().find(|(label, _)| label.message() == Some(message)) {
                Some(&(_, next)) => node = next,
                None => return Ok(()),
            }
        }
        self.expand(node)?;
        Ok(())
    }

    /// Expands what `seeds` lead to, the nearest first, until there are `most_arcs`. Tells whether that was all of it.
    pub fn grow(&mut self, seeds: &[usize], most_arcs: usize) -> Result<bool> {
        let mut reached = OrderedSet::from_iter(seeds.iter().copied());
        let mut done = 0;
        while let Some(&node) = reached.get_index(done) {
            if self.arcs[node].is_none() && (self.arc_count >= most_arcs || !self.expand(node)?) {
                return Ok(false);
            }
            reached.extend(self.leaving(node).iter().map(|&(_, next)| next));
            done += 1;
        }
        Ok(true)
    }
}
