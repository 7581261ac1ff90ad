//! Settles the items that a search has left open, and looks for the model errors that it could have missed.

use super::candidates;
use super::hunt::{Hunter, Quarry, Stage};
use super::induction::{Proof, Prover};
use super::replay::{Path, Replay, Replayer};
use crate::base::error::Result;
use crate::base::stop::Allowance;
use crate::base::{Map, OrderedMap, OrderedSet};
use crate::observer::Observer;
use crate::observer::symbolic::SymbolicObserver;
use crate::observer::tokens::ItemId;
use crate::semantics::Semantics;
use crate::solver::frame;
use crate::solver::terms::{Term, Terms};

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
    pub fn add_path(
        &mut self,
        path: &[crate::semantics::step::Choice],
        replay: &Replay,
        open: &mut OrderedSet<ItemId>,
    ) {
        for &(item, steps) in &replay.items {
            if open.swap_remove(&item) {
                self.paths.insert(item, path[..steps].to_vec());
            }
        }
    }

    pub fn settled(&self) -> impl Iterator<Item = ItemId> {
        self.paths.keys().chain(self.proofs.keys()).copied()
    }
}

/// A model so large that one frame of it would use up all patience gets nothing from the solver.
pub fn is_within_reach(semantics: &Semantics) -> bool {
    const MOST_EDGES: usize = 5_000;
    const MOST_CELLS: usize = 20_000;
    semantics.model.edges.len() <= MOST_EDGES && semantics.model.cells().len() <= MOST_CELLS
}

/// `known` are paths of the model, the most telling ones last. Fails on a model error.
pub fn settle(
    semantics: &Semantics,
    observer: &Observer,
    mut open: OrderedSet<ItemId>,
    known: &[Path],
    allowance: &Allowance,
    findings: &mut Findings,
) -> Result<()> {
    let symbolic = |open: &OrderedSet<ItemId>| SymbolicObserver::new(observer, |item| open.contains(&item));
    if !is_within_reach(semantics) {
        return Ok(());
    }
    let Some(proving) = symbolic(&open).or_else(|| {
        open.clear();
        symbolic(&open)
    }) else {
        return Ok(());
    };
    let mut replayer = Replayer::new(semantics, observer)?;
    replayer.walker.stepper.check_invariant(&replayer.start.state)?;
    let mut prover = Prover::new(semantics, &proving, allowance);
    prove(&mut prover, &mut open, findings);
    if !open.is_empty() || !findings.invariant_is_proved || !findings.faults_are_excluded {
        prover.find_invariants(&candidates::samples(&mut replayer, known)?, &[]);
        prove(&mut prover, &mut open, findings);
    }

    let hunting = symbolic(&open).unwrap_or(proving);
    let mut hunter = Hunter::new(replayer, &hunting, allowance)?;
    known.iter().try_for_each(|path| hunter.add_probe(path.clone()))?;
    let mut quarry = Targets { semantics, open, findings, seeks_only_errors: false };
    hunter.hunt(&mut quarry, PATIENCE)?;
    quarry.seeks_only_errors = true;
    hunter.hunt(&mut quarry, PATIENCE_FOR_ERRORS)
}

fn prove(prover: &mut Prover, open: &mut OrderedSet<ItemId>, findings: &mut Findings) {
    findings.invariant_is_proved = findings.invariant_is_proved || prover.proves_invariant();
    findings.faults_are_excluded = findings.faults_are_excluded || prover.excludes_faults();
    findings.proofs.extend(open.iter().filter_map(|&item| Some((item, prover.refute(item)?))));
    open.retain(|item| !findings.proofs.contains_key(item));
}

struct Targets<'a> {
    semantics: &'a Semantics,
    open: OrderedSet<ItemId>,
    findings: &'a mut Findings,
    seeks_only_errors: bool,
}

impl Quarry for Targets<'_> {
    fn is_all_caught(&self) -> bool {
        if self.seeks_only_errors {
            self.findings.invariant_is_proved && self.findings.faults_are_excluded
        } else {
            self.open.is_empty()
        }
    }

    fn wanted(&self, terms: &mut Terms, stage: &Stage) -> Vec<Term> {
        let frame = &stage.frame;
        if !self.seeks_only_errors {
            let covers = stage.covers.iter().filter(|(item, _)| self.open.contains(*item));
            return covers.map(|(_, &covers)| terms.and(frame.is_step, covers)).collect();
        }
        let is_kept = frame::keeps_invariant(terms, self.semantics, &frame.after);
        let breaks_invariant = (!self.findings.invariant_is_proved).then(|| terms.and_not(frame.is_step, is_kept));
        // A loop that runs for long may be one that never ends; the replay tells.
        let faults = [frame.has_error, terms.and(frame.is_allowed, frame.log.overrun)];
        faults.into_iter().filter(|_| !self.findings.faults_are_excluded).chain(breaks_invariant).collect()
    }

    fn catch(&mut self, replayer: &mut Replayer, path: Path) -> Result<Option<Path>> {
        let gained: Vec<ItemId> = match replayer.replay(&path) {
            Ok(replay) => replay
                .iter()
                .flat_map(|replay| &replay.items)
                .map(|&(item, _)| item)
                .filter(|item| self.open.contains(item))
                .collect(),
            Err(error) => {
                let shortened = replayer.simplify(path, |replay| replay.is_err());
                return Err(replayer.replay(&shortened).err().unwrap_or(error));
            }
        };
        if gained.is_empty() {
            return Ok(None);
        }
        let covers_all =
            |replay: &Replay| gained.iter().all(|wanted| replay.items.iter().any(|(item, _)| item == wanted));
        let path = replayer.simplify(path, |replay| replay.is_ok_and(|replay| replay.as_ref().is_some_and(covers_all)));
        replayer.replay(&path)?.inspect(|replay| self.findings.add_path(&path, replay, &mut self.open));
        Ok(Some(path))
    }
}
