//! Keeps as many of a test's stored times as the clocks allow, the earlier ones first.

use crate::base::error::Result;
use crate::semantics::clocks::schedule::schedule;
use crate::semantics::clocks::time::Time;
use crate::semantics::step::Step;
use crate::semantics::stepper::Stepper;

/// How many steps may be scheduled in all tries together. The times that have not been tried by then are not kept.
const MOST_EFFORT: usize = 1_000_000;

/// Gives each of `steps` its `stored` time if the whole path still has times then. A range of steps that cannot all keep
/// theirs is halved.
pub fn keep(stepper: &mut Stepper, steps: &mut [Step], stored: &[Option<Time>], margin: Time) -> Result<()> {
    let mut ranges = Vec::from_iter(std::iter::once(0..steps.len()));
    for _ in 0..=MOST_EFFORT / steps.len().max(1) {
        let Some(range) = ranges.pop() else { break };
        range.clone().for_each(|position| steps[position].timing.at = stored[position]);
        if schedule(stepper, steps, margin)?.is_none() {
            steps[range.clone()].iter_mut().for_each(|step| step.timing.at = None);
            let middle = range.start.midpoint(range.end);
            if range.len() > 1 {
                ranges.extend([middle..range.end, range.start..middle]);
            }
        }
    }
    Ok(())
}
