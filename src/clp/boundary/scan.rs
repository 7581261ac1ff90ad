//! Measures the steps from the nearest states, breadth first.

use super::sides::Sides;
use crate::base::OrderedMap;
use crate::base::error::Result;
use crate::base::stop::Allowance;
use crate::clp::replay::Replayer;
use crate::semantics::step::{Step, path_to};
use crate::semantics::story;
use crate::semantics::walker::{Situation, Walker};

const MOST_STEPS: usize = 1_000_000;
/// A scan on samples of wide arguments settles nothing, and only gives the solver a start.
const MOST_SAMPLED_STEPS: usize = 30_000;

/// Tells whether it saw every step of the model.
pub fn scan(sides: &mut Sides, replayer: &mut Replayer, allowance: &Allowance) -> Result<bool> {
    let semantics = sides.semantics;
    let is_sampled = semantics.sampled_edges().next().is_some();
    let most_steps = if is_sampled { MOST_SAMPLED_STEPS } else { MOST_STEPS };

    let mut parents = OrderedMap::from_iter([(replayer.first.clone(), None)]);
    let (mut current, mut steps_computed) = (0, 0);
    while let Some(from) = parents.get_index(current).map(|(from, _)| from.clone()) {
        if steps_computed > most_steps || allowance.cut(0).is_some() {
            return Ok(false);
        }
        let steps = checked_steps(&mut replayer.walker, &from)
            .map_err(|error| story::with_trace(error, semantics, "a trace", &path_to(&parents, current)))?;
        steps_computed += steps.len();

        for (step, arrived) in steps {
            sides.note(&from.state, &step, &|| [path_to(&parents, current), vec![step.choice.clone()]].concat());
            parents.entry(arrived).or_insert(Some((current, step.choice)));
        }
        current += 1;
    }
    Ok(!is_sampled)
}

fn checked_steps(walker: &mut Walker, from: &Situation) -> Result<Vec<(Step, Situation)>> {
    walker.check_invariant(&from.state)?;
    walker.steps(from)
}
