use std::path::PathBuf;

use clap::Args;

use super::Exit;
use super::export::{Export, ExportArguments};
use super::loading::ModelArguments;
use super::outputs::{self, Outputs, ReportArguments};
use super::shared::{CoverageArguments, Job, SearchArguments, TraceArguments, Units};
use crate::base::error::Result;
use crate::campaign::generate::Test;
use crate::campaign::result::TestReport;
use crate::monitor::outcome::Verdict;

const EXAMPLES: &str = "\
Examples:
  obscov generate model.toml -o suite.jsonl
  obscov generate model.toml -c def-use -c edge-pairs --format text
  obscov generate model.toml --after nightly.jsonl -o missing.jsonl";

/// Write a short suite that covers all that is feasible
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    export: ExportArguments,
    /// Search until the suite is proved the cheapest
    #[arg(long)]
    optimal: bool,
    /// What a test costs on top of its steps [default: 1]
    #[arg(long, value_name = "N")]
    reset_cost: Option<u32>,
    /// Write only tests that add to what these traces cover
    #[arg(long, value_name = "TRACE", num_args = 1..)]
    after: Vec<PathBuf>,
    /// How far past a strict bound on a clock a step is put, in the model's units [default: 0.1]
    #[arg(long, value_name = "UNITS")]
    margin: Option<Units>,
    /// Begin every test with the steps of this trace
    #[arg(long, value_name = "TRACE")]
    preamble: Option<PathBuf>,
    /// Call this input to see the system's state; may be repeated
    #[arg(long, value_name = "INPUT")]
    observe: Vec<String>,
    /// End every test with steps back to the initial state
    #[arg(long)]
    postamble: bool,
    #[command(flatten)]
    coverage: CoverageArguments,
    #[command(flatten)]
    search: SearchArguments,
    #[command(flatten)]
    traces: TraceArguments,
    #[command(flatten)]
    reports: ReportArguments,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let mut job = Job::new(&arguments.model)?
        .searching(&arguments.search)
        .covering(&arguments.coverage)
        .reading(&arguments.traces);
    job.options.optimal = arguments.optimal || job.config.optimal;
    job.options.reset_cost = arguments.reset_cost.unwrap_or(job.options.reset_cost);
    job.options.preamble = arguments.preamble.or(job.config.preamble.clone());
    job.options.observe = if arguments.observe.is_empty() { job.config.observe.clone() } else { arguments.observe };
    job.options.margin = arguments.margin.or(job.config.margin).map_or(job.options.margin, |units| units.0);
    job.options.postamble = arguments.postamble || job.config.postamble;
    job.inputs.extend(arguments.after.iter().chain(&job.options.preamble).cloned());
    let export = Export::new(arguments.export, &job)?;
    let mut outputs = Outputs::new(arguments.reports, &job.config, export.file(), &job.inputs)?;
    outputs.yields_standard_output = export.path.as_deref().is_some_and(outputs::is_standard_output);

    let campaign = job.campaign()?;
    let generated = campaign.generate(campaign.outcomes(&arguments.after)?)?;
    job.search_bar.clear();

    export.write(&campaign, &generated, outputs.json)?;
    let replayed = |test: &Test| TestReport {
        name: test.name.as_str().into(),
        verdict: Verdict::Pass,
        events: 0,
        redundant: false,
        retried: false,
        story: None,
    };
    outputs.write_files(
        &generated.report,
        &generated.tests.iter().map(replayed).collect::<Vec<_>>(),
        Some(&job.model),
    )?;
    outputs.print(&generated.report)
}
