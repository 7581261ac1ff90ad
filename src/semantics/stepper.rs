//! The plain stepper: finds the enabled edges, joins them into steps and runs them.

use super::Semantics;
use super::machine::Machine;
use super::offers::Offer;
use super::step::{self, Choice, Part, Step, Values};
use crate::base::error::{Error, Result};
use crate::base::{grouped, limits};
use crate::lang::code::Expr;
use crate::lang::program::CellId;
use crate::model::{Edge, EdgeId, Urgency};

/// Which values to try on an edge.
pub enum Trial {
    Skip,
    /// Those that a search tries.
    Offered,
    Exactly(Values),
    /// Every value at the positions that are `None`.
    Pattern(Vec<Option<i64>>),
}

/// An edge whose guard holds.
struct Enabled {
    part: Part,
    channel: Option<CellId>,
}

pub struct Stepper<'a> {
    pub semantics: &'a Semantics,
    pub(super) machine: Machine<'a>,
    /// The edges that begin a step: senders, and those with no channel.
    leaders: Vec<Enabled>,
    /// By channel, and then by process.
    receivers: Vec<Enabled>,
    /// The steps that the last call of `find_choices` found.
    pub(super) choices: Vec<Choice>,
}

impl<'a> Stepper<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        Stepper {
            semantics,
            machine: Machine::new(semantics),
            leaders: Vec::new(),
            receivers: Vec::new(),
            choices: Vec::new(),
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
        self.find_choices(state, trial)?;
        let mut steps = Vec::with_capacity(self.choices.len());
        for choice in std::mem::take(&mut self.choices) {
            if keep(&choice) && self.fire(state, &choice)? {
                let machine = &self.machine;
                steps.push(Step {
                    choice,
                    messages: machine.messages.clone(),
                    effects: machine.effects.clone(),
                    target: machine.state().into(),
                });
            }
        }
        Ok(steps)
    }

    /// The step that `choice` makes from `state`, if the model allows it.
    pub fn take(&mut self, state: &[u64], choice: &[Part]) -> Result<Option<Step>> {
        let trial = |id: EdgeId, edge: &Edge| match choice.iter().find(|part| part.edge == id) {
            Some(part) => Trial::Exactly(part.values.clone()),
            None if can_intrude(edge) => Trial::Offered,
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

    /// The first operand of the guard's `&&` that is false in `state`, if one is.
    pub fn false_condition(&mut self, state: &[u64], part: &Part) -> Option<&'a Expr> {
        self.machine.load(state);
        self.machine.bind(part);
        self.first_false(&self.semantics.model.edges[part.edge].guard)
    }

    fn first_false(&mut self, condition: &'a Expr) -> Option<&'a Expr> {
        condition.conjuncts().into_iter().find(|part| self.machine.holds(part).is_ok_and(|holds| !holds))
    }

    /// Fails if the initial state is outside a location's invariant, as no run could then begin.
    pub fn check_initial_state(&mut self) -> Result<()> {
        self.machine.load(&self.semantics.initial_state());
        match self.violated_location_invariant()? {
            Some(invariant) => Err(Error::at(&invariant.span, "the initial state breaks this invariant")),
            None => Ok(()),
        }
    }

    fn violated_location_invariant(&mut self) -> Result<Option<&'a Expr>> {
        let model = &*self.semantics.model;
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

    /// Runs `choice`, and tells whether its target, now in the machine, is a state that the model allows.
    #[inline]
    pub(super) fn fire(&mut self, state: &[u64], choice: &[Part]) -> Result<bool> {
        self.machine.load(state);
        let outcome = self.machine.fire(choice).and_then(|()| Ok(self.violated_location_invariant()?.is_none()));
        outcome.map_err(|error| self.blame(error, choice))
    }

    #[cold]
    fn blame(&self, error: Error, choice: &[Part]) -> Error {
        error.help(format!("the failing step is {}", step::spell_choice(&self.semantics.model, choice)))
    }

    /// Whether the guard holds in the machine's state.
    #[inline]
    pub(super) fn is_enabled(&mut self, part: &Part) -> Result<bool> {
        self.machine.bind(part);
        let guard = &self.semantics.model.edges[part.edge].guard;
        self.machine.holds(guard).map_err(|error| self.blame(error, std::slice::from_ref(part)))
    }

    pub(super) fn find_choices(&mut self, state: &[u64], trial: impl Fn(EdgeId, &Edge) -> Trial) -> Result<()> {
        let semantics = self.semantics;
        let model = &*semantics.model;
        self.leaders.clear();
        self.receivers.clear();
        self.choices.clear();
        self.machine.load(state);
        for location in semantics.locations(state) {
            for &edge in &model.locations[location].leaving {
                match trial(edge, &model.edges[edge]) {
                    Trial::Skip => {}
                    Trial::Offered => self.try_offer(edge, &semantics.offers[edge])?,
                    Trial::Exactly(values) => self.try_part(Part { edge, values })?,
                    Trial::Pattern(pattern) => self.try_pattern(edge, &pattern)?,
                }
            }
        }
        self.receivers.sort_by_key(|receiver| receiver.channel);
        for leader in &self.leaders {
            join(semantics, leader, &self.receivers, &mut self.choices)?;
        }
        if semantics.is_committed(state) {
            let leaves_committed =
                |part: &Part| model.locations[model.edges[part.edge].source].urgency == Urgency::Committed;
            self.choices.retain(|choice| choice.iter().any(leaves_committed));
        }
        Ok(())
    }

    fn try_offer(&mut self, edge: EdgeId, offer: &Offer) -> Result<()> {
        let model = &*self.semantics.model;
        (0..offer.count())
            .try_for_each(|number| self.try_part(Part { edge, values: offer.valuation(model, edge, number) }))
    }

    fn try_pattern(&mut self, edge: EdgeId, pattern: &[Option<i64>]) -> Result<()> {
        let model = &*self.semantics.model;
        let types = model.bound_types(edge);
        let open: Vec<_> = types.iter().zip(pattern).filter(|(_, known)| known.is_none()).map(|(&ty, _)| ty).collect();
        if crate::lang::types::valuation_count(&open) > limits::ENUMERATED_VALUES {
            let limit = grouped(limits::ENUMERATED_VALUES);
            return Err(Error::at(
                &model.edges[edge].span,
                format!("the trace leaves more than {limit} values of this edge open"),
            ));
        }
        for chosen in crate::lang::types::valuations(&open) {
            let mut chosen = chosen.into_iter();
            let values = pattern.iter().filter_map(|known| known.or_else(|| chosen.next())).collect();
            self.try_part(Part { edge, values })?;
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
        list.push(Enabled { part, channel });
        Ok(())
    }
}

/// Whether an edge can change a step that does not name it: a broadcast takes every receiver along.
pub fn can_intrude(edge: &Edge) -> bool {
    edge.sync.as_ref().is_some_and(|sync| sync.broadcast && !sync.sends)
}

/// Adds the steps that `leader` begins.
fn join(semantics: &Semantics, leader: &Enabled, receivers: &[Enabled], choices: &mut Vec<Choice>) -> Result<()> {
    let model = &*semantics.model;
    let edge = &model.edges[leader.part.edge];
    let alone: Choice = [leader.part.clone()].into();
    let Some(sync) = &edge.sync else {
        choices.push(alone);
        return Ok(());
    };
    let process = |receiver: &Enabled| model.edges[receiver.part.edge].process;
    let from_first = &receivers[receivers.partition_point(|receiver| receiver.channel < leader.channel)..];
    let listening = &from_first[..from_first.partition_point(|receiver| receiver.channel == leader.channel)];
    let by_process =
        listening.chunk_by(|a, b| process(a) == process(b)).filter(|group| process(&group[0]) != edge.process);
    let with = |choice: &Choice, receiver: &Enabled| choice.iter().chain([&receiver.part]).cloned().collect::<Choice>();

    let first_new = choices.len();
    if sync.broadcast {
        let mut combinations = vec![alone];
        for group in by_process {
            if (combinations.len() * group.len()) as u64 > limits::BROADCAST_COMBINATIONS {
                let limit = grouped(limits::BROADCAST_COMBINATIONS);
                return Err(Error::at(
                    &edge.span,
                    format!("the receivers of this broadcast combine in more than {limit} ways"),
                ));
            }
            match group {
                [only] => combinations.iter_mut().for_each(|choice| choice.push(only.part.clone())),
                _ => {
                    combinations =
                        combinations.iter().flat_map(|choice| group.iter().map(|next| with(choice, next))).collect()
                }
            }
        }
        choices.append(&mut combinations);
    } else {
        choices.extend(by_process.flatten().map(|receiver| with(&alone, receiver)));
    }

    let inputs = |choice: &&Choice| choice.iter().filter(|part| model.edges[part.edge].input.is_some()).count();
    match choices[first_new..].iter().find(|choice| inputs(choice) > 1) {
        Some(choice) => Err(Error::at(
            &edge.span,
            format!("a step has at most one input, but {} has more", step::spell_edges(model, choice)),
        )),
        None => Ok(()),
    }
}
