//! Says where the model could be when a test went wrong, and what it allowed there.

use super::guards;
use super::outcome::Story;
use super::runs::{Run, Runs};
use super::tracker::Engine;
use crate::base::error::Result;
use crate::base::{OrderedSet, shortened};
use crate::formats::trace::observation::Observation;
use crate::formats::trace::spelling;
use crate::model::lang::types::Type;
use crate::semantics::step::Message;

const MAX_STATES: usize = 5;
const MAX_GUARDS: usize = 5;
const MAX_ALLOWED_EVENTS: usize = 12;
/// How many runs are asked what they allow.
const MAX_RUNS: usize = 200;

/// Fills in the parts of `story` that are about the model. `observation` is `None` at the end of a test.
pub fn explain(engine: &mut Engine, runs: &Runs, observation: Option<&Observation>, story: &mut Story) -> Result<()> {
    let candidates = match observation {
        Some(observation) => runs_that_meet(engine, runs, observation, story)?,
        None => engine.closure(runs)?,
    };
    add_states(engine, &candidates, story);

    let mut allowed = OrderedSet::default();
    for run in candidates.iter().filter(|run| is_concrete(run)).take(MAX_RUNS) {
        allowed.extend(next_messages(engine, run).iter().map(|message| format(engine, run, message)));
        if let Some(observation) = observation.filter(|_| !run.owes_output()) {
            add_guards(engine, run, observation, story);
        }
    }
    match engine.can_fall_silent(runs) {
        Ok(true) => _ = allowed.insert("quiet".to_owned()),
        // Reaching a limit while telling the story must not change the verdict.
        Err(error) if !error.is_limit() => return Err(error),
        Ok(false) | Err(_) => {}
    }
    story.allowed = short_list(allowed);
    Ok(())
}

/// The runs at the time of `observation`. If none reaches that time, gives them as late as they can be, and adds the
/// deadline to `story`.
fn runs_that_meet(engine: &mut Engine, runs: &Runs, observation: &Observation, story: &mut Story) -> Result<Runs> {
    let reached = engine.before(runs, observation)?;
    let in_time = reached.clone().within(observation.window);
    if !in_time.is_empty() && !observation.is_timed_silence() {
        return Ok(in_time);
    }
    story.guards.extend(guards::deadlines(engine.semantics, &reached));
    Ok(if reached.is_empty() { runs.clone() } else { reached })
}

/// Whether `run` has no unknown values. Those have placeholders in its state, so what the model would do from there
/// says nothing about the test.
fn is_concrete(run: &Run) -> bool {
    run.store.is_empty() || (run.owes_output() && run.store.owed.is_empty())
}

fn add_states(engine: &Engine, runs: &Runs, story: &mut Story) {
    let unknown_cells = |run: &Run| run.store.cells.iter().map(|&(cell, _)| cell).collect::<Vec<_>>();
    let states: OrderedSet<_> = runs.iter().map(|run| (&run.state, unknown_cells(run))).collect();
    story.state_count = states.len();
    for (state, unknown) in states.iter().take(MAX_STATES) {
        let spelt = engine.semantics.format_partly_known_state(state, |cell| unknown.contains(&cell));
        story.states.push(shortened(&spelt, guards::MAX_VALUES_CHARS));
    }
}

fn add_guards(engine: &mut Engine, run: &Run, observation: &Observation, story: &mut Story) {
    for guard in guards::false_guards(engine, run, observation) {
        if story.guards.len() < MAX_GUARDS && story.guards.iter().all(|told| told.edge != guard.edge) {
            story.guards.push(guard);
        }
    }
}

fn next_messages(engine: &mut Engine, run: &Run) -> Vec<Message> {
    if let Some(owed) = run.owed.last() {
        return vec![owed.clone()];
    }
    let zone_graph = &mut engine.mover.zone_graph;
    let mut messages = Vec::new();
    // A fault in a step that the test did not take is no part of its story.
    for step in zone_graph.ask(&run.state, &run.zone, |stepper, from| stepper.steps(from)).unwrap_or_default() {
        if matches!(zone_graph.cross(&run.state, &run.zone, &step), Ok(Some(_))) {
            messages.extend(step.messages.first().cloned());
        }
    }
    messages
}

/// The message as text, with the run's names for opaque values.
fn format(engine: &Engine, run: &Run, message: &Message) -> String {
    let program = engine.semantics.model.program();
    let action = &program.actions[message.action];
    let argument = |(ty, &value): (&Type, &i64)| match engine.holders.slot(ty, value) {
        Some(slot) => run.names.name_of(slot).map_or("a new name", |name| name).to_owned(),
        None => ty.format(value),
    };
    let types = program.types_of(&action.parameters);
    let arguments: Vec<String> = types.into_iter().zip(&message.arguments).map(argument).collect();
    spelling::call(&action.name, &arguments) + action.direction.mark()
}

/// Shortens the list of allowed events. Inputs are put last, as they matter least to a failure.
fn short_list(mut events: OrderedSet<String>) -> Vec<String> {
    events.sort_by_key(|event| event.ends_with('?'));
    let more = (events.len() > MAX_ALLOWED_EVENTS).then(|| format!("and {} more", events.len() - MAX_ALLOWED_EVENTS));
    events.into_iter().take(MAX_ALLOWED_EVENTS).chain(more).collect()
}
