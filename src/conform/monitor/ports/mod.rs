//! Follows a test whose events have ports, and so may have happened in another order than the log's.
//!
//! Start at [`Unordered`]. Most such tests are `calls`, each with its answer on its own port, and a `search` orders
//! them quickly. Once the model or the log does something else, any output may belong to any port. Then `cuts` follows
//! every order from the last moment at which no call was open, and the calls only stand by in case that is too much.

mod calls;
mod coverage;
mod crossing;
mod cuts;
mod kinds;
mod log;
mod moves;
pub mod nodes;
mod prefix;
mod search;
#[cfg(test)]
mod twin;

use std::collections::VecDeque;
use std::sync::Arc;

use self::calls::Calls;
pub use self::calls::Tools;
use self::coverage::runs_of;
use self::crossing::Crossing;
use self::cuts::EveryOrder;
use self::prefix::Prefix;
use super::diagnosis::Unexplained;
use super::runs::{Items, Runs};
use crate::base::error::Result;
use crate::base::{Set, limits};
use crate::formats::trace::observation::{Observation, Sign};
use crate::formats::trace::spelling;
use crate::model::lang::program::{ActionId, Direction};

const UNSAFE_ORDER: &str = "but in some order of the events, an input meets a state that does not allow it";
const MISSING_NAME: &str = "unless an answer that is not logged has issued a name";

struct Event {
    observation: Arc<Observation>,
    port: Box<str>,
    line: usize,
    stage: usize,
}

/// A moment at which no call was open.
struct Pause {
    stage: usize,
    prefixes: Vec<Prefix>,
}

/// At least one of `calls` and `every_order` is present.
pub struct Unordered {
    calls: Option<Calls>,
    every_order: Option<EveryOrder>,
    /// Whether the test is still taken for calls and nothing else.
    is_regular: bool,
    /// The last pause, unless it was before the `recent` events.
    pause: Option<Pause>,
    recent: VecDeque<Event>,
    /// The outputs that have come as answers to their own ports' calls.
    answers: Set<ActionId>,
    crossing: Option<Crossing>,
    /// The items that all runs have covered, and that have not been taken.
    certain: Items,
}

impl Unordered {
    pub fn new(tools: &mut Tools, runs: &Runs) -> Result<Self> {
        let calls = Calls::new(tools, runs)?;
        let pause = calls.as_ref().map(|calls| Pause { stage: 0, prefixes: calls.starts().to_vec() });
        let every_order = calls.is_none().then(|| EveryOrder::new(runs.clone()));
        let is_regular = calls.is_some();
        let (recent, answers, certain) = Default::default();
        Ok(Unordered { calls, every_order, is_regular, pause, recent, answers, crossing: None, certain })
    }

    pub fn take_certain(&mut self) -> Items {
        std::mem::take(&mut self.certain)
    }

    /// Adds an input or an output. Gives an event that no order explains, if there is one now.
    pub fn add(
        &mut self,
        tools: &mut Tools,
        observation: &Arc<Observation>,
        port: &str,
        line: usize,
    ) -> Result<Option<Unexplained>> {
        let stage = self.calls.as_ref().map_or(0, Calls::stage_count);
        let event = Event { observation: observation.clone(), port: spelling::composed(port).into(), line, stage };
        self.calls.iter_mut().for_each(|calls| calls.add(observation, &event.port, line));
        let Some(calls) = self.calls.as_mut().filter(|_| self.is_regular) else {
            self.crossing = self.crossing.take().and_then(|crossing| crossing.after(&event));
            return self.add_to_every_order(tools, [event]);
        };

        self.recent.push_back(event);
        let unexplained = if calls.is_regular() { calls.follow(tools, true)? } else { None };
        if !calls.is_regular() {
            return self.leave_calls(tools, unexplained);
        }
        let unexplained = match unexplained {
            Some(unexplained) => self.unless_crossed(tools, unexplained)?,
            None => {
                self.answers.extend(output_of(observation));
                None
            }
        };
        self.move_pause();
        Ok(unexplained)
    }

    /// Goes on in every order instead, if `unexplained` is the first output of its name and fits another port's call.
    fn unless_crossed(&mut self, tools: &mut Tools, unexplained: Unexplained) -> Result<Option<Unexplained>> {
        let is_first = output_of(&unexplained.observation).is_some_and(|output| !self.answers.contains(&output));
        let Some(pause) = self.pause.as_ref().filter(|_| is_first) else { return Ok(Some(unexplained)) };
        let (mut every_order, mut certain) = (EveryOrder::new(runs_of(&pause.prefixes)), Items::new());
        for Event { observation, port, line, .. } in &self.recent {
            match every_order.add(tools.tracker, observation, port, *line) {
                Ok(Ok(more)) => certain.extend(more),
                Err(error) if !error.is_limit() => return Err(error),
                _ => return Ok(Some(unexplained)),
            }
        }
        self.certain.extend(certain);
        self.crossing = self.recent.drain(..).try_fold(Crossing::new(unexplained), |own, event| own.after(&event));
        (self.calls, self.every_order, self.is_regular, self.pause) = (None, Some(every_order), false, None);
        Ok(None)
    }

    /// Why the system may be right though no order explains its events.
    pub fn excuse(&self) -> Option<&'static str> {
        let calls = self.calls.as_ref().filter(|_| self.every_order.is_none());
        let has_unsafe_input = calls.is_some_and(Calls::has_unsafe_input)
            || self.every_order.as_ref().is_some_and(|orders| orders.has_unsafe_input);
        has_unsafe_input.then_some(UNSAFE_ORDER).or(calls.is_some_and(Calls::may_lack_a_name).then_some(MISSING_NAME))
    }

    /// An output that is right only if it was meant for another port than its input's, which nothing has shown.
    pub fn take_crossed_output(&mut self) -> Option<Unexplained> {
        self.crossing.take().map(|crossing| crossing.output)
    }

    /// The items of the calls count only once the calls can no longer be followed again in every order.
    fn move_pause(&mut self) {
        let Some(calls) = &mut self.calls else { return };
        let first_stage = self.recent.front().map_or(0, |event| event.stage + usize::from(self.pause.is_none()));
        let is_new = |stage: usize| self.pause.as_ref().is_none_or(|old| stage > old.stage) && stage >= first_stage;
        if let Some((stage, prefixes)) = calls.pause().filter(|&(stage, _)| is_new(stage)) {
            self.recent.drain(..self.recent.partition_point(|event| event.stage < stage));
            self.pause = Some(Pause { stage, prefixes: prefixes.to_vec() });
            self.certain.extend(calls.take_certain());
        }
        if self.recent.len() > limits::OPEN_CALLS {
            self.recent.pop_front();
            self.pause = None;
        }
        if self.pause.is_none() {
            self.certain.extend(calls.take_certain());
        }
    }

    /// Follows every order since the last pause, if that is known. `unexplained` is what the calls have failed on.
    fn leave_calls(&mut self, tools: &mut Tools, unexplained: Option<Unexplained>) -> Result<Option<Unexplained>> {
        self.is_regular = false;
        self.calls.iter_mut().for_each(Calls::give_up_completeness);
        self.every_order = self.pause.take().map(|pause| EveryOrder::new(runs_of(&pause.prefixes)));
        if unexplained.is_some() {
            if self.every_order.is_none() {
                return Ok(unexplained);
            }
            self.calls = None;
        }
        let recent = std::mem::take(&mut self.recent);
        self.add_to_every_order(tools, recent)
    }

    /// The calls have got `events` already.
    fn add_to_every_order(
        &mut self,
        tools: &mut Tools,
        events: impl IntoIterator<Item = Event>,
    ) -> Result<Option<Unexplained>> {
        let Some(every_order) = &mut self.every_order else {
            return self.calls.as_mut().map_or(Ok(None), |calls| calls.follow(tools, true));
        };
        for Event { observation, port, line, .. } in events {
            let undecided = match every_order.add(tools.tracker, &observation, &port, line) {
                Ok(Ok(certain)) => {
                    self.certain.extend(certain);
                    continue;
                }
                Ok(Err(unexplained)) if unexplained.runs.why_incomplete().is_some() => Ok(Some(unexplained)),
                Err(error) if error.is_limit() => Err(error),
                decided => {
                    self.calls = None;
                    return decided.map(Result::err);
                }
            };
            if !self.are_calls_explained(tools)? {
                return undecided;
            }
            self.every_order = None;
            return Ok(None);
        }
        if self.calls.as_ref().is_some_and(Calls::is_behind) {
            self.are_calls_explained(tools)?;
        }
        Ok(None)
    }

    /// Drops the calls unless some order of them explains the events so far.
    fn are_calls_explained(&mut self, tools: &mut Tools) -> Result<bool> {
        match self.calls.as_mut().map(|calls| calls.follow(tools, false)) {
            Some(Ok(None)) => return Ok(true),
            Some(Err(error)) if !error.is_limit() => return Err(error),
            _ => self.calls = None,
        }
        Ok(false)
    }

    /// The runs that have taken every event. Call this when no more events can be on their way, and then only
    /// [`finish`](Self::finish). If the test `ends` here, some of the runs may be left out.
    pub fn settle(&mut self, tools: &mut Tools, ends: bool) -> Result<Result<Runs, Unexplained>> {
        if let Some(calls) = self.calls.as_mut().filter(|_| self.every_order.is_none()) {
            let settled = calls.settle(tools, ends)?;
            if !self.is_regular || calls.is_regular() || self.pause.is_none() {
                return Ok(settled);
            }
            self.calls = None;
            if let Some(unexplained) = self.leave_calls(tools, None)? {
                return Ok(Err(unexplained));
            }
        }
        Ok(self.every_order.as_ref().expect("there are no calls to ask").settled())
    }

    /// Call this when no more events will be added. Gives the items that some order of the calls has covered.
    pub fn finish(&mut self, tools: &mut Tools) -> Result<Items> {
        let Some(calls) = self.calls.as_mut().filter(|_| self.every_order.is_none()) else { return Ok(Items::new()) };
        let mut possible = calls.finish_items(tools)?;
        let is_sure = calls.is_regular() || self.pause.is_none() && self.is_regular;
        if is_sure { &mut self.certain } else { &mut possible }.extend(calls.take_certain());
        Ok(possible)
    }
}

fn output_of(observation: &Observation) -> Option<ActionId> {
    match observation.sign {
        Sign::Message { direction: Direction::Output, action, .. } => action,
        _ => None,
    }
}
