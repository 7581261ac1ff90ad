//! The passing of time between the events of a test.

use super::follow::{Engine, Followed, Halt};
use super::outcome::{FalseGuard, Story};
use super::runs::{Run, Runs};
use crate::lang::check::clocks::has_clocks;
use crate::lang::types::Type;
use crate::model::Urgency;
use crate::semantics::clocks::stay::TEST_CLOCK;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::clocks::{Bound, Clock};
use crate::trace::observation::Window;

/// The test's clock has the last row of every zone.
fn test_row(zone: &Zone) -> usize {
    zone.size() - 1
}

/// Keeps the part of `runs` whose time is within `window`.
pub fn narrow(runs: Runs, window: Option<Window>) -> Runs {
    let Some(window) = window else { return runs };
    let mut narrowed = Runs::default();
    for (mut run, gains) in runs.0 {
        let row = test_row(&run.zone);
        if run.zone.constrain(0, row, Bound::at_most(-window.earliest()))
            && run.zone.constrain(row, 0, Bound::at_most(window.latest()))
        {
            narrowed.add(run, gains);
        }
    }
    narrowed
}

/// The latest time that any of `runs` can be at, in ticks.
pub fn latest(runs: &Runs) -> Option<i64> {
    runs.0.keys().map(|run| run.zone.get(test_row(&run.zone), 0).value()).max()
}

impl Engine<'_> {
    /// `run` after any time up to `horizon`, in ticks. With none, the test's clock is let go, so that runs can repeat.
    /// A step takes no time, so a run inside one stays as it is.
    pub fn wait(&mut self, mut run: Run, horizon: Option<i64>) -> Followed<Vec<Run>> {
        if !self.semantics.model.is_timed() || !run.owed.is_empty() {
            return Ok(vec![run]);
        }
        let mut stay = self.walker.known_stay(&run.state)?;
        if horizon.is_some() && !stay.passes_time_exactly(&run.zone) {
            return Err(Halt::VagueStopwatch);
        }
        stay.pass_time(&mut run.zone);
        match horizon {
            Some(horizon) if !run.zone.constrain(test_row(&run.zone), 0, Bound::at_most(horizon)) => {
                return Ok(Vec::new());
            }
            Some(_) => {}
            None => std::rc::Rc::make_mut(&mut stay).let_go(TEST_CLOCK),
        }
        let ceilings = &self.semantics.ceilings;
        if ceilings.everywhere.is_empty() {
            stay.extrapolate(&mut run.zone);
            return Ok(vec![run]);
        }
        Ok(stay
            .split_and_normalise(run.zone.clone(), &ceilings.differences)
            .into_iter()
            .map(|zone| Run { zone, ..run.clone() })
            .collect())
    }

    /// Whether the system, if it were not for the environment's own deadlines, could stay in one of `runs` until `window`.
    pub fn could_system_wait(&mut self, runs: &Runs, window: Window) -> Followed<bool> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        for run in runs.0.keys().filter(|run| run.owed.is_empty()) {
            let mut stay = (*self.walker.known_stay(&run.state)?).clone();
            stay.invariant.clear();
            stay.may_delay = !self.walker.stepper.has_urgent_step(&run.state)?;
            for location in semantics.locations(&run.state) {
                if !model.environment.contains(&model.locations[location].process) {
                    stay.invariant.extend(self.walker.stepper.invariant_of(&run.state, location)?);
                    stay.may_delay &= model.locations[location].urgency == Urgency::Normal;
                }
            }
            let mut zone = run.zone.clone();
            stay.pass_time(&mut zone);
            if zone.allows(0, test_row(&zone), Bound::at_most(-window.earliest())) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tells the story of a time that `runs`, which have waited as long as they can, do not reach.
    pub fn explain_deadline(&mut self, runs: &Runs, story: &mut Story) {
        let (semantics, deadline) = (self.semantics, latest(runs));
        for run in runs.0.keys().filter(|run| Some(run.zone.get(test_row(&run.zone), 0).value()) == deadline).take(1) {
            for location in semantics.locations(&run.state).map(|location| &semantics.model.locations[location]) {
                let Some(invariant) = location.invariant.as_ref().filter(|invariant| has_clocks(invariant)) else {
                    continue;
                };
                let values = format!("time goes past {}", Time(deadline.unwrap_or(0).max(0)));
                story.guards.push(FalseGuard {
                    edge: location.name.clone(),
                    guard: invariant.span.in_one_line(),
                    source: invariant.span.to_string(),
                    values,
                });
            }
        }
    }

    /// `x=2, y in 1..3`, for those of `clocks` that are active in `run`.
    pub fn spell_clocks(&mut self, run: &Run, clocks: &[Clock]) -> Followed<String> {
        let stay = self.walker.known_stay(&run.state)?;
        let cells = self
            .semantics
            .model
            .cells()
            .iter()
            .filter(|cell| cell.ty == Type::Clock && clocks.contains(&(cell.initial as Clock)));
        let spell = |cell: &crate::lang::program::Cell| {
            let row = stay.row(cell.initial as Clock)?;
            let (least, greatest) = (Time(-run.zone.get(0, row).value()), run.zone.get(row, 0));
            Some(match greatest {
                Bound::NONE => format!("{} is past {least}", cell.name),
                _ if greatest.value() == least.0 => format!("{}={least}", cell.name),
                _ => format!("{} is in {least}..{}", cell.name, Time(greatest.value())),
            })
        };
        Ok(cells.filter_map(spell).collect::<Vec<_>>().join(", "))
    }
}
