//! Joins the drawings into one network, and finds where its walks begin.

use super::code::Action;
use super::drawing::{self, Drawing};
use super::names::{Identifiers, Scope};
use super::network::{Edge, Element, Model, Network, Start, Vertex};
use super::script::{Definitions, Guard, Scripts};
use crate::base::error::{Error, Result};
use crate::base::{Map, OrderedMap, grouped, limits, suggest};
use crate::model::lang::check::ASSIGN_OR_COMPARE;

pub fn network(drawings: Vec<Drawing>, start_at: Option<&str>, mut identifiers: Identifiers) -> Result<Network> {
    let mut parts = Parts::default();
    let is_alone = drawings.len() == 1;
    let scope = |model, drawing: &Drawing| Scope {
        model: Some(model),
        prefix: if is_alone { String::new() } else { format!("{}_", drawing.name) },
    };
    let mut definitions = Definitions::default();
    for (model, drawing) in drawings.iter().enumerate() {
        drawing.all_actions().try_for_each(|script| definitions.collect(script, &scope(model, drawing)))?;
    }
    for (model, drawing) in drawings.into_iter().enumerate() {
        let scope = scope(model, &drawing);
        let scripts = Scripts { identifiers: &mut identifiers, definitions: &mut definitions, scope };
        let start_id = drawing.start.as_ref().map(|id| id.text.clone());
        ModelReader { parts: &mut parts, scripts, model, start_id, start: None, ends: Map::default() }.read(drawing)?;
    }

    let jumps = parts.jumps()?;
    let start = match start_at {
        Some(name) => parts.element_called(name)?,
        None => parts.first_start()?,
    };
    let Parts { models, vertices, edges, notes } = parts;
    let network = Network { models, vertices, edges, jumps, start, identifiers, notes };
    refuse_too_many_starts(&network)?;
    Ok(network)
}

/// Each start after the first needs an edge from every vertex, whose guard asks about each start before it.
fn refuse_too_many_starts(network: &Network) -> Result<()> {
    if (network.starts().len() - 1).pow(2) * network.vertices.len() <= limits::EDGES {
        return Ok(());
    }
    let limit = grouped(limits::EDGES);
    let message =
        format!("too many models have their own start: their number squared, times the vertices, may be {limit}");
    Err(Error::at(&network.models[0].span, message))
}

#[derive(Default)]
struct Parts {
    models: Vec<Model>,
    vertices: Vec<Vertex>,
    edges: Vec<Edge>,
    notes: Vec<String>,
}

/// Adds one drawing to the parts.
struct ModelReader<'a> {
    parts: &'a mut Parts,
    scripts: Scripts<'a>,
    model: usize,
    start_id: Option<String>,
    start: Option<Start>,
    /// The position of each of the model's vertices, by its id. A blocked one has none.
    ends: Map<String, Option<usize>>,
}

impl ModelReader<'_> {
    fn read(mut self, drawing: Drawing) -> Result<()> {
        let actions = self.scripts.actions(&drawing.actions, &format!("the model `{}`", drawing.name))?;
        self.parts.notes.extend(drawing.notes);
        for vertex in drawing.vertices {
            self.add_vertex(vertex)?;
        }
        for edge in drawing.edges {
            self.add_edge(edge)?;
        }
        self.parts.models.push(Model { name: drawing.name, span: drawing.span, actions, start: self.start });
        Ok(())
    }

    fn add_vertex(&mut self, drawing::Vertex { element: drawn, shared_state }: drawing::Vertex) -> Result<()> {
        let position = self.parts.vertices.len();
        let end = (!drawn.is_blocked).then_some(position);
        if self.ends.insert(drawn.id.clone(), end).is_some() && !drawn.id.is_empty() {
            let (id, place) = (&drawn.id, &drawn.span);
            self.parts.notes.push(format!("two vertices have the id `{id}`, and edges mean the later one ({place})"));
        }
        if drawn.is_blocked {
            return Ok(());
        }

        let owner = drawn.described("vertex");
        let element = self.element(drawn, Start::Vertex(position), &owner)?;
        self.parts.vertices.push(Vertex { element, shared_state, leaving: Vec::new() });
        Ok(())
    }

    fn add_edge(&mut self, drawing::Edge { element: drawn, source, target, guard }: drawing::Edge) -> Result<()> {
        let [from, to] = [&source, &target].map(|id| self.ends.get(id.as_ref()?).copied());
        if drawn.is_blocked || [from, to].contains(&Some(None)) {
            return Ok(());
        }
        let owner = drawn.described("edge");
        let target = to.flatten().ok_or_else(|| Error::at(&drawn.span, format!("{owner} leads to no vertex")))?;
        let (source_id, source) = (source, from.flatten());
        if let (None, Some(id)) = (source, source_id)
            && self.start_id.as_ref() != Some(&drawn.id)
        {
            self.parts.notes.push(format!("{owner} leaves `{id}`, which is the id of no vertex ({})", drawn.span));
        }

        let position = self.parts.edges.len();
        let written_guard = guard.as_ref().map(|text| text.value.clone());
        // An edge with no source can only be a start edge, whose guard is never evaluated.
        let guard = match guard.filter(|_| source.is_some()) {
            Some(text) => self.scripts.guard(&text, &owner)?,
            None => Guard::default(),
        };
        if let Some(source) = source {
            if let Some(assignment) = guard.assignment {
                self.parts.run_at_each_visit(source, assignment)?;
            }
            self.parts.vertices[source].leaving.push(position);
        }

        let element = self.element(drawn, Start::Edge(position), &owner)?;
        self.parts.edges.push(Edge { element, source, target, guard: guard.condition, written_guard });
        Ok(())
    }

    /// Reads the element's actions. The first element with the start's id is the model's start.
    fn element(&mut self, drawn: drawing::Element, position: Start, owner: &str) -> Result<Element> {
        if self.start_id.as_ref() == Some(&drawn.id) {
            self.start.get_or_insert(position);
        }
        Ok(Element { model: self.model, actions: self.scripts.actions(&drawn.actions, owner)?, drawn })
    }
}

impl Parts {
    /// Makes a guard's assignment an action of the vertex, as all guards run at each visit, whichever edge is taken.
    fn run_at_each_visit(&mut self, vertex: usize, assignment: Action) -> Result<()> {
        let vertex = &mut self.vertices[vertex];
        let mut earlier_guards = vertex.leaving.iter().filter_map(|&edge| self.edges[edge].guard.as_ref());
        if let Action::Set(variable, _) = &assignment
            && earlier_guards.any(|guard| guard.reads().contains(&variable.text.as_str()))
        {
            let vertex = vertex.element.drawn.described("vertex");
            let message = format!("this guard assigns a variable that an earlier guard at {vertex} reads");
            return Err(Error::at(&variable.span, message).help(ASSIGN_OR_COMPARE));
        }
        vertex.element.actions.push(assignment);
        Ok(())
    }

    fn jumps(&self) -> Result<Vec<(usize, usize)>> {
        let mut sharing: OrderedMap<&str, Vec<usize>> = OrderedMap::default();
        for (position, vertex) in self.vertices.iter().enumerate() {
            if let Some(state) = &vertex.shared_state {
                sharing.entry(state).or_default().push(position);
            }
        }

        let model_of = |vertex: usize| self.vertices[vertex].element.model;
        let mut jumps = Vec::new();
        let mut pairs = 0;
        for group in sharing.values() {
            pairs += group.len() * group.len();
            if pairs > limits::EDGES {
                let message = format!("too many vertices share a state: the limit is {} pairs", grouped(limits::EDGES));
                return Err(Error::at(&self.vertices[group[0]].element.drawn.span, message));
            }
            for &from in group {
                let in_other_models = group.iter().filter(|&&to| model_of(to) != model_of(from));
                jumps.extend(in_other_models.map(|&to| (from, to)));
            }
        }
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
        let vertices =
            self.vertices.iter().enumerate().map(|(position, vertex)| (Start::Vertex(position), &vertex.element));
        let edges = self.edges.iter().enumerate().map(|(position, edge)| (Start::Edge(position), &edge.element));
        let mut elements: Vec<(Start, &Element)> = vertices.chain(edges).collect();
        elements.sort_by_key(|(_, element)| element.model);

        for (start, Element { model, drawn, .. }) in &elements {
            let full_name = format!("{}.{}", self.models[*model].name, drawn.name);
            if drawn.name == wanted || drawn.id == wanted || full_name == wanted {
                return Ok(*start);
            }
        }
        let names = elements.iter().map(|(_, element)| element.drawn.name.as_str()).filter(|name| !name.is_empty());
        let error = Error::usage(format!("cannot start at `{wanted}`: no vertex or edge has that name"));
        Err(error.maybe_help(suggest::hint(wanted, names)))
    }
}
