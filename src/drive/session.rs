//! Exchanges events with an adapter, while the monitor judges them and the trace records them.

use std::io::Write;
use std::rc::Rc;

use super::adapter::{Adapter, RESET, Reply};
use crate::base::error::{Error, Result};
use crate::base::grouped;
use crate::monitor::outcome::{Outcome, Verdict};
use crate::monitor::runs::Runs;
use crate::monitor::{Monitor, Stream};
use crate::trace::write::Event;

/// More outputs than this after one line are babbling, even if the model allows each.
const MOST_OUTPUTS: usize = 10_000;

pub struct Session<'s, 'a> {
    pub adapter: &'s mut Adapter,
    pub monitor: Monitor<'a>,
    stream: Stream,
    trace: &'s mut dyn Write,
    on_progress: &'s mut dyn FnMut(&mut Monitor),
    test: Option<String>,
    /// Of the test under way, or of the last one.
    pub events: Vec<Event>,
    /// The name and the events of the first test that failed.
    pub first_failure: Option<(String, Vec<Event>)>,
}

impl<'s, 'a> Session<'s, 'a> {
    pub fn new(
        adapter: &'s mut Adapter,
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
            events: Vec::new(),
            first_failure: None,
        }
    }

    /// Resets the system, and gives what it then says of its own accord.
    pub fn begin(&mut self, name: &str) -> Result<Vec<Event>> {
        self.open(name)?;
        self.adapter.send(RESET.to_owned())?;
        self.listen()
    }

    /// Begins a test without touching the system.
    pub fn open(&mut self, name: &str) -> Result<()> {
        self.end()?;
        self.test = Some(name.to_owned());
        self.events.clear();
        self.monitor.open_test(&mut self.stream, name)
    }

    /// Sends an input unless the model forbids it, and gives the outputs up to the next silence.
    pub fn send(&mut self, input: Event) -> Result<Vec<Event>> {
        let line = input.to_json();
        if !self.is_safe(&input)? {
            self.monitor.doubt(&mut self.stream);
        }
        self.note(input)?;
        if self.ruling().is_some() {
            return Ok(Vec::new());
        }
        self.adapter.send(line)?;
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
            let runs = self.runs();
            let expects_output =
                !self.adapter.has_spoken() && matches!(self.monitor.engine().can_fall_silent(&runs), Ok(false));
            match self.adapter.receive(expects_output)? {
                Reply::Quiet => {
                    if self.would_be_first_to_fail_by_silence() {
                        self.adapter.check_in_step()?;
                    }
                    break self.note(Event::quiet())?;
                }
                Reply::Output(_) if outputs.len() == MOST_OUTPUTS => {
                    return Err(Error::new(format!(
                        "the adapter babbles: {} outputs, and it has not fallen quiet",
                        grouped(MOST_OUTPUTS)
                    )));
                }
                Reply::Output(output) => {
                    self.note(Event::clone(&output))?;
                    outputs.push(*output);
                }
            }
        }
        (self.on_progress)(&mut self.monitor);
        Ok(outputs)
    }

    /// Only then is it worth a wait to see whether the adapter is to blame.
    fn would_be_first_to_fail_by_silence(&mut self) -> bool {
        let runs = self.runs();
        self.first_failure.is_none()
            && self.ruling().is_none()
            && self.adapter.says_quiet()
            && matches!(self.monitor.engine().can_fall_silent(&runs), Ok(false))
    }

    /// Adds an event to the test under way. After the verdict, the rest of the exchange is of no interest.
    pub fn note(&mut self, event: Event) -> Result<()> {
        if self.ruling().is_some() && !event.end {
            return Ok(());
        }
        let named = Event { test: self.test.clone(), ..event.clone() };
        writeln!(self.trace, "{}", named.to_json())
            .map_err(|cause| Error::new(format!("cannot record the trace: {cause}")))?;
        self.events.extend((!event.end).then_some(event));
        self.monitor.event(&mut self.stream, &named)
    }

    pub fn runs(&self) -> Rc<Runs> {
        self.stream.runs().unwrap_or_default()
    }

    pub fn ruling(&self) -> Option<Verdict> {
        self.stream.ruling()
    }

    pub fn give_up(&mut self, reason: String) {
        self.monitor.give_up(&mut self.stream, reason);
    }

    pub fn end(&mut self) -> Result<()> {
        let Some(name) = self.test.clone() else { return Ok(()) };
        if self.ruling() == Some(Verdict::Fail) {
            self.first_failure.get_or_insert_with(|| (name, self.events.clone()));
        }
        self.note(Event { end: true, ..Event::default() })?;
        self.test = None;
        (self.on_progress)(&mut self.monitor);
        Ok(())
    }

    /// A test that is still under way was cut short, by `trouble` or by the user.
    pub fn finish(mut self, trouble: Option<&Error>) -> Result<Vec<Outcome>> {
        self.give_up(trouble.map_or("the run was interrupted", Error::message).to_owned());
        self.end()?;
        Ok(self.monitor.into_outcomes())
    }
}
