//! Lays a sheet out in layers, where its file has no positions. `graphlay` does the work.

use graphlay::{CycleStrategy, Direction, Edge, Effort, GraphBuilder, Layout, LayoutOptions, Size};

use super::geometry::{Point, Rectangle};
use super::sheet::Sheet;

/// The time that `graphlay` takes grows faster than these numbers. A waypoint is where an arrow passes a layer.
const MOST_ARROWS: usize = 2_000;
const MOST_WAYPOINTS: usize = 12_000;
/// A sheet with no more arrows gets more effort, and is tried in both directions.
const FEW_ARROWS: usize = 100;
/// The shape of the room that a page has for a drawing.
const WIDTH_TO_HEIGHT: f64 = 1.9;
const ROUNDING: f64 = 12.0;

/// Tells whether the sheet is small enough. If not, it stays as it was.
pub fn arrange(sheet: &mut Sheet) -> bool {
    let size = |outline: Rectangle| Size::new(outline.size.x, outline.size.y);
    let mut builder = GraphBuilder::new();
    let nodes = Vec::from_iter(sheet.nodes.iter().map(|node| builder.add_box(size(node.outline))));
    for arrow in &sheet.arrows {
        let label_size = (!arrow.entries.is_empty()).then(|| size(arrow.label));
        builder.add_edge(Edge { label_size, ..Edge::new(nodes[arrow.source], nodes[arrow.target]) });
    }

    let (graph, is_small) = (builder.build(), sheet.arrows.len() <= FEW_ARROWS);
    let directions = [Direction::LeftRight].into_iter().chain(is_small.then_some(Direction::TopBottom));
    let layouts = directions.filter_map(|direction| graphlay::layout(&graph, &options(direction, is_small)).ok());
    let extent = |layout: &Layout| layout.bounds.width().max(layout.bounds.height() * WIDTH_TO_HEIGHT);
    let Some(layout) = layouts.min_by(|one, other| extent(one).total_cmp(&extent(other))) else { return false };

    let point = |point: graphlay::Point| Point::new(point.x, point.y);
    for (node, placed) in sheet.nodes.iter_mut().zip(&layout.nodes) {
        node.outline.centre = point(placed.center);
    }
    for (arrow, routed) in sheet.arrows.iter_mut().zip(layout.edges) {
        arrow.route = routed.points.into_iter().map(point).collect();
        arrow.label.centre = routed.label_anchor.map(point).unwrap_or_default();
    }
    sheet.rounding = ROUNDING;
    true
}

fn options(direction: Direction, is_small: bool) -> LayoutOptions {
    let mut options = LayoutOptions { direction, ..LayoutOptions::layered_default() };
    options.effort = if is_small { Effort::Balanced } else { Effort::Fast };
    options.cycles.strategy = CycleStrategy::FollowFlow;
    options.spacing.layer_gap = 40.0;
    options.limits.max_edges = Some(MOST_ARROWS);
    options.limits.max_nodes = Some(MOST_ARROWS);
    options.limits.max_dummies = Some(MOST_WAYPOINTS);
    options
}
