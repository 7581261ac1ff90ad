use std::path::PathBuf;

use clap::Args;

use crate::cli::Exit;
use crate::cli::case_file::CaseFile;
use crate::cli::job::{Job, JobArguments, SEARCH, taking};
use crate::cli::options::Invocation;
use crate::{Coverage, Reachability, Result, SynthesisOptions, report};

const EXAMPLES: &str = "\
Examples:
  obscov synthesize model.toml purpose.toml -o case.ttcn
  obscov synthesize model.toml purpose.aut --complete -o graph.dot";

/// Turn a test purpose into a branching test case
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args = taking(&[SEARCH]))]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
    /// An observer with `kind = "purpose"`, or an .aut file with ACCEPT and REFUSE
    purpose: PathBuf,
    #[command(flatten)]
    options: SynthesisOptions,
    #[command(flatten)]
    file: CaseFile,
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<Exit> {
    let mut job = Job::new(arguments.job, invocation)?;
    job.inputs.push(arguments.purpose.clone());
    let file = arguments.file.checked(&job.inputs)?;
    let result = Coverage::for_purpose(&job.model, &job.options, &arguments.purpose)?.synthesize(&arguments.options)?;
    job.search_bar.clear();

    let has_case = result.purpose == Reachability::Reachable;
    if has_case {
        file.write(&result.case)?;
    }
    file.printer.print(&result, || report::synthesis_summary(&result, file.output.is_none()))?;
    Ok(if has_case { Exit::Success } else { Exit::Shortfall })
}
