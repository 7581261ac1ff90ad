//! Random walks, for the faults that lie too deep for a search that goes level by level.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::copies::{self, Copies};
use super::search::FaultSearch;
use super::simulator::{Pairs, Stimulus};
use crate::base::budget::Budget;
use crate::base::{OrderedMap, OrderedSet, Random};
use crate::model::faults::FaultId;

const SHORTEST_WALK: usize = 16;
/// Each walk has up to twice to this power times the steps of the shortest.
const MOST_DOUBLINGS: u32 = 7;
/// The effort of making one witness shorter.
const SHRINKING_EFFORT: u64 = 100_000;

/// Walks until `effort` has been spent without a new witness.
pub fn walk(search: &mut FaultSearch, effort: u64, seed: u64, budget: &Budget) {
    let (mut random, mut most_effort) = (Random::seed_from_u64(seed), search.simulator.effort() + effort);
    let is_on = |search: &FaultSearch, most| {
        !search.open.is_empty() && search.simulator.effort() < most && budget.cut(search.bytes()).is_none()
    };
    while is_on(search, most_effort) {
        let length = SHORTEST_WALK << random.random_range(0..=MOST_DOUBLINGS);
        let (test, found) = one_walk(search, length, &mut random, |search| is_on(search, most_effort));
        for fault in found {
            if budget.cut(search.bytes()).is_some() {
                return;
            }
            let shorter = shrunk(search, fault, &test);
            search.try_test(fault, &shorter);
            most_effort = search.simulator.effort() + effort;
        }
        if test.len() <= search.prefix.len() + 1 {
            break;
        }
    }
}

/// A walk, and the faults that it detects better than their witnesses do.
fn one_walk(
    search: &mut FaultSearch,
    length: usize,
    random: &mut Random,
    mut is_on: impl FnMut(&FaultSearch) -> bool,
) -> (Vec<Stimulus>, OrderedSet<FaultId>) {
    let (mut copies, mut test, mut found) = (Copies::default(), Vec::new(), OrderedSet::default());
    // Each walk favours some inputs, as a counter only grows in one that seldom resets it.
    let mut weights = OrderedMap::default();
    while test.len() < search.prefix.len() + length && is_on(search) {
        let stimulus = match search.prefix.get(test.len()) {
            Some(&given) => given,
            None => {
                let Some(next) = next(search, copies.model.pairs, &mut weights, random) else { break };
                next
            }
        };
        test.push(stimulus);
        for (fault, detection) in copies.apply(&mut search.simulator, stimulus, |fault| search.is_open[fault]) {
            let known = search.progress[fault].witness.as_ref().map(|(known, _)| *known);
            found.extend((Some(detection) > known).then_some(fault));
        }
    }
    (test, found)
}

/// A stimulus that the model is sure to allow.
fn next(
    search: &mut FaultSearch,
    pairs: Pairs,
    weights: &mut OrderedMap<Option<u32>, f64>,
    random: &mut Random,
) -> Option<Stimulus> {
    let mut by_action: OrderedMap<Option<u32>, Vec<Stimulus>> = OrderedMap::default();
    for stimulus in search.alphabet.at(&mut search.simulator, pairs, false) {
        let reaction = search.simulator.react(None, pairs, stimulus);
        if !reaction.escapes && reaction.next != Pairs::None {
            let action = match stimulus {
                Stimulus::Input { message, .. } => Some(search.simulator.moves.messages[message.index()].action.0),
                _ => None,
            };
            weights.entry(action).or_insert_with(|| random.random_range(0.1..1.0_f64).powi(3));
            by_action.entry(action).or_default().push(stimulus);
        }
    }
    let groups = Vec::from_iter(by_action);
    let total: f64 = groups.iter().map(|(action, _)| weights[action]).sum();
    let mut left = total * random.random::<f64>();
    let chosen = groups.iter().find(|(action, _)| {
        left -= weights[action];
        left <= 0.0
    });
    chosen.or(groups.last())?.1.choose(random).copied()
}

/// `test` without the stretches that it can do without, long ones first.
fn shrunk(search: &mut FaultSearch, fault: FaultId, test: &[Stimulus]) -> Vec<Stimulus> {
    let (simulator, first) = (&mut search.simulator, search.prefix.len().max(1));
    let Some((detection, length)) = copies::detection(simulator, fault, test) else { return test.to_vec() };
    let (mut best, most_effort) = (test[..length].to_vec(), simulator.effort() + SHRINKING_EFFORT);
    for stretch in
        std::iter::successors(Some(length / 2), |stretch| Some(stretch / 2)).take_while(|&stretch| stretch > 0)
    {
        let mut start = first;
        while start + stretch < best.len() && simulator.effort() < most_effort {
            let candidate = [&best[..start], &best[start + stretch..]].concat();
            match copies::detection(simulator, fault, &candidate) {
                Some((found, length)) if found >= detection => best = candidate[..length].to_vec(),
                _ => start += stretch,
            }
        }
    }
    best
}
