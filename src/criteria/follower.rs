//! Advances whole sets of tokens along single steps. Suites and the monitor use this; the search works by blocks.

use smallvec::SmallVec;

use super::Observer;
use super::tokens::{ItemId, LiveId, TokenSet};
use super::tracker::{Sink, Tracker};
use crate::base::error::Result;
use crate::semantics::Semantics;
use crate::semantics::effects::{Effect, Labels};
use crate::semantics::step::Step;

/// The observer after a step.
#[derive(Clone, Debug, Default)]
pub struct Advanced {
    pub tokens: TokenSet,
    /// The items that this step covers, sorted.
    pub items: SmallVec<[ItemId; 4]>,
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

    /// The step that begins every test, and the preamble.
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

    /// A first step that ends in `state`.
    pub fn begin_in(&mut self, state: &[u64]) -> Result<Advanced> {
        self.follow(&self.first_tokens.clone(), &self.semantics.entry_effects(state), [state, state])
    }

    pub fn advance(&mut self, tokens: &TokenSet, before: &[u64], step: &Step) -> Result<Advanced> {
        self.follow(tokens, &step.effects, [before, &step.target])
    }

    /// The items that being in `state` covers, whatever step led there.
    pub fn items_of_state(&mut self, state: &[u64]) -> Result<SmallVec<[ItemId; 4]>> {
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
