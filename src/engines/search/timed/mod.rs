//! The state space of a model with clocks.
//!
//! A node is a state, a zone and the tokens that are new there. A token is subsumed where a node of the same state has
//! it with a zone that includes the new one. Each node has one parent, so a witness is its chain of parents.

mod shard;
mod witness;
mod worker;

pub use self::worker::TimedWorker;
