//! Branching test cases: synthesised from a test purpose after Jard and Jéron's TGV, or written by hand and audited.
//! Start at `select::synthesize` and `audit::against_model`. Both search a product of the tester's `view` of the model.

pub mod audit;
pub mod case;
pub mod select;
mod view;
pub mod written;
