//! `monitor`: judges events and traces as they come. `files` reads whole traces, and `watch` growing ones.

pub mod files;
mod interim;
mod watch;

use std::path::Path;

pub use self::interim::InterimReport;
pub use self::watch::WatchOptions;
use super::coverage::Coverage;
use super::options::{DENOMINATOR_TIME, SEARCH_TIME, Start};
use super::result::Report;
use super::tally;
use crate::base::error::{Error, Result};
use crate::base::threads::with_deep_stack;
use crate::base::{grouped, limits};
use crate::conform::monitor::Monitor as BorrowedMonitor;
use crate::conform::monitor::outcome::{Outcome, Verdict};
use crate::conform::monitor::progress::{Alert, LiveProgress};
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio;
use crate::formats::trace::unread::Reading;
use crate::formats::trace::write::Event;
use crate::semantics::layout::State;

/// The results of a [watch](Coverage::watch) or a [run](Coverage::run).
#[non_exhaustive]
pub struct LiveReport {
    /// The verdicts and the coverage. After an `error` it has the results up to there, and has not passed.
    pub report: Report,
    /// What ended the job early, or kept some input from being read.
    pub error: Option<Error>,
}

impl LiveReport {
    pub(super) fn new(mut report: Report, reading: Reading, error: Option<Error>) -> Self {
        report.reading = reading;
        error.iter().for_each(|error| report.add_error(error));
        report.judge_reliability();
        LiveReport { report, error }
    }
}

impl Coverage {
    /// A monitor to hand events or traces to, as they come.
    ///
    /// # Errors
    /// On a model error, if the model does not allow [`Start::Any`], or if a [rule](crate::LogRule) does not fit it.
    pub fn monitor(&self) -> Result<Monitor> {
        let inner = OwnedMonitor::try_new(self.clone(), |coverage| start(coverage, "events"))?;
        Ok(Monitor { inner, error: None, notes: Vec::new() })
    }

    /// Searches for the items that `outcomes` have not reached, and reports on all.
    pub(crate) fn measure_outcomes(&self, outcomes: Vec<Outcome>) -> Result<Report> {
        let mut reached: Vec<ItemId> =
            outcomes.iter().flat_map(|outcome| outcome.covered.iter().chain(&outcome.possible)).copied().collect();
        reached.sort_unstable();
        reached.dedup();
        // Where the tests reach under 1% of very many items, finding more would not change the figure.
        let enough = self.options.time_limit.is_none().then(|| limits::DENOMINATOR_ITEMS.max(100 * reached.len()));
        let analysis =
            portfolio::analyse_up_to(&self.problem, &reached, enough, &self.options.budget(DENOMINATOR_TIME))?;
        self.filter.refuse_unmatched(analysis.is_exhaustive())?;
        Ok(tally::measured(self, &analysis, outcomes))
    }
}

/// A monitor with the options of `coverage`. Reports call its typed events `name`.
pub fn start<'a>(coverage: &'a Coverage, name: &str) -> Result<BorrowedMonitor<'a>> {
    let (options, states) = (&coverage.options, start_states(coverage)?);
    let tolerance = options.tolerance.unwrap_or_default();
    let mut monitor = BorrowedMonitor::new(&coverage.problem, &states, &options.log, tolerance, name)?;
    monitor.tracker().interrupt = options.interrupt.clone();
    if options.details {
        monitor.keep_journals();
    }
    Ok(monitor)
}

pub fn start_states(coverage: &Coverage) -> Result<Vec<State>> {
    if coverage.options.start == Start::Initial {
        return Ok(vec![coverage.semantics().initial_state()]);
    }
    if coverage.model().is_timed() {
        return Err(Error::usage("`--start any` is for models without clocks"));
    }
    let plain = Coverage::new(&coverage.loaded, &coverage.options, &[])?;
    portfolio::all_states(&plain.problem, limits::RUNS as u64, &plain.options.budget(SEARCH_TIME))?.ok_or_else(|| {
        let limit = grouped(limits::RUNS);
        Error::usage(format!("`--start any` needs a model whose states can all be listed, and at most {limit} of them"))
    })
}

fn no_test_was_seen() -> Error {
    Error::input("no test was seen").help("an event has an `input` or an `output`")
}

self_cell::self_cell!(
    struct OwnedMonitor {
        owner: Coverage,
        #[not_covariant]
        dependent: BorrowedMonitor,
    }
);

/// Judges and measures events and traces as they come. It borrows nothing, and can be sent to another thread.
///
/// ```
/// use obscov::{Event, Model, Options, Verdict};
///
/// let coverage = Model::load("efsm/drinks.toml")?.coverage(&Options::default())?;
/// let mut monitor = coverage.monitor()?;
/// monitor.observe(&Event::input("money").arg("amount", 1))?;
/// assert_eq!(monitor.observe(&Event::output("prompt"))?, Some(Verdict::Fail));
///
/// let report = monitor.finish()?;
/// let story = report.tests()[0].story.as_ref().unwrap();
/// assert_eq!(story.guards[0].guard, "credit >= PRICE");
/// # Ok::<(), obscov::Error>(())
/// ```
///
/// After an error from any method, the report has not [passed](Report::passed).
pub struct Monitor {
    inner: OwnedMonitor,
    /// The first error that cut an event or a trace short.
    error: Option<Error>,
    notes: Vec<String>,
}

impl Monitor {
    /// Takes the next event, and gives its test's verdict if the test can no longer pass.
    ///
    /// # Errors
    /// On a model error, or an event that is malformed.
    pub fn observe(&mut self, event: &Event) -> Result<Option<Verdict>> {
        self.work(|monitor| {
            let earlier = monitor.alerts().len();
            monitor.observe(event)?;
            // An event that ends its test leaves no current one, so that test's verdict is only in the alerts.
            let verdict = monitor.verdict();
            Ok(monitor.alerts()[earlier..].iter().try_fold(verdict, |found, alert| match alert {
                Alert::Malformed(error) => Err(error.clone()),
                Alert::Verdict { verdict, .. } => Ok(found.or(Some(*verdict))),
                _ => Ok(found),
            }))
        })?
    }

    /// Takes more of the trace called `name`, whose extension tells its format. `bytes` are UTF-8, and may begin and
    /// end in the middle of a line. Several traces may be open at once, each with tests of its own.
    ///
    /// # Errors
    /// On a model error. A malformed line is no error, but an [alert](Self::take_alerts).
    pub fn push(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.work(|monitor| monitor.push(name, bytes))
    }

    /// Ends the trace called `name`, and its tests.
    ///
    /// # Errors
    /// On a model error, or if the trace is incomplete or holds no test.
    pub fn end_trace(&mut self, name: &str) -> Result<()> {
        self.work(|monitor| monitor.end_trace(name)?)
    }

    /// Takes a whole trace from a file, or from standard input for `-`. Alerts go to `on_alert` as they come.
    ///
    /// # Errors
    /// As [`end_trace`](Self::end_trace), if the file cannot be read, or if `on_alert` fails.
    pub fn read(&mut self, path: impl AsRef<Path>, on_alert: impl FnMut(Alert) -> Result<()>) -> Result<()> {
        self.read_all(&[path], on_alert)
    }

    /// Takes the files in turn, as [`read`](Self::read) does. With [`Options::join`](crate::Options::join) they are one
    /// trace.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn read_all(&mut self, paths: &[impl AsRef<Path>], on_alert: impl FnMut(Alert) -> Result<()>) -> Result<()> {
        let coverage = self.inner.borrow_owner();
        let join = coverage.options.join;
        self.notes.extend(coverage.note_on_order(paths));
        self.work(|monitor| files::read(monitor, paths, join, on_alert))
    }

    /// The alerts since the last call.
    pub fn take_alerts(&mut self) -> Vec<Alert> {
        self.inner.with_dependent_mut(|_, monitor| std::mem::take(monitor.alerts()))
    }

    /// The coverage so far. Its totals include infeasible items, as those are sought only at the end.
    pub fn progress(&self) -> LiveProgress {
        self.inner.with_dependent(|_, monitor| monitor.progress().clone())
    }

    /// Ends the open traces and tests, and finds out which of the uncovered items are feasible.
    ///
    /// # Errors
    /// On a model error, or if there was no event: a report of no tests would pass.
    pub fn finish(mut self) -> Result<Report> {
        self.inner.with_dependent_mut(|coverage, monitor| {
            for name in monitor.trace_names() {
                self.error = self.error.take().or(monitor.end_trace(&name)?.err());
            }
            monitor.end_tests()?;
            let (reading, outcomes) = (monitor.reading(), monitor.take_outcomes());
            if outcomes.is_empty() && reading.malformed_lines == 0 {
                return Err(no_test_was_seen());
            }
            let mut report = with_deep_stack(|| coverage.measure_outcomes(outcomes))?;
            report.notes.extend(self.notes);
            Ok(LiveReport::new(report, reading, self.error).report)
        })
    }

    fn work<T>(&mut self, work: impl FnOnce(&mut BorrowedMonitor) -> Result<T>) -> Result<T> {
        let result = self.inner.with_dependent_mut(|_, monitor| work(monitor));
        result.inspect_err(|error| _ = self.error.get_or_insert_with(|| error.clone()))
    }
}
