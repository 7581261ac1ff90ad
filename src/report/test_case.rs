//! A branching test case as JSON, DOT and `.aut`.

use serde::Serialize;
use serde_json::{Value, json};

use super::drawing::dot::quoted;
use crate::api::result::FORMAT;
use crate::base::{OrderedMap, printable};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::case::{Label, Quiescence, TestCase};
use crate::conform::purpose::written::verdict_mark;
use crate::formats::trace::write::Event;
use crate::model::Model;

#[derive(Serialize)]
struct JsonTransition<'a> {
    from: usize,
    #[serde(flatten)]
    event: Event,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    quiescence: &'a [Quiescence],
    to: usize,
}

pub fn json(model: &Model, case: &TestCase) -> Value {
    let plain = |verdict| if verdict == Verdict::WeakPass { Verdict::Pass } else { verdict };
    let verdicts: OrderedMap<usize, Verdict> =
        case.verdicts().map(|(state, verdict)| (state, plain(verdict))).collect();
    let weak = case.verdicts().filter(|&(_, verdict)| verdict == Verdict::WeakPass).map(|(state, _)| state);
    let transitions = case.transitions().map(|(from, label, to)| {
        let quiescence = if let Label::Quiet(kinds) = label { &kinds[..] } else { &[] };
        JsonTransition { from, event: label.event(model), quiescence, to }
    });
    json!({
        "format": FORMAT,
        "name": case.name,
        "initial": 0,
        "verdicts": verdicts,
        "weak": weak.collect::<Vec<_>>(),
        "transitions": transitions.collect::<Vec<_>>(),
    })
}

/// With one transition to a line, for editing by hand.
pub fn json_text(model: &Model, case: &TestCase) -> String {
    let mut members = Vec::new();
    for (key, value) in json(model, case).as_object().into_iter().flatten() {
        members.push(match value {
            Value::Array(transitions) if key == "transitions" => {
                let lines: Vec<String> = transitions.iter().map(|transition| format!("\n    {transition}")).collect();
                format!("  \"{key}\": [{}\n  ]", lines.join(","))
            }
            _ => format!("  \"{key}\": {value}"),
        });
    }
    format!("{{\n{}\n}}\n", members.join(",\n"))
}

pub fn aut(model: &Model, case: &TestCase) -> String {
    let events = case.transitions().map(|(from, label, to)| (from, printable(&label.format(model)), to));
    let marks = case.verdicts().map(|(state, verdict)| (state, verdict_mark(verdict), state));
    let lines: Vec<String> =
        events.chain(marks).map(|(from, label, to)| format!("({from}, \"{label}\", {to})\n")).collect();
    format!("des (0, {}, {})\n{}", lines.len(), case.states.len(), lines.concat())
}

pub fn dot(model: &Model, case: &TestCase) -> String {
    let mut lines = vec![format!("digraph {} {{", quoted(&case.name))];
    lines.push("  node [shape=circle];\n  __start0 [label=\"\", shape=none];\n  __start0 -> 0;".to_owned());
    for (state, verdict) in case.verdicts() {
        let colour = if verdict == Verdict::Inconclusive { "darkorange" } else { "darkgreen" };
        lines.push(format!("  {state} [label=\"{verdict}\", shape=box, color={colour}];"));
    }
    for (from, label, to) in case.transitions() {
        let style = if label.message().is_none() { ", style=dashed" } else { "" };
        lines.push(format!("  {from} -> {to} [label={}{style}];", quoted(&label.format(model))));
    }
    lines.join("\n") + "\n}\n"
}
