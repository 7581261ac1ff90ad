//! How the tokens of test purposes move: a token stays exactly when no rule fires, and each action of a step is a turn
//! of its own.
//!
//! A purpose has its own `start`, which it can leave for good. The `start` that coverage criteria share is untouched.

use smallvec::SmallVec;

use super::Observer;
use super::facts::Facts;
use super::matcher::{Mode, States};
use super::tokens::{ItemId, LiveId, ObserverLocationId, Token, TokenSet};
use crate::base::error::Result;
use crate::semantics::effects::Effect;

/// What a purpose's token has become after a whole step.
#[derive(Default)]
pub struct PurposeStep {
    pub tokens: SmallVec<[LiveId; 2]>,
    pub items: SmallVec<[ItemId; 2]>,
}

impl Observer {
    /// The tokens before the step that begins a test.
    pub fn first_tokens(&self) -> TokenSet {
        let starts = self.criteria.iter().filter_map(|criterion| self.live.number(&Token::bare(criterion.start)));
        starts.map(LiveId).chain([LiveId::START]).collect()
    }

    pub fn has_purpose(&self) -> bool {
        self.criteria.iter().any(|criterion| criterion.is_purpose)
    }

    pub fn is_in_purpose(&self, location: ObserverLocationId) -> bool {
        location != ObserverLocationId::START && self.criteria[self.locations[location].criterion].is_purpose
    }

    pub fn is_purpose_item(&self, item: ItemId) -> bool {
        self.is_in_purpose(self.items.token(item.0).location)
    }

    /// Whether a token at `location` may move differently in two steps that have the same effects.
    pub(super) fn purpose_reads_state(&self, location: ObserverLocationId) -> bool {
        let criterion = self.locations[location].criterion;
        self.disjuncts.iter().any(|disjunct| disjunct.rule.criterion == criterion && disjunct.reads_state())
    }

    /// The facts of a step, with those of its turns if some purpose needs them.
    pub(super) fn step_facts(&self, effects: &[Effect]) -> Facts {
        let mut facts = self.vocabulary.facts(effects);
        if self.has_purpose() {
            facts.turns = turns(effects).iter().map(|turn| self.vocabulary.facts(turn)).collect();
        }
        facts
    }

    /// Takes `token` through each turn of a step. The state changes at the last.
    pub(super) fn purpose_step(
        &self,
        token: &Token,
        facts: &Facts,
        states: States,
        values: &mut [i64],
    ) -> Result<PurposeStep> {
        let (mut tokens, mut moved) = (vec![token.clone()], PurposeStep::default());
        for (position, turn) in facts.turns.iter().enumerate() {
            let after = if position + 1 == facts.turns.len() { states.after } else { states.before };
            let mut matcher = self.matcher(values, turn, Mode::Concrete(States { after, ..states }));
            for token in std::mem::take(&mut tokens) {
                let mut targets = Vec::new();
                for &disjunct in &self.locations[token.location].disjuncts {
                    matcher.fire(&self.disjuncts[disjunct], &token, |target| targets.push(target))?;
                }
                if targets.is_empty() {
                    tokens.push(token);
                }
                moved.items.extend(targets.iter().filter_map(|target| self.item(states.semantics, target)));
                tokens.extend(targets.into_iter().filter(|target| self.locations[target.location].live));
            }
            tokens.sort_unstable();
            tokens.dedup();
        }
        moved.tokens = tokens.iter().filter_map(|token| self.live.number(token).map(LiveId)).collect();
        Ok(moved)
    }
}

/// Whether a run with these tokens may still reach a purpose, as far as the purpose alone can tell.
pub fn is_alive(tokens: &TokenSet) -> bool {
    *tokens != TokenSet::of(LiveId::START)
}

/// Splits a step's effects into turns: one for each action with its arguments. All other effects join the last turn.
fn turns(effects: &[Effect]) -> Vec<Vec<Effect>> {
    let (of_actions, others): (Vec<Effect>, Vec<Effect>) =
        effects.iter().partition(|effect| matches!(effect, Effect::Action(_) | Effect::Argument(..)));
    let mut turns: Vec<Vec<Effect>> =
        of_actions.chunk_by(|_, next| matches!(next, Effect::Argument(..))).map(<[Effect]>::to_vec).collect();
    match turns.last_mut() {
        Some(last) => last.extend(others),
        None => turns.push(others),
    }
    turns
}
