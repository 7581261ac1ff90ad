//! Runs paths on the concrete model. Nothing that the solver finds counts until it has been through here.

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::criteria::Observer;
use crate::criteria::follower::Follower;
use crate::criteria::product::Observed;
pub use crate::criteria::product::Position;
use crate::criteria::tokens::ItemId;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::step::{Choice, Step};
use crate::semantics::stepper::Stepper;
use crate::semantics::transition_system::TransitionSystem;
use crate::semantics::zone_graph::ZoneState;
use crate::semantics::{Semantics, story};

pub type Path = Vec<Choice>;

pub struct Replay {
    /// The position before each step, and the one after the last.
    pub positions: Vec<Position>,
    pub steps: Vec<Step>,
    pub end: Position<ZoneState>,
    /// The covered items in order, each with the number of steps after which it is covered.
    pub items: Vec<(ItemId, usize)>,
}

impl Replay {
    pub fn covers(&self, wanted: ItemId) -> bool {
        self.items.iter().any(|&(item, _)| item == wanted)
    }
}

pub struct Replayer<'a> {
    pub semantics: &'a Semantics,
    pub product: Observed<'a>,
    /// Where paths begin.
    pub start: Position,
    first_zone: Zone,
}

impl<'a> Replayer<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Result<Self> {
        let mut product = Observed::model(semantics, observer);
        let Position { state: ZoneState { state, zone }, tokens } = product.initial()?;
        Ok(Replayer { semantics, product, start: Position { state, tokens }, first_zone: zone })
    }

    /// Makes paths begin at `start` instead of the initial state. Only for a model without clocks.
    pub fn start_at(&mut self, start: Position) {
        self.start = start;
    }

    pub fn stepper(&mut self) -> &mut Stepper<'a> {
        &mut self.product.system.stepper
    }

    pub fn follower(&mut self) -> &mut Follower<'a> {
        &mut self.product.follower
    }

    /// `None` if the model does not allow the path, or a limit leaves that open. A model error comes with its trace.
    pub fn replay(&mut self, path: &[Choice]) -> Result<Option<Replay>> {
        let state = ZoneState { state: self.start.state.clone(), zone: self.first_zone.clone() };
        let end = Position { state, tokens: self.start.tokens.clone() };
        let mut replay = Replay { positions: vec![self.start.clone()], steps: Vec::new(), end, items: Vec::new() };
        let outcome = self.extend(&mut replay, path);
        // An error too counts only if the steps up to it have real times.
        let is_refused = outcome.as_ref().map_or_else(Error::is_limit, |is_allowed| !is_allowed);
        if is_refused || !self.product.system.is_real(&replay.steps)? {
            return Ok(None);
        }
        outcome.map(|_| Some(replay))
    }

    /// Tells whether the zones allow the rest of `path`. If a step fails, it is the last of the replay's.
    fn extend(&mut self, replay: &mut Replay, path: &[Choice]) -> Result<bool> {
        for (done, choice) in path.iter().enumerate().skip(replay.steps.len()) {
            let traced = |error, steps: usize| story::with_trace(error, self.semantics, "a trace", &path[..steps]);
            let step = self.product.system.step_of(&replay.end.state, choice).map_err(|error| traced(error, done))?;
            let Some(step) = step else { return Ok(false) };
            replay.steps.push(step);
            let step = &replay.steps[done];

            let arrived = self.product.system.after(&replay.end.state, step).map_err(|error| traced(error, done))?;
            let Some(arrived) = arrived else { return Ok(false) };
            self.product.system.stepper.check_invariant(&step.target).map_err(|error| traced(error, done + 1))?;

            let items;
            (items, replay.end) = self.product.advance(&replay.end, step, arrived)?;
            replay.items.extend(items.into_iter().map(|item| (item, done + 1)));
            replay.positions.push(Position { state: step.target.clone(), tokens: replay.end.tokens.clone() });
        }
        Ok(true)
    }

    /// The first steps of a path that the model is known to allow: as many as there is time for.
    pub fn steps_within(&mut self, path: &[Choice], budget: &Budget) -> Result<Vec<Step>> {
        let mut replay = self.follow(&[])?;
        while replay.steps.len() < path.len() && budget.cut(0).is_none() {
            let longer = &path[..=replay.steps.len()];
            if !self.extend(&mut replay, longer)? {
                return Err(no_path());
            }
        }
        Ok(replay.steps)
    }

    /// Where the path ends; `None` if the model does not allow it.
    pub fn end_of(&mut self, path: &[Choice]) -> Result<Option<Position>> {
        Ok(self.replay(path)?.and_then(|mut replay| replay.positions.pop()))
    }

    /// Like `replay`, for a path that the model is known to allow.
    pub fn follow(&mut self, path: &[Choice]) -> Result<Replay> {
        self.replay(path)?.ok_or_else(no_path)
    }
}

fn no_path() -> Error {
    Error::internal("a test is no path of the model")
}
