//! Turns an implementation's outputs into events.

use serde::Serialize;
use serde_json::Value;

use super::implementation::action;
use crate::base::error::Result;
use crate::conform::drive::system;
use crate::formats::trace::write::Event;
use crate::model::Model;
use crate::model::lang::program::Direction;
use crate::model::lang::types::{Origin, Type};

/// A value of another type than its parameter's gives an output that no model has, so that the test fails and shows it. The
/// monitor alone would read it as a log's: `"2"` as a number, and `null` as a value that nobody has written down.
pub fn event(model: &Model, output: &impl Serialize) -> Result<Event> {
    let variant = serde_json::to_value(output).map_err(|cause| format!("an output cannot be serialised: {cause}"));
    let (name, args) = variant.and_then(action).map_err(system::error)?;
    let program = model.program();
    let known = program.action_named(Direction::Output, &name);
    for parameter in known.iter().flat_map(|&known| program.wholes(&program.actions[known].parameters)) {
        if let Some(value) = args.get(parameter.name).filter(|value| !has_type(value, parameter.ty)) {
            return Ok(Event::output(&format!("{name} with {}={value} (of the wrong type)", parameter.name)));
        }
    }
    Ok(Event { args, ..Event::output(&name) })
}

/// Ranges, lengths and missing fields are left to the monitor.
fn has_type(value: &Value, ty: &Type) -> bool {
    match ty {
        Type::Optional(inner) => value.is_null() || has_type(value, inner),
        Type::Bool => value.is_boolean(),
        Type::Enum(list) if list.origin == Origin::Opaque => !value.is_null(),
        Type::Enum(list) if list.origin != Origin::Numbers => value.as_str().is_some_and(|text| text == text.trim()),
        Type::List { element, .. } | Type::Array { element, .. } | Type::Set(element) | Type::WideSet(element) => {
            value.as_array().is_some_and(|items| items.iter().all(|item| has_type(item, element)))
        }
        Type::Struct(fields) => {
            value.is_object() && fields.iter().all(|(name, ty)| value.get(name).is_none_or(|own| has_type(own, ty)))
        }
        _ => value.is_number(),
    }
}
