//! What a result knows beyond its JSON form: the events of its tests, and a way to each item that they have missed.
//!
//! Only the HTML page reads this. It is gathered while the analysis is at hand, and worked out when a page is made.

pub mod journals;
pub mod offers;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use self::offers::Witness;
use super::coverage::Coverage;
use super::model::Model;
use super::options::{DENOMINATOR_TIME, Options};
use super::result::{CriterionReport, Item, Report, Status};
use super::tally;
use crate::base::Map;
use crate::base::error::Result;
use crate::conform::monitor::journal::Journal;
use crate::conform::monitor::outcome::{Outcome, Story, Verdict};
use crate::criteria::built_in;
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio::{self, Analysis};
use crate::semantics::clocks::time::Time;

pub struct Details {
    /// The `id` of each of the report's items is one of this observer's.
    pub coverage: Coverage,
    /// A report's own tests are the first of these. The others are planned, or still open.
    pub tests: Vec<TestDetails>,
    /// `None` if no search has looked for them yet.
    pub witnesses: Option<Vec<(ItemId, Witness)>>,
    /// That with which the tests were judged.
    pub tolerance: Time,
}

#[derive(Clone)]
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
    /// `None` unless the options ask for details. A run that takes its items from an earlier result has no `analysis`.
    pub(super) fn gather(
        coverage: &Coverage,
        analysis: Option<&Analysis>,
        outcomes: &[Outcome],
        report: &Report,
    ) -> Option<Arc<Self>> {
        let test = |outcome: &Outcome| TestDetails {
            name: outcome.name.as_str().into(),
            verdict: outcome.verdict,
            story: outcome.story.clone(),
            journal: outcome.journal.clone().unwrap_or_default(),
            shrunk: outcome.shrunk.as_ref().and_then(|shrunk| shrunk.journal.clone()),
        };
        coverage.options.details.then(|| {
            let witnesses = analysis.map(|analysis| offers::witnesses(coverage, analysis, report));
            let (tests, tolerance) =
                (outcomes.iter().map(test).collect(), coverage.options.tolerance.unwrap_or_default());
            Arc::new(Details { coverage: coverage.clone(), tests, witnesses, tolerance })
        })
    }
}

impl Coverage {
    /// The same, with [`Options::details`] switched on.
    pub fn with_details(&self) -> Coverage {
        Coverage { options: Options { details: true, ..Options::clone(&self.options) }.into(), ..self.clone() }
    }
}

impl Report {
    /// The result with all the details that can still be found. One that was read or merged has lost the steps of its
    /// tests, and the observers of the user's own.
    pub(crate) fn detailed(&self, model: &Model) -> Cow<'_, Report> {
        if self.details.as_ref().is_some_and(|details| details.witnesses.is_some()) {
            return Cow::Borrowed(self);
        }
        let mut report = self.clone();
        // No verdict depends on the details, so after a model error a page without them is better than none.
        report.details = report.search_for_details(model).ok().map(Arc::new);
        Cow::Owned(report)
    }

    fn search_for_details(&mut self, model: &Model) -> Result<Details> {
        let (coverage, tests) = match &self.details {
            Some(details) => (details.coverage.clone(), details.tests.clone()),
            None => {
                let is_built_in = |own: &&CriterionReport| own.digest.is_none() && built_in::find(&own.name).is_some();
                let criteria = self.criteria.iter().filter(is_built_in).map(|own| own.name.clone()).collect();
                let options = Options { criteria, time_limit: Some(DENOMINATOR_TIME), ..Options::default() };
                (model.coverage(&options)?, Vec::new())
            }
        };
        let witnesses = Some(self.find_items(&coverage)?);
        let tolerance = self.details.as_ref().map(|details| details.tolerance).unwrap_or_default();
        Ok(Details { coverage, tests, witnesses, tolerance })
    }

    /// Gives each item its number and its line in `coverage`, and finds ways to the missed ones.
    fn find_items(&mut self, coverage: &Coverage) -> Result<Vec<(ItemId, Witness)>> {
        let mut items = self.criteria.iter().flat_map(|criterion| &criterion.items);
        let needs_search = coverage.observer().is_open() || items.any(is_missed);
        let analysis = needs_search.then(|| portfolio::analyse(&coverage.problem, &[], &offers::budget(coverage)));
        let analysis = analysis.transpose()?;

        let ids = Map::from_iter(tally::item_names(coverage));
        for criterion in &mut self.criteria {
            for item in &mut criterion.items {
                item.id = ids.get(&(criterion.name.as_str(), item.name.clone())).copied();
                item.source = item.id.map_or(item.source.take(), |id| tally::source(coverage, id));
            }
        }
        Ok(analysis.map(|analysis| offers::witnesses(coverage, &analysis, self)).unwrap_or_default())
    }

    /// For each criterion, the items that some test could cover and none does.
    fn missed_items(&self) -> impl Iterator<Item = impl Iterator<Item = ItemId>> {
        self.criteria.iter().map(|own| own.items.iter().filter(|item| is_missed(item)).flat_map(|item| item.id))
    }
}

fn is_missed(item: &Item) -> bool {
    matches!(item.status, Status::Uncovered | Status::Possible)
}
