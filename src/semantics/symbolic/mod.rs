//! The symbolic semantics: what a model does when its values are terms instead of numbers. No solver is called here.
//!
//! Start at [`Frame`], the transition relation of one step, which an [`Unrolling`] repeats. A frame is built by running
//! the edges' code in the [`Executor`], which makes [`Terms`] and records in a [`Log`] what the code did.

pub mod executor;
pub mod frame;
pub mod log;
pub mod one_step;
pub mod terms;
pub mod unrolling;
