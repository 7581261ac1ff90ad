//! Finds the initial states, and sets apart the nodes and arrows that are there only for the picture.

use std::sync::Arc;

use super::graph::{Arrow, Graph, Key, Node};
use super::state;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::base::{OrderedMap, suggest};
use crate::formats::lts::BEFORE_THE_START;

const START_WORDS: [&str; 4] = ["start", "init", "initial", "entry"];

/// A graph, split into the automaton and its start arrows.
pub struct Parts<'g> {
    /// For each node, whether it is a state.
    pub is_state: Vec<bool>,
    pub arrows: Vec<&'g Arrow>,
    /// Each state that a start arrow points at, and the first such arrow.
    pub starts: OrderedMap<usize, &'g Arrow>,
}

pub fn parts(graph: &Graph) -> Parts<'_> {
    let mut is_marker: Vec<bool> = graph.nodes.iter().map(may_be_marker).collect();
    let mut is_touched = vec![false; graph.nodes.len()];
    let mut arrows: Vec<&Arrow> = graph.arrows.iter().collect();
    // An invisible arrow with no label only steers the layout.
    let is_layout = |arrow: &Arrow| arrow.label().is_none() && arrow.attributes.is_invisible();
    arrows.retain(|arrow| !is_layout(arrow) || has_marker_name(&graph.nodes[arrow.source]));

    // A line of an undirected graph may name its marker second.
    let ends = |arrow: &Arrow| {
        let is_reversed = !graph.is_directed || arrow.attributes.text(Key::Direction) == "back";
        if is_reversed && has_marker_name(&graph.nodes[arrow.target]) {
            (arrow.target, arrow.source)
        } else {
            (arrow.source, arrow.target)
        }
    };
    for arrow in &arrows {
        let (source, target) = ends(arrow);
        (is_touched[source], is_touched[target]) = (true, true);
        let says_start = |label: &str| START_WORDS.contains(&label.trim());
        let is_bare = arrow.label().is_none_or(|label| says_start(&label.text) && is_dot(&graph.nodes[source]));
        is_marker[source] &= is_bare || has_marker_name(&graph.nodes[source]);
        is_marker[target] = false;
    }

    let mut starts = OrderedMap::default();
    arrows.retain(|arrow| {
        let (source, target) = ends(arrow);
        if is_marker[source] {
            starts.entry(target).or_insert(*arrow);
        }
        !is_marker[source]
    });
    let is_state = |(position, node): (usize, &Node)| match is_touched[position] {
        true => !is_marker[position],
        false => !has_marker_name(node) && !is_dot(node),
    };
    Parts { is_state: graph.nodes.iter().enumerate().map(is_state).collect(), arrows, starts }
}

fn has_marker_name(node: &Node) -> bool {
    node.name.text.starts_with(BEFORE_THE_START)
}

/// Whether the node is drawn as a dot, or not at all.
fn is_dot(node: &Node) -> bool {
    node.attributes.is_invisible() || node.attributes.is_any_of(Key::Shape, &["point"])
}

/// Whether the node looks like the tail of a start arrow. It is one only if no arrow leads to it.
fn may_be_marker(node: &Node) -> bool {
    let name = node.name.text.trim_matches(['_', ' ']);
    has_marker_name(node)
        || is_dot(node)
        || node.attributes.is_any_of(Key::Shape, &["none", "plain", "plaintext"])
        || node.attributes.value(Key::Label).is_some_and(|label| label.text.trim().is_empty())
        || name.is_empty()
        || START_WORDS.iter().any(|word| word.eq_ignore_ascii_case(name))
}

/// The initial states, by what marks them.
pub enum Start {
    /// Start arrows, or `--start-at`.
    Given(Vec<usize>),
    Paint(usize),
    /// As mCRL2 and CADP draw it. The outline then does not mean that the state accepts.
    DoubleOutline(usize),
}

impl Start {
    pub fn find(file: &Arc<SourceFile>, graph: &Graph, parts: &Parts, start_at: Option<&str>) -> Result<Start> {
        let states = || graph.nodes.iter().enumerate().filter(|(position, _)| parts.is_state[*position]);
        let those = |test: &dyn Fn(&Node) -> bool| -> Vec<usize> {
            states().filter(|(_, node)| test(node)).map(|(position, _)| position).collect()
        };
        if let Some(name) = start_at {
            let named = those(&|node| node.name.text == name);
            let named =
                if named.is_empty() { those(&|node| state::label(node).as_deref() == Some(name)) } else { named };
            if named.len() == 1 {
                return Ok(Start::Given(named));
            }
            let how_many = if named.is_empty() { "no state" } else { "the label of several states" };
            let hint = suggest::hint(name, states().map(|(_, node)| node.name.text.as_str()));
            return Err(Error::usage(format!("--start-at `{name}` is {how_many} of {}", file.name)).maybe_help(hint));
        }
        if !parts.starts.is_empty() {
            return Ok(Start::Given(parts.starts.keys().copied().collect()));
        }

        let is_painted = |node: &Node| node.attributes.paint() != (None, None);
        let painted = those(&is_painted);
        let painted_alone = those(&|node| node.has_own_paint && is_painted(node));
        match (&painted[..], &painted_alone[..], &those(&|node| node.attributes.has_double_outline())[..]) {
            ([only], _, _) => Ok(Start::Paint(*only)),
            (_, [only], _) if painted.len() == states().count() => Ok(Start::Paint(*only)),
            (_, _, [only]) => Ok(Start::DoubleOutline(*only)),
            ([first, second, ..], _, _) => {
                let (first, second) = (&graph.nodes[*first].name, &graph.nodes[*second].name);
                let cause =
                    format!(": it has no start arrow, and both `{}` and `{}` are coloured", first.text, second.text);
                Err(no_initial_state(&second.span, &cause, &first.text))
            }
            _ => match states().next() {
                Some((_, first)) => Err(no_initial_state(&first.name.span, "", &first.name.text)),
                None => Err(Error::at(&file.span(0..0), "the graph has no states")),
            },
        }
    }

    pub fn states(&self) -> &[usize] {
        match self {
            Start::Given(states) => states,
            Start::Paint(state) | Start::DoubleOutline(state) => std::slice::from_ref(state),
        }
    }

    pub fn note(&self, graph: &Graph) -> Option<String> {
        let (state, reason) = match self {
            Start::Given(_) => return None,
            Start::Paint(state) => (state, "its colour"),
            Start::DoubleOutline(state) => (state, "its double outline"),
        };
        Some(format!(
            "`{}` is taken as the initial state for {reason}; --start-at names another",
            graph.nodes[*state].name.text
        ))
    }
}

fn no_initial_state(span: &Span, cause: &str, example: &str) -> Error {
    let error = Error::at(span, format!("the machine has no initial state{cause}"));
    error.help(format!("name it with --start-at, or mark it with an arrow: `__start0 -> {example};`"))
}
