//! Holding a result against `--fail-under`.

use crate::api::result::{CriterionReport, Report};

/// A result, and the coverage that it is held against. A plain `&Report` converts to one with no such gate.
#[derive(Clone, Copy)]
pub struct Gated<'a> {
    /// The result.
    pub report: &'a Report,
    /// The percentage that each criterion must reach.
    pub fail_under: Option<f64>,
}

impl<'a> From<&'a Report> for Gated<'a> {
    fn from(report: &'a Report) -> Self {
        Gated { report, fail_under: None }
    }
}

impl<'a> Gated<'a> {
    /// Whether the result has [passed](Report::passed), and no criterion misses the gate.
    pub fn passed(self) -> bool {
        self.report.passed() && self.shortfalls().is_empty()
    }

    /// The figure to show for `criterion`.
    pub(super) fn percent(self, criterion: &CriterionReport) -> Option<f64> {
        criterion.percent_beside(self.fail_under.unwrap_or(0.0))
    }

    /// `66.6%`, or why there is no such figure.
    pub(super) fn figure(self, criterion: &CriterionReport) -> String {
        match self.percent(criterion) {
            Some(percent) => format!("{percent}%"),
            None if criterion.lists_all_items() => "no items".to_owned(),
            None => "unknown".to_owned(),
        }
    }

    /// Each criterion that misses the gate, with a sentence that says so.
    pub fn shortfalls(self) -> Vec<(&'a str, String)> {
        let Some(gate) = self.fail_under else { return Vec::new() };
        if self.report.criteria.is_empty() {
            return vec![("coverage", format!("no criterion was measured, which misses --fail-under {gate}"))];
        }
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
