//! What a statistical suite supports, in words.

use crate::api::reliability::{Claim, Reliability};
use crate::base::{counted, grouped};

/// `a failure rate of at most 0.997%, at a risk of 5%`.
pub fn claim(claim: Claim) -> String {
    format!("a failure rate of at most {}, at a risk of {}", percent(claim.failure_rate), percent(claim.risk))
}

pub fn sentence(suite: &Reliability) -> String {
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
