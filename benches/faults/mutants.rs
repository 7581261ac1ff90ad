//! Copies of a model's TOML text with faults that the criterion `faults` does not know.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use regex::Regex;
use toml::{Table, Value};

const PAIRS_PER_MODEL: usize = 300;

/// Patterns in code, and what each match is replaced by.
const SLIPS: [(&str, &str); 15] = [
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
    (r"\btrue\b", "false"),
    (r"\bfalse\b", "true"),
    (r"\b0\b", "1"),
    (r"\b1\b", "0"),
    (r"\b[\w\[\]]+ [-+]?= [^;{}]+(;|$)", ";"),
];

/// New text for one key of one edge.
#[derive(Clone)]
struct Edit {
    edge: usize,
    key: &'static str,
    text: String,
}

fn edges(model: &Table) -> impl Iterator<Item = (usize, &Value)> {
    model["edge"].as_array().unwrap().iter().enumerate()
}

/// The edits that replace one match of `pattern` in an edge's code by one of the texts that `others` gives for it.
fn replacements(model: &Table, pattern: &str, others: impl Fn(&str) -> Vec<String>) -> Vec<Edit> {
    let (pattern, mut edits) = (Regex::new(pattern).unwrap(), Vec::new());
    for ((edge, table), key) in edges(model).flat_map(|edge| ["guard", "update", "output"].map(|key| (edge, key))) {
        let code = table.get(key).and_then(Value::as_str).unwrap_or_default();
        for found in pattern.find_iter(code) {
            let with = |other: String| [&code[..found.start()], &other, &code[found.end()..]].concat();
            edits.extend(others(found.as_str()).into_iter().map(|other| Edit { edge, key, text: with(other) }));
        }
    }
    edits
}

fn edited<'e>(model: &Table, edits: impl IntoIterator<Item = &'e Edit>) -> String {
    let mut mutant = model.clone();
    for Edit { edge, key, text } in edits {
        mutant["edge"][*edge].as_table_mut().unwrap().insert(key.to_string(), text.as_str().into());
    }
    mutant.to_string()
}

/// Each use of a variable replaced by each other variable. Those that are no valid model are dropped later.
pub fn wrong_variables(model: &Table) -> Vec<String> {
    let names = Vec::from_iter(model["variables"].as_table().unwrap().keys().cloned());
    let others = |own: &str| names.iter().filter(|&name| name != own).cloned().collect();
    let edits = replacements(model, &format!(r"\b({})\b", names.join("|")), others);
    edits.iter().map(|edit| edited(model, [edit])).collect()
}

/// Random pairs of slips, in different places.
pub fn two_at_once(model: &Table) -> Vec<String> {
    let mut slips = Vec::new();
    for (pattern, replacement) in SLIPS {
        slips.extend(replacements(model, pattern, |_| vec![replacement.to_owned()]));
    }
    let targets: indexmap::IndexSet<&str> = edges(model).filter_map(|(_, edge)| edge.get("to")?.as_str()).collect();
    for (edge, table) in edges(model) {
        let others = targets.iter().filter(|&&target| table.get("to").and_then(Value::as_str) != Some(target));
        slips.extend(others.map(|target| Edit { edge, key: "to", text: target.to_string() }));
    }

    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let pairs = std::iter::repeat_with(|| [(); 2].map(|()| slips.choose(&mut random).unwrap()));
    let apart = pairs.filter(|[first, second]| (first.edge, first.key) != (second.edge, second.key));
    apart.take(PAIRS_PER_MODEL).map(|pair| edited(model, pair)).collect()
}
