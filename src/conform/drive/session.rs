//! Exchanges events with a [`System`], while the monitor judges them and the trace records them.

use std::io::Write;
use std::sync::Arc;

use super::outputs::OutputChecker;
use super::system::{self, System, SystemStatus, Wait};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::grouped;
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::{Story, Verdict};
use crate::conform::monitor::runs::Runs;
use crate::formats::trace::write::Event;
use crate::model::Model;

/// More outputs than this in one answer are an error, even if the model allows each.
pub(super) const MAX_OUTPUTS: usize = 10_000;

/// All that another monitor needs to come to the same verdict on a test.
#[derive(Clone, Default)]
pub struct PlayedTest {
    pub name: String,
    /// Up to its verdict.
    pub events: Vec<Event>,
    /// The position of the first input that the model allowed in only some of the possible states.
    first_unsafe_input: Option<usize>,
    /// Why it was given up. Its last line must say so, or the recorded test would pass.
    given_up: Option<String>,
    /// Whether it is a random walk whose rest was drawn again.
    pub is_redrawn: bool,
    /// Whether the system's choices kept it from some of its planned steps.
    pub has_missed_steps: bool,
}

impl PlayedTest {
    pub fn input_count(&self) -> usize {
        self.events.iter().filter(|event| event.input.is_some()).count()
    }
}

pub struct Failure {
    /// The test's position among those of its session.
    pub number: usize,
    pub test: PlayedTest,
    pub symptom: String,
    /// The shortest failing test that shrinking has found, if it was tried.
    pub shrunk: Option<PlayedTest>,
    pub repetition: Option<Repetition>,
}

/// How a failed test went when it was played again, if that was not as before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repetition {
    /// It failed at a step that it had passed.
    FailedSooner,
    /// The system answered as before, but for the failure.
    Passed,
}

/// The system of a session that only [adopts](Session::adopt) tests.
pub struct Absent;

impl System for Absent {
    fn reset(&mut self) -> Result<Vec<Event>> {
        Err(Error::internal("there is no system to play on"))
    }

    fn input(&mut self, _: &Event) -> Result<Vec<Event>> {
        self.reset()
    }
}

pub struct Session<'s, 'a> {
    pub system: &'s mut dyn System,
    pub monitor: Monitor<'a>,
    pub model: &'a Model,
    /// Where each event is written as a line.
    pub trace: Option<&'s mut dyn Write>,
    /// Takes the monitor's alerts, and shows its progress.
    pub on_progress: Option<&'s dyn Fn(&mut Monitor)>,
    checker: OutputChecker<'a>,
    outputs_checked: usize,
    /// The current test, or else the last one.
    pub test: PlayedTest,
    is_open: bool,
    /// The runs before each event of that test.
    pub(super) runs_before: Vec<Arc<Runs>>,
    /// How many opaque names have been made up.
    pub(super) names_invented: u64,
    /// The tests that have ended, if they are to be kept.
    pub kept: Option<Vec<PlayedTest>>,
    pub failures: Vec<Failure>,
    /// The names of the tests that have missed planned steps.
    pub incomplete_tests: Vec<String>,
    pub has_failed: bool,
    /// Whether the system has been asked to do anything.
    pub has_reset: bool,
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
            test: PlayedTest::default(),
            is_open: false,
            runs_before: Vec::new(),
            names_invented: 0,
            kept: None,
            failures: Vec::new(),
            incomplete_tests: Vec::new(),
            has_failed: false,
            has_reset: false,
            has_tested: false,
        }
    }

    /// Begins a test by resetting the system, and gives the outputs up to the first silence.
    pub fn begin(&mut self, name: &str) -> Result<Vec<Event>> {
        let outputs = self.reset(name)?;
        self.listen(outputs)
    }

    /// Begins a test by resetting the system, and gives the outputs that came at once. They are not judged yet.
    pub fn reset(&mut self, name: &str) -> Result<Vec<Event>> {
        self.open(name)?;
        self.has_reset = true;
        self.heed_interrupt()?;
        self.system.reset()
    }

    /// A system in this process does not see an interrupt, as an adapter does while it waits.
    pub(super) fn heed_interrupt(&mut self) -> Result<()> {
        if self.monitor.tracker().interrupt.is_raised() { Err(system::interrupted()) } else { Ok(()) }
    }

    /// Ends the current test and begins another, without resetting the system.
    fn open(&mut self, name: &str) -> Result<()> {
        self.note_stray_outputs()?;
        self.end()?;
        (self.test, self.is_open) = (PlayedTest { name: name.to_owned(), ..PlayedTest::default() }, true);
        self.runs_before.clear();
        self.monitor.begin_test(name)
    }

    /// Adds a test that another session has played.
    pub fn adopt(&mut self, test: PlayedTest) -> Result<()> {
        self.open(&test.name)?;
        for (position, event) in test.events.into_iter().enumerate() {
            if test.first_unsafe_input == Some(position) {
                self.note_unsafe_input();
            }
            self.note(event)?;
        }
        (self.test.is_redrawn, self.test.has_missed_steps) = (test.is_redrawn, test.has_missed_steps);
        test.given_up.into_iter().for_each(|reason| self.give_up(reason));
        self.end()
    }

    pub(super) fn note_unsafe_input(&mut self) {
        self.test.first_unsafe_input.get_or_insert(self.test.events.len());
        self.monitor.note_unsafe_input();
    }

    /// Sends an input unless the model forbids it, and gives the outputs up to the next silence.
    pub fn send(&mut self, input: Event) -> Result<Vec<Event>> {
        self.heed_interrupt()?;
        self.note_stray_outputs()?;
        if !self.is_safe(&input)? {
            self.note_unsafe_input();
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
        let runs = self.runs();
        if runs.len() == 1 {
            return self.is_possible(input);
        }
        self.is_safe_in(&runs, input)
    }

    /// Whether the model allows `input` in each of `runs`.
    pub(super) fn is_safe_in(&mut self, runs: &Runs, input: &Event) -> Result<bool> {
        for alone in runs.each_alone() {
            if !self.monitor.explains(&alone, input)? {
                return Ok(false);
            }
        }
        Ok(!runs.is_empty())
    }

    /// Whether `event` could come next without ending the test.
    pub fn is_possible(&mut self, event: &Event) -> Result<bool> {
        self.monitor.explains_next(event)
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
                return Err(babbling());
            }
            self.heed_interrupt()?;
        }
        self.note_silence()?;
        self.show_progress();
        Ok(outputs)
    }

    fn note_silence(&mut self) -> Result<()> {
        // Confirming takes time, so it is done only for what could be the first failure.
        if !self.has_failed && !self.monitor.allows_silence() {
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
        let outputs = if self.is_open { self.system.outputs(Wait::Never)? } else { Vec::new() };
        self.note_late(outputs)
    }

    /// Judges outputs that came after the last silence. With clocks they do not count: a test ends at a time, and the
    /// system is free to go on after it.
    pub fn note_late(&mut self, events: Vec<Event>) -> Result<()> {
        if events.is_empty() || self.model.is_timed() || !self.is_open {
            return Ok(());
        }
        self.checked(events)?.into_iter().try_for_each(|output| self.note(output))
    }

    /// While the system may still be starting, its verdicts may be withdrawn, so they are not shown.
    fn show_progress(&mut self) {
        if let Some(show) = self.on_progress.filter(|_| self.has_started()) {
            show(&mut self.monitor);
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = String> + use<> {
        let own = if self.has_reset { self.system.notes() } else { Vec::new() };
        self.checker.note("the system's outputs").into_iter().chain(own)
    }

    /// Judges and records an event of the current test. Once that has a verdict, further events are dropped.
    pub fn note(&mut self, event: Event) -> Result<()> {
        if !self.is_over() {
            self.has_tested |= event.input.is_some() || event.output.is_some();
            let before = self.runs();
            let event = self.record(event)?;
            self.runs_before.push(before);
            self.test.events.push(event);
        }
        Ok(())
    }

    /// Gives the event back.
    fn record(&mut self, event: Event) -> Result<Event> {
        let named = Event { test: Some(self.test.name.clone()), ..event };
        let judged = self.monitor.observe(&named);
        if let Some(trace) = &mut self.trace {
            let inconclusive = self.monitor.excuse().or(named.inconclusive.as_deref()).map(str::to_owned);
            writeln!(trace, "{}", Event { inconclusive, ..named.clone() }.to_json()).map_err(cannot_record)?;
        }
        judged.map(|()| Event { test: None, ..named })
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
        self.has_failed || self.early_verdict() == Some(Verdict::Fail)
    }

    /// How the current test has failed, if it has.
    pub fn symptom(&self) -> Option<String> {
        self.monitor.story().filter(|_| self.early_verdict() == Some(Verdict::Fail)).map(Story::symptom)
    }

    pub fn give_up(&mut self, reason: String) {
        if self.is_open && !self.is_over() {
            self.test.given_up = Some(reason.clone());
            self.monitor.give_up(reason);
        }
    }

    pub fn end(&mut self) -> Result<()> {
        if self.is_open {
            self.record_end()?;
            self.show_progress();
        }
        Ok(())
    }

    fn record_end(&mut self) -> Result<()> {
        if let Some(symptom) = self.symptom() {
            let number = self.monitor.progress().tests - 1;
            self.failures.push(Failure { number, test: self.test.clone(), symptom, shrunk: None, repetition: None });
            self.has_failed = true;
        } else if self.test.has_missed_steps {
            self.incomplete_tests.push(self.test.name.clone());
        }
        self.kept.iter_mut().for_each(|kept| kept.push(self.test.clone()));

        // In a trace, a reason such as `no` or `0` would say that the test was not given up.
        let wordy = |why: &String| if why.trim().contains(' ') { why.clone() } else { format!("given up: {why}") };
        let inconclusive = self.test.given_up.as_ref().map(wordy);
        let redrawn = self.monitor.walk_fingerprint().filter(|_| self.test.is_redrawn);
        self.record(Event { inconclusive, redrawn, ..Event::end() })?;
        self.is_open = false;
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
        self.test.given_up = Some(format!("the test was stale, and so was not played: {}", story.reason));
        self.monitor.give_up_with(story.clone().into());
        self.end()
    }
}

pub(super) fn babbling() -> Error {
    system::error(format!("the system babbles: {} outputs, and it has not fallen quiet", grouped(MAX_OUTPUTS)))
}

pub fn cannot_record(cause: std::io::Error) -> Error {
    Error::of_kind(ErrorKind::Io, format!("cannot record the trace: {cause}"))
}
