//! Plays the tests of a model with clocks, in real time. An answer has no end here, as outputs may come at any time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::script::Interpreter;
use super::session::Session;
use super::suite_file::Script;
use super::system::{MAX_WAIT_TIME, SystemStatus, Timeouts, Wait};
use crate::base::error::Result;
use crate::formats::trace::observation::Observation;
use crate::formats::trace::write::Event;
use crate::model::lang::program::Direction;
use crate::semantics::clocks::time::Time;

/// How often the silence so far is checked against the model while nothing happens.
const CHECK_TIME: Duration = Duration::from_millis(20);
/// After a test's last event, an output that falls due within this time is waited for.
const LAST_OUTPUT_TIME: Duration = Duration::from_secs(5);
/// How often a system that does not wait by itself is asked for outputs.
const POLL_TIME: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub struct Pace {
    /// One unit of the model's time.
    pub unit: Duration,
    pub tolerance: Time,
    pub timeouts: Timeouts,
}

impl Pace {
    fn length(self, ticks: i64) -> Duration {
        let seconds = self.unit.as_secs_f64() * Time(ticks.max(0)).units();
        Duration::try_from_secs_f64(seconds).map_or(MAX_WAIT_TIME, |length| length.min(MAX_WAIT_TIME))
    }
}

/// Leaves the last test open.
pub fn play_all(session: &mut Session, scripts: &[Script], pace: Pace) -> Result<()> {
    for script in scripts {
        if let Some(story) = &script.stale {
            session.add_stale(&script.name, story)?;
            continue;
        }
        session.open(&script.name)?;
        let early = session.system.reset()?;
        let (early, interpreter) = (session.checked(early)?, Interpreter::new(session.model));
        Player { session, interpreter, pace, began: Instant::now(), pending: VecDeque::new() }.play(script, early)?;
    }
    Ok(())
}

/// Plays one test.
struct Player<'p, 's, 'a> {
    session: &'p mut Session<'s, 'a>,
    interpreter: Interpreter<'a>,
    pace: Pace,
    began: Instant,
    /// Outputs that the system has given and the test has not come to yet.
    pending: VecDeque<Event>,
}

impl Player<'_, '_, '_> {
    /// `early` are the outputs of the reset. They count as at time 0.
    fn play(&mut self, script: &Script, early: Vec<Event>) -> Result<()> {
        for output in &early {
            self.session.note(output.clone().at(Time::default()))?;
        }
        let mut early = early.into_iter();

        // Delays count from the last event as it really happened, as the system may be slower than the plan.
        let mut last_planned = 0;
        let mut last_happened = self.began;
        for planned in script.messages() {
            let delay = planned.window.map_or(0, |window| window.time.0 - last_planned);
            let due = last_happened + self.pace.length(delay);
            let is_input = planned.direction() == Some(Direction::Input);
            let heard = match early.next() {
                Some(output) => Some(output),
                None if is_input => self.send(planned, due, delay)?,
                None => self.await_planned_output(due)?,
            };

            let expected = if is_input { None } else { Some(planned) };
            if let Some(reason) = self.interpreter.deviation(expected.as_slice(), heard.as_slice()) {
                self.session.give_up(reason);
            }
            if self.session.is_over() {
                return Ok(());
            }
            last_planned += delay;
            last_happened = Instant::now();
        }

        // A test may plan a silence at its end. An output in that time is judged, and the test waits on.
        let silences = script
            .observations
            .iter()
            .filter(|planned| planned.is_timed_silence())
            .filter_map(|planned| planned.window);
        let end =
            last_happened + self.pace.length(silences.map(|window| window.time.0).max().unwrap_or(0) - last_planned);
        while Instant::now() < end && self.listen(end)?.is_some() {}
        self.await_output(Instant::now().max(self.began + self.pace.timeouts.quiet_after), LAST_OUTPUT_TIME)?;
        // A test must not pass while the system is still at work on its inputs, or hangs.
        let began_waiting = Instant::now();
        while self.await_answer(began_waiting)?.is_some() {}
        let silence = self.stamped(&Event::quiet(), Instant::now());
        if self.is_busy() {
            self.session.system.confirm_silence()?;
        }
        self.session.note(silence)
    }

    fn is_busy(&self) -> bool {
        !self.pending.is_empty() || self.session.system.status() == SystemStatus::Busy
    }

    fn next_output(&mut self, timeout: Duration) -> Result<Option<Event>> {
        if self.pending.is_empty() {
            let began = Instant::now();
            let events = self.session.system.outputs(Wait::AtMost(timeout))?;
            self.pending.extend(self.session.checked(events)?);
            if self.pending.is_empty() {
                std::thread::sleep(timeout.saturating_sub(began.elapsed()).min(POLL_TIME));
            }
        }
        Ok(self.pending.pop_front())
    }

    fn stamped(&self, event: &Event, instant: Instant) -> Event {
        let units = instant.duration_since(self.began).div_duration_f64(self.pace.unit);
        event.clone().at(Time::from_units(units).unwrap_or_default())
    }

    fn is_possible(&mut self, event: &Event, instant: Instant) -> Result<bool> {
        let stamped = self.stamped(event, instant);
        self.session.is_possible(&stamped)
    }

    /// The next output, if one comes before `until`. A silence that the model forbids ends the test.
    fn listen(&mut self, until: Instant) -> Result<Option<Event>> {
        while !self.session.is_over() {
            if let Some(output) = self.next_output(until.saturating_duration_since(Instant::now()).min(CHECK_TIME))? {
                self.session.note(self.stamped(&output, Instant::now()))?;
                return Ok(Some(output));
            }

            let silence = self.stamped(&Event::quiet(), Instant::now());
            if !self.session.is_possible(&silence)? {
                self.session.system.confirm_silence()?;
                self.session.note(silence)?;
            } else if Instant::now() >= until {
                break;
            }
        }
        Ok(None)
    }

    /// Waits until `limit`, and up to `extension` longer if the model sets the output a deadline within that time.
    fn await_output(&mut self, limit: Instant, extension: Duration) -> Result<Option<Event>> {
        let may_stay_silent = self.is_possible(&Event::quiet(), limit.max(Instant::now()) + extension)?;
        self.listen(if may_stay_silent { limit } else { limit + extension })
    }

    /// A test plans each output for its earliest time, and the system may take as long as the model allows.
    fn await_planned_output(&mut self, due: Instant) -> Result<Option<Event>> {
        let Timeouts { output_due, hang_after, .. } = self.pace.timeouts;
        if let Some(output) = self.await_output(due + output_due, hang_after)? {
            return Ok(Some(output));
        }
        if let Some(output) = self.await_answer(due)? {
            return Ok(Some(output));
        }
        self.session.system.confirm_silence()?;
        Ok(None)
    }

    /// The next output that comes while the system is busy. The wait ends `hang_after` from `since`.
    fn await_answer(&mut self, since: Instant) -> Result<Option<Event>> {
        let limit = since + self.pace.timeouts.hang_after;
        while self.is_busy() && !self.session.is_over() && Instant::now() < limit {
            if let Some(output) = self.listen(Instant::now() + CHECK_TIME)? {
                return Ok(Some(output));
            }
        }
        Ok(None)
    }

    /// Sends the input at `due`, which is `delay` ticks after the last event, or as soon after as the model allows.
    /// Gives the output that came first, if one did.
    fn send(&mut self, planned: &Observation, due: Instant, delay: i64) -> Result<Option<Event>> {
        let input = match self.interpreter.input(planned) {
            Ok(input) => input,
            Err(reason) => {
                self.session.give_up(reason);
                return Ok(None);
            }
        };

        // The answer to the last input must not be taken for one to this. Waiting longer would spoil the test's timing.
        let patience = Instant::now() + self.pace.length(self.pace.tolerance.0).max(CHECK_TIME);
        while self.is_busy() && !self.session.is_over() && Instant::now() < patience {
            if let Some(output) = self.listen(Instant::now() + POLL_TIME)? {
                return Ok(Some(output));
            }
        }

        let mut when = if delay > 0 { self.with_margin(&input, due)? } else { due };
        loop {
            if let Some(output) = self.listen(when)? {
                return Ok(Some(output));
            }
            let now = Instant::now();
            let is_overdue = when > due + self.pace.timeouts.quiet_after;
            if self.session.is_over() || self.is_possible(&input, now)? || is_overdue {
                self.session.note(self.stamped(&input, now))?;
                break;
            }
            when += CHECK_TIME;
        }

        if !self.session.is_over() {
            let events = self.session.system.input(&input)?;
            self.pending.extend(self.session.checked(events)?);
        }
        Ok(None)
    }

    /// A test is as early as can be, so the system's own clock may be just short of a bound that ours has reached.
    /// Where the model leaves room, the input therefore comes one tolerance later.
    fn with_margin(&mut self, input: &Event, due: Instant) -> Result<Instant> {
        let tolerance = self.pace.length(self.pace.tolerance.0);
        // One tolerance is the margin, one is for the system's clock, and one is what the monitor forgives anyway.
        let has_room = self.is_possible(input, due + 3 * tolerance)?;
        Ok(if has_room { due + tolerance } else { due })
    }
}
