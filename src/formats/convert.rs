//! Writes a `Machine` in obscov's own format, laid out as a person would write it.

use toml_edit::{Array, InlineTable, Key, Table, Value};

use super::machine::{Machine, Variable, selected_types};
use crate::base::{Set, printable};
use crate::model::lang::ast::{Name, Stmt};
use crate::model::lang::print;
use crate::model::lang::program::Direction;
use crate::model::lang::types::Type;
use crate::model::syntax::{EdgeSyntax, Template};

pub fn to_toml(machine: &Machine) -> String {
    let template = &machine.template;
    let initial = Value::from(&template.locations[template.initial].name.text);
    // Each table is written at once, as a document of a million edges would take gigabytes.
    let mut text = format!("# {}\n\ninitial = {initial}\n", printable(&machine.name));
    let mut write = |heading: &str, table: Table| text += &format!("\n{heading}\n{table}");

    let actions = |wanted: Direction| {
        let actions = machine.actions.keys().filter(|(direction, _)| *direction == wanted);
        actions.map(|(_, name)| (name, InlineTable::new())).collect()
    };
    let declarations: [(_, Table); 4] = [
        ("[types]", machine.enumerations().iter().map(|ty| (&ty.name, Array::from_iter(ty.names()))).collect()),
        ("[variables]", machine.variables.iter().map(|own| (&own.name.text, declaration(own))).collect()),
        ("[inputs]", actions(Direction::Input)),
        ("[outputs]", actions(Direction::Output)),
    ];
    for (heading, table) in declarations.into_iter().filter(|(_, table)| !table.is_empty()) {
        write(heading, table);
    }

    // The format can name a location that no edge touches only if it is the initial one, and then it needs a table.
    let touched: Set<usize> = template.edges.iter().flat_map(|edge| [edge.source, edge.target]).collect();
    for (position, (name, location)) in template.locations.iter().enumerate() {
        let invariant = location.invariant.as_ref().map(|invariant| print::expression(invariant).into());
        let table = table_of([("invariant", invariant), ("tags", tags(&location.tags))]);
        let is_needed = if touched.contains(&position) { !table.is_empty() } else { position == template.initial };
        if is_needed {
            write(&format!("[location.{}]", Key::new(name)), table);
        }
    }
    for edge in &template.edges {
        write("[[edge]]", edge_table(template, edge));
    }
    text
}

/// A table of those `entries` that have a value.
fn table_of<const N: usize>(entries: [(&str, Option<Value>); N]) -> Table {
    entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

fn tags(tags: &[Name]) -> Option<Value> {
    (!tags.is_empty()).then(|| tags.iter().map(|tag| &tag.text).collect())
}

fn edge_table(template: &Template, edge: &EdgeSyntax) -> Table {
    let (output, update) = match edge.update.split_last() {
        Some((Stmt::Emit(output), before)) => (output.as_name(), before),
        _ => (None, &edge.update[..]),
    };
    let text = |name: &Name| Value::from(&name.text);
    let selects: InlineTable = selected_types(edge).map(|(name, ty)| (&name.text, ty.to_string())).collect();
    table_of([
        ("name", edge.name.as_ref().map(text)),
        ("from", Some(text(&template.locations[edge.source].name))),
        ("to", Some(text(&template.locations[edge.target].name))),
        ("input", edge.input.as_ref().map(text)),
        ("select", (!selects.is_empty()).then(|| selects.into())),
        ("guard", edge.guard.as_ref().map(|guard| print::expression(guard).into())),
        ("update", (!update.is_empty()).then(|| print::statements(update).into())),
        ("output", output.map(Value::from)),
        ("tags", tags(&edge.tags)),
        ("hidden", edge.hidden.then(|| true.into())),
    ])
}

fn declaration(Variable { ty, initial, .. }: &Variable) -> InlineTable {
    let initial: Value = match ty {
        Type::Bool => (*initial != 0).into(),
        Type::Int(_) => (*initial).into(),
        _ => ty.format(*initial).into(),
    };
    InlineTable::from_iter([("type", ty.to_string().into()), ("init", initial)])
}
