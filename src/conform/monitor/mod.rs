//! Follows traces through a model, for their verdicts and their coverage.

mod cache;
mod diagnosis;
mod explain;
pub mod feed;
pub mod fingerprint;
mod guards;
pub mod limit;
pub mod names;
pub mod outcome;
mod pending;
mod ports;
pub mod query;
pub mod runs;
mod silence;
mod stream;
pub mod successors;
mod test;
pub mod tracker;
#[cfg(test)]
mod twin;
pub mod witness;

// The earlier names of modules, until their last users have moved.
#[allow(unused_imports)]
pub use self::{limit as halt, query as wanted, successors as moves, tracker as follow};

use std::path::Path;

use self::cache::{Beliefs, Transition};
use self::limit::Halt;
use self::outcome::{Outcome, Story, Verdict};
use self::runs::Runs;
pub use self::stream::Stream;
use self::test::{Judge, OpenTest, Ruling};
use self::tracker::Engine;
use crate::base::error::{Error, Result};
use crate::base::{Map, grouped, limits};
use crate::criteria::{Bits, Observer};
use crate::formats::trace::decode::json;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::{Kind, Record};
use crate::formats::trace::resolve::{self, Resolver};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::spelling;
use crate::formats::trace::timestamps::TestClock;
use crate::formats::trace::unread::Reading;
use crate::formats::trace::write::Event;
use crate::model::lang::program::{ActionId, CellId};
use crate::semantics::Semantics;
use crate::semantics::clocks::time::Time;
use crate::semantics::layout::State;

/// How the story of a test begins that a line has spoilt.
pub const MALFORMED: &str = "a line is malformed";

/// Something that a live user should hear of at once.
pub enum News {
    Ruling { test: String, verdict: Verdict, story: Box<Story> },
    Malformed(Error),
}

impl News {
    pub fn verdict(&self) -> Option<Verdict> {
        if let News::Ruling { verdict, .. } = self { Some(*verdict) } else { None }
    }

    #[inline]
    fn of(test: &OpenTest) -> Option<News> {
        let Ruling { verdict, story } = test.ruling.as_ref()?;
        Some(News::Ruling { test: test.name.clone(), verdict: *verdict, story: story.clone() })
    }
}

pub struct Monitor<'a> {
    judge: Judge<'a>,
    resolver: Resolver<'a>,
    start: Transition,
    /// In the order in which the tests began; `None` while one is open.
    outcomes: Vec<Option<Outcome>>,
    /// For each name that a test has, the highest number that was put after it to tell another test apart.
    name_counts: Map<String, usize>,
    open_tests: usize,
    /// For the caller to drain.
    pub news: Vec<News>,
    pub malformed_lines: usize,
    /// But for the malformed lines and the arguments, which are counted apart.
    unread: Reading,
    unchecked_arguments: Map<(ActionId, CellId), u64>,
    pub events: u64,
}

impl<'a> Monitor<'a> {
    /// A test may begin in any of `states`.
    pub fn new(
        semantics: &'a Semantics,
        observer: &'a Observer,
        states: &[State],
        settings: &LogSettings,
        tolerance: Time,
    ) -> Result<Self> {
        let mut engine = Engine::new(semantics, observer);
        let mut beliefs = Beliefs::default();
        let start = beliefs.intern(engine.begin(states)?);
        Ok(Monitor {
            judge: Judge { engine, beliefs, covered: Bits::new() },
            resolver: Resolver::new(&semantics.model, settings, tolerance),
            start,
            outcomes: Vec::new(),
            name_counts: Map::default(),
            open_tests: 0,
            news: Vec::new(),
            malformed_lines: 0,
            unread: Reading::default(),
            unchecked_arguments: Map::default(),
            events: 0,
        })
    }

    pub fn engine(&mut self) -> &mut Engine<'a> {
        &mut self.judge.engine
    }

    pub fn covered(&self) -> &Bits {
        &self.judge.covered
    }

    pub fn reading(&self) -> Reading {
        let program = self.judge.engine.semantics.model.program();
        let mut reading = Reading { malformed_lines: self.malformed_lines, ..self.unread.clone() };
        for (&(action, cell), count) in &self.unchecked_arguments {
            let name = format!("{}.{}", program.actions[action].name, program.cells[cell].name);
            *reading.unchecked_arguments.entry(name).or_default() += count;
        }
        reading
    }

    pub fn tests_begun(&self) -> usize {
        self.outcomes.len()
    }

    /// Fails only on a model error, or past a limit. What is wrong with the record itself becomes news.
    #[inline]
    pub fn record(&mut self, stream: &mut Stream, record: &Record, line: Line) -> Result<()> {
        if record.reset
            && let Some(position) = stream.find(record.test.as_deref())
        {
            stream.select(position);
            self.end_current(stream)?;
        }
        // A bare `end` closes the test before it, and begins none.
        let is_an_end = record.end && (record.test.is_some() || stream.current_test().is_some());
        if record.is_event() || is_an_end || record.inconclusive.is_some() {
            return self.follow(stream, record, line);
        }
        // A line that only names a test is no event of it, so a log of nothing else holds no test that could pass.
        if let Some(name) = &record.test {
            stream.announced = Some(name.to_string());
        }
        self.note_start(stream, record, line);
        Ok(())
    }

    /// Dates count from the reset or the heading before a test, where that has one, and not from its first event.
    fn note_start(&self, stream: &mut Stream, record: &Record, line: Line) {
        let is_heading = record.test.is_some() && record.others.iter().all(|other| other.kind == Kind::Unused);
        let is_open = record.test.is_some() && stream.find(record.test.as_deref()).is_some();
        let mut clock = TestClock::default();
        if (record.reset || is_heading)
            && !is_open
            && self.resolver.window(record, line, &mut clock).is_ok()
            && let Some(start) = clock.into_start()
        {
            stream.note_start(record.test.as_deref(), start);
        }
    }

    #[inline]
    fn follow(&mut self, stream: &mut Stream, record: &Record, line: Line) -> Result<()> {
        let is_bare_end = !record.is_event() && record.test.is_none() && record.inconclusive.is_none();
        let announced = if is_bare_end { None } else { stream.announced.take() };
        let name = record.test.as_deref().or(announced.as_deref());
        let resolved = match self.resolver.resolve_fully(record, line) {
            Ok(resolved) => resolved,
            Err(error) => return self.spoil(stream, name, error, line),
        };
        let is_ignored = resolved.observations.is_empty() && !record.end && record.inconclusive.is_none();
        if is_ignored {
            self.unread.ignored_lines += 1;
            stream.announced = name.map(str::to_owned);
            return Ok(());
        }

        let test = self.select_test(stream, name, line)?;
        let window = match self.resolver.window(record, line, &mut test.clock) {
            Ok(window) => window,
            Err(error) => return self.spoil(stream, name, error, line),
        };
        let observations = resolve::stamped(resolved.observations.clone(), window);
        if window.is_none() && self.resolver.is_timed() {
            self.unread.unchecked_times += observations.len() as u64;
        }
        for &parameter in &resolved.missing {
            *self.unchecked_arguments.entry(parameter).or_default() += 1;
        }

        let had_ruling = test.ruling.is_some();
        if let Some(reason) = record.inconclusive.as_deref() {
            test.give_up(reason.to_owned(), Some(line.number));
        }
        for observation in observations.iter() {
            test.observe(&mut self.judge, observation, record.port.as_deref(), line.number)?;
        }
        if let Some(window) = window.filter(|_| observations.is_empty()) {
            test.last_until(&mut self.judge, window, line.number)?;
        }
        self.events += observations.len() as u64;
        if !had_ruling {
            self.news.extend(News::of(test));
        }

        if record.end { self.end_current(stream) } else { Ok(()) }
    }

    /// Takes `event` as the next line of `stream`.
    pub fn event(&mut self, stream: &mut Stream, event: &Event) -> Result<()> {
        let (text, file) = (event.to_json(), stream.name.clone());
        stream.events += 1;
        let line = Line { file: &file, number: stream.events, bytes: text.as_bytes() };
        self.record(stream, &json::record(line, &text)?, line)
    }

    /// Begins a test before its first event.
    pub fn open_test(&mut self, stream: &mut Stream, name: &str) -> Result<()> {
        let file = stream.name.clone();
        let line = Line { file: &file, number: stream.events + 1, bytes: b"" };
        self.select_test(stream, Some(name), line)?;
        Ok(())
    }

    /// Whether each of `runs` allows `input`.
    pub fn is_allowed_by_all(&mut self, runs: &Runs, input: &Event) -> Result<bool> {
        for alone in runs.each_alone() {
            if !self.is_explained(&alone, input)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether some of `runs` would explain `event`.
    pub fn is_explained(&mut self, runs: &Runs, event: &Event) -> Result<bool> {
        let text = event.to_json();
        let line = Line { file: "input", number: 1, bytes: text.as_bytes() };
        let record = json::record(line, &text)?;
        let timeless = self.resolver.resolve(&record, line)?;
        let observations = resolve::stamped(timeless, self.resolver.window(&record, line, &mut TestClock::default())?);
        let Some(observation) = observations.first() else { return Ok(true) };

        match self.judge.engine.after(runs, observation) {
            Ok(next) => Ok(!next.is_empty()),
            Err(Halt::Limit(_)) => Ok(false),
            Err(Halt::Model(error)) => Err(error),
        }
    }

    /// The last line's test is being sent an input that the model allows in only some of its possible states. As the
    /// model promises nothing in the others, the test can no longer fail.
    pub fn doubt(&mut self, stream: &mut Stream) {
        if let Some(test) = stream.current_test() {
            test.is_in_doubt = true;
        }
    }

    /// Drops the news, and fails if any of it is a malformed line.
    pub fn refuse_malformed(&mut self) -> Result<()> {
        for news in self.news.drain(..) {
            if let News::Malformed(error) = news {
                return Err(error);
            }
        }
        Ok(())
    }

    /// A line that cannot be read spoils its own test: the one named, or else that of the line before.
    fn spoil(&mut self, stream: &mut Stream, name: Option<&str>, error: Error, line: Line) -> Result<()> {
        self.malformed_lines += 1;
        let announced = stream.announced.take();
        let name = name.or(announced.as_deref());
        if name.is_some() || stream.current_test().is_some() {
            let reason = format!("{MALFORMED}: {}", error.message());
            self.select_test(stream, name, line)?.give_up(reason, Some(line.number));
        }
        self.news.push(News::Malformed(error));
        Ok(())
    }

    /// Ends the last line's test as inconclusive, unless it has a verdict already.
    pub fn give_up(&mut self, stream: &mut Stream, reason: String) {
        if let Some(test) = stream.current_test().filter(|test| test.ruling.is_none()) {
            test.give_up(reason, None);
            self.news.extend(News::of(test));
        }
    }

    /// The test of a line with this `name`, or with none. It begins here if it is not open.
    #[inline]
    fn select_test<'s>(&mut self, stream: &'s mut Stream, name: Option<&str>, line: Line) -> Result<&'s mut OpenTest> {
        let position = match stream.find(name) {
            Some(position) => position,
            None => self.begin_test(stream, name.unwrap_or_default(), line)?,
        };
        Ok(stream.select(position))
    }

    /// A test with no name is called after its stream.
    fn begin_test(&mut self, stream: &mut Stream, name: &str, line: Line) -> Result<usize> {
        if self.open_tests >= limits::OPEN_TESTS {
            let message = format!("more than {} tests are open, which is the limit", grouped(limits::OPEN_TESTS));
            return Err(line.error(1, message).help("close each test with `\"end\":true`"));
        }
        let name = spelling::composed(name).into_owned();
        let reported_name = if name.is_empty() {
            self.unique_name(&Path::new(&*stream.name).file_name().unwrap_or_default().to_string_lossy())
        } else {
            self.unique_name(&name)
        };

        let test = OpenTest::new(reported_name, self.outcomes.len(), stream.name.clone(), &self.start, &mut self.judge);
        self.outcomes.push(None);
        self.open_tests += 1;
        Ok(stream.add(name, test))
    }

    /// A name that was used before gets a number: `login (2)`.
    fn unique_name(&mut self, preferred: &str) -> String {
        let mut name = preferred.to_owned();
        while self.name_counts.contains_key(&name) {
            let count = self.name_counts.entry(preferred.to_owned()).or_default();
            *count += 1;
            name = format!("{preferred} ({count})");
        }
        self.name_counts.insert(name.clone(), 1);
        name
    }

    fn end_current(&mut self, stream: &mut Stream) -> Result<()> {
        stream.take_current().map_or(Ok(()), |test| self.end(test))
    }

    fn end(&mut self, test: OpenTest) -> Result<()> {
        let (number, had_ruling) = (test.number, test.ruling.is_some());
        let outcome = test.finish(&mut self.judge)?;
        if !had_ruling && let Some(story) = outcome.story.clone() {
            self.news.push(News::Ruling { test: outcome.name.clone(), verdict: outcome.verdict, story });
        }
        self.open_tests -= 1;
        self.outcomes[number] = Some(outcome);
        Ok(())
    }

    /// Ends the stream's open tests.
    pub fn close(&mut self, stream: &mut Stream) -> Result<()> {
        stream.take_all().try_for_each(|test| self.end(test))
    }

    /// The tests that have ended.
    pub fn into_outcomes(self) -> Vec<Outcome> {
        self.outcomes.into_iter().flatten().collect()
    }
}
