//! Plays tests of a model with clocks, in real time. The adapter's `quiet` says nothing here: outputs may come later.

use std::time::{Duration, Instant};

use super::script::{Player, Script};
use super::session::Session;
use crate::base::error::Result;
use crate::lang::program::Direction;
use crate::semantics::clocks::time::Time;
use crate::trace::observation::Observation;
use crate::trace::write::Event;

/// How often silence is held against the model while nothing happens.
const GLANCE: Duration = Duration::from_millis(20);
/// After a test's last event, an output that falls due within this time is waited for.
const LAST_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct Pace {
    /// One unit of the model's time.
    pub unit: Duration,
    pub tolerance: Time,
    /// How long past its planned time an event is waited for, where the model sets no deadline.
    pub patience: Duration,
}

struct Clockwork<'p, 's, 'a> {
    session: &'p mut Session<'s, 'a>,
    pace: Pace,
    began: Instant,
}

pub fn play_all(session: &mut Session, scripts: &[Script], pace: Pace) -> Result<()> {
    let model = session.monitor.engine().semantics.model.clone();
    for script in scripts {
        session.open(&script.name)?;
        let early = session.adapter.reset()?;
        Clockwork { session, pace, began: Instant::now() }.play(&mut Player::new(&model), script, early)?;
    }
    session.end()
}

impl Clockwork<'_, '_, '_> {
    fn time_at(&self, instant: Instant) -> Time {
        Time::from_units(instant.duration_since(self.began).div_duration_f64(self.pace.unit)).unwrap_or_default()
    }

    fn length(&self, ticks: i64) -> Duration {
        Duration::try_from_secs_f64(self.pace.unit.as_secs_f64() * Time(ticks.max(0)).units())
            .unwrap_or(Duration::MAX)
            .min(Duration::from_secs(1 << 30))
    }

    fn is_over(&self) -> bool {
        self.session.ruling().is_some()
    }

    /// The next output, if one comes before `until`. A silence that the model forbids ends the test.
    fn listen(&mut self, until: Instant) -> Result<Option<Event>> {
        while !self.is_over() {
            if let Some(output) =
                self.session.adapter.output_within(until.saturating_duration_since(Instant::now()).min(GLANCE))?
            {
                self.session.note(output.clone().at(self.time_at(Instant::now())))?;
                return Ok(Some(output));
            }
            let silence = Event::quiet().at(self.time_at(Instant::now()));
            if !self.session.is_possible(&silence)? {
                self.session.note(silence)?;
            } else if Instant::now() >= until {
                break;
            }
        }
        Ok(None)
    }

    /// `early` are the outputs that came before the reset was acknowledged.
    fn play(&mut self, player: &mut Player, script: &Script, early: Vec<Event>) -> Result<()> {
        early.iter().try_for_each(|output| self.session.note(output.clone().at(Time::default())))?;
        let mut early = early.into_iter();
        // Delays count from the last event as it really happened, as the system may be slower than the plan.
        let (mut planned_before, mut happened_before) = (0, self.began);
        for planned in script.messages() {
            let at = planned.window.map_or(planned_before, |window| window.time.0);
            let due = happened_before + self.length(at - planned_before);
            let is_input = planned.direction() == Some(Direction::Input);
            let heard = match early.next() {
                Some(output) => Some(output),
                None if is_input => self.send(player, &planned, due, at > planned_before)?,
                None => self.await_output(due)?,
            };
            let expected = if is_input { &[][..] } else { std::slice::from_ref(&planned) };
            if let Some(reason) = player.deviation(expected, heard.as_slice()) {
                self.session.give_up(reason);
            }
            if self.is_over() {
                return Ok(());
            }
            (planned_before, happened_before) = (at, Instant::now());
        }
        self.await_output(Instant::now() - self.pace.patience.min(self.began.elapsed()))?;
        self.session.note(Event::quiet().at(self.time_at(Instant::now())))
    }

    /// Waits until a while after `due`, and on for as long as the model sets the output a deadline that is near.
    fn await_output(&mut self, due: Instant) -> Result<Option<Event>> {
        let limit = due + self.pace.patience;
        let may_stay_silent =
            self.session.is_possible(&Event::quiet().at(self.time_at(limit.max(Instant::now()) + LAST_WAIT)))?;
        self.listen(if may_stay_silent { limit } else { limit + LAST_WAIT })
    }

    /// Sends the input at `due`, or as soon after as the model allows. Gives the output that came first, if one did.
    fn send(
        &mut self,
        player: &Player,
        planned: &Observation,
        due: Instant,
        follows_a_delay: bool,
    ) -> Result<Option<Event>> {
        let Some(input) = player.event(planned) else {
            self.session.give_up(format!("the suite's input {} is not one of the model's", planned.text));
            return Ok(None);
        };
        // A test is as early as can be, so the system's own clock may be just short of a bound that ours has reached.
        let tolerance = self.length(self.pace.tolerance.0);
        let has_room =
            follows_a_delay && self.session.is_possible(&input.clone().at(self.time_at(due + 3 * tolerance)))?;
        let mut when = if has_room { due + tolerance } else { due };
        loop {
            if let Some(output) = self.listen(when)? {
                return Ok(Some(output));
            }
            let stamped = input.clone().at(self.time_at(Instant::now()));
            if self.is_over() || self.session.is_possible(&stamped)? || when > due + self.pace.patience {
                self.session.note(stamped)?;
                return if self.is_over() {
                    Ok(None)
                } else {
                    self.session.adapter.send(input.to_json()).map(|()| None)
                };
            }
            when += GLANCE;
        }
    }
}
