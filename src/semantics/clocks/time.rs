//! Exact times, in millionths of the model's unit.

use serde::{Serialize, Serializer};

/// A time in the model's units, exact to six decimals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub(crate) i64);

impl Time {
    pub(crate) const TICKS_PER_UNIT: i64 = 1_000_000;
    /// A trace's first time is taken for a date if it is later, so no test waits beyond this of its own accord.
    pub(crate) const LONGEST_TEST: Time = Time(Time::TICKS_PER_UNIT << 30);
    /// Sums of a few such times still fit a `Bound`.
    const LATEST: f64 = 1e11;

    /// `None` for a time that is negative, or beyond 10^11.
    pub fn from_units(units: f64) -> Option<Time> {
        (0.0..=Time::LATEST).contains(&units).then(|| Time((units * Time::TICKS_PER_UNIT as f64).round() as i64))
    }

    /// In the model's units.
    pub fn units(self) -> f64 {
        self.0 as f64 / Time::TICKS_PER_UNIT as f64
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let exact = format!("{}.{:06}", self.0 / Time::TICKS_PER_UNIT, self.0 % Time::TICKS_PER_UNIT);
        formatter.pad(exact.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 % Time::TICKS_PER_UNIT {
            0 => serializer.serialize_i64(self.0 / Time::TICKS_PER_UNIT),
            _ => serializer.serialize_f64(self.units()),
        }
    }
}
