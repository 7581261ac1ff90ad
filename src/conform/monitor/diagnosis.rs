//! Whose fault it is that the model does not explain an event, and the sentence that says so.

use std::rc::Rc;

use super::limit::{Followed, Limit};
use super::outcome::Verdict;
use super::query::Wanted;
use super::runs::{Run, Runs};
use super::tracker::Engine;
use crate::base::suggest;
use crate::formats::trace::observation::{Observation, Seen, Sign, Window};
use crate::model::Urgency;
use crate::model::lang::program::{ActionId, Direction, Program};
use crate::semantics::clocks::time::Time;

/// An event that the model does not explain.
pub struct Unexplained {
    pub observation: Rc<Observation>,
    pub line: usize,
    /// The runs before it; with ports, those that came nearest to explaining it.
    pub runs: Runs,
    /// Whether an output is known to be missing before it. With ports, that output may still be on its way.
    pub lacks_output: bool,
}

pub struct Blame {
    pub verdict: Verdict,
    pub reason: String,
}

impl Blame {
    fn on_system(reason: String) -> Self {
        Blame { verdict: Verdict::Fail, reason }
    }

    fn on_environment(reason: String) -> Self {
        Blame { verdict: Verdict::Inconclusive, reason }
    }

    /// Turns a failure into an inconclusive test, for the reason `doubt`.
    pub fn excuse(&mut self, doubt: &str) {
        if self.verdict == Verdict::Fail {
            self.verdict = Verdict::Inconclusive;
            self.reason = format!("{}, {doubt}", self.reason);
        }
    }
}

pub fn blame(engine: &mut Engine, unexplained: &Unexplained) -> Followed<Blame> {
    let mut blame = blame_if_no_run_is_missing(engine, unexplained)?;
    if let Some(cause) = unexplained.runs.loss() {
        blame.verdict = Verdict::Inconclusive;
        blame.reason += &format!(", but not every explanation was followed: {}", Limit::Approximated(cause));
    }
    Ok(blame)
}

fn blame_if_no_run_is_missing(engine: &mut Engine, unexplained: &Unexplained) -> Followed<Blame> {
    let Unexplained { observation, runs, .. } = unexplained;
    if let Some(window) = observation.window {
        let reached = engine.before(runs, observation)?;
        if observation.is_timed_silence() || reached.clone().within(Some(window)).is_empty() {
            return blame_time(engine, &reached, window, observation.pins.is_some());
        }
    }
    Ok(blame_event(engine.semantics.model.program(), unexplained))
}

fn blame_event(program: &Program, unexplained: &Unexplained) -> Blame {
    let observation = &unexplained.observation;
    let event = observation.text.trim_end_matches(['?', '!']);
    let moment = observation.window.map_or("here".to_owned(), |window| format!("at time {}", window.time));
    let (direction, action, arguments) = match &observation.sign {
        Sign::Message { direction, action, arguments } => (*direction, *action, arguments),
        Sign::Step => return Blame::on_system(format!("the model cannot take {event} {moment}")),
        Sign::Quiet | Sign::End => {
            return Blame::on_system("the system stayed silent, but the model has an output to give".to_owned());
        }
    };
    if direction == Direction::Input && unexplained.lacks_output {
        return Blame::on_system(format!("the input {event} came while an output was still owed"));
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
        Direction::Input => Blame::on_environment(reason),
        Direction::Output => Blame::on_system(reason),
    }
}

fn foreign_argument(program: &Program, action: ActionId, arguments: &[Seen]) -> Option<String> {
    let position = arguments.iter().position(|argument| *argument == Seen::Foreign)?;
    let parameter = &program.cells[program.actions[action].parameters[position]];
    Some(format!("`{}` is not in {}", parameter.name, parameter.ty))
}

/// For a time that the runs do not get to; they have `reached` as far as they can. Where only the environment can act,
/// or only it has to, the delay is its fault.
fn blame_time(engine: &mut Engine, reached: &Runs, window: Window, is_pinned: bool) -> Followed<Blame> {
    let time = window.time;
    let Some(latest) = reached.latest() else {
        return Ok(Blame::on_system(format!("the time {time} lies before that of an earlier event")));
    };
    let deadline = Time(latest.max(0));

    let has_environment = !engine.semantics.model.environment.is_empty();
    if has_environment && !is_system_late(engine, reached, window)? {
        return Ok(Blame::on_environment(format!("the environment had to act by time {deadline}, but it is {time}")));
    }
    if !can_system_act(engine, reached, is_pinned)? {
        let reason = format!("the model needs an input by time {deadline} or cannot go on, but it is {time}");
        return Ok(Blame::on_environment(reason));
    }
    Ok(Blame::on_system(format!("the model must act by time {deadline}, but nothing happened until {time}")))
}

/// Before a line that is not pinned, `reached` has taken its silent steps already, and they have not helped.
fn can_system_act(engine: &mut Engine, reached: &Runs, is_pinned: bool) -> Followed<bool> {
    for run in reached.iter() {
        if run.owes_output()
            || !engine.mover.moves(run, Wanted::ANY_OUTPUT)?.is_empty()
            || (is_pinned && !engine.mover.moves(run, Wanted::SILENT_STEP)?.is_empty())
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_system_late(engine: &mut Engine, reached: &Runs, window: Window) -> Followed<bool> {
    if engine.after_any_output(reached)?.is_empty() {
        return Ok(false);
    }
    for run in reached.iter().filter(|run| !run.owes_output()) {
        if could_system_wait(engine, run, window)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether `run` could stay as it is until `window`, if it were not for the environment's own deadlines.
fn could_system_wait(engine: &mut Engine, run: &Run, window: Window) -> Followed<bool> {
    let (semantics, zone_graph) = (engine.semantics, &mut engine.mover.zone_graph);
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
