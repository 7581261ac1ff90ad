//! The notes for a graph that may mean more, or something else, than was read.

use super::graph::{Graph, Key};
use super::start::Parts;
use crate::base::{OrderedSet, shortened};
use crate::formats::machine::Machine;
use crate::model::lang::program::Direction;

pub fn about(graph: &Graph, parts: &Parts, machine: &Machine) -> Vec<String> {
    let mut notes = Vec::new();
    if !graph.is_directed {
        notes.push("the graph is undirected, so each line is a transition in both directions".to_owned());
    }
    if let Some(span) = &graph.first_relabelling {
        let line = span.line();
        notes.push(format!(
            "the arrow on line {line} is merged with an earlier one, as Graphviz does, \
             and one of their labels is lost: drop `strict` or its `key` to keep both"
        ));
    }
    let has_actions = |label: &str| label.contains('/');
    if let Some(arrow) = parts.starts.values().find(|arrow| arrow.label().is_some_and(|label| has_actions(&label.text)))
    {
        notes.push(format!("the label of the start arrow on line {} is left out", arrow.span.line()));
    }
    if parts.arrows.iter().any(|arrow| arrow.attributes.is_any_of(Key::Modality, &["may"])) {
        notes.push("`may` transitions are read like `must` ones, so tests take them too".to_owned());
    }
    if let Some(input) = list_of_inputs(machine) {
        notes.push(format!("`{}` is read as one input: if it is several, give each an arrow", shortened(input, 60)));
    }
    notes
}

/// An input such as `a, b`, where `a` is an input of its own too.
fn list_of_inputs(machine: &Machine) -> Option<&str> {
    let actions = machine.actions.keys().filter(|(direction, _)| *direction == Direction::Input);
    let inputs: OrderedSet<&str> = actions.map(|(_, name)| name.as_str()).collect();
    let is_list = |input: &&str| {
        let mut parts = input.split([',', '|', '\n']).flat_map(|part| part.split("\\n")).map(str::trim);
        !input.contains(['(', '[', '{']) && parts.any(|part| part != *input && inputs.contains(part))
    };
    inputs.iter().copied().find(is_list)
}
