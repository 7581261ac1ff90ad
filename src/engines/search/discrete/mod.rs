//! The state space of a model without clocks.
//!
//! Tokens move independently, so a node is a state with one word of the tokens that have ever reached it, and it is
//! expanded again only for tokens that are new there. An observer with more than 64 live tokens has one node for each
//! state and block.

mod shard;
mod witness;
mod worker;

pub use self::worker::DiscreteWorker;
