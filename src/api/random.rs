//! `generate --random`: independent walks, as many as it takes to bound a failure rate.

use std::path::PathBuf;

use rand::SeedableRng;

use super::coverage::Coverage;
use super::generate::{Suite, summarise};
use super::reliability::{Claim, Drawing};
use super::result::{Basis, SuiteSummary};
use super::verify;
use crate::base::error::{Error, Result};
use crate::base::{Random, counted, files, grouped, limits};
use crate::conform::monitor::fingerprint;
use crate::generate::random::Distribution;
use crate::generate::random::profile::Profile;
use crate::generate::test::Test;

/// A rough size of a step, in a test and in its replay.
const BYTES_PER_STEP: usize = 400;

pub struct RandomPlan {
    /// What the suite is to show, if all of it passes.
    pub claim: Claim,
    pub profile: Option<PathBuf>,
}

impl Coverage {
    pub(crate) fn generate_random(&self, plan: &RandomPlan) -> Result<Suite> {
        let (model, budget) = (self.model(), self.remaining_budget());
        let profile = match &plan.profile {
            Some(path) => Profile::read(model, &files::read(path)?)?,
            None => Profile::usual(model),
        };
        let drawing = Drawing { seed: self.options.seed, walks: plan.claim.walks_needed(), risk: plan.claim.risk };
        self.refuse_undrawable(drawing.walks, profile.steps)?;

        let distribution = Distribution::new(self.semantics(), &profile, &budget)?;
        let (mut tests, mut steps, mut cut) = (Vec::new(), 0, None);
        for number in 1..=drawing.walks {
            // With a stream for each walk, a longer suite begins with the walks of a shorter one.
            let mut random = Random::seed_from_u64(drawing.seed);
            random.set_stream(number);
            let path = distribution.walk(&mut random, &budget)?;
            steps += path.len();
            cut = budget.cut(steps * BYTES_PER_STEP);
            if cut.is_some() {
                break;
            }
            let walk = Test::along(&self.problem, drawing.name_stem(number), &path, self.options.margin)?;
            tests.push(Test { name: fingerprint::walk_name(model, &walk.name, &walk.steps), ..walk });
        }
        if let Some(cut) = cut.filter(|_| tests.is_empty()) {
            return Err(Error::input(format!("{cut} before the first walk was drawn")));
        } else if steps == 0 {
            return Err(Error::input("no walk has a step: the model and the profile allow none in the initial state"));
        }

        let mut report = self.measure_outcomes(verify::replay(self, &tests)?)?;
        let if_all_pass = Some(Claim::supported_by(tests.len() as u64, drawing.risk));
        let least_cost = u64::from(self.options.reset_cost);
        report.suite = Some(SuiteSummary { if_all_pass, ..summarise(self, &tests, least_cost) });
        // The walks have met only the model so far, and no system.
        (report.coverage, report.tests, report.reliability) = (Some(Basis::Planned), None, Vec::new());
        report.stopped = cut.or(report.stopped);
        report.complete = report.stopped.is_none();
        Ok(Suite::new(self, tests, report))
    }

    fn refuse_undrawable(&self, walks: u64, steps: u32) -> Result<()> {
        if self.model().has_stopwatches {
            return Err(Error::input("`--random` is for models that stop no clock"));
        }
        if walks.saturating_mul(steps.into()) > limits::RANDOM_STEPS {
            let (walks, steps, limit) = (counted(walks, "walk"), counted(steps, "step"), grouped(limits::RANDOM_STEPS));
            let error = Error::input(format!("this takes {walks} of {steps}, and the limit is {limit} steps in all"));
            return Err(error.help("allow a higher `--failure-rate` or `--risk`, or take fewer `steps` in a profile"));
        }
        Ok(())
    }
}
