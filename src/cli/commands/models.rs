//! The commands that take a model alone: `check`, `draw` and `convert`.

use std::path::PathBuf;

use clap::Args;

use crate::Result;
use crate::cli::Exit;
use crate::cli::console::Printer;
use crate::cli::job::{Job, JobArguments, ModelArguments, SEARCH, taking};
use crate::cli::options::Invocation;
use crate::report::{self, DrawingFormat, output};

/// Validate and explore a model: states, deadlocks, dead edges and model errors
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov check model.toml\n  obscov check learned.dot --json")]
#[command(mut_args = taking(&[SEARCH]))]
pub struct Check {
    #[command(flatten)]
    pub job: JobArguments,
    #[command(flatten)]
    printer: Printer,
}

pub fn check(arguments: Check, invocation: &Invocation) -> Result<Exit> {
    let job = Job::new(arguments.job, invocation)?;
    let result = job.model.check(&job.options)?;
    job.search_bar.clear();
    arguments.printer.print(&result, || report::check_summary(&result, &job.model))?;
    Ok(Exit::Success)
}

/// Draw a model as DOT or SVG
#[derive(Args)]
#[command(
    after_help = "Examples:\n  obscov draw model.toml -o model.svg\n  obscov draw model.toml | dot -Tpdf > model.pdf"
)]
pub struct Draw {
    #[command(flatten)]
    model: ModelArguments,
    /// Where the drawing goes
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The drawing's form. By default the output's extension decides, or else it is dot
    #[arg(long, value_name = "NAME")]
    format: Option<DrawingFormat>,
}

pub fn draw(arguments: Draw, invocation: &Invocation) -> Result<Exit> {
    let (model, path) = (arguments.model.load()?, arguments.output.as_path());
    output::check([path], &arguments.model.files(invocation))?;
    let format = arguments.format.map_or_else(|| DrawingFormat::of_path(path), Ok)?;
    output::write_text(path, &report::draw(&model, format))?;
    Ok(Exit::Success)
}

const CONVERT_EXAMPLES: &str = "\
Examples:
  obscov convert PetClinic.json -o model.toml
  obscov convert Login.graphml --with Browse.graphml -o model.toml
  obscov convert learned.dot";

/// Write a GraphWalker, DOT or .aut model as TOML
#[derive(Args)]
#[command(after_help = CONVERT_EXAMPLES)]
pub struct Convert {
    #[command(flatten)]
    model: ModelArguments,
    /// Where the TOML goes
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

pub fn convert(Convert { model, output: path }: Convert, invocation: &Invocation) -> Result<Exit> {
    output::check([path.as_path()], &model.files(invocation))?;
    output::write_text(&path, &crate::convert(&model.path, &model.loading)?)?;
    Ok(Exit::Success)
}
