//! Copies of a model's TOML text with one fault each.

use indexmap::IndexSet;
use regex::Regex;
use toml::{Table, Value};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Guard,
    Target,
    Update,
    Output,
}

/// Patterns in code, and what each match is replaced by. A mutant that is no valid model is dropped later.
const SLIPS: [(&str, &str); 17] = [
    (" < ", " <= "),
    (" <= ", " < "),
    (" > ", " >= "),
    (" >= ", " > "),
    (" == ", " != "),
    (" != ", " == "),
    (" && ", " || "),
    (r" \|\| ", " && "),
    (r" \+ ", " - "),
    (" - ", " + "),
    (r" \+= ", " = "),
    (" -= ", " += "),
    (r"\btrue\b", "false"),
    (r"\bfalse\b", "true"),
    (r"\b0\b", "1"),
    (r"\b1\b", "0"),
    (r"\b[\w\[\]]+ [-+]?= [^;{}]+(;|$)", ";"),
];

pub fn all(text: &str) -> Vec<(Kind, String)> {
    let model: Table = text.parse().unwrap();
    let slips = SLIPS.map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), replacement));
    let mut mutants = Vec::new();
    for (process, edges) in edge_lists(&mut model.clone()).into_iter().enumerate() {
        for (position, edge) in edges.iter().enumerate() {
            for (kind, key, value) in changes(edge, edges, &slips) {
                let mut mutant = model.clone();
                let edge = edge_lists(&mut mutant).swap_remove(process)[position].as_table_mut().unwrap();
                match value {
                    Some(value) => edge.insert(key.to_owned(), value.into()),
                    None => edge.remove(key),
                };
                mutants.push((kind, mutant.to_string()));
            }
        }
    }
    mutants
}

/// The edges of each process.
fn edge_lists(model: &mut Table) -> Vec<&mut Vec<Value>> {
    if model.contains_key("edge") {
        return vec![model["edge"].as_array_mut().unwrap()];
    }
    let processes = model["process"].as_table_mut().unwrap().iter_mut();
    processes.map(|(_, process)| process["edge"].as_array_mut().unwrap()).collect()
}

/// Each is a key of `edge` with its new value, or with `None` to drop it.
fn changes(edge: &Value, siblings: &[Value], slips: &[(Regex, &str)]) -> Vec<(Kind, &'static str, Option<String>)> {
    let mut changes = Vec::new();
    for (kind, key) in [(Kind::Guard, "guard"), (Kind::Update, "update"), (Kind::Output, "output")] {
        let Some(code) = text(edge, key) else { continue };
        changes.push((kind, key, None));
        for (pattern, replacement) in slips {
            for found in pattern.find_iter(code).filter(|found| found.as_str() != code) {
                changes.push((kind, key, Some([&code[..found.start()], replacement, &code[found.end()..]].concat())));
            }
        }
    }
    for (kind, key) in [(Kind::Target, "to"), (Kind::Output, "output")] {
        let Some(own) = text(edge, key) else { continue };
        let others: IndexSet<&str> = siblings.iter().filter_map(|sibling| text(sibling, key)).collect();
        changes.extend(others.into_iter().filter(|&other| other != own).map(|other| (kind, key, Some(other.into()))));
    }
    changes
}

fn text<'a>(edge: &'a Value, key: &str) -> Option<&'a str> {
    edge.get(key)?.as_str()
}
