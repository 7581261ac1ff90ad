//! What a planned test would do if the system made all the choices that it plans.

use std::sync::Arc;

use super::Monitor;
use super::faults::FaultScorer;
use super::runs::{self, Runs};
use crate::base::Set;
use crate::base::error::Result;
use crate::criteria::tokens::ItemId;
use crate::formats::trace::observation::Observation;
use crate::model::lang::program::Direction;
use crate::semantics::clocks::time::Time;
use crate::semantics::layout::State;

#[derive(Default)]
pub struct Forecast {
    /// For each observation that the model explains, the states that the model may be in before it.
    pub sources: Vec<Set<State>>,
    /// The positions of the inputs whose planned answer no right system gives, as where a test leaves its outputs out.
    pub misanswered: Set<usize>,
    /// The observers' items that the test reaches.
    pub items: Set<ItemId>,
    /// The inputs among this many observations detect some fault whatever the system chooses.
    pub detecting_length: usize,
}

impl Monitor<'_> {
    /// Follows `planned` from the initial state, for as long as the model explains it. This adds no test.
    pub fn forecast(&mut self, planned: &[Arc<Observation>]) -> Result<Forecast> {
        let mut forecast = Forecast::default();
        match self.fill(&mut forecast, planned) {
            Err(error) if !error.is_limit() => Err(error),
            _ => Ok(forecast),
        }
    }

    fn fill(&mut self, forecast: &mut Forecast, planned: &[Arc<Observation>]) -> Result<()> {
        let (problem, start) = (self.problem, [self.problem.semantics.initial_state()]);
        // The monitor's own scorer leaves out the faults that earlier tests have detected.
        let mut scoring = FaultScorer::new(problem, &start, Time::default()).map(|scorer| (scorer.begin(), scorer));
        let tracker = self.tracker();
        let (mut current, mut last_input) = (tracker.begin(&start)?, None);
        for (position, observation) in planned.iter().enumerate() {
            let is_input = observation.direction() == Some(Direction::Input);
            let races = is_input && !problem.model().is_timed() && !tracker.can_fall_silent(&current)?;
            let mut next = tracker.after(&current, observation)?;
            if races || (next.is_empty() && (!is_input || current.all_have_pending_output())) {
                forecast.misanswered.extend(last_input);
            }
            if next.is_empty() {
                break;
            }
            last_input = is_input.then_some(position).or(last_input);
            let sources = if is_input { tracker.closure(&current)? } else { Runs::default() };
            forecast.sources.push(sources.iter().map(|run| run.state.clone()).collect());

            if let Some((score, scorer)) = &mut scoring {
                scorer.observe(score, tracker, &current, observation, races, false);
                if !std::mem::take(&mut score.certain).is_empty() {
                    forecast.detecting_length = position;
                }
            }
            forecast.items.extend(runs::take_certain([&mut next]).into_iter().chain(next.possible()));
            current = next;
        }
        if let Some((score, scorer)) = &mut scoring {
            scorer.end(score);
            if !score.certain.is_empty() {
                forecast.detecting_length = forecast.sources.len();
            }
        }
        Ok(())
    }
}
