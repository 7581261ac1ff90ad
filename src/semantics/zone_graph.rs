//! Steps together with their zones. In a model without clocks the zone is empty, and this is the plain stepper.

use std::rc::Rc;

use super::Semantics;
use super::clocks::context::{ClockContext, ZoneMode};
use super::clocks::schedule::{self, USUAL_MARGIN};
use super::clocks::zone::Zone;
use super::layout::State;
use super::step::{Choice, Part, Step};
use super::stepper::{Source, Stepper};
use crate::base::error::{Error, Result};
use crate::base::stop::{Budget, Cut};
use crate::base::{Map, OrderedMap};

/// A state, and the clock values with which a path can be in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ZoneState {
    pub state: State,
    pub zone: Zone,
}

pub struct ZoneGraph<'a> {
    pub stepper: Stepper<'a>,
    mode: ZoneMode,
    /// `None` for a state that is outside its invariants.
    contexts: Map<State, Option<Rc<ClockContext>>>,
}

impl<'a> ZoneGraph<'a> {
    pub fn new(semantics: &'a Semantics, mode: ZoneMode) -> Self {
        ZoneGraph { stepper: Stepper::new(semantics), mode, contexts: Map::default() }
    }

    pub fn context(&mut self, state: &State) -> Result<Option<Rc<ClockContext>>> {
        const MOST_REMEMBERED: usize = 4096;
        if let Some(known) = self.contexts.get(state) {
            return Ok(known.clone());
        }

        if self.contexts.len() >= MOST_REMEMBERED {
            self.contexts.clear();
        }
        let mut context = ClockContext::default();
        let context = context.fill(&mut self.stepper, state, self.mode)?.then(|| Rc::new(context));
        self.contexts.insert(state.clone(), context.clone());
        Ok(context)
    }

    /// The stay in a state that some zone is known to be in.
    pub fn known_context(&mut self, state: &State) -> Result<Rc<ClockContext>> {
        self.context(state)?.ok_or_else(|| Error::internal("a zone lies outside its state's invariants"))
    }

    /// Lets `ask` put a question to the stepper about the steps from `state` with the clock values `zone`.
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

    /// Before any time has passed, or any step of a preamble.
    pub fn very_first(&mut self) -> Result<ZoneState> {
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
        Err(match invariants.last() {
            Some(last) => Error::at(&last.span, "with all clocks at zero, the initial state breaks an invariant"),
            None => Error::input("there is no initial state"),
        })
    }

    /// Where searches begin.
    pub fn first(&mut self) -> Result<ZoneState> {
        let mut zone_state = self.very_first()?;
        self.settle(&mut zone_state)?;
        for step in &self.stepper.semantics.preamble {
            zone_state =
                self.after(&zone_state, step)?.ok_or_else(|| Error::input("the clocks do not allow the preamble"))?;
        }
        Ok(zone_state)
    }

    /// Lets time pass. The zone is widened only where that needs no splitting.
    fn settle(&mut self, zone_state: &mut ZoneState) -> Result<()> {
        let semantics = self.stepper.semantics;
        if semantics.model.is_timed() {
            let context = self.known_context(&zone_state.state)?;
            context.pass_time(&mut zone_state.zone);
            if !semantics.ceilings.compares_clocks() {
                context.extrapolate(&mut zone_state.zone);
            }
        }
        Ok(())
    }

    /// The moment just after `step`; `None` if the clocks do not allow it.
    pub fn cross(&mut self, state: &State, zone: &Zone, step: &Step) -> Result<Option<ZoneState>> {
        let mut arrived = ZoneState { state: step.target.clone(), zone: Zone::default() };
        if !self.stepper.semantics.model.is_timed() {
            return Ok(Some(arrived));
        }
        let (source, mut zone) = (self.known_context(state)?, zone.clone());
        if !source.restrict(&mut zone, &step.timing.guard) {
            return Ok(None);
        }
        if let Some(fault) = &step.fault {
            return Err(fault.clone());
        }

        let Some(target) = self.context(&step.target)? else { return Ok(None) };
        Ok(target.arrive(&mut arrived.zone, &source, &zone, &step.timing.resets).then_some(arrived))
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

    /// After `step` and any time.
    pub fn after(&mut self, from: &ZoneState, step: &Step) -> Result<Option<ZoneState>> {
        let Some(mut arrived) = self.cross(&from.state, &from.zone, step)? else { return Ok(None) };
        self.settle(&mut arrived)?;
        Ok(Some(arrived))
    }

    /// Passes over a model error that may be an artefact of the zones, as any may with stopwatches. The search, which
    /// can tell, reports it.
    pub fn unless_doubtful<T: Default>(&self, outcome: Result<T>) -> Result<T> {
        match outcome {
            Err(error) if !self.stepper.semantics.zone_precision().is_real() && !error.is_limit() => Ok(T::default()),
            outcome => outcome,
        }
    }

    /// The steps that a search follows.
    pub fn steps(&mut self, from: &ZoneState) -> Result<Vec<(Step, ZoneState)>> {
        let steps = self.ask(&from.state, &from.zone, |stepper, from| stepper.steps(from));
        let (mut found, mut held) = (Vec::new(), 0);
        for step in self.unless_doubtful(steps)? {
            let arrived = self.after(from, &step);
            if let Some(arrived) = self.unless_doubtful(arrived)? {
                let words = arrived.state.len() + arrived.zone.words().len();
                held += words;
                self.stepper.check_budget(words, held)?;
                found.push((step, arrived));
            }
        }
        Ok(found)
    }

    /// The same, or the limit that ended the work on them.
    pub fn steps_within(&mut self, from: &ZoneState, budget: &Budget) -> Result<Result<Vec<(Step, ZoneState)>, Cut>> {
        self.stepper.watch(budget);
        let steps = self.steps(from);
        self.stepper.unwatch().map_or(steps.map(Ok), |cut| Ok(Err(cut)))
    }

    /// Fails if `state` breaks the model's invariant, and that is not doubtful.
    pub fn check_invariant(&mut self, state: &[u64]) -> Result<()> {
        let outcome = self.stepper.check_invariant(state);
        self.unless_doubtful(outcome)
    }

    /// The step that `choice` makes, if the guards allow it. The clocks may yet forbid it.
    pub fn step_of(&mut self, from: &ZoneState, choice: &[Part]) -> Result<Option<Step>> {
        self.ask(&from.state, &from.zone, |stepper, from| stepper.take(from, choice))
    }

    pub fn take(&mut self, from: &ZoneState, choice: &[Part]) -> Result<Option<(Step, ZoneState)>> {
        let Some(step) = self.step_of(from, choice)? else { return Ok(None) };
        Ok(self.after(from, &step)?.map(|arrived| (step, arrived)))
    }

    /// Where the edges and values of `path` can end, each with clock guards that lead there.
    pub fn runs_along(&mut self, path: &[Choice]) -> Result<OrderedMap<ZoneState, Vec<Choice>>> {
        let mut runs = OrderedMap::from_iter([(self.first()?, Vec::new())]);
        for choice in path {
            for (from, taken) in std::mem::take(&mut runs) {
                for step in self.ask(&from.state, &from.zone, |stepper, from| stepper.variants(from, choice))? {
                    if let Some(arrived) = self.after(&from, &step)? {
                        runs.entry(arrived).or_insert_with(|| [&taken[..], &[step.choice]].concat());
                    }
                }
            }
        }
        Ok(runs)
    }

    /// Whether the model allows `path` from where searches begin, at real times.
    pub fn has_real_run(&mut self, path: &[Choice]) -> Result<bool> {
        let (mut zone_state, mut steps) = (self.first()?, Vec::new());
        for choice in path {
            let taken = self.take(&zone_state, choice);
            let Some((step, arrived)) = self.unless_doubtful(taken)? else { return Ok(false) };
            steps.push(step);
            zone_state = arrived;
        }
        self.is_real(&steps)
    }

    /// Whether steps that the zones allow have real times too. Only stopwatches can make zones too generous.
    pub fn is_real(&mut self, steps: &[Step]) -> Result<bool> {
        Ok(self.stepper.semantics.zone_precision().is_real()
            || schedule::schedule(&mut self.stepper, steps, USUAL_MARGIN)?.is_some())
    }
}
