//! The items of a test's calls. All orders are followed while that takes little work, and then only one.

use super::log::{Log, PortId};
use super::moves::{Aim, Context};
use super::prefix::Prefix;
use super::search::Search;
use crate::base::error::Result;
use crate::base::limits;
use crate::conform::monitor::runs::{self, Items, Runs};

/// The work that all orders may take in the first stages of a test, so that a short one has exact coverage.
const WORK_OF_A_SHORT_TEST: u64 = 20_000_000;
const STAGES_OF_A_SHORT_TEST: usize = 16;
/// The work that each later stage adds to the allowance, and the most that can be saved up for each stage so far.
const WORK_PER_STAGE: u64 = 5_000;
const MAX_SAVED_WORK: u64 = 2_000_000;

pub struct ItemSearch {
    pub search: Search,
    allowance: u64,
    /// The stages before this one have added to the allowance.
    paid: usize,
    /// Whether even one order was too much work.
    has_given_up: bool,
    /// The items that all orders have covered, and that have not been handed over.
    pub certain: Items,
}

impl ItemSearch {
    pub fn new(starts: Vec<Prefix>) -> Self {
        let search = Search::new(Aim::AllItems, starts);
        ItemSearch { search, allowance: WORK_OF_A_SHORT_TEST, paid: 0, has_given_up: false, certain: Items::new() }
    }

    pub fn is_exact(&self) -> bool {
        self.search.mover.aim == Aim::AllItems && !self.search.mover.is_incomplete
    }

    pub fn follow_one_order(&mut self) {
        (self.search.mover.aim, self.search.mover.is_incomplete) = (Aim::SomeItems, true);
    }

    /// The search, unless it no longer reads the log.
    pub fn live_search(&self) -> Option<&Search> {
        (!self.has_given_up).then_some(&self.search)
    }

    pub fn expect_event(&mut self, log: &Log, port: PortId) {
        if !self.has_given_up {
            self.search.expect_event(log, port);
        }
    }

    /// Follows the stages that later events cannot change, or all if it is the `last` time.
    pub fn follow(&mut self, cx: &mut Context, is_last: bool) -> Result<()> {
        if self.has_given_up {
            return Ok(());
        }
        let followed = self.follow_all_orders(cx, is_last).and_then(|()| self.follow_some_order(cx, is_last));
        self.give_up_at_limit(followed)
    }

    /// Follows all orders of a closed log, if the allowance is enough.
    pub fn follow_to_the_end_if_exact(&mut self, cx: &mut Context) -> Result<()> {
        if self.is_exact() {
            self.search.expect_no_events();
        }
        let followed = self.follow_all_orders(cx, true);
        self.give_up_at_limit(followed)
    }

    fn give_up_at_limit(&mut self, followed: Result<()>) -> Result<()> {
        match followed {
            Err(error) if error.is_limit() => {
                self.follow_one_order();
                self.has_given_up = true;
                Ok(())
            }
            other => other,
        }
    }

    fn pay_until(&mut self, stage: usize) {
        if stage > self.paid.max(STAGES_OF_A_SHORT_TEST) {
            let saved = self.allowance.min(MAX_SAVED_WORK).min(WORK_PER_STAGE * self.paid as u64);
            self.allowance = saved + WORK_PER_STAGE * (stage - self.paid) as u64;
        }
        self.paid = self.paid.max(stage);
    }

    fn follow_all_orders(&mut self, cx: &mut Context, is_last: bool) -> Result<()> {
        while self.is_exact() && self.search.first_stage() < cx.log.end() {
            let next = self.search.first_stage() + 1;
            let may_wait = !is_last && cx.log.end() - next < limits::STAGES_OF_CALLS;
            if may_wait && self.search.is_provisional() {
                return Ok(());
            }
            self.pay_until(next);
            if !self.search.sweep(cx, next, &mut self.allowance)? || self.search.entries(next).is_empty() {
                self.follow_one_order();
            } else if !(may_wait && self.search.is_provisional()) {
                self.search.forget_oldest();
                self.note_certain();
            }
        }
        if !self.is_exact() {
            self.follow_one_order();
        }
        Ok(())
    }

    fn note_certain(&mut self) {
        let Search { mover, .. } = &self.search;
        if mover.is_incomplete || mover.is_irregular {
            return;
        }
        let entries = self.search.entries(self.search.first_stage());
        let mut certain = runs::common_items(entries.iter().map(|entry| &entry.gains));
        certain.retain(|item| self.search.mover.certain.insert(*item));
        self.certain.extend(certain);
    }

    /// This is done in batches, as the answers that are known by then save work.
    fn follow_some_order(&mut self, cx: &mut Context, is_last: bool) -> Result<()> {
        let is_due = is_last || cx.log.end() - self.search.first_stage() >= 2 * limits::STAGES_OF_CALLS;
        if self.is_exact() || !is_due {
            return Ok(());
        }
        self.pay_until(cx.log.end());
        self.has_given_up = !self.search.explain(cx, &mut self.allowance)?;
        while !self.has_given_up && cx.log.end() - self.search.first_stage() > limits::STAGES_OF_CALLS {
            self.search.forget_oldest();
        }
        Ok(())
    }

    /// The items of the orders that have come farthest.
    pub fn possible(&self) -> Items {
        runs_of(self.search.entries(self.search.last_stage())).possible().collect()
    }
}

pub fn runs_of(prefixes: &[Prefix]) -> Runs {
    let mut runs = Runs::default();
    for prefix in prefixes {
        runs.add(prefix.node.run.clone(), prefix.gains.clone());
    }
    runs
}
