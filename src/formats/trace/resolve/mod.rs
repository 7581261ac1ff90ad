//! Turns records into observations of a model. `lookup` does the work, and [`Resolver`] caches it: logs repeat
//! themselves, so nearly every record has been resolved before.

mod lookup;

use std::sync::Arc;

use self::lookup::Lookup;
use super::arguments::Arguments;
use super::check::Checker;
use super::check::missing::MissingCheck;
use super::lines::Line;
use super::observation::{Observation, Seen, Sign};
use super::record::{Extra, Key, Kind, Record};
use super::settings::LogSettings;
use crate::base::error::Result;
use crate::base::{Map, OrderedMap};
use crate::model::lang::program::{ActionId, CellId};
use crate::model::{EdgeId, Model};

const MAX_CACHED_RECORDS: usize = 4096;
const MAX_CACHED_KEY_BYTES: usize = 4096;
/// Separates the fields of a cache key. No UTF-8 text holds this byte.
const END_OF_FIELD: u8 = 0xFF;

pub struct Resolved {
    /// The record's input, output and silence, in that order, without their time.
    pub observations: Vec<Arc<Observation>>,
    /// The parameters that it gives no argument for.
    pub missing: Vec<(ActionId, CellId)>,
    /// The arguments that no parameter has claimed.
    unclaimed: Vec<Extra<'static>>,
}

pub struct Resolver<'a> {
    pub checker: Checker<'a>,
    is_timed: bool,
    edges: Map<&'a str, EdgeId>,
    cache: OrderedMap<Box<[u8]>, Resolved>,
    /// The cache key of the current record. It is kept only to reuse its buffer.
    key: Vec<u8>,
    last_serial: u64,
}

impl<'a> Resolver<'a> {
    pub fn new(model: &'a Model, settings: &'a LogSettings) -> Self {
        Resolver {
            checker: Checker::new(model, settings),
            is_timed: model.is_timed(),
            edges: model.edges.iter_enumerated().map(|(id, edge)| (edge.name.as_str(), id)).collect(),
            cache: OrderedMap::default(),
            key: Vec::new(),
            last_serial: 0,
        }
    }

    /// `record` must have passed [`Checker::check_record`].
    #[inline]
    pub fn resolve(&mut self, record: &Record, line: Line) -> Result<&Resolved> {
        self.resolve_in_test(record, line, || false)
    }

    /// A line that `is_planned` is not refused for what it lacks or has too much, as that makes its test stale.
    #[inline]
    pub fn resolve_in_test(&mut self, record: &Record, line: Line, is_planned: impl Fn() -> bool) -> Result<&Resolved> {
        self.make_key(record);
        let position = match self.cache.get_index_of(&self.key[..]) {
            Some(position) => position,
            None => self.resolve_uncached(record, line, &is_planned)?,
        };
        let resolved = &self.cache[position];

        // These checks read extras that are no part of the key, so their result cannot be cached.
        let lacks_time = self.is_timed && !record.has(Key::Time) && (record.end || !resolved.observations.is_empty());
        if (lacks_time || !resolved.missing.is_empty()) && !is_planned() {
            let Checker { model, settings, .. } = self.checker;
            let check = MissingCheck { record, unclaimed: &resolved.unclaimed, settings, line };
            for &(action, cell) in &resolved.missing {
                check.refuse_for_argument(&model.program().actions[action].name, &model.cells()[cell])?;
            }
            if lacks_time {
                check.refuse_for_time()?;
            }
        }
        Ok(resolved)
    }

    #[inline]
    fn make_key(&mut self, record: &Record) {
        self.key.clear();
        for field in [&record.input, &record.output, &record.action, &record.args, &record.edges, &record.select] {
            if let Some(text) = field {
                self.key.extend_from_slice(text.as_bytes());
            }
            self.key.push(END_OF_FIELD);
        }
        self.key.push(u8::from(record.quiet) | (record.case as u8) << 1);
        if let Some(event) = record.typed {
            let typed_fields = (&event.args, &event.edges, &event.select);
            serde_json::to_writer(&mut self.key, &typed_fields).expect("an event has only string keys");
        }
        // What cannot be an argument stays out of the key, as it is often different on every line.
        for extra in record.extras.iter().filter(|extra| extra.may_be_argument()) {
            self.key.push(extra.kind as u8);
            for text in [&*extra.name, extra.value.raw()] {
                self.key.extend_from_slice(text.as_bytes());
                self.key.push(END_OF_FIELD);
            }
        }
    }

    /// Gives the position of the result in the cache.
    fn resolve_uncached(&mut self, record: &Record, line: Line, is_planned: &dyn Fn() -> bool) -> Result<usize> {
        let Checker { model, settings, .. } = self.checker;
        let mut arguments = Arguments::of_record(model, record, line)?;
        let lookup = Lookup { model, settings, edges: &self.edges, record, line };
        let mut observations = lookup.observations(&mut arguments)?;
        for observation in &mut observations {
            self.last_serial += 1;
            observation.serial = self.last_serial;
        }
        let unclaimed = if observations.is_empty() { Vec::new() } else { arguments.unclaimed() };
        let in_args = || unclaimed.iter().filter(|extra| extra.kind == Kind::InArgs);
        if let Some(surplus) = in_args().find(|extra| !settings.is_unused(&extra.name))
            && let Observation { sign: Sign::Message { action: Some(action), .. }, outdated, .. } = &mut observations[0]
        {
            let action = &model.program().actions[*action].name;
            outdated.get_or_insert(format!("`{action}` has no parameter `{}`", surplus.name).into());
        }
        // An output may hide among the arguments. Looking for it here costs nothing when the record comes again.
        let stray = in_args().find_map(|extra| self.checker.check_stray(record, line, extra).err());
        let may_be_cached = stray.is_none() && self.key.len() <= MAX_CACHED_KEY_BYTES;
        stray.filter(|_| !is_planned()).map_or(Ok(()), Err)?;
        let resolved = Resolved {
            missing: observations.iter().flat_map(|observation| missing(model, observation)).collect(),
            unclaimed,
            observations: observations.into_iter().map(Arc::new).collect(),
        };

        if self.cache.len() >= MAX_CACHED_RECORDS {
            self.cache.clear();
        }
        // Any other record is stored under the empty key, which no look-up finds.
        let key = if may_be_cached { &self.key[..] } else { &[] };
        Ok(self.cache.insert_full(key.into(), resolved).0)
    }
}

/// The parameters of the observation's action that it has no argument for.
fn missing(model: &Model, observation: &Observation) -> Vec<(ActionId, CellId)> {
    let Sign::Message { action: Some(action), arguments, .. } = &observation.sign else { return Vec::new() };
    let parameters = model.program().wholes(&model.program().actions[*action].parameters);
    parameters.filter(|whole| arguments[whole.at.start] == Seen::Unknown).map(|whole| (*action, whole.id)).collect()
}
