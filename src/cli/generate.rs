use std::path::PathBuf;

use clap::Args;

use super::Exit;
use super::config::Config;
use super::export::{Export, ExportArguments};
use super::loading::ModelArguments;
use super::outputs::{self, Outputs, ReportArguments};
use super::shared::{CoverageArguments, Job, SearchArguments, TraceArguments, Units};
use crate::base::error::{Error, Result};
use crate::campaign::generate::Test;
use crate::campaign::options::Options;
use crate::campaign::reliability::Claim;
use crate::campaign::result::TestReport;
use crate::campaign::statistical::RandomPlan;
use crate::monitor::outcome::Verdict;

const EXAMPLES: &str = "\
Examples:
  obscov generate model.toml -o suite.jsonl
  obscov generate model.toml -c def-use -c edge-pairs --format text
  obscov generate model.toml --after nightly.jsonl -o missing.jsonl
  obscov generate model.toml --random --failure-rate 0.01 --risk 0.05 -o walks.jsonl";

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
    random: RandomArguments,
    #[command(flatten)]
    coverage: CoverageArguments,
    #[command(flatten)]
    search: SearchArguments,
    #[command(flatten)]
    traces: TraceArguments,
    #[command(flatten)]
    reports: ReportArguments,
}

#[derive(Args)]
struct RandomArguments {
    /// Write independent random walks, as many as it takes to bound the failure rate
    #[arg(long)]
    random: bool,
    /// With --random: the share of failing uses to rule out [default: 0.01]
    #[arg(long, value_name = "E")]
    failure_rate: Option<f64>,
    /// With --random: the probability that a worse system passes all the same [default: 0.05]
    #[arg(long, value_name = "A")]
    risk: Option<f64>,
    /// With --random: the length of a walk, and weights for inputs and classes of arguments
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
}

impl RandomArguments {
    fn plan(self, config: &Config) -> Result<Option<RandomPlan>> {
        if !self.random && !config.random {
            if self.failure_rate.is_some() || self.risk.is_some() || self.profile.is_some() {
                return Err(Error::new("`--failure-rate`, `--risk` and `--profile` need `--random`"));
            }
            return Ok(None);
        }
        let failure_rate = self.failure_rate.or(config.failure_rate).unwrap_or(0.01);
        let claim = Claim::new(failure_rate, self.risk.or(config.risk).unwrap_or(0.05))?;
        Ok(Some(RandomPlan { claim, profile: self.profile.or(config.profile.clone()) }))
    }
}

/// These would change the walks, which then would not follow the profile.
fn refuse_shaping_of_walks(options: &Options, after: &[PathBuf]) -> Result<()> {
    let shaping = [
        ("--optimal", options.optimal),
        ("--after", !after.is_empty()),
        ("--preamble", options.preamble.is_some()),
        ("--observe", !options.observe.is_empty()),
        ("--postamble", options.postamble),
    ];
    match shaping.into_iter().find(|(_, is_given)| *is_given) {
        Some((name, _)) => Err(Error::new(format!("`--random` cannot be used with `{name}`"))),
        None => Ok(()),
    }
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
    let random = arguments.random.plan(&job.config)?;
    if let Some(plan) = &random {
        refuse_shaping_of_walks(&job.options, &arguments.after)?;
        job.inputs.extend(plan.profile.clone());
    }
    let export = Export::new(arguments.export, &job)?;
    let mut outputs = Outputs::new(arguments.reports, &job.config, export.file(), &job.inputs)?;
    outputs.yields_standard_output = export.path.as_deref().is_some_and(outputs::is_standard_output);

    let campaign = job.campaign()?;
    let generated = match &random {
        Some(plan) => campaign.generate_random(plan)?,
        None => campaign.generate(campaign.outcomes(&arguments.after)?)?,
    };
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
