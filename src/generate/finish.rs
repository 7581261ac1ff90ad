//! Adds observation calls and a postamble to a test.

use super::observation::{Call, Caller, Change};
use crate::base::Set;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::criteria::replay::{Path, Replay, Replayer};
use crate::criteria::tokens::ItemId;
use crate::engines::search::sequential::Search;
use crate::engines::symbolic;
use crate::model::Model;
use crate::model::lang::program::ActionId;
use crate::semantics::step::{self, Choice, Message, Step};

/// The steps that a search for an observation or a way back may compute.
const MOST_SEARCHED_STEPS: u64 = 300_000;
/// The states in which a call is looked for when the search has met none.
const MOST_WAITS: usize = 32;
/// The ways to take one call that are replayed, to find one that the clocks allow.
const MOST_WAYS: usize = 8;

/// Finishes tests. The first `preamble` steps of each stay as they are.
pub struct Finisher<'a> {
    pub replayer: Replayer<'a>,
    pub preamble: usize,
    pub budget: &'a Budget,
}

impl<'a> Finisher<'a> {
    /// Calls each of `inputs` after every step that covers something new, where that leaves the state and the coverage
    /// as they are, and at the end. Tells whether all the calls at the end could be made.
    pub fn observe(&mut self, test: &mut Path, inputs: &[ActionId]) -> Result<bool> {
        if self.budget.cut(0).is_some() {
            return Ok(false);
        }
        let end = self.replayer.follow(test)?.end.state.state;
        test.extend(self.replayer.stepper().follow_ups(&end)?.into_iter().map(|step| step.choice));
        let body = self.replayer.follow(test)?;
        let last_observed = self.observe_on_the_way(test, &body, inputs)?;

        let model = &*self.replayer.semantics.model;
        let lengths = [body.steps.len().saturating_sub(1).max(self.preamble), last_observed, self.preamble, 0];
        let earlier = lengths.map(|length| &body.positions[length.min(body.steps.len())].state);
        let mut made_all = true;
        for &input in inputs {
            let is_spontaneous = |step: &Step| !step::has_input(model, &step.choice);
            let is_called = self.extend(test, |step| takes_input(model, step, input), is_spontaneous)?;
            // The search misses a call that needs other arguments than the samples, or several concrete inputs.
            let beginnings = if is_called { vec![test[..test.len() - 1].to_vec()] } else { self.waits(test)? };
            let mut is_revealed = false;
            for mut ready in beginnings {
                let Some(Replay { end, .. }) = self.replayer.replay(&ready)? else { continue };
                let (now, last_input) = (&end.state.state, last_input(model, &body.steps));
                if self.call_at_the_end(&mut ready, input, &Change { now, earlier: earlier.to_vec(), last_input })? {
                    (*test, is_revealed) = (ready, true);
                    break;
                }
            }
            made_all &= is_called || is_revealed;
        }
        Ok(made_all)
    }

    /// The test itself, and then with more and more of the system's own steps after it.
    fn waits(&mut self, test: &Path) -> Result<Vec<Path>> {
        let (model, mut waits) = (&*self.replayer.semantics.model, Vec::new());
        let mut search: Search<_, Choice> =
            Search::new(self.replayer.follow(test)?.end.state, self.budget, MOST_SEARCHED_STEPS);
        while let Some(node) = search.next_node().filter(|_| waits.len() < MOST_WAITS) {
            waits.push([test.clone(), search.path_to(node)].concat());
            for (step, target) in search.expand(&mut self.replayer.product.system, node)? {
                if !step::has_input(model, &step.choice) {
                    search.reach(node, step.choice, target);
                }
            }
        }
        Ok(waits)
    }

    /// Gives the number of the steps of `body` that come before the last of the calls.
    fn observe_on_the_way(&mut self, test: &mut Path, body: &Replay, inputs: &[ActionId]) -> Result<usize> {
        let model = &*self.replayer.semantics.model;
        let mut covered: Set<ItemId> = Set::default();
        let new_items = body.items.iter().filter(|&&(item, _)| covered.insert(item));
        let is_settled = |&length: &usize| !self.replayer.semantics.needs_follow_up(&body.positions[length].state);
        let settled = |&(_, length): &(ItemId, usize)| (length..body.positions.len()).find(is_settled);
        let covering_lengths: Set<usize> = new_items.filter_map(settled).collect();

        let (mut observed, mut last_observed) = (test[..self.preamble].to_vec(), self.preamble);
        for (length, step) in (1..).zip(&body.steps).skip(self.preamble) {
            observed.push(step.choice.clone());
            if covering_lengths.contains(&length) && length < test.len() && self.budget.cut(0).is_none() {
                let earlier = [length - 1, last_observed].map(|length| &body.positions[length].state).to_vec();
                let change =
                    Change { now: &step.target, earlier, last_input: last_input(model, &body.steps[..length]) };
                let calls = self.harmless_calls(step, inputs, &change)?;
                last_observed = if calls.is_empty() { last_observed } else { length };
                observed.extend(calls);
            }
        }

        let replay = self.replayer.replay(&observed)?;
        let still_covered: Set<ItemId> =
            replay.iter().flat_map(|replay| &replay.items).map(|&(item, _)| item).collect();
        if replay.is_none() || !still_covered.is_superset(&covered) {
            return Ok(self.preamble);
        }
        *test = observed;
        Ok(last_observed)
    }

    /// Calls of `inputs` that leave the state after `step` as it is. One that `step` has just made is not repeated.
    fn harmless_calls(&mut self, step: &Step, inputs: &[ActionId], change: &Change) -> Result<Path> {
        let made = step::input(&self.replayer.semantics.model, &step.choice);
        let mut path = Path::new();
        for &input in inputs {
            let is_new = |call: &Call| {
                made.as_ref().is_none_or(|made| (made.action, &made.arguments) != (input, &call.arguments))
            };
            let calls = self.caller(input).choose(change, |call| call.target == step.target)?;
            path.extend(calls.into_iter().filter(is_new).flat_map(|call| call.path));
        }
        Ok(path)
    }

    /// Adds the calls that reveal `change`, and tells whether the model allows any. Here they may change the state, so
    /// each is made from where the one before has ended.
    fn call_at_the_end(&mut self, test: &mut Path, input: ActionId, change: &Change) -> Result<bool> {
        let (length, mut state) = (test.len(), change.now.clone());
        for chosen in self.caller(input).choose(change, |_| true)? {
            let mut ways = self.caller(input).each_of(&state, [&chosen.arguments].into_iter());
            ways.sort_by_key(|way| way.answer != chosen.answer);
            for call in (state == *change.now).then_some(chosen).into_iter().chain(ways).take(MOST_WAYS) {
                let longer = [test.clone(), call.path].concat();
                if self.replayer.replay(&longer)?.is_some() {
                    (*test, state) = (longer, call.target);
                    break;
                }
            }
        }
        Ok(test.len() > length)
    }

    fn caller(&mut self, input: ActionId) -> Caller<'_, 'a> {
        Caller { graph: &mut self.replayer.product.system, budget: self.budget, input }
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

fn last_input(model: &Model, steps: &[Step]) -> Option<Message> {
    steps.iter().rev().find_map(|step| step::input(model, &step.choice))
}
