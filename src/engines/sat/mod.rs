//! Decides conditions on terms by bit-blasting (`bits`) or in linear arithmetic (`linear`). Start at `decider`;
//! `circuit` is the only user of the SAT solver.
//!
//! `enabling` and `paths` answer questions about single edges: which values enable one, and which behaviours it has.

mod bits;
mod circuit;
pub mod decider;
pub mod enabling;
mod linear;
pub mod paths;
#[cfg(test)]
mod twin;
