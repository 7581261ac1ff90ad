//! One test, from its first event to its verdict.

use std::collections::VecDeque;
use std::rc::Rc;

use super::cache::{Belief, Beliefs, Transition};
use super::diagnosis::{self, Blame, Unexplained};
use super::explain::explain;
use super::fingerprint::WalkCheck;
use super::limit::{Followed, Halt};
use super::outcome::{Outcome, Story, StoryEvent, Verdict};
use super::ports::Unordered;
use super::runs::Runs;
use super::tracker::Engine;
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::criteria::Bits;
use crate::criteria::tokens::ItemId;
use crate::formats::trace::observation::{Observation, Sign, Window};
use crate::formats::trace::timestamps::TestClock;

/// How many events before a failure its story shows.
const RECENT: usize = 8;

const UNSAFE_INPUT: &str = "but an earlier input may have met the system in a state that does not allow it";
const OUTPUT_UNDER_WAY: &str = "unless another output was still on its way when the test ended";

/// What all tests share.
pub struct Judge<'a> {
    pub engine: Engine<'a>,
    pub beliefs: Beliefs,
    /// The items that some test has covered.
    pub covered: Bits,
}

/// Why a test cannot pass any more.
#[derive(Clone)]
pub struct Ruling {
    pub verdict: Verdict,
    pub story: Box<Story>,
}

pub struct OpenTest {
    pub name: String,
    /// Its position among all tests, by when they began.
    pub number: usize,
    file: Rc<str>,
    /// With ports, the runs from before the events that are still unordered.
    pub belief: Belief,
    unordered: Option<Box<Unordered>>,
    covered: Set<ItemId>,
    /// Each with its line.
    recent: VecDeque<(usize, Rc<Observation>)>,
    events: u64,
    last_step_is_pinned: bool,
    pub clock: TestClock,
    /// If the test is named as a random walk is.
    walk: Option<Box<WalkCheck>>,
    /// Whether the system may be in a state of which the model promises nothing.
    pub is_in_doubt: bool,
    /// Once there is one, later events change nothing.
    pub ruling: Option<Ruling>,
}

impl OpenTest {
    pub fn new(name: String, number: usize, file: Rc<str>, start: &Transition, judge: &mut Judge) -> Self {
        let mut test = OpenTest {
            walk: WalkCheck::new(&name),
            name,
            number,
            file,
            belief: start.to.clone(),
            unordered: None,
            covered: Set::default(),
            recent: VecDeque::new(),
            events: 0,
            last_step_is_pinned: true,
            clock: TestClock::default(),
            is_in_doubt: false,
            ruling: None,
        };
        test.gain(&start.certain, &mut judge.covered);
        test
    }

    #[inline]
    fn gain(&mut self, items: &[ItemId], by_any_test: &mut Bits) {
        for &item in items {
            if self.covered.insert(item) {
                by_any_test.resize(by_any_test.len().max(item.index() + 1), false);
                by_any_test.set(item.index(), true);
            }
        }
    }

    fn believe(&mut self, judge: &mut Judge, runs: Runs) {
        let transition = judge.beliefs.intern(runs);
        self.belief = transition.to;
        self.gain(&transition.certain, &mut judge.covered);
    }

    #[inline]
    fn remember(&mut self, observation: &Rc<Observation>, line: usize) {
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back((line, observation.clone()));
    }

    #[inline]
    pub fn observe(
        &mut self,
        judge: &mut Judge,
        observation: &Rc<Observation>,
        port: Option<&str>,
        line: usize,
    ) -> Result<()> {
        if self.ruling.is_some() {
            return Ok(());
        }
        self.events += 1;
        self.remember(observation, line);
        if let Some(walk) = &mut self.walk {
            walk.observe(&judge.engine.semantics.model, observation);
        }

        let has_ports = port.is_some() || self.unordered.is_some();
        let followed = if has_ports && observation.pins.is_none() && observation.direction().is_some() {
            self.follow_in_any_order(judge, observation, port.unwrap_or_default(), line)
        } else {
            self.follow_in_order(judge, observation, line)
        };
        followed.or_else(|halt| self.rule_on_halt(halt))
    }

    fn follow_in_any_order(
        &mut self,
        judge: &mut Judge,
        observation: &Rc<Observation>,
        port: &str,
        line: usize,
    ) -> Followed<()> {
        self.last_step_is_pinned = false;
        let unordered = self.unordered.get_or_insert_with(|| Unordered::new((*self.belief.runs).clone()).into());
        match unordered.add(&mut judge.engine, observation, port, line)? {
            Ok(certain) => self.gain(&certain, &mut judge.covered),
            Err(unexplained) => self.refuse(judge, unexplained, None)?,
        }
        Ok(())
    }

    #[inline]
    fn follow_in_order(&mut self, judge: &mut Judge, observation: &Rc<Observation>, line: usize) -> Followed<()> {
        if self.unordered.is_some() && !self.settle_order(judge, None)? {
            return Ok(());
        }
        let continues_a_step = self.last_step_is_pinned && self.belief.runs.all_owe_output();
        self.last_step_is_pinned = observation.pins.is_some() || continues_a_step;

        if self.advance(judge, observation)? { Ok(()) } else { self.refuse_next(judge, observation, line) }
    }

    /// Tells whether some run explains the observation. If none does, the belief stays as it was.
    #[inline]
    fn advance(&mut self, judge: &mut Judge, observation: &Observation) -> Followed<bool> {
        let transition = judge.beliefs.after(&mut judge.engine, &self.belief, observation)?;
        if transition.to.runs.is_empty() {
            return Ok(false);
        }
        self.belief = transition.to.clone();
        self.gain(&transition.certain, &mut judge.covered);
        Ok(true)
    }

    /// Nothing more can overtake the events so far. Tells whether some order explains them.
    fn settle_order(&mut self, judge: &mut Judge, excuse: Option<&str>) -> Followed<bool> {
        match self.unordered.take().map(|unordered| unordered.settled()) {
            None => {}
            Some(Ok(runs)) => self.believe(judge, runs),
            Some(Err(unexplained)) => self.refuse(judge, unexplained, excuse)?,
        }
        Ok(self.ruling.is_none())
    }

    fn refuse_next(&mut self, judge: &mut Judge, observation: &Rc<Observation>, line: usize) -> Followed<()> {
        let runs = (*self.belief.runs).clone();
        let lacks_output = runs.all_owe_output();
        self.refuse(judge, Unexplained { observation: observation.clone(), line, runs, lacks_output }, None)
    }

    /// With an `excuse`, the test does not fail.
    fn refuse(&mut self, judge: &mut Judge, unexplained: Unexplained, excuse: Option<&str>) -> Followed<()> {
        let mut blame = diagnosis::blame(&mut judge.engine, &unexplained)?;
        if let Some(doubt) = if self.is_in_doubt { Some(UNSAFE_INPUT) } else { excuse } {
            blame.excuse(doubt);
        }
        let Blame { verdict, reason } = blame;

        let mut story = Story { line: unexplained.line, ..self.story(reason) };
        explain(&mut judge.engine, &unexplained.runs, Some(&unexplained.observation), &mut story)?;
        self.ruling = Some(Ruling { verdict, story: story.into() });
        self.believe(judge, unexplained.runs);
        Ok(())
    }

    fn story(&self, reason: String) -> Story {
        let event = |(line, observation): &(usize, Rc<Observation>)| {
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
        self.ruling.get_or_insert(Ruling { verdict: Verdict::Inconclusive, story: story.into() });
    }

    #[cold]
    fn rule_on_halt(&mut self, halt: Halt) -> Result<()> {
        match halt {
            Halt::Limit(limit) => self.give_up(limit.to_string(), None),
            Halt::Model(error) => return Err(self.with_history(error)),
        }
        Ok(())
    }

    fn with_history(&self, error: Error) -> Error {
        let story = self.story(String::new());
        let heading = format!("This happens in test {}, at {}:{}, after:", self.name, story.file, story.line);
        let events = story.events.iter().map(|event| format!("{:>7}  {}", event.line, event.event));
        error.story(std::iter::once(heading).chain(events))
    }

    /// The test went on until `window` with no more events, so it fails if it missed a deadline on the way.
    pub fn last_until(&mut self, judge: &mut Judge, window: Window, line: usize) -> Result<()> {
        let end = Observation { window: Some(window), ..Observation::new(Sign::End, "end".to_owned()) };
        self.follow_end(judge, &Rc::new(end), line).or_else(|halt| self.rule_on_halt(halt))
    }

    fn follow_end(&mut self, judge: &mut Judge, end: &Rc<Observation>, line: usize) -> Followed<()> {
        if self.ruling.is_some() || !self.settle_order(judge, Some(OUTPUT_UNDER_WAY))? || self.advance(judge, end)? {
            return Ok(());
        }
        // Only now, as `check_ending` goes by the last real event.
        self.remember(end, line);
        self.refuse_next(judge, end, line)
    }

    /// A test that ends where an output is still due might have lost it, so it does not pass.
    fn check_ending(&mut self, judge: &mut Judge) -> Followed<()> {
        if self.ruling.is_some() || !self.settle_order(judge, Some(OUTPUT_UNDER_WAY))? {
            return Ok(());
        }
        let ends_in_timed_silence = self.recent.back().is_some_and(|(_, last)| last.is_timed_silence());
        let is_whole = if self.last_step_is_pinned || ends_in_timed_silence {
            !self.belief.runs.all_owe_output()
        } else {
            judge.beliefs.can_fall_silent(&mut judge.engine, &self.belief)?
        };

        if !is_whole {
            let mut story = self.story("the test ends while the model still has an output to give".to_owned());
            explain(&mut judge.engine, &self.belief.runs, None, &mut story)?;
            self.ruling = Some(Ruling { verdict: Verdict::Inconclusive, story: story.into() });
        }
        Ok(())
    }

    pub fn finish(mut self, judge: &mut Judge) -> Result<Outcome> {
        self.check_ending(judge).or_else(|halt| self.rule_on_halt(halt))?;
        let possible = sorted(self.belief.runs.possible().filter(|item| !self.covered.contains(item)));
        Ok(Outcome {
            name: self.name,
            verdict: self.ruling.as_ref().map_or(Verdict::Pass, |ruling| ruling.verdict),
            events: self.events,
            is_whole_walk: self.walk.is_some_and(|walk| walk.is_whole()),
            covered: sorted(self.covered),
            possible,
            story: self.ruling.map(|ruling| ruling.story),
        })
    }
}

fn sorted(items: impl IntoIterator<Item = ItemId>) -> Box<[ItemId]> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items.into()
}
