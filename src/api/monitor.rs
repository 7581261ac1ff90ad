//! `monitor`: judges events as they come.

use super::coverage::Coverage;
use super::result::Report;
use crate::base::error::{Error, Result};
use crate::base::threads::with_deep_stack;
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::{self, Stream};
use crate::formats::trace::write::Event;

impl Coverage {
    /// A monitor to hand events to, one by one.
    ///
    /// # Errors
    /// On a model error.
    pub fn monitor(&self) -> Result<Monitor<'_>> {
        Ok(Monitor { coverage: self, monitor: self.new_monitor()?, stream: Stream::new("events"), trouble: None })
    }
}

/// Judges and measures events within a Rust test.
///
/// ```
/// use obscov::{Event, Model, Options, Verdict};
///
/// let coverage = Model::load("efsm/drinks.toml")?.coverage(&Options::default())?;
/// let mut monitor = coverage.monitor()?;
/// monitor.observe(&Event::input("money").arg("amount", 1))?;
/// assert_eq!(monitor.observe(&Event::output("prompt"))?, Some(Verdict::Fail));
///
/// let report = monitor.finish()?;
/// let story = report.tests()[0].story.as_ref().unwrap();
/// assert_eq!(story.guards[0].guard, "credit >= PRICE");
/// # Ok::<(), obscov::Error>(())
/// ```
pub struct Monitor<'a> {
    coverage: &'a Coverage,
    monitor: monitor::Monitor<'a>,
    stream: Stream,
    /// The first error that cut an event short.
    trouble: Option<Error>,
}

impl Monitor<'_> {
    /// Takes the next event, and gives its test's verdict if the test can no longer pass.
    ///
    /// # Errors
    /// On a model error, or an event that is malformed. After either, the report has not [passed](Report::passed).
    pub fn observe(&mut self, event: &Event) -> Result<Option<Verdict>> {
        self.monitor
            .event(&mut self.stream, event)
            .inspect_err(|error| _ = self.trouble.get_or_insert(error.clone()))?;
        let at_the_end = self.monitor.news.iter().find_map(monitor::News::verdict);
        self.monitor.refuse_malformed()?;
        Ok(self.stream.ruling().or(at_the_end))
    }

    /// Ends the open tests.
    ///
    /// # Errors
    /// On a model error, or if there was no event: a report of no tests would pass.
    pub fn finish(mut self) -> Result<Report> {
        self.monitor.close(&mut self.stream)?;
        if self.monitor.tests_begun() == 0 {
            return Err(Error::input("no test was seen").help("an event has an `input` or an `output`"));
        }
        let (coverage, reading, outcomes) = (self.coverage, self.monitor.reading(), self.monitor.into_outcomes());
        let mut report = with_deep_stack(|| coverage.measure_read(reading, outcomes))?;
        if let Some(trouble) = &self.trouble {
            report.add_error(trouble);
        }
        Ok(report)
    }
}
