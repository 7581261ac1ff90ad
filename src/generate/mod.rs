//! Choosing short tests that cover given items.

pub mod effort;
mod estimate;
mod exact;
pub mod finish;
pub mod flow;
#[cfg(test)]
mod flow_twin;
pub mod graph;
pub mod greedy;
mod network;
pub mod paths;
mod postman;
pub mod random;
pub mod shortest;
mod tour;
#[cfg(test)]
mod twin;
