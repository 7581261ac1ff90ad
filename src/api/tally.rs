//! Builds a report from what the tests have covered and what the portfolio has found feasible.

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};

use super::coverage::Coverage;
use super::details::Details;
use super::result::{Basis, CriterionReport, FORMAT, Item, ModelSummary, Report, Status, TestReport};
use super::{diagnosis, stale};
use crate::base::{Map, OrderedMap, counted};
use crate::conform::monitor::outcome::{Outcome, Verdict};
use crate::criteria::facts::Domain;
use crate::criteria::tokens::{ItemId, Token};
use crate::engines::portfolio::{Analysis, Feasibility};
use crate::model::faults::FaultId;
use crate::model::lang::program::Direction;

/// The report on tests that have met only the model so far. It lacks the size of the suite, and has no verdicts.
pub fn planned(coverage: &Coverage, analysis: &Analysis, outcomes: &[Outcome]) -> Report {
    let exhaustive = analysis.is_exhaustive();
    let mut criteria: Vec<CriterionReport> =
        (0..coverage.observer().criteria.len()).map(|own| heading(coverage, own)).collect();
    for (token, item) in items(coverage, analysis, outcomes) {
        let criterion = coverage.observer().criterion_at(&token);
        // The items of an open criterion are those that some run reaches. Other tokens were only tried by its rules.
        if !coverage.observer().criteria[criterion].open || item.status < Status::Infeasible {
            criteria[criterion].items.push(item);
        }
    }
    for (criterion, name) in coverage.observer().unlisted_item_names().filter(|_| !exhaustive) {
        criteria[criterion].items.push(Item::new(format!("{name}{}", Item::UNLISTED), Status::Unknown));
    }
    let (stopped, counted_states) = (analysis.cut.or(analysis.faults.cut), analysis.faults.states);
    let notes = analysis
        .obstacle()
        .or_else(|| coverage.loaded.provenance.under_approximation.clone())
        .into_iter()
        .chain(analysis.faults.note())
        .chain(lack_of_outputs(coverage))
        .chain(partly_scored(outcomes))
        .chain(lost_tokens(outcomes));
    let mut report = Report {
        format: FORMAT,
        model: Some(ModelSummary::of(&coverage.loaded)),
        coverage: Some(Basis::Planned),
        complete: stopped.is_none(),
        exhaustive: exhaustive
            || (counted_states.is_some() && analysis.has_all_runs() && !coverage.observer().is_open()),
        stopped,
        states: counted_states.unwrap_or(analysis.exploration.states().max(analysis.faults.seen_states)),
        criteria,
        suite: None,
        update: None,
        tests: None,
        reliability: Vec::new(),
        shards: Vec::new(),
        reading: Default::default(),
        errors: Vec::from_iter(coverage.filter.refuse_unmatched(exhaustive).err().map(|error| error.message().into())),
        notes: coverage.loaded.provenance.notes.iter().cloned().chain(notes).collect(),
        details: None,
    };
    report.details = Details::gather(coverage, Some(analysis), outcomes, &report);
    report
}

/// Each item that is known so far, by its criterion's name and its own.
pub fn item_names(coverage: &Coverage) -> impl Iterator<Item = ((&str, String), ItemId)> {
    let observer = coverage.observer();
    observer.item_ids().map(move |id| {
        let name = match observer.fault(id).zip(coverage.problem.faults.as_ref()) {
            Some((fault, faults)) => faults.list[fault].name.clone(),
            None => observer.format(coverage.semantics(), &observer.items.token(id.0)),
        };
        ((observer.criteria[observer.criterion_of(id)].name.as_str(), name), id)
    })
}

/// The `file:line` of an item.
pub fn source(coverage: &Coverage, id: ItemId) -> Option<Arc<str>> {
    bare_item(coverage, id, &coverage.observer().items.token(id.0), &mut SharedTexts::default()).source
}

fn lack_of_outputs(coverage: &Coverage) -> Option<String> {
    let is_mute = coverage.model().program().action_names(Direction::Output).next().is_none();
    let note =
        "the model has no output, so a test can see no fault but a crash; in a network, `--system` gives it some";
    (is_mute && coverage.problem.faults.is_some()).then(|| note.to_owned())
}

fn partly_scored(outcomes: &[Outcome]) -> Option<String> {
    let count = outcomes.iter().filter(|outcome| outcome.is_scored_in_part).count();
    let causes = "an argument or a time was left out, an input came before the system was done, or a limit was met";
    (count > 0).then(|| format!("the faults were not followed to the end of {}: {causes}", counted(count, "test")))
}

fn lost_tokens(outcomes: &[Outcome]) -> Option<String> {
    let count = outcomes.iter().filter(|outcome| outcome.has_lost_tokens).count();
    let cause = "too many times or values were not known exactly for every rule about time to be followed";
    (count > 0).then(|| format!("{} may have covered more than is shown: {cause}", counted(count, "test")))
}

fn heading(coverage: &Coverage, position: usize) -> CriterionReport {
    let criterion = &coverage.observer().criteria[position];
    let skipped = if criterion.asks_queries { coverage.loaded.provenance.skipped_queries.clone() } else { Vec::new() };
    CriterionReport {
        name: criterion.name.clone(),
        description: criterion.description.clone(),
        digest: coverage.observer_digests[position].clone(),
        items: Vec::new(),
        skipped,
    }
}

/// Every item with its status. They are sorted by token, as an item's number depends on what the search met first.
fn items(coverage: &Coverage, analysis: &Analysis, outcomes: &[Outcome]) -> Vec<(Token, Item)> {
    let mut texts = SharedTexts::default();
    let mut items = IndexVec::<ItemId, _>::new();
    for id in coverage.observer().item_ids() {
        let token = coverage.observer().items.token(id.0);
        let mut item = bare_item(coverage, id, &token, &mut texts);
        (item.status, item.proof) = match analysis.feasibility(id) {
            Feasibility::Feasible => (Status::Uncovered, None),
            Feasibility::Infeasible(proof) => (Status::Infeasible, Some(proof)),
            Feasibility::Unknown => (Status::Unknown, None),
        };
        let dead_edge = item.proof.and_then(|_| coverage.observer().needed_edge(id));
        let finding = coverage.observer().fault(id).and_then(|fault| analysis.faults.of.get(fault));
        item.cause = finding.and_then(|finding| finding.cause()).map(str::to_owned);
        item.cause = item.cause.or(dead_edge.and_then(|edge| analysis.cause(edge)));
        if let Some((proof, proviso)) = item.proof.zip(coverage.loaded.provenance.proviso.as_ref()) {
            item.cause = Some(format!("{}, {proviso}", item.cause.as_deref().unwrap_or(proof.explained())));
        }
        items.push((token, item));
    }
    for outcome in outcomes {
        let test: Arc<str> = outcome.name.as_str().into();
        for (status, reached) in [(Status::Covered, &outcome.covered), (Status::Possible, &outcome.possible)] {
            for &id in reached.iter() {
                let (_, item) = &mut items[id];
                item.credit(status, &test);
            }
        }
    }
    items.sort_by(|(one, _), (other, _)| one.cmp(other));
    items.raw
}

/// An item with its name and its place, and no status yet.
fn bare_item(coverage: &Coverage, id: ItemId, token: &Token, texts: &mut SharedTexts) -> Item {
    let item = match coverage.observer().fault(id) {
        Some(fault) => fault_item(coverage, fault),
        None => new_item(coverage, token, texts),
    };
    Item { id: Some(id), ..item }
}

fn fault_item(coverage: &Coverage, id: FaultId) -> Item {
    let fault = &coverage.problem.faults.as_ref().expect("an item stands for one of them").list[id];
    let is_in_an_edge =
        fault.patch.edges.first().is_some_and(|&(edge, _)| coverage.model().edges[edge].name == fault.owner);
    Item {
        source: Some(fault.span.to_string().into()),
        edge: is_in_an_edge.then(|| fault.owner.as_str().into()),
        location: fault.patch.invariant.is_some().then(|| fault.owner.as_str().into()),
        ..Item::new(fault.name.clone(), Status::Unknown)
    }
}

fn new_item(coverage: &Coverage, token: &Token, texts: &mut SharedTexts) -> Item {
    let (observer, vocabulary) = (coverage.observer(), &coverage.observer().vocabulary);
    let mut item = Item::new(observer.format(coverage.semantics(), token), Status::Unknown);
    for thing @ (domain, position) in observer.named_things(token) {
        let Some(span) = vocabulary.source(domain, position) else { continue };
        let (name, source) = texts
            .entry(thing)
            .or_insert_with(|| (vocabulary.ty(domain).format(position).into(), span.to_string().into()));
        item.source = Some(source.clone());
        match domain {
            Domain::Edge => item.edge = Some(name.clone()),
            Domain::Location => item.location = Some(name.clone()),
            _ => {}
        }
    }
    item
}

/// Whether a test that passed may have reached its purpose, but is not known to have.
fn is_weak(coverage: &Coverage, outcome: &Outcome) -> bool {
    let has_purpose = |items: &[ItemId]| items.iter().any(|&item| coverage.observer().is_purpose_item(item));
    outcome.verdict == Verdict::Pass && has_purpose(&outcome.possible) && !has_purpose(&outcome.covered)
}

/// The report on tests that have met a system, with their verdicts.
pub fn measured(coverage: &Coverage, analysis: &Analysis, outcomes: Vec<Outcome>) -> Report {
    with_verdicts(coverage, planned(coverage, analysis, &outcomes), outcomes)
}

/// The same, with the items of an `earlier` report in place of a search. Items that it lacks are added if a test has
/// reached them.
pub fn measured_like(coverage: &Coverage, earlier: &Report, outcomes: Vec<Outcome>) -> Report {
    let (observer, mut report) = (coverage.observer(), earlier.clone().without_tests());
    let by_name = |criterion: &mut CriterionReport| {
        OrderedMap::from_iter(std::mem::take(&mut criterion.items).into_iter().map(|item| (item.name.clone(), item)))
    };
    let mut lists = Vec::from_iter(report.criteria.iter_mut().map(by_name));
    let (mut positions, mut texts) = (Map::default(), SharedTexts::default());
    for outcome in &outcomes {
        let test: Arc<str> = outcome.name.as_str().into();
        for (status, reached) in [(Status::Covered, &outcome.covered), (Status::Possible, &outcome.possible)] {
            for &id in reached.iter() {
                let list = &mut lists[observer.criterion_of(id)];
                let position = *positions.entry(id).or_insert_with(|| {
                    let item = bare_item(coverage, id, &observer.items.token(id.0), &mut texts);
                    list.insert_full(item.name.clone(), item).0
                });
                list[position].credit(status, &test);
            }
        }
    }
    for (criterion, list) in report.criteria.iter_mut().zip(lists) {
        criterion.items = list.into_values().collect();
    }
    report.notes.extend(partly_scored(&outcomes));
    report.details = Details::gather(coverage, None, &outcomes, &report);
    with_verdicts(coverage, report, outcomes)
}

fn with_verdicts(coverage: &Coverage, mut report: Report, mut outcomes: Vec<Outcome>) -> Report {
    diagnosis::add_suspects(coverage, &mut outcomes);
    report.notes.extend(stale::notes(report.model.as_ref().map_or("MODEL", |model| &model.file), &outcomes));
    let redundant = redundant_tests(&outcomes, coverage.observer().items.count());
    let test = |(outcome, redundant): (Outcome, bool)| TestReport {
        verdict: if is_weak(coverage, &outcome) { Verdict::WeakPass } else { outcome.verdict },
        name: outcome.name.into(),
        events: outcome.events,
        redundant,
        retried: false,
        provisional: false,
        whole_walk: outcome.is_whole_walk,
        story: outcome.story,
        cause: None,
        shrunk: outcome.shrunk.and_then(|shrunk| shrunk.story),
        replay: None,
        command: None,
    };
    let tests: Vec<TestReport> = outcomes.into_iter().zip(redundant).map(test).collect();
    (report.coverage, report.tests) = (Some(Basis::Achieved), Some(tests));
    report.judge_reliability();
    report.number_causes();
    report
}

/// The name and the `file:line` of each edge, location and so on, kept so that the items about it share the strings.
type SharedTexts = Map<(Domain, i64), (Arc<str>, Arc<str>)>;

/// Marks a set of tests that can all be dropped without losing coverage. Of two equal tests the later is marked, and a
/// test that did not pass never is.
fn redundant_tests(outcomes: &[Outcome], item_count: usize) -> Vec<bool> {
    let mut covering = TestCounts::of(outcomes.iter().flat_map(|outcome| &outcome.covered), item_count);
    let mut touching = TestCounts::of(outcomes.iter().flat_map(|outcome| &outcome.possible), item_count);
    let mut redundant = vec![false; outcomes.len()];
    for (position, outcome) in outcomes.iter().enumerate().rev() {
        let others_cover = outcome.covered.iter().all(|&item| covering.0[item] > 1);
        let others_touch = outcome.possible.iter().all(|&item| covering.0[item] > 0 || touching.0[item] > 1);
        if outcome.verdict == Verdict::Pass && others_cover && others_touch {
            covering.drop_test(&outcome.covered);
            touching.drop_test(&outcome.possible);
            redundant[position] = true;
        }
    }
    redundant
}

/// For each item, how many tests reach it.
struct TestCounts(IndexVec<ItemId, usize>);

impl TestCounts {
    fn of<'a>(reached: impl Iterator<Item = &'a ItemId>, item_count: usize) -> TestCounts {
        let mut counts: IndexVec<ItemId, _> = index_vec![0; item_count];
        for &item in reached {
            counts[item] += 1;
        }
        TestCounts(counts)
    }

    fn drop_test(&mut self, reached: &[ItemId]) {
        for &item in reached {
            self.0[item] -= 1;
        }
    }
}
