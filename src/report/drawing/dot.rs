//! A model in Graphviz's DOT.

use super::labels;
use crate::base::printable;
use crate::model::{Edge, Model};

/// A DOT string that shows `text` as it is.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}

pub fn draw(model: &Model) -> String {
    let mut lines = vec![format!("digraph {} {{", quoted(&model.name)), "  rankdir=LR;".to_owned()];
    lines.push("  node [shape=box, style=rounded];".to_owned());
    let mut locations = model.locations.iter_enumerated().peekable();
    for (id, process) in model.processes.iter_enumerated() {
        let kind = if process.name.is_empty() { "process" } else { "cluster" };
        lines.push(format!("  subgraph {kind}{} {{", id.0));
        lines.push(format!("    label={};", quoted(&process.name)));
        lines.push(format!("    __start{} [label=\"\", shape=none];", id.0));
        lines.push(format!("    __start{} -> n{};", id.0, process.initial.0));
        while let Some((at, location)) = locations.next_if(|(_, location)| location.process == id) {
            lines.push(format!("    n{} [label={}];", at.0, quoted(&labels::of_location(model, location))));
            let edges = location.leaving.iter().map(|&edge| &model.edges[edge]);
            lines.extend(edges.filter(|edge| labels::is_drawn(edge)).map(|edge| arrow(model, edge)));
        }
        lines.push("  }".to_owned());
    }
    lines.join("\n") + "\n}\n"
}

fn arrow(model: &Model, edge: &Edge) -> String {
    let label = quoted(&labels::of_edge(model, edge));
    let style = if edge.hidden { ", style=dashed" } else { "" };
    format!("    n{} -> n{} [label={label}{style}];", edge.source.0, edge.target.0)
}
