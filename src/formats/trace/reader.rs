//! Reads one trace as its bytes arrive: splits them into lines, decodes and checks each, and dispatches the records.

use super::decode::array::{self, ArraySplitter, Piece};
use super::decode::walk::WalkReader;
use super::decode::{Decoded, Decoder};
use super::dispatch::{Dispatcher, Stream, TestSink};
use super::lines::{Line, Splitter};
pub use super::open::open_trace;
use super::record::Record;
use super::settings::LogSettings;
use crate::base::error::{Error, Result};
use crate::formats::provenance::Provenance;

/// How much of a trace is read at once.
pub const CHUNK_BYTES: usize = 1 << 16;

pub struct Reader<'a, S: TestSink> {
    lines: Splitter,
    items: ArraySplitter,
    /// Whether the trace is a JSON array instead of lines. `None` while it has been all white space.
    pub is_array: Option<bool>,
    parser: Parser<'a, S>,
}

impl<'a, S: TestSink> Reader<'a, S> {
    pub fn new(name: &str, provenance: &'a Provenance, settings: &'a LogSettings) -> Self {
        let parser =
            Parser { stream: Stream::new(name), decoder: Decoder::new(name, settings), provenance, walks: None };
        Reader { lines: Splitter::default(), items: ArraySplitter::default(), is_array: None, parser }
    }

    pub fn stream(&mut self) -> &mut Stream<S::Test> {
        &mut self.parser.stream
    }

    /// `bytes` are UTF-8, and may begin and end in the middle of a line.
    pub fn push(&mut self, bytes: &[u8], to: &mut Dispatcher<'a, S>) -> Result<()> {
        let (name, parser) = (self.parser.stream.name.clone(), &mut self.parser);
        if self.is_array.is_none() {
            self.is_array = array::is_array(bytes).map(|looks_so| looks_so && parser.decoder.reads_json());
        }
        // Until it is known which splitter is needed, both count the empty lines.
        if self.is_array != Some(false) {
            self.items.feed(&name, bytes, &mut |piece| parser.piece(piece, to))?;
        }
        if self.is_array != Some(true) {
            self.lines.feed(&name, bytes, &mut |line| parser.line(line, to))?;
        }
        Ok(())
    }

    /// The bytes of the line, or of the array's item, that has begun and not ended.
    pub fn unfinished(&self) -> &[u8] {
        if self.is_array == Some(true) { self.items.unfinished() } else { self.lines.unfinished() }
    }

    /// Reads the unfinished line as if it had ended.
    pub fn flush(&mut self, to: &mut Dispatcher<'a, S>) -> Result<()> {
        let name = self.parser.stream.name.clone();
        self.items.finish(&name, &mut |piece| self.parser.piece(piece, to))?;
        self.lines.finish(&name, &mut |line| self.parser.line(line, to))
    }

    /// The next bytes begin a new file under the same name. Open tests go on, and a table's header still holds.
    pub fn restart(&mut self, to: &mut Dispatcher<'a, S>) -> Result<()> {
        self.flush(to)?;
        (self.lines, self.items, self.is_array) = Default::default();
        if self.parser.decoder.problem_at_end().is_some() {
            self.parser.decoder = Decoder::new(&self.parser.stream.name, to.resolver.checker.settings);
        }
        Ok(())
    }

    /// The trace goes on in the file `name`, which starts with `beginning`. Open tests go on, and a table's header holds
    /// unless the new file has its own. Fails if the file before is incomplete.
    pub fn continue_in(&mut self, name: &str, beginning: &[u8], to: &mut Dispatcher<'a, S>) -> Result<()> {
        self.check_seam(name, beginning)?;
        self.flush(to)?;
        // A log that has just been rotated is empty.
        if let Some(problem) = self.problem_at_end().filter(|_| self.is_array.is_some()) {
            return Err(self.unusable(problem));
        }
        (self.lines, self.items, self.is_array) = Default::default();
        self.parser.decoder.continue_in(name, beginning);
        self.parser.stream.continue_in(name, &mut to.sink);
        Ok(())
    }

    /// A file's last line needs no line end. But a file may also be rotated in the middle of a line, and neither half
    /// must then be taken for a line.
    fn check_seam(&self, next_file: &str, beginning: &[u8]) -> Result<()> {
        let last = String::from_utf8_lossy(self.lines.unfinished());
        if last.is_empty() || !self.parser.decoder.is_torn(&last, &String::from_utf8_lossy(beginning)) {
            return Ok(());
        }
        let line = self.lines.unfinished_line(&self.parser.stream.name);
        let error = line.error(1, format!("this line has no line end, and seems to go on in {next_file}"));
        Err(error.help("if it does, put the two files together with `cat`; if not, end the line"))
    }

    fn problem_at_end(&self) -> Option<&'static str> {
        self.parser.decoder.problem_at_end().or(self.items.problem_at_end())
    }

    /// Fails if a trace that ends here is incomplete, or holds no test.
    pub fn check_end(&self) -> Result<()> {
        let has_tests = self.parser.stream.tests_begun > 0;
        let problem = self.problem_at_end().filter(|_| self.is_array.is_some() || !has_tests);
        problem.or((!has_tests).then_some("it holds no test")).map_or(Ok(()), |problem| Err(self.unusable(problem)))
    }

    fn unusable(&self, problem: &str) -> Error {
        let error = Error::input(format!("{}:1:1: cannot use this trace: {problem}", self.parser.stream.name));
        error.help("an event has an `input` or an `output`; a config's `[log]` table reads logs of other shapes")
    }
}

/// Takes the lines, or the items of an array, once they have been split.
struct Parser<'a, S: TestSink> {
    stream: Stream<S::Test>,
    decoder: Decoder<'a>,
    provenance: &'a Provenance,
    /// Built on first use, as most traces are no GraphWalker walks.
    walks: Option<WalkReader<'a>>,
}

impl<'a, S: TestSink> Parser<'a, S> {
    #[inline]
    fn line(&mut self, line: Line, to: &mut Dispatcher<'a, S>) -> Result<()> {
        let checker = &to.resolver.checker;
        let mut decoded = self.decoder.decode(line);
        if let Some(words) = self.decoder.unread.take() {
            decoded = checker.check_unread(words, line).and(decoded);
        }
        let checked = match &mut decoded {
            Ok(Decoded::Record(record)) => return self.record(record, line, to),
            Ok(Decoded::Nothing) => Ok(()),
            Ok(Decoded::Title) => checker.check_title(line),
            Ok(Decoded::Unmatched) => checker.check_unmatched(line).map(|()| to.unread.skipped_lines += 1),
            Err(error) => Err(error.clone()),
        };
        let Err(error) = checked else { return Ok(()) };
        to.malformed(&mut self.stream, self.decoder.test_of_malformed(line).as_deref(), error, line)
    }

    #[inline]
    fn record(&mut self, record: &mut Record, line: Line, to: &mut Dispatcher<'a, S>) -> Result<()> {
        let checker = &mut to.resolver.checker;
        let is_of_walk = !record.is_event() && !record.end && self.decoder.reads_json() && {
            let walks = self.walks.get_or_insert_with(|| WalkReader::new(checker.model, self.provenance));
            walks.complete(record, line.text()?)
        };
        let says_nothing = !record.says_something() && !is_of_walk;
        let mut checked = checker.check_record(record, line);
        if says_nothing && self.decoder.reads_text() {
            checked = checked.and_then(|()| checker.check_unmatched(line));
        }
        if let Err(error) = checked {
            return to.malformed(&mut self.stream, record.test.as_deref(), error, line);
        }
        // A line with nothing but a test's name is its heading, and does not count as skipped.
        if says_nothing && (record.test.is_none() || record.args.is_some() || !record.extras.is_empty()) {
            to.unread.skipped_lines += 1;
        }
        to.record(&mut self.stream, record, line)
    }

    fn piece(&mut self, piece: Piece, to: &mut Dispatcher<'a, S>) -> Result<()> {
        match piece {
            Piece::Item(item) => self.line(item, to),
            Piece::EndOfArray => {
                self.walks.iter_mut().for_each(WalkReader::end_walk);
                self.stream.close(&mut to.sink)
            }
        }
    }
}
