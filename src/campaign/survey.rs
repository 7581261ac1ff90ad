//! Settles which items are feasible.

use super::Campaign;
use super::result::Proof;
use crate::base::error::Result;
use crate::base::stop::{Allowance, Cut};
use crate::observer::tokens::ItemId;
use crate::search::{self, Ending, Exploration};
use crate::semantics::step::Choice;
use crate::suite::greedy::Guide;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feasibility {
    Feasible,
    Infeasible(Proof),
    Unknown,
}

pub struct Survey<'a> {
    campaign: &'a Campaign,
    pub exploration: Exploration<'a>,
    pub cut: Option<Cut>,
}

impl Campaign {
    /// The `settled` items are left out: the caller knows about them.
    pub fn survey(&self, allowance: &Allowance, settled: &[ItemId]) -> Result<Survey<'_>> {
        let dead = (0..self.observer.items.count()).map(ItemId::from).filter(|&item| self.needs_dead_edge(item));
        let settled: Vec<ItemId> = settled.iter().copied().chain(dead).collect();
        let exploration = search::explore(&self.semantics, &self.observer, &self.search_settings(allowance, &settled))?;
        let cut = if let Ending::Cut(cut) = exploration.ending { Some(cut) } else { None };
        Ok(Survey { campaign: self, exploration, cut })
    }

    fn needs_dead_edge(&self, item: ItemId) -> bool {
        self.observer.needed_edge(item).is_some_and(|edge| self.model().dead_edges.contains(&edge))
    }
}

impl Survey<'_> {
    pub fn feasibility(&self, item: ItemId) -> Feasibility {
        match self.exploration.depth(item) {
            Some(_) => Feasibility::Feasible,
            None if self.exploration.is_exhaustive() => Feasibility::Infeasible(Proof::Search),
            None if self.campaign.needs_dead_edge(item) => Feasibility::Infeasible(Proof::Abstraction),
            None => Feasibility::Unknown,
        }
    }

    /// For each criterion, how many items are not proved infeasible.
    pub fn denominators(&self) -> Vec<usize> {
        let observer = &self.campaign.observer;
        let mut counts = vec![0; observer.criteria.len()];
        for item in (0..observer.items.count()).map(ItemId::from) {
            let criterion = observer.spots[observer.items.token(item.0).spot].criterion;
            counts[criterion] += usize::from(!matches!(self.feasibility(item), Feasibility::Infeasible(_)));
        }
        counts
    }

    /// In the order of their numbers.
    pub fn feasible_items(&self) -> Vec<ItemId> {
        let mut items: Vec<ItemId> = self.exploration.found_items().collect();
        items.sort_unstable();
        items
    }

    /// No test that covers all of `items` has fewer steps that cost anything.
    pub fn least_depth(&self, items: &[ItemId]) -> u64 {
        let counts_costs =
            self.campaign.model().edges.iter().all(|edge| !edge.hidden) && !self.exploration.was_sampled();
        let depths = items.iter().filter_map(|&item| self.exploration.depth(item));
        depths.max().filter(|_| counts_costs).map_or(0, u64::from)
    }

    pub fn guide(&self) -> impl Guide {
        Witnesses { survey: self, retrace: self.exploration.witnesses() }
    }
}

struct Witnesses<'s, 'a, R> {
    survey: &'s Survey<'a>,
    retrace: R,
}

impl<R: FnMut(ItemId) -> Result<Vec<Choice>>> Guide for Witnesses<'_, '_, R> {
    fn depth(&self, item: ItemId) -> u32 {
        self.survey.exploration.depth(item).unwrap_or_default()
    }

    fn path(&mut self, item: ItemId) -> Result<Vec<Choice>> {
        (self.retrace)(item)
    }
}
