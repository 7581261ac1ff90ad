//! Typed events, as the library takes and writes them, and the events of a step.

use serde::Serialize;
use serde_json::{Map, Value};

use super::record::NO_MESSAGE;
use super::{spelling, values, wholes};
use crate::model::Model;
use crate::model::lang::program::{CellId, Direction, Whole};
use crate::semantics::clocks::time::Time;
use crate::semantics::step::{Message, Step};

/// A spreadsheet takes a cell that begins with one of these for a formula.
pub const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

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
    /// The system crashed, with this message. That fails the test.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crash: Option<String>,
    /// On the last line of a random walk whose rest `run` drew again: the fingerprint of the walk as it was played.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redrawn: Option<String>,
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

    /// The system crashed. A [`System`](crate::System) gives this in place of an output, and so fails the current test.
    pub fn crash(message: impl Into<String>) -> Event {
        let message = message.into();
        // In a trace, a message such as `false` or `0` would say that there was no crash.
        let message = match values::truth(&message) {
            _ if message.trim().is_empty() => NO_MESSAGE.to_owned(),
            Some(_) => format!("`{message}`"),
            None => message,
        };
        Event { crash: Some(message), ..Event::default() }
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
        let arguments: Vec<String> = self.args.values().map(values::readable).collect();
        spelling::call(name, &arguments)
    }

    /// The keys of the event's line in a suite. All exports start from these, so a key that events gain reaches them all.
    pub(crate) fn fields(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(fields)) => fields,
            _ => unreachable!("an event is an object with string keys"),
        }
    }

    /// The event as a line of JSON, without a line end.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("an event has only string keys")
    }
}

fn named_values(model: &Model, cells: &[CellId], values: &[i64]) -> Map<String, Value> {
    let named = |whole: Whole| (whole.name.to_owned(), wholes::to_json(whole.ty, &values[whole.at]));
    model.program().wholes(cells).map(named).collect()
}

pub fn message_event(model: &Model, message: &Message) -> Event {
    let action = &model.program().actions[message.action];
    let bare = match action.direction {
        Direction::Input => Event::input(&action.name),
        Direction::Output => Event::output(&action.name),
    };
    Event { args: named_values(model, &action.parameters, &message.arguments), ..bare }
}

/// One event for each input and output, or one for a step with neither. The first is pinned.
pub fn step_events(model: &Model, step: &Step) -> Vec<Event> {
    let mut events: Vec<Event> = step.messages.iter().map(|message| message_event(model, message)).collect();
    if events.is_empty() {
        events.push(Event::default());
    }
    for event in &mut events {
        event.time = step.timing.at;
    }
    pin(&mut events[0], model, step);
    events
}

fn pin(event: &mut Event, model: &Model, step: &Step) {
    for part in &step.choice {
        let edge = &model.edges[part.edge];
        event.edges.push(edge.name.clone());
        event.select.push(named_values(model, edge.selects(), &part.values[edge.argument_count..]));
    }
    if event.select.iter().all(Map::is_empty) {
        event.select.clear();
    }
}

pub fn test_events<'a>(model: &'a Model, name: &'a str, steps: &'a [Step]) -> impl Iterator<Item = Event> + 'a {
    let only_line = steps.is_empty().then(Event::end);
    let events = steps.iter().flat_map(|step| step_events(model, step)).chain(only_line);
    events.map(move |event| event.in_test(name))
}
