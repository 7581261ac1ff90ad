use std::path::PathBuf;

use clap::Args;

use crate::api::options::Options;
use crate::api::random::RandomPlan;
use crate::api::reliability::Claim;
use crate::base::error::{Error, Result};
use crate::cli::Exit;
use crate::cli::config::{self, Config};
use crate::cli::export::{Export, ExportArguments};
use crate::cli::job::{Job, MeasuringArguments};
use crate::cli::loading::ModelArguments;
use crate::cli::reports::{ReportArguments, Reports};
use crate::cli::values::Units;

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
    #[command(flatten)]
    shape: ShapeArguments,
    #[command(flatten)]
    random: RandomArguments,
    #[command(flatten)]
    measuring: MeasuringArguments,
    #[command(flatten)]
    reports: ReportArguments,
}

/// What the tests are to be like.
#[derive(Args)]
struct ShapeArguments {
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
}

impl ShapeArguments {
    fn add_to(&self, job: &mut Job) {
        let (options, config) = (&mut job.options, &job.config);
        options.optimal = self.optimal || config.optimal;
        options.reset_cost = self.reset_cost.unwrap_or(options.reset_cost);
        options.margin = self.margin.or(config.margin).map_or(options.margin, |units| units.0);
        options.preamble = self.preamble.clone().or(config.preamble.clone());
        options.observe = config::given_or(&self.observe, &config.observe);
        options.postamble = self.postamble || config.postamble;
        job.inputs.extend(self.after.iter().chain(&options.preamble).cloned());
    }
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
                return Err(Error::input("`--failure-rate`, `--risk` and `--profile` need `--random`"));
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
        Some((name, _)) => Err(Error::input(format!("`--random` cannot be used with `{name}`"))),
        None => Ok(()),
    }
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let mut job = Job::new(&arguments.model)?.measuring(&arguments.measuring);
    arguments.shape.add_to(&mut job);
    let random = arguments.random.plan(&job.config)?;
    if let Some(plan) = &random {
        refuse_shaping_of_walks(&job.options, &arguments.shape.after)?;
        job.inputs.extend(plan.profile.clone());
    }
    job.inputs.extend(arguments.export.template(&job.config));

    let mut export = Export::new(arguments.export, &job)?;
    let reports = Reports::new(arguments.reports, &job.config, export.file(), &job.inputs)?;
    if !reports.printer.is_json && !reports.printer.is_displaced {
        export.join_the_summary();
    }

    let coverage = job.coverage()?;
    let generated = match &random {
        Some(plan) => coverage.generate_random(plan)?,
        None => coverage.generate_after(&arguments.shape.after)?,
    };
    job.search_bar.clear();

    export.write(&generated)?;
    let names: Vec<&str> = generated.tests.iter().map(|test| test.name.as_str()).collect();
    reports.write_files(&generated.report, &names, Some(&job.model.0.model))?;
    reports.print(&generated.report)
}
