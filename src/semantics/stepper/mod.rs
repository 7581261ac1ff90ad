//! The plain stepper: finds the enabled edges, joins them into steps and runs them.
//! It hands back what each step asks of the clocks, but does not look at them: `Walker` does.

mod conditions;
mod enabling;
mod watch;

use self::watch::{Watch, words_of};
use super::Semantics;
use super::clocks::{Clock, Timing};
use super::effects::Effect;
use super::joining::{Enabled, Joined};
use super::machine::Machine;
use super::offers::Offer;
use super::step::{self, Part, Step, Values};
use crate::base::error::{Error, Result};
use crate::model::{Edge, EdgeId};

/// Which values to try on an edge.
pub enum Trial {
    Skip,
    /// Those that a search tries.
    Offered,
    Exactly(Values),
    /// Every value at the positions that are `None`.
    Pattern(Vec<Option<i64>>),
}

/// What a step has left in the machine.
pub struct Fired<'m> {
    pub state: &'m [u64],
    pub effects: &'m [Effect],
    pub resets: &'m [(Clock, i64)],
}

pub struct Stepper<'a> {
    pub semantics: &'a Semantics,
    pub(super) machine: Machine<'a>,
    /// The edges that begin a step: senders, and those with no channel.
    leaders: Vec<Enabled>,
    receivers: Vec<Enabled>,
    /// A list that a caller has given back, to be filled again.
    spare: Vec<Joined>,
    watch: Option<Watch>,
}

impl<'a> Stepper<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        Stepper {
            semantics,
            machine: Machine::new(semantics),
            leaders: Vec::new(),
            receivers: Vec::new(),
            spare: Vec::new(),
            watch: None,
        }
    }

    /// The steps from `state` that a search follows.
    pub fn steps(&mut self, state: &[u64]) -> Result<Vec<Step>> {
        self.steps_where(state, |_, _| Trial::Offered, |_| true)
    }

    /// The steps made of the edges and values that `trial` allows, of which `keep` picks those to run.
    pub fn steps_where(
        &mut self,
        state: &[u64],
        trial: impl Fn(EdgeId, &Edge) -> Trial,
        keep: impl Fn(&[Part]) -> bool,
    ) -> Result<Vec<Step>> {
        let joined = self.joined(state, trial)?;
        self.run_all(state, joined, keep)
    }

    /// The same, for a `trial` that skips all but `edges` and those that can intrude. A state may have very many others.
    pub fn steps_among(
        &mut self,
        state: &[u64],
        edges: impl Iterator<Item = EdgeId>,
        trial: impl Fn(EdgeId, &Edge) -> Trial,
        keep: impl Fn(&[Part]) -> bool,
    ) -> Result<Vec<Step>> {
        let joined = self.joined_among(state, edges, trial)?;
        self.run_all(state, joined, keep)
    }

    fn run_all(&mut self, state: &[u64], joined: Vec<Joined>, keep: impl Fn(&[Part]) -> bool) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for joined in joined {
            if keep(&joined.choice) {
                steps.extend(self.run(state, joined)?);
                self.heed(state.len(), steps.len() * (words_of::<Step>() + state.len()))?;
            }
        }
        Ok(steps)
    }

    /// `None` if the step ends outside a location's invariant.
    pub fn run(&mut self, state: &[u64], joined: Joined) -> Result<Option<Step>> {
        match self.arrives(state, &joined.choice) {
            Ok(false) => Ok(None),
            Ok(true) => {
                let machine = &self.machine;
                let timing = Timing { guard: joined.clock_guard.into_vec(), resets: machine.resets.clone(), at: None };
                Ok(Some(Step {
                    choice: joined.choice,
                    messages: machine.messages.clone(),
                    effects: machine.effects.clone(),
                    target: machine.state().into(),
                    timing,
                    fault: None,
                }))
            }
            Err(fault) if self.semantics.model.is_timed() => Ok(Some(joined.faulty(state, fault))),
            Err(fault) => Err(fault),
        }
    }

    /// The step that `choice` makes from `state`, if the model allows it.
    pub fn take(&mut self, state: &[u64], choice: &[Part]) -> Result<Option<Step>> {
        let offers = &self.semantics.offers;
        let trial = |id: EdgeId, edge: &Edge| match choice.iter().find(|part| part.edge == id) {
            // Its other values may intrude as well, and they decide how the variants are numbered.
            Some(_) if edge.can_intrude && matches!(offers[id], Offer::All(_)) => Trial::Offered,
            Some(part) => Trial::Exactly(part.values.clone()),
            None if edge.can_intrude => Trial::Offered,
            None => Trial::Skip,
        };
        let edges = choice.iter().map(|part| part.edge);
        Ok(self.steps_among(state, edges, trial, |found| found == choice)?.pop())
    }

    /// Runs `choice`, whose guards are known to hold.
    #[inline]
    pub fn fire(&mut self, state: &[u64], choice: &[Part]) -> Result<Fired<'_>> {
        self.machine.load(state);
        self.machine.fire(choice).map_err(|error| self.blame(error, choice))?;
        Ok(Fired { state: self.machine.state(), effects: &self.machine.effects, resets: &self.machine.resets })
    }

    /// Runs `choice`, and tells whether its target, now in the machine, is within its locations' invariants.
    #[inline]
    pub(super) fn arrives(&mut self, state: &[u64], choice: &[Part]) -> Result<bool> {
        self.fire(state, choice)?;
        Ok(self.violated_location_invariant().map_err(|error| self.blame(error, choice))?.is_none())
    }

    #[cold]
    fn blame(&self, error: Error, choice: &[Part]) -> Error {
        error.help(format!("the failing step is {}", step::spell_choice(&self.semantics.model, choice)))
    }
}
