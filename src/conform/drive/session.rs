//! Exchanges events with a [`System`], while the monitor judges them and the trace records them.

use std::io::Write;
use std::sync::Arc;

use super::outputs::OutputChecker;
use super::system::{self, System, SystemStatus, Wait};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::grouped;
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::{Story, Verdict};
use crate::conform::monitor::progress::OnLiveProgress;
use crate::conform::monitor::runs::Runs;
use crate::formats::trace::write::Event;
use crate::model::Model;

/// More outputs than this in one answer are an error, even if the model allows each.
const MAX_OUTPUTS: usize = 10_000;

pub struct Session<'s, 'a> {
    pub system: &'s mut dyn System,
    pub monitor: Monitor<'a>,
    pub model: &'a Model,
    /// Where each event is written as a line.
    pub trace: Option<&'s mut dyn Write>,
    pub on_progress: Option<OnLiveProgress>,
    checker: OutputChecker<'a>,
    outputs_checked: usize,
    /// The name of the current test.
    test: Option<String>,
    /// Why the current test was given up. Its last line must say so, or the recorded test would pass.
    given_up: Option<String>,
    /// The events of the current test, or else of the last one.
    pub events: Vec<Event>,
    /// The name and the events of the first test that failed.
    pub first_failure: Option<(String, Vec<Event>)>,
    /// Whether any test has had an input or an output.
    pub has_tested: bool,
}

impl<'s, 'a> Session<'s, 'a> {
    pub fn new(system: &'s mut dyn System, monitor: Monitor<'a>) -> Self {
        let (model, settings) = monitor.model_and_settings();
        Session {
            system,
            monitor,
            model,
            trace: None,
            on_progress: None,
            checker: OutputChecker::new(model, settings, "system"),
            outputs_checked: 0,
            test: None,
            given_up: None,
            events: Vec::new(),
            first_failure: None,
            has_tested: false,
        }
    }

    /// Begins a test by resetting the system, and gives the outputs up to the first silence.
    pub fn begin(&mut self, name: &str) -> Result<Vec<Event>> {
        self.open(name)?;
        let outputs = self.system.reset()?;
        self.listen(outputs)
    }

    /// Ends the current test and begins another, without resetting the system.
    pub fn open(&mut self, name: &str) -> Result<()> {
        self.note_stray_outputs()?;
        self.end()?;
        self.test = Some(name.to_owned());
        self.events.clear();
        self.monitor.begin_test(name)
    }

    /// Sends an input unless the model forbids it, and gives the outputs up to the next silence.
    pub fn send(&mut self, input: Event) -> Result<Vec<Event>> {
        self.note_stray_outputs()?;
        if !self.is_safe(&input)? {
            self.monitor.note_unsafe_input();
        }
        self.note(input.clone())?;
        if self.is_over() {
            return Ok(Vec::new());
        }
        let outputs = self.system.input(&input)?;
        self.listen(outputs)
    }

    /// Whether the model allows `input` in every state that the system could be in.
    pub fn is_safe(&mut self, input: &Event) -> Result<bool> {
        for alone in self.runs().each_alone() {
            if !self.monitor.explains(&alone, input)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether `event` could come next without ending the test.
    pub fn is_possible(&mut self, event: &Event) -> Result<bool> {
        self.monitor.explains(&self.runs(), event)
    }

    /// The outputs among the system's `events` that the config does not ignore. Fails on one that lacks an argument.
    pub fn checked(&mut self, events: Vec<Event>) -> Result<Vec<Event>> {
        let mut outputs = Vec::new();
        for event in &events {
            self.outputs_checked += 1;
            outputs.extend(self.checker.check_event(event, self.outputs_checked)?);
        }
        Ok(outputs)
    }

    /// Judges an answer, of which the system has given `events` so far, and the silence after it.
    fn listen(&mut self, mut events: Vec<Event>) -> Result<Vec<Event>> {
        let (mut outputs, checked_before) = (Vec::new(), self.outputs_checked);
        loop {
            for output in self.checked(events)? {
                self.note(output.clone())?;
                outputs.push(output);
            }
            events = self.system.outputs(Wait::Answer { is_output_due: !self.monitor.allows_silence() })?;
            if events.is_empty() {
                break;
            } else if self.outputs_checked - checked_before >= MAX_OUTPUTS {
                let count = grouped(MAX_OUTPUTS);
                return Err(system::error(format!("the system babbles: {count} outputs, and it has not fallen quiet")));
            }
        }
        self.note_silence()?;
        self.show_progress();
        Ok(outputs)
    }

    fn note_silence(&mut self) -> Result<()> {
        // Confirming takes time, so it is done only for what could be the first failure.
        if self.first_failure.is_none() && !self.monitor.allows_silence() {
            self.system.confirm_silence()?;
        }
        self.note(Event::quiet())?;
        match self.system.status() {
            SystemStatus::WasReset(reason) if !self.has_failure() => return Err(system::error(reason)),
            SystemStatus::WasReset(reason) => self.give_up(reason.to_owned()),
            _ => {}
        }
        Ok(())
    }

    /// Whether the error that has just ended the tests means only that they must all begin again.
    pub fn must_start_over(&self) -> bool {
        let status = self.system.status();
        status == SystemStatus::Misread || (matches!(status, SystemStatus::WasReset(_)) && !self.has_failure())
    }

    pub fn has_started(&self) -> bool {
        self.system.status() != SystemStatus::Starting
    }

    /// Outputs that came after the end of an answer belong to the step before, and not to the next input.
    fn note_stray_outputs(&mut self) -> Result<()> {
        let outputs = if self.test.is_some() { self.system.outputs(Wait::Never)? } else { Vec::new() };
        self.note_late(outputs)
    }

    /// Judges outputs that came after the last silence. With clocks they do not count: a test ends at a time, and the
    /// system is free to go on after it.
    pub fn note_late(&mut self, events: Vec<Event>) -> Result<()> {
        if events.is_empty() || self.model.is_timed() || self.test.is_none() {
            return Ok(());
        }
        self.checked(events)?.into_iter().try_for_each(|output| self.note(output))
    }

    /// While the system may still be starting, its verdicts may be withdrawn, so they are not shown.
    fn show_progress(&mut self) {
        if self.has_started() {
            self.monitor.report_progress(self.on_progress.as_ref());
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = String> + use<> {
        self.checker.note("the system's outputs").into_iter().chain(self.system.notes())
    }

    /// Judges and records an event of the current test. Once that has a verdict, further events are dropped.
    pub fn note(&mut self, event: Event) -> Result<()> {
        if !self.is_over() {
            self.has_tested |= event.input.is_some() || event.output.is_some();
            self.record(event.clone())?;
            self.events.push(event);
        }
        Ok(())
    }

    fn record(&mut self, event: Event) -> Result<()> {
        let mut named = Event { test: self.test.clone(), ..event };
        let judged = self.monitor.observe(&named);
        if let Some(trace) = &mut self.trace {
            named.inconclusive = self.monitor.excuse().map(str::to_owned).or(named.inconclusive);
            writeln!(trace, "{}", named.to_json()).map_err(cannot_record)?;
        }
        judged
    }

    pub fn runs(&self) -> Arc<Runs> {
        self.monitor.runs()
    }

    /// The verdict of the current test, once it can no longer pass.
    pub fn early_verdict(&self) -> Option<Verdict> {
        self.monitor.verdict()
    }

    /// Whether the current test can no longer pass.
    pub fn is_over(&self) -> bool {
        self.early_verdict().is_some()
    }

    pub fn has_failure(&self) -> bool {
        self.first_failure.is_some() || self.early_verdict() == Some(Verdict::Fail)
    }

    pub fn give_up(&mut self, reason: String) {
        if self.test.is_some() && !self.is_over() {
            // In a trace, a reason such as `no` or `0` would say that the test was not given up.
            self.given_up =
                Some(if reason.trim().contains(' ') { reason.clone() } else { format!("given up: {reason}") });
            self.monitor.give_up(reason);
        }
    }

    pub fn end(&mut self) -> Result<()> {
        let Some(name) = self.test.clone() else { return Ok(()) };
        if self.early_verdict() == Some(Verdict::Fail) {
            self.first_failure.get_or_insert_with(|| (name, self.events.clone()));
        }
        self.record_end()?;
        self.show_progress();
        Ok(())
    }

    fn record_end(&mut self) -> Result<()> {
        let inconclusive = self.given_up.take();
        self.record(Event { inconclusive, ..Event::end() })?;
        self.test = None;
        Ok(())
    }

    /// Adds a test that was not played, so that no report looks as if it had passed or never been planned.
    pub fn add_unplayed(&mut self, name: &str, reason: &str) -> Result<()> {
        self.end()?;
        self.open(name)?;
        self.give_up(reason.to_owned());
        self.record_end()
    }

    /// Adds a test that is not played because it no longer fits the model.
    pub fn add_stale(&mut self, name: &str, story: &Story) -> Result<()> {
        self.open(name)?;
        self.given_up = Some(format!("the test was stale, and so was not played: {}", story.reason));
        self.monitor.give_up_with(story.clone().into());
        self.end()
    }
}

pub fn cannot_record(cause: std::io::Error) -> Error {
    Error::of_kind(ErrorKind::Io, format!("cannot record the trace: {cause}"))
}
