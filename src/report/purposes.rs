//! The results of `synthesize` and `audit`, as JSON and for people.

use serde_json::{Value, json};

use super::{BAD, BOLD, DIM, DOUBTFUL, GOOD, column_width, more, styled, test_case};
use crate::api::result::FORMAT;
use crate::api::synthesize::{Synthesis, Synthesized};
use crate::base::{counted, grouped, printable};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::audit::{Audited, Flaw};
use crate::conform::purpose::case::TestCase;
use crate::model::Model;

/// How many transitions or findings a summary shows.
const LISTED: usize = 40;

/// Where there is no test case, the result has one that gives up at once.
pub fn synthesis_json(model: &Model, name: &str, synthesized: &Synthesized) -> Value {
    let nothing = TestCase::giving_up(name);
    let (status, case) = match &synthesized.result {
        Synthesis::Case(case) => ("reachable", case),
        Synthesis::Unreachable(_) => ("unreachable", &nothing),
        Synthesis::Uncontrollable => ("uncontrollable", &nothing),
        Synthesis::Unknown => ("unknown", &nothing),
    };
    let mut result = test_case::json(model, case);
    result["purpose"] = status.into();
    result["complete"] = synthesized.is_complete.into();
    result["sampled"] = synthesized.is_sampled.into();
    result
}

pub fn audit_json(model: &Model, audited: &Audited) -> Value {
    let corrected = test_case::json(model, &audited.corrected);
    json!({ "format": FORMAT, "complete": audited.is_whole, "findings": audited.findings, "corrected": corrected })
}

pub fn synthesis_heading(name: &str, result: &Synthesis) -> String {
    let name = styled(BOLD, printable(name));
    let (status, reason) = match result {
        Synthesis::Case(case) => return format!("{name}: {}", size(case)),
        Synthesis::Unreachable(proof) => (styled(BAD, "unreachable"), format!("proved {}", proof.explained())),
        Synthesis::Uncontrollable => (
            styled(BAD, "uncontrollable"),
            "every way to it needs an input that the system may not be ready for".into(),
        ),
        Synthesis::Unknown => (styled(DOUBTFUL, "unknown"), "no test case was found, and none is ruled out".into()),
    };
    format!("{name} is {status}: {reason}")
}

fn size(case: &TestCase) -> String {
    format!("{}, {}", counted(case.states.len(), "state"), counted(case.transitions().count(), "transition"))
}

pub fn listing(model: &Model, case: &TestCase) -> Vec<String> {
    let shown = || case.transitions().take(LISTED);
    let labels: Vec<String> = shown().map(|(_, label, _)| printable(&label.format(model))).collect();
    let width = column_width(labels.iter());
    let mut lines = Vec::new();
    for ((from, _, to), label) in shown().zip(&labels) {
        let target = match case.states[to].verdict {
            Some(Verdict::Inconclusive) => styled(DOUBTFUL, Verdict::Inconclusive),
            Some(verdict) => styled(GOOD, verdict),
            None => to.to_string(),
        };
        lines.push(format!("{from:>4}  {label:width$}  -> {target}"));
    }
    lines.extend(more(case.transitions().count(), LISTED, "-o FILE has all"));
    lines
}

pub fn synthesis_caveats(synthesized: &Synthesized) -> Vec<String> {
    let mut lines = Vec::new();
    if !synthesized.is_complete {
        let cause = synthesized.cut.map_or("stopped at the limit on transitions".to_owned(), |cut| cut.to_string());
        lines.push(format!("{}; what was not explored is inconclusive", styled(DOUBTFUL, cause)));
    }
    if synthesized.is_sampled {
        lines.push("wide arguments were tried on some of their values".to_owned());
    }
    lines
}

pub fn audit_summary(audited: &Audited) -> String {
    let mut lines = Vec::new();
    for finding in audited.findings.iter().take(LISTED) {
        let kind = if finding.kind == Flaw::Unsound { styled(BAD, "unsound") } else { styled(DOUBTFUL, "lax") };
        let text = format!("in state {}, {} {}", finding.state, finding.event, finding.reason);
        lines.push(format!("{kind}: {}", printable(&text)));
        lines.push(styled(DIM, printable(&format!("  {}, {}", finding.source, way_there(&finding.after)))));
    }
    lines.extend(more(audited.findings.len(), LISTED, "--json has all"));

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

fn way_there(events: &[String]) -> String {
    const LAST_EVENTS: usize = 12;
    match events.len() {
        0 => "at the start".to_owned(),
        1..=LAST_EVENTS => format!("after {}", events.join(" ")),
        length => format!("after ... {}", events[length - LAST_EVENTS..].join(" ")),
    }
}
