//! Splits traces into tests: finds the test that each record belongs to, and hands its observations to a [`TestSink`].
//!
//! A line belongs to the test that it names, or else to that of the line before. Tests may interleave. A test ends with
//! `end`, before a `reset`, or with its trace.

use std::sync::Arc;

use super::lines::Line;
use super::observation::{Observation, Window};
use super::record::{Kind, Record};
use super::resolve::Resolver;
use super::settings::LogSettings;
use super::spelling;
use super::timestamps::{Scale, TestClock};
use super::unread::Reading;
use super::write::Event;
use crate::base::error::{Error, Result};
use crate::base::{Map, OrderedMap, limits};
use crate::model::Model;
use crate::model::lang::program::{ActionId, CellId};
use crate::semantics::clocks::time::Time;

/// What is done with the tests of a trace: the monitor judges them, and `run` collects them to be played.
pub trait TestSink {
    /// What the sink keeps for each open test.
    type Test;

    /// `name` is empty if the trace gives the test none.
    fn begin(&mut self, name: &str, trace: &Arc<str>, line: Line) -> Result<Self::Test>;

    fn add(&mut self, test: &mut Self::Test, entry: Entry) -> Result<()>;

    /// Whether all lines of `test` so far are [planned](Record::is_planned).
    fn is_plan(&self, test: &Self::Test) -> bool;

    /// A line could not be read. `test` is the one that it seems to belong to.
    fn malformed(&mut self, test: Option<&mut Self::Test>, error: Error, line: usize) -> Result<()>;

    /// The further lines of the open `test` come from another file.
    fn continue_in(&mut self, _test: &mut Self::Test, _file: &Arc<str>) {}

    fn end(&mut self, test: Self::Test) -> Result<()>;
}

/// What one line adds to its test.
pub struct Entry<'e> {
    /// They do not have the line's time yet. A line that only ends its test, or gives it up, has none.
    pub observations: &'e [Arc<Observation>],
    pub window: Option<Window>,
    pub record: &'e Record<'e>,
    pub line: usize,
}

/// The open tests of one file, connection or sequence of events. Other streams may use the same names for theirs.
pub struct Stream<T> {
    pub name: Arc<str>,
    /// By their [composed](spelling::composed) names. A test with no name has the empty one.
    open: OrderedMap<String, (T, TestClock)>,
    /// The position in `open` of the last line's test.
    current: Option<usize>,
    /// The test that a line without an event has named for the lines after it.
    announced: Option<String>,
    /// The clocks of tests that have a start date and no event yet, by name. The empty name stands for the next test.
    starts: Map<String, TestClock>,
    pub tests_begun: usize,
    pub malformed_lines: usize,
    /// Typed events are numbered as if they were lines.
    pub typed_events: usize,
}

impl<T> Stream<T> {
    pub fn new(name: &str) -> Self {
        Stream {
            name: name.into(),
            open: OrderedMap::default(),
            current: None,
            announced: None,
            starts: Map::default(),
            tests_begun: 0,
            malformed_lines: 0,
            typed_events: 0,
        }
    }

    /// The last line's test, unless it has ended.
    pub fn current(&self) -> Option<&T> {
        Some(&self.open[self.current?].0)
    }

    pub fn current_mut(&mut self) -> Option<&mut T> {
        Some(&mut self.open[self.current?].0)
    }

    pub fn open_tests(&self) -> impl Iterator<Item = &T> {
        self.open.values().map(|(test, _)| test)
    }

    /// Begins a test before its first event.
    pub fn begin(&mut self, name: &str, sink: &mut impl TestSink<Test = T>) -> Result<()> {
        let file = self.name.clone();
        self.select(Some(name), Line::new(&file, self.typed_events + 1, b""), sink).map(drop)
    }

    /// The open tests go on in the file `name`.
    pub fn continue_in(&mut self, name: &str, sink: &mut impl TestSink<Test = T>) {
        let left = std::mem::replace(&mut self.name, name.into());
        for (test, clock) in self.open.values_mut() {
            sink.continue_in(test, &self.name);
            clock.leave(&left);
        }
    }

    /// Ends all open tests.
    pub fn close(&mut self, sink: &mut impl TestSink<Test = T>) -> Result<()> {
        self.current = None;
        self.open.drain(..).try_for_each(|(_, (test, _))| sink.end(test))
    }

    /// The position of the open test for a line with this `name`, or with none.
    #[inline]
    fn find(&self, name: Option<&str>) -> Option<usize> {
        if let Some(current) = self.current
            && name.is_none_or(|name| self.open.get_index(current).is_some_and(|(own, _)| own == name))
        {
            return Some(current);
        }
        let name = name.unwrap_or_default();
        self.open.get_index_of(name).or_else(|| self.open.get_index_of(&*spelling::composed(name)))
    }

    /// Makes the test for a line with this `name` the current one, and begins it if it is not open.
    #[inline]
    fn select(&mut self, name: Option<&str>, line: Line, sink: &mut impl TestSink<Test = T>) -> Result<usize> {
        let position = match self.find(name) {
            Some(position) => position,
            None => {
                let name = spelling::composed(name.unwrap_or_default()).into_owned();
                let test = sink.begin(&name, &self.name, line)?;
                let start_of_next = self.starts.remove("");
                let clock = self.starts.remove(&name).or(start_of_next).unwrap_or_default();
                self.tests_begun += 1;
                self.open.insert_full(name, (test, clock)).0
            }
        };
        Ok(*self.current.insert(position))
    }

    fn end(&mut self, position: usize, sink: &mut impl TestSink<Test = T>) -> Result<()> {
        self.current = None;
        self.open.swap_remove_index(position).map_or(Ok(()), |(_, (test, _))| sink.end(test))
    }
}

/// Takes the records of any number of streams to one sink, and counts what gives no evidence.
pub struct Dispatcher<'a, S> {
    pub resolver: Resolver<'a>,
    pub sink: S,
    /// `None` for a model without clocks.
    scale: Option<Scale<'static>>,
    /// Its `unchecked_arguments` are filled in only by `reading`.
    pub(super) unread: Reading,
    unchecked_arguments: Map<(ActionId, CellId), u64>,
}

impl<'a, S: TestSink> Dispatcher<'a, S> {
    pub fn new(model: &'a Model, settings: &'a LogSettings, tolerance: Time, sink: S) -> Self {
        let (resolver, scale) =
            (Resolver::new(model, settings), model.is_timed().then(|| Scale::new(settings, tolerance)));
        Dispatcher { resolver, sink, scale, unread: Reading::default(), unchecked_arguments: Map::default() }
    }

    pub fn reading(&self) -> Reading {
        let (program, mut reading) = (self.resolver.checker.model.program(), self.unread.clone());
        for (&(action, cell), count) in &self.unchecked_arguments {
            let name = format!("{}.{}", program.actions[action].name, program.cells[cell].name);
            *reading.unchecked_arguments.entry(name).or_default() += count;
        }
        reading
    }

    /// Takes `event` as the next line of `stream`.
    pub fn event(&mut self, stream: &mut Stream<S::Test>, event: &Event) -> Result<()> {
        stream.typed_events += 1;
        let file = stream.name.clone();
        let line = Line::of_event(&file, stream.typed_events, event);
        self.record(stream, &Record::of_event(line, event)?, line)
    }

    /// The first observation that `event` would give. It is added to no test.
    pub fn preview(&mut self, event: &Event) -> Result<Option<Arc<Observation>>> {
        let line = Line::of_event("input", 1, event);
        let record = Record::of_event(line, event)?;
        let first = self.resolver.resolve(&record, line)?.observations.first();
        let window = TestClock::default().read(&record, line, self.scale)?;
        Ok(first.map(|first| window.map_or_else(|| first.clone(), |window| first.at(window))))
    }

    /// Fails only if the sink does. A record that does not fit the model goes to the sink as a malformed line.
    #[inline]
    pub(super) fn record(&mut self, stream: &mut Stream<S::Test>, record: &Record, line: Line) -> Result<()> {
        if record.reset
            && let Some(position) = stream.find(record.test.as_deref())
        {
            stream.end(position, &mut self.sink)?;
        }
        // A bare `end` closes the test before it, and begins none.
        let is_an_end = record.end && (record.test.is_some() || stream.current.is_some());
        if record.is_event() || is_an_end || record.gives_verdict() {
            return self.add(stream, record, line);
        }
        // A line that only names a test does not begin it, so a log of such lines holds no test that could pass.
        if let Some(name) = &record.test {
            stream.announced = Some(name.to_string());
        }
        self.note_start(stream, record, line);
        Ok(())
    }

    /// If a reset or a heading before a test has a date, the test's times count from that, not from its first event.
    fn note_start(&self, stream: &mut Stream<S::Test>, record: &Record, line: Line) {
        let name = record.test.as_deref();
        let is_heading = name.is_some() && record.extras.iter().all(|extra| extra.kind == Kind::Unused);
        let is_open = name.is_some() && stream.find(name).is_some();
        let mut clock = TestClock::default();
        if (record.reset || is_heading)
            && !is_open
            && stream.starts.len() < limits::OPEN_TESTS
            && clock.read(record, line, self.scale).is_ok()
            && let Some(start) = clock.into_start()
        {
            stream.starts.insert(spelling::composed(name.unwrap_or_default()).into_owned(), start);
        }
    }

    #[inline]
    fn add(&mut self, stream: &mut Stream<S::Test>, record: &Record, line: Line) -> Result<()> {
        let is_bare_end = !record.is_event() && record.test.is_none() && !record.gives_verdict();
        let announced = if is_bare_end { None } else { stream.announced.take() };
        let name = record.test.as_deref().or(announced.as_deref());
        let follows_a_plan = || stream.find(name).is_some_and(|position| self.sink.is_plan(&stream.open[position].0));
        let resolved = match self.resolver.resolve_in_test(record, line, || record.is_planned(follows_a_plan)) {
            Ok(resolved) => resolved,
            Err(error) => return self.malformed(stream, name, error, line),
        };
        if resolved.observations.is_empty() && !record.end && !record.gives_verdict() {
            self.unread.ignored_lines += 1;
            stream.announced = name.map(str::to_owned);
            return Ok(());
        }

        let position = stream.select(name, line, &mut self.sink)?;
        let (test, clock) = &mut stream.open[position];
        let window = match clock.read(record, line, self.scale) {
            Ok(window) => window,
            Err(error) => return self.malformed(stream, name, error, line),
        };
        if window.is_none() && self.scale.is_some() {
            self.unread.unchecked_times += resolved.observations.len() as u64;
        }
        for &parameter in &resolved.missing {
            *self.unchecked_arguments.entry(parameter).or_default() += 1;
        }
        self.sink.add(test, Entry { observations: &resolved.observations, window, record, line: line.number })?;
        if record.end { stream.end(position, &mut self.sink) } else { Ok(()) }
    }

    /// A malformed line counts against the test `name`, or else against that of the line before.
    #[cold]
    pub(super) fn malformed(
        &mut self,
        stream: &mut Stream<S::Test>,
        name: Option<&str>,
        error: Error,
        line: Line,
    ) -> Result<()> {
        self.unread.malformed_lines += 1;
        stream.malformed_lines += 1;
        let announced = stream.announced.take();
        if let Some(name) = name.or(announced.as_deref()) {
            stream.select(Some(name), line, &mut self.sink)?;
        }
        let error = error.maybe_help(self.resolver.checker.settings.name_rule_for(line));
        self.sink.malformed(stream.current_mut(), error, line.number)
    }
}
