//! Proves a fault harmless in a model with clocks: in every reachable state, and at any clock values, the faulty system
//! does only what the model may do, and takes each input that the model takes. Such a system refines the model.

use super::alphabet::Alphabet;
use super::moves::{Kind, MessageId, Move, Moves, StateId};
use super::simulator::Simulator;
use super::timed;
use super::zones::{self, Side};
use crate::base::OrderedSet;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::engines::search::sequential::{Outcome, Search};
use crate::model::faults::FaultId;
use crate::semantics::Semantics;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::layout::State;
use crate::semantics::zone_graph::ZoneGraph;

const MOST_EFFORT: u64 = 50_000_000;
/// The steps that the search for the model's states may compute.
const MOST_STEPS: u64 = 500_000;

/// Every state of the model, clocks aside; `None` if they are too many. Fails on a model error.
fn reachable_states(written: &Semantics, budget: &Budget) -> Result<Option<OrderedSet<State>>> {
    let mut zone_graph = ZoneGraph::reachability(written);
    let mut search = Search::new(zone_graph.first()?, budget, MOST_STEPS);
    let outcome = search.find(&mut zone_graph, |_, _| false)?;
    let is_whole = matches!(outcome, Outcome::Exhausted(precision) if precision.is_complete());
    Ok(is_whole.then(|| search.states().map(|reached| reached.state.clone()).collect()))
}

/// Those of `faults` that refine the model.
pub fn refining(
    simulator: &mut Simulator,
    alphabet: &mut Alphabet,
    mut faults: Vec<FaultId>,
    budget: &Budget,
) -> Vec<FaultId> {
    let (written, most_effort) = (simulator.written, simulator.effort() + MOST_EFFORT);
    // It is for the other engines to report a model error, with its trace.
    let Ok(Some(states)) = reachable_states(written, budget) else { return Vec::new() };
    for state in &states {
        let state = simulator.moves.widened(written, state);
        let Some(inputs) = alphabet.all_inputs(simulator, state).filter(|_| simulator.effort() < most_effort) else {
            return Vec::new();
        };
        let moves = &mut simulator.moves;
        faults.retain(|&fault| refines(moves, fault, state, &inputs).unwrap_or(false));
    }
    faults
}

fn refines(moves: &mut Moves, fault: FaultId, state: StateId, inputs: &[MessageId]) -> Result<bool> {
    let faults = moves.faults;
    let triggers = [None].into_iter().chain(inputs.iter().copied().map(Some));
    moves.effort += 1 + inputs.len() as u64;
    if !triggers.clone().any(|input| moves.any_site(state, input, |site| faults.changes(fault, site))) {
        return Ok(true);
    }

    // Both start from the same clock values, so one copy of the clocks serves.
    let (ours, theirs) = (moves.context(None, state), moves.context(Some(fault), state));
    let any_values = Zone::unbounded(zones::zero(moves.model().program().clocks).size());
    let Some(zone) = Side::FAULTY.within(&any_values, &theirs.invariant) else { return Ok(false) };
    let waits_longer =
        (theirs.may_delay && !ours.may_delay) || Side::FAULTY.within(&zone, &ours.invariant).as_ref() != Some(&zone);
    if waits_longer || ours.stopped != theirs.stopped {
        return Ok(false);
    }

    for input in triggers {
        let (expected, made) = (moves.of_model(state, input)?, moves.of_system(Some(fault), state, input)?);
        let enabling = |options: &[Move]| {
            Vec::from_iter(options.iter().flat_map(|&one| Side::FAULTY.enabling(&zone, moves.clocks(one), false)))
        };
        // The faulty system must have a move wherever the model takes the input, and wherever its own time is up.
        let (specified, due) = match input {
            Some(_) => {
                let taken = enabling(&Vec::from_iter(expected.iter().copied().filter(|one| one.kind == Kind::Normal)));
                (taken.clone(), taken)
            }
            None => {
                let model_is_stuck =
                    timed::without_moves(moves, Side::FAULTY, Side::FAULTY.at_deadline(&zone, &ours), &expected, false);
                (vec![zone.clone()], zones::without(Side::FAULTY.at_deadline(&zone, &theirs), &model_is_stuck))
            }
        };
        if !timed::without_moves(moves, Side::FAULTY, due, &made, false).is_empty() {
            return Ok(false);
        }
        for &one in &made {
            let does_the_same = |other: &&Move| {
                (other.kind, other.outputs, other.target) == (one.kind, one.outputs, one.target)
                    && moves.clocks(**other).resets == moves.clocks(one).resets
            };
            let allowed = enabling(&Vec::from_iter(expected.iter().filter(does_the_same).copied()));
            let possible = specified.iter().flat_map(|part| Side::FAULTY.enabling(part, moves.clocks(one), false));
            if !zones::without(possible.collect(), &allowed).is_empty() {
                return Ok(false);
            }
        }
        moves.effort += (zone.size().pow(2) * (expected.len() + made.len())) as u64;
    }
    Ok(true)
}
