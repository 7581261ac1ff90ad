//! An observation: one event of a trace, in a model's terms.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::EdgeId;
use crate::model::lang::program::{ActionId, Direction};
use crate::model::lang::types::Type;
use crate::semantics::clocks::time::Time;

/// An argument as the trace shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Seen {
    Unknown,
    Value(i64),
    /// An opaque name, for a parameter of type `id[N]`.
    Name(Arc<str>),
    /// A value that the parameter's type does not have.
    Foreign,
}

impl Seen {
    /// The value in a plan, where an opaque name is that of a slot of `ty`.
    pub fn planned_value(&self, ty: &Type) -> Option<i64> {
        match self {
            Seen::Value(value) => Some(*value),
            Seen::Name(name) => ty.as_opaque()?.number_of(name),
            Seen::Unknown | Seen::Foreign => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// The test ended, or only waited, until a known time. Unlike silence, this says nothing about that very instant.
    End,
}

/// An edge that the trace names for a step, with the values that the edge selects.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pin {
    pub edge: EdgeId,
    pub selects: Vec<Seen>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    /// Observations with the same serial number are equal except for their time, so it can be a cache key.
    pub serial: u64,
    pub sign: Sign,
    pub pins: Option<Vec<Pin>>,
    /// In a model with clocks, when it happened.
    pub window: Option<Window>,
    /// Why the line cannot be part of a plan: it names an edge, an argument or a selected value that the model lacks.
    pub outdated: Option<Arc<str>>,
    /// For people: `money(2)?`.
    pub text: String,
}

/// The times at which an event may have happened. `earliest` and `latest` give its ends in ticks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Window {
    #[serde(with = "Ticks")]
    pub time: Time,
    #[serde(with = "Ticks")]
    pub tolerance: Time,
}

/// A time is otherwise written in units, as a floating-point number that may round it.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Time")]
struct Ticks(i64);

impl Window {
    pub fn earliest(self) -> i64 {
        self.time.0 - self.tolerance.0
    }

    pub fn latest(self) -> i64 {
        self.time.0 + self.tolerance.0
    }
}

impl Observation {
    /// An observation with no pins and no time.
    pub fn new(sign: Sign, text: String) -> Self {
        Observation { serial: 0, sign, pins: None, window: None, outdated: None, text }
    }

    /// The same observation at the time of `window`.
    pub fn at(&self, window: Window) -> Arc<Self> {
        Arc::new(Observation { window: Some(window), ..self.clone() })
    }

    /// For people: `money(2)? at 1.5`.
    pub fn text_with_time(&self) -> String {
        self.window.map_or_else(|| self.text.clone(), |window| format!("{} at {}", self.text, window.time))
    }

    pub fn direction(&self) -> Option<Direction> {
        if let Sign::Message { direction, .. } = self.sign { Some(direction) } else { None }
    }

    pub fn is_timed_silence(&self) -> bool {
        matches!(self.sign, Sign::Quiet) && self.window.is_some()
    }
}
