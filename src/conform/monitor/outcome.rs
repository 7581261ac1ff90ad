//! The verdict of a test, and the story that explains it.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::journal::Journal;
use crate::criteria::tokens::ItemId;
use crate::formats::trace::observation::Observation;

/// How a test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The model explains all of it.
    Pass,
    /// The model explains all of it, but only some of the explanations reach the test purpose.
    WeakPass,
    /// It shows nothing either way: the model does not allow an input, or the test stops too soon.
    Inconclusive,
    /// The system did what the model forbids.
    Fail,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(match self {
            Verdict::Pass => "pass",
            Verdict::WeakPass => "weak-pass",
            Verdict::Inconclusive => "inconclusive",
            Verdict::Fail => "fail",
        })
    }
}

/// Why a test did not pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Story {
    /// One sentence.
    pub reason: String,
    /// It is a generated test that no longer fits the model, so it says nothing about a system.
    /// [`Coverage::update`](crate::Coverage::update) repairs it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    /// The trace. It is empty for a run that was not recorded, and lines then count the events of the test.
    pub file: String,
    /// The line of the event that the model does not explain.
    pub line: usize,
    /// The last events, up to that one.
    pub events: Vec<StoryEvent>,
    /// Some of the states that the model could be in.
    pub states: Vec<String>,
    /// How many there are in all.
    pub state_count: usize,
    /// What the model allowed there.
    pub allowed: Vec<String>,
    /// The guards that stood in the event's way.
    pub guards: Vec<FalseGuard>,
    /// The first few single faults that explain all of this test, and the tests that passed. An alert has none yet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<Suspect>,
    /// How many such faults there are in all.
    #[serde(skip_serializing_if = "is_zero")]
    pub suspect_count: usize,
}

impl Story {
    /// What went wrong, apart from the values and the times: the last input, the event that the model forbids, and those
    /// that it allowed. Failures with equal symptoms probably have one cause.
    pub fn symptom(&self) -> String {
        let wrong = self.events.iter().rposition(|event| event.line == self.line);
        let mut events = self.events[..wrong.map_or(0, |wrong| wrong + 1)].iter().rev().map(|own| untimed(&own.event));
        let wrong = events.next().unwrap_or_default();
        let input = events.find(|event| event.ends_with('?')).unwrap_or_default();
        let details = match wrong {
            CRASH => self.reason.replace(|next: char| next.is_ascii_digit(), ""),
            _ => Vec::from_iter(BTreeSet::from_iter(self.allowed.iter().map(|event| action(event)))).join(", "),
        };
        format!("{}: {} ({details})", action(input), action(wrong))
    }

    /// Where it happened: `at night.jsonl:5`.
    pub(crate) fn place(&self) -> String {
        match (self.file.as_str(), self.line) {
            ("", 0) => "before any event".to_owned(),
            ("", number) => format!("at event {number} of the test"),
            (file, 0) => format!("in {file}, before any event"),
            (file, line) => format!("at {file}:{line}"),
        }
    }
}

/// How a story lists a crash among the events.
pub const CRASH: &str = "crash";

/// The text of a story's event, without its time.
pub fn untimed(event: &str) -> &str {
    event.rsplit_once(" at ").filter(|(_, time)| time.parse::<f64>().is_ok()).map_or(event, |(event, _)| event)
}

fn action(event: &str) -> &str {
    event.split_once('(').map_or(event.trim_end_matches(['?', '!']), |(action, _)| action)
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// A single fault under which a system would do what this one did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    /// Its name among the items of `faults`.
    pub fault: String,
    /// The words that follow "the system behaves as if".
    pub as_if: String,
    /// `file:line`.
    pub source: String,
}

/// An event of a trace, for people to read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoryEvent {
    /// Its line in the trace.
    pub line: usize,
    /// Its file, if that is not the story's, as may be where files are joined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// An input ends in `?` and an output in `!`.
    pub event: String,
}

impl StoryEvent {
    /// Its line, after its file if it has its own.
    pub(crate) fn place(&self) -> String {
        self.file.as_ref().map_or_else(|| self.line.to_string(), |file| format!("{file}:{}", self.line))
    }
}

/// An edge that has the event's action, and the part of its guard that was false.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FalseGuard {
    /// The edge's name.
    pub edge: String,
    /// The condition as the model writes it.
    pub guard: String,
    /// `file:line`.
    pub source: String,
    /// The values that it read.
    pub values: String,
}

/// What the monitor has found in a test that has ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub name: String,
    pub verdict: Verdict,
    pub events: u64,
    /// Whether it is a random walk, and did all that it was drawn to do.
    pub is_whole_walk: bool,
    /// The items that all of its runs have covered, sorted.
    pub covered: Box<[ItemId]>,
    /// The items that only some of them have covered.
    pub possible: Box<[ItemId]>,
    pub story: Option<Box<Story>>,
    /// All its events, if it has passed or failed and there was room to keep them.
    pub trace: Option<Box<[Arc<Observation>]>>,
    /// Present if the monitor [keeps journals](super::Monitor::keep_journals).
    pub journal: Option<Arc<Journal>>,
    /// Whether the faults could not be followed to its end.
    pub is_scored_in_part: bool,
    /// Whether some tokens of a timed criterion could not be followed.
    pub has_lost_tokens: bool,
    /// The outcome of the shortest failing test that a run has found by shrinking this one.
    pub shrunk: Option<Box<Outcome>>,
}

impl Outcome {
    pub fn without_trace(&self) -> Outcome {
        let (name, story) = (self.name.clone(), self.story.clone());
        Outcome {
            name,
            story,
            covered: self.covered.clone(),
            possible: self.possible.clone(),
            trace: None,
            journal: self.journal.clone(),
            shrunk: None,
            ..*self
        }
    }
}
