//! Reads the files of branching tests: test purposes in `purpose`, and test cases in `case`. Both may be `.aut` files,
//! whose labels `label` resolves against the model.

mod case;
pub mod label;
#[allow(dead_code)]
mod purpose;

pub use self::case::{Branch, Trigger, WrittenCase, WrittenState, read, verdict_mark};
#[allow(unused_imports)]
pub use self::purpose::definition;
