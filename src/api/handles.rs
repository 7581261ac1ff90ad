//! The library's public face. It prints nothing and never exits.

use std::path::Path;
use std::sync::Arc;

use crate::api::check::CheckReport;
use crate::api::options::Options;
use crate::api::result::Report;
use crate::api::{Campaign, check};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::source::SourceFile;
use crate::base::threads::with_deep_stack;
use crate::conform::monitor;
use crate::conform::monitor::Stream;
use crate::conform::monitor::outcome::Verdict;
use crate::formats::trace::write::Event;
use crate::{formats, model};

/// A model that has been read and checked. Clones share it.
#[derive(Clone)]
pub struct Model(Arc<model::Model>);

/// Generated tests, and what they cover.
pub struct Suite {
    /// The lines of all tests, in order.
    pub events: Vec<Event>,
    /// The coverage, and the size of the suite.
    pub report: Report,
}

impl Model {
    /// Reads a model in the format that the file's extension names.
    ///
    /// # Errors
    /// If the file cannot be read, or is no valid model.
    pub fn load(path: impl AsRef<Path>) -> Result<Model> {
        let file = files::read(path.as_ref())?;
        with_deep_stack(|| Ok(Model(formats::model(&file)?.into())))
    }

    /// Reads a model from `text`, as if from a file called `name`.
    ///
    /// ```
    /// let error = obscov::Model::parse("lamp.toml", "[[edge]]\nguard = 'lit'").err().unwrap();
    /// assert!(error.to_string().contains("lamp.toml:2:10"));
    /// ```
    ///
    /// # Errors
    /// If the text is no valid model.
    pub fn parse(name: &str, text: &str) -> Result<Model> {
        with_deep_stack(|| Ok(Model(formats::model(&SourceFile::new(name, text))?.into())))
    }

    /// Explores the model.
    ///
    /// ```
    /// let report = obscov::Model::load("efsm/drinks.toml")?.check(&Default::default())?;
    /// assert_eq!(report.dead_edges, ["serve_free"]);
    /// # Ok::<(), obscov::Error>(())
    /// ```
    ///
    /// # Errors
    /// On a model error, with a trace to it.
    pub fn check(&self, options: &Options) -> Result<CheckReport> {
        with_deep_stack(|| check::check(self.0.clone(), options))
    }

    /// Prepares to cover the criteria of `options`.
    ///
    /// # Errors
    /// If a criterion is unknown, its observer does not fit the model, or a pattern of `only` or `exclude` matches no
    /// item. Where items turn up only in a search, that last error comes after the search.
    pub fn coverage(&self, options: &Options) -> Result<Coverage> {
        with_deep_stack(|| Ok(Coverage(Campaign::new(self.0.clone(), options)?)))
    }
}

/// A model with its criteria.
pub struct Coverage(Campaign);

impl Coverage {
    /// A short suite that covers all that is feasible.
    ///
    /// # Errors
    /// On a model error.
    pub fn generate(&self) -> Result<Suite> {
        with_deep_stack(|| {
            let generated = self.0.generate_after(&[])?;
            Ok(Suite { events: self.0.events(&generated.tests).collect(), report: generated.report })
        })
    }

    /// The verdicts and the coverage of the tests in the files `traces`.
    ///
    /// # Errors
    /// On a model error, a trace that cannot be read, or no trace at all.
    pub fn measure(&self, traces: &[impl AsRef<Path> + Sync]) -> Result<Report> {
        if traces.is_empty() {
            return Err(Error::input("no trace was given"));
        }
        with_deep_stack(|| {
            let monitor = self.0.follow_all(traces)?;
            self.0.measure_read(monitor.reading(), monitor.into_outcomes())
        })
    }

    /// A monitor to hand events to, one by one.
    ///
    /// # Errors
    /// On a model error.
    pub fn monitor(&self) -> Result<Monitor<'_>> {
        Ok(Monitor { campaign: &self.0, monitor: self.0.monitor()?, stream: Stream::new("events"), trouble: None })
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
    campaign: &'a Campaign,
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
        let (campaign, reading, outcomes) = (self.campaign, self.monitor.reading(), self.monitor.into_outcomes());
        let mut report = with_deep_stack(|| campaign.measure_read(reading, outcomes))?;
        if let Some(trouble) = &self.trouble {
            report.add_error(trouble);
        }
        Ok(report)
    }
}
