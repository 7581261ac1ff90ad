//! The steps of tests on their way from the process that has played them to the one that makes the page.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Details, TestDetails};
use crate::api::coverage::Coverage;
use crate::api::result::{Report, TestReport};
use crate::api::tally;
use crate::base::Map;
use crate::base::error::Result;
use crate::base::threads::with_deep_stack;
use crate::conform::monitor::journal::{Journal, JournalSizes};
use crate::criteria::tokens::ItemId;

/// The steps of a result's tests, which its JSON lacks. Only the same build of obscov can read their serialised form.
#[derive(Default, Serialize, Deserialize)]
pub struct Journals {
    /// Each test's journal, and that of its shrunk form.
    tests: Vec<(Arc<Journal>, Option<Arc<Journal>>)>,
    /// Some items are numbered as a search finds them, so another process knows them only by their criteria and names.
    items: Map<ItemId, (String, String)>,
}

impl Report {
    /// The steps of its tests, if it was made with [`Options::details`](crate::Options::details).
    pub fn journals(&self) -> Option<Journals> {
        let tests = self.details.as_ref()?.tests.iter().take(self.tests().len());
        let items = self.criteria.iter().flat_map(|criterion| {
            let reached = criterion.items.iter().filter(|item| item.test.is_some());
            reached.filter_map(|item| Some((item.id?, (criterion.name.clone(), item.name.clone()))))
        });
        let tests = tests.map(|test| (test.journal.clone(), test.shrunk.clone())).collect();
        Some(Journals { tests, items: items.collect() })
    }

    /// Gives a merged result of `coverage` the steps of its tests. `parts` has those of each result, in the same order.
    ///
    /// # Errors
    /// On a model error.
    pub fn add_journals(&mut self, coverage: &Coverage, parts: &[Journals]) -> Result<()> {
        with_deep_stack(|| {
            let witnesses = self.find_items(coverage)?;
            let (ids, mut sizes) = (Map::from_iter(tally::item_names(coverage)), JournalSizes::default());
            let journals = parts.iter().flat_map(|part| part.tests.iter().map(move |journals| (part, journals)));
            let test = |(test, (part, (journal, shrunk))): (&TestReport, (&Journals, &(Arc<Journal>, _)))| {
                let renumbered = |item| {
                    let (criterion, name) = part.items.get(item)?;
                    ids.get(&(criterion.as_str(), name.clone())).copied()
                };
                let gains = journal.gains.iter().filter_map(|(item, at)| Some((renumbered(item)?, *at))).collect();
                let mut journal = Journal { events: journal.events.clone(), gains, length: journal.length };
                journal.trim(test.verdict, &mut sizes);
                TestDetails {
                    name: test.name.clone(),
                    verdict: test.verdict,
                    story: test.story.clone(),
                    journal: journal.into(),
                    shrunk: Option::clone(shrunk),
                }
            };
            let tests = self.tests().iter().zip(journals).map(test).collect();
            let tolerance = coverage.options.tolerance.unwrap_or_default();
            self.details =
                Some(Details { coverage: coverage.clone(), tests, witnesses: Some(witnesses), tolerance }.into());
            Ok(())
        })
    }
}
