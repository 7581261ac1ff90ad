//! Coverage results, as `--json` writes them and `merge` reads them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::reliability::{Claim, Reliability};
use crate::base::error::Error;
use crate::base::stop::Cut;
use crate::conform::monitor::outcome::{Story, Verdict};
use crate::engines::symbolic::induction::Proof;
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
    /// The verdicts of measured tests, in the order in which they began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<Vec<TestReport>>,
    /// For each suite of `generate --random` among the measured tests, what its verdicts support.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reliability: Vec<Reliability>,
    /// What could not be read or checked in the measured traces.
    #[serde(flatten)]
    pub reading: Reading,
    /// What ended the job early, or makes its result unfit for a gate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    /// What else the user should know, such as a part of the model that was left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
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

/// The items of one criterion.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CriterionReport {
    /// Its file's stem.
    pub name: String,
    /// What it asks for.
    #[serde(default)]
    pub description: String,
    /// Tells one observer of this name from another. A built-in one has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Its items, but for those that the model's text alone rules out.
    pub items: Vec<Item>,
    /// Queries that could not become items, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<(String, String)>,
}

/// What is known of an item. Of two statuses, `merge` keeps the one that comes first here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Every run that explains some test reaches it.
    Covered,
    /// Some, but not all, of the runs that explain a test reach it.
    Possible,
    /// Feasible, and no test reaches it.
    Uncovered,
    /// Proved unreachable.
    Infeasible,
    /// Not covered, and its feasibility is not settled.
    Unknown,
}

impl Status {
    /// Every status, in order.
    pub const ALL: [Status; 5] =
        [Status::Covered, Status::Possible, Status::Uncovered, Status::Infeasible, Status::Unknown];

    /// As the JSON form spells it.
    pub fn name(self) -> &'static str {
        match self {
            Status::Covered => "covered",
            Status::Possible => "possible",
            Status::Uncovered => "uncovered",
            Status::Infeasible => "infeasible",
            Status::Unknown => "unknown",
        }
    }
}

/// One thing to cover.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    /// Such as `du(credit, pay, serve)`.
    pub name: String,
    /// What is known of it.
    pub status: Status,
    /// The first test that covers it, or that possibly does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<Arc<str>>,
    /// The next few tests that cover it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_tests: Vec<Arc<str>>,
    /// How many tests cover it in all.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub test_count: usize,
    /// Why it is infeasible.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    /// A simple cause of that in the model's text, where there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The `file:line` of the last part of the model that its name mentions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Arc<str>>,
    /// The last edge that it names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edge: Option<Arc<str>>,
    /// The last location that it names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Arc<str>>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Item {
    const MOST_OTHER_TESTS: usize = 9;
    /// The suffix of a placeholder item, which stands for all items that an incomplete search has not found.
    pub(crate) const UNLISTED: &'static str = "(...)";

    pub(crate) fn new(name: String, status: Status) -> Self {
        Item {
            name,
            status,
            test: None,
            other_tests: Vec::new(),
            test_count: 0,
            proof: None,
            cause: None,
            source: None,
            edge: None,
            location: None,
        }
    }

    pub(crate) fn is_unlisted(&self) -> bool {
        self.status == Status::Unknown && self.name.ends_with(Item::UNLISTED)
    }

    /// The first few tests that cover it, or that possibly do.
    pub(crate) fn tests(&self) -> impl Iterator<Item = &Arc<str>> {
        self.test.iter().chain(&self.other_tests)
    }

    /// Records that `test` gives the item `status`. The better status wins, and the first few tests with it are named.
    pub(crate) fn credit(&mut self, status: Status, test: &Arc<str>) {
        if status < self.status || self.test.is_none() {
            self.status = status;
            self.proof = None;
            self.cause = None;
            self.test = Some(test.clone());
            self.test_count = 1;
            self.other_tests.clear();
        } else if status == self.status {
            self.test_count = self.test_count.saturating_add(1);
            if self.other_tests.len() < Item::MOST_OTHER_TESTS {
                self.other_tests.push(test.clone());
            }
        }
    }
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
    /// It is a random walk, and its events were all that the walk was drawn to do.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole_walk: bool,
    /// Why it did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub story: Option<Box<Story>>,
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

    /// Works out `reliability` from the tests.
    pub(crate) fn judge_reliability(&mut self) {
        self.reliability = Reliability::of(self.tests());
        // What was not read may have been a walk's failure.
        if self.reading.malformed_lines > 0 {
            self.reliability.iter_mut().for_each(|suite| suite.claim = None);
        }
    }

    /// Records an error that ended the job early, so that no report or later merge takes the tests so far for all.
    pub fn add_error(&mut self, error: &Error) {
        if !self.defects().iter().any(|known| known == error.message()) {
            self.errors.push(error.message().to_owned());
        }
    }

    pub(crate) fn redundant_tests(&self) -> Vec<&str> {
        self.tests().iter().filter(|test| test.redundant).map(|test| &*test.name).collect()
    }
}
