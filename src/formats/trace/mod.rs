//! Suites and logs: from bytes to lines, from lines to records, from records to what they say about a model.

pub mod arguments;
pub mod check;
pub mod decode;
mod event;
pub mod lines;
pub mod observation;
pub mod reader;
pub mod record;
pub mod resolve;
pub mod settings;
pub mod spelling;
pub mod timestamps;
pub mod unread;
pub mod values;
pub mod write;

// The earlier names of modules, until their last users have moved.
#[allow(unused_imports)]
pub use self::{timestamps as stamps, unread as reading};
