use std::path::PathBuf;

use clap::Args;

use super::Exit;
use super::case_file::{CaseArguments, CaseFile};
use super::loading::ModelArguments;
use super::shared::{Job, SearchArguments};
use crate::base::error::Result;
use crate::campaign::Campaign;
use crate::campaign::synthesize::Synthesis;
use crate::purpose::select::Shape;
use crate::report::test_case;

const EXAMPLES: &str = "\
Examples:
  obscov synthesize model.toml purpose.toml -o case.ttcn
  obscov synthesize model.toml purpose.aut --complete -o graph.dot";

/// Turn a test purpose into a branching test case
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// An observer with `kind = "purpose"`, or an .aut file with ACCEPT and REFUSE
    purpose: PathBuf,
    /// Give the complete test graph: every input that keeps the purpose within reach
    #[arg(long)]
    complete: bool,
    #[command(flatten)]
    search: SearchArguments,
    #[command(flatten)]
    case: CaseArguments,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let mut job = Job::new(&arguments.model)?.searching(&arguments.search);
    job.inputs.push(arguments.purpose.clone());
    let file = CaseFile::new(arguments.case, &job)?;
    let campaign = Campaign::for_purpose(job.model.clone(), &job.options, &arguments.purpose)?;
    let synthesized = campaign.synthesize(if arguments.complete { Shape::Complete } else { Shape::Controllable })?;
    job.search_bar.clear();

    let exit = match &synthesized.result {
        Synthesis::Case(case) => file.write(case).map(|()| Exit::Success)?,
        _ => Exit::Shortfall,
    };
    let name = &campaign.observer.criteria[0].name;
    file.print(
        || test_case::synthesis_json(&job.model, name, &synthesized),
        || test_case::synthesis_summary(&job.model, name, &synthesized, !file.is_wanted()),
    )?;
    Ok(exit)
}
