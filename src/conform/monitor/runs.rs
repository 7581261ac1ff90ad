//! The set of runs that explain a test so far. Runs with the same future share one entry, so the set does not grow with
//! the length of the test.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use indexmap::map::Entry;

use super::stamps::Stamps;
use crate::base::{Hasher, OrderedMap};
use crate::criteria::tokens::{ItemId, TokenSet};
use crate::engines::animation::SymbolicStore;
use crate::formats::trace::observation::Window;
use crate::semantics::clocks::Bound;
use crate::semantics::clocks::span::Span;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::layout::State;
use crate::semantics::names::Names;
use crate::semantics::precision::Precision;
use crate::semantics::step::Message;

/// Sorted, without repeats.
pub type Items = smallvec::SmallVec<[ItemId; 4]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Run {
    /// Inside a step, the state and the tokens are already those after the step.
    pub state: State,
    pub tokens: TokenSet,
    /// The outputs of the current step that the trace has not shown yet.
    pub pending: PendingOutputs,
    /// The items that the current step covers once all its outputs have been shown.
    pub promised: Items,
    pub names: Names,
    /// The values that the trace has left unknown.
    pub store: SymbolicStore,
    /// In a model with clocks, their values at the last event.
    pub zone: Zone,
    /// The clocks of those tokens that have some.
    pub stamps: Stamps,
    /// How this entry relates to the real runs of the model. A run that cannot be followed exactly is replaced by an
    /// over-approximation, on which a test can fail, and an under-approximation, on which it can pass.
    pub precision: Precision,
    /// Why `precision` is not exact.
    pub approximation: Option<Approximation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Approximation {
    Unknowns,
    Stopwatch,
    /// Some orders of events with ports were dropped. This has no over-approximation to go with it.
    Order,
    /// The same for orders of calls.
    Calls,
}

impl Run {
    /// `None` if the run is already approximated in the other direction, as it would then be evidence of nothing.
    pub fn approximated(self, further: Precision, cause: Approximation) -> Option<Run> {
        let precision = self.precision.combined(further);
        (precision != Precision::Mixed).then_some(Run { precision, approximation: Some(cause), ..self })
    }

    /// The run with no tokens at all.
    pub fn unobserved(mut self) -> Run {
        self.stamps.drop_rows(&mut self.zone);
        Run { tokens: TokenSet::default(), stamps: Stamps::default(), ..self }
    }

    pub fn has_pending_output(&self) -> bool {
        !self.pending.is_empty()
    }

    /// `items`, with those that an abstract step has promised if the run is still within its outputs.
    pub fn promising(&self, mut items: Items) -> Items {
        unite(&mut items, &self.promised);
        items
    }

    /// The latest time in its test that the run can be at, in ticks.
    pub fn latest(&self) -> i64 {
        self.zone.get(self.stamps.test_row(&self.zone), 0).value()
    }

    /// The times in its test that the run can be at.
    pub fn span(&self) -> Span {
        Span::of(&self.zone, self.stamps.test_row(&self.zone))
    }

    /// Keeps the times from `ticks` on, and tells whether any are left.
    pub fn keep_from(&mut self, ticks: i64) -> bool {
        self.zone.constrain(0, self.stamps.test_row(&self.zone), Bound::at_most(-ticks))
    }

    /// Keeps the times up to `ticks`, and tells whether any are left.
    pub fn keep_until(&mut self, ticks: i64) -> bool {
        self.zone.constrain(self.stamps.test_row(&self.zone), 0, Bound::at_most(ticks))
    }
}

/// The items that the runs of one entry have covered, beyond those that all runs of the test have.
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

    /// The gains of these runs when they go on in ways that gain `more`.
    pub fn then(&self, more: &Gains) -> Gains {
        let mut gains = self.clone();
        unite(&mut gains.by_all, &more.by_all);
        unite(&mut gains.by_some, &more.by_some);
        gains
    }

    pub fn retain(&mut self, is_kept: impl Fn(&ItemId) -> bool) {
        self.by_all.retain(|item| is_kept(item));
        self.by_some.retain(|item| is_kept(item));
    }

    /// Whether merging `other` in would change nothing.
    pub fn includes(&self, other: &Gains) -> bool {
        let is_subset = |part: &Items, whole: &Items| part.iter().all(|item| whole.binary_search(item).is_ok());
        is_subset(&self.by_all, &other.by_all) && is_subset(&other.by_some, &self.by_some)
    }

    /// Merges in the gains of other runs with the same future, and tells whether that changed anything.
    pub(super) fn merge(&mut self, other: &Gains) -> bool {
        let before = (self.by_all.len(), self.by_some.len());
        self.by_all.retain(|item| other.by_all.binary_search(item).is_ok());
        unite(&mut self.by_some, &other.by_some);
        before != (self.by_all.len(), self.by_some.len())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Runs(pub OrderedMap<Run, Gains>);

impl Hash for Runs {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        for entry in &self.0 {
            entry.hash(hasher);
        }
    }
}

impl Runs {
    pub fn single(run: Run, gains: Gains) -> Self {
        Runs(OrderedMap::from_iter([(run, gains)]))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Run> {
        self.0.keys()
    }

    /// Each run as a set of its own.
    pub fn each_alone(&self) -> impl Iterator<Item = Runs> {
        self.0.iter().map(|(run, gains)| Runs::single(run.clone(), gains.clone()))
    }

    /// Equal sets have equal hashes only once they are sorted.
    pub fn sort(&mut self) {
        self.0.sort_unstable_keys();
    }

    /// Adds a run. Gives its entry's position, if that is new or has changed.
    pub fn add(&mut self, run: Run, gains: Gains) -> Option<usize> {
        match self.0.entry(run) {
            Entry::Occupied(mut known) => known.get_mut().merge(&gains).then_some(known.index()),
            Entry::Vacant(new) => Some(new.insert_entry(gains).index()),
        }
    }

    /// Adds all of `others`, and tells whether that changed anything.
    pub fn add_all(&mut self, others: Runs) -> bool {
        let mut has_changed = false;
        for (run, gains) in others.0 {
            has_changed |= self.add(run, gains).is_some();
        }
        has_changed
    }

    /// The items that some run has covered.
    pub fn possible(&self) -> impl Iterator<Item = ItemId> {
        let real = self.0.iter().filter(|(run, _)| run.precision.is_real());
        real.flat_map(|(_, gains)| gains.by_some.iter().copied())
    }

    /// Removes and gives the items that stay possible whichever entries go on. Left in, they would grow with the test.
    pub fn take_lasting(&mut self) -> Items {
        let mut lasting = self.0.values().next().map(|gains| gains.by_some.clone()).unwrap_or_default();
        lasting.retain(|item| self.0.values().all(|gains| gains.by_some.binary_search(item).is_ok()));
        self.0.values_mut().for_each(|gains| gains.by_some.retain(|item| lasting.binary_search(item).is_err()));
        lasting
    }

    /// If there are runs but none is known to be real, gives the cause. The test then cannot pass.
    pub fn why_not_real(&self) -> Option<Approximation> {
        self.iter().all(|run| !run.precision.is_real()).then(|| self.iter().next()?.approximation)?
    }

    /// If runs that explain the test may be missing, gives the cause. The test then cannot fail.
    pub fn why_incomplete(&self) -> Option<Approximation> {
        let is_lacking = !self.is_empty() && self.iter().all(|run| !run.precision.is_complete());
        let has_calls = || self.iter().any(|run| run.approximation == Some(Approximation::Calls));
        is_lacking.then(|| if has_calls() { Approximation::Calls } else { Approximation::Order })
    }

    pub fn all_have_pending_output(&self) -> bool {
        self.iter().all(Run::has_pending_output)
    }

    /// The part of the runs whose time is within `window`, or all of them if there is none.
    pub fn within(self, window: Option<Window>) -> Runs {
        let Some(window) = window else { return self };
        let mut narrowed = Runs::default();
        for (mut run, gains) in self.0 {
            if run.keep_from(window.earliest()) && run.keep_until(window.latest()) {
                narrowed.add(run, gains);
            }
        }
        narrowed
    }

    /// The runs with no tokens at all, for a question about the model alone.
    pub fn unobserved(&self) -> Runs {
        Runs(self.iter().map(|run| (run.clone().unobserved(), Gains::default())).collect())
    }

    /// The latest time that any run can be at, in ticks.
    pub fn latest(&self) -> Option<i64> {
        self.iter().map(Run::latest).max()
    }
}

/// Removes and gives the items that all runs of all `sets` have covered. Gives none if runs may be missing.
pub fn take_certain<'a>(sets: impl IntoIterator<Item = &'a mut Runs>) -> Items {
    let (mut all, mut is_complete): (Vec<&mut Gains>, bool) = (Vec::new(), false);
    for (run, gains) in sets.into_iter().flat_map(|runs| &mut runs.0) {
        is_complete |= run.precision.is_complete();
        all.push(gains);
    }
    if !is_complete {
        return Items::new();
    }
    let certain = common_items(all.iter().map(|gains| &**gains));
    all.iter_mut().for_each(|gains| gains.retain(|item| certain.binary_search(item).is_err()));
    certain
}

/// The items that all runs of `all` have covered.
pub fn common_items<'a>(mut all: impl Iterator<Item = &'a Gains>) -> Items {
    let mut common = all.next().map(|gains| gains.by_all.clone()).unwrap_or_default();
    all.for_each(|gains| common.retain(|item| gains.by_all.binary_search(item).is_ok()));
    common
}

/// The messages of a step that the trace has not shown yet, as a stack with the next one last.
///
/// A step may have very many, and there is a run for each point between two of them. Those runs share one list, so that
/// copying, hashing and comparing them takes constant time.
#[derive(Clone, Debug, Default)]
pub struct PendingOutputs {
    /// Each message, with a hash of the list up to and including it. `None` once nothing is pending.
    list: Option<Arc<[(Message, u64)]>>,
    /// How many of them are still pending.
    count: usize,
}

impl PendingOutputs {
    pub fn new(last_first: impl ExactSizeIterator<Item = Message>) -> Self {
        let (count, mut hash) = (last_first.len(), 0);
        let hashed = last_first.map(|message| {
            hash = Hasher::default().hash_one((hash, &message));
            (message, hash)
        });
        PendingOutputs { list: (count > 0).then(|| hashed.collect()), count }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn last(&self) -> Option<&Message> {
        self.entries().last().map(|(message, _)| message)
    }

    pub fn pop(&mut self) -> Option<Message> {
        let message = self.last()?.clone();
        self.count -= 1;
        if self.is_empty() {
            self.list = None;
        }
        Some(message)
    }

    fn entries(&self) -> &[(Message, u64)] {
        self.list.as_ref().map_or(&[], |list| &list[..self.count])
    }

    fn digest(&self) -> u64 {
        self.entries().last().map_or(0, |&(_, hash)| hash)
    }
}

impl Hash for PendingOutputs {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        (self.count, self.digest()).hash(hasher);
    }
}

impl Ord for PendingOutputs {
    fn cmp(&self, other: &Self) -> Ordering {
        let (ours, theirs) = (self.entries(), other.entries());
        let is_one_list = ours.as_ptr() == theirs.as_ptr();
        if is_one_list { self.count.cmp(&other.count) } else { ours.cmp(theirs) }
    }
}

impl PartialOrd for PendingOutputs {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for PendingOutputs {
    fn eq(&self, other: &Self) -> bool {
        self.count == other.count && self.digest() == other.digest() && self.cmp(other).is_eq()
    }
}

impl Eq for PendingOutputs {}
