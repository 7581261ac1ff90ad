//! Exchanges events with an adapter, while the monitor judges them and the trace records them.

use std::io::Write;
use std::rc::Rc;

use super::adapter::{Adapter, Silence};
use super::reply::Reply;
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
        self.adapter.send_reset()?;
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
        while let Some(output) = self.next_output()? {
            if outputs.len() == MOST_OUTPUTS {
                let count = grouped(MOST_OUTPUTS);
                return Err(Error::new(format!("the adapter babbles: {count} outputs, and it has not fallen quiet")));
            }
            self.note(output.clone())?;
            outputs.push(output);
        }

        if !self.is_over() && self.adapter.says_quiet() && self.silence() == Silence::Forbidden {
            if !self.adapter.owes_quiet() && self.first_failure.is_none() {
                self.adapter.check_in_step()?;
            }
            self.note_forbidden_silence(Event::quiet())?;
        } else {
            self.note(Event::quiet())?;
        }
        (self.on_progress)(&mut self.monitor);
        Ok(outputs)
    }

    fn next_output(&mut self) -> Result<Option<Event>> {
        // The model's view matters only to how long a first word is waited for.
        let silence = if self.adapter.has_spoken() { Silence::Allowed } else { self.silence() };
        Ok(match self.adapter.receive(silence)? {
            Reply::Output(output) => Some(*output),
            Reply::Quiet => None,
        })
    }

    /// Notes a silence that ends the test, unless it is the adapter that hangs.
    pub fn note_forbidden_silence(&mut self, silence: Event) -> Result<()> {
        if !self.adapter.owes_quiet() {
            return self.note(silence);
        }
        self.adapter.check_alive()?;
        self.note(silence)?;
        // Outputs with ports may have made the silence allowed after all, but the system is no longer where it was.
        self.give_up("the adapter left out a `quiet`, and was reset to see whether it hangs".to_owned());
        Ok(())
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
            self.record(event.clone())?;
            self.events.push(event);
        }
        Ok(())
    }

    fn record(&mut self, event: Event) -> Result<()> {
        let named = Event { test: self.test.clone(), ..event };
        writeln!(self.trace, "{}", named.to_json())
            .map_err(|cause| Error::new(format!("cannot record the trace: {cause}")))?;
        self.monitor.event(&mut self.stream, &named)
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

    pub fn give_up(&mut self, reason: String) {
        self.monitor.give_up(&mut self.stream, reason);
    }

    pub fn end(&mut self) -> Result<()> {
        let Some(name) = self.test.clone() else { return Ok(()) };
        // A test must not pass on the silence of an adapter that has stopped working.
        if !self.is_over() && self.adapter.may_hang() {
            self.adapter.check_alive()?;
        }
        if self.ruling() == Some(Verdict::Fail) {
            self.first_failure.get_or_insert_with(|| (name, self.events.clone()));
        }
        self.record(Event::end())?;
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
