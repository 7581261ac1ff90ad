//! Branching test cases: synthesised from a test purpose after Jard and Jéron's TGV, or written by hand and audited.
//! Start at `select::synthesize` and `audit::against_model`. Both search a product of the tester's `view` of the model.

pub mod audit;
pub mod case;
pub mod formula;
mod product;
mod routes;
pub mod select;
#[cfg(test)]
mod twin;
pub mod view;
pub mod window;
pub mod written;
