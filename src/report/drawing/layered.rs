//! Lays a sheet out in layers, where its file has no positions. `graphlay` does the work.
//!
//! Each label is a node of its own, through which its arrow passes. A label that merely stands beside a line is easily
//! taken for that of the next one.

use graphlay::{Direction, Edge, Effort, Graph, GraphBuilder, Layout, LayoutOptions, Size};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::geometry::{Point, Rectangle};
use super::sheet::Sheet;

/// The time that `graphlay` takes grows faster than these numbers. A waypoint is where an arrow passes a layer.
const MOST_ARROWS: usize = 2_000;
const MOST_WAYPOINTS: usize = 30_000;
/// A sheet with no more arrows gets more effort, and is tried in both directions.
const FEW_ARROWS: usize = 60;
/// The shape of the room that a page has for a drawing.
const WIDTH_TO_HEIGHT: f64 = 2.1;
const ROUNDING: f64 = 14.0;

/// Tells whether the sheet is small enough. If not, it stays as it was.
pub fn arrange(sheet: &mut Sheet) -> bool {
    if sheet.arrows.len().max(sheet.nodes.len()) > MOST_ARROWS {
        return false;
    }
    let (graph, is_small) = (graph(sheet), sheet.arrows.len() <= FEW_ARROWS);
    let directions = [Direction::LeftRight].into_iter().chain(is_small.then_some(Direction::TopBottom));
    let layouts = directions.filter_map(|direction| graphlay::layout(&graph, &options(direction, is_small)).ok());
    let extent = |layout: &Layout| layout.bounds.width().max(layout.bounds.height() * WIDTH_TO_HEIGHT);
    let Some(layout) = layouts.min_by(|one, other| extent(one).total_cmp(&extent(other))) else { return false };

    let point = |point: graphlay::Point| Point::new(point.x, point.y);
    let mut centres = layout.nodes.iter().map(|placed| point(placed.center));
    sheet.nodes.iter_mut().zip(&mut centres).for_each(|(node, centre)| node.outline.centre = centre);
    let mut routes = layout.edges.into_iter().map(|routed| routed.points.into_iter().map(point));
    for arrow in &mut sheet.arrows {
        arrow.route = routes.by_ref().take(if arrow.entries.is_empty() { 1 } else { 2 }).flatten().collect();
        if !arrow.entries.is_empty() {
            arrow.label.centre = centres.next().unwrap_or_default();
        }
    }
    sheet.rounding = ROUNDING;
    true
}

/// The sheet's nodes and then its labels, with one edge for an arrow that has no label and two for any other.
fn graph(sheet: &Sheet) -> Graph {
    let size = |outline: Rectangle| Size::new(outline.size.x, outline.size.y);
    let mut builder = GraphBuilder::new();
    let nodes = Vec::from_iter(sheet.nodes.iter().map(|node| builder.add_box(size(node.outline))));
    let (order, components) = (sheet.distances(), components(sheet));
    for arrow in &sheet.arrows {
        // The layers follow a walk from the initial location. An arrow goes against them only to close a cycle.
        let [from, to] = [arrow.source, arrow.target].map(|end| (components[end], order.get_index_of(&end)));
        let connect = |builder: &mut GraphBuilder, source, target, reverse_for_ranking| {
            builder.add_edge(Edge { reverse_for_ranking, ..Edge::new(source, target) });
        };
        if arrow.entries.is_empty() {
            connect(&mut builder, nodes[arrow.source], nodes[arrow.target], to < from);
        } else {
            let label = builder.add_box(size(arrow.label));
            connect(&mut builder, nodes[arrow.source], label, to < from);
            connect(&mut builder, label, nodes[arrow.target], to <= from);
        }
    }
    builder.build()
}

/// For each node, the position of its strongly connected component in a topological order.
fn components(sheet: &Sheet) -> Vec<usize> {
    let links = sheet.arrows.iter().map(|arrow| (arrow.source as u32, arrow.target as u32));
    let mut components = vec![0; sheet.nodes.len()];
    for (position, nodes) in kosaraju_scc(&DiGraph::<(), ()>::from_edges(links)).iter().rev().enumerate() {
        nodes.iter().for_each(|node| components[node.index()] = position);
    }
    components
}

fn options(direction: Direction, is_small: bool) -> LayoutOptions {
    let mut options = LayoutOptions { direction, ..LayoutOptions::layered_default() };
    options.effort = if is_small { Effort::Balanced } else { Effort::Fast };
    options.spacing.layer_gap = 32.0;
    options.spacing.node_gap = 16.0;
    options.spacing.dummy_gap = 14.0;
    options.spacing.stub = 16.0;
    options.spacing.port_gap = 12.0;
    options.spacing.port_stroke_clear = 8.0;
    options.limits.max_dummies = Some(MOST_WAYPOINTS);
    options
}
