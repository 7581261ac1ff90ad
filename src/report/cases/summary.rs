//! The results of `synthesize` and `audit`, for people.

use crate::api::synthesize::{Audit, Reachability, Synthesis, TestCase};
use crate::base::{counted, grouped, printable};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::audit::Flaw;
use crate::conform::purpose::case::{CaseState, Standing};
use crate::report::{BAD, BOLD, DIM, DOUBTFUL, GOOD, StyledText, column_width, more, styled};

/// How many transitions or findings a summary shows.
const MAX_LINES: usize = 40;

/// The test case's size, or why there is none. If `lists_transitions`, its first transitions follow.
pub fn synthesis_summary(synthesis: &Synthesis, lists_transitions: bool) -> StyledText {
    let mut lines = vec![heading(synthesis)];
    if lists_transitions {
        lines.extend(listing(&synthesis.case));
    }
    if !synthesis.complete {
        let cause = synthesis.stopped.map_or("stopped at the limit on transitions".to_owned(), |cut| cut.to_string());
        lines.push(format!("{}; what was not explored is inconclusive", styled(DOUBTFUL, cause)));
    }
    lines.extend(remarks(&synthesis.case, synthesis.exact));
    if synthesis.sampled {
        lines.push("wide arguments were tried on some of their values".to_owned());
    }
    StyledText(lines.join("\n"))
}

/// What keeps a test case from being all that it might.
fn remarks(case: &TestCase, is_exact: bool) -> impl Iterator<Item = String> {
    let is_stranded =
        |state: &CaseState| matches!(state.standing, Standing::Provisional(_)) && state.transitions.is_empty();
    let lost = "the test case cannot keep all that outputs tell by their times or values, so it may accept wrong ones";
    let no_way = "after some events no postamble was found, so the verdict stays provisional";
    let inexact = (!is_exact).then(|| format!("{}: {lost}", styled(DOUBTFUL, "not exact")));
    inexact.into_iter().chain(case.graph.states.iter().any(is_stranded).then(|| no_way.to_owned()))
}

fn heading(Synthesis { purpose, case, .. }: &Synthesis) -> String {
    let name = styled(BOLD, printable(&case.graph.name));
    let (status, reason) = match purpose {
        Reachability::Reachable => return format!("{name}: {}", size(case)),
        Reachability::Unreachable(proof) => (styled(BAD, "unreachable"), format!("proved {}", proof.explained())),
        Reachability::Uncontrollable => (
            styled(BAD, "uncontrollable"),
            "every way to it needs an input that the system may not be ready for".into(),
        ),
        Reachability::Unknown => (styled(DOUBTFUL, "unknown"), "no test case was found, and none is ruled out".into()),
    };
    format!("{name} is {status}: {reason}")
}

fn size(case: &TestCase) -> String {
    format!("{}, {}", counted(case.state_count(), "state"), counted(case.transition_count(), "transition"))
}

fn listing(TestCase { graph: case, model, .. }: &TestCase) -> Vec<String> {
    let shown = || case.transitions().take(MAX_LINES);
    let labels: Vec<String> = shown().map(|(_, label, _)| printable(&label.format(model))).collect();
    let width = column_width(labels.iter());
    let mut lines = Vec::new();
    for ((from, _, to), label) in shown().zip(&labels) {
        let CaseState { standing, transitions } = &case.states[to];
        let style = match standing.verdict() {
            Some(Verdict::Inconclusive) => DOUBTFUL,
            Some(Verdict::Fail) => BAD,
            _ => GOOD,
        };
        let target = match standing.name().map(|name| styled(style, name)) {
            Some(name) if transitions.is_empty() => name,
            Some(name) => format!("{to} {name}"),
            None => to.to_string(),
        };
        lines.push(format!("{from:>4}  {label:width$}  -> {target}"));
    }
    lines.extend(more(case.transitions().count(), MAX_LINES, "-o FILE has all"));
    lines
}

/// The first findings, each with a way to it, and their counts.
pub fn audit_summary(audit: &Audit) -> StyledText {
    let mut lines = Vec::new();
    for finding in audit.findings.iter().take(MAX_LINES) {
        let kind = if finding.kind == Flaw::Unsound { styled(BAD, "unsound") } else { styled(DOUBTFUL, "lax") };
        let text = format!("in state {}, {} {}", finding.state, finding.event, finding.reason);
        lines.push(format!("{kind}: {}", printable(&text)));
        lines.push(styled(DIM, printable(&format!("  {}, {}", finding.source, way_there(&finding.after)))));
    }
    lines.extend(more(audit.findings.len(), MAX_LINES, "--json has all"));

    let count = |kind| grouped(audit.findings.iter().filter(|finding| finding.kind == kind).count());
    let name = styled(BOLD, printable(&audit.corrected.graph.name));
    lines.push(if audit.passed() {
        format!("{name} is {}", styled(GOOD, if audit.exact { "sound and strict" } else { "sound" }))
    } else {
        let (unsound, lax) = (count(Flaw::Unsound), count(Flaw::Lax));
        format!("{name}: {unsound} unsound, {lax} lax; the corrected case has {}", size(&audit.corrected))
    });
    lines.extend(remarks(&audit.corrected, audit.exact));
    if !audit.complete {
        lines.push(styled(DOUBTFUL, "the audit stopped early; what was not explored is inconclusive"));
    }
    StyledText(lines.join("\n"))
}

fn way_there(events: &[String]) -> String {
    const LAST_EVENTS: usize = 12;
    match events.len() {
        0 => "at the start".to_owned(),
        1..=LAST_EVENTS => format!("after {}", events.join(" ")),
        length => format!("after ... {}", events[length - LAST_EVENTS..].join(" ")),
    }
}
