//! `generate`: finds what is feasible, chooses tests for it, and replays them.

use super::Campaign;
use super::choose::later_starts::has_later_starts;
use super::options::SEARCH_TIME;
use super::result::{Report, Status, SuiteSummary};
use super::verify::Verifier;
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::stop::{Budget, Cut};
use crate::conform::monitor::outcome::Outcome;
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::formats::trace::write::{self, Event};
use crate::generate::finish::Finisher;
use crate::model::lang::program::ActionId;
use crate::semantics::clocks::schedule;
use crate::semantics::step::{self, Choice, Step};

pub struct Test {
    pub name: String,
    pub steps: Vec<Step>,
}

pub struct Generated {
    pub report: Report,
    pub tests: Vec<Test>,
}

struct Finished {
    tests: Vec<Test>,
    outcomes: Vec<Outcome>,
    /// How many of the tests lack their last observation, and how many their postamble.
    unobserved: usize,
    stranded: usize,
    cut: Option<Cut>,
}

/// `t1`, `t2` and so on, but for those that the `earlier` tests have.
pub fn unused_test_names(earlier: &[Outcome]) -> impl Iterator<Item = String> {
    let taken: Set<&str> = earlier.iter().map(|outcome| outcome.name.as_str()).collect();
    (1_u64..).map(|number| format!("t{number}")).filter(move |name| !taken.contains(name.as_str()))
}

impl Campaign {
    /// Leaves out what the `earlier` tests cover.
    pub fn generate(&self, mut earlier: Vec<Outcome>) -> Result<Generated> {
        let budget = self.options.budget(SEARCH_TIME).less(self.preparation);
        let observed = self.observed_inputs()?;
        let preamble = self.options.preamble.as_deref().map(|path| self.preamble(path)).transpose()?;
        let settled: Vec<ItemId> = earlier.iter().flat_map(|outcome| &outcome.covered).copied().collect();

        let (survey, suite) = if has_later_starts(self.model()) {
            self.survey_and_choose_with_few_moves(preamble.as_deref(), &settled, &budget)?
        } else {
            self.survey_and_choose(preamble.as_deref(), &settled, &budget)?
        };

        let names = unused_test_names(&earlier);
        let preamble_length = preamble.map_or(0, |steps| steps.len());
        let finished = self.finish(suite.tests, names, preamble_length, &observed, &budget)?;
        let Finished { tests, outcomes, unobserved, stranded, cut } = finished;
        let follows_earlier_tests = !earlier.is_empty();
        earlier.extend(outcomes);

        let mut report = self.tally(&survey, &earlier);
        // The planner's bound is for suites that have the preamble and all feasible items. Others may be cheaper.
        let lacks_items = report.criteria.iter().any(|criterion| criterion.count(Status::Uncovered) > 0);
        let of_one_test = u64::from(self.options.reset_cost) * tests.len().min(1) as u64;
        let lower_bound = if lacks_items || preamble_length > 0 { of_one_test } else { suite.lower_bound };
        report.suite = Some(SuiteSummary { unobserved, stranded, ..self.summarise(&tests, lower_bound) });
        report.stopped = report.stopped.or(suite.cut).or(cut);
        report.complete = report.stopped.is_none();
        if tests.iter().all(|test| test.steps.is_empty()) {
            report.notes.push(self.why_no_step(&report, follows_earlier_tests));
        }
        Ok(Generated { report, tests })
    }

    /// Makes tests of `paths`, whose first `preamble` steps are given, and replays them, for as long as there is time.
    fn finish(
        &self,
        paths: Vec<Path>,
        names: impl Iterator<Item = String>,
        preamble: usize,
        observed: &[ActionId],
        budget: &Budget,
    ) -> Result<Finished> {
        // One long test may use up the first grace before the monitor has seen any of it.
        let (grace, grace_to_verify) = (budget.with_grace(), budget.with_grace());
        let mut finisher =
            Finisher { replayer: Replayer::new(&self.semantics, &self.observer)?, preamble, budget: &grace };
        let mut verifier = Verifier::new(self)?;
        let (mut unobserved, mut stranded) = (0, 0);
        let (mut tests, mut cut) = (Vec::new(), None);
        for (mut path, name) in paths.into_iter().zip(names) {
            let is_observed = observed.is_empty() || finisher.observe(&mut path, observed)?;
            let is_home = !self.options.postamble || finisher.return_home(&mut path)?;
            let steps = finisher.replayer.steps_within(&path, &grace)?;
            if steps.len() < path.len() && steps.len() <= finisher.preamble {
                cut = budget.cut(0);
                break;
            }

            let mut test = self.scheduled(name, steps, &mut finisher.replayer)?;
            let followed = verifier.follow(&test.name, &test.steps, finisher.preamble + 1, &grace_to_verify)?;
            test.steps.truncate(followed);
            tests.push(test);

            let is_whole = followed == path.len();
            unobserved += usize::from(!is_observed || (!is_whole && !observed.is_empty()));
            stranded += usize::from(!is_home || (!is_whole && self.options.postamble));
            if !is_whole {
                cut = budget.cut(0);
                break;
            }
        }
        Ok(Finished { tests, outcomes: verifier.into_outcomes()?, unobserved, stranded, cut })
    }

    pub(super) fn summarise(&self, tests: &[Test], lower_bound: u64) -> SuiteSummary {
        let cost_of = |step: &Step| u64::from(step::cost(self.model(), &step.choice));
        let steps = tests.iter().flat_map(|test| &test.steps).map(cost_of).sum();
        let tests = tests.len() as u64;
        SuiteSummary {
            tests,
            steps,
            cost: steps + tests * u64::from(self.options.reset_cost),
            lower_bound,
            unobserved: 0,
            stranded: 0,
            if_all_pass: None,
            margin: self.model().is_timed().then_some(self.options.margin.units()),
        }
    }

    pub(super) fn test(&self, name: String, path: &[Choice]) -> Result<Test> {
        let mut replayer = Replayer::new(&self.semantics, &self.observer)?;
        self.scheduled(name, replayer.follow(path)?.steps, &mut replayer)
    }

    fn scheduled(&self, name: String, mut steps: Vec<Step>, replayer: &mut Replayer) -> Result<Test> {
        if self.model().is_timed() {
            let Some(times) = schedule::schedule(&mut replayer.zone_graph.stepper, &steps, self.options.margin)? else {
                return Err(Error::input(format!("the test {name} needs times with more than six decimals")));
            };
            for (step, time) in steps.iter_mut().zip(times) {
                step.timing.at = Some(time);
            }
        }
        Ok(Test { name, steps })
    }

    pub fn events<'a>(&'a self, tests: &'a [Test]) -> impl Iterator<Item = Event> + 'a {
        tests.iter().flat_map(|test| write::test_events(self.model(), &test.name, &test.steps))
    }

    pub(super) fn replay(&self, tests: &[Test]) -> Result<Vec<Outcome>> {
        let mut verifier = Verifier::new(self)?;
        for test in tests {
            verifier.follow(&test.name, &test.steps, 0, &Budget::unlimited())?;
        }
        verifier.into_outcomes()
    }
}
