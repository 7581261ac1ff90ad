//! Suites for GraphWalker models in which a test may move to a later model's start element.
//!
//! No system under test makes that move, so it is the last resort. Tests without it come first, and cover all they can.
//! The longest then goes on to the models that nothing leads to, as GraphWalker does when the earlier ones are done.
//! Further tests move wherever they must for the items that are left.

use crate::api::Campaign;
use crate::api::survey::Survey;
use crate::base::error::Result;
use crate::base::stop::Budget;
use crate::base::{OrderedSet, Set};
use crate::criteria::facts::Domain;
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::generate::shortest::{self, Suite};
use crate::model::lang::program::CellId;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::clocks::context::ZoneMode;
use crate::semantics::offers::Offer;
use crate::semantics::step::Step;
use crate::semantics::zone_graph::ZoneGraph;

pub fn has_later_starts(model: &Model) -> bool {
    model.passages.iter().any(|passage| passage.later_start.is_some())
}

fn is_move(model: &Model, edge: EdgeId) -> bool {
    model.passages[edge.index()].later_start.is_some()
}

impl Campaign {
    /// Like `survey_and_choose`, but the survey also leaves out what the tests cover that are chosen before it. The
    /// lower bound is for suites that make a move only for the items that need one.
    pub(in crate::api) fn survey_and_choose_with_few_moves(
        &self,
        preamble: Option<&[Step]>,
        settled: &[ItemId],
        budget: &Budget,
    ) -> Result<(Survey<'_>, Suite)> {
        // Each stage leaves half of the time to those after it.
        let apart = self.items_apart();
        let left_out = [settled, &apart].concat();
        let mut suite = self.choose_without_moves(preamble.unwrap_or_default(), &left_out, &budget.part(2))?;
        if let Some(longest) = suite.tests.iter_mut().max_by_key(|test| test.len()) {
            self.move_on(longest, &apart, settled, &budget.part(2))?;
        }

        let covered = self.covered_by(&suite.tests)?;
        let (survey, rest) = self.survey_and_choose(preamble, &[settled, &covered].concat(), budget)?;

        let settled: Set<&ItemId> = settled.iter().collect();
        let mut items = [covered, survey.feasible_items()].concat();
        items.retain(|item| !settled.contains(item));
        suite.tests.extend(rest.tests);
        if !suite.tests.is_empty() {
            let steps = shortest::steps_for(self.model(), &self.observer, &items);
            suite.lower_bound = suite.lower_bound.max(rest.lower_bound).max(u64::from(self.options.reset_cost) + steps);
        }
        suite.cut = suite.cut.or(rest.cut);
        Ok((survey, suite))
    }

    /// What the search does not find in time is left to the later stages.
    fn choose_without_moves(&self, preamble: &[Step], left_out: &[ItemId], budget: &Budget) -> Result<Suite> {
        let linked = self.without_moves(preamble)?;
        let survey = self.survey_of(&linked, &budget.part(2), left_out)?;

        let left_out: Set<&ItemId> = left_out.iter().collect();
        let mut items = survey.feasible_items();
        items.retain(|item| !left_out.contains(item));
        let mut suite = self.plan(&survey, &items, budget, self.options.seed)?;
        for test in &mut suite.tests {
            test.splice(0..0, linked.preamble.iter().map(|step| step.choice.clone()));
        }
        Ok(suite)
    }

    /// Lets `test` go on to those of the items `apart` that are not `settled`.
    fn move_on(&self, test: &mut Path, apart: &[ItemId], settled: &[ItemId], budget: &Budget) -> Result<()> {
        let mut others: OrderedSet<ItemId> = self.observer.item_ids().collect();
        let apart: Set<&ItemId> = apart.iter().collect();
        others.retain(|item| !apart.contains(item));
        others.extend(settled);
        if others.len() == self.observer.items.count() {
            return Ok(());
        }

        let steps = Replayer::new(&self.semantics, &self.observer)?.follow(test)?.steps;
        let longer = self.choose_tests_after(&steps, &Vec::from_iter(others), budget)?.tests;
        // The others would each repeat the whole of `test`.
        if let Some(longest) = longer.into_iter().max_by_key(Vec::len) {
            *test = longest;
        }
        Ok(())
    }

    fn covered_by(&self, tests: &[Path]) -> Result<Vec<ItemId>> {
        let mut replayer = Replayer::new(&self.semantics, &self.observer)?;
        let mut covered = OrderedSet::default();
        for test in tests {
            covered.extend(replayer.follower.begin()?.items);
            covered.extend(replayer.follow(test)?.items.into_iter().map(|(item, _)| item));
        }
        Ok(covered.into_iter().collect())
    }

    /// The items about a vertex or an edge that no chain of edges and shared states leads to. Where counters have no
    /// bound, a search would look for them for ever.
    fn items_apart(&self) -> Vec<ItemId> {
        let (model, observer) = (self.model(), &self.observer);
        let mut reached = OrderedSet::from_iter([model.processes[0].initial]);
        let mut next = 0;
        while let Some(&location) = reached.get_index(next) {
            let links = model.locations[location].leaving.iter().filter(|&&edge| !is_move(model, edge));
            reached.extend(links.map(|&edge| model.edges[edge].target));
            next += 1;
        }

        let names: Set<&String> = reached.iter().map(|&location| &model.locations[location].name).collect();
        let is_location_apart = |(domain, position)| {
            domain == Domain::Location && !names.contains(&observer.vocabulary.ty(domain).format(position))
        };
        let is_apart = |item: &ItemId| match observer.needed_edge(*item) {
            Some(edge) => !reached.contains(&model.edges[edge].source),
            None => observer.named_things(&observer.items.token(item.0)).any(is_location_apart),
        };
        observer.foreseen_items().filter(is_apart).collect()
    }

    /// Each of its paths is one of the model too. It may have a preamble even if none is given.
    fn without_moves(&self, preamble: &[Step]) -> Result<Semantics> {
        let (model, semantics) = (self.model(), &self.semantics);
        let mut offers = semantics.offers.clone();
        for (offer, _) in offers.iter_mut().zip(&model.passages).filter(|(_, passage)| passage.later_start.is_some()) {
            *offer = Offer::All(0);
        }
        let mut linked = semantics.offering(offers);
        linked.preamble = preamble.to_vec();
        if self.watches_variables() {
            return Ok(linked);
        }

        // Each flag that says whether a model has been entered doubles the states, and only the moves read it. So all
        // of them are raised as soon as the step that begins every walk is taken.
        if linked.preamble.is_empty() {
            let mut zone_graph = ZoneGraph::new(semantics, ZoneMode::Reachability);
            let first = zone_graph.first()?;
            let steps = zone_graph.steps_within(&first, &Budget::unlimited())?.unwrap_or_default();
            if let [(only, _)] = &steps[..] {
                linked.preamble.push(only.clone());
            }
        }
        if let Some(last) = linked.preamble.last_mut() {
            let flags: Set<&String> = model.passages.iter().flat_map(|passage| &passage.later_start).collect();
            let (layout, cells) = (&semantics.layout, model.cells());
            let value =
                |cell: CellId| if flags.contains(&cells[cell].name) { 1 } else { layout.get(&last.target, cell) };
            last.target = layout.pack(cells, value);
        }
        Ok(linked)
    }

    /// Whether some items are about whole states or any variable, and so about the flags too.
    fn watches_variables(&self) -> bool {
        let types = self.observer.spots.iter().flat_map(|spot| &spot.types);
        let mut domains = types.filter_map(|ty| self.observer.vocabulary.domain_of(ty));
        self.observer.is_open() || domains.any(|domain| domain == Domain::Variable)
    }
}
