//! All tests that a monitor has seen: names them, raises alerts about them, and keeps their outcomes.

use std::path::Path;
use std::sync::Arc;

use super::cache::{Transition, TransitionCache};
use super::faults::FaultScorer;
use super::outcome::{Outcome, Verdict};
use super::progress::{Alert, Tally};
use super::test::{EarlyVerdict, OpenTest, Shared};
use super::tracker::Tracker;
use crate::base::error::{Error, Result};
use crate::base::{Map, grouped, limits};
use crate::engines::portfolio::Problem;
use crate::formats::trace::dispatch::{Entry, TestSink};
use crate::formats::trace::lines::Line;
use crate::semantics::clocks::time::Time;
use crate::semantics::layout::State;

/// How the story of a test with a malformed line begins.
pub const MALFORMED: &str = "a line is malformed";

pub struct TestSet<'a> {
    pub shared: Shared<'a>,
    start: Transition,
    /// In the order in which the tests began. `None` while one is open.
    pub outcomes: Vec<Option<Outcome>>,
    /// For each name in use, the highest number that was put after it to tell another test apart.
    name_counts: Map<String, usize>,
    open_tests: usize,
    pub alerts: Vec<Alert>,
}

impl<'a> TestSet<'a> {
    pub fn new(problem: &'a Problem, start_states: &[State], tolerance: Time) -> Result<Self> {
        let (mut tracker, mut cache) =
            (Tracker::new(&problem.semantics, &problem.observer), TransitionCache::default());
        let start = cache.intern(tracker.begin(start_states)?);
        let (tally, faults) = (Tally::new(&problem.observer), FaultScorer::new(problem, start_states, tolerance));
        let shared = Shared {
            tracker,
            cache,
            nodes: Default::default(),
            tally,
            faults,
            kept: Default::default(),
            journals: None,
            is_for_update: false,
        };
        Ok(TestSet {
            shared,
            start,
            outcomes: Vec::new(),
            name_counts: Map::default(),
            open_tests: 0,
            alerts: Vec::new(),
        })
    }

    /// A name that was used before gets a number: `login (2)`.
    fn unique_name(&mut self, preferred: &str) -> String {
        let mut name = preferred.to_owned();
        while self.name_counts.contains_key(&name) {
            let count = self.name_counts.entry(preferred.to_owned()).or_default();
            *count += 1;
            name = format!("{preferred} ({count})");
        }
        self.name_counts.insert(name.clone(), 1);
        name
    }

    /// Does `work` on a test that has no verdict yet, and raises an alert if it then has one.
    #[inline]
    fn advance(
        &mut self,
        test: &mut OpenTest,
        work: impl FnOnce(&mut OpenTest, &mut Shared) -> Result<()>,
    ) -> Result<()> {
        if test.early_verdict.is_none() {
            work(test, &mut self.shared).or_else(|error| test.give_up_at_limit(error))?;
            self.alert_on_verdict(test);
        }
        Ok(())
    }

    #[inline]
    pub fn alert_on_verdict(&mut self, test: &OpenTest) {
        if let Some(EarlyVerdict { verdict, story }) = &test.early_verdict {
            self.shared.tally.progress.failed += usize::from(*verdict == Verdict::Fail);
            self.alerts.push(Alert::Verdict { test: test.name.clone(), verdict: *verdict, story: story.clone() });
        }
    }
}

impl TestSink for TestSet<'_> {
    type Test = OpenTest;

    /// A test with no name is called after its trace.
    fn begin(&mut self, name: &str, trace: &Arc<str>, line: Line) -> Result<OpenTest> {
        if self.open_tests >= limits::OPEN_TESTS {
            let message = format!("more than {} tests are open, which is the limit", grouped(limits::OPEN_TESTS));
            return Err(line.error(1, message).help("close each test with `\"end\":true`"));
        }
        let file_name = || Path::new(&**trace).file_name().unwrap_or_default().to_string_lossy();
        let name = self.unique_name(&if name.is_empty() { file_name() } else { name.into() });
        let test = OpenTest::new(name, self.outcomes.len(), trace.clone(), &self.start, &mut self.shared);
        self.outcomes.push(None);
        self.open_tests += 1;
        self.shared.tally.progress.tests += 1;
        Ok(test)
    }

    #[inline]
    fn add(&mut self, test: &mut OpenTest, entry: Entry) -> Result<()> {
        self.shared.tally.progress.events += entry.observations.len() as u64;
        if !entry.observations.is_empty() {
            test.note_line(entry.record);
        }
        self.advance(test, |test, shared| test.add(shared, entry))
    }

    fn is_plan(&self, test: &OpenTest) -> bool {
        test.is_plan
    }

    fn malformed(&mut self, test: Option<&mut OpenTest>, error: Error, line: usize) -> Result<()> {
        if let Some(test) = test {
            test.give_up(format!("{MALFORMED}: {}", error.message()), Some(line));
        }
        self.alerts.push(Alert::Malformed(error));
        Ok(())
    }

    fn continue_in(&mut self, test: &mut OpenTest, file: &Arc<str>) {
        test.places.continue_in(file.clone());
    }

    fn end(&mut self, mut test: OpenTest) -> Result<()> {
        self.advance(&mut test, OpenTest::check_ending)?;
        test.finish_order(&mut self.shared).or_else(|error| test.give_up_at_limit(error))?;
        let number = test.number;
        self.open_tests -= 1;
        self.outcomes[number] = Some(test.into_outcome(&mut self.shared));
        Ok(())
    }
}
