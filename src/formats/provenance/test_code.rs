//! The test code that an UPPAAL model has in its labels and comments.

use crate::base::Map;
use crate::base::error::Error;
use crate::model::lang::code::Expr;
use crate::model::{EdgeId, LocationId};

#[derive(Default)]
pub struct TestCode {
    pub prefix: String,
    pub postfix: String,
    /// Stands for each delay, with `$(D)` for its length.
    pub delay: Option<String>,
    pub file_stem: Option<String>,
    pub file_extension: Option<String>,
    pub on_edges: Map<EdgeId, Snippet>,
    pub on_entry: Map<LocationId, Snippet>,
    pub on_exit: Map<LocationId, Snippet>,
    /// What is wrong with it. That matters only to whoever asks for test code.
    pub problem: Option<Error>,
}

/// Text, with the model's values between its parts.
pub type Snippet = Vec<(String, Option<Expr>)>;
