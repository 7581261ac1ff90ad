//! Outputs that are no answers to their own ports' calls, but fit the calls of other ports.
//!
//! A model does not say where an output goes. A stale read looks just like two messages of a chat that cross, so only
//! the rest of the test can tell: by an earlier output of that name that answered its caller, or by a later one on a
//! port where no call waits.

use super::Event;
use crate::base::Map;
use crate::conform::monitor::diagnosis::Unexplained;
use crate::model::lang::program::Direction;

pub struct Crossing {
    /// The output that no order of calls explains.
    pub output: Unexplained,
    /// By how many the inputs of each port outnumber its outputs, if they do.
    waiting: Map<Box<str>, usize>,
}

impl Crossing {
    pub fn new(output: Unexplained) -> Self {
        Crossing { output, waiting: Map::default() }
    }

    /// Notes an event since the last moment at which no call was open. `None` once an output has come unasked.
    pub fn after(mut self, event: &Event) -> Option<Self> {
        if event.observation.direction() == Some(Direction::Input) {
            *self.waiting.entry(event.port.clone()).or_default() += 1;
        } else if let (port, count @ 2..) = self.waiting.remove_entry(&event.port)? {
            self.waiting.insert(port, count - 1);
        }
        Some(self)
    }
}
