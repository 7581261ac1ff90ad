//! A model as an SVG picture.

use super::layout::{Arrow, Diagram, LINE_HEIGHT, Node, Rectangle};
use crate::model::{Model, Urgency};
use crate::report::escaped;

const TITLE_HEIGHT: f64 = 26.0;
/// Processes are set side by side up to this width.
const PAGE_WIDTH: f64 = 1300.0;
const LOCATION_RADIUS: u32 = 14;
const LABEL_RADIUS: u32 = 3;

/// Draws `model`. Edges and locations have their names in `data-edge` and `data-location`, so a page can colour them.
pub fn draw(model: &Model) -> String {
    let mut body = String::new();
    let (mut left, mut top) = (0.0, 0.0);
    let (mut width, mut height) = (0.0_f64, 0.0_f64);
    for (id, process) in model.processes.iter_enumerated() {
        let diagram = Diagram::of(model, id);
        if left > 0.0 && left + diagram.width > PAGE_WIDTH {
            (left, top) = (0.0, height);
        }
        let below_title = if process.name.is_empty() { top } else { top + TITLE_HEIGHT };
        body += &format!("<g transform=\"translate({left:.0} {below_title:.0})\">\n");
        if !process.name.is_empty() {
            body += &format!("<text class=\"process\" x=\"8\" y=\"-4\">{}</text>\n", escaped(&process.name));
        }
        body += &process_body(model, &diagram);
        body += "</g>\n";

        left += diagram.width;
        width = width.max(left);
        height = height.max(below_title + diagram.height);
    }
    let size = format!(r#"viewBox="0 0 {width:.0} {height:.0}" width="{width:.0}" height="{height:.0}""#);
    let opening = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" class="model" role="img" {size}>"#);
    format!("{opening}\n<style>\n{}</style>\n{body}</svg>\n", include_str!("model.css"))
}

/// All lines go below all labels, so an arrow is two groups, which share an id.
fn process_body(model: &Model, diagram: &Diagram) -> String {
    let mut groups: Vec<String> = diagram.arrows.iter().map(|arrow| lines(model, diagram, arrow)).collect();
    groups.extend(diagram.arrows.iter().map(|arrow| label(model, arrow)));
    groups.extend(diagram.nodes.iter().map(|node| location(model, node)));
    groups.push(initial_mark(diagram.nodes[0].outline));
    groups.join("\n") + "\n"
}

fn arrow_id(arrow: &Arrow) -> String {
    let (first_edge, _) = arrow.edges[0];
    format!("arrow{}", first_edge.index())
}

/// From the source to the label and on to the target.
fn lines(model: &Model, diagram: &Diagram, arrow: &Arrow) -> String {
    let to_label = Curve::between(diagram.nodes[arrow.source].outline, arrow.label);
    let to_target = Curve::between(arrow.label, diagram.nodes[arrow.target].outline);
    let path = format!(r#"<path d="{}{}"/>"#, to_label.commands(), to_target.commands());

    let is_hidden = arrow.edges.iter().all(|&(edge, _)| model.edges[edge].hidden);
    let class = if is_hidden { "arrow hidden-edge" } else { "arrow" };
    format!(r#"<g class="{class}" id="{}">{path}{}</g>"#, arrow_id(arrow), head(to_target.end, to_target.direction))
}

fn label(model: &Model, arrow: &Arrow) -> String {
    const DESCENT: f64 = 1.5;
    let mut group = format!(r#"<g class="label" data-arrow="{}">"#, arrow_id(arrow));
    group += &rectangle(arrow.label, LABEL_RADIUS);
    for (line, (id, text)) in (1..).zip(&arrow.edges) {
        let edge = &model.edges[*id];
        let (x, y) = (arrow.label.x, arrow.label.top() + f64::from(line) * LINE_HEIGHT - DESCENT);
        let name = escaped(&edge.name);
        let title = format!("<title>{name} ({})</title>", escaped(&edge.span.to_string()));
        group += &format!(r#"<text x="{x:.0}" y="{y:.0}" data-edge="{name}">{title}{}</text>"#, escaped(text));
    }
    group + "</g>"
}

fn location(model: &Model, node: &Node) -> String {
    const BASELINE: f64 = 4.0;
    let location = &model.locations[node.location];
    let class = if location.urgency == Urgency::Normal { "location" } else { "location urgent" };
    let name = escaped(&location.name);
    let outline = rectangle(node.outline, LOCATION_RADIUS);
    let (x, y) = (node.outline.x, node.outline.y + BASELINE);
    let text = format!(r#"<text x="{x:.0}" y="{y:.0}">{}</text>"#, escaped(&node.text));
    format!(r#"<g class="{class}" data-location="{name}"><title>{name}</title>{outline}{text}</g>"#)
}

fn initial_mark(initial: Rectangle) -> String {
    const LENGTH: f64 = 18.0;
    let (x, y) = (initial.left(), initial.y);
    format!(r#"<g class="arrow"><path d="M{:.0} {y:.0}H{x:.0}"/>{}</g>"#, x - LENGTH, head((x, y), 1.0))
}

fn rectangle(at: Rectangle, radius: u32) -> String {
    let (left, top) = (at.left(), at.top());
    format!(r#"<rect x="{left:.0}" y="{top:.0}" width="{:.0}" height="{:.0}" rx="{radius}"/>"#, at.width, at.height)
}

type Point = (f64, f64);

fn head((x, y): Point, direction: f64) -> String {
    format!(r#"<path class="head" d="M{x:.0} {y:.0}l{:.0} -3.5v7z"/>"#, -8.0 * direction)
}

struct Curve {
    start: Point,
    end: Point,
    /// 1 to the right, and -1 to the left.
    direction: f64,
}

impl Curve {
    /// A curve between the sides of two boxes that face each other.
    fn between(from: Rectangle, to: Rectangle) -> Curve {
        let direction = (to.x - from.x).signum();
        // Arrows to the right run a little above those to the left, so that the two halves of a loop stay apart.
        let lift = 4.0 * direction;
        Curve {
            start: (from.x + direction * from.width / 2.0, from.y - lift),
            end: (to.x - direction * to.width / 2.0, to.y - lift),
            direction,
        }
    }

    fn commands(&self) -> String {
        let ((start_x, start_y), (end_x, end_y)) = (self.start, self.end);
        let middle = (start_x + end_x) / 2.0;
        format!("M{start_x:.0} {start_y:.0}C{middle:.0} {start_y:.0} {middle:.0} {end_y:.0} {end_x:.0} {end_y:.0}")
    }
}
