//! What must be worked out about a model before its observers can be read: sample values, behaviours and extremes.

use std::sync::Arc;

use super::options::{Engine, Options};
use crate::base::error::Result;
use crate::base::source::SourceFile;
use crate::base::stop::Budget;
use crate::base::toml_file::TomlFile;
use crate::base::{OrderedSet, limits};
use crate::criteria::Observer;
use crate::criteria::document::Document;
use crate::criteria::facts::Domain;
use crate::criteria::filter::Filter;
use crate::criteria::replay::Path;
use crate::engines::sat::{enabling, paths};
use crate::engines::symbolic::boundary;
use crate::model::behaviours::{Behaviours, Split};
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;
use crate::semantics::offers::{self, Offers};

/// One whose steps record nothing for observers.
pub fn semantics(model: &Arc<Model>, options: &Options, budget: &Budget) -> Semantics {
    let offers = offers(model, options, budget);
    let mut semantics = Semantics::new(model.clone(), Detail::default(), Arc::default(), offers);
    semantics.find_enabling = enabling::representatives;
    semantics
}

fn offers(model: &Arc<Model>, options: &Options, budget: &Budget) -> Offers {
    if options.engine == Engine::Explicit {
        return offers::offers(model, limits::ENUMERATED_VALUES, |edge| offers::near_constants(model, edge));
    }
    offers::offers(model, limits::NARROW_VALUATIONS, |edge| {
        let values = paths::boundary_values(model, edge, budget);
        if values.is_empty() { offers::near_constants(model, edge) } else { values }
    })
}

/// The behaviours that `observers` ask about, and paths to their extremes.
pub fn behaviours(
    plain: &Semantics,
    observers: &[Arc<SourceFile>],
    options: &Options,
    budget: &Budget,
) -> Result<(Behaviours, Vec<Path>)> {
    let model = &plain.model;
    let mut domains = Vec::new();
    for source in observers {
        domains.extend(TomlFile(source.clone()).parse::<Document>()?.domains());
    }
    let split = |domain: &Domain| match domain {
        Domain::Way(split) => Some(*split),
        Domain::Boundary => Some(Split::Paths),
        _ => None,
    };
    let splits = Vec::from_iter(domains.iter().filter_map(split).collect::<OrderedSet<Split>>());
    if splits.is_empty() {
        return Ok(Default::default());
    }
    let excluded = Filter::new(&[], &options.exclude);
    let edges: Vec<EdgeId> = model
        .visible_edges()
        .filter(|(_, edge)| excluded.keeps(std::slice::from_ref(&edge.name)))
        .map(|(id, _)| id)
        .collect();
    let mut found = paths::behaviours(model, &edges, &splits, budget)?;
    if !domains.contains(&Domain::Boundary) {
        return Ok((found, Vec::new()));
    }
    let shared = Arc::new(found.clone());
    let semantics = plain.recording(Detail::default(), shared.clone());
    let observer = Observer::new(model.clone(), shared, &[], Filter::default())?;
    let boundaries = boundary::find(&semantics, &observer, options.engine != Engine::Explicit, &budget.part(2))?;
    found.extremes = boundaries.extremes;
    Ok((found, boundaries.paths))
}
