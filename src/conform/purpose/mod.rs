//! Branching test cases: synthesised from a test purpose after Jard and Jéron's TGV, or written by hand and audited.

pub mod audit;
pub mod case;
mod laxness;
mod product;
pub mod select;
mod view;
pub mod written;
