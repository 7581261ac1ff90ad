//! What a record says in a model's terms.

use std::rc::Rc;

use serde_json::{Map as Object, Value};
use wildmatch::WildMatch;

use super::lines::Line;
use super::record::Record;
use super::settings::LogSettings;
use super::stamps;
use super::{json, values};
use crate::base::error::Result;
use crate::base::{Map, suggest};
use crate::lang::program::{ActionId, CellId, Direction};
use crate::lang::types::Type;
use crate::model::{EdgeId, Model};
use crate::semantics::clocks::time::Time;

/// An argument as the trace shows it.
#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    Unknown,
    Value(i64),
    /// Of an `id[N]`.
    Name(Rc<str>),
    /// No value of the parameter's type.
    Foreign,
}

#[derive(Clone, Debug)]
pub enum Sign {
    /// `action` is `None` if the model has none of that name.
    Message {
        direction: Direction,
        action: Option<ActionId>,
        arguments: Vec<Seen>,
    },
    Quiet,
    /// A pinned step with no action.
    Step,
}

#[derive(Clone, Debug)]
pub struct Pin {
    pub edge: EdgeId,
    pub selects: Vec<Seen>,
}

#[derive(Clone, Debug)]
pub struct Observation {
    /// The same for observations that mean the same, as far as the resolver remembers.
    pub serial: u64,
    pub sign: Sign,
    pub pins: Option<Vec<Pin>>,
    /// In a model with clocks, when it happened.
    pub window: Option<Window>,
    /// For people: `money(2)?`.
    pub text: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub time: Time,
    pub tolerance: Time,
}

/// Both ends are in ticks.
impl Window {
    pub fn earliest(self) -> i64 {
        self.time.0 - self.tolerance.0
    }

    pub fn latest(self) -> i64 {
        self.time.0 + self.tolerance.0
    }
}

impl Observation {
    pub fn direction(&self) -> Option<Direction> {
        if let Sign::Message { direction, .. } = self.sign { Some(direction) } else { None }
    }
}

pub struct Resolver<'a> {
    model: &'a Model,
    ignored: Vec<WildMatch>,
    edges: Map<&'a str, EdgeId>,
    /// Logs repeat themselves, so most records have been resolved before.
    known: Map<Box<[u8]>, Rc<[Rc<Observation>]>>,
    key: Vec<u8>,
    serial: u64,
    time_unit: Option<std::time::Duration>,
    tolerance: Time,
}

type Arguments = Object<String, Value>;

impl<'a> Resolver<'a> {
    pub fn new(model: &'a Model, settings: &LogSettings, tolerance: Time) -> Self {
        Resolver {
            model,
            time_unit: settings.time_unit,
            tolerance,
            ignored: settings.ignore.iter().map(|pattern| WildMatch::new(pattern)).collect(),
            edges: crate::base::ids::numbered(&model.edges).map(|(id, edge)| (edge.name.as_str(), id)).collect(),
            known: Map::default(),
            key: Vec::new(),
            serial: 0,
        }
    }

    /// The record's input, output and silence, in that order.
    #[inline]
    pub fn resolve(&mut self, record: &Record, line: Line) -> Result<Rc<[Rc<Observation>]>> {
        const MOST_KNOWN: usize = 4096;
        const LONGEST_KNOWN: usize = 4096;
        self.key.clear();
        for field in [&record.input, &record.output, &record.action, &record.args, &record.edges, &record.select] {
            self.key.extend_from_slice(field.as_deref().unwrap_or_default().as_bytes());
            // No UTF-8 text holds this byte.
            self.key.push(0xFF);
        }
        self.key.push(u8::from(record.quiet) + 2 * u8::from(record.is_row));
        if let Some(known) = self.known.get(&self.key[..]) {
            return Ok(known.clone());
        }
        let observations: Rc<[_]> = self.observations(record, line)?.into_iter().map(Rc::new).collect();
        if self.known.len() >= MOST_KNOWN {
            self.known.clear();
        }
        if self.key.len() <= LONGEST_KNOWN {
            self.known.insert(self.key[..].into(), observations.clone());
        }
        Ok(observations)
    }

    /// The record's `observations`, with its time where the model has clocks. `origin` is kept for each test.
    #[inline]
    pub fn stamp(
        &self,
        observations: Rc<[Rc<Observation>]>,
        record: &Record,
        line: Line,
        origin: &mut Option<i128>,
    ) -> Result<Rc<[Rc<Observation>]>> {
        let Some(text) = record.time.as_deref().filter(|_| self.model.is_timed()) else { return Ok(observations) };
        let time = stamps::time_of(text, self.time_unit, origin).map_err(|cause| line.error_about(text, cause))?;
        let window = Some(Window { time, tolerance: self.tolerance });
        Ok(observations
            .iter()
            .map(|observation| Rc::new(Observation { window, ..Observation::clone(observation) }))
            .collect())
    }

    fn observations(&mut self, record: &Record, line: Line) -> Result<Vec<Observation>> {
        let arguments: Arguments =
            parsed(line, record.args.as_deref(), "`args` must be an object")?.unwrap_or_default();
        let mut pins = self.pins(record, line)?;
        let mut named = vec![(Direction::Input, &record.input), (Direction::Output, &record.output)];
        if let Some(name) = record.action.as_deref().filter(|name| !self.is_ignored(name)) {
            named.push((self.direction_of(name, record, line)?, &record.action));
        }

        let mut signs = Vec::new();
        for (direction, name) in named {
            if let Some(name) = name.as_deref().filter(|name| !self.is_ignored(name)) {
                signs.push(self.message(direction, name, &arguments, record, line)?);
            }
        }
        if let Some(pins) = pins.as_ref().filter(|_| signs.is_empty()) {
            let names: Vec<&str> = pins.iter().map(|pin| self.model.edges[pin.edge].name.as_str()).collect();
            signs.push((Sign::Step, names.join(" + ")));
        }
        if record.quiet {
            signs.push((Sign::Quiet, "quiet".to_owned()));
        }
        let observation = |(sign, text)| {
            self.serial += 1;
            Observation { serial: self.serial, sign, pins: pins.take(), window: None, text }
        };
        Ok(signs.into_iter().map(observation).collect())
    }

    fn is_ignored(&self, name: &str) -> bool {
        self.ignored.iter().any(|pattern| pattern.matches(name))
    }

    fn action(&self, direction: Direction, name: &str, record: &Record) -> Option<ActionId> {
        let program = self.model.program();
        program.action_named(direction, name.trim()).or_else(|| {
            let position = values::find(program.action_names(direction), name.trim(), record.is_row)?;
            program.action_named(direction, program.action_names(direction).nth(position)?)
        })
    }

    /// An action that the model lacks counts as an output: the system did what the model forbids.
    fn direction_of(&self, name: &str, record: &Record, line: Line) -> Result<Direction> {
        match [Direction::Input, Direction::Output].map(|direction| self.action(direction, name, record)) {
            [Some(_), Some(_)] => {
                Err(line
                    .error_about(name, format!("`{name}` is both an input and an output, so the log must say which")))
            }
            [Some(_), None] => Ok(Direction::Input),
            [None, _] => Ok(Direction::Output),
        }
    }

    fn message(
        &self,
        direction: Direction,
        name: &str,
        given: &Arguments,
        record: &Record,
        line: Line,
    ) -> Result<(Sign, String)> {
        let action = self.action(direction, name, record);
        let parameters = action.map_or(&[][..], |action| &self.model.program().actions[action].parameters);
        let (arguments, spelled): (Vec<Seen>, Vec<String>) =
            self.values(parameters, given, record, line)?.into_iter().unzip();
        let list = if spelled.is_empty() { String::new() } else { format!("({})", spelled.join(", ")) };
        Ok((
            Sign::Message { direction, action, arguments },
            crate::base::shortened(&format!("{name}{list}"), 200) + direction.mark(),
        ))
    }

    /// What `given` says of each of `cells`, and how it spells that.
    fn values(&self, cells: &[CellId], given: &Arguments, record: &Record, line: Line) -> Result<Vec<(Seen, String)>> {
        let mut found = Vec::new();
        for &cell in cells {
            let (name, ty) = (&self.model.cells()[cell].name, &self.model.cells()[cell].ty);
            let position = values::find(given.keys().map(String::as_str), name, true);
            let Some(json) = position.and_then(|position| given.values().nth(position)).filter(|json| !json.is_null())
            else {
                self.refuse_misspelling(name, given, line)?;
                found.push((Seen::Unknown, "_".to_owned()));
                continue;
            };
            let text = values::plain_text(json);
            if matches!(ty, Type::Int(_)) && json.is_string() && values::is_grouped(&text) {
                let error =
                    line.error_about(&text, format!("`{text}` may have thousands or decimals after its separator"));
                return Err(error.help("save numbers without separators"));
            }
            // A suite names slots, as it comes from the model; a log has the system's own names.
            let is_name = ty.as_opaque().is_some() && record.edges.is_none();
            let seen = match values::from_json(ty, json, record.is_row) {
                _ if is_name => Seen::Name(text.as_str().into()),
                Some(value) => Seen::Value(value),
                None if ty.as_opaque().is_some() => Seen::Name(text.as_str().into()),
                None => Seen::Foreign,
            };
            found.push((seen, text));
        }
        Ok(found)
    }

    /// An argument that is left out is not checked, so one that is merely misspelt would let any value pass.
    fn refuse_misspelling(&self, missing: &str, given: &Arguments, line: Line) -> Result<()> {
        let program = self.model.program();
        let is_declared = |key: &str| {
            program
                .actions
                .iter()
                .flat_map(|action| &action.parameters)
                .any(|&cell| program.cells[cell].name.eq_ignore_ascii_case(key))
        };
        let is_slip = |key: &&String| missing.len() > 4 && strsim::osa_distance(key, missing) == 1 && !is_declared(key);
        match given.keys().find(is_slip) {
            Some(key) => Err(line
                .error_about(key, format!("unknown argument `{key}`"))
                .help(format!("did you mean `{missing}`?"))),
            None => Ok(()),
        }
    }

    fn pins(&self, record: &Record, line: Line) -> Result<Option<Vec<Pin>>> {
        let names: Option<Vec<String>> = parsed(line, record.edges.as_deref(), "`edges` must be a list of names")?;
        let Some(names) = names.filter(|names| !names.is_empty()) else { return Ok(None) };
        let selects: Vec<Arguments> =
            parsed(line, record.select.as_deref(), "`select` must be a list of objects")?.unwrap_or_default();
        let mut pins = Vec::new();
        for (position, name) in names.iter().enumerate() {
            let Some(&edge) = self.edges.get(name.as_str()) else {
                let known = self.model.edges.iter().map(|edge| edge.name.as_str());
                return Err(line
                    .error_about(name, format!("the model has no edge `{name}`"))
                    .maybe_help(suggest::hint(name, known)));
            };
            let given = selects.get(position).cloned().unwrap_or_default();
            let selects = self.values(self.model.edges[edge].selects(), &given, record, line)?;
            pins.push(Pin { edge, selects: selects.into_iter().map(|(seen, _)| seen).collect() });
        }
        Ok(Some(pins))
    }
}

fn parsed<T: serde::de::DeserializeOwned>(line: Line, text: Option<&str>, rule: &str) -> Result<Option<T>> {
    let parse = |text| {
        serde_json::from_str(text)
            .map_err(|cause| line.error_about(text, format!("{rule}: {}", json::cause_of(&cause))))
    };
    text.map(parse).transpose()
}
