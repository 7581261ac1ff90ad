//! One step of a model.

use std::sync::Arc;

use smallvec::SmallVec;

use super::clocks::{Constraints, Timing};
use super::effects::Effect;
use super::layout::State;
use crate::base::error::Error;
use crate::model::lang::program::ActionId;
use crate::model::{EdgeId, Model};

pub type Values = SmallVec<[i64; 2]>;

/// One process's part in a step: an edge, with a value for each of its arguments and `select`s.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub edge: EdgeId,
    pub values: Values,
    /// Set on a step's first part where the same edges and values make several steps: it names the one that is meant.
    pub clock_guard: Option<Arc<Constraints>>,
}

impl Part {
    #[inline]
    pub fn new(edge: EdgeId, values: Values) -> Self {
        Part { edge, values, clock_guard: None }
    }
}

/// Identifies a step from a given state by its parts, the sender first. A path is a list of these.
pub type Choice = SmallVec<[Part; 1]>;

/// An input or an output with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Message {
    pub action: ActionId,
    pub arguments: Values,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub choice: Choice,
    /// The input, if there is one, and then the outputs.
    pub messages: SmallVec<[Message; 2]>,
    pub effects: Vec<Effect>,
    pub target: State,
    pub timing: Timing,
    /// In a model with clocks, a step whose update faults is an error only if the clocks allow it.
    pub fault: Option<Error>,
}

/// What a step adds to a test's length: 0 if all of its edges are hidden, otherwise 1.
pub fn cost(model: &Model, choice: &[Part]) -> u32 {
    u32::from(choice.iter().any(|part| !model.edges[part.edge].hidden))
}

pub fn has_input(model: &Model, choice: &[Part]) -> bool {
    choice.iter().any(|part| model.edges[part.edge].input.is_some())
}

pub fn input(model: &Model, choice: &[Part]) -> Option<Message> {
    choice.iter().find_map(|part| {
        let edge = &model.edges[part.edge];
        Some(Message { action: edge.input?, arguments: part.values[..edge.argument_count].into() })
    })
}

/// The edges with their selected values: `swap_to_next[next=3] + Gate.open`.
pub fn format_edges(model: &Model, choice: &[Part]) -> String {
    choice.iter().map(|part| format_part(model, part)).collect::<Vec<_>>().join(" + ")
}

fn format_part(model: &Model, part: &Part) -> String {
    let edge = &model.edges[part.edge];
    let named = model.program().format_wholes(edge.selects(), &part.values[edge.argument_count..]);
    let selected = Vec::from_iter(named.into_iter().map(|(name, text)| format!("{name}={text}")));
    if selected.is_empty() { edge.name.clone() } else { format!("{}[{}]", edge.name, selected.join(", ")) }
}

/// The edges, and the input if there is one: `pay, on money(2)`.
pub fn format_choice(model: &Model, choice: &[Part]) -> String {
    match input(model, choice) {
        Some(input) => {
            format!("{}, on {}", format_edges(model, choice), model.format_action(input.action, &input.arguments))
        }
        None => format_edges(model, choice),
    }
}
