//! Converts the timestamps of a log into times of the model.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use super::lines::Line;
use super::observation::Window;
use super::record::{Key, Record};
use super::settings::LogSettings;
use super::spelling;
use super::values::is_digits;
use crate::base::Map;
use crate::base::error::Result;
use crate::semantics::clocks::time::Time;

/// A first time above this is an epoch time. It is UPPAAL's greatest clock bound, and in seconds lies in 2004.
const MAX_FIRST_DELAY_UNITS: f64 = (1 << 30) as f64;
/// No clock counts this far, in any unit.
const MAX_COUNT: f64 = 1e20;

/// How the times in a log relate to those of a model with clocks.
#[derive(Clone, Copy)]
pub struct Scale<'a> {
    /// How long one unit of the model's time is.
    model_unit: Option<Duration>,
    /// The title of the times, if it may name their unit, as `Time (ms)` does.
    title: Option<&'a str>,
    /// Whether `[log] fields` names the place of the times.
    is_mapped: bool,
    tolerance: Time,
}

impl Scale<'_> {
    pub fn new(settings: &LogSettings, tolerance: Time) -> Self {
        let is_mapped = settings.place_of(Key::Time).is_some();
        Scale { model_unit: settings.time_unit, title: None, is_mapped, tolerance }
    }

    fn log_unit(self) -> Option<Duration> {
        LogSettings::parse_time_unit(&spelling::parenthesised(self.title?)?.to_lowercase()).ok()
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

    /// The nanoseconds in one count, if `count` is an epoch time. Its magnitude tells the unit for any date from 2004
    /// to 5138.
    fn epoch_resolution(self, count: f64) -> Option<i128> {
        if let Some(unit) = self.log_unit() {
            return (count * unit.as_secs_f64() > MAX_FIRST_DELAY_UNITS).then_some(unit.as_nanos() as i128);
        }
        match count {
            1e17.. => Some(1),
            1e14.. => Some(1_000),
            1e11.. => Some(1_000_000),
            _ => (count > MAX_FIRST_DELAY_UNITS).then_some(1_000_000_000),
        }
    }
}

enum Timestamp {
    Count(f64),
    /// In nanoseconds since 1970.
    Date(i128),
    /// A time of day, after a date in any spelling or after nothing.
    OfDay {
        day: Box<str>,
        seconds: f64,
    },
}

impl Timestamp {
    fn parse(text: &str) -> Option<Timestamp> {
        let date = || dated_nanoseconds(text).map(Timestamp::Date);
        number(text).map(Timestamp::Count).or_else(date).or_else(|| Timestamp::of_day(text))
    }

    /// `09:20:00.5`, or `3/5/24 9:20 PM`.
    fn of_day(text: &str) -> Option<Timestamp> {
        let lower = text.to_ascii_lowercase();
        let half =
            [("am", 0.0), ("pm", 12.0)].iter().find_map(|(mark, hours)| Some((lower.strip_suffix(mark)?, hours)));
        let rest = half.map_or(&*lower, |(rest, _)| rest.trim_end());
        let (day, clock) = rest.rsplit_once(' ').unwrap_or(("", rest));

        let mut parts = clock.splitn(3, ':');
        let (hours, minutes) = (number(parts.next()?)?, number(parts.next()?)?);
        let hours = half.map_or(hours, |(_, past)| hours % 12.0 + past);
        let seconds = (hours * 60.0 + minutes) * 60.0 + parts.next().map_or(Some(0.0), number)?;
        Some(Timestamp::OfDay { day: day.into(), seconds })
    }

    fn is_surely_before(&self, other: &Timestamp) -> bool {
        /// A time of day that goes back by more than this has passed midnight.
        const HALF_A_DAY_SECONDS: f64 = 12.0 * 3600.0;
        match (self, other) {
            (Timestamp::Count(ours), Timestamp::Count(theirs)) => ours < theirs,
            (Timestamp::Date(ours), Timestamp::Date(theirs)) => ours < theirs,
            (Timestamp::OfDay { day, seconds: ours }, Timestamp::OfDay { day: their_day, seconds: theirs }) => {
                day == their_day && ours < theirs && (!day.is_empty() || theirs - ours < HALF_A_DAY_SECONDS)
            }
            _ => false,
        }
    }
}

/// When a test began, as its first timestamp shows.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// Its times are numbers that count from its start.
    Zero,
    /// In nanoseconds since 1970.
    Date(i128),
}

/// The last time that was read at a port.
struct Latest {
    stamp: Timestamp,
    line: usize,
    /// `None` for the file that is being read.
    file: Option<Arc<str>>,
}

/// Reads the times of one test.
#[derive(Default)]
pub struct TestClock {
    origin: Option<Origin>,
    /// By port. Events with no port have the empty name.
    latest: Map<Box<str>, Latest>,
}

impl TestClock {
    /// When the record's events happened, if it says so. A model without clocks has no `scale`, and gets no window, but
    /// its times must not go back either.
    #[inline]
    pub fn read(&mut self, record: &Record, line: Line, scale: Option<Scale>) -> Result<Option<Window>> {
        let (logged, typed) = (record.time.as_deref().map(str::trim), record.typed.and_then(|event| event.time));
        let (text, stamp): (&dyn Display, _) = match (&logged, &typed) {
            (Some(text), _) => (text, Timestamp::parse(text)),
            (None, Some(time)) => (time, Some(Timestamp::Count(time.units()))),
            (None, None) => return Ok(None),
        };
        let mut window = None;
        if let Some(scale) = scale {
            let time = self.since_origin(text, stamp.as_ref(), Scale { title: record.time_title.as_deref(), ..scale });
            let time = time.map_err(|cause| line.error_about(&text.to_string(), cause))?;
            window = Some(Window { time, tolerance: scale.tolerance });
        }
        if let Some(stamp) = stamp {
            self.advance(line, text, stamp, &spelling::composed(record.port.as_deref().unwrap_or_default()))?;
        }
        Ok(window)
    }

    /// A clock for a test that began at the first time that this one has read, if that was a date or an epoch time.
    pub fn into_start(self) -> Option<TestClock> {
        matches!(self.origin, Some(Origin::Date(_))).then(|| TestClock { origin: self.origin, latest: Map::default() })
    }

    /// The test goes on in another file than `file`.
    pub fn leave(&mut self, file: &Arc<str>) {
        self.latest.values_mut().for_each(|latest| _ = latest.file.get_or_insert_with(|| file.clone()));
    }

    /// Fails if the time at `port` goes back. Lines are judged in their order, so a log that is not sorted by time
    /// would be misjudged.
    fn advance(&mut self, line: Line, text: &dyn Display, stamp: Timestamp, port: &str) -> Result<()> {
        match self.latest.get_mut(port) {
            Some(Latest { stamp: latest, line: number, file: Some(file) }) if stamp.is_surely_before(latest) => {
                let message = format!("the time goes backwards: `{text}` is before that of {file}:{number}");
                return Err(line.error_about(&text.to_string(), message).help(
                    "`--join` needs the oldest file first, as in `a.log.2.gz a.log.1 a.log`; a wildcard puts it last",
                ));
            }
            Some(Latest { stamp: latest, line: number, .. }) if stamp.is_surely_before(latest) => {
                let message = format!("the time goes backwards: `{text}` is before that of line {number}");
                return Err(line.error_about(&text.to_string(), message).help(
                    "sort the log by time, and give each client a `port` and each test a name of its own; if this is \
                     not when the event happened, a config's `[log]` table needs `unused = [\"time\"]`",
                ));
            }
            Some(latest) => *latest = Latest { stamp, line: line.number, file: None },
            None => _ = self.latest.insert(port.into(), Latest { stamp, line: line.number, file: None }),
        }
        Ok(())
    }

    fn since_origin(&mut self, text: &dyn Display, stamp: Option<&Timestamp>, scale: Scale) -> Result<Time, String> {
        let mixed = || format!("`{text}` is another kind of time than the first one of its test");
        let date = match stamp {
            Some(&Timestamp::Date(date)) => date,
            // Only a test's first time can be told to be an epoch time by its size. Later ones may be large sums of
            // delays.
            Some(&Timestamp::Count(count)) => match (self.origin, scale.epoch_resolution(count)) {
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

fn model_time(text: &dyn Display, units: f64) -> Result<Time, String> {
    Time::from_units(units).ok_or_else(|| too_far(text))
}

fn too_far(text: &dyn Display) -> String {
    format!("the time `{text}` is negative, or too large")
}

/// Whether `text` is a date or a time of day.
pub fn is_dated(text: &str) -> bool {
    matches!(Timestamp::parse(text), Some(Timestamp::Date(_) | Timestamp::OfDay { .. }))
}

fn number(text: &str) -> Option<f64> {
    let with_decimal_comma = || text.contains(',').then(|| text.replace(',', ".").parse().ok())?;
    text.parse().ok().or_else(with_decimal_comma).filter(|number: &f64| number.is_finite())
}

/// Reads RFC 3339, and the Common Log Format of web servers. A date without an offset is in UTC.
fn dated_nanoseconds(text: &str) -> Option<i128> {
    let without_offset = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    let date = match text.as_bytes() {
        [_, _, b'/', ..] => jiff::Timestamp::strptime("%d/%b/%Y:%H:%M:%S %z", text).ok(),
        _ => text.parse().ok().or_else(without_offset),
    };
    date.map(jiff::Timestamp::as_nanosecond)
}

/// `count`, which is written as `text`, in nanoseconds. Each count is `resolution` of them.
fn counted_nanoseconds(text: &dyn Display, count: f64, resolution: i128) -> Option<i128> {
    let roughly = (count.abs() < MAX_COUNT).then_some((count * resolution as f64) as i128);
    exact_product(&text.to_string(), resolution).or(roughly)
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
