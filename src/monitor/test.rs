//! One test, from its first event to its verdict.

use std::collections::VecDeque;
use std::rc::Rc;

use super::beliefs::{Belief, Beliefs, Transition};
use super::explain::explain;
use super::follow::{Engine, Followed, Halt, VAGUE_STOPWATCH};
use super::outcome::{Outcome, Story, StoryEvent, Verdict};
use super::ports::{Unexplained, Unordered};
use super::runs::Runs;
use super::timing;
use crate::base::error::Result;
use crate::base::{Set, grouped, limits, suggest};
use crate::lang::program::Direction;
use crate::observer::Bits;
use crate::observer::tokens::ItemId;
use crate::semantics::clocks::time::Time;
use crate::trace::observation::{Observation, Seen, Sign, Window};

/// How many events before a failure its story shows.
const RECENT: usize = 8;

/// What all tests share.
pub struct Judge<'a> {
    pub engine: Engine<'a>,
    pub beliefs: Beliefs,
    /// The items that some test has covered.
    pub covered: Bits,
}

pub struct OpenTest {
    pub name: String,
    file: Rc<str>,
    /// With ports, the runs from before the events that are still unordered.
    pub belief: Belief,
    unordered: Option<Box<Unordered>>,
    covered: Set<ItemId>,
    recent: VecDeque<(usize, Rc<Observation>)>,
    events: u64,
    last_step_is_pinned: bool,
    /// The log's own time of the first event.
    pub origin: Option<i128>,
    /// Whether the system may be in a state of which the model promises nothing.
    pub is_in_doubt: bool,
    /// Once there is one, later events change nothing.
    pub ruling: Option<(Verdict, Box<Story>)>,
}

impl OpenTest {
    pub fn new(name: String, file: Rc<str>, start: &Transition, judge: &mut Judge) -> Self {
        let belief = start.to.clone();
        let mut test = OpenTest {
            name,
            file,
            belief,
            unordered: None,
            covered: Set::default(),
            recent: VecDeque::new(),
            events: 0,
            last_step_is_pinned: true,
            is_in_doubt: false,
            origin: None,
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
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back((line, observation.clone()));
        let followed = self.follow(judge, observation, port, line);
        self.rule_on_halt(followed)
    }

    #[inline]
    fn follow(
        &mut self,
        judge: &mut Judge,
        observation: &Rc<Observation>,
        port: Option<&str>,
        line: usize,
    ) -> Followed<()> {
        let can_be_overtaken = observation.pins.is_none() && observation.direction().is_some();
        if can_be_overtaken && (port.is_some() || self.unordered.is_some()) {
            self.last_step_is_pinned = false;
            let unordered = self.unordered.get_or_insert_with(|| Unordered::new((*self.belief.runs).clone()).into());
            return match unordered.add(&mut judge.engine, observation, port.unwrap_or_default(), line)? {
                Ok(certain) => {
                    self.gain(&certain, &mut judge.covered);
                    Ok(())
                }
                Err(unexplained) => self.refuse(judge, unexplained, false),
            };
        }
        if self.unordered.is_some() && !self.settle_order(judge, None)? {
            return Ok(());
        }
        let continues_a_step = self.last_step_is_pinned && self.belief.runs.all_owe_output();
        self.last_step_is_pinned = observation.pins.is_some() || continues_a_step;
        let transition = judge.beliefs.after(&mut judge.engine, &self.belief, observation)?;
        if transition.to.runs.is_empty() {
            let runs = (*self.belief.runs).clone();
            let owes_output = runs.all_owe_output();
            return self.refuse(judge, Unexplained { observation: observation.clone(), line, runs }, owes_output);
        }
        self.belief = transition.to.clone();
        self.gain(&transition.certain, &mut judge.covered);
        Ok(())
    }

    /// Nothing more can overtake the events so far. Tells whether some order explains them; if none does, the verdict
    /// is `otherwise` where that is given.
    fn settle_order(&mut self, judge: &mut Judge, otherwise: Option<Verdict>) -> Followed<bool> {
        let Some(unordered) = self.unordered.take() else { return Ok(true) };
        match unordered.settled() {
            Ok(runs) => {
                let settled = judge.beliefs.intern(runs);
                self.belief = settled.to;
                self.gain(&settled.certain, &mut judge.covered);
                Ok(true)
            }
            Err(unexplained) => {
                self.refuse(judge, unexplained, false)?;
                if let (Some((verdict @ Verdict::Fail, story)), Some(otherwise)) = (&mut self.ruling, otherwise) {
                    *verdict = otherwise;
                    story.reason += ", unless another output was still on its way when the test ended";
                }
                Ok(false)
            }
        }
    }

    fn refuse(&mut self, judge: &mut Judge, unexplained: Unexplained, owes_output: bool) -> Followed<()> {
        let Unexplained { observation, line, runs } = unexplained;
        let (mut verdict, mut reason) = reason(&judge.engine, &observation, owes_output);
        if let Some(window) = observation.window {
            (verdict, reason) = timed_reason(&mut judge.engine, &runs, &observation, window)?
                .unwrap_or((verdict, reason.replace(" here", &format!(" at time {}", window.time))));
        }
        if self.is_in_doubt && verdict == Verdict::Fail {
            verdict = Verdict::Inconclusive;
            reason += ", but an earlier input may have met the system in a state that does not allow it";
        }
        let mut story = Story { line, ..self.story(reason) };
        explain(&mut judge.engine, &runs, Some(&observation), &mut story)?;
        self.ruling = Some((verdict, story.into()));
        let nearest = judge.beliefs.intern(runs);
        self.belief = nearest.to;
        self.gain(&nearest.certain, &mut judge.covered);
        Ok(())
    }

    fn story(&self, reason: String) -> Story {
        let events = self.recent.iter().map(|(line, observation)| StoryEvent {
            line: *line,
            event: observation
                .window
                .map_or(observation.text.clone(), |window| format!("{} at {}", observation.text, window.time)),
        });
        let line = self.recent.back().map_or(0, |(line, _)| *line);
        Story { reason, file: self.file.to_string(), line, events: events.collect(), ..Story::default() }
    }

    /// Ends the test as inconclusive, unless it has a verdict already.
    pub fn give_up(&mut self, reason: String, line: Option<usize>) {
        let mut story = self.story(reason);
        story.line = line.unwrap_or(story.line);
        self.ruling.get_or_insert((Verdict::Inconclusive, story.into()));
    }

    #[inline]
    fn rule_on_halt(&mut self, followed: Followed<()>) -> Result<()> {
        match followed {
            Ok(()) => Ok(()),
            Err(Halt::TooManyRuns) => {
                self.give_up(
                    format!(
                        "more than {} runs of the model explain the test, which is the limit",
                        grouped(limits::RUNS)
                    ),
                    None,
                );
                Ok(())
            }
            Err(Halt::VagueStopwatch) => {
                self.give_up(VAGUE_STOPWATCH.to_owned(), None);
                Ok(())
            }
            Err(Halt::Model(error)) => {
                let story = self.story(String::new());
                let heading = format!("This happens in test {}, at {}:{}, after:", self.name, story.file, story.line);
                let events = story.events.iter().map(|event| format!("{:>7}  {}", event.line, event.event));
                Err(error.story(std::iter::once(heading).chain(events)))
            }
        }
    }

    /// A test that ends where an output is still due might have lost it, so it does not pass.
    fn check_ending(&mut self, judge: &mut Judge) -> Followed<()> {
        if self.ruling.is_some() || !self.settle_order(judge, Some(Verdict::Inconclusive))? {
            return Ok(());
        }
        let runs: &Runs = &self.belief.runs;
        let ends_in_timed_silence =
            self.recent.back().is_some_and(|(_, last)| matches!(last.sign, Sign::Quiet) && last.window.is_some());
        let is_whole = if self.last_step_is_pinned || ends_in_timed_silence {
            !runs.all_owe_output()
        } else {
            judge.beliefs.can_fall_silent(&mut judge.engine, &self.belief)?
        };
        if !is_whole {
            let mut story = self.story("the test ends while the model still has an output to give".to_owned());
            explain(&mut judge.engine, runs, None, &mut story)?;
            self.ruling = Some((Verdict::Inconclusive, story.into()));
        }
        Ok(())
    }

    pub fn finish(mut self, judge: &mut Judge) -> Result<Outcome> {
        let checked = self.check_ending(judge);
        self.rule_on_halt(checked)?;
        let sorted = |mut items: Vec<ItemId>| {
            items.sort_unstable();
            items.dedup();
            items.into_boxed_slice()
        };
        let possible = sorted(self.belief.runs.possible().filter(|item| !self.covered.contains(item)).collect());
        let (verdict, story) = self.ruling.map_or((Verdict::Pass, None), |(verdict, story)| (verdict, Some(story)));
        Ok(Outcome {
            name: self.name,
            verdict,
            events: self.events,
            covered: sorted(self.covered.into_iter().collect()),
            possible,
            story,
        })
    }
}

fn reason(engine: &Engine, observation: &Observation, owes_output: bool) -> (Verdict, String) {
    let event = observation.text.trim_end_matches(['?', '!']);
    let (direction, action, arguments) = match &observation.sign {
        Sign::Quiet => {
            return (Verdict::Fail, "the system stayed silent, but the model has an output to give".to_owned());
        }
        Sign::Step => return (Verdict::Fail, format!("the model cannot take {event} here")),
        Sign::Message { direction, action, arguments } => (*direction, *action, arguments),
    };
    if direction == Direction::Input && owes_output {
        return (Verdict::Fail, format!("the input {event} came while an output was still owed"));
    }
    let (program, noun) = (engine.semantics.model.program(), direction.noun());
    let foreign = action.zip(arguments.iter().position(|argument| *argument == Seen::Foreign));
    let reason = match (action, foreign) {
        (None, _) => {
            let near = suggest::nearest(event, program.action_names(direction));
            format!(
                "the model has no {noun} {event}{}",
                near.map(|near| format!("; did you mean {near}?")).unwrap_or_default()
            )
        }
        (_, Some((action, position))) => {
            let parameter = &program.cells[program.actions[action].parameters[position]];
            format!("in the {noun} {event}, `{}` is not in {}", parameter.name, parameter.ty)
        }
        _ => format!("the model does not allow the {noun} {event} here"),
    };
    (if direction == Direction::Input { Verdict::Inconclusive } else { Verdict::Fail }, reason)
}

/// The ruling on an observation whose very time no run reaches. Where only the environment can act, or only it
/// has to, the delay is its fault.
fn timed_reason(
    engine: &mut Engine,
    runs: &Runs,
    observation: &Observation,
    window: Window,
) -> Followed<Option<(Verdict, String)>> {
    let reached = engine.before(runs, observation)?;
    let is_silence = matches!(observation.sign, Sign::Quiet);
    if !is_silence && !timing::narrow(reached.clone(), Some(window)).is_empty() {
        return Ok(None);
    }
    let Some(deadline) = timing::latest(&reached) else {
        return Ok(Some((Verdict::Fail, format!("the time {} lies before that of an earlier event", window.time))));
    };
    let deadline = Time(deadline.max(0));
    let has_environment = !engine.semantics.model.environment.is_empty();
    if has_environment
        && (engine.after_any_output(&reached)?.is_empty() || engine.could_system_wait(&reached, window)?)
    {
        return Ok(Some((
            Verdict::Inconclusive,
            format!("the environment had to act by time {deadline}, but it is {}", window.time),
        )));
    }
    Ok(Some((
        Verdict::Fail,
        format!("the model must act by time {deadline}, but nothing happened until {}", window.time),
    )))
}
