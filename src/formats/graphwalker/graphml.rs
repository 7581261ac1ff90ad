//! A graph drawn in yEd. All that GraphWalker takes from it, besides its shape, is in the labels.

use std::sync::Arc;

use roxmltree::Node;

use super::drawing::{Drawing, Edge, Element, Vertex};
use super::label::{Fields, Label, Owner};
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::base::{OrderedMap, Set, counted};
use crate::formats::provenance::sketch::{self, Position};
use crate::formats::xml::{self, children};
use crate::model::lang::ast::Name;

/// GraphWalker passes over nodes of yEd's other shapes, such as notes.
const VERTEX_SHAPES: [&str; 5] = ["GenericNode", "ShapeNode", "GroupNode", "ImageNode", "TableNode"];

pub fn read(file: &Arc<SourceFile>) -> Result<Drawing> {
    let document = xml::parse(file, "GraphML")?;
    let root = document.root_element();
    let Some(graph) = children(root, "graph").next() else {
        return Err(Error::at(&file.span(root.range()), "expected GraphML: `<graphml>` with a `<graph>` in it"));
    };
    let (actions, vertices, edges, start, notes) = Default::default();
    let drawing = Drawing { name: file.stem(), span: file.span(graph.range()), actions, vertices, edges, start, notes };
    let mut reader =
        Reader { file, drawing, vertices: Set::default(), starts: OrderedMap::default(), left_out: Vec::new() };

    let is_group = |node: &Node| children(*node, "graph").next().is_some();
    for node in graph.descendants().filter(|node| node.has_tag_name("node") && !is_group(node)) {
        reader.node(node)?;
    }
    for edge in graph.descendants().filter(|node| node.has_tag_name("edge")) {
        reader.edge(edge, edge.parent() == Some(graph))?;
    }
    Ok(reader.finish())
}

struct Reader<'a, 'input> {
    file: &'a Arc<SourceFile>,
    drawing: Drawing,
    /// The ids of the vertices so far.
    vertices: Set<&'a str>,
    /// The nodes that are labelled `Start`, by their ids. Only the last one is the start.
    starts: OrderedMap<&'a str, Node<'a, 'input>>,
    /// The edges that GraphWalker does not read.
    left_out: Vec<Node<'a, 'input>>,
}

impl<'a, 'input> Reader<'a, 'input> {
    fn node(&mut self, node: Node<'a, 'input>) -> Result<()> {
        let is_other_shape =
            |tag: &str| tag.ends_with("Node") && !VERTEX_SHAPES.iter().any(|shape| tag.contains(shape));
        if children(node, "data").flat_map(|data| data.children()).any(|shape| is_other_shape(shape.tag_name().name()))
        {
            return Ok(());
        }
        let label = label_of(self.file, node, "NodeLabel");
        if label.marks_the_start() {
            self.starts.extend(node.attribute("id").map(|id| (id, node)));
            return Ok(());
        }

        let mut fields = label.fields(Owner::Vertex)?;
        // `INIT` runs once for the model, not at each visit.
        self.drawing.actions.extend(fields.script.take());
        self.add_vertex(node, fields);
        Ok(())
    }

    fn add_vertex(&mut self, node: Node<'a, 'input>, mut fields: Fields) {
        let shared_state = fields.shared_state.take();
        self.drawing.vertices.push(Vertex { element: element(self.file, node, fields), shared_state });
        self.vertices.extend(node.attribute("id"));
    }

    fn edge(&mut self, node: Node<'a, 'input>, is_at_top: bool) -> Result<()> {
        let ends = ["source", "target"].map(|end| node.attribute(end).unwrap_or_default());
        if !is_at_top || !ends.iter().all(|end| self.vertices.contains(end) || self.starts.contains_key(end)) {
            self.left_out.push(node);
            return Ok(());
        }
        let [source, target] = ends;
        let source = Some(source).filter(|source| self.starts.last().is_none_or(|(start, _)| start != source));

        // At any other end of an edge, a node that is labelled `Start` is a vertex with no name.
        for end in source.into_iter().chain([target]) {
            if let Some(&start) = self.starts.get(end).filter(|_| !self.vertices.contains(end)) {
                self.add_vertex(start, Fields::default());
            }
        }

        let mut fields = label_of(self.file, node, "EdgeLabel").fields(Owner::Edge)?;
        let guard = fields.guard.take();
        let mut element = element(self.file, node, fields);
        if source.is_none() {
            element.position = self.starts.last().and_then(|(_, &start)| centre(start));
            self.drawing.start = Some(Name { text: element.id.clone(), span: element.span.clone() });
        }
        self.drawing.edges.push(Edge { element, source: source.map(Into::into), target: Some(target.into()), guard });
        Ok(())
    }

    fn finish(mut self) -> Drawing {
        // A line that ties a note to a vertex has no label, and nobody misses it.
        self.left_out.retain(|&edge| !label_of(self.file, edge, "EdgeLabel").is_blank());
        if let Some(first) = self.left_out.first() {
            let (edges, place) = (counted(self.left_out.len(), "edge"), self.file.span(first.range()));
            self.drawing.notes.push(format!(
                "{edges} left out, as in GraphWalker, for ending at a group or another shape that is no vertex, or for \
                 being stored within a group ({place})"
            ));
        }
        self.drawing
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
        position: centre(node),
        bends: node.descendants().filter(|point| point.has_tag_name("Point")).filter_map(xml::position).collect(),
    }
}

fn centre(node: Node) -> Option<Position> {
    let geometry = node.descendants().find(|inner| inner.has_tag_name("Geometry"))?;
    let [left, top] = xml::position(geometry)?;
    let [width, height] = sketch::position(geometry.attribute("width"), geometry.attribute("height"))?;
    Some([left + width / 2.0, top + height / 2.0])
}
