//! `generate`: finds what is feasible, chooses tests for it, and replays them.

use super::Campaign;
use super::options::SEARCH_TIME;
use super::parts::Finisher;
use super::result::{Report, SuiteSummary};
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::stop::Allowance;
use crate::clp::replay::Replayer;
use crate::model::Model;
use crate::monitor::outcome::{Outcome, Verdict};
use crate::monitor::{Monitor, Stream};
use crate::observer::tokens::ItemId;
use crate::semantics::clocks::schedule;
use crate::semantics::clocks::time::Time;
use crate::semantics::step::{self, Choice, Step};
use crate::trace::settings::LogSettings;
use crate::trace::write::{self, Event};

pub struct Test {
    pub name: String,
    pub steps: Vec<Step>,
}

pub struct Generated {
    pub report: Report,
    pub tests: Vec<Test>,
}

/// `t1`, `t2` and so on, but for those that the `earlier` tests have.
pub fn unused_test_names(earlier: &[Outcome]) -> impl Iterator<Item = String> {
    let taken: Set<&str> = earlier.iter().map(|outcome| outcome.name.as_str()).collect();
    (1_u64..).map(|number| format!("t{number}")).filter(move |name| !taken.contains(name.as_str()))
}

impl Campaign {
    /// Leaves out what the `earlier` tests cover.
    pub fn generate(&self, mut earlier: Vec<Outcome>) -> Result<Generated> {
        let allowance = self.options.allowance(SEARCH_TIME).less(self.preparation);
        let observed = self.observed_inputs()?;
        let preamble = self.options.preamble.as_deref().map(|path| self.preamble(path)).transpose()?;
        let settled: Vec<ItemId> = earlier.iter().flat_map(|outcome| &outcome.covered).copied().collect();

        // After a preamble there is a second survey, which needs time too.
        let surveys = if preamble.is_some() { 2 } else { 1 };
        let survey = self.survey(&allowance.part(surveys), &settled)?;
        let suite = match &preamble {
            None => self.choose_tests(&survey, &settled, &allowance, self.options.seed)?,
            Some(steps) => self.choose_tests_after(steps, &settled, &allowance)?,
        };

        // One long test may use up the first grace before the monitor has seen any of it.
        let (grace, grace_to_verify) = (allowance.with_grace(), allowance.with_grace());
        let mut finisher = Finisher {
            replayer: Replayer::new(&self.semantics, &self.observer)?,
            preamble: preamble.map_or(0, |steps| steps.len()),
            allowance: &grace,
        };
        let mut verifier = Verifier::new(self)?;
        let (mut unobserved, mut stranded) = (0, 0);
        let (mut tests, mut cut) = (Vec::new(), None);
        for (mut path, name) in suite.tests.into_iter().zip(unused_test_names(&earlier)) {
            let is_observed = observed.is_empty() || finisher.observe(&mut path, &observed)?;
            let is_home = !self.options.postamble || finisher.return_home(&mut path)?;
            let steps = finisher.replayer.steps_within(&path, &grace)?;
            if steps.len() < path.len() && steps.len() <= finisher.preamble {
                cut = allowance.cut(0);
                break;
            }

            let mut test = self.scheduled(name, steps, &mut finisher.replayer)?;
            let followed = verifier.follow(&test, finisher.preamble + 1, &grace_to_verify)?;
            test.steps.truncate(followed);
            tests.push(test);

            let is_whole = followed == path.len();
            unobserved += usize::from(!is_observed || (!is_whole && !observed.is_empty()));
            stranded += usize::from(!is_home || (!is_whole && self.options.postamble));
            if !is_whole {
                cut = allowance.cut(0);
                break;
            }
        }
        earlier.extend(verifier.into_outcomes()?);

        let mut report = self.tally(&survey, &earlier);
        report.suite = Some(SuiteSummary { unobserved, stranded, ..self.summarise(&tests, suite.lower_bound) });
        report.stopped = report.stopped.or(suite.cut).or(cut);
        report.complete = report.stopped.is_none();
        Ok(Generated { report, tests })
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
            let Some(times) = schedule::schedule(&mut replayer.walker.stepper, &steps, self.options.margin)? else {
                return Err(Error::new(format!("the test {name} needs times with more than six decimals")));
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
            verifier.follow(test, 0, &Allowance::unlimited())?;
        }
        verifier.into_outcomes()
    }
}

/// Only what the monitor finds in the very lines that will be written counts as covered.
struct Verifier<'a> {
    model: &'a Model,
    monitor: Monitor<'a>,
    stream: Stream,
}

impl<'a> Verifier<'a> {
    fn new(Campaign { semantics, observer, .. }: &'a Campaign) -> Result<Self> {
        let start = [semantics.initial_state()];
        let no_tolerance = Time::default();
        let monitor = Monitor::new(semantics, observer, &start, &LogSettings::default(), no_tolerance)?;
        Ok(Verifier { model: &semantics.model, monitor, stream: Stream::new("the suite") })
    }

    /// Follows as many steps as there is time for, but no fewer than `fewest` if it has them, and gives their number.
    fn follow(&mut self, test: &Test, fewest: usize, allowance: &Allowance) -> Result<usize> {
        let mut followed = 0;
        loop {
            // A test of no steps has a line too.
            let next = &test.steps[followed..test.steps.len().min(followed + 1)];
            for event in write::test_events(self.model, &test.name, next) {
                self.monitor.event(&mut self.stream, &event)?;
            }
            followed += next.len();
            if followed == test.steps.len() || (followed >= fewest && allowance.cut(0).is_some()) {
                self.monitor.close(&mut self.stream)?;
                return Ok(followed);
            }
        }
    }

    fn into_outcomes(self) -> Result<Vec<Outcome>> {
        let outcomes = self.monitor.into_outcomes();
        if let Some(Outcome { name, story, .. }) = outcomes.iter().find(|outcome| outcome.verdict != Verdict::Pass) {
            let reason = story.as_ref().map_or("", |story| &story.reason);
            return Err(Error::new(format!("internal error: the generated test {name} does not replay: {reason}")));
        }
        Ok(outcomes)
    }
}
