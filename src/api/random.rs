//! `generate --random`: independent walks, as many as it takes to bound a failure rate.

use std::path::{Path, PathBuf};

use rand::SeedableRng;

use super::coverage::Coverage;
use super::generate::{Suite, summarise};
use super::options::Options;
use super::reliability::{Claim, WalkSeries};
use super::result::{Basis, SuiteSummary};
use super::{digest, verify};
use crate::base::budget::Cut;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::threads::with_deep_stack;
use crate::base::{Random, counted, files, grouped, limits};
use crate::conform::monitor::fingerprint;
use crate::generate::random::Distribution;
use crate::generate::random::profile::Profile;
use crate::generate::test::Test;

/// A rough size of a step, in a test and in its replay.
const BYTES_PER_STEP: usize = 400;

/// What a suite of random walks is to show if a system passes all of it, and how its walks are drawn.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Random walks"))]
pub struct RandomOptions {
    /// The share of failing uses to rule out.
    #[cfg_attr(feature = "cli", arg(long, value_name = "E", default_value_t = RandomOptions::default().failure_rate))]
    pub failure_rate: f64,
    /// The probability that a worse system passes all the same.
    #[cfg_attr(feature = "cli", arg(long, value_name = "A", default_value_t = RandomOptions::default().risk))]
    pub risk: f64,
    /// A usage profile: the length of a walk, and weights for inputs, classes of arguments and delays.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub profile: Option<PathBuf>,
}

impl Default for RandomOptions {
    fn default() -> Self {
        RandomOptions { failure_rate: 0.01, risk: 0.05, profile: None }
    }
}

impl Coverage {
    /// Independent random walks, as many as it takes to bound a system's failure rate. The seed decides them, and the
    /// criteria only say what the report counts.
    ///
    /// # Errors
    /// On a model error, a bad profile, a rate or risk that is not between 0 and 1, or an option that would shape the
    /// walks: `optimal`, `preamble`, `observe` or `postamble`.
    pub fn generate_random(&self, options: &RandomOptions) -> Result<Suite> {
        refuse_shaping(&self.options)?;
        let claim = Claim::new(options.failure_rate, options.risk)?;
        with_deep_stack(|| draw_suite(self, claim, options.profile.as_deref()))
    }
}

fn draw_suite(coverage: &Coverage, claim: Claim, profile: Option<&Path>) -> Result<Suite> {
    let (model, options, budget) = (coverage.model(), &coverage.options, coverage.remaining_budget());
    let file = profile.map(files::read).transpose()?;
    let profile = file.as_ref().map_or_else(|| Ok(Profile::usual(model)), |file| Profile::read(model, file))?;
    if !coverage.semantics().precision.is_real() {
        return Err(Error::usage("`--random` is for models that stop no clock"));
    }
    let series = WalkSeries {
        seed: options.seed,
        walks: claim.walks_needed(),
        risk: claim.risk,
        profile: file.as_deref().map(digest::of_profile),
    };
    refuse_too_many_steps(series.walks, profile.steps)?;

    let distribution = Distribution::new(coverage.semantics(), profile, options.margin, &budget)?;
    let (mut tests, mut steps, mut cut) = (Vec::new(), 0, None);
    for number in 1..=series.walks {
        // With a stream for each walk, a longer suite begins with the walks of a shorter one.
        let mut random = Random::seed_from_u64(series.seed);
        random.set_stream(number);
        let drawn = distribution.walk(&mut random, &budget)?;
        steps += drawn.len();
        cut = budget.cut(steps * BYTES_PER_STEP);
        if cut.is_some() {
            break;
        }
        let name = fingerprint::walk_name(model, &series.name_stem(number), &drawn);
        tests.push(Test { name, steps: drawn, until: None, is_idle: true });
    }
    if let Some(cut) = cut.filter(|_| tests.is_empty()) {
        let kind = if cut == Cut::Interrupted { ErrorKind::Interrupted } else { ErrorKind::Limit };
        return Err(Error::of_kind(kind, format!("{cut} before the first walk was drawn")));
    } else if steps == 0 {
        return Err(Error::input("no walk has a step: the model and the profile allow none in the initial state"));
    }

    let mut report = coverage.measure_outcomes(verify::replay(coverage, &tests)?)?;
    let if_all_pass = Some(Claim::supported_by(tests.len() as u64, series.risk));
    let least_cost = u64::from(options.reset_cost);
    report.suite = Some(SuiteSummary { if_all_pass, ..summarise(coverage, &tests, least_cost) });
    // The walks have met only the model so far, and no system.
    (report.coverage, report.tests, report.reliability) = (Some(Basis::Planned), None, Vec::new());
    report.stopped = cut.or(report.stopped);
    report.complete = report.stopped.is_none();
    Ok(Suite::new(coverage, tests, report))
}

/// Walks that were shaped would not follow the profile, and would support no claim.
fn refuse_shaping(options: &Options) -> Result<()> {
    let shaping = [
        ("--optimal", options.optimal),
        ("--preamble", options.preamble.is_some()),
        ("--observe", !options.observe.is_empty()),
        ("--postamble", options.postamble),
    ];
    let given = shaping.into_iter().find(|&(_, is_given)| is_given);
    given.map_or(Ok(()), |(name, _)| Err(Error::usage(format!("`--random` cannot be used with `{name}`"))))
}

fn refuse_too_many_steps(walks: u64, steps: u32) -> Result<()> {
    if walks.saturating_mul(steps.into()) > limits::RANDOM_STEPS {
        let (walks, steps, limit) = (counted(walks, "walk"), counted(steps, "step"), grouped(limits::RANDOM_STEPS));
        let error = Error::limit(format!("this takes {walks} of {steps}, and the limit is {limit} steps in all"));
        return Err(error.help("allow a higher `--failure-rate` or `--risk`, or take fewer `steps` in a profile"));
    }
    Ok(())
}
