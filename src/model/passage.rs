//! What an edge was in the drawing that it came from, for test code and logs that know only the drawing's names.

/// A named vertex or edge of a drawing. Test code has a class for its model and a method for its name.
#[derive(Clone, Debug)]
pub struct Element {
    pub model: String,
    pub name: String,
    /// Unique within its model, or empty.
    pub id: String,
}

/// The named elements that a step passes, in order: the edge that it walks, and the vertex that it arrives at.
pub type Passage = Vec<Element>;
