//! `generate`: finds what is feasible, chooses tests for it, and replays them.

use super::Campaign;
use super::options::SEARCH_TIME;
use super::result::{Report, SuiteSummary};
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::monitor::outcome::{Outcome, Verdict};
use crate::monitor::{Monitor, Stream};
use crate::observer::tokens::ItemId;
use crate::semantics::step::{self, Choice, Step};
use crate::semantics::stepper::Stepper;
use crate::semantics::story;
use crate::suite::shortest::{self, Request};
use crate::trace::write::{self, Event};

pub struct Test {
    pub name: String,
    pub steps: Vec<Step>,
}

pub struct Generated {
    pub report: Report,
    pub tests: Vec<Test>,
}

impl Campaign {
    /// Leaves out what the `earlier` tests cover.
    pub fn generate(&self, mut earlier: Vec<Outcome>) -> Result<Generated> {
        let allowance = self.options.allowance(SEARCH_TIME);
        let settled: Set<ItemId> = earlier.iter().flat_map(|outcome| &outcome.covered).copied().collect();
        let survey = self.survey(&allowance, &Vec::from_iter(settled.iter().copied()))?;
        let mut items = survey.feasible_items();
        items.retain(|item| !settled.contains(item));

        let request = Request {
            semantics: &self.semantics,
            observer: &self.observer,
            items: &items,
            reset_cost: u64::from(self.options.reset_cost),
            optimal: self.options.optimal,
            seed: self.options.seed,
            allowance: &allowance,
            known_steps: survey.exploration.transitions,
            is_enumerated: self.semantics.sampled_edges().next().is_none() || survey.exploration.is_exhaustive(),
            least_depth: survey.least_depth(&items),
        };
        let suite = shortest::shortest(&request, &mut survey.guide())?;

        let taken: Set<&str> = earlier.iter().map(|outcome| outcome.name.as_str()).collect();
        let names = (1..).map(|number| format!("t{number}")).filter(|name| !taken.contains(name.as_str()));
        let tests = names.zip(&suite.tests).map(|(name, path)| Ok(Test { name, steps: self.steps_of(path)? }));
        let tests = tests.collect::<Result<Vec<Test>>>()?;
        earlier.extend(self.replay(&tests)?);

        let mut report = self.tally(&survey, &earlier);
        report.suite = Some(self.summarise(&tests, suite.lower_bound));
        report.stopped = report.stopped.or(suite.cut);
        report.complete = report.stopped.is_none();
        Ok(Generated { report, tests })
    }

    pub(super) fn summarise(&self, tests: &[Test], lower_bound: u64) -> SuiteSummary {
        let steps = tests
            .iter()
            .flat_map(|test| &test.steps)
            .map(|step| u64::from(step::cost(self.model(), &step.choice)))
            .sum();
        let tests = tests.len() as u64;
        SuiteSummary { tests, steps, cost: steps + tests * u64::from(self.options.reset_cost), lower_bound }
    }

    pub(super) fn steps_of(&self, path: &[Choice]) -> Result<Vec<Step>> {
        let (mut stepper, initial) = (Stepper::new(&self.semantics), self.semantics.initial_state());
        let mut steps: Vec<Step> = Vec::with_capacity(path.len());
        for (position, choice) in path.iter().enumerate() {
            let state = steps.last().map_or(&initial, |step| &step.target);
            let step = stepper
                .take(state, choice)?
                .ok_or_else(|| Error::new("internal error: a test is no path of the model"))?;
            stepper
                .check_invariant(&step.target)
                .map_err(|error| story::with_trace(error, &self.semantics, "a trace", &path[..=position]))?;
            steps.push(step);
        }
        Ok(steps)
    }

    pub fn events<'a>(&'a self, tests: &'a [Test]) -> impl Iterator<Item = Event> + 'a {
        tests.iter().flat_map(|test| write::test_events(self.model(), &test.name, &test.steps))
    }

    /// Only what the monitor finds in the very lines that will be written counts as covered.
    pub(super) fn replay(&self, tests: &[Test]) -> Result<Vec<Outcome>> {
        let mut monitor = Monitor::new(&self.semantics, &self.observer, &[self.semantics.initial_state()], &[])?;
        let mut stream = Stream::new("the suite");
        for test in tests {
            self.events(std::slice::from_ref(test)).try_for_each(|event| monitor.event(&mut stream, &event))?;
            monitor.close(&mut stream)?;
        }
        let outcomes = monitor.into_outcomes();
        match outcomes.iter().find(|outcome| outcome.verdict != Verdict::Pass) {
            Some(outcome) => {
                let reason = outcome.story.as_ref().map_or("", |story| &story.reason);
                Err(Error::new(format!(
                    "internal error: the generated test {} does not replay: {reason}",
                    outcome.name
                )))
            }
            None => Ok(outcomes),
        }
    }
}
