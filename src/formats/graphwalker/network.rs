//! All models as one graph, with scripts read, ids looked up and blocked elements left out.

use super::code::{self, Action, Evaluation, Term};
use super::drawing;
use super::names::Identifiers;
use crate::base::source::Span;

pub struct Network {
    pub models: Vec<Model>,
    pub vertices: Vec<Vertex>,
    pub edges: Vec<Edge>,
    /// The pairs of vertices in different models that have the same shared state.
    pub jumps: Vec<(usize, usize)>,
    /// Where walks begin.
    pub start: Start,
    pub identifiers: Identifiers,
    /// What the readers have left out.
    pub notes: Vec<String>,
}

pub struct Model {
    pub name: String,
    pub span: Span,
    pub actions: Vec<Action>,
    pub start: Option<Start>,
}

/// A position among all vertices or all edges.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Start {
    Vertex(usize),
    Edge(usize),
}

pub struct Element {
    pub model: usize,
    pub drawn: drawing::Element,
    pub actions: Vec<Action>,
}

pub struct Vertex {
    pub element: Element,
    pub shared_state: Option<String>,
    pub leaving: Vec<usize>,
}

pub struct Edge {
    pub element: Element,
    pub source: Option<usize>,
    pub target: usize,
    pub guard: Option<Term>,
    pub written_guard: Option<String>,
}

/// All that the scripts of one model, vertex or edge may evaluate.
pub struct ElementCode<'a> {
    /// The element, as messages name it.
    pub owner: String,
    pub guard: Option<&'a Term>,
    /// These include the guard.
    pub evaluations: Vec<Evaluation<'a>>,
}

impl Network {
    /// With several models, an element's name has its model's before it.
    pub fn qualified(&self, model: usize, name: &str) -> String {
        if self.models.len() == 1 { name.to_owned() } else { format!("{}.{name}", self.models[model].name) }
    }

    pub fn element(&self, start: Start) -> &Element {
        match start {
            Start::Vertex(vertex) => &self.vertices[vertex].element,
            Start::Edge(edge) => &self.edges[edge].element,
        }
    }

    /// The start of all walks, and then those of the other models, to which GraphWalker moves on without an edge.
    pub fn starts(&self) -> Vec<Start> {
        let first_model = self.element(self.start).model;
        let others = self.models.iter().filter_map(|model| model.start);
        std::iter::once(self.start).chain(others.filter(|&start| self.element(start).model != first_model)).collect()
    }

    pub fn element_code<'a>(&'a self) -> Vec<ElementCode<'a>> {
        let of_models = self.models.iter().map(|model| (format!("the model `{}`", model.name), None, &model.actions));
        let of_element = |element: &'a Element, noun, guard| (element.drawn.described(noun), guard, &element.actions);
        let of_vertices = self.vertices.iter().map(|vertex| of_element(&vertex.element, "vertex", None));
        let of_edges = self.edges.iter().map(|edge| of_element(&edge.element, "edge", edge.guard.as_ref()));
        let element_code = |(owner, guard, actions): (String, Option<&'a Term>, &'a Vec<Action>)| {
            let of_guard = guard.map(|term| Evaluation { assigned_to: None, term });
            ElementCode { owner, guard, evaluations: of_guard.into_iter().chain(code::evaluations(actions)).collect() }
        };
        of_models.chain(of_vertices).chain(of_edges).map(element_code).collect()
    }

    pub fn evaluations(&self) -> Vec<Evaluation<'_>> {
        self.element_code().into_iter().flat_map(|element_code| element_code.evaluations).collect()
    }
}
