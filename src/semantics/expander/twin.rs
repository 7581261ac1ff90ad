//! The expander, which caches steps by their footprints, against the stepper, which runs each one.

use std::hash::Hash;

use rand::Rng;

use crate::api::options::Options;
use crate::base::{Map, Random};
use crate::semantics::expander::{Expander, LastMove, Sources, Successors};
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

/// A line of small processes, each of which talks to the next. Some read a variable that is too wide for a table.
fn line(random: &mut Random) -> String {
    let mut text = "variables = { wire = '0..2', wide = '0..99999' }\nchannels.link.index = '0..7'\n".to_owned();
    for own in 0..7 {
        let guard = models::pick(random, &["true", "wire > 0", "held != wire", "held < 2", "wide < 3"]);
        let update = models::pick(random, &["", "held = (held + 1) % 3", "wire = held", "wide = held"]);
        let takes = if own == 0 { String::new() } else { format!("sync = 'link[{own}]?', ") };
        text += &format!(
            "[process.P{own}]\nvariables.held = '0..2'\nedge = [\n\
             {{ from = 'main', to = 'full', {takes}update = 'held = wire' }},\n\
             {{ from = 'full', to = 'main', sync = 'link[{}]!', update = 'wire = (held + 1) % 3' }},\n\
             {{ from = 'full', guard = '{guard}', update = '{update}' }}]\n",
            own + 1
        );
    }
    text
}

#[test]
fn the_expander_gives_the_targets_and_effects_of_the_stepper() {
    let (mut widths, mut tables) = (std::collections::BTreeSet::new(), 0);
    for mut random in cases(60) {
        let (model, criterion) = match random.random_ratio(1, 4) {
            true => (line(&mut random), "def-use"),
            false => (models::model(&mut random, 10), models::criterion(&mut random)),
        };
        let coverage = coverage(&model, criterion, &Options::default());
        let semantics = coverage.semantics();
        let (mut stepper, mut expander) = (Stepper::new(semantics), Expander::new(semantics));
        let (mut sources, mut found, words) = (Sources::default(), Successors::default(), semantics.layout.state_words);
        widths.insert(words);
        tables += semantics.move_plan().crews.iter().filter(|crew| crew.index.is_some()).count();
        for states in reachable_states(semantics, 200).chunks(expander.most_sources()) {
            sources.clear();
            states.iter().for_each(|state| sources.push(state, LastMove::UNKNOWN));
            match words {
                1 => expander.expand::<1>(&sources, &mut found).unwrap(),
                2 => expander.expand::<2>(&sources, &mut found).unwrap(),
                _ => expander.expand::<ANY_WIDTH>(&sources, &mut found).unwrap(),
            }
            for (state, source) in states.iter().zip(0..) {
                let own = found.iter(words).filter(|(_, step)| step.source == source);
                let fast = counted(own.map(|(target, step)| (target, expander.labels.effects(step.label))));
                let steps = stepper.steps(state).unwrap();
                let plain = counted(steps.iter().map(|step| (&step.target[..], &step.effects[..])));
                assert_eq!(fast, plain, "from {}", semantics.format_state(state));
            }
        }
    }
    assert!(tables > 0, "no case has a crew with a table");
    assert!(widths.len() > 1, "the cases must have states of one word and of several");
}
