//! Generates test suites. Start at `plan`, which asks the portfolio what is feasible and has `shortest` choose the
//! tests as walks in a `graph` of model × observer. `finish` adds their endings, `random` draws walks from a
//! profile, `faults` makes tests that detect faults, and `complete` makes suites with a guarantee.

pub mod complete;
pub mod effort;
mod exact;
pub mod faults;
pub mod finish;
pub mod flow;
#[cfg(test)]
mod flow_twin;
pub mod graph;
pub mod greedy;
pub mod later_starts;
mod nearest;
mod network;
pub mod observation;
pub mod plan;
mod postman;
pub mod random;
pub mod shortest;
pub mod test;
mod token_graph;
#[cfg(test)]
mod twin;
