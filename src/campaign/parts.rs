//! The parts of a test around its body: a preamble before it, observation calls within it, and a postamble after it.

use std::path::Path as FilePath;

use super::Campaign;
use crate::base::error::{Error, Result};
use crate::base::stop::Allowance;
use crate::base::{OrderedMap, Set, suggest};
use crate::clp::homing;
use crate::clp::replay::{Path, Replayer};
use crate::drive::script;
use crate::lang::program::{ActionId, Direction};
use crate::monitor::witness;
use crate::observer::tokens::ItemId;
use crate::semantics::step::{self, Choice, Step};
use crate::semantics::walker::Situation;

/// The steps that a search for an observation or a way back may compute.
const EFFORT: usize = 300_000;

impl Campaign {
    /// The steps of a run that explains the one test in the trace at `path`.
    pub(super) fn preamble(&self, path: &FilePath) -> Result<Vec<Step>> {
        let (bytes, name) = super::measure::open_trace(path)?;
        let [script] = &script::read(self.model(), bytes, &name, &self.options.log)?[..] else {
            return Err(Error::new(format!("{name}:1:1: a preamble is one test, but this trace has several")));
        };
        witness::explaining_run(&self.semantics, &self.observer, &script.observations)?.map_err(|unexplained| {
            Error::new(format!("{name}: the model does not allow the preamble's {unexplained}"))
                .help("`obscov measure` tells why")
        })
    }

    pub(super) fn observed_inputs(&self) -> Result<Vec<ActionId>> {
        let program = self.model().program();
        let find = |name: &String| {
            let unknown = || {
                Error::new(format!("the model has no input `{name}` to observe with"))
                    .maybe_help(suggest::hint(name, program.action_names(Direction::Input)))
            };
            program.action_named(Direction::Input, name).ok_or_else(unknown)
        };
        self.options.observe.iter().map(find).collect()
    }
}

/// Adds to one test. Its first `preamble` steps stay as they are.
pub struct Finisher<'a> {
    pub replayer: Replayer<'a>,
    pub preamble: usize,
    pub allowance: &'a Allowance,
}

impl Finisher<'_> {
    /// Calls each of `inputs` after every step that covers something new, where that leaves the state and the coverage
    /// as they are, and at the end. Tells whether all the calls at the end could be made.
    pub fn observe(&mut self, test: &mut Path, inputs: &[ActionId]) -> Result<bool> {
        let model = self.replayer.semantics.model.clone();
        let is_call = |step: &Step, input: ActionId| {
            step::input(&model, &step.choice).is_some_and(|message| message.action == input)
        };
        let body = self.replayer.follow(test)?;
        let mut covered: Set<ItemId> = Set::default();
        let covering: Set<usize> =
            body.items.iter().filter(|(item, _)| covered.insert(*item)).map(|&(_, steps)| steps).collect();
        let mut observed = test[..self.preamble].to_vec();
        for (done, step) in (1..).zip(&body.steps).skip(self.preamble) {
            observed.push(step.choice.clone());
            if covering.contains(&done) && done < test.len() {
                let offered = self.replayer.walker.stepper.steps(&step.target)?;
                let call = |&input: &ActionId| {
                    offered
                        .iter()
                        .find(|call| is_call(call, input) && call.target == step.target && !is_call(step, input))
                };
                observed.extend(inputs.iter().filter_map(call).map(|call| call.choice.clone()));
            }
        }
        let still_covered: Set<ItemId> =
            self.replayer.replay(&observed)?.iter().flat_map(|replay| &replay.items).map(|&(item, _)| item).collect();
        if still_covered.is_superset(&covered) {
            *test = observed;
        }

        let mut made_all = true;
        for &input in inputs {
            made_all &=
                self.extend(test, |step| is_call(step, input), |step| !step::has_input(&model, &step.choice))?;
        }
        Ok(made_all)
    }

    /// Leads the test back to the initial state, and tells whether that could be done.
    pub fn return_home(&mut self, test: &mut Path) -> Result<bool> {
        let home = self.replayer.start.state.clone();
        let end = self.replayer.follow(test)?.end.state;
        if end == home {
            return Ok(true);
        }
        // The way back seldom has one of the sampled values as its argument.
        let semantics = self.replayer.semantics;
        if semantics.sampled_edges().next().is_some()
            && let Some(way) = homing::short_way(semantics, &end, &home, self.allowance)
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
        let mut parents: OrderedMap<Situation, Option<(usize, Choice)>> =
            OrderedMap::from_iter([(self.replayer.follow(test)?.end, None)]);
        let (mut done, mut effort) = (0, 0);
        while let Some(from) = parents.get_index(done).map(|(from, _)| from.clone()).filter(|_| effort < EFFORT) {
            for (step, arrived) in self.replayer.walker.steps(&from)? {
                effort += 1;
                if ends(&step) {
                    let longer = [test.clone(), step::path_to(&parents, done), vec![step.choice.clone()]].concat();
                    if self.replayer.replay(&longer)?.is_some() {
                        *test = longer;
                        return Ok(true);
                    }
                } else if allowed(&step) {
                    parents.entry(arrived).or_insert(Some((done, step.choice)));
                }
            }
            done += 1;
        }
        Ok(false)
    }
}
