//! What is drawn of one template or one GraphWalker model: its nodes and arrows, with their texts and sizes.

use super::edge_text::EdgeTexts;
use super::geometry::{Point, Rectangle};
use super::labels;
use super::parts::{Part, Parts};
use crate::base::source::SpanKey;
use crate::base::{Map, OrderedMap, OrderedSet, Set, grouped, shortened};
use crate::formats::Loaded;
use crate::formats::provenance::sketch::Position;
use crate::model::{EdgeId, LocationId, Urgency};

pub const LINE_HEIGHT: f64 = 15.0;
/// A character of the monospace font at 12 pixels.
pub const CHARACTER_WIDTH: f64 = 7.25;
/// The room before an edge's text, for the mark of its status.
pub const GUTTER: f64 = 16.0;
pub const LABEL_PADDING: f64 = 3.0;
const NODE_PADDING: f64 = 13.0;
const DOT_SIZE: f64 = 10.0;

/// Up to this many edges, a label has all that its edge does. Beyond, an edge with a name has only that.
const MOST_DETAILED_EDGES: usize = 40;
const LINE_CHARACTERS: usize = 26;
/// The length of a line where edges have only one or two, and of one that a long word has stretched.
const LONG_LINE_CHARACTERS: usize = 56;
const MOST_LINES_OF_AN_EDGE: usize = 8;
const MOST_ENTRIES: usize = 60;

pub struct Sheet {
    pub title: String,
    /// Positions in `Parts::all`.
    pub parts: Vec<usize>,
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
    /// Whether the nodes stand where the model's author has put them.
    pub is_authored: bool,
    /// How far from a bend an arrow begins to turn.
    pub rounding: f64,
}

#[derive(Clone, Default)]
pub struct Node {
    /// One for each instance. The dot that marks the initial location has none.
    pub locations: Vec<LocationId>,
    /// A dot has none.
    pub lines: Vec<String>,
    pub position: Option<Point>,
    pub outline: Rectangle,
}

#[derive(Clone, Default)]
pub struct Arrow {
    /// Positions in `Sheet::nodes`.
    pub source: usize,
    pub target: usize,
    pub entries: Vec<Entry>,
    /// Where the author has bent it.
    pub bends: Vec<Point>,
    /// From the source's border to the target's.
    pub route: Vec<Point>,
    pub label: Rectangle,
}

/// One edge's part of a label.
#[derive(Clone)]
pub struct Entry {
    /// One for each instance.
    pub edges: Vec<EdgeId>,
    pub lines: Vec<String>,
    /// How many of the lines are its name.
    pub name_lines: usize,
}

impl Sheet {
    /// The sheet of the parts at the positions `group`. Nothing on it has a place yet.
    pub fn new(loaded: &Loaded, parts: &Parts, texts: &EdgeTexts, group: Vec<usize>) -> Sheet {
        let instances = Vec::from_iter(group.iter().map(|&part| &parts.all[part]));
        let drafter = Drafter { loaded, parts, texts, instances: &instances };
        let (mut nodes, mut arrows) = (drafter.nodes(), drafter.arrows());

        let model = &loaded.model;
        let is_initial = |&own: &LocationId| model.processes[model.locations[own].process].initial == own;
        if let Some(target) = instances[0].locations.iter().position(is_initial).filter(|&at| !nodes[at].is_dot()) {
            arrows.insert(0, Arrow { source: nodes.len(), target, ..Arrow::default() });
            nodes.push(Node { outline: Rectangle::of_size(DOT_SIZE, DOT_SIZE), ..Node::default() });
        }
        Sheet { title: drafter.title(), parts: group, nodes, arrows, is_authored: false, rounding: 0.0 }
    }

    /// Each node with its distance from the initial one, in the order of a breadth-first walk. A node that the walk does
    /// not reach begins a new one.
    pub fn distances(&self) -> OrderedMap<usize, usize> {
        let mut targets = vec![Vec::new(); self.nodes.len()];
        self.arrows.iter().for_each(|arrow| targets[arrow.source].push(arrow.target));
        let (mut distances, mut done) = (OrderedMap::default(), 0);
        let dots = (0..self.nodes.len()).filter(|&node| self.nodes[node].is_dot());
        for root in dots.chain(0..self.nodes.len()) {
            distances.entry(root).or_insert(0);
            while let Some((&node, &distance)) = distances.get_index(done) {
                done += 1;
                targets[node].iter().for_each(|&target| _ = distances.entry(target).or_insert(distance + 1));
            }
        }
        distances
    }

    pub fn bounds(&self) -> Rectangle {
        let labels = self.arrows.iter().filter(|arrow| !arrow.entries.is_empty()).map(|arrow| arrow.label);
        let boxes = self.nodes.iter().map(|node| node.outline).chain(labels);
        let routes = self.arrows.iter().flat_map(|arrow| arrow.route.iter().copied());
        Rectangle::around(boxes.flat_map(Rectangle::corners).chain(routes))
    }
}

impl Node {
    pub fn is_dot(&self) -> bool {
        self.lines.is_empty()
    }
}

struct Drafter<'a> {
    loaded: &'a Loaded,
    parts: &'a Parts,
    texts: &'a EdgeTexts<'a>,
    instances: &'a [&'a Part],
}

impl Drafter<'_> {
    fn title(&self) -> String {
        const MOST_CHARACTERS: usize = 60;
        let [first, .., last] = self.instances else { return shortened(&self.instances[0].name, MOST_CHARACTERS) };
        let span = &self.loaded.model.locations[first.locations[0]].span;
        let template = self.loaded.provenance.sketch.owners.get(&span.key()).map(String::as_str);
        let template = template.or_else(|| last.name.split('(').next()).unwrap_or_default();
        format!("{} × {}", shortened(template, MOST_CHARACTERS), grouped(self.instances.len()))
    }

    fn nodes(&self) -> Vec<Node> {
        let Loaded { model, provenance } = self.loaded;
        // A hidden location may have the span of a vertex, but cannot have its place too.
        let mut placed: Set<SpanKey> = Set::default();
        let node = |(position, &id): (usize, &LocationId)| {
            let location = &model.locations[id];
            let lines = if location.hidden { Vec::new() } else { self.location_lines(id) };
            let authored = provenance.sketch.positions.get(&location.span.key());
            let (width, height) = (width_of(&lines) + 2.0 * NODE_PADDING, height_of(&lines) + NODE_PADDING);
            Node {
                locations: self.instances.iter().map(|part| part.locations[position]).collect(),
                position: authored.filter(|_| placed.insert(location.span.key())).map(point),
                outline: if location.hidden {
                    Rectangle::of_size(DOT_SIZE, DOT_SIZE)
                } else {
                    Rectangle::of_size(width, height)
                },
                lines,
            }
        };
        self.instances[0].locations.iter().enumerate().map(node).collect()
    }

    fn location_lines(&self, id: LocationId) -> Vec<String> {
        let (model, is_graphwalker) = (&self.loaded.model, self.loaded.provenance.is_graphwalker());
        let location = &model.locations[id];
        let mut lines = vec![shortened(self.instances[0].own_name(&location.name), LONG_LINE_CHARACTERS)];
        lines.extend((location.urgency != Urgency::Normal).then(|| format!("{:?}", location.urgency).to_lowercase()));
        let invariant = location.invariant.as_ref().filter(|_| !is_graphwalker);
        lines.extend(wrapped(invariant.map(|invariant| invariant.span.in_one_line()), LINE_CHARACTERS, 3));

        // A jump to another model is told here, as an arrow for each would hide the model's own edges.
        let jumps = location.leaving.iter().filter(|&&edge| {
            self.loaded.provenance.drawn_steps.get(edge).is_some_and(|step| step.later_start.is_none())
        });
        let others = jumps.map(|&edge| self.parts.of_location[model.edges[edge].target]);
        let others = OrderedSet::from_iter(others.filter(|&part| part != self.parts.of_location[id]));
        lines.extend(match others.len() {
            0 => None,
            1 => Some(format!("⇄ {}", shortened(&self.parts.all[others[0]].name, LINE_CHARACTERS))),
            count => Some(format!("⇄ {count} models")),
        });
        lines
    }

    /// The edges between two locations share an arrow, unless the author has given them ways of their own.
    fn arrows(&self) -> Vec<Arrow> {
        let (Loaded { model, provenance }, own) = (self.loaded, &self.instances[0].locations);
        let nodes: Map<LocationId, usize> = own.iter().copied().zip(0..).collect();
        let is_detailed = own.iter().map(|&at| model.locations[at].leaving.len()).sum::<usize>() <= MOST_DETAILED_EDGES;

        let mut arrows: OrderedMap<_, Arrow> = OrderedMap::default();
        for (source, &location) in own.iter().enumerate() {
            for (position, &id) in model.locations[location].leaving.iter().enumerate() {
                let edge = &model.edges[id];
                let leaving = self.instances.iter().map(|part| &model.locations[part.locations[source]].leaving);
                let edges = Vec::from_iter(leaving.filter_map(|leaving| leaving.get(position).copied()));
                let Some(&target) = nodes.get(&edge.target) else { continue };
                if !edges.iter().any(|&edge| labels::is_drawn(&model.edges[edge])) {
                    continue;
                }
                let bends = provenance
                    .sketch
                    .bends
                    .get(&edge.span.key())
                    .filter(|_| !(edge.hidden && self.loaded.provenance.is_graphwalker()));
                let new = || Arrow {
                    source,
                    target,
                    bends: bends.into_iter().flatten().map(point).collect(),
                    ..Arrow::default()
                };
                let arrow = arrows.entry((source, target, bends.map(|_| edge.span.key()))).or_insert_with(new);
                if !(edge.hidden && self.loaded.provenance.is_graphwalker()) {
                    arrow.entries.push(self.entry(edges, is_detailed));
                }
            }
        }
        arrows.into_values().map(with_label).collect()
    }

    fn entry(&self, edges: Vec<EdgeId>, is_detailed: bool) -> Entry {
        let name = labels::given_name(&self.loaded.model, edges[0], self.instances[0]);
        let width = if is_detailed { LINE_CHARACTERS } else { LONG_LINE_CHARACTERS };
        let mut lines = wrapped(name.map(str::to_owned), width, 2);
        let name_lines = lines.len();
        if is_detailed || name.is_none() {
            lines.extend(wrapped(self.texts.of(edges[0]).phrases(), width, MOST_LINES_OF_AN_EDGE));
        }
        if lines.is_empty() {
            lines.push(String::new());
        }
        Entry { edges, lines, name_lines }
    }
}

fn with_label(mut arrow: Arrow) -> Arrow {
    if arrow.entries.len() > MOST_ENTRIES {
        let rest = arrow.entries.split_off(MOST_ENTRIES - 1);
        let lines = vec![format!("and {} more", grouped(rest.len()))];
        arrow.entries.push(Entry {
            edges: rest.into_iter().flat_map(|entry| entry.edges).collect(),
            lines,
            name_lines: 0,
        });
    }
    let width = arrow.entries.iter().map(|entry| width_of(&entry.lines)).fold(0.0, f64::max);
    let height: f64 = arrow.entries.iter().map(|entry| height_of(&entry.lines) + LABEL_PADDING).sum();
    arrow.label = Rectangle::of_size(GUTTER + width + 2.0 * LABEL_PADDING, height);
    arrow
}

fn point(&[x, y]: &Position) -> Point {
    Point::new(x, y)
}

/// Most scripts of East Asia, and emoji, take the room of two characters.
pub fn width_of(lines: &[String]) -> f64 {
    let columns = |line: &String| line.chars().map(|next| if next < '\u{2E80}' { 1 } else { 2 }).sum::<u32>();
    f64::from(lines.iter().map(columns).max().unwrap_or(0)) * CHARACTER_WIDTH
}

pub fn height_of(lines: &[String]) -> f64 {
    lines.len() as f64 * LINE_HEIGHT
}

/// Sets `phrases` in at most `most` lines. A phrase is broken only if no line can hold it, and then between its words.
fn wrapped(phrases: impl IntoIterator<Item = String>, width: usize, most: usize) -> Vec<String> {
    let length = |text: &str| text.chars().count();
    let mut lines: Vec<String> = Vec::new();
    for phrase in phrases {
        let pieces = if length(&phrase) > width { phrase.split(' ').collect() } else { vec![&phrase[..]] };
        for (position, piece) in pieces.iter().enumerate() {
            let may_join = position > 0 || pieces.len() == 1;
            match lines.last_mut().filter(|line| may_join && length(line) + length(piece) < width) {
                Some(line) => *line += &format!(" {piece}"),
                None => lines.extend(Vec::from_iter(piece.chars()).chunks(LONG_LINE_CHARACTERS).map(String::from_iter)),
            }
        }
    }
    if lines.len() > most {
        lines.truncate(most);
        lines[most - 1].push('…');
    }
    lines
}
