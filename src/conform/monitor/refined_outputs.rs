//! Runs that are in the middle of a refined output. Their step covers its items only once the output is complete.

use super::query::StepQuery;
use super::runs::{Run, Runs};
use super::tracker::Tracker;
use crate::base::error::Result;

impl Tracker<'_> {
    pub(super) fn owes_output(&self, run: &Run) -> bool {
        run.has_pending_output() || self.semantics.is_within_output(&run.state)
    }

    /// `runs`, each after the silent steps that complete its refined outputs, if there are such.
    pub(super) fn with_outputs_completed(&mut self, runs: &Runs) -> Result<Runs> {
        let mut completed = Runs::default();
        for alone in runs.each_alone() {
            let (mut reached, mut waiting) = (alone.clone(), vec![0]);
            while let Some((run, gains)) = waiting.pop().and_then(|position| reached.0.get_index(position)) {
                if run.has_pending_output() || !self.owes_output(run) {
                    continue;
                }
                let (moved, gains) = (self.successors.moves(run, StepQuery::SILENT_STEP)?, gains.clone());
                for next in moved {
                    waiting.extend(self.admit(&mut reached, next, &gains)?);
                }
            }
            reached.0.retain(|run, _| !self.owes_output(run));
            completed.add_all(if reached.is_empty() { alone } else { reached });
        }
        Ok(completed)
    }

    /// Whether each of `runs` must show an output before anything else.
    pub(super) fn all_owe_output(&mut self, runs: &Runs) -> Result<bool> {
        if self.semantics.model.output_queue.is_none() {
            return Ok(runs.all_have_pending_output());
        }
        Ok(self.with_outputs_completed(runs)?.iter().all(|run| self.owes_output(run)))
    }
}
