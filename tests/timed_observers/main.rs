//! Time in criteria: observers with clocks, the moments of `boundary`, and queries on clocks and deadlock.

#[path = "../common/mod.rs"]
mod common;
mod twin;
