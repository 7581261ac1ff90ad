//! What a record says in a model's terms.

use std::rc::Rc;

use crate::model::EdgeId;
use crate::model::lang::program::{ActionId, Direction};
use crate::semantics::clocks::time::Time;

/// An argument as the trace shows it.
#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    Unknown,
    Value(i64),
    /// Of an `id[N]`.
    Name(Rc<str>),
    /// No value of the parameter's type.
    Foreign,
}

#[derive(Clone, Debug)]
pub enum Sign {
    /// `action` is `None` if the model has none of that name.
    Message {
        direction: Direction,
        action: Option<ActionId>,
        arguments: Vec<Seen>,
    },
    Quiet,
    /// A pinned step with no action.
    Step,
    /// The test ended, at a known time. Unlike silence, this says nothing about that very instant.
    End,
}

#[derive(Clone, Debug)]
pub struct Pin {
    pub edge: EdgeId,
    pub selects: Vec<Seen>,
}

#[derive(Clone, Debug)]
pub struct Observation {
    /// The same for observations that mean the same, as far as the resolver remembers.
    pub serial: u64,
    pub sign: Sign,
    pub pins: Option<Vec<Pin>>,
    /// In a model with clocks, when it happened.
    pub window: Option<Window>,
    /// For people: `money(2)?`.
    pub text: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub time: Time,
    pub tolerance: Time,
}

/// Both ends are in ticks.
impl Window {
    pub fn earliest(self) -> i64 {
        self.time.0 - self.tolerance.0
    }

    pub fn latest(self) -> i64 {
        self.time.0 + self.tolerance.0
    }
}

impl Observation {
    /// With no pins and no time.
    pub fn new(sign: Sign, text: String) -> Self {
        Observation { serial: 0, sign, pins: None, window: None, text }
    }

    pub fn direction(&self) -> Option<Direction> {
        if let Sign::Message { direction, .. } = self.sign { Some(direction) } else { None }
    }

    pub fn is_timed_silence(&self) -> bool {
        matches!(self.sign, Sign::Quiet) && self.window.is_some()
    }
}
