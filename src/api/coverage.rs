//! A model with its criteria: what generating, measuring, monitoring and running have in common.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::digest;
use super::model::Model;
use super::options::{Options, SEARCH_TIME};
use crate::base::OrderedSet;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::base::threads::with_deep_stack;
use crate::conform::purpose::written;
use crate::criteria::filter::Filter;
use crate::criteria::{Observer, built_in};
use crate::engines::portfolio::Problem;
use crate::formats::Loaded;
use crate::model;
use crate::semantics::Semantics;
use crate::semantics::clocks::time::Time;

/// What pipes and a busy machine may add to the time of an event.
const DEFAULT_TOLERANCE_TIME: Duration = Duration::from_millis(50);

/// A model with its criteria, ready to generate, measure, monitor or run tests. Clones share it.
#[derive(Clone)]
pub struct Coverage {
    pub(crate) loaded: Loaded,
    pub(crate) problem: Arc<Problem>,
    pub(crate) options: Arc<Options>,
    /// Shared with the observer, so it knows which patterns of `only` and `exclude` have matched an item.
    pub(super) filter: Filter,
    /// One for each of the observer's criteria.
    pub(super) observer_digests: Arc<[Option<String>]>,
    /// How long it took to list the items.
    pub(super) preparation: Duration,
}

impl Model {
    /// Prepares to cover the criteria of `options`.
    ///
    /// # Errors
    /// If a criterion is unknown, its observer does not fit the model, or a pattern of `only` or `exclude` matches no
    /// item. Where items turn up only in a search, that last error comes after the search.
    pub fn coverage(&self, options: &Options) -> Result<Coverage> {
        with_deep_stack(|| {
            let criteria: OrderedSet<&String> = options.criteria.iter().collect();
            let observers = criteria.into_iter().map(|name| built_in::source(name)).collect::<Result<Vec<_>>>()?;
            let coverage = Coverage::new(&self.0, options, &observers)?;
            coverage.refuse_useless_patterns()?;
            Ok(coverage)
        })
    }
}

impl Coverage {
    /// With these `observers` in place of the options' criteria.
    pub(crate) fn new(loaded: &Loaded, options: &Options, observers: &[Arc<SourceFile>]) -> Result<Self> {
        let (began, budget) = (Instant::now(), options.budget(SEARCH_TIME));
        let filter = Filter::hiding(&loaded.model.names_in_refinements(), &options.only, &options.exclude);
        let definitions = observers.iter().map(|file| written::definition(&loaded.model, file.clone()));
        let definitions = definitions.collect::<Result<Vec<_>>>()?;
        let problem =
            Problem::new(loaded, &definitions, filter.clone(), &options.exclude, options.engine_settings(), &budget)?;
        Ok(Coverage {
            loaded: loaded.clone(),
            problem: problem.into(),
            options: options.clone().into(),
            filter,
            observer_digests: observers.iter().map(|file| digest::of_observer(file)).collect(),
            preparation: began.elapsed(),
        })
    }

    /// Fails if a pattern of `only` or `exclude` is known to match nothing, or `only` leaves no item.
    fn refuse_useless_patterns(&self) -> Result<()> {
        let (observer, only) = (self.observer(), &self.options.only);
        // An excluded edge is never split into behaviours, so no item is there to match its name.
        if observer.splits_edges() {
            for (_, edge) in self.model().visible_edges() {
                self.filter.keeps_lazily(|| vec![edge.name.clone()]);
            }
        }
        if observer.is_open() {
            return Ok(());
        }
        self.filter.refuse_unmatched(true)?;
        if !only.is_empty() && observer.items.listed.is_empty() {
            return Err(Error::usage(format!("no item is left by `--only {}`", only.join("` and `--only "))));
        }
        Ok(())
    }

    /// How long one unit of the model's time lasts in a run.
    pub fn time_unit(&self) -> Duration {
        self.options.log.time_unit.unwrap_or(Duration::from_secs(1))
    }

    /// How far an event may be from the time at which a tester sees it, in real time.
    pub(crate) fn live_tolerance(&self) -> Time {
        let usual = Time::from_units(DEFAULT_TOLERANCE_TIME.div_duration_f64(self.time_unit()));
        self.options.tolerance.or(usual).unwrap_or_default()
    }

    pub(crate) fn model(&self) -> &Arc<model::Model> {
        &self.loaded.model
    }

    pub(crate) fn semantics(&self) -> &Semantics {
        &self.problem.semantics
    }

    pub(crate) fn observer(&self) -> &Observer {
        &self.problem.observer
    }

    /// The limits of a job that begins now. The time that was spent on listing the items counts against it.
    pub(super) fn remaining_budget(&self) -> Budget {
        self.options.budget(SEARCH_TIME).less(self.preparation)
    }
}
