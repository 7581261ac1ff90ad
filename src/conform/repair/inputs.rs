//! What a stored input means to the model as it is now.

use serde_json::{Map, Value};

use crate::conform::monitor::Monitor;
use crate::formats::trace::observation::{Observation, Sign};
use crate::formats::trace::stored::{Planned, argument_called};
use crate::formats::trace::write::{self, Event};
use crate::model::Model;
use crate::model::lang::program::{ActionId, Direction};
use crate::semantics::step::Message;

pub struct WantedInput {
    /// `None` if the model has lost it.
    pub action: Option<ActionId>,
    /// `None` for a parameter that is new, or whose type has lost the stored value.
    pub values: Vec<Option<i64>>,
}

/// `None` unless `planned` is an input. An input that the model lacks has been renamed if its edge still takes one.
pub fn wanted(monitor: &mut Monitor, Planned { line, observation, .. }: Planned) -> Option<WantedInput> {
    let (model, _) = monitor.model_and_settings();
    let Sign::Message { direction: Direction::Input, action, .. } = observation.sign else { return None };
    let of_its_edge = || observation.pins.iter().flatten().find_map(|pin| model.edges[pin.edge].input);
    let Some(action) = action.or_else(of_its_edge) else {
        return Some(WantedInput { action: None, values: Vec::new() });
    };

    let mut values = known_values(model, action, observation);
    if values.contains(&None) && !line.args.is_empty() {
        let renamed = under_declared_names(model, action, &line.args);
        // A value that cannot be read under its new name is as good as none.
        if let Ok(Some(renamed)) = monitor.preview(&renamed) {
            values =
                values.iter().zip(known_values(model, action, &renamed)).map(|(own, other)| own.or(other)).collect();
        }
    }
    Some(WantedInput { action: Some(action), values })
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
