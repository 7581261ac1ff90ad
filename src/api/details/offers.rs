//! The shortest test that is known for each missed item. One is offered only if the monitor finds the item in it.

use std::sync::Arc;

use super::Details;
use crate::api::coverage::Coverage;
use crate::api::options::DENOMINATOR_TIME;
use crate::api::result::Report;
use crate::api::verify::Verifier;
use crate::base::OrderedMap;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::conform::monitor::journal::{Journal, MOST_EVENTS};
use crate::conform::monitor::outcome::Verdict;
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::engines::faults::path::run_of;
use crate::engines::faults::simulator::{Simulator, Stimuli};
use crate::engines::portfolio::{Analysis, Feasibility, Finding};
use crate::formats::trace::write::Event;
use crate::generate::test::Test;

/// The criteria share these limits equally. A step has two events in most models.
const MOST_ITEMS: usize = 5_000;
const MOST_STEPS: usize = MOST_EVENTS / 2;

#[derive(PartialEq, Eq, Hash)]
pub enum Witness {
    Path(Path),
    /// The inputs and the waits that show a fault.
    Stimuli(Stimuli),
}

pub struct Offer {
    /// The items that it was made for. Each is sure to be covered, or else has a chance to be.
    pub items: Vec<(ItemId, Certainty)>,
    /// Its lines in a suite, with no name.
    pub events: Vec<Event>,
    pub journal: Arc<Journal>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    Sure,
    Chance,
}

pub fn witnesses(coverage: &Coverage, analysis: &Analysis, report: &Report) -> Vec<(ItemId, Witness)> {
    let witness = |item| match coverage.observer().fault(item) {
        Some(fault) => match analysis.faults.of.get(fault)? {
            Finding::Detectable(_, stimuli) => Some((stimuli.len(), Witness::Stimuli(stimuli.clone()))),
            _ => None,
        },
        None if analysis.feasibility(item) != Feasibility::Feasible => None,
        None if analysis.depth(item) as usize > MOST_STEPS => None,
        None => analysis.witness(item).ok().map(|path| (path.len(), Witness::Path(path))),
    };

    let (shares, mut found) = (report.criteria.len().max(1), Vec::new());
    let budget = budget(coverage);
    for missed in report.missed_items() {
        let mut steps = 0;
        for item in missed.take(MOST_ITEMS / shares) {
            if steps > MOST_STEPS / shares || budget.cut(0).is_some() {
                break;
            }
            let Some((length, witness)) = witness(item) else { continue };
            steps += length;
            found.push((item, witness));
        }
    }
    found
}

/// A signal ends `monitor` and `run` in the usual way, so it must not cut their pages short.
pub fn budget(coverage: &Coverage) -> Budget {
    let memory = coverage.options.budget(DENOMINATOR_TIME).memory_bytes;
    Budget::new(DENOMINATOR_TIME, memory, Default::default())
}

impl Details {
    /// Items with the same witness share an offer. A witness that gives no test, or meets a limit, is left out.
    pub fn offers(&self) -> Result<Vec<Offer>> {
        let mut items: OrderedMap<&Witness, Vec<ItemId>> = OrderedMap::default();
        self.witnesses.iter().flatten().for_each(|(item, witness)| items.entry(witness).or_default().push(*item));
        if items.is_empty() {
            return Ok(Vec::new());
        }

        let (coverage, budget) = (&self.coverage, budget(&self.coverage));
        let faults = coverage.problem.faults.as_deref();
        let mut simulator = faults.map(|faults| Simulator::new(faults, coverage.semantics(), &budget));
        let mut replayer = Replayer::new(coverage.semantics(), coverage.observer())?;
        let (mut verifier, mut tests) = (Verifier::with_tolerance(coverage, self.tolerance)?, Vec::new());
        for (witness, items) in items.into_iter().take_while(|_| budget.cut(0).is_none()) {
            let made = test_of(witness, coverage, &mut replayer, simulator.as_mut(), &budget);
            let Ok(Some(test)) = made.map(|test| test.map(|test| Test { name: format!("t{}", tests.len()), ..test }))
            else {
                continue;
            };
            verifier.follow(&test, 0, &Budget::unlimited())?;
            tests.push((test, items));
        }

        let mut offers = Vec::new();
        for ((test, items), outcome) in tests.into_iter().zip(verifier.into_any_outcomes()) {
            let reached = [(&outcome.covered, Certainty::Sure), (&outcome.possible, Certainty::Chance)];
            let certainty = |item| reached.iter().find(|(items, _)| items.binary_search(&item).is_ok());
            let items = Vec::from_iter(items.into_iter().filter_map(|item| Some((item, certainty(item)?.1))));
            let events = test.events(coverage.model()).map(|event| Event { test: None, ..event }).collect();
            if outcome.verdict == Verdict::Pass && !items.is_empty() {
                offers.push(Offer { items, events, journal: outcome.journal.unwrap_or_default() });
            }
        }
        Ok(offers)
    }
}

fn test_of(
    witness: &Witness,
    coverage: &Coverage,
    replayer: &mut Replayer,
    simulator: Option<&mut Simulator>,
    budget: &Budget,
) -> Result<Option<Test>> {
    let (name, margin) = (String::new(), coverage.options.margin);
    match (witness, simulator) {
        (Witness::Path(path), _) => {
            let Some(replay) = replayer.replay(path)? else { return Ok(None) };
            Test::scheduled(replayer.stepper(), name, replay.steps, margin).map(Some)
        }
        (Witness::Stimuli(stimuli), Some(simulator)) => {
            let numbered = Vec::from_iter(stimuli.iter().map(|stimulus| simulator.numbered(stimulus)));
            let Some(run) = run_of(simulator, &numbered, &[], budget)? else { return Ok(None) };
            let steps = replayer.follow(&run.path())?.steps;
            Test::extending(replayer.stepper(), name, &run, steps, margin).map(Some)
        }
        (Witness::Stimuli(_), None) => Ok(None),
    }
}
