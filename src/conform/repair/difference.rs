//! What it costs to write a step in place of stored lines. Only the order of the costs matters: a renamed edge is less
//! than another output, and that is less than a line more or fewer.

use super::candidates::selected;
use crate::base::Set;
use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::formats::trace::stored::{Planned, StoredLine};
use crate::model::Model;
use crate::model::lang::program::{ActionId, Direction};
use crate::semantics::step::{Message, Part, Step};

pub type Cost = u64;

const OTHER_SELECTION: Cost = 5;
const OTHER_ARGUMENTS: Cost = 10;
/// An edge that the suite has never named may be a renamed one. Up to as much again is added as the names differ more.
const NEW_EDGE: Cost = 10;
const OTHER_ACTION: Cost = 15;
pub const NEW_LINE: Cost = 30;
const OTHER_EDGE: Cost = 35;
/// This is more than any edit, so that a test which awaited an output gets the one that the model now gives.
const LOST_OUTPUT: Cost = 70;

/// For each line of a step, the position of the stored observation that it replaces.
pub type Origins = Vec<Option<usize>>;

pub struct Match {
    pub origins: Origins,
    pub cost: Cost,
    /// The position of the first stored observation that is left.
    pub next: usize,
}

pub fn of_losing(planned: Planned) -> Cost {
    if planned.observation.direction().is_some() { LOST_OUTPUT } else { NEW_LINE }
}

pub fn of_adding(step: &Step) -> Cost {
    NEW_LINE * step.messages.len().max(1) as Cost
}

/// Puts `step` in place of `planned[first]`, and its further outputs in place of those that follow.
pub fn matched(model: &Model, named_edges: &Set<&str>, step: &Step, planned: &[Planned], first: usize) -> Match {
    let head = planned[first];
    let mut cost = of_message(model, head.observation, step.messages.first());
    if head.part == 0 && !head.line.edges.is_empty() {
        cost += of_pins(model, named_edges, head.line, &step.choice);
    }

    let (mut origins, mut next) = (vec![Some(first)], first + 1);
    for (position, message) in step.messages.iter().enumerate().skip(1) {
        let origin = origin_of(&step.messages[position..], &planned[next..]).map(|skipped| next + skipped);
        cost += origin.map_or(NEW_LINE, |origin| {
            let skipped: Cost = planned[next..origin].iter().copied().map(of_losing).sum();
            skipped + of_message(model, planned[origin].observation, Some(message))
        });
        next = origin.map_or(next, |origin| origin + 1);
        origins.push(origin);
    }
    Match { origins, cost, next }
}

/// Which of the `rest` of the stored observations the first of a step's remaining `outputs` replaces.
fn origin_of(outputs: &[Message], rest: &[Planned]) -> Option<usize> {
    /// A step may have very many outputs, so only this many are compared with each.
    const LOOKAHEAD: usize = 16;
    let is_output = |planned: &Planned| planned.observation.direction() == Some(Direction::Output);
    let continues_the_step = |planned: &&Planned| is_output(planned) && planned.observation.pins.is_none();
    let has = |planned: &Planned, output: &Message| action_of(planned.observation) == Some(output.action);

    let next = rest.first().filter(|next| is_output(next))?;
    let mut of_the_step = rest.iter().take(LOOKAHEAD).take_while(continues_the_step);
    if has(next, &outputs[0]) {
        Some(0)
    } else if outputs.iter().take(LOOKAHEAD).any(|later| has(next, later)) {
        None
    } else {
        of_the_step.position(|planned| has(planned, &outputs[0])).or(continues_the_step(&next).then_some(0))
    }
}

pub fn action_of(observation: &Observation) -> Option<ActionId> {
    if let Sign::Message { action, .. } = observation.sign { action } else { None }
}

/// `message` is `None` for a silent step.
pub fn has_action(stored: &Observation, message: Option<&Message>) -> bool {
    message.map_or(stored.direction().is_none(), |message| action_of(stored) == Some(message.action))
}

/// Whether `stored`, which has the action of `message`, has its arguments too.
pub fn has_arguments(model: &Model, stored: &Observation, message: Option<&Message>) -> bool {
    let (Sign::Message { arguments, .. }, Some(message)) = (&stored.sign, message) else { return true };
    let types = model.program().types_of(&model.program().actions[message.action].parameters);
    let stored = arguments.iter().zip(types).map(|(seen, ty)| Seen::planned_value(seen, ty));
    stored.eq(message.arguments.iter().copied().map(Some))
}

fn of_message(model: &Model, stored: &Observation, message: Option<&Message>) -> Cost {
    if stored.direction().is_some() && message.is_none() {
        LOST_OUTPUT
    } else if !has_action(stored, message) {
        OTHER_ACTION
    } else if !has_arguments(model, stored, message) {
        OTHER_ARGUMENTS
    } else {
        0
    }
}

fn of_pins(model: &Model, named_edges: &Set<&str>, line: &StoredLine, choice: &[Part]) -> Cost {
    let names = || choice.iter().map(|part| model.edges[part.edge].name.as_str());
    let is_stored = |name: &str| line.edges.iter().any(|stored| stored == name);
    let of_edges = if names().eq(&line.edges) {
        0
    } else if names().all(|name| is_stored(name) || !named_edges.contains(name)) {
        let likeness = strsim::normalized_levenshtein(&line.edges.concat(), &String::from_iter(names()));
        2 * NEW_EDGE - (likeness * NEW_EDGE as f64) as Cost
    } else {
        OTHER_EDGE
    };

    let selects_as_stored = |Part { edge: id, values, .. }: &Part| {
        let mut pairs = selected(model, line, *id).into_iter().zip(&values[model.edges[*id].argument_count..]);
        pairs.all(|(stored, &value)| stored.is_none_or(|stored| stored == value))
    };
    of_edges + if choice.iter().all(selects_as_stored) { 0 } else { OTHER_SELECTION }
}
