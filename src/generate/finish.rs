//! Adds observation calls and a postamble to a test.

use crate::base::Set;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::engines::search::sequential::Search;
use crate::engines::symbolic;
use crate::model::Model;
use crate::model::lang::program::ActionId;
use crate::semantics::step::{self, Choice, Step};

/// The steps that a search for an observation or a way back may compute.
const MOST_SEARCHED_STEPS: u64 = 300_000;

/// Finishes tests. The first `preamble` steps of each stay as they are.
pub struct Finisher<'a> {
    pub replayer: Replayer<'a>,
    pub preamble: usize,
    pub budget: &'a Budget,
}

impl Finisher<'_> {
    /// Calls each of `inputs` after every step that covers something new, where that leaves the state and the coverage
    /// as they are, and at the end. Tells whether all the calls at the end could be made.
    pub fn observe(&mut self, test: &mut Path, inputs: &[ActionId]) -> Result<bool> {
        self.observe_on_the_way(test, inputs)?;

        let model = &self.replayer.semantics.model;
        let mut made_all = true;
        for &input in inputs {
            let is_spontaneous = |step: &Step| !step::has_input(model, &step.choice);
            made_all &= self.extend(test, |step| takes_input(model, step, input), is_spontaneous)?;
        }
        Ok(made_all)
    }

    fn observe_on_the_way(&mut self, test: &mut Path, inputs: &[ActionId]) -> Result<()> {
        let body = self.replayer.follow(test)?;
        let mut covered: Set<ItemId> = Set::default();
        let new_items = body.items.iter().filter(|&&(item, _)| covered.insert(item));
        let covering_lengths: Set<usize> = new_items.map(|&(_, length)| length).collect();

        let mut observed = test[..self.preamble].to_vec();
        for (length, step) in (1..).zip(&body.steps).skip(self.preamble) {
            observed.push(step.choice.clone());
            if covering_lengths.contains(&length) && length < test.len() {
                observed.extend(self.harmless_calls(step, inputs)?);
            }
        }

        let replay = self.replayer.replay(&observed)?;
        let still_covered: Set<ItemId> =
            replay.iter().flat_map(|replay| &replay.items).map(|&(item, _)| item).collect();
        if still_covered.is_superset(&covered) {
            *test = observed;
        }
        Ok(())
    }

    /// A call of each of `inputs` that leaves the state after `step` as it is, unless `step` was such a call itself.
    fn harmless_calls(&mut self, step: &Step, inputs: &[ActionId]) -> Result<Vec<Choice>> {
        let model = &self.replayer.semantics.model;
        let mut harmless = match self.replayer.product.system.calls(&step.target, inputs) {
            Err(error) if error.is_limit() => Vec::new(),
            calls => calls?,
        };
        harmless.retain(|next| next.target == step.target);

        let mut calls = Vec::new();
        for &input in inputs.iter().filter(|&&input| !takes_input(model, step, input)) {
            let call = harmless.iter().find(|next| takes_input(model, next, input));
            calls.extend(call.map(|call| call.choice.clone()));
        }
        Ok(calls)
    }

    /// Leads the test back to the initial state, and tells whether that could be done.
    pub fn return_home(&mut self, test: &mut Path) -> Result<bool> {
        let home = self.replayer.start.state.clone();
        let end = self.replayer.follow(test)?.end.state.state;
        if end == home {
            return Ok(true);
        }
        // The way back seldom has one of the sampled values as its argument.
        let semantics = self.replayer.semantics;
        if !semantics.precision.is_complete()
            && let Some(way) = symbolic::path_to_state(semantics, &end, &home, self.budget)
        {
            let longer = [test.clone(), way].concat();
            if self.replayer.replay(&longer)?.is_some() {
                *test = longer;
                return Ok(true);
            }
        }
        self.extend(test, |step| step.target == home, |_| true)
    }

    /// Adds the fewest steps that are each `allowed`, and then one that `ends` the test, if there are such.
    fn extend(
        &mut self,
        test: &mut Path,
        ends: impl Fn(&Step) -> bool,
        allowed: impl Fn(&Step) -> bool,
    ) -> Result<bool> {
        let mut search: Search<_, Choice> =
            Search::new(self.replayer.follow(test)?.end.state, self.budget, MOST_SEARCHED_STEPS);
        while let Some(node) = search.next_node() {
            for (step, target) in search.expand(&mut self.replayer.product.system, node)? {
                if ends(&step) {
                    let longer = [test.clone(), search.path_to(node), vec![step.choice]].concat();
                    if self.replayer.replay(&longer)?.is_some() {
                        *test = longer;
                        return Ok(true);
                    }
                } else if allowed(&step) {
                    search.reach(node, step.choice, target);
                }
            }
        }
        Ok(false)
    }
}

fn takes_input(model: &Model, step: &Step, input: ActionId) -> bool {
    step::input(model, &step.choice).is_some_and(|message| message.action == input)
}
