//! Settles which items are feasible, by running the engines in turn. Every job asks here, and none calls an engine to
//! that end itself.
//!
//! A [`Problem`] is a model with its criteria. `schedule` decides which engine runs when, and gives an [`Analysis`],
//! which has a witness or a proof for each item that the engines could settle.

mod analysis;
mod causes;
mod cost;
mod elements;
mod faults;
mod few_clocks;
mod problem;
mod schedule;
pub mod unspecified;

pub use self::analysis::{Analysis, Feasibility};
pub use self::faults::{FaultFindings, Finding, analyse_faults, prefix};
pub use self::problem::{Engine, Problem, Settings};
pub use self::schedule::{all_states, analyse, analyse_observers, analyse_up_to, explore};
