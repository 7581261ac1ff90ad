//! Takes what a live source delivers to the monitor, and accounts for all input that is unread when the watch ends.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;

use super::LiveReport;
use super::interim::{InterimReport, Reporter, Snapshots};
use crate::api::coverage::Coverage;
use crate::api::options::DENOMINATOR_TIME;
use crate::api::tally;
use crate::base::budget::Interrupt;
use crate::base::counted;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::threads::with_deep_stack;
use crate::conform::monitor::Monitor;
use crate::conform::monitor::progress::{Alert, OnLiveProgress};
use crate::conform::monitor::sources::{self, Delivery, Source};
use crate::engines::portfolio::{self, Analysis};
use crate::formats::trace::reader::CHUNK_BYTES;

/// After an interrupt, what has been written already is still read, but not for longer than this.
const MAX_DRAIN_TIME: Duration = Duration::from_secs(3);
/// After this much of that time, a source that keeps writing is left as soon as the monitor has caught up with it.
const USUAL_DRAIN_TIME: Duration = Duration::from_secs(1);
const POLL_TIME: Duration = Duration::from_millis(100);

/// What to [watch](Coverage::watch). The default is standard input.
#[derive(Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
pub struct WatchOptions {
    /// Read this file as it grows, through truncation and rotation.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", conflicts_with = "listen"))]
    pub follow: Option<PathBuf>,
    /// Accept TCP clients at HOST:PORT; a bare port is on the loopback interface.
    #[cfg_attr(feature = "cli", arg(long, value_name = "ADDRESS"))]
    pub listen: Option<String>,
    /// Called whenever input has come, and several times a second while none does.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub on_live_progress: Option<OnLiveProgress>,
}

impl Coverage {
    /// Judges and measures events as another program writes them.
    ///
    /// The watch ends with standard input, or when [`Options::interrupt`](crate::Options::interrupt) is raised. What
    /// has been written by then is still read, for up to 3 s.
    ///
    /// # Errors
    /// If the source cannot be opened, if no test was seen, or if the search meets a model error. Any other error is
    /// part of the result.
    pub fn watch(&self, options: &WatchOptions) -> Result<LiveReport> {
        with_deep_stack(|| watch(self, options, None))
    }

    /// Like [`watch`](Self::watch), and hands the results so far to `on_report` after they have changed: at most once a
    /// second, and less often if that is slow. It is called on another thread, and never after the watch has ended.
    ///
    /// # Errors
    /// As [`watch`](Self::watch).
    pub fn watch_with_reports(
        &self,
        options: &WatchOptions,
        mut on_report: impl FnMut(InterimReport) + Send,
    ) -> Result<LiveReport> {
        with_deep_stack(|| watch(self, options, Some(&mut on_report)))
    }
}

type OnReport<'f> = &'f mut (dyn FnMut(InterimReport) + Send);

fn watch(coverage: &Coverage, options: &WatchOptions, on_report: Option<OnReport>) -> Result<LiveReport> {
    let (source, mut monitor) = (open(options)?, super::start(coverage, "")?);
    let (interrupt, overdue) = (&coverage.options.interrupt, Interrupt::default());
    let mut budget = coverage.options.budget(DENOMINATOR_TIME);
    (budget.interrupt, monitor.tracker().interrupt) = (overdue.clone(), overdue.clone());
    if let Some(on_progress) = &options.on_live_progress {
        let awaited = options.follow.clone().filter(|path| !path.exists()).map(Alert::AwaitingFile);
        on_progress(monitor.progress(), source.address.map(Alert::Listening).or(awaited).as_slice());
    }

    let mut watch = Watch { monitor, options, interrupt, overdue: &overdue, notes: Vec::new(), loss: None };
    let (analysis, is_wanted) = (OnceLock::new(), &AtomicBool::new(false));
    let ended = std::thread::scope(|scope| {
        let (watching, all_done) = mpsc::channel();
        let (searching, overdue, analysis) = (watching.clone(), &overdue, &analysis);
        scope.spawn(move || raise_later(interrupt, overdue, &all_done));
        // The search for feasible items runs beside the monitor, so that it delays no alert.
        scope.spawn(move || {
            analysis.get_or_init(|| with_deep_stack(|| portfolio::analyse(&coverage.problem, &[], &budget)));
            drop(searching);
        });
        let (sender, snapshots) = mpsc::channel();
        if let Some(on_report) = on_report {
            let reporter = Reporter { coverage, analysis, snapshots, is_wanted };
            scope.spawn(move || with_deep_stack(|| reporter.run(on_report)));
        }
        let read = watch.read(source, analysis, Snapshots { sender, is_wanted, has_news: true });
        let ended = read.and_then(|()| watch.read_last_lines()).and(watch.monitor.end_tests());
        watch.monitor.report_progress(options.on_live_progress.as_ref());
        if interrupt.is_raised() {
            overdue.raise();
        }
        ended
    });

    let (error, reading, outcomes) =
        (ended.err().or(watch.loss), watch.monitor.reading(), watch.monitor.into_outcomes());
    if outcomes.is_empty() {
        return Err(error.unwrap_or_else(|| match reading.malformed_lines {
            0 => super::no_test_was_seen(),
            lines => Error::input(format!("{} could not be read", counted(lines, "line"))),
        }));
    }
    let mut report = tally::measured(coverage, &analysis.into_inner().expect("the search has ended")?, outcomes);
    report.notes.extend(watch.notes);
    Ok(LiveReport::new(report, reading, error))
}

fn open(options: &WatchOptions) -> Result<Source> {
    match (&options.follow, &options.listen) {
        (None, None) => Ok(sources::standard_input()),
        (Some(path), None) => Ok(sources::follow(path.clone())),
        (None, Some(address)) => sources::listen(address),
        (Some(_), Some(_)) => Err(Error::usage("a watch can follow a file or listen for clients, but not both")),
    }
}

/// Raises `overdue` once `interrupt` has been raised for `MAX_DRAIN_TIME`. Ends when all senders of `done` are dropped.
fn raise_later(interrupt: &Interrupt, overdue: &Interrupt, done: &Receiver<()>) {
    while !interrupt.is_raised() && done.recv_timeout(POLL_TIME) == Err(RecvTimeoutError::Timeout) {}
    if done.recv_timeout(MAX_DRAIN_TIME) == Err(RecvTimeoutError::Timeout) {
        overdue.raise();
    }
}

struct Watch<'w, 'a> {
    monitor: Monitor<'a>,
    options: &'w WatchOptions,
    /// Asks the watch to end once it has read what is there.
    interrupt: &'w Interrupt,
    /// Ends it at once.
    overdue: &'w Interrupt,
    notes: Vec<String>,
    /// The first reason why some input was not read. The watch goes on, and ends with this error.
    loss: Option<Error>,
}

impl Watch<'_, '_> {
    fn read(&mut self, source: Source, analysis: &OnceLock<Result<Analysis>>, mut snapshots: Snapshots) -> Result<()> {
        let mut draining_since: Option<Instant> = None;
        // A source that has filled a whole chunk has more, though its thread may be slow to hand that on.
        let mut may_have_more = true;
        let mut has_totals = false;
        loop {
            if self.interrupt.is_raised() {
                draining_since.get_or_insert_with(Instant::now);
            }
            let timeout = match draining_since {
                Some(_) if may_have_more => USUAL_DRAIN_TIME,
                Some(since) if since.elapsed() >= USUAL_DRAIN_TIME => Duration::ZERO,
                _ => POLL_TIME,
            };
            match source.deliveries.recv_timeout(timeout) {
                Ok(delivery) => {
                    may_have_more = !matches!(&delivery, Delivery::Bytes(_, bytes) if bytes.len() < CHUNK_BYTES);
                    self.take(delivery)?;
                    snapshots.has_news = true;
                }
                Err(RecvTimeoutError::Timeout) if draining_since.is_none() => {}
                Err(_) => return Ok(()),
            }
            if !has_totals && let Some(analysis) = analysis.get() {
                self.monitor.take_totals_from(analysis.as_ref().map_err(Error::clone)?);
                (has_totals, snapshots.has_news) = (true, true);
            }
            snapshots.offer(&mut self.monitor);
            self.monitor.report_progress(self.options.on_live_progress.as_ref());
            if self.overdue.is_raised() {
                let message = "the watch was stopped before it had read all that was written";
                return Err(Error::of_kind(ErrorKind::Interrupted, message));
            }
        }
    }

    fn take(&mut self, delivery: Delivery) -> Result<()> {
        let loss = match delivery {
            Delivery::Bytes(name, bytes) => return self.monitor.push(&name, &bytes),
            Delivery::Restart(name) => {
                let (trace, dispatcher) = self.monitor.trace(&name);
                return trace.restart(dispatcher);
            }
            // The tests of other traces must not hide that this one could not be used, unless it was empty.
            Delivery::End(name) => {
                let is_blank = self.monitor.trace(&name).0.is_array.is_none();
                self.monitor.end_trace(&name)?.err().filter(|_| !is_blank)
            }
            Delivery::Lost(error) => Some(error),
            Delivery::Failed(error) => return Err(error),
        };
        self.loss = self.loss.take().or(loss);
        Ok(())
    }

    /// A last line with no line end may be whole, or half written. Only JSON shows which.
    fn read_last_lines(&mut self) -> Result<()> {
        for name in self.monitor.trace_names() {
            let (trace, dispatcher) = self.monitor.trace(&name);
            // A quotation that is never closed swallows the rows after it. An array, though, may well be open still.
            if trace.stream().tests_begun > 0 && trace.is_array != Some(true) {
                self.loss = self.loss.take().or(trace.check_end().err());
            }
            match trace.unfinished().trim_ascii() {
                [] => {}
                line @ [b'{', ..] if serde_json::from_slice::<IgnoredAny>(line).is_ok() => trace.flush(dispatcher)?,
                [b'{', ..] => self.notes.push(format!("the last line of {name} is half written, and was not read")),
                _ => {
                    let message = format!("the last line of {name} has no line end, so it may be half written");
                    self.loss.get_or_insert(Error::input(message));
                }
            }
        }
        Ok(())
    }
}
