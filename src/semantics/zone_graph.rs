//! The zone graph: the stepper's steps, each with the clock values that it leads to. In a model without clocks every
//! zone is the empty matrix, and this is just the stepper.

use std::sync::Arc;

use super::Semantics;
use super::clocks::alternatives::{self, Alternatives};
use super::clocks::context::{ClockContext, Crossing, ZoneMode};
use super::clocks::schedule::{self, USUAL_MARGIN};
use super::clocks::zone::Zone;
use super::joining::Joined;
use super::layout::State;
use super::precision::Precision;
use super::step::{self, Choice, Part, Step};
use super::stepper::{Source, Stepper, words_of};
use super::transition_system::{Abort, TransitionSystem, Transitions};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{Map, OrderedSet};
use crate::model::lang::program::ActionId;
use crate::model::{Edge, EdgeId};

/// A state, and the clock values with which a path can be in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ZoneState {
    pub state: State,
    pub zone: Zone,
}

impl ZoneState {
    fn words(&self) -> usize {
        self.state.len() + self.zone.words().len()
    }
}

impl AsRef<State> for ZoneState {
    fn as_ref(&self) -> &State {
        &self.state
    }
}

pub struct ZoneGraph<'a> {
    pub stepper: Stepper<'a>,
    mode: ZoneMode,
    /// A cache for `context`.
    contexts: Map<State, Option<Arc<ClockContext>>>,
}

impl<'a> ZoneGraph<'a> {
    pub fn new(semantics: &'a Semantics, mode: ZoneMode) -> Self {
        ZoneGraph { stepper: Stepper::new(semantics), mode, contexts: Map::default() }
    }

    /// The zone graph that searches and tests follow.
    pub fn reachability(semantics: &'a Semantics) -> Self {
        ZoneGraph::new(semantics, ZoneMode::Reachability)
    }

    /// `None` for a state that is outside its locations' invariants, whatever the time.
    pub fn context(&mut self, state: &State) -> Result<Option<Arc<ClockContext>>> {
        const MOST_CACHED: usize = 4096;
        if let Some(known) = self.contexts.get(state) {
            return Ok(known.clone());
        }

        if self.contexts.len() >= MOST_CACHED {
            self.contexts.clear();
        }
        let mut context = ClockContext::default();
        let context = context.fill(&mut self.stepper, state, self.mode)?.then(|| Arc::new(context));
        self.contexts.insert(state.clone(), context.clone());
        Ok(context)
    }

    /// The context of a state that is known to be reachable.
    pub fn known_context(&mut self, state: &State) -> Result<Arc<ClockContext>> {
        self.context(state)?.ok_or_else(|| Error::internal("a zone lies outside its state's invariants"))
    }

    /// Calls `ask` with the stepper and the source of steps from `state` in `zone`.
    pub fn ask<T>(
        &mut self,
        state: &State,
        zone: &Zone,
        ask: impl FnOnce(&mut Stepper<'a>, Source) -> Result<T>,
    ) -> Result<T> {
        if !self.stepper.semantics.has_variants {
            return ask(&mut self.stepper, state.into());
        }
        let context = self.known_context(state)?;
        ask(&mut self.stepper, Source { state, clocks: context.values(zone) })
    }

    /// The initial state with all clocks at zero, before any time has passed or any step of the preamble.
    pub fn before_preamble(&mut self) -> Result<ZoneState> {
        let semantics = self.stepper.semantics;
        let state = semantics.state_before_preamble();
        self.stepper.check_location_invariants(&state)?;
        if !semantics.model.is_timed() {
            return Ok(ZoneState { state, zone: Zone::default() });
        }
        if let Some(zone) = self.known_context(&state)?.first_zone() {
            return Ok(ZoneState { state, zone });
        }

        let invariants =
            semantics.locations(&state).filter_map(|location| semantics.model.locations[location].invariant.as_ref());
        let error = match invariants.last() {
            Some(last) => Error::at(&last.span, "with all clocks at zero, the initial state breaks an invariant"),
            None => Error::input("there is no initial state"),
        };
        Err(error.with_kind(ErrorKind::Model))
    }

    /// The state after the preamble and any delay, where searches begin.
    pub fn first(&mut self) -> Result<ZoneState> {
        let mut zone_state = self.before_preamble()?;
        self.settle(&mut zone_state)?;
        for step in &self.stepper.semantics.preamble {
            zone_state =
                self.after(&zone_state, step)?.ok_or_else(|| Error::input("the clocks do not allow the preamble"))?;
        }
        Ok(zone_state)
    }

    /// Lets time pass, and extrapolates the zone unless that would mean splitting it along a comparison of clocks.
    fn settle(&mut self, zone_state: &mut ZoneState) -> Result<()> {
        let semantics = self.stepper.semantics;
        if semantics.model.is_timed() {
            let context = self.known_context(&zone_state.state)?;
            context.pass_time(&mut zone_state.zone);
            let (zone, differences) = (&mut zone_state.zone, &semantics.clock_bounds.differences);
            if !semantics.clock_bounds.compares_clocks() {
                context.extrapolate(zone);
            } else if differences
                .iter()
                .all(|own| context.values(zone).implies(own) || context.values(zone).excludes(own))
            {
                *zone = context.split_and_normalise(zone.clone(), differences).swap_remove(0);
            }
        }
        Ok(())
    }

    /// The state and zone just after `step`, before time passes. `None` if the clocks do not allow the step.
    pub fn cross(&mut self, state: &State, zone: &Zone, step: &Step) -> Result<Option<ZoneState>> {
        let (mut crossing, timing) = (Crossing::default(), step.whole_timing());
        let is_allowed = !self.stepper.semantics.model.is_timed()
            || self.known_context(state)?.cross(zone, &timing.guard, &mut crossing, || match &step.fault {
                Some(fault) => Err(fault.clone()),
                None => Ok(self.context(&step.target)?.map(|target| (target, &timing.resets[..]))),
            })?;
        Ok(is_allowed.then(|| ZoneState { state: step.target.clone(), zone: crossing.arrived }))
    }

    /// Whether the clocks allow any of `steps`.
    pub fn allows_any(&mut self, state: &State, zone: &Zone, steps: &[Step]) -> Result<bool> {
        for step in steps {
            if self.cross(state, zone, step)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Like `cross`, followed by any delay.
    pub fn after(&mut self, from: &ZoneState, step: &Step) -> Result<Option<ZoneState>> {
        let Some(mut arrived) = self.cross(&from.state, &from.zone, step)? else { return Ok(None) };
        self.settle(&mut arrived)?;
        Ok(Some(arrived))
    }

    /// Passes over a model error that may be spurious, as any may with stopwatches. The timed search can tell whether a
    /// real run meets it, and reports it if so.
    fn unless_spurious<T: Default>(&self, outcome: Result<T>) -> Result<T> {
        match outcome {
            Err(error) if self.stepper.semantics.precision.may_be_spurious(&error) => Ok(T::default()),
            outcome => outcome,
        }
    }

    /// The offered steps whose edges are `wanted`, not yet run. The clocks may still forbid them: `follow` tells.
    pub fn offered(&mut self, from: &ZoneState, wanted: impl Fn(EdgeId, &Edge) -> bool) -> Result<Vec<Joined>> {
        let offered = self.ask(&from.state, &from.zone, |stepper, from| stepper.offered_with(from, wanted));
        self.unless_spurious(offered)
    }

    /// Runs an offered step, and gives it with its target. `None` if the invariants or the clocks forbid it.
    pub fn follow(&mut self, from: &ZoneState, joined: Joined) -> Result<Option<(Step, ZoneState)>> {
        let Some(step) = self.stepper.run(&from.state, joined)? else { return Ok(None) };
        let arrived = self.after(from, &step);
        Ok(self.unless_spurious(arrived)?.map(|arrived| (step, arrived)))
    }

    /// Like `after`, but the zone is not widened. That saves most of the time, for a caller that never compares zones.
    pub fn exactly_after(&mut self, from: &ZoneState, step: &Step) -> Result<Option<ZoneState>> {
        let arrived = self.cross(&from.state, &from.zone, step);
        let Some(mut arrived) = self.unless_spurious(arrived)? else { return Ok(None) };
        if self.stepper.semantics.model.is_timed() {
            self.known_context(&arrived.state)?.pass_time(&mut arrived.zone);
        }
        Ok(Some(arrived))
    }

    /// The offered steps that take one of `inputs` in `state`, at any clock values.
    pub fn calls(&mut self, state: &State, inputs: &[ActionId]) -> Result<Vec<Step>> {
        let steps = self.stepper.steps_with_input(state, |input| input.is_some_and(|input| inputs.contains(&input)));
        self.unless_spurious(steps)
    }

    /// The offered steps that the clocks allow, each with its target.
    pub fn steps(&mut self, from: &ZoneState) -> Result<Transitions<Self>> {
        let (mut found, mut held) = (Vec::new(), 0);
        for joined in self.offered(from, |_, _| true)? {
            let transition = self.follow(from, joined)?;
            let words = transition.as_ref().map_or(0, |(_, target)| target.words());
            held += transition.as_ref().map_or(0, |(step, _)| words + words_of::<Step>() + step.target.len());
            self.stepper.check_budget(words, held)?;
            found.extend(transition);
        }
        Ok(found)
    }

    /// Fails if `state` breaks the model's invariant, unless the state may be spurious.
    pub fn check_invariant(&mut self, state: &[u64]) -> Result<()> {
        let outcome = self.stepper.check_invariant(state);
        self.unless_spurious(outcome)
    }

    /// The step that `choice` makes, if the guards allow it. The clocks may yet forbid it.
    pub fn step_of(&mut self, from: &ZoneState, choice: &[Part]) -> Result<Option<Step>> {
        let (model, demand) = (&*self.stepper.semantics.model, choice[0].demand().cloned());
        if step::is_wait(model, choice) {
            return Ok(Some(Step::wait(model, &from.state, demand.unwrap_or_default().guard)));
        }
        let step = self.ask(&from.state, &from.zone, |stepper, from| stepper.take(from, choice))?;
        Ok(if let Some(demand) = demand { step.map(|step| step.demanding(demand)) } else { step })
    }

    /// The clock values in `state` from which some step can be taken, at once or after a delay. All others are
    /// deadlocked. `None` if an edge there is only sampled. The model must have no stopwatches.
    pub fn escapes(&mut self, state: &State) -> Result<Option<Alternatives>> {
        let semantics = self.stepper.semantics;
        let mut edges = semantics.locations(state).flat_map(|location| &semantics.model.locations[location].leaving);
        if edges.any(|&edge| !semantics.offers[edge].precision().is_complete()) {
            return Ok(None);
        }
        let (context, mut escapes) = (self.known_context(state)?, OrderedSet::default());
        for step in self.stepper.steps(state)? {
            let mut needed = step.timing.guard.clone();
            if step.fault.is_none() {
                let Some(target) = self.context(&step.target)? else { continue };
                needed.extend(target.invariant.iter().map(|own| own.before(&step.timing.resets)));
            }
            let enabled = alternatives::joined(&needed, &context.invariant);
            escapes.extend(
                enabled.and_then(|now| if context.may_delay { alternatives::rewound(&now) } else { Some(now) }),
            );
        }
        Ok(Some(Vec::from_iter(escapes)))
    }

    pub fn take(&mut self, from: &ZoneState, choice: &[Part]) -> Result<Option<(Step, ZoneState)>> {
        let Some(step) = self.step_of(from, choice)? else { return Ok(None) };
        Ok(self.after(from, &step)?.map(|arrived| (step, arrived)))
    }

    /// Whether the model allows `path` from where searches begin, at real times.
    pub fn has_real_run(&mut self, path: &[Choice]) -> Result<bool> {
        let (mut zone_state, mut steps) = (self.first()?, Vec::new());
        for choice in path {
            let taken = self.take(&zone_state, choice);
            let Some((step, arrived)) = self.unless_spurious(taken)? else { return Ok(false) };
            steps.push(step);
            zone_state = arrived;
        }
        self.is_real(&steps)
    }

    /// Whether steps that the zones allow have real times too. Only with stopwatches may they have none.
    pub fn is_real(&mut self, steps: &[Step]) -> Result<bool> {
        Ok(self.stepper.semantics.precision.is_real()
            || schedule::schedule(&mut self.stepper, steps, USUAL_MARGIN)?.is_some())
    }
}

impl TransitionSystem for ZoneGraph<'_> {
    type State = ZoneState;
    type Label = Step;

    fn initial(&mut self) -> Result<ZoneState> {
        self.first()
    }

    fn successors(
        &mut self,
        from: &ZoneState,
        budget: &Budget,
        into: &mut Transitions<Self>,
    ) -> Result<Precision, Abort> {
        self.stepper.watch(budget);
        let steps = self.steps(from);
        if let Some(cut) = self.stepper.unwatch() {
            return Err(Abort::Cut(cut));
        }
        into.append(&mut steps?);
        Ok(self.stepper.semantics.precision)
    }

    fn bytes(state: &ZoneState) -> usize {
        const NODE_BYTES: usize = 160;
        NODE_BYTES + size_of::<u64>() * state.words()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::coverage;

    #[test]
    fn a_loop_has_few_zones_though_clocks_are_compared() {
        let model = "variables = { x = 'clock', y = 'clock' }\n\
                     edge = [{ guard = 'y == 1', update = 'y = 0' }, { guard = 'x - y > 3' }]";
        let coverage = coverage(model, "edges", &Default::default());
        let mut graph = ZoneGraph::reachability(coverage.semantics());
        let mut zones = vec![graph.first().unwrap()];
        for _ in 0..10 {
            let (_, next) = graph.steps(zones.last().unwrap()).unwrap().swap_remove(0);
            zones.push(next);
        }
        assert_ne!(zones[3], zones[4]);
        assert_eq!(zones[9], zones[10]);
    }
}
