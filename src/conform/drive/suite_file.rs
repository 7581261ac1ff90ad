//! Reads a trace whole, as tests to be played.

use std::io::Read;
use std::rc::Rc;

use crate::base::error::{Error, Result};
use crate::base::{Map, files};
use crate::formats::Loaded;
use crate::formats::trace::lines::Line;
use crate::formats::trace::observation::Observation;
use crate::formats::trace::reader::{Reader, RecordSink};
use crate::formats::trace::record::Record;
use crate::formats::trace::resolve::{self, Resolver};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::spelling;
use crate::formats::trace::timestamps::TestClock;
use crate::semantics::clocks::time::Time;

pub struct Script {
    pub name: String,
    pub observations: Vec<Rc<Observation>>,
    clock: TestClock,
}

impl Script {
    /// Its inputs and outputs.
    pub fn messages(&self) -> impl Iterator<Item = &Observation> {
        self.observations.iter().map(Rc::as_ref).filter(|observation| observation.direction().is_some())
    }
}

pub fn read(loaded: &Loaded, mut bytes: impl Read, file: &str, settings: &LogSettings) -> Result<Vec<Script>> {
    let mut text = Vec::new();
    bytes.read_to_end(&mut text).map_err(|cause| files::cannot("read", file.as_ref(), cause))?;

    let resolver = Resolver::new(&loaded.model, settings, Time::default());
    let mut suite = Suite { resolver, scripts: Vec::new(), open: Map::default(), current: None };
    let mut reader = Reader::new(file, loaded, settings);
    reader.push(&text, &mut suite)?;
    reader.flush(&mut suite)?;
    reader.check_whole(suite.scripts.len())?;
    Ok(suite.scripts)
}

struct Suite<'a> {
    resolver: Resolver<'a>,
    scripts: Vec<Script>,
    /// By name, the positions of the tests that have not ended.
    open: Map<String, usize>,
    /// The name of the last line's test.
    current: Option<String>,
}

impl RecordSink for Suite<'_> {
    fn record(&mut self, record: &Record, line: Line) -> Result<()> {
        let name = record.test.as_deref().map(|name| spelling::composed(name).into_owned());
        // As in a log, a reset comes before any event on its line.
        if record.reset {
            self.current = name.clone().or(self.current.take());
            self.end_current();
        }
        self.current = name.or(self.current.take());
        if record.is_event() || (record.end && record.test.is_some()) {
            self.add(record, line)?;
        }
        if record.end {
            self.end_current();
        }
        Ok(())
    }

    fn malformed(&mut self, _test: Option<&str>, error: Error, _line: Line) -> Result<()> {
        Err(error)
    }

    fn end_of_array(&mut self) -> Result<()> {
        self.open.clear();
        self.current = None;
        Ok(())
    }
}

impl Suite<'_> {
    fn add(&mut self, record: &Record, line: Line) -> Result<()> {
        let name = self.current.get_or_insert_with(|| format!("t{}", self.scripts.len() + 1));
        let position = *self.open.entry(name.clone()).or_insert(self.scripts.len());
        if position == self.scripts.len() {
            self.scripts.push(Script { name: name.clone(), observations: Vec::new(), clock: TestClock::default() });
        }

        let script = &mut self.scripts[position];
        let timeless = self.resolver.resolve(record, line)?;
        let window = self.resolver.window(record, line, &mut script.clock)?;
        script.observations.extend_from_slice(&resolve::stamped(timeless, window));
        Ok(())
    }

    fn end_current(&mut self) {
        if let Some(name) = self.current.take() {
            self.open.remove(&name);
        }
    }
}
