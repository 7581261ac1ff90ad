//! One concrete run that explains a trace, for where a trace must become steps.

use std::rc::Rc;

use super::follow::{Engine, Halt, VAGUE_STOPWATCH};
use super::runs::{Gains, Runs};
use crate::base::OrderedMap;
use crate::base::error::{Error, Result};
use crate::observer::Observer;
use crate::semantics::Semantics;
use crate::semantics::step::Step;
use crate::trace::observation::{Observation, Sign};

/// How many pairs of a state and a place in the trace are tried.
const MOST_TRIED: usize = 200_000;

/// The fewest steps that show `observations`, or else the first observation that no steps show. The trace may stop
/// before the last step's outputs.
pub fn explaining_run(
    semantics: &Semantics,
    observer: &Observer,
    observations: &[Rc<Observation>],
) -> Result<std::result::Result<Vec<Step>, String>> {
    let observations: Vec<&Observation> = observations
        .iter()
        .map(|observation| &**observation)
        .filter(|seen| !matches!(seen.sign, Sign::Quiet))
        .collect();
    let mut engine = Engine::new(semantics, observer);
    let first = engine.begin(&[semantics.initial_state()])?.0.into_keys().next().expect("one state gives one run");
    let mut parents = OrderedMap::from_iter([((first, 0), None::<(usize, Step)>)]);
    let mut done = 0;
    while let Some((run, shown)) = parents.get_index(done).map(|(key, _)| key.clone()).filter(|_| done < MOST_TRIED) {
        if shown == observations.len() {
            let arrivals = std::iter::successors(parents[done].as_ref(), |(parent, _)| parents[*parent].as_ref());
            let mut steps: Vec<Step> = arrivals.map(|(_, step)| step.clone()).collect();
            steps.reverse();
            return Ok(Ok(steps));
        }
        for (step, next, is_shown) in engine.steps_towards(&run, observations[shown]).map_err(halted)? {
            let (mut runs, mut shown) = (Runs::default(), shown + usize::from(is_shown));
            runs.add(next, Gains::default());
            while runs.all_owe_output() && !runs.is_empty() && shown < observations.len() {
                (runs, shown) = (engine.after(&runs, observations[shown]).map_err(halted)?, shown + 1);
            }
            for run in runs.0.into_keys() {
                parents.entry((run, shown)).or_insert(Some((done, step.clone())));
            }
        }
        done += 1;
    }
    let farthest = parents.keys().map(|(_, shown)| *shown).max().unwrap_or(0);
    Ok(Err(format!(
        "event {}, {}, or what it leads to",
        farthest + 1,
        observations[farthest.min(observations.len() - 1)].text
    )))
}

fn halted(halt: Halt) -> Error {
    match halt {
        Halt::Model(error) => error,
        Halt::VagueStopwatch => Error::new(VAGUE_STOPWATCH),
        Halt::TooManyRuns => Error::new("too many runs of the model explain the trace"),
    }
}
