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
pub mod later_starts;
mod network;
pub mod paths;
pub mod plan;
mod postman;
pub mod random;
pub mod shortest;
pub mod test;
mod tour;
#[cfg(test)]
mod twin;
