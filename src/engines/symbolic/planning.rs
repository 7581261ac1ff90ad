//! Single paths from a given state, with whatever arguments they need: to another state, or to any item.

use super::bmc::{BoundedChecker, Objective};
use super::is_encodable;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::criteria::Observer;
use crate::criteria::replay::{Path, Position, Replayer};
use crate::criteria::symbolic::{Covers, SymbolicObserver};
use crate::criteria::tokens::ItemId;
use crate::engines::sat::decider::{Answer, Decider};
use crate::semantics::Semantics;
use crate::semantics::symbolic::{Frame, Term, Terms, Unrolling, frame};

const MAX_STEPS_TO_STATE: u32 = 6;
/// This is less than `settle` may spend, because a running system is kept waiting.
const MAX_PROPAGATIONS_TO_ITEM: u64 = 4_000_000;

/// A shortest path between two states, with the simplest arguments. It may be spurious, so the caller must replay it.
pub fn path_to_state(semantics: &Semantics, from: &[u64], to: &[u64], budget: &Budget) -> Option<Path> {
    if !is_encodable(semantics) {
        return None;
    }
    let (terms, mut decider) = (&mut Terms::default(), Decider::new(budget));
    let mut unrolling = Unrolling::new(terms, semantics, from);
    for _ in 0..MAX_STEPS_TO_STATE {
        unrolling.deepen(terms, semantics);
        let arrives = frame::is_state(terms, semantics, &unrolling.end, to);
        let conditions: Vec<Term> = unrolling.frames().map(|frame| frame.is_step).chain([arrives]).collect();
        let solution = match decider.solve(terms, &conditions) {
            Answer::Yes(solution) => solution,
            Answer::No => continue,
            Answer::Unknown => return None,
        };

        let arguments: Vec<Term> = unrolling.frames().flat_map(Frame::bound_values).collect();
        let mut simplest = decider.simplify(terms, &conditions, &arguments, solution);
        return Some(unrolling.path(terms, semantics, &mut simplest).collect());
    }
    None
}

/// A replayed path from `start` whose last step covers some item. The model must have no clocks.
pub fn path_to_item(
    semantics: &Semantics,
    observer: &Observer,
    start: Position,
    budget: &Budget,
) -> Result<Option<Path>> {
    path_to_one_of(semantics, observer, start, |_| true, budget)
}

/// The same for an item that is `wanted`.
pub fn path_to_one_of(
    semantics: &Semantics,
    observer: &Observer,
    start: Position,
    wanted: impl Fn(ItemId) -> bool,
    budget: &Budget,
) -> Result<Option<Path>> {
    let symbolic = is_encodable(semantics).then(|| SymbolicObserver::new(observer, wanted));
    let Some(symbolic) = symbolic.flatten() else { return Ok(None) };

    let mut replayer = Replayer::new(semantics, observer)?;
    replayer.start_at(start);
    let mut objective = AnyItem(None);
    BoundedChecker::new(replayer, &symbolic, budget)?.search(&mut objective, MAX_PROPAGATIONS_TO_ITEM)?;
    Ok(objective.0)
}

struct AnyItem(Option<Path>);

impl Objective for AnyItem {
    fn is_met(&self) -> bool {
        self.0.is_some()
    }

    fn conditions(&self, terms: &mut Terms, frame: &Frame, covers: &Covers) -> Vec<Term> {
        covers.values().map(|&covers| terms.and(frame.is_step, covers)).collect()
    }

    fn accept(&mut self, replayer: &mut Replayer, witness: Path) -> Result<Option<Path>> {
        let covers = replayer.replay(&witness)?.is_some_and(|replay| !replay.items.is_empty());
        self.0 = covers.then_some(witness);
        Ok(self.0.clone())
    }
}
