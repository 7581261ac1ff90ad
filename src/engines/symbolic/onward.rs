//! Asks the solver for a way to an item from wherever a running test has got to.

use crate::base::error::Result;
use crate::base::stop::Budget;
use crate::criteria::Observer;
use crate::criteria::replay::{Path, Position, Replayer};
use crate::criteria::symbolic::SymbolicObserver;
use crate::engines::symbolic::hunt::{Hunter, Objective, Stage};
use crate::engines::symbolic::is_within_reach;
use crate::semantics::Semantics;
use crate::semantics::symbolic::terms::{Term, Terms};

/// In propagations of the SAT solver. It is less than a search gets, as the system is kept waiting.
const PATIENCE: u64 = 4_000_000;

/// A replayed path from `start` whose last step covers some item. For models without clocks.
pub fn path_from(semantics: &Semantics, observer: &Observer, start: Position, budget: &Budget) -> Result<Option<Path>> {
    if !is_within_reach(semantics) {
        return Ok(None);
    }
    let Some(symbolic) = SymbolicObserver::new(observer, |_| true) else { return Ok(None) };

    let mut replayer = Replayer::new(semantics, observer)?;
    replayer.first.state = start.state.clone();
    replayer.start = start;
    let mut objective = AnyItem(None);
    Hunter::new(replayer, &symbolic, budget)?.hunt(&mut objective, PATIENCE)?;
    Ok(objective.0)
}

struct AnyItem(Option<Path>);

impl Objective for AnyItem {
    fn is_all_caught(&self) -> bool {
        self.0.is_some()
    }

    fn wanted(&self, terms: &mut Terms, stage: &Stage) -> Vec<Term> {
        stage.covers.values().map(|&covers| terms.and(stage.frame.is_step, covers)).collect()
    }

    fn catch(&mut self, replayer: &mut Replayer, path: Path) -> Result<Option<Path>> {
        let covers = replayer.replay(&path)?.is_some_and(|replay| !replay.items.is_empty());
        self.0 = covers.then_some(path);
        Ok(self.0.clone())
    }
}
