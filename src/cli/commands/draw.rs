use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::cli::job::Job;
use crate::cli::loading::ModelArguments;
use crate::cli::{Exit, destinations};
use crate::report::drawing::{dot, svg};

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
    /// [default: by the extension of --output, or dot]
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Dot,
    Svg,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let job = Job::new(&arguments.model)?;
    destinations::check([arguments.output.as_path()], &job.inputs)?;
    let drawing = match (arguments.format, files::extension(&arguments.output).as_str()) {
        (Some(Format::Svg), _) | (None, "svg") => svg::draw(&job.model.0.model),
        (Some(Format::Dot), _) | (None, "" | "dot" | "gv") => dot::draw(&job.model.0.model),
        (None, other) => {
            return Err(Error::input(format!("cannot draw a .{other} file")).help("a drawing is .svg or .dot"));
        }
    };
    destinations::write_text(&arguments.output, &drawing)?;
    Ok(Exit::Success)
}
