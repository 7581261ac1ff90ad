//! Takes one trace's bytes to the monitor, as they come.

use super::{Monitor, Stream};
use crate::base::error::{Error, Result};
use crate::trace::array::{self, ArraySplitter, Piece};
use crate::trace::decoder::Decoder;
use crate::trace::lines::{Line, Splitter};
use crate::trace::settings::LogSettings;
use crate::trace::walk::WalkReader;

pub struct Feed<'a> {
    splitter: Splitter,
    array_splitter: ArraySplitter,
    /// Whether the trace is a JSON array and not lines. Its first character tells.
    is_array: Option<bool>,
    reader: Reader<'a>,
    settings: &'a LogSettings,
    pub stream: Stream,
}

struct Reader<'a> {
    decoder: Decoder<'a>,
    /// Made when first needed: most traces are no walks.
    walks: Option<WalkReader<'a>>,
}

impl<'a> Feed<'a> {
    pub fn new(name: &str, settings: &'a LogSettings) -> Self {
        Feed {
            splitter: Splitter::default(),
            array_splitter: ArraySplitter::default(),
            is_array: None,
            reader: Reader { decoder: Decoder::new(name, settings), walks: None },
            settings,
            stream: Stream::new(name),
        }
    }

    /// `bytes` are UTF-8, and may begin and end in the middle of a line.
    pub fn push<'m: 'a>(&mut self, monitor: &mut Monitor<'m>, bytes: &[u8]) -> Result<()> {
        let (name, reader, stream) = (self.stream.name.clone(), &mut self.reader, &mut self.stream);
        if self.is_array.is_none() {
            self.is_array = array::is_array(bytes).map(|looks_so| looks_so && reader.decoder.reads_json());
        }
        // Until it is known which of the two is needed, both count the empty lines.
        if self.is_array != Some(false) {
            self.array_splitter.feed(&name, bytes, &mut |piece| reader.deliver_piece(monitor, stream, piece))?;
        }
        if self.is_array != Some(true) {
            self.splitter.feed(&name, bytes, &mut |line| reader.deliver(monitor, stream, line))?;
        }
        Ok(())
    }

    /// The bytes end here, whether or not the last line did.
    pub fn flush<'m: 'a>(&mut self, monitor: &mut Monitor<'m>) -> Result<()> {
        let (name, reader, stream) = (self.stream.name.clone(), &mut self.reader, &mut self.stream);
        self.array_splitter.finish(&name, &mut |piece| reader.deliver_piece(monitor, stream, piece))?;
        self.splitter.finish(&name, &mut |line| reader.deliver(monitor, stream, line))
    }

    /// The next bytes begin a new file under the same name. Its tests go on, and so does a table's header.
    pub fn restart<'m: 'a>(&mut self, monitor: &mut Monitor<'m>) -> Result<()> {
        self.flush(monitor)?;
        self.splitter = Splitter::default();
        self.array_splitter = ArraySplitter::default();
        self.is_array = None;
        if self.reader.decoder.problem_at_end().is_some() {
            self.reader.decoder = Decoder::new(&self.stream.name, self.settings);
        }
        Ok(())
    }

    /// Fails if a whole trace that ends here is bad input.
    pub fn check_whole(&self) -> Result<()> {
        let no_test = (self.stream.tests_begun == 0).then_some("it holds no test");
        let problem = self.reader.decoder.problem_at_end().or(self.array_splitter.problem_at_end()).or(no_test);
        let Some(problem) = problem else { return Ok(()) };

        let error = Error::new(format!("{}:1:1: cannot use this trace: {problem}", self.stream.name));
        Err(error.help("an event has an `input` or an `output`; a config's `[log]` table reads logs of other shapes"))
    }
}

impl<'a> Reader<'a> {
    #[inline]
    fn deliver<'m: 'a>(&mut self, monitor: &mut Monitor<'m>, stream: &mut Stream, line: Line) -> Result<()> {
        let mut record = match self.decoder.decode(line) {
            Ok(Some(record)) => record,
            Ok(None) => return Ok(()),
            Err(error) => return monitor.spoil(stream, self.decoder.test_of_malformed(line).as_deref(), error, line),
        };
        if !record.is_event() && !record.end && self.decoder.reads_json() {
            let model = &monitor.engine().semantics.model;
            let walks = self.walks.get_or_insert_with(|| WalkReader::new(model));
            walks.complete(&mut record, line.text()?);
        }
        monitor.record(stream, &record, line)
    }

    /// The tests of an array end with it.
    fn deliver_piece<'m: 'a>(&mut self, monitor: &mut Monitor<'m>, stream: &mut Stream, piece: Piece) -> Result<()> {
        match piece {
            Piece::Item(item) => self.deliver(monitor, stream, item),
            Piece::EndOfArray => {
                if let Some(walks) = &mut self.walks {
                    walks.end_walk();
                }
                monitor.close(stream)
            }
        }
    }
}
