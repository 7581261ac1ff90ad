//! The steps that one run can take next: by the stepper, or by symbolic animation where values are wide and unknown.

use std::rc::Rc;

use super::follow::{Followed, Halt};
use super::runs::Run;
use crate::animation::{Animator, Branch, Store, Wish};
use crate::base::Map;
use crate::base::error::Result;
use crate::lang::program::ActionId;
use crate::model::{Edge, EdgeId};
use crate::observer::Observer;
use crate::observer::follower::Follower;
use crate::semantics::Semantics;
use crate::semantics::clocks::stay::Purpose;
use crate::semantics::layout::State;
use crate::semantics::step::{self, Message, Part, Step};
use crate::semantics::stepper::Trial;
use crate::semantics::walker::Walker;
use crate::trace::observation::{Pin, Seen};

/// More valuations than this of what a trace leaves open are not tried one by one.
pub const WIDE: u64 = 256;

/// What a step is to show first.
#[derive(Clone, Copy)]
pub enum Opening<'o> {
    Nothing,
    /// With its arguments, as far as they are known.
    Input(ActionId, &'o [Option<i64>]),
    Output(ActionId),
    AnyOutput,
}

impl<'o> Opening<'o> {
    fn input(self) -> Option<(ActionId, &'o [Option<i64>])> {
        if let Opening::Input(action, values) = self { Some((action, values)) } else { None }
    }

    fn fits(self, first: Option<ActionId>) -> bool {
        match self {
            Opening::Nothing => first.is_none(),
            Opening::Input(action, _) | Opening::Output(action) => first == Some(action),
            Opening::AnyOutput => first.is_some(),
        }
    }
}

pub struct Mover<'a> {
    semantics: &'a Semantics,
    observer: &'a Observer,
    pub walker: Walker<'a>,
    pub follower: Follower<'a>,
    /// The steps that need no input, by state.
    own_steps: Map<State, Rc<[Step]>>,
    remembered_steps: usize,
    animator: Option<Animator<'a>>,
    has_wide_edges: bool,
}

impl<'a> Mover<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        let (walker, follower) = (Walker::new(semantics, Purpose::Judging), Follower::new(observer, semantics));
        let has_wide_edges = semantics.sampled_edges().next().is_some() && !semantics.model.is_timed();
        Mover {
            semantics,
            observer,
            walker,
            follower,
            own_steps: Map::default(),
            remembered_steps: 0,
            animator: None,
            has_wide_edges,
        }
    }

    pub fn animator(&mut self) -> &mut Animator<'a> {
        self.animator.get_or_insert_with(|| Animator::new(self.semantics, self.observer))
    }

    /// The runs just inside each step from `run` that has this opening: they owe all of its messages.
    pub fn moves(&mut self, run: &Run, opening: Opening, pins: Option<&[Pin]>) -> Followed<Vec<Run>> {
        if self.is_symbolic(run, opening, pins) {
            let branches = self.branches(run, opening.input(), pins)?;
            let fitting =
                branches.into_iter().filter(|branch| opening.fits(branch.messages.first().map(|(action, _)| *action)));
            return Ok(fitting.map(|branch| self.enter_branch(run, branch)).collect());
        }
        let steps = self.steps(&run.state, opening, pins)?;
        let fitting = steps
            .iter()
            .filter(|step| step.fault.is_some() || opening.fits(step.messages.first().map(|message| message.action)));
        Ok(fitting.filter_map(|step| self.enter(run, step).transpose()).collect::<Result<_>>()?)
    }

    /// Like `moves`, with the steps themselves. Wide values that are left open are only sampled.
    pub fn concrete_moves(&mut self, run: &Run, opening: Opening, pins: Option<&[Pin]>) -> Result<Vec<(Step, Run)>> {
        let steps = if self.is_symbolic(run, opening, pins) {
            self.walker.stepper.steps(&run.state)?.into()
        } else {
            self.steps(&run.state, opening, pins)?
        };
        let is_pinned_so = |step: &Step| {
            pins.is_none_or(|pins| step.choice.iter().map(|part| part.edge).eq(pins.iter().map(|pin| pin.edge)))
        };
        let fitting = steps
            .iter()
            .filter(|step| opening.fits(step.messages.first().map(|message| message.action)) && is_pinned_so(step));
        fitting.filter_map(|step| self.enter(run, step).map(|next| Some((step.clone(), next?))).transpose()).collect()
    }

    /// `run`, narrowed to where it has no step but on an input; `None` if it always has one.
    pub fn waiting(&mut self, run: &Run) -> Followed<Option<Run>> {
        if self.semantics.model.is_timed() {
            // An output that nothing forces may be put off for ever.
            let is_stuck = |mover: &mut Self| {
                Ok::<_, Halt>(
                    mover.moves(run, Opening::Nothing, None)?.is_empty()
                        && mover.moves(run, Opening::AnyOutput, None)?.is_empty(),
                )
            };
            return Ok((self.walker.known_stay(&run.state)?.is_endless() || is_stuck(self)?).then(|| run.clone()));
        } else if !self.is_symbolic(run, Opening::Nothing, None) {
            return Ok(self.own_steps(&run.state)?.is_empty().then(|| run.clone()));
        }
        let (branches, mut narrowed) = (self.branches(run, None, None)?, run.clone());
        Ok(self.animator().exclude(&mut narrowed.store, &branches)?.then_some(narrowed))
    }

    fn is_symbolic(&self, run: &Run, opening: Opening, pins: Option<&[Pin]>) -> bool {
        let model = &*self.semantics.model;
        let is_wide = |&edge: &EdgeId| match trial(edge, &model.edges[edge], opening.input(), pins) {
            Trial::Pattern(pattern) => {
                let open = model.bound_types(edge).into_iter().zip(pattern).filter(|(_, known)| known.is_none());
                open.fold(1_u64, |count, (ty, _)| count.saturating_mul(ty.count())) > WIDE
            }
            _ => false,
        };
        let mut edges = self.semantics.locations(&run.state).flat_map(|location| &model.locations[location].leaving);
        !run.store.is_empty() || (self.has_wide_edges && edges.any(is_wide))
    }

    /// `None` if the clocks do not allow the step.
    fn enter(&mut self, run: &Run, step: &Step) -> Result<Option<Run>> {
        let Some(arrived) = self.walker.cross(&run.state, &run.zone, step)? else { return Ok(None) };
        self.walker.stepper.check_invariant(&step.target)?;
        let advanced = self.follower.advance(&run.tokens, &run.state, step)?;
        let owed = step.messages.iter().rev().cloned().collect();
        let (names, store) = (run.names.clone(), Store::default());
        Ok(Some(Run {
            state: arrived.state,
            zone: arrived.zone,
            tokens: advanced.tokens,
            owed,
            promised: advanced.items,
            names,
            store,
        }))
    }

    /// The steps that the system can take from `state` of its own accord.
    pub fn own_steps(&mut self, state: &State) -> Result<Rc<[Step]>> {
        const MOST_REMEMBERED: usize = 20_000;
        if let Some(steps) = self.own_steps.get(state) {
            return Ok(steps.clone());
        }
        let model = &*self.semantics.model;
        let steps: Rc<[Step]> = self
            .walker
            .stepper
            .steps_where(state, |id, edge| trial(id, edge, None, None), |choice| !step::has_input(model, choice))?
            .into();
        self.remembered_steps += 1 + steps.len();
        if self.remembered_steps > MOST_REMEMBERED {
            self.own_steps.clear();
            self.remembered_steps = 0;
        }
        self.own_steps.insert(state.clone(), steps.clone());
        Ok(steps)
    }

    /// The steps with the opening's input, or with none, and if there are pins with just those edges.
    fn steps(&mut self, state: &State, opening: Opening, pins: Option<&[Pin]>) -> Result<Rc<[Step]>> {
        let (model, input) = (&*self.semantics.model, opening.input());
        if input.is_none() && pins.is_none() {
            return self.own_steps(state);
        }
        let is_wanted = |choice: &[Part]| {
            let has_the_input = match (step::input(model, choice), input) {
                (Some(ours), Some((action, known))) => {
                    ours.action == action
                        && ours
                            .arguments
                            .iter()
                            .zip(known)
                            .all(|(value, known)| known.is_none_or(|known| known == *value))
                }
                (ours, theirs) => ours.is_none() && theirs.is_none(),
            };
            has_the_input
                && pins.is_none_or(|pins| choice.iter().map(|part| part.edge).eq(pins.iter().map(|pin| pin.edge)))
        };
        Ok(self.walker.stepper.steps_where(state, |id, edge| trial(id, edge, input, pins), is_wanted)?.into())
    }

    fn branches(
        &mut self,
        run: &Run,
        input: Option<(ActionId, &[Option<i64>])>,
        pins: Option<&[Pin]>,
    ) -> Followed<Vec<Branch>> {
        let model = &*self.semantics.model;
        let mut wish = Wish {
            input: Some(input.map(|(action, _)| action)),
            edges: pins.map(|pins| pins.iter().map(|pin| pin.edge).collect()),
            values: Vec::new(),
        };
        if let Some((action, known)) = input {
            wish.values.extend(
                model.program().actions[action]
                    .parameters
                    .iter()
                    .zip(known)
                    .filter_map(|(&cell, &value)| Some((cell, value?))),
            );
        }
        for (&cell, seen) in
            pins.into_iter().flatten().flat_map(|pin| model.edges[pin.edge].selects().iter().zip(&pin.selects))
        {
            match seen {
                Seen::Value(value) => wish.values.push((cell, *value)),
                Seen::Foreign => return Ok(Vec::new()),
                _ => {}
            }
        }
        let animator = self.animator();
        Ok(animator.branches(&run.state, &run.store, &run.tokens, &wish, animator.free_epoch(&run.store))?)
    }

    /// In `owed`, an argument that is still open has its type's default.
    fn enter_branch(&mut self, run: &Run, branch: Branch) -> Run {
        let (program, terms) = (self.semantics.model.program(), &self.animator().terms);
        let message = |(action, values): &(ActionId, Vec<_>)| {
            let typed = values.iter().zip(program.types_of(&program.actions[*action].parameters));
            Message {
                action: *action,
                arguments: typed.map(|(&value, ty)| terms.as_constant(value).unwrap_or(ty.default_value())).collect(),
            }
        };
        let owed = branch.messages.iter().rev().map(message).collect();
        let store =
            Store { owed: branch.messages.into_iter().rev().map(|(_, values)| values).collect(), ..branch.store };
        Run { state: branch.state, tokens: branch.tokens, owed, promised: branch.items.into(), store, ..run.clone() }
    }
}

impl From<crate::animation::TooHard> for Halt {
    fn from(_: crate::animation::TooHard) -> Self {
        Halt::TooManyRuns
    }
}

/// The values to try on an edge for a step with this input, or with none. A search may sample; a verdict may not.
fn trial(id: EdgeId, edge: &Edge, input: Option<(ActionId, &[Option<i64>])>, pins: Option<&[Pin]>) -> Trial {
    let pin = pins.and_then(|pins| pins.iter().find(|pin| pin.edge == id));
    let is_unasked = if edge.can_intrude { Trial::Offered } else { Trial::Skip };
    let mut pattern = match (edge.input, input) {
        _ if pins.is_some() && pin.is_none() => return is_unasked,
        // An edge that acts alone and has no input cannot be part of a step that has one.
        (None, Some(_)) if edge.sync.is_none() => return is_unasked,
        (None, _) => Vec::new(),
        (Some(own), Some((action, values))) if own == action => values.to_vec(),
        _ => return is_unasked,
    };
    for position in 0..edge.selects().len() {
        pattern.push(match pin.map(|pin| &pin.selects[position]) {
            Some(Seen::Value(value)) => Some(*value),
            Some(Seen::Foreign) => return Trial::Skip,
            _ => None,
        });
    }
    match pattern.iter().copied().collect() {
        Some(values) => Trial::Exactly(values),
        None => Trial::Pattern(pattern),
    }
}
