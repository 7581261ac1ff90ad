//! The staying rule of test purposes: a token stays exactly when no rule fires, and each action of a step is a turn.
//!
//! A purpose has a `start` of its own, which it can leave for good. The `start` that all criteria share is untouched.

use smallvec::SmallVec;

use super::Observer;
use super::facts::Facts;
use super::solve::{Solver, States, World};
use super::tokens::{ItemId, LiveId, SpotId, Token, TokenSet};
use crate::base::error::Result;
use crate::semantics::effects::Effect;

/// What a purpose's token has become after a whole step.
#[derive(Default)]
pub struct Fate {
    pub tokens: SmallVec<[LiveId; 2]>,
    pub items: SmallVec<[ItemId; 2]>,
}

impl Observer {
    /// The tokens before the step that begins a test.
    pub fn first_tokens(&self) -> TokenSet {
        let starts =
            self.criteria.iter().filter_map(|criterion| self.live.number(&Token::bare(criterion.purpose_start?)));
        starts.map(LiveId).chain([LiveId::START]).collect()
    }

    pub fn has_purpose(&self) -> bool {
        self.criteria.iter().any(|criterion| criterion.purpose_start.is_some())
    }

    pub fn is_in_purpose(&self, spot: SpotId) -> bool {
        spot != SpotId::START && self.criteria[self.spots[spot].criterion].purpose_start.is_some()
    }

    pub fn is_purpose_item(&self, item: ItemId) -> bool {
        self.is_in_purpose(self.items.token(item.0).spot)
    }

    /// Whether the fate of a token at `spot` may differ between two steps with the same effects.
    pub(super) fn purpose_reads_state(&self, spot: SpotId) -> bool {
        let criterion = self.spots[spot].criterion;
        self.clauses.iter().any(|clause| clause.rule.criterion == criterion && clause.reads_state())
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
    pub(super) fn fate(&self, token: &Token, facts: &Facts, states: States, values: &mut [i64]) -> Result<Fate> {
        let (mut tokens, mut fate) = (vec![token.clone()], Fate::default());
        for (position, turn) in facts.turns.iter().enumerate() {
            let after = if position + 1 == facts.turns.len() { states.after } else { states.before };
            let mut solver = self.solver(values, turn, World::Step(States { after, ..states }));
            for token in std::mem::take(&mut tokens) {
                let targets = self.targets(&mut solver, &token)?;
                if targets.is_empty() {
                    tokens.push(token);
                }
                fate.items.extend(targets.iter().filter_map(|target| self.item(states.semantics, target)));
                tokens.extend(targets.into_iter().filter(|target| self.spots[target.spot].live));
            }
            tokens.sort_unstable();
            tokens.dedup();
        }
        fate.tokens = tokens.iter().filter_map(|token| self.live.number(token).map(LiveId)).collect();
        Ok(fate)
    }

    fn targets(&self, solver: &mut Solver, token: &Token) -> Result<Vec<Token>> {
        let mut targets = Vec::new();
        for clause in self.spots[token.spot].clauses.iter().map(|&clause| &self.clauses[clause]) {
            solver.solve(clause, token, &mut |solver| {
                targets.push(solver.target(clause));
                Ok(true)
            })?;
        }
        Ok(targets)
    }
}

/// Whether a run with these tokens may still reach a purpose, as far as the purpose alone can tell.
pub fn is_alive(tokens: &TokenSet) -> bool {
    *tokens != TokenSet::of(LiveId::START)
}

/// One list for each action with its arguments. All other effects join the last.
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
