//! The times in a log, as times of the model.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use crate::semantics::clocks::time::Time;

/// UPPAAL's greatest clock bound. As an epoch time it lies in 2004.
const LONGEST_FIRST_DELAY: f64 = (1 << 30) as f64;

/// `"ms"`, `"100ms"` or `"0.5 s"`.
pub fn parse_unit(text: &str) -> Result<Duration, String> {
    let counted = if text.trim_start().starts_with(|first: char| first.is_ascii_digit()) {
        text.trim().to_owned()
    } else {
        format!("1{}", text.trim())
    };
    let length = counted.parse::<jiff::SignedDuration>().ok().and_then(|length| Duration::try_from(length).ok());
    length
        .filter(|length| !length.is_zero())
        .ok_or_else(|| format!("expected a length of time such as \"ms\" or \"0.5 s\", found \"{text}\""))
}

pub fn deserialize_unit<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    parse_unit(&String::deserialize(deserializer)?).map(Some).map_err(serde::de::Error::custom)
}

/// The time of an event in its test. With a `unit`, the log has its own clock: `origin` is that of the test's first event.
pub fn time_of(text: &str, unit: Option<Duration>, origin: &mut Option<i128>) -> Result<Time, String> {
    let number: Option<f64> = text.trim().replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
    let units = match (unit, number) {
        // Only a test's first time can give an epoch time away: later ones may be as large as the model's delays add up to.
        (None, Some(units)) if origin.is_some() || units <= LONGEST_FIRST_DELAY => {
            *origin = Some(0);
            units
        }
        (None, _) => {
            return Err(format!(
                "`{text}` is no time in the model's units; for epoch and RFC 3339 times, give --time-unit"
            ));
        }
        (Some(unit), _) => {
            let stamp = nanoseconds(text.trim(), number, unit)
                .ok_or_else(|| format!("`{text}` is neither a number nor an RFC 3339 time"))?;
            // Events that are logged a little out of order may lie before the first one.
            (stamp - *origin.get_or_insert(stamp)).max(0) as f64 / unit.as_nanos() as f64
        }
    };
    Time::from_units(units).ok_or_else(|| format!("the time `{text}` is negative, or too large"))
}

/// The nanoseconds in one count of an epoch time. For any date from 1973 to 5138, its size tells.
fn epoch_resolution(number: f64) -> Option<i128> {
    [(1e17, 1), (1e14, 1_000), (1e11, 1_000_000), (1e8, 1_000_000_000)]
        .into_iter()
        .find(|(least, _)| number >= *least)
        .map(|(_, resolution)| resolution)
}

fn nanoseconds(text: &str, number: Option<f64>, unit: Duration) -> Option<i128> {
    let Some(number) = number else {
        let without_offset = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
        return text.parse::<jiff::Timestamp>().ok().or_else(without_offset).map(jiff::Timestamp::as_nanosecond);
    };
    let resolution = epoch_resolution(number).unwrap_or(unit.as_nanos() as i128);
    // A float has too few digits for both the seconds since 1970 and their fraction.
    let exactly = || {
        let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
        whole.parse::<u64>().ok().map(i128::from)?.checked_mul(resolution)?.checked_add(
            (format!("0.{fraction}").parse::<f64>().ok().filter(|part| *part < 1.0)? * resolution as f64).round()
                as i128,
        )
    };
    exactly().or((number.abs() < 1e20).then_some((number * resolution as f64) as i128))
}
