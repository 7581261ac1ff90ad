//! Moves an observer's tokens along single steps. The parallel search works on one block of tokens at a time instead,
//! with the `Tracker` itself.

use smallvec::SmallVec;

use super::Observer;
use super::timed::moves::{Move, Passage, TimedRules};
use super::tokens::{ItemId, LiveId, TokenSet};
use super::tracker::{Sink, Tracker};
use crate::base::error::Result;
use crate::semantics::Semantics;
use crate::semantics::clocks::{Bound, Constraints, alternatives};
use crate::semantics::effects::{Effect, Labels};
use crate::semantics::step::{self, Step};

/// The items that one step covers, sorted.
pub type Items = SmallVec<[ItemId; 4]>;

/// The observer after a step.
#[derive(Clone, Debug, Default)]
pub struct Advanced {
    pub tokens: TokenSet,
    pub items: Items,
}

impl Advanced {
    pub fn add(&mut self, token: Option<LiveId>, item: Option<ItemId>) {
        token.into_iter().for_each(|token| self.tokens.add(token.block(), token.mask()));
        if let Some(item) = item
            && let Err(position) = self.items.binary_search(&item)
        {
            self.items.insert(position, item);
        }
    }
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
    pub observer: &'a Observer,
    semantics: &'a Semantics,
    tracker: Tracker<'a>,
    /// Present if some rule has to do with time.
    pub timed: Option<Box<TimedRules<'a>>>,
    labels: Labels,
    first_tokens: TokenSet,
}

impl<'a> Follower<'a> {
    pub fn new(observer: &'a Observer, semantics: &'a Semantics) -> Self {
        let (tracker, first_tokens) = (Tracker::new(observer, semantics), observer.first_tokens());
        let timed = TimedRules::new(observer, semantics);
        Follower { observer, semantics, tracker, timed, labels: Labels::default(), first_tokens }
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
        let (tokens, effects) = (self.first_tokens.clone(), self.semantics.entry_effects(state));
        let mut begun = self.follow(&tokens, &effects, [state, state])?;
        // All clocks are at zero, so it makes no difference which of them a rule resets.
        for made in self.moves(&tokens, Passage::staying_in(state, &effects))? {
            if made.demand.guard.iter().all(|constraint| constraint.bound >= Bound::ZERO) {
                begun.add(made.token, made.item);
            }
        }
        Ok(begun)
    }

    /// A rule about time fires only if the step's guard and demand make sure that it does. So a test that takes the step
    /// has at least these tokens, whatever times it is given.
    pub fn advance(&mut self, tokens: &TokenSet, before: &[u64], step: &Step) -> Result<Advanced> {
        let Some(timed) = &mut self.timed else { return self.advance_untimed(tokens, before, step) };
        let demand = step.choice[0].demand().cloned().unwrap_or_default();
        let known = || step.timing.guard.iter().chain(&demand.guard);
        let is_sure = |guard: &Constraints| guard.iter().all(|own| alternatives::follows_from(own, known()));

        if step::is_wait(&self.semantics.model, &step.choice) {
            let mut waited = Advanced { tokens: tokens.clone(), ..Advanced::default() };
            let moments = timed.moments(before)?.into_iter();
            moments.filter(|(_, guard)| is_sure(guard)).for_each(|(item, _)| waited.add(None, Some(item)));
            return Ok(waited);
        }
        let (observer, mut advanced) = (self.observer, self.advance_untimed(tokens, before, step)?);
        for made in self.moves(tokens, Passage::of(before, step))?.iter().filter(|made| is_sure(&made.demand.guard)) {
            // The token's clocks are those of the zone, so the step must reset just the ones that the token does.
            let agrees = |clock| made.demand.resets.contains(clock) == demand.resets.contains(clock);
            advanced.add(made.token.filter(|&token| observer.active_clocks(token).iter().all(agrees)), made.item);
        }
        Ok(advanced)
    }

    /// What the rules without time make of `tokens`.
    pub fn advance_untimed(&mut self, tokens: &TokenSet, before: &[u64], step: &Step) -> Result<Advanced> {
        self.follow(tokens, &step.effects, [before, &step.target])
    }

    /// What the rules about time may make of `tokens`.
    pub(super) fn moves(&mut self, tokens: &TokenSet, passage: Passage) -> Result<Vec<Move>> {
        let (Some(timed), mut moves) = (&mut self.timed, Vec::new()) else { return Ok(Vec::new()) };
        for token in self.observer.timed_tokens(tokens.blocks()) {
            moves.extend(timed.moves(token, passage)?);
        }
        Ok(moves)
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
