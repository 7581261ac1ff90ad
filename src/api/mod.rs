//! The library: one file for each job, with its public function, its options and its result.
//!
//! A job loads a [`Model`](model::Model), and most then join it with criteria into a [`Coverage`](coverage::Coverage).
//! Nothing here prints or exits.

pub mod animate;
pub mod authoring;
mod causes;
pub mod check;
pub mod complete;
pub mod config;
pub mod coverage;
pub mod details;
mod diagnosis;
mod digest;
mod empty_suite;
pub mod generate;
pub mod measure;
pub mod merge;
pub mod model;
pub mod monitor;
pub mod options;
pub mod output;
pub mod random;
pub mod reliability;
pub mod result;
pub mod run;
mod stale;
pub mod synthesize;
pub mod tally;
pub mod update;
mod verify;
