//! Decides the verdict for an event that the model does not explain, and words the reason. A fault of the system fails
//! the test. A fault of the environment, such as an input that the model does not allow, makes it inconclusive.

use std::sync::Arc;

use super::limit::Limit;
use super::outcome::Verdict::{self, Fail, Inconclusive};
use super::query::StepQuery;
use super::runs::{Run, Runs};
use super::tracker::Tracker;
use crate::base::error::Result;
use crate::base::suggest;
use crate::formats::trace::observation::{Observation, Seen, Sign, Window};
use crate::model::Urgency;
use crate::model::lang::program::{ActionId, Direction, Program};
use crate::semantics::clocks::time::Time;

/// An event that the model does not explain.
pub struct Unexplained {
    pub observation: Arc<Observation>,
    pub line: usize,
    /// The runs before the event. With ports, those that came nearest to explaining it.
    pub runs: Runs,
    /// Whether an output is known to be missing before the event. With ports, one may still be on its way.
    pub lacks_output: bool,
}

/// A verdict, and the sentence that gives its reason.
type Diagnosis = (Verdict, String);

/// An `excuse` turns a failure into an inconclusive test.
pub fn diagnose(tracker: &mut Tracker, unexplained: &Unexplained, excuse: Option<&str>) -> Result<Diagnosis> {
    let Unexplained { observation, runs, .. } = unexplained;
    let reached = observation.window.map(|_| tracker.before(runs, observation)).transpose()?;
    let (verdict, reason) = match observation.window.zip(reached) {
        Some((window, reached))
            if observation.is_timed_silence() || reached.clone().within(Some(window)).is_empty() =>
        {
            diagnose_time(tracker, &reached, window, observation.pins.is_some())?
        }
        _ => diagnose_event(tracker.semantics.model.program(), unexplained),
    };
    Ok(match (runs.why_incomplete().map(Limit::Approximated), excuse) {
        (Some(limit), _) => (Inconclusive, format!("{reason}, but not every explanation was followed: {limit}")),
        (None, Some(excuse)) if verdict == Fail => (Inconclusive, format!("{reason}, {excuse}")),
        _ => (verdict, reason),
    })
}

fn diagnose_event(program: &Program, unexplained: &Unexplained) -> Diagnosis {
    let observation = &unexplained.observation;
    let event = observation.text.trim_end_matches(['?', '!']);
    let moment = observation.window.map_or("here".to_owned(), |window| format!("at time {}", window.time));
    let (direction, action, arguments) = match &observation.sign {
        Sign::Message { direction, action, arguments } => (*direction, *action, arguments),
        Sign::Step => return (Fail, format!("the model cannot take {event} {moment}")),
        Sign::Quiet | Sign::End => {
            return (Fail, "the system stayed silent, but the model has an output to give".to_owned());
        }
    };
    if direction == Direction::Input && unexplained.lacks_output {
        return (Fail, format!("the input {event} came while an output was still owed"));
    }

    let noun = direction.noun();
    let reason = match action.map(|action| foreign_argument(program, action, arguments)) {
        Some(None) => format!("the model does not allow the {noun} {event} {moment}"),
        Some(Some(mismatch)) => format!("in the {noun} {event}, {mismatch}"),
        None => match suggest::nearest(event, program.action_names(direction)) {
            Some(near) => format!("the model has no {noun} {event}; did you mean {near}?"),
            None => format!("the model has no {noun} {event}"),
        },
    };
    match direction {
        Direction::Input => (Inconclusive, reason),
        Direction::Output => (Fail, reason),
    }
}

fn foreign_argument(program: &Program, action: ActionId, arguments: &[Seen]) -> Option<String> {
    let mut parameters = program.wholes(&program.actions[action].parameters);
    let parameter = parameters.find(|whole| arguments[whole.at.start] == Seen::Foreign)?;
    Some(format!("`{}` is not in {}", parameter.name, parameter.ty))
}

/// For an event whose time no run can reach. `reached` are the runs after waiting as long as they can. The delay is the
/// environment's fault if only the environment could act, or only it had to.
fn diagnose_time(tracker: &mut Tracker, reached: &Runs, window: Window, is_pinned: bool) -> Result<Diagnosis> {
    let time = window.time;
    let Some(latest) = reached.latest() else {
        return Ok((Fail, format!("the time {time} lies before that of an earlier event")));
    };
    let deadline = Time(latest.max(0));

    let has_environment = !tracker.semantics.model.environment.is_empty();
    if has_environment && !is_system_late(tracker, reached, window)? {
        return Ok((Inconclusive, format!("the environment had to act by time {deadline}, but it is {time}")));
    }
    if !can_system_act(tracker, reached, is_pinned)? {
        let reason = format!("the model needs an input by time {deadline} or cannot go on, but it is {time}");
        return Ok((Inconclusive, reason));
    }
    if time <= deadline && reached.all_have_pending_output() {
        return Ok((Fail, "the model gives an output at once here, but the system was silent".to_owned()));
    }
    if time == deadline {
        return Ok((Fail, format!("the model must act by time {deadline}, but the system stayed silent")));
    }
    let slack = if window.tolerance > Time::default() { ", with the tolerance" } else { "" };
    Ok((Fail, format!("the model must act by time {deadline}{slack}, but nothing happened until {time}")))
}

/// Whether the system could have ended the wait. Silent steps count only before a pinned line: otherwise `reached` has
/// taken them already, and they have not helped.
fn can_system_act(tracker: &mut Tracker, reached: &Runs, is_pinned: bool) -> Result<bool> {
    for run in reached.iter() {
        if run.has_pending_output()
            || !tracker.successors.moves(run, StepQuery::ANY_OUTPUT)?.is_empty()
            || (is_pinned && !tracker.successors.moves(run, StepQuery::SILENT_STEP)?.is_empty())
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_system_late(tracker: &mut Tracker, reached: &Runs, window: Window) -> Result<bool> {
    if tracker.after_any_output(reached)?.is_empty() {
        return Ok(false);
    }
    for run in reached.iter().filter(|run| !run.has_pending_output()) {
        if could_system_wait(tracker, run, window)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether `run` could stay as it is until `window`, if it were not for the environment's own deadlines.
fn could_system_wait(tracker: &mut Tracker, run: &Run, window: Window) -> Result<bool> {
    let (semantics, zone_graph) = (tracker.semantics, &mut tracker.successors.zone_graph);
    let model = &*semantics.model;

    let mut context = (*zone_graph.known_context(&run.state)?).clone();
    context.invariant.clear();
    context.may_delay = !zone_graph.stepper.has_urgent_step(&run.state)?;
    for location in semantics.locations(&run.state) {
        if !model.environment.contains(&model.locations[location].process) {
            context.invariant.extend(zone_graph.stepper.invariant_of(&run.state, location)?);
            context.may_delay &= model.locations[location].urgency == Urgency::Normal;
        }
    }

    let mut later = run.clone();
    context.pass_time(&mut later.zone);
    Ok(later.keep_from(window.earliest()))
}
