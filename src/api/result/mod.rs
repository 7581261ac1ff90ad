//! Coverage results, as `--json` writes them and `merge` reads them, and what they amount to.

mod items;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::items::is_zero;
pub use self::items::{CriterionReport, Item, Status};
use super::details::Details;
use super::reliability::{Claim, Reliability};
use super::run::Shard;
use super::update::UpdateSummary;
use crate::base::budget::Cut;
use crate::base::counted;
use crate::base::error::Error;
use crate::conform::monitor::outcome::{Story, Verdict};
use crate::formats::trace::unread::Reading;

/// The version of the JSON form.
pub const FORMAT: u32 = 1;

/// The coverage of some criteria by a suite or by traces.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// The version of the JSON form.
    pub format: u32,
    /// The model that the result is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelSummary>,
    /// Whether a system has reached the covered items. Results of version 0.1.0 do not say; see [`Report::is_planned`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Basis>,
    /// No limit cut the search.
    pub complete: bool,
    /// Every state was seen. Without that, model errors may remain.
    pub exhaustive: bool,
    /// The limit that cut the search.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped: Option<Cut>,
    /// The states that the search saw.
    #[serde(default)]
    pub states: u64,
    /// In the order in which they were asked for.
    pub criteria: Vec<CriterionReport>,
    /// The size of a generated suite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<SuiteSummary>,
    /// What `generate --update` has done to the suite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub update: Option<UpdateSummary>,
    /// The verdicts of measured tests, in the order in which they began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<Vec<TestReport>>,
    /// For each suite of `generate --random` among the measured tests, what its verdicts support.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reliability: Vec<Reliability>,
    /// The parts of a suite that were run, if it was run in parts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<Shard>,
    /// What could not be read or checked in the measured traces.
    #[serde(flatten)]
    pub reading: Reading,
    /// What ended the job early, or makes its result unfit for a gate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    /// What else the user should know, such as a part of the model that was left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(crate) details: Option<Arc<Details>>,
}

/// What it means for an item to be covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// A generated test reaches it on the model.
    Planned,
    /// A measured test has reached it.
    Achieved,
}

/// Tells one model from another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelSummary {
    /// The model's file, as it was given.
    pub file: String,
    /// Changes with anything in the model's files but white space, and with the options that say how to read them.
    pub digest: String,
}

/// The size of a generated suite.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SuiteSummary {
    /// How many tests it has.
    pub tests: u64,
    /// Their steps, not counting those of hidden edges alone.
    pub steps: u64,
    /// The steps, and the reset cost for each test.
    pub cost: u64,
    /// No suite that covers the same items costs less.
    pub lower_bound: u64,
    /// In a model with clocks: how far past a strict bound a step is put, where there is room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub margin: Option<f64>,
    /// The tests whose last state allows no observation call.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unobserved: usize,
    /// The tests that found no postamble back to the initial state.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub stranded: usize,
    /// For a suite of random walks: what it supports if a system passes all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub if_all_pass: Option<Claim>,
    /// For a complete suite: a deterministic system of at most this many states passes only if it is right.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub complete_up_to: Option<u64>,
}

/// The verdict on one measured test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestReport {
    /// As the trace calls it, with a number if an earlier test had the same name.
    pub name: Arc<str>,
    /// How it ended.
    pub verdict: Verdict,
    /// The events up to its verdict.
    #[serde(default)]
    pub events: u64,
    /// Dropping all tests with this mark together leaves the coverage as it is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redundant: bool,
    /// It was an inconclusive attempt at a test purpose, and a later attempt counts in its place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retried: bool,
    /// It reached the test purpose, but not the end of its postamble.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provisional: bool,
    /// It is a random walk, and its events were all that the walk was drawn to do.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole_walk: bool,
    /// Why it did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub story: Option<Box<Story>>,
    /// For a failed test, the number of its cause, from 1. Tests share one if a single fault explains them, or if they
    /// have no diagnosis and the same [symptom](Story::symptom).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<usize>,
    /// The story of the shortest failing test that a run has found by shrinking this one, with all of its events.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shrunk: Option<Box<Story>>,
    /// For a test that failed in a run, what [`RunOptions::replay`](crate::RunOptions::replay) takes to play it again,
    /// shrunk if it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
    /// The shell command that does so. Only `obscov run` knows one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

impl Report {
    /// The measured tests; none for a generated suite.
    pub fn tests(&self) -> &[TestReport] {
        self.tests.as_deref().unwrap_or_default()
    }

    /// How many measured tests have `verdict`.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.tests().iter().filter(|test| test.verdict == verdict).count()
    }

    /// How many of the inconclusive tests are [stale](Story::stale).
    pub fn stale_count(&self) -> usize {
        self.tests().iter().filter(|test| test.story.as_ref().is_some_and(|story| story.stale)).count()
    }

    /// Whether no system was measured, so that `covered` says what a suite would reach.
    pub fn is_planned(&self) -> bool {
        self.coverage.map_or(self.tests.is_none(), |basis| basis == Basis::Planned)
    }

    /// Whether every measured test passed, with no malformed line and no error.
    pub fn passed(&self) -> bool {
        let passes = |verdict| matches!(verdict, Verdict::Pass | Verdict::WeakPass);
        self.defects().is_empty() && self.tests().iter().all(|test| test.retried || passes(test.verdict))
    }

    /// The criteria that are covered to less than `percent`. One with no feasible item always is, and so is one whose
    /// number of items is unknown.
    pub fn below(&self, percent: f64) -> impl Iterator<Item = &CriterionReport> {
        /// A share that meets `percent` exactly must not miss it for an error in the last digit.
        const ROUNDING: f64 = 1e-9;
        let meets = move |criterion: &CriterionReport| {
            criterion.percent_beside(percent).is_some_and(|own| own >= percent - ROUNDING)
        };
        self.criteria.iter().filter(move |criterion| !meets(criterion))
    }

    /// A sentence for each reason why the verdicts may be incomplete: an error, or lines that could not be read.
    pub fn defects(&self) -> Vec<String> {
        let lines = self.reading.malformed_lines;
        let malformed = (lines > 0).then(|| format!("{} could not be read", counted(lines, "line")));
        self.errors.iter().cloned().chain(malformed).collect()
    }

    /// Works out `reliability` from the tests.
    pub(crate) fn judge_reliability(&mut self) {
        self.reliability = Reliability::of(self.tests());
        // What was not read may have been a walk's failure.
        if self.reading.malformed_lines > 0 {
            self.reliability.iter_mut().for_each(|suite| suite.claim = None);
        }
    }

    /// Records an error that ended the job early, so that no report or later merge takes the tests so far for all.
    pub(crate) fn add_error(&mut self, error: &Error) {
        if !self.defects().iter().any(|known| known == error.message()) {
            self.errors.push(error.message().to_owned());
        }
    }

    pub(crate) fn redundant_tests(&self) -> Vec<&str> {
        self.tests().iter().filter(|test| test.redundant).map(|test| &*test.name).collect()
    }
}
