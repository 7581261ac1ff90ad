//! A monitor that Python feeds with lines of JSON.

use std::sync::Mutex;

use obscov::{Alert, Coverage, ErrorKind, Report, Result, Verdict, report};
use pyo3::prelude::*;

use crate::cli::job::Job;
use crate::cli::reports::Reports;
use crate::cli::usage;
use crate::exception;
use crate::jobs::deliver;
use crate::plan::search;
use crate::results::Outcome;
use crate::waiting::wait;

/// What stories call the trace.
const TRACE: &str = "events.jsonl";

#[pyclass(frozen)]
pub struct Monitor {
    /// There is none once it has finished.
    inner: Mutex<Option<obscov::Monitor>>,
    coverage: Coverage,
    job: Job,
    reports: Reports,
}

fn has_finished() -> obscov::Error {
    usage("the monitor has finished")
}

impl Monitor {
    pub fn new(reports: Reports, job: Job) -> Result<Monitor> {
        let coverage = job.coverage()?;
        Ok(Monitor { inner: Mutex::new(Some(coverage.monitor()?)), coverage, job, reports })
    }

    /// An empty log is an error. But the tests that a user has selected need not send any input, so here only a gate objects.
    fn report(&self) -> Result<Report> {
        let monitor = self.inner.lock().ok().and_then(|mut inner| inner.take()).ok_or_else(has_finished)?;
        let is_empty = monitor.progress().tests == 0;
        match monitor.finish() {
            Err(error) if is_empty && error.kind() == ErrorKind::Input => {
                let mut report = search(&self.coverage)?;
                report.notes.push(error.message().to_owned());
                Ok(report)
            }
            finished => finished,
        }
    }

    fn stories_after(&self, lines: &str) -> Result<Vec<String>> {
        let mut inner = self.inner.lock().map_err(|_| has_finished())?;
        let monitor = inner.as_mut().ok_or_else(has_finished)?;
        monitor.push(TRACE, lines.as_bytes())?;
        let tell = |alert| match alert {
            Alert::Malformed(error) => Some(Err(error)),
            Alert::Verdict { test, verdict: Verdict::Fail, story } => {
                Some(Ok(report::story(&test, Verdict::Fail, &story).to_string()))
            }
            _ => None,
        };
        monitor.take_alerts().into_iter().filter_map(tell).collect()
    }
}

#[pymethods]
impl Monitor {
    /// The JSON of the actions' parameters.
    fn types(&self) -> String {
        self.job.model.types().to_string()
    }

    /// Gives the story of each test that these lines fail.
    fn push(&self, py: Python, lines: &str) -> PyResult<Vec<String>> {
        py.detach(|| self.stories_after(lines)).map_err(exception)
    }

    fn finish(&self, py: Python) -> PyResult<Outcome> {
        let interrupt = &self.job.options.interrupt;
        wait(py, interrupt, || {
            let report = self.report()?;
            match interrupt.is_raised() {
                true => Ok(Outcome { report, fail_under: None }),
                false => deliver(report, &self.reports, &self.job),
            }
        })
    }
}
