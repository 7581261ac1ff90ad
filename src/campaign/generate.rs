//! `generate`: finds what is feasible, chooses tests for it, and replays them.

use super::Campaign;
use super::options::SEARCH_TIME;
use super::parts::Finisher;
use super::result::{Report, SuiteSummary};
use super::survey::Survey;
use crate::base::error::{Error, Result};
use crate::base::stop::Allowance;
use crate::base::{OrderedSet, Set};
use crate::clp::replay::{Path, Replayer};
use crate::monitor::outcome::{Outcome, Verdict};
use crate::monitor::{Monitor, Stream};
use crate::observer::tokens::ItemId;
use crate::semantics::Semantics;
use crate::semantics::clocks::schedule;
use crate::semantics::step::{self, Choice, Step};
use crate::suite::greedy::Guide;
use crate::suite::shortest::{self, Request, Suite};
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
        let allowance = self.options.allowance(SEARCH_TIME).less(self.preparation);
        let observed = self.observed_inputs()?;
        let preamble = self.options.preamble.as_deref().map(|path| self.preamble(path)).transpose()?;
        let settled: Vec<ItemId> = earlier.iter().flat_map(|outcome| &outcome.covered).copied().collect();
        let survey = self.survey(&allowance.part(if preamble.is_some() { 2 } else { 1 }), &settled)?;
        let mut suite = match &preamble {
            None => self.choose_tests(&survey, &settled, &allowance, self.options.seed)?,
            Some(steps) => self.choose_tests_after(steps, &settled, &allowance)?,
        };

        let mut finisher = Finisher {
            replayer: Replayer::new(&self.semantics, &self.observer)?,
            preamble: preamble.map_or(0, |steps| steps.len()),
            allowance: &allowance,
        };
        let (mut unobserved, mut stranded) = (0, 0);
        for test in &mut suite.tests {
            unobserved += usize::from(!observed.is_empty() && !finisher.observe(test, &observed)?);
            stranded += usize::from(self.options.postamble && !finisher.return_home(test)?);
        }
        let taken: Set<&str> = earlier.iter().map(|outcome| outcome.name.as_str()).collect();
        let names = (1..).map(|number| format!("t{number}")).filter(|name| !taken.contains(name.as_str()));
        let tests = names.zip(&suite.tests).map(|(name, path)| self.test(name, path));
        let tests = tests.collect::<Result<Vec<Test>>>()?;
        earlier.extend(self.replay(&tests)?);

        let mut report = self.tally(&survey, &earlier);
        report.suite = Some(SuiteSummary { unobserved, stranded, ..self.summarise(&tests, suite.lower_bound) });
        report.stopped = report.stopped.or(suite.cut);
        report.complete = report.stopped.is_none();
        Ok(Generated { report, tests })
    }

    pub(super) fn choose_tests(
        &self,
        survey: &Survey,
        settled: &[ItemId],
        allowance: &Allowance,
        seed: u64,
    ) -> Result<Suite> {
        let (semantics, settled): (_, Set<&ItemId>) = (survey.richer_semantics(), settled.iter().collect());
        let mut items = survey.feasible_items();
        items.retain(|item| !settled.contains(item));
        let is_enumerated = semantics.sampled_edges().next().is_none() || survey.exploration.is_exhaustive();
        let is_whole = semantics.preamble.is_empty();
        let request = Request {
            semantics: &semantics,
            observer: &self.observer,
            items: &items,
            reset_cost: u64::from(self.options.reset_cost) + semantics.preamble.len() as u64,
            optimal: self.options.optimal,
            seed,
            allowance,
            known_steps: survey.exploration.transitions(),
            is_enumerated,
            least_depth: survey.least_depth(&items),
        };
        let mut suite = shortest::shortest(&request, &mut survey.guide())?;
        if self.model().has_stopwatches {
            self.make_real(&mut suite.tests, &semantics, survey, &items)?;
        }
        if !is_whole {
            // A suite without the preamble may be cheaper than any that this search has seen.
            suite.lower_bound = u64::from(self.options.reset_cost) * suite.tests.len().min(1) as u64;
        }
        suite.cut = suite.cut.or(survey.cut);
        Ok(suite)
    }

    /// Zones overrate stopwatches, so a test ends where it has no real times any more, and witnesses make up for the rest.
    fn make_real(&self, tests: &mut Vec<Path>, semantics: &Semantics, survey: &Survey, items: &[ItemId]) -> Result<()> {
        let (mut replayer, mut guide) = (Replayer::new(semantics, &self.observer)?, survey.guide());
        let mut lacking: OrderedSet<ItemId> = items.iter().copied().collect();
        lacking.sort_by_key(|&item| guide.depth(item));
        let mut planned = std::mem::take(tests).into_iter();
        while let Some(&deepest) = lacking.last() {
            let mut path = planned.next().map_or_else(|| guide.path(deepest).inspect(|_| _ = lacking.pop()), Ok)?;
            let lengths: Vec<usize> = (1..=path.len()).collect();
            path.truncate(
                lengths
                    .partition_point(|&length| replayer.replay(&path[..length]).is_ok_and(|replay| replay.is_some())),
            );
            let covered = replayer.follow(&path)?.items;
            let last_gain = covered
                .iter()
                .filter(|(item, _)| lacking.shift_remove(item) || *item == deepest)
                .map(|&(_, steps)| steps)
                .max();
            tests.extend(last_gain.or(tests.is_empty().then_some(0)).map(|steps| path[..steps].to_vec()));
        }
        Ok(())
    }

    /// What cannot be reached after the preamble stays uncovered.
    fn choose_tests_after(&self, preamble: &[Step], settled: &[ItemId], allowance: &Allowance) -> Result<Suite> {
        let semantics = self.semantics.after(preamble.to_vec());
        let mut suite =
            self.choose_tests(&self.survey_of(&semantics, allowance, settled)?, settled, allowance, self.options.seed)?;
        for test in &mut suite.tests {
            test.splice(0..0, preamble.iter().map(|step| step.choice.clone()));
        }
        Ok(suite)
    }

    pub(super) fn summarise(&self, tests: &[Test], lower_bound: u64) -> SuiteSummary {
        let steps = tests
            .iter()
            .flat_map(|test| &test.steps)
            .map(|step| u64::from(step::cost(self.model(), &step.choice)))
            .sum();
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
        let mut steps = replayer.follow(path)?.steps;
        if self.model().is_timed() {
            let times = schedule::schedule(&mut replayer.walker.stepper, &steps, self.options.margin)?;
            let times =
                times.ok_or_else(|| Error::new(format!("the test {name} needs times with more than six decimals")))?;
            steps.iter_mut().zip(times).for_each(|(step, time)| step.timing.at = Some(time));
        }
        Ok(Test { name, steps })
    }

    pub fn events<'a>(&'a self, tests: &'a [Test]) -> impl Iterator<Item = Event> + 'a {
        tests.iter().flat_map(|test| write::test_events(self.model(), &test.name, &test.steps))
    }

    /// Only what the monitor finds in the very lines that will be written counts as covered.
    pub(super) fn replay(&self, tests: &[Test]) -> Result<Vec<Outcome>> {
        let mut monitor = Monitor::new(
            &self.semantics,
            &self.observer,
            &[self.semantics.initial_state()],
            &Default::default(),
            Default::default(),
        )?;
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
