//! Steps as the events of a trace.

use serde_json::{Map, Value};

pub use super::decode::rows::FORMULA_STARTS;
pub use super::event::Event;
use super::values;
use crate::model::Model;
use crate::model::lang::program::{CellId, Direction};
use crate::semantics::step::{Message, Step};

fn named_values(model: &Model, cells: &[CellId], values: &[i64]) -> Map<String, Value> {
    let cells = cells.iter().map(|&cell| &model.cells()[cell]);
    cells.zip(values).map(|(cell, &value)| (cell.name.clone(), values::to_json(&cell.ty, value))).collect()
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
