use std::path::PathBuf;

use clap::Args;

use crate::api::synthesize;
use crate::base::error::Result;
use crate::base::files;
use crate::cli::Exit;
use crate::cli::case_file::{CaseArguments, CaseFile};
use crate::cli::job::{Job, SearchArguments};
use crate::cli::loading::ModelArguments;
use crate::report::purposes;

/// Find where a branching test case misjudges a system, and correct it
#[derive(Args)]
#[command(after_help = "Example:\n  obscov audit model.toml case.json -o corrected.json")]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// The test case: .json or .aut, in the form that `synthesize` writes
    #[arg(value_name = "CASE")]
    written: PathBuf,
    #[command(flatten)]
    search: SearchArguments,
    #[command(flatten)]
    case: CaseArguments,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let mut job = Job::new(&arguments.model)?.searching(&arguments.search);
    job.inputs.push(arguments.written.clone());
    let file = CaseFile::new(arguments.case, &job)?;
    let audited = synthesize::audit(&job.model, &job.options, &files::read(&arguments.written)?)?;
    job.search_bar.clear();

    file.write(&audited.corrected)?;
    file.printer.print(|| purposes::audit_json(&job.model.0.model, &audited), || purposes::audit_summary(&audited))?;
    Ok(if audited.findings.is_empty() && audited.is_whole { Exit::Success } else { Exit::Shortfall })
}
