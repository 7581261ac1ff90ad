use std::path::PathBuf;

use clap::Args;

use crate::cli::options::Invocation;
use crate::cli::reports::Reports;
use crate::cli::{Exit, usage};
use crate::{Error, ErrorKind, LoadOptions, Model, Report, Result};

/// Unite JSON results, such as those of the jobs of a CI matrix
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov merge linux.json windows.json --html report.html --fail-under 90")]
pub struct Arguments {
    /// What `--json` printed
    #[arg(required = true, value_name = "RESULT")]
    results: Vec<PathBuf>,
    /// The model to draw in the page. The default is the file that the results name
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    #[command(flatten)]
    loading: LoadOptions,
    #[command(flatten)]
    reports: Reports,
}

pub fn run(Arguments { results, model, loading, reports }: Arguments, invocation: &Invocation) -> Result<Exit> {
    let mut merged = Report::read(&results[0])?;
    for path in &results[1..] {
        merged.merge(Report::read(path)?)?;
    }
    let named = merged.model.as_ref().map(|model| PathBuf::from(&model.file));
    let of_models = model.iter().chain(&named).flat_map(|path| loading.files(path));
    let inputs = of_models.chain(results.iter().chain(&loading.with).chain(&invocation.config_file).cloned());
    let reports = Reports::new(reports, None, &Vec::from_iter(inputs))?;

    let load = |path: PathBuf| {
        let message = format!("{} is not the model that these results are about", path.display());
        let model = Model::load_with(path, &loading)?;
        if merged.is_about(&model) { Ok(model) } else { Err(usage(message)) }
    };
    let model = match model {
        Some(path) => Some(load(path)?),
        // Results are often merged where their model is not. The page then says that it has no picture.
        None => named.filter(|path| reports.html.is_some() && path.is_file()).and_then(|path| load(path).ok()),
    };
    let Some(gap) = merged.missing_shards() else { return reports.conclude(merged, None, model.as_ref()) };
    // The printed result does not record this error, so that the other shards can still be merged into it.
    reports.print(&merged)?;
    merged.errors.push(gap.clone());
    reports.write_files(&merged, None, model.as_ref())?;
    Err(Error::of_kind(ErrorKind::Input, gap))
}
