//! The jobs that users ask for. Each runs the engines in turn and gathers a result.

pub mod animate;
mod causes;
pub mod check;
mod choose;
mod digest;
mod empty_suite;
pub mod gate;
pub mod generate;
pub mod handles;
mod handover;
pub mod measure;
pub mod merge;
pub mod options;
mod parts;
mod prepare;
pub mod reliability;
pub mod result;
pub mod run;
pub mod statistical;
pub mod survey;
pub mod synthesize;
mod tally;
mod verify;

use std::sync::Arc;
use std::time::{Duration, Instant};

use self::options::Options;
use crate::base::OrderedSet;
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::base::stop::Budget;
use crate::criteria::facts::Domain;
use crate::criteria::filter::Filter;
use crate::criteria::replay::Path;
use crate::criteria::{Observer, aut_purpose, built_in};
use crate::engines::search;
use crate::model::Model;
use crate::semantics::Semantics;

/// A model and its criteria, ready for any job.
pub struct Campaign {
    pub options: Options,
    pub observer: Observer,
    pub semantics: Semantics,
    /// The observer's, which knows what its patterns have matched.
    filter: Filter,
    /// One for each of the observer's criteria.
    observer_digests: Vec<Option<String>>,
    /// Paths that were found while the items were being worked out.
    known_paths: Vec<Path>,
    /// How long that took. It counts against the time limit.
    preparation: Duration,
}

impl Campaign {
    pub fn new(model: Arc<Model>, options: &Options) -> Result<Self> {
        let criteria: OrderedSet<&String> = options.criteria.iter().collect();
        let source = |criterion: &String| aut_purpose::lowered(&model, built_in::source(criterion)?);
        let sources = criteria.into_iter().map(source).collect::<Result<Vec<_>>>()?;
        let campaign = Campaign::watching(model, options, &sources)?;
        let observer = &campaign.observer;
        // The behaviours of an excluded edge are never worked out, so no item is there to match its name.
        if campaign.splits_edges() {
            for (_, edge) in campaign.model().visible_edges() {
                campaign.filter.keeps_lazily(|| vec![edge.name.clone()]);
            }
        }
        if !observer.is_open() {
            campaign.filter.refuse_unmatched(true)?;
            if !options.only.is_empty() && observer.items.foreseen.is_empty() {
                return Err(Error::input(format!(
                    "no item is left by `--only {}`",
                    options.only.join("` and `--only ")
                )));
            }
        }
        Ok(campaign)
    }

    /// Whether some items are behaviours or boundaries of edges.
    fn splits_edges(&self) -> bool {
        let types = self.observer.spots.iter().filter(|spot| spot.accepting).flat_map(|spot| &spot.types);
        let mut domains = types.filter_map(|ty| self.observer.vocabulary.domain_of(ty));
        domains.any(|domain| matches!(domain, Domain::Way(_) | Domain::Boundary))
    }

    /// With these observers in place of the options' criteria.
    pub fn watching(model: Arc<Model>, options: &Options, observers: &[Arc<SourceFile>]) -> Result<Self> {
        let (began, budget) = (Instant::now(), options.budget(options::SEARCH_TIME));
        let plain = prepare::semantics(&model, options, &budget);
        let (behaviours, mut known_paths) = prepare::behaviours(&plain, observers, options, &budget)?;
        let behaviours = Arc::new(behaviours);
        let filter = Filter::hiding(&model.names_in_refinements(), &options.only, &options.exclude);
        let mut observer = Observer::within(&budget, model.clone(), behaviours.clone(), observers, filter.clone())?;
        known_paths.append(&mut observer.known_paths);
        let semantics = plain.recording(observer.detail, behaviours);
        let observer_digests = observers.iter().map(|file| digest::of_observer(file)).collect();
        Ok(Campaign {
            options: options.clone(),
            observer,
            semantics,
            filter,
            observer_digests,
            known_paths,
            preparation: began.elapsed(),
        })
    }

    /// Another observer of the same model, for steps as the campaign's semantics records them.
    fn observer_of(&self, sources: &[Arc<SourceFile>]) -> Result<Observer> {
        Observer::new(self.model().clone(), self.semantics.behaviours.clone(), sources, Filter::default())
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.semantics.model
    }

    /// For a search that ends once it has found every item.
    fn search_settings(&self, budget: &Budget) -> search::Settings<'_> {
        search::Settings {
            threads: self.options.thread_count(),
            budget: budget.clone(),
            stops_when_covered: true,
            progress: self.options.on_progress.as_deref().map(|report| report as _),
        }
    }
}
