//! `run`: drives a system through an adapter, by a suite or on the fly.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use super::Campaign;
use super::measure::open_trace;
use super::options::{DENOMINATOR_TIME, SEARCH_TIME};
use super::result::Report;
use super::survey::Survey;
use crate::base::error::{Error, Result};
use crate::base::stop::Allowance;
use crate::drive::adapter::Adapter;
use crate::drive::real_time::{self, Pace};
use crate::drive::script::{self, Script};
use crate::drive::session::Session;
use crate::drive::shrink;
use crate::drive::steer::Steering;
use crate::monitor::Monitor;
use crate::observer::tokens::ItemId;

pub struct RunPlan {
    pub command: Vec<std::ffi::OsString>,
    /// Without one, tests are made up on the fly.
    pub suite: Option<PathBuf>,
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

        let mut adapter = Adapter::start(&plan.command, plan.quiet_after, self.options.interrupt.clone())?;
        let mut session = Session::new(&mut adapter, self.monitor()?, &plan.trace_name, trace, on_progress);
        let is_timed = self.model().is_timed();
        let pace =
            Pace { unit: plan.unit, tolerance: self.options.tolerance.unwrap_or_default(), patience: plan.quiet_after };
        let played = match &scripts {
            Some(scripts) if is_timed => real_time::play_all(&mut session, scripts, pace),
            None if is_timed => self.improvise(&mut session, survey, pace),
            Some(scripts) => script::play_all(&mut session, scripts),
            None => {
                let (items, mut guide) = (survey.feasible_items(), survey.guide());
                let allowance = self.options.allowance(SEARCH_TIME);
                Steering::new(&self.semantics, &self.observer, &items, &mut guide, self.options.seed)?
                    .play(&mut session, &allowance)
            }
        };
        let shrunk = played.and_then(|()| {
            if plan.shrinks && !is_timed { shrink::add_shrunk_test(&mut session, self.monitor()?) } else { Ok(()) }
        });
        let trouble = shrunk.err().filter(|_| !self.options.interrupt.is_raised());
        let outcomes = session.finish(trouble.as_ref())?;
        Ok(Ran { report: self.measured(survey, outcomes), trouble })
    }

    /// In real time there is no pause to plan in, so whole tests are made for what is uncovered, round after round.
    fn improvise(&self, session: &mut Session, survey: &Survey, pace: Pace) -> Result<()> {
        let allowance = self.options.allowance(SEARCH_TIME);
        for round in 0.. {
            let covered: Vec<ItemId> = session.monitor.covered().iter_ones().map(ItemId::from).collect();
            let paths = self.choose_tests(survey, &covered, &allowance, self.options.seed.wrapping_add(round))?.tests;
            for path in &paths {
                if session.first_failure.is_some() || allowance.cut(0).is_some() {
                    return Ok(());
                }
                let tests = [self.test(format!("t{}", session.monitor.tests_begun() + 1), path)?];
                let lines: String = self.events(&tests).map(|event| event.to_json() + "\n").collect();
                real_time::play_all(
                    session,
                    &script::read(self.model(), lines.as_bytes(), "the plan", &Default::default())?,
                    pace,
                )?;
            }
            if paths.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn scripts(&self, path: &std::path::Path) -> Result<Vec<Script>> {
        let (bytes, name) = open_trace(path)?;
        script::read(self.model(), bytes, &name, &self.options.log)
    }
}
