//! Takes one trace's bytes to the monitor, as they come.

use super::{Monitor, Stream};
use crate::base::error::{Error, Result};
use crate::trace::decoder::Decoder;
use crate::trace::lines::{Line, Splitter};
use crate::trace::settings::LogSettings;

pub struct Feed<'a> {
    splitter: Splitter,
    decoder: Decoder<'a>,
    settings: &'a LogSettings,
    pub stream: Stream,
}

impl<'a> Feed<'a> {
    pub fn new(name: &str, settings: &'a LogSettings) -> Self {
        Feed {
            splitter: Splitter::default(),
            decoder: Decoder::new(name, settings),
            settings,
            stream: Stream::new(name),
        }
    }

    /// `bytes` are UTF-8, and may begin and end in the middle of a line.
    pub fn push(&mut self, monitor: &mut Monitor, bytes: &[u8]) -> Result<()> {
        let name = self.stream.name.clone();
        self.splitter.feed(&name, bytes, &mut |line| deliver(monitor, &mut self.decoder, &mut self.stream, line))
    }

    /// The bytes end here, whether or not the last line did.
    pub fn flush(&mut self, monitor: &mut Monitor) -> Result<()> {
        let name = self.stream.name.clone();
        self.splitter.finish(&name, &mut |line| deliver(monitor, &mut self.decoder, &mut self.stream, line))
    }

    /// The next bytes begin a new file under the same name. Its tests go on, and so does a table's header.
    pub fn restart(&mut self, monitor: &mut Monitor) -> Result<()> {
        self.flush(monitor)?;
        self.splitter = Splitter::default();
        if self.decoder.problem_at_end().is_some() {
            self.decoder = Decoder::new(&self.stream.name, self.settings);
        }
        Ok(())
    }

    /// Fails if a whole trace that ends here is bad input.
    pub fn check_whole(&self) -> Result<()> {
        let no_test = (self.stream.tests_begun == 0).then_some("it holds no test");
        match self.decoder.problem_at_end().or(no_test) {
            Some(problem) => {
                let error = Error::new(format!("{}:1:1: cannot use this trace: {problem}", self.stream.name));
                Err(error.help(
                    "an event has an `input` or an `output`; a config's `[log]` table reads logs of other shapes",
                ))
            }
            None => Ok(()),
        }
    }
}

#[inline]
fn deliver(monitor: &mut Monitor, decoder: &mut Decoder, stream: &mut Stream, line: Line) -> Result<()> {
    match decoder.decode(line) {
        Ok(Some(record)) => monitor.record(stream, &record, line),
        Ok(None) => Ok(()),
        Err(error) => monitor.spoil(stream, decoder.test_of_malformed(line).as_deref(), error, line),
    }
}
