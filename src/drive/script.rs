//! Plays the tests of a suite.

use std::io::Read;
use std::rc::Rc;

use serde_json::Value;

use super::session::Session;
use crate::base::error::{Error, Result};
use crate::base::{Map, files};
use crate::lang::program::Direction;
use crate::model::Model;
use crate::trace::decoder::Decoder;
use crate::trace::lines::{Line, Splitter};
use crate::trace::observation::{Observation, Resolver, Seen, Sign};
use crate::trace::settings::LogSettings;
use crate::trace::values;
use crate::trace::write::Event;

pub struct Script {
    pub name: String,
    pub observations: Vec<Rc<Observation>>,
    origin: Option<i128>,
}

impl Script {
    /// Its inputs and outputs.
    pub fn messages(&self) -> impl Iterator<Item = Rc<Observation>> {
        self.observations.iter().filter(|observation| observation.direction().is_some()).cloned()
    }
}

pub fn read(model: &Model, mut bytes: impl Read, file: &str, settings: &LogSettings) -> Result<Vec<Script>> {
    let (mut decoder, mut resolver) =
        (Decoder::new(file, settings), Resolver::new(model, settings, Default::default()));
    let mut scripts: Vec<Script> = Vec::new();
    let (mut open, mut current): (Map<String, usize>, Option<String>) = (Map::default(), None);
    let mut take = |line: Line| {
        let Some(record) = decoder.decode(line)? else { return Ok(()) };
        current = record.test.as_deref().map(String::from).or(current.take());
        if record.is_event() || (record.end && record.test.is_some()) {
            let name = current.get_or_insert_with(|| format!("t{}", scripts.len() + 1));
            let position = *open.entry(name.clone()).or_insert_with(|| {
                scripts.push(Script { name: name.clone(), observations: Vec::new(), origin: None });
                scripts.len() - 1
            });
            let (script, observations) = (&mut scripts[position], resolver.resolve(&record, line)?);
            script
                .observations
                .extend(resolver.stamp(observations, &record, line, &mut script.origin)?.iter().cloned());
        }
        if let Some(name) = current.take_if(|_| record.end || record.reset) {
            open.remove(&name);
        }
        Ok(())
    };
    let mut text = Vec::new();
    bytes.read_to_end(&mut text).map_err(|cause| files::cannot("read", file.as_ref(), cause))?;
    let mut splitter = Splitter::default();
    splitter.feed(file, &text, &mut take)?;
    splitter.finish(file, &mut take)?;
    if scripts.is_empty() {
        Err(Error::new(format!("{file}:1:1: cannot use this suite: it holds no test")))
    } else {
        Ok(scripts)
    }
}

pub fn play_all(session: &mut Session, scripts: &[Script]) -> Result<()> {
    let model = session.monitor.engine().semantics.model.clone();
    for script in scripts {
        Player::new(&model).play(session, script)?;
    }
    session.end()
}

pub struct Player<'m> {
    model: &'m Model,
    /// For each opaque name of the suite that the system has chosen itself, the system's.
    names: Map<String, Value>,
}

impl<'m> Player<'m> {
    pub fn new(model: &'m Model) -> Self {
        Player { model, names: Map::default() }
    }

    fn play(&mut self, session: &mut Session, script: &Script) -> Result<()> {
        let mut outputs = session.begin(&script.name)?;
        let planned: Vec<_> = script.messages().collect();
        let mut rest = &planned[..];
        while session.ruling().is_none() {
            let expected;
            (expected, rest) =
                rest.split_at(rest.iter().take_while(|planned| planned.direction() == Some(Direction::Output)).count());
            // What the system says after the test's last line is judged, but the test had no plan for it.
            let heard = if rest.is_empty() { &outputs[..expected.len().min(outputs.len())] } else { &outputs[..] };
            if let Some(reason) = self.deviation(expected, heard) {
                session.give_up(reason);
                break;
            }
            let Some((input, later)) = rest.split_first() else { break };
            match self.event(input) {
                Some(event) => outputs = session.send(event)?,
                None => session.give_up(format!("the suite's input {} is not one of the model's", input.text)),
            }
            rest = later;
        }
        Ok(())
    }

    pub fn deviation(&mut self, expected: &[Rc<Observation>], heard: &[Event]) -> Option<String> {
        let agreeing = expected.iter().zip(heard).take_while(|(planned, output)| self.fits(planned, output)).count();
        let planned = expected.get(agreeing).map_or("an input", |planned| planned.text.trim_end_matches('!'));
        let chosen = heard.get(agreeing).map_or("silence".to_owned(), Event::spelled);
        (agreeing < expected.len().max(heard.len()))
            .then(|| format!("the system chose {chosen}, which the model allows, where the test planned {planned}"))
    }

    fn fits(&mut self, planned: &Observation, output: &Event) -> bool {
        let Sign::Message { action: Some(action), arguments, .. } = &planned.sign else { return false };
        let action = &self.model.program().actions[*action];
        let mut parameters = action.parameters.iter().map(|&cell| &self.model.cells()[cell]).zip(arguments);
        output.output.as_deref() == Some(&action.name)
            && parameters.all(|(parameter, seen)| match (seen, output.args.get(&parameter.name)) {
                (Seen::Name(name), Some(given)) => self.learn(name.to_string(), given),
                (Seen::Value(slot), Some(given)) if parameter.ty.as_opaque().is_some() => {
                    self.learn(parameter.ty.spell(*slot), given)
                }
                (Seen::Value(value), Some(given)) => values::from_json(&parameter.ty, given, false) == Some(*value),
                (seen, _) => *seen != Seen::Foreign,
            })
    }

    /// Whether the system uses its names consistently is for the monitor to judge.
    fn learn(&mut self, ours: String, theirs: &Value) -> bool {
        self.names.insert(ours, theirs.clone());
        true
    }

    pub fn event(&self, input: &Observation) -> Option<Event> {
        let Sign::Message { action, arguments, .. } = &input.sign else { return None };
        let action = &self.model.program().actions[(*action)?];
        let mut event = Event::input(&action.name);
        for (&cell, seen) in action.parameters.iter().zip(arguments) {
            let parameter = &self.model.cells()[cell];
            let value = match seen {
                Seen::Unknown => continue,
                Seen::Foreign => return None,
                Seen::Value(value) => values::to_json(&parameter.ty, *value),
                Seen::Name(name) => Value::from(&**name),
            };
            let systems_own =
                value.as_str().filter(|_| parameter.ty.as_opaque().is_some()).and_then(|name| self.names.get(name));
            event.args.insert(parameter.name.clone(), systems_own.cloned().unwrap_or(value));
        }
        Some(event)
    }
}
