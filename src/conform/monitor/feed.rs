//! Takes one trace's bytes to the monitor, as they come.

use super::{Monitor, Stream};
use crate::base::error::{Error, Result};
use crate::formats::Loaded;
use crate::formats::trace::lines::Line;
use crate::formats::trace::reader::{Reader, RecordSink};
use crate::formats::trace::record::Record;
use crate::formats::trace::settings::LogSettings;

pub struct Feed<'a> {
    reader: Reader<'a>,
    pub stream: Stream,
}

impl<'a> Feed<'a> {
    pub fn new(name: &str, loaded: &'a Loaded, settings: &'a LogSettings) -> Self {
        Feed { reader: Reader::new(name, loaded, settings), stream: Stream::new(name) }
    }

    /// `bytes` are UTF-8, and may begin and end in the middle of a line.
    pub fn push(&mut self, monitor: &mut Monitor, bytes: &[u8]) -> Result<()> {
        self.reader.push(bytes, &mut Fed { monitor, stream: &mut self.stream })
    }

    /// The bytes end here, whether or not the last line did, and so do the trace's tests.
    pub fn end(&mut self, monitor: &mut Monitor) -> Result<()> {
        self.reader.flush(&mut Fed { monitor, stream: &mut self.stream })?;
        monitor.close(&mut self.stream)
    }

    /// The next bytes begin a new file under the same name, in which the tests go on.
    pub fn restart(&mut self, monitor: &mut Monitor) -> Result<()> {
        self.reader.restart(&mut Fed { monitor, stream: &mut self.stream })
    }

    /// Fails if a whole trace that ends here is bad input.
    pub fn check_whole(&self) -> Result<()> {
        self.reader.check_whole(self.stream.tests_begun)
    }
}

struct Fed<'a, 'm> {
    monitor: &'a mut Monitor<'m>,
    stream: &'a mut Stream,
}

impl RecordSink for Fed<'_, '_> {
    #[inline]
    fn record(&mut self, record: &Record, line: Line) -> Result<()> {
        self.monitor.record(self.stream, record, line)
    }

    fn malformed(&mut self, test: Option<&str>, error: Error, line: Line) -> Result<()> {
        self.monitor.spoil(self.stream, test, error, line)
    }

    fn skipped(&mut self) {
        self.monitor.unread.skipped_lines += 1;
    }

    fn end_of_array(&mut self) -> Result<()> {
        self.monitor.close(self.stream)
    }
}
