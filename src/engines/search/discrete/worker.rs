//! Expands the nodes of a model without clocks.

use super::shard::DiscreteShard;
use super::witness;
use crate::base::error::Result;
use crate::base::stop::{Budget, Cut};
use crate::criteria::tokens::ItemId;
use crate::criteria::tracker::Tracker;
use crate::criteria::{Bits, Observer};
use crate::engines::search::record::{self, Format, Origin, Tokens};
use crate::engines::search::space::{Listener, Stored, Visit, Worker};
use crate::engines::search::table::NodeId;
use crate::semantics::Semantics;
use crate::semantics::expander::{Expander, LastMove, Successors};
use crate::semantics::layout::{ANY_WIDTH, width};
use crate::semantics::step::Choice;

#[repr(align(128))]
pub struct DiscreteWorker<'a> {
    format: Format,
    expander: Expander<'a>,
    tracker: Tracker<'a>,
    successors: Successors,
    /// The edges of labels that have been forgotten.
    taken: Bits,
    /// Whether there is an invariant, or a rule about states.
    looks_at_states: bool,
}

impl DiscreteWorker<'_> {
    #[inline(always)]
    fn expand_state<const WIDTH: usize>(
        &mut self,
        state: &[u64],
        tokens: Tokens,
        last_move: LastMove,
        listener: &mut Listener,
    ) -> Result<()> {
        let is_first_visit = record::has_start(tokens);
        if is_first_visit && self.looks_at_states {
            self.expander.stepper.check_invariant(state)?;
            listener.by_step = false;
            self.tracker.observe_state(state, listener)?;
        }

        self.expander.expand::<WIDTH>(state, last_move, &mut self.successors)?;
        if is_first_visit {
            listener.outbox.counts.transitions += self.successors.count() as u64;
            listener.outbox.counts.deadlocks += u64::from(self.successors.count() == 0);
        }
        self.post_successors::<WIDTH>(state, tokens, listener)
    }

    /// The observer sees every step, but the target of a redundant one is not stored.
    #[inline(always)]
    fn post_successors<const WIDTH: usize>(
        &mut self,
        state: &[u64],
        tokens: Tokens,
        listener: &mut Listener,
    ) -> Result<()> {
        let format = Format { state_words: width::<WIDTH>(self.format.state_words), ..self.format };
        let (block, _) = tokens;
        let useful = listener.pruning.useful(block, u64::MAX);
        listener.by_step = true;
        listener.posted += self.successors.count() * format.state_words;

        for (target, (label, by_move)) in self.successors.iter(format.state_words) {
            let origin = Origin { parent: listener.node, by_move };
            let staying =
                useful & self.tracker.advance(&self.expander.labels, label, tokens, [state, target], listener)?;
            if staying != 0 && by_move != LastMove::REDUNDANT {
                format.post(&mut listener.outbox.records, target, (block, staying), origin);
            }
            while let Some(carried) = listener.next_carried() {
                format.post(&mut listener.outbox.records, target, carried, origin);
            }
        }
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
            successors: Successors::default(),
            looks_at_states: semantics.model.invariant.is_some() || observer.has_state_rules(),
            taken: Bits::repeat(false, semantics.model.edges.len()),
        }
    }

    fn cut(&self) -> Option<Cut> {
        self.expander.stepper.cut()
    }

    #[inline]
    fn expand(&mut self, shards: &[DiscreteShard], visit: Visit, listener: &mut Listener) -> Result<()> {
        if self.expander.labels.is_full() {
            self.forget_labels();
        }
        let (state, block) = shards[visit.node.shard()].node(visit.node.index());
        let bits = listener.pruning.useful(block, visit.fresh);
        if bits == 0 {
            return Ok(());
        }
        match state.len() {
            1 => self.expand_state::<1>(state, (block, bits), visit.last_move, listener),
            2 => self.expand_state::<2>(state, (block, bits), visit.last_move, listener),
            _ => self.expand_state::<ANY_WIDTH>(state, (block, bits), visit.last_move, listener),
        }
    }

    fn mark_taken_edges(&self, taken: &mut Bits) {
        *taken |= &self.taken;
        mark_labelled_edges(&self.expander, taken);
    }

    fn path(stored: Stored<DiscreteShard>, node: NodeId, covering: Option<ItemId>) -> Result<Vec<Choice>> {
        witness::path(stored, node, covering)
    }
}
