//! What passed random walks say about a system's failure rate.
//!
//! If a share E of the profile's uses fail, N independent walks all pass with the probability (1 - E)^N. So once they
//! have, a rate above E is ruled out at that risk. Tests that were chosen in any other way support no such claim, so
//! walks carry their origin in their names, which every trace format and adapter keeps. A name also has a fingerprint
//! of its walk, and the monitor holds the test's events against that.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::result::TestReport;
use crate::base::error::{Error, Result};
use crate::base::{Map, OrderedMap};
use crate::conform::monitor::fingerprint::WALK;
use crate::conform::monitor::outcome::Verdict;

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
                let error = Error::usage(format!("`{name}` must be above 0 and below 1, not {value}"));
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

/// The walks of one call of `generate --random`. Each walk's name holds these figures.
#[derive(Clone, Copy)]
pub struct WalkSeries {
    pub seed: u64,
    pub walks: u64,
    pub risk: f64,
    /// The digest of their profile, unless it is the usual one.
    pub profile: Option<u32>,
}

impl WalkSeries {
    /// The name of the walk with this number, without its fingerprint.
    pub fn name_stem(self, number: u64) -> String {
        let WalkSeries { seed, walks, risk, profile } = self;
        let profile = profile.map(|digest| format!("-profile{digest:08x}")).unwrap_or_default();
        format!("{WALK}{number}of{walks}-seed{seed}-risk{risk:?}{profile}")
    }

    /// The series and the walk's number. A walk that was run again has a count after its name.
    pub(super) fn of_test(name: &str) -> Option<(WalkSeries, u64)> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^walk(\d+)of(\d+)-seed(\d+)-risk([.\d]+(?:e-\d+)?)(-profile[0-9a-f]{8}|)(?:-[0-9a-f]{8})?(?: \(\d+\))*$")
                .expect("the pattern is valid")
        });
        if !name.starts_with(WALK) {
            return None;
        }
        let (_, [number, walks, seed, risk, profile]) = NAME.captures(name)?.extract();
        let profile = profile.strip_prefix("-profile").and_then(|digest| u32::from_str_radix(digest, 16).ok());
        let series =
            WalkSeries { seed: seed.parse().ok()?, walks: walks.parse().ok()?, risk: risk.parse().ok()?, profile };
        let number = number.parse().ok().filter(|number| (1..=series.walks).contains(number))?;
        (series.risk > 0.0 && series.risk < 1.0).then_some((series, number))
    }
}

/// How the walks of one statistical suite fared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reliability {
    /// The seed that the suite was drawn with.
    pub seed: u64,
    /// How many walks were asked for.
    pub walks: u64,
    /// The walks that were whole, and passed, each time they were run.
    pub passed: u64,
    /// The walks that failed at least once.
    pub failed: u64,
    /// The walks that passed with other events than were drawn, or with fewer. The rest were inconclusive or not run.
    #[serde(default)]
    pub altered: u64,
    /// What the passed walks support. There is nothing if a walk failed or was altered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<Claim>,
}

/// How a walk fared, from best to worst. If it was run several times, the worst counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WalkResult {
    Passed,
    Inconclusive,
    Altered,
    Failed,
}

impl WalkResult {
    fn of(test: &TestReport) -> WalkResult {
        match test.verdict {
            Verdict::Pass | Verdict::WeakPass if test.whole_walk => WalkResult::Passed,
            Verdict::Pass | Verdict::WeakPass => WalkResult::Altered,
            Verdict::Inconclusive => WalkResult::Inconclusive,
            Verdict::Fail => WalkResult::Failed,
        }
    }
}

/// A [`WalkSeries`], with the bits of its risk.
type SeriesKey = (u64, u64, u64, Option<u32>);

impl Reliability {
    /// One for each statistical suite that has a walk among `tests`.
    pub(crate) fn of(tests: &[TestReport]) -> Vec<Reliability> {
        let mut suites: OrderedMap<SeriesKey, Map<u64, WalkResult>> = OrderedMap::default();
        for test in tests {
            let Some((WalkSeries { seed, walks, risk, profile }, number)) = WalkSeries::of_test(&test.name) else {
                continue;
            };
            let results = suites.entry((seed, walks, risk.to_bits(), profile)).or_default();
            let worst = results.entry(number).or_insert(WalkResult::Passed);
            *worst = WalkResult::of(test).max(*worst);
        }
        let judge = |((seed, walks, risk, _), results): (SeriesKey, Map<u64, WalkResult>)| {
            let count = |wanted| results.values().filter(|&&result| result == wanted).count() as u64;
            let (passed, failed, altered) =
                (count(WalkResult::Passed), count(WalkResult::Failed), count(WalkResult::Altered));
            // A walk that stops short may have met a system that crashed, so it is not merely left out.
            let is_supported = passed > 0 && failed == 0 && altered == 0;
            let claim = is_supported.then(|| Claim::supported_by(passed, f64::from_bits(risk)));
            Reliability { seed, walks, passed, failed, altered, claim }
        };
        suites.into_iter().map(judge).collect()
    }
}
