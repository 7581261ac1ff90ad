//! Places one process's locations and edge labels, in time that grows with their number.
//!
//! Locations stand in columns by their distance from the initial one. The edges between two locations are one arrow,
//! and its label is a box in the band beside its source. Boxes in a column are stacked, so none can overlap.

use crate::base::ids::numbered;
use crate::base::{OrderedMap, OrderedSet, shortened};
use crate::lang::analysis::Node;
use crate::lang::code::Stmt;
use crate::model::{Edge, EdgeId, LocationId, Model, ProcessId};

pub const LINE_HEIGHT: f64 = 15.0;
/// Of the monospace font at 12 pixels.
const CHARACTER_WIDTH: f64 = 7.3;
const COLUMN_GAP: f64 = 46.0;
const ROW_GAP: f64 = 14.0;

/// By its centre.
#[derive(Clone, Copy, Default)]
pub struct Rectangle {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

pub struct Arrow {
    /// Positions in `Diagram::locations`.
    pub source: usize,
    pub target: usize,
    pub edges: Vec<(EdgeId, String)>,
    pub label: Rectangle,
}

pub struct Diagram {
    /// The initial one first.
    pub locations: Vec<(LocationId, String, Rectangle)>,
    pub arrows: Vec<Arrow>,
    pub width: f64,
    pub height: f64,
}

/// A name without its process.
pub fn own_name<'a>(model: &Model, process: ProcessId, name: &'a str) -> &'a str {
    name.strip_prefix(&model.processes[process].qualify("")).unwrap_or(name)
}

/// An edge's name or, where that says nothing but its ends, what it does.
pub fn edge_label(model: &Model, edge: &Edge) -> String {
    let name = own_name(model, edge.process, &edge.name);
    let [from, to] =
        [edge.source, edge.target].map(|location| own_name(model, edge.process, &model.locations[location].name));
    if !name.starts_with(&format!("{from}->{to}")) {
        return name.to_owned();
    }
    let actions = &model.program().actions;
    let mut parts: OrderedSet<String> = edge.input.iter().map(|&input| format!("{}?", actions[input].name)).collect();
    if let Some(sync) = &edge.sync {
        let channel = &model.cells()[sync.channel.base].name;
        let channel =
            if sync.channel.subscripts.is_empty() { channel } else { channel.split('[').next().unwrap_or(channel) };
        parts.insert(format!("{channel}{}", if sync.sends { '!' } else { '?' }));
    }
    let guard = model.written_guard(edge);
    if guard.as_constant() != Some(1) {
        parts.insert(format!("[{}]", guard.span.in_one_line()));
    }
    for node in edge.code() {
        node.walk(&mut |node| {
            if let Node::Stmt(Stmt::Emit(output)) = node {
                parts.insert(format!("{}{}", actions[*output].name, actions[*output].direction.mark()));
            }
        });
    }
    if parts.is_empty() { name.to_owned() } else { Vec::from_iter(parts).join(" ") }
}

fn text_box<'a>(lines: impl Iterator<Item = &'a String> + Clone, padding: f64) -> Rectangle {
    let longest = lines.clone().map(|line| line.chars().count()).max().unwrap_or(0);
    Rectangle {
        width: longest as f64 * CHARACTER_WIDTH + 2.0 * padding,
        height: lines.count() as f64 * LINE_HEIGHT + padding,
        ..Rectangle::default()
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

pub fn diagram(model: &Model, process: ProcessId) -> Diagram {
    const LONGEST_LABEL: usize = 44;
    let columns = columns(model, process);
    let mut grouped: OrderedMap<(usize, usize), Vec<(EdgeId, String)>> = OrderedMap::default();
    for (source, &location) in columns.keys().enumerate() {
        for &edge in &model.locations[location].leaving {
            let target = columns.get_index_of(&model.edges[edge].target).unwrap_or(source);
            grouped
                .entry((source, target))
                .or_default()
                .push((edge, shortened(&edge_label(model, &model.edges[edge]), LONGEST_LABEL)));
        }
    }
    let arrow = |((source, target), edges): ((usize, usize), Vec<(EdgeId, String)>)| Arrow {
        source,
        target,
        label: text_box(edges.iter().map(|(_, line)| line), 4.0),
        edges,
    };
    let location = |&id: &LocationId| {
        let mut label = own_name(model, process, &model.locations[id].name).to_owned();
        label.extend(
            model.locations[id].invariant.iter().map(|invariant| format!(" [{}]", invariant.span.in_one_line())),
        );
        let name = shortened(&label, LONGEST_LABEL);
        (id, name.clone(), text_box([name].iter(), 13.0))
    };
    let mut diagram = Diagram {
        locations: columns.keys().map(location).collect(),
        arrows: grouped.into_iter().map(arrow).collect(),
        width: 0.0,
        height: 0.0,
    };
    diagram.arrange(&columns.into_values().collect::<Vec<_>>());
    diagram
}

impl Diagram {
    /// Fills the columns and bands from the left, each box as near as it can be to the height of what leads to it.
    fn arrange(&mut self, columns: &[usize]) {
        let column_count = columns.iter().max().map_or(0, |last| last + 1);
        let (mut locations_in, mut labels_after) = (vec![Vec::new(); column_count], vec![Vec::new(); column_count]);
        columns.iter().enumerate().for_each(|(location, &column)| locations_in[column].push(location));
        for (number, arrow) in numbered::<usize, _>(&self.arrows) {
            // An arrow that goes back has its label on the side that it leaves by.
            let goes_back = columns[arrow.target] < columns[arrow.source];
            labels_after[columns[arrow.source] - usize::from(goes_back)].push(number);
        }

        let mut wished = vec![0.0; columns.len()];
        let mut left = COLUMN_GAP / 2.0;
        for (locations, labels) in locations_in.iter().zip(&labels_after) {
            let boxes = locations.iter().map(|&location| (wished[location], self.locations[location].2));
            for (&location, placed) in locations.iter().zip(stack(boxes.collect(), &mut left)) {
                self.locations[location].2 = placed;
            }
            let wish = |arrow: &Arrow| {
                self.locations[if columns[arrow.target] < columns[arrow.source] { arrow.target } else { arrow.source }]
                    .2
                    .y
            };
            let boxes = labels.iter().map(|&number| (wish(&self.arrows[number]), self.arrows[number].label));
            for (&number, placed) in labels.iter().zip(stack(boxes.collect(), &mut left)).rev() {
                let arrow = &mut self.arrows[number];
                arrow.label = placed;
                if columns[arrow.target] > columns[arrow.source] {
                    wished[arrow.target] = placed.y;
                }
            }
        }

        let mut boxes: Vec<&mut Rectangle> = self
            .locations
            .iter_mut()
            .map(|(.., at)| at)
            .chain(self.arrows.iter_mut().map(|arrow| &mut arrow.label))
            .collect();
        let top = boxes.iter().map(|at| at.y - at.height / 2.0).fold(0.0, f64::min) - ROW_GAP;
        boxes.iter_mut().for_each(|at| at.y -= top);
        self.height = boxes.iter().map(|at| at.y + at.height / 2.0).fold(0.0, f64::max) + ROW_GAP;
        self.width = left;
    }
}

/// Places boxes, each with the height that it wishes for, in a column that begins at `left`, and moves `left` past it.
fn stack(mut boxes: Vec<(f64, Rectangle)>, left: &mut f64) -> Vec<Rectangle> {
    let width = boxes.iter().map(|(_, size)| size.width).fold(0.0, f64::max);
    let mut order: Vec<usize> = (0..boxes.len()).collect();
    order.sort_by(|&a, &b| boxes[a].0.total_cmp(&boxes[b].0));
    let (mut bottom, mut displacement) = (f64::NEG_INFINITY, 0.0);
    for position in order {
        let (wish, placed) = &mut boxes[position];
        (placed.x, placed.y) = (*left + width / 2.0, wish.max(bottom + ROW_GAP + placed.height / 2.0));
        bottom = placed.y + placed.height / 2.0;
        displacement += placed.y - *wish;
    }
    *left += width + COLUMN_GAP;
    let lift = displacement / boxes.len().max(1) as f64;
    boxes.into_iter().map(|(_, placed)| Rectangle { y: placed.y - lift, ..placed }).collect()
}
