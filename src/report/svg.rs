//! A model as an SVG picture.

use std::fmt::Write;

use super::escaped;
use super::layout::{self, Arrow, Diagram, LINE_HEIGHT, Rectangle};
use crate::base::ids::numbered;
use crate::model::{Model, ProcessId, Urgency};

const TITLE_HEIGHT: f64 = 26.0;
/// Processes are set side by side up to this width.
const PAGE_WIDTH: f64 = 1300.0;

/// Each edge and location has its full name in `data-edge` or `data-location`, by which a page can colour it.
pub fn draw(model: &Model) -> String {
    let mut body = String::new();
    let (mut left, mut top, mut width, mut height) = (0.0_f64, 0.0, 0.0_f64, 0.0_f64);
    for (id, process) in numbered::<ProcessId, _>(&model.processes) {
        let diagram = layout::diagram(model, id);
        if left > 0.0 && left + diagram.width > PAGE_WIDTH {
            (left, top) = (0.0, height);
        }
        let title_height = if process.name.is_empty() { 0.0 } else { TITLE_HEIGHT };
        let _ = writeln!(body, r#"<g transform="translate({left:.0} {:.0})">"#, top + title_height);
        if !process.name.is_empty() {
            let _ = writeln!(body, r#"<text class="process" x="8" y="-4">{}</text>"#, escaped(&process.name));
        }
        draw_process(&mut body, model, &diagram);
        body.push_str("</g>\n");
        left += diagram.width;
        (width, height) = (width.max(left), height.max(top + title_height + diagram.height));
    }
    let size = format!(r#"viewBox="0 0 {width:.0} {height:.0}" width="{width:.0}" height="{height:.0}""#);
    let style = include_str!("model.css");
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"model\" role=\"img\" {size}>\n<style>\n{style}</style>\n{body}</svg>\n"
    )
}

fn draw_process(svg: &mut String, model: &Model, diagram: &Diagram) {
    // All lines go below all labels, so an arrow is two groups, tied by its first edge's number.
    for arrow in &diagram.arrows {
        let [source, target] = [arrow.source, arrow.target].map(|location| diagram.locations[location].2);
        let is_hidden = arrow.edges.iter().all(|&(edge, _)| model.edges[edge].hidden);
        let class = if is_hidden { "arrow hidden-edge" } else { "arrow" };
        let _ = writeln!(
            svg,
            r#"<g class="{class}" id="arrow{}">{}</g>"#,
            arrow.edges[0].0.0,
            arrow_path(source, arrow.label, target)
        );
    }
    diagram.arrows.iter().for_each(|arrow| draw_label(svg, model, arrow));
    for (position, (id, name, at)) in diagram.locations.iter().enumerate() {
        let location = &model.locations[*id];
        let class = if location.urgency == Urgency::Normal { "location" } else { "location urgent" };
        let _ = write!(svg, r#"<g class="{class}" data-location="{0}"><title>{0}</title>"#, escaped(&location.name));
        let _ = write!(
            svg,
            r#"{}<text x="{:.0}" y="{:.0}">{}</text></g>"#,
            rectangle(*at, 14),
            at.x,
            at.y + 4.0,
            escaped(name)
        );
        if position == 0 {
            let tip = at.x - at.width / 2.0;
            let _ = write!(
                svg,
                r#"<g class="arrow"><path d="M{:.0} {:.0}H{tip:.0}"/>{}</g>"#,
                tip - 18.0,
                at.y,
                head(tip, at.y, 1.0)
            );
        }
        svg.push('\n');
    }
}

fn draw_label(svg: &mut String, model: &Model, arrow: &Arrow) {
    let _ = write!(svg, r#"<g class="label" data-arrow="arrow{}">{}"#, arrow.edges[0].0.0, rectangle(arrow.label, 3));
    for (line, (id, text)) in arrow.edges.iter().enumerate() {
        let edge = &model.edges[*id];
        let y = arrow.label.y - arrow.label.height / 2.0 + (line + 1) as f64 * LINE_HEIGHT - 1.5;
        let (name, place) = (escaped(&edge.name), escaped(&edge.span.to_string()));
        let _ = write!(
            svg,
            r#"<text x="{:.0}" y="{y:.0}" data-edge="{name}"><title>{name} ({place})</title>{}</text>"#,
            arrow.label.x,
            escaped(text)
        );
    }
    svg.push_str("</g>\n");
}

fn rectangle(at: Rectangle, radius: u32) -> String {
    let (left, top) = (at.x - at.width / 2.0, at.y - at.height / 2.0);
    format!(r#"<rect x="{left:.0}" y="{top:.0}" width="{:.0}" height="{:.0}" rx="{radius}"/>"#, at.width, at.height)
}

/// From the source to the label and on to the target, leaving and meeting each box at the side that faces the next.
fn arrow_path(source: Rectangle, label: Rectangle, target: Rectangle) -> String {
    let leg = |from: Rectangle, to: Rectangle| {
        let way = (to.x - from.x).signum();
        // Arrows to the right run a little above those to the left, so that the two halves of a loop stay apart.
        let (start, end) =
            ((from.x + way * from.width / 2.0, from.y - 4.0 * way), (to.x - way * to.width / 2.0, to.y - 4.0 * way));
        let middle = (start.0 + end.0) / 2.0;
        (
            format!(
                "M{:.0} {:.0}C{middle:.0} {:.0} {middle:.0} {:.0} {:.0} {:.0}",
                start.0, start.1, start.1, end.1, end.0, end.1
            ),
            end,
            way,
        )
    };
    let ((to_label, ..), (to_target, tip, way)) = (leg(source, label), leg(label, target));
    format!(r#"<path d="{to_label}{to_target}"/>{}"#, head(tip.0, tip.1, way))
}

fn head(x: f64, y: f64, way: f64) -> String {
    format!(r#"<path class="head" d="M{x:.0} {y:.0}l{:.0} -3.5v7z"/>"#, -8.0 * way)
}
