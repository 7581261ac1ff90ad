//! Follows a test whose events have ports, and so may have happened in another order than the log's.
//!
//! Two orders bind: that within one port and direction, and that of an output before later inputs. For each set of the
//! recent events that can come first in some order, there are the runs that have taken just those.

use std::rc::Rc;

use super::follow::{Engine, Followed, Halt};
use super::runs::{self, Items, Runs};
use crate::base::{OrderedMap, limits};
use crate::lang::program::Direction;
use crate::trace::observation::Observation;

/// One bit for each waiting event.
type Taken = u128;
const _: () = assert!(Taken::BITS as usize >= limits::UNORDERED_EVENTS);

/// Cuts that may be visited, on account of one event, to find out which are hopeless. Their number is exponential in
/// the ports that wait at once, and past this a log would take hours.
const MOST_GUESSES: usize = 50_000;

type Cuts = OrderedMap<Taken, Runs>;

pub struct Waiting {
    pub observation: Rc<Observation>,
    pub line: usize,
    port: String,
    /// The waiting events that must come before it.
    after: Taken,
}

pub struct Unordered {
    /// In the order of the log: the events that some runs have not taken.
    waiting: Vec<Waiting>,
    cuts: Cuts,
}

/// An event that no order explains, and the runs that came nearest.
pub struct Unexplained {
    pub observation: Rc<Observation>,
    pub line: usize,
    pub runs: Runs,
}

impl Unordered {
    pub fn new(runs: Runs) -> Self {
        Unordered { waiting: Vec::new(), cuts: Cuts::from_iter([(0, runs)]) }
    }

    fn those(&self, wanted: impl Fn(&Waiting) -> bool) -> Taken {
        self.waiting.iter().enumerate().filter(|(_, event)| wanted(event)).map(|(position, _)| 1 << position).sum()
    }

    fn outputs(&self) -> Taken {
        self.those(|event| event.observation.direction() == Some(Direction::Output))
    }

    /// Adds an input or an output, and gives the items that have become certain.
    pub fn add(
        &mut self,
        engine: &mut Engine,
        observation: &Rc<Observation>,
        port: &str,
        line: usize,
    ) -> Followed<Result<Items, Unexplained>> {
        if self.waiting.len() == limits::UNORDERED_EVENTS {
            // The oldest event has had its chance to be overtaken.
            if self.cuts.keys().all(|taken| taken & 1 == 0) {
                return Ok(Err(self.first_unexplained()));
            }
            self.cuts.retain(|taken, _| taken & 1 == 1);
            self.retire();
        }
        let direction = observation.direction();
        let in_line = self.those(|earlier| earlier.port == port && earlier.observation.direction() == direction);
        let after = in_line | if direction == Some(Direction::Input) { self.outputs() } else { 0 };
        let newest = 1 << self.waiting.len();
        self.waiting.push(Waiting { observation: observation.clone(), line, port: port.to_owned(), after });

        let mut cuts = std::mem::take(&mut self.cuts);
        self.spread(engine, &mut cuts, newest)?;
        self.cuts = cuts;
        if direction == Some(Direction::Output) {
            let (mut alive, mut guesses) = (Cuts::default(), 0);
            for (&taken, runs) in &self.cuts {
                if self.may_explain_outputs(engine, taken, runs, &mut guesses)? {
                    alive.insert(taken, runs.clone());
                }
            }
            if alive.is_empty() {
                return Ok(Err(self.first_unexplained()));
            }
            self.cuts = alive;
        }
        self.retire();
        Ok(Ok(runs::take_certain(self.cuts.values_mut())))
    }

    /// Adds to `cuts` all that follows by taking more events. Those that it has already try only the events in `first`.
    fn spread(&self, engine: &mut Engine, cuts: &mut Cuts, first: Taken) -> Followed<()> {
        // Fewer events first, so that a cut is whole before it is followed.
        let mut unfollowed: std::collections::BTreeMap<(u32, Taken), Taken> =
            cuts.keys().map(|&taken| ((taken.count_ones(), taken), first)).collect();
        let mut size: usize = cuts.values().map(|runs| runs.0.len()).sum();
        while let Some(((_, taken), to_try)) = unfollowed.pop_first() {
            for (position, event) in self.waiting.iter().enumerate() {
                let bit = 1 << position;
                if to_try & !taken & bit == 0 || event.after & !taken != 0 {
                    continue;
                }
                let next = engine.after(&cuts[&taken], &event.observation)?;
                size += next.0.len();
                if size > limits::RUNS {
                    return Err(Halt::TooManyRuns);
                }
                if !next.is_empty() {
                    cuts.entry(taken | bit).or_default().add_all(next);
                    unfollowed.insert((taken.count_ones() + 1, taken | bit), Taken::MAX);
                }
            }
        }
        Ok(())
    }

    /// A cut that lacks a logged output is of use only if the system first sent another, on a port that is slower.
    fn may_explain_outputs(
        &self,
        engine: &mut Engine,
        taken: Taken,
        runs: &Runs,
        guesses: &mut usize,
    ) -> Followed<bool> {
        let outputs = self.outputs();
        if outputs & !taken == 0 {
            return Ok(true);
        }
        let guessed = engine.after_any_output(runs)?;
        if guessed.is_empty() {
            return Ok(false);
        }
        // Depth first, as one order is enough.
        let (mut cuts, mut unfollowed) = (Cuts::from_iter([(taken, guessed)]), vec![taken]);
        while let Some(taken) = unfollowed.pop() {
            *guesses += 1;
            if *guesses > MOST_GUESSES {
                return Err(Halt::TooManyRuns);
            }
            if outputs & !taken == 0 {
                return Ok(true);
            }
            match self.guess_onwards(engine, &mut cuts, taken) {
                Ok(grown) => unfollowed.extend(grown),
                Err(Halt::TooManyRuns) => return Ok(true),
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    /// Takes one more event, after any outputs that the log has yet to show. Gives the cuts that have grown by it.
    fn guess_onwards(&self, engine: &mut Engine, cuts: &mut Cuts, taken: Taken) -> Followed<Vec<Taken>> {
        guess_outputs(engine, &mut cuts[&taken])?;
        let mut grown = Vec::new();
        for (position, event) in self.waiting.iter().enumerate().rev() {
            let further = taken | 1 << position;
            if further == taken || event.after & !taken != 0 {
                continue;
            }
            let next = engine.after(&cuts[&taken], &event.observation)?;
            if !next.is_empty() && cuts.entry(further).or_default().add_all(next) {
                grown.push(further);
            }
        }
        Ok(grown)
    }

    /// Forgets the events that every cut has taken.
    fn retire(&mut self) {
        let by_all = self.cuts.keys().fold(Taken::MAX, |all, taken| all & taken);
        for position in (0..self.waiting.len()).rev().filter(|position| by_all >> position & 1 == 1) {
            let without = |bits: Taken| bits & ((1 << position) - 1) | bits >> position >> 1 << position;
            self.waiting.remove(position);
            self.waiting.iter_mut().for_each(|event| event.after = without(event.after));
            self.cuts = self.cuts.drain(..).map(|(taken, runs)| (without(taken), runs)).collect();
        }
    }

    /// An input that no order allows is blamed before an output, as the model promises nothing after it.
    fn first_unexplained(&self) -> Unexplained {
        let by_any = self.cuts.keys().fold(0, |any, taken| any | taken);
        let (&farthest, runs) = self
            .cuts
            .iter()
            .max_by_key(|(taken, _)| (taken.count_ones(), taken.reverse_bits()))
            .expect("a cut is always kept");
        let is_due = |position: usize| farthest >> position & 1 == 0 && self.waiting[position].after & !farthest == 0;
        let is_refused_input = |&position: &usize| (by_any | self.outputs()) >> position & 1 == 0;
        let is_output = |&position: &usize| self.outputs() >> position & 1 == 1;
        let due = || (0..self.waiting.len()).filter(|&position| is_due(position));
        let blamed = due().find(is_refused_input).or_else(|| due().find(is_output)).or_else(|| due().next());
        let event = &self.waiting[blamed.expect("the farthest cut lacks an event")];
        Unexplained { observation: event.observation.clone(), line: event.line, runs: runs.clone() }
    }

    /// The runs that have taken every event, for when nothing more can be on its way.
    pub fn settled(&self) -> Result<Runs, Unexplained> {
        self.cuts.get(&self.those(|_| true)).cloned().ok_or_else(|| self.first_unexplained())
    }
}

/// Adds what `runs` become by any number of outputs. This only serves to drop cuts early, so it may give up soon.
fn guess_outputs(engine: &mut Engine, runs: &mut Runs) -> Followed<()> {
    const MOST_RUNS: usize = 256;
    while runs.0.len() <= MOST_RUNS {
        let guessed = engine.after_any_output(runs)?;
        if !runs.add_all(guessed) {
            return Ok(());
        }
    }
    Err(Halt::TooManyRuns)
}
