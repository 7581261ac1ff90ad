use std::path::PathBuf;

use clap::Args;

use super::config::Config;
use super::loading::ModelArguments;
use super::{Exit, outputs};
use crate::base::error::Result;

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
    outputs::check_destinations(&[Some(&arguments.output)], &arguments.model.files())?;
    let config = Config::read(arguments.model.config.as_deref())?;
    outputs::write_text(&arguments.output, &arguments.model.load_as_toml(&config)?)?;
    Ok(Exit::Success)
}
