//! Runs paths on the concrete model. Nothing that the solver finds counts until it has been through here.

use crate::base::error::{Error, Result};
use crate::observer::Observer;
use crate::observer::follower::Follower;
use crate::observer::tokens::{ItemId, TokenSet};
use crate::semantics::clocks::stay::Purpose;
use crate::semantics::layout::State;
use crate::semantics::step::{Choice, Step};
use crate::semantics::walker::{Situation, Walker};
use crate::semantics::{Semantics, story};

pub type Path = Vec<Choice>;

/// A reachable state with the observer's tokens there.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Position {
    pub state: State,
    pub tokens: TokenSet,
}

pub struct Replay {
    /// One more than the steps.
    pub positions: Vec<Position>,
    pub steps: Vec<Step>,
    pub end: Situation,
    /// Each with the number of steps after which it is covered, in that order.
    pub items: Vec<(ItemId, usize)>,
}

pub struct Replayer<'a> {
    pub semantics: &'a Semantics,
    pub walker: Walker<'a>,
    pub follower: Follower<'a>,
    pub start: Position,
    pub first: Situation,
}

impl<'a> Replayer<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Result<Self> {
        let mut follower = Follower::new(observer, semantics);
        let start = Position { state: semantics.initial_state(), tokens: follower.begin()?.tokens };
        let mut walker = Walker::new(semantics, Purpose::Reaching);
        Ok(Replayer { semantics, first: walker.first()?, walker, follower, start })
    }

    /// `None` if the model does not allow the path. A model error comes with its trace.
    pub fn replay(&mut self, path: &[Choice]) -> Result<Option<Replay>> {
        let mut replay = Replay {
            positions: vec![self.start.clone()],
            steps: Vec::new(),
            end: self.first.clone(),
            items: Vec::new(),
        };
        for (done, choice) in path.iter().enumerate() {
            let traced = |error, steps: usize| story::with_trace(error, self.semantics, "a trace", &path[..steps]);
            let Position { state, tokens } = &replay.positions[done];
            let Some((step, arrived)) = self.walker.take(&replay.end, choice).map_err(|error| traced(error, done))?
            else {
                return Ok(None);
            };
            self.walker.stepper.check_invariant(&step.target).map_err(|error| traced(error, done + 1))?;
            let advanced = self.follower.advance(tokens, state, &step)?;
            replay.items.extend(advanced.items.iter().map(|&item| (item, done + 1)));
            replay.positions.push(Position { state: step.target.clone(), tokens: advanced.tokens });
            replay.steps.push(step);
            replay.end = arrived;
        }
        Ok(self.walker.is_real(&replay.steps)?.then_some(replay))
    }

    /// For a path that the model is known to allow.
    pub fn follow(&mut self, path: &[Choice]) -> Result<Replay> {
        self.replay(path)?.ok_or_else(|| Error::new("internal error: a test is no path of the model"))
    }

    /// Drops steps and makes values simple, for as long as the path's replay `serves`.
    pub fn simplify(&mut self, mut path: Path, serves: impl Fn(Result<Option<Replay>>) -> bool) -> Path {
        /// Trying every change costs the square of the length.
        const LONGEST: usize = 200;
        if path.len() > LONGEST {
            return path;
        }
        for length in [1, 2, 3, 1] {
            for start in (0..path.len()).rev() {
                let shorter = path.get(start + length..).map(|rest| [&path[..start], rest].concat());
                path = shorter.filter(|shorter| serves(self.replay(shorter))).unwrap_or(path);
            }
        }
        let model = &*self.semantics.model;
        let mut values: Vec<i64> = path.iter().flatten().flat_map(|part| part.values.iter().copied()).collect();
        values.sort_unstable();
        values.dedup();
        // Values that must be equal, like a PIN that is set and then entered, can only change together.
        for value in values.into_iter().filter(|value| value.unsigned_abs() > 9) {
            let replaced = |simple: i64| {
                let mut changed = path.clone();
                for part in changed.iter_mut().flatten() {
                    let typed = part.values.iter_mut().zip(model.bound_types(part.edge));
                    typed.filter(|(own, ty)| **own == value && ty.contains(simple)).for_each(|(own, _)| *own = simple);
                }
                changed
            };
            let candidates = [0, 1, 2, 3, -1, 10, 100, 1000]
                .into_iter()
                .filter(|simple: &i64| simple.unsigned_abs() < value.unsigned_abs());
            path = candidates
                .map(replaced)
                .find(|changed| *changed != path && serves(self.replay(changed)))
                .unwrap_or(path);
        }
        for step in 0..path.len() {
            for (part, position) in (0..path[step].len())
                .flat_map(|part| (0..path[step][part].values.len()).map(move |at| (part, at)))
                .collect::<Vec<_>>()
            {
                let simple = model.bound_types(path[step][part].edge)[position].default_value();
                let own = std::mem::replace(&mut path[step][part].values[position], simple);
                if own != simple && !serves(self.replay(&path)) {
                    path[step][part].values[position] = own;
                }
            }
        }
        path
    }
}
