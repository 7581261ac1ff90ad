//! The part of a result that is about one criterion: its items, and its percentage.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::criteria::tokens::ItemId;
use crate::engines::symbolic::induction::Proof;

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

impl CriterionReport {
    /// How many items have `status`.
    pub fn count(&self, status: Status) -> usize {
        self.items.iter().filter(|item| item.status == status).count()
    }

    /// Whether the number of items is known. It is not if a search finds the items, and has not seen every state.
    pub fn lists_all_items(&self) -> bool {
        !self.items.iter().any(Item::is_unlisted)
    }

    /// The covered items, and all listed items but the infeasible ones.
    pub fn fraction(&self) -> (usize, usize) {
        (self.count(Status::Covered), self.items.len() - self.count(Status::Infeasible))
    }

    /// `fraction` in percent, rounded down; `None` where nothing is feasible, or the number of items is unknown.
    pub fn percent(&self) -> Option<usize> {
        self.percent_beside(0.0).map(|percent| percent as usize)
    }

    /// The percentage, rounded down to as many decimals as `gate` has, so that rounding never crosses the gate.
    pub(crate) fn percent_beside(&self, gate: f64) -> Option<f64> {
        /// A float has no room for more.
        const MAX_DECIMALS: usize = 13;
        let decimals = gate.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let ((covered, feasible), scale) = (self.fraction(), 10_u128.pow(decimals.min(MAX_DECIMALS) as u32));
        let scaled = (100 * scale * covered as u128).checked_div(feasible as u128)?;
        self.lists_all_items().then_some(scaled as f64 / scale as f64)
    }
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
    /// Its number in the observer of the report's details.
    #[serde(skip)]
    pub(crate) id: Option<ItemId>,
}

pub(super) fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Item {
    const MAX_OTHER_TESTS: usize = 9;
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
            id: None,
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
            if self.other_tests.len() < Item::MAX_OTHER_TESTS {
                self.other_tests.push(test.clone());
            }
        }
    }
}
