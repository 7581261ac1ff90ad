//! Settles which items are feasible: by the search first, and by the constraint engine where that is not enough.

use std::sync::OnceLock;

use super::handover::Enumeration;
use super::{Campaign, causes};
use crate::base::error::Result;
use crate::base::stop::{Budget, Cut};
use crate::base::{Map, OrderedSet, Set};
use crate::criteria::facts::Domain;
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::engines::search::{self, Bounds, Ending, Exploration, steering};
use crate::engines::symbolic::induction::Proof;
use crate::engines::symbolic::targets::{self, Findings};
use crate::generate::greedy::Guide;
use crate::model::EdgeId;
use crate::semantics::Semantics;
use crate::semantics::offers::Offer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feasibility {
    Feasible,
    Infeasible(Proof),
    Unknown,
}

pub struct Survey<'a> {
    campaign: &'a Campaign,
    semantics: &'a Semantics,
    pub exploration: Exploration<'a>,
    pub findings: Findings,
    pub cut: Option<Cut>,
    /// Worked out once an item turns out infeasible.
    causes: OnceLock<Map<EdgeId, String>>,
    /// Why the engines' proofs do not count, if the model may lack runs of the file that it was read from.
    narrowing: Option<String>,
}

impl Campaign {
    /// The `settled` items are left out: the caller knows about them.
    pub fn survey(&self, budget: &Budget, settled: &[ItemId]) -> Result<Survey<'_>> {
        self.survey_of(&self.semantics, budget, settled)
    }

    /// `semantics` is the campaign's own, or that after a preamble.
    pub(super) fn survey_of<'a>(
        &'a self,
        semantics: &'a Semantics,
        budget: &Budget,
        settled: &[ItemId],
    ) -> Result<Survey<'a>> {
        let mut exploration = search::begin(semantics, &self.observer, self.search_settings(budget), settled)?;
        exploration.settle(self.observer.foreseen_items().filter(|&item| self.needs_dead_edge(item)));
        exploration.run_within(Bounds { held: self.pause(), expected: self.states_before_steering() })?;
        let mut survey = Survey {
            campaign: self,
            semantics,
            exploration,
            findings: Findings::default(),
            cut: None,
            causes: OnceLock::new(),
            narrowing: self.model().narrowing(),
        };

        let is_at_pause = self.pause().is_some_and(|most| survey.exploration.states() > most);
        let wants_walks = survey.exploration.ending == Ending::Paused && !is_at_pause;
        let is_settled_by_walks = wants_walks && survey.steer(budget, settled)?;
        if !is_settled_by_walks && self.needs_solver(&survey.exploration) {
            survey.hand_over(budget, settled)?;
        }

        let lacks_items = self.observer.is_open() && !survey.exploration.is_exhaustive();
        let is_cut_short = lacks_items || !survey.unknown_items(settled, Survey::feasibility).is_empty();
        let limit = survey.cut.or(budget.cut(0)).unwrap_or(Cut::EffortLimit);
        survey.cut = survey.exploration.cut().or(is_cut_short.then_some(limit));
        Ok(survey)
    }

    /// Whether `item` stands for an extreme that was not found. That no run reaches its sum leaves the extreme unknown.
    fn is_unreached_bound(&self, item: ItemId) -> bool {
        let extremes = &self.semantics.behaviours.extremes;
        let is_bound = |(domain, position)| domain == Domain::Boundary && extremes[position as usize].is_bound;
        !extremes.is_empty() && self.observer.named_things(&self.observer.items.token(item.0)).any(is_bound)
    }

    fn needs_dead_edge(&self, item: ItemId) -> bool {
        self.observer.needed_edge(item).is_some_and(|edge| self.model().dead_edges.contains(&edge))
    }
}

impl Survey<'_> {
    /// Those that the engines have yet to settle.
    fn open_items(&self, settled: &[ItemId]) -> OrderedSet<ItemId> {
        self.unknown_items(settled, Self::feasibility_in_the_model)
    }

    fn unknown_items(&self, settled: &[ItemId], judge: fn(&Self, ItemId) -> Feasibility) -> OrderedSet<ItemId> {
        let settled: Set<&ItemId> = settled.iter().collect();
        let is_open = |item: &ItemId| !settled.contains(item) && judge(self, *item) == Feasibility::Unknown;
        self.campaign.observer.foreseen_items().filter(is_open).collect()
    }

    /// Tells whether the walks settle everything. If not, the paused search goes on, and finds shorter paths to the others too.
    fn steer(&mut self, budget: &Budget, settled: &[ItemId]) -> Result<bool> {
        let (campaign, open) = (self.campaign, self.open_items(settled));
        let seed = campaign.options.seed;
        for walk in steering::steer(self.semantics, &campaign.observer, open, seed, &budget.part(2))? {
            for (item, steps) in walk.items {
                self.findings.paths.insert(item, walk.path[..steps].to_vec());
            }
        }
        let is_settled = self.open_items(settled).is_empty() && !self.exploration.was_sampled();
        if !is_settled {
            self.exploration.run(campaign.pause())?;
        }
        Ok(is_settled)
    }

    fn hand_over(&mut self, budget: &Budget, settled: &[ItemId]) -> Result<()> {
        let (campaign, mut open) = (self.campaign, self.open_items(settled));
        let mut replayer = Replayer::new(self.semantics, &campaign.observer)?;
        for path in &campaign.known_paths {
            if let Some(replay) = replayer.replay(path)? {
                self.findings.add_path(path, &replay, &mut open);
            }
        }
        let known = self.deepest_paths()?;
        targets::settle(self.semantics, &campaign.observer, open, &known, budget, &mut self.findings)?;

        if !self.open_items(settled).is_empty() || campaign.observer.is_open() {
            self.exploration.settle(self.findings.settled());
            campaign.resume(&mut self.exploration)?;
            self.enumerate_after_all(budget, settled)?;
        }
        Ok(())
    }

    /// Where the solver can go on from, the deepest last.
    fn deepest_paths(&self) -> Result<Vec<Path>> {
        const MOST: usize = 40;
        const LONGEST: u32 = 200;
        let mut items = self.feasible_items();
        let mut guide = self.guide();
        items.retain(|&item| guide.depth(item) <= LONGEST);
        items.sort_by_key(|&item| guide.depth(item));
        items[items.len().saturating_sub(MOST)..].iter().map(|&item| guide.path(item)).collect()
    }

    fn enumerate_after_all(&mut self, budget: &Budget, settled: &[ItemId]) -> Result<()> {
        let (campaign, open) = (self.campaign, self.open_items(settled));
        if open.is_empty() || self.exploration.is_exhaustive() {
            return Ok(());
        }
        let Some(Enumeration { semantics, most_states }) = campaign.enumeration(self.semantics, &self.exploration)
        else {
            return Ok(());
        };
        let mut whole = search::begin(&semantics, &campaign.observer, campaign.search_settings(budget), &[])?;
        whole.run(Some(most_states))?;
        self.cut = whole.cut();
        let grace = budget.with_grace();
        for item in open {
            if whole.depth(item).is_some() {
                if grace.cut(0).is_some() {
                    break;
                }
                self.findings.paths.insert(item, whole.witness(item)?);
            } else if whole.refutes(item) {
                self.findings.proofs.insert(item, Proof::Search);
            }
        }
        Ok(())
    }

    pub fn feasibility(&self, item: ItemId) -> Feasibility {
        match self.feasibility_in_the_model(item) {
            found if self.narrowing.is_none() => found,
            Feasibility::Infeasible(_) if self.campaign.needs_dead_edge(item) => {
                Feasibility::Infeasible(Proof::Abstraction)
            }
            Feasibility::Infeasible(_) => Feasibility::Unknown,
            found => found,
        }
    }

    fn feasibility_in_the_model(&self, item: ItemId) -> Feasibility {
        if self.findings.paths.contains_key(&item) || self.exploration.depth(item).is_some() {
            Feasibility::Feasible
        } else if self.campaign.is_unreached_bound(item) {
            Feasibility::Unknown
        } else if let Some(&proof) = self.findings.proofs.get(&item) {
            Feasibility::Infeasible(proof)
        } else if self.exploration.refutes(item) {
            Feasibility::Infeasible(Proof::Search)
        } else if self.campaign.needs_dead_edge(item) {
            Feasibility::Infeasible(Proof::Abstraction)
        } else {
            Feasibility::Unknown
        }
    }

    /// Why an infeasible item is so, in the model's own terms.
    pub fn cause(&self, item: ItemId) -> Option<String> {
        let edge = self.campaign.observer.needed_edge(item)?;
        self.causes.get_or_init(|| causes::of_dead_edges(self.semantics, &self.exploration)).get(&edge).cloned()
    }

    /// If the survey ended at the limit on effort, a sentence on what kept it from settling everything.
    pub fn obstacle(&self) -> Option<String> {
        let model = self.campaign.model();
        let obstacle = if self.cut != Some(Cut::EffortLimit) {
            return None;
        } else if let Some(narrowing) = &self.narrowing {
            narrowing.clone()
        } else if self.exploration.has_unconfirmed_items() {
            "zones overrate stopwatches, and no run with real times was found".to_owned()
        } else if self.campaign.observer.item_ids().any(|item| self.campaign.is_unreached_bound(item)) {
            "an extreme was neither reached nor ruled out".to_owned()
        } else if let Some(edge) = self.semantics.sampled_edges().next() {
            let name = &model.edges[edge].name;
            format!("`{name}` has too many valuations to try each, and the solver has not settled the rest")
        } else {
            "neither the search nor the solver has seen all that the model can do".to_owned()
        };
        Some(format!("items are unknown because {obstacle}"))
    }

    /// For each criterion, how many items are not proved infeasible.
    pub fn denominators(&self) -> Vec<usize> {
        let observer = &self.campaign.observer;
        let mut counts = vec![0; observer.criteria.len()];
        for item in observer.item_ids() {
            let criterion = observer.criterion_of(item);
            counts[criterion] += usize::from(!matches!(self.feasibility(item), Feasibility::Infeasible(_)));
        }
        counts
    }

    /// In the order of their numbers.
    pub fn feasible_items(&self) -> Vec<ItemId> {
        let mut items: Vec<ItemId> =
            self.exploration.found_items().chain(self.findings.paths.keys().copied()).collect();
        items.sort_unstable();
        items.dedup();
        items
    }

    /// No test that covers all of `items` has fewer steps that cost anything.
    pub fn least_depth(&self, items: &[ItemId]) -> u64 {
        let counts_costs =
            self.campaign.model().edges.iter().all(|edge| !edge.hidden) && !self.exploration.was_sampled();
        let depths = items.iter().filter_map(|&item| self.exploration.depth(item));
        depths.max().filter(|_| counts_costs).map_or(0, u64::from)
    }

    /// The semantics whose samples also have the values that the solver found, so that suites can use them anywhere.
    pub fn richer_semantics(&self) -> Semantics {
        const MOST_SAMPLED: usize = 96;
        let mut offers = self.semantics.offers.clone();
        for part in self.findings.paths.values().flatten().flatten() {
            if let Offer::Sample(sample) = &mut offers[part.edge]
                && sample.len() < MOST_SAMPLED
                && !sample.contains(&part.values)
            {
                sample.push(part.values.clone());
            }
        }
        self.semantics.offering(offers)
    }

    /// The path that the solver or a walk found, unless the search has a shorter one.
    fn better_path(&self, item: ItemId) -> Option<&Path> {
        let searched = self.exploration.depth(item);
        self.findings.paths.get(&item).filter(|path| searched.is_none_or(|depth| path.len() <= depth as usize))
    }

    pub fn guide(&self) -> impl Guide {
        self
    }
}

impl Guide for &Survey<'_> {
    fn depth(&self, item: ItemId) -> u32 {
        let found = self.better_path(item).map(|path| path.len() as u32);
        found.or(self.exploration.depth(item)).unwrap_or_default()
    }

    fn path(&mut self, item: ItemId) -> Result<Path> {
        match self.better_path(item) {
            Some(path) => Ok(path.clone()),
            None => self.exploration.witness(item),
        }
    }
}
