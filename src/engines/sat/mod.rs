//! Decides conditions on terms by bit-blasting. `circuit` is the only user of the SAT solver.

mod bits;
mod circuit;
pub mod decider;
pub mod enabling;
pub mod paths;
#[cfg(test)]
mod twin;
