//! The engines that find which items are feasible, and prove the others infeasible.
//!
//! Start at `portfolio`, which runs the others in turn: `search` explores concrete states and zones, and `symbolic`
//! does SAT-based model checking. `animation` follows single runs with unknown values. The last two ask `sat`.
//! `faults` runs faulty copies of the model beside it.

pub mod animation;
pub mod faults;
pub mod portfolio;
pub mod sat;
pub mod search;
pub mod symbolic;
