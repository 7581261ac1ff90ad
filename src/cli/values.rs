//! The values that options take, both on the command line and in a config.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::files;
use crate::semantics::clocks::time::Time;

/// Text that is no number becomes one that every range refuses, so that both faults get the same message.
fn number(text: &str) -> f64 {
    text.parse().unwrap_or(f64::NAN)
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64")]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        match Duration::try_from_secs_f64(seconds) {
            Ok(time) if !time.is_zero() => Ok(Seconds(time)),
            _ => Err("expected a positive number of seconds"),
        }
    }
}

impl FromStr for Seconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        number(text.trim_end_matches('s')).try_into()
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64")]
pub struct Percent(pub f64);

impl TryFrom<f64> for Percent {
    type Error = &'static str;

    fn try_from(percent: f64) -> Result<Self, Self::Error> {
        if (0.0..=100.0).contains(&percent) { Ok(Percent(percent)) } else { Err("expected a percentage from 0 to 100") }
    }
}

impl FromStr for Percent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        number(text.trim_end_matches('%')).try_into()
    }
}

/// A length of the model's time.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64")]
pub struct Units(pub Time);

impl TryFrom<f64> for Units {
    type Error = &'static str;

    fn try_from(units: f64) -> Result<Self, Self::Error> {
        Time::from_units(units).map(Units).ok_or("expected a number of the model's time units")
    }
}

impl FromStr for Units {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        number(text).try_into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SuiteFormat {
    /// One event to a line, as `measure` and `run` read them
    Jsonl,
    /// For people to read
    Text,
    /// One event to a row, for spreadsheets; `measure` and `run` read it too
    Csv,
    /// A folder with one steps file for each test, for `altwalker walk`
    Altwalker,
    /// A folder with one file for each test, made of an UPPAAL model's test code
    Testcode,
}

impl SuiteFormat {
    pub fn by_extension(path: &Path) -> SuiteFormat {
        match files::extension(path).as_str() {
            "txt" => SuiteFormat::Text,
            "csv" | "tsv" => SuiteFormat::Csv,
            _ => SuiteFormat::Jsonl,
        }
    }
}
