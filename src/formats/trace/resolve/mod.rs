//! Gives what records say in a model's terms, and remembers it for records that come again.

mod lookup;

use std::cell::OnceCell;
use std::rc::Rc;

use self::lookup::Resolving;
use super::arguments::Arguments;
use super::check::actions::ActionNames;
use super::check::missing::LeftOver;
use super::check::stray::Surplus;
use super::lines::Line;
use super::observation::{Observation, Seen, Sign, Window};
use super::record::{Key, Kind, Other, Record};
use super::settings::LogSettings;
use super::timestamps::{Scale, TestClock};
use crate::base::Map;
use crate::base::error::Result;
use crate::model::lang::program::{ActionId, CellId};
use crate::model::{EdgeId, Model};
use crate::semantics::clocks::time::Time;

/// How many records are remembered, and the most bytes that one of them may have.
const MOST_KNOWN: usize = 4096;
const LONGEST_KNOWN: usize = 4096;
/// No UTF-8 text holds this byte.
const END_OF_FIELD: u8 = 0xFF;

/// A record's input, output and silence, in that order.
pub type Observations = Rc<[Rc<Observation>]>;

/// What a record says, and what it leaves unsaid.
pub struct Resolved {
    pub observations: Observations,
    /// The parameters that it gives no argument for.
    pub missing: Vec<(ActionId, CellId)>,
    /// What it gives as arguments, but no parameter takes.
    unclaimed: Vec<Other<'static>>,
}

pub struct Resolver<'a> {
    model: &'a Model,
    settings: LogSettings,
    is_timed: bool,
    edges: Map<&'a str, EdgeId>,
    /// Made when first needed: most arguments have a parameter.
    actions: OnceCell<ActionNames<'a>>,
    /// Logs repeat themselves, so most records have been resolved before.
    known: Map<Box<[u8]>, Rc<Resolved>>,
    /// The record at hand, as a key of `known`.
    key: Vec<u8>,
    serial: u64,
    tolerance: Time,
}

impl<'a> Resolver<'a> {
    pub fn new(model: &'a Model, settings: &LogSettings, tolerance: Time) -> Self {
        Resolver {
            model,
            settings: settings.clone(),
            is_timed: model.is_timed(),
            edges: model.edges.iter_enumerated().map(|(id, edge)| (edge.name.as_str(), id)).collect(),
            actions: OnceCell::new(),
            known: Map::default(),
            key: Vec::new(),
            serial: 0,
            tolerance,
        }
    }

    pub fn resolve(&mut self, record: &Record, line: Line) -> Result<Observations> {
        Ok(self.resolve_fully(record, line)?.observations.clone())
    }

    #[inline]
    pub fn resolve_fully(&mut self, record: &Record, line: Line) -> Result<Rc<Resolved>> {
        let resolved = self.recall(record, line)?;
        let lacks_time = self.is_timed && record.time.is_none() && (record.end || !resolved.observations.is_empty());
        if lacks_time || !resolved.missing.is_empty() {
            let left_over = LeftOver { record, unclaimed: &resolved.unclaimed, settings: &self.settings, line };
            for &(action, cell) in &resolved.missing {
                left_over.refuse_for_argument(&self.model.program().actions[action].name, &self.model.cells()[cell])?;
            }
            if lacks_time {
                left_over.refuse_for_time()?;
            }
        }
        Ok(resolved)
    }

    #[inline]
    fn recall(&mut self, record: &Record, line: Line) -> Result<Rc<Resolved>> {
        self.key.clear();
        for field in [&record.input, &record.output, &record.action, &record.args, &record.edges, &record.select] {
            self.key.extend_from_slice(field.as_deref().unwrap_or_default().as_bytes());
            self.key.push(END_OF_FIELD);
        }
        self.key.push(u8::from(record.quiet) | (record.case as u8) << 1);
        // What cannot be an argument stays out of the key, as it is often different on every line.
        for other in record.others.iter().filter(|other| other.may_be_read()) {
            self.key.push(other.kind as u8);
            for text in [&*other.name, other.value.raw()] {
                self.key.extend_from_slice(text.as_bytes());
                self.key.push(END_OF_FIELD);
            }
        }

        match self.known.get(&self.key[..]) {
            Some(known) => Ok(known.clone()),
            None => self.resolve_anew(record, line),
        }
    }

    fn resolve_anew(&mut self, record: &Record, line: Line) -> Result<Rc<Resolved>> {
        let resolving = Resolving { model: self.model, settings: &self.settings, edges: &self.edges, record, line };
        let mut arguments = Arguments::of_record(self.model, record, line)?;
        let mut observations = resolving.observations(&mut arguments)?;
        for observation in &mut observations {
            self.serial += 1;
            observation.serial = self.serial;
        }
        let resolved = Rc::new(Resolved {
            missing: observations.iter().flat_map(|observation| missing(self.model, observation)).collect(),
            unclaimed: if observations.is_empty() { Vec::new() } else { arguments.unclaimed() },
            observations: observations.into_iter().map(Rc::new).collect(),
        });
        self.check_unclaimed(&resolved.unclaimed, record, line)?;

        if self.known.len() >= MOST_KNOWN {
            self.known.clear();
        }
        if self.key.len() <= LONGEST_KNOWN {
            self.known.insert(self.key[..].into(), resolved.clone());
        }
        Ok(resolved)
    }

    /// An output may stand among the arguments. That is looked for here, where it costs nothing if the record comes again.
    fn check_unclaimed(&self, unclaimed: &[Other], record: &Record, line: Line) -> Result<()> {
        for other in unclaimed.iter().filter(|other| other.kind == Kind::Within) {
            let actions = self.actions.get_or_init(|| ActionNames::new(self.model, &self.settings.ignore));
            Surplus { model: self.model, settings: &self.settings, actions, record, line }.check(other)?;
        }
        Ok(())
    }

    pub fn is_timed(&self) -> bool {
        self.is_timed
    }

    /// When the record's events happened, if it says so and the model has clocks. In any model, times must not go back.
    #[inline]
    pub fn window(&self, record: &Record, line: Line, clock: &mut TestClock) -> Result<Option<Window>> {
        let Some(text) = record.time.as_deref() else { return Ok(None) };
        let scale = self.is_timed.then(|| self.scale(record));
        let time = clock.read(line, text, record.port.as_deref(), scale)?;
        Ok(time.map(|time| Window { time, tolerance: self.tolerance }))
    }

    fn scale<'r>(&self, record: &'r Record) -> Scale<'r> {
        let is_mapped = self.settings.place_of(Key::Time).is_some();
        Scale { model_unit: self.settings.time_unit, title: record.time_title.as_deref(), is_mapped }
    }
}

/// The parameters of the observation's action that it has no argument for.
fn missing(model: &Model, observation: &Observation) -> Vec<(ActionId, CellId)> {
    let Sign::Message { action: Some(action), arguments, .. } = &observation.sign else { return Vec::new() };
    let parameters = model.program().actions[*action].parameters.iter().zip(arguments);
    parameters.filter(|(_, seen)| **seen == Seen::Unknown).map(|(&cell, _)| (*action, cell)).collect()
}

/// `observations` with their time.
#[inline]
pub fn stamped(observations: Observations, window: Option<Window>) -> Observations {
    if window.is_none() {
        return observations;
    }
    observations.iter().map(|timeless| Rc::new(Observation { window, ..Observation::clone(timeless) })).collect()
}
