//! The time within one test of a model with clocks: the real time, or that of the system's own clock.

use std::time::{Duration, Instant};

use super::system::{self, ClockReading, MAX_WAIT_TIME, System, Timeouts};
use crate::base::error::Result;
use crate::semantics::clocks::time::Time;

/// How often a system that does not wait by itself is asked for outputs.
pub const POLL_TIME: Duration = Duration::from_millis(1);
/// A clock that has not moved in so many waits in a row never will.
const MAX_VAIN_WAITS: u32 = 2_000;

#[derive(Clone, Copy)]
pub struct Pace {
    /// One unit of the model's time.
    pub unit: Duration,
    pub tolerance: Time,
    pub timeouts: Timeouts,
    /// Whether waiting costs no real time.
    pub is_simulated: bool,
}

impl Pace {
    pub fn length(self, ticks: i64) -> Duration {
        let nanoseconds = self.unit.as_nanos().saturating_mul(ticks.max(0) as u128) / Time::TICKS_PER_UNIT as u128;
        Duration::from_nanos(nanoseconds.min(MAX_WAIT_TIME.as_nanos()) as u64)
    }

    pub fn ticks(self, length: Duration) -> i64 {
        (length.as_nanos() * Time::TICKS_PER_UNIT as u128 / self.unit.as_nanos().max(1)) as i64
    }

    /// Whether waiting costs no real time.
    pub fn is_virtual(self) -> bool {
        self.is_simulated
    }

    /// The pace of a system whose clock gives this `reading`. A `tolerance` that the user has set wins.
    pub fn of_clock(self, reading: ClockReading, tolerance: Option<Time>) -> Result<Pace> {
        let own = time_of(reading.tolerance, "tolerance")?;
        Ok(Pace { tolerance: tolerance.unwrap_or(own), is_simulated: own == Time::default(), ..self })
    }
}

fn time_of(units: f64, what: &str) -> Result<Time> {
    Time::from_units(units).ok_or_else(|| system::error(format!("the system's {what} is {units}, not from 0 to 10^11")))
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
                let error = system::error("the system's clock stands still");
                return Err(error.help("a wait that brings no output must move it on by the timeout"));
            }
            std::thread::sleep(POLL_TIME);
        }
        Ok(())
    }
}
