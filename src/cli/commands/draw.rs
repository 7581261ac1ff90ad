use std::path::PathBuf;

use clap::Args;

use crate::Result;
use crate::cli::Exit;
use crate::cli::job::ModelArguments;
use crate::cli::options::Invocation;
use crate::report::{self, DrawingFormat, output};

/// Draw a model as DOT or SVG
#[derive(Args)]
#[command(
    after_help = "Examples:\n  obscov draw model.toml -o model.svg\n  obscov draw model.toml | dot -Tpdf > model.pdf"
)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Where the drawing goes
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The drawing's form. By default the output's extension decides, or else it is dot
    #[arg(long, value_name = "NAME")]
    format: Option<DrawingFormat>,
}

pub fn run(arguments: Arguments, invocation: &Invocation) -> Result<Exit> {
    let (model, path) = (arguments.model.load()?, arguments.output.as_path());
    output::check([path], &arguments.model.files(invocation))?;
    let format = arguments.format.map_or_else(|| DrawingFormat::of_path(path), Ok)?;
    output::write_text(path, &report::draw(&model, format))?;
    Ok(Exit::Success)
}
