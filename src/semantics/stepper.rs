//! The plain stepper: finds the enabled edges, joins them into steps and runs them.
//! It hands back what each step asks of the clocks, but does not look at them: `Walker` does.

use super::Semantics;
use super::clocks::{Clock, Constraint, Timing};
use super::effects::Effect;
use super::joining::{self, Enabled, Joined};
use super::machine::Machine;
use super::offers::Offer;
use super::step::{self, Part, Step, Values};
use crate::base::error::{Error, Result};
use crate::base::{grouped, limits};
use crate::lang::code::Expr;
use crate::lang::types;
use crate::model::{Edge, EdgeId, LocationId};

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
}

impl<'a> Stepper<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        Stepper {
            semantics,
            machine: Machine::new(semantics),
            leaders: Vec::new(),
            receivers: Vec::new(),
            spare: Vec::new(),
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
        let kept = self.joined(state, trial)?.into_iter().filter(|joined| keep(&joined.choice));
        kept.filter_map(|joined| self.run(state, joined).transpose()).collect()
    }

    /// `None` if the step ends outside a location's invariant.
    pub fn run(&mut self, state: &[u64], joined: Joined) -> Result<Option<Step>> {
        match self.arrives(state, &joined.choice) {
            Ok(false) => Ok(None),
            Ok(true) => {
                let machine = &self.machine;
                let timing = Timing { guard: joined.clock_guard.into_vec(), resets: machine.resets.clone(), at: None };
                let (messages, effects, target) =
                    (machine.messages.clone(), machine.effects.clone(), machine.state().into());
                Ok(Some(Step { choice: joined.choice, messages, effects, target, timing, fault: None }))
            }
            Err(fault) if self.semantics.model.is_timed() => Ok(Some(Step::faulty(joined, state, fault))),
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
        Ok(self.steps_where(state, trial, |found| found == choice)?.pop())
    }

    /// Fails if `state` breaks the model's invariant.
    #[inline]
    pub fn check_invariant(&mut self, state: &[u64]) -> Result<()> {
        let Some(invariant) = &self.semantics.model.invariant else { return Ok(()) };
        self.machine.load(state);
        if self.machine.holds(invariant)? {
            return Ok(());
        }
        Err(Error::at(&self.first_false(invariant).unwrap_or(invariant).span, "the invariant is broken"))
    }

    pub fn value(&mut self, state: &[u64], part: Option<&Part>, expr: &Expr) -> Result<i64> {
        self.machine.load(state);
        part.inspect(|part| self.machine.bind(part));
        self.machine.evaluator().value(expr)
    }

    /// The first operand of the guard's `&&` that is false in `state`, if one is.
    pub fn false_condition(&mut self, state: &[u64], part: &Part) -> Option<&'a Expr> {
        self.machine.load(state);
        self.machine.bind(part);
        self.first_false(&self.semantics.model.edges[part.edge].guard)
    }

    fn first_false(&mut self, condition: &'a Expr) -> Option<&'a Expr> {
        condition.conjuncts().into_iter().find(|part| self.machine.holds(part).is_ok_and(|holds| !holds))
    }

    /// Fails if the initial `state` is outside a location's invariant, as no run could then begin.
    pub fn check_location_invariants(&mut self, state: &[u64]) -> Result<()> {
        self.machine.load(state);
        self.violated_location_invariant()?
            .map_or(Ok(()), |invariant| Err(Error::at(&invariant.span, "the initial state breaks this invariant")))
    }

    /// What the locations of `state` ask of the clocks, and which they stop. False if an invariant fails whatever the time.
    pub fn read_invariants(
        &mut self,
        state: &[u64],
        constraints: &mut Vec<Constraint>,
        stopped: &mut Vec<Clock>,
    ) -> Result<bool> {
        self.machine.load(state);
        let holds = self.violated_location_invariant()?.is_none();
        std::mem::swap(constraints, &mut self.machine.constraints);
        std::mem::swap(stopped, &mut self.machine.stopped);
        Ok(holds)
    }

    /// What one of the locations of `state` asks of the clocks.
    pub fn invariant_of(&mut self, state: &[u64], location: LocationId) -> Result<Vec<Constraint>> {
        self.machine.load(state);
        self.machine.constraints.clear();
        if let Some(invariant) = &self.semantics.model.locations[location].invariant {
            self.machine.holds(invariant)?;
        }
        Ok(self.machine.constraints.clone())
    }

    #[inline]
    fn violated_location_invariant(&mut self) -> Result<Option<&'a Expr>> {
        let model = &*self.semantics.model;
        self.machine.constraints.clear();
        self.machine.stopped.clear();
        for &process in &self.semantics.constrained {
            let location = self.semantics.location(self.machine.state(), &model.processes[process]);
            if let Some(invariant) = &model.locations[location].invariant
                && !self.machine.holds(invariant)?
            {
                return Ok(Some(invariant));
            }
        }
        Ok(None)
    }

    /// Whether a synchronisation on an urgent channel is enabled.
    pub fn has_urgent_step(&mut self, state: &[u64]) -> Result<bool> {
        if !self.semantics.has_urgent_channels {
            return Ok(false);
        }
        let is_urgent = |edge: &Edge| edge.sync.as_ref().is_some_and(|sync| sync.urgent);
        let steps = self.joined(state, |_, edge| if is_urgent(edge) { Trial::Offered } else { Trial::Skip })?;
        let has_one = !steps.is_empty();
        self.give_back(steps);
        Ok(has_one)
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

    /// Whether the guard holds in the machine's state.
    #[inline]
    pub(super) fn is_enabled(&mut self, part: &Part) -> Result<bool> {
        self.machine.bind(part);
        self.machine.constraints.clear();
        let guard = &self.semantics.model.edges[part.edge].guard;
        self.machine.holds(guard).map_err(|error| self.blame(error, std::slice::from_ref(part)))
    }

    /// The steps that a search follows, not yet run.
    pub fn offered(&mut self, state: &[u64]) -> Result<Vec<Joined>> {
        self.joined(state, |_, _| Trial::Offered)
    }

    /// Saves the next list an allocation.
    pub fn give_back(&mut self, mut steps: Vec<Joined>) {
        steps.clear();
        self.spare = steps;
    }

    pub(super) fn joined(&mut self, state: &[u64], trial: impl Fn(EdgeId, &Edge) -> Trial) -> Result<Vec<Joined>> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        self.leaders.clear();
        self.receivers.clear();
        self.machine.load(state);
        for location in semantics.locations(state) {
            for &edge in &model.locations[location].leaving {
                match trial(edge, &model.edges[edge]) {
                    Trial::Skip => {}
                    Trial::Offered => self.try_offer(edge, &semantics.offers[edge])?,
                    Trial::Exactly(values) => self.try_part(Part::new(edge, values))?,
                    Trial::Pattern(pattern) => self.try_pattern(edge, &pattern)?,
                }
            }
        }
        self.receivers.sort_by_key(|receiver| receiver.channel);
        let mut steps = std::mem::take(&mut self.spare);
        for leader in &self.leaders {
            joining::join(model, leader, &self.receivers, &mut steps)?;
        }
        if semantics.is_committed(state) {
            joining::keep_committed(model, &mut steps);
        }
        joining::apply_priorities(model, &mut steps)?;
        if semantics.has_variants {
            joining::number_variants(&mut steps);
        }
        Ok(steps)
    }

    #[inline]
    fn try_offer(&mut self, edge: EdgeId, offer: &Offer) -> Result<()> {
        let model = &*self.semantics.model;
        if model.edges[edge].bound.is_empty() {
            return self.try_part(Part::new(edge, Values::new()));
        }
        (0..offer.count()).try_for_each(|number| self.try_part(Part::new(edge, offer.valuation(model, edge, number))))
    }

    fn try_pattern(&mut self, edge: EdgeId, pattern: &[Option<i64>]) -> Result<()> {
        let model = &*self.semantics.model;
        let types = model.bound_types(edge);
        let open: Vec<_> = types.iter().zip(pattern).filter(|(_, known)| known.is_none()).map(|(&ty, _)| ty).collect();
        if types::valuation_count(&open) > limits::ENUMERATED_VALUES {
            let limit = grouped(limits::ENUMERATED_VALUES);
            return Err(Error::at(
                &model.edges[edge].span,
                format!("the trace leaves more than {limit} values of this edge open"),
            ));
        }
        for chosen in types::valuations(&open) {
            let mut chosen = chosen.into_iter();
            let values = pattern.iter().filter_map(|known| known.or_else(|| chosen.next())).collect();
            self.try_part(Part::new(edge, values))?;
        }
        Ok(())
    }

    #[inline]
    fn try_part(&mut self, part: Part) -> Result<()> {
        if !self.is_enabled(&part)? {
            return Ok(());
        }
        let edge = &self.semantics.model.edges[part.edge];
        let channel = edge.sync.as_ref().map(|sync| self.machine.evaluator().locate(&sync.channel)).transpose();
        let channel = channel.map_err(|error| self.blame(error, std::slice::from_ref(&part)))?;
        let list = if edge.receives() { &mut self.receivers } else { &mut self.leaders };
        list.push(Enabled { part, channel, clock_guard: smallvec::SmallVec::from_slice(&self.machine.constraints) });
        Ok(())
    }
}
