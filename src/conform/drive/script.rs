//! Plays the tests of a suite, for a model without clocks.

use serde_json::Value;

use super::follow::{self, Following};
use super::player::{Untimed, exchanges};
use super::session::Session;
use super::suite_file::Script;
use crate::base::Map;
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::conform::monitor::stale;
use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::formats::trace::spelling::{self, LetterCase};
use crate::formats::trace::values;
use crate::formats::trace::wholes::{self, Scalar};
use crate::formats::trace::write::Event;
use crate::model::Model;
use crate::model::lang::program::{Direction, Whole};
use crate::model::lang::types::Type;

/// Leaves the test open.
pub fn play(session: &mut Session, script: &Script, following: Following) -> Result<()> {
    let (exchanges, mut interpreter) = (exchanges(script), Interpreter::new(session.model));
    let opening = exchanges[0].course(&session.begin(&script.name)?, &mut interpreter);
    follow::play(&mut Untimed(session), script, &exchanges, opening, interpreter, following)
}

/// Sends the inputs of each test whatever the system answers, until the first failure or a limit, which it gives. That
/// suits the tests that detect faults, as they do so under all of the system's choices. Leaves the last test open.
pub fn send_inputs(session: &mut Session, scripts: &[Script], budget: &Budget) -> Result<Option<Cut>> {
    for script in scripts {
        if session.has_failure() {
            break;
        }
        let (mut interpreter, mut expected) = (Interpreter::new(session.model), Vec::new());
        let mut heard = session.begin(&script.name)?;
        for planned in script.messages() {
            if planned.direction() == Some(Direction::Output) {
                expected.push(planned);
                continue;
            } else if let Some(cut) = budget.cut(0) {
                return Ok(Some(cut));
            }
            // The comparison teaches the interpreter the system's opaque names.
            interpreter.agrees(&std::mem::take(&mut expected), &heard);
            match interpreter.input(planned) {
                Ok(input) if !session.is_over() && session.is_possible(&input)? => heard = session.send(input)?,
                _ => break,
            }
        }
    }
    Ok(None)
}

/// Compares one test's plan with what the system does, and translates the suite's opaque names into the system's own.
pub struct Interpreter<'m> {
    model: &'m Model,
    /// The system's name for each of the suite's opaque names that has appeared in an output.
    names: Map<String, Value>,
}

impl<'m> Interpreter<'m> {
    pub fn new(model: &'m Model) -> Self {
        Interpreter { model, names: Map::default() }
    }

    /// Whether the outputs `heard` are those `expected`. It learns names from all that are, up to the first that is not.
    pub fn agrees(&mut self, expected: &[&Observation], heard: &[Event]) -> bool {
        expected.iter().zip(heard).all(|(planned, output)| self.fits(planned, output)) && expected.len() == heard.len()
    }

    fn fits(&mut self, planned: &Observation, output: &Event) -> bool {
        let Sign::Message { action: Some(action), arguments, .. } = &planned.sign else { return false };
        let model = self.model;
        let action = &model.program().actions[*action];
        let is_the_action = |name: &str| spelling::is_same(name, &action.name, LetterCase::Matters);

        let mut parameters = model.program().wholes(&action.parameters);
        output.output.as_deref().is_some_and(is_the_action)
            && parameters.all(|parameter| self.argument_fits(&parameter, &arguments[parameter.at.clone()], output))
    }

    /// Any opaque name fits, and is remembered. The monitor judges whether the system uses its names consistently.
    fn argument_fits(&mut self, parameter: &Whole, planned: &[Seen], output: &Event) -> bool {
        let Some(given) = output.args.get(parameter.name) else { return planned[0] != Seen::Foreign };
        let Some(given) = wholes::from_json(parameter.ty, given, LetterCase::Matters) else {
            return planned[0] == Seen::Unknown;
        };
        planned.iter().zip(given).zip(parameter.ty.scalar_types()).all(|((planned, given), ty)| {
            let (suites_name, systems_name) = match (planned, given) {
                (Seen::Name(name), Scalar::Name(own)) => (name.to_string(), own),
                (Seen::Value(slot), Scalar::Name(own)) => (ty.format(*slot), own),
                (Seen::Value(value), Scalar::Value(own)) => return *value == own,
                _ => return *planned == Seen::Unknown,
            };
            self.names.insert(suites_name, systems_name);
            true
        })
    }

    /// The event to send for a planned input, or the reason to give up.
    pub fn input(&self, planned: &Observation) -> Result<Event, String> {
        let refusal = || format!("the suite's input {} is not one of the model's", planned.text);
        let Sign::Message { action: Some(action), arguments, .. } = &planned.sign else { return Err(refusal()) };
        if let Some(lack) = stale::missing_argument(self.model, planned) {
            return Err(format!("the test is stale, as {lack}; `obscov generate --update` gives it one"));
        }
        let action = &self.model.program().actions[*action];

        let mut event = Event::input(&action.name);
        let values =
            Vec::from_iter(arguments.iter().map(|seen| if let Seen::Value(value) = seen { *value } else { 0 }));
        let scalar = |at: usize, ty: &Type| match &arguments[at] {
            Seen::Name(name) => self.translated(ty, Value::from(&**name)),
            _ => self.translated(ty, values::to_json(ty, values[at])),
        };
        for Whole { name, ty, at, .. } in self.model.program().wholes(&action.parameters) {
            match arguments[at.start] {
                Seen::Unknown | Seen::Foreign => return Err(refusal()),
                _ => event = event.arg(name, wholes::to_json_with(ty, &values, at.start, &scalar)),
            }
        }
        Ok(event)
    }

    fn translated(&self, ty: &Type, value: Value) -> Value {
        let name = value.as_str().filter(|_| ty.as_opaque().is_some());
        name.and_then(|name| self.names.get(name)).cloned().unwrap_or(value)
    }
}
