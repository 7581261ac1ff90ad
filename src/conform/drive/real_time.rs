//! Plays a test of a model with clocks in real time, which the system may read from a clock of its own.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::clock::{Clock, POLL_TIME, Pace};
use super::player::{Course, Exchange, Player};
use super::script::Interpreter;
use super::session::Session;
use super::suite_file::Script;
use super::system::{MAX_WAIT_TIME, SystemStatus, Timeouts, Wait};
use super::timed::TimedPlayer;
use crate::base::error::Result;
use crate::formats::trace::write::Event;
use crate::model::EdgeId;
use crate::semantics::clocks::time::Time;

/// How often the silence so far is checked against the model while nothing happens.
const CHECK_TIME: Duration = Duration::from_millis(20);
/// After a test's last event, an output that falls due within this time is waited for.
const LAST_OUTPUT_TIME: Duration = Duration::from_secs(5);
/// A test that follows the system takes no further detour once it has lasted twice its planned time, and this.
const DETOUR_TIME: Duration = Duration::from_secs(30);

pub struct RealTime<'p, 's, 'a> {
    session: &'p mut Session<'s, 'a>,
    pace: Pace,
    clock: Clock,
    /// Delays count from the last event as it really happened, as the system may be slower than the plan.
    last_happened: Instant,
    /// No move that the test did not plan begins after this.
    last_detour: Instant,
    /// Outputs that the system has given and the test has not come to yet.
    pending: VecDeque<Event>,
    is_replay: bool,
}

impl<'s, 'a> Player<'s, 'a> for RealTime<'_, 's, 'a> {
    fn session(&mut self) -> &mut Session<'s, 'a> {
        self.session
    }

    fn exchange(
        &mut self,
        input: Event,
        planned: &Exchange,
        interpreter: &mut Interpreter,
        insists: bool,
    ) -> Result<Course> {
        let time = planned.time();
        let due = self.last_happened + self.pace.length(time - planned.since);
        let when = if time > planned.since && !self.is_replay { self.with_margin(&input, &[], due)? } else { due };
        match self.send(&input, &[], when, due.max(self.clock.now()) + self.pace.timeouts.quiet_after, insists)? {
            Course::AsPlanned => self.hear(planned, Vec::new(), interpreter),
            unsent => Ok(unsent),
        }
    }

    fn send_along(&mut self, input: Event, edges: &[EdgeId]) -> Result<bool> {
        let limit = self.clock.now() + self.pace.timeouts.hang_after;
        let mut when = self.clock.now();
        while !self.can_take(&input, edges, when)? {
            when += CHECK_TIME;
            if when > limit || self.listen(when)?.is_some() || self.session.is_over() {
                return self.settle().map(|()| false);
            }
        }
        // The monitor allows a step one tolerance before its time.
        for _ in 0..2 {
            when = self.with_margin(&input, edges, when)?;
        }
        let course = self.send(&input, edges, when, when, false)?;
        self.settle().map(|()| course == Course::AsPlanned)
    }

    fn await_any_output(&mut self) -> Result<bool> {
        self.last_happened = self.clock.now();
        let output = self.await_planned(0)?;
        self.settle().map(|()| output.is_some())
    }

    fn now(&self) -> i64 {
        self.pace.ticks(self.clock.now() - self.clock.began)
    }

    fn wait_until(&mut self, time: i64) -> Result<bool> {
        let began = self.clock.now();
        let output = self.listen(self.clock.began + self.pace.length(time))?;
        // A wait that was asked for is no detour.
        self.last_detour += self.clock.now() - began;
        Ok(output.is_none())
    }

    fn settle(&mut self) -> Result<()> {
        let (began, until) = (self.clock.now(), self.clock.now() + self.pace.length(self.pace.tolerance.0));
        while self.clock.now() < until && self.listen(until)?.is_some() {}
        while self.await_answer(began)?.is_some() {}
        while self.session.runs().all_have_pending_output() && self.await_planned_output(began)?.is_some() {}
        self.note_silence_so_far()
    }

    fn is_late(&self) -> bool {
        self.clock.now() > self.last_detour
    }
}

impl<'s, 'a> TimedPlayer<'s, 'a> for RealTime<'_, 's, 'a> {
    fn await_planned(&mut self, delay: i64) -> Result<Option<Event>> {
        let output = self.await_planned_output(self.last_happened + self.pace.length(delay))?;
        self.last_happened = self.clock.now();
        Ok(output)
    }

    fn end(&mut self, delay: i64) -> Result<()> {
        let end = self.last_happened + self.pace.length(delay);
        while self.clock.now() < end && self.listen(end)?.is_some() {}
        self.await_output(self.clock.now().max(self.clock.began + self.pace.timeouts.quiet_after), LAST_OUTPUT_TIME)?;
        // A test must not pass while the system is still at work on its inputs, or hangs.
        let began_waiting = self.clock.now();
        while self.await_answer(began_waiting)?.is_some() {}
        let silence = self.stamped(&Event::quiet(), self.clock.now());
        if self.is_busy() {
            self.session.system.confirm_silence()?;
        }
        self.session.note(silence)
    }
}

impl<'p, 's, 'a> RealTime<'p, 's, 'a> {
    pub fn new(session: &'p mut Session<'s, 'a>, script: &Script, pace: Pace) -> Result<Self> {
        let clock = Clock::start(session.system, pace)?;
        let last_detour = clock.began + MAX_WAIT_TIME.min(2 * pace.length(script.last_time())) + DETOUR_TIME;
        let (last_happened, is_replay) = (clock.began, script.is_replay);
        Ok(RealTime { session, pace, clock, last_happened, last_detour, pending: VecDeque::new(), is_replay })
    }

    /// Rules out the runs in which the system would have spoken by now.
    fn note_silence_so_far(&mut self) -> Result<()> {
        let silence = self.stamped(&Event::quiet(), self.clock.now());
        if self.session.is_possible(&silence)? { self.session.note(silence) } else { Ok(()) }
    }

    fn is_busy(&self) -> bool {
        !self.pending.is_empty() || self.session.system.status() == SystemStatus::Busy
    }

    fn next_output(&mut self, timeout: Duration) -> Result<Option<Event>> {
        if self.pending.is_empty() {
            self.session.heed_interrupt()?;
            let (began, timeout) = (self.clock.now(), self.clock.timeout(timeout));
            let events = self.session.system.outputs(Wait::AtMost(timeout))?;
            self.take(events)?;
            if self.pending.is_empty() {
                self.clock.finish_wait(began, timeout)?;
            }
        }
        Ok(self.pending.pop_front())
    }

    fn take(&mut self, events: Vec<Event>) -> Result<()> {
        self.pending.extend(self.session.checked(events)?);
        self.clock.read(self.session.system)
    }

    fn stamped(&self, event: &Event, instant: Instant) -> Event {
        let units = instant.duration_since(self.clock.began).div_duration_f64(self.pace.unit);
        event.clone().at(Time::from_units(units).unwrap_or_default())
    }

    fn is_possible(&mut self, event: &Event, instant: Instant) -> Result<bool> {
        let stamped = self.stamped(event, instant);
        self.session.is_possible(&stamped)
    }

    /// The next output, if one comes before `until`. A silence that the model forbids ends the test.
    fn listen(&mut self, mut until: Instant) -> Result<Option<Event>> {
        while !self.session.is_over() {
            let timeout = until.saturating_duration_since(self.clock.now()).min(CHECK_TIME);
            if let Some(output) = self.next_output(timeout)? {
                self.session.note(self.stamped(&output, self.clock.now()))?;
                return Ok(Some(output));
            }

            let silence = self.stamped(&Event::quiet(), self.clock.now());
            if !self.session.is_possible(&silence)? {
                // An output that belongs to the last step is still in time while both may lie at one moment.
                let due = self.last_happened + 2 * self.pace.length(self.pace.tolerance.0);
                if self.clock.now() < due && self.session.runs().all_have_pending_output() {
                    until = until.max(due);
                    continue;
                }
                self.session.system.confirm_silence()?;
                self.session.note(silence)?;
            } else if self.clock.now() >= until {
                break;
            }
        }
        Ok(None)
    }

    /// Waits until `limit`, and up to `extension` longer if the model sets the output a deadline within that time.
    fn await_output(&mut self, limit: Instant, extension: Duration) -> Result<Option<Event>> {
        let may_stay_silent = self.is_possible(&Event::quiet(), limit.max(self.clock.now()) + extension)?;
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
        while self.is_busy() && !self.session.is_over() && self.clock.now() < limit {
            if let Some(output) = self.listen(self.clock.now() + CHECK_TIME)? {
                return Ok(Some(output));
            }
        }
        Ok(None)
    }

    /// Sends `input` at `when`, or as soon after as `edges` can take it, but no later than `limit`. `AsPlanned` says only
    /// that it was sent.
    fn send(
        &mut self,
        input: &Event,
        edges: &[EdgeId],
        mut when: Instant,
        limit: Instant,
        insists: bool,
    ) -> Result<Course> {
        // The answer to the last input must not be taken for one to this. Waiting longer would spoil the test's timing.
        let patience = self.clock.now() + self.pace.length(self.pace.tolerance.0).max(CHECK_TIME);
        while self.is_busy() && !self.session.is_over() && self.clock.now() < patience {
            if self.listen(self.clock.now() + POLL_TIME)?.is_some() {
                return Ok(Course::Forestalled);
            }
        }

        let now = loop {
            if self.listen(when)?.is_some() {
                return Ok(Course::Forestalled);
            }
            let now = self.clock.now();
            if self.session.is_over() || self.can_take(input, edges, now)? || when > limit {
                break now;
            }
            when += CHECK_TIME;
        };

        let mut stamped = self.stamped(input, now);
        if !insists && !self.session.is_safe(&stamped)? {
            self.note_silence_so_far()?;
            stamped = self.stamped(input, self.clock.now());
            if !self.session.is_safe(&stamped)? {
                return Ok(Course::NotSent);
            }
        }
        self.session.note(stamped)?;
        self.last_happened = self.clock.now();
        if !self.session.is_over() {
            let events = self.session.system.input(input)?;
            self.take(events)?;
        }
        Ok(Course::AsPlanned)
    }

    fn can_take(&mut self, input: &Event, edges: &[EdgeId], instant: Instant) -> Result<bool> {
        let stamped = self.stamped(input, instant);
        self.session.can_take(&stamped, edges)
    }

    /// A test is as early as can be, so the system's own clock may be just short of a bound that ours has reached.
    /// Where the model leaves room, the input therefore comes one tolerance later.
    fn with_margin(&mut self, input: &Event, edges: &[EdgeId], due: Instant) -> Result<Instant> {
        let tolerance = self.pace.length(self.pace.tolerance.0);
        // One tolerance is the margin, one is for the system's clock, and one is what the monitor forgives anyway.
        let has_room = self.can_take(input, edges, due + 3 * tolerance)?;
        Ok(if has_room { due + tolerance } else { due })
    }
}
