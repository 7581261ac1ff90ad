use clap::Args;

use crate::cli::job::{COVERAGE, Job, JobArguments, SEARCH, TIME, TRACES, taking};
use crate::cli::live_page::LivePage;
use crate::cli::options::Invocation;
use crate::cli::reports::Reports;
use crate::cli::{Exit, dashboard, signals};
use crate::{Result, WatchOptions};

const EXAMPLES: &str = "\
Examples:
  ./run-tests | obscov monitor model.toml
  obscov monitor model.toml --follow events.jsonl --html report.html
  obscov monitor model.toml --listen 7300";

/// Judge and measure events as they happen; Ctrl-C or SIGTERM gives the reports
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args = taking(&[COVERAGE, TRACES, TIME, SEARCH]))]
#[command(mut_arg("join", |join| join.hide(true)))]
pub struct Arguments {
    #[command(flatten)]
    pub job: JobArguments,
    #[command(flatten)]
    pub options: WatchOptions,
    #[command(flatten)]
    pub reports: Reports,
}

pub fn run(Arguments { mut job, options, reports }: Arguments, invocation: &Invocation) -> Result<Exit> {
    // A signal that comes while the model is loading must leave reports too.
    job.model.loading.interrupt = signals::interrupt();
    let mut job = Job::new(job, invocation)?;
    job.inputs.push(options.follow.clone().unwrap_or_else(|| "-".into()));
    let mut reports = job.reports(reports, None)?;
    reports.tells_stories = false;

    let coverage = job.coverage()?;
    let options = WatchOptions { on_live_progress: Some(dashboard::show(job.search_bar)), ..options };
    let watched = match reports.html.as_deref().and_then(|path| LivePage::new(path, &job.model)) {
        Some(mut page) => {
            let watched = coverage.watch_with_reports(&options, |interim| page.refresh(interim));
            watched.inspect_err(|error| page.abandon(error))?
        }
        None => coverage.watch(&options)?,
    };
    // The bars go with the callback.
    drop(options);
    signals::begin_delivery();
    reports.conclude(watched.report, watched.error, Some(&job.model))
}
