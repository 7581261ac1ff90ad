//! Writes a machine in obscov's own format, laid out as a person would write it.

mod code;

use super::machine::{Machine, Variable, selected_types};
use crate::base::{Set, printable};
use crate::model::lang::ast::{Name, Stmt};
use crate::model::lang::program::Direction;
use crate::model::lang::types::Type;
use crate::model::syntax::{EdgeSyntax, Template};

pub fn to_toml(machine: &Machine) -> String {
    let template = &machine.template;
    let initial = quoted(&template.locations[template.initial].name.text);

    let mut tables = vec![
        types(machine),
        variables(&machine.variables),
        actions(machine, "[inputs]", Direction::Input),
        actions(machine, "[outputs]", Direction::Output),
    ];
    tables.retain(Table::has_entries);
    tables.extend(locations(template));
    tables.extend(template.edges.iter().map(|edge| edge_table(template, edge)));

    let mut text = format!("# {}\n\ninitial = {initial}\n", printable(&machine.name));
    for Table { heading, lines } in tables {
        text += &format!("\n{heading}\n{lines}");
    }
    text
}

struct Table {
    heading: String,
    lines: String,
}

impl Table {
    fn new(heading: &str) -> Self {
        Table { heading: heading.to_owned(), lines: String::new() }
    }

    fn has_entries(&self) -> bool {
        !self.lines.is_empty()
    }

    /// `value` is TOML already.
    fn add(&mut self, name: &str, value: &str) {
        self.lines += &format!("{} = {value}\n", key(name));
    }

    fn add_string(&mut self, name: &str, text: &str) {
        self.add(name, &quoted(text));
    }

    fn add_tags(&mut self, tags: &[Name]) {
        if !tags.is_empty() {
            self.add("tags", &list(tags.iter().map(|tag| tag.text.as_str())));
        }
    }
}

fn types(machine: &Machine) -> Table {
    let mut table = Table::new("[types]");
    for enumeration in machine.enumerations() {
        table.add(&enumeration.name, &list(enumeration.names()));
    }
    table
}

fn variables(variables: &[Variable]) -> Table {
    let mut table = Table::new("[variables]");
    for variable in variables {
        table.add(&variable.name.text, &declaration(variable));
    }
    table
}

fn actions(machine: &Machine, heading: &str, wanted: Direction) -> Table {
    let mut table = Table::new(heading);
    for (_, name) in machine.actions.keys().filter(|(direction, _)| *direction == wanted) {
        table.add(name, "{}");
    }
    table
}

/// The format can name a location that no edge touches only if it is the initial one, and then it needs a table.
fn locations(template: &Template) -> Vec<Table> {
    let touched: Set<usize> = template.edges.iter().flat_map(|edge| [edge.source, edge.target]).collect();
    let mut tables = Vec::new();
    for (position, (name, location)) in template.locations.iter().enumerate() {
        let has_entries = !location.tags.is_empty() || location.invariant.is_some();
        let is_needed = if touched.contains(&position) { has_entries } else { position == template.initial };
        if is_needed {
            let mut table = Table::new(&format!("[location.{}]", key(name)));
            if let Some(invariant) = &location.invariant {
                table.add_string("invariant", &code::condition(invariant));
            }
            table.add_tags(&location.tags);
            tables.push(table);
        }
    }
    tables
}

fn edge_table(template: &Template, edge: &EdgeSyntax) -> Table {
    let (output, update) = match edge.update.split_last() {
        Some((Stmt::Emit(output), before)) => (output.as_name(), before),
        _ => (None, &edge.update[..]),
    };

    let mut table = Table::new("[[edge]]");
    if let Some(name) = &edge.name {
        table.add_string("name", &name.text);
    }
    table.add_string("from", &template.locations[edge.source].name.text);
    table.add_string("to", &template.locations[edge.target].name.text);
    if let Some(input) = &edge.input {
        table.add_string("input", &input.text);
    }
    let selects = selected_types(edge).map(|(name, ty)| format!("{} = {}", key(&name.text), quoted(&ty.to_string())));
    if !edge.selects.is_empty() {
        table.add("select", &format!("{{ {} }}", Vec::from_iter(selects).join(", ")));
    }
    if let Some(guard) = &edge.guard {
        table.add_string("guard", &code::condition(guard));
    }
    if !update.is_empty() {
        table.add_string("update", &code::statements(update));
    }
    if let Some(output) = output {
        table.add_string("output", output);
    }
    table.add_tags(&edge.tags);
    if edge.hidden {
        table.add("hidden", "true");
    }
    table
}

fn declaration(Variable { ty, initial, .. }: &Variable) -> String {
    let literal = ty.format(*initial);
    let initial = if matches!(ty, Type::Enum(_)) { quoted(&literal) } else { literal };
    format!("{{ type = {}, init = {initial} }}", quoted(&ty.to_string()))
}

/// JSON's strings are TOML's too, except that TOML forbids one more control character.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007F")
}

fn key(name: &str) -> String {
    let is_bare = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    if is_bare && !name.is_empty() { name.to_owned() } else { quoted(name) }
}

fn list<'a>(items: impl Iterator<Item = &'a str>) -> String {
    format!("[{}]", items.map(quoted).collect::<Vec<_>>().join(", "))
}
