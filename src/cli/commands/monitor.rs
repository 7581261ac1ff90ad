use std::path::PathBuf;
use std::sync::OnceLock;

use clap::Args;
use crossbeam::channel::Receiver;

use crate::api::options::DENOMINATOR_TIME;
use crate::api::tally;
use crate::base::error::Result;
use crate::base::threads;
use crate::cli::job::{COVERAGE, Job, JobArguments, SEARCH, TIME, TRACES, taking};
use crate::cli::options::Invocation;
use crate::cli::reports::Reports;
use crate::cli::sources::{self, Delivery};
use crate::cli::watch::{self, Watched};
use crate::cli::{Exit, console, signals};
use crate::engines::portfolio;

const EXAMPLES: &str = "\
Examples:
  ./run-tests | obscov monitor model.toml
  obscov monitor model.toml --follow events.jsonl --html report.html
  obscov monitor model.toml --listen 7300";

/// Judge and measure events as they happen; Ctrl-C or SIGTERM gives the reports
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args = taking(&[COVERAGE, TRACES, TIME, SEARCH]))]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
    /// Read this file as it grows, through truncation and rotation
    #[arg(long, value_name = "FILE", conflicts_with = "listen")]
    follow: Option<PathBuf>,
    /// Accept TCP clients at HOST:PORT; a bare port is on the loopback interface
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    #[command(flatten)]
    reports: Reports,
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<Exit> {
    // A signal that comes while the model is loading must leave reports too.
    let signalled = signals::interrupt();
    let mut job = Job::new(arguments.job, invocation)?;
    // After a signal, the engines go on for as long as the watch reads what is already there.
    job.options.interrupt = signals::delayed_interrupt(watch::LONGEST_DRAINING);
    job.inputs.push(arguments.follow.clone().unwrap_or_else(|| "-".into()));
    job.search_bar.clear();
    let mut reports = Reports::new(arguments.reports, None, &job.inputs)?;
    reports.tells_stories = false;
    let coverage = job.coverage()?;
    let deliveries = open(arguments.follow, arguments.listen.as_deref())?;

    // The search for the denominator runs beside the monitor, so that it delays no failure.
    let analysis = OnceLock::new();
    let search = || portfolio::analyse(&coverage.problem, &[], &job.options.budget(DENOMINATOR_TIME));
    let watched = std::thread::scope(|scope| {
        scope.spawn(|| _ = analysis.set(threads::with_deep_stack(search)));
        let watched = watch::until_the_end(&coverage, &deliveries, &analysis, &signalled);
        if signalled.is_raised() {
            job.options.interrupt.raise();
        }
        watched
    });
    signals::begin_delivery();
    let Watched { outcomes, reading, notes, trouble } = watched?;
    let mut report = tally::measured(&coverage, &analysis.into_inner().expect("the search has ended")?, outcomes);
    report.reading = reading;
    report.notes.extend(notes);
    reports.conclude(report, trouble, Some(&job.model))
}

fn open(follow: Option<PathBuf>, listen: Option<&str>) -> Result<Receiver<Delivery>> {
    if let Some(address) = listen {
        let (deliveries, bound) = sources::listen(address)?;
        console::remark(&format!("listening on {bound}"));
        return Ok(deliveries);
    }
    let Some(path) = follow else { return Ok(sources::standard_input()) };
    if !path.exists() {
        console::remark(&format!("waiting for {} to appear", path.display()));
    }
    Ok(sources::follow(path))
}
