//! What a caller can choose.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use crate::base::stop::{Budget, Interrupt};
use crate::base::{memory, threads};
use crate::engines::portfolio::{self, Engine};
use crate::engines::search::Progress;
use crate::formats::trace::settings::LogSettings;
use crate::semantics::clocks::schedule::USUAL_MARGIN;
use crate::semantics::clocks::time::Time;

/// Where the tests of a trace begin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    /// In the initial state.
    #[default]
    Initial,
    /// In any reachable state.
    Any,
}

/// The settings of every job. The default is edge coverage on all cores.
#[derive(Clone)]
pub struct Options {
    /// Built-in criteria by name, or the paths of observer files.
    pub criteria: Vec<String>,
    /// Keep only the items that have an argument which matches one of these patterns.
    pub only: Vec<String>,
    /// Drop the items that have an argument which matches one of these patterns.
    pub exclude: Vec<String>,
    /// The default is one for each core. Results do not depend on it.
    pub threads: Option<usize>,
    /// Decides every random choice.
    pub seed: u64,
    /// The default is 60 s, or 5 s for a search that only supplies the denominator of a measurement.
    pub time_limit: Option<Duration>,
    /// In bytes. The default is half of the available memory.
    pub memory_limit: Option<usize>,
    /// What a test costs on top of its steps.
    pub reset_cost: u32,
    /// Search for the cheapest suite until it is proved so, or a limit is reached.
    pub optimal: bool,
    /// What settles which items are feasible.
    pub engine: Engine,
    /// A trace of one test, with whose steps every generated test begins.
    pub preamble: Option<PathBuf>,
    /// Inputs that generated tests call to see the system's state.
    pub observe: Vec<String>,
    /// End each generated test with steps back to the initial state.
    pub postamble: bool,
    /// Where the tests of a trace begin.
    pub start: Start,
    /// How far past a strict bound on a clock a generated step is put, where there is room.
    pub margin: Time,
    /// How far an event may be from its recorded time. The default is not at all.
    pub tolerance: Option<Time>,
    /// How to read logs.
    pub log: LogSettings,
    /// Lets another thread end a search early.
    pub interrupt: Interrupt,
    /// Called often while a search runs.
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
            margin: USUAL_MARGIN,
            tolerance: None,
            log: LogSettings::default(),
            interrupt: Interrupt::default(),
            on_progress: None,
        }
    }
}

pub const SEARCH_TIME: Duration = Duration::from_secs(60);
pub const DENOMINATOR_TIME: Duration = Duration::from_secs(5);

impl Options {
    /// The limits of work that begins now.
    pub(crate) fn budget(&self, usual_time: Duration) -> Budget {
        let memory = self.memory_limit.unwrap_or_else(|| memory::available() / 2);
        Budget::new(self.time_limit.unwrap_or(usual_time), memory, self.interrupt.clone())
    }

    pub(crate) fn engine_settings(&self) -> portfolio::Settings {
        let threads = threads::count(self.threads);
        portfolio::Settings { engine: self.engine, threads, seed: self.seed, on_progress: self.on_progress.clone() }
    }
}
