//! The successors of one run, by a delay or by a step. Steps come from the stepper, or from symbolic animation where a
//! trace leaves wide values unknown.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::query::StepQuery;
use super::runs::{Approximation, PendingOutputs, Run};
use super::stamps::Stamps;
use crate::base::error::Result;
use crate::base::{Map, limits};
use crate::criteria::Observer;
use crate::criteria::follower::Follower;
use crate::engines::animation::{Animator, Branch, Origin, SymbolicStore};
use crate::model::lang::types;
use crate::model::{Edge, EdgeId};
use crate::semantics::Semantics;
use crate::semantics::clocks::context::{ClockContext, TEST_CLOCK, ZoneMode};
use crate::semantics::clocks::zone::Zone;
use crate::semantics::layout::State;
use crate::semantics::precision::Precision;
use crate::semantics::step::{Message, Part, Step};
use crate::semantics::zone_graph::ZoneGraph;

/// If a trace leaves more valuations than this open, they go to the solver instead of being enumerated.
pub const WIDE: u64 = 256;
const MAX_CACHED_STEPS: usize = 20_000;

pub struct Successors<'a> {
    semantics: &'a Semantics,
    observer: &'a Observer,
    pub zone_graph: ZoneGraph<'a>,
    pub follower: Follower<'a>,
    /// The steps that need no input, by state.
    own_steps: Map<State, Arc<[Step]>>,
    cached_steps: usize,
    /// Built on first use, as most traces leave no wide value unknown.
    animator: Option<Animator<'a>>,
    /// Up to this many open valuations of an edge are enumerated. `None`, for any number, if the model has no wide
    /// edge.
    pub max_enumerated: Option<u64>,
}

impl<'a> Successors<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        let model = &*semantics.model;
        let is_wide = |(edge, _)| types::valuation_count(&model.bound_types(edge)) > limits::NARROW_VALUATIONS;
        Successors {
            semantics,
            observer,
            zone_graph: ZoneGraph::new(semantics, ZoneMode::Monitoring),
            follower: Follower::new(observer, semantics),
            own_steps: Map::default(),
            cached_steps: 0,
            animator: None,
            max_enumerated: model.edges.iter_enumerated().any(is_wide).then_some(WIDE),
        }
    }

    pub fn animator(&mut self) -> &mut Animator<'a> {
        self.animator.get_or_insert_with(|| Animator::new(self.semantics, self.observer))
    }

    /// `run` after any delay up to `horizon`, in ticks, with the items that hold on the way as promised. Without a horizon the test's clock is freed, so that runs can
    /// repeat. A step takes no time, so a run inside one does not change.
    pub fn wait(&mut self, mut run: Run, horizon: Option<i64>) -> Result<Vec<Run>> {
        if !self.semantics.model.is_timed() || run.has_pending_output() {
            return Ok(vec![run]);
        }
        let mut context = self.zone_graph.known_context(&run.state)?;
        let times_the_delay = horizon.is_some() && self.has_moments(&run);
        if times_the_delay {
            run.stamps.add_row(&mut run.zone, 0.into());
        } else if horizon.is_none() {
            run.stamps.leave_test_clock(&mut run.zone);
            let mut without_test_clock = ClockContext::clone(&context);
            without_test_clock.forget_clock(TEST_CLOCK);
            context = without_test_clock.into();
        }

        let mut later = Vec::new();
        for run in delayed(run, &context) {
            for piece in if times_the_delay { self.split_by_moments(run, &context)? } else { vec![run] } {
                later.extend(self.widened(piece, &context, horizon));
            }
        }
        Ok(later)
    }

    /// `run` cut off at `horizon` and extrapolated.
    fn widened(&self, mut run: Run, context: &ClockContext, horizon: Option<i64>) -> Vec<Run> {
        if horizon.is_some_and(|horizon| !run.keep_until(horizon)) {
            return Vec::new();
        }
        let clock_bounds = &self.semantics.clock_bounds;
        if !clock_bounds.compares_clocks() {
            context.extrapolate(&mut run.zone);
            return vec![run];
        }
        let zones = context.split_and_normalise(run.zone.clone(), &clock_bounds.differences);
        zones.into_iter().map(|zone| Run { zone, ..run.clone() }).collect()
    }

    /// The runs just after each wanted step from `run`. All messages of the step are still pending in them.
    pub fn moves(&mut self, run: &Run, wanted: StepQuery) -> Result<Vec<Run>> {
        let mut moved = Vec::new();
        if let Some(branches) = self.branches_if_wide(run, wanted)? {
            for branch in branches {
                if wanted.opens_with(branch.messages.first().map(|(action, _)| *action)) {
                    moved.extend(self.enter_branch(run, branch)?);
                }
            }
            return Ok(moved);
        }
        for step in self.steps(run, wanted)?.iter() {
            // A step that faults has not shown all of its messages, so it may be the wanted one.
            if step.fault.is_some() || wanted.fits_opening(step) {
                moved.extend(self.enter(run, step)?);
            }
        }
        Ok(moved)
    }

    /// Steps that have every clock guard and reset that a wanted step from `run` can have.
    pub fn timings(&mut self, run: &Run, wanted: StepQuery) -> Result<Vec<Step>> {
        Ok(match self.branches_if_wide(run, wanted)? {
            Some(branches) => branches.into_iter().flat_map(|branch| branch.variants).collect(),
            None => self.steps(run, wanted)?.to_vec(),
        })
    }

    /// Like `moves`, with the steps themselves. Wide values that are left open are only sampled.
    pub fn concrete_moves(&mut self, run: &Run, wanted: StepQuery) -> Result<Vec<(Step, Run)>> {
        let steps = if self.is_wide(run, wanted) {
            self.zone_graph.ask(&run.state, &run.zone, |stepper, from| stepper.steps(from))?.into()
        } else {
            self.steps(run, wanted)?
        };
        let mut moved = Vec::new();
        for step in steps.iter().filter(|step| wanted.fits_opening(step) && wanted.fits_pins(&step.choice)) {
            moved.extend(self.enter(run, step)?.into_iter().map(|next| (step.clone(), next)));
        }
        Ok(moved)
    }

    /// Every step from `run`, with the run just after it. Wide values are only sampled.
    pub fn offered_moves(&mut self, run: &Run) -> Result<Vec<(Step, Run)>> {
        let mut moved = Vec::new();
        for step in self.zone_graph.ask(&run.state, &run.zone, |stepper, from| stepper.steps(from))? {
            moved.extend(self.enter(run, &step)?.into_iter().map(|next| (step.clone(), next)));
        }
        Ok(moved)
    }

    /// `run`, narrowed to the values for which every step needs an input. `None` if there are no such values.
    pub fn waiting(&mut self, run: &Run) -> Result<Option<Run>> {
        // With clocks, an output that nothing forces may be put off for ever.
        if self.semantics.model.is_timed() && self.zone_graph.known_context(&run.state)?.is_endless() {
            return Ok(Some(run.clone()));
        }
        let Some(branches) = self.branches_if_wide(run, StepQuery::SILENT_STEP)? else {
            let steps = self.steps(run, StepQuery::SILENT_STEP)?;
            return Ok((!self.zone_graph.allows_any(&run.state, &run.zone, &steps)?).then(|| run.clone()));
        };

        let mut timely = Vec::new();
        for branch in branches {
            if self.zone_graph.allows_any(&run.state, &run.zone, &branch.variants)? {
                timely.push(branch);
            }
        }
        let mut narrowed = run.clone();
        Ok(self.animator().exclude(&mut narrowed.store, &timely)?.then_some(narrowed))
    }

    pub fn is_wide(&self, run: &Run, wanted: StepQuery) -> bool {
        let model = &*self.semantics.model;
        let mut edges = self.semantics.locations(&run.state).flat_map(|location| &model.locations[location].leaving);
        let is_open = |most| edges.any(|&edge| wanted.open_valuations(model, edge) > most);
        !run.store.is_empty() || self.max_enumerated.is_some_and(is_open)
    }

    /// The wanted steps by symbolic animation. `None` if they are to be enumerated instead, which is also tried when
    /// the solver reaches a limit.
    fn branches_if_wide(&mut self, run: &Run, wanted: StepQuery) -> Result<Option<Vec<Branch>>> {
        if !self.is_wide(run, wanted) {
            return Ok(None);
        }
        match self.branches(run, wanted) {
            Err(error) if error.is_limit() && run.store.is_empty() && self.steps(run, wanted).is_ok() => Ok(None),
            branches => branches.map(Some),
        }
    }

    /// The steps that the system can take from `state` of its own accord, in a model where the clocks split no step.
    pub fn own_steps(&mut self, state: &State) -> Result<Arc<[Step]>> {
        if let Some(steps) = self.own_steps.get(state) {
            return Ok(steps.clone());
        }
        let steps = self.compute_steps(state, &Zone::default(), StepQuery::SILENT_STEP)?;

        self.cached_steps += 1 + steps.len();
        if self.cached_steps > MAX_CACHED_STEPS {
            self.own_steps.clear();
            self.cached_steps = 0;
        }
        self.own_steps.insert(state.clone(), steps.clone());
        Ok(steps)
    }

    /// The steps with the wanted input and edges, whatever outputs they have.
    fn steps(&mut self, run: &Run, wanted: StepQuery) -> Result<Arc<[Step]>> {
        if wanted.is_any_own_step() && !self.semantics.has_variants {
            return self.own_steps(&run.state);
        }
        self.compute_steps(&run.state, &run.zone, wanted)
    }

    fn compute_steps(&mut self, state: &State, zone: &Zone, wanted: StepQuery) -> Result<Arc<[Step]>> {
        let model = &*self.semantics.model;
        let fits = |choice: &[Part]| wanted.fits_input(model, choice) && wanted.fits_pins(choice);
        let pattern = |id: EdgeId, edge: &Edge| wanted.pattern(id, edge);
        let pinned = wanted.pins.map(|pins| pins.iter().map(|pin| pin.edge));
        let input = wanted.input().map(|(action, _)| action);
        let among =
            pinned.map(Vec::from_iter).or_else(|| self.semantics.edges_taking(state, input)).map(Vec::into_iter);
        Ok(self.zone_graph.ask(state, zone, |stepper, from| stepper.all_matching(from, among, pattern, fits))?.into())
    }

    /// No run if the clocks do not allow the step, and several if rules about time tell some of its times apart.
    fn enter(&mut self, run: &Run, step: &Step) -> Result<SmallVec<[Run; 1]>> {
        let Some(arrived) = self.zone_graph.cross(&run.state, &run.zone, step)? else { return Ok(SmallVec::new()) };
        self.zone_graph.stepper.check_invariant(&step.target)?;
        let advanced = self.follower.advance_untimed(&run.tokens, &run.state, step)?;
        let inside = Run {
            state: arrived.state,
            zone: arrived.zone,
            stamps: Stamps::default(),
            tokens: advanced.tokens,
            pending: PendingOutputs::new(step.messages.iter().rev().cloned()),
            promised: run.promising(advanced.items),
            names: run.names.clone(),
            store: SymbolicStore::default(),
            precision: run.precision,
            approximation: run.approximation,
        };
        Ok(if self.observer.is_timed() { self.with_timed_rules(run, step, inside)?.into() } else { smallvec![inside] })
    }

    fn branches(&mut self, run: &Run, wanted: StepQuery) -> Result<Vec<Branch>> {
        let Some(step_filter) = wanted.step_filter(&self.semantics.model) else { return Ok(Vec::new()) };
        let animator = self.animator.get_or_insert_with(|| Animator::new(self.semantics, self.observer));
        let epoch = animator.free_epoch(&run.store);
        self.zone_graph.ask(&run.state, &run.zone, |_, source| {
            animator.branches(&Origin { source, store: &run.store, tokens: &run.tokens }, &step_filter, epoch)
        })
    }

    /// One run for each variant that the clocks allow. In `pending`, an argument that is still open has its type's default,
    /// and the store has its term.
    fn enter_branch(&mut self, run: &Run, branch: Branch) -> Result<Vec<Run>> {
        let program = self.semantics.model.program();
        let terms = &self.animator.as_ref().expect("it has made the branch").terms;
        let mut values = branch.parts.iter().flat_map(|(_, values)| values);
        let is_known = run.store.cells.is_empty() && values.all(|&value| terms.as_constant(value).is_some());
        let mut pending = Vec::new();
        let mut store = SymbolicStore { pending: Vec::new(), ..branch.store };
        for (action, values) in branch.messages.into_iter().rev() {
            let typed = values.iter().zip(program.types_of(&program.actions[action].parameters));
            let arguments = typed.map(|(&value, ty)| terms.as_constant(value).unwrap_or(ty.default_value())).collect();
            pending.push(Message { action, arguments });
            store.pending.push(values);
        }
        let pending = PendingOutputs::new(pending.into_iter());
        let (state, tokens, promised) = (branch.state, branch.tokens, run.promising(branch.items.into()));
        let inside = Run { state, tokens, pending, promised, store, ..run.clone() };

        let mut entered = Vec::new();
        for variant in &branch.variants {
            let Some(arrived) = self.zone_graph.cross(&run.state, &run.zone, variant)? else { continue };
            let mut inside = Run { zone: arrived.zone, ..inside.clone() };
            if !self.observer.is_timed() {
                entered.push(inside);
            } else if is_known || !self.observer.timed_rules_read_data() {
                entered.extend(self.with_timed_rules(run, variant, inside)?);
            } else {
                // The variant has only one of the values that the step may have had, so it cannot speak for the others.
                (inside.stamps.instances, inside.stamps.has_lost_tokens) = (Vec::new(), true);
                inside.stamps.drop_rows(&mut inside.zone);
                entered.push(inside);
            }
        }
        Ok(entered)
    }
}

/// `run` after any delay. If stopwatches keep that from being one zone, it is approximated from both sides.
fn delayed(mut run: Run, context: &ClockContext) -> SmallVec<[Run; 1]> {
    if context.passes_time_exactly(&run.zone) {
        context.pass_time(&mut run.zone);
        return smallvec![run];
    }
    let mut later = SmallVec::new();
    if let Some(mut fewer) = run.clone().approximated(Precision::Fewer, Approximation::Stopwatch) {
        context.pass_time_in_part(&mut fewer.zone);
        later.push(fewer);
    }
    if let Some(mut more) = run.approximated(Precision::More, Approximation::Stopwatch) {
        context.pass_time(&mut more.zone);
        later.push(more);
    }
    later
}
