//! Holds records against a model: names become actions and edges, and JSON becomes values.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Map as Object, Value};
use wildmatch::WildMatch;

use super::lines::Line;
use super::observation::{Observation, Pin, Seen, Sign, Window};
use super::record::Record;
use super::settings::LogSettings;
use super::spelling::{self, LetterCase};
use super::stamps::TestClock;
use super::values;
use crate::base::error::Result;
use crate::base::ids::numbered;
use crate::base::json_file::cause_of;
use crate::base::{Map, shortened, suggest};
use crate::lang::program::{ActionId, Cell, CellId, Direction};
use crate::lang::types::Type;
use crate::model::{EdgeId, Model};
use crate::semantics::clocks::time::Time;

/// How many records are remembered, and the most bytes that one of them may have.
const MOST_KNOWN: usize = 4096;
const LONGEST_KNOWN: usize = 4096;
/// No UTF-8 text holds this byte.
const END_OF_FIELD: u8 = 0xFF;
/// The characters of an event that reports show.
const LONGEST_TEXT: usize = 200;

/// A record's input, output and silence, in that order.
pub type Observations = Rc<[Rc<Observation>]>;

type Arguments = Object<String, Value>;

pub struct Resolver<'a> {
    model: &'a Model,
    ignored: Vec<WildMatch>,
    edges: Map<&'a str, EdgeId>,
    /// Logs repeat themselves, so most records have been resolved before.
    known: Map<Box<[u8]>, Observations>,
    /// The record at hand, as a key of `known`.
    key: Vec<u8>,
    serial: u64,
    time_unit: Option<Duration>,
    tolerance: Time,
}

impl<'a> Resolver<'a> {
    pub fn new(model: &'a Model, settings: &LogSettings, tolerance: Time) -> Self {
        Resolver {
            model,
            ignored: settings.ignore.iter().map(|pattern| WildMatch::new(pattern)).collect(),
            edges: numbered(&model.edges).map(|(id, edge)| (edge.name.as_str(), id)).collect(),
            known: Map::default(),
            key: Vec::new(),
            serial: 0,
            time_unit: settings.time_unit,
            tolerance,
        }
    }

    #[inline]
    pub fn resolve(&mut self, record: &Record, line: Line) -> Result<Observations> {
        self.key.clear();
        for field in [&record.input, &record.output, &record.action, &record.args, &record.edges, &record.select] {
            self.key.extend_from_slice(field.as_deref().unwrap_or_default().as_bytes());
            self.key.push(END_OF_FIELD);
        }
        self.key.push(u8::from(record.quiet) | (record.case as u8) << 1);

        match self.known.get(&self.key[..]) {
            Some(known) => Ok(known.clone()),
            None => self.resolve_anew(record, line),
        }
    }

    fn resolve_anew(&mut self, record: &Record, line: Line) -> Result<Observations> {
        let reading = Reading { model: self.model, ignored: &self.ignored, edges: &self.edges, record, line };
        let mut observations = reading.observations()?;
        for observation in &mut observations {
            self.serial += 1;
            observation.serial = self.serial;
        }
        let observations: Observations = observations.into_iter().map(Rc::new).collect();

        if self.known.len() >= MOST_KNOWN {
            self.known.clear();
        }
        if self.key.len() <= LONGEST_KNOWN {
            self.known.insert(self.key[..].into(), observations.clone());
        }
        Ok(observations)
    }

    /// When the record's events happened, if it says so and the model has clocks.
    #[inline]
    pub fn window(&self, record: &Record, line: Line, clock: &mut TestClock) -> Result<Option<Window>> {
        let Some(text) = record.time.as_deref().filter(|_| self.model.is_timed()) else { return Ok(None) };
        let time = clock.read(text, self.time_unit).map_err(|cause| line.error_about(text, cause))?;
        Ok(Some(Window { time, tolerance: self.tolerance }))
    }
}

/// `observations` with their time.
#[inline]
pub fn stamped(observations: Observations, window: Option<Window>) -> Observations {
    if window.is_none() {
        return observations;
    }
    observations.iter().map(|timeless| Rc::new(Observation { window, ..Observation::clone(timeless) })).collect()
}

/// One record that is being resolved.
struct Reading<'r> {
    model: &'r Model,
    ignored: &'r [WildMatch],
    edges: &'r Map<&'r str, EdgeId>,
    record: &'r Record<'r>,
    line: Line<'r>,
}

impl Reading<'_> {
    fn observations(&self) -> Result<Vec<Observation>> {
        let record = self.record;
        let arguments: Arguments = self.parse(record.args.as_deref(), "`args` must be an object")?;
        let pins = self.pins()?;

        let mut observations = Vec::new();
        for (name, direction) in
            [(&record.input, Some(Direction::Input)), (&record.output, Some(Direction::Output)), (&record.action, None)]
        {
            let Some(name) = name.as_deref().filter(|name| !self.is_ignored(name)) else { continue };
            let direction = direction.map_or_else(|| self.direction_of(name), Ok)?;
            observations.push(self.message(direction, name, &arguments)?);
        }
        if observations.is_empty() && !pins.is_empty() {
            let names: Vec<&str> = pins.iter().map(|pin| self.model.edges[pin.edge].name.as_str()).collect();
            observations.push(Observation::new(Sign::Step, names.join(" + ")));
        }
        if record.quiet {
            observations.push(Observation::new(Sign::Quiet, "quiet".to_owned()));
        }

        if !pins.is_empty() {
            observations[0].pins = Some(pins);
        }
        Ok(observations)
    }

    fn is_ignored(&self, name: &str) -> bool {
        self.ignored.iter().any(|pattern| pattern.matches(name))
    }

    fn action(&self, direction: Direction, name: &str) -> Option<ActionId> {
        let program = self.model.program();
        program.action_named(direction, name.trim()).or_else(|| {
            let position = spelling::find(program.action_names(direction), name.trim(), self.record.case)?;
            program.action_named(direction, program.action_names(direction).nth(position)?)
        })
    }

    /// An action that the model lacks counts as an output: the system did what the model forbids.
    fn direction_of(&self, name: &str) -> Result<Direction> {
        if self.action(Direction::Input, name).is_none() {
            return Ok(Direction::Output);
        }
        if self.action(Direction::Output, name).is_some() {
            let message = format!("`{name}` is both an input and an output, so the log must say which");
            return Err(self.line.error_about(name, message));
        }
        Ok(Direction::Input)
    }

    fn message(&self, direction: Direction, name: &str, given: &Arguments) -> Result<Observation> {
        let action = self.action(direction, name);
        if action.is_none() {
            self.refuse_call(direction, name)?;
        }
        let parameters = action.map_or(&[][..], |action| &self.model.program().actions[action].parameters);
        let (arguments, spelled): (Vec<Seen>, Vec<String>) = self.values(parameters, given)?.into_iter().unzip();

        let text = shortened(&spelling::call(name, &spelled), LONGEST_TEXT) + direction.mark();
        Ok(Observation::new(Sign::Message { direction, action, arguments }, text))
    }

    /// `money(2)` is how reports write an event, so people type it too.
    fn refuse_call(&self, direction: Direction, name: &str) -> Result<()> {
        let called = name.split_once('(').and_then(|(head, _)| self.action(direction, head));
        let Some(&first) = called.and_then(|action| self.model.program().actions[action].parameters.first()) else {
            return Ok(());
        };
        let parameter = &self.model.cells()[first].name;
        let error = self.line.error_about(name, "arguments do not stand after the action's name");
        Err(error.help(format!("give `{parameter}` in `args`, or in a column of its own")))
    }

    /// What `given` says of each of `cells`, and how it spells that.
    fn values(&self, cells: &[CellId], given: &Arguments) -> Result<Vec<(Seen, String)>> {
        cells.iter().map(|&cell| self.value(&self.model.cells()[cell], given)).collect()
    }

    fn value(&self, Cell { name, ty, .. }: &Cell, given: &Arguments) -> Result<(Seen, String)> {
        let Some(json) = self.argument(name, given)?.filter(|json| !json.is_null()) else {
            return Ok((Seen::Unknown, "_".to_owned()));
        };

        let text = values::plain_text(json);
        if matches!(ty, Type::Int(_)) && json.is_string() && values::is_grouped(&text) {
            let message = format!("`{text}` may have thousands or decimals after its separator");
            return Err(self.line.error_about(&text, message).help("save numbers without separators"));
        }

        // A suite, which has pins, names slots, as it comes from the model. A log has the system's own names.
        let is_opaque = ty.as_opaque().is_some();
        let seen = match values::from_json(ty, json, self.record.case) {
            Some(value) if !is_opaque || self.record.edges.is_some() => Seen::Value(value),
            _ if is_opaque => Seen::Name(text.as_str().into()),
            _ => Seen::Foreign,
        };
        Ok((seen, text))
    }

    /// An argument that is left out is not checked, so one that is merely spelt otherwise would let any value pass.
    fn argument<'g>(&self, parameter: &str, given: &'g Arguments) -> Result<Option<&'g Value>> {
        if let Some(position) = spelling::find(given.keys().map(String::as_str), parameter, LetterCase::Ignored) {
            return Ok(given.values().nth(position));
        }
        let bare = spelling::bare(parameter);
        let is_alike = |key: &&String| spelling::bare(key) == bare || spelling::is_slip(key, parameter);
        let alike: Vec<&String> = given.keys().filter(is_alike).filter(|key| !self.is_parameter(key)).collect();
        match alike[..] {
            [] => Ok(None),
            [key] if spelling::bare(key) == bare => Ok(given.get(key)),
            [key, ..] => {
                let error = self.line.error_about(key, format!("unknown argument `{key}`"));
                Err(error.help(format!("did you mean `{parameter}`?")))
            }
        }
    }

    /// Of any action.
    fn is_parameter(&self, name: &str) -> bool {
        let program = self.model.program();
        let mut parameters = program.actions.iter().flat_map(|action| &action.parameters);
        parameters.any(|&cell| program.cells[cell].name.eq_ignore_ascii_case(name))
    }

    fn pins(&self) -> Result<Vec<Pin>> {
        let names: Vec<String> = self.parse(self.record.edges.as_deref(), "`edges` must be a list of names")?;
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let selects: Vec<Arguments> =
            self.parse(self.record.select.as_deref(), "`select` must be a list of objects")?;

        let mut pins = Vec::new();
        for (position, name) in names.iter().enumerate() {
            let edge = self.edge(name)?;
            let given = selects.get(position).cloned().unwrap_or_default();
            let values = self.values(self.model.edges[edge].selects(), &given)?;
            pins.push(Pin { edge, selects: values.into_iter().map(|(seen, _)| seen).collect() });
        }
        Ok(pins)
    }

    fn edge(&self, name: &str) -> Result<EdgeId> {
        let known = || self.model.edges.iter().map(|edge| edge.name.as_str());
        let spelt_otherwise = || spelling::find(known(), name, LetterCase::Matters).map(EdgeId::from);
        self.edges.get(name).copied().or_else(spelt_otherwise).ok_or_else(|| {
            let error = self.line.error_about(name, format!("the model has no edge `{name}`"));
            error.maybe_help(suggest::hint(name, known()))
        })
    }

    /// A field that is left out is empty. `rule` says what it must be.
    fn parse<T: serde::de::DeserializeOwned + Default>(&self, field: Option<&str>, rule: &str) -> Result<T> {
        let Some(text) = field else { return Ok(T::default()) };
        serde_json::from_str(text).map_err(|cause| self.line.error_about(text, format!("{rule}: {}", cause_of(&cause))))
    }
}
