//! A search as its callers see it: begun, run in stages, and asked what it has found.

use std::time::Duration;

use super::discrete::DiscreteWorker;
use super::levels::{AnyLevels, Levels};
use super::settings::{Bounds, Ending, Pause, Settings};
use super::space::{Failure, Sighting};
use super::table::NodeId;
use super::timed::TimedWorker;
use super::timing::timed_witnesses;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, Set};
use crate::criteria::follower::Follower;
use crate::criteria::tokens::ItemId;
use crate::criteria::{Bits, Observer};
use crate::semantics::layout::State;
use crate::semantics::precision::Precision;
use crate::semantics::step::Choice;
use crate::semantics::stepper::Stepper;
use crate::semantics::zone_graph::ZoneGraph;
use crate::semantics::{Semantics, story};

struct Found {
    /// `None` for an item that the start of every test covers.
    sighting: Option<Sighting>,
    steps: u32,
}

pub struct Exploration<'a> {
    semantics: &'a Semantics,
    observer: &'a Observer,
    levels: Box<dyn AnyLevels + 'a>,
    budget: Budget,
    /// The items that a real run is known to reach.
    found: OrderedMap<ItemId, Found>,
    /// Items that the zones reach, by a path for which no real times are known.
    unconfirmed: Set<ItemId>,
    pub ending: Ending,
    steps: Precision,
    failed_at: Option<NodeId>,
}

/// A search that is paused at the initial state. The `settled` items are known to be feasible, or not to be.
pub fn begin<'a>(
    semantics: &'a Semantics,
    observer: &'a Observer,
    settings: Settings<'a>,
    settled: &[ItemId],
) -> Result<Exploration<'a>> {
    let first = ZoneGraph::reachability(semantics).first()?;
    let begun = Follower::new(observer, semantics).begin()?;
    let budget = settings.budget.clone();
    let mut levels: Box<dyn AnyLevels> = if semantics.model.is_timed() {
        Box::new(Levels::<TimedWorker>::new(semantics, observer, settings, &first, &begun.tokens))
    } else {
        Box::new(Levels::<DiscreteWorker>::new(semantics, observer, settings, &first, &begun.tokens))
    };

    levels.settle(&mut begun.items.iter().chain(settled).copied());
    let found = begun.items.iter().map(|&item| (item, Found { sighting: None, steps: 0 })).collect();
    let (unconfirmed, ending, steps) = (Set::default(), Ending::Paused(Pause::Held), Precision::Exact);
    Ok(Exploration { semantics, observer, levels, budget, found, unconfirmed, ending, steps, failed_at: None })
}

impl Exploration<'_> {
    /// Goes on, and pauses again once there are more than `most_states`. A model error comes with its trace.
    pub fn run(&mut self, most_states: Option<u64>) -> Result<()> {
        self.run_within(Bounds { held: most_states, ..Bounds::default() })
    }

    /// Like `run`, but pauses at any of the `bounds`.
    pub fn run_within(&mut self, bounds: Bounds) -> Result<()> {
        // A cut drops the rest of its level. A search that went on from there could seem exhaustive, and not be.
        if self.cut().is_some() {
            return Ok(());
        }
        let outcome = self.levels.run(bounds);

        let (visited, edges) = (self.visited_locations(), &self.semantics.model.edges);
        if self.semantics.sampled_edges().any(|edge| visited[edges[edge].source.index()]) {
            self.steps = Precision::Fewer;
        }
        self.failed_at = outcome.as_ref().err().map(|failure| failure.node);
        self.ending = outcome.map_err(|failure| self.with_trace(failure))?;

        let grace = self.budget.with_grace();
        for &(item, sighting, steps) in &self.levels.tally().sightings {
            if self.found.contains_key(&item) || self.unconfirmed.contains(&item) {
                continue;
            }
            if self.is_real(item, sighting, &grace)? {
                self.found.insert(item, Found { sighting: Some(sighting), steps });
            } else {
                self.unconfirmed.insert(item);
            }
        }
        Ok(())
    }

    /// Whether the path to the sighting has real times. False also where there is no time left to tell.
    fn is_real(&self, item: ItemId, sighting: Sighting, budget: &Budget) -> Result<bool> {
        Ok(self.semantics.precision.is_real()
            || budget.cut(0).is_none()
                && ZoneGraph::reachability(self.semantics).has_real_run(&self.path_of(item, sighting)?)?)
    }

    fn path_of(&self, item: ItemId, sighting: Sighting) -> Result<Vec<Choice>> {
        if !self.observer.is_timed_item(item) {
            return self.levels.path(sighting.node, sighting.by_step.then_some(item));
        }
        let (path, items) = (self.levels.path(sighting.node, None)?, [item].into_iter().collect());
        let mut found = timed_witnesses(self.semantics, self.observer, (&path, true), items, &Budget::unlimited())?;
        found.swap_remove(&item).ok_or_else(|| Error::internal("no times take a witness to its item"))
    }

    fn with_trace(&self, failure: Failure) -> Error {
        let title = if self.precision().is_complete() { "a shortest trace" } else { "a trace" };
        match self.levels.path(failure.node, None) {
            Ok(path) => story::with_trace(failure.error, self.semantics, title, &path),
            Err(error) => error,
        }
    }

    /// A shortest path to the state in which the search has met a model error, if it has.
    pub fn path_to_error(&self) -> Option<Vec<Choice>> {
        self.levels.path(self.failed_at?, None).ok()
    }

    /// Stops looking for `items`, so that the tokens which lead only to them can be pruned.
    pub fn settle(&mut self, mut items: impl Iterator<Item = ItemId>) {
        self.levels.settle(&mut items);
    }

    /// Brings its time limit forward.
    pub fn end_sooner(&mut self, by: Duration) {
        self.levels.end_sooner(by);
    }

    pub fn cut(&self) -> Option<Cut> {
        if let Ending::Cut(cut) = self.ending { Some(cut) } else { None }
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.ending, Ending::Paused(_))
    }

    /// Whether it has done so little yet that it would go on even with every item settled.
    pub fn is_small(&self) -> bool {
        self.levels.is_small()
    }

    /// The work so far, if a visit takes so much.
    pub fn work(&self, per_visit: u64) -> u64 {
        self.levels.work(per_visit)
    }

    pub fn states(&self) -> u64 {
        self.levels.states().saturating_sub(self.state_in_setup().is_some().into())
    }

    /// The first state, if it comes before the model's own initial states.
    fn state_in_setup(&self) -> Option<State> {
        Some(self.semantics.initial_state()).filter(|first| self.semantics.is_in_setup(first))
    }

    pub fn transitions(&self) -> u64 {
        let of_setup = self.state_in_setup().and_then(|first| Stepper::new(self.semantics).offered(&first).ok());
        self.levels.tally().counts.transitions.saturating_sub(of_setup.map_or(0, |steps| steps.len() as u64))
    }

    /// The number of states without a step. `None` if steps were sampled, as such a state may then have some.
    pub fn deadlocks(&self) -> Option<u64> {
        self.steps.is_complete().then_some(self.levels.tally().counts.deadlocks)
    }

    pub fn taken_edges(&self) -> Bits {
        self.levels.taken_edges()
    }

    pub fn found_items(&self) -> impl Iterator<Item = ItemId> {
        self.found.keys().copied()
    }

    /// The steps in a shortest path to `item`, hidden ones included; `None` if it was not found.
    pub fn depth(&self, item: ItemId) -> Option<u32> {
        self.found.get(&item).map(|found| found.steps)
    }

    /// A shortest path to an item that was found.
    pub fn witness(&self, item: ItemId) -> Result<Vec<Choice>> {
        self.found[&item].sighting.map_or(Ok(Vec::new()), |sighting| self.path_of(item, sighting))
    }

    /// Whether the search proves that no run reaches `item`.
    pub fn refutes(&self, item: ItemId) -> bool {
        self.is_exhaustive() && !self.found.contains_key(&item) && !self.unconfirmed.contains(&item)
    }

    /// Whether the zones reach an item for which no real run is known.
    pub fn has_unconfirmed_items(&self) -> bool {
        !self.unconfirmed.is_empty()
    }

    pub fn visited_locations(&self) -> Bits {
        let model = &self.semantics.model;
        let mut visited = Bits::repeat(false, model.locations.len());
        for location in self.semantics.locations(&self.semantics.initial_state()) {
            visited.set(location.index(), true);
        }
        for edge in self.taken_edges().iter_ones() {
            visited.set(model.edges[edge].target.index(), true);
        }
        visited
    }

    /// The precision of the steps from the states seen so far: `Fewer` once the search has met a sampled edge. It is
    /// never `More`, because an item counts as found only if a real run reaches it.
    pub fn precision(&self) -> Precision {
        self.steps
    }

    /// Whether every reachable state was seen, and there is no model error.
    pub fn is_exhaustive(&self) -> bool {
        self.ending == Ending::Exhausted && self.steps.is_complete() && self.levels.tally().counts.dismissed_errors == 0
    }

    pub fn stored_states(&self) -> Vec<State> {
        self.levels.stored_states()
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::testing::{cases, coverage, models};

    #[test]
    fn a_search_that_pauses_within_its_levels_finds_what_one_without_pauses_does() {
        for mut random in cases(20) {
            let coverage =
                coverage(&models::model(&mut random, 6), models::criterion(&mut random), &Default::default());
            let found_with = |stride: u64| {
                let settings =
                    Settings { threads: 1, budget: Budget::unlimited(), stops_when_covered: false, progress: None };
                let (mut search, mut visits) =
                    (begin(coverage.semantics(), coverage.observer(), settings, &[]).unwrap(), 0);
                while search.is_paused() {
                    visits += stride;
                    let work = Some(crate::engines::search::Work { most: visits, per_visit: 1 });
                    search.run_within(Bounds { work, ..Bounds::default() }).unwrap();
                }
                let witnesses = Vec::from_iter(search.found_items().map(|item| (item, search.witness(item).unwrap())));
                (search.ending, search.states(), search.transitions(), witnesses)
            };
            assert_eq!(found_with(random.random_range(1..20)), found_with(u64::MAX));
        }
    }
}
