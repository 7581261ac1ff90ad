//! A step that is being put together, with the clock values that it still allows.

use super::{Enabled, Joined};
use crate::semantics::clocks::values::ClockValues;
use crate::semantics::clocks::{Bound, Constraint, Constraints};

pub struct Partial<'z> {
    pub joined: Joined,
    clocks: ClockValues<'z>,
}

impl<'z> Partial<'z> {
    /// `None` if none of `clocks` meets the step's guard.
    pub fn within(joined: Joined, clocks: &ClockValues<'z>) -> Option<Self> {
        Some(Partial { clocks: clocks.meeting(&joined.clock_guard)?, joined })
    }

    pub fn with(&self, receiver: &Enabled) -> Option<Self> {
        Some(Partial {
            clocks: self.clocks.meeting(&receiver.clock_guard)?,
            joined: self.joined.clone().with(receiver),
        })
    }

    /// The step, narrowed to where none of `guards` holds. That set is not convex, so it comes in convex pieces. Each
    /// piece's clock guard negates a constraint of every guard, so the piece is valid in any other zone too.
    pub fn avoiding<'g>(self, guards: &'g [&Constraints]) -> impl Iterator<Item = Self> + use<'z, 'g> {
        let is_unavoidable = guards.iter().any(|guard| guard.is_empty());
        let mut unfinished = Vec::from_iter((!is_unavoidable).then_some((self, 0)));
        std::iter::from_fn(move || {
            loop {
                let (partial, avoided) = unfinished.pop()?;
                let Some(guard) = guards.get(avoided) else { return Some(partial) };
                unfinished.extend(partial.failing(guard).into_iter().rev().map(|piece| (piece, avoided + 1)));
            }
        })
    }

    /// The pieces of the step in which `guard` does not hold.
    fn failing(mut self, guard: &[Constraint]) -> Vec<Self> {
        if let Some(failing) = guard.iter().find(|constraint| self.rules_out(constraint)) {
            if !self.joined.clock_guard.contains(&failing.negated()) {
                self.joined.clock_guard.push(failing.negated());
            }
            return vec![self];
        }
        (0..guard.len()).filter_map(|position| self.failing_first_at(guard, position)).collect()
    }

    fn failing_first_at(&self, guard: &[Constraint], position: usize) -> Option<Self> {
        let added = [&guard[..position], &[guard[position].negated()]].concat();
        if self.rules_out(&added[position]) {
            return None;
        }
        let clocks = self.clocks.meeting(&added)?;
        let mut joined = self.joined.clone();
        joined.clock_guard.extend(added);
        Some(Partial { joined, clocks })
    }

    /// Whether `constraint` contradicts the clock values, or one constraint of the step's own guard.
    fn rules_out(&self, constraint: &Constraint) -> bool {
        let contradicts = |own: &Constraint| {
            (own.left, own.right) == (constraint.right, constraint.left)
                && own.bound.plus(constraint.bound) < Bound::ZERO
        };
        self.clocks.excludes(constraint) || self.joined.clock_guard.iter().any(contradicts)
    }
}
