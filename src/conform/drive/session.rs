//! Exchanges events with an adapter, while the monitor judges them and the trace records them.

use std::io::Write;
use std::rc::Rc;
use std::time::Duration;

use super::adapter::{Adapter, Answer, Silence};
use crate::base::error::{Error, Result};
use crate::base::grouped;
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::runs::Runs;
use crate::conform::monitor::{Monitor, Stream};
use crate::formats::trace::write::Event;

/// More outputs than this after one line are babbling, even if the model allows each.
const MOST_OUTPUTS: usize = 10_000;

pub struct Session<'s, 'a> {
    pub adapter: &'s mut Adapter<'a>,
    pub monitor: Monitor<'a>,
    stream: Stream,
    trace: &'s mut dyn Write,
    on_progress: &'s mut dyn FnMut(&mut Monitor),
    test: Option<String>,
    /// Why the test under way was given up. Its last line says so, or the trace would make it pass.
    given_up: Option<String>,
    /// Of the test under way, or of the last one.
    pub events: Vec<Event>,
    /// The name and the events of the first test that failed.
    pub first_failure: Option<(String, Vec<Event>)>,
    /// Whether any test has had an input or an output.
    pub has_tested: bool,
}

impl<'s, 'a> Session<'s, 'a> {
    pub fn new(
        adapter: &'s mut Adapter<'a>,
        monitor: Monitor<'a>,
        trace_name: &str,
        trace: &'s mut dyn Write,
        on_progress: &'s mut dyn FnMut(&mut Monitor),
    ) -> Self {
        Session {
            adapter,
            monitor,
            stream: Stream::new(trace_name),
            trace,
            on_progress,
            test: None,
            given_up: None,
            events: Vec::new(),
            first_failure: None,
            has_tested: false,
        }
    }

    /// Resets the system, and gives what it then says of its own accord.
    pub fn begin(&mut self, name: &str) -> Result<Vec<Event>> {
        self.open(name)?;
        self.adapter.send_reset()?;
        self.listen()
    }

    /// Begins a test without touching the system.
    pub fn open(&mut self, name: &str) -> Result<()> {
        self.note_stray_outputs()?;
        self.end()?;
        self.test = Some(name.to_owned());
        self.events.clear();
        self.monitor.open_test(&mut self.stream, name)
    }

    /// Sends an input unless the model forbids it, and gives the outputs up to the next silence.
    pub fn send(&mut self, input: Event) -> Result<Vec<Event>> {
        self.note_stray_outputs()?;
        if !self.is_safe(&input)? {
            self.monitor.doubt(&mut self.stream);
        }
        self.note(input.clone())?;
        if self.is_over() {
            return Ok(Vec::new());
        }
        self.adapter.send(&input)?;
        self.listen()
    }

    /// Whether the model allows `input` in every state that the system could be in.
    pub fn is_safe(&mut self, input: &Event) -> Result<bool> {
        let runs = self.runs();
        self.monitor.is_allowed_by_all(&runs, input)
    }

    /// Whether `event` could come next without ending the test.
    pub fn is_possible(&mut self, event: &Event) -> Result<bool> {
        let runs = self.runs();
        self.monitor.is_explained(&runs, event)
    }

    fn listen(&mut self) -> Result<Vec<Event>> {
        let mut outputs = Vec::new();
        loop {
            let silence = if self.adapter.owes_quiet() || self.is_over() { Silence::Allowed } else { self.silence() };
            match self.adapter.receive(silence)? {
                Answer::Output(_) if outputs.len() == MOST_OUTPUTS => {
                    let count = grouped(MOST_OUTPUTS);
                    let message = format!("the adapter babbles: {count} outputs, and it has not fallen quiet");
                    return Err(Error::input(message));
                }
                Answer::Output(output) => {
                    self.note((*output).clone())?;
                    outputs.push(*output);
                }
                Answer::Quiet => break self.note_quiet()?,
                Answer::Omitted => break self.note_omitted_quiet()?,
            }
        }
        self.show_progress();
        Ok(outputs)
    }

    fn note_quiet(&mut self) -> Result<()> {
        let could_be_first_failure = self.first_failure.is_none() && !self.is_over();
        if could_be_first_failure && self.adapter.always_says_quiet() && self.silence() == Silence::Forbidden {
            self.adapter.check_in_step()?;
        }
        self.note(Event::quiet())
    }

    /// The silence was the system's, but the system has been reset since. Unless that would lose a failure, the tests
    /// begin again.
    fn note_omitted_quiet(&mut self) -> Result<()> {
        self.note(Event::quiet())?;
        if !self.has_failure() {
            return Err(self.adapter.misjudged());
        }
        self.give_up("the adapter left out a `quiet`, and was reset to see whether it hangs".to_owned());
        Ok(())
    }

    /// Outputs that came after the end of an answer belong to the step before, not to the next line.
    fn note_stray_outputs(&mut self) -> Result<()> {
        if self.test.is_none() {
            return Ok(());
        }
        let outputs = self.adapter.outputs_for(Duration::ZERO)?;
        self.note_after_the_answer(outputs)
    }

    /// With clocks, a test ends at a time, and the system is free to go on after it.
    fn note_after_the_answer(&mut self, outputs: Vec<Event>) -> Result<()> {
        if self.adapter.reader.model.is_timed() || self.test.is_none() {
            return Ok(());
        }
        outputs.into_iter().try_for_each(|output| self.note(output))
    }

    /// Listens for a moment after the last answer, whose test is still open.
    pub fn linger(&mut self) -> Result<()> {
        let outputs = self.adapter.linger()?;
        self.note_after_the_answer(outputs)
    }

    /// Lets the adapter end. What it still says belongs to the last test.
    pub fn close(&mut self) -> Result<()> {
        let outputs = self.adapter.close()?;
        self.note_after_the_answer(outputs)
    }

    /// While the adapter has said nothing it may be starting, and the verdicts may yet be withdrawn.
    fn show_progress(&mut self) {
        if self.adapter.has_spoken() {
            (self.on_progress)(&mut self.monitor);
        }
    }

    /// Trouble with the model is left for the monitor to report, when it is given the silence.
    fn silence(&mut self) -> Silence {
        let runs = self.runs();
        match self.monitor.engine().can_fall_silent(&runs) {
            Ok(false) => Silence::Forbidden,
            Ok(true) | Err(_) => Silence::Allowed,
        }
    }

    /// Adds an event to the test under way. After the verdict, the rest of the exchange is of no interest.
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
        let judged = self.monitor.event(&mut self.stream, &named);
        if let Some(excuse) = self.stream.excuse() {
            named.inconclusive = Some(excuse.to_owned());
        }
        writeln!(self.trace, "{}", named.to_json())
            .map_err(|cause| Error::input(format!("cannot record the trace: {cause}")))?;
        judged
    }

    pub fn runs(&self) -> Rc<Runs> {
        self.stream.runs().unwrap_or_default()
    }

    pub fn ruling(&self) -> Option<Verdict> {
        self.stream.ruling()
    }

    /// Whether the test under way cannot pass any more.
    pub fn is_over(&self) -> bool {
        self.ruling().is_some()
    }

    pub fn has_failure(&self) -> bool {
        self.first_failure.is_some() || self.ruling() == Some(Verdict::Fail)
    }

    pub fn give_up(&mut self, reason: String) {
        if self.test.is_some() && !self.is_over() {
            self.given_up = Some(reason.clone());
            self.monitor.give_up(&mut self.stream, reason);
        }
    }

    pub fn end(&mut self) -> Result<()> {
        let Some(name) = self.test.clone() else { return Ok(()) };
        if self.ruling() == Some(Verdict::Fail) {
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

    /// Ends the test under way, and shows what has not been shown.
    pub fn finish(&mut self) -> Result<()> {
        self.end()?;
        (self.on_progress)(&mut self.monitor);
        Ok(())
    }
}
