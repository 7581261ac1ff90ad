//! What a result amounts to: its percentages, and whether it passes.

use super::result::{Basis, CriterionReport, Item, Report, Status};
use crate::base::counted;
use crate::base::error::{Error, Result};
use crate::conform::monitor::outcome::Verdict;

impl CriterionReport {
    /// How many items have `status`.
    pub fn count(&self, status: Status) -> usize {
        self.items.iter().filter(|item| item.status == status).count()
    }

    /// Whether the number of items is known. It is not where a search turns them up, and has not seen every state.
    pub fn lists_all_items(&self) -> bool {
        !self.items.iter().any(Item::is_unlisted)
    }

    /// The covered items, and all listed items but the infeasible ones.
    pub fn fraction(&self) -> (usize, usize) {
        (self.count(Status::Covered), self.items.len() - self.count(Status::Infeasible))
    }

    /// `fraction` in percent, rounded down; `None` where nothing is feasible, or the number of items is unknown.
    pub fn percent(&self) -> Option<usize> {
        self.percent_to(0).map(|percent| percent as usize)
    }

    fn percent_to(&self, decimals: u32) -> Option<f64> {
        let ((covered, feasible), scale) = (self.fraction(), 10_u128.pow(decimals));
        let scaled = (100 * scale * covered as u128).checked_div(feasible as u128)?;
        self.lists_all_items().then_some(scaled as f64 / scale as f64)
    }

    /// The percentage with as many decimals as `gate` has, so that the figure is below it just if the share is.
    fn percent_beside(&self, gate: f64) -> Option<f64> {
        /// A float has no room for more.
        const MOST_DECIMALS: usize = 13;
        let decimals = gate.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len());
        self.percent_to(decimals.min(MOST_DECIMALS) as u32)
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

    /// A sentence for each reason why the verdicts are not the whole truth.
    pub(crate) fn defects(&self) -> Vec<String> {
        let lines = self.reading.malformed_lines;
        let malformed = (lines > 0).then(|| format!("{} could not be read", counted(lines, "line")));
        self.errors.iter().cloned().chain(malformed).collect()
    }

    pub(crate) fn refuse_defects(&self) -> Result<()> {
        let defects = self.defects();
        if defects.is_empty() { Ok(()) } else { Err(Error::input(defects.join("; "))) }
    }
}

/// A result, and the `--fail-under` that it is held against.
#[derive(Clone, Copy)]
pub struct Gated<'a> {
    pub report: &'a Report,
    pub gate: Option<f64>,
}

impl<'a> From<&'a Report> for Gated<'a> {
    fn from(report: &'a Report) -> Self {
        Gated { report, gate: None }
    }
}

impl<'a> Gated<'a> {
    /// The figure to show for `criterion`.
    pub fn percent(self, criterion: &CriterionReport) -> Option<f64> {
        criterion.percent_beside(self.gate.unwrap_or(0.0))
    }

    /// `66.6%`, or why there is no such figure.
    pub fn figure(self, criterion: &CriterionReport) -> String {
        match self.percent(criterion) {
            Some(percent) => format!("{percent}%"),
            None if criterion.lists_all_items() => "no items".to_owned(),
            None => "unknown".to_owned(),
        }
    }

    /// Each criterion that misses the gate, with a sentence that says so.
    pub fn shortfalls(self) -> Vec<(&'a str, String)> {
        let Some(gate) = self.gate else { return Vec::new() };
        let shortfall = |criterion: &'a CriterionReport| {
            let coverage = match self.percent(criterion) {
                Some(percent) => format!("is covered to {percent}%"),
                None if criterion.lists_all_items() => "has no feasible item".to_owned(),
                None => "has an unknown number of items, as the search did not see every state".to_owned(),
            };
            (criterion.name.as_str(), format!("{} {coverage}, which misses --fail-under {gate}", criterion.name))
        };
        self.report.below(gate).map(shortfall).collect()
    }
}
