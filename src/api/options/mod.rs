//! The options of checking, generating and measuring.
//!
//! With the feature `cli`, each options type of the library is also a group of command-line arguments. A field is then
//! a flag and a config key too, and the first paragraph of its doc comment is their help. A command takes those fields
//! of [`Options`] that stand under the headings which it names.

#[cfg(feature = "cli")]
pub mod values;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use crate::base::budget::{Budget, Interrupt};
use crate::base::{memory, threads};
use crate::engines::portfolio::{self, Engine};
use crate::engines::search::Progress;
use crate::formats::trace::settings::LogSettings;
use crate::generate::plan::Planner;
use crate::semantics::clocks::schedule::USUAL_MARGIN;
use crate::semantics::clocks::time::Time;

/// Where the tests of a trace begin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Start {
    /// In the initial state.
    #[default]
    Initial,
    /// In any reachable state.
    Any,
}

/// The settings of checking, generating and measuring. The default is edge coverage on all cores.
#[derive(Clone)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Options {
    /// Built-in criteria by name, or the paths of observer files.
    #[cfg_attr(feature = "cli", arg(help_heading = "Coverage", short, long = "criterion", alias = "criteria"))]
    #[cfg_attr(feature = "cli", arg(value_name = "CRITERION", default_values_t = Options::default().criteria))]
    pub criteria: Vec<String>,
    /// Keep only the items with an argument that matches, such as 'Worker(0).*'.
    #[cfg_attr(feature = "cli", arg(help_heading = "Coverage", long, value_name = "GLOB"))]
    pub only: Vec<String>,
    /// Drop the items with an argument that matches.
    #[cfg_attr(feature = "cli", arg(help_heading = "Coverage", long, value_name = "GLOB"))]
    pub exclude: Vec<String>,

    /// Search until the suite is proved the cheapest, or a limit is reached.
    #[cfg_attr(feature = "cli", arg(help_heading = "Tests", long))]
    pub optimal: bool,
    /// What a test costs on top of its steps.
    #[cfg_attr(feature = "cli", arg(help_heading = "Tests", long, value_name = "N"))]
    #[cfg_attr(feature = "cli", arg(default_value_t = Options::default().reset_cost))]
    pub reset_cost: u32,
    /// How far past a strict bound on a clock a step is put, in the model's units, where there is room.
    #[cfg_attr(feature = "cli", arg(help_heading = "Tests", long, value_name = "UNITS", value_parser = values::units))]
    #[cfg_attr(feature = "cli", arg(default_value_t = Options::default().margin))]
    pub margin: Time,
    /// Begin every test with the steps of this trace, which holds one test.
    #[cfg_attr(feature = "cli", arg(help_heading = "Tests", long, value_name = "TRACE"))]
    pub preamble: Option<PathBuf>,
    /// Inputs that tests call to see the system's state.
    #[cfg_attr(feature = "cli", arg(help_heading = "Tests", long, value_name = "INPUT"))]
    pub observe: Vec<String>,
    /// End every test with steps back to the initial state.
    #[cfg_attr(feature = "cli", arg(help_heading = "Tests", long))]
    pub postamble: bool,

    /// Where each test of a trace begins.
    #[cfg_attr(feature = "cli", arg(help_heading = "Traces", long, value_name = "WHERE", value_enum, default_value_t))]
    pub start: Start,
    /// Read the files as one log, in the order given, so that a test can span rotated files. The oldest comes first.
    #[cfg_attr(feature = "cli", arg(help_heading = "Traces", long))]
    pub join: bool,
    /// How to read logs. [`Config::log`](crate::Config::log) has these settings from a file.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub log: LogSettings,
    /// How far an event may be from its recorded time, in the model's units. The default is 0, or 50 ms in a live run.
    #[cfg_attr(feature = "cli", arg(help_heading = "Time", long, value_name = "UNITS", value_parser = values::units))]
    pub tolerance: Option<Time>,

    /// Threads to search on. The default is one for each core, and results do not depend on it.
    #[cfg_attr(feature = "cli", arg(help_heading = "Search", long, value_name = "N", value_parser = values::count))]
    pub threads: Option<usize>,
    /// Decides every random choice.
    #[cfg_attr(feature = "cli", arg(help_heading = "Search", long, value_name = "N", default_value_t))]
    pub seed: u64,
    /// Stop searching after this time, and deliver what there is. The default is 60 s, or 5 s when only measuring.
    #[cfg_attr(feature = "cli", arg(help_heading = "Search", long))]
    #[cfg_attr(feature = "cli", arg(value_name = "SECONDS", value_parser = values::seconds))]
    pub time_limit: Option<Duration>,
    /// Stop searching at this much memory. The default is half of what is available.
    ///
    /// The field is in bytes, and the flag in MiB.
    #[cfg_attr(feature = "cli", arg(help_heading = "Search", long))]
    #[cfg_attr(feature = "cli", arg(value_name = "MIB", value_parser = values::mebibytes))]
    pub memory_limit: Option<usize>,
    /// What settles which items are feasible.
    #[cfg_attr(feature = "cli", arg(help_heading = "Search", long, value_name = "NAME", value_enum, default_value_t))]
    pub engine: Engine,

    /// Whether results keep what only [`report::html`](crate::report::html) shows: the steps of tests, and a test for
    /// each missed item. That takes some time and memory. It is on by default, and in a command only under `--html`.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub details: bool,
    /// Lets another thread end a search early.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub interrupt: Interrupt,
    /// Called often while a search runs.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            criteria: vec!["edges".to_owned()],
            only: Vec::new(),
            exclude: Vec::new(),
            threads: None,
            seed: 0,
            time_limit: None,
            memory_limit: None,
            reset_cost: 1,
            optimal: false,
            engine: Engine::Auto,
            preamble: None,
            observe: Vec::new(),
            postamble: false,
            start: Start::Initial,
            join: false,
            margin: USUAL_MARGIN,
            tolerance: None,
            log: LogSettings::default(),
            details: true,
            interrupt: Interrupt::default(),
            on_progress: None,
        }
    }
}

/// The default time limit.
pub const SEARCH_TIME: Duration = Duration::from_secs(60);
/// The default time limit of a search that only tells a measurement which items are feasible.
pub const DENOMINATOR_TIME: Duration = Duration::from_secs(5);

impl Options {
    /// The defaults, but with the criteria `edges` and `faults`.
    pub fn for_finding_bugs() -> Options {
        Options { criteria: vec!["edges".to_owned(), "faults".to_owned()], ..Options::default() }
    }

    /// The limits of work that begins now.
    pub(crate) fn budget(&self, usual_time: Duration) -> Budget {
        let memory = self.memory_limit.unwrap_or_else(|| memory::available() / 2);
        Budget::new(self.time_limit.unwrap_or(usual_time), memory, self.interrupt.clone())
    }

    pub(crate) fn planner(&self) -> Planner {
        Planner { reset_cost: self.reset_cost, optimal: self.optimal, seed: self.seed }
    }

    pub(crate) fn engine_settings(&self) -> portfolio::Settings {
        let threads = threads::count(self.threads);
        portfolio::Settings { engine: self.engine, threads, seed: self.seed, on_progress: self.on_progress.clone() }
    }
}
