use clap::Args;

use crate::base::error::Result;
use crate::cli::Exit;
use crate::cli::console::Printer;
use crate::cli::job::{Job, SearchArguments};
use crate::cli::loading::ModelArguments;
use crate::report::summary;

/// Validate and explore a model: states, deadlocks, dead edges and model errors
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov check model.toml\n  obscov check learned.dot --json")]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Print the result as JSON in place of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    search: SearchArguments,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let job = Job::new(&arguments.model)?.searching(&arguments.search);
    let report = job.model.check(&job.options)?;
    job.search_bar.clear();
    let printer = Printer { is_json: arguments.json || job.config.json, is_displaced: false };
    printer.print(|| &report, || summary::check(&report, &job.model.0.model))?;
    Ok(Exit::Success)
}
