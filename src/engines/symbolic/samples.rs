//! Reachable positions, against which guesses at invariants are tried before the solver sees them.

use rand::SeedableRng;
use rand::seq::IndexedRandom;

use crate::base::error::Result;
use crate::base::stop::Budget;
use crate::base::{OrderedSet, Random};
use crate::criteria::replay::{Path, Position, Replayer};

const MOST_SAMPLES: usize = 1_500;
const MOST_FROM_ONE_PATH: usize = MOST_SAMPLES / 4;
/// The steps that may be computed for all walks together.
const EFFORT: usize = 30_000;
const WALK_LENGTH: usize = 30;

/// The first position, then those along `paths`, then those on random walks from any of these.
pub fn samples(replayer: &mut Replayer, paths: &[Path], budget: &Budget) -> Result<Vec<Position>> {
    let mut seen = OrderedSet::from_iter([replayer.start.clone()]);
    for path in paths {
        if let Some(replay) = replayer.replay(path)? {
            seen.extend(replay.positions.into_iter().take(MOST_FROM_ONE_PATH));
        }
    }

    let starts = Vec::from_iter(seen.iter().cloned());
    let mut sampler = Sampler { replayer, seen, random: Random::seed_from_u64(0), effort: 0 };
    while sampler.effort < EFFORT && sampler.seen.len() < MOST_SAMPLES && budget.cut(0).is_none() {
        let start = starts.choose(&mut sampler.random).expect("the first position is there");
        sampler.walk(start.clone(), budget)?;
    }
    Ok(sampler.seen.into_iter().collect())
}

struct Sampler<'s, 'a> {
    replayer: &'s mut Replayer<'a>,
    seen: OrderedSet<Position>,
    random: Random,
    effort: usize,
}

impl Sampler<'_, '_> {
    fn walk(&mut self, mut position: Position, budget: &Budget) -> Result<()> {
        for _ in 0..WALK_LENGTH {
            // A model error here is for the hunt to find, with its trace.
            let stepper = &mut self.replayer.zone_graph.stepper;
            stepper.watch(budget);
            let mut steps = stepper.steps(&position.state).unwrap_or_default();
            if stepper.unwatch().is_some() {
                self.effort = EFFORT;
            }
            self.effort += 1 + steps.len();
            if steps.iter().any(|step| step.target != position.state) {
                steps.retain(|step| step.target != position.state);
            }

            let Some(step) = steps.choose(&mut self.random) else { break };
            let advanced = self.replayer.follower.advance(&position.tokens, &position.state, step)?;
            position = Position { state: step.target.clone(), tokens: advanced.tokens };
            self.seen.insert(position.clone());
        }
        Ok(())
    }
}
