//! What the HTML page keeps of a test: its first events, and when it covered each item. Nothing is kept unless a page
//! is wanted, and the events of all tests together have a limit.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::outcome::Verdict;
use crate::criteria::tokens::ItemId;
use crate::formats::trace::observation::Observation;
use crate::model::Model;

/// The most events that are kept of the tests that have passed. As many are kept of the other tests that have ended, and
/// twice as many of those that are open.
pub const MOST_EVENTS: usize = 100_000;

/// How many events the journals of all tests hold.
#[derive(Default)]
pub struct JournalSizes {
    open: usize,
    passed: usize,
    others: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Journal {
    pub events: Vec<LoggedEvent>,
    /// The covered items, in the order in which they were covered.
    pub gains: Vec<(ItemId, Length)>,
    /// This counts the events that were not kept too.
    pub length: Length,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedEvent {
    pub observation: Arc<Observation>,
    pub port: Option<Box<str>>,
    pub line: usize,
}

/// The length of a test, or of its beginning.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Length {
    pub events: u64,
    /// The pinned steps, as a suite counts them. A log has none.
    pub steps: u64,
}

impl Journal {
    pub fn add(&mut self, model: &Model, event: LoggedEvent, sizes: &mut JournalSizes) {
        let is_step = event.observation.pins.iter().flatten().any(|pin| !model.edges[pin.edge].hidden);
        if self.is_whole() && self.events.len() < MOST_EVENTS && sizes.open < 2 * MOST_EVENTS {
            self.events.push(event);
            sizes.open += 1;
        }
        self.length.events += 1;
        self.length.steps += u64::from(is_step);
    }

    pub fn gain(&mut self, item: ItemId) {
        self.gains.push((item, self.length));
    }

    pub fn is_whole(&self) -> bool {
        self.events.len() as u64 == self.length.events
    }

    pub fn close(&mut self, verdict: Verdict, sizes: &mut JournalSizes) {
        sizes.open -= self.events.len();
        self.trim(verdict, sizes);
    }

    /// Keeps as many events of a test that has ended as there is room for.
    pub fn trim(&mut self, verdict: Verdict, sizes: &mut JournalSizes) {
        let ended = if verdict == Verdict::Pass { &mut sizes.passed } else { &mut sizes.others };
        self.events.truncate(MOST_EVENTS - *ended);
        self.events.shrink_to_fit();
        *ended += self.events.len();
    }
}
