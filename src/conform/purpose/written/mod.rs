//! Reads the files of branching tests: test purposes in `purpose`, and test cases in `case`. Both may be `.aut` files,
//! whose labels `label` resolves against the model.

mod case;
mod label;
mod purpose;

pub use self::case::{Branch, Trigger, WrittenCase, WrittenState, read, verdict_mark};
pub use self::purpose::definition;
