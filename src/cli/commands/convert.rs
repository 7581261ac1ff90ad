use std::path::PathBuf;

use clap::Args;

use crate::cli::Exit;
use crate::cli::job::ModelArguments;
use crate::cli::options::Invocation;
use crate::report::output;
use crate::{Result, convert};

const EXAMPLES: &str = "\
Examples:
  obscov convert PetClinic.json -o model.toml
  obscov convert Login.graphml --with Browse.graphml -o model.toml
  obscov convert learned.dot";

/// Write a GraphWalker, DOT or .aut model as TOML
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Where the TOML goes
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

pub fn run(Arguments { model, output: path }: Arguments, invocation: &Invocation) -> Result<Exit> {
    output::check([path.as_path()], &model.files(invocation))?;
    output::write_text(&path, &convert(&model.path, &model.loading)?)?;
    Ok(Exit::Success)
}
