//! Replays generated tests. Only what the monitor finds in the very events that will be written counts as covered. A
//! property test in the monitor's `twin.rs` shows that their written lines give the same.

use std::sync::LazyLock;

use super::coverage::Coverage;
use super::stale::monitor_for_suites;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::{Outcome, Verdict};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::write;
use crate::generate::test::Test;
use crate::semantics::clocks::time::Time;

pub struct Verifier<'a>(Monitor<'a>);

impl<'a> Verifier<'a> {
    /// The options for reading logs do not apply.
    pub fn new(coverage: &'a Coverage) -> Result<Self> {
        Verifier::with_tolerance(coverage, Time::default())
    }

    pub fn with_tolerance(coverage: &'a Coverage, tolerance: Time) -> Result<Self> {
        static PLAIN: LazyLock<LogSettings> = LazyLock::new(LogSettings::default);
        monitor_for_suites(coverage, &PLAIN, tolerance).map(Verifier)
    }

    /// Replays as many steps as there is time for, but no fewer than `fewest` if there are so many. Gives their number.
    pub fn follow(&mut self, test: &Test, fewest: usize, budget: &Budget) -> Result<usize> {
        let ((model, _), mut followed) = (self.0.model_and_settings(), 0);
        self.0.begin_test(&test.name)?;
        for step in test.steps.chunks(1) {
            if followed >= fewest && budget.cut(0).is_some() {
                break;
            }
            write::test_events(model, &test.name, step).try_for_each(|event| self.0.observe(&event))?;
            followed += 1;
        }
        if let Some(silence) = test.last_silence().filter(|_| followed == test.steps.len()) {
            self.0.observe(&silence)?;
        }
        self.0.end_tests()?;
        Ok(followed)
    }

    /// Under a tolerance, a test that was planned for exact times need not pass.
    pub fn into_any_outcomes(self) -> Vec<Outcome> {
        self.0.into_outcomes()
    }

    pub fn into_outcomes(self) -> Result<Vec<Outcome>> {
        let outcomes = self.into_any_outcomes();
        if let Some(Outcome { name, story, .. }) = outcomes.iter().find(|outcome| outcome.verdict != Verdict::Pass) {
            let reason = story.as_ref().map_or("", |story| &story.reason);
            return Err(Error::internal(format!("the generated test {name} does not replay: {reason}")));
        }
        Ok(outcomes)
    }
}

pub fn replay(coverage: &Coverage, tests: &[Test]) -> Result<Vec<Outcome>> {
    let mut verifier = Verifier::new(coverage)?;
    for test in tests {
        verifier.follow(test, 0, &Budget::unlimited())?;
    }
    verifier.into_outcomes()
}
