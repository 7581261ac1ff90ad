//! One test, from its first event to its verdict.

use std::collections::VecDeque;
use std::sync::Arc;

use super::cache::{CachedRuns, Transition, TransitionCache};
use super::diagnosis::{Unexplained, diagnose};
use super::explain::explain;
use super::fingerprint::WalkCheck;
use super::outcome::{Outcome, Story, StoryEvent, Verdict};
use super::ports::Unordered;
use super::progress::Tally;
use super::runs::Runs;
use super::tracker::Tracker;
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::criteria::tokens::ItemId;
use crate::formats::trace::dispatch::Entry;
use crate::formats::trace::observation::{Observation, Sign, Window};

/// How many events before a failure its story shows.
const STORY_EVENTS: usize = 8;

const UNSAFE_INPUT: &str = "but an earlier input may have met the system in a state that does not allow it";
const OUTPUT_UNDER_WAY: &str = "unless another output was still on its way when the test ended";

/// What all tests share.
pub struct Shared<'a> {
    pub tracker: Tracker<'a>,
    pub cache: TransitionCache,
    pub tally: Tally<'a>,
}

/// The verdict of a test that can no longer pass, whatever events follow.
pub struct EarlyVerdict {
    pub verdict: Verdict,
    pub story: Box<Story>,
}

pub struct OpenTest {
    pub name: String,
    /// Its position among all tests, by when they began.
    pub number: usize,
    file: Arc<str>,
    /// The runs that explain the test. With ports, those from before the events that are still unordered.
    pub current: CachedRuns,
    unordered: Option<Box<Unordered>>,
    covered: Set<ItemId>,
    /// The last events, each with its line.
    recent: VecDeque<(usize, Arc<Observation>)>,
    events: u64,
    last_step_is_pinned: bool,
    /// Present if the test has the name of a random walk.
    walk: Option<Box<WalkCheck>>,
    /// Whether an input was sent that the model allows in only some of the possible states. The model promises nothing
    /// in the others, so the test can no longer fail.
    pub had_unsafe_input: bool,
    pub early_verdict: Option<EarlyVerdict>,
}

impl OpenTest {
    pub fn new(name: String, number: usize, file: Arc<str>, start: &Transition, shared: &mut Shared) -> Self {
        let mut test = OpenTest {
            walk: WalkCheck::new(&name),
            name,
            number,
            file,
            current: start.to.clone(),
            unordered: None,
            covered: Set::default(),
            recent: VecDeque::new(),
            events: 0,
            last_step_is_pinned: true,
            had_unsafe_input: false,
            early_verdict: None,
        };
        test.gain(&start.certain, &mut shared.tally);
        test
    }

    #[inline]
    fn gain(&mut self, items: &[ItemId], tally: &mut Tally) {
        for &item in items {
            if self.covered.insert(item) {
                tally.cover(item);
            }
        }
    }

    fn set_runs(&mut self, shared: &mut Shared, runs: Runs) {
        let transition = shared.cache.intern(runs);
        self.current = transition.to;
        self.gain(&transition.certain, &mut shared.tally);
    }

    #[inline]
    fn remember(&mut self, observation: Arc<Observation>, line: usize) {
        if self.recent.len() == STORY_EVENTS {
            self.recent.pop_front();
        }
        self.recent.push_back((line, observation));
    }

    /// Follows one line of a test that has no verdict yet. Pass any error to `give_up_at_limit`.
    #[inline]
    pub fn add(&mut self, shared: &mut Shared, Entry { observations, window, record, line }: Entry) -> Result<()> {
        if let Some(reason) = record.inconclusive.as_deref() {
            self.give_up(reason.to_owned(), Some(line));
        } else if let Some(window) = window.filter(|_| observations.is_empty()) {
            self.last_until(shared, window, line)?;
        }
        for observation in observations {
            if self.early_verdict.is_some() {
                break;
            }
            let timed = window.map(|window| observation.at(window));
            self.observe(shared, timed.as_ref().unwrap_or(observation), record.port.as_deref(), line)?;
        }
        Ok(())
    }

    #[inline]
    fn observe(&mut self, shared: &mut Shared, seen: &Arc<Observation>, port: Option<&str>, line: usize) -> Result<()> {
        self.events += 1;
        self.remember(seen.clone(), line);
        if let Some(walk) = &mut self.walk {
            walk.observe(&shared.tracker.semantics.model, seen);
        }

        let has_ports = port.is_some() || self.unordered.is_some();
        if has_ports && seen.pins.is_none() && seen.direction().is_some() {
            self.last_step_is_pinned = false;
            let unordered = self.unordered.get_or_insert_with(|| Unordered::new((*self.current.runs).clone()).into());
            match unordered.add(&mut shared.tracker, seen, port.unwrap_or_default(), line)? {
                Ok(certain) => self.gain(&certain, &mut shared.tally),
                Err(unexplained) => self.reject(shared, unexplained, None)?,
            }
        } else if self.unordered.is_none() || self.settle_order(shared, None)? {
            let continues_a_step = self.last_step_is_pinned && self.current.runs.all_have_pending_output();
            self.last_step_is_pinned = seen.pins.is_some() || continues_a_step;
            if !self.advance(shared, seen)? {
                self.reject_next(shared, seen, line)?;
            }
        }
        Ok(())
    }

    /// Tells whether some run explains the observation. If none does, the runs stay as they were.
    #[inline]
    fn advance(&mut self, shared: &mut Shared, observation: &Observation) -> Result<bool> {
        let transition = shared.cache.after(&mut shared.tracker, &self.current, observation)?;
        if transition.to.runs.is_empty() {
            return Ok(false);
        }
        self.current = transition.to.clone();
        self.gain(&transition.certain, &mut shared.tally);
        Ok(true)
    }

    /// Fixes the order of the events with ports, as no later event can come before them. Tells whether some order
    /// explains them.
    fn settle_order(&mut self, shared: &mut Shared, excuse: Option<&str>) -> Result<bool> {
        match self.unordered.take().map(|unordered| unordered.settled()) {
            None => {}
            Some(Ok(runs)) => self.set_runs(shared, runs),
            Some(Err(unexplained)) => self.reject(shared, unexplained, excuse)?,
        }
        Ok(self.early_verdict.is_none())
    }

    fn reject_next(&mut self, shared: &mut Shared, observation: &Arc<Observation>, line: usize) -> Result<()> {
        let runs = (*self.current.runs).clone();
        let lacks_output = runs.all_have_pending_output();
        self.reject(shared, Unexplained { observation: observation.clone(), line, runs, lacks_output }, None)
    }

    /// Gives the verdict for an unexplained event. With an `excuse`, that is inconclusive instead of fail.
    fn reject(&mut self, shared: &mut Shared, unexplained: Unexplained, excuse: Option<&str>) -> Result<()> {
        let excuse = if self.had_unsafe_input { Some(UNSAFE_INPUT) } else { excuse };
        let (verdict, reason) = diagnose(&mut shared.tracker, &unexplained, excuse)?;
        let mut story = Story { line: unexplained.line, ..self.story(reason) };
        explain(&mut shared.tracker, &unexplained.runs, Some(&unexplained.observation), &mut story)?;
        self.early_verdict = Some(EarlyVerdict { verdict, story: story.into() });
        self.set_runs(shared, unexplained.runs);
        Ok(())
    }

    fn story(&self, reason: String) -> Story {
        let event = |(line, observation): &(usize, Arc<Observation>)| {
            let event = match observation.window {
                Some(window) => format!("{} at {}", observation.text, window.time),
                None => observation.text.clone(),
            };
            StoryEvent { line: *line, event }
        };
        Story {
            reason,
            file: self.file.to_string(),
            line: self.recent.back().map_or(0, |(line, _)| *line),
            events: self.recent.iter().map(event).collect(),
            ..Story::default()
        }
    }

    /// Ends the test as inconclusive, unless it has a verdict already. Without a `line`, the last event's is blamed.
    pub fn give_up(&mut self, reason: String, line: Option<usize>) {
        let mut story = self.story(reason);
        story.line = line.unwrap_or(story.line);
        self.early_verdict.get_or_insert(EarlyVerdict { verdict: Verdict::Inconclusive, story: story.into() });
    }

    /// A limit makes the test inconclusive. Any other error is the model's, and is passed on with the test's last events.
    #[cold]
    pub fn give_up_at_limit(&mut self, error: Error) -> Result<()> {
        if error.is_limit() {
            self.give_up(error.message().to_owned(), None);
            return Ok(());
        }
        let story = self.story(String::new());
        let heading = format!("This happens in test {}, at {}:{}, after:", self.name, story.file, story.line);
        let events = story.events.iter().map(|event| format!("{:>7}  {}", event.line, event.event));
        Err(error.story(std::iter::once(heading).chain(events)))
    }

    /// The test went on until `window` with no more events, so it fails if it missed a deadline on the way.
    fn last_until(&mut self, shared: &mut Shared, window: Window, line: usize) -> Result<()> {
        let end = &Observation::new(Sign::End, "end".to_owned()).at(window);
        if !self.settle_order(shared, Some(OUTPUT_UNDER_WAY))? || self.advance(shared, end)? {
            return Ok(());
        }
        // An end that is explained is not remembered, because `check_ending` looks at the last real event.
        self.remember(end.clone(), line);
        self.reject_next(shared, end, line)
    }

    /// Call this after the last event. A test that ends while an output is due may have lost it, so it does not pass.
    pub fn check_ending(&mut self, shared: &mut Shared) -> Result<()> {
        if !self.settle_order(shared, Some(OUTPUT_UNDER_WAY))? {
            return Ok(());
        }
        let ends_in_timed_silence = self.recent.back().is_some_and(|(_, last)| last.is_timed_silence());
        let is_whole = if self.last_step_is_pinned || ends_in_timed_silence {
            !self.current.runs.all_have_pending_output()
        } else {
            shared.cache.can_fall_silent(&mut shared.tracker, &self.current)?
        };

        if !is_whole {
            let mut story = self.story("the test ends while the model still has an output to give".to_owned());
            explain(&mut shared.tracker, &self.current.runs, None, &mut story)?;
            self.early_verdict = Some(EarlyVerdict { verdict: Verdict::Inconclusive, story: story.into() });
        }
        Ok(())
    }

    pub fn into_outcome(self) -> Outcome {
        let possible = sorted(self.current.runs.possible().filter(|item| !self.covered.contains(item)));
        Outcome {
            name: self.name,
            verdict: self.early_verdict.as_ref().map_or(Verdict::Pass, |early| early.verdict),
            events: self.events,
            is_whole_walk: self.walk.is_some_and(|walk| walk.is_whole()),
            covered: sorted(self.covered),
            possible,
            story: self.early_verdict.map(|early| early.story),
        }
    }
}

fn sorted(items: impl IntoIterator<Item = ItemId>) -> Box<[ItemId]> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items.into()
}
