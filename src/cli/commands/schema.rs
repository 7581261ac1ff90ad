use clap::{Args, CommandFactory};

use crate::cli::{CommandLine, Exit, console, options};
use crate::{FileKind, Result};

/// Print the JSON Schema of a kind of TOML file, with which editors complete and check it
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov schema model > model.schema.json")]
pub struct Arguments {
    /// The kind of file
    #[arg(ignore_case = true)]
    kind: FileKind,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    console::json(&match arguments.kind {
        FileKind::Config => options::config_schema(&options::visible(CommandLine::command())),
        kind => kind.schema(),
    })?;
    Ok(Exit::Success)
}
