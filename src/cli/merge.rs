use std::path::PathBuf;

use clap::Args;

use super::Exit;
use super::config::Config;
use super::outputs::{Outputs, ReportArguments};
use crate::base::error::Result;
use crate::base::files;
use crate::campaign::{merge, tally};
use crate::import;

/// Unite JSON results, such as those of the jobs of a CI matrix
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov merge linux.json windows.json --html report.html --fail-under 90")]
pub struct Arguments {
    /// What `--json` printed
    #[arg(required = true, value_name = "RESULT")]
    results: Vec<PathBuf>,
    /// The model to draw in the page [default: the file that the results name]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Read options from a TOML file; those given here win
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    reports: ReportArguments,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let config = Config::read(arguments.config.as_deref())?;
    let inputs: Vec<PathBuf> =
        arguments.results.iter().chain(&arguments.model).chain(&arguments.config).cloned().collect();
    let outputs = Outputs::new(arguments.reports, &config, None, &inputs)?;
    let mut merged = merge::read(&arguments.results[0])?;
    for path in &arguments.results[1..] {
        merged.merge(merge::read(path)?)?;
    }

    let load = |path: &PathBuf| import::model(&files::read(path)?);
    let named = merged
        .model
        .as_ref()
        .map(|model| PathBuf::from(&model.file))
        .filter(|path| outputs.draws_model() && path.is_file());
    let model = arguments.model.as_ref().map(load).transpose()?.or_else(|| load(&named?).ok());
    let is_the_same =
        |model: &_| merged.model.as_ref().is_none_or(|recorded| recorded.digest == tally::summary(model).digest);
    outputs.deliver(&merged, model.filter(is_the_same).as_ref())
}
