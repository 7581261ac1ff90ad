//! The constraint engine: proves items infeasible, or finds the steps and arguments that reach them.

pub mod boundary;
mod candidates;
pub mod homing;
mod hunt;
pub mod induction;
pub mod onward;
pub mod replay;
pub mod targets;
