//! What the model lets happen as time passes in the current test. A player on a virtual clock picks its moments by this.

use super::Monitor;
use super::diagnosis::{Unexplained, diagnose};
use super::outcome::Verdict;
use super::query::StepQuery;
use super::runs::{Run, Runs};
use crate::base::OrderedSet;
use crate::base::error::Result;
use crate::formats::trace::observation::{Observation, Sign, Window};
use crate::semantics::clocks::span::Span;
use crate::semantics::clocks::time::Time;

pub struct Outlook {
    /// When the system may take a step of its own, whether that shows or not.
    pub spans: OrderedSet<Span>,
    /// The first time through which it may not stay silent, in ticks.
    pub deadline: Option<i64>,
}

fn silence(window: Window) -> Observation {
    Observation { window: Some(window), ..Observation::new(Sign::Quiet, "quiet".to_owned()) }
}

impl Monitor<'_> {
    /// All that the current test's runs can become up to the time of `window`, if no event comes.
    fn runs_until(&mut self, window: Window) -> Result<Runs> {
        let runs = self.runs().unobserved();
        self.tracker().before(&runs, &silence(window))
    }

    /// A delay in ticks that takes every clock past its last constant.
    pub fn outlasting_delay(&self) -> i64 {
        self.problem.semantics.clock_bounds.outlasting_delay()
    }

    /// From the last event to the time of `horizon`.
    pub fn outlook(&mut self, horizon: Window) -> Result<Outlook> {
        let (reached, mut spans) = (self.runs_until(horizon)?, OrderedSet::default());
        for run in reached.iter().filter(|run| !run.has_pending_output()) {
            for query in [StepQuery::SILENT_STEP, StepQuery::ANY_OUTPUT] {
                spans.extend(self.tracker().successors.moves(run, query)?.iter().map(Run::span));
            }
        }
        let Window { time: Time(horizon), tolerance: Time(tolerance) } = horizon;
        let deadline = reached.latest().map(|latest| latest + tolerance).filter(|&deadline| deadline <= horizon);
        Ok(Outlook { spans, deadline })
    }

    /// Whether a silence through the time of `window`, which the model forbids, is the fault of the system. Otherwise the
    /// tester should have acted.
    pub fn blames_the_system(&mut self, window: Window) -> Result<bool> {
        let runs = (*self.runs()).clone();
        let lacks_output = runs.all_have_pending_output();
        let unexplained = Unexplained { observation: silence(window).into(), line: 0, runs, lacks_output };
        Ok(diagnose(self.tracker(), &unexplained, None)?.0 == Verdict::Fail)
    }

    /// The runs of a system that has done all that was due by the time of `window`, in silence. It is in none that must
    /// move on at once, unless all must.
    pub fn runs_at_rest(&mut self, window: Window) -> Result<Runs> {
        let mut reached = self.runs_until(window)?;
        let may_wait = |latest: i64| latest > window.earliest();
        if reached.latest().is_some_and(may_wait) {
            reached.0.retain(|run, _| may_wait(run.latest()));
        }
        Ok(reached.within(Some(window)))
    }
}
