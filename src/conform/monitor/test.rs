//! One test, from its first event to its verdict.

use std::sync::Arc;

use super::cache::{CachedRuns, Transition, TransitionCache};
use super::diagnosis::{Unexplained, diagnose};
use super::explain::explain;
use super::faults::{FaultScore, FaultScorer};
use super::fingerprint::WalkCheck;
use super::history::{History, Kept};
use super::journal::{Journal, JournalSizes, LoggedEvent};
use super::outcome::{CRASH, Outcome, Story, StoryEvent, Verdict};
use super::places::Places;
use super::ports::nodes::Nodes;
use super::ports::{Tools, Unordered};
use super::progress::Tally;
use super::runs::Runs;
use super::stale;
use super::tracker::Tracker;
use crate::base::error::{Error, Result};
use crate::base::{Set, shortened};
use crate::criteria::tokens::ItemId;
use crate::formats::trace::dispatch::Entry;
use crate::formats::trace::observation::{Observation, Seen, Sign, Window};
use crate::formats::trace::record::Record;
use crate::model::Model;
use crate::model::foreign::Shortfall;
use crate::model::lang::program::Direction;
use crate::model::lang::types::Type;

const UNSAFE_INPUT: &str = "but an earlier input may have met the system in a state that does not allow it";
const OUTPUT_UNDER_WAY: &str = "unless another output was still on its way when the test ended";
const CROSSED: &str = "unless it belongs to an input on another port";
const CALL_WITHOUT_PORT: &str = "unless an earlier input without a port took effect later";
const OVERFLOW: &str =
    "but a value that the log leaves open may have taken it past 32 bits, and such runs are left out";
/// Enough for a stack trace.
const MAX_CRASH_CHARACTERS: usize = 2_000;

/// What all tests share.
pub struct Shared<'a> {
    pub tracker: Tracker<'a>,
    pub cache: TransitionCache,
    pub nodes: Nodes,
    pub tally: Tally<'a>,
    pub faults: Option<FaultScorer<'a>>,
    pub kept: Kept,
    /// Present if each test gets a journal.
    pub journals: Option<JournalSizes>,
    /// Whether the tests are those of a suite that is to be updated, so that none is a log.
    pub is_for_update: bool,
}

impl<'a> Shared<'a> {
    fn tools(&mut self) -> Tools<'_, 'a> {
        Tools { tracker: &mut self.tracker, nodes: &mut self.nodes }
    }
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
    /// Turns the numbers of lines into the positions that the events carry.
    pub places: Places,
    /// The runs that explain the test. With ports, those from before the events that are still unordered.
    pub current: CachedRuns,
    unordered: Option<Box<Unordered>>,
    pub covered: Set<ItemId>,
    /// The items that it has reached only if the system was ready for an unsafe input.
    pub doubtful: Set<ItemId>,
    /// The items that some order of its calls has covered, if it has no runs that say so.
    possible: Box<[ItemId]>,
    faults: Option<Box<FaultScore>>,
    /// The items that are possible whatever follows, beside those that the runs list.
    pub lasting: Set<ItemId>,
    history: History,
    journal: Option<Box<Journal>>,
    events: u64,
    last_step_is_pinned: bool,
    /// Whether it has lines, and all are planned. It is then stale where a log would fail.
    pub is_plan: bool,
    /// Present if the test has the name of a random walk.
    pub(super) walk: Option<Box<WalkCheck>>,
    /// Whether an input was sent that the model allows in only some of the possible states. The model promises nothing
    /// in the others, so the test can no longer fail, nor be sure of an item.
    pub had_unsafe_input: bool,
    /// Whether the system may have used a value that the model has no room for. Then no event is known to be wrong.
    may_have_outgrown: bool,
    /// Why events with ports leave the test unable to fail.
    excuse: Option<&'static str>,
    pub early_verdict: Option<EarlyVerdict>,
}

impl OpenTest {
    pub fn new(name: String, number: usize, file: Arc<str>, start: &Transition, shared: &mut Shared) -> Self {
        let mut test = OpenTest {
            walk: WalkCheck::new(&name),
            name,
            number,
            places: Places::new(file),
            current: start.to.clone(),
            unordered: None,
            covered: Set::default(),
            doubtful: Set::default(),
            possible: Box::default(),
            faults: shared.faults.as_ref().map(|scorer| scorer.begin().into()),
            lasting: Set::default(),
            excuse: None,
            history: History::default(),
            journal: shared.journals.as_ref().map(|_| Box::default()),
            events: 0,
            last_step_is_pinned: true,
            is_plan: false,
            had_unsafe_input: false,
            may_have_outgrown: shared.tracker.semantics.model.shortfall.as_ref().is_some_and(|own| own.is_in_setup),
            early_verdict: None,
        };
        test.gain(&start.certain, &mut shared.tally);
        test
    }

    #[inline]
    fn gain(&mut self, items: &[ItemId], tally: &mut Tally) {
        if self.had_unsafe_input {
            return self.doubtful.extend(items);
        }
        for &item in items {
            if self.covered.insert(item) {
                tally.cover(item);
                self.journal.iter_mut().for_each(|journal| journal.gain(item));
            }
        }
    }

    #[inline]
    fn remember(&mut self, shared: &mut Shared, observation: Arc<Observation>, port: Option<&str>, position: usize) {
        if let Some((journal, sizes)) = self.journal.as_mut().zip(shared.journals.as_mut()) {
            let (_, line) = self.places.locate(position);
            let event = LoggedEvent { observation: observation.clone(), port: port.map(Into::into), line };
            journal.add(&shared.tracker.semantics.model, event, sizes);
        }
        self.history.push(observation, position, &mut shared.kept);
    }

    fn set_runs(&mut self, shared: &mut Shared, runs: Runs) {
        let transition = shared.cache.intern(runs);
        self.current = transition.to;
        self.gain(&transition.certain, &mut shared.tally);
    }

    /// Scores `seen`, which the model explains, for the faults. `before` are the runs before it.
    #[cold]
    fn score(&mut self, shared: &mut Shared, before: &CachedRuns, seen: &Observation) -> Result<()> {
        let Shared { tracker, cache, faults: Some(scorer), .. } = shared else { return Ok(()) };
        let Some(score) = self.faults.as_mut().filter(|_| self.early_verdict.is_none()) else { return Ok(()) };
        let (has_port, is_input) = (self.unordered.is_some(), seen.direction() == Some(Direction::Input));
        let races =
            is_input && !has_port && !tracker.semantics.model.is_timed() && !cache.can_fall_silent(tracker, before)?;
        scorer.observe(score, tracker, &before.runs, seen, races, has_port);
        self.gain_faults(&mut shared.tally);
        Ok(())
    }

    fn gain_faults(&mut self, tally: &mut Tally) {
        let detected = self.faults.as_mut().map(|score| std::mem::take(&mut score.certain));
        self.gain(&detected.unwrap_or_default(), tally);
    }

    /// Takes a line with an event before it is [added](Self::add), and also once the test has a verdict.
    #[inline]
    pub fn note_line(&mut self, record: &Record) {
        self.is_plan = (self.is_plan || self.events == 0) && record.is_planned(|| self.is_plan);
    }

    /// Follows one line of a test that has no verdict yet. Pass any error to `give_up_at_limit`.
    #[inline]
    pub fn add(&mut self, shared: &mut Shared, Entry { observations, window, record, line }: Entry) -> Result<()> {
        let position = self.places.position(line);
        if let Some(reason) = record.inconclusive.as_deref() {
            self.give_up(reason.to_owned(), Some(line));
        } else if let Some(window) = window.filter(|_| observations.is_empty() && record.crash.is_none()) {
            self.last_until(shared, window, position)?;
        }
        for observation in observations {
            if self.early_verdict.is_some() {
                break;
            }
            let timed = window.map(|window| observation.at(window));
            let seen = timed.as_ref().unwrap_or(observation);
            let is_planned = record.is_planned(|| self.is_plan);
            if !(is_planned || shared.is_for_update) || self.fits(shared, seen, is_planned, position) {
                self.observe(shared, seen, record.port.as_deref(), position)?;
            }
        }
        if let Some((walk, fingerprint)) = self.walk.as_mut().zip(record.redrawn.as_deref()) {
            walk.take_as_redrawn(fingerprint);
        }
        match record.crash.as_deref().filter(|_| self.early_verdict.is_none()) {
            Some(message) => self.crash(shared, message, window, position),
            None => Ok(()),
        }
    }

    /// No model allows a crash. To the story and the diagnosis, it is an output that the model does not have.
    #[cold]
    fn crash(&mut self, shared: &mut Shared, message: &str, window: Option<Window>, line: usize) -> Result<()> {
        let sign = Sign::Message { direction: Direction::Output, action: None, arguments: Vec::new() };
        self.events += 1;
        let crash = Observation { window, ..Observation::new(sign, CRASH.to_owned()) };
        self.remember(shared, crash.into(), None, line);

        let reason = format!("the system crashed: {}", shortened(message.trim(), MAX_CRASH_CHARACTERS));
        let (verdict, reason) = match self.had_unsafe_input {
            true => (Verdict::Inconclusive, format!("{reason}, {UNSAFE_INPUT}")),
            false => (Verdict::Fail, reason),
        };
        let mut story = self.story(reason, None);
        // With ports, the runs are those from before the events that are still unordered.
        if self.unordered.is_none() {
            explain(&mut shared.tracker, &self.current.runs, None, &mut story)?;
        }
        self.early_verdict = Some(EarlyVerdict { verdict, story: story.into() });
        Ok(())
    }

    /// Ends the test as stale if `seen` lacks something, or names what the model lacks.
    fn fits(&mut self, shared: &mut Shared, seen: &Arc<Observation>, is_planned: bool, line: usize) -> bool {
        let (model, runs) = (&*shared.tracker.semantics.model, &*self.current.runs);
        let misfit = is_planned.then(|| stale::misfit(model, runs, seen)).flatten();
        let gap = || shared.is_for_update.then(|| stale::gap(model, runs, seen, self.is_plan)).flatten();
        let Some(reason) = misfit.or_else(gap) else { return true };

        self.events += 1;
        self.remember(shared, seen.clone(), None, line);
        let story = Story { stale: true, ..self.story(reason, None) };
        self.early_verdict = Some(EarlyVerdict { verdict: Verdict::Inconclusive, story: story.into() });
        false
    }

    #[inline]
    fn observe(&mut self, shared: &mut Shared, seen: &Arc<Observation>, port: Option<&str>, line: usize) -> Result<()> {
        self.events += 1;
        self.remember(shared, seen.clone(), port, line);
        let before = self.faults.is_some().then(|| self.current.clone());
        if let Some(walk) = &mut self.walk {
            walk.observe(&shared.tracker.semantics.model, seen);
        }

        if let Some(shortfall) = &shared.tracker.semantics.model.shortfall {
            self.may_have_outgrown |= may_outgrow(shortfall, seen);
        }

        let has_ports = port.is_some() || self.unordered.is_some();
        if has_ports && seen.pins.is_none() && seen.direction().is_some() {
            self.last_step_is_pinned = false;
            self.history.keep_only_the_end(&mut shared.kept);
            self.add_unordered(shared, seen, port.unwrap_or_default(), line)?;
        } else if self.unordered.is_none() || self.settle_order(shared, false)? {
            let continues_a_step = self.last_step_is_pinned && self.current.runs.all_have_pending_output();
            self.last_step_is_pinned = seen.pins.is_some() || continues_a_step;
            if !self.advance(shared, seen)? {
                self.reject_next(shared, seen, line)?;
            }
        }
        before.map_or(Ok(()), |before| self.score(shared, &before, seen))
    }

    /// Tells whether some run explains the observation. If none does, the runs stay as they were.
    #[inline]
    fn advance(&mut self, shared: &mut Shared, observation: &Observation) -> Result<bool> {
        let transition = shared.cache.after(&mut shared.tracker, &self.current, observation)?;
        if transition.to.runs.is_empty() {
            return Ok(false);
        }
        self.current = transition.to.clone();
        self.lasting.extend(transition.lasting.iter().copied());
        self.gain(&transition.certain, &mut shared.tally);
        Ok(true)
    }

    fn add_unordered(&mut self, shared: &mut Shared, seen: &Arc<Observation>, port: &str, line: usize) -> Result<()> {
        let unordered = match &mut self.unordered {
            Some(unordered) => unordered,
            none => {
                // The runs have taken that input already, so the orders in which it comes later are missing.
                let has_open_call = self.current.runs.all_have_pending_output();
                self.excuse = self.excuse.or(has_open_call.then_some(CALL_WITHOUT_PORT));
                none.insert(Unordered::new(&mut shared.tools(), &self.current.runs)?.into())
            }
        };
        let unexplained = unordered.add(&mut shared.tools(), seen, port, line)?;
        let (certain, excuse) = (unordered.take_certain(), unexplained.as_ref().and_then(|_| unordered.excuse()));
        self.gain(&certain, &mut shared.tally);
        unexplained.map_or(Ok(()), |unexplained| self.reject(shared, unexplained, excuse))
    }

    /// Fixes the order of the events with ports, as no later event can come before them. Tells whether some order
    /// explains them. Where the test `ends`, an output may still have been on its way.
    fn settle_order(&mut self, shared: &mut Shared, ends: bool) -> Result<bool> {
        let Some(unordered) = &mut self.unordered else { return Ok(self.early_verdict.is_none()) };
        let settled = unordered.settle(&mut shared.tools(), ends)?;
        let (crossed, excuse) = (unordered.take_crossed_output(), unordered.excuse());
        self.finish_order(shared)?;
        if settled.is_ok() && !ends {
            // The runs carry their own items from here on, as later events may rule some of them out.
            self.possible = Box::default();
        }
        match (settled, crossed) {
            (Ok(runs), None) => self.set_runs(shared, runs),
            (Ok(_), Some(output)) => self.reject(shared, output, Some(CROSSED))?,
            (Err(unexplained), _) => self.reject(shared, unexplained, excuse.or(ends.then_some(OUTPUT_UNDER_WAY)))?,
        }
        self.excuse = self.excuse.or(excuse);
        Ok(self.early_verdict.is_none())
    }

    /// Takes the last items from the events with ports, whose order is then no longer followed.
    pub fn finish_order(&mut self, shared: &mut Shared) -> Result<()> {
        if let Some(mut unordered) = self.unordered.take() {
            self.possible = sorted(unordered.finish(&mut shared.tools())?);
            self.gain(&unordered.take_certain(), &mut shared.tally);
        }
        Ok(())
    }

    fn reject_next(&mut self, shared: &mut Shared, observation: &Arc<Observation>, line: usize) -> Result<()> {
        let runs = (*self.current.runs).clone();
        let lacks_output = shared.tracker.all_owe_output(&runs)?;
        self.reject(shared, Unexplained { observation: observation.clone(), line, runs, lacks_output }, None)
    }

    /// Gives the verdict for an unexplained event. With an `excuse`, that is inconclusive instead of fail.
    fn reject(&mut self, shared: &mut Shared, unexplained: Unexplained, excuse: Option<&str>) -> Result<()> {
        let overflowed = may_have_overflowed(&shared.tracker.semantics.model, &unexplained).then_some(OVERFLOW);
        let excuse = if self.had_unsafe_input { Some(UNSAFE_INPUT) } else { excuse.or(self.excuse).or(overflowed) };
        let (mut verdict, mut reason) = diagnose(&mut shared.tracker, &unexplained, excuse)?;
        if let Some(shortfall) = shared.tracker.semantics.model.shortfall.as_ref().filter(|_| self.may_have_outgrown) {
            (verdict, reason) = (Verdict::Inconclusive, format!("{reason}, but {}", shortfall.reason));
        }
        let stale = (self.is_plan || shared.is_for_update) && unexplained.runs.why_incomplete().is_none();
        if stale {
            verdict = Verdict::Inconclusive;
            reason = stale::reworded(&shared.tracker.semantics.model, &unexplained, reason);
        }
        let mut story = Story { stale, ..self.story(reason, Some(unexplained.line)) };
        explain(&mut shared.tracker, &unexplained.runs, Some(&unexplained.observation), &mut story)?;
        self.early_verdict = Some(EarlyVerdict { verdict, story: story.into() });
        self.set_runs(shared, unexplained.runs);
        Ok(())
    }

    /// Without a `blamed` position, the last event's is.
    fn story(&self, reason: String, blamed: Option<usize>) -> Story {
        let last = self.history.recent().next_back().map(|(position, _)| *position);
        let (file, line) = self.places.locate(blamed.or(last).unwrap_or(0));
        let event = |(position, observation): &(usize, Arc<Observation>)| {
            let event = observation.text_with_time();
            let (own_file, line) = self.places.locate(*position);
            StoryEvent { line, file: (own_file != file).then(|| own_file.to_owned()), event }
        };
        let events = self.history.recent().map(event).collect();
        Story { reason, file: file.to_owned(), line, events, ..Story::default() }
    }

    /// Ends the test as inconclusive, unless it has a verdict already. Without a `line`, the last event's is blamed.
    pub fn give_up(&mut self, reason: String, line: Option<usize>) {
        let blamed = line.map(|line| self.places.position(line));
        let story = self.story(reason, blamed);
        self.early_verdict.get_or_insert(EarlyVerdict { verdict: Verdict::Inconclusive, story: story.into() });
    }

    /// A limit makes the test inconclusive. Any other error is the model's, and is passed on with the test's last events.
    #[cold]
    pub fn give_up_at_limit(&mut self, error: Error) -> Result<()> {
        if error.is_limit() {
            self.give_up(error.message().to_owned(), None);
            return Ok(());
        }
        let story = self.story(String::new(), None);
        let heading = format!("This happens in test {}, {}, after:", self.name, story.place());
        let events = story.events.iter().map(|event| format!("{:>7}  {}", event.place(), event.event));
        Err(error.story(std::iter::once(heading).chain(events)))
    }

    /// The test went on until `window` with no more events, so it fails if it missed a deadline on the way.
    fn last_until(&mut self, shared: &mut Shared, window: Window, line: usize) -> Result<()> {
        let end = &Observation::new(Sign::End, "end".to_owned()).at(window);
        if !self.settle_order(shared, true)? || self.advance(shared, end)? {
            return self.score(shared, &self.current.clone(), end);
        }
        // An end that is explained is not remembered, because `check_ending` looks at the last real event.
        self.remember(shared, end.clone(), None, line);
        self.reject_next(shared, end, line)
    }

    /// Call this after the last event. A test that ends while an output is due may have lost it, so it does not pass.
    pub fn check_ending(&mut self, shared: &mut Shared) -> Result<()> {
        if !self.settle_order(shared, true)? {
            return Ok(());
        }
        if shared.tracker.semantics.model.output_queue.is_some() {
            let completed = shared.tracker.with_outputs_completed(&self.current.runs)?;
            self.set_runs(shared, completed);
        }
        let ends_in_timed_silence = self.history.recent().next_back().is_some_and(|(_, last)| last.is_timed_silence());
        let is_whole = if self.last_step_is_pinned || ends_in_timed_silence {
            !shared.tracker.all_owe_output(&self.current.runs)?
        } else {
            shared.cache.can_fall_silent(&mut shared.tracker, &self.current)?
        };

        if !is_whole {
            let mut story = self.story("the test ends while the model still has an output to give".to_owned(), None);
            story.stale = self.is_plan || shared.is_for_update;
            explain(&mut shared.tracker, &self.current.runs, None, &mut story)?;
            self.early_verdict = Some(EarlyVerdict { verdict: Verdict::Inconclusive, story: story.into() });
        } else if let Some((scorer, score)) = shared.faults.as_mut().zip(self.faults.as_mut()) {
            scorer.end(score);
            self.gain_faults(&mut shared.tally);
        }
        Ok(())
    }

    pub fn into_outcome(mut self, shared: &mut Shared) -> Outcome {
        let journal = self.journal.take();
        let mut outcome = self.outcome_so_far();
        if let Some((mut journal, sizes)) = journal.zip(shared.journals.as_mut()) {
            journal.close(outcome.verdict, sizes);
            outcome.journal = Some(journal.into());
        }
        Outcome { trace: self.history.into_trace(outcome.verdict, &mut shared.kept), ..outcome }
    }

    /// It has no trace, and its verdict is `pass` while the test can still pass.
    pub fn outcome_so_far(&self) -> Outcome {
        let possible_faults = self.faults.iter().flat_map(|score| &score.possible).copied();
        let possible = self.current.runs.possible().chain(possible_faults).chain(self.possible.iter().copied());
        let possible = sorted(possible.filter(|item| !self.covered.contains(item)));
        let lasting = self.lasting.union(&self.doubtful).copied().filter(|item| !self.covered.contains(item));
        Outcome {
            name: self.name.clone(),
            verdict: self.early_verdict.as_ref().map_or(Verdict::Pass, |early| early.verdict),
            trace: None,
            journal: self.journal.clone().map(Arc::from),
            is_scored_in_part: self.faults.as_ref().is_some_and(|score| score.is_cut_short),
            has_lost_tokens: self.current.runs.iter().any(|run| run.stamps.has_lost_tokens),
            events: self.events,
            shrunk: None,
            is_whole_walk: self.walk.as_ref().is_some_and(|walk| walk.is_whole()),
            covered: sorted(self.covered.iter().copied()),
            possible: sorted(lasting.chain(possible)),
            story: self.early_verdict.as_ref().map(|early| early.story.clone()),
        }
    }
}

/// Whether the event may bring in a value that the model has no room for.
fn may_outgrow(shortfall: &Shortfall, seen: &Observation) -> bool {
    let Sign::Message { action: Some(action), arguments, .. } = &seen.sign else { return false };
    let are_all_known = arguments.iter().all(|argument| matches!(argument, Seen::Value(_)));
    shortfall.in_choices.contains(action) || (shortfall.in_arguments.contains(action) && !are_all_known)
}

/// Whether a program of equations has given a number beyond 32 bits, where the model cannot tell which it should be.
fn may_have_overflowed(model: &Model, Unexplained { observation, runs, .. }: &Unexplained) -> bool {
    let Sign::Message { action: Some(action), arguments, .. } = &observation.sign else { return false };
    let types = model.program().types_of(&model.program().actions[*action].parameters);
    let is_too_large = |(seen, ty): (&Seen, &Type)| *seen == Seen::Foreign && *ty == Type::INT;
    model.syntax.iter().any(|process| process.template.is_equational)
        && arguments.iter().zip(types).any(is_too_large)
        && runs.iter().any(|run| !run.store.is_empty())
}

fn sorted(items: impl IntoIterator<Item = ItemId>) -> Box<[ItemId]> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items.into()
}
