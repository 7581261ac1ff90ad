//! Plans the paths of a suite: asks the portfolio what is feasible, and chooses short tests that cover it.

use super::shortest::{self, Request, Suite};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{OrderedSet, Set};
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio::{self, Analysis, Problem};
use crate::semantics::Semantics;
use crate::semantics::step::{self, Step};

/// An estimate of the memory that a step of a suite takes in all its forms, its state aside.
const STEP_BYTES: usize = 640;

/// What counts as a good suite. Each method leaves out the `settled` items, which other tests cover already.
#[derive(Clone, Copy)]
pub struct Planner {
    /// What a test costs on top of its steps.
    pub reset_cost: u32,
    /// Whether to search until the suite is proved the cheapest.
    pub optimal: bool,
    pub seed: u64,
}

impl Planner {
    /// Settles the problem's items, and chooses tests for the feasible ones that begin with the `preamble`.
    pub fn plan<'a>(
        self,
        problem: &'a Problem,
        preamble: Option<&[Step]>,
        settled: &[ItemId],
        budget: &Budget,
    ) -> Result<(Analysis<'a>, Suite)> {
        // What is feasible after a preamble takes a second analysis, which needs time too.
        let analyses = if preamble.is_some() { 2 } else { 1 };
        let analysis = portfolio::analyse_observers(problem, settled, &budget.part(analyses))?;
        let suite = match preamble {
            None => self.choose(&analysis, settled, budget)?,
            Some(steps) => self.choose_after(problem, steps, settled, budget)?,
        };
        Ok((analysis, suite))
    }

    /// Tests that begin with the `preamble`. What cannot be reached after it stays uncovered.
    pub(super) fn choose_after(
        self,
        problem: &Problem,
        preamble: &[Step],
        settled: &[ItemId],
        budget: &Budget,
    ) -> Result<Suite> {
        let after = problem.with_semantics(problem.semantics.after(preamble.to_vec()));
        self.choose(&portfolio::analyse_observers(&after, settled, budget)?, settled, budget)
    }

    /// Tests for the items that the `analysis` has a witness of. Each begins with its problem's preamble, if any.
    pub fn choose(self, analysis: &Analysis, settled: &[ItemId], budget: &Budget) -> Result<Suite> {
        let mut suite = self.choose_for_known(analysis, settled, budget)?;
        suite.cut = suite.cut.or(analysis.cut);
        Ok(suite)
    }

    /// Like `choose`, but a limit that has cut the analysis is not held against the suite.
    pub(super) fn choose_for_known(self, analysis: &Analysis, settled: &[ItemId], budget: &Budget) -> Result<Suite> {
        let settled: Set<&ItemId> = settled.iter().collect();
        let mut items = analysis.feasible_items();
        items.retain(|item| !settled.contains(item));

        let semantics = analysis.semantics_with_witness_values();
        let preamble = || semantics.preamble.iter().map(|step| step.choice.clone());
        let preamble_cost: u32 = preamble().map(|choice| step::cost(&semantics.model, &choice)).sum();
        let request = Request {
            analysis,
            semantics: &semantics,
            items: &items,
            reset_cost: u64::from(self.reset_cost) + u64::from(preamble_cost),
            optimal: self.optimal,
            seed: self.seed,
            budget,
            most_steps: budget.memory_bytes / (STEP_BYTES + size_of::<u64>() * semantics.layout.state_words),
        };
        let mut suite = shortest::shortest(&request)?;
        if !semantics.precision.is_real() {
            keep_to_real_times(&mut suite, &semantics, analysis, &items, &budget.with_grace())?;
        }
        for test in &mut suite.tests {
            test.splice(0..0, preamble());
        }
        Ok(suite)
    }
}

/// Zones over-approximate stopwatches, so a planned test may have no real times. Cuts each test back to the steps that
/// have, and adds witnesses for the items that are lost by that.
fn keep_to_real_times(
    suite: &mut Suite,
    semantics: &Semantics,
    analysis: &Analysis,
    items: &[ItemId],
    budget: &Budget,
) -> Result<()> {
    let mut replayer = Replayer::new(semantics, &analysis.problem.observer)?;
    let mut lacking: OrderedSet<ItemId> = items.iter().copied().collect();
    lacking.sort_by_key(|&item| analysis.depth(item));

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
                analysis.witness(deepest)?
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

/// How many steps of `path` have real times.
pub fn real_length(replayer: &mut Replayer, path: &Path) -> usize {
    let lengths: Vec<usize> = (1..=path.len()).collect();
    lengths.partition_point(|&length| matches!(replayer.replay(&path[..length]), Ok(Some(_))))
}
