//! Reading and writing traces: suites, logs and the events of a live system.
//!
//! Start at `reader`, which takes the bytes that `open` gives through four stages:
//!
//! 1. `decode` turns each line into a `Record`, whatever the trace's format.
//! 2. `check` refuses a line that may hold an event or an argument which would go unread, as that could let a test pass.
//! 3. `resolve` looks the record's names and values up in the model, which gives `Observation`s.
//! 4. `dispatch` finds the test that the line belongs to, and hands the observations to a `TestSink`.
//!
//! A typed `Event` becomes a record directly, and then takes the same way. `write` turns steps into events.

pub mod arguments;
pub mod check;
pub mod csv;
pub mod decode;
pub mod dispatch;
pub mod lines;
pub mod observation;
pub mod open;
pub mod reader;
pub mod record;
pub mod resolve;
pub mod rule;
pub mod settings;
pub mod spelling;
pub mod stored;
pub mod timestamps;
pub mod unread;
pub mod values;
pub mod wholes;
pub mod write;
