//! The constraint engine: proves items infeasible, or finds the steps and arguments that reach them.

pub mod boundary;
mod guesses;
pub mod homing;
mod hunt;
pub mod induction;
#[cfg(test)]
mod induction_twin;
pub mod onward;
mod samples;
mod simplify;
pub mod targets;

use crate::semantics::Semantics;

/// A model so large that one frame of it would use up all patience gets nothing from the solver.
fn is_within_reach(semantics: &Semantics) -> bool {
    const MOST_EDGES: usize = 5_000;
    const MOST_CELLS: usize = 20_000;
    semantics.model.edges.len() <= MOST_EDGES && semantics.model.cells().len() <= MOST_CELLS
}
