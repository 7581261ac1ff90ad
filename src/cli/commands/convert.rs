use std::path::PathBuf;

use clap::Args;

use crate::base::error::Result;
use crate::cli::config::Config;
use crate::cli::loading::ModelArguments;
use crate::cli::{Exit, destinations};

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

pub fn run(arguments: Arguments) -> Result<Exit> {
    destinations::check([arguments.output.as_path()], &arguments.model.files())?;
    let config = Config::read(arguments.model.config.as_deref())?;
    destinations::write_text(&arguments.output, &arguments.model.load_as_toml(&config)?)?;
    Ok(Exit::Success)
}
