//! What drawings call a model's locations and edges.

use super::parts::Part;
use crate::base::OrderedSet;
use crate::model::lang::program::ActionId;
use crate::model::{Edge, EdgeId, Location, Model, ProcessId};

/// A name without its process.
fn own_name<'a>(model: &Model, process: ProcessId, name: &'a str) -> &'a str {
    name.strip_prefix(&model.processes[process].qualify("")).unwrap_or(name)
}

pub fn of_location(model: &Model, location: &Location) -> String {
    let mut label = own_name(model, location.process, &location.name).to_owned();
    label.extend(location.invariant.iter().map(|invariant| format!(" [{}]", invariant.span.in_one_line())));
    label
}

/// Whether an edge is worth a line. An `else` edge that another one always preempts is not.
pub fn is_drawn(edge: &Edge) -> bool {
    !edge.is_else || edge.written_guard().as_constant() != Some(0)
}

/// The name that the author has given to an edge of `part`. One that says nothing but its ends is none.
pub fn given_name<'a>(model: &'a Model, id: EdgeId, part: &Part) -> Option<&'a str> {
    let edge = &model.edges[id];
    let name = part.own_name(&edge.name);
    let name = if edge.is_else { name.split('@').next().unwrap_or(name) } else { name };
    let [from, to] = [edge.source, edge.target].map(|end| &model.locations[end].name);
    let ends = [to.as_str(), part.own_name(to)].map(|to| format!("{}->{to}", part.own_name(from)));
    (!ends.iter().any(|ends| name.starts_with(ends)) && !name.starts_with("else:")).then_some(name)
}

/// An edge's name or, where that says nothing but its ends, what it does.
pub fn of_edge(model: &Model, edge: &Edge) -> String {
    let name = own_name(model, edge.process, &edge.name);
    let [from, to] = [edge.source, edge.target].map(|end| own_name(model, edge.process, &model.locations[end].name));
    if edge.is_else {
        // The arrow shows where it leaves from.
        let name = name.replacen(&format!("@{from}"), "", 1);
        return format!("{} [else]", name.strip_prefix("else:").unwrap_or(&name));
    }
    if !name.starts_with(&format!("{from}->{to}")) {
        return name.to_owned();
    }

    let mut parts: OrderedSet<String> = OrderedSet::default();
    let channel = channel_name(model, edge);
    let family = channel.and_then(|channel| channel.split('[').next());
    // A channel that crosses the system's boundary is an input of the same name too, and is shown once.
    let input =
        edge.input.or(edge.abstract_input()).filter(|&input| Some(&*model.program().actions[input].name) != family);
    parts.extend(input.map(|input| marked(model, input)));
    if let (Some(channel), Some(sync)) = (channel, &edge.sync) {
        parts.insert(format!("{channel}{}", if sync.sends { '!' } else { '?' }));
    }
    let guard = edge.written_guard();
    if guard.as_constant() != Some(1) {
        parts.insert(format!("[{}]", guard.span.in_one_line()));
    }
    parts.extend(edge.possible_outputs().into_iter().map(|output| marked(model, output)));
    if parts.is_empty() { name.to_owned() } else { Vec::from_iter(parts).join(" ") }
}

/// Without its index, where that is only known when the edge is taken.
fn channel_name<'a>(model: &'a Model, edge: &Edge) -> Option<&'a str> {
    let channel = &edge.sync.as_ref()?.channel;
    let name = &model.cells()[channel.base].name;
    if channel.subscripts.is_empty() { Some(name) } else { name.split('[').next() }
}

fn marked(model: &Model, action: ActionId) -> String {
    let action = &model.program().actions[action];
    format!("{}{}", action.name, action.direction.mark())
}
