//! The test code that an UPPAAL model has in its labels and comments.

use crate::base::Map;
use crate::base::error::Error;
use crate::model::lang::code::Expr;
use crate::model::{EdgeId, LocationId};

#[derive(Default)]
pub struct TestCode {
    pub prefix: String,
    pub postfix: String,
    /// The code for a delay, with `$(D)` for its length.
    pub delay: Option<String>,
    pub file_stem: Option<String>,
    pub file_extension: Option<String>,
    pub on_edges: Map<EdgeId, Snippet>,
    pub on_entry: Map<LocationId, Snippet>,
    pub on_exit: Map<LocationId, Snippet>,
    /// An error in the test code. It is reported only to those who ask for test code.
    pub problem: Option<Error>,
}

/// Pieces of text, each followed by the value of an expression, if it has one.
pub type Snippet = Vec<(String, Option<Expr>)>;
