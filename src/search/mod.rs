//! Explores model × observer to find which items are feasible, and a shortest path to each.

mod discrete;
mod levels;
mod space;
mod table;
mod witness;

use self::discrete::{DiscreteShard, DiscreteWorker, Format};
use self::levels::Levels;
use self::space::{Outbox, Shard, Sighting, Worker};
use self::table::{NodeId, SHARDS};
use self::witness::Retracer;
use crate::base::OrderedMap;
use crate::base::error::Result;
use crate::base::stop::{Allowance, Cut};
use crate::model::LocationId;
use crate::observer::follower::Follower;
use crate::observer::tokens::ItemId;
use crate::observer::{Bits, Observer};
use crate::semantics::Semantics;
use crate::semantics::layout::State;
use crate::semantics::step::Choice;
use crate::semantics::stepper::Stepper;
use crate::semantics::story;

/// How far a search has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The states seen.
    pub states: u64,
    /// The items found.
    pub covered: usize,
    /// The items that the model's text allows.
    pub items: usize,
}

pub struct Settings<'a> {
    pub threads: usize,
    pub allowance: Allowance,
    pub stops_when_covered: bool,
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// No step that the search tries leads anywhere new.
    Exhausted,
    AllCovered,
    Paused,
    Cut(Cut),
}

struct Found {
    /// `None` for an item of the step that begins every test.
    sighting: Option<Sighting>,
    steps: u32,
}

pub struct Exploration<'a> {
    semantics: &'a Semantics,
    observer: &'a Observer,
    levels: Levels<'a, DiscreteWorker<'a>>,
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
    Stepper::new(semantics).check_initial_state()?;
    let begun = Follower::new(observer, semantics).begin()?;
    let format = Format::new(semantics, observer);
    let mut first = Outbox::default();
    for &tokens in begun.tokens.blocks() {
        format.post(&mut first, &semantics.initial_state(), tokens, NodeId::NONE);
    }
    let mut shards: Vec<DiscreteShard> = (0..SHARDS).map(|_| DiscreteShard::new(format)).collect();
    shards.iter_mut().zip(&first.records).for_each(|(shard, records)| shard.insert(records));

    // Tokens that turn up are numbered in the order in which they do, which only one thread keeps the same.
    let threads = if observer.is_open() { 1 } else { settings.threads };
    let workers = (0..threads).map(|_| DiscreteWorker::new(semantics, observer)).collect();
    let mut levels = Levels::new(observer, settings, workers, shards);
    levels.settle(begun.items.iter().chain(settled).copied());
    let found = begun.items.iter().map(|&item| (item, Found { sighting: None, steps: 0 })).collect();
    Ok(Exploration { semantics, observer, levels, found, ending: Ending::Paused, was_sampled: false })
}

impl Exploration<'_> {
    /// Goes on, and pauses again once there are more than `most_states`. A model error comes with its trace.
    pub fn run(&mut self, most_states: Option<u64>) -> Result<()> {
        let outcome = self.levels.run(most_states);
        let (visited, model) = (self.visited_locations(), &self.semantics.model);
        self.was_sampled = self.semantics.sampled_edges().any(|edge| visited[model.edges[edge].source.index()]);
        self.ending = match outcome {
            Ok(ending) => ending,
            Err((node, error)) => {
                let path = Retracer::new(&self.levels.shards, self.semantics, self.observer).path_to(node)?;
                return Err(story::with_trace(
                    error,
                    self.semantics,
                    if self.was_sampled { "a trace" } else { "a shortest trace" },
                    &path,
                ));
            }
        };
        for &(sighting, depth) in &self.levels.sightings {
            self.found
                .entry(sighting.item)
                .or_insert(Found { sighting: Some(sighting), steps: depth + u32::from(sighting.by_step) });
        }
        Ok(())
    }

    /// These items need no more searching.
    pub fn settle(&mut self, items: impl Iterator<Item = ItemId>) {
        self.levels.settle(items);
    }

    pub fn cut(&self) -> Option<Cut> {
        if let Ending::Cut(cut) = self.ending { Some(cut) } else { None }
    }

    pub fn states(&self) -> u64 {
        self.levels.states()
    }

    pub fn transitions(&self) -> u64 {
        self.levels.transitions
    }

    pub fn deadlocks(&self) -> u64 {
        self.levels.deadlocks
    }

    pub fn taken_edges(&self) -> Bits {
        let mut taken = Bits::repeat(false, self.semantics.model.edges.len());
        self.levels.workers.iter().for_each(|worker| worker.mark_taken_edges(&mut taken));
        taken
    }

    pub fn found_items(&self) -> impl Iterator<Item = ItemId> {
        self.found.keys().copied()
    }

    /// The steps in a shortest path to `item`, hidden ones included; `None` if it was not found.
    pub fn depth(&self, item: ItemId) -> Option<u32> {
        self.found.get(&item).map(|found| found.steps)
    }

    /// Gives a shortest path to any item that was found.
    pub fn witnesses(&self) -> impl FnMut(ItemId) -> Result<Vec<Choice>> {
        let mut retracer = Retracer::new(&self.levels.shards, self.semantics, self.observer);
        move |item| self.found[&item].sighting.map_or(Ok(Vec::new()), |sighting| retracer.covering(sighting))
    }

    pub fn visited_locations(&self) -> Bits {
        let model = &self.semantics.model;
        let mut visited = Bits::repeat(false, model.locations.len());
        let (taken, start) = (self.taken_edges(), self.semantics.initial_state());
        let entered = taken.iter_ones().map(|edge| model.edges[edge].target);
        entered
            .chain(self.semantics.locations(&start))
            .for_each(|location: LocationId| visited.set(location.index(), true));
        visited
    }

    /// Whether the search met an edge that it tried on only some of its values.
    pub fn was_sampled(&self) -> bool {
        self.was_sampled
    }

    /// Whether every reachable state was seen, so that what was not found is infeasible.
    pub fn is_exhaustive(&self) -> bool {
        self.ending == Ending::Exhausted && !self.was_sampled()
    }

    pub fn stored_states(&self) -> impl Iterator<Item = State> {
        let nodes = self.levels.shards.iter().flat_map(|shard| (0..shard.node_count()).map(|index| shard.node(index)));
        nodes.filter(|&(_, block)| block == 0).map(|(state, _)| state.into())
    }
}
