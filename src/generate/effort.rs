//! A limit on work that is counted, so that the same inputs give the same result. The budget can still cut it short.

use crate::base::budget::Budget;

pub struct Effort {
    /// The arcs that may still be looked at.
    pub left: u64,
    budget: Budget,
}

impl Effort {
    pub fn new(arcs: u64, budget: &Budget) -> Self {
        Effort { left: arcs, budget: budget.clone() }
    }

    /// For work so short that it is worth finishing even after the time limit.
    pub fn uninterrupted(arcs: u64) -> Self {
        Effort { left: arcs, budget: Budget::unlimited() }
    }

    /// Counts `arcs` more. Gives `None`, and leaves no effort, if the work must end.
    pub fn spend(&mut self, arcs: usize) -> Option<()> {
        let left = self.left.checked_sub(arcs as u64).filter(|_| self.budget.cut(0).is_none());
        self.left = left.unwrap_or(0);
        left.map(|_| ())
    }
}
