//! Breadth-first search, level by level, on all threads.
//!
//! Each batch of a level has two phases. First threads expand runs of visits into outboxes, reading the shards. Then
//! threads fill one shard each, from the outboxes in order. No lock is taken, and each shard receives its successors in
//! the order of the level whatever the number of threads, so the result is the same too.

use super::space::{Listener, Outbox, Shard, Sighting, Standing, Visit, Worker};
use super::table::NodeId;
use super::{Bounds, Ending, Progress, Settings};
use crate::base::error::Error;
use crate::base::stop::Cut;
use crate::base::threads;
use crate::observer::tokens::ItemId;
use crate::observer::{Bits, Observer};
use crate::semantics::Semantics;
use crate::semantics::layout::State;
use crate::semantics::step::Choice;

/// A search that has covered everything goes on to this many states: a small model is worth checking to its end.
const FEWEST_STATES: u64 = 100_000;
/// The words of successors that a batch aims at, for each thread: enough to pay for starting it, few enough to stay cached.
const BATCH_WORDS: usize = 400_000;
/// Fewer visits than this are not worth a second thread.
const SHARED_BATCH: usize = 256;
const RUNS_PER_THREAD: usize = 8;

#[derive(Default)]
pub struct Tally {
    /// Each with the depth of its node.
    pub sightings: Vec<(Sighting, u32)>,
    pub transitions: u64,
    pub deadlocks: u64,
}

/// A search of either kind of state space.
pub trait Search: Send + Sync {
    /// On a model error, gives the node whose expansion met it.
    fn run(&mut self, bounds: Bounds) -> Outcome<Ending>;

    /// These items need no more searching.
    fn settle(&mut self, items: &mut dyn Iterator<Item = ItemId>);

    fn states(&self) -> u64;

    fn tally(&self) -> &Tally;

    fn taken_edges(&self) -> Bits;

    fn path(&self, node: NodeId, sighting: Option<Sighting>) -> Result<Vec<Choice>, Error>;

    fn stored_states(&self) -> Vec<State>;
}

pub struct Levels<'a, W: Worker> {
    observer: &'a Observer,
    settings: Settings<'a>,
    /// The next level.
    visits: Vec<Visit>,
    semantics: &'a Semantics,
    workers: Vec<W>,
    shards: Vec<W::Shard>,
    outboxes: Vec<Outbox>,
    batch_visits: usize,
    settled: Bits,
    useful: Vec<u64>,
    /// The visits expanded since the useful tokens were worked out, and the items that were settled then.
    since_pruning: (usize, usize),
    depth: u32,
    /// The visits in the level before the next.
    last_level: u64,
    tally: Tally,
}

type Outcome<T> = Result<T, (NodeId, Error)>;

impl<'a, W: Worker> Levels<'a, W> {
    /// The shards hold the initial nodes.
    pub fn new(
        semantics: &'a Semantics,
        observer: &'a Observer,
        settings: Settings<'a>,
        workers: Vec<W>,
        shards: Vec<W::Shard>,
    ) -> Self {
        Levels {
            semantics,
            observer,
            settings,
            visits: Vec::new(),
            outboxes: (0..workers.len() * RUNS_PER_THREAD).map(|_| Outbox::default()).collect(),
            workers,
            shards,
            batch_visits: 16,
            settled: Bits::repeat(false, observer.items.count()),
            useful: Vec::new(),
            since_pruning: (usize::MAX, usize::MAX),
            depth: 0,
            last_level: u64::MAX,
            tally: Tally::default(),
        }
    }

    fn nodes(&self) -> u64 {
        self.shards.iter().map(Shard::nodes).sum()
    }

    /// Drops from the search the tokens that can only lead to items already found. That costs a pass over the
    /// observer, so it waits until the search has done as much work again.
    fn prune(&mut self) {
        let (visits, sightings) = self.since_pruning;
        if self.observer.has_memory() && sightings != self.tally.sightings.len() && visits >= self.observer.link_count()
        {
            let mut useful = self.observer.useful_tokens(|item| self.settled[item.index()]);
            useful.set_uninitialized(true);
            self.useful = useful.into_vec();
            self.since_pruning = (0, self.tally.sightings.len());
        }
    }

    fn expand_level(&mut self, mut visits: &[Visit]) -> Outcome<Option<Cut>> {
        let level_bytes = size_of_val(visits);
        while !visits.is_empty() {
            let bytes = self.shards.iter().map(Shard::bytes).sum::<usize>() + level_bytes;
            let overflow = (self.observer.is_open() && (self.observer.items.is_full() || self.observer.live.is_full()))
                .then_some(Cut::TokenLimit);
            if let Some(cut) = self.settings.allowance.cut(bytes).or(overflow) {
                return Ok(Some(cut));
            }
            let batch;
            (batch, visits) = visits.split_at(self.batch_visits.min(visits.len()));
            if let Some(cut) = self.expand_batch(batch)? {
                return Ok(Some(cut));
            }
            if let Some(report) = self.settings.progress {
                report(Progress {
                    states: self.states(),
                    covered: self.tally.sightings.len(),
                    items: self.observer.items.foreseen.len(),
                });
            }
        }
        Ok(None)
    }

    fn expand_batch(&mut self, batch: &[Visit]) -> Outcome<Option<Cut>> {
        let threads = if batch.len() < SHARED_BATCH { 1 } else { self.workers.len() };
        let runs = batch.chunks(batch.len().div_ceil(if threads == 1 { 1 } else { self.outboxes.len() }));
        let outboxes = &mut self.outboxes[..runs.len()];
        let (shards, allowance) = (&self.shards, &self.settings.allowance);
        let standing = Standing { settled: &self.settled, useful: &self.useful };
        let cut = std::sync::OnceLock::new();
        threads::share(&mut self.workers[..threads], runs.zip(outboxes.iter_mut()), |worker, (run, outbox)| {
            outbox.clear();
            let mut listener =
                Listener { standing, outbox, node: NodeId::NONE, by_step: false, carried: Default::default() };
            for (position, &visit) in run.iter().enumerate() {
                // One state may take long, so a batch cannot wait for its end to look at the clock.
                if let Some(reason) = (position % 64 == 8).then(|| allowance.cut(0)).flatten() {
                    cut.get_or_init(|| reason);
                    return;
                }
                listener.node = visit.node;
                if let Err(error) = worker.expand(shards, visit, &mut listener) {
                    listener.outbox.failure = Some((visit.node, error));
                    return;
                }
            }
        });

        let mut words = 0;
        for outbox in outboxes.iter_mut() {
            if let Some(failure) = outbox.failure.take() {
                return Err(failure);
            }
            for &sighting in &outbox.sightings {
                self.settled.resize(self.settled.len().max(sighting.item.index() + 1), false);
                if !self.settled.replace(sighting.item.index(), true) {
                    self.tally.sightings.push((sighting, self.depth));
                }
            }
            self.tally.transitions += outbox.transitions;
            self.tally.deadlocks += outbox.deadlocks;
            words += outbox.records.iter().map(Vec::len).sum::<usize>();
        }
        let outboxes = &*outboxes;
        threads::share(&mut vec![(); threads], self.shards.iter_mut().enumerate(), |(), (number, shard)| {
            let filled = outboxes.iter().map(|outbox| &outbox.records[number]).filter(|records| !records.is_empty());
            filled.for_each(|records| shard.insert(records));
        });

        let most_words = (BATCH_WORDS * self.workers.len()).min(self.settings.allowance.memory_bytes / 64);
        let fitting = most_words.saturating_mul(batch.len()) / words.max(batch.len());
        self.batch_visits = fitting.clamp(1, (2 * batch.len()).max(self.batch_visits));
        Ok(cut.into_inner())
    }
}

impl<W: Worker> Search for Levels<'_, W> {
    fn states(&self) -> u64 {
        self.shards.iter().map(Shard::states).sum()
    }

    fn settle(&mut self, items: &mut dyn Iterator<Item = ItemId>) {
        items.for_each(|item| self.settled.set(item.index(), true));
        self.since_pruning = (usize::MAX, usize::MAX);
    }

    fn run(&mut self, bounds: Bounds) -> Outcome<Ending> {
        let foreseen = self.observer.items.foreseen.len();
        let mut foreseen_left = self.settled[..foreseen].count_zeros();
        loop {
            self.shards.iter_mut().enumerate().for_each(|(number, shard)| shard.close_level(number, &mut self.visits));
            if self.visits.is_empty() {
                return Ok(Ending::Exhausted);
            }
            if self.settings.stops_when_covered
                && foreseen_left == 0
                && !self.observer.is_open()
                && self.nodes() >= FEWEST_STATES
            {
                return Ok(Ending::AllCovered);
            }
            let (nodes, level) = (self.nodes(), self.visits.len() as u64);
            let expected = nodes + level * level / self.last_level.max(1);
            if bounds.held.is_some_and(|most| nodes > most) || bounds.expected.is_some_and(|most| expected > most) {
                return Ok(Ending::Paused);
            }
            self.prune();
            let (known, mut visits) = (self.tally.sightings.len(), std::mem::take(&mut self.visits));
            if let Some(cut) = self.expand_level(&visits)? {
                return Ok(Ending::Cut(cut));
            }
            foreseen_left -=
                self.tally.sightings[known..].iter().filter(|(sighting, _)| sighting.item.index() < foreseen).count();
            self.since_pruning.0 = self.since_pruning.0.saturating_add(visits.len());
            self.depth += 1;
            self.last_level = level;
            visits.clear();
            self.visits = visits;
        }
    }

    fn tally(&self) -> &Tally {
        &self.tally
    }

    fn taken_edges(&self) -> Bits {
        let mut taken = Bits::repeat(false, self.semantics.model.edges.len());
        self.workers.iter().for_each(|worker| worker.mark_taken_edges(&mut taken));
        taken
    }

    fn path(&self, node: NodeId, sighting: Option<Sighting>) -> Result<Vec<Choice>, Error> {
        W::path(&self.shards, self.semantics, self.observer, node, sighting)
    }

    fn stored_states(&self) -> Vec<State> {
        self.shards.iter().flat_map(Shard::stored_states).collect()
    }
}
