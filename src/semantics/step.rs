//! One step of a model.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::clocks::{Constraints, Demand, Reset, Timing};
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
    /// Set only on a step's first part, and only in a model with clocks.
    pub variant: Option<Arc<Variant>>,
}

/// Which of the steps with the same edges and values is meant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// Set where the model itself makes several steps of them.
    pub clock_guard: Option<Constraints>,
    pub demand: Demand,
}

impl Part {
    #[inline]
    pub fn new(edge: EdgeId, values: Values) -> Self {
        Part { edge, values, variant: None }
    }

    pub fn clock_guard(&self) -> Option<&Constraints> {
        self.variant.as_ref()?.clock_guard.as_ref()
    }

    pub fn set_clock_guard(&mut self, clock_guard: Constraints) {
        Arc::make_mut(self.variant.get_or_insert_default()).clock_guard = Some(clock_guard);
    }

    pub fn demand(&self) -> Option<&Demand> {
        Some(&self.variant.as_ref()?.demand).filter(|demand| **demand != Demand::default())
    }

    pub fn set_demand(&mut self, demand: Demand) {
        let variant = Variant { clock_guard: self.clock_guard().cloned(), demand };
        self.variant = (variant != Variant::default()).then(|| variant.into());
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

impl Step {
    /// The step in which nothing happens in `state` until `guard` holds. The model must have an edge for that.
    pub fn wait(model: &Model, state: &[u64], guard: Constraints) -> Step {
        let choice = [Part::new(model.wait.expect("a model has the edge if a criterion waits"), Values::new())].into();
        let (messages, effects, timing) = Default::default();
        let step = Step { choice, messages, effects, target: state.into(), timing, fault: None };
        step.demanding(Demand { guard, ..Demand::default() })
    }

    pub fn demanding(mut self, demand: Demand) -> Step {
        self.choice[0].set_demand(demand);
        self
    }

    /// The model's clock guard and resets, and those of the step's demand.
    #[inline]
    pub fn whole_timing(&self) -> Cow<'_, Timing> {
        let mut timing = Cow::Borrowed(&self.timing);
        if let Some(demand) = self.choice.first().and_then(Part::demand) {
            timing.to_mut().guard.extend(&demand.guard);
            timing.to_mut().resets.extend(demand.resets.iter().copied().map(Reset::to_zero));
        }
        timing
    }
}

/// Whether `choice` is that of a [`Step::wait`].
#[inline]
pub fn is_wait(model: &Model, choice: &[Part]) -> bool {
    model.wait.is_some_and(|wait| choice[0].edge == wait)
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
