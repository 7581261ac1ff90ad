//! One line of a trace, as the library takes and writes it.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{spelling, values};
use crate::semantics::clocks::time::Time;

/// One line of a trace.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Event {
    /// The test that the event belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    /// The time since the test began, in the model's units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    /// What was sent to the system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// What the system sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The arguments of the input or output, by name.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub args: Map<String, Value>,
    /// On the first line of a generated step: its edges, the sender first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edges: Vec<String>,
    /// For each of `edges`, the values that it selects.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub select: Vec<Map<String, Value>>,
    /// The client or connection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<String>,
    /// The system was seen to stay silent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub quiet: bool,
    /// The test ends here.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub end: bool,
    /// Why the test was given up. It is inconclusive from this line on, unless it has failed before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inconclusive: Option<String>,
}

impl Event {
    /// An input to the system.
    pub fn input(name: &str) -> Event {
        Event { input: Some(name.to_owned()), ..Event::default() }
    }

    /// An output of the system.
    pub fn output(name: &str) -> Event {
        Event { output: Some(name.to_owned()), ..Event::default() }
    }

    /// The system was seen to stay silent.
    pub fn quiet() -> Event {
        Event { quiet: true, ..Event::default() }
    }

    /// The line that closes a test.
    pub(crate) fn end() -> Event {
        Event { end: true, ..Event::default() }
    }

    /// The event with one more argument.
    pub fn arg(mut self, name: &str, value: impl Into<Value>) -> Event {
        self.args.insert(name.to_owned(), value.into());
        self
    }

    /// The event at this time since its test began.
    pub fn at(self, time: Time) -> Event {
        Event { time: Some(time), ..self }
    }

    /// The event as part of the test `name`.
    pub fn in_test(self, name: &str) -> Event {
        Event { test: Some(name.to_owned()), ..self }
    }

    /// The input or output, for people: `money(2)`.
    pub(crate) fn formatted(&self) -> String {
        let name = self.input.as_deref().or(self.output.as_deref()).unwrap_or_default();
        let arguments: Vec<String> = self.args.values().map(values::plain_text).collect();
        spelling::call(name, &arguments)
    }

    /// The event as a line of JSON, without a line end.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("an event has only string keys")
    }
}
