//! The times in a log, as times of the model.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::lines::Line;
use super::spelling;
use super::values::is_digits;
use crate::base::Map;
use crate::base::error::Result;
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

/// What the numbers in a log count.
#[derive(Clone, Copy)]
pub struct Scale<'a> {
    /// How long one unit of the model's time is.
    pub model_unit: Option<Duration>,
    /// What the log calls its times, if that has a remark, as `Time (ms)` has.
    pub title: Option<&'a str>,
    /// Whether `[log] fields` names the place of the times.
    pub is_mapped: bool,
}

impl Scale<'_> {
    fn log_unit(self) -> Option<Duration> {
        parse_unit(&spelling::remark(self.title?)?.to_lowercase()).ok()
    }

    /// `count` in the model's units. Where the log names a unit, it need not be the model's.
    fn units(self, count: f64) -> Result<f64, String> {
        match (self.title, self.log_unit(), self.model_unit) {
            (_, Some(ours), Some(models)) => Ok(count * ours.div_duration_f64(models)),
            (Some(title), ..) if !self.is_mapped => Err(format!(
                "it is not known how `{title}` relates to the model's unit of time: give --time-unit, or if they are \
                 the same, `fields = {{ time = {title:?} }}` in a config's `[log]` table"
            )),
            _ => Ok(count),
        }
    }

    /// The nanoseconds in one count, if `count` is an epoch time. For any date from 2004 to 5138, its size tells.
    fn epoch_resolution(self, count: f64) -> Option<i128> {
        if let Some(unit) = self.log_unit() {
            return (count * unit.as_secs_f64() > LONGEST_FIRST_DELAY).then_some(unit.as_nanos() as i128);
        }
        match count {
            1e17.. => Some(1),
            1e14.. => Some(1_000),
            1e11.. => Some(1_000_000),
            _ => (count > LONGEST_FIRST_DELAY).then_some(1_000_000_000),
        }
    }
}

/// A time as a log has it.
enum Stamp {
    Count(f64),
    /// In nanoseconds since 1970.
    Date(i128),
    /// A time of day, after a date in any spelling or after nothing.
    OfDay {
        day: Box<str>,
        seconds: f64,
    },
}

impl Stamp {
    fn parse(text: &str) -> Option<Stamp> {
        let date = || dated_nanoseconds(text).map(Stamp::Date);
        number(text).map(Stamp::Count).or_else(date).or_else(|| Stamp::of_day(text))
    }

    /// `09:20:00.5`, or `3/5/24 9:20 PM`.
    fn of_day(text: &str) -> Option<Stamp> {
        let lower = text.to_ascii_lowercase();
        let half =
            [("am", 0.0), ("pm", 12.0)].iter().find_map(|(mark, hours)| Some((lower.strip_suffix(mark)?, hours)));
        let rest = half.map_or(&*lower, |(rest, _)| rest.trim_end());
        let (day, clock) = rest.rsplit_once(' ').unwrap_or(("", rest));

        let mut parts = clock.splitn(3, ':');
        let (hours, minutes) = (number(parts.next()?)?, number(parts.next()?)?);
        let hours = half.map_or(hours, |(_, past)| hours % 12.0 + past);
        let seconds = (hours * 60.0 + minutes) * 60.0 + parts.next().map_or(Some(0.0), number)?;
        Some(Stamp::OfDay { day: day.into(), seconds })
    }

    fn is_surely_before(&self, other: &Stamp) -> bool {
        /// A time of day that goes back by more than this has passed midnight.
        const HALF_A_DAY: f64 = 12.0 * 3600.0;
        match (self, other) {
            (Stamp::Count(ours), Stamp::Count(theirs)) => ours < theirs,
            (Stamp::Date(ours), Stamp::Date(theirs)) => ours < theirs,
            (Stamp::OfDay { day, seconds: ours }, Stamp::OfDay { day: their_day, seconds: theirs }) => {
                day == their_day && ours < theirs && (!day.is_empty() || theirs - ours < HALF_A_DAY)
            }
            _ => false,
        }
    }
}

/// When a test began. Its first time tells.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// Its times are numbers that count from its start.
    Zero,
    /// In nanoseconds since 1970.
    Date(i128),
}

/// Reads the times of one test.
#[derive(Default)]
pub struct TestClock {
    origin: Option<Origin>,
    /// The latest time at each port, and its line. Events with no port have the empty name.
    latest: Map<Box<str>, (Stamp, usize)>,
}

impl TestClock {
    /// The time since the test began. A model without clocks has no `scale`, and needs only the order of the times.
    pub fn read(&mut self, line: Line, text: &str, port: Option<&str>, scale: Option<Scale>) -> Result<Option<Time>> {
        let text = text.trim();
        let stamp = Stamp::parse(text);
        let time = scale.map(|scale| self.since_origin(text, stamp.as_ref(), scale));
        let time = time.transpose().map_err(|cause| line.error_about(text, cause))?;
        if let Some(stamp) = stamp {
            self.advance(line, text, stamp, &spelling::composed(port.unwrap_or_default()))?;
        }
        Ok(time)
    }

    /// A clock for a test that began at the first time that this one has read, if that was a date or an epoch time.
    pub fn into_start(self) -> Option<TestClock> {
        matches!(self.origin, Some(Origin::Date(_))).then(|| TestClock { origin: self.origin, latest: Map::default() })
    }

    /// The order of the lines is what is judged, so a log that is sorted in another way would be judged wrongly.
    fn advance(&mut self, line: Line, text: &str, stamp: Stamp, port: &str) -> Result<()> {
        match self.latest.get_mut(port) {
            Some((latest, number)) if stamp.is_surely_before(latest) => {
                let message = format!("the time goes backwards: `{text}` is before that of line {number}");
                return Err(line.error_about(text, message).help(
                    "sort the log by time, and give each client a `port` and each test a name of its own; if this is \
                     not when the event happened, a config's `[log]` table needs `unused = [\"time\"]`",
                ));
            }
            Some(latest) => *latest = (stamp, line.number),
            None => _ = self.latest.insert(port.into(), (stamp, line.number)),
        }
        Ok(())
    }

    fn since_origin(&mut self, text: &str, stamp: Option<&Stamp>, scale: Scale) -> Result<Time, String> {
        let mixed = || format!("`{text}` is another kind of time than the first one of its test");
        let date = match stamp {
            Some(&Stamp::Date(date)) => date,
            // Only a test's first time can give an epoch time away: later ones are sums of the model's delays.
            Some(&Stamp::Count(count)) => match (self.origin, scale.epoch_resolution(count)) {
                (Some(Origin::Zero), _) | (None, None) => {
                    self.origin = Some(Origin::Zero);
                    return model_time(text, scale.units(count)?);
                }
                (_, Some(resolution)) => counted_nanoseconds(text, count, resolution).ok_or_else(|| too_far(text))?,
                (Some(Origin::Date(_)), None) => return Err(mixed()),
            },
            _ => return Err(format!("`{text}` is neither a number nor an RFC 3339 time")),
        };
        let unit = scale.model_unit.ok_or_else(|| {
            format!("`{text}` is no time in the model's units; for epoch and RFC 3339 times, give --time-unit")
        })?;
        let Origin::Date(origin) = *self.origin.get_or_insert(Origin::Date(date)) else { return Err(mixed()) };
        // An event at another port may lie before the first one.
        model_time(text, date.saturating_sub(origin).max(0) as f64 / unit.as_nanos() as f64)
    }
}

fn model_time(text: &str, units: f64) -> Result<Time, String> {
    Time::from_units(units).ok_or_else(|| too_far(text))
}

fn too_far(text: &str) -> String {
    format!("the time `{text}` is negative, or too large")
}

/// Whether `text` is a date or a time of day.
pub fn is_dated(text: &str) -> bool {
    matches!(Stamp::parse(text), Some(Stamp::Date(_) | Stamp::OfDay { .. }))
}

fn number(text: &str) -> Option<f64> {
    let with_decimal_comma = || text.contains(',').then(|| text.replace(',', ".").parse().ok())?;
    text.parse().ok().or_else(with_decimal_comma).filter(|number: &f64| number.is_finite())
}

/// A date without an offset is in UTC.
fn dated_nanoseconds(text: &str) -> Option<i128> {
    let without_offset = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    text.parse::<jiff::Timestamp>().ok().or_else(without_offset).map(jiff::Timestamp::as_nanosecond)
}

/// `text` spells `count`, and each count is `resolution` nanoseconds.
fn counted_nanoseconds(text: &str, count: f64, resolution: i128) -> Option<i128> {
    let roughly = (count.abs() < LARGEST_COUNT).then_some((count * resolution as f64) as i128);
    exact_product(text, resolution).or(roughly)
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
