//! Settles the items that a search has left open, and looks for the model errors that it could have missed.

use crate::base::error::Result;
use crate::base::stop::Budget;
use crate::base::{Map, OrderedMap, OrderedSet};
use crate::criteria::Observer;
use crate::criteria::replay::{Path, Replay, Replayer};
use crate::criteria::symbolic::SymbolicObserver;
use crate::criteria::tokens::ItemId;
use crate::engines::symbolic::hunt::{Hunter, Objective, Stage};
use crate::engines::symbolic::induction::{Proof, Prover};
use crate::engines::symbolic::is_within_reach;
use crate::engines::symbolic::samples::samples;
use crate::engines::symbolic::simplify::simplify;
use crate::semantics::Semantics;
use crate::semantics::step::Choice;
use crate::semantics::symbolic::frame::{self, Frame};
use crate::semantics::symbolic::terms::{Term, Terms};

/// The effort, in propagations of the SAT solver, that may pass without a catch. It is a second or two.
const PATIENCE: u64 = 12_000_000;
/// Where only errors are left to look for.
const PATIENCE_FOR_ERRORS: u64 = 3_000_000;

#[derive(Default)]
pub struct Findings {
    pub paths: OrderedMap<ItemId, Path>,
    pub proofs: Map<ItemId, Proof>,
    pub invariant_is_proved: bool,
    pub faults_are_excluded: bool,
}

impl Findings {
    /// Takes the path as a witness of each of `open` that it covers, and takes those out.
    pub fn add_path(&mut self, path: &[Choice], replay: &Replay, open: &mut OrderedSet<ItemId>) {
        for &(item, steps) in &replay.items {
            if open.swap_remove(&item) {
                self.paths.insert(item, path[..steps].to_vec());
            }
        }
    }

    fn excludes_errors(&self) -> bool {
        self.invariant_is_proved && self.faults_are_excluded
    }

    pub fn settled(&self) -> impl Iterator<Item = ItemId> {
        self.paths.keys().chain(self.proofs.keys()).copied()
    }
}

/// `known` are paths of the model, the most telling ones last. Fails on a model error.
pub fn settle(
    semantics: &Semantics,
    observer: &Observer,
    mut open: OrderedSet<ItemId>,
    known: &[Path],
    budget: &Budget,
    findings: &mut Findings,
) -> Result<()> {
    if !is_within_reach(semantics) {
        return Ok(());
    }
    let observer_for = |open: &OrderedSet<ItemId>| SymbolicObserver::new(observer, |item| open.contains(&item));
    let mut proving = observer_for(&open);
    if proving.is_none() {
        // The observer is too large for the solver, which can still look for errors.
        open.clear();
        proving = observer_for(&open);
    }
    let Some(proving) = proving else { return Ok(()) };

    let mut replayer = Replayer::new(semantics, observer)?;
    replayer.zone_graph.stepper.check_invariant(&replayer.start.state)?;
    let mut prover = Prover::new(semantics, &proving, budget);
    prove(&mut prover, &mut open, findings);
    if !open.is_empty() || !findings.excludes_errors() {
        prover.find_invariants(&samples(&mut replayer, known, budget)?, &[]);
        prove(&mut prover, &mut open, findings);
    }

    let hunting = observer_for(&open).unwrap_or(proving);
    let mut hunter = Hunter::new(replayer, &hunting, budget)?;
    for path in known {
        hunter.add_probe(path.clone())?;
    }
    let mut objective = Targets { semantics, open, findings, sought: Sought::Items };
    hunter.hunt(&mut objective, PATIENCE)?;
    objective.sought = Sought::Errors;
    hunter.hunt(&mut objective, PATIENCE_FOR_ERRORS)
}

fn prove(prover: &mut Prover, open: &mut OrderedSet<ItemId>, findings: &mut Findings) {
    findings.invariant_is_proved = findings.invariant_is_proved || prover.proves_invariant();
    findings.faults_are_excluded = findings.faults_are_excluded || prover.excludes_faults();
    for &item in &*open {
        if let Some(proof) = prover.refute(item) {
            findings.proofs.insert(item, proof);
        }
    }
    open.retain(|item| !findings.proofs.contains_key(item));
}

/// What the solver is asked for. A path that it gives may bring the other kind too, and then that counts as well.
enum Sought {
    Items,
    Errors,
}

struct Targets<'a> {
    semantics: &'a Semantics,
    open: OrderedSet<ItemId>,
    findings: &'a mut Findings,
    sought: Sought,
}

impl Targets<'_> {
    fn covering(&self, terms: &mut Terms, stage: &Stage) -> Vec<Term> {
        let covers = stage.covers.iter().filter(|(item, _)| self.open.contains(*item));
        covers.map(|(_, &covers)| terms.and(stage.frame.is_step, covers)).collect()
    }

    fn erring(&self, terms: &mut Terms, frame: &Frame) -> Vec<Term> {
        let is_kept = frame::check_invariant(terms, self.semantics, &frame.after).holds;
        let breaks_invariant = (!self.findings.invariant_is_proved).then(|| terms.and_not(frame.is_step, is_kept));

        let mut errors = Vec::new();
        if !self.findings.faults_are_excluded {
            // A loop that runs for long may be one that never ends; the replay tells.
            errors.extend([frame.has_error, frame.is_unfollowed(terms)]);
        }
        errors.extend(breaks_invariant);
        errors
    }
}

impl Objective for Targets<'_> {
    fn is_all_caught(&self) -> bool {
        match self.sought {
            Sought::Items => self.open.is_empty(),
            Sought::Errors => self.findings.excludes_errors(),
        }
    }

    fn wanted(&self, terms: &mut Terms, stage: &Stage) -> Vec<Term> {
        match self.sought {
            Sought::Items => self.covering(terms, stage),
            Sought::Errors => self.erring(terms, &stage.frame),
        }
    }

    fn catch(&mut self, replayer: &mut Replayer, path: Path) -> Result<Option<Path>> {
        let replay = match replayer.replay(&path) {
            Ok(Some(replay)) => replay,
            Ok(None) => return Ok(None),
            Err(error) => {
                let shortened = simplify(replayer, path, |replay| replay.is_err());
                return Err(replayer.replay(&shortened).err().unwrap_or(error));
            }
        };
        let gained: Vec<ItemId> =
            replay.items.iter().map(|&(item, _)| item).filter(|item| self.open.contains(item)).collect();
        if gained.is_empty() {
            return Ok(None);
        }

        let covers_all = |replay: &Replay| gained.iter().all(|&item| replay.covers(item));
        let path = simplify(replayer, path, |replay| matches!(replay, Ok(Some(replay)) if covers_all(&replay)));
        self.findings.add_path(&path, &replayer.follow(&path)?, &mut self.open);
        Ok(Some(path))
    }
}
