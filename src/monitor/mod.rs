//! Follows traces through a model, for their verdicts and their coverage.

mod beliefs;
mod explain;
pub mod feed;
pub mod follow;
pub mod moves;
pub mod names;
pub mod outcome;
mod ports;
pub mod runs;
mod test;
mod timing;
pub mod witness;

use std::rc::Rc;

use self::beliefs::{Beliefs, Transition};
use self::follow::{Engine, Halt};
use self::outcome::{Outcome, Story, Verdict};
use self::runs::Runs;
use self::test::{Judge, OpenTest};
use crate::base::error::{Error, Result};
use crate::base::{Map, OrderedMap, grouped, limits};
use crate::observer::{Bits, Observer};
use crate::semantics::Semantics;
use crate::semantics::clocks::time::Time;
use crate::semantics::layout::State;
use crate::trace::json;
use crate::trace::lines::Line;
use crate::trace::observation::Resolver;
use crate::trace::record::Record;
use crate::trace::settings::LogSettings;
use crate::trace::write::Event;

/// One file, connection or child process. Its tests are its own, whatever other streams call theirs.
pub struct Stream {
    pub name: Rc<str>,
    /// Each with its position among all tests.
    open: OrderedMap<String, (usize, OpenTest)>,
    /// The position in `open` of the last line's test.
    current: Option<usize>,
    /// The test that a line has named for the lines after it.
    announced: Option<String>,
    pub tests_begun: usize,
    /// The events that it was handed whole, not as text.
    events: usize,
}

impl Stream {
    pub fn new(name: &str) -> Self {
        Stream {
            name: name.into(),
            open: OrderedMap::default(),
            current: None,
            announced: None,
            tests_begun: 0,
            events: 0,
        }
    }

    fn current_test(&self) -> Option<&OpenTest> {
        self.current.map(|position| &self.open[position].1)
    }

    /// The runs that explain the last line's test.
    pub fn runs(&self) -> Option<Rc<Runs>> {
        self.current_test().map(|test| test.belief.runs.clone())
    }

    /// The verdict of the last line's test, once it cannot pass any more.
    pub fn ruling(&self) -> Option<Verdict> {
        self.current_test()?.ruling.as_ref().map(|(verdict, _)| *verdict)
    }
}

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
        let (verdict, story) = test.ruling.as_ref()?;
        Some(News::Ruling { test: test.name.clone(), verdict: *verdict, story: story.clone() })
    }
}

pub struct Monitor<'a> {
    judge: Judge<'a>,
    resolver: Resolver<'a>,
    start: Transition,
    /// In the order in which the tests began; `None` while one is open.
    outcomes: Vec<Option<Outcome>>,
    name_counts: Map<String, usize>,
    open_tests: usize,
    /// For the caller to drain.
    pub news: Vec<News>,
    pub malformed_lines: usize,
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
        let mut judge =
            Judge { engine: Engine::new(semantics, observer), beliefs: Beliefs::default(), covered: Bits::new() };
        let start = judge.beliefs.intern(judge.engine.begin(states)?);
        let resolver = Resolver::new(&semantics.model, settings, tolerance);
        Ok(Monitor {
            judge,
            resolver,
            start,
            outcomes: Vec::new(),
            name_counts: Map::default(),
            open_tests: 0,
            news: Vec::new(),
            malformed_lines: 0,
            events: 0,
        })
    }

    pub fn engine(&mut self) -> &mut Engine<'a> {
        &mut self.judge.engine
    }

    pub fn covered(&self) -> &Bits {
        &self.judge.covered
    }

    pub fn tests_begun(&self) -> usize {
        self.outcomes.len()
    }

    /// Fails only on a model error, or past a limit. What is wrong with the record itself becomes news.
    #[inline]
    pub fn record(&mut self, stream: &mut Stream, record: &Record, line: Line) -> Result<()> {
        if record.reset && record.test.is_none() {
            self.end_current(stream)?;
        }
        if !record.is_event() && record.test.is_none() {
            return if record.end { self.end_current(stream) } else { Ok(()) };
        } else if !record.is_event() && !record.end {
            // A line that only names a test is no event of it, so a log of nothing else holds no test that could pass.
            stream.announced = record.test.as_deref().map(String::from);
            return Ok(());
        }
        let announced = stream.announced.take();
        let name = record.test.as_deref().or(announced.as_deref());
        let observations = match self.resolver.resolve(record, line) {
            Ok(observations) => observations,
            Err(error) => return self.spoil(stream, name, error, line),
        };
        if observations.is_empty() && record.is_event() && !record.end {
            return Ok(());
        }
        let position = self.select_test(stream, name, line)?;
        let (_, test) = &mut stream.open[position];
        let observations = match self.resolver.stamp(observations, record, line, &mut test.origin) {
            Ok(observations) => observations,
            Err(error) => return self.spoil(stream, name, error, line),
        };
        let had_ruling = test.ruling.is_some();
        for observation in observations.iter() {
            test.observe(&mut self.judge, observation, record.port.as_deref(), line.number)?;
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
        self.select_test(stream, Some(name), Line { file: &file, number: stream.events + 1, bytes: b"" }).map(|_| ())
    }

    /// Whether each of `runs` allows `input`.
    pub fn is_allowed_by_all(&mut self, runs: &Runs, input: &Event) -> Result<bool> {
        for (run, gains) in &runs.0 {
            if !self.is_explained(&Runs([(run.clone(), gains.clone())].into_iter().collect()), input)? {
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
        let observations = self.resolver.resolve(&record, line)?;
        let Some(first) = self.resolver.stamp(observations, &record, line, &mut None)?.first().cloned() else {
            return Ok(true);
        };
        match self.judge.engine.after(runs, &first) {
            Ok(next) => Ok(!next.is_empty()),
            Err(Halt::Model(error)) => Err(error),
            Err(Halt::TooManyRuns | Halt::VagueStopwatch) => Ok(false),
        }
    }

    /// The last line's test is being sent an input that the model allows in only some of its possible states. As the
    /// model promises nothing in the others, the test can no longer fail.
    pub fn doubt(&mut self, stream: &mut Stream) {
        if let Some(position) = stream.current {
            stream.open[position].1.is_in_doubt = true;
        }
    }

    /// Drops the news, and fails if any of it is a malformed line.
    pub fn refuse_malformed(&mut self) -> Result<()> {
        self.news.drain(..).try_for_each(|news| if let News::Malformed(error) = news { Err(error) } else { Ok(()) })
    }

    /// A line that cannot be read spoils its own test: the one named, or else that of the line before.
    pub fn spoil(&mut self, stream: &mut Stream, test: Option<&str>, error: Error, line: Line) -> Result<()> {
        self.malformed_lines += 1;
        if test.is_some() || stream.current.is_some() {
            let position = self.select_test(stream, test, line)?;
            stream.open[position].1.give_up(format!("a line is malformed: {}", error.message()), Some(line.number));
        }
        self.news.push(News::Malformed(error));
        Ok(())
    }

    /// Ends the last line's test as inconclusive, unless it has a verdict already.
    pub fn give_up(&mut self, stream: &mut Stream, reason: String) {
        let Some((_, test)) = stream.current.map(|position| &mut stream.open[position]) else { return };
        if test.ruling.is_none() {
            test.give_up(reason, None);
            self.news.extend(News::of(test));
        }
    }

    #[inline]
    fn select_test(&mut self, stream: &mut Stream, name: Option<&str>, line: Line) -> Result<usize> {
        let is_current = |position: &usize| {
            name.is_none_or(|name| stream.open.get_index(*position).is_some_and(|(own, _)| own == name))
        };
        let known = stream.current.filter(is_current).or_else(|| stream.open.get_index_of(name.unwrap_or_default()));
        let position = known.map_or_else(|| self.begin_test(stream, name.unwrap_or_default(), line), Ok)?;
        stream.current = Some(position);
        Ok(position)
    }

    /// A test with no name is called after its stream. A name that was used before gets a number.
    fn begin_test(&mut self, stream: &mut Stream, key: &str, line: Line) -> Result<usize> {
        if self.open_tests >= limits::OPEN_TESTS {
            let error =
                line.error(1, format!("more than {} tests are open, which is the limit", grouped(limits::OPEN_TESTS)));
            return Err(error.help("close each test with `\"end\":true`"));
        }
        let file_name = std::path::Path::new(&*stream.name).file_name().map(|name| name.to_string_lossy());
        let wished = if key.is_empty() { file_name.unwrap_or_default().into_owned() } else { key.to_owned() };
        let mut name = wished.clone();
        while self.name_counts.contains_key(&name) {
            let count = self.name_counts.entry(wished.clone()).or_default();
            *count += 1;
            name = format!("{wished} ({count})");
        }
        self.name_counts.insert(name.clone(), 1);

        let test = OpenTest::new(name, stream.name.clone(), &self.start, &mut self.judge);
        self.open_tests += 1;
        stream.tests_begun += 1;
        self.outcomes.push(None);
        Ok(stream.open.insert_full(key.to_owned(), (self.outcomes.len() - 1, test)).0)
    }

    pub fn end_current(&mut self, stream: &mut Stream) -> Result<()> {
        match stream.current.take().and_then(|position| stream.open.swap_remove_index(position)) {
            Some((_, (number, test))) => self.end(number, test),
            None => Ok(()),
        }
    }

    fn end(&mut self, number: usize, test: OpenTest) -> Result<()> {
        let had_ruling = test.ruling.is_some();
        let outcome = test.finish(&mut self.judge)?;
        if let Some(story) = outcome.story.clone().filter(|_| !had_ruling) {
            self.news.push(News::Ruling { test: outcome.name.clone(), verdict: outcome.verdict, story });
        }
        self.open_tests -= 1;
        self.outcomes[number] = Some(outcome);
        Ok(())
    }

    /// Ends the stream's open tests.
    pub fn close(&mut self, stream: &mut Stream) -> Result<()> {
        stream.current = None;
        stream.open.drain(..).try_for_each(|(_, (number, test))| self.end(number, test))
    }

    /// The tests that have ended.
    pub fn into_outcomes(self) -> Vec<Outcome> {
        self.outcomes.into_iter().flatten().collect()
    }
}
