//! Failed tests as text: one section for each cause, with the shortest failing test and the command that replays it.

use super::{BAD, BOLD, story, styled};
use crate::api::result::TestReport;
use crate::base::{counted, grouped, printable, shortened};
use crate::conform::monitor::outcome::{Story, Verdict, untimed};

const MAX_NAME_CHARACTERS: usize = 80;

/// Of the tests with one cause, the one that tells most: that with the shortest shrunk test, or else the first.
pub fn clearest<'r>(tests: &[&'r TestReport]) -> &'r TestReport {
    let length = |test: &&TestReport| test.shrunk.as_ref().map_or(usize::MAX, |shrunk| shrunk.events.len());
    tests.iter().copied().min_by_key(length).expect("a cause has a test")
}

/// `t1, t4, t7 and 12 more`.
pub fn names(tests: &[&TestReport]) -> String {
    let mut text = shortened(&printable(&tests[0].name), MAX_NAME_CHARACTERS);
    for (position, test) in tests.iter().enumerate().skip(1) {
        if text.len() + test.name.len() > MAX_NAME_CHARACTERS {
            return format!("{text} and {} more", grouped(tests.len() - position));
        }
        text += &format!(", {}", printable(&test.name));
    }
    text
}

/// The section for `tests`, which have one cause. `None` if no run has played them.
pub fn section(tests: &[&TestReport]) -> Option<String> {
    let test = clearest(tests);
    let why = test.shrunk.as_ref().or(test.story.as_ref()).filter(|_| test.replay.is_some())?;
    let verdict = styled(BAD.bold(), Verdict::Fail);
    let heading = format!("{verdict} {}: {}", styled(BOLD, names(tests)), printable(&why.reason));
    let own = if test.shrunk.is_some() { Vec::new() } else { story::details(why) };
    Some([vec![heading], own, way_to_repeat(test)].concat().join("\n  "))
}

/// All that is known of why `test` did not pass, line by line.
pub fn whole_story(test: &TestReport) -> Vec<String> {
    let Some(why) = &test.story else { return Vec::new() };
    [story::details(why), story::diagnosis(why), repetition(test)].concat()
}

/// What a run has found out about repeating the failure of `test`, line by line.
pub fn repetition(test: &TestReport) -> Vec<String> {
    let other_reason = test.shrunk.iter().filter(|shrunk| test.story.iter().any(|why| shrunk.reason != why.reason));
    let other_reason = other_reason.map(|shrunk| printable(&format!("when it is shrunk, {}", shrunk.reason)));
    other_reason.chain(way_to_repeat(test)).collect()
}

/// The shrunk test, and the command.
fn way_to_repeat(test: &TestReport) -> Vec<String> {
    let mut lines = test.shrunk.as_deref().map(shrunk_test).unwrap_or_default();
    if let Some(command) = &test.command {
        // A line end is within quotes, so nothing may be put after it.
        let command = command.split('\n').map(printable).collect::<Vec<_>>().join("\n");
        lines.extend(["to replay it:".to_owned(), format!("  {command}")]);
    }
    lines
}

/// One line for each input, with its answer. An output has a time only if that is later than the time before it.
fn shrunk_test(shrunk: &Story) -> Vec<String> {
    let (mut steps, last) = (vec![vec!["reset"]], shrunk.events.len().saturating_sub(1));
    let mut time_before = "";
    for (position, event) in shrunk.events.iter().map(|event| event.event.as_str()).enumerate() {
        let (what, time) = event.split_at(untimed(event).len());
        match steps.last_mut() {
            _ if what == "quiet" && position < last => continue,
            Some(step) if !what.ends_with('?') => step.push(if time == time_before { what } else { event }),
            _ => steps.push(vec![event]),
        }
        time_before = time;
    }
    let inputs = steps.len() - 1;
    let mut lines = vec![format!("the shortest failing test that was found has {}:", counted(inputs, "input"))];
    for (number, step) in steps.iter().enumerate().filter(|(number, step)| *number > 0 || step.len() > 1) {
        let marker = if number == inputs { '>' } else { ' ' };
        lines.push(printable(&format!("{marker} {number:>6}  {}", step.join("  "))));
    }
    lines.extend(story::of_the_model(shrunk));
    lines
}
