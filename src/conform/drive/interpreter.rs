//! Compares one test's plan with what the system does, and translates the suite's opaque names into the system's own.

use serde_json::Value;

use crate::base::Map;
use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::formats::trace::spelling::{self, LetterCase};
use crate::formats::trace::values;
use crate::formats::trace::write::Event;
use crate::model::Model;
use crate::model::lang::program::Cell;

pub struct Interpreter<'m> {
    model: &'m Model,
    /// The system's name for each of the suite's opaque names that has appeared in an output.
    names: Map<String, Value>,
}

impl<'m> Interpreter<'m> {
    pub fn new(model: &'m Model) -> Self {
        Interpreter { model, names: Map::default() }
    }

    /// How the outputs `heard` differ from those `expected`, if they do.
    pub fn deviation(&mut self, expected: &[&Observation], heard: &[Event]) -> Option<String> {
        let agreeing = expected.iter().zip(heard).take_while(|(planned, output)| self.fits(planned, output)).count();
        if agreeing == expected.len().max(heard.len()) {
            return None;
        }
        let planned = expected.get(agreeing).map_or("an input", |planned| planned.text.trim_end_matches('!'));
        let chosen = heard.get(agreeing).map_or("silence".to_owned(), Event::formatted);
        Some(format!("the system chose {chosen}, which the model allows, where the test planned {planned}"))
    }

    fn fits(&mut self, planned: &Observation, output: &Event) -> bool {
        let Sign::Message { action: Some(action), arguments, .. } = &planned.sign else { return false };
        let model = self.model;
        let action = &model.program().actions[*action];
        let is_the_action = |name: &str| spelling::is_same(name, &action.name, LetterCase::Matters);

        let mut parameters = action.parameters.iter().map(|&cell| &model.cells()[cell]).zip(arguments);
        output.output.as_deref().is_some_and(is_the_action)
            && parameters.all(|(parameter, planned)| self.argument_fits(parameter, planned, output))
    }

    /// Any opaque name fits, and is remembered. The monitor judges whether the system uses its names consistently.
    fn argument_fits(&mut self, parameter: &Cell, planned: &Seen, output: &Event) -> bool {
        let Some(given) = output.args.get(&parameter.name) else { return *planned != Seen::Foreign };
        let suites_name = match planned {
            Seen::Name(name) => name.to_string(),
            Seen::Value(slot) if parameter.ty.as_opaque().is_some() => parameter.ty.format(*slot),
            Seen::Value(value) => return values::from_json(&parameter.ty, given, LetterCase::Matters) == Some(*value),
            Seen::Unknown => return true,
            Seen::Foreign => return false,
        };
        self.names.insert(suites_name, given.clone());
        true
    }

    /// The event to send for a planned input, or the reason to give up.
    pub fn input(&self, planned: &Observation) -> Result<Event, String> {
        let refusal = || format!("the suite's input {} is not one of the model's", planned.text);
        let Sign::Message { action: Some(action), arguments, .. } = &planned.sign else { return Err(refusal()) };
        let action = &self.model.program().actions[*action];

        let mut event = Event::input(&action.name);
        for (&cell, seen) in action.parameters.iter().zip(arguments) {
            let parameter = &self.model.cells()[cell];
            let value = match seen {
                Seen::Unknown => continue,
                Seen::Foreign => return Err(refusal()),
                Seen::Value(value) => values::to_json(&parameter.ty, *value),
                Seen::Name(name) => Value::from(&**name),
            };
            event = event.arg(&parameter.name, self.translated(parameter, value));
        }
        Ok(event)
    }

    fn translated(&self, parameter: &Cell, value: Value) -> Value {
        let name = value.as_str().filter(|_| parameter.ty.as_opaque().is_some());
        name.and_then(|name| self.names.get(name)).cloned().unwrap_or(value)
    }
}
