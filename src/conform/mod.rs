//! Conformance testing: judging traces, driving a live system, and test cases that branch.

pub mod drive;
pub mod monitor;
pub mod purpose;
pub mod repair;
