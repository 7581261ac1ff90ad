//! A model in Graphviz's DOT.

use super::layout::{edge_label, own_name};
use crate::base::ids::numbered;
use crate::base::printable;
use crate::model::{LocationId, Model, ProcessId};

/// A DOT string that shows `text` as it is.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}

pub fn draw(model: &Model) -> String {
    let mut lines = vec![format!("digraph {} {{", quoted(&model.name)), "  rankdir=LR;".to_owned()];
    lines.push("  node [shape=box, style=rounded];".to_owned());
    let mut locations = numbered::<LocationId, _>(&model.locations).peekable();
    for (id, process) in numbered::<ProcessId, _>(&model.processes) {
        let kind = if process.name.is_empty() { "process" } else { "cluster" };
        lines.push(format!("  subgraph {kind}{} {{", id.0));
        lines.push(format!("    label={};", quoted(&process.name)));
        lines.push(format!(
            "    __start{0} [label=\"\", shape=none];\n    __start{0} -> n{1};",
            id.0, process.initial.0
        ));
        while let Some((at, location)) = locations.next_if(|(_, location)| location.process == id) {
            let mut label = own_name(model, id, &location.name).to_owned();
            label.extend(location.invariant.iter().map(|invariant| format!(" [{}]", invariant.span.in_one_line())));
            lines.push(format!("    n{} [label={}];", at.0, quoted(&label)));
            for edge in location.leaving.iter().map(|&edge| &model.edges[edge]) {
                let style = if edge.hidden { ", style=dashed" } else { "" };
                lines.push(format!(
                    "    n{} -> n{} [label={}{style}];",
                    at.0,
                    edge.target.0,
                    quoted(&edge_label(model, edge))
                ));
            }
        }
        lines.push("  }".to_owned());
    }
    lines.join("\n") + "\n}\n"
}
