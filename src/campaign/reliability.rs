//! What passed random walks say about a system's failure rate.
//!
//! If a share E of the profile's uses fail, N independent walks all pass with the probability (1 - E)^N. So once they
//! have, a rate above E is ruled out at that risk. Tests that were chosen in any other way support no such claim, so
//! walks carry their origin in their names, which every trace format and adapter keeps.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::{Map, OrderedMap};
use crate::monitor::outcome::Verdict;

/// A bound on the share of a profile's uses in which a system fails.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Claim {
    /// The bound, between 0 and 1.
    pub failure_rate: f64,
    /// The greatest probability that a system with a higher rate passes the tests all the same.
    pub risk: f64,
}

impl Claim {
    pub(crate) fn new(failure_rate: f64, risk: f64) -> Result<Claim> {
        for (name, value) in [("--failure-rate", failure_rate), ("--risk", risk)] {
            if !(value > 0.0 && value < 1.0) {
                let error = Error::new(format!("`{name}` must be above 0 and below 1, not {value}"));
                return Err(error.help("5% is written 0.05"));
            }
        }
        Ok(Claim { failure_rate, risk })
    }

    pub(crate) fn walks_needed(self) -> u64 {
        /// A quotient that is whole must not be rounded up for an error in its last digit.
        const ROUNDING: f64 = 1e-9;
        ((self.risk.ln() / (-self.failure_rate).ln_1p() - ROUNDING).ceil() as u64).max(1)
    }

    pub(crate) fn supported_by(passed: u64, risk: f64) -> Claim {
        Claim { failure_rate: -(risk.ln() / passed as f64).exp_m1(), risk }
    }
}

/// One call of `generate --random`.
#[derive(Clone, Copy)]
pub struct Drawing {
    pub seed: u64,
    pub walks: u64,
    pub risk: f64,
}

impl Drawing {
    pub fn test_name(self, number: u64) -> String {
        let Drawing { seed, walks, risk } = self;
        format!("walk{number}of{walks}-seed{seed}-risk{risk:?}")
    }

    /// The drawing and the walk's number. A walk that was run again has a count after its name.
    fn of_test(name: &str) -> Option<(Drawing, u64)> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^walk(\d+)of(\d+)-seed(\d+)-risk([-.e\d]+)(?: \(\d+\))*$").expect("the pattern is valid")
        });
        if !name.starts_with("walk") {
            return None;
        }
        let (_, [number, walks, seed, risk]) = NAME.captures(name)?.extract();
        let drawing = Drawing { seed: seed.parse().ok()?, walks: walks.parse().ok()?, risk: risk.parse().ok()? };
        let number = number.parse().ok().filter(|number| (1..=drawing.walks).contains(number))?;
        (drawing.risk > 0.0 && drawing.risk < 1.0).then_some((drawing, number))
    }
}

/// How the walks of one statistical suite fared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reliability {
    /// The seed that the suite was drawn with.
    pub seed: u64,
    /// How many walks were asked for.
    pub walks: u64,
    /// The walks that passed each time they were run.
    pub passed: u64,
    /// The walks that failed at least once. The rest were inconclusive or not run.
    pub failed: u64,
    /// What the passed walks support. There is nothing if a walk failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<Claim>,
}

impl Reliability {
    /// One for each statistical suite that has a walk among `tests`.
    pub(crate) fn of<'a>(tests: impl Iterator<Item = (&'a str, Verdict)>) -> Vec<Reliability> {
        let mut suites: OrderedMap<(u64, u64, u64), Map<u64, Verdict>> = OrderedMap::default();
        for (name, verdict) in tests {
            let Some((Drawing { seed, walks, risk }, number)) = Drawing::of_test(name) else { continue };
            let worst = suites.entry((seed, walks, risk.to_bits())).or_default().entry(number).or_insert(verdict);
            if *worst == Verdict::Pass || verdict == Verdict::Fail {
                *worst = verdict;
            }
        }
        let judge = |((seed, walks, risk), verdicts): ((u64, u64, u64), Map<u64, Verdict>)| {
            let count = |wanted| verdicts.values().filter(|&&verdict| verdict == wanted).count() as u64;
            let (passed, failed) = (count(Verdict::Pass), count(Verdict::Fail));
            let claim = (passed > 0 && failed == 0).then(|| Claim::supported_by(passed, f64::from_bits(risk)));
            Reliability { seed, walks, passed, failed, claim }
        };
        suites.into_iter().map(judge).collect()
    }
}
