use std::path::PathBuf;

use clap::Args;

use crate::api::coverage::Coverage;
use crate::api::synthesize::Synthesis;
use crate::base::error::Result;
use crate::cli::Exit;
use crate::cli::case_file::{CaseArguments, CaseFile};
use crate::cli::job::{Job, SearchArguments};
use crate::cli::loading::ModelArguments;
use crate::conform::purpose::select::Shape;
use crate::report::purposes;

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
    let coverage = Coverage::for_purpose(&job.model, &job.options, &arguments.purpose)?;
    let synthesized = coverage.synthesize(if arguments.complete { Shape::Complete } else { Shape::Controllable })?;
    job.search_bar.clear();

    let name = &coverage.observer().criteria[0].name;
    let mut summary = vec![purposes::synthesis_heading(name, &synthesized.result)];
    let mut exit = Exit::Shortfall;
    if let Synthesis::Case(case) = &synthesized.result {
        file.write(case)?;
        if !file.is_wanted() {
            summary.extend(purposes::listing(&job.model.0.model, case));
        }
        exit = Exit::Success;
    }
    summary.extend(purposes::synthesis_caveats(&synthesized));
    file.printer.print(|| purposes::synthesis_json(&job.model.0.model, name, &synthesized), || summary.join("\n"))?;
    Ok(exit)
}
