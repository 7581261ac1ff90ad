//! Suites that detect faults. `greedy` builds tests, and this file improves them: it takes a part of the best suite
//! away, and has that built again.
//!
//! All effort is counted, never timed, so the same inputs give the same suite.

mod greedy;

use index_vec::{IndexVec, index_vec};
use rand::Rng;
use rand::seq::SliceRandom;

use self::greedy::{Greedy, Test};
use super::plan::Planner;
use crate::base::Set;
use crate::base::budget::{Budget, Cut};
use crate::base::error::Result;
use crate::criteria::tokens::ItemId;
use crate::engines::faults::path::{self, Run};
use crate::engines::faults::simulator::{Detection, Simulator};
use crate::engines::portfolio::{self, FaultFindings, Finding, Problem};
use crate::model::faults::{Change, FaultId};
use crate::semantics::step::Step;

/// What improving may cost, in the simulator's look-ups.
const IMPROVING_EFFORT: u64 = 5_000_000;
/// Rounds without a gain after which improving stops.
const MOST_STALE_ROUNDS: u32 = 100;
/// No search can prove such a suite the cheapest, so `--optimal` only tries this many times as hard.
const EFFORT_FACTOR_FOR_OPTIMUM: u32 = 50;
/// The first rounds start from nothing.
const FRESH_ROUNDS: u32 = 3;
const MOST_DROPPED_TESTS: usize = 3;

#[derive(Default)]
pub struct Suite {
    pub tests: Vec<Run>,
    pub lower_bound: u64,
    /// The limit that ended the planning early.
    pub cut: Option<Cut>,
}

/// Settles the problem's faults, and chooses tests that begin with the `preamble` for those that are not `settled`.
/// Nor does a fault get a test if other tests make it `possible` already, and no test is sure to detect it.
pub fn plan(
    planner: Planner,
    problem: &Problem,
    preamble: &[Step],
    settled: &[ItemId],
    possible: &[ItemId],
    budget: &Budget,
) -> Result<(FaultFindings, Suite)> {
    // The last part of the time is for the tests. What can be detected after a preamble takes an analysis of its own.
    let for_analysis = if preamble.is_empty() { budget.all_but_part(5) } else { budget.part(3) };
    let findings = portfolio::analyse_faults(problem, &[], settled, &for_analysis)?;
    let mut sought = match preamble {
        [] => findings.clone(),
        _ => portfolio::analyse_faults(problem, preamble, settled, &budget.part(2))?,
    };
    for fault in possible.iter().filter_map(|&item| problem.observer.fault(item)) {
        if matches!(sought.of[fault], Finding::Detectable(Detection::Possible, _)) {
            sought.of[fault] = Finding::Unknown;
        }
    }
    let suite = choose(planner, problem, &sought, preamble, budget)?;
    Ok((findings, suite))
}

/// Tests that begin with the `preamble`, and detect each fault as surely as its witness among the `findings` does.
pub fn choose(
    planner: Planner,
    problem: &Problem,
    findings: &FaultFindings,
    preamble: &[Step],
    budget: &Budget,
) -> Result<Suite> {
    let Some(faults) = &problem.faults else { return Ok(Suite::default()) };
    let grace = budget.with_grace();
    let simulator = Simulator::new(faults, &problem.semantics, &Budget::unlimited());
    let mut greedy = Greedy::new(simulator, findings, &portfolio::prefix(problem, preamble)?, planner, &grace);

    let (mut best, mut stale_rounds) = (greedy.complete(Vec::new(), 0), 0);
    let cut = greedy.cut;
    trim(&mut best, faults.list.len());
    let lower_bound = lower_bound(problem, findings, planner) * u64::from(!best.is_empty());
    let factor = if planner.optimal { EFFORT_FACTOR_FOR_OPTIMUM } else { 1 };
    let most_effort = greedy.simulator.effort() + IMPROVING_EFFORT * u64::from(factor);
    let most_stale_rounds = MOST_STALE_ROUNDS * factor;
    for round in 1.. {
        let is_spent = greedy.simulator.effort() >= most_effort || stale_rounds >= most_stale_rounds;
        if is_spent || greedy.cost(&best) <= lower_bound || budget.cut(greedy.simulator.bytes()).is_some() {
            break;
        }
        let kept = if round < FRESH_ROUNDS { Vec::new() } else { part_of(&best, &mut greedy) };
        let mut tests = greedy.complete(kept, round);
        tests.shuffle(&mut greedy.random);
        trim(&mut tests, faults.list.len());
        stale_rounds = if greedy.cost(&tests) < greedy.cost(&best) { 0 } else { stale_rounds + 1 };
        // Accepting equal costs lets the rounds cross plateaus.
        if greedy.cut.is_none() && (greedy.cost(&tests), duration(&tests)) <= (greedy.cost(&best), duration(&best)) {
            best = tests;
        }
    }

    // A short test that fails is the easier to understand, so those come first.
    best.sort_by_key(|test| test.stimuli.len());
    let (mut tests, grace) = (Vec::new(), budget.with_grace());
    for test in &best {
        tests.extend(path::run_of(&mut greedy.simulator, &test.stimuli, preamble, &grace)?);
    }
    Ok(Suite {
        cut: cut.or((tests.len() < best.len()).then(|| grace.cut(0).unwrap_or(Cut::EffortLimit))),
        tests,
        lower_bound,
    })
}

/// Where the model has one answer to each input, a suite must take each edge whose absence can be detected.
fn lower_bound(problem: &Problem, findings: &FaultFindings, planner: Planner) -> u64 {
    let (model, mut needed) = (problem.model(), Set::default());
    let plain = problem
        .faults
        .iter()
        .filter(|faults| findings.is_deterministic && !faults.has_own_steps && model.processes.len() == 1);
    for (fault, finding) in plain.flat_map(|faults| faults.list.iter().zip(&findings.of)) {
        if let (Change::MissingEdge | Change::Target(_), Finding::Detectable(..)) = (&fault.change, finding) {
            let edge = &model.edges[fault.patch.edges[0].0];
            needed.insert((edge.source, edge.input));
        }
    }
    u64::from(planner.reset_cost) + needed.len() as u64
}

fn duration(tests: &[Test]) -> i64 {
    let stimuli = tests.iter().flat_map(|test| &test.stimuli);
    stimuli.map(|stimulus| stimulus.delay().0).sum()
}

/// Drops some whole tests, and cuts the end or a loop out of another, which is put last.
fn part_of(best: &[Test], greedy: &mut Greedy) -> Vec<Test> {
    let mut tests = best.to_vec();
    tests.shuffle(&mut greedy.random);
    let dropped = greedy.random.random_range(0..tests.len().min(MOST_DROPPED_TESTS + 1));
    tests.truncate(tests.len() - dropped);

    let Test { mut stimuli, states, .. } = tests.pop().expect("one test is always kept");
    let start = greedy.random.random_range(greedy.prefix.len()..=stimuli.len());
    let returns =
        Vec::from_iter((start + 1..stimuli.len()).filter(|&end| states[end - 1] == states[start - 1]).take(3));
    let end = match returns.len() {
        0 => stimuli.len(),
        count => returns.get(greedy.random.random_range(0..=count)).copied().unwrap_or(stimuli.len()),
    };
    stimuli.drain(start..end);
    tests.push(greedy.tried(stimuli));
    tests
}

/// Cuts from each test the last stimuli that detect nothing of their own, and drops the tests that detect nothing.
fn trim(tests: &mut Vec<Test>, fault_count: usize) {
    let mut counts: IndexVec<FaultId, u32> = index_vec![0; fault_count];
    tests.iter().flat_map(|test| &test.detections).for_each(|&(fault, _)| counts[fault] += 1);
    for test in tests.iter_mut() {
        let length = test.detections.iter().rfind(|&&(fault, _)| counts[fault] == 1).map_or(0, |&(_, length)| length);
        while let Some((fault, _)) = test.detections.pop_if(|(_, own)| *own > length) {
            counts[fault] -= 1;
        }
        test.stimuli.truncate(length);
    }
    tests.retain(|test| !test.detections.is_empty());
}
