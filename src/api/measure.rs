//! `measure`: follows whole traces, and then finds out what else was feasible.

use std::path::Path;

use super::coverage::Coverage;
use super::monitor::{self, LiveReport};
use super::result::Report;
use crate::base::error::{Error, Result};
use crate::base::threads::with_deep_stack;
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::Outcome;
use crate::conform::monitor::progress::Alert;
pub use crate::formats::trace::reader::open_trace;

impl Coverage {
    /// The verdicts and the coverage of the tests in the files `traces`.
    ///
    /// # Errors
    /// On a model error, a trace that cannot be read, or no trace at all.
    pub fn measure(&self, traces: &[impl AsRef<Path> + Sync]) -> Result<Report> {
        if traces.is_empty() {
            return Err(Error::usage("no trace was given"));
        }
        with_deep_stack(|| {
            let monitor = self.follow_all(traces)?;
            let reading = monitor.reading();
            let mut report = self.measure_outcomes(monitor.into_outcomes())?;
            report.notes.extend(self.note_on_order(traces));
            Ok(LiveReport::new(report, reading, None).report)
        })
    }

    /// A monitor that has followed `traces`. Any malformed line is an error.
    pub(crate) fn follow_all(&self, traces: &[impl AsRef<Path>]) -> Result<Monitor<'_>> {
        let mut monitor = monitor::start(self, "")?;
        let refuse_malformed = |alert| if let Alert::Malformed(error) = alert { Err(error) } else { Ok(()) };
        monitor::files::read(&mut monitor, traces, self.options.join, refuse_malformed)?;
        Ok(monitor)
    }

    pub(crate) fn outcomes(&self, traces: &[impl AsRef<Path>]) -> Result<Vec<Outcome>> {
        Ok(self.follow_all(traces)?.into_outcomes())
    }
}
