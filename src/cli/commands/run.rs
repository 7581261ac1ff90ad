use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use crate::cli::job::{COVERAGE, Job, JobArguments, SEARCH, TIME, taking};
use crate::cli::options::Invocation;
use crate::cli::reports::Reports;
use crate::cli::{Exit, adapter_files, dashboard, replay, signals};
use crate::{Result, RunOptions};

const EXAMPLES: &str = "\
Examples:
  obscov run model.toml -- python3 adapter.py
  obscov run model.toml --purpose purpose.toml -- python3 adapter.py
  obscov run model.toml suite.jsonl --junit results.xml -- ./adapter --port 8080
  obscov run model.toml suite.jsonl --jobs 4 --shard 1/2 --json -- ./adapter > part1.json";

/// Drive a system through an adapter: a suite, or on the fly
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args = taking(&[COVERAGE, TIME, SEARCH]))]
#[command(mut_arg("postamble", |own| own.hide(false).help("After the purpose, lead the system back to its initial state")))]
pub struct Arguments {
    #[command(flatten)]
    pub job: JobArguments,
    /// Steer towards this test purpose, and begin again after an inconclusive attempt
    #[arg(long, value_name = "FILE", conflicts_with_all = ["suite", "criteria", "replay"])]
    pub purpose: Option<PathBuf>,
    #[command(flatten)]
    pub options: RunOptions,
    /// The adapter: it reads inputs and writes outputs, as JSON Lines
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    pub reports: Reports,
}

pub fn run(
    Arguments { mut job, purpose, options, command, reports }: Arguments,
    invocation: &Invocation,
) -> Result<Exit> {
    // A signal that comes while the model is loading must leave reports too.
    job.model.loading.interrupt = signals::interrupt();
    if options.suite.is_none() {
        invocation.refuse_without("SUITE", &["jobs", "profile"])?;
    }
    if purpose.is_none() && options.suite.is_none() && options.replay.is_none() {
        invocation.refuse_without("--purpose", &["attempts"])?;
    }
    if purpose.is_none() {
        invocation.refuse_without("--purpose", &["postamble"])?;
    }
    let model_path = job.model.path.clone();
    let mut job = Job::new(job, invocation)?;
    job.inputs.extend(options.suite.iter().chain(&options.profile).chain(&purpose).cloned());
    job.inputs.extend(adapter_files::files_named_by(&command));
    let mut reports = job.reports(reports, options.record.as_deref())?;
    reports.tells_stories = false;
    let coverage = job.coverage_or_purpose(purpose.as_deref())?;

    let on_live_progress = Some(dashboard::show_each_symptom_once(job.search_bar));
    let options = RunOptions { pursue: purpose.is_some(), on_live_progress, ..options };
    let mut ran = coverage.run_jobs(|job| Ok(coverage.adapter(&command, &options).for_job(job)), &options)?;
    replay::add_commands(&mut ran.report, invocation, &model_path, &command);
    drop(options);
    signals::begin_delivery();
    reports.conclude(ran.report, ran.error, Some(&job.model))
}
