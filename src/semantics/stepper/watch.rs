//! Lets a budget end the work on one state, whose steps alone may take minutes and gigabytes.
//!
//! The stepper gives up by returning an error. A caller that has set a budget asks `cut` to tell that from a model
//! error.

use super::Stepper;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, ErrorKind, Result};

/// Work is counted in loop iterations. The budget is checked after this many, which take about a millisecond.
const WORK_PER_CHECK: usize = 1 << 16;
/// The work that a guard or a step counts as, besides its loops.
const WORK_PER_TRY: usize = 64;
/// The steps of one state are copied on their way to where they are kept, so they may take only a part of the memory.
const COPIES: usize = 4;

pub(super) struct Watch {
    budget: Budget,
    cut: Option<Cut>,
}

impl Stepper<'_> {
    /// Makes the stepper fail once `budget` is spent.
    pub fn watch(&mut self, budget: &Budget) {
        self.watch = Some(Watch { budget: budget.clone(), cut: None });
    }

    /// Removes the budget, and gives the limit at which the stepper has given up, if it has.
    pub fn unwatch(&mut self) -> Option<Cut> {
        self.watch.take()?.cut
    }

    /// The limit at which the stepper has given up, if it has.
    pub fn cut(&self) -> Option<Cut> {
        self.watch.as_ref()?.cut
    }

    /// Counts one guard or step, which has added `words` to the `held` words of its state's steps.
    #[inline]
    pub fn check_budget(&mut self, words: usize, held: usize) -> Result<()> {
        self.machine.work += WORK_PER_TRY + words;
        if self.machine.work < WORK_PER_CHECK { Ok(()) } else { self.check_budget_now(held) }
    }

    /// Fails if the time is up, or if the steps of one state may not take `held` words.
    #[cold]
    pub fn check_budget_now(&mut self, held: usize) -> Result<()> {
        self.machine.work = 0;
        let Some(watch) = &mut self.watch else { return Ok(()) };
        watch.cut = watch.cut.or_else(|| watch.budget.cut(held.saturating_mul(COPIES * size_of::<u64>())));
        watch.cut.map_or(Ok(()), |cut| Err(Error::limit(cut.to_string())))
    }

    /// Turns `error`, on a question that is too hard to answer, into a limit that cuts the search.
    #[cold]
    pub(super) fn give_up(&mut self, error: Error) -> Error {
        if let Some(watch) = &mut self.watch {
            watch.cut = watch.cut.or(Some(Cut::EffortLimit));
        }
        error.with_kind(ErrorKind::Limit)
    }
}

pub const fn words_of<T>() -> usize {
    size_of::<T>() / size_of::<u64>()
}
