//! Moves an observer's tokens along single steps, and pairs a transition system with an observer in that way. The
//! parallel search works on one block of tokens at a time instead, with the `Tracker` itself.

use smallvec::SmallVec;

use super::Observer;
use super::tokens::{ItemId, LiveId, TokenSet};
use super::tracker::{Sink, Tracker};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::semantics::Semantics;
use crate::semantics::effects::{Effect, Labels};
use crate::semantics::layout::State;
use crate::semantics::precision::Precision;
use crate::semantics::step::Step;
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};
use crate::semantics::zone_graph::ZoneGraph;

/// The items that one step covers, sorted.
pub type Items = SmallVec<[ItemId; 4]>;

/// The observer after a step.
#[derive(Clone, Debug, Default)]
pub struct Advanced {
    pub tokens: TokenSet,
    pub items: Items,
}

impl Sink for Advanced {
    fn carry(&mut self, block: u32, bits: u64) {
        self.tokens.add(block, bits);
    }

    fn accept(&mut self, item: ItemId) {
        self.items.push(item);
    }

    fn is_settled(&self, _item: ItemId) -> bool {
        false
    }
}

pub struct Follower<'a> {
    semantics: &'a Semantics,
    tracker: Tracker<'a>,
    labels: Labels,
    first_tokens: TokenSet,
}

impl<'a> Follower<'a> {
    pub fn new(observer: &'a Observer, semantics: &'a Semantics) -> Self {
        let (tracker, first_tokens) = (Tracker::new(observer, semantics), observer.first_tokens());
        Follower { semantics, tracker, labels: Labels::default(), first_tokens }
    }

    /// The observer at the start of every test: after it has seen the initial state, and the preamble.
    pub fn begin(&mut self) -> Result<Advanced> {
        let mut state = &self.semantics.state_before_preamble();
        let mut begun = self.begin_in(state)?;
        for step in &self.semantics.preamble {
            let advanced = self.advance(&begun.tokens, state, step)?;
            begun.items.extend(advanced.items);
            (begun.tokens, state) = (advanced.tokens, &step.target);
        }
        begun.items.sort_unstable();
        begun.items.dedup();
        Ok(begun)
    }

    /// The observer at the start of a test that begins in `state`. If the model has a setup, that step is its beginning.
    pub fn begin_in(&mut self, state: &[u64]) -> Result<Advanced> {
        if self.semantics.is_in_setup(state) {
            return Ok(Advanced { tokens: self.first_tokens.clone(), items: Items::new() });
        }
        self.follow(&self.first_tokens.clone(), &self.semantics.entry_effects(state), [state, state])
    }

    pub fn advance(&mut self, tokens: &TokenSet, before: &[u64], step: &Step) -> Result<Advanced> {
        self.follow(tokens, &step.effects, [before, &step.target])
    }

    /// The items that being in `state` covers, whatever step led there.
    pub fn items_of_state(&mut self, state: &[u64]) -> Result<Items> {
        let mut advanced = Advanced::default();
        self.tracker.observe_state(state, &mut advanced)?;
        Ok(advanced.items)
    }

    fn follow(&mut self, tokens: &TokenSet, effects: &[Effect], states: [&[u64]; 2]) -> Result<Advanced> {
        if self.labels.is_full() {
            self.labels = Labels::default();
            self.tracker.forget_labels();
        }
        let label = self.labels.intern(effects);
        let mut advanced = Advanced::default();
        for &(block, bits) in tokens.blocks() {
            let same_block = self.tracker.advance(&self.labels, label, (block, bits), states, &mut advanced)?;
            advanced.tokens.add(block, same_block);
        }
        if tokens.contains(LiveId::START) {
            self.tracker.observe_state(states[1], &mut advanced)?;
        }
        advanced.items.sort_unstable();
        advanced.items.dedup();
        Ok(advanced)
    }
}

/// A state of the model, with the observer's tokens there.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Position<S = State> {
    pub state: S,
    pub tokens: TokenSet,
}

/// The product of a transition system with an observer. What a step covers in it does not depend on the path before.
pub struct Observed<'a, T = ZoneGraph<'a>> {
    pub system: T,
    pub follower: Follower<'a>,
}

impl<'a> Observed<'a> {
    pub fn model(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        Observed { system: ZoneGraph::reachability(semantics), follower: Follower::new(observer, semantics) }
    }
}

impl<S: AsRef<State>, T: TransitionSystem<State = S>> Observed<'_, T> {
    /// Moves the observer along a `step` of the system that ends in `target`.
    pub fn advance(&mut self, from: &Position<S>, step: &Step, target: S) -> Result<(Items, Position<S>)> {
        let Advanced { tokens, items } = self.follower.advance(&from.tokens, from.state.as_ref(), step)?;
        Ok((items, Position { state: target, tokens }))
    }
}

impl<T: TransitionSystem<State: AsRef<State>, Label = Step>> TransitionSystem for Observed<'_, T> {
    type State = Position<T::State>;
    type Label = (Step, Items);

    fn initial(&mut self) -> Result<Self::State> {
        Ok(Position { tokens: self.follower.begin()?.tokens, state: self.system.initial()? })
    }

    fn successors(
        &mut self,
        from: &Self::State,
        budget: &Budget,
        into: &mut Transitions<Self>,
    ) -> Result<Precision, Abort> {
        let mut steps = Vec::new();
        let precision = self.system.successors(&from.state, budget, &mut steps)?;
        into.reserve(steps.len());
        for (step, target) in steps {
            let (items, target) = self.advance(from, &step, target)?;
            into.push(((step, items), target));
        }
        Ok(precision)
    }

    fn bytes(position: &Self::State) -> usize {
        T::bytes(&position.state) + size_of::<TokenSet>()
    }
}
