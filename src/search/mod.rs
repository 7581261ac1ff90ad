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
use crate::semantics::expander::MovePlan;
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
    /// Pause between levels once there are more states than this.
    pub most_states: Option<u64>,
    /// Items that are known to be feasible, or not to be.
    pub settled: &'a [ItemId],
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
    shards: Vec<DiscreteShard>,
    found: OrderedMap<ItemId, Found>,
    pub ending: Ending,
    pub states: u64,
    pub transitions: u64,
    pub deadlocks: u64,
    pub taken_edges: Bits,
}

/// A model error comes with a shortest trace.
pub fn explore<'a>(semantics: &'a Semantics, observer: &'a Observer, settings: &Settings) -> Result<Exploration<'a>> {
    Stepper::new(semantics).check_initial_state()?;
    let begun = Follower::new(observer, semantics).begin()?;
    let format = Format::new(semantics, observer);
    let mut first = Outbox::default();
    for &tokens in begun.tokens.blocks() {
        format.post(&mut first, &semantics.initial_state(), tokens, NodeId::NONE);
    }
    let mut shards: Vec<DiscreteShard> = (0..SHARDS).map(|_| DiscreteShard::new(format)).collect();
    shards.iter_mut().zip(&first.records).for_each(|(shard, records)| shard.insert(records));
    let mut settled = Bits::repeat(false, observer.items.count());
    begun.items.iter().chain(settings.settled).for_each(|item| settled.set(item.index(), true));

    // Tokens that turn up are numbered in the order in which they do, which only one thread keeps the same.
    let threads = if observer.is_open() { 1 } else { settings.threads };
    let plan = MovePlan::new(semantics);
    let workers = (0..threads).map(|_| DiscreteWorker::new(semantics, observer, &plan)).collect();
    let mut levels = Levels::new(observer, settings, workers, shards, settled);
    let ending = match levels.run() {
        Ok(ending) => ending,
        Err((node, error)) => {
            let path = Retracer::new(&levels.shards, semantics, observer).path_to(node)?;
            return Err(story::with_trace(error, semantics, "a shortest trace", &path));
        }
    };

    let mut taken_edges = Bits::repeat(false, semantics.model.edges.len());
    levels.workers.iter().for_each(|worker| worker.mark_taken_edges(&mut taken_edges));
    let at_once = begun.items.iter().map(|&item| (item, Found { sighting: None, steps: 0 }));
    let later = levels.sightings.iter().map(|&(sighting, depth)| {
        (sighting.item, Found { sighting: Some(sighting), steps: depth + u32::from(sighting.by_step) })
    });
    Ok(Exploration {
        semantics,
        observer,
        found: at_once.chain(later).collect(),
        ending,
        states: levels.states(),
        transitions: levels.transitions,
        deadlocks: levels.deadlocks,
        taken_edges,
        shards: levels.shards,
    })
}

impl Exploration<'_> {
    pub fn found_items(&self) -> impl Iterator<Item = ItemId> {
        self.found.keys().copied()
    }

    /// The steps in a shortest path to `item`, hidden ones included; `None` if it was not found.
    pub fn depth(&self, item: ItemId) -> Option<u32> {
        self.found.get(&item).map(|found| found.steps)
    }

    /// Gives a shortest path to any item that was found.
    pub fn witnesses(&self) -> impl FnMut(ItemId) -> Result<Vec<Choice>> {
        let mut retracer = Retracer::new(&self.shards, self.semantics, self.observer);
        move |item| self.found[&item].sighting.map_or(Ok(Vec::new()), |sighting| retracer.covering(sighting))
    }

    pub fn visited_locations(&self) -> Bits {
        let model = &self.semantics.model;
        let mut visited = Bits::repeat(false, model.locations.len());
        let entered = self.taken_edges.iter_ones().map(|edge| model.edges[edge].target);
        let initial = model.processes.iter().map(|process| process.initial);
        entered.chain(initial).for_each(|location: LocationId| visited.set(location.index(), true));
        visited
    }

    /// Whether the search met an edge that it tried on only some of its values.
    pub fn was_sampled(&self) -> bool {
        let visited = self.visited_locations();
        self.semantics.sampled_edges().any(|edge| visited[self.semantics.model.edges[edge].source.index()])
    }

    /// Whether every reachable state was seen, so that what was not found is infeasible.
    pub fn is_exhaustive(&self) -> bool {
        self.ending == Ending::Exhausted && !self.was_sampled()
    }

    pub fn stored_states(&self) -> impl Iterator<Item = State> {
        let nodes = self.shards.iter().flat_map(|shard| (0..shard.node_count()).map(|index| shard.node(index)));
        nodes.filter(|&(_, block)| block == 0).map(|(state, _)| state.into())
    }
}
