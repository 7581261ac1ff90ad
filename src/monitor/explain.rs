//! Says where the model could be when a test went wrong, what it allowed there, and which guard was false.

use super::follow::{Engine, Followed};
use super::outcome::{FalseGuard, Story};
use super::runs::{Run, Runs};
use super::timing;
use crate::base::{OrderedSet, shortened};
use crate::lang::analysis::{Accesses, Node};
use crate::lang::check::clocks::has_clocks;
use crate::lang::code::Stmt;
use crate::lang::program::{ActionId, Direction, Role};
use crate::model::{Edge, EdgeId};
use crate::semantics::step::{Message, Part, Step};
use crate::semantics::stepper::Trial;
use crate::trace::observation::{Observation, Seen, Sign};

const MOST_STATES: usize = 5;
const MOST_ALLOWED: usize = 12;
/// How many runs are asked what they allow.
const MOST_RUNS: usize = 200;

/// Fills in the parts of `story` that are about the model. `observation` is `None` at the end of a test.
pub fn explain(engine: &mut Engine, runs: &Runs, observation: Option<&Observation>, story: &mut Story) -> Followed<()> {
    let reached = match observation {
        Some(observation) => engine.before(runs, observation)?,
        None => engine.closure(runs)?,
    };
    let mut closed = timing::narrow(reached.clone(), observation.and_then(|observation| observation.window));
    if closed.is_empty()
        || observation
            .is_some_and(|observation| matches!(observation.sign, Sign::Quiet) && observation.window.is_some())
    {
        engine.explain_deadline(&reached, story);
        closed = if reached.is_empty() { runs.clone() } else { reached };
    }
    let unknown_cells = |run: &Run| run.store.cells.iter().map(|&(cell, _)| cell).collect::<Vec<_>>();
    let states: OrderedSet<_> = closed.0.keys().map(|run| (&run.state, unknown_cells(run))).collect();
    story.state_count = states.len();
    story.states.clear();
    for (state, unknown) in states.iter().take(MOST_STATES) {
        let spelt = engine.semantics.spell_partly_known_state(state, |cell| unknown.contains(&cell));
        story.states.push(shortened(&spelt, 400));
    }

    let mut allowed = OrderedSet::default();
    // Unknown values have stand-ins in a run, and what the model would do with those says nothing about the test.
    let is_concrete = |run: &&Run| run.store.is_empty() || (!run.owed.is_empty() && run.store.owed.is_empty());
    for run in closed.0.keys().filter(is_concrete).take(MOST_RUNS) {
        allowed.extend(allowed_by(engine, run)?);
        if let Some(observation) = observation.filter(|_| run.owed.is_empty()) {
            for guard in false_guards(engine, run, observation) {
                if story.guards.len() < MOST_STATES && !story.guards.iter().any(|known| known.edge == guard.edge) {
                    story.guards.push(guard);
                }
            }
        }
    }
    if engine.can_fall_silent(runs)? {
        allowed.insert("quiet".to_owned());
    }
    allowed.sort_by_key(|event| event.ends_with('?'));
    let more = (allowed.len() > MOST_ALLOWED).then(|| format!("and {} more", allowed.len() - MOST_ALLOWED));
    story.allowed = allowed.into_iter().take(MOST_ALLOWED).chain(more).collect();
    Ok(())
}

fn allowed_by(engine: &mut Engine, run: &Run) -> Followed<Vec<String>> {
    let mut messages: Vec<Message> = run.owed.last().cloned().into_iter().collect();
    if run.owed.is_empty() {
        // A fault in a step that the test did not take is no part of its story.
        let steps = engine.walker.stepper.steps(&run.state).unwrap_or_default();
        let is_in_time =
            |step: &&Step| engine.walker.cross(&run.state, &run.zone, step).is_ok_and(|arrived| arrived.is_some());
        messages.extend(steps.iter().filter(is_in_time).filter_map(|step| step.messages.first().cloned()));
    }
    let program = engine.semantics.model.program();
    let spell = |message: &Message| {
        let action = &program.actions[message.action];
        let argument = |(ty, &value): (&crate::lang::types::Type, &i64)| match engine.holders.slot(ty, value) {
            Some(slot) => run.names.name_of(slot).map_or("a new name".to_owned(), |name| name.to_string()),
            None => ty.spell(value),
        };
        let arguments: Vec<String> =
            program.types_of(&action.parameters).into_iter().zip(&message.arguments).map(argument).collect();
        let list = if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(", ")) };
        format!("{}{list}{}", action.name, action.direction.mark())
    };
    Ok(messages.iter().map(spell).collect())
}

fn may_emit(edge: &Edge, output: ActionId) -> bool {
    let mut found = false;
    edge.code().for_each(|node| {
        node.walk(&mut |node| found |= matches!(node, Node::Stmt(Stmt::Emit(action)) if *action == output))
    });
    found
}

fn false_guards(engine: &mut Engine, run: &Run, observation: &Observation) -> Vec<FalseGuard> {
    let semantics = engine.semantics;
    let model = &*semantics.model;
    let (action, arguments) = match &observation.sign {
        Sign::Message { direction: Direction::Input, action: Some(action), arguments } => {
            (Some(*action), &arguments[..])
        }
        Sign::Message { action, .. } => (*action, &[][..]),
        Sign::Quiet | Sign::Step => (None, &[][..]),
    };
    let is_meant = |id: EdgeId| match (&observation.pins, action) {
        (Some(pins), _) => pins.iter().any(|pin| pin.edge == id),
        (None, Some(action)) => {
            model.edges[id].input == Some(action)
                || (model.edges[id].input.is_none() && may_emit(&model.edges[id], action))
        }
        (None, None) => false,
    };
    let edges = semantics.locations(&run.state).flat_map(|location| &model.locations[location].leaving);
    edges
        .filter(|&&edge| is_meant(edge))
        .filter_map(|&edge| false_guard(engine, run, edge, arguments).or_else(|| untimely_guard(engine, run, edge)))
        .collect()
}

/// The edge's guard, if it is the clocks that keep it from every step.
fn untimely_guard(engine: &mut Engine, run: &Run, id: EdgeId) -> Option<FalseGuard> {
    let edge = &engine.semantics.model.edges[id];
    let steps = engine
        .walker
        .stepper
        .steps_where(&run.state, |_, _| Trial::Offered, |choice| choice.iter().any(|part| part.edge == id))
        .ok()?;
    let is_refused = steps
        .iter()
        .all(|step| engine.walker.cross(&run.state, &run.zone, step).is_ok_and(|arrived| arrived.is_none()));
    let clocks: Vec<_> = steps
        .first()
        .filter(|_| is_refused && has_clocks(&edge.guard))?
        .timing
        .guard
        .iter()
        .flat_map(|bound| [bound.left, bound.right])
        .collect();
    let values = engine.spell_clocks(run, &clocks).ok()?;
    Some(FalseGuard {
        edge: edge.name.clone(),
        guard: edge.guard.span.in_one_line(),
        source: edge.guard.span.to_string(),
        values,
    })
}

/// The false part of the edge's guard, if no values that fit the trace make it true.
fn false_guard(engine: &mut Engine, run: &Run, id: EdgeId, seen: &[Seen]) -> Option<FalseGuard> {
    const MOST_TRIED: u64 = 4096;
    let semantics = engine.semantics;
    let (model, offer) = (&*semantics.model, &semantics.offers[id]);
    let edge = &model.edges[id];
    let known = match edge.input.filter(|_| !seen.is_empty()) {
        Some(input) => engine.input_values(run, input, seen)?.0,
        None => Vec::new(),
    };
    let mut first = None;
    for number in 0..offer.count().min(MOST_TRIED) {
        let mut values = offer.valuation(model, id, number);
        values.iter_mut().zip(&known).for_each(|(value, known)| *value = known.unwrap_or(*value));
        let part = Part::new(id, values);
        let condition = engine.walker.stepper.false_condition(&run.state, &part)?;
        first.get_or_insert((condition, part));
    }
    let (condition, part) = first?;
    let reads = Accesses::of([Node::Expr(condition)], model.cells()).reads;
    let spell = |&cell: &crate::lang::program::CellId| {
        let declared = &model.cells()[cell];
        let value = match edge.bound.iter().position(|&bound| bound == cell) {
            Some(position) => part.values[position],
            None => (declared.role == Role::Variable).then(|| semantics.layout.get(&run.state, cell))?,
        };
        Some(format!("{}={}", declared.name, declared.ty.spell(value)))
    };
    let values: Vec<String> = reads.iter().filter_map(spell).collect();
    Some(FalseGuard {
        edge: edge.name.clone(),
        guard: condition.span.in_one_line(),
        source: condition.span.to_string(),
        values: shortened(&values.join(", "), 400),
    })
}
