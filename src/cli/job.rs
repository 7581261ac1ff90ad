//! The arguments that several commands have, and setting a job up from them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Arg, Args};

use super::console::SearchBar;
use super::options::Invocation;
use super::reports::Reports;
use super::signals;
use crate::{Coverage, Criterion, LoadOptions, LogFormat, LogSettings, Model, Options, Result};

// The headings of the fields of `Options`.
pub const COVERAGE: &str = "Coverage";
pub const TESTS: &str = "Tests";
pub const TRACES: &str = "Traces";
pub const TIME: &str = "Time";
pub const SEARCH: &str = "Search";

/// For a command's `mut_args`: it takes the options under these `headings`, and hides the other fields of `Options`.
pub fn taking(headings: &'static [&str]) -> impl Fn(Arg) -> Arg {
    let is_left_out = |own: &str| [COVERAGE, TESTS, TRACES, TIME, SEARCH].contains(&own) && !headings.contains(&own);
    move |option| if option.get_help_heading().is_some_and(is_left_out) { option.hide(true) } else { option }
}

#[derive(Args)]
pub struct ModelArguments {
    /// The model: .toml, .dot, .aut, B's .mch, Lustre's .lus, UPPAAL's .xml, .xta or .ta, or GraphWalker's .json or
    /// .graphml
    #[arg(value_name = "MODEL")]
    pub path: PathBuf,
    #[command(flatten)]
    pub loading: LoadOptions,
}

impl ModelArguments {
    pub fn load(&self) -> Result<Model> {
        Model::load_with(&self.path, &self.loading)
    }

    /// The model's files and the config. No output may replace them.
    pub fn files(&self, invocation: &Invocation) -> Vec<PathBuf> {
        self.loading.files(&self.path).into_iter().chain(invocation.config_file.clone()).collect()
    }
}

#[derive(Args)]
pub struct JobArguments {
    #[command(flatten)]
    pub model: ModelArguments,
    #[command(flatten)]
    pub options: Options,
    /// The form of traces whose name does not tell. The default is jsonl
    #[arg(help_heading = TRACES, long, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
    /// How long one unit of the model's time is, such as 100ms. The default is 1s in a live run
    #[arg(help_heading = TIME, long, value_name = "LENGTH", value_parser = LogSettings::parse_time_unit)]
    time_unit: Option<Duration>,
}

impl JobArguments {
    /// The files that the job reads. No output may replace them.
    pub fn files(&self, invocation: &Invocation) -> Vec<PathBuf> {
        let observers = self.options.criteria.iter().filter(|name| !Criterion::is_built_in(name)).map(PathBuf::from);
        self.model.files(invocation).into_iter().chain(observers).chain(self.options.preamble.clone()).collect()
    }
}

/// A loaded model, with the options of a command.
#[derive(Clone)]
pub struct Job {
    pub model: Model,
    pub options: Options,
    /// The files that the job reads. No output may replace them.
    pub inputs: Vec<PathBuf>,
    pub search_bar: SearchBar,
}

impl Job {
    /// From here on, a signal asks the job for what it has found so far.
    pub fn new(arguments: JobArguments, invocation: &Invocation) -> Result<Job> {
        let mut job = Job::without_signals(arguments, invocation)?;
        job.options.interrupt = invocation.host_interrupt.clone().unwrap_or_else(signals::interrupt);
        Ok(job)
    }

    /// Signals go on ending the process.
    pub fn without_signals(arguments: JobArguments, invocation: &Invocation) -> Result<Job> {
        let inputs = arguments.files(invocation);
        let JobArguments { mut model, mut options, log_format, time_unit } = arguments;
        model.loading.time_limit = options.time_limit;
        model.loading.interrupt = invocation.host_interrupt.clone().unwrap_or(model.loading.interrupt);
        let (model, search_bar, log) = (model.load()?, SearchBar::new(), invocation.log.clone());
        options.log = LogSettings { format: log_format.or(log.format), time_unit: time_unit.or(log.time_unit), ..log };
        options.on_progress = invocation.host_interrupt.is_none().then(|| search_bar.reporter());
        Ok(Job { model, options, inputs, search_bar })
    }

    /// Checks the report files against the job's inputs. The job then keeps details only if a page is to show them.
    pub fn reports(&mut self, reports: Reports, own_output: Option<&Path>) -> Result<Reports> {
        self.options.details = reports.html.is_some();
        Reports::new(reports, own_output, &self.inputs)
    }

    pub fn coverage(&self) -> Result<Coverage> {
        self.model.coverage(&self.options)
    }

    /// A test `purpose` stands in place of the criteria.
    pub fn coverage_or_purpose(&self, purpose: Option<&Path>) -> Result<Coverage> {
        purpose.map_or_else(|| self.coverage(), |purpose| Coverage::for_purpose(&self.model, &self.options, purpose))
    }
}
