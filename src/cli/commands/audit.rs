use std::path::PathBuf;

use clap::Args;

use crate::cli::Exit;
use crate::cli::case_file::CaseFile;
use crate::cli::job::{Job, JobArguments, SEARCH, taking};
use crate::cli::options::Invocation;
use crate::{Result, report};

/// Find where a branching test case misjudges a system, and correct it
#[derive(Args)]
#[command(after_help = "Example:\n  obscov audit model.toml case.json -o corrected.json")]
#[command(mut_args = taking(&[SEARCH]))]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
    /// The test case: .json or .aut, in the form that `synthesize` writes
    case: PathBuf,
    #[command(flatten)]
    file: CaseFile,
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<Exit> {
    let mut job = Job::new(arguments.job, invocation)?;
    job.inputs.push(arguments.case.clone());
    let file = arguments.file.checked(&job.inputs)?;
    let audit = job.model.audit(&arguments.case, &job.options)?;
    job.search_bar.clear();

    file.write(&audit.corrected)?;
    file.printer.print(&audit, || report::audit_summary(&audit))?;
    Ok(if audit.passed() { Exit::Success } else { Exit::Shortfall })
}
