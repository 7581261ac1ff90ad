//! Puts what the tests covered together with what is feasible.

use std::sync::Arc;

use super::Campaign;
use super::result::{CriterionReport, FORMAT, Item, ModelSummary, Report, Status, TestReport};
use super::survey::{Feasibility, Survey};
use crate::base::Map;
use crate::model::Model;
use crate::monitor::outcome::{Outcome, Verdict};
use crate::observer::facts::Domain;
use crate::observer::tokens::{ItemId, Token};

impl Campaign {
    /// A report with no `suite` and no `tests`.
    pub(super) fn tally(&self, survey: &Survey, outcomes: &[Outcome]) -> Report {
        let observer = &self.observer;
        let tokens: Vec<Token> =
            (0..observer.items.count() as u32).map(|number| observer.items.token(number)).collect();
        let mut texts = SharedTexts::default();
        let describe = |(number, token)| self.item(token, survey.feasibility(ItemId::from(number)), &mut texts);
        let mut items: Vec<Item> = tokens.iter().enumerate().map(describe).collect();
        for outcome in outcomes {
            let test: Arc<str> = outcome.name.as_str().into();
            outcome.covered.iter().for_each(|&item| items[item].credit(Status::Covered, &test));
            outcome.possible.iter().for_each(|&item| items[item].credit(Status::Possible, &test));
        }

        let empty = |criterion: &crate::observer::Criterion| CriterionReport {
            name: criterion.name.clone(),
            description: criterion.description.clone(),
            items: Vec::new(),
            skipped: if criterion.asks_queries { self.model().annotations.skipped_queries.clone() } else { Vec::new() },
        };
        let mut criteria: Vec<CriterionReport> = observer.criteria.iter().map(empty).collect();
        let mut listed: Vec<(&Token, Item)> = tokens.iter().zip(items).collect();
        listed.sort_by_key(|(token, _)| *token);
        for (token, item) in listed {
            let criterion = observer.spots[token.spot].criterion;
            // In an open criterion, a token that no run is known to reach was only a by-product of solving its rules.
            if !observer.criteria[criterion].open || item.status < Status::Infeasible {
                criteria[criterion].items.push(item);
            }
        }
        let exhaustive = survey.exploration.is_exhaustive();
        for spot in
            observer.spots.iter().filter(|spot| spot.accepting && observer.criteria[spot.criterion].open && !exhaustive)
        {
            criteria[spot.criterion].items.push(Item::new(format!("{}{}", spot.name, Item::UNLISTED), Status::Unknown));
        }
        Report {
            format: FORMAT,
            model: Some(summary(self.model())),
            complete: survey.cut.is_none(),
            exhaustive,
            stopped: survey.cut,
            states: survey.exploration.states(),
            criteria,
            suite: None,
            tests: None,
        }
    }

    fn item(&self, token: &Token, feasibility: Feasibility, texts: &mut SharedTexts) -> Item {
        let (observer, vocabulary) = (&self.observer, &self.observer.vocabulary);
        let (status, proof) = match feasibility {
            Feasibility::Feasible => (Status::Uncovered, None),
            Feasibility::Infeasible(proof) => (Status::Infeasible, Some(proof)),
            Feasibility::Unknown => (Status::Unknown, None),
        };
        let mut item = Item { proof, ..Item::new(observer.spell(&self.semantics, token), status) };
        for thing @ (domain, position) in observer.named_things(token) {
            let Some(span) = vocabulary.source(domain, position) else { continue };
            let (name, source) = texts
                .entry(thing)
                .or_insert_with(|| (vocabulary.ty(domain).spell(position).into(), span.to_string().into()));
            item.source = Some(source.clone());
            match domain {
                Domain::Edge => item.edge = Some(name.clone()),
                Domain::Location => item.location = Some(name.clone()),
                _ => {}
            }
        }
        item
    }

    fn is_weak(&self, outcome: &Outcome) -> bool {
        let has_purpose = |items: &[ItemId]| items.iter().any(|&item| self.observer.is_purpose_item(item));
        outcome.verdict == Verdict::Pass && has_purpose(&outcome.possible) && !has_purpose(&outcome.covered)
    }

    /// A report with `tests`.
    pub fn measured(&self, survey: &Survey, outcomes: Vec<Outcome>) -> Report {
        let report = self.tally(survey, &outcomes);
        let redundant = redundant_tests(&outcomes, self.observer.items.count());
        let test = |(outcome, redundant): (Outcome, bool)| TestReport {
            verdict: if self.is_weak(&outcome) { Verdict::WeakPass } else { outcome.verdict },
            name: outcome.name.into(),
            events: outcome.events,
            redundant,
            retried: false,
            story: outcome.story,
        };
        Report { tests: Some(outcomes.into_iter().zip(redundant).map(test).collect()), ..report }
    }
}

/// The name and the source of each thing of the model, which many items share.
type SharedTexts = Map<(Domain, i64), (Arc<str>, Arc<str>)>;

/// Marks tests that can all go at once. The later of two equals goes, and a test that did not pass never does.
fn redundant_tests(outcomes: &[Outcome], item_count: usize) -> Vec<bool> {
    let (mut covering, mut touching) = (vec![0_usize; item_count], vec![0_usize; item_count]);
    for outcome in outcomes {
        outcome.covered.iter().for_each(|&item| covering[item] += 1);
        outcome.possible.iter().for_each(|&item| touching[item] += 1);
    }
    let mut redundant = vec![false; outcomes.len()];
    for (position, outcome) in outcomes.iter().enumerate().rev().filter(|(_, outcome)| outcome.verdict == Verdict::Pass)
    {
        let others_cover = outcome.covered.iter().all(|&item| covering[item] > 1);
        if others_cover && outcome.possible.iter().all(|&item| covering[item] > 0 || touching[item] > 1) {
            outcome.covered.iter().for_each(|&item| covering[item] -= 1);
            outcome.possible.iter().for_each(|&item| touching[item] -= 1);
            redundant[position] = true;
        }
    }
    redundant
}

pub fn summary(model: &Model) -> ModelSummary {
    let edges = model
        .edges
        .iter()
        .flat_map(|edge| [&edge.name, &model.locations[edge.source].name, &model.locations[edge.target].name]);
    let mut names: Vec<&String> = edges.chain(model.variables().map(|(_, cell)| &cell.name)).collect();
    names.sort_unstable();
    // FNV-1a, as stored results must keep matching when the hash maps' function is replaced.
    let bytes = names.into_iter().flat_map(|name| name.bytes().chain([0]));
    let digest =
        bytes.fold(0xCBF2_9CE4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01B3));
    ModelSummary { file: model.locations[0].span.file_name().to_owned(), digest: format!("{digest:016x}") }
}
