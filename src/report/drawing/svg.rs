//! Sheets as one SVG picture.
//!
//! Each edge and location has `data-elements`: the [numbers](super::element_number) of what it stands for, one for each
//! instance. The page finds them by that.

use super::geometry::{Point, Rectangle};
use super::sheet::{self, Arrow, Entry, GUTTER, LABEL_PADDING, LINE_HEIGHT, Node, Sheet};
use crate::base::grouped;
use crate::model::Model;
use crate::report::escaped;

const MARGIN: f64 = 18.0;
const TITLE_HEIGHT: f64 = 24.0;
const GAP: f64 = 14.0;
/// Sheets are set side by side, so that all of them together have about this shape.
const WIDTH_TO_HEIGHT: f64 = 2.1;
/// From the top of a line of text to its baseline.
const ASCENT: f64 = 11.5;

pub const STYLE: &str = include_str!("model.css");

/// The picture has the `style` within it, if that is not empty.
pub fn draw(model: &Model, sheets: &[Sheet], style: &str) -> String {
    let has_frames = sheets.len() > 1 || sheets.iter().any(|sheet| sheet.parts.len() > 1);
    let title_height = if has_frames { TITLE_HEIGHT } else { 0.0 };
    let contents = Vec::from_iter(sheets.iter().map(|sheet| sheet.bounds().grown(MARGIN)));
    let size = |(sheet, content): (&Sheet, &Rectangle)| {
        let title_width =
            if has_frames { 1.2 * sheet::width_of(std::slice::from_ref(&sheet.title)) + 2.0 * MARGIN } else { 0.0 };
        Point::new(content.size.x.max(title_width), content.size.y + title_height)
    };
    let sizes = Vec::from_iter(sheets.iter().zip(&contents).map(size));
    let (corners, whole) = packed(&sizes);

    let mut lines = Vec::from_iter((!style.is_empty()).then(|| format!("<style>\n{style}</style>")));
    for (number, sheet) in sheets.iter().enumerate() {
        let frame =
            Rectangle { centre: contents[number].centre - Point::new(0.0, title_height / 2.0), size: sizes[number] };
        let shift = corners[number] - frame.top_left();
        lines.push(format!(r#"<g class="sheet" data-sheet="{number}" transform="translate({})">"#, pair(shift)));
        if has_frames {
            lines.push(rectangle("frame", frame, 10.0));
            lines.push(text("title", frame.top_left() + Point::new(12.0, 21.0), &sheet.title));
        }
        // All lines go below all labels, so an arrow is two groups, which share a number.
        lines.extend(sheet.arrows.iter().enumerate().map(|(own, arrow)| line(model, arrow, own, sheet.rounding)));
        lines.extend(sheet.arrows.iter().enumerate().filter_map(|(own, arrow)| label(model, arrow, own)));
        lines.extend(sheet.nodes.iter().map(|node| location(model, node)));
        lines.push("</g>".to_owned());
    }
    let size = format!(r#"viewBox="0 0 {}" width="{:.0}" height="{:.0}""#, pair(whole), whole.x, whole.y);
    format!("<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"model\" {size}>\n{}\n</svg>\n", lines.join("\n"))
}

/// The top left corner of each box, and the size of all. The tallest go first, each to the highest place that is free.
/// Of a few widths for the whole, the best is taken.
fn packed(sizes: &[Point]) -> (Vec<Point>, Point) {
    const COLUMNS: usize = 120;
    let mut tallest_first = Vec::from_iter(0..sizes.len());
    tallest_first.sort_by(|&one, &other| sizes[other].y.total_cmp(&sizes[one].y));
    let widest = sizes.iter().map(|size| size.x + GAP).fold(0.0, f64::max);

    let within = |width: f64| {
        let column_width = width.max(widest) / COLUMNS as f64;
        let (mut corners, mut depths, mut whole) = (sizes.to_vec(), [GAP; COLUMNS], Point::default());
        for &position in &tallest_first {
            let size = sizes[position] + Point::new(GAP, GAP);
            let columns = ((size.x / column_width).ceil() as usize).clamp(1, COLUMNS);
            let tops = depths.windows(columns).map(|under| under.iter().copied().fold(0.0, f64::max));
            let (first, top) = tops.enumerate().min_by(|one, other| one.1.total_cmp(&other.1)).unwrap_or_default();
            depths[first..first + columns].fill(top + size.y);
            corners[position] = Point::new(GAP + first as f64 * column_width, top);
            whole = Point::new(whole.x.max(corners[position].x + size.x), whole.y.max(top + size.y));
        }
        (corners, whole)
    };
    let ideal = (WIDTH_TO_HEIGHT * sizes.iter().map(|size| size.x * size.y).sum::<f64>()).sqrt();
    let extent = |(_, whole): &(Vec<Point>, Point)| whole.x.max(whole.y * WIDTH_TO_HEIGHT);
    let packings = [0.9, 1.0, 1.1, 1.2, 1.3, 1.45, 1.7].into_iter().map(|factor| within(factor * ideal));
    packings.min_by(|one, other| extent(one).total_cmp(&extent(other))).unwrap_or_default()
}

fn line(model: &Model, arrow: &Arrow, number: usize, rounding: f64) -> String {
    const HEAD_LENGTH: f64 = 9.0;
    const HEAD_WIDTH: f64 = 4.0;
    let [first, ref bends @ .., tip] = arrow.route[..] else { return String::new() };
    let mut path = format!("M{}", pair(first));
    for points in arrow.route.windows(3) {
        let towards =
            |other: Point| points[1] + (other - points[1]).unit() * rounding.min((other - points[1]).length() / 2.0);
        path += &format!("L{}Q{} {}", pair(towards(points[0])), pair(points[1]), pair(towards(points[2])));
    }
    let direction = (tip - bends.last().copied().unwrap_or(first)).unit();
    let (base, wing) = (tip - direction * HEAD_LENGTH, direction.normal() * HEAD_WIDTH);
    path += &format!("L{}", pair(tip - direction * (HEAD_LENGTH / 2.0)));
    let head = format!("M{}L{} {}z", pair(tip), pair(base + wing), pair(base - wing));

    let mut edges = arrow.entries.iter().flat_map(|entry| &entry.edges).peekable();
    let is_hidden = edges.peek().is_some() && edges.all(|&edge| model.edges[edge].hidden);
    let class = if is_hidden { "arrow hidden-edge" } else { "arrow" };
    let paths =
        format!(r#"<path class="reach" d="{path}"/><path class="line" d="{path}"/><path class="head" d="{head}"/>"#);
    format!(r#"<g class="{class}" data-arrow="{number}">{paths}</g>"#)
}

fn label(model: &Model, arrow: &Arrow, number: usize) -> Option<String> {
    let mut corner = arrow.label.top_left();
    let entry = |Entry { edges, lines, name_lines }: &Entry| {
        let size = Point::new(arrow.label.size.x, sheet::height_of(lines) + LABEL_PADDING);
        let baseline =
            |line: usize| corner + Point::new(GUTTER, LABEL_PADDING / 2.0 + ASCENT + line as f64 * LINE_HEIGHT);
        let mut body = rectangle("", Rectangle { centre: corner + size * 0.5, size }, 4.0);
        body += &text("mark", baseline(0) - Point::new(GUTTER / 2.0, 0.0), "›");
        for (position, own) in lines.iter().enumerate() {
            let class = if position < *name_lines {
                "name"
            } else if *name_lines > 0 {
                "detail"
            } else {
                ""
            };
            body += &text(class, baseline(position), own);
        }
        corner.y += size.y;
        let numbers = edges.iter().map(|edge| edge.index());
        element("edge", numbers, &model.edges[edges[0]].name, &body)
    };
    let entries = String::from_iter(arrow.entries.iter().map(entry));
    let backdrop = rectangle("backdrop", arrow.label, 4.0);
    (!entries.is_empty()).then(|| format!(r#"<g class="label" data-arrow="{number}">{backdrop}{entries}</g>"#))
}

fn location(model: &Model, Node { locations, lines, outline, .. }: &Node) -> String {
    if lines.is_empty() {
        return rectangle("start", *outline, outline.size.x / 2.0);
    }
    let first_baseline = outline.centre + Point::new(0.0, ASCENT - sheet::height_of(lines) / 2.0);
    let mut body = rectangle("", *outline, 10.0);
    for (position, line) in lines.iter().enumerate() {
        let baseline = first_baseline + Point::new(0.0, position as f64 * LINE_HEIGHT);
        body += &text(if position == 0 { "name" } else { "detail" }, baseline, line);
    }
    body += &text("mark", outline.top_left() + Point::new(outline.size.x - 2.0, 6.0), "");
    let numbers = locations.iter().map(|&location| super::element_number(model, location));
    element("location", numbers, &model.locations[locations[0]].name, &body)
}

fn element(class: &str, numbers: impl Iterator<Item = usize>, first_name: &str, body: &str) -> String {
    let numbers = Vec::from_iter(numbers.map(|number| number.to_string()));
    let others = if numbers.len() > 1 { format!(" and {} more", grouped(numbers.len() - 1)) } else { String::new() };
    let title = format!("<title>{}{others}</title>", escaped(first_name));
    format!(r#"<g class="{class}" data-elements="{}">{title}{body}</g>"#, numbers.join(" "))
}

fn text(class: &str, Point { x, y }: Point, text: &str) -> String {
    format!(r#"<text{} x="{x:.0}" y="{y:.0}">{}</text>"#, class_attribute(class), escaped(text))
}

fn rectangle(class: &str, at: Rectangle, radius: f64) -> String {
    let (class, Point { x, y }, size) = (class_attribute(class), at.top_left(), at.size);
    format!(r#"<rect{class} x="{x:.0}" y="{y:.0}" width="{:.0}" height="{:.0}" rx="{radius}"/>"#, size.x, size.y)
}

fn class_attribute(class: &str) -> String {
    if class.is_empty() { String::new() } else { format!(r#" class="{class}""#) }
}

fn pair(Point { x, y }: Point) -> String {
    format!("{x:.0} {y:.0}")
}
