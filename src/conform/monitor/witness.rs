//! Finds one concrete run that explains a trace, by a search of the product of the model with the trace.

use super::query::{Opening, StepQuery};
use super::runs::{Gains, Run, Runs};
use super::tracker::{TakenInput, Tracker};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::grouped;
use crate::criteria::Observer;
use crate::engines::search::sequential::{Outcome, Search};
use crate::formats::trace::observation::{Observation, Sign};
use crate::model::lang::program::Direction;
use crate::semantics::Semantics;
use crate::semantics::precision::Precision;
use crate::semantics::step::Step;
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};

const MOST_EXPANDED_POINTS: usize = 200_000;

/// The fewest steps that show `observations`, or else the first observation that no steps show. The trace may stop
/// before the last step's outputs.
pub fn explaining_run(
    semantics: &Semantics,
    observer: &Observer,
    observations: &[impl AsRef<Observation>],
) -> Result<Result<Vec<Step>, String>> {
    let is_shown_by_a_step = |observation: &&Observation| !matches!(observation.sign, Sign::Quiet | Sign::End);
    let observations = Vec::from_iter(observations.iter().map(AsRef::as_ref).filter(is_shown_by_a_step));
    let tracker = Tracker::new(semantics, observer);
    let mut product = AlongTrace { tracker, observations: &observations, precision: Precision::Exact };
    let mut search = Search::new(product.initial()?, &Budget::unlimited(), u64::MAX);
    let outcome =
        search.find(&mut product, |node, at| at.shown == observations.len() || node == MOST_EXPANDED_POINTS)?;

    let obstacle = || {
        let farthest = search.states().map(|point| point.shown).max().unwrap_or(0);
        format!("event {}, {}, or what it leads to", farthest + 1, observations[farthest].text)
    };
    match outcome {
        Outcome::Found(node) if node < MOST_EXPANDED_POINTS => Ok(Ok(search.path_to(node))),
        Outcome::Exhausted(precision) if precision.is_complete() => Ok(Err(obstacle())),
        Outcome::Exhausted(_) => Err(Error::input(format!("no run was found that explains {}", obstacle()))
            .help("wide arguments and selected values that are left out are only sampled here, so give them")),
        Outcome::Found(_) | Outcome::Cut(_) => {
            let most = grouped(MOST_EXPANDED_POINTS);
            Err(Error::limit(format!("no run that explains the trace is among the first {most}, which is the limit")))
        }
    }
}

/// A run, and how many of the observations it has shown.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Point {
    run: Run,
    shown: usize,
}

/// Model × trace: the steps of the model that agree with the observations.
struct AlongTrace<'a> {
    tracker: Tracker<'a>,
    observations: &'a [&'a Observation],
    /// `Fewer` once values that the trace leaves open have been sampled.
    precision: Precision,
}

impl TransitionSystem for AlongTrace<'_> {
    type State = Point;
    type Label = Step;

    fn initial(&mut self) -> Result<Point> {
        let runs = self.tracker.begin(&[self.tracker.semantics.initial_state()])?;
        Ok(Point { run: runs.iter().next().expect("one state begins one run").clone(), shown: 0 })
    }

    fn successors(&mut self, from: &Point, _: &Budget, into: &mut Transitions<Self>) -> Result<Precision, Abort> {
        for (step, inside) in self.steps_from(from.clone())? {
            into.extend(self.finish_step(inside)?.into_iter().map(|next| (step.clone(), next)));
        }
        Ok(self.precision)
    }

    fn bytes(point: &Point) -> usize {
        size_of::<(Point, Step)>() + size_of_val(&point.run.state[..])
    }
}

impl AlongTrace<'_> {
    /// The steps that come silently before the next observation, and those that show it.
    fn steps_from(&mut self, Point { run, shown }: Point) -> Result<Vec<(Step, Point)>> {
        let observation = self.observations[shown];
        let mut found = Vec::new();
        for run in self.tracker.successors.wait(run, None)?.into_iter().filter(|run| run.precision.is_real()) {
            if observation.pins.is_none() {
                for (step, run) in self.moves(&run, StepQuery::SILENT_STEP)? {
                    found.push((step, Point { run, shown }));
                }
            }
            for (step, run) in self.steps_showing(run, observation)? {
                found.push((step, Point { run, shown: shown + 1 }));
            }
        }
        Ok(found)
    }

    fn moves(&mut self, run: &Run, wanted: StepQuery) -> Result<Vec<(Step, Run)>> {
        if self.tracker.successors.is_wide(run, wanted) {
            self.precision = Precision::Fewer;
        }
        self.tracker.successors.concrete_moves(run, wanted)
    }

    fn steps_showing(&mut self, mut run: Run, observation: &Observation) -> Result<Vec<(Step, Run)>> {
        let pins = observation.pins.as_deref();
        let Sign::Message { direction, action, arguments } = &observation.sign else {
            return self.moves(&run, StepQuery { opening: Opening::Nothing, pins });
        };
        let Some(action) = *action else { return Ok(Vec::new()) };

        let moves = match direction {
            Direction::Output => self.moves(&run, StepQuery { opening: Opening::Output(action), pins })?,
            Direction::Input => {
                let Some(TakenInput { values, names }) = self.tracker.take_input(&run, action, arguments) else {
                    return Ok(Vec::new());
                };
                run.names = names;
                self.moves(&run, StepQuery { opening: Opening::Input(action, &values), pins })?
            }
        };
        let mut found = Vec::new();
        for (step, inside) in moves {
            found.extend(self.tracker.show(inside, arguments)?.map(|shown| (step, shown)));
        }
        Ok(found)
    }

    /// The points after the outputs that the step under way still owes, as far as the trace goes.
    fn finish_step(&mut self, Point { run, mut shown }: Point) -> Result<Vec<Point>> {
        let mut runs = Runs::single(run, Gains::default());
        while !runs.is_empty() && runs.all_have_pending_output() && shown < self.observations.len() {
            runs = self.tracker.after(&runs, self.observations[shown])?;
            shown += 1;
        }
        Ok(runs.0.into_keys().map(|run| Point { run, shown }).collect())
    }
}
