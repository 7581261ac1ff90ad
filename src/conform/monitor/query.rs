//! What a trace tells about the next step, in the forms that the stepper and the animator take.

use crate::engines::animation::StepFilter;
use crate::formats::trace::observation::{Pin, Seen};
use crate::model::lang::program::ActionId;
use crate::model::{Edge, EdgeId, Model};
use crate::semantics::step::{self, Part, Step};
use crate::semantics::stepper::Pattern;

/// The first message that a step must have.
#[derive(Clone, Copy)]
pub enum Opening<'o> {
    Nothing,
    /// With its arguments, as far as they are known.
    Input(ActionId, &'o [Option<i64>]),
    Output(ActionId),
    AnyOutput,
}

#[derive(Clone, Copy)]
pub struct StepQuery<'o> {
    pub opening: Opening<'o>,
    /// The step's edges, if the trace names them.
    pub pins: Option<&'o [Pin]>,
}

impl<'o> StepQuery<'o> {
    pub const SILENT_STEP: Self = StepQuery { opening: Opening::Nothing, pins: None };
    pub const ANY_OUTPUT: Self = StepQuery { opening: Opening::AnyOutput, pins: None };

    pub fn input(self) -> Option<(ActionId, &'o [Option<i64>])> {
        if let Opening::Input(action, values) = self.opening { Some((action, values)) } else { None }
    }

    /// Whether every step that needs no input is a candidate.
    pub fn is_any_own_step(self) -> bool {
        self.input().is_none() && self.pins.is_none()
    }

    /// `first` is the action of a step's first message, if it has any.
    pub fn opens_with(self, first: Option<ActionId>) -> bool {
        match self.opening {
            Opening::Nothing => first.is_none(),
            Opening::Input(action, _) | Opening::Output(action) => first == Some(action),
            Opening::AnyOutput => first.is_some(),
        }
    }

    pub fn fits_opening(self, step: &Step) -> bool {
        self.opens_with(step.messages.first().map(|message| message.action))
    }

    pub fn fits_pins(self, choice: &[Part]) -> bool {
        self.pins.is_none_or(|pins| choice.iter().map(|part| part.edge).eq(pins.iter().map(|pin| pin.edge)))
    }

    /// Whether `choice` has the wanted input, or none where none is wanted.
    pub fn fits_input(self, model: &Model, choice: &[Part]) -> bool {
        match (step::input(model, choice), self.input()) {
            (Some(taken), Some((action, known))) => {
                let agrees = |(value, known): (&i64, &Option<i64>)| known.is_none_or(|known| known == *value);
                taken.action == action && taken.arguments.iter().zip(known).all(agrees)
            }
            (taken, wanted) => taken.is_none() && wanted.is_none(),
        }
    }

    /// What the trace knows of the values of an edge; `None` if the edge is no part of a wanted step.
    pub fn pattern(self, id: EdgeId, edge: &Edge) -> Option<Pattern> {
        let pin = match self.pins {
            Some(pins) => Some(pins.iter().find(|pin| pin.edge == id)?),
            None => None,
        };
        let mut pattern = match (edge.input, self.input()) {
            (Some(own), Some((action, values))) if own == action => Pattern::from_slice(values),
            (Some(_), _) => return None,
            // An edge that acts alone and has no input cannot be part of a step that has one.
            (None, Some(_)) if edge.sync.is_none() => return None,
            (None, _) => Pattern::new(),
        };
        for position in 0..edge.selects().len() {
            pattern.push(match pin.map(|pin| &pin.selects[position]) {
                Some(Seen::Value(value)) => Some(*value),
                Some(Seen::Foreign) => return None,
                _ => None,
            });
        }
        Some(pattern)
    }

    /// How many valuations of the edge the trace leaves open.
    pub fn open_valuations(self, model: &Model, edge: EdgeId) -> u64 {
        let Some(pattern) = self.pattern(edge, &model.edges[edge]) else { return 0 };
        let open = model.bound_types(edge).into_iter().zip(pattern).filter(|(_, known)| known.is_none());
        open.map(|(ty, _)| ty.count()).fold(1, u64::saturating_mul)
    }

    /// `None` if a pin selects a value that its type lacks, which no step does.
    pub fn step_filter(self, model: &Model) -> Option<StepFilter> {
        let mut values = Vec::new();
        if let Some((action, known)) = self.input() {
            for (&cell, value) in model.program().actions[action].parameters.iter().zip(known) {
                values.extend(value.map(|value| (cell, value)));
            }
        }
        for pin in self.pins.unwrap_or_default() {
            for (&cell, seen) in model.edges[pin.edge].selects().iter().zip(&pin.selects) {
                match seen {
                    Seen::Value(value) => values.push((cell, *value)),
                    Seen::Foreign => return None,
                    Seen::Unknown | Seen::Name(_) => {}
                }
            }
        }
        Some(StepFilter {
            input: Some(self.input().map(|(action, _)| action)),
            edges: self.pins.map(|pins| pins.iter().map(|pin| pin.edge).collect()),
            values,
        })
    }
}
