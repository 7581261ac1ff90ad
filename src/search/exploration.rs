//! A search as its callers see it: begun, run in stages, and asked what it has found.

use super::discrete::DiscreteWorker;
use super::levels::{Levels, Search};
use super::settings::{Bounds, Ending, Settings};
use super::space::{Failure, Sighting};
use super::timed::TimedWorker;
use crate::base::OrderedMap;
use crate::base::error::{Error, Result};
use crate::base::stop::Cut;
use crate::observer::follower::Follower;
use crate::observer::tokens::ItemId;
use crate::observer::{Bits, Observer};
use crate::semantics::clocks::stay::Purpose;
use crate::semantics::layout::State;
use crate::semantics::step::Choice;
use crate::semantics::walker::Walker;
use crate::semantics::{Semantics, story};

struct Found {
    /// `None` for an item of the step that begins every test.
    sighting: Option<Sighting>,
    steps: u32,
}

pub struct Exploration<'a> {
    semantics: &'a Semantics,
    levels: Box<dyn Search + 'a>,
    found: OrderedMap<ItemId, Found>,
    pub ending: Ending,
    was_sampled: bool,
}

/// A search that is paused at the initial state. The `settled` items are known to be feasible, or not to be.
pub fn begin<'a>(
    semantics: &'a Semantics,
    observer: &'a Observer,
    settings: Settings<'a>,
    settled: &[ItemId],
) -> Result<Exploration<'a>> {
    let first = Walker::new(semantics, Purpose::Reaching).first()?;
    let begun = Follower::new(observer, semantics).begin()?;
    let mut levels: Box<dyn Search> = if semantics.model.is_timed() {
        Box::new(Levels::<TimedWorker>::new(semantics, observer, settings, &first, &begun.tokens))
    } else {
        Box::new(Levels::<DiscreteWorker>::new(semantics, observer, settings, &first, &begun.tokens))
    };

    levels.settle(&mut begun.items.iter().chain(settled).copied());
    let found = begun.items.iter().map(|&item| (item, Found { sighting: None, steps: 0 })).collect();
    Ok(Exploration { semantics, levels, found, ending: Ending::Paused, was_sampled: false })
}

impl Exploration<'_> {
    /// Goes on, and pauses again once there are more than `most_states`. A model error comes with its trace.
    pub fn run(&mut self, most_states: Option<u64>) -> Result<()> {
        self.run_within(Bounds { held: most_states, expected: None })
    }

    /// The same, but it also pauses before a level that is expected to bring the states past `bounds.expected`.
    pub fn run_within(&mut self, bounds: Bounds) -> Result<()> {
        // A cut drops the rest of its level. A search that went on from there could seem exhaustive, and not be.
        if self.cut().is_some() {
            return Ok(());
        }
        let outcome = self.levels.run(bounds);

        let (visited, edges) = (self.visited_locations(), &self.semantics.model.edges);
        self.was_sampled = self.semantics.sampled_edges().any(|edge| visited[edges[edge].source.index()]);
        self.ending = outcome.map_err(|failure| self.with_trace(failure))?;

        for &(sighting, depth) in &self.levels.tally().sightings {
            let steps = depth + u32::from(sighting.by_step);
            self.found.entry(sighting.item).or_insert(Found { sighting: Some(sighting), steps });
        }
        Ok(())
    }

    fn with_trace(&self, failure: Failure) -> Error {
        let title = if self.was_sampled { "a trace" } else { "a shortest trace" };
        match self.levels.path_to(failure.node) {
            Ok(path) => story::with_trace(failure.error, self.semantics, title, &path),
            Err(error) => error,
        }
    }

    /// These items need no more searching.
    pub fn settle(&mut self, mut items: impl Iterator<Item = ItemId>) {
        self.levels.settle(&mut items);
    }

    pub fn cut(&self) -> Option<Cut> {
        if let Ending::Cut(cut) = self.ending { Some(cut) } else { None }
    }

    pub fn states(&self) -> u64 {
        self.levels.states()
    }

    pub fn transitions(&self) -> u64 {
        self.levels.tally().transitions
    }

    pub fn deadlocks(&self) -> u64 {
        self.levels.tally().deadlocks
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
        match self.found[&item].sighting {
            None => Ok(Vec::new()),
            Some(sighting) if sighting.by_step => self.levels.path_covering(sighting.node, item),
            Some(sighting) => self.levels.path_to(sighting.node),
        }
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

    /// Whether the search met an edge that it tried on only some of its values.
    pub fn was_sampled(&self) -> bool {
        self.was_sampled
    }

    /// Whether every reachable state was seen, so that what was not found is infeasible, and there is no model error.
    pub fn is_exhaustive(&self) -> bool {
        self.ending == Ending::Exhausted && !self.was_sampled && !self.levels.has_dismissed_an_error()
    }

    pub fn stored_states(&self) -> Vec<State> {
        self.levels.stored_states()
    }
}
