//! The set of runs that explain a test so far. Runs with the same future are one entry, so the set does not grow with
//! the length of the test.

use indexmap::map::Entry;

use super::names::Names;
use crate::animation::Store;
use crate::base::OrderedMap;
use crate::observer::tokens::{ItemId, TokenSet};
use crate::semantics::clocks::zone::Zone;
use crate::semantics::layout::State;
use crate::semantics::step::Message;

/// Sorted, without repeats.
pub type Items = smallvec::SmallVec<[ItemId; 4]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Run {
    /// Inside a step, these are already those after it.
    pub state: State,
    pub tokens: TokenSet,
    /// The outputs of the step under way that the trace has yet to show, the next one last.
    pub owed: Vec<Message>,
    /// What that step covers once it is complete.
    pub promised: Items,
    pub names: Names,
    /// The values that the trace has left unknown.
    pub store: Store,
    /// In a model with clocks, their values at the last event.
    pub zone: Zone,
}

/// What the runs behind one entry have covered, beyond what all runs of the test have.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gains {
    pub by_all: Items,
    pub by_some: Items,
}

fn unite(ours: &mut Items, theirs: &[ItemId]) {
    for item in theirs {
        if let Err(position) = ours.binary_search(item) {
            ours.insert(position, *item);
        }
    }
}

impl Gains {
    pub fn with(&self, items: &[ItemId]) -> Gains {
        let mut gains = self.clone();
        unite(&mut gains.by_all, items);
        unite(&mut gains.by_some, items);
        gains
    }

    /// Takes in other runs with the same future, and tells whether that changed anything.
    fn merge(&mut self, other: &Gains) -> bool {
        let before = (self.by_all.len(), self.by_some.len());
        self.by_all.retain(|item| other.by_all.binary_search(item).is_ok());
        unite(&mut self.by_some, &other.by_some);
        before != (self.by_all.len(), self.by_some.len())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Runs(pub OrderedMap<Run, Gains>);

impl std::hash::Hash for Runs {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.0.iter().for_each(|entry| entry.hash(hasher));
    }
}

impl Runs {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entry's position, if it is new or has changed.
    pub fn add(&mut self, run: Run, gains: Gains) -> Option<usize> {
        match self.0.entry(run) {
            Entry::Occupied(mut known) => known.get_mut().merge(&gains).then_some(known.index()),
            Entry::Vacant(new) => Some(new.insert_entry(gains).index()),
        }
    }

    /// Whether anything changed.
    pub fn add_all(&mut self, others: Runs) -> bool {
        others.0.into_iter().fold(false, |changed, (run, gains)| self.add(run, gains).is_some() | changed)
    }

    /// The items that some run has covered.
    pub fn possible(&self) -> impl Iterator<Item = ItemId> {
        self.0.values().flat_map(|gains| gains.by_some.iter().copied())
    }

    pub fn all_owe_output(&self) -> bool {
        self.0.keys().all(|run| !run.owed.is_empty())
    }
}

/// Takes out of `sets` the items that all their runs have covered.
pub fn take_certain<'a>(sets: impl IntoIterator<Item = &'a mut Runs>) -> Items {
    let mut all: Vec<&mut Gains> = sets.into_iter().flat_map(|runs| runs.0.values_mut()).collect();
    let mut certain = all.first().map(|gains| gains.by_all.clone()).unwrap_or_default();
    certain.retain(|item| all.iter().all(|gains| gains.by_all.binary_search(item).is_ok()));
    for gains in &mut all {
        gains.by_all.retain(|item| certain.binary_search(item).is_err());
        gains.by_some.retain(|item| certain.binary_search(item).is_err());
    }
    certain
}
