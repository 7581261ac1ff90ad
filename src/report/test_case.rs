//! A branching test case as JSON, DOT and `.aut`, and for people.

use serde::Serialize;
use serde_json::{Value, json};

use super::dot::quoted;
use super::{BAD, BOLD, DIM, DOUBTFUL, GOOD, styled};
use crate::base::{OrderedMap, counted, grouped, printable};
use crate::campaign::result::FORMAT;
use crate::campaign::synthesize::{Synthesis, Synthesized};
use crate::model::Model;
use crate::monitor::outcome::Verdict;
use crate::purpose::audit::{Audited, Flaw};
use crate::purpose::case::{Label, Quiescence, TestCase};
use crate::purpose::written::verdict_mark;
use crate::trace::write::Event;

/// How many transitions or findings a summary shows.
const LISTED: usize = 40;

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
pub fn json_text(case: &Value) -> String {
    let member = |(key, value): (&String, &Value)| match value.as_array().filter(|_| key == "transitions") {
        Some(transitions) => {
            let lines: Vec<String> = transitions.iter().map(|transition| format!("\n    {transition}")).collect();
            format!("  \"{key}\": [{}\n  ]", lines.join(","))
        }
        None => format!("  \"{key}\": {value}"),
    };
    format!("{{\n{}\n}}\n", case.as_object().into_iter().flatten().map(member).collect::<Vec<_>>().join(",\n"))
}

/// Where there is no test case, the result has one that gives up at once.
pub fn synthesis_json(model: &Model, name: &str, synthesized: &Synthesized) -> Value {
    let nothing = TestCase::giving_up(name);
    let (status, case) = match &synthesized.result {
        Synthesis::Case(case) => ("reachable", case),
        Synthesis::Unreachable(_) => ("unreachable", &nothing),
        Synthesis::Uncontrollable => ("uncontrollable", &nothing),
        Synthesis::Unknown => ("unknown", &nothing),
    };
    let mut result = json(model, case);
    result["purpose"] = status.into();
    result["complete"] = synthesized.is_complete.into();
    result["sampled"] = synthesized.is_sampled.into();
    result
}

pub fn audit_json(model: &Model, audited: &Audited) -> Value {
    let corrected = json(model, &audited.corrected);
    json!({ "format": FORMAT, "complete": audited.is_whole, "findings": audited.findings, "corrected": corrected })
}

pub fn aut(model: &Model, case: &TestCase) -> String {
    let events = case.transitions().map(|(from, label, to)| (from, printable(&label.spell(model)), to));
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
        lines.push(format!("  {from} -> {to} [label={}{style}];", quoted(&label.spell(model))));
    }
    lines.join("\n") + "\n}\n"
}

fn listing(model: &Model, case: &TestCase) -> Vec<String> {
    let spell = |(from, label, to)| (from, printable(&Label::spell(label, model)), to);
    let shown: Vec<(usize, String, usize)> = case.transitions().take(LISTED).map(spell).collect();
    let width = shown.iter().map(|(_, label, _)| label.chars().count()).max().unwrap_or_default();
    let target = |state: usize| match case.states[state].verdict {
        Some(verdict) => styled(if verdict == Verdict::Inconclusive { DOUBTFUL } else { GOOD }, verdict),
        None => state.to_string(),
    };
    let mut lines: Vec<String> =
        shown.iter().map(|(from, label, to)| format!("{from:>4}  {label:width$}  -> {}", target(*to))).collect();
    lines.extend(more(case.transitions().count(), "-o FILE"));
    lines
}

fn more(total: usize, option: &str) -> Option<String> {
    (total > LISTED).then(|| styled(DIM, format!("... and {} more; {option} has all", grouped(total - LISTED))))
}

fn size(case: &TestCase) -> String {
    format!("{}, {}", counted(case.states.len(), "state"), counted(case.transitions().count(), "transition"))
}

pub fn synthesis_summary(model: &Model, name: &str, synthesized: &Synthesized, lists: bool) -> String {
    let name = styled(BOLD, printable(name));
    let mut lines = vec![match &synthesized.result {
        Synthesis::Case(case) => format!("{name}: {}", size(case)),
        Synthesis::Unreachable(proof) => {
            format!("{name} is {}: proved {}", styled(BAD, "unreachable"), proof.explained())
        }
        Synthesis::Uncontrollable => format!(
            "{name} is {}: every way to it needs an input that the system may not be ready for",
            styled(BAD, "uncontrollable")
        ),
        Synthesis::Unknown => {
            format!("{name} is {}: no test case was found, and none is ruled out", styled(DOUBTFUL, "unknown"))
        }
    }];
    if let (Synthesis::Case(case), true) = (&synthesized.result, lists) {
        lines.extend(listing(model, case));
    }
    if !synthesized.is_complete {
        let cause = synthesized.cut.map_or("stopped at the limit on transitions".to_owned(), |cut| cut.to_string());
        lines.push(format!("{}; what was not explored is inconclusive", styled(DOUBTFUL, cause)));
    }
    lines.extend(synthesized.is_sampled.then(|| "wide arguments were tried on some of their values".to_owned()));
    lines.join("\n")
}

pub fn audit_summary(audited: &Audited) -> String {
    const LAST_EVENTS: usize = 12;
    let mut lines = Vec::new();
    for finding in audited.findings.iter().take(LISTED) {
        let kind = if finding.kind == Flaw::Unsound { styled(BAD, "unsound") } else { styled(DOUBTFUL, "lax") };
        let text = format!("in state {}, {} {}", finding.state, finding.event, finding.reason);
        lines.push(format!("{kind}: {}", printable(&text)));
        let skipped = finding.after.len().saturating_sub(LAST_EVENTS);
        let way = match finding.after[skipped..].join(" ") {
            none if none.is_empty() => "at the start".to_owned(),
            events if skipped > 0 => format!("after ... {events}"),
            events => format!("after {events}"),
        };
        lines.push(styled(DIM, printable(&format!("  {}, {way}", finding.source))));
    }
    lines.extend(more(audited.findings.len(), "--json"));
    let count = |kind| grouped(audited.findings.iter().filter(|finding| finding.kind == kind).count());
    let name = styled(BOLD, printable(&audited.corrected.name));
    lines.push(if audited.findings.is_empty() && audited.is_whole {
        format!("{name} is {}", styled(GOOD, "sound and strict"))
    } else {
        let (unsound, lax) = (count(Flaw::Unsound), count(Flaw::Lax));
        format!("{name}: {unsound} unsound, {lax} lax; the corrected case has {}", size(&audited.corrected))
    });
    if !audited.is_whole {
        lines.push(styled(DOUBTFUL, "the audit stopped early; what was not explored is inconclusive"));
    }
    lines.join("\n")
}
