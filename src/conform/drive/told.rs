//! The part of the line protocol by which an adapter is told the time.

use serde_json::{Value, json};

use super::system;
use crate::base::error::{Error, Result};
use crate::formats::trace::lines::Line;
use crate::semantics::clocks::time::Time;

/// The keys of an adapter's lines that are read here.
pub const KEYS: [&str; 2] = ["time", "next_due"];

const PROTOCOL: &str = r#"with `--virtual-clock`, on {"advance_to":T} it must set the system's clock to T, write the outputs that have fallen due, and then {"quiet":true,"time":T}"#;
/// An adapter may round the time to six decimals.
const ROUNDING: f64 = 0.6 / Time::TICKS_PER_UNIT as f64;

/// What an adapter has been told, and what it has said about its clock.
#[derive(Default)]
pub struct Told {
    now: f64,
    /// Whether the last line told the time, so that its `quiet` must repeat that.
    is_advancing: bool,
    /// Whether it has ever done so.
    pub has_understood: bool,
    pub next_due: Option<f64>,
}

impl Told {
    pub fn reset(&mut self) {
        *self = Told { has_understood: self.has_understood, ..Told::default() };
    }

    /// The line that tells the time.
    pub fn advance_to(&mut self, now: f64) -> String {
        (self.now, self.is_advancing, self.next_due) = (now, true, None);
        // Some languages read no whole number from `5.0`.
        json!({ "advance_to": if now.fract() == 0.0 { json!(now as u64) } else { json!(now) } }).to_string()
    }

    /// Checks the times in a line of the adapter, which `is_quiet` if it ends an answer.
    pub fn check(&mut self, line: Line, is_quiet: bool) -> Result<()> {
        let whole = serde_json::from_str::<Value>(line.text()?).unwrap_or_default();
        let [time, next_due] = KEYS.map(|key| match &whole[key] {
            Value::Null => Ok(None),
            value => value.as_f64().map(Some).ok_or_else(|| line.error(1, format!("`{key}` must be a number"))),
        });
        let ends_an_advance = is_quiet && std::mem::take(&mut self.is_advancing);
        match time? {
            Some(time) if (time - self.now).abs() > ROUNDING => {
                let now = Time::from_units(self.now).unwrap_or_default();
                let error = line.error(1, format!("the adapter gives the time {time}, but it is {now}"));
                Err(error.help(
                    "only `advance_to` moves the clock; to have it stop at a timer, give `next_due` with `quiet`",
                ))
            }
            None if ends_an_advance => Err(line.error(1, "the adapter's answer to `advance_to` has no `time`")),
            _ if ends_an_advance => next_due.map(|next_due| (self.next_due, self.has_understood) = (next_due, true)),
            _ => Ok(()),
        }
    }
}

/// The `error` of an adapter that has never answered `advance_to`.
pub fn misunderstood(error: Error) -> Error {
    error.help(PROTOCOL)
}

pub fn out_of_turn() -> Error {
    let error = system::error("the adapter is out of step: it wrote a line after its `quiet`");
    error.help("on a virtual clock, each line is answered with the outputs and then exactly one `quiet`")
}
