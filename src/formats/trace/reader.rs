//! Makes records of one trace's bytes as they come, whatever the trace's form.

use std::sync::Arc;

use super::arguments;
use super::check::Sieve;
use super::decode::array::{self, ArraySplitter, Piece};
use super::decode::walk::WalkReader;
use super::decode::{Decoded, Decoder};
use super::lines::{Line, Splitter};
use super::record::Record;
use super::settings::LogSettings;
use crate::base::error::{Error, Result};
use crate::formats::Loaded;

pub trait RecordSink {
    fn record(&mut self, record: &Record, line: Line) -> Result<()>;

    /// `test` is the one that the line seems to belong to.
    fn malformed(&mut self, test: Option<&str>, error: Error, line: Line) -> Result<()>;

    /// A line that holds no event was passed over.
    fn skipped(&mut self) {}

    /// The tests of a JSON array end with it.
    fn end_of_array(&mut self) -> Result<()>;
}

pub struct Reader<'a> {
    name: Arc<str>,
    settings: &'a LogSettings,
    splitter: Splitter,
    array_splitter: ArraySplitter,
    /// Whether the trace is a JSON array and not lines. Its first character tells.
    is_array: Option<bool>,
    parser: Parser<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(name: &str, loaded: &'a Loaded, settings: &'a LogSettings) -> Self {
        Reader {
            name: name.into(),
            settings,
            splitter: Splitter::default(),
            array_splitter: ArraySplitter::default(),
            is_array: None,
            parser: Parser {
                loaded,
                decoder: Decoder::new(name, settings),
                sieve: Sieve::new(&loaded.model, settings),
                walks: None,
            },
        }
    }

    /// `bytes` are UTF-8, and may begin and end in the middle of a line.
    pub fn push(&mut self, bytes: &[u8], sink: &mut impl RecordSink) -> Result<()> {
        let parser = &mut self.parser;
        if self.is_array.is_none() {
            self.is_array = array::is_array(bytes).map(|looks_so| looks_so && parser.decoder.reads_json());
        }
        // Until it is known which of the two is needed, both count the empty lines.
        if self.is_array != Some(false) {
            self.array_splitter.feed(&self.name, bytes, &mut |piece| parser.piece(piece, sink))?;
        }
        if self.is_array != Some(true) {
            self.splitter.feed(&self.name, bytes, &mut |line| parser.line(line, sink))?;
        }
        Ok(())
    }

    /// The bytes end here, whether or not the last line did.
    pub fn flush(&mut self, sink: &mut impl RecordSink) -> Result<()> {
        self.array_splitter.finish(&self.name, &mut |piece| self.parser.piece(piece, sink))?;
        self.splitter.finish(&self.name, &mut |line| self.parser.line(line, sink))
    }

    /// The next bytes begin a new file under the same name. A table's header still holds.
    pub fn restart(&mut self, sink: &mut impl RecordSink) -> Result<()> {
        self.flush(sink)?;
        self.splitter = Splitter::default();
        self.array_splitter = ArraySplitter::default();
        self.is_array = None;
        if self.parser.decoder.problem_at_end().is_some() {
            self.parser.decoder = Decoder::new(&self.name, self.settings);
        }
        Ok(())
    }

    /// Fails if a whole trace that ends here, with this many tests, is bad input.
    pub fn check_whole(&self, test_count: usize) -> Result<()> {
        let no_test = (test_count == 0).then_some("it holds no test");
        let problem = self.parser.decoder.problem_at_end().or(self.array_splitter.problem_at_end()).or(no_test);
        let Some(problem) = problem else { return Ok(()) };

        let error = Error::input(format!("{}:1:1: cannot use this trace: {problem}", self.name));
        Err(error.help("an event has an `input` or an `output`; a config's `[log]` table reads logs of other shapes"))
    }
}

/// Takes the lines, or the items of an array, once they have been cut apart.
struct Parser<'a> {
    loaded: &'a Loaded,
    decoder: Decoder<'a>,
    sieve: Sieve<'a>,
    /// Made when first needed: most traces are no walks.
    walks: Option<WalkReader<'a>>,
}

impl Parser<'_> {
    #[inline]
    fn line(&mut self, line: Line, sink: &mut impl RecordSink) -> Result<()> {
        let mut decoded = self.decoder.decode(line);
        if let Some(buried) = self.decoder.buried.take() {
            decoded = self.sieve.check_buried(buried, line).and(decoded);
        }
        let checked = match &mut decoded {
            Ok(Decoded::Record(record)) => return self.record(record, line, sink),
            Ok(Decoded::Nothing) => Ok(()),
            Ok(Decoded::Title) => self.sieve.check_title(line),
            Ok(Decoded::Unmatched) => self.sieve.check_unmatched(line).map(|()| sink.skipped()),
            Err(error) => Err(error.clone()),
        };
        checked.or_else(|error| sink.malformed(self.decoder.test_of_malformed(line).as_deref(), error, line))
    }

    #[inline]
    fn record(&mut self, record: &mut Record, line: Line, sink: &mut impl RecordSink) -> Result<()> {
        let may_be_of_walk = !record.is_event() && !record.end && self.decoder.reads_json();
        let is_of_walk = may_be_of_walk && self.complete_walk(record, line)?;
        let says_nothing = !record.says_something() && !is_of_walk;
        let mut sifted = self.sieve.sift(record, line);
        if says_nothing && self.decoder.reads_text() {
            sifted = sifted.and_then(|()| self.sieve.check_unmatched(line));
        }
        if let Err(error) = sifted {
            return sink.malformed(record.test.as_deref(), error, line);
        }
        // A line with nothing but a test's name is its heading.
        if says_nothing && (record.test.is_none() || record.args.is_some() || !record.others.is_empty()) {
            sink.skipped();
        }
        sink.record(record, line)
    }

    /// Tells whether the line names an element of a walk.
    fn complete_walk(&mut self, record: &mut Record, line: Line) -> Result<bool> {
        /// What a step of a walk says of its element. None of it is an argument.
        const ELEMENT_KEYS: [&str; 5] = ["name", "modelName", "id", "currentElementName", "currentElementID"];
        /// What it says of the model. A vertex that is named there is no output.
        const MODEL_KEYS: [&str; 4] = ["unvisitedElements", "properties", "actions", "data"];
        let walks = self.walks.get_or_insert_with(|| WalkReader::new(self.loaded));
        let names_element = walks.complete(record, line.text()?);
        if names_element {
            record.others.retain(|other| !ELEMENT_KEYS.contains(&&*other.name));
            if arguments::parameter_names(&self.loaded.model).next().is_none() {
                record.others.retain(|other| !MODEL_KEYS.contains(&&*other.name));
            }
        }
        Ok(names_element)
    }

    fn piece(&mut self, piece: Piece, sink: &mut impl RecordSink) -> Result<()> {
        match piece {
            Piece::Item(item) => self.line(item, sink),
            Piece::EndOfArray => {
                if let Some(walks) = &mut self.walks {
                    walks.end_walk();
                }
                sink.end_of_array()
            }
        }
    }
}
