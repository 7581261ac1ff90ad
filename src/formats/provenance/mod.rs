//! What a reader knows about a model besides its behaviour. It is kept beside the model, so that a model can be
//! cloned and transformed without it.

pub mod drawn_step;
pub mod sketch;
pub mod test_code;

use index_vec::IndexVec;

use self::drawn_step::DrawnStep;
use self::sketch::Sketch;
use self::test_code::TestCode;
use crate::base::{Map, Set};
use crate::model::EdgeId;

/// Begins the note that states the sizes with which a model was read.
pub const READ_WITH: &str = "read with";

#[derive(Default)]
pub struct Provenance {
    /// Sentences that every summary shows, such as what the reader has left out.
    pub notes: Vec<String>,
    /// The reader's options that change the model's meaning. Results are merged only if these are the same.
    pub options: Vec<String>,
    /// The other files that the model's own has named.
    pub files: Vec<std::sync::Arc<crate::base::source::SourceFile>>,
    /// Edges that the reader has proved unreachable, in a model that may have too many states to search.
    pub dead_edges: Set<EdgeId>,
    /// For edges that the reader knows can never be taken, the reason in the file's own terms.
    pub causes: Map<EdgeId, String>,
    /// Queries that cannot serve as items, each with the reason.
    pub skipped_queries: Vec<(String, String)>,
    /// One for each edge of a model that was read from GraphWalker's files; otherwise none.
    pub drawn_steps: IndexVec<EdgeId, DrawnStep>,
    pub test_code: TestCode,
    pub sketch: Sketch,
    /// Whether the format has `else`, so that an unspecified input is something that its author can mend.
    pub has_else: bool,
    /// The runs that a proof is about, if the format leaves others out: "for runs that ...".
    pub proviso: Option<String>,
    /// Why the model may lack runs that its file has. No engine's proof about such a model holds for the file.
    pub under_approximation: Option<String>,
}

impl Provenance {
    pub fn is_graphwalker(&self) -> bool {
        !self.drawn_steps.is_empty()
    }
}
