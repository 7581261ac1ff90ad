//! Runs that take an input only after an internal step which the system may yet put off. A tester must not count on that
//! step until its deadline has come.

use super::Monitor;
use super::query::StepQuery;
use super::runs::{Run, Runs};
use super::successors::Successors;
use crate::base::OrderedSet;
use crate::base::error::Result;
use crate::formats::trace::observation::{Observation, Window};
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::{Bound, Constraint};
use crate::semantics::step::Step;

/// An input waits for at most this many deadlines in a row.
const MOST_DEADLINES: usize = 16;
/// So many runs are tried to which the environment's own steps lead.
const MOST_PREPARED_RUNS: usize = 256;

impl Successors<'_> {
    /// Whether time can pass in `run`, at some of its clock values.
    pub fn may_linger(&mut self, run: &Run) -> Result<bool> {
        let context = self.zone_graph.known_context(&run.state)?;
        let deadlines = context.invariant.iter().filter(|own| own.right == 0 && !context.stopped.contains(&own.left));
        let not_yet =
            Vec::from_iter(deadlines.map(|&own| Constraint { bound: Bound::below(own.bound.value()), ..own }));
        Ok(context.may_delay && !run.has_pending_output() && context.restrict(&mut run.zone.clone(), &not_yet))
    }

    /// `run` after each internal step that is not the system's to put off, as it is the environment's or a hidden one.
    pub fn prompt_moves(&mut self, run: &Run) -> Result<Vec<Run>> {
        let model = &*self.zone_graph.stepper.semantics.model;
        let is_prompt = |step: &Step| {
            let mut edges = step.choice.iter().map(|part| &model.edges[part.edge]);
            edges.all(|edge| edge.hidden || model.environment.contains(&edge.process))
        };
        let moves = self.concrete_moves(run, StepQuery::SILENT_STEP)?.into_iter();
        Ok(moves.filter(|(step, _)| is_prompt(step)).map(|(_, next)| next).collect())
    }
}

impl Monitor<'_> {
    /// The first time from that of `window` on, in ticks, at which `input` needs no internal step that the system may put
    /// off. `None` if one has no deadline.
    pub fn ready_from(&mut self, input: &Observation, mut window: Window) -> Result<Option<i64>> {
        for _ in 0..MOST_DEADLINES {
            let (far, mut last) = (window.latest() + self.outlasting_delay(), None);
            for alone in self.runs_until(window)?.within(Some(window)).each_alone() {
                if self.is_unready(&alone, &input.at(window))? {
                    let run = alone.iter().next().expect("it has one run").clone();
                    last = last.max(self.tracker().successors.wait(run, Some(far))?.iter().map(Run::latest).max());
                }
            }
            match last {
                None => return Ok(Some(window.time.0)),
                Some(last) if last >= far => break,
                Some(last) => window.time = Time(last + window.tolerance.0),
            }
        }
        Ok(None)
    }

    /// Whether the one run of `alone` takes `input`, but only after a step that the system may put off.
    fn is_unready(&mut self, alone: &Runs, input: &Observation) -> Result<bool> {
        let (tracker, mut prepared) = (self.tracker(), OrderedSet::from_iter(alone.iter().cloned()));
        if !tracker.successors.may_linger(&prepared[0])? {
            return Ok(false);
        }
        for position in 0..MOST_PREPARED_RUNS {
            let Some(run) = prepared.get_index(position).cloned() else { break };
            if tracker.takes_at_once(&run, input)? {
                return Ok(false);
            }
            prepared.extend(tracker.successors.prompt_moves(&run)?);
        }
        Ok(!tracker.after(alone, input)?.is_empty())
    }
}
