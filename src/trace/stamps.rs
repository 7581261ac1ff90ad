//! The times in a log, as times of the model.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::values::is_digits;
use crate::semantics::clocks::time::Time;

/// UPPAAL's greatest clock bound. As an epoch time it lies in 2004.
const LONGEST_FIRST_DELAY: f64 = (1 << 30) as f64;
/// No clock counts this far, in any unit.
const LARGEST_COUNT: f64 = 1e20;

/// `"ms"`, `"100ms"` or `"0.5 s"`.
pub fn parse_unit(text: &str) -> Result<Duration, String> {
    let has_count = text.trim_start().starts_with(|first: char| first.is_ascii_digit());
    let counted = format!("{}{}", if has_count { "" } else { "1" }, text.trim());
    match counted.parse::<jiff::SignedDuration>() {
        Ok(length) if length.is_positive() => Ok(length.unsigned_abs()),
        _ => Err(format!("expected a length of time such as \"ms\" or \"0.5 s\", found \"{text}\"")),
    }
}

pub fn deserialize_unit<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    parse_unit(&String::deserialize(deserializer)?).map(Some).map_err(serde::de::Error::custom)
}

/// Reads the times of one test.
#[derive(Default)]
pub struct TestClock {
    /// When the test began, in nanoseconds of the log's own clock. The first time that is read sets it.
    origin: Option<i128>,
}

impl TestClock {
    /// The time since the test began. With a `unit`, the log has a clock of its own, and otherwise the model's.
    pub fn read(&mut self, text: &str, unit: Option<Duration>) -> Result<Time, String> {
        let units = match unit {
            Some(unit) => self.read_stamp(text, unit)?,
            None => self.read_model_time(text)?,
        };
        Time::from_units(units).ok_or_else(|| format!("the time `{text}` is negative, or too large"))
    }

    fn read_model_time(&mut self, text: &str) -> Result<f64, String> {
        // Only a test's first time can give an epoch time away: later ones are sums of the model's delays.
        let is_plausible = |units: &f64| self.origin.is_some() || *units <= LONGEST_FIRST_DELAY;
        let units = number(text).filter(is_plausible).ok_or_else(|| {
            format!("`{text}` is no time in the model's units; for epoch and RFC 3339 times, give --time-unit")
        })?;
        self.origin = Some(0);
        Ok(units)
    }

    fn read_stamp(&mut self, text: &str, unit: Duration) -> Result<f64, String> {
        let stamp = match number(text) {
            Some(count) => counted_nanoseconds(text.trim(), count, unit),
            None => dated_nanoseconds(text.trim()),
        };
        let stamp = stamp.ok_or_else(|| format!("`{text}` is neither a number nor an RFC 3339 time"))?;

        // Events that are logged a little out of order may lie before the first one.
        let elapsed = stamp.saturating_sub(*self.origin.get_or_insert(stamp)).max(0);
        Ok(elapsed as f64 / unit.as_nanos() as f64)
    }
}

fn number(text: &str) -> Option<f64> {
    text.trim().replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}

/// A date without an offset is in UTC.
fn dated_nanoseconds(text: &str) -> Option<i128> {
    let without_offset = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    text.parse::<jiff::Timestamp>().ok().or_else(without_offset).map(jiff::Timestamp::as_nanosecond)
}

/// `text` spells `count`: an epoch time, or else a number of `unit`s.
fn counted_nanoseconds(text: &str, count: f64, unit: Duration) -> Option<i128> {
    let resolution = epoch_resolution(count).unwrap_or(unit.as_nanos() as i128);
    let roughly = (count.abs() < LARGEST_COUNT).then_some((count * resolution as f64) as i128);
    exact_product(text, resolution).or(roughly)
}

/// The nanoseconds in one count of an epoch time. For any date from 1973 to 5138, its size tells.
fn epoch_resolution(count: f64) -> Option<i128> {
    match count {
        1e17.. => Some(1),
        1e14.. => Some(1_000),
        1e11.. => Some(1_000_000),
        1e8.. => Some(1_000_000_000),
        _ => None,
    }
}

/// A float has too few digits for both the seconds since 1970 and their fraction, so the two are scaled apart.
/// `None` unless `decimal` is plain: with no minus and no exponent.
fn exact_product(decimal: &str, factor: i128) -> Option<i128> {
    let (whole, fraction) = decimal.split_once(['.', ',']).unwrap_or((decimal, "0"));
    if !is_digits(fraction) {
        return None;
    }
    let whole = i128::from(whole.parse::<u64>().ok()?);
    let fraction: f64 = format!("0.{fraction}").parse().ok()?;
    whole.checked_mul(factor)?.checked_add((fraction * factor as f64).round() as i128)
}
