//! Explores model × observer to find which items are feasible, and a shortest path to each.

mod discrete;
mod levels;
mod space;
pub mod steering;
mod table;
mod timed;
mod witness;

use self::discrete::{DiscreteShard, DiscreteWorker, Format};
use self::levels::{Levels, Search};
use self::space::{Outbox, Shard, Sighting, Worker};
use self::table::{NodeId, SHARDS};
use self::timed::{TimedShard, TimedWorker};
use crate::base::OrderedMap;
use crate::base::error::Result;
use crate::base::stop::{Allowance, Cut};
use crate::model::LocationId;
use crate::observer::follower::Follower;
use crate::observer::tokens::ItemId;
use crate::observer::{Bits, Observer};
use crate::semantics::Semantics;
use crate::semantics::clocks::stay::Purpose;
use crate::semantics::layout::State;
use crate::semantics::step::Choice;
use crate::semantics::story;
use crate::semantics::walker::Walker;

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

/// The numbers of states, or zones, at which a search pauses between two levels.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub held: Option<u64>,
    /// After the next level, if that grows as the last one did.
    pub expected: Option<u64>,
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
    let (format, is_timed, mut outbox) =
        (Format::new(semantics, observer), semantics.model.is_timed(), Outbox::default());
    for &tokens in begun.tokens.blocks() {
        let record = format.post(&mut outbox, &first.state, tokens, NodeId::NONE);
        if is_timed {
            timed::finish_record(record, 0, &first.zone);
        }
    }
    let mut levels = match is_timed {
        true => levels(semantics, observer, settings, &outbox, TimedWorker::new, TimedShard::new),
        false => levels(semantics, observer, settings, &outbox, DiscreteWorker::new, DiscreteShard::new),
    };
    levels.settle(&mut begun.items.iter().chain(settled).copied());
    let found = begun.items.iter().map(|&item| (item, Found { sighting: None, steps: 0 })).collect();
    Ok(Exploration { semantics, levels, found, ending: Ending::Paused, was_sampled: false })
}

fn levels<'a, W: Worker + 'a>(
    semantics: &'a Semantics,
    observer: &'a Observer,
    settings: Settings<'a>,
    first: &Outbox,
    worker: fn(&'a Semantics, &'a Observer) -> W,
    shard: fn(Format) -> W::Shard,
) -> Box<dyn Search + 'a> {
    let mut shards: Vec<W::Shard> = (0..SHARDS).map(|_| shard(Format::new(semantics, observer))).collect();
    shards.iter_mut().zip(&first.records).for_each(|(shard, records)| shard.insert(records));
    // Tokens that turn up are numbered in the order in which they do, which only one thread keeps the same.
    let threads = if observer.is_open() { 1 } else { settings.threads };
    let workers = (0..threads).map(|_| worker(semantics, observer)).collect();
    Box::new(Levels::new(semantics, observer, settings, workers, shards))
}

impl Exploration<'_> {
    /// Goes on, and pauses again once there are more than `most_states`. A model error comes with its trace.
    pub fn run(&mut self, most_states: Option<u64>) -> Result<()> {
        self.run_within(Bounds { held: most_states, expected: None })
    }

    /// The same, but it also pauses before a level that is expected to bring the states past `bounds.expected`.
    pub fn run_within(&mut self, bounds: Bounds) -> Result<()> {
        let outcome = self.levels.run(bounds);
        let (visited, model) = (self.visited_locations(), &self.semantics.model);
        self.was_sampled = self.semantics.sampled_edges().any(|edge| visited[model.edges[edge].source.index()]);
        self.ending = match outcome {
            Ok(ending) => ending,
            Err((node, error)) => {
                let path = self.levels.path(node, None)?;
                return Err(story::with_trace(
                    error,
                    self.semantics,
                    if self.was_sampled { "a trace" } else { "a shortest trace" },
                    &path,
                ));
            }
        };
        for &(sighting, depth) in &self.levels.tally().sightings {
            self.found
                .entry(sighting.item)
                .or_insert(Found { sighting: Some(sighting), steps: depth + u32::from(sighting.by_step) });
        }
        Ok(())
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
        self.found[&item].sighting.map_or(Ok(Vec::new()), |sighting| self.levels.path(sighting.node, Some(sighting)))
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

    pub fn stored_states(&self) -> Vec<State> {
        self.levels.stored_states()
    }
}
