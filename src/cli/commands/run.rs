use std::ffi::OsString;
use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::api::coverage::Coverage;
use crate::api::options::values;
use crate::api::run::RunPlan;
use crate::base::error::Result;
use crate::cli::dashboard::Dashboard;
use crate::cli::job::{COVERAGE, Job, JobArguments, SEARCH, TIME, taking};
use crate::cli::options::Invocation;
use crate::cli::reports::Reports;
use crate::cli::{Exit, adapter_files, signals};
use crate::conform::drive::adapter::Timeouts;
use crate::conform::drive::real_time::LONGEST_WAIT;
use crate::report::output;
use crate::semantics::clocks::time::Time;

const EXAMPLES: &str = "\
Examples:
  obscov run model.toml -- python3 adapter.py
  obscov run model.toml --purpose purpose.toml -- python3 adapter.py
  obscov run model.toml suite.jsonl --junit results.xml -- ./adapter --port 8080";

/// What pipes and a busy machine may add to the time of an event.
const USUAL_TOLERANCE: Duration = Duration::from_millis(50);
/// How long an adapter that never says `quiet` is given for an output that is due, unless `--quiet-after` says.
const OUTPUT_DUE: Duration = Duration::from_secs(5);
const HANG_AFTER: Duration = Duration::from_secs(30);

/// Drive a system through an adapter: a suite, or on the fly
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args = taking(&[COVERAGE, TIME, SEARCH]))]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
    /// The tests to run. Without it, steer towards what is uncovered
    suite: Option<PathBuf>,
    /// The adapter: it reads inputs and writes outputs, as JSON Lines
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// Steer towards this test purpose, and begin again after an inconclusive attempt
    #[arg(long, value_name = "FILE", conflicts_with_all = ["suite", "criteria"])]
    purpose: Option<PathBuf>,
    /// How often to try for the purpose
    #[arg(long, value_name = "N", default_value = "20")]
    attempts: NonZeroUsize,
    /// For an adapter that never says {"quiet":true}, take this much silence as that [default: 1, or 5 where an output is due]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    quiet_after: Option<Duration>,
    /// Call the adapter hung if it owes an answer and says nothing for this long [default: 30, or --quiet-after if longer]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    hang_after: Option<Duration>,
    /// Write every event to this trace
    #[arg(short = 'o', long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Do not look for a shorter test after a failure
    #[arg(long)]
    no_shrink: bool,
    #[command(flatten)]
    reports: Reports,
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<Exit> {
    // A signal that comes while the model is loading must leave reports too.
    signals::interrupt();
    if arguments.purpose.is_none() {
        invocation.refuse_without("--purpose", &["attempts"])?;
    }
    let mut job = Job::new(arguments.job, invocation)?;
    // The run stamps its own events, in the model's units.
    let unit = job.options.log.time_unit.take().unwrap_or(Duration::from_secs(1));
    job.options.tolerance = job.options.tolerance.or(Time::from_units(USUAL_TOLERANCE.div_duration_f64(unit)));
    job.inputs.extend(arguments.suite.iter().chain(&arguments.purpose).cloned());
    job.inputs.extend(adapter_files::files_named_by(&arguments.command));
    let record = arguments.record;
    if let Some(path) = &record {
        output::check_json_lines(path)?;
    }
    let mut reports = Reports::new(arguments.reports, record.as_deref(), &job.inputs)?;
    reports.tells_stories = false;
    let plan = RunPlan {
        command: arguments.command,
        suite: arguments.suite,
        attempts: arguments.purpose.as_ref().map(|_| arguments.attempts.get()),
        timeouts: timeouts(arguments.quiet_after, arguments.hang_after),
        unit,
        shrinks: !arguments.no_shrink,
        records: record.is_some(),
        trace_name: record.as_ref().map_or("the run".to_owned(), |path| path.display().to_string()),
    };
    let coverage = match &arguments.purpose {
        Some(purpose) => Coverage::for_purpose(&job.model, &job.options, purpose)?,
        None => job.coverage()?,
    };
    let analysis = coverage.analyse_before_running()?;
    job.search_bar.clear();

    let mut dashboard = Dashboard::new(coverage.observer());
    dashboard.learn_denominators(&analysis);
    let ran = coverage.run(&plan, &analysis, &mut |monitor| dashboard.update(monitor))?;
    drop(dashboard);

    signals::begin_delivery();
    let recorded = match (record, ran.trace) {
        (Some(path), Some(mut trace)) => output::write(&path, |out| io::copy(&mut trace, out).map(drop)),
        _ => Ok(()),
    };
    reports.conclude(ran.report, ran.trouble.or(recorded.err()), Some(&job.model))
}

fn timeouts(given_quiet_after: Option<Duration>, given_hang_after: Option<Duration>) -> Timeouts {
    let quiet_after = given_quiet_after.unwrap_or(Duration::from_secs(1)).min(LONGEST_WAIT);
    let is_quiet_after_set = given_quiet_after.is_some();
    let hang_after = given_hang_after.map(|time| time.min(LONGEST_WAIT));
    Timeouts {
        quiet_after,
        output_due: if is_quiet_after_set { quiet_after } else { OUTPUT_DUE },
        hang_after: hang_after.unwrap_or(HANG_AFTER.max(quiet_after)),
    }
}
