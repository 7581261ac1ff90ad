//! The parts of a model as its author knows them: its processes, or the models of GraphWalker's files.

use std::sync::Arc;

use index_vec::IndexVec;

use crate::base::{OrderedMap, OrderedSet};
use crate::formats::Loaded;
use crate::model::{Location, LocationId};

pub struct Parts {
    pub all: Vec<Part>,
    /// A position in `all`.
    pub of_location: IndexVec<LocationId, usize>,
}

pub struct Part {
    /// Empty for a process at the top level of its file.
    pub name: String,
    pub locations: Vec<LocationId>,
}

impl Parts {
    pub fn of(Loaded { model, provenance }: &Loaded) -> Parts {
        let is_graphwalker = provenance.is_graphwalker();
        let name = |location: &Location| match provenance.sketch.owners.get(&location.span.key()) {
            Some(owner) if is_graphwalker => owner,
            _ => &model.processes[location.process].name,
        };
        let (mut names, mut all) = (OrderedSet::default(), Vec::new());
        let mut of_location = IndexVec::new();
        for (id, location) in model.locations.iter_enumerated() {
            let (part, is_new) = names.insert_full(name(location));
            all.extend(is_new.then(|| Part { name: name(location).clone(), locations: Vec::new() }));
            all[part].locations.push(id);
            of_location.push(part);
        }
        Parts { all, of_location }
    }

    /// The parts that are drawn as one: the instances of each template. A process that obscov has added is in no group.
    pub fn groups(&self, Loaded { model, provenance }: &Loaded) -> Vec<Vec<usize>> {
        let mut groups: OrderedMap<_, Vec<usize>> = OrderedMap::default();
        for (position, part) in self.all.iter().enumerate() {
            let Some(syntax) = model.syntax.get(model.locations[part.locations[0]].process) else { continue };
            let graphwalker_model = provenance.is_graphwalker().then_some(position);
            groups.entry((Arc::as_ptr(&syntax.template), graphwalker_model)).or_default().push(position);
        }
        groups.into_values().collect()
    }
}

impl Part {
    /// The name of one of its locations or edges, without the part's.
    pub fn own_name<'a>(&self, name: &'a str) -> &'a str {
        name.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name)
    }
}
