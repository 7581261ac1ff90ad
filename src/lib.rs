//! Model-based test generation and coverage measurement with observer automata.
//!
//! This library does every job of the `obscov` command. With `default-features = false` it is built without that
//! command and its dependencies.
//!
//! To test a Rust type against a model, implement [`Implementation`] and call [`assert_conforms`] in a `#[test]`.
//!
//! For anything else, load a [`Model`], and join it with the criteria of some [`Options`] into a [`Coverage`]. That generates suites, and
//! judges and measures what a system did:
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
//!
//! Results are plain data, and serialise to the JSON that `--json` prints. The module [`report`] gives them their other
//! forms:
//!
//! ```
//! use obscov::report::{self, Export, ExportOptions, Gated};
//! use obscov::{Model, Options};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("suite.csv");
//! let model = Model::load("efsm/drinks.toml")?;
//! let coverage = model.coverage(&Options::default())?;
//! let export = Export::new(&model, &ExportOptions { output: Some(path.clone()), ..Default::default() })?;
//! export.write(&coverage.generate()?, &[])?;
//!
//! let result = coverage.measure(&[path])?;
//! println!("{}", report::summary(&result));
//! assert!(Gated { report: &result, fail_under: Some(90.0) }.passed());
//! # Ok::<(), obscov::Error>(())
//! ```
//!
//! | Command | In the library |
//! |---|---|
//! | `check` | [`Model::check`] |
//! | `generate` | [`Coverage::generate`], [`Coverage::generate_after`], [`Coverage::update`], [`Coverage::generate_random`], [`Coverage::generate_complete`] |
//! | `measure` | [`Coverage::measure`] |
//! | `monitor` | [`Coverage::monitor`] for events within a program, [`Coverage::watch`] for a file or socket |
//! | `run` | [`Coverage::run`], on an [`Adapter`] or on your own [`System`]; [`Coverage::run_jobs`] on several |
//! | `animate` | [`Model::animate`] |
//! | `synthesize`, `audit` | [`Coverage::synthesize`], [`Model::audit`] |
//! | `merge` | [`Report::read`], [`Report::merge`] |
//! | `draw`, `convert` | [`report::draw`], [`convert`] |
//! | `criteria`, `init` | [`Criterion`], [`init`] |
//!
//! An option has the name of its flag. [`Options`] has those of checking, generating and measuring, and each other job
//! has a type of its own, such as [`LoadOptions`].
//!
//! Handles own their data, and a [`Model`] or [`Coverage`] is cheap to clone. Nothing exits the process, or prints
//! unless it is given the path `-`. A search that meets a limit or an [`Interrupt`] gives what it has found, and its
//! result says so. Each [`Error`] has an [`ErrorKind`] that tells who must act.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod api;
mod base;
mod conform;
mod criteria;
mod engines;
mod formats;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod generate;
mod harness;
mod model;
pub mod report;
mod semantics;
#[cfg(test)]
mod testing;

pub use api::animate::{Animation, AnimationState, AnimationStep, ExtendedSuite};
#[cfg(feature = "cli")]
pub use api::authoring::FileKind;
pub use api::authoring::{Criterion, init};
pub use api::check::{CheckReport, UnspecifiedInput};
pub use api::complete::CompleteOptions;
pub use api::config::{Config, ConfigEntry};
pub use api::coverage::Coverage;
pub use api::details::journals::Journals;
pub use api::generate::Suite;
pub use api::model::{LoadOptions, Model, convert};
pub use api::monitor::{InterimReport, LiveReport, Monitor, WatchOptions};
pub use api::options::{Options, Start};
pub use api::random::RandomOptions;
pub use api::reliability::{Claim, Reliability};
pub use api::result::{Basis, CriterionReport, Item, ModelSummary, Report, Status, SuiteSummary, TestReport};
pub use api::run::{PlannedTest, RunOptions, Shard};
pub use api::synthesize::{Audit, Reachability, Synthesis, SynthesisOptions, TestCase};
pub use api::update::{StaleTest, UpdateSummary, UpdatedSuite};
pub use base::budget::{Cut, Interrupt};
pub use base::error::{Error, ErrorKind, Result};
pub use base::threads::{with_deep_stack, with_polling};
pub use conform::drive::adapter::Adapter;
pub use conform::drive::system::{ClockReading, System, SystemStatus, Wait};
pub use conform::monitor::outcome::{FalseGuard, Story, StoryEvent, Suspect, Verdict};
pub use conform::monitor::progress::{Alert, CriterionProgress, LiveProgress, OnLiveProgress};
pub use conform::purpose::audit::{Finding, Flaw};
pub use engines::portfolio::Engine;
pub use engines::search::Progress;
pub use engines::symbolic::induction::Proof;
pub use formats::trace::rule::LogRule;
pub use formats::trace::settings::{LogFormat, LogSettings};
pub use formats::trace::unread::Reading;
pub use formats::trace::write::Event;
pub use harness::{Implementation, InProcess, assert_conforms};
pub use semantics::clocks::time::Time;
