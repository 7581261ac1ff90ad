//! The open tests of one trace, and which of them a line belongs to.

use std::rc::Rc;

use super::outcome::Verdict;
use super::runs::Runs;
use super::test::OpenTest;
use crate::base::{Map, OrderedMap, limits};
use crate::formats::trace::spelling;
use crate::formats::trace::timestamps::TestClock;

/// One file, connection or child process. Its tests are its own, whatever other streams call theirs.
pub struct Stream {
    pub name: Rc<str>,
    /// By their names in the trace, [composed](spelling::composed). A test with no name has the empty one.
    open: OrderedMap<String, OpenTest>,
    /// The position in `open` of the last line's test.
    current: Option<usize>,
    /// The test that a line has named for the lines after it.
    pub(super) announced: Option<String>,
    /// By name, the clocks of tests that have a date for their start and no event yet. The empty name is any test's.
    starts: Map<String, TestClock>,
    pub tests_begun: usize,
    /// The events that it was handed whole, not as text.
    pub(super) events: usize,
}

impl Stream {
    pub fn new(name: &str) -> Self {
        Stream {
            name: name.into(),
            open: OrderedMap::default(),
            current: None,
            announced: None,
            starts: Map::default(),
            tests_begun: 0,
            events: 0,
        }
    }

    /// The runs that explain the last line's test.
    pub fn runs(&self) -> Option<Rc<Runs>> {
        Some(self.open[self.current?].belief.runs.clone())
    }

    /// The verdict of the last line's test, once it cannot pass any more.
    pub fn ruling(&self) -> Option<Verdict> {
        Some(self.open[self.current?].ruling.as_ref()?.verdict)
    }

    /// Why the last line's test is inconclusive, if it was in doubt. Its events alone might make it fail.
    pub fn excuse(&self) -> Option<&str> {
        let test = &self.open[self.current?];
        let ruling = test.ruling.as_ref().filter(|ruling| test.is_in_doubt && ruling.verdict == Verdict::Inconclusive);
        Some(&ruling?.story.reason)
    }

    pub(super) fn current_test(&mut self) -> Option<&mut OpenTest> {
        Some(&mut self.open[self.current?])
    }

    /// The position of the open test that a line with this `name`, or with none, belongs to.
    #[inline]
    pub(super) fn find(&self, name: Option<&str>) -> Option<usize> {
        if let Some(current) = self.current
            && name.is_none_or(|name| self.open.get_index(current).is_some_and(|(own, _)| own == name))
        {
            return Some(current);
        }
        let name = name.unwrap_or_default();
        self.open.get_index_of(name).or_else(|| self.find_spelt_otherwise(name))
    }

    fn find_spelt_otherwise(&self, name: &str) -> Option<usize> {
        if name.is_ascii() { None } else { self.open.get_index_of(&*spelling::composed(name)) }
    }

    /// The next test with this `name`, or else the next of any name, has begun at the time that `clock` holds.
    pub(super) fn note_start(&mut self, name: Option<&str>, clock: TestClock) {
        if self.starts.len() < limits::OPEN_TESTS {
            self.starts.insert(spelling::composed(name.unwrap_or_default()).into_owned(), clock);
        }
    }

    /// Gives the test's position.
    pub(super) fn add(&mut self, composed_name: String, mut test: OpenTest) -> usize {
        let of_any = self.starts.remove("");
        test.clock = self.starts.remove(&composed_name).or(of_any).unwrap_or_default();
        self.tests_begun += 1;
        self.open.insert_full(composed_name, test).0
    }

    /// Makes the test at `position` the last line's.
    #[inline]
    pub(super) fn select(&mut self, position: usize) -> &mut OpenTest {
        self.current = Some(position);
        &mut self.open[position]
    }

    pub(super) fn take_current(&mut self) -> Option<OpenTest> {
        let (_, test) = self.open.swap_remove_index(self.current.take()?)?;
        Some(test)
    }

    pub(super) fn take_all(&mut self) -> impl Iterator<Item = OpenTest> {
        self.current = None;
        self.open.drain(..).map(|(_, test)| test)
    }
}
