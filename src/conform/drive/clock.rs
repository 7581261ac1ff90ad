//! The pace of the tests of a model with clocks, and the time within one that is played in real time.

use std::time::{Duration, Instant};

use super::system::{self, ClockReading, MAX_WAIT_TIME, System, Timeouts};
use crate::base::error::{Error, Result};
use crate::semantics::clocks::time::Time;

/// How often a system that does not wait by itself is asked for outputs.
pub const POLL_TIME: Duration = Duration::from_millis(1);
/// A clock that has not moved in so many waits in a row never will.
pub const MAX_VAIN_WAITS: u32 = 2_000;
/// Longer than any test, and safe to add to one of its times.
const MAX_TICKS: i64 = 1 << 56;

#[derive(Clone, Copy)]
pub struct Pace {
    /// One unit of the model's time.
    pub unit: Duration,
    pub tolerance: Time,
    pub timeouts: Timeouts,
    pub timekeeper: Timekeeper,
}

/// What makes time pass in a test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timekeeper {
    /// It passes by itself, and waiting takes as long as it says.
    Nature,
    /// The system is told the time.
    Tester,
    /// The system moves its own clock on when it is asked to wait.
    System,
}

impl Pace {
    pub fn length(self, ticks: i64) -> Duration {
        let nanoseconds = self.unit.as_nanos().saturating_mul(ticks.max(0) as u128) / Time::TICKS_PER_UNIT as u128;
        Duration::from_nanos(nanoseconds.min(MAX_WAIT_TIME.as_nanos()) as u64)
    }

    /// The inverse of `length`.
    pub fn ticks(self, length: Duration) -> i64 {
        let ticks = length.as_nanos() * Time::TICKS_PER_UNIT as u128 / self.unit.as_nanos().max(1);
        ticks.min(MAX_TICKS as u128) as i64
    }

    /// Whether waiting costs no real time.
    pub fn is_virtual(self) -> bool {
        self.timekeeper != Timekeeper::Nature
    }

    /// The pace of a system that is told the time. A `tolerance` that the user has set wins.
    pub fn told(self, tolerance: Option<Time>) -> Pace {
        Pace { tolerance: tolerance.unwrap_or_default(), timekeeper: Timekeeper::Tester, ..self }
    }

    /// The pace of a system whose clock gives this `reading`. A `tolerance` that the user has set wins.
    pub fn of_clock(self, reading: ClockReading, tolerance: Option<Time>) -> Result<Pace> {
        let own = time_of(reading.tolerance, "tolerance")?;
        let timekeeper = if own == Time::default() { Timekeeper::System } else { Timekeeper::Nature };
        Ok(Pace { tolerance: tolerance.unwrap_or(own), timekeeper, ..self })
    }
}

pub fn time_of(units: f64, what: &str) -> Result<Time> {
    Time::from_units(units).ok_or_else(|| system::error(format!("the system's {what} is {units}, not from 0 to 10^11")))
}

pub fn stands_still() -> Error {
    let error = system::error("the system's clock stands still");
    error.help("a wait that brings no output must move it on by the timeout")
}

/// Gives a system's own time as an `Instant` too, so that a player need not know which clock it goes by.
pub struct Clock {
    pub began: Instant,
    pace: Pace,
    /// What the system's clock showed at the beginning, and at the last reading.
    readings: Option<(f64, Instant)>,
    vain_waits: u32,
}

impl Clock {
    pub fn start(system: &mut dyn System, pace: Pace) -> Result<Clock> {
        let (reading, began) = (system.clock()?, Instant::now());
        Ok(Clock { began, pace, readings: reading.map(|reading| (reading.now, began)), vain_waits: 0 })
    }

    pub fn now(&self) -> Instant {
        self.readings.map_or_else(Instant::now, |(_, last)| last)
    }

    /// To be called whenever the system has had the chance to move its clock.
    pub fn read(&mut self, system: &mut dyn System) -> Result<()> {
        if let Some((first, last)) = &mut self.readings {
            let now = system.clock()?.map_or(f64::NAN, |reading| reading.now);
            let since = time_of(now - *first, "time since the test began")?;
            *last = (self.began + self.pace.length(since.0)).max(*last);
        }
        Ok(())
    }

    /// The time to ask the system to wait. Its own clock is read in whole ticks, so less would not move it.
    pub fn timeout(&self, wanted: Duration) -> Duration {
        if self.readings.is_some() && !wanted.is_zero() { wanted.max(self.pace.length(1)) } else { wanted }
    }

    /// Follows a wait of `timeout`, begun at `began`, that has brought no output.
    pub fn finish_wait(&mut self, began: Instant, timeout: Duration) -> Result<()> {
        if self.readings.is_none() {
            std::thread::sleep(timeout.saturating_sub(began.elapsed()).min(POLL_TIME));
        } else if self.now() > began {
            self.vain_waits = 0;
        } else if !timeout.is_zero() {
            self.vain_waits += 1;
            if self.vain_waits > MAX_VAIN_WAITS {
                return Err(stands_still());
            }
            std::thread::sleep(POLL_TIME);
        }
        Ok(())
    }
}
