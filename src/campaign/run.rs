//! `run`: drives a system through an adapter, by a suite, towards a test purpose, or on the fly.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Campaign;
use super::measure::open_trace;
use super::options::{DENOMINATOR_TIME, SEARCH_TIME};
use super::result::Report;
use super::survey::{Feasibility, Survey};
use crate::base::error::{Error, Result};
use crate::base::stop::Allowance;
use crate::drive::adapter::Adapter;
use crate::drive::pursue::Pursuit;
use crate::drive::real_time::{self, Pace};
use crate::drive::script;
use crate::drive::session::Session;
use crate::drive::shrink;
use crate::drive::steer::Steering;
use crate::drive::suite_file::{self, Script};
use crate::monitor::Monitor;
use crate::monitor::outcome::{Outcome, Story, Verdict};
use crate::observer::tokens::ItemId;
use crate::semantics::step::Choice;
use crate::trace::settings::LogSettings;

pub struct RunPlan {
    pub command: Vec<OsString>,
    /// Without one, tests are made up on the fly.
    pub suite: Option<PathBuf>,
    /// If the campaign is for a test purpose, how often to try for it.
    pub attempts: Option<usize>,
    pub quiet_after: Duration,
    /// One unit of the model's time.
    pub unit: Duration,
    pub shrinks: bool,
    /// What reports call the trace.
    pub trace_name: String,
}

pub struct Ran {
    pub report: Report,
    /// What ended the run early. The report has the results up to there.
    pub trouble: Option<Error>,
}

impl Campaign {
    /// The time limit is the run's, so the search before it takes only a part of a long one.
    pub fn survey_before_running(&self) -> Result<Survey<'_>> {
        let whole = self.options.allowance(SEARCH_TIME);
        let time = self.options.time_limit.map_or(DENOMINATOR_TIME, |limit| limit.min(DENOMINATOR_TIME.max(limit / 4)));
        self.survey(&Allowance::new(time, whole.memory_bytes, whole.interrupt), &[])
    }

    /// Writes every event to `trace`, and calls `on_progress` after each exchange with the adapter.
    pub fn run(
        &self,
        plan: &RunPlan,
        survey: &Survey,
        trace: &mut dyn Write,
        on_progress: &mut dyn FnMut(&mut Monitor),
    ) -> Result<Ran> {
        let scripts = plan.suite.as_deref().map(|path| self.scripts(path)).transpose()?;
        if let Some(proof) = plan.attempts.and_then(|_| self.refutation(survey)) {
            let name = &self.observer.criteria[0].name;
            return Err(Error::new(format!("the purpose {name} is unreachable: proved {}", proof.explained())));
        }

        let mut adapter = Adapter::start(&plan.command, plan.quiet_after, self.options.interrupt.clone())?;
        let mut session = Session::new(&mut adapter, self.monitor()?, &plan.trace_name, trace, on_progress);
        let mut played = self.play(&mut session, plan, scripts.as_deref(), survey);
        if played.is_ok() && plan.shrinks && !self.model().is_timed() {
            played = self.monitor().and_then(|judge| shrink::add_shrunk_test(&mut session, judge));
        }

        // What goes wrong with an adapter that the user's Ctrl-C has reached too is no news.
        let trouble = played.err().filter(|_| !self.options.interrupt.is_raised());
        let outcomes = session.finish(trouble.as_ref())?;
        // An adapter that never answered has given no result that should replace an earlier one.
        if !adapter.has_spoken()
            && let Some(error) = trouble
        {
            return Err(error);
        }
        let report = match plan.attempts {
            Some(_) => self.attempts_report(survey, outcomes)?,
            None => self.measured(survey, outcomes),
        };
        Ok(Ran { report, trouble })
    }

    fn play(&self, session: &mut Session, plan: &RunPlan, scripts: Option<&[Script]>, survey: &Survey) -> Result<()> {
        if self.model().is_timed() {
            let tolerance = self.options.tolerance.unwrap_or_default();
            let pace = Pace { unit: plan.unit, tolerance, patience: plan.quiet_after };
            return match scripts {
                Some(scripts) => real_time::play_all(session, scripts, pace),
                None => self.improvise(session, survey, pace, plan.attempts),
            };
        }
        match (scripts, plan.attempts) {
            (Some(scripts), _) => script::play_all(session, scripts),
            (None, Some(attempts)) => self.pursue(session, survey, attempts),
            (None, None) => self.steer(session, survey),
        }
    }

    fn steer(&self, session: &mut Session, survey: &Survey) -> Result<()> {
        let (items, mut guide) = (survey.feasible_items(), survey.guide());
        let allowance = self.options.allowance(SEARCH_TIME);
        let mut steering = Steering::new(&self.semantics, &self.observer, &items, &mut guide, self.options.seed)?;
        steering.play(session, &allowance)
    }

    fn pursue(&self, session: &mut Session, survey: &Survey, attempts: usize) -> Result<()> {
        let mut items: Vec<ItemId> = self.observer.item_ids().collect();
        items.retain(|&item| !matches!(survey.feasibility(item), Feasibility::Infeasible(_)));
        let (semantics, mut guide) = (survey.richer_semantics(), survey.guide());
        let mut pursuit = Pursuit {
            steering: Steering::new(&semantics, &self.observer, &items, &mut guide, self.options.seed)?,
            observer: &self.observer,
            witnessed: survey.feasible_items().first().copied(),
            allowance: self.options.allowance(SEARCH_TIME),
        };
        pursuit.play(session, attempts)
    }

    /// An attempt passes only by reaching the purpose, and only the last one counts.
    fn attempts_report(&self, survey: &Survey, mut outcomes: Vec<Outcome>) -> Result<Report> {
        let Some(last) = outcomes.len().checked_sub(1) else {
            return Err(Error::new("no way to the purpose was found, and none is ruled out"));
        };
        for outcome in &mut outcomes {
            if outcome.verdict == Verdict::Pass && outcome.covered.is_empty() && outcome.possible.is_empty() {
                let reason = "the test ended without reaching the purpose".to_owned();
                outcome.verdict = Verdict::Inconclusive;
                outcome.story = Some(Story { reason, ..Story::default() }.into());
            }
        }
        let mut report = self.measured(survey, outcomes);
        for test in report.tests.iter_mut().flatten().take(last) {
            test.retried = test.verdict == Verdict::Inconclusive;
        }
        Ok(report)
    }

    /// In real time there is no pause to plan in, so whole tests are made for what is uncovered, round after round.
    fn improvise(&self, session: &mut Session, survey: &Survey, pace: Pace, attempts: Option<usize>) -> Result<()> {
        let allowance = self.options.allowance(SEARCH_TIME);
        for round in 0.. {
            let covered: Vec<ItemId> = session.monitor.covered().iter_ones().map(ItemId::from).collect();
            let paths = self.choose_tests(survey, &covered, &allowance, self.options.seed.wrapping_add(round))?.tests;
            for path in &paths {
                let is_done = |most| session.monitor.tests_begun() >= most || session.monitor.covered().any();
                if session.first_failure.is_some() || attempts.is_some_and(is_done) || allowance.cut(0).is_some() {
                    return Ok(());
                }
                let scripts = self.as_scripts(format!("t{}", session.monitor.tests_begun() + 1), path)?;
                real_time::play_all(session, &scripts, pace)?;
            }
            if paths.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// By way of the lines of a suite, so that a made-up test is run just as a written one is.
    fn as_scripts(&self, name: String, path: &[Choice]) -> Result<Vec<Script>> {
        let tests = [self.test(name, path)?];
        let lines: String = self.events(&tests).map(|event| event.to_json() + "\n").collect();
        suite_file::read(self.model(), lines.as_bytes(), "the plan", &LogSettings::default())
    }

    fn scripts(&self, path: &Path) -> Result<Vec<Script>> {
        let (bytes, name) = open_trace(path)?;
        suite_file::read(self.model(), bytes, &name, &self.options.log)
    }
}
