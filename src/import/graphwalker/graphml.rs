//! A graph drawn in yEd. All that GraphWalker takes from it, besides its shape, is in the labels.

use std::sync::Arc;

use roxmltree::Node;

use super::drawing::{Drawing, Edge, Element, Vertex};
use super::label::{Fields, Label, Owner};
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::import::xml::{self, children};
use crate::lang::ast::Name;

pub fn read(file: &Arc<SourceFile>) -> Result<Drawing> {
    let document = xml::parse(file, "GraphML")?;
    let root = document.root_element();
    let Some(graph) = children(root, "graph").next() else {
        return Err(Error::at(&file.span(root.range()), "expected GraphML: `<graphml>` with a `<graph>` in it"));
    };
    let drawing = Drawing {
        name: file.stem(),
        span: file.span(graph.range()),
        actions: Vec::new(),
        vertices: Vec::new(),
        edges: Vec::new(),
        start: None,
    };
    let mut reader = Reader { file, drawing, start_nodes: Set::default(), notes: Set::default() };

    let is_group = |node: &Node| children(*node, "graph").next().is_some();
    for node in graph.descendants().filter(|node| node.has_tag_name("node") && !is_group(node)) {
        reader.node(node)?;
    }
    for edge in children(graph, "edge") {
        reader.edge(edge)?;
    }
    Ok(reader.drawing)
}

struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    drawing: Drawing,
    /// The ids of the nodes that are no vertices.
    start_nodes: Set<&'a str>,
    notes: Set<&'a str>,
}

impl<'a> Reader<'a> {
    fn node(&mut self, node: Node<'a, '_>) -> Result<()> {
        if node.descendants().any(|shape| shape.has_tag_name("UMLNoteNode")) {
            self.notes.extend(node.attribute("id"));
            return Ok(());
        }
        let label = label_of(self.file, node, "NodeLabel");
        if label.marks_the_start() {
            self.start_nodes.extend(node.attribute("id"));
            return Ok(());
        }

        let mut fields = label.fields(Owner::Vertex)?;
        // `INIT` runs once for the model, not at each visit.
        self.drawing.actions.extend(fields.script.take());
        let shared_state = fields.shared_state.take();
        self.drawing.vertices.push(Vertex { element: element(self.file, node, fields), shared_state });
        Ok(())
    }

    fn edge(&mut self, node: Node) -> Result<()> {
        let (source, target) = (node.attribute("source"), node.attribute("target"));
        if source.into_iter().chain(target).any(|end| self.notes.contains(end)) {
            return Ok(());
        }

        let mut fields = label_of(self.file, node, "EdgeLabel").fields(Owner::Edge)?;
        let guard = fields.guard.take();
        let element = element(self.file, node, fields);
        if source.is_some_and(|source| self.start_nodes.contains(source)) {
            self.drawing.start = Some(Name { text: element.id.clone(), span: element.span.clone() });
        }
        self.drawing.edges.push(Edge {
            element,
            source: source.map(Into::into),
            target: target.map(Into::into),
            guard,
        });
        Ok(())
    }
}

fn label_of(file: &Arc<SourceFile>, owner: Node, tag: &str) -> Label {
    let labels = owner.descendants().filter(|node| node.has_tag_name(tag));
    Label::new(labels.map(|label| xml::leading_text(file, label)).collect())
}

fn element(file: &Arc<SourceFile>, node: Node, fields: Fields) -> Element {
    let name = fields.name.unwrap_or_else(|| Name { text: String::new(), span: file.span(node.range()) });
    Element {
        // GraphML lets an edge go without an id, but a start edge is found by its id.
        id: node.attribute("id").map_or_else(|| format!("#{}", node.id().get()), str::to_owned),
        name: name.text,
        span: name.span,
        actions: fields.script.into_iter().collect(),
        requirements: fields.requirements,
        is_blocked: fields.is_blocked,
    }
}
