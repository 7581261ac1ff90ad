//! One GraphWalker model as its file has it, whichever the format.

use crate::base::source::{Span, Text};
use crate::formats::provenance::sketch::Position;
use crate::model::lang::ast::Name;

/// Stands in a script for each byte of a comment that GraphWalker drops from a yEd label, so that every place stays.
/// It is white space to JavaScript, and no XML file can hold it.
pub const DROPPED_COMMENT_BYTE: char = '\u{b}';

pub struct Drawing {
    pub name: String,
    pub span: Span,
    /// The scripts that run once, before the first step.
    pub actions: Vec<Text>,
    pub vertices: Vec<Vertex>,
    pub edges: Vec<Edge>,
    /// The id of a vertex or an edge.
    pub start: Option<Name>,
    /// Notes on what the reader has left out.
    pub notes: Vec<String>,
}

impl Drawing {
    pub fn all_actions(&self) -> impl Iterator<Item = &Text> {
        let vertices = self.vertices.iter().map(|vertex| &vertex.element);
        let elements = vertices.chain(self.edges.iter().map(|edge| &edge.element));
        self.actions.iter().chain(elements.filter(|element| !element.is_blocked).flat_map(|element| &element.actions))
    }
}

/// What vertices and edges both have.
pub struct Element {
    pub id: String,
    /// Empty for an unnamed one.
    pub name: String,
    pub span: Span,
    pub actions: Vec<Text>,
    pub requirements: Vec<Name>,
    pub is_blocked: bool,
    /// Where a vertex is drawn, or the node from which a start edge comes.
    pub position: Option<Position>,
    /// The points that an edge passes.
    pub bends: Vec<Position>,
}

pub struct Vertex {
    pub element: Element,
    pub shared_state: Option<String>,
}

pub struct Edge {
    pub element: Element,
    /// The ids of vertices.
    pub source: Option<String>,
    pub target: Option<String>,
    pub guard: Option<Text>,
}

impl Element {
    /// The element as messages name it, such as "the edge `e_Login`".
    pub fn described(&self, noun: &str) -> String {
        match self.name.as_str() {
            "" => format!("the unnamed {noun} `{}`", self.id),
            name => format!("the {noun} `{name}`"),
        }
    }
}
