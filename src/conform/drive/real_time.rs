//! Plays tests of a model with clocks, in real time. The adapter's `quiet` says nothing here: outputs may come later.

use std::time::{Duration, Instant};

use super::adapter::Timeouts;
use super::interpreter::Interpreter;
use super::session::Session;
use super::suite_file::Script;
use crate::base::error::Result;
use crate::formats::trace::observation::Observation;
use crate::formats::trace::write::Event;
use crate::model::lang::program::Direction;
use crate::semantics::clocks::time::Time;

/// How often silence is held against the model while nothing happens.
const GLANCE: Duration = Duration::from_millis(20);
/// After a test's last event, an output that falls due within this time is waited for.
const LAST_WAIT: Duration = Duration::from_secs(5);
/// Decades: as good as for ever, and safe to add to an `Instant`.
pub const LONGEST_WAIT: Duration = Duration::from_secs(1 << 30);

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
        Duration::try_from_secs_f64(seconds).map_or(LONGEST_WAIT, |length| length.min(LONGEST_WAIT))
    }
}

/// Leaves the last test open.
pub fn play_all(session: &mut Session, scripts: &[Script], pace: Pace) -> Result<()> {
    let model = session.monitor.engine().semantics.model.clone();
    for script in scripts {
        session.open(&script.name)?;
        let early = session.adapter.reset()?;
        let interpreter = Interpreter::new(&model);
        Player { session, interpreter, pace, began: Instant::now() }.play(script, early)?;
    }
    Ok(())
}

/// Plays one test.
struct Player<'p, 's, 'a> {
    session: &'p mut Session<'s, 'a>,
    interpreter: Interpreter<'p>,
    pace: Pace,
    began: Instant,
}

impl Player<'_, '_, '_> {
    /// `early` are the outputs that came before the reset was acknowledged.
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

        self.await_output(Instant::now().max(self.began + self.pace.timeouts.quiet_after), LAST_WAIT)?;
        // A test must not pass while the adapter is still at work on its inputs, or hangs.
        let began_waiting = Instant::now();
        while self.await_answer(began_waiting)?.is_some() {}
        let silence = self.stamped(&Event::quiet(), Instant::now());
        self.session.adapter.settle()?;
        self.session.note(silence)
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
            let patience = until.saturating_duration_since(Instant::now()).min(GLANCE);
            if let Some(output) = self.session.adapter.output_within(patience)? {
                self.session.note(self.stamped(&output, Instant::now()))?;
                return Ok(Some(output));
            }

            let silence = self.stamped(&Event::quiet(), Instant::now());
            if !self.session.is_possible(&silence)? {
                // It is no failure of the system if the adapter hangs, or has yet to start.
                self.session.adapter.await_first_word()?;
                self.session.adapter.settle()?;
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
        self.session.adapter.await_first_word()?;
        self.session.adapter.settle()?;
        Ok(None)
    }

    /// The next output that comes while the adapter owes a `quiet`, and has not owed it for too long `since`.
    fn await_answer(&mut self, since: Instant) -> Result<Option<Event>> {
        let limit = since + self.pace.timeouts.hang_after;
        while self.session.adapter.owes_quiet() && !self.session.is_over() && Instant::now() < limit {
            if let Some(output) = self.listen(Instant::now() + GLANCE)? {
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
            when += GLANCE;
        }

        if !self.session.is_over() {
            self.session.adapter.send(&input)?;
        }
        Ok(None)
    }

    /// A test is as early as can be, so the system's own clock may be just short of a bound that ours has reached.
    /// Where the model leaves room, the input therefore comes one tolerance later.
    fn with_margin(&mut self, input: &Event, due: Instant) -> Result<Instant> {
        let tolerance = self.pace.length(self.pace.tolerance.0);
        // One for the margin, one for the system's clock, and one that the monitor forgives anyway.
        let has_room = self.is_possible(input, due + 3 * tolerance)?;
        Ok(if has_room { due + tolerance } else { due })
    }
}
