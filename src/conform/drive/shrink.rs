//! Shrinks a failing test by delta debugging: plays it again with inputs left out, and keeps each shorter test that
//! fails.

use std::time::{Duration, Instant};

use super::session::Session;
use crate::base::error::Result;
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::Verdict;
use crate::formats::trace::write::Event;

const MAX_SHRINK_TIME: Duration = Duration::from_secs(20);
/// Stretches of up to this many inputs are left out at every length and position. Longer ones go by halves.
const MAX_EXHAUSTIVE_INPUTS: usize = 16;

/// If a test has failed and a shorter one does too, adds that one to the session. The trials are judged by the monitor
/// `scratch`, so they add no verdict and no coverage.
pub fn add_shrunk_test<'a>(session: &mut Session<'_, 'a>, scratch: Monitor<'a>) -> Result<()> {
    let Some((name, events)) = session.first_failure.clone() else { return Ok(()) };
    let input_count = inputs(&events).len();

    let mut trials = Session::new(session.system, scratch);
    // A silence has been confirmed at the first failure if need be, so the trials are spared that.
    trials.first_failure = Some((name.clone(), events.clone()));
    let mut shrinker = Shrinker { trials, began: Instant::now(), best: events };

    // What was found counts even if the system breaks on the way.
    let shrinking = shrinker.shrink();
    let best = shrinker.best;
    if inputs(&best).len() < input_count {
        session.open(&format!("{name} shrunk"))?;
        for event in best {
            session.note(event)?;
        }
        session.end()?;
    }
    shrinking
}

fn inputs(events: &[Event]) -> Vec<Event> {
    events.iter().filter(|event| event.input.is_some()).cloned().collect()
}

struct Shrinker<'s, 'a> {
    trials: Session<'s, 'a>,
    began: Instant,
    /// The events of the shortest failing test so far.
    best: Vec<Event>,
}

impl Shrinker<'_, '_> {
    /// Leaves out stretches of inputs, long ones first, until none can go.
    fn shrink(&mut self) -> Result<()> {
        loop {
            let before = inputs(&self.best).len();
            let mut length = before.saturating_sub(1);
            while length > MAX_EXHAUSTIVE_INPUTS {
                self.leave_out_stretches(length, length / 4)?;
                length /= 2;
            }
            for length in (1..=length).rev() {
                self.leave_out_stretches(length, 1)?;
            }
            if inputs(&self.best).len() == before {
                return Ok(());
            }
        }
    }

    fn leave_out_stretches(&mut self, length: usize, stride: usize) -> Result<()> {
        let mut start = 0;
        while self.began.elapsed() < MAX_SHRINK_TIME {
            let mut candidate = inputs(&self.best);
            // The last input is the one that the failure answers.
            if start + length >= candidate.len() {
                break;
            }
            candidate.drain(start..start + length);
            if self.fails(candidate)? {
                self.best = self.trials.events.clone();
            } else {
                start += stride;
            }
        }
        Ok(())
    }

    /// Plays `inputs`, and tells whether the test fails. An input that the model no longer allows at its place is left
    /// out too.
    fn fails(&mut self, inputs: Vec<Event>) -> Result<bool> {
        self.trials.begin("trial")?;
        for input in inputs {
            if self.began.elapsed() >= MAX_SHRINK_TIME {
                break;
            }
            if !self.trials.is_over() && self.trials.is_safe(&input)? {
                self.trials.send(input)?;
            }
        }
        Ok(self.trials.early_verdict() == Some(Verdict::Fail))
    }
}
