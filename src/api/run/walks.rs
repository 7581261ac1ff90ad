//! The profiles from which a run draws the rest of a random walk.

use std::path::Path;
use std::sync::OnceLock;

use rand::SeedableRng;

use crate::api::coverage::Coverage;
use crate::api::digest;
use crate::api::options::SEARCH_TIME;
use crate::api::reliability::WalkSeries;
use crate::base::error::{Error, Result};
use crate::base::{Random, files};
use crate::conform::drive::redraw::Redraw;
use crate::conform::drive::suite_file::Script;
use crate::conform::monitor::fingerprint;
use crate::generate::random::Distribution;
use crate::generate::random::profile::Profile;

struct Source {
    /// The digest that walks from this profile have in their names.
    digest: Option<u32>,
    profile: Profile,
    distribution: OnceLock<Result<Distribution>>,
}

pub struct Walks<'a> {
    coverage: &'a Coverage,
    sources: Vec<Source>,
}

impl<'a> Walks<'a> {
    /// Fails if `profile` is not the one that the walks among `scripts` were drawn from.
    pub fn new(coverage: &'a Coverage, profile: Option<&Path>, scripts: &[Script]) -> Result<Self> {
        let source = |digest, profile| Source { digest, profile, distribution: OnceLock::new() };
        let mut sources = vec![source(None, Profile::usual(coverage.model()))];
        let digests = Vec::from_iter(scripts.iter().filter_map(|script| WalkSeries::of_test(&script.name)?.0.profile));
        // A config may name a profile for `generate`, and serve the runs of other suites too.
        if let Some(path) = profile.filter(|_| !digests.is_empty()) {
            let file = files::read(path)?;
            let digest = digest::of_profile(&file);
            if !digests.contains(&digest) {
                let error = Error::usage(format!("the suite's walks were not drawn from {}", path.display()));
                return Err(
                    error.help("if the profile has been edited, draw them again with `obscov generate --random`")
                );
            }
            sources.push(source(Some(digest), Profile::read(coverage.model(), &file)?));
        }
        Ok(Walks { coverage, sources })
    }

    fn source(&self, series: WalkSeries) -> Option<&Source> {
        self.sources.iter().find(|source| source.digest == series.profile)
    }

    /// Whether `test` is a walk from a profile that the run was not given.
    pub fn lacks_profile(&self, test: &str) -> bool {
        WalkSeries::of_test(test).is_some_and(|(series, _)| self.source(series).is_none())
    }

    /// `None` unless `script` is a walk from a known profile, as it was drawn.
    pub fn redraw(&self, script: &Script) -> Option<Redraw<'_>> {
        /// Sets these draws apart from those of `generate`, which has a stream for each walk's number.
        const STREAMS_OF_RUNS: u64 = 1 << 63;
        let (series, number) = WalkSeries::of_test(&script.name)?;
        let Source { profile, distribution, .. } = self.source(series)?;
        let Coverage { problem, options, .. } = self.coverage;
        let make = move || {
            Distribution::new(&problem.semantics, profile.clone(), options.margin, &options.budget(SEARCH_TIME))
        };
        let distribution = Box::new(move || distribution.get_or_init(make).as_ref().map_err(Error::clone));

        let mut random = Random::seed_from_u64(series.seed);
        random.set_stream(STREAMS_OF_RUNS | number);
        let is_as_drawn = fingerprint::is_as_drawn(problem.model(), &script.name, &script.observations);
        is_as_drawn.then(|| Redraw { steps: profile.steps as usize, distribution, random })
    }
}
