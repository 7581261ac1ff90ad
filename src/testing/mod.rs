//! What the property tests share: seeded random models, and a way to set them up.

pub mod models;
pub mod networks;

use rand::SeedableRng;

use crate::api::coverage::Coverage;
use crate::api::options::Options;
use crate::base::source::SourceFile;
use crate::base::{OrderedSet, Random};
use crate::criteria::built_in;
use crate::semantics::Semantics;
use crate::semantics::layout::State;
use crate::semantics::stepper::Stepper;

/// One generator for each case. A failing test's output ends with the seed of the case that failed.
pub fn cases(usual_count: u64) -> impl Iterator<Item = Random> {
    let count = std::env::var("OBSCOV_CASES").map_or(usual_count, |count| count.parse().unwrap());
    (0..count).inspect(|seed| println!("seed {seed}")).map(Random::seed_from_u64)
}

/// `criterion` is a built-in one's name, or an observer's text.
pub fn coverage(model: &str, criterion: &str, options: &Options) -> Coverage {
    coverage_of("random.toml", model, criterion, options)
}

/// The same for a model in the format that its `name` tells.
pub fn coverage_of(name: &str, model: &str, criterion: &str, options: &Options) -> Coverage {
    println!("{model}\n{criterion}");
    let model = crate::Model::parse(name, model).unwrap_or_else(|error| panic!("{error}"));
    let observer = if criterion.contains('\n') {
        SourceFile::new("custom.toml", criterion)
    } else {
        built_in::source(criterion).unwrap()
    };
    Coverage::new(&model.0, options, &[observer]).unwrap_or_else(|error| panic!("{error}"))
}

/// The first `most` states, breadth first.
pub fn reachable_states(semantics: &Semantics, most: usize) -> Vec<State> {
    let mut stepper = Stepper::new(semantics);
    let mut states: OrderedSet<State> = [semantics.initial_state()].into_iter().collect();
    let mut expanded = 0;
    while expanded < states.len().min(most) {
        let steps = stepper.steps(&states[expanded]).unwrap();
        states.extend(steps.into_iter().map(|step| step.target));
        expanded += 1;
    }
    states.into_iter().take(most).collect()
}
