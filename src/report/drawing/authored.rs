//! Lays a sheet out as its author has, who drew with other sizes and shorter texts.
//!
//! The author's positions are spread until no two boxes overlap. Arrows keep their bends, and each label takes the freest
//! place along its arrow. A sheet that is too large for `layered` gets the same arrows, between nodes in plain columns.

use std::f64::consts::FRAC_PI_4;

use super::clutter::Clutter;
use super::geometry::{self, Point, Rectangle};
use super::sheet::{Arrow, Node, Sheet};
use crate::base::Set;

const SCALES: [f64; 9] = [0.8, 1.0, 1.2, 1.4, 1.65, 1.9, 2.2, 2.6, 3.2];
/// A sheet with more arrows is tried at one scale only, and its labels stand at the middles of their arrows.
const MOST_CAREFUL_ARROWS: usize = 400;
const MOST_ARROWS_WITH_SOUGHT_LABELS: usize = 3_000;
/// The share of labels that may touch another box. One crowded corner should not spread a whole large sheet.
const CROWDED_SHARE: f64 = 0.04;
/// The room around a node that arrowheads need.
const CLEARANCE: f64 = 9.0;
const LOOP_LENGTH: f64 = 34.0;
const ROUNDING: f64 = 36.0;

/// Tells whether the author's positions give a drawing that can be read.
pub fn arrange(sheet: &mut Sheet) -> bool {
    let has_place = |node: &Node| node.position.is_some();
    if !sheet.nodes.iter().any(has_place) || !sheet.nodes.iter().all(|node| has_place(node) || node.is_dot()) {
        return false;
    }
    let mut best: Option<(usize, f64)> = None;
    for scale in SCALES {
        let Some(clutter) = place_nodes(sheet, scale) else { continue };
        let crowded = connect(sheet, scale, clutter);
        let is_good = crowded as f64 <= CROWDED_SHARE * sheet.arrows.len() as f64;
        if is_good || sheet.arrows.len() > MOST_CAREFUL_ARROWS {
            sheet.is_authored = true;
            return true;
        }
        best = best.filter(|&(least, _)| least <= crowded).or(Some((crowded, scale)));
    }
    if let Some((scale, clutter)) = best.and_then(|(_, scale)| Some((scale, place_nodes(sheet, scale)?))) {
        connect(sheet, scale, clutter);
        sheet.is_authored = true;
    }
    sheet.is_authored
}

/// Sets the nodes in columns, by their distance from the initial one. The time grows with the sheet's size.
pub fn arrange_in_columns(sheet: &mut Sheet) {
    const GAP: f64 = 70.0;
    let largest = |boxes: &mut dyn Iterator<Item = Rectangle>| {
        Rectangle::around(boxes.flat_map(|own| own.at(Point::default()).corners())).size
    };
    let node = largest(&mut sheet.nodes.iter().map(|node| node.outline));
    let label = largest(&mut sheet.arrows.iter().map(|arrow| arrow.label));
    let mut rows = vec![0.0; sheet.nodes.len()];
    for (position, column) in sheet.distances() {
        sheet.nodes[position].outline.centre = Point::new(column as f64 * (node.x + label.x + GAP), rows[column]);
        rows[column] += node.y + GAP;
    }
    sheet.arrows.iter_mut().for_each(|arrow| arrow.bends.clear());
    sheet.nodes.iter_mut().for_each(|node| node.position = Some(node.outline.centre));
    connect(sheet, 1.0, Clutter::default());
}

/// `None` if two nodes overlap at this scale.
fn place_nodes(sheet: &mut Sheet, scale: f64) -> Option<Clutter> {
    let mut clutter = Clutter::default();
    for node in &mut sheet.nodes {
        let Some(position) = node.position else { continue };
        node.outline.centre = position * scale;
        if clutter.under(node.outline.grown(CLEARANCE)).boxes > 0 {
            return None;
        }
        clutter.add_box(node.outline);
    }
    Some(clutter)
}

/// Routes the arrows and places their labels. Gives the number of labels that have found no free place.
fn connect(sheet: &mut Sheet, scale: f64, mut clutter: Clutter) -> usize {
    let Sheet { nodes, arrows, rounding, .. } = sheet;
    *rounding = ROUNDING;
    let is_loose = |arrow: &Arrow| nodes[arrow.source].position.is_none() || nodes[arrow.target].position.is_none();
    let loose = Vec::from_iter(arrows.iter().map(is_loose));
    let straight = arrows.iter().filter(|arrow| arrow.bends.is_empty());
    let straight: Set<(usize, usize)> = straight.map(|arrow| (arrow.source, arrow.target)).collect();

    // Loops and loose dots go last, each to the side of its node that the other arrows have left free.
    let (mut taken, mut later) = (vec![Vec::new(); nodes.len()], Vec::new());
    for (position, arrow) in arrows.iter_mut().enumerate() {
        let ends = [arrow.source, arrow.target].map(|end| nodes[end].outline);
        let is_outside = |bend: &Point| !ends.iter().any(|end| end.grown(CLEARANCE).contains(*bend));
        let mut bends = Vec::from_iter(arrow.bends.iter().map(|&bend| bend * scale).filter(is_outside));
        if loose[position] || (arrow.source == arrow.target && bends.len() < 2) {
            later.push(position);
            continue;
        }
        if bends.is_empty() {
            bends.extend(detour(ends, straight.contains(&(arrow.target, arrow.source)), &clutter));
        }
        arrow.route = route(ends, bends);
        taken[arrow.source].push((arrow.route[0] - ends[0].centre).unit());
        taken[arrow.target].push((arrow.route[arrow.route.len() - 1] - ends[1].centre).unit());
    }
    for position in later {
        let (arrow, is_loop) = (&mut arrows[position], !loose[position]);
        let (target, first) =
            (nodes[arrow.target].outline, if is_loop { Point::new(0.0, -1.0) } else { Point::new(-1.0, 0.0) });
        let side = freest_side(&taken[arrow.target], first);
        taken[arrow.target].push(side);
        let beyond = target.border_towards(target.centre + side) + side * LOOP_LENGTH;
        if !is_loop && nodes[arrow.source].position.is_none() {
            let for_label = if arrow.entries.is_empty() { 0.0 } else { 2.0 * arrow.label.reach(side) };
            nodes[arrow.source].outline.centre = beyond + side * for_label;
            clutter.add_box(nodes[arrow.source].outline);
        }
        let bends = [1.0, -1.0].map(|sign| beyond + side.normal() * (sign * 0.6 * LOOP_LENGTH));
        arrow.route = route([nodes[arrow.source].outline, target], if is_loop { bends.into() } else { Vec::new() });
    }

    if arrows.len() > MOST_ARROWS_WITH_SOUGHT_LABELS {
        arrows.iter_mut().for_each(|arrow| (arrow.label.centre, _) = geometry::along(&arrow.route, 0.5));
        return 0;
    }
    nodes.iter().for_each(|node| clutter.add_box(node.outline));
    place_labels(arrows, clutter)
}

fn route([source, target]: [Rectangle; 2], bends: Vec<Point>) -> Vec<Point> {
    let start = source.border_towards(bends.first().copied().unwrap_or(target.centre));
    let end = target.border_towards(bends.last().copied().unwrap_or(source.centre));
    [start].into_iter().chain(bends).chain([end]).collect()
}

/// A bend for an arrow that would lie on the one that comes back, or would run through another node.
fn detour([source, target]: [Rectangle; 2], has_reverse: bool, clutter: &Clutter) -> Option<Point> {
    const OFFSETS: [f64; 6] = [26.0, 55.0, -55.0, 90.0, -90.0, 140.0];
    let outside = [source, target].map(|end| end.grown(2.0 * CLEARANCE));
    let is_free = |bend: &Point| !outside.iter().any(|end| clutter.has_box_between(end.border_towards(*bend), *bend));
    let (middle, side) = ((source.centre + target.centre) * 0.5, (target.centre - source.centre).unit().normal());
    if !has_reverse && (is_free(&middle) || outside.iter().any(|end| end.contains(middle))) {
        return None;
    }
    let offsets = OFFSETS.into_iter().filter(|&offset| offset > 0.0 || !has_reverse);
    offsets.map(|offset| middle + side * offset).find(is_free).or(has_reverse.then(|| middle + side * OFFSETS[0]))
}

/// Of eight directions, the one that is farthest from those `taken`. Among equals, that is the `preferred` one.
fn freest_side(taken: &[Point], preferred: Point) -> Point {
    /// An arrow at a wider angle than this cosine's is no longer in the way.
    const OUT_OF_THE_WAY: f64 = 0.3;
    let first = preferred.y.atan2(preferred.x);
    let sides = [0, 4, 2, 6, 1, 3, 5, 7].map(|turns| first + f64::from(turns) * FRAC_PI_4);
    let crowding = |side: &Point| taken.iter().map(|other| other.dot(*side)).fold(OUT_OF_THE_WAY, f64::max);
    let sides = sides.into_iter().map(|angle| Point::new(angle.cos(), angle.sin()));
    sides.min_by(|one, other| crowding(one).total_cmp(&crowding(other))).unwrap_or(preferred)
}

fn place_labels(arrows: &mut [Arrow], mut clutter: Clutter) -> usize {
    const FRACTIONS: [f64; 9] = [0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18, 0.82];
    /// The costs are in cells of another arrow's line that a label hides.
    const COST_OF_A_BOX: f64 = 25.0;
    const COST_OF_STANDING_BESIDE: f64 = 5.0;
    /// Beside a slanting line, only a corner of a label is near it.
    const COST_OF_A_SLANT: f64 = 50.0;
    const COST_OF_LEAVING_THE_MIDDLE: f64 = 14.0;
    for arrow in arrows.iter() {
        clutter.add_route(&arrow.route, 1);
        let tip = arrow.route[arrow.route.len() - 1];
        clutter.add_box(Rectangle::default().at(tip).grown(CLEARANCE));
    }

    // A short arrow has the fewest places to choose from, so it goes first.
    let mut labelled = Vec::from_iter(arrows.iter_mut().filter(|arrow| !arrow.entries.is_empty()));
    labelled.sort_by_cached_key(|arrow| {
        arrow.route.windows(2).map(|ends| (ends[1] - ends[0]).length() as u64).sum::<u64>()
    });
    let mut crowded = 0;
    for arrow in labelled {
        // A label may lie on its own line, unless that is a loop, which it would hide.
        let own = i32::from(arrow.source != arrow.target);
        clutter.add_route(&arrow.route, -own);
        let place = |(fraction, side): (f64, f64)| {
            let (point, direction) = geometry::along(&arrow.route, fraction);
            let label =
                arrow.label.at(point + direction.normal() * (side * (arrow.label.reach(direction.normal()) + 2.0)));
            let hidden = clutter.under(label);
            let cost = f64::from(hidden.boxes) * COST_OF_A_BOX + f64::from(hidden.lines);
            let beside = COST_OF_STANDING_BESIDE + (direction.x * direction.y).abs() * COST_OF_A_SLANT;
            let awkwardness = side.abs() * beside + (fraction - 0.5).abs() * COST_OF_LEAVING_THE_MIDDLE;
            (cost + awkwardness, label, hidden.boxes > 0)
        };
        let places =
            FRACTIONS.into_iter().flat_map(|fraction| [0.0, 1.0, -1.0].map(|side| (fraction, side))).map(place);
        let (_, label, is_crowded) = places.min_by(|one, other| one.0.total_cmp(&other.0)).expect("there are places");
        arrow.label = label;
        crowded += usize::from(is_crowded);
        clutter.add_box(label);
        clutter.add_route(&arrow.route, own);
    }
    crowded
}
