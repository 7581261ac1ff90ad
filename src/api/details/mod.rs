//! What a result knows beyond its JSON form: the events of its tests, and a way to each item that they have missed.
//!
//! Only the HTML page reads this. It is gathered while the analysis is at hand, and worked out when a page is made.

pub mod offers;

use std::fmt;
use std::sync::Arc;

use self::offers::Witness;
use super::coverage::Coverage;
use super::model::Model;
use super::options::{DENOMINATOR_TIME, Options};
use super::result::{Report, Status};
use super::tally;
use crate::base::Map;
use crate::base::error::Result;
use crate::base::threads::with_deep_stack;
use crate::conform::monitor::journal::Journal;
use crate::conform::monitor::outcome::{Outcome, Story, Verdict};
use crate::criteria::built_in;
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio::{self, Analysis};

pub struct Details {
    /// The `id` of each of the report's items is one of this observer's.
    pub coverage: Coverage,
    /// A report's own tests are the first of these. The others are planned, or still open.
    pub tests: Vec<TestDetails>,
    pub witnesses: Vec<(ItemId, Witness)>,
}

pub struct TestDetails {
    pub name: Arc<str>,
    pub verdict: Verdict,
    pub story: Option<Box<Story>>,
    pub journal: Arc<Journal>,
    /// The journal of the shortest failing test that shrinking this one has given.
    pub shrunk: Option<Arc<Journal>>,
}

impl fmt::Debug for Details {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Details").finish_non_exhaustive()
    }
}

impl Details {
    pub(super) fn gather(coverage: &Coverage, analysis: &Analysis, outcomes: &[Outcome], report: &Report) -> Arc<Self> {
        let test = |outcome: &Outcome| TestDetails {
            name: outcome.name.as_str().into(),
            verdict: outcome.verdict,
            story: outcome.story.clone(),
            journal: outcome.journal.clone().unwrap_or_default(),
            shrunk: outcome.shrunk.as_ref().and_then(|shrunk| shrunk.journal.clone()),
        };
        let witnesses = offers::witnesses(coverage, analysis, report);
        Arc::new(Details { coverage: coverage.clone(), tests: outcomes.iter().map(test).collect(), witnesses })
    }
}

impl Report {
    /// Finds again, for a result that was read or merged, what [`Options::details`] would have kept about the items of
    /// built-in criteria. That takes a search of up to 5 s. The steps of its tests are lost for good.
    ///
    /// # Errors
    /// On a model error, or if a criterion does not fit `model`.
    pub fn restore_details(&mut self, model: &Model) -> Result<()> {
        let built_in = self.criteria.iter().filter(|own| own.digest.is_none() && built_in::find(&own.name).is_some());
        let criteria = built_in.map(|own| own.name.clone()).collect();
        let options = Options { criteria, time_limit: Some(DENOMINATOR_TIME), ..Options::default() };
        let coverage = model.coverage(&options)?;
        with_deep_stack(|| {
            let analysis = portfolio::analyse(&coverage.problem, &[], &coverage.remaining_budget())?;
            let ids: Map<(&str, String), ItemId> = tally::item_names(&coverage).collect();
            for criterion in &mut self.criteria {
                for item in &mut criterion.items {
                    item.id = ids.get(&(criterion.name.as_str(), item.name.clone())).copied();
                }
            }
            self.details = Some(Details::gather(&coverage, &analysis, &[], self));
            Ok(())
        })
    }

    /// For each criterion, the items that some test could cover and none does.
    fn missed_items(&self) -> impl Iterator<Item = impl Iterator<Item = ItemId>> {
        let is_missed = |status| matches!(status, Status::Uncovered | Status::Possible);
        self.criteria
            .iter()
            .map(move |own| own.items.iter().filter(move |item| is_missed(item.status)).flat_map(|item| item.id))
    }
}
