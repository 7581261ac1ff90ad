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
use crate::drive::script::{self, Script};
use crate::drive::session::Session;
use crate::drive::shrink;
use crate::drive::steer::Steering;
use crate::monitor::Monitor;

pub struct RunPlan {
    pub command: Vec<std::ffi::OsString>,
    /// Without one, tests are made up on the fly.
    pub suite: Option<PathBuf>,
    pub quiet_after: Duration,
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
        let played = match &scripts {
            Some(scripts) => script::play_all(&mut session, scripts),
            None => {
                let (items, mut guide) = (survey.feasible_items(), survey.guide());
                let allowance = self.options.allowance(SEARCH_TIME);
                Steering::new(&self.semantics, &self.observer, &items, &mut guide, self.options.seed)?
                    .play(&mut session, &allowance)
            }
        };
        let shrunk = played
            .and_then(|()| if plan.shrinks { shrink::add_shrunk_test(&mut session, self.monitor()?) } else { Ok(()) });
        let trouble = shrunk.err().filter(|_| !self.options.interrupt.is_raised());
        let outcomes = session.finish(trouble.as_ref())?;
        Ok(Ran { report: self.measured(survey, outcomes), trouble })
    }

    fn scripts(&self, path: &std::path::Path) -> Result<Vec<Script>> {
        let (bytes, name) = open_trace(path)?;
        script::read(self.model(), bytes, &name, &self.options.log)
    }
}
