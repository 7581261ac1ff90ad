//! Cuts a failing test down to a short one that still fails, by trying it again with inputs left out.

use std::time::{Duration, Instant};

use super::session::Session;
use crate::base::error::Result;
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::Verdict;
use crate::formats::trace::write::Event;

const TIME: Duration = Duration::from_secs(20);
/// Runs of more inputs than this are not tried at every length and place, but by halves, quarters and so on.
const SHORT: usize = 16;

/// If a test has failed and a shorter one does too, adds that one to the session. The trials are judged by `scratch`,
/// so they count for nothing.
pub fn add_shrunk_test<'a>(session: &mut Session<'_, 'a>, scratch: Monitor<'a>) -> Result<()> {
    let Some((name, events)) = session.first_failure.clone() else { return Ok(()) };
    let input_count = inputs(&events).len();

    let mut nowhere = std::io::sink();
    let mut drop_news = |monitor: &mut Monitor| monitor.news.clear();
    let mut trials = Session::new(session.adapter, scratch, "trial", &mut nowhere, &mut drop_news);
    // The adapter has been checked at the first failure, and need not be at each trial's.
    trials.first_failure = Some((name.clone(), events.clone()));
    let mut shrinker = Shrinker { trials, began: Instant::now(), best: events };

    // What was found counts even if the adapter breaks on the way.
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
    /// Leaves out runs of inputs, long ones first, until no run of any length can go.
    fn shrink(&mut self) -> Result<()> {
        loop {
            let before = inputs(&self.best).len();
            let mut length = before.saturating_sub(1);
            while length > SHORT {
                self.leave_out_runs(length, length / 4)?;
                length /= 2;
            }
            for length in (1..=length).rev() {
                self.leave_out_runs(length, 1)?;
            }
            if inputs(&self.best).len() == before {
                return Ok(());
            }
        }
    }

    fn leave_out_runs(&mut self, length: usize, stride: usize) -> Result<()> {
        let mut start = 0;
        while self.began.elapsed() < TIME {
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

    /// An input that the model no longer allows, with its forerunners gone, is left out too.
    fn fails(&mut self, inputs: Vec<Event>) -> Result<bool> {
        self.trials.begin("trial")?;
        for input in inputs {
            if self.began.elapsed() >= TIME {
                break;
            }
            if !self.trials.is_over() && self.trials.is_safe(&input)? {
                self.trials.send(input)?;
            }
        }
        Ok(self.trials.ruling() == Some(Verdict::Fail))
    }
}
