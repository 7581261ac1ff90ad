//! What is known of a model besides what it does: how its file was read, reachability queries and test code.

use super::{EdgeId, LocationId};
use crate::base::Map;
use crate::base::error::Error;
use crate::model::lang::code::Expr;

#[derive(Default)]
pub struct Annotations {
    /// Sentences that every summary shows, such as what the reader has left out.
    pub notes: Vec<String>,
    /// The reader's options that change the model's meaning. Results are merged only if these are the same.
    pub options: Vec<String>,
    /// For edges that the reader knows can never be taken, the reason in the file's own terms.
    pub causes: Map<EdgeId, String>,
    /// Queries that cannot serve as items, each with the reason.
    pub skipped_queries: Vec<(String, String)>,
    pub test_code: TestCode,
}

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
