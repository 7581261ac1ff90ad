//! Random simulation, which refutes most candidate invariants before the solver sees them.

use rand::SeedableRng;
use rand::seq::IndexedRandom;

use crate::base::error::Result;
use crate::base::stop::Budget;
use crate::base::{OrderedSet, Random};
use crate::criteria::replay::{Path, Position, Replayer};

const MAX_POSITIONS: usize = 1_500;
const MAX_POSITIONS_PER_PATH: usize = MAX_POSITIONS / 4;
/// For all walks together.
const MAX_COMPUTED_STEPS: usize = 30_000;
const STEPS_PER_WALK: usize = 30;

/// The initial position, then those along `paths`, and then those on random walks from any of these.
pub fn reachable_positions(replayer: &mut Replayer, paths: &[Path], budget: &Budget) -> Result<Vec<Position>> {
    let mut seen = OrderedSet::from_iter([replayer.start.clone()]);
    for path in paths {
        if let Some(replay) = replayer.replay(path)? {
            seen.extend(replay.positions.into_iter().take(MAX_POSITIONS_PER_PATH));
        }
    }

    let starts = Vec::from_iter(seen.iter().cloned());
    let (mut random, mut computed) = (Random::seed_from_u64(0), 0);
    while computed < MAX_COMPUTED_STEPS && seen.len() < MAX_POSITIONS && budget.cut(0).is_none() {
        let mut position = starts.choose(&mut random).expect("the initial position is there").clone();
        for _ in 0..STEPS_PER_WALK {
            let stepper = replayer.stepper();
            stepper.watch(budget);
            // A model error ends the walk. Bounded model checking reports it later, with a trace.
            let mut steps = stepper.steps(&position.state).unwrap_or_default();
            computed += if stepper.unwatch().is_some() { MAX_COMPUTED_STEPS } else { 1 + steps.len() };
            if steps.iter().any(|step| step.target != position.state) {
                steps.retain(|step| step.target != position.state);
            }

            let Some(step) = steps.choose(&mut random) else { break };
            let tokens = replayer.follower().advance(&position.tokens, &position.state, step)?.tokens;
            position = Position { state: step.target.clone(), tokens };
            seen.insert(position.clone());
        }
    }
    Ok(seen.into_iter().collect())
}
