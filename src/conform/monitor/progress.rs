//! What a monitor can tell while it works: alerts, and the coverage so far.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use super::outcome::{Story, Verdict};
use crate::base::error::Error;
use crate::criteria::tokens::ItemId;
use crate::criteria::{Bits, Observer};
use crate::engines::portfolio::Analysis;

/// Something that a user should hear of at once, and not only in the final report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Alert {
    /// A test can no longer pass.
    Verdict {
        /// The test's name in the report.
        test: String,
        /// Fail or inconclusive.
        verdict: Verdict,
        /// Why.
        story: Box<Story>,
    },
    /// A line could not be read. Its test is inconclusive.
    Malformed(Error),
    /// A watch accepts connections at this address.
    Listening(SocketAddr),
    /// The file that a watch follows does not exist yet.
    AwaitingFile(PathBuf),
}

/// How far a monitor or a run has come.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LiveProgress {
    /// The inputs, outputs and silences so far.
    pub events: u64,
    /// The tests that have begun.
    pub tests: usize,
    /// The tests that have failed.
    pub failed: usize,
    /// The coverage of each criterion.
    pub criteria: Vec<CriterionProgress>,
}

/// The coverage of one criterion so far.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CriterionProgress {
    /// The criterion's name.
    pub name: String,
    /// The items that some test has covered.
    pub covered: usize,
    /// The items that are not known to be infeasible. `None` while they cannot be counted.
    pub total: Option<usize>,
}

/// Is called often during a live job, with the alerts since the last call.
pub type OnLiveProgress = Arc<dyn Fn(&LiveProgress, &[Alert]) + Send + Sync>;

/// Keeps a [`LiveProgress`] up to date.
pub struct Tally<'a> {
    observer: &'a Observer,
    /// The items that some test has covered.
    pub covered: Bits,
    pub progress: LiveProgress,
}

impl<'a> Tally<'a> {
    pub fn new(observer: &'a Observer) -> Self {
        let mut criteria = Vec::new();
        for criterion in &observer.criteria {
            let total = (!criterion.open).then_some(0);
            criteria.push(CriterionProgress { name: criterion.name.clone(), covered: 0, total });
        }
        for item in observer.listed_items() {
            criteria[observer.criterion_of(item)].total.iter_mut().for_each(|total| *total += 1);
        }
        Tally { observer, covered: Bits::new(), progress: LiveProgress { criteria, ..LiveProgress::default() } }
    }

    pub fn cover(&mut self, item: ItemId) {
        self.covered.resize(self.covered.len().max(item.index() + 1), false);
        if !self.covered.replace(item.index(), true) {
            self.progress.criteria[self.observer.criterion_of(item)].covered += 1;
        }
    }

    /// The items of an open criterion turn up during the search, so only an exhaustive one has counted them.
    pub fn take_totals_from(&mut self, analysis: &Analysis) {
        let is_exhaustive = analysis.is_exhaustive();
        for (position, total) in analysis.denominators().into_iter().enumerate() {
            let is_counted = is_exhaustive || !self.observer.criteria[position].open;
            self.progress.criteria[position].total = is_counted.then_some(total);
        }
    }
}
