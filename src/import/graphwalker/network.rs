//! All models as one graph, with scripts read, ids looked up and blocked elements left out.

use super::code::{self, Action, Evaluation, Term};
use super::drawing;
use super::names::Identifiers;
use crate::base::source::Span;
use crate::lang::ast::Name;

pub struct Network {
    pub models: Vec<Model>,
    pub vertices: Vec<Vertex>,
    pub edges: Vec<Edge>,
    /// From a vertex to one with the same shared state in another model.
    pub jumps: Vec<(usize, usize)>,
    /// Where walks begin.
    pub start: Start,
    pub identifiers: Identifiers,
}

pub struct Model {
    pub name: String,
    pub span: Span,
    pub actions: Vec<Action>,
    pub start: Option<Start>,
}

/// A position among all vertices or all edges.
#[derive(Clone, Copy, PartialEq, Eq)]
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
}

/// All that the scripts of one model, vertex or edge may evaluate.
pub struct Scripted<'a> {
    /// For messages.
    pub owner: String,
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

    /// The start of all walks, and then those of other models that no path leads to. GraphWalker moves on to these
    /// without an edge.
    pub fn starts(&self) -> Vec<Start> {
        let first_model = self.element(self.start).model;
        let others = self.models.iter().filter_map(|model| model.start);
        let others = others.filter(|&start| self.element(start).model != first_model);

        let successors = self.successors();
        let mut is_reached = vec![false; self.vertices.len()];
        let mut starts = Vec::new();
        for start in std::iter::once(self.start).chain(others) {
            let (stands_at, first_visited) = match start {
                Start::Vertex(vertex) => (Some(vertex), vertex),
                Start::Edge(edge) => (self.edges[edge].source, self.edges[edge].target),
            };
            if !stands_at.is_some_and(|vertex| is_reached[vertex]) {
                starts.push(start);
                mark_reached(first_visited, &successors, &mut is_reached);
            }
        }
        starts
    }

    /// For each vertex, those that an edge or a jump leads to.
    fn successors(&self) -> Vec<Vec<usize>> {
        let targets = |vertex: &Vertex| vertex.leaving.iter().map(|&edge| self.edges[edge].target).collect();
        let mut successors: Vec<Vec<usize>> = self.vertices.iter().map(targets).collect();
        for &(from, to) in &self.jumps {
            successors[from].push(to);
        }
        successors
    }

    pub fn scripted(&self) -> Vec<Scripted<'_>> {
        let mut found = Vec::new();
        for Model { name, actions, .. } in &self.models {
            found.push(Scripted { owner: format!("the model `{name}`"), evaluations: code::evaluations(actions) });
        }
        for Vertex { element, .. } in &self.vertices {
            let owner = element.drawn.described("vertex");
            found.push(Scripted { owner, evaluations: code::evaluations(&element.actions) });
        }
        for Edge { element, guard, .. } in &self.edges {
            let mut evaluations = Vec::from_iter(guard.iter().map(|term| Evaluation { assigned_to: None, term }));
            evaluations.extend(code::evaluations(&element.actions));
            found.push(Scripted { owner: element.drawn.described("edge"), evaluations });
        }
        found
    }

    pub fn evaluations(&self) -> Vec<Evaluation<'_>> {
        self.scripted().into_iter().flat_map(|scripted| scripted.evaluations).collect()
    }

    pub fn rewrite_assignments(&mut self, replace: &impl Fn(Name, Term) -> Vec<Action>) {
        let models = self.models.iter_mut().map(|model| &mut model.actions);
        let vertices = self.vertices.iter_mut().map(|vertex| &mut vertex.element.actions);
        let edges = self.edges.iter_mut().map(|edge| &mut edge.element.actions);
        for actions in models.chain(vertices).chain(edges) {
            code::rewrite(actions, replace);
        }
    }
}

fn mark_reached(from: usize, successors: &[Vec<usize>], is_reached: &mut [bool]) {
    let mut open = vec![from];
    while let Some(vertex) = open.pop() {
        if !is_reached[vertex] {
            is_reached[vertex] = true;
            open.extend(&successors[vertex]);
        }
    }
}
