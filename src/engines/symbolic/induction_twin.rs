//! The invariants that induction proves against the states that the stepper reaches.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::api::options::Options;
use crate::base::Random;
use crate::base::budget::Budget;
use crate::criteria::replay::Replayer;
use crate::criteria::symbolic::SymbolicObserver;
use crate::engines::sat::decider::Decider;
use crate::engines::symbolic::induction::Prover;
use crate::semantics::symbolic::frame;
use crate::testing::{cases, coverage, reachable_states};

/// Guards and updates. Each update would fault in some of the states that its guard keeps it from.
const EDGES: &[(&str, &str)] = &[
    ("x > 0", "row[x - 1] = true"),
    ("x < 3 && !row[x + 1]", "y = 1"),
    ("y != 0 && 3 / y == 1", "row[0] = false"),
    ("y != 0 && x % y == 1", "y = 0"),
    ("y > 0 && 1 << (y - 1) == 2", "x = 1"),
    ("x == 0", "x = 1"),
    ("x == 1 || x == 2", "x = 3 - x"),
    ("y < 2", "y++; if (y == 2) row[3] = true;"),
];

fn model(random: &mut Random) -> String {
    let mut text = "variables = { x = '0..4', y = '0..3', row = 'array[0..3] of bool' }\n".to_owned();
    let count = random.random_range(1..=4);
    for (guard, update) in EDGES.choose_multiple(random, count) {
        text += &format!("[[edge]]\nguard = '{guard}'\nupdate = '{update}'\n");
    }
    text
}

#[test]
fn the_solver_finds_each_proved_invariant_true_in_every_reachable_state() {
    let budget = Budget::unlimited();
    let mut proved = 0;
    for mut random in cases(30) {
        let coverage = coverage(&model(&mut random), "edges", &Options::default());
        let semantics = coverage.semantics();
        let observer = SymbolicObserver::new(coverage.observer(), |_| false).unwrap();
        let mut prover = Prover::new(semantics, &observer, &budget);
        // With the initial position as the only sample, most candidates are wrong, so Houdini must drop them.
        prover.find_invariants(&[Replayer::new(semantics, coverage.observer()).unwrap().start], &[]);
        proved += prover.invariants.len();

        let Prover { terms, frame, invariants, .. } = &mut prover;
        let all_hold = terms.all(invariants.iter().copied());
        let one_fails = terms.not(all_hold);
        let mut decider = Decider::new(&budget);
        for state in reachable_states(semantics, usize::MAX) {
            let is_there = frame::is_state(terms, semantics, &frame.before, &state);
            assert!(decider.solve(terms, &[is_there, one_fails]).is_no(), "in {}", semantics.format_state(&state));
        }
    }
    assert!(proved > 0);
}
