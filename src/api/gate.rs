//! What a result amounts to: its percentages, and whether it passes.

use super::result::{Basis, CriterionReport, Item, Report, Status};
use crate::base::counted;
use crate::conform::monitor::outcome::Verdict;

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

    /// The percentage, rounded down to as many decimals as `gate` has. So it is below the gate just if the exact one is.
    pub(crate) fn percent_beside(&self, gate: f64) -> Option<f64> {
        /// A float has no room for more.
        const MOST_DECIMALS: usize = 13;
        let decimals = gate.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let ((covered, feasible), scale) = (self.fraction(), 10_u128.pow(decimals.min(MOST_DECIMALS) as u32));
        let scaled = (100 * scale * covered as u128).checked_div(feasible as u128)?;
        self.lists_all_items().then_some(scaled as f64 / scale as f64)
    }
}

impl Report {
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
}
