//! Says where the model could be when a test went wrong, and what it allowed there.

use super::guards;
use super::limit::{Followed, Halt};
use super::outcome::Story;
use super::runs::{Run, Runs};
use super::tracker::Engine;
use crate::base::{OrderedSet, shortened};
use crate::formats::trace::observation::Observation;
use crate::formats::trace::spelling;
use crate::model::lang::types::Type;
use crate::semantics::step::Message;

const MOST_STATES: usize = 5;
const MOST_GUARDS: usize = 5;
const MOST_ALLOWED: usize = 12;
/// How many runs are asked what they allow.
const MOST_RUNS: usize = 200;

/// Fills in the parts of `story` that are about the model. `observation` is `None` at the end of a test.
pub fn explain(engine: &mut Engine, runs: &Runs, observation: Option<&Observation>, story: &mut Story) -> Followed<()> {
    let candidates = match observation {
        Some(observation) => runs_that_meet(engine, runs, observation, story)?,
        None => engine.closure(runs)?,
    };
    tell_states(engine, &candidates, story);

    let mut allowed = OrderedSet::default();
    for run in candidates.iter().filter(|run| is_concrete(run)).take(MOST_RUNS) {
        allowed.extend(next_messages(engine, run).iter().map(|message| format(engine, run, message)));
        if let Some(observation) = observation.filter(|_| !run.owes_output()) {
            tell_guards(engine, run, observation, story);
        }
    }
    match engine.can_fall_silent(runs) {
        Ok(true) => _ = allowed.insert("quiet".to_owned()),
        // A limit on the story must not take the verdict away.
        Ok(false) | Err(Halt::Limit(_)) => {}
        Err(error) => return Err(error),
    }
    story.allowed = short_list(allowed);
    Ok(())
}

/// The runs as they are when `observation` comes. Where its time is what they refuse, they are as late as they get, and
/// `story` is told of the deadline.
fn runs_that_meet(engine: &mut Engine, runs: &Runs, observation: &Observation, story: &mut Story) -> Followed<Runs> {
    let reached = engine.before(runs, observation)?;
    let in_time = reached.clone().within(observation.window);
    if !in_time.is_empty() && !observation.is_timed_silence() {
        return Ok(in_time);
    }
    story.guards.extend(guards::deadlines(engine.semantics, &reached));
    Ok(if reached.is_empty() { runs.clone() } else { reached })
}

/// Unknown values have stand-ins in a run, and what the model would do with those says nothing about the test.
fn is_concrete(run: &Run) -> bool {
    run.store.is_empty() || (run.owes_output() && run.store.owed.is_empty())
}

fn tell_states(engine: &Engine, runs: &Runs, story: &mut Story) {
    let unknown_cells = |run: &Run| run.store.cells.iter().map(|&(cell, _)| cell).collect::<Vec<_>>();
    let states: OrderedSet<_> = runs.iter().map(|run| (&run.state, unknown_cells(run))).collect();
    story.state_count = states.len();
    for (state, unknown) in states.iter().take(MOST_STATES) {
        let spelt = engine.semantics.format_partly_known_state(state, |cell| unknown.contains(&cell));
        story.states.push(shortened(&spelt, guards::LONGEST_VALUES));
    }
}

fn tell_guards(engine: &mut Engine, run: &Run, observation: &Observation, story: &mut Story) {
    for guard in guards::false_guards(engine, run, observation) {
        if story.guards.len() < MOST_GUARDS && story.guards.iter().all(|told| told.edge != guard.edge) {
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

/// With the names that the run has for opaque values.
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

/// Inputs come last, as they matter least to a failure.
fn short_list(mut events: OrderedSet<String>) -> Vec<String> {
    events.sort_by_key(|event| event.ends_with('?'));
    let more = (events.len() > MOST_ALLOWED).then(|| format!("and {} more", events.len() - MOST_ALLOWED));
    events.into_iter().take(MOST_ALLOWED).chain(more).collect()
}
