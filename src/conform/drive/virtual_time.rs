//! Plays a test of a model with clocks on a virtual clock. All times are exact, and in ticks.
//!
//! The system does all that is due at a moment before it gets an input of that moment, as it cannot know that one will come.

use std::collections::VecDeque;

use super::clock::Pace;
use super::player::{Course, Exchange, Player};
use super::script::Interpreter;
use super::session::{self, MAX_OUTPUTS, Session};
use super::suite_file::Script;
use super::timed::TimedPlayer;
use super::virtual_clock::VirtualClock;
use crate::base::error::Result;
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outlook::Outlook;
use crate::formats::trace::observation::Window;
use crate::formats::trace::write::Event;
use crate::model::EdgeId;
use crate::semantics::clocks::time::Time;

/// To look ahead costs as much as the model's silent steps in that time, so a wait begins with this and then doubles it.
const FIRST_LOOK: i64 = 64 * Time::TICKS_PER_UNIT;
/// A system that speaks for ever is heard this often at the end of a test.
const MOST_LAST_OUTPUTS: usize = 20;
/// A test that follows the system takes no further detour once it has this many events more than planned.
const DETOUR_EVENTS: usize = 10_000;

pub struct VirtualTime<'p, 's, 'a> {
    session: &'p mut Session<'s, 'a>,
    pace: Pace,
    clock: VirtualClock,
    last_happened: i64,
    /// How long to wait for what the model allows but does not demand.
    patience: i64,
    most_events: usize,
    /// Outputs that the system has given and the test has not come to yet.
    pending: VecDeque<Event>,
    /// Whether the system is known to have no more to say at this moment.
    is_at_rest: bool,
    /// How many outputs it has given since then.
    outputs_in_a_row: usize,
}

/// How a wait has ended.
enum Heard {
    Output(Box<Event>),
    /// The time is up, or the test has a verdict.
    Nothing,
    /// The model lets no more time pass unless the tester acts.
    TestersTurn,
    /// The monitor cannot follow so long a silence, for this reason.
    TooFar(String),
}

impl<'s, 'a> Player<'s, 'a> for VirtualTime<'_, 's, 'a> {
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
        if self.listen(self.now())?.is_some() {
            return Ok(Course::Forestalled);
        }
        let due = self.now().max(self.last_happened + planned.time() - planned.since);
        let edges =
            Vec::from_iter(planned.input.iter().flat_map(|input| input.pins.iter().flatten()).map(|pin| pin.edge));
        let when = if edges.is_empty() { due } else { self.moment_for_planned(&input, &edges, due)? };
        match self.send(&input, when, insists)? {
            Course::AsPlanned => self.hear(planned, Vec::new(), interpreter),
            unsent => Ok(unsent),
        }
    }

    fn send_along(&mut self, input: Event, edges: &[EdgeId]) -> Result<bool> {
        let course = match self.moment_for(&input, edges, self.now())? {
            Some(when) => self.send(&input, when, false)?,
            None => Course::NotSent,
        };
        self.settle().map(|()| course == Course::AsPlanned)
    }

    fn await_any_output(&mut self) -> Result<bool> {
        self.last_happened = self.now();
        let output = self.await_planned(0)?;
        self.settle().map(|()| output.is_some())
    }

    fn now(&self) -> i64 {
        self.clock.now
    }

    fn wait_until(&mut self, time: i64) -> Result<bool> {
        Ok(self.listen(time)?.is_none())
    }

    fn settle(&mut self) -> Result<()> {
        while self.listen(self.now())?.is_some() {}
        while self.owes_an_output() && self.listen(self.now() + 2 * self.pace.tolerance.0)?.is_some() {}
        self.note_silence_if_allowed(self.now())
    }

    fn is_late(&self) -> bool {
        self.session.test.events.len() > self.most_events
    }
}

impl<'s, 'a> TimedPlayer<'s, 'a> for VirtualTime<'_, 's, 'a> {
    fn await_planned(&mut self, delay: i64) -> Result<Option<Event>> {
        let heard = self.await_output(self.last_happened + delay + self.patience)?;
        self.last_happened = self.now();
        Ok(if let Heard::Output(output) = heard { Some(*output) } else { None })
    }

    /// Waiting is free, so a test listens until each timer that the system should have stopped would have run out.
    fn end(&mut self, delay: i64) -> Result<()> {
        while self.listen(self.last_happened + delay)?.is_some() {}
        let (end, mut outputs) = (self.now() + self.patience, 0);
        while outputs < MOST_LAST_OUTPUTS && self.now() <= end {
            match self.await_output(end)? {
                Heard::Output(_) => outputs += 1,
                Heard::TestersTurn if self.now() > self.last_event() => {
                    return self.note_silence_if_allowed(self.now() - 1);
                }
                _ => break,
            }
        }
        self.settle()
    }
}

impl<'p, 's, 'a> VirtualTime<'p, 's, 'a> {
    pub fn new(session: &'p mut Session<'s, 'a>, script: &Script, pace: Pace) -> Result<Self> {
        Ok(VirtualTime {
            clock: VirtualClock::start(session.system, pace)?,
            last_happened: 0,
            patience: patience(&session.monitor, pace),
            most_events: script.observations.len() + DETOUR_EVENTS,
            pending: VecDeque::new(),
            is_at_rest: false,
            outputs_in_a_row: 0,
            session,
            pace,
        })
    }

    fn window(&self, time: i64) -> Window {
        Window { time: Time(time), tolerance: self.pace.tolerance }
    }

    fn last_event(&self) -> i64 {
        self.session.test.events.last().and_then(|event| event.time).unwrap_or_default().0
    }

    fn owes_an_output(&self) -> bool {
        !self.session.is_over() && self.session.runs().all_have_pending_output()
    }

    fn note_silence_if_allowed(&mut self, time: i64) -> Result<()> {
        let silence = Event::quiet().at(Time(time));
        if self.session.is_possible(&silence)? { self.session.note(silence) } else { Ok(()) }
    }

    /// The time nearest to `due` at which `edges` can take `input`.
    fn moment_for(&mut self, input: &Event, edges: &[EdgeId], due: i64) -> Result<Option<i64>> {
        if self.session.can_take(&input.clone().at(Time(due)), edges)? {
            return Ok(Some(due));
        }
        let chances = self.session.chances(input, edges, self.now(), due + self.patience)?;
        Ok(chances.iter().filter_map(|span| span.nearest(due)).min_by_key(|time| (time - due).abs()))
    }

    /// If the system has taken its time, the planned delay may miss the planned edges. And an input that is planned for the
    /// moment at which the system must act would come second, so it goes a unit sooner.
    fn moment_for_planned(&mut self, input: &Event, edges: &[EdgeId], due: i64) -> Result<i64> {
        let Some(when) = self.moment_for(input, edges, due)? else { return Ok(due) };
        let (sooner, window) = (when - Time::TICKS_PER_UNIT, self.window(when));
        let goes_sooner = sooner >= self.now()
            && self.session.is_overtaken(&input.clone().at(Time(when)), edges, window)?
            && self.session.can_take(&input.clone().at(Time(sooner)), edges)?;
        Ok(if goes_sooner { sooner } else { when })
    }

    /// Sends `input` at `when`. `AsPlanned` says only that it was sent.
    fn send(&mut self, input: &Event, when: i64, insists: bool) -> Result<Course> {
        // With a tolerance, the answer to the last input may be late.
        let when = if self.owes_an_output() { when.max(self.now() + 2 * self.pace.tolerance.0) } else { when };
        if self.listen(when)?.is_some() {
            return Ok(Course::Forestalled);
        }
        let (stamped, window) = (input.clone().at(Time(self.now())), self.window(self.now()));
        let at_rest = self.session.runs_at_rest(window)?;
        let is_safe = self.session.is_safe_in(&at_rest, &stamped)?;
        match (is_safe, insists) {
            (true, _) => {}
            (false, true) => self.session.note_unsafe_input(),
            (false, false) => return Ok(Course::NotSent),
        }
        self.session.note(stamped)?;
        (self.last_happened, self.is_at_rest) = (self.now(), false);
        if !self.session.is_over() {
            let events = self.session.system.input(input)?;
            self.pending.extend(self.session.checked(events)?);
            self.clock.read(self.session.system)?;
        }
        Ok(Course::AsPlanned)
    }

    /// Waits until `limit`, or for as long as it takes if the model demands an output.
    fn await_output(&mut self, limit: i64) -> Result<Heard> {
        let limit = if self.session.monitor.allows_silence() { limit } else { i64::MAX };
        self.pass_time(limit.min(Time::LONGEST_TEST.0))
    }

    /// The next output, if one comes by `until`. A test that cannot wait so long ends.
    fn listen(&mut self, until: i64) -> Result<Option<Event>> {
        match self.pass_time(until)? {
            Heard::Output(output) => return Ok(Some(*output)),
            Heard::TestersTurn if self.now() < until => self.session.note(Event::quiet().at(Time(until)))?,
            Heard::TooFar(reason) => self.session.give_up(reason),
            Heard::TestersTurn | Heard::Nothing => {}
        }
        Ok(None)
    }

    /// Lets time pass up to `until` or the first output. A deadline that the system misses fails the test.
    fn pass_time(&mut self, until: i64) -> Result<Heard> {
        while !self.session.is_over() {
            while self.pending.is_empty() && !self.is_at_rest {
                self.advance(self.now())?;
            }
            if let Some(output) = self.pending.pop_front() {
                self.session.note(output.clone().at(Time(self.now())))?;
                return Ok(Heard::Output(output.into()));
            }

            let now = self.now();
            let horizon = self.window(until.clamp(now, now + FIRST_LOOK.max(now - self.last_event())));
            let outlook = match self.session.monitor.outlook(horizon) {
                Err(error) if error.is_limit() => return Ok(Heard::TooFar(error.message().to_owned())),
                outlook => outlook?,
            };
            self.advance_along(&outlook, outlook.deadline.unwrap_or(horizon.time.0))?;
            match outlook.deadline {
                _ if !self.pending.is_empty() => {}
                Some(deadline) if !self.session.monitor.blames_the_system(self.window(deadline))? => {
                    return Ok(Heard::TestersTurn);
                }
                Some(deadline) => self.miss(deadline.max(now))?,
                None if self.now() >= until => break,
                None => {}
            }
        }
        Ok(Heard::Nothing)
    }

    fn miss(&mut self, deadline: i64) -> Result<()> {
        // The sums of a system that keeps the time may be a hair off. Its output has its own time, so it can have a tick more.
        if !self.clock.is_told() {
            self.advance(self.now() + 1)?;
        }
        if self.pending.is_empty() { self.session.note(Event::quiet().at(Time(deadline))) } else { Ok(()) }
    }

    /// Stops at the first output.
    fn advance_along(&mut self, outlook: &Outlook, goal: i64) -> Result<()> {
        while self.pending.is_empty() && (self.now() < goal || !self.is_at_rest) {
            self.advance(if self.is_at_rest { self.clock.next_stop(outlook, goal) } else { self.now() })?;
        }
        Ok(())
    }

    fn advance(&mut self, to: i64) -> Result<()> {
        self.session.heed_interrupt()?;
        let events = self.clock.advance(self.session.system, to)?;
        self.is_at_rest = events.is_empty();
        self.outputs_in_a_row = if self.is_at_rest { 0 } else { self.outputs_in_a_row + events.len() };
        if self.outputs_in_a_row > MAX_OUTPUTS {
            return Err(session::babbling());
        }
        self.pending.extend(self.session.checked(events)?);
        Ok(())
    }
}

/// How long a test on a virtual clock waits for what the model allows but does not demand.
pub fn patience(monitor: &Monitor, pace: Pace) -> i64 {
    monitor.outlasting_delay().max(pace.ticks(pace.timeouts.output_due))
}
