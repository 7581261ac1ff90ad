use std::path::PathBuf;

use clap::Args;

use crate::api::merge;
use crate::api::result::ModelSummary;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::cli::Exit;
use crate::cli::config::Config;
use crate::cli::loading::ReadingArguments;
use crate::cli::reports::{ReportArguments, Reports};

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
    #[command(flatten)]
    reading: ReadingArguments,
    /// Read options from a TOML file; those given here win
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    reports: ReportArguments,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let config = Config::read(arguments.config.as_deref())?;
    let mut merged = merge::parse(&files::read(&arguments.results[0])?)?;
    for path in &arguments.results[1..] {
        merged.merge(merge::parse(&files::read(path)?)?)?;
    }
    let named = merged.model.as_ref().map(|model| PathBuf::from(&model.file));
    let models = arguments.model.iter().chain(&named).chain(&arguments.reading.with);
    let inputs: Vec<PathBuf> = models.chain(&arguments.results).chain(&arguments.config).cloned().collect();
    let reports = Reports::new(arguments.reports, &config, None, &inputs)?;

    let load = |path: &PathBuf| {
        let model = arguments.reading.load(path, &config)?;
        if merged.model.as_ref().is_some_and(|recorded| recorded.digest != ModelSummary::of(&model.0).digest) {
            return Err(Error::input(format!("{} is not the model that these results are about", path.display())));
        }
        Ok(model)
    };
    let model = match &arguments.model {
        Some(path) => Some(load(path)?),
        // Results travel without their model, and then the page says that it has no picture.
        None => named.filter(|path| reports.draws_model() && path.is_file()).and_then(|path| load(&path).ok()),
    };
    reports.conclude(merged, None, model.as_ref().map(|model| &*model.0.model))
}
