//! The state space of a model without clocks.
//!
//! Tokens move independently, so a node is a state with one word of the tokens that have ever reached it, and it is
//! expanded again only for tokens that are new there. An observer with more than 64 live tokens has one node for each
//! state and block.

mod shard;

use self::shard::DiscreteShard;
use super::record::{self, Format, Origin, Tokens};
use super::space::{Listener, Stored, Visit, Worker};
use super::table::NodeId;
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::criteria::follower::{Advanced, Follower};
use crate::criteria::tokens::{ItemId, LiveId, TokenSet, ones};
use crate::criteria::tracker::Tracker;
use crate::criteria::{Bits, Observer};
use crate::model::{Edge, EdgeId};
use crate::semantics::Semantics;
use crate::semantics::expander::{Expander, Sources, Successor, Successors};
use crate::semantics::layout::{ANY_WIDTH, width};
use crate::semantics::step::{Choice, Step};
use crate::semantics::stepper::Stepper;

#[repr(align(128))]
pub struct DiscreteWorker<'a> {
    format: Format,
    expander: Expander<'a>,
    tracker: Tracker<'a>,
    sources: Sources,
    /// One for each of the sources.
    visited: Vec<Visited>,
    successors: Successors,
    /// The edges of labels that have been forgotten.
    taken: Bits,
    /// Whether there is an invariant, or a rule about states.
    looks_at_states: bool,
}

struct Visited {
    node: NodeId,
    tokens: Tokens,
    /// The tokens of that block that may lead to an item.
    useful: u64,
    has_step: bool,
}

impl DiscreteWorker<'_> {
    #[inline(always)]
    fn expand_group<const WIDTH: usize>(
        &mut self,
        shards: &[DiscreteShard],
        visits: &[Visit],
        listener: &mut Listener,
    ) -> Result<()> {
        let format = Format { state_words: width::<WIDTH>(self.format.state_words), ..self.format };
        self.sources.clear();
        self.visited.clear();
        for visit in visits {
            let (state, block) = shards[visit.node.shard()].node(visit.node.index());
            let (state, useful) = (&state[..format.state_words], listener.pruning.useful(block, u64::MAX));
            let tokens = (block, visit.fresh & useful);
            if tokens.1 == 0 {
                continue;
            }
            if self.looks_at_states && record::has_start(tokens) {
                (listener.node, listener.by_step) = (visit.node, false);
                self.expander.stepper.check_invariant(state)?;
                self.tracker.observe_state(state, listener)?;
            }
            self.sources.push(state, visit.last_move);
            self.visited.push(Visited { node: visit.node, tokens, useful, has_step: false });
        }
        if self.visited.is_empty() {
            return Ok(());
        }

        if let Err((source, error)) = self.expander.expand::<WIDTH>(&self.sources, &mut self.successors) {
            listener.node = self.visited[source].node;
            return Err(error);
        }
        listener.by_step = true;
        listener.posted += self.successors.count() * format.state_words;
        if format.has_tokens {
            return self.observe_steps::<WIDTH, true>(listener);
        }

        // The observer sees every step, but the target of a redundant one is not stored.
        self.observe_steps::<WIDTH, false>(listener)?;
        self.successors.drop_redundant(format.state_words);
        let (format, records) =
            (Format { has_tokens: false, has_blocks: false, ..format }, &mut listener.outbox.records);
        for (target, Successor { source, by_move, .. }) in self.successors.iter(format.state_words) {
            format.post(
                records,
                target,
                (0, record::START),
                Origin { parent: self.visited[source as usize].node, by_move },
            );
        }
        Ok(())
    }

    /// Counts the steps and shows them to the observer. If that has `TOKENS`, this also posts the targets with those.
    #[inline(never)]
    fn observe_steps<const WIDTH: usize, const TOKENS: bool>(&mut self, listener: &mut Listener) -> Result<()> {
        let format = Format { state_words: width::<WIDTH>(self.format.state_words), ..self.format };
        let (visited, mut transitions) = (&mut self.visited[..], 0);
        for (target, Successor { source, label, by_move }) in self.successors.iter(format.state_words) {
            let from = &mut visited[source as usize];
            let tokens @ (block, _) = if TOKENS { from.tokens } else { (0, record::START) };
            (from.has_step, listener.node) = (true, from.node);
            transitions += u64::from(record::has_start(tokens));

            let states = [self.sources.state(source as usize, format.state_words), target];
            let staying = from.useful & self.tracker.advance(&self.expander.labels, label, tokens, states, listener)?;
            if TOKENS {
                let origin = Origin { parent: from.node, by_move };
                if staying != 0 {
                    format.post(&mut listener.outbox.records, target, (block, staying), origin);
                }
                while let Some(carried) = listener.next_carried() {
                    format.post(&mut listener.outbox.records, target, carried, origin);
                }
            }
        }
        let is_deadlock = |from: &&Visited| record::has_start(from.tokens) && !from.has_step;
        listener.outbox.counts.transitions += transitions;
        listener.outbox.counts.deadlocks += visited.iter().filter(is_deadlock).count() as u64;
        Ok(())
    }

    #[cold]
    fn forget_labels(&mut self) {
        mark_labelled_edges(&self.expander, &mut self.taken);
        self.expander.forget_labels();
        self.tracker.forget_labels();
    }
}

/// The expander makes a label only for a step that can be taken.
fn mark_labelled_edges(expander: &Expander, taken: &mut Bits) {
    for edge in expander.labels.edges() {
        taken.set(edge.index(), true);
    }
}

impl<'a> Worker<'a> for DiscreteWorker<'a> {
    type Shard = DiscreteShard;

    fn new(semantics: &'a Semantics, observer: &'a Observer, budget: &Budget) -> Self {
        let mut expander = Expander::new(semantics);
        expander.stepper.watch(budget);
        DiscreteWorker {
            format: Format::new(semantics, observer),
            expander,
            tracker: Tracker::new(observer, semantics),
            sources: Sources::default(),
            visited: Vec::new(),
            successors: Successors::default(),
            looks_at_states: semantics.model.invariant.is_some() || observer.has_state_rules(),
            taken: Bits::repeat(false, semantics.model.edges.len()),
        }
    }

    /// What is found in a state comes before what is found in its steps. In a group, that order would depend on the threads.
    fn most_visits(&self) -> usize {
        if self.looks_at_states { 1 } else { self.expander.most_sources() }
    }

    fn cut(&self) -> Option<Cut> {
        self.expander.stepper.cut()
    }

    #[inline]
    fn expand(&mut self, shards: &[DiscreteShard], visits: &[Visit], listener: &mut Listener) -> Result<()> {
        if self.expander.labels.is_full() {
            self.forget_labels();
        }
        match self.format.state_words {
            1 => self.expand_group::<1>(shards, visits, listener),
            2 => self.expand_group::<2>(shards, visits, listener),
            _ => self.expand_group::<ANY_WIDTH>(shards, visits, listener),
        }
    }

    fn mark_taken_edges(&self, taken: &mut Bits) {
        *taken |= &self.taken;
        mark_labelled_edges(&self.expander, taken);
    }

    fn path(stored: Stored<DiscreteShard>, node: NodeId, covering: Option<ItemId>) -> Result<Vec<Choice>> {
        let Stored { semantics, observer, .. } = stored;
        let mut recovery =
            PathRecovery { stored, stepper: Stepper::new(semantics), follower: Follower::new(observer, semantics) };
        let Some(item) = covering else { return recovery.path_bringing(recovery.presences(node)[0]) };

        let edges = recovery.stored.edges_covering(item);
        let (cause, last) = recovery.earliest_cause(node, edges, |_| true, |after| after.items.contains(&item))?;
        let mut path = recovery.path_bringing(cause)?;
        path.push(last);
        Ok(path)
    }
}

/// Recovers the steps that lead to a node, or to an item, from the parents that the search stored.
struct PathRecovery<'a> {
    stored: Stored<'a, DiscreteShard>,
    stepper: Stepper<'a>,
    follower: Follower<'a>,
}

/// A token at a node, and the node from which it first came there.
#[derive(Clone, Copy)]
struct Presence {
    node: NodeId,
    token: LiveId,
    parent: NodeId,
}

impl<'a> PathRecovery<'a> {
    fn state(&self, node: NodeId) -> &'a [u64] {
        self.stored.shards[node.shard()].node(node.index()).0
    }

    /// The tokens at `node`, in the order of their arrival.
    fn presences(&self, node: NodeId) -> Vec<Presence> {
        let shard = &self.stored.shards[node.shard()];
        let (_, block) = shard.node(node.index());
        let mut presences = Vec::new();
        for (bits, parent) in shard.history(node.index()) {
            presences.extend(ones(bits).map(|bit| Presence { node, token: LiveId::new(block, bit), parent }));
        }
        presences
    }

    /// The path that first brought the token to its node.
    fn path_bringing(&mut self, mut presence: Presence) -> Result<Vec<Choice>> {
        let semantics = self.stored.semantics;
        let mut path = Vec::new();
        while presence.parent != NodeId::NONE {
            let target = self.state(presence.node);
            let ends_there =
                |_, edge: &Edge| semantics.location(target, &semantics.model.processes[edge.process]) == edge.target;
            let leads_there = |step: &Step| step.target[..] == *target;
            let brings_the_token = |after: &Advanced| after.tokens.contains(presence.token);
            let (cause, choice) = self.earliest_cause(presence.parent, ends_there, leads_there, brings_the_token)?;
            path.push(choice);
            presence = cause;
        }
        path.reverse();
        Ok(path)
    }

    /// The token at `node`, and the step from there, that bring about `result`. The earliest token is nearer to the
    /// initial state than the result is, so following causes back comes to an end.
    fn earliest_cause(
        &mut self,
        node: NodeId,
        edges: impl Fn(EdgeId, &Edge) -> bool,
        fits: impl Fn(&Step) -> bool,
        result: impl Fn(&Advanced) -> bool,
    ) -> Result<(Presence, Choice)> {
        let state = self.state(node);
        // There is a witness for each item, so no step is run before it is needed.
        let mut unrun = self.stepper.offered_with(state, edges)?.into_iter();
        let mut steps = Vec::new();

        for presence in self.presences(node) {
            let tokens = TokenSet::of(presence.token);
            for position in 0.. {
                while position == steps.len()
                    && let Some(joined) = unrun.next()
                {
                    steps.extend(self.stepper.run(state, joined)?.filter(&fits));
                }
                let Some(step) = steps.get(position) else { break };
                if result(&self.follower.advance(&tokens, state, step)?) {
                    return Ok((presence, step.choice.clone()));
                }
            }
        }
        unreachable!("the search stored a result that none of its node's steps and tokens gives")
    }
}
