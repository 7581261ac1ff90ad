//! A graph drawn in yEd. All that GraphWalker takes from it, besides its shape, is in the labels.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use roxmltree::{Document, Node};

use super::drawing::{Drawing, Edge, Element, Vertex};
use super::label::{self, Fields, Label, Owner};
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Text};
use crate::base::{Set, limits};
use crate::lang::ast::Name;

pub fn read(file: &Arc<SourceFile>) -> Result<Drawing> {
    let document = parse(file)?;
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

/// A document type is refused, and with it every entity that could expand.
fn parse(file: &Arc<SourceFile>) -> Result<Document<'_>> {
    refuse_deep_nesting(file)?;
    Document::parse(&file.text).map_err(|cause| {
        let place = cause.pos();
        let line = file.text.lines().nth(place.row as usize - 1).unwrap_or_default();
        let column: usize = line.chars().take(place.col as usize - 1).map(char::len_utf8).sum();
        let message = match cause {
            roxmltree::Error::DtdDetected => "a document type (DTD) is not allowed".to_owned(),
            _ => cause.to_string().replace(&format!(" at {place}"), ""),
        };
        Error::at(&file.position(place.row as usize, column + 1), format!("this is not valid GraphML: {message}"))
    })
}

/// The XML parser recurses, so depth is counted before it runs.
fn refuse_deep_nesting(file: &Arc<SourceFile>) -> Result<()> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<[^!?<>](?:[^<>"']|"[^"<]*"|'[^'<]*')*>"#)
            .expect("the pattern is valid")
    });
    let mut depth = 0_usize;
    for tag in MARKUP.find_iter(&file.text) {
        match tag.as_str().as_bytes() {
            [_, b'!' | b'?', ..] | [.., b'/', _] => {}
            [_, b'/', ..] => depth = depth.saturating_sub(1),
            _ => depth += 1,
        }
        if depth > limits::NESTING {
            let message = format!("this is nested too deeply: the limit is {} levels", limits::NESTING);
            return Err(Error::at(&file.span(tag.range()), message));
        }
    }
    Ok(())
}

fn children<'a, 'input>(parent: Node<'a, 'input>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'input>> {
    parent.children().filter(move |child| child.has_tag_name(tag))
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
