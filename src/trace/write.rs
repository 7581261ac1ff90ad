//! Steps as the events of a trace.

use serde::Serialize;
use serde_json::{Map, Value};

use super::values;
use crate::lang::program::{CellId, Direction};
use crate::model::Model;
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
    pub(crate) fn spelled(&self) -> String {
        let name = self.input.as_deref().or(self.output.as_deref()).unwrap_or_default();
        let arguments: Vec<String> = self.args.values().map(values::plain_text).collect();
        if arguments.is_empty() { name.to_owned() } else { format!("{name}({})", arguments.join(", ")) }
    }

    /// The event as a line of JSON, without a line end.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("an event has only string keys")
    }
}

fn named_values(model: &Model, cells: &[CellId], values: &[i64]) -> Map<String, Value> {
    let cells = cells.iter().map(|&cell| &model.cells()[cell]);
    cells.zip(values).map(|(cell, &value)| (cell.name.clone(), values::to_json(&cell.ty, value))).collect()
}

pub fn message_event(model: &Model, message: &Message) -> Event {
    let action = &model.program().actions[message.action];
    let (name, args) = (Some(action.name.clone()), named_values(model, &action.parameters, &message.arguments));
    match action.direction {
        Direction::Input => Event { input: name, args, ..Event::default() },
        Direction::Output => Event { output: name, args, ..Event::default() },
    }
}

/// One event for each input and output, or one for a step with neither. The first is pinned.
pub fn step_events(model: &Model, step: &Step) -> Vec<Event> {
    let mut events: Vec<Event> = step.messages.iter().map(|message| message_event(model, message)).collect();
    if events.is_empty() {
        events.push(Event::default());
    }
    events.iter_mut().for_each(|event| event.time = step.timing.at);
    for part in &step.choice {
        let edge = &model.edges[part.edge];
        events[0].edges.push(edge.name.clone());
        events[0].select.push(named_values(model, edge.selects(), &part.values[edge.argument_count..]));
    }
    if events[0].select.iter().all(Map::is_empty) {
        events[0].select.clear();
    }
    events
}

pub fn test_events<'a>(model: &'a Model, name: &'a str, steps: &'a [Step]) -> impl Iterator<Item = Event> + 'a {
    let only_line = steps.is_empty().then(|| Event { end: true, ..Event::default() });
    let events = steps.iter().flat_map(|step| step_events(model, step)).chain(only_line);
    events.map(move |event| event.in_test(name))
}
