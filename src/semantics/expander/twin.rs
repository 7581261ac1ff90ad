//! The expander, which caches steps by their footprints, against the stepper, which runs each one.

use std::hash::Hash;

use crate::api::options::Options;
use crate::base::Map;
use crate::semantics::expander::{Expander, LastMove, Successors};
use crate::semantics::layout::ANY_WIDTH;
use crate::semantics::stepper::Stepper;
use crate::testing::{cases, coverage, models, reachable_states};

/// How often each occurs, as the two give their steps in different orders.
fn counted<T: Hash + Eq>(all: impl Iterator<Item = T>) -> Map<T, usize> {
    let mut counts = Map::default();
    for each in all {
        *counts.entry(each).or_default() += 1;
    }
    counts
}

#[test]
fn the_expander_gives_the_targets_and_effects_of_the_stepper() {
    let mut widths = std::collections::BTreeSet::new();
    for mut random in cases(60) {
        let coverage = coverage(&models::model(&mut random, 10), models::criterion(&mut random), &Options::default());
        let semantics = coverage.semantics();
        let (mut stepper, mut expander) = (Stepper::new(semantics), Expander::new(semantics));
        let mut found = Successors::default();
        for state in reachable_states(semantics, 200) {
            widths.insert(state.len());
            match state.len() {
                1 => expander.expand::<1>(&state, LastMove::UNKNOWN, &mut found).unwrap(),
                2 => expander.expand::<2>(&state, LastMove::UNKNOWN, &mut found).unwrap(),
                _ => expander.expand::<ANY_WIDTH>(&state, LastMove::UNKNOWN, &mut found).unwrap(),
            }
            let fast =
                counted(found.iter(state.len()).map(|(target, (label, _))| (target, expander.labels.effects(label))));
            let steps = stepper.steps(&state).unwrap();
            let plain = counted(steps.iter().map(|step| (&step.target[..], &step.effects[..])));
            assert_eq!(fast, plain, "from {}", semantics.format_state(&state));
        }
    }
    assert!(widths.len() > 1, "the cases must have states of one word and of several");
}
