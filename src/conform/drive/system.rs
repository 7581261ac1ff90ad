//! The interface between obscov and a system under test.

use std::time::Duration;

use crate::base::error::{Error, ErrorKind, Result};
use crate::formats::trace::write::Event;

/// A system under test, which [`Coverage::run`](crate::Coverage::run) drives. That method has an example.
///
/// A system that answers each input at once needs only `reset` and `input`, and is never waited for. One that gives
/// outputs later, or by itself, implements `outputs` too. The other methods are for a system behind a connection that
/// can fail, as an [`Adapter`](crate::Adapter) is.
///
/// Each output must have all the arguments that the model declares. An error from any method ends the run, and makes the
/// current test inconclusive. A system that has crashed gives [`Event::crash`] as its last output instead. That fails the
/// test, and the run goes on with a reset.
pub trait System {
    /// Puts the system into its initial state, and gives the outputs that it starts with.
    fn reset(&mut self) -> Result<Vec<Event>>;

    /// Applies an input, and gives the outputs that it causes at once.
    fn input(&mut self, input: &Event) -> Result<Vec<Event>>;

    /// Gives the outputs that have come since the last call of any method, or none if the system is silent.
    fn outputs(&mut self, _wait: Wait) -> Result<Vec<Event>> {
        Ok(Vec::new())
    }

    /// Reads the system's own clock, if it has one. Tests of a model with clocks then go by it, and not by the real time.
    /// It is first read before the first reset.
    fn clock(&mut self) -> Result<Option<ClockReading>> {
        Ok(None)
    }

    /// Whether the system is told the time, by [`advance_to`](Self::advance_to). Tests of a model with clocks then run on a
    /// virtual clock. It is asked before the first reset.
    fn is_told_the_time(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// Sets the system's clock to `now` units after its reset, and gives the outputs that have fallen due. They count as
    /// given at that time. It is called at each moment that matters to the model, and before each input.
    fn advance_to(&mut self, _now: f64) -> Result<Vec<Event>> {
        Err(error("the system cannot be told the time"))
    }

    /// When the system's next timer is due, if it knows, after a call of [`advance_to`](Self::advance_to) that gave no
    /// output. Otherwise it is polled.
    fn next_due(&mut self) -> Result<Option<f64>> {
        Ok(None)
    }

    /// Tells whether the system has started, and whether it is still at work.
    fn status(&self) -> SystemStatus {
        SystemStatus::Idle
    }

    /// Is called before a silence counts against the system. Fails if the connection is to blame instead.
    fn confirm_silence(&mut self) -> Result<()> {
        Ok(())
    }

    /// Is called after the last test. Shuts the system down, and gives its last outputs.
    fn finish(&mut self) -> Result<Vec<Event>> {
        Ok(Vec::new())
    }

    /// Sentences for the notes of the report.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// What the clock of a [`System`] shows, in the model's units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClockReading {
    /// The time. Only differences within one test count.
    pub now: f64,
    /// How far off a measured time may be. With 0 the clock is a virtual one, which [`Wait::AtMost`] moves on.
    pub tolerance: f64,
}

/// How long [`System::outputs`] should wait, if there is no output yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wait {
    /// Not at all.
    Never,
    /// Until the last reset or input has been answered in full. No outputs then means quiescence. This is for models
    /// without clocks.
    Answer {
        /// Whether the model forbids silence, so that a longer wait is worth while.
        is_output_due: bool,
    },
    /// Up to this long, for a model with clocks. A system that returns sooner is asked again each millisecond.
    AtMost(Duration),
    /// For a moment, after the last test, in case an output is late.
    Briefly,
}

/// What is known of a [`System`] between its outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SystemStatus {
    /// It has given no sign of life yet. Alerts are held back, and an error leaves no report.
    Starting,
    /// It has not finished with an input. With clocks, a test does not end before it has.
    Busy,
    /// It has dealt with all its inputs, as far as is known.
    Idle,
    /// It stayed silent and then had to be reset, for this reason. Unless a test has failed, all tests begin again.
    WasReset(&'static str),
    /// Its last error means that earlier outputs may have been matched to the wrong inputs. All tests begin again.
    Misread,
}

/// How long a run waits for a system.
#[derive(Clone, Copy)]
pub struct Timeouts {
    /// Silence for this long counts as quiescence, unless the system says when it is quiet.
    pub quiet_after: Duration,
    /// The same, where the model forbids silence.
    pub output_due: Duration,
    /// A system that owes an answer, and says nothing for this long, hangs.
    pub hang_after: Duration,
}

/// Decades: as good as for ever, and safe to add to an `Instant`.
pub const MAX_WAIT_TIME: Duration = Duration::from_secs(1 << 30);

/// An error of the system or its adapter.
pub fn error(message: impl Into<String>) -> Error {
    Error::of_kind(ErrorKind::System, message)
}

pub fn interrupted() -> Error {
    Error::of_kind(ErrorKind::Interrupted, "the run was interrupted")
}
