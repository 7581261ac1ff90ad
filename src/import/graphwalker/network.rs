//! All models as one graph, with scripts read, ids looked up and blocked elements left out.

use super::code::{self, Action, Term};
use super::drawing::{self, Drawing};
use super::names::Identifiers;
use super::script::Scripts;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Map, OrderedMap, grouped, limits, suggest};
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

/// A term that some script evaluates.
pub struct Evaluation<'a> {
    /// `None` for a condition.
    pub assigned_to: Option<&'a Name>,
    pub term: &'a Term,
    /// The model or element that has the script, for messages.
    pub owner: String,
}

impl Network {
    pub fn join(drawings: Vec<Drawing>, start_at: Option<&str>) -> Result<Network> {
        let mut network = Network {
            models: Vec::new(),
            vertices: Vec::new(),
            edges: Vec::new(),
            jumps: Vec::new(),
            start: Start::Vertex(0),
            identifiers: Identifiers::new(),
        };
        let is_alone = drawings.len() == 1;
        for drawing in drawings {
            let prefix = if is_alone { String::new() } else { format!("{}_", drawing.name) };
            network.add(drawing, prefix)?;
        }
        network.jumps = network.find_jumps()?;
        network.start = start_at.map_or_else(|| network.first_start(), |name| network.element_called(name))?;
        if network.starts().len().saturating_sub(1) * network.vertices.len() > limits::EDGES {
            let limit = grouped(limits::EDGES);
            let message = format!("too many models have their own start: the limit is {limit} models times vertices");
            return Err(Error::at(&network.models[0].span, message));
        }
        Ok(network)
    }

    fn add(&mut self, drawing: Drawing, prefix: String) -> Result<()> {
        let model = self.models.len();
        let mut scripts = Scripts { identifiers: &mut self.identifiers, model, prefix };
        let actions = scripts.actions(&drawing.actions, &format!("the model `{}`", drawing.name))?;
        let is_start = |element: &drawing::Element| drawing.start.as_ref().is_some_and(|id| id.text == element.id);
        let mut start = None;

        // A blocked vertex has an id, but no position.
        let mut positions: Map<String, Option<usize>> = Map::default();
        for drawing::Vertex { element: drawn, shared_state } in drawing.vertices {
            let position = (!drawn.is_blocked).then_some(self.vertices.len());
            if positions.insert(drawn.id.clone(), position).is_some() && !drawn.id.is_empty() {
                return Err(Error::at(&drawn.span, format!("two vertices have the id `{}`", drawn.id)));
            }
            let Some(position) = position else { continue };
            start = start.or(is_start(&drawn).then_some(Start::Vertex(position)));
            let actions = scripts.actions(&drawn.actions, &drawn.described("vertex"))?;
            self.vertices.push(Vertex {
                element: Element { model, drawn, actions },
                shared_state,
                leaving: Vec::new(),
            });
        }
        for drawing::Edge { element: drawn, source, target, guard } in drawing.edges {
            let [source, target] = [source, target].map(|id| positions.get(&id?).copied());
            if drawn.is_blocked || source == Some(None) || target == Some(None) {
                continue;
            }
            let (source, owner) = (source.flatten(), drawn.described("edge"));
            let target =
                target.flatten().ok_or_else(|| Error::at(&drawn.span, format!("{owner} leads to no vertex")))?;
            let (guard, side_effect) = guard.map(|text| scripts.guard(&text, &owner)).transpose()?.unwrap_or_default();
            if let Some(source) = source {
                self.vertices[source].add_leaving(&self.edges, side_effect)?;
            }
            start = start.or(is_start(&drawn).then_some(Start::Edge(self.edges.len())));
            let actions = scripts.actions(&drawn.actions, &owner)?;
            self.edges.push(Edge { element: Element { model, drawn, actions }, source, target, guard });
        }
        self.models.push(Model { name: drawing.name, span: drawing.span, actions, start });
        Ok(())
    }

    fn find_jumps(&self) -> Result<Vec<(usize, usize)>> {
        let mut sharing: OrderedMap<&str, Vec<usize>> = OrderedMap::default();
        for (position, vertex) in self.vertices.iter().enumerate() {
            if let Some(state) = &vertex.shared_state {
                sharing.entry(state).or_default().push(position);
            }
        }
        let (mut jumps, mut pairs) = (Vec::new(), 0);
        for group in sharing.values() {
            pairs += group.len() * group.len();
            if pairs > limits::EDGES {
                let message = format!("too many vertices share a state: the limit is {} pairs", grouped(limits::EDGES));
                return Err(Error::at(&self.vertices[group[0]].element.drawn.span, message));
            }
            jumps.extend(group.iter().flat_map(|&from| group.iter().map(move |&to| (from, to))));
        }
        jumps.retain(|&(from, to)| self.vertices[from].element.model != self.vertices[to].element.model);
        Ok(jumps)
    }

    fn first_start(&self) -> Result<Start> {
        self.models.iter().find_map(|model| model.start).ok_or_else(|| {
            Error::at(&self.models[0].span, "no model has a start element that exists and is not blocked")
                .help("name a vertex or an edge with `--start-at NAME`")
        })
    }

    /// The first element with this name, `Model.name` or id.
    fn element_called(&self, wanted: &str) -> Result<Start> {
        let vertices = (0..self.vertices.len()).map(Start::Vertex);
        let mut all: Vec<Start> = vertices.chain((0..self.edges.len()).map(Start::Edge)).collect();
        all.sort_by_key(|&start| self.element(start).model);
        let is_wanted = |start: &Start| {
            let Element { model, drawn, .. } = self.element(*start);
            [&drawn.name, &drawn.id, &format!("{}.{}", self.models[*model].name, drawn.name)]
                .iter()
                .any(|name| *name == wanted)
        };
        all.iter().copied().find(is_wanted).ok_or_else(|| {
            let names = all.iter().map(|&start| self.element(start).drawn.name.as_str());
            Error::new(format!("cannot start at `{wanted}`: no vertex or edge has that name"))
                .maybe_help(suggest::hint(wanted, names.filter(|name| !name.is_empty())))
        })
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
        let mut onward = vec![Vec::new(); self.vertices.len()];
        let edges = self.edges.iter().filter_map(|edge| Some((edge.source?, edge.target)));
        edges.chain(self.jumps.iter().copied()).for_each(|(from, to)| onward[from].push(to));

        let others = self.models.iter().filter_map(|model| model.start);
        let others = others.filter(|&start| self.element(start).model != self.element(self.start).model);
        let (mut starts, mut is_reached) = (Vec::new(), vec![false; self.vertices.len()]);
        for start in std::iter::once(self.start).chain(others) {
            let (before, first) = match start {
                Start::Vertex(vertex) => (Some(vertex), vertex),
                Start::Edge(edge) => (self.edges[edge].source, self.edges[edge].target),
            };
            if before.is_some_and(|vertex| is_reached[vertex]) {
                continue;
            }
            starts.push(start);
            let mut open = vec![first];
            while let Some(vertex) = open.pop() {
                if !std::mem::replace(&mut is_reached[vertex], true) {
                    open.extend(&onward[vertex]);
                }
            }
        }
        starts
    }

    pub fn evaluations(&self) -> Vec<Evaluation<'_>> {
        let models = self.models.iter().map(|model| (format!("the model `{}`", model.name), None, &model.actions));
        let vertices = self.vertices.iter().map(|vertex| &vertex.element);
        let vertices = vertices.map(|element| (element.drawn.described("vertex"), None, &element.actions));
        let edges = self
            .edges
            .iter()
            .map(|Edge { element, guard, .. }| (element.drawn.described("edge"), guard.as_ref(), &element.actions));
        let mut found = Vec::new();
        for (owner, guard, actions) in models.chain(vertices).chain(edges) {
            let terms = guard.map(|guard| (None, guard)).into_iter().chain(code::evaluations(actions));
            found.extend(terms.map(|(assigned_to, term)| Evaluation { assigned_to, term, owner: owner.clone() }));
        }
        found
    }

    pub fn rewrite_assignments(&mut self, replace: &impl Fn(Name, Term) -> Vec<Action>) {
        let models = self.models.iter_mut().map(|model| &mut model.actions);
        let vertices = self.vertices.iter_mut().map(|vertex| &mut vertex.element.actions);
        let edges = self.edges.iter_mut().map(|edge| &mut edge.element.actions);
        models.chain(vertices).chain(edges).for_each(|actions| code::rewrite(actions, replace));
    }
}

impl Vertex {
    /// Adds the edge that comes after `edges`. All guards run at each visit, whichever edge is then taken, so the
    /// `side_effect` of its guard is the vertex's.
    fn add_leaving(&mut self, edges: &[Edge], side_effect: Option<Action>) -> Result<()> {
        if let Some(Action::Set(variable, _)) = &side_effect {
            let mut earlier_guards = self.leaving.iter().filter_map(|&edge| edges[edge].guard.as_ref());
            if earlier_guards.any(|guard| guard.reads().contains(&variable.text.as_str())) {
                let vertex = self.element.drawn.described("vertex");
                let message = format!("this guard assigns a variable that an earlier guard at {vertex} reads");
                return Err(Error::at(&variable.span, message).help("`=` assigns, `==` compares"));
            }
        }
        self.element.actions.extend(side_effect);
        self.leaving.push(edges.len());
        Ok(())
    }
}
