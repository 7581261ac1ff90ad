//! Reports on a watch that is still going on. They are made on a thread of their own, so that they delay no alert.

use std::cell::LazyCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use crate::api::coverage::Coverage;
use crate::api::options::DENOMINATOR_TIME;
use crate::api::result::Report;
use crate::api::tally;
use crate::base::error::Result;
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::Outcome;
use crate::engines::portfolio::{self, Analysis};
use crate::formats::trace::unread::Reading;

/// The least time before a report. A watch that ends sooner makes none.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// A report that is slow to make and to deliver is followed by a pause this many times as long.
const PAUSE_FACTOR: u32 = 4;

/// The results of a [watch](Coverage::watch_with_reports) so far.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InterimReport {
    /// The coverage by all tests, and the verdicts of those that have one. Failures have no diagnosis yet.
    pub report: Report,
    /// How many more tests are open, and can still pass.
    pub open_tests: usize,
}

/// What the monitor has found at one moment.
pub struct Snapshot {
    /// Those of the tests that have a verdict, and then those of `open_tests` more.
    outcomes: Vec<Outcome>,
    open_tests: usize,
    reading: Reading,
}

/// The monitor's end. Dropping it ends the [`Reporter`].
pub struct Snapshots<'w> {
    pub sender: Sender<Snapshot>,
    /// Set by the reporter when its pause is over.
    pub is_wanted: &'w AtomicBool,
    /// Whether anything has happened since the last snapshot.
    pub has_news: bool,
}

impl Snapshots<'_> {
    /// To be called often, even while no input comes: the last news of a burst may have had to wait.
    pub fn offer(&mut self, monitor: &mut Monitor) {
        if self.has_news && self.is_wanted.swap(false, Ordering::Relaxed) {
            let (mut outcomes, open) = monitor.outcomes_so_far();
            let open_tests = open.len();
            outcomes.extend(open);
            // The reporter is gone only if it has panicked, which the watch passes on when it ends.
            let _ = self.sender.send(Snapshot { outcomes, open_tests, reading: monitor.reading() });
            self.has_news = false;
        }
    }
}

pub struct Reporter<'w, 'a> {
    pub coverage: &'a Coverage,
    /// Empty while the search for feasible items runs.
    pub analysis: &'w OnceLock<Result<Analysis<'a>>>,
    pub snapshots: Receiver<Snapshot>,
    pub is_wanted: &'w AtomicBool,
}

impl Reporter<'_, '_> {
    pub fn run(self, mut on_report: impl FnMut(InterimReport)) {
        // A search that has no time leaves the items unknown. It stands in for the real one until that has ended.
        let no_time = self.coverage.options.budget(DENOMINATOR_TIME).lasting(Duration::ZERO);
        let preliminary = LazyCell::new(|| portfolio::analyse(&self.coverage.problem, &[], &no_time));

        let mut pause = LEAST_PAUSE;
        // No snapshot comes unless it is wanted, so the pause ends early only with the watch.
        while matches!(self.snapshots.recv_timeout(pause), Err(RecvTimeoutError::Timeout)) {
            self.is_wanted.store(true, Ordering::Relaxed);
            let Ok(Snapshot { outcomes, open_tests, reading }) = self.snapshots.recv() else { return };
            let (began, searched, decided) = (Instant::now(), self.analysis.get(), outcomes.len() - open_tests);
            // The search's error ends the watch.
            let Ok(analysis) = searched.unwrap_or_else(|| &preliminary) else { continue };

            let mut report = Report { reading, ..tally::measured(self.coverage, analysis, outcomes) };
            if let Some(tests) = &mut report.tests {
                tests.truncate(decided);
                // Which tests add nothing, and what random walks show, is known only at the end.
                tests.iter_mut().for_each(|test| test.redundant = false);
            }
            report.reliability.clear();
            if searched.is_none() {
                (report.stopped, report.errors) = (None, Vec::new());
                report.notes = vec!["the search for feasible items is still running".to_owned()];
            }
            on_report(InterimReport { report, open_tests });
            pause = LEAST_PAUSE.max(began.elapsed() * PAUSE_FACTOR);
        }
    }
}
