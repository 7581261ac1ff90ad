//! What a run adds to a failed test: its shrunk form, and the events that replay it.

use serde_json::Value;

use crate::api::coverage::Coverage;
use crate::base::error::{Error, Result};
use crate::base::json_file::cause_of;
use crate::conform::drive::session::{Absent, Failure, PlayedTest, Repetition, Session};
use crate::conform::drive::suite_file::{self, Script};
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::{Outcome, StoryEvent};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::write::Event;

/// The replay of a system that fails as soon as it is reset. An empty text is more likely a variable that was never set.
const ONLY_A_RESET: &str = r#"{"reset":true}"#;

/// The outcome of a `shrunk` test, as the monitor `scratch` finds it. Its story has all of its events.
pub fn judged(shrunk: &PlayedTest, scratch: Monitor) -> Result<Option<Outcome>> {
    let mut system = Absent;
    let mut session = Session::new(&mut system, scratch);
    session.adopt(shrunk.clone())?;
    let mut outcome = session.monitor.take_outcomes().pop();
    if let Some(Outcome { story: Some(story), trace: Some(trace), .. }) = &mut outcome {
        let numbered = (1..).zip(trace.iter());
        story.events =
            numbered.map(|(line, seen)| StoryEvent { line, file: None, event: seen.text_with_time() }).collect();
    }
    Ok(outcome)
}

/// The shortest known form of a failed test, as [`RunOptions::replay`](super::RunOptions::replay) takes it.
///
/// The outputs are there so that a replay can try for the same choices, and knows the opaque names. The last event is the
/// wrong one, so it is left out, but with clocks the replay waits until its time.
pub fn replay_of(failure: &Failure) -> String {
    let events = &failure.shrunk.as_ref().unwrap_or(&failure.test).events;
    let Some((wrong, earlier)) = events.split_last() else { return ONLY_A_RESET.to_owned() };
    let wait = wrong.time.map(|time| Event::quiet().at(time));
    let kept = earlier.iter().filter(|event| !event.quiet).chain(&wait);
    let lines = Vec::from_iter(kept.map(Event::to_json));
    if lines.is_empty() { ONLY_A_RESET.to_owned() } else { lines.join(" ") }
}

/// The one test that `events` make up.
pub fn script_of(coverage: &Coverage, events: &str) -> Result<Script> {
    let mut lines = String::new();
    for event in serde_json::Deserializer::from_str(events).into_iter::<Value>() {
        let refusal = |cause| Error::usage(format!("`--replay` takes events in JSON: {}", cause_of(&cause)));
        lines += &format!("{}\n", event.map_err(refusal)?);
    }
    let mut scripts = match lines.trim_end() {
        "" => return Err(Error::usage("`--replay` has no events, so it would test nothing")),
        ONLY_A_RESET => Vec::new(),
        _ => suite_file::read(&coverage.loaded, lines.as_bytes(), "--replay", &LogSettings::default())?,
    };
    if scripts.len() > 1 {
        return Err(Error::usage("`--replay` takes one test").help("put several in a file, and give that as the suite"));
    }
    Ok(Script { name: "replay".to_owned(), is_replay: true, ..scripts.pop().unwrap_or_default() })
}

pub fn note_on_repeating(failure: &Failure) -> Option<String> {
    let outcome = match failure.repetition? {
        Repetition::FailedSooner => "failed at a step that it had passed",
        Repetition::Passed => "passed",
    };
    let causes = "the fault comes at random, or some state outlives a test";
    Some(format!("played again, {} {outcome}: {causes}, so a replay may pass", failure.test.name))
}
