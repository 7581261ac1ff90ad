//! The trials of a model with clocks. Each sends its inputs at their times, whatever the system says in between.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::Shrinker;
use crate::base::error::Result;
use crate::conform::drive::clock::Timekeeper;
use crate::conform::drive::player::{Course, Exchange, exchanges};
use crate::conform::drive::timed::{self, TimedPlayer};
use crate::conform::drive::virtual_time;
use crate::semantics::clocks::time::Time;

const UNIT: i64 = Time::TICKS_PER_UNIT;
/// In real time, the failure may come this much later than before, beyond the tolerance.
const JITTER_TIME: Duration = Duration::from_millis(50);

/// The times of a trial, in ticks.
#[derive(Clone)]
struct Timetable {
    /// For each input that is sent, its position in the best test, and its delay after the input before.
    inputs: Vec<(usize, i64)>,
    /// From the last input to the failure.
    tail: i64,
    /// How much longer to listen. Without some inputs, the failure may come later after the last one.
    overtime: i64,
}

impl Timetable {
    fn length(&self) -> i64 {
        self.inputs.iter().map(|(_, delay)| delay).sum::<i64>() + self.tail
    }

    /// The delays of those inputs go with them.
    fn without(&self, left_out: Range<usize>) -> Timetable {
        let mut shorter = self.clone();
        shorter.inputs.drain(left_out);
        shorter
    }

    /// The time that the `left_out` inputs took is waited for all the same.
    fn idle_in(&self, left_out: Range<usize>) -> Timetable {
        let mut shorter = self.without(left_out.clone());
        let idle = self.length() - shorter.length();
        *shorter.inputs.get_mut(left_out.start).map_or(&mut shorter.tail, |(_, delay)| delay) += idle;
        shorter
    }
}

impl Shrinker<'_, '_, '_> {
    fn timetable(&self) -> Timetable {
        let (mut inputs, mut last) = (Vec::new(), 0);
        for time in self.best.events.iter().filter(|event| event.input.is_some()).filter_map(|event| event.time) {
            inputs.push((inputs.len(), time.0 - std::mem::replace(&mut last, time.0)));
        }
        let tail = self.best.events.last().and_then(|event| event.time).map_or(0, |end| end.0 - last);
        let overtime = match self.pace.is_virtual() {
            true => virtual_time::patience(&self.trials.monitor, self.pace),
            false => 2 * self.pace.tolerance.0 + self.pace.ticks(JITTER_TIME),
        };
        Timetable { inputs, tail, overtime }
    }

    pub(super) fn has_time_to_repeat(&self) -> bool {
        self.has_time_for(&self.timetable())
    }

    fn has_time_for(&self, timetable: &Timetable) -> bool {
        let length = if self.pace.is_virtual() {
            Duration::ZERO
        } else {
            self.pace.length(timetable.length() + timetable.overtime)
        };
        Instant::now() + length < self.end
    }

    /// Goes on once no input can go together with its delay. Such trials are the quickest, so they have come first.
    pub(super) fn shrink_in_time(&mut self) -> Result<()> {
        while self.shorten_delays()? | self.leave_out_inputs(Self::fails_when_idle)? {
            self.leave_out_inputs(Self::fails_without)?;
        }
        self.shorten_the_last_wait()
    }

    pub(super) fn fails_in_time_without(&mut self, left_out: Range<usize>) -> Result<bool> {
        self.fails_at(&self.timetable().without(left_out))
    }

    fn fails_when_idle(&mut self, left_out: Range<usize>) -> Result<bool> {
        self.fails_at(&self.timetable().idle_in(left_out))
    }

    /// Makes each delay as short and as round as it can, and tells whether any has lost a unit or more.
    fn shorten_delays(&mut self) -> Result<bool> {
        let (mut position, mut has_shortened) = (0, false);
        while let Some(&(_, delay)) = self.timetable().inputs.get(position) {
            let with_delay = |timetable: &mut Timetable, tried| {
                timetable.inputs.iter_mut().skip(position).take(1).for_each(|(_, own)| *own = tried);
            };
            has_shortened |= delay - self.shorten(delay, &with_delay)? >= UNIT;
            position += 1;
        }
        Ok(has_shortened)
    }

    /// A system that polls gives a wrong output when it is next told the time, which may be long after it fell due.
    fn shorten_the_last_wait(&mut self) -> Result<()> {
        if self.pace.timekeeper == Timekeeper::Tester && self.best.events.last().is_some_and(|last| !last.quiet) {
            let with_tail = |timetable: &mut Timetable, tried| (timetable.tail, timetable.overtime) = (tried, 0);
            self.shorten(self.timetable().tail, &with_tail)?;
        }
        Ok(())
    }

    /// Finds by halving what is left of `delay`, which `set` puts into a timetable.
    fn shorten(&mut self, delay: i64, set: &dyn Fn(&mut Timetable, i64)) -> Result<i64> {
        // In real time, a finer search would end at a delay that fails only now and then.
        let coarser_than_noise = |step: i64| step * (1 + 2 * self.pace.tolerance.0 / step);
        let (grain, fraction) = (coarser_than_noise(UNIT), coarser_than_noise(UNIT / 10));
        let mut keeps = |tried: i64| -> Result<bool> {
            let mut timetable = self.timetable();
            set(&mut timetable, tried);
            let fails = self.fails_at(&timetable)?;
            if fails {
                self.best.clone_from(&self.trials.test);
            }
            Ok(fails)
        };

        // In grains: the greatest delay that is known to pass, and the least that is known to fail.
        let (mut passing, mut failing) = (-1, (delay + grain - 1) / grain);
        // Most delays are needed either not at all or just as they are.
        let mut guesses = [0, failing - 1].into_iter();
        while failing - passing > 1 {
            let tried = guesses.next().unwrap_or((passing + failing) / 2);
            *if keeps(tried * grain)? { &mut failing } else { &mut passing } = tried;
        }
        if failing * grain <= delay {
            return Ok(failing * grain);
        }
        let least = passing * grain + fraction;
        for tried in [least, delay - delay % fraction] {
            if (least..delay).contains(&tried) && keeps(tried)? {
                return Ok(tried);
            }
        }
        Ok(delay)
    }

    fn fails_at(&mut self, timetable: &Timetable) -> Result<bool> {
        if !self.has_time_for(timetable) {
            return Ok(false);
        }
        let script = self.script()?;
        let exchanges = exchanges(&script);
        let mut interpreter = self.interpreter(&exchanges);
        let (mut player, _) = timed::begin(self.trials, &script, self.pace)?;
        player.session().failures.clear();
        let (mut due, mut answered, mut heard_from) = (0, &exchanges[0], 0);
        for &(position, delay) in &timetable.inputs {
            due += delay;
            if !waits(&mut *player, due, self.end)? {
                break;
            }
            let events = &player.session().test.events;
            let outputs = events[heard_from..].iter().filter(|event| event.output.is_some());
            answered.course(&Vec::from_iter(outputs.cloned()), &mut interpreter);
            (answered, heard_from) = (&exchanges[position + 1], events.len());

            let Some(Ok(input)) = answered.input.map(|planned| interpreter.input(planned)) else { continue };
            // An input that the model no longer allows at its time is left out.
            let mut course = Course::Forestalled;
            while course == Course::Forestalled && Instant::now() < self.end {
                let stamped = input.clone().at(Time(player.now()));
                course = match !player.session().is_over() && player.session().is_safe(&stamped)? {
                    true => player.exchange(input.clone(), &Exchange::default(), &mut interpreter, false)?,
                    false => Course::NotSent,
                };
            }
        }
        waits(&mut *player, (due + timetable.tail + timetable.overtime).min(Time::LONGEST_TEST.0), self.end)?;
        drop(player);
        Ok(self.has_failed_alike())
    }
}

/// Listens until `time`, and tells whether the trial can go on. It cannot after the `end` of shrinking.
fn waits(player: &mut dyn TimedPlayer, time: i64, end: Instant) -> Result<bool> {
    while Instant::now() < end && !player.session().is_over() {
        if player.wait_until(time)? {
            return Ok(!player.session().is_over());
        }
    }
    Ok(false)
}
