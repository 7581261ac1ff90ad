//! A model and its criteria, prepared for the engines.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::{OrderedSet, limits};
use crate::criteria::definition::Definition;
use crate::criteria::facts::Domain;
use crate::criteria::filter::Filter;
use crate::criteria::replay::Path;
use crate::criteria::scenario::Unfold;
use crate::criteria::{Observer, built_in};
use crate::engines::animation::scenario;
use crate::engines::faults::Faults;
use crate::engines::sat::{enabling, paths};
use crate::engines::search::Progress;
use crate::engines::symbolic::boundary;
use crate::formats::Loaded;
use crate::formats::provenance::Provenance;
use crate::model::behaviours::{Behaviours, Split};
use crate::model::{EdgeId, Model, moments, passes};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;
use crate::semantics::offers::{self, Offers};

/// What settles which items are feasible.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// The search, and the solver for what that leaves.
    #[default]
    Auto,
    /// The search alone. It samples an edge that has over 2^24 valuations, and then proves nothing.
    Explicit,
    /// The solver alone.
    Symbolic,
}

/// How the engines are to work.
#[derive(Clone)]
pub struct Settings {
    pub engine: Engine,
    pub threads: usize,
    pub seed: u64,
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// A model's steps, and the observer whose items are to be settled.
pub struct Problem {
    pub semantics: Semantics,
    pub observer: Arc<Observer>,
    /// Present if a criterion asks for them.
    pub faults: Option<Arc<Faults>>,
    pub provenance: Arc<Provenance>,
    pub settings: Settings,
    /// Paths that turned up while the items were being listed. They may be witnesses of some.
    pub(super) known_paths: Vec<Path>,
    unsampled: OnceLock<Semantics>,
}

impl Problem {
    /// Joins the `observers` into one, with the items that `filter` keeps. Edges whose names match a pattern of
    /// `excluded` are not split into behaviours.
    pub fn new(
        loaded @ Loaded { model, provenance }: &Loaded,
        observers: &[Definition],
        filter: Filter,
        excluded: &[String],
        settings: Settings,
        budget: &Budget,
    ) -> Result<Self> {
        let asks_queries = observers.iter().any(|observer| observer.domains().contains(&Domain::Query));
        let may_wait = asks_queries && model.has_timed_query();
        let model = &if may_wait { passes::with_wait_edge(Model::clone(model)).into() } else { Arc::clone(model) };
        let offers = offers(model, settings.engine, budget);
        let mut plain = Semantics::new(model.clone(), Detail::default(), Arc::default(), offers);
        plain.find_enabling = enabling::representatives;

        let (behaviours, mut known_paths) = behaviours(&plain, observers, excluded, settings.engine, budget)?;
        let behaviours = Arc::new(behaviours);
        let unfold: Unfold = &mut |scenario| scenario::unfold(scenario, budget, &mut known_paths);
        let faults = faults(loaded, observers, &filter, budget)?;
        let mut observer = Observer::compile(model.clone(), behaviours.clone(), observers, filter, unfold)?;
        observer.list_faults(faults.as_ref().map_or(0, |faults| faults.list.len()));
        let semantics = plain.recording(observer.detail, behaviours);
        Ok(Problem {
            semantics: if observer.is_timed() { semantics.observing(&observer.observed_clocks()) } else { semantics },
            observer: observer.into(),
            faults,
            provenance: provenance.clone(),
            settings,
            known_paths,
            unsampled: OnceLock::new(),
        })
    }

    /// The same items under other semantics of the same model, such as those after a preamble.
    pub fn with_semantics(&self, semantics: Semantics) -> Problem {
        Problem {
            semantics,
            observer: self.observer.clone(),
            faults: self.faults.clone(),
            provenance: self.provenance.clone(),
            settings: self.settings.clone(),
            known_paths: self.known_paths.clone(),
            unsampled: OnceLock::new(),
        }
    }

    /// The same model, with its edges and locations as the items.
    pub(super) fn for_elements(&self, budget: &Budget) -> Result<Problem> {
        let criteria =
            [Definition::parse(built_in::source("edges")?)?, Definition::parse(built_in::source("locations")?)?];
        let unfold: Unfold = &mut |scenario| scenario::unfold(scenario, budget, &mut Vec::new());
        let behaviours = self.semantics.behaviours.clone();
        let observer =
            Observer::compile(self.model().clone(), behaviours.clone(), &criteria, Filter::default(), unfold)?;
        let semantics = self.semantics.recording(observer.detail, behaviours);
        Ok(Problem {
            observer: observer.into(),
            faults: None,
            known_paths: Vec::new(),
            ..self.with_semantics(semantics)
        })
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.semantics.model
    }

    /// The semantics in which each edge is tried with every value of every argument, however many there are.
    pub(super) fn unsampled(&self) -> &Semantics {
        self.unsampled.get_or_init(|| self.semantics.offering(offers::offers(self.model(), u64::MAX, |_| Vec::new())))
    }
}

fn faults(loaded: &Loaded, observers: &[Definition], filter: &Filter, budget: &Budget) -> Result<Option<Arc<Faults>>> {
    let keeps = |owner: &str, name: &str| filter.keeps_lazily(|| vec![owner.to_owned(), name.to_owned()]);
    match observers.iter().filter(|observer| observer.has_faults()).count() {
        0 => Ok(None),
        // A short time limit is meant for the search, and must not keep the items from being listed.
        1 => Ok(Some(Faults::new(loaded, &keeps, &budget.lasting(Duration::MAX))?.into())),
        _ => Err(Error::usage("only one criterion can have `faults = true`")),
    }
}

/// The values that a search tries on each edge: all of them where they are few enough, and otherwise samples.
fn offers(model: &Arc<Model>, engine: Engine, budget: &Budget) -> Offers {
    if engine == Engine::Explicit {
        return offers::offers(model, limits::ENUMERATED_VALUES, |edge| offers::near_constants(model, edge));
    }
    offers::offers(model, limits::NARROW_VALUATIONS, |edge| {
        let values = paths::boundary_values(model, edge, budget);
        if values.is_empty() { offers::near_constants(model, edge) } else { values }
    })
}

/// Splits the edges into the behaviours that `observers` ask about, and finds paths to their boundary values.
fn behaviours(
    plain: &Semantics,
    observers: &[Definition],
    excluded: &[String],
    engine: Engine,
    budget: &Budget,
) -> Result<(Behaviours, Vec<Path>)> {
    let model = &plain.model;
    let domains: Vec<Domain> = observers.iter().flat_map(Definition::domains).collect();
    let splits = Vec::from_iter(domains.iter().filter_map(|domain| domain.split()).collect::<OrderedSet<Split>>());
    if splits.is_empty() {
        return Ok(Default::default());
    }
    let excluded = Filter::new(&[], excluded);
    let edges: Vec<EdgeId> = model
        .visible_edges()
        .filter(|(_, edge)| excluded.keeps(std::slice::from_ref(&edge.name)))
        .map(|(id, _)| id)
        .collect();
    if !domains.contains(&Domain::Boundary) {
        return Ok((paths::behaviours(model, &edges, &splits, budget)?, Vec::new()));
    }
    let mut found = paths::with_measures(model, &edges, &splits, budget)?;
    let semantics = plain.recording(Detail::default(), Arc::new(found.clone()));
    let boundaries = boundary::find(&semantics, engine != Engine::Explicit, &budget.part(2))?;
    (found.extremes, found.moments) = (boundaries.extremes, moments::of_edges(model, &edges));
    Ok((found, boundaries.paths))
}
