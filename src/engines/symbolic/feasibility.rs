//! Settles the items that a search has left open, and looks for the model errors that it could have missed.

use std::ops::Deref;
use std::sync::Arc;

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{Map, OrderedMap, OrderedSet};
use crate::criteria::Observer;
use crate::criteria::replay::{Path, Replay, Replayer};
use crate::criteria::symbolic::{Covers, SymbolicObserver};
use crate::criteria::tokens::ItemId;
use crate::engines::search::timed_witnesses;
use crate::engines::symbolic::bmc::{self, BoundedChecker, Objective};
use crate::engines::symbolic::candidates::reachable_positions;
use crate::engines::symbolic::induction::{self, Proof, Prover};
use crate::engines::symbolic::is_encodable;
use crate::engines::symbolic::minimise::minimise;
use crate::semantics::Semantics;
use crate::semantics::step::Choice;
use crate::semantics::symbolic::{Frame, Term, Terms, frame};

/// What may be spent without finding another witness. It takes a second or two.
const MAX_IDLE_PROPAGATIONS: u64 = 12_000_000;
/// What may be spent on looking for model errors, once the items are done.
const MAX_PROPAGATIONS_FOR_ERRORS: u64 = 3_000_000;

/// How much the solver may do in one turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    /// It proves what no step from any state covers, within so many propagations.
    Glance(u64),
    /// It also looks for invariants, and proves what they rule out.
    Proofs(u64),
    /// It also looks for witnesses.
    Brief(u64),
    /// It does all that it can, and looks for model errors too.
    Full,
}

impl Turn {
    /// The part of the `full` effort that the turn has.
    fn share_of(self, full: u64) -> u64 {
        match self {
            Turn::Glance(most) | Turn::Proofs(most) | Turn::Brief(most) => {
                full * most.min(MAX_IDLE_PROPAGATIONS) / MAX_IDLE_PROPAGATIONS
            }
            Turn::Full => full,
        }
    }
}

/// The first steps of a path. One long walk may be the witness of thousands of items.
pub struct Beginning {
    path: Arc<[Choice]>,
    steps: usize,
}

impl Deref for Beginning {
    type Target = [Choice];

    fn deref(&self) -> &[Choice] {
        &self.path[..self.steps]
    }
}

/// What is known beyond the search: a witness or a proof for some items, and which model errors are proved absent.
#[derive(Default)]
pub struct Findings {
    pub paths: OrderedMap<ItemId, Beginning>,
    pub proofs: Map<ItemId, Proof>,
    pub invariant_is_proved: bool,
    pub faults_are_excluded: bool,
}

impl Findings {
    /// Records a prefix of `path` as the witness of each item in `open` that it covers, and removes those items.
    pub fn add_path(&mut self, path: &[Choice], replay: &Replay, open: &mut OrderedSet<ItemId>) {
        self.add_beginnings(path, replay.items.iter().copied().filter(|(item, _)| open.swap_remove(item)));
    }

    /// Records as the witness of each of the `items` so many steps of `path`.
    pub fn add_beginnings(&mut self, path: &[Choice], items: impl IntoIterator<Item = (ItemId, usize)>) {
        let mut shared = None;
        for (item, steps) in items {
            let path = Arc::clone(shared.get_or_insert_with(|| path.into()));
            self.paths.insert(item, Beginning { path, steps });
        }
    }

    /// Like `add_path` for one that the solver has found, which may be spurious. Gives it minimised, if it covers any.
    pub(super) fn add_witness(
        &mut self,
        replayer: &mut Replayer,
        path: Path,
        open: &mut OrderedSet<ItemId>,
    ) -> Result<Option<Path>> {
        let replay = match replayer.replay(&path) {
            Ok(Some(replay)) => replay,
            Ok(None) => return Ok(None),
            Err(error) => {
                let shortened = minimise(replayer, path, |replay| replay.is_err());
                return Err(replayer.replay(&shortened).err().unwrap_or(error));
            }
        };
        let has_timed_gain = self.add_timings(replayer, &path, open)?;
        let gained: Vec<ItemId> =
            replay.items.iter().map(|&(item, _)| item).filter(|item| open.contains(item)).collect();
        if gained.is_empty() {
            return Ok(has_timed_gain.then_some(path));
        }

        let covers_all = |replay: &Replay| gained.iter().all(|&item| replay.covers(item));
        let path = minimise(replayer, path, |replay| matches!(replay, Ok(Some(replay)) if covers_all(&replay)));
        self.add_path(&path, &replayer.follow(&path)?, open);
        Ok(Some(path))
    }

    /// Records a witness of each item in `open` that `path` covers at the right times, and tells whether there are any.
    fn add_timings(&mut self, replayer: &mut Replayer, path: &Path, open: &mut OrderedSet<ItemId>) -> Result<bool> {
        let (semantics, observer, count) = (replayer.semantics, replayer.follower().observer, open.len());
        let timed = open.iter().copied().filter(|&item| observer.is_timed_item(item)).collect();
        for (_, timed) in timed_witnesses(semantics, observer, (path, false), timed, &Budget::unlimited())? {
            replayer.replay(&timed)?.into_iter().for_each(|replay| self.add_path(&timed, &replay, open));
        }
        Ok(open.len() < count)
    }

    fn excludes_errors(&self) -> bool {
        self.invariant_is_proved && self.faults_are_excluded
    }

    pub fn settled(&self) -> impl Iterator<Item = ItemId> {
        self.paths.keys().chain(self.proofs.keys()).copied()
    }
}

/// Adds to `findings` a proof or a replayed witness for as many of the `open` items as the `turn` allows. A model error
/// is returned with its trace.
///
/// `known` are paths of the model, from whose ends witnesses are sought too. The most promising ones come last.
pub fn settle(
    semantics: &Semantics,
    observer: &Observer,
    mut open: OrderedSet<ItemId>,
    known: &[Path],
    turn: Turn,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<()> {
    if !is_encodable(semantics) {
        return Ok(());
    }
    let observer_for = |open: &OrderedSet<ItemId>| SymbolicObserver::new(observer, |item| open.contains(&item));
    let mut proving = observer_for(&open);
    if proving.is_none() && turn == Turn::Full {
        // The observer is too large for the solver, which can still look for errors.
        open.clear();
        proving = observer_for(&open);
    }
    let Some(proving) = proving else { return Ok(()) };

    let mut replayer = Replayer::new(semantics, observer)?;
    replayer.stepper().check_invariant(&semantics.initial_state())?;
    let mut prover = Prover::within(semantics, &proving, budget, turn.share_of(induction::MAX_PROPAGATIONS));
    prove(&mut prover, &mut open, turn, findings);
    if matches!(turn, Turn::Glance(_)) || (open.is_empty() && turn != Turn::Full) {
        return Ok(());
    }
    if !open.is_empty() || !findings.excludes_errors() {
        prover.find_invariants(&reachable_positions(&mut replayer, known, budget)?, &[]);
        prove(&mut prover, &mut open, turn, findings);
    }

    if matches!(turn, Turn::Proofs(_)) {
        return Ok(());
    }

    let searching = observer_for(&open).unwrap_or(proving);
    let mut checker = BoundedChecker::within(replayer, &searching, budget, turn.share_of(bmc::CONFLICTS_PER_QUERY))?;
    for path in known {
        checker.start_after(path.clone())?;
    }
    let mut objective = Unsettled { semantics, open, findings, seeks_errors: false };
    checker.search(&mut objective, turn.share_of(MAX_IDLE_PROPAGATIONS))?;
    if turn != Turn::Full {
        return Ok(());
    }
    objective.seeks_errors = true;
    checker.search(&mut objective, MAX_PROPAGATIONS_FOR_ERRORS)
}

fn prove(prover: &mut Prover, open: &mut OrderedSet<ItemId>, turn: Turn, findings: &mut Findings) {
    if turn == Turn::Full {
        findings.invariant_is_proved = findings.invariant_is_proved || prover.proves_invariant();
        findings.faults_are_excluded = findings.faults_are_excluded || prover.excludes_faults();
    }
    for &item in &*open {
        if let Some(proof) = prover.refute(item) {
            findings.proofs.insert(item, proof);
        }
    }
    open.retain(|item| !findings.proofs.contains_key(item));
}

/// The open items, and the model errors that no proof has excluded.
struct Unsettled<'a> {
    semantics: &'a Semantics,
    open: OrderedSet<ItemId>,
    findings: &'a mut Findings,
    /// Whether the solver is asked for errors or for items. Replaying a witness of either may reveal both.
    seeks_errors: bool,
}

impl Objective for Unsettled<'_> {
    fn is_met(&self) -> bool {
        if self.seeks_errors { self.findings.excludes_errors() } else { self.open.is_empty() }
    }

    fn conditions(&self, terms: &mut Terms, frame: &Frame, covers: &Covers) -> Vec<Term> {
        if !self.seeks_errors {
            let open = covers.iter().filter(|(item, _)| self.open.contains(*item));
            return open.map(|(_, &covers)| terms.and(frame.is_step, covers)).collect();
        }
        let is_kept = frame::check_invariant(terms, self.semantics, &frame.after).holds;
        let breaks_invariant = (!self.findings.invariant_is_proved).then(|| terms.and_not(frame.is_step, is_kept));
        // A loop that exceeds the unwinding bound may be endless, which the replay finds out.
        let faults = (!self.findings.faults_are_excluded).then(|| [frame.has_error, frame.exceeds_unwinding(terms)]);
        faults.into_iter().flatten().chain(breaks_invariant).collect()
    }

    fn accept(&mut self, replayer: &mut Replayer, path: Path) -> Result<Option<Path>> {
        self.findings.add_witness(replayer, path, &mut self.open)
    }
}
