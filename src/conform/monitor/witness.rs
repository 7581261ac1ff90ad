//! One concrete run that explains a trace, for where a trace must become steps.

use std::rc::Rc;

use super::follow::{Engine, TakenInput};
use super::halt::{Followed, Halt};
use super::runs::{Gains, Run, Runs};
use super::wanted::{Opening, Wanted};
use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, grouped};
use crate::criteria::Observer;
use crate::formats::trace::observation::{Observation, Sign};
use crate::model::lang::program::Direction;
use crate::semantics::Semantics;
use crate::semantics::precision::Precision;
use crate::semantics::step::Step;

/// How many points are tried.
const MOST_TRIED: usize = 200_000;

/// The fewest steps that show `observations`, or else the first observation that no steps show. The trace may stop
/// before the last step's outputs.
pub fn explaining_run(
    semantics: &Semantics,
    observer: &Observer,
    observations: &[Rc<Observation>],
) -> Result<Result<Vec<Step>, String>> {
    let is_shown_by_a_step = |observation: &&Observation| !matches!(observation.sign, Sign::Quiet);
    let mut search = Search {
        engine: Engine::new(semantics, observer),
        observations: observations.iter().map(Rc::as_ref).filter(is_shown_by_a_step).collect(),
        points: OrderedMap::default(),
        precision: Precision::Exact,
    };
    let end = search.run().map_err(Halt::into_error)?;
    if end.is_none() && !search.precision.is_complete() {
        let error = Error::input(format!("no run was found that explains {}", search.obstacle()));
        return Err(
            error.help("wide arguments and selected values that are left out are only sampled here, so give them")
        );
    }
    Ok(end.map(|end| search.steps_to(end)).ok_or_else(|| search.obstacle()))
}

/// A run, and how many of the observations it has shown.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Point {
    run: Run,
    shown: usize,
}

struct Search<'a> {
    engine: Engine<'a>,
    observations: Vec<&'a Observation>,
    /// Breadth first, each with the position of the point before it and the step from there.
    points: OrderedMap<Point, Option<(usize, Step)>>,
    /// Of the steps that were tried.
    precision: Precision,
}

impl Search<'_> {
    /// The position of a point that has shown everything.
    fn run(&mut self) -> Followed<Option<usize>> {
        let first = self.engine.begin(&[self.engine.semantics.initial_state()])?;
        self.points.extend(first.0.into_keys().map(|run| (Point { run, shown: 0 }, None)));

        for position in 0..MOST_TRIED {
            let Some((point, _)) = self.points.get_index(position) else { return Ok(None) };
            if point.shown == self.observations.len() {
                return Ok(Some(position));
            }
            for (step, inside) in self.steps_from(point.clone())? {
                for next in self.finish_step(inside)? {
                    self.points.entry(next).or_insert_with(|| Some((position, step.clone())));
                }
            }
        }
        let most = grouped(MOST_TRIED);
        Err(Error::input(format!("no run that explains the trace is among the first {most}, which is the limit"))
            .into())
    }

    /// The steps that come silently before the next observation, and those that show it.
    fn steps_from(&mut self, Point { run, shown }: Point) -> Followed<Vec<(Step, Point)>> {
        let observation = self.observations[shown];
        let mut found = Vec::new();
        for run in self.engine.mover.wait(run, None)?.into_iter().filter(|run| run.precision.is_real()) {
            if observation.pins.is_none() {
                for (step, run) in self.moves(&run, Wanted::SILENT_STEP)? {
                    found.push((step, Point { run, shown }));
                }
            }
            for (step, run) in self.steps_showing(run, observation)? {
                found.push((step, Point { run, shown: shown + 1 }));
            }
        }
        Ok(found)
    }

    fn moves(&mut self, run: &Run, wanted: Wanted) -> Result<Vec<(Step, Run)>> {
        if self.engine.mover.is_wide(run, wanted) {
            self.precision = Precision::Fewer;
        }
        self.engine.mover.concrete_moves(run, wanted)
    }

    fn steps_showing(&mut self, mut run: Run, observation: &Observation) -> Followed<Vec<(Step, Run)>> {
        let pins = observation.pins.as_deref();
        let Sign::Message { direction, action, arguments } = &observation.sign else {
            return Ok(self.moves(&run, Wanted { opening: Opening::Nothing, pins })?);
        };
        let Some(action) = *action else { return Ok(Vec::new()) };

        let moves = match direction {
            Direction::Output => self.moves(&run, Wanted { opening: Opening::Output(action), pins })?,
            Direction::Input => {
                let Some(TakenInput { values, names }) = self.engine.take_input(&run, action, arguments) else {
                    return Ok(Vec::new());
                };
                run.names = names;
                self.moves(&run, Wanted { opening: Opening::Input(action, &values), pins })?
            }
        };
        let mut found = Vec::new();
        for (step, inside) in moves {
            found.extend(self.engine.show(inside, arguments)?.map(|shown| (step, shown)));
        }
        Ok(found)
    }

    /// The points after the outputs that the step under way still owes, as far as the trace goes.
    fn finish_step(&mut self, Point { run, mut shown }: Point) -> Followed<Vec<Point>> {
        let mut runs = Runs::single(run, Gains::default());
        while !runs.is_empty() && runs.all_owe_output() && shown < self.observations.len() {
            runs = self.engine.after(&runs, self.observations[shown])?;
            shown += 1;
        }
        Ok(runs.0.into_keys().map(|run| Point { run, shown }).collect())
    }

    fn steps_to(&self, mut position: usize) -> Vec<Step> {
        let mut steps = Vec::new();
        while let Some((parent, step)) = &self.points[position] {
            steps.push(step.clone());
            position = *parent;
        }
        steps.reverse();
        steps
    }

    fn obstacle(&self) -> String {
        let farthest = self.points.keys().map(|point| point.shown).max().unwrap_or(0);
        let observation = self.observations[farthest.min(self.observations.len() - 1)];
        format!("event {}, {}, or what it leads to", farthest + 1, observation.text)
    }
}
