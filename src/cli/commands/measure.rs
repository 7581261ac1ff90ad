use std::path::PathBuf;

use clap::Args;

use crate::cli::job::{COVERAGE, Job, JobArguments, SEARCH, TIME, TRACES, taking};
use crate::cli::options::Invocation;
use crate::cli::reports::Reports;
use crate::cli::{Exit, console};
use crate::report::counted;
use crate::{Alert, Error, ErrorKind, Result};

const EXAMPLES: &str = "\
Examples:
  obscov measure model.toml run.jsonl
  obscov measure model.toml logs/*.csv -c def-use --html report.html --fail-under 80
  obscov measure model.toml server.log --config log.toml
  obscov measure model.toml --join access.log.2.gz access.log.1 access.log --config nginx.toml";

/// After this many, the trace is probably of another format altogether.
const MAX_MALFORMED_LINES: usize = 10;

/// Give the verdicts and the coverage of suites and logs
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args = taking(&[COVERAGE, TRACES, TIME, SEARCH]))]
pub struct Arguments {
    #[command(flatten)]
    pub job: JobArguments,
    /// Suites or logs: JSON Lines, .csv or .tsv, also as .gz; `-` is standard input
    #[arg(required = true, value_name = "TRACE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub reports: Reports,
}

pub fn run(Arguments { job, files, reports }: Arguments, invocation: &Invocation) -> Result<Exit> {
    let mut job = Job::new(job, invocation)?;
    job.inputs.extend(files.iter().cloned());
    let reports = job.reports(reports, None)?;

    let bad_input = |message: String| Err(Error::of_kind(ErrorKind::Input, message));
    let (mut monitor, mut malformed) = (job.coverage()?.monitor()?, 0);
    monitor.read_all(&files, |alert| {
        let Alert::Malformed(error) = alert else { return Ok(()) };
        console::error(&error);
        malformed += 1;
        if malformed < MAX_MALFORMED_LINES {
            Ok(())
        } else {
            bad_input(format!("giving up after {malformed} malformed lines"))
        }
    })?;
    let report = monitor.finish()?;
    job.search_bar.clear();
    if malformed > 0 {
        reports.print(&report)?;
        bad_input(format!("{} could not be read, so no report file was written", counted(malformed, "line")))?;
    }
    reports.deliver(&report, Some(&job.model))
}
