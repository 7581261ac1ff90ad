//! Places one process's locations and edge labels, in time that grows with their number.
//!
//! Locations stand in columns by their distance from the initial one. The edges between two locations are one arrow,
//! and its label is a box in the band beside its source. Boxes in a column are stacked, so none can overlap.

use super::labels;
use crate::base::{OrderedMap, shortened};
use crate::model::{EdgeId, LocationId, Model, ProcessId};

pub const LINE_HEIGHT: f64 = 15.0;
/// Lengths are in pixels. This is a character of the monospace font at 12 pixels.
const CHARACTER_WIDTH: f64 = 7.3;
const COLUMN_GAP: f64 = 46.0;
const ROW_GAP: f64 = 14.0;
const LOCATION_PADDING: f64 = 13.0;
const LABEL_PADDING: f64 = 4.0;
const MAX_LABEL_CHARACTERS: usize = 44;

/// `x` and `y` are its centre.
#[derive(Clone, Copy, Default)]
pub struct Rectangle {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Rectangle {
    fn around<'a>(lines: impl ExactSizeIterator<Item = &'a str>, padding: f64) -> Rectangle {
        let height = lines.len() as f64 * LINE_HEIGHT + padding;
        let longest = lines.map(|line| line.chars().count()).max().unwrap_or(0);
        Rectangle { width: longest as f64 * CHARACTER_WIDTH + 2.0 * padding, height, ..Rectangle::default() }
    }

    pub fn left(self) -> f64 {
        self.x - self.width / 2.0
    }

    pub fn top(self) -> f64 {
        self.y - self.height / 2.0
    }

    fn bottom(self) -> f64 {
        self.y + self.height / 2.0
    }
}

pub struct Node {
    pub location: LocationId,
    pub text: String,
    pub outline: Rectangle,
    column: usize,
}

pub struct Arrow {
    /// Positions in `Diagram::nodes`.
    pub source: usize,
    pub target: usize,
    /// The edges that it stands for, each with its line of the label.
    pub edges: Vec<(EdgeId, String)>,
    pub label: Rectangle,
}

pub struct Diagram {
    /// The initial location first.
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
    pub width: f64,
    pub height: f64,
}

impl Diagram {
    pub fn of(model: &Model, process: ProcessId) -> Diagram {
        let columns = columns(model, process);
        let mut nodes = Vec::new();
        for (&location, &column) in &columns {
            let text = shortened(&labels::of_location(model, &model.locations[location]), MAX_LABEL_CHARACTERS);
            let outline = Rectangle::around([text.as_str()].into_iter(), LOCATION_PADDING);
            nodes.push(Node { location, text, outline, column });
        }
        let mut diagram = Diagram { nodes, arrows: arrows(model, &columns), width: 0.0, height: 0.0 };
        diagram.arrange();
        diagram.move_into_view();
        diagram
    }

    fn goes_back(&self, arrow: &Arrow) -> bool {
        self.nodes[arrow.target].column < self.nodes[arrow.source].column
    }

    /// Fills the columns and bands from the left, each box as near as it can be to the height of what leads to it.
    fn arrange(&mut self) {
        let column_count = self.nodes.iter().map(|node| node.column + 1).max().unwrap_or(0);
        let mut nodes_in = vec![Vec::new(); column_count];
        for (number, node) in self.nodes.iter().enumerate() {
            nodes_in[node.column].push(number);
        }
        let mut labels_after = vec![Vec::new(); column_count];
        for (number, arrow) in self.arrows.iter().enumerate() {
            // An arrow that goes back has its label on the side that it leaves by.
            labels_after[self.nodes[arrow.source].column - usize::from(self.goes_back(arrow))].push(number);
        }

        let mut left = COLUMN_GAP / 2.0;
        for (nodes, labels) in nodes_in.iter().zip(&labels_after) {
            let outlines = nodes.iter().map(|&node| self.nodes[node].outline).collect();
            for (&node, placed) in nodes.iter().zip(stack(outlines, &mut left)) {
                self.nodes[node].outline = placed;
            }
            self.place_labels(labels, &mut left);
        }
        self.width = left;
    }

    /// Stacks the labels of `arrows` in one band, and sets the preferred heights of the nodes in the next column.
    fn place_labels(&mut self, arrows: &[usize], left: &mut f64) {
        let beside_its_left_end = |&number: &usize| {
            let arrow = &self.arrows[number];
            let end = if self.goes_back(arrow) { arrow.target } else { arrow.source };
            Rectangle { y: self.nodes[end].outline.y, ..arrow.label }
        };
        let preferred = arrows.iter().map(beside_its_left_end).collect();
        // Backwards, so that the first arrow into a node decides its height.
        for (&number, placed) in arrows.iter().zip(stack(preferred, left)).rev() {
            let arrow = &mut self.arrows[number];
            arrow.label = placed;
            if self.nodes[arrow.target].column > self.nodes[arrow.source].column {
                self.nodes[arrow.target].outline.y = placed.y;
            }
        }
    }

    fn move_into_view(&mut self) {
        let outlines = self.nodes.iter_mut().map(|node| &mut node.outline);
        let boxes: Vec<&mut Rectangle> = outlines.chain(self.arrows.iter_mut().map(|arrow| &mut arrow.label)).collect();
        let top = boxes.iter().map(|placed| placed.top()).fold(0.0, f64::min) - ROW_GAP;
        for placed in boxes {
            placed.y -= top;
            self.height = self.height.max(placed.bottom() + ROW_GAP);
        }
    }
}

/// Each location of the process with its column, in the order of a breadth-first walk.
fn columns(model: &Model, process: ProcessId) -> OrderedMap<LocationId, usize> {
    let owner = &model.processes[process];
    let own = (owner.first_location.index()..model.locations.len())
        .take_while(|&location| model.locations[location].process == process);
    let mut columns = OrderedMap::default();
    let mut done = 0;
    for root in std::iter::once(owner.initial).chain(own.map(LocationId::from)) {
        columns.entry(root).or_insert(0);
        while let Some((&location, &column)) = columns.get_index(done) {
            done += 1;
            for &edge in &model.locations[location].leaving {
                columns.entry(model.edges[edge].target).or_insert(column + 1);
            }
        }
    }
    columns
}

fn arrows(model: &Model, columns: &OrderedMap<LocationId, usize>) -> Vec<Arrow> {
    let mut between: OrderedMap<(usize, usize), Vec<(EdgeId, String)>> = OrderedMap::default();
    for (source, &location) in columns.keys().enumerate() {
        for &id in model.locations[location].leaving.iter().filter(|&&id| labels::is_drawn(&model.edges[id])) {
            let edge = &model.edges[id];
            let target = columns.get_index_of(&edge.target).unwrap_or(source);
            let line = shortened(&labels::of_edge(model, edge), MAX_LABEL_CHARACTERS);
            between.entry((source, target)).or_default().push((id, line));
        }
    }
    let mut arrows = Vec::new();
    for ((source, target), edges) in between {
        let label = Rectangle::around(edges.iter().map(|(_, line)| line.as_str()), LABEL_PADDING);
        arrows.push(Arrow { source, target, edges, label });
    }
    arrows
}

/// Places boxes, each near the height that it has, in a column that begins at `left`, and moves `left` past it.
fn stack(mut boxes: Vec<Rectangle>, left: &mut f64) -> Vec<Rectangle> {
    let width = boxes.iter().map(|size| size.width).fold(0.0, f64::max);
    let mut from_the_top: Vec<&mut Rectangle> = boxes.iter_mut().collect();
    from_the_top.sort_by(|a, b| a.y.total_cmp(&b.y));

    let mut bottom = f64::NEG_INFINITY;
    let mut displacement = 0.0;
    for placed in from_the_top {
        let preferred = placed.y;
        placed.x = *left + width / 2.0;
        placed.y = preferred.max(bottom + ROW_GAP + placed.height / 2.0);
        bottom = placed.bottom();
        displacement += placed.y - preferred;
    }

    // Boxes only ever gave way downwards, so the column is lifted by their average.
    let lift = displacement / boxes.len().max(1) as f64;
    for placed in &mut boxes {
        placed.y -= lift;
    }
    *left += width + COLUMN_GAP;
    boxes
}
