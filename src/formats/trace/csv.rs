//! A suite as a table, for spreadsheets and test management tools. `measure` reads it back.

use std::io::{self, Write};

use serde_json::{Map, Value};

use crate::base::OrderedSet;
use crate::formats::trace::write::{Event, FORMULA_STARTS};

pub fn write(events: &[Event], separator: &str, out: &mut dyn Write) -> io::Result<()> {
    let rows: Vec<Map<String, Value>> = events.iter().map(cells).collect();
    let used = || rows.iter().flat_map(Map::keys).map(String::as_str);
    let arguments = used().filter(|column| column.starts_with("args."));
    let columns: OrderedSet<&str> = ["test", "input", "output"].into_iter().chain(arguments).chain(used()).collect();

    writeln!(out, "{}", columns.iter().map(|column| escaped(column)).collect::<Vec<_>>().join(separator))?;
    for row in &rows {
        let cells: Vec<String> = columns.iter().map(|&column| row.get(column).map(cell).unwrap_or_default()).collect();
        writeln!(out, "{}", cells.join(separator))?;
    }
    Ok(())
}

/// Each argument has a column of its own. Edges are joined as reports join them, unless that would be ambiguous.
pub fn cells(event: &Event) -> Map<String, Value> {
    let mut cells = event.fields();
    cells.shift_remove("args");
    cells.extend(event.args.iter().map(|(name, value)| (format!("args.{name}"), value.clone())));
    let is_plain = |edge: &String| !edge.contains('+') && !edge.starts_with(['[', '\'']);
    if let Some(edges) = cells.get_mut("edges").filter(|_| event.edges.iter().all(is_plain)) {
        *edges = event.edges.join(" + ").into();
    }
    cells
}

pub fn cell(value: &Value) -> String {
    match value {
        Value::Number(number) => number.to_string(),
        Value::String(text) => escaped(text),
        other => escaped(&other.to_string()),
    }
}

/// An apostrophe tells a spreadsheet that what follows is text and no formula.
fn escaped(text: &str) -> String {
    let mark = if text.starts_with(FORMULA_STARTS) { "'" } else { "" };
    if text.contains([',', ';', '"', '\t', '\n', '\r']) {
        format!("\"{mark}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{mark}{text}")
    }
}
