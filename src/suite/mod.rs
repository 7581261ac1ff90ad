//! Choosing short tests that cover given items.

mod exact;
pub mod flow;
pub mod graph;
pub mod greedy;
pub mod paths;
mod postman;
pub mod random;
pub mod shortest;
mod tour;
