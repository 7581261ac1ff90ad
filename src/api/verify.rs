//! Replays generated tests. Only what the monitor finds in the very lines that will be written counts as covered.

use super::coverage::Coverage;
use crate::base::error::{Error, Result};
use crate::base::stop::Budget;
use crate::conform::monitor::outcome::{Outcome, Verdict};
use crate::conform::monitor::{Monitor, Stream};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::write;
use crate::generate::test::Test;
use crate::model::Model;
use crate::semantics::clocks::time::Time;
use crate::semantics::step::Step;

pub struct Verifier<'a> {
    model: &'a Model,
    monitor: Monitor<'a>,
    stream: Stream,
}

impl<'a> Verifier<'a> {
    pub fn new(coverage: &'a Coverage) -> Result<Self> {
        let (semantics, observer) = (coverage.semantics(), coverage.observer());
        let start = [semantics.initial_state()];
        let no_tolerance = Time::default();
        let monitor = Monitor::new(semantics, observer, &start, &LogSettings::default(), no_tolerance)?;
        Ok(Verifier { model: &semantics.model, monitor, stream: Stream::new("the suite") })
    }

    /// Follows as many steps as there is time for, but no fewer than `fewest` if it has them, and gives their number.
    pub fn follow(&mut self, name: &str, steps: &[Step], fewest: usize, budget: &Budget) -> Result<usize> {
        let mut followed = 0;
        loop {
            // A test of no steps has a line too.
            let next = &steps[followed..steps.len().min(followed + 1)];
            for event in write::test_events(self.model, name, next) {
                self.monitor.event(&mut self.stream, &event)?;
            }
            followed += next.len();
            if followed == steps.len() || (followed >= fewest && budget.cut(0).is_some()) {
                self.monitor.close(&mut self.stream)?;
                return Ok(followed);
            }
        }
    }

    pub fn into_outcomes(self) -> Result<Vec<Outcome>> {
        let outcomes = self.monitor.into_outcomes();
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
        verifier.follow(&test.name, &test.steps, 0, &Budget::unlimited())?;
    }
    verifier.into_outcomes()
}
