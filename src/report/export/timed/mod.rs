//! A test of a model with clocks as code must run it. A generated test takes each step as early as it can, and a right
//! system need not. So each event has a window, in terms of the times at which earlier events really happened.

mod forecast;
mod history;

use serde::Serialize;

use self::forecast::{Forecast, Forecaster, MAX_STAMPS};
use self::history::{History, Interval, Run, Window};
use super::ending::{self, Ending};
use super::script;
use crate::api::coverage::Coverage;
use crate::base::error::{Error, Result};
use crate::base::{Map, OrderedSet};
use crate::formats::trace::write::{self, Event};
use crate::generate::test::Test;
use crate::model::Model;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::step::{self, Message, Step};

/// How many runs are followed from all states of one ending. A test whose system goes on beyond them is inconclusive.
const MAX_RUNS_IN_AN_ENDING: usize = 1_000;
/// An ending is cut off where the times of more events matter than this many, plus one for each clock. That happens
/// when outputs hide which clocks they reset, and each further output would then lengthen all windows.
const SPARE_STAMPS: usize = 4;

#[derive(Serialize)]
pub struct TimedScript {
    name: String,
    lines: Vec<Line>,
    ending: Ending<Allowed>,
    /// How long the test listens at its end, and past the planned time of an output that has no deadline.
    patience: Time,
}

impl TimedScript {
    pub fn window_count(&self) -> usize {
        let in_lines = self.lines.iter().map(|line| line.allowed.len() + line.refusals.len());
        in_lines.chain(self.ending.iter().map(Vec::len)).sum()
    }
}

/// An input to send, or an output to expect.
#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    event: Event,
    /// The planned time since the line before.
    wait: Time,
    /// All that the system may show after the line before.
    allowed: Vec<Allowed>,
    /// The times at which the event belongs to the step that the test plans.
    aim: Window,
    /// When an input may find the system in a state that does not take it.
    refusals: Vec<Window>,
}

/// An output and when it may come, or silence and how long it may last.
#[derive(Serialize)]
struct Allowed {
    #[serde(flatten)]
    event: Event,
    window: Window,
}

pub fn scripts(coverage: &Coverage, tests: &[Test]) -> Result<Vec<TimedScript>> {
    let forecaster = Forecaster::new(coverage.semantics(), script::budget(coverage));
    let mut builder = ScriptBuilder { model: coverage.model(), forecaster };
    script::for_each_test(tests, |test| builder.script(test))
}

struct ScriptBuilder<'a> {
    model: &'a Model,
    forecaster: Forecaster<'a>,
}

impl ScriptBuilder<'_> {
    fn script(&mut self, test: &Test) -> Result<TimedScript> {
        script::refuse_fresh_output_names(self.model, test)?;
        let mut lines = Vec::new();
        // `history` has all runs that show the test's events, and `plan` only the run that the test was made from.
        let (mut history, mut plan) = (self.forecaster.start(), self.forecaster.start());
        let (mut last_event, mut last_step) = (0, 0);
        for step in &test.steps {
            plan.runs = vec![self.take_as_planned(&plan, step)?];
            last_step = step.timing.at.map_or(last_step, |time| time.0);
            for (position, message) in step.messages.iter().enumerate() {
                let is_input = position == 0 && step::has_input(self.model, &step.choice);
                let (mut line, runs) = self.line(&history, message, is_input)?;
                line.wait = Time(last_step - std::mem::replace(&mut last_event, last_step));
                line.aim = plan.window(&plan.runs[0].zone, &plan.runs[0].zone);
                lines.push(line);
                history = self.forecaster.extend(&history, runs)?;
                plan.runs[0].pending.pop();
                plan = self.forecaster.extend(&plan, plan.runs.clone())?;
            }
        }

        let mut runs_followed = 0;
        let ending = ending::explore(history, |history| self.transitions(history, &mut runs_followed))?;
        let allowed =
            lines.iter().flat_map(|line| &line.allowed).chain(ending[0].iter().map(|transition| &transition.label));
        let longest =
            allowed.flat_map(|allowed| &allowed.window).map(Interval::longest_delay).max().unwrap_or_default();
        let end = test.until.map_or(last_step, |until| until.0);
        let patience = Time(longest.0.max(end - last_event) + Time::TICKS_PER_UNIT);
        Ok(TimedScript { name: test.name.clone(), lines, ending, patience })
    }

    fn take_as_planned(&mut self, plan: &History, step: &Step) -> Result<Run> {
        let mut run = plan.runs[0].clone();
        self.forecaster.wait(&mut run)?;
        Ok(self.forecaster.take(&run, step)?.ok_or_else(impossible_test)?.after)
    }

    /// The line as far as it does not depend on the plan, and the runs that have just shown `message`.
    fn line(&mut self, history: &History, message: &Message, is_input: bool) -> Result<(Line, Vec<Run>)> {
        let mut forecast = self.forecaster.forecast(history)?;
        let allowed = self.allowed(history, &forecast)?.into_iter().map(|(allowed, _)| allowed).collect();
        let (runs, refusals) = if is_input {
            let (taken, refused) = self.forecaster.send(&forecast, message)?;
            (taken, windows(history, &refused).collect())
        } else {
            (forecast.outputs.swap_remove(message).unwrap_or_default(), Vec::new())
        };
        if runs.is_empty() {
            return Err(impossible_test());
        }
        let event = write::message_event(self.model, message);
        Ok((Line { event, wait: Time::default(), allowed, aim: Window::new(), refusals }, runs))
    }

    /// What the system may show next and when, each with its output unless it is quiescence.
    fn allowed<'f>(&self, history: &History, forecast: &'f Forecast) -> Result<Vec<(Allowed, Option<&'f Message>)>> {
        if forecast.outputs.len() > script::MAX_CHOICES {
            return Err(script::too_many_choices());
        }
        let mut allowed = Vec::new();
        for (output, runs) in &forecast.outputs {
            for window in windows(history, runs.iter().map(|run| &run.zone)) {
                allowed.push((Allowed { event: write::message_event(self.model, output), window }, Some(output)));
            }
        }
        let silent = forecast.silences.iter().flat_map(|silence| silence.timelocks.iter().chain([&silence.run.zone]));
        allowed.extend(windows(history, silent).map(|window| (Allowed { event: Event::quiet(), window }, None)));
        Ok(allowed)
    }

    fn transitions(&mut self, history: &History, runs_followed: &mut usize) -> Result<Vec<(Allowed, Option<History>)>> {
        let forecast = self.forecaster.forecast(history)?;
        let allowed = self.allowed(history, &forecast)?;
        let most_stamps = MAX_STAMPS.min(self.model.program().clocks as usize + SPARE_STAMPS);
        let mut after = Map::default();
        for (output, runs) in &forecast.outputs {
            *runs_followed += runs.len();
            if *runs_followed <= MAX_RUNS_IN_AN_ENDING && history.stamp_count() < most_stamps {
                after.insert(output, self.forecaster.extend(history, runs.clone())?);
            }
        }
        Ok(allowed
            .into_iter()
            .map(|(allowed, output)| (allowed, output.and_then(|own| after.get(own)).cloned()))
            .collect())
    }
}

fn windows<'z>(history: &History, zones: impl IntoIterator<Item = &'z Zone>) -> impl Iterator<Item = Window> {
    let known = history.hull();
    zones.into_iter().map(|zone| history.window(zone, &known)).collect::<OrderedSet<_>>().into_iter()
}

fn impossible_test() -> Error {
    Error::internal("the clocks do not allow a step of the test")
}
