//! The constraint engine: SAT-based model checking of the model together with its observer.
//!
//! Start at [`settle`]. It proves items infeasible by `induction`, strengthened with invariants from `candidates`, and
//! finds witnesses for the others by bounded model checking in `bmc`. `k_induction` is the costlier proof for what that
//! leaves. `planning` finds single paths for suites and running tests, `revealing` finds the arguments of observation
//! calls, and `boundary` finds the extremes of behaviours.
//!
//! The encoding has more steps than the model, so a proof holds for the model and a path counts only once it has been
//! replayed. Effort is counted in the SAT solver's propagations and not timed, so results are reproducible.

mod bmc;
pub mod boundary;
mod candidates;
mod feasibility;
pub mod induction;
#[cfg(test)]
mod induction_twin;
mod k_induction;
#[cfg(test)]
mod k_induction_twin;
mod minimise;
mod planning;
mod revealing;

pub use self::feasibility::{Findings, Turn, settle};
pub use self::k_induction::{Goals, prove_by_k_induction};
pub use self::planning::{path_to_item, path_to_one_of, path_to_state};
pub use self::revealing::revealing_arguments;
use crate::semantics::Semantics;

/// Whether the model is small enough to encode. One frame of a larger one would use up all the effort.
pub fn is_encodable(semantics: &Semantics) -> bool {
    const MAX_EDGES: usize = 5_000;
    const MAX_CELLS: usize = 20_000;
    semantics.model.edges.len() <= MAX_EDGES && semantics.model.cells().len() <= MAX_CELLS
}
