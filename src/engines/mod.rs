//! The engines that find which items are feasible, and prove the others infeasible.

pub mod animation;
pub mod portfolio;
pub mod sat;
pub mod search;
mod shim;
pub mod symbolic;
