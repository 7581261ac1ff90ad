//! What a stored input means to the model as it is now.

use serde_json::{Map, Value};

use super::difference::action_of;
use crate::base::{OrderedSet, Set};
use crate::conform::monitor::Monitor;
use crate::formats::trace::observation::{Observation, Sign};
use crate::formats::trace::stored::{Planned, StoredTest, argument_called};
use crate::formats::trace::write::{self, Event};
use crate::model::Model;
use crate::model::lang::program::{ActionId, Direction};
use crate::semantics::step::Message;

pub struct WantedInput {
    /// The inputs that it may be, each with its values. A value is `None` if the parameter is new, or if its type has
    /// lost the stored value.
    pub meanings: Vec<(ActionId, Vec<Option<i64>>)>,
    /// Whether the model has lost both the input and its edge. It may then be any input that is new.
    pub is_guess: bool,
}

/// The model's inputs that no line of the `suite` has.
pub fn new_inputs(model: &Model, suite: &[StoredTest]) -> Vec<ActionId> {
    let stored: Set<ActionId> =
        suite.iter().flat_map(StoredTest::planned).filter_map(|planned| action_of(planned.observation)).collect();
    let inputs: OrderedSet<ActionId> = model.edges.iter().filter_map(|edge| edge.input).collect();
    inputs.into_iter().filter(|input| !stored.contains(input)).collect()
}

/// `None` unless `planned` is an input. An input that the model lacks has been renamed if its edge still takes one. In
/// a drawn model, though, one name serves both the input and the edge, so it may also be one of the `new_inputs`.
pub fn wanted(monitor: &mut Monitor, planned: Planned, new_inputs: &[ActionId]) -> Option<WantedInput> {
    let (model, _) = monitor.model_and_settings();
    let Sign::Message { direction: Direction::Input, action, .. } = planned.observation.sign else { return None };
    let of_its_edge = || planned.observation.pins.iter().flatten().find_map(|pin| model.edges[pin.edge].input);
    let known = action.or_else(of_its_edge);
    let is_guess = known.is_none() && planned.observation.pins.as_ref().is_some_and(Vec::is_empty);
    let actions = if is_guess { new_inputs } else { known.as_slice() };
    let meanings = actions.iter().map(|&action| (action, values(monitor, planned, action))).collect();
    Some(WantedInput { meanings, is_guess })
}

fn values(monitor: &mut Monitor, Planned { line, observation, .. }: Planned, action: ActionId) -> Vec<Option<i64>> {
    let (model, _) = monitor.model_and_settings();
    let own = known_values(model, action, observation);
    if !own.contains(&None) || line.args.is_empty() {
        return own;
    }
    // A value that cannot be read under its new name is as good as none.
    let Ok(Some(renamed)) = monitor.preview(&under_declared_names(model, action, &line.args)) else { return own };
    own.iter().zip(known_values(model, action, &renamed)).map(|(own, other)| own.or(other)).collect()
}

fn known_values(model: &Model, action: ActionId, observation: &Observation) -> Vec<Option<i64>> {
    let arguments = if let Sign::Message { arguments, .. } = &observation.sign { &arguments[..] } else { &[] };
    let types = model.program().types_of(&model.program().actions[action].parameters);
    types.into_iter().enumerate().map(|(position, ty)| arguments.get(position)?.planned_value(ty)).collect()
}

/// The input with the `stored` arguments. If as many of their names are gone as the action has new ones, those have
/// been renamed, in order.
fn under_declared_names(model: &Model, action: ActionId, stored: &Map<String, Value>) -> Event {
    let types = model.program().types_of(&model.program().actions[action].parameters);
    let arguments = types.into_iter().map(|ty| ty.default_value()).collect();
    let declared = write::message_event(model, &Message { action, arguments });

    let (mut args, mut surplus) = (Map::new(), Vec::new());
    for (given, value) in stored {
        match argument_called(&declared.args, given) {
            Some((name, _)) => _ = args.insert(name.clone(), value.clone()),
            None => surplus.push(value.clone()),
        }
    }
    let new_names = Vec::from_iter(declared.args.keys().filter(|name| !args.contains_key(*name)).cloned());
    if new_names.len() == surplus.len() {
        args.extend(new_names.into_iter().zip(surplus));
    }
    Event { args, ..declared }
}
