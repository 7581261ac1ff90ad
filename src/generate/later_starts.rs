//! Suites for GraphWalker models in which a test may jump to a later model's start element.
//!
//! No system under test makes that jump, so it is the last resort. Tests without a jump come first, and cover all they
//! can. The longest then goes on to the models that nothing leads to, as GraphWalker does when the earlier ones are
//! done. Further tests jump wherever they must for the items that are left.

use super::plan::Planner;
use super::shortest::{self, Suite};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{OrderedSet, Set};
use crate::criteria::facts::Domain;
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio::{self, Analysis, Problem};
use crate::model::EdgeId;
use crate::model::lang::program::CellId;
use crate::semantics::Semantics;
use crate::semantics::offers::Offer;
use crate::semantics::step::Step;
use crate::semantics::zone_graph::ZoneGraph;

pub fn has_jumps(problem: &Problem) -> bool {
    problem.provenance.drawn_steps.indices().any(|edge| is_jump(problem, edge))
}

fn is_jump(problem: &Problem, edge: EdgeId) -> bool {
    problem.provenance.drawn_steps[edge].later_start.is_some()
}

/// Like [`Planner::plan`], but the analysis also leaves out the items that the tests without jumps cover. The lower
/// bound is for suites that jump only for the items that need it.
pub fn plan<'a>(
    planner: Planner,
    problem: &'a Problem,
    preamble: Option<&[Step]>,
    settled: &[ItemId],
    budget: &Budget,
) -> Result<(Analysis<'a>, Suite)> {
    // Each stage leaves half of the time, and whatever it has not found in its own half, to the stages after it.
    let unlinked = unlinked_items(problem);
    let (left_out, first_half) = ([settled, &unlinked].concat(), budget.part(2));
    let linked = problem.with_semantics(without_jumps(problem, preamble.unwrap_or_default())?);
    let without_jumps = portfolio::analyse_observers(&linked, &left_out, &first_half.part(2))?;
    let mut suite = planner.choose_for_known(&without_jumps, &left_out, &first_half)?;
    drop(without_jumps);
    if let Some(longest) = suite.tests.iter_mut().max_by_key(|test| test.len()) {
        extend_to_unlinked(planner, problem, longest, &unlinked, settled, &budget.part(2))?;
    }

    let covered = covered_by(problem, &suite.tests)?;
    let (analysis, rest) = planner.plan(problem, preamble, &[settled, &covered].concat(), budget)?;
    let settled: Set<&ItemId> = settled.iter().collect();
    let mut items = [covered, analysis.feasible_items()].concat();
    items.retain(|item| !settled.contains(item));

    suite.tests.extend(rest.tests);
    if !suite.tests.is_empty() {
        let steps = shortest::steps_for(problem.model(), &problem.observer, &items);
        suite.lower_bound = suite.lower_bound.max(rest.lower_bound).max(u64::from(planner.reset_cost) + steps);
    }
    suite.cut = suite.cut.or(rest.cut);
    Ok((analysis, suite))
}

/// Lets `test` go on to the `unlinked` items that are not `settled`.
fn extend_to_unlinked(
    planner: Planner,
    problem: &Problem,
    test: &mut Path,
    unlinked: &[ItemId],
    settled: &[ItemId],
    budget: &Budget,
) -> Result<()> {
    let unlinked: Set<&ItemId> = unlinked.iter().collect();
    let mut others: OrderedSet<ItemId> = problem.observer.item_ids().filter(|item| !unlinked.contains(item)).collect();
    others.extend(settled);
    if others.len() == problem.observer.items.count() {
        return Ok(());
    }

    let steps = Replayer::new(&problem.semantics, &problem.observer)?.follow(test)?.steps;
    let longer = planner.choose_after(problem, &steps, &Vec::from_iter(others), budget)?.tests;
    // Only one of them is kept, as each repeats the whole of `test`.
    if let Some(longest) = longer.into_iter().max_by_key(Vec::len) {
        *test = longest;
    }
    Ok(())
}

pub fn covered_by(problem: &Problem, tests: &[Path]) -> Result<Vec<ItemId>> {
    let mut replayer = Replayer::new(&problem.semantics, &problem.observer)?;
    let mut covered = OrderedSet::default();
    for test in tests {
        covered.extend(replayer.follower().begin()?.items);
        covered.extend(replayer.follow(test)?.items.into_iter().map(|(item, _)| item));
    }
    Ok(covered.into_iter().collect())
}

/// The items about a vertex or an edge that only a jump leads to. Where counters have no bound, a search without jumps
/// would look for them for ever.
fn unlinked_items(problem: &Problem) -> Vec<ItemId> {
    let (model, observer) = (problem.model(), &problem.observer);
    let reached = model.reachable_locations(|edge| !is_jump(problem, edge));
    let is_unlinked_location =
        |(domain, position)| domain == Domain::Location && !reached.contains(&(position as usize).into());
    let is_unlinked = |item: &ItemId| match observer.needed_edge(*item) {
        Some(edge) => !reached.contains(&model.edges[edge].source),
        None => observer.named_things(&observer.items.token(item.0)).any(is_unlinked_location),
    };
    observer.listed_items().filter(is_unlinked).collect()
}

/// Semantics whose paths are those of the model that have no jump. They may have a preamble even if none is given.
fn without_jumps(problem: &Problem, preamble: &[Step]) -> Result<Semantics> {
    let (model, semantics) = (problem.model(), &problem.semantics);
    let mut offers = semantics.offers.clone();
    for edge in model.edges.indices().filter(|&edge| is_jump(problem, edge)) {
        offers[edge] = Offer::All(0);
    }
    let mut linked = semantics.offering(offers);
    linked.preamble = preamble.to_vec();
    // Such items would tell the flags below from the real ones.
    if problem.observer.is_open() || problem.observer.has_tokens_about(|domain| domain == Domain::Variable) {
        return Ok(linked);
    }

    // Each flag that says whether a model has been entered doubles the states, and only the jumps read it. So all of
    // them are raised as soon as the step that begins every walk is taken.
    if linked.preamble.is_empty() {
        let mut zone_graph = ZoneGraph::reachability(semantics);
        let first = zone_graph.first()?;
        if let [(only, _)] = &zone_graph.steps(&first)?[..] {
            linked.preamble.push(only.clone());
        }
    }
    if let Some(last) = linked.preamble.last_mut() {
        let flags: Set<&String> =
            problem.provenance.drawn_steps.iter().flat_map(|drawn_step| &drawn_step.later_start).collect();
        let (layout, cells) = (&semantics.layout, model.cells());
        let value = |cell: CellId| if flags.contains(&cells[cell].name) { 1 } else { layout.get(&last.target, cell) };
        last.target = layout.pack(cells, value);
    }
    Ok(linked)
}
