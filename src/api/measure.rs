//! `measure`: follows whole traces, and then finds out what else was feasible.

use std::io::Read;
use std::path::Path;

use super::coverage::Coverage;
use super::options::{DENOMINATOR_TIME, SEARCH_TIME, Start};
use super::result::Report;
use super::tally;
use crate::base::error::{Error, Result};
use crate::base::threads::with_deep_stack;
use crate::base::{files, grouped, limits};
use crate::conform::monitor::Monitor;
use crate::conform::monitor::feed::Feed;
use crate::conform::monitor::outcome::Outcome;
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio;
use crate::formats::trace::unread::Reading;
use crate::semantics::layout::State;

/// What reports call standard input.
pub const STANDARD_INPUT: &str = "stdin";

/// How much of a trace is read at once.
pub const READ_BYTES: usize = 1 << 16;

/// The bytes of a trace as UTF-8, and its name. `-` is standard input.
pub fn open_trace(path: &Path) -> Result<(Box<dyn Read + Send>, String)> {
    if path == Path::new("-") {
        return Ok((Box::new(files::decoded(std::io::stdin())), STANDARD_INPUT.to_owned()));
    }
    let file = std::fs::File::open(path).map_err(|cause| files::cannot("read", path, cause))?;
    Ok((Box::new(files::decoded(file)), path.display().to_string()))
}

impl Coverage {
    /// The verdicts and the coverage of the tests in the files `traces`.
    ///
    /// # Errors
    /// On a model error, a trace that cannot be read, or no trace at all.
    pub fn measure(&self, traces: &[impl AsRef<Path> + Sync]) -> Result<Report> {
        if traces.is_empty() {
            return Err(Error::input("no trace was given"));
        }
        with_deep_stack(|| {
            let monitor = self.follow_all(traces)?;
            self.measure_read(monitor.reading(), monitor.into_outcomes())
        })
    }

    pub(crate) fn new_monitor(&self) -> Result<Monitor<'_>> {
        let tolerance = self.options.tolerance.unwrap_or_default();
        let mut monitor =
            Monitor::new(self.semantics(), self.observer(), &self.start_states()?, &self.options.log, tolerance)?;
        monitor.engine().interrupt = self.options.interrupt.clone();
        Ok(monitor)
    }

    fn start_states(&self) -> Result<Vec<State>> {
        if self.options.start == Start::Initial {
            return Ok(vec![self.semantics().initial_state()]);
        }
        if self.model().is_timed() {
            return Err(Error::input("`--start any` is for models without clocks"));
        }
        let plain = Coverage::new(&self.loaded, &self.options, &[])?;
        portfolio::all_states(&plain.problem, limits::RUNS as u64, &self.options.budget(SEARCH_TIME))?.ok_or_else(
            || {
                let limit = grouped(limits::RUNS);
                Error::usage(format!(
                    "`--start any` needs a model whose states can all be listed, and at most {limit} of them"
                ))
            },
        )
    }

    /// Takes all of a trace to `monitor`, and calls `after_each_part` so that it can deal with the news.
    pub(crate) fn follow_trace(
        &self,
        monitor: &mut Monitor,
        path: &Path,
        after_each_part: &mut dyn FnMut(&mut Monitor) -> Result<()>,
    ) -> Result<()> {
        let (mut bytes, name) = open_trace(path)?;
        let mut feed = Feed::new(&name, &self.loaded, &self.options.log);
        let mut part = vec![0; READ_BYTES];
        let malformed_before = monitor.malformed_lines;
        loop {
            if self.options.interrupt.is_raised() {
                return Err(Error::input(format!("interrupted while reading {name}")));
            }
            match bytes.read(&mut part).map_err(|cause| files::cannot("read", path, cause))? {
                0 => break,
                length => feed.push(monitor, &part[..length])?,
            }
            after_each_part(monitor)?;
        }
        feed.end(monitor)?;
        after_each_part(monitor)?;
        if monitor.malformed_lines == malformed_before { feed.check_whole() } else { Ok(()) }
    }

    /// A monitor that has followed `traces`, in which any malformed line is an error.
    pub(crate) fn follow_all(&self, traces: &[impl AsRef<Path>]) -> Result<Monitor<'_>> {
        let mut monitor = self.new_monitor()?;
        for trace in traces {
            self.follow_trace(&mut monitor, trace.as_ref(), &mut |monitor| monitor.refuse_malformed())?;
        }
        Ok(monitor)
    }

    pub(crate) fn outcomes(&self, traces: &[impl AsRef<Path>]) -> Result<Vec<Outcome>> {
        Ok(self.follow_all(traces)?.into_outcomes())
    }

    /// Like `measure`, with what went unread in the traces of `outcomes`.
    pub(crate) fn measure_read(&self, reading: Reading, outcomes: Vec<Outcome>) -> Result<Report> {
        let mut report = Report { reading, ..self.measure_outcomes(outcomes)? };
        report.judge_reliability();
        Ok(report)
    }

    pub(crate) fn measure_outcomes(&self, outcomes: Vec<Outcome>) -> Result<Report> {
        let mut reached: Vec<ItemId> =
            outcomes.iter().flat_map(|outcome| outcome.covered.iter().chain(&outcome.possible)).copied().collect();
        reached.sort_unstable();
        reached.dedup();
        let analysis = portfolio::analyse(&self.problem, &reached, &self.options.budget(DENOMINATOR_TIME))?;
        self.filter.refuse_unmatched(analysis.exploration.is_exhaustive())?;
        Ok(tally::measured(self, &analysis, outcomes))
    }
}
