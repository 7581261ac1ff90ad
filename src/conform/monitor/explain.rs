//! Tells the story of a test that went wrong: where the model could be, what it allowed there, and which guards and
//! invariants stood in the event's way.

use super::outcome::{FalseGuard, Story};
use super::runs::{Run, Runs};
use super::tracker::Tracker;
use crate::base::error::Result;
use crate::base::{OrderedSet, shortened};
use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::formats::trace::spelling;
use crate::model::EdgeId;
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::code::Expr;
use crate::model::lang::program::Direction;
use crate::model::lang::types::Type;
use crate::semantics::Semantics;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::{Bound, Clock};
use crate::semantics::offers::Offer;
use crate::semantics::step::{Message, Part};

const MAX_STATES: usize = 5;
const MAX_GUARDS: usize = 5;
const MAX_ALLOWED_EVENTS: usize = 12;
/// How many runs are asked what they allow.
const MAX_RUNS: usize = 200;

/// Fills in the parts of `story` that are about the model. `observation` is `None` at the end of a test.
pub fn explain(tracker: &mut Tracker, runs: &Runs, observation: Option<&Observation>, story: &mut Story) -> Result<()> {
    let candidates = match observation {
        Some(observation) => runs_that_meet(tracker, runs, observation, story)?,
        None => tracker.closure(runs)?,
    };
    add_states(tracker, &candidates, story);

    let mut allowed = OrderedSet::default();
    for run in candidates.iter().filter(|run| is_concrete(run)).take(MAX_RUNS) {
        allowed.extend(next_messages(tracker, run).iter().map(|message| format(tracker, run, message)));
        if let Some(observation) = observation.filter(|_| !run.has_pending_output()) {
            add_guards(tracker, run, observation, story);
        }
    }
    match tracker.can_fall_silent(runs) {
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
fn runs_that_meet(tracker: &mut Tracker, runs: &Runs, observation: &Observation, story: &mut Story) -> Result<Runs> {
    let reached = tracker.before(runs, observation)?;
    let in_time = reached.clone().within(observation.window);
    if !in_time.is_empty() && !observation.is_timed_silence() {
        return Ok(in_time);
    }
    story.guards.extend(deadlines(tracker.semantics, &reached));
    Ok(if reached.is_empty() { runs.clone() } else { reached })
}

/// Whether `run` has no unknown values. Those have placeholders in its state, so what the model would do from there
/// says nothing about the test.
fn is_concrete(run: &Run) -> bool {
    run.store.is_empty() || (run.has_pending_output() && run.store.pending.is_empty())
}

fn add_states(tracker: &Tracker, runs: &Runs, story: &mut Story) {
    let unknown_cells = |run: &Run| run.store.cells.iter().map(|&(cell, _)| cell).collect::<Vec<_>>();
    let states: OrderedSet<_> = runs.iter().map(|run| (&run.state, unknown_cells(run))).collect();
    story.state_count = states.len();
    for (state, unknown) in states.iter().take(MAX_STATES) {
        let spelt = tracker.semantics.format_partly_known_state(state, |cell| unknown.contains(&cell));
        story.states.push(shortened(&spelt, MAX_VALUES_CHARS));
    }
}

fn add_guards(tracker: &mut Tracker, run: &Run, observation: &Observation, story: &mut Story) {
    for guard in false_guards(tracker, run, observation) {
        if story.guards.len() < MAX_GUARDS && story.guards.iter().all(|told| told.edge != guard.edge) {
            story.guards.push(guard);
        }
    }
}

fn next_messages(tracker: &mut Tracker, run: &Run) -> Vec<Message> {
    if let Some(pending) = run.pending.last() {
        return vec![pending.clone()];
    }
    let zone_graph = &mut tracker.successors.zone_graph;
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
fn format(tracker: &Tracker, run: &Run, message: &Message) -> String {
    let program = tracker.semantics.model.program();
    let action = &program.actions[message.action];
    let values = &message.arguments;
    let scalar = |at: usize, ty: &Type| match tracker.holders.slot(ty, values[at]) {
        Some(slot) => run.names.name_of(slot).map_or("a new name", |name| name).to_owned(),
        None => ty.format(values[at]),
    };
    let wholes = program.wholes(&action.parameters);
    let arguments =
        Vec::from_iter(wholes.map(|whole| whole.ty.format_with(whole.at.start, &|at| Some(values[at]), &scalar)));
    spelling::call(&action.name, &arguments) + action.direction.mark()
}

/// Shortens the list of allowed events. Inputs are put last, as they matter least to a failure.
fn short_list(mut events: OrderedSet<String>) -> Vec<String> {
    events.sort_by_key(|event| event.ends_with('?'));
    let more = (events.len() > MAX_ALLOWED_EVENTS).then(|| format!("and {} more", events.len() - MAX_ALLOWED_EVENTS));
    events.into_iter().take(MAX_ALLOWED_EVENTS).chain(more).collect()
}

/// A story shortens a list of values to this length.
const MAX_VALUES_CHARS: usize = 400;
/// So many valuations of an edge are tried before its guard is reported as false.
const MAX_VALUATIONS: u64 = 4096;

impl FalseGuard {
    fn new(owner: &str, condition: &Expr, values: String) -> Self {
        let span = &condition.span;
        FalseGuard { edge: owner.to_owned(), guard: span.in_one_line(), source: span.to_string(), values }
    }
}

/// For each edge from `run` that could have shown `observation`, what kept it from doing so.
fn false_guards(tracker: &mut Tracker, run: &Run, observation: &Observation) -> Vec<FalseGuard> {
    let semantics = tracker.semantics;
    let input_arguments = match &observation.sign {
        Sign::Message { direction: Direction::Input, arguments, .. } => &arguments[..],
        _ => &[],
    };
    let mut found = Vec::new();
    for &edge in semantics.locations(&run.state).flat_map(|location| &semantics.model.locations[location].leaving) {
        if could_show(semantics, edge, observation) {
            let on_data = false_condition(tracker, run, edge, input_arguments);
            found.extend(on_data.or_else(|| untimely_guard(tracker, run, edge)));
        }
    }
    found
}

fn could_show(semantics: &Semantics, id: EdgeId, observation: &Observation) -> bool {
    if let Some(pins) = &observation.pins {
        return pins.iter().any(|pin| pin.edge == id);
    }
    let Sign::Message { action: Some(action), .. } = observation.sign else { return false };
    let edge = &semantics.model.edges[id];
    match edge.input {
        Some(input) => input == action,
        None => edge.possible_outputs().contains(&action),
    }
}

/// The false part of the edge's guard, if no values that fit the trace make it true.
fn false_condition(tracker: &mut Tracker, run: &Run, id: EdgeId, seen: &[Seen]) -> Option<FalseGuard> {
    let semantics = tracker.semantics;
    let (model, offer) = (&*semantics.model, &semantics.offers[id]);
    // A guard that is false for all sampled values may still be true for others.
    if !matches!(offer, Offer::All(_)) && !model.edges[id].selects().is_empty() {
        return None;
    }
    let known = match model.edges[id].input {
        Some(input) => tracker.take_input(run, input, seen)?.values,
        None => Vec::new(),
    };

    let mut first = None;
    for number in 0..offer.count().min(MAX_VALUATIONS) {
        let mut values = offer.valuation(model, id, number);
        for (value, known) in values.iter_mut().zip(&known) {
            *value = known.unwrap_or(*value);
        }
        let part = Part::new(id, values);
        let condition = tracker.successors.zone_graph.stepper.false_condition(&run.state, &part)?;
        first.get_or_insert((condition, part));
    }

    // A condition that a reader has made up has no text to show.
    let (condition, part) = first.filter(|(condition, _)| !condition.span.text().is_empty())?;
    Some(FalseGuard::new(&model.edges[id].name, condition, format_reads(semantics, run, &part, condition)))
}

/// `credit=1, amount=2`, for the variables and the values of `part` that `condition` reads.
fn format_reads(semantics: &Semantics, run: &Run, part: &Part, condition: &Expr) -> String {
    let model = &*semantics.model;
    let (reads, bound) = (Accesses::of([Node::Expr(condition)], model.cells()).reads, &model.edges[part.edge].bound);
    let value = |cell| Some(semantics.layout.get(&run.state, cell));
    let spelt = model.spelling.as_ref().and_then(|spelling| spelling.variables(&value, &|cell| reads.contains(&cell)));
    let variables =
        model.variables().filter(|_| spelt.is_none()).map(|(cell, _)| (cell, semantics.layout.get(&run.state, cell)));
    let (cells, known): (Vec<_>, Vec<_>) =
        variables.chain(bound.iter().copied().zip(part.values.iter().copied())).unzip();
    let mut read = Vec::from_iter(
        model.program().wholes(&cells).filter(|whole| cells[whole.at.clone()].iter().any(|cell| reads.contains(cell))),
    );
    read.sort_by_key(|whole| whole.id);
    let values = Vec::from_iter(
        read.into_iter().map(|whole| format!("{}={}", whole.name, whole.ty.format_whole(&known[whole.at]))),
    );
    shortened(&[spelt.unwrap_or_default(), values].concat().join(", "), MAX_VALUES_CHARS)
}

/// The edge's guard, if the clocks make it false for every valuation.
fn untimely_guard(tracker: &mut Tracker, run: &Run, id: EdgeId) -> Option<FalseGuard> {
    let edge = &tracker.semantics.model.edges[id];
    if !has_clocks(&edge.guard) {
        return None;
    }
    let (model, offer) = (&*tracker.semantics.model, &tracker.semantics.offers[id]);
    let zone_graph = &mut tracker.successors.zone_graph;
    let context = zone_graph.known_context(&run.state).ok()?;
    let mut clocks = Vec::new();
    for number in 0..offer.count().min(MAX_VALUATIONS) {
        let part = Part::new(id, offer.valuation(model, id, number));
        for guard in zone_graph.stepper.clock_guards(&run.state, &part).ok()? {
            if context.values(&run.zone).meeting(&guard).is_some() {
                return None;
            }
            clocks.extend(guard.iter().flat_map(|bound| [bound.left, bound.right]));
        }
    }
    if clocks.is_empty() {
        return None;
    }
    Some(FalseGuard::new(&edge.name, &edge.guard, format_clocks(tracker, run, &clocks)?))
}

/// `x=2, y is in 1..3`, for those of `clocks` that are active in `run`.
fn format_clocks(tracker: &mut Tracker, run: &Run, clocks: &[Clock]) -> Option<String> {
    let context = tracker.successors.zone_graph.known_context(&run.state).ok()?;
    let mut values = Vec::new();
    for cell in tracker.semantics.model.cells().iter().filter(|cell| cell.ty == Type::Clock) {
        let (name, clock) = (&cell.name, cell.initial as Clock);
        let Some(row) = context.row(clock).filter(|_| clocks.contains(&clock)) else { continue };
        let least = Time(-run.zone.get(0, row).value());
        values.push(match run.zone.get(row, 0) {
            Bound::NONE => format!("{name} is past {least}"),
            greatest if greatest.value() == least.0 => format!("{name}={least}"),
            greatest => format!("{name} is in {least}..{}", Time(greatest.value())),
        });
    }
    Some(values.join(", "))
}

/// The invariants that stop time for the run that lasts longest. `runs` have waited as long as they can.
fn deadlines(semantics: &Semantics, runs: &Runs) -> Vec<FalseGuard> {
    let deadline = runs.latest();
    let Some(run) = runs.iter().find(|run| Some(run.latest()) == deadline) else { return Vec::new() };
    let values = format!("time goes past {}", Time(run.latest().max(0)));

    let mut found = Vec::new();
    for location in semantics.locations(&run.state).map(|location| &semantics.model.locations[location]) {
        if let Some(invariant) = location.invariant.as_ref().filter(|invariant| has_clocks(invariant)) {
            found.push(FalseGuard::new(&location.name, invariant, values.clone()));
        }
    }
    found
}
