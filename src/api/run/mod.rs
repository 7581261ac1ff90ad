//! `run`: drives a system by a suite, towards a test purpose, or on the fly. `job` has the steps of a run.

mod failures;
mod job;
mod on_the_fly;
mod parallel;
mod planned;
mod shard;
mod walks;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use self::job::Job;
pub use self::planned::PlannedTest;
pub use self::shard::Shard;
use super::coverage::Coverage;
use super::monitor::LiveReport;
#[cfg(feature = "cli")]
use super::options::values;
use super::result::Report;
use crate::base::error::{Error, Result};
use crate::base::threads::with_deep_stack;
use crate::conform::drive::adapter::Adapter;
use crate::conform::drive::system::{MAX_WAIT_TIME, System, Timeouts};
use crate::conform::monitor::progress::OnLiveProgress;

const DEFAULT_QUIET_TIME: Duration = Duration::from_secs(1);
const DEFAULT_OUTPUT_DUE_TIME: Duration = Duration::from_secs(5);
const DEFAULT_HANG_TIME: Duration = Duration::from_secs(30);
/// Each job has threads and open files of its own.
const MAX_JOBS: usize = 256;

/// How to [run](Coverage::run) tests. The default is on the fly, with shrinking.
#[derive(Clone)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
pub struct RunOptions {
    /// The tests to run. Without it, steer towards what is uncovered.
    pub suite: Option<PathBuf>,
    /// The tests to run, in place of a file.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub tests: Option<Vec<PlannedTest>>,
    /// An earlier result for the same model and criteria, such as a suite's. A run of given tests then needs no search: it
    /// takes the items, and which of them are feasible, from this. What the earlier tests covered does not count.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub known: Option<Arc<Report>>,
    /// Play this one test, which is events in JSON. A run prints them for each test that fails.
    #[cfg_attr(feature = "cli", arg(long, value_name = "EVENTS", conflicts_with_all = ["suite", "shard"]))]
    pub replay: Option<String>,
    /// Play the suite on this many adapters at once. Each finds its number, from 1, in OBSCOV_JOB.
    ///
    /// Only [`Coverage::run_jobs`] heeds this.
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "N", value_parser = values::count, default_value_t = 1))]
    pub jobs: usize,
    /// Play only the Kth of N parts of the suite, which cost about the same. `merge` unites their results.
    #[cfg_attr(feature = "cli", arg(long, value_name = "K/N"))]
    pub shard: Option<Shard>,
    /// The profile that the suite's random walks were drawn from. A walk needs it where the system has choices.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub profile: Option<PathBuf>,
    /// Steer towards the purpose of [`Coverage::for_purpose`], and begin again after an inconclusive attempt.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub pursue: bool,
    /// How often to try for the purpose, or for a choice of the system that a test of the suite plans.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = values::count))]
    #[cfg_attr(feature = "cli", arg(default_value_t = RunOptions::default().attempts))]
    pub attempts: usize,
    /// With clocks, wait for no real time, and tell the adapter the time with {"advance_to":T}.
    ///
    /// A system in this process needs no option: it is [told the time](System::is_told_the_time) if it can be.
    #[cfg_attr(feature = "cli", arg(long))]
    pub virtual_clock: bool,
    /// For an adapter that never says {"quiet":true}, take this much silence as that. The default is 1 s, or 5 s where
    /// an output is due.
    ///
    /// In real time, each test of a model with clocks lasts at least this long.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SECONDS", value_parser = values::seconds))]
    pub quiet_after: Option<Duration>,
    /// Call the adapter hung if it owes an answer and says nothing for this long. The default is 30 s, or --quiet-after
    /// if that is longer.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SECONDS", value_parser = values::seconds))]
    pub hang_after: Option<Duration>,
    /// Write every event to this trace.
    #[cfg_attr(feature = "cli", arg(short = 'o', long, value_name = "FILE"))]
    pub record: Option<PathBuf>,
    /// Whether to look for a shorter test after a failure.
    #[cfg_attr(feature = "cli", arg(long = "no-shrink", action = clap::ArgAction::SetFalse))]
    #[cfg_attr(feature = "cli", arg(help = "Do not look for a shorter test after a failure"))]
    pub shrink: bool,
    /// Called before the first test, after each answer of a system without clocks, and after each test.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub on_live_progress: Option<OnLiveProgress>,
}

impl Default for RunOptions {
    fn default() -> Self {
        RunOptions {
            suite: None,
            tests: None,
            known: None,
            replay: None,
            jobs: 1,
            shard: None,
            profile: None,
            pursue: false,
            attempts: 20,
            virtual_clock: false,
            quiet_after: None,
            hang_after: None,
            record: None,
            shrink: true,
            on_live_progress: None,
        }
    }
}

impl RunOptions {
    fn timeouts(&self) -> Timeouts {
        let quiet_after = self.quiet_after.map(|time| time.min(MAX_WAIT_TIME));
        let hang_after = self.hang_after.unwrap_or(DEFAULT_HANG_TIME.max(quiet_after.unwrap_or_default()));
        Timeouts {
            quiet_after: quiet_after.unwrap_or(DEFAULT_QUIET_TIME),
            output_due: quiet_after.unwrap_or(DEFAULT_OUTPUT_DUE_TIME),
            hang_after: hang_after.min(MAX_WAIT_TIME),
        }
    }
}

impl Coverage {
    /// Drives `system`, judges what it does, and measures the coverage. The tests are played on this thread, so a
    /// model with very deeply nested expressions may need [`with_deep_stack`](crate::with_deep_stack).
    ///
    /// Each test begins in the initial state. With clocks, tests are played in real time: one unit of the model's time
    /// lasts [`LogSettings::time_unit`](crate::LogSettings::time_unit) or 1 s, and the default tolerance is 50 ms. A system
    /// may also be [told the time](System::is_told_the_time), or have [a clock of its own](System::clock).
    ///
    /// ```
    /// use obscov::{Event, Model, Options, Result, RunOptions, System};
    ///
    /// const MODEL: &str = r#"
    /// variables.count = "0..3"
    /// inputs.up = {}
    /// outputs.value = { n = "0..3" }
    /// edge = [
    ///     { name = "count", input = "up", guard = "count < 3", update = "count++", output = "value(count)" },
    ///     { name = "wrap", input = "up", guard = "count == 3", update = "count = 0", output = "value(count)" },
    /// ]"#;
    ///
    /// struct Counter { count: u8, modulus: u8 }
    ///
    /// impl System for Counter {
    ///     fn reset(&mut self) -> Result<Vec<Event>> {
    ///         self.count = 0;
    ///         Ok(vec![])
    ///     }
    ///
    ///     fn input(&mut self, _up: &Event) -> Result<Vec<Event>> {
    ///         self.count = (self.count + 1) % self.modulus;
    ///         Ok(vec![Event::output("value").arg("n", self.count)])
    ///     }
    /// }
    ///
    /// let coverage = Model::parse("counter.toml", MODEL)?.coverage(&Options::default())?;
    /// let right = coverage.run(&mut Counter { count: 0, modulus: 4 }, &RunOptions::default())?.report;
    /// assert!(right.passed() && right.criteria[0].percent() == Some(100));
    ///
    /// let broken = coverage.run(&mut Counter { count: 0, modulus: 3 }, &RunOptions::default())?.report;
    /// let story = broken.tests()[0].story.as_ref().unwrap();
    /// assert_eq!(story.reason, "the model does not allow the output value(0) here");
    /// # Ok::<(), obscov::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the options do not fit, the suite cannot be read, the purpose is unreachable, the search meets a model error,
    /// or the system never started. Any later error is part of the result.
    pub fn run(&self, system: &mut dyn System, options: &RunOptions) -> Result<LiveReport> {
        with_deep_stack(|| Job::new(self, options))?.run(system)
    }

    /// Like [`run`](Self::run), but plays a suite on as many systems at once as [`RunOptions::jobs`] says. The report and
    /// the record are the same as with one.
    ///
    /// Each job calls `make_system` on its own thread, with its number from 1. If tests fail, it is called once more with
    /// 1 when all jobs have ended, for a system to shrink them on. Without a suite there is one job.
    ///
    /// ```no_run
    /// use obscov::{Model, Options, RunOptions};
    ///
    /// let coverage = Model::load("model.toml")?.coverage(&Options::default())?;
    /// let options = RunOptions { suite: Some("suite.jsonl".into()), jobs: 4, ..RunOptions::default() };
    /// let adapter = |job| Ok(coverage.adapter(["python3", "adapter.py"], &options).for_job(job));
    /// assert!(coverage.run_jobs(adapter, &options)?.report.passed());
    /// # Ok::<(), obscov::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`run`](Self::run), or if there are more than 256 jobs.
    pub fn run_jobs<S: System>(
        &self,
        make_system: impl Fn(usize) -> Result<S> + Sync,
        options: &RunOptions,
    ) -> Result<LiveReport> {
        if !(1..=MAX_JOBS).contains(&options.jobs) {
            return Err(Error::usage(format!("`--jobs` must be from 1 to {MAX_JOBS}, not {}", options.jobs)));
        }
        let job = with_deep_stack(|| Job::new(self, options))?;
        match job.scripts.as_deref().filter(|scripts| scripts.len().min(options.jobs) > 1) {
            Some(scripts) => {
                let boxed = |number| make_system(number).map(|system| Box::new(system) as Box<dyn System>);
                parallel::run(&job, scripts, scripts.len().min(options.jobs), &boxed)
            }
            None => job.run(&mut make_system(1)?),
        }
    }

    /// A system that is the program `command`, with its arguments. `options` say how long to wait for it, and
    /// whether it is told the time.
    pub fn adapter(&self, command: impl IntoIterator<Item: Into<OsString>>, options: &RunOptions) -> Adapter<'_> {
        let command = command.into_iter().map(Into::into).collect();
        let interrupt = self.options.interrupt.clone();
        let adapter = Adapter::new(command, self.model(), &self.options.log, options.timeouts(), interrupt);
        if options.virtual_clock { adapter.on_a_virtual_clock() } else { adapter }
    }
}
