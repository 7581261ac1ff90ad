use std::path::PathBuf;

use clap::Args;

use crate::base::counted;
use crate::base::error::{Error, Result};
use crate::cli::job::{COVERAGE, Job, JobArguments, SEARCH, TIME, TRACES, taking};
use crate::cli::options::Invocation;
use crate::cli::reports::Reports;
use crate::cli::{Exit, console};
use crate::conform::monitor::{Monitor, News};

const EXAMPLES: &str = "\
Examples:
  obscov measure model.toml run.jsonl
  obscov measure model.toml logs/*.csv -c def-use --html report.html --fail-under 80
  obscov measure model.toml server.log --config log.toml";

/// After this many, the trace is probably of another format altogether.
const MOST_MALFORMED: usize = 10;

/// Give the verdicts and the coverage of suites and logs
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args = taking(&[COVERAGE, TRACES, TIME, SEARCH]))]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
    /// Suites or logs: JSON Lines, .csv or .tsv; `-` is standard input
    #[arg(required = true, value_name = "TRACE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reports: Reports,
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<Exit> {
    let mut job = Job::new(arguments.job, invocation)?;
    job.inputs.extend(arguments.files.iter().cloned());
    let reports = Reports::new(arguments.reports, None, &job.inputs)?;
    let coverage = job.coverage()?;

    let mut monitor = coverage.new_monitor()?;
    let mut malformed = 0;
    let mut report_malformed = |monitor: &mut Monitor| {
        for news in monitor.news.drain(..) {
            let News::Malformed(error) = news else { continue };
            console::error(&error);
            malformed += 1;
            if malformed == MOST_MALFORMED {
                return Err(Error::input(format!("giving up after {MOST_MALFORMED} malformed lines")));
            }
        }
        Ok(())
    };
    for file in &arguments.files {
        coverage.follow_trace(&mut monitor, file, &mut report_malformed)?;
    }
    let report = coverage.measure_read(monitor.reading(), monitor.into_outcomes())?;
    job.search_bar.clear();
    if malformed == 0 {
        return reports.deliver(&report, Some(&job.model));
    }
    reports.print(&report)?;
    Err(Error::input(format!("{} could not be read, so no report file was written", counted(malformed, "line"))))
}
