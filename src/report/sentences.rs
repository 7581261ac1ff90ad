//! The longer sentences of the `statements`: what random walks support, and what went unread.

use crate::api::reliability::{Claim, Reliability};
use crate::base::{counted, grouped};
use crate::formats::trace::unread::Reading;

/// `a failure rate of at most 0.997%, at a risk of 5%`.
pub fn claim(claim: Claim) -> String {
    format!("a failure rate of at most {}, at a risk of {}", percent(claim.failure_rate), percent(claim.risk))
}

/// What it means to pass a suite that is complete up to so many `states`.
pub fn guarantee(states: u64) -> String {
    format!(
        "a deterministic system of at most {} passes only if it behaves as the model does wherever the model says what \
         happens",
        counted(states, "state")
    )
}

/// How the walks of a statistical suite fared, and what that supports.
pub fn reliability(suite: &Reliability) -> String {
    let walks = counted(suite.walks, "random walk");
    match suite.claim {
        Some(supported) if suite.passed == suite.walks => {
            format!("{walks} passed, which supports {}", claim(supported))
        }
        Some(supported) => format!(
            "{} of {walks} passed, which supports {}, if the others were not left out for failing",
            grouped(suite.passed),
            claim(supported)
        ),
        None if suite.failed > 0 => {
            format!("{} of {walks} failed, so no failure rate is supported", grouped(suite.failed))
        }
        None if suite.altered > 0 => format!(
            "{} of {walks} passed without being seen to do all that was drawn, so no failure rate is supported",
            grouped(suite.altered)
        ),
        None if suite.passed > 0 => format!(
            "{} of {walks} passed, but some input was not read, so no failure rate is supported",
            grouped(suite.passed)
        ),
        None => format!("none of {walks} passed, so no failure rate is supported"),
    }
}

/// Three significant digits, rounded up so that a bound stays true.
fn percent(share: f64) -> String {
    /// Keeps a figure that has no more digits from being rounded up for an error in its last bit.
    const ROUNDING: f64 = 1e-9;
    let decimals = (2.0 - (100.0 * share).log10().floor()).clamp(0.0, 15.0);
    let scale = 10_f64.powf(decimals);
    format!("{}%", (100.0 * share * scale - ROUNDING).ceil().max(1.0) / scale)
}

const MAX_NAMED_PARAMETERS: usize = 5;

/// `3 arguments (buzz.tries_left) and 2 times went unchecked, being left out`.
pub fn unchecked(reading: &Reading) -> Option<String> {
    let mut parts = Vec::new();
    let arguments = &reading.unchecked_arguments;
    if !arguments.is_empty() {
        let total = arguments.values().fold(0, |total: u64, &count| total.saturating_add(count));
        let names: Vec<&str> = arguments.keys().map(String::as_str).take(MAX_NAMED_PARAMETERS).collect();
        let ending = if arguments.len() > MAX_NAMED_PARAMETERS { ", ..." } else { "" };
        parts.push(format!("{} ({}{ending})", counted(total, "argument"), names.join(", ")));
    }
    if reading.unchecked_times > 0 {
        parts.push(counted(reading.unchecked_times, "time"));
    }
    (!parts.is_empty()).then(|| format!("{} went unchecked, being left out", parts.join(" and ")))
}

/// `2 lines skipped, 1 ignored`.
pub fn passed_over(reading: &Reading) -> Option<String> {
    match (reading.skipped_lines, reading.ignored_lines) {
        (0, 0) => None,
        (skipped, 0) => Some(format!("{} skipped", counted(skipped, "line"))),
        (0, ignored) => Some(format!("{} ignored", counted(ignored, "line"))),
        (skipped, ignored) => Some(format!("{} skipped, {} ignored", counted(skipped, "line"), grouped(ignored))),
    }
}
