use std::path::PathBuf;

use clap::Args;

use crate::cli::Exit;
use crate::cli::job::{Job, JobArguments, TESTS};
use crate::cli::options::Invocation;
use crate::cli::reports::Reports;
use crate::report::{Export, ExportOptions, SuiteFormat};
use crate::{CompleteOptions, Coverage, RandomOptions, Report, Result, Suite};

const EXAMPLES: &str = "\
Examples:
  obscov generate model.toml -o suite.jsonl
  obscov generate model.toml -c def-use -c edge-pairs --format text
  obscov generate model.toml --after nightly.jsonl -o missing.jsonl
  obscov generate model.toml --update suite.jsonl
  obscov generate machine.dot --extra-states 1 -o complete.jsonl
  obscov generate model.toml --random --failure-rate 0.01 --risk 0.05 -o walks.jsonl";

/// Write a short suite that covers all that is feasible
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    pub job: JobArguments,
    #[command(flatten)]
    export: ExportOptions,
    /// Write only tests that add to what these traces cover
    #[arg(help_heading = TESTS, long, value_name = "TRACE", num_args = 1..)]
    after: Vec<PathBuf>,
    /// Bring this stored suite in step with the model: keep its valid tests, repair the stale ones, add what is missing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["output", "format", "template", "after", "random", "extra_states"])]
    update: Option<PathBuf>,
    #[command(flatten)]
    complete: CompleteOptions,
    /// Write independent random walks, as many as it takes to bound the failure rate
    #[arg(help_heading = "Random walks", long, conflicts_with_all = ["after", "optimal", "preamble", "observe", "postamble"])]
    random: bool,
    #[command(flatten)]
    pub walks: RandomOptions,
    #[command(flatten)]
    reports: Reports,
}

/// A suite that has been written, with its report files. The Python package goes on from here to play it.
#[allow(dead_code, reason = "only the Python package, which compiles this module too, reads all of it")]
pub struct Written {
    pub job: Job,
    pub coverage: Coverage,
    pub outcome: Outcome,
    pub reports: Reports,
}

#[allow(dead_code, reason = "only the Python package, which compiles this module too, reads all of it")]
pub enum Outcome {
    Generated(Box<Suite>),
    Updated(PathBuf, Box<Report>),
}

impl Outcome {
    pub fn report(&self) -> &Report {
        match self {
            Outcome::Generated(suite) => &suite.report,
            Outcome::Updated(_, report) => report,
        }
    }
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<Exit> {
    let Written { outcome, reports, .. } = write(arguments, invocation)?;
    reports.print(outcome.report())
}

pub fn write(arguments: Arguments, invocation: &Invocation) -> Result<Written> {
    let Arguments { job, export: options, after, update, complete, random, walks, reports } = arguments;
    if !random {
        invocation.refuse_without("--random", &["failure_rate", "risk", "profile"])?;
    }
    if after.is_empty() {
        invocation.refuse_without("--after", &["join"])?;
    }
    let mut job = Job::new(job, invocation)?;
    if let Some(path) = update {
        return write_update(job, path, reports, invocation);
    }
    let template_file = options.template.iter().filter(|path| path.is_file());
    job.inputs.extend(after.iter().chain(&walks.profile).chain(template_file).cloned());

    let mut export = Export::new(&job.model, &options)?;
    let reports = job.reports(reports, export.file())?;
    // Text is there to be read, so with nowhere else to go it stands above the summary.
    let has_summary = !reports.printer.json && !reports.printer.is_displaced;
    if has_summary && options.output.is_none() && options.format == Some(SuiteFormat::Text) {
        export = Export::new(&job.model, &ExportOptions { output: Some("-".into()), ..options })?;
    }

    let coverage = job.coverage()?;
    let suite = if random {
        coverage.generate_random(&walks)?
    } else if complete.extra_states.is_some() {
        coverage.generate_complete(&complete)?
    } else {
        coverage.generate_after(&after)?
    };
    job.search_bar.clear();

    invocation.heed_host()?;
    export.write(&suite, &job.inputs)?;
    reports.write_files(&suite.report, Some(&suite), Some(&job.model))?;
    Ok(Written { job, coverage, outcome: Outcome::Generated(suite.into()), reports })
}

fn write_update(mut job: Job, path: PathBuf, reports: Reports, invocation: &Invocation) -> Result<Written> {
    let reports = job.reports(reports, Some(&path))?;
    let coverage = job.coverage()?;
    let updated = coverage.update(&path)?;
    job.search_bar.clear();

    invocation.heed_host()?;
    updated.write()?;
    reports.write_files(&updated.report, None, Some(&job.model))?;
    Ok(Written { job, coverage, outcome: Outcome::Updated(path, updated.report.into()), reports })
}
