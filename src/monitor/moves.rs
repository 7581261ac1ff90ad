//! What one run can do next: let time pass, or take a step. Steps come from the stepper, or from symbolic animation
//! where values are wide and unknown.

use std::rc::Rc;

use super::halt::{Followed, Halt, Limit};
use super::owed::Owed;
use super::runs::Run;
use super::wanted::Wanted;
use crate::animation::{Animator, Branch, Store};
use crate::base::Map;
use crate::base::error::Result;
use crate::model::{Edge, EdgeId};
use crate::observer::Observer;
use crate::observer::follower::Follower;
use crate::semantics::Semantics;
use crate::semantics::clocks::stay::{Purpose, TEST_CLOCK};
use crate::semantics::layout::State;
use crate::semantics::step::{Message, Part, Step};
use crate::semantics::walker::Walker;

/// More valuations than this of what a trace leaves open are not tried one by one.
pub const WIDE: u64 = 256;
const MOST_REMEMBERED_STEPS: usize = 20_000;

pub struct Mover<'a> {
    semantics: &'a Semantics,
    observer: &'a Observer,
    pub walker: Walker<'a>,
    pub follower: Follower<'a>,
    /// The steps that need no input, by state.
    own_steps: Map<State, Rc<[Step]>>,
    remembered_steps: usize,
    /// Made when first needed: most traces leave nothing wide open.
    animator: Option<Animator<'a>>,
    has_wide_edges: bool,
}

impl<'a> Mover<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        Mover {
            semantics,
            observer,
            walker: Walker::new(semantics, Purpose::Judging),
            follower: Follower::new(observer, semantics),
            own_steps: Map::default(),
            remembered_steps: 0,
            animator: None,
            has_wide_edges: semantics.sampled_edges().next().is_some() && !semantics.model.is_timed(),
        }
    }

    pub fn animator(&mut self) -> &mut Animator<'a> {
        self.animator.get_or_insert_with(|| Animator::new(self.semantics, self.observer))
    }

    /// `run` after any time up to `horizon`, in ticks. With none, the test's clock is let go, so that runs can repeat.
    /// A step takes no time, so a run inside one stays as it is.
    pub fn wait(&mut self, mut run: Run, horizon: Option<i64>) -> Followed<Vec<Run>> {
        if !self.semantics.model.is_timed() || run.owes_output() {
            return Ok(vec![run]);
        }
        let mut stay = self.walker.known_stay(&run.state)?;
        if horizon.is_some() && !stay.passes_time_exactly(&run.zone) {
            return Err(Halt::Limit(Limit::VagueStopwatch));
        }

        stay.pass_time(&mut run.zone);
        if let Some(horizon) = horizon {
            if !run.keep_until(horizon) {
                return Ok(Vec::new());
            }
        } else {
            Rc::make_mut(&mut stay).let_go(TEST_CLOCK);
        }

        let ceilings = &self.semantics.ceilings;
        if !ceilings.compares_clocks() {
            stay.extrapolate(&mut run.zone);
            return Ok(vec![run]);
        }
        let zones = stay.split_and_normalise(run.zone.clone(), &ceilings.differences);
        Ok(zones.into_iter().map(|zone| Run { zone, ..run.clone() }).collect())
    }

    /// The runs just inside each wanted step from `run`: they owe all of its messages.
    pub fn moves(&mut self, run: &Run, wanted: Wanted) -> Followed<Vec<Run>> {
        let mut moved = Vec::new();
        if self.is_symbolic(run, wanted) {
            for branch in self.branches(run, wanted)? {
                if wanted.opens_with(branch.messages.first().map(|(action, _)| *action)) {
                    moved.push(self.enter_branch(run, branch));
                }
            }
            return Ok(moved);
        }
        for step in self.steps(&run.state, wanted)?.iter() {
            // A step that faults has not shown all of its messages, so it may be the wanted one.
            if step.fault.is_some() || wanted.fits_opening(step) {
                moved.extend(self.enter(run, step)?);
            }
        }
        Ok(moved)
    }

    /// Like `moves`, with the steps themselves. Wide values that are left open are only sampled.
    pub fn concrete_moves(&mut self, run: &Run, wanted: Wanted) -> Result<Vec<(Step, Run)>> {
        let steps = if self.is_symbolic(run, wanted) {
            self.walker.stepper.steps(&run.state)?.into()
        } else {
            self.steps(&run.state, wanted)?
        };
        let mut moved = Vec::new();
        for step in steps.iter().filter(|step| wanted.fits_opening(step) && wanted.fits_pins(&step.choice)) {
            if let Some(next) = self.enter(run, step)? {
                moved.push((step.clone(), next));
            }
        }
        Ok(moved)
    }

    /// `run`, narrowed to where it has no step but on an input; `None` if it always has one.
    pub fn waiting(&mut self, run: &Run) -> Followed<Option<Run>> {
        let waits = if self.semantics.model.is_timed() {
            // An output that nothing forces may be put off for ever.
            self.walker.known_stay(&run.state)?.is_endless() || self.is_stuck(run)?
        } else if self.is_symbolic(run, Wanted::SILENT_STEP) {
            return self.without_own_branches(run);
        } else {
            self.own_steps(&run.state)?.is_empty()
        };
        Ok(waits.then(|| run.clone()))
    }

    fn is_stuck(&mut self, run: &Run) -> Followed<bool> {
        Ok(self.moves(run, Wanted::SILENT_STEP)?.is_empty() && self.moves(run, Wanted::ANY_OUTPUT)?.is_empty())
    }

    fn without_own_branches(&mut self, run: &Run) -> Followed<Option<Run>> {
        let branches = self.branches(run, Wanted::SILENT_STEP)?;
        let mut narrowed = run.clone();
        let is_left = self.animator().exclude(&mut narrowed.store, &branches)?;
        Ok(is_left.then_some(narrowed))
    }

    fn is_symbolic(&self, run: &Run, wanted: Wanted) -> bool {
        let model = &*self.semantics.model;
        let mut edges = self.semantics.locations(&run.state).flat_map(|location| &model.locations[location].leaving);
        !run.store.is_empty() || (self.has_wide_edges && edges.any(|&edge| wanted.open_valuations(model, edge) > WIDE))
    }

    /// The steps that the system can take from `state` of its own accord.
    pub fn own_steps(&mut self, state: &State) -> Result<Rc<[Step]>> {
        if let Some(steps) = self.own_steps.get(state) {
            return Ok(steps.clone());
        }
        let steps = self.compute_steps(state, Wanted::SILENT_STEP)?;

        self.remembered_steps += 1 + steps.len();
        if self.remembered_steps > MOST_REMEMBERED_STEPS {
            self.own_steps.clear();
            self.remembered_steps = 0;
        }
        self.own_steps.insert(state.clone(), steps.clone());
        Ok(steps)
    }

    /// The steps with the wanted input and edges, whatever outputs they have.
    fn steps(&mut self, state: &State, wanted: Wanted) -> Result<Rc<[Step]>> {
        if wanted.is_any_own_step() { self.own_steps(state) } else { self.compute_steps(state, wanted) }
    }

    fn compute_steps(&mut self, state: &State, wanted: Wanted) -> Result<Rc<[Step]>> {
        let model = &*self.semantics.model;
        let fits = |choice: &[Part]| wanted.fits_input(model, choice) && wanted.fits_pins(choice);
        let trial = |id: EdgeId, edge: &Edge| wanted.trial(id, edge);
        let steps = match wanted.pins {
            Some(pins) => self.walker.stepper.steps_among(state, pins.iter().map(|pin| pin.edge), trial, fits)?,
            None => self.walker.stepper.steps_where(state, trial, fits)?,
        };
        Ok(steps.into())
    }

    /// `None` if the clocks do not allow the step.
    fn enter(&mut self, run: &Run, step: &Step) -> Result<Option<Run>> {
        let Some(arrived) = self.walker.cross(&run.state, &run.zone, step)? else { return Ok(None) };
        self.walker.stepper.check_invariant(&step.target)?;
        let advanced = self.follower.advance(&run.tokens, &run.state, step)?;
        Ok(Some(Run {
            state: arrived.state,
            zone: arrived.zone,
            tokens: advanced.tokens,
            owed: Owed::new(step.messages.iter().rev().cloned()),
            promised: advanced.items,
            names: run.names.clone(),
            store: Store::default(),
        }))
    }

    /// Like `steps`, by symbolic animation.
    fn branches(&mut self, run: &Run, wanted: Wanted) -> Followed<Vec<Branch>> {
        let Some(wish) = wanted.wish(&self.semantics.model) else { return Ok(Vec::new()) };
        let animator = self.animator();
        let epoch = animator.free_epoch(&run.store);
        Ok(animator.branches(&run.state, &run.store, &run.tokens, &wish, epoch)?)
    }

    /// In `owed`, an argument that is still open has its type's default, and the store has its term.
    fn enter_branch(&mut self, run: &Run, branch: Branch) -> Run {
        let program = self.semantics.model.program();
        let terms = &self.animator().terms;
        let mut owed = Vec::new();
        let mut store = Store { owed: Vec::new(), ..branch.store };
        for (action, values) in branch.messages.into_iter().rev() {
            let typed = values.iter().zip(program.types_of(&program.actions[action].parameters));
            let arguments = typed.map(|(&value, ty)| terms.as_constant(value).unwrap_or(ty.default_value())).collect();
            owed.push(Message { action, arguments });
            store.owed.push(values);
        }
        let owed = Owed::new(owed.into_iter());
        Run { state: branch.state, tokens: branch.tokens, owed, promised: branch.items.into(), store, ..run.clone() }
    }
}
