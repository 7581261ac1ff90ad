//! Why a test did not pass, as text.

use super::{BAD, BOLD, DOUBTFUL, StyledText, styled};
use crate::api::result::{Report, TestReport};
use crate::base::{counted, grouped, printable};
use crate::conform::monitor::outcome::{Story, Suspect, Verdict};

/// The tests that did not pass: first the failures, in one list for each cause, and then each other test alone.
pub fn groups(report: &Report) -> Vec<Vec<&TestReport>> {
    let others = report.tests().iter().filter(|test| test.verdict != Verdict::Fail && test.story.is_some());
    report.failures_by_cause().into_iter().chain(others.map(|test| vec![test])).collect()
}

/// What the story tells besides its reason, line by line.
pub fn details(story: &Story) -> Vec<String> {
    [vec![printable(&story.place())], last_events(story), of_the_model(story)].concat()
}

pub fn last_events(story: &Story) -> Vec<String> {
    let mut lines = Vec::new();
    if !story.events.is_empty() {
        lines.push("the last events:".to_owned());
        let width = story.events.iter().map(|event| event.place().chars().count()).fold(6, usize::max);
        for event in &story.events {
            let marker = if event.line == story.line && event.file.is_none() { '>' } else { ' ' };
            lines.push(format!("{marker} {:>width$}  {}", event.place(), event.event));
        }
    }
    lines.iter().map(|line| printable(line)).collect()
}

/// Where the model was, and what it allowed there.
pub fn of_the_model(story: &Story) -> Vec<String> {
    let mut lines = Vec::new();
    match &story.states[..] {
        [] => {}
        [only] if story.state_count == 1 => lines.push(format!("the model was in: {only}")),
        states => {
            lines.push(format!("the model was in one of {} states:", grouped(story.state_count)));
            lines.extend(states.iter().map(|state| format!("    {state}")));
            if story.state_count > states.len() {
                lines.push("    ...".to_owned());
            }
        }
    }
    if !story.allowed.is_empty() {
        lines.push(format!("it allowed: {}", story.allowed.join(", ")));
    }
    for guard in &story.guards {
        let values = if guard.values.is_empty() { String::new() } else { format!(", but {}", guard.values) };
        lines.push(format!("{} needs `{}`{values} ({})", guard.edge, guard.guard, guard.source));
    }
    lines.iter().map(|line| printable(line)).collect()
}

/// A stale test is inconclusive, but people are told what it is.
pub fn verdict_word(verdict: Verdict, story: &Story) -> String {
    if story.stale { "stale".to_owned() } else { verdict.to_string() }
}

/// Why the test called `test` got its `verdict`.
pub fn story(test: &str, verdict: Verdict, story: &Story) -> StyledText {
    let colour = if verdict == Verdict::Fail { BAD } else { DOUBTFUL };
    let verdict = verdict_word(verdict, story);
    let heading =
        format!("{} {}: {}", styled(colour.bold(), verdict), styled(BOLD, printable(test)), printable(&story.reason));
    StyledText(format!("{heading}\n  {}", details(story).join("\n  ")))
}

/// The single faults that explain the test, line by line.
pub fn diagnosis(story: &Story) -> Vec<String> {
    let line = |(position, suspect): (usize, &Suspect)| {
        let opening = if position == 0 { "the system behaves as if" } else { "or as if" };
        printable(&format!("{opening} {} ({})", suspect.as_if, suspect.source))
    };
    let others = story.suspect_count.saturating_sub(story.suspects.len());
    let rest = (others > 0).then(|| format!("{} would explain it too", counted(others, "other fault")));
    story.suspects.iter().enumerate().map(line).chain(rest).collect()
}
