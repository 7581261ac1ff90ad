//! The options that several commands have, and setting a job up from them.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::config::{self, Config};
use super::console::SearchBar;
use super::loading::ModelArguments;
use super::signals;
use super::values::{Seconds, Units};
use crate::Engine;
use crate::Model;
use crate::api::coverage::Coverage;
use crate::api::options::{Options, Start};
use crate::base::error::Result;
use crate::criteria::built_in;
use crate::formats::trace::settings::LogFormat;
use crate::formats::trace::stamps;

#[derive(Args)]
#[command(next_help_heading = "Time")]
pub struct TimeArguments {
    /// How far an event may be from its recorded time, in the model's units [default: 0; for `run`, 50 ms]
    #[arg(long, value_name = "UNITS")]
    tolerance: Option<Units>,
    /// How long one unit of the model's time is, such as 100ms [default for `run`: 1s]
    #[arg(long, value_name = "LENGTH", value_parser = stamps::parse_unit)]
    time_unit: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "Search")]
pub struct SearchArguments {
    /// Threads to search on; results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Decides every random choice [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop searching then, and deliver what there is [default: 60, or 5 when only measuring]
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<Seconds>,
    /// Likewise [default: half of the available memory]
    #[arg(long, value_name = "MIB")]
    memory_limit: Option<NonZeroUsize>,
    /// What settles which items are feasible [default: auto]
    #[arg(long, value_name = "NAME")]
    engine: Option<Engine>,
}

#[derive(Args)]
#[command(next_help_heading = "Coverage")]
pub struct CoverageArguments {
    /// A built-in criterion or an observer file; may be repeated [default: edges]
    #[arg(short = 'c', long = "criterion", value_name = "CRITERION")]
    criteria: Vec<String>,
    /// Keep only the items with an argument that matches, such as 'Worker(0).*'
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Drop the items with an argument that matches
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Traces")]
struct TraceArguments {
    /// Where each test begins [default: initial]
    #[arg(long, value_name = "WHERE")]
    start: Option<Start>,
    /// The form of traces whose name does not tell [default: jsonl]
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
    #[command(flatten)]
    time: TimeArguments,
}

/// The options of the commands that measure the coverage of traces.
#[derive(Args)]
pub struct MeasuringArguments {
    #[command(flatten)]
    coverage: CoverageArguments,
    #[command(flatten)]
    traces: TraceArguments,
    #[command(flatten)]
    search: SearchArguments,
}

/// A loaded model, and options that the arguments are still being added to.
pub struct Job {
    pub model: Model,
    pub config: Config,
    pub options: Options,
    /// The files that the job reads, which no output may replace.
    pub inputs: Vec<PathBuf>,
    pub search_bar: SearchBar,
}

impl Job {
    pub fn new(arguments: &ModelArguments) -> Result<Job> {
        let config = Config::read(arguments.config.as_deref())?;
        let model = arguments.load(&config)?;
        let search_bar = SearchBar::new();
        let options = Options {
            reset_cost: config.reset_cost.unwrap_or(1),
            start: config.start.unwrap_or_default(),
            log: config.log.clone(),
            on_progress: Some(search_bar.reporter()),
            ..Options::default()
        };
        let mut inputs = arguments.files();
        // The queries of an UPPAAL model may stand in a file beside it.
        inputs.extend(Some(inputs[0].with_extension("q")).filter(|queries| queries.is_file()));
        Ok(Job { model, config, options, inputs, search_bar })
    }

    pub fn searching(mut self, arguments: &SearchArguments) -> Job {
        let (options, config) = (&mut self.options, &self.config);
        options.threads = arguments.threads.or(config.threads).map(usize::from);
        options.seed = arguments.seed.or(config.seed).unwrap_or_default();
        options.time_limit = arguments.time_limit.or(config.time_limit).map(|seconds| seconds.0);
        options.memory_limit =
            arguments.memory_limit.or(config.memory_limit).map(|mebibytes| mebibytes.get().saturating_mul(1 << 20));
        options.engine = arguments.engine.or(config.engine).unwrap_or_default();
        options.interrupt = signals::interrupt();
        self
    }

    pub fn covering(mut self, arguments: &CoverageArguments) -> Job {
        let (options, config) = (&mut self.options, &self.config);
        let criteria = config::given_or(&arguments.criteria, &config.criteria);
        if !criteria.is_empty() {
            options.criteria = criteria;
        }
        options.only = config::given_or(&arguments.only, &config.only);
        options.exclude = config::given_or(&arguments.exclude, &config.exclude);

        let observer_files = options.criteria.iter().filter(|criterion| built_in::find(criterion).is_none());
        self.inputs.extend(observer_files.map(PathBuf::from));
        self
    }

    pub fn measuring(mut self, arguments: &MeasuringArguments) -> Job {
        let MeasuringArguments { coverage, traces, search } = arguments;
        self.options.start = traces.start.unwrap_or(self.options.start);
        self.options.log.format = traces.log_format.or(self.options.log.format);
        self.searching(search).covering(coverage).timing(&traces.time)
    }

    pub fn timing(mut self, arguments: &TimeArguments) -> Job {
        self.options.tolerance = arguments.tolerance.or(self.config.tolerance).map(|units| units.0);
        self.options.log.time_unit = arguments.time_unit.or(self.options.log.time_unit);
        self
    }

    /// How long a system must be silent for that to count as quiescence.
    pub fn quiet_after(&self, given: Option<Seconds>) -> Duration {
        given.or(self.config.quiet_after).map_or(Duration::from_secs(1), |seconds| seconds.0)
    }

    pub fn coverage(&self) -> Result<Coverage> {
        self.model.coverage(&self.options)
    }
}
