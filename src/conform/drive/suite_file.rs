//! Collects the tests of a suite, so that they can be played.

use std::io::Read;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::conform::monitor::outcome::Story;
use crate::formats::Loaded;
use crate::formats::trace::dispatch::{Dispatcher, Entry, Stream, TestSink};
use crate::formats::trace::lines::Line;
use crate::formats::trace::observation::Observation;
use crate::formats::trace::reader::Reader;
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::write::Event;
use crate::model::Model;
use crate::semantics::clocks::time::Time;

/// One test, as it is planned.
#[derive(Clone, Default)]
pub struct Script {
    pub name: String,
    pub observations: Vec<Arc<Observation>>,
    /// Why it no longer fits the model, if that has been found. It must then not be played.
    pub stale: Option<Box<Story>>,
    /// Whether its times are those at which a test has failed, so that no margin may be added to them.
    pub is_replay: bool,
}

impl Script {
    /// The time of its last line, in ticks. It is 0 without clocks.
    pub fn last_time(&self) -> i64 {
        self.observations.iter().filter_map(|planned| Some(planned.window?.time.0)).max().unwrap_or(0)
    }

    /// Its inputs and outputs.
    pub fn messages(&self) -> impl Iterator<Item = &Observation> {
        self.observations.iter().map(Arc::as_ref).filter(|observation| observation.direction().is_some())
    }
}

/// The tests of the trace `file`. Any malformed line is an error.
pub fn read(loaded: &Loaded, mut bytes: impl Read, file: &str, settings: &LogSettings) -> Result<Vec<Script>> {
    let mut text = Vec::new();
    bytes.read_to_end(&mut text).map_err(|cause| files::cannot("read", file.as_ref(), cause))?;

    let mut dispatcher = Dispatcher::new(&loaded.model, settings, Time::default(), Vec::new());
    let mut reader = Reader::new(file, &loaded.provenance, settings);
    reader.push(&text, &mut dispatcher)?;
    reader.flush(&mut dispatcher)?;
    reader.check_end()?;
    Ok(dispatcher.sink)
}

/// The tests of generated `events`.
pub fn of_events(model: &Model, mut events: impl Iterator<Item = Event>) -> Result<Vec<Script>> {
    let (settings, mut stream) = (LogSettings::default(), Stream::new("the plan"));
    let mut dispatcher = Dispatcher::new(model, &settings, Time::default(), Vec::new());
    events.try_for_each(|event| dispatcher.event(&mut stream, &event))?;
    Ok(dispatcher.sink)
}

impl TestSink for Vec<Script> {
    /// A position in the list.
    type Test = usize;

    fn begin(&mut self, name: &str, _: &Arc<str>, _: Line) -> Result<usize> {
        let name = if name.is_empty() { format!("t{}", self.len() + 1) } else { name.to_owned() };
        self.push(Script { name, ..Script::default() });
        Ok(self.len() - 1)
    }

    fn add(&mut self, test: &mut usize, Entry { observations, window, .. }: Entry) -> Result<()> {
        let timed = observations.iter().map(|untimed| window.map_or_else(|| untimed.clone(), |at| untimed.at(at)));
        self[*test].observations.extend(timed);
        Ok(())
    }

    fn is_plan(&self, test: &usize) -> bool {
        self[*test].observations.first().is_some_and(|first| first.pins.is_some())
    }

    fn malformed(&mut self, _: Option<&mut usize>, error: Error, _: usize) -> Result<()> {
        Err(error)
    }

    fn end(&mut self, _: usize) -> Result<()> {
        Ok(())
    }
}
