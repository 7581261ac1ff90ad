//! A graph drawn in yEd. All that GraphWalker takes from it, besides its shape, is in the labels.

use std::sync::Arc;

use roxmltree::Node;

use super::drawing::{Drawing, Edge, Element, Vertex};
use super::label::{self, Fields, Label, Owner};
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Text};
use crate::import::xml::{self, children};
use crate::lang::ast::Name;

pub fn read(file: &Arc<SourceFile>) -> Result<Drawing> {
    let document = xml::parse(file, "GraphML")?;
    let root = document.root_element();
    let Some(graph) = children(root, "graph").next() else {
        return Err(Error::at(&file.span(root.range()), "expected GraphML: `<graphml>` with a `<graph>` in it"));
    };
    let (name, span) = (file.stem(), file.span(graph.range()));
    let mut drawing = Drawing { name, span, actions: Vec::new(), vertices: Vec::new(), edges: Vec::new(), start: None };

    let (mut start_nodes, mut notes) = (Set::default(), Set::default());
    let is_group = |node: &Node| children(*node, "graph").next().is_some();
    for node in graph.descendants().filter(|node| node.has_tag_name("node") && !is_group(node)) {
        let (id, label) = (node.attribute("id"), label_of(file, node, "NodeLabel"));
        if node.descendants().any(|shape| shape.has_tag_name("UMLNoteNode")) {
            notes.extend(id);
        } else if label.marks_the_start() {
            start_nodes.extend(id);
        } else {
            let mut fields = label.fields(Owner::Vertex)?;
            drawing.actions.extend(fields.script.take());
            let shared_state = fields.shared_state.take();
            drawing.vertices.push(Vertex { element: element(file, node, fields), shared_state });
        }
    }
    for node in children(graph, "edge") {
        let [source, target] = ["source", "target"].map(|end| node.attribute(end));
        if [source, target].iter().flatten().any(|end| notes.contains(end)) {
            continue;
        }
        let mut fields = label_of(file, node, "EdgeLabel").fields(Owner::Edge)?;
        let guard = fields.guard.take();
        let element = element(file, node, fields);
        if source.is_some_and(|source| start_nodes.contains(source)) {
            drawing.start = Some(Name { text: element.id.clone(), span: element.span.clone() });
        }
        drawing.edges.push(Edge { element, source: source.map(Into::into), target: target.map(Into::into), guard });
    }
    Ok(drawing)
}

fn label_of(file: &Arc<SourceFile>, owner: Node, tag: &str) -> Label {
    let labels = owner.descendants().filter(|node| node.has_tag_name(tag));
    let texts = labels.filter_map(|label| label.first_child().filter(Node::is_text));
    let piece = |node: Node| Text::decoded(node.text().unwrap_or_default(), file.span(node.range()), label::entity);
    Label::new(texts.map(piece).collect())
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
