//! What an edge stands for in a GraphWalker drawing, for test code and logs that know only the drawing's names.

use std::sync::Arc;

use crate::base::Map;

/// A vertex or edge of a drawing. Test code has a class for its model and a method for its name.
#[derive(Clone, Debug)]
pub struct Element {
    pub model: String,
    /// Empty for an unnamed one.
    pub name: String,
    /// Unique within its model, or empty.
    pub id: String,
}

pub struct DrawnStep {
    /// What a step passes, in order: the edge that it walks, if any, and the vertex that it visits, if any.
    pub elements: Vec<Element>,
    /// If the step moves to a later model's start element: the variable that tells whether a walk has been in that
    /// model. Only such steps read it.
    pub later_start: Option<String>,
    /// All steps share this.
    pub external_values: Arc<ExternalValues>,
}

/// How test code spells the values that steps select.
pub struct ExternalValues {
    pub variables: Vec<External>,
    /// The text of each of the scripts' strings, by its literal. Any other literal is its own text.
    pub strings: Map<String, String>,
}

/// A variable that test code sets.
pub struct External {
    pub name: String,
    /// One holder for each kind of value that it may have. The first whose flag is true applies, or else the last.
    pub holders: Vec<Holder>,
}

pub struct Holder {
    /// The selected boolean that tells whether the variable is of this kind.
    pub flag: String,
    /// The name of the selected value, if the kind has more than one value.
    pub value: Option<String>,
    /// Some value of the kind, for a step that asks only for the kind. `None` if JSON has none.
    pub sample: Option<serde_json::Value>,
}

impl DrawnStep {
    /// The elements that have a name, and so a method in the test code.
    pub fn named(&self) -> impl Iterator<Item = &Element> {
        self.elements.iter().filter(|element| !element.name.is_empty())
    }
}
