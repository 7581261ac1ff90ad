//! The events of a test: the last few for its story and, while there is room, all of them for its diagnosis.

use std::collections::VecDeque;
use std::sync::Arc;

use super::outcome::Verdict;
use crate::formats::trace::observation::Observation;

/// How many events before a failure its story shows.
const STORY_EVENTS: usize = 8;
/// The most events that are kept of one test, and of all open tests together.
const MOST_OF_ONE_TEST: usize = 20_000;
const MOST_OF_OPEN_TESTS: usize = 200_000;
/// The most events that are kept of the tests that have passed, and as many of those that have failed.
const MOST_OF_ENDED_TESTS: usize = 50_000;

/// How many events are kept of all tests, so that memory does not grow with a log's length.
#[derive(Default)]
pub struct Kept {
    open: usize,
    passed: usize,
    failed: usize,
}

pub struct History {
    /// Each with its line.
    events: VecDeque<(usize, Arc<Observation>)>,
    is_whole: bool,
}

impl Default for History {
    fn default() -> Self {
        History { events: VecDeque::new(), is_whole: true }
    }
}

impl History {
    #[inline]
    pub fn push(&mut self, observation: Arc<Observation>, line: usize, kept: &mut Kept) {
        if self.is_whole && (self.events.len() >= MOST_OF_ONE_TEST || kept.open >= MOST_OF_OPEN_TESTS) {
            self.keep_only_the_end(kept);
        }
        if self.is_whole {
            kept.open += 1;
        } else if self.events.len() == STORY_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back((line, observation));
    }

    pub fn keep_only_the_end(&mut self, kept: &mut Kept) {
        if std::mem::take(&mut self.is_whole) {
            kept.open -= self.events.len();
            self.events = self.recent().cloned().collect();
        }
    }

    pub fn recent(&self) -> impl DoubleEndedIterator<Item = &(usize, Arc<Observation>)> {
        self.events.iter().skip(self.events.len().saturating_sub(STORY_EVENTS))
    }

    /// All events of a test that has ended, if they are kept.
    pub fn into_trace(self, verdict: Verdict, kept: &mut Kept) -> Option<Box<[Arc<Observation>]>> {
        kept.open -= if self.is_whole { self.events.len() } else { 0 };
        let ended = match verdict {
            Verdict::Pass => &mut kept.passed,
            Verdict::Fail => &mut kept.failed,
            _ => return None,
        };
        if !self.is_whole || *ended + self.events.len() > MOST_OF_ENDED_TESTS {
            return None;
        }
        *ended += self.events.len();
        Some(self.events.into_iter().map(|(_, observation)| observation).collect())
    }
}
