//! The errors of the JSON library, in the form of our own.

use std::sync::Arc;

use super::source::{SourceFile, Span};

/// The message without its place, which our own errors give.
pub fn cause_of(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).replace("EOF", "the end")
}

pub fn place_of(error: &serde_json::Error, file: &Arc<SourceFile>) -> Span {
    file.position(error.line(), error.column())
}
