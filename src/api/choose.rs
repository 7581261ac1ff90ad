//! Choosing the paths of a suite, for the items that a survey has found feasible.

pub(super) mod later_starts;

use super::Campaign;
use super::survey::Survey;
use crate::base::error::Result;
use crate::base::stop::Budget;
use crate::base::{OrderedSet, Set};
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::generate::greedy::Guide;
use crate::generate::shortest::{self, Request, Suite};
use crate::semantics::Semantics;
use crate::semantics::step::{self, Step};

/// An estimate of the memory that a step of a suite takes in all its forms, its state aside.
const STEP_BYTES: usize = 640;

impl Campaign {
    /// Finds what is feasible, and tests for it that begin with the `preamble`. Leaves out the `settled` items.
    pub(super) fn survey_and_choose(
        &self,
        preamble: Option<&[Step]>,
        settled: &[ItemId],
        budget: &Budget,
    ) -> Result<(Survey<'_>, Suite)> {
        // After a preamble there is a second survey, which needs time too.
        let surveys = if preamble.is_some() { 2 } else { 1 };
        let survey = self.survey(&budget.part(surveys), settled)?;
        let suite = match preamble {
            None => self.choose_tests(&survey, settled, budget, self.options.seed)?,
            Some(steps) => self.choose_tests_after(steps, settled, budget)?,
        };
        Ok((survey, suite))
    }

    /// Leaves out the `settled` items.
    pub(super) fn choose_tests(
        &self,
        survey: &Survey,
        settled: &[ItemId],
        budget: &Budget,
        seed: u64,
    ) -> Result<Suite> {
        let settled: Set<&ItemId> = settled.iter().collect();
        let mut items = survey.feasible_items();
        items.retain(|item| !settled.contains(item));

        let mut suite = self.plan(survey, &items, budget, seed)?;
        suite.cut = suite.cut.or(survey.cut);
        Ok(suite)
    }

    /// What each test costs before its own first step.
    fn reset_cost(&self, semantics: &Semantics) -> u64 {
        let preamble = semantics.preamble.iter().map(|step| u64::from(step::cost(self.model(), &step.choice)));
        u64::from(self.options.reset_cost) + preamble.sum::<u64>()
    }

    /// The `survey` has found a path to each of `items`.
    fn plan(&self, survey: &Survey, items: &[ItemId], budget: &Budget, seed: u64) -> Result<Suite> {
        let semantics = survey.richer_semantics();
        let is_enumerated = semantics.sampled_edges().next().is_none() || survey.exploration.is_exhaustive();
        let request = Request {
            semantics: &semantics,
            observer: &self.observer,
            items,
            reset_cost: self.reset_cost(&semantics),
            optimal: self.options.optimal,
            seed,
            budget,
            most_steps: budget.memory_bytes / (STEP_BYTES + size_of::<u64>() * semantics.layout.state_words),
            known_steps: survey.exploration.transitions(),
            is_enumerated,
            least_depth: survey.least_depth(items),
        };
        let mut suite = shortest::shortest(&request, &mut survey.guide())?;
        if !semantics.zone_precision().is_real() {
            self.keep_to_real_times(&mut suite, &semantics, survey, items, &budget.with_grace())?;
        }
        Ok(suite)
    }

    /// Zones overrate stopwatches, so a test ends where it has no real times any more, and witnesses make up for the rest.
    fn keep_to_real_times(
        &self,
        suite: &mut Suite,
        semantics: &Semantics,
        survey: &Survey,
        items: &[ItemId],
        budget: &Budget,
    ) -> Result<()> {
        let mut replayer = Replayer::new(semantics, &self.observer)?;
        let mut guide = survey.guide();
        let mut lacking: OrderedSet<ItemId> = items.iter().copied().collect();
        lacking.sort_by_key(|&item| guide.depth(item));

        let mut planned = std::mem::take(&mut suite.tests).into_iter();
        while let Some(&deepest) = lacking.last() {
            if let Some(cut) = budget.cut(0) {
                suite.cut = Some(cut);
                break;
            }
            let mut path = match planned.next() {
                Some(path) => path,
                None => {
                    // Each witness has one try, so that this ends.
                    lacking.pop();
                    guide.path(deepest)?
                }
            };
            path.truncate(real_length(&mut replayer, &path));

            let mut last_gain = None;
            for (item, steps) in replayer.follow(&path)?.items {
                if lacking.shift_remove(&item) || item == deepest {
                    last_gain = last_gain.max(Some(steps));
                }
            }
            if last_gain.is_some() || suite.tests.is_empty() {
                path.truncate(last_gain.unwrap_or(0));
                suite.tests.push(path);
            }
        }
        Ok(())
    }

    /// What cannot be reached after the preamble stays uncovered.
    fn choose_tests_after(&self, preamble: &[Step], settled: &[ItemId], budget: &Budget) -> Result<Suite> {
        let semantics = self.semantics.after(preamble.to_vec());
        let survey = self.survey_of(&semantics, budget, settled)?;
        let mut suite = self.choose_tests(&survey, settled, budget, self.options.seed)?;
        for test in &mut suite.tests {
            test.splice(0..0, preamble.iter().map(|step| step.choice.clone()));
        }
        Ok(suite)
    }
}

/// How many steps of `path` have real times.
fn real_length(replayer: &mut Replayer, path: &Path) -> usize {
    let lengths: Vec<usize> = (1..=path.len()).collect();
    lengths.partition_point(|&length| matches!(replayer.replay(&path[..length]), Ok(Some(_))))
}
