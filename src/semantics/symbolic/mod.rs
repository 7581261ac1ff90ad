//! The symbolic step: what a model does when values are terms instead of numbers.

pub mod executor;
pub mod frame;
pub mod log;
pub mod one_step;
pub mod terms;
pub mod unrolling;
