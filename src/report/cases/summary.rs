//! The results of `synthesize` and `audit`, for people.

use crate::api::synthesize::{Audit, Reachability, Synthesis, TestCase};
use crate::base::{counted, grouped, printable};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::audit::Flaw;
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
    if synthesis.sampled {
        lines.push("wide arguments were tried on some of their values".to_owned());
    }
    StyledText(lines.join("\n"))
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

fn listing(TestCase { graph: case, model }: &TestCase) -> Vec<String> {
    let shown = || case.transitions().take(MAX_LINES);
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
        format!("{name} is {}", styled(GOOD, "sound and strict"))
    } else {
        let (unsound, lax) = (count(Flaw::Unsound), count(Flaw::Lax));
        format!("{name}: {unsound} unsound, {lax} lax; the corrected case has {}", size(&audit.corrected))
    });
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
