//! Parsers for the values of options.

use std::time::Duration;

use crate::semantics::clocks::time::Time;

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.trim_end_matches('s').parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a positive number of seconds")
}

/// A length of the model's time.
pub fn units(text: &str) -> Result<Time, &'static str> {
    text.parse().ok().and_then(Time::from_units).ok_or("expected a number of the model's time units")
}

pub fn count(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("expected a whole number, 1 or more")
}

/// Reads MiB, and gives bytes.
pub fn mebibytes(text: &str) -> Result<usize, &'static str> {
    Ok(count(text)?.saturating_mul(1 << 20))
}
