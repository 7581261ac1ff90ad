use clap::Args;

use crate::cli::Exit;
use crate::cli::console::Printer;
use crate::cli::job::{Job, JobArguments, SEARCH, taking};
use crate::cli::options::Invocation;
use crate::{Result, report};

/// Validate and explore a model: states, deadlocks, dead edges and model errors
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov check model.toml\n  obscov check learned.dot --json")]
#[command(mut_args = taking(&[SEARCH]))]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
    #[command(flatten)]
    printer: Printer,
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<Exit> {
    let job = Job::new(arguments.job, invocation)?;
    let result = job.model.check(&job.options)?;
    job.search_bar.clear();
    arguments.printer.print(&result, || report::check_summary(&result, &job.model))?;
    Ok(Exit::Success)
}
