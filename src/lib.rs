//! Model-based test generation and coverage measurement with observer automata.
//!
//! Load a [`Model`], choose criteria in [`Options`], and then [generate](Coverage::generate) a suite,
//! [measure](Coverage::measure) traces, or [monitor](Coverage::monitor) events from within a test.
//!
//! ```
//! use obscov::{Model, Options};
//!
//! let options = Options { criteria: vec!["def-use".into()], ..Options::default() };
//! let suite = Model::load("efsm/drinks.toml")?.coverage(&options)?.generate()?;
//! assert_eq!(suite.report.criteria[0].percent(), Some(100));
//! assert_eq!(suite.events[0].input.as_deref(), Some("money"));
//! # Ok::<(), obscov::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod api;
mod base;
#[cfg(feature = "cli")]
mod cli;
mod conform;
mod criteria;
mod engines;
#[cfg(test)]
mod fault_seeding;
mod formats;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod generate;
mod model;
pub mod report;
mod semantics;
#[cfg(test)]
mod testing;

pub use api::animate::{Animation, AnimationState, AnimationStep, ExtendedSuite};
#[cfg(feature = "cli")]
pub use api::authoring::FileKind;
pub use api::authoring::{Criterion, init};
pub use api::check::CheckReport;
pub use api::config::{Config, ConfigEntry};
pub use api::coverage::Coverage;
pub use api::generate::Suite;
pub use api::model::{LoadOptions, Model, convert};
pub use api::monitor::Monitor;
pub use api::options::{Options, Start};
pub use api::random::RandomOptions;
pub use api::reliability::{Claim, Reliability};
pub use api::result::{Basis, CriterionReport, Item, ModelSummary, Report, Status, SuiteSummary, TestReport};
pub use api::synthesize::{Audit, Reachability, Synthesis, SynthesisOptions, TestCase};
pub use base::error::{Error, ErrorKind, Result};
pub use base::stop::{Cut, Interrupt};
pub use base::threads::with_deep_stack;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as command_line;
pub use conform::monitor::outcome::{FalseGuard, Story, StoryEvent, Verdict};
pub use conform::purpose::audit::{Finding, Flaw};
pub use engines::portfolio::Engine;
pub use engines::search::Progress;
pub use engines::symbolic::induction::Proof;
pub use formats::trace::settings::{LogFormat, LogSettings};
pub use formats::trace::unread::Reading;
pub use formats::trace::write::Event;
pub use semantics::clocks::time::Time;
