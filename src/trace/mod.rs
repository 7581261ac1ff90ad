//! Suites and logs: from bytes to lines, from lines to records, from records to what they say about a model.

pub mod array;
pub mod decoder;
pub mod json;
pub mod lines;
pub mod observation;
pub mod record;
pub mod settings;
pub mod stamps;
mod table;
pub mod values;
pub mod walk;
pub mod write;
