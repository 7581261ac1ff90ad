//! One GraphWalker model as its file has it, whichever the format.

use crate::base::source::{Span, Text};
use crate::lang::ast::Name;

pub struct Drawing {
    pub name: String,
    pub span: Span,
    /// Run once, before the first step.
    pub actions: Vec<Text>,
    pub vertices: Vec<Vertex>,
    pub edges: Vec<Edge>,
    /// The id of a vertex or an edge.
    pub start: Option<Name>,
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
    /// For messages: "the edge `e_Login`".
    pub fn described(&self, noun: &str) -> String {
        match self.name.as_str() {
            "" => format!("the unnamed {noun} `{}`", self.id),
            name => format!("the {noun} `{name}`"),
        }
    }
}
