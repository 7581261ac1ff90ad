//! Breadth-first search, level by level, on all threads.
//!
//! Each batch of a level has two phases. First, threads read the shards and expand runs of consecutive visits, each run
//! into an outbox. Then they fill one shard each, from the outboxes in order. No lock is taken, and each shard receives
//! its successors in the order of the level whatever the number of threads, so the result is the same too.
//!
//! One level may be most of the work, so a search can also stop within it. It does so only at checkpoints, which are
//! counted in visits and do not depend on the batches.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::pruning::Pruning;
use super::record::{Format, Origin};
use super::settings::{Bounds, Ending, Pause, Progress, Settings, Work};
use super::space::{Counts, Failure, Listener, Outbox, Shard, Sighting, Stored, Visit, Worker};
use super::table::{NodeId, SHARDS};
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::base::threads;
use crate::criteria::tokens::{ItemId, TokenSet};
use crate::criteria::{Bits, Observer};
use crate::semantics::Semantics;
use crate::semantics::layout::State;
use crate::semantics::step::Choice;
use crate::semantics::zone_graph::ZoneState;

/// A search that has covered everything goes on to this many states or steps: a small model is worth checking to its end.
const FEWEST_STATES: u64 = 100_000;
const FEWEST_STEPS: u64 = 2_000_000;
/// From one checkpoint to the next, the visits grow by one part in this many.
const CHECKPOINT_PARTS: u64 = 8;
/// The words of successors that a batch aims at, for each thread: enough to pay for starting it, few enough to stay
/// cached.
const BATCH_WORDS: usize = 400_000;
/// A batch has at most one word for every so many bytes of the memory limit: an eighth of it.
const BYTES_PER_BATCH_WORD: usize = 64;
const FIRST_BATCH_VISITS: usize = 16;
/// Fewer visits than this are not worth a second thread.
const FEWEST_SHARED_VISITS: usize = 256;
const RUNS_PER_THREAD: usize = 8;
/// One state may take long, so a run checks the budget after every so many groups of visits, and first after a few.
const GROUPS_PER_CHECK: usize = 64;
const GROUPS_TO_FIRST_CHECK: usize = 8;
/// A run checks the size of its outbox whenever it has posted about this many more words.
const WORDS_PER_SIZE_CHECK: usize = 1 << 16;
/// A batch is sized by the one before it. It ends early if it turns out so many times larger than can be afforded.
const OVERSIZE_FACTOR: usize = 2;

#[derive(Default)]
pub struct Tally {
    /// Where each item was first covered, and the number of steps to there.
    pub sightings: Vec<(ItemId, Sighting, u32)>,
    pub counts: Counts,
}

/// `Levels` with either kind of worker.
pub trait AnyLevels: Send + Sync {
    fn run(&mut self, bounds: Bounds) -> Result<Ending, Failure>;

    fn settle(&mut self, items: &mut dyn Iterator<Item = ItemId>);

    fn end_sooner(&mut self, by: Duration);

    fn states(&self) -> u64;

    fn nodes(&self) -> u64;

    fn is_small(&self) -> bool;

    fn work(&self, per_visit: u64) -> u64;

    fn tally(&self) -> &Tally;

    fn taken_edges(&self) -> Bits;

    fn path(&self, node: NodeId, covering: Option<ItemId>) -> Result<Vec<Choice>>;

    fn stored_states(&self) -> Vec<State>;
}

pub struct Levels<'a, W: Worker<'a>> {
    semantics: &'a Semantics,
    observer: &'a Observer,
    settings: Settings<'a>,
    workers: Vec<W>,
    shards: Vec<W::Shard>,
    outboxes: Vec<Outbox>,
    /// The level at hand, and its depth.
    visits: Vec<Visit>,
    depth: u32,
    /// How many of its visits have been made, and the nodes that there were before the first.
    made: usize,
    nodes_before: u64,
    /// The visits made in all levels.
    all_made: u64,
    /// The number of visits in the level before it.
    last_level: u64,
    batch_visits: usize,
    pruning: Pruning,
    tally: Tally,
}

impl<'a, W: Worker<'a>> Levels<'a, W> {
    /// A search that begins in `first`, with `tokens`.
    pub fn new(
        semantics: &'a Semantics,
        observer: &'a Observer,
        settings: Settings<'a>,
        first: &ZoneState,
        tokens: &TokenSet,
    ) -> Self {
        // Tokens that turn up are numbered in the order in which they do, which only one thread keeps the same.
        let threads = if observer.is_open() { 1 } else { settings.threads };
        let budget = settings.budget.clone();
        Levels {
            semantics,
            observer,
            settings,
            workers: (0..threads).map(|_| W::new(semantics, observer, &budget)).collect(),
            shards: first_shards(Format::new(semantics, observer), first, tokens),
            outboxes: (0..threads * RUNS_PER_THREAD).map(|_| Outbox::new()).collect(),
            visits: Vec::new(),
            depth: 0,
            made: 0,
            nodes_before: 0,
            all_made: 0,
            last_level: u64::MAX,
            batch_visits: FIRST_BATCH_VISITS,
            pruning: Pruning::new(observer),
            tally: Tally::default(),
        }
    }

    /// Why the next visit is not to be made, if it is not.
    fn ending(&self, bounds: Bounds, unsettled_items: usize) -> Option<Ending> {
        let is_all_covered = unsettled_items == 0 && !self.observer.is_open();
        if self.visits.is_empty() {
            Some(Ending::Exhausted)
        } else if self.settings.stops_when_covered && is_all_covered && !self.is_small() {
            Some(Ending::AllCovered)
        } else if self.made == 0 && bounds.held.is_some_and(|most| self.nodes() > most) {
            Some(Ending::Paused(Pause::Held))
        } else if self.made > 0 && bounds.expected.is_some_and(|most| self.expected_nodes() > most) {
            Some(Ending::Paused(Pause::Expected))
        } else if bounds.work.is_some_and(|work| self.visits_within(work) == 0) {
            Some(Ending::Paused(Pause::Work))
        } else if bounds.found.is_some_and(|most| self.tally.sightings.len() > most) {
            Some(Ending::Paused(Pause::Found))
        } else {
            None
        }
    }

    /// The most visits that the bound still allows.
    fn visits_within(&self, work: Work) -> u64 {
        work.most.saturating_sub(self.work(work.per_visit)).div_ceil(work.per_visit)
    }

    /// The nodes after this level. Each of two guesses may be far too high: that it grows as the last one did, as when
    /// one state has very many steps; and that all visits find as much as its first ones, which meet few known states.
    fn expected_nodes(&self) -> u64 {
        let (level, found) = (self.visits.len() as u64, self.nodes() - self.nodes_before);
        self.nodes_before + (level * level / self.last_level.max(1)).min(level * found / self.made as u64)
    }

    fn begin_level(&mut self) {
        for (number, shard) in self.shards.iter_mut().enumerate() {
            shard.close_level(number, &mut self.visits);
        }
        self.nodes_before = self.nodes();
    }

    /// Expands up to `most` more visits of the level.
    fn expand_level(&mut self, most: u64) -> Result<Option<Cut>, Failure> {
        let mut visits = std::mem::take(&mut self.visits);
        let count = most.min((visits.len() - self.made) as u64);
        let mut waiting = &visits[self.made..][..count as usize];
        while !waiting.is_empty() {
            if let Some(cut) = self.limit_reached(size_of_val(&visits[..])) {
                return Ok(Some(cut));
            }
            if let Some(cut) = self.expand_batch(&mut waiting)? {
                return Ok(Some(cut));
            }
            self.report_progress();
        }

        self.made += count as usize;
        self.all_made += count;
        if self.made == visits.len() {
            self.pruning.visits_to_wait = self.pruning.visits_to_wait.saturating_sub(visits.len());
            (self.depth, self.made, self.last_level) = (self.depth + 1, 0, visits.len() as u64);
            visits.clear();
        }
        self.visits = visits;
        Ok(None)
    }

    fn limit_reached(&self, level_bytes: usize) -> Option<Cut> {
        let bytes = self.shards.iter().map(Shard::bytes).sum::<usize>() + level_bytes;
        let observer = self.observer;
        let has_too_many_tokens = observer.is_open() && (observer.items.is_full() || observer.live.is_full());
        self.settings.budget.cut(bytes).or(has_too_many_tokens.then_some(Cut::TokenLimit))
    }

    fn report_progress(&self) {
        if let Some(report) = self.settings.progress {
            let (covered, items) = (self.tally.sightings.len(), self.observer.items.listed.len());
            report(Progress { states: self.states(), covered, items });
        }
    }

    /// Expands a batch from the front of `waiting`, and takes the expanded visits off it.
    fn expand_batch(&mut self, waiting: &mut &[Visit]) -> Result<Option<Cut>, Failure> {
        let batch = &waiting[..self.batch_visits.min(waiting.len())];
        let threads = if batch.len() < FEWEST_SHARED_VISITS { 1 } else { self.workers.len() };
        let run_length = if threads == 1 { batch.len() } else { batch.len().div_ceil(self.outboxes.len()) };

        let (runs, cut) = self.fill_outboxes(batch.chunks(run_length), threads);
        self.tally_outboxes(runs)?;
        self.fill_shards(runs, threads);
        let visits = self.outboxes[..runs].iter().map(|outbox| outbox.counts.visits).sum();
        *waiting = &waiting[visits..];
        self.resize_batches(visits, self.outboxes[..runs].iter().map(Outbox::record_words).sum());
        Ok(cut)
    }

    /// Expands `runs`, and tells how many of them count. Those after a run that ended early do not, as the shards must
    /// receive their successors in the order of the level.
    fn fill_outboxes(&mut self, runs: std::slice::Chunks<Visit>, threads: usize) -> (usize, Option<Cut>) {
        let most_words = OVERSIZE_FACTOR * self.affordable_words() / runs.len();
        let counting_runs = AtomicUsize::new(runs.len());
        let (shards, pruning, budget) = (&self.shards, &self.pruning, &self.settings.budget);
        let first_cut = OnceLock::new();
        let runs = runs.zip(&mut self.outboxes).enumerate();
        threads::share(&mut self.workers[..threads], runs, |worker, (number, (run, outbox))| {
            if number >= counting_runs.load(Ordering::Relaxed) {
                return;
            }
            outbox.clear();
            if let Some(cut) = expand_run(worker, shards, run, Listener::new(pruning, outbox), budget, most_words) {
                first_cut.get_or_init(|| cut);
            }
            if outbox.counts.visits < run.len() {
                counting_runs.fetch_min(number + 1, Ordering::Relaxed);
            }
        });
        (counting_runs.into_inner(), first_cut.into_inner())
    }

    fn tally_outboxes(&mut self, runs: usize) -> Result<(), Failure> {
        for outbox in &mut self.outboxes[..runs] {
            if let Some(failure) = outbox.failure.take() {
                return Err(failure);
            }
            for (&item, &sighting) in &outbox.sightings {
                if self.pruning.settle(item) {
                    self.tally.sightings.push((item, sighting, self.depth + u32::from(sighting.by_step)));
                }
            }
            self.tally.counts.transitions += outbox.counts.transitions;
            self.tally.counts.deadlocks += outbox.counts.deadlocks;
            self.tally.counts.dismissed_errors += outbox.counts.dismissed_errors;
        }
        Ok(())
    }

    fn fill_shards(&mut self, runs: usize, threads: usize) {
        let outboxes = &self.outboxes[..runs];
        threads::share(&mut vec![(); threads], self.shards.iter_mut().enumerate(), |(), (number, shard)| {
            for records in outboxes.iter().map(|outbox| &outbox.records[number]).filter(|records| !records.is_empty()) {
                shard.insert(records);
            }
        });
    }

    fn affordable_words(&self) -> usize {
        self.settings.budget.memory_bytes / BYTES_PER_BATCH_WORD
    }

    /// Sizes the next batch by the `visits` of the last and the `words` that they gave. It at most doubles.
    fn resize_batches(&mut self, visits: usize, words: usize) {
        let most_words = (BATCH_WORDS * self.workers.len()).min(self.affordable_words());
        let fitting = most_words.saturating_mul(visits) / words.max(visits).max(1);
        self.batch_visits = fitting.clamp(1, (2 * visits).max(self.batch_visits));
    }
}

fn first_shards<S: Shard>(format: Format, first: &ZoneState, tokens: &TokenSet) -> Vec<S> {
    let mut records = Outbox::new().records;
    for &block in tokens.blocks() {
        S::finish_first_record(format.post(&mut records, &first.state, block, Origin::NONE), &first.zone);
    }
    let mut shards: Vec<S> = (0..SHARDS).map(|_| S::new(format)).collect();
    for (shard, records) in shards.iter_mut().zip(&records) {
        shard.insert(records);
    }
    shards
}

/// Expands the visits of `run`. Stops at a model error, which it leaves in the outbox, at a limit, which it returns, or
/// once the outbox has more than `most_words`.
#[inline]
fn expand_run<'a, W: Worker<'a>>(
    worker: &mut W,
    shards: &[W::Shard],
    run: &[Visit],
    mut listener: Listener,
    budget: &Budget,
    most_words: usize,
) -> Option<Cut> {
    for (position, visits) in run.chunks(worker.most_visits()).enumerate() {
        if position % GROUPS_PER_CHECK == GROUPS_TO_FIRST_CHECK
            && let Some(cut) = budget.cut(0)
        {
            return Some(cut);
        }
        if let Err(error) = worker.expand(shards, visits, &mut listener) {
            if worker.cut().is_none() {
                listener.outbox.failure = Some(Failure { node: listener.node, error });
            }
            return worker.cut();
        }
        listener.outbox.counts.visits += visits.len();
        if listener.posted > WORDS_PER_SIZE_CHECK {
            listener.posted = 0;
            if listener.outbox.record_words() > most_words {
                break;
            }
        }
    }
    None
}

impl<'a, W: Worker<'a>> AnyLevels for Levels<'a, W> {
    fn run(&mut self, bounds: Bounds) -> Result<Ending, Failure> {
        let listed = self.observer.items.listed.len();
        let mut unsettled_items = self.pruning.settled[..listed].count_zeros();
        loop {
            if self.made == 0 {
                self.begin_level();
            }
            if let Some(ending) = self.ending(bounds, unsettled_items) {
                return Ok(ending);
            }

            if self.made == 0 {
                self.pruning.update(self.observer);
            }
            let known = self.tally.sightings.len();
            let to_bound = bounds.work.map_or(u64::MAX, |work| self.visits_within(work));
            if let Some(cut) = self.expand_level(to_bound.min(1 + self.all_made / CHECKPOINT_PARTS))? {
                return Ok(Ending::Cut(cut));
            }
            let news = &self.tally.sightings[known..];
            unsettled_items -= news.iter().filter(|(item, ..)| item.index() < listed).count();
        }
    }

    fn settle(&mut self, items: &mut dyn Iterator<Item = ItemId>) {
        for item in items {
            self.pruning.settle(item);
        }
        self.pruning.visits_to_wait = 0;
    }

    fn end_sooner(&mut self, by: Duration) {
        self.settings.budget = self.settings.budget.clone().less(by);
    }

    fn states(&self) -> u64 {
        self.shards.iter().map(Shard::states).sum()
    }

    fn nodes(&self) -> u64 {
        self.shards.iter().map(Shard::nodes).sum()
    }

    fn is_small(&self) -> bool {
        self.nodes() < FEWEST_STATES && self.tally.counts.transitions < FEWEST_STEPS
    }

    fn work(&self, per_visit: u64) -> u64 {
        self.all_made.saturating_mul(per_visit).saturating_add(self.shards.iter().map(Shard::work).sum())
    }

    fn tally(&self) -> &Tally {
        &self.tally
    }

    fn taken_edges(&self) -> Bits {
        let mut taken = Bits::repeat(false, self.semantics.model.edges.len());
        for worker in &self.workers {
            worker.mark_taken_edges(&mut taken);
        }
        taken
    }

    fn path(&self, node: NodeId, covering: Option<ItemId>) -> Result<Vec<Choice>> {
        W::path(Stored { shards: &self.shards, semantics: self.semantics, observer: self.observer }, node, covering)
    }

    fn stored_states(&self) -> Vec<State> {
        self.shards.iter().flat_map(Shard::stored_states).collect()
    }
}
