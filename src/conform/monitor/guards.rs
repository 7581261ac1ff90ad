//! Finds the guards and invariants that stood in an event's way.

use super::outcome::FalseGuard;
use super::runs::{Run, Runs};
use super::tracker::Engine;
use crate::base::shortened;
use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::model::EdgeId;
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::code::Expr;
use crate::model::lang::program::{Direction, Role};
use crate::model::lang::types::Type;
use crate::semantics::Semantics;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::{Bound, Clock};
use crate::semantics::step::Part;

/// A story shortens a list of values to this length.
pub const MAX_VALUES_CHARS: usize = 400;
/// So many valuations of an edge are tried before its guard is reported as false.
const MAX_VALUATIONS: u64 = 4096;

impl FalseGuard {
    fn new(owner: &str, condition: &Expr, values: String) -> Self {
        let span = &condition.span;
        FalseGuard { edge: owner.to_owned(), guard: span.in_one_line(), source: span.to_string(), values }
    }
}

/// For each edge from `run` that could have shown `observation`, what kept it from doing so.
pub fn false_guards(engine: &mut Engine, run: &Run, observation: &Observation) -> Vec<FalseGuard> {
    let semantics = engine.semantics;
    let input_arguments = match &observation.sign {
        Sign::Message { direction: Direction::Input, arguments, .. } => &arguments[..],
        _ => &[],
    };
    let mut found = Vec::new();
    for &edge in semantics.locations(&run.state).flat_map(|location| &semantics.model.locations[location].leaving) {
        if could_show(semantics, edge, observation) {
            let on_data = false_condition(engine, run, edge, input_arguments);
            found.extend(on_data.or_else(|| untimely_guard(engine, run, edge)));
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
fn false_condition(engine: &mut Engine, run: &Run, id: EdgeId, seen: &[Seen]) -> Option<FalseGuard> {
    let semantics = engine.semantics;
    let (model, offer) = (&*semantics.model, &semantics.offers[id]);
    // A guard that is false for all sampled values may still be true for others.
    if !offer.precision().is_complete() && !model.edges[id].selects().is_empty() {
        return None;
    }
    let known = match model.edges[id].input {
        Some(input) => engine.take_input(run, input, seen)?.values,
        None => Vec::new(),
    };

    let mut first = None;
    for number in 0..offer.count().min(MAX_VALUATIONS) {
        let mut values = offer.valuation(model, id, number);
        for (value, known) in values.iter_mut().zip(&known) {
            *value = known.unwrap_or(*value);
        }
        let part = Part::new(id, values);
        let condition = engine.mover.zone_graph.stepper.false_condition(&run.state, &part)?;
        first.get_or_insert((condition, part));
    }

    let (condition, part) = first?;
    Some(FalseGuard::new(&model.edges[id].name, condition, format_reads(semantics, run, &part, condition)))
}

/// `credit=1, amount=2`, for the variables and the values of `part` that `condition` reads.
fn format_reads(semantics: &Semantics, run: &Run, part: &Part, condition: &Expr) -> String {
    let model = &*semantics.model;
    let mut values = Vec::new();
    for cell in Accesses::of([Node::Expr(condition)], model.cells()).reads {
        let declared = &model.cells()[cell];
        let value = match model.edges[part.edge].bound.iter().position(|&bound| bound == cell) {
            Some(position) => part.values[position],
            None if declared.role == Role::Variable => semantics.layout.get(&run.state, cell),
            None => continue,
        };
        values.push(format!("{}={}", declared.name, declared.ty.format(value)));
    }
    shortened(&values.join(", "), MAX_VALUES_CHARS)
}

/// The edge's guard, if the clocks make it false for every valuation.
fn untimely_guard(engine: &mut Engine, run: &Run, id: EdgeId) -> Option<FalseGuard> {
    let edge = &engine.semantics.model.edges[id];
    if !has_clocks(&edge.guard) {
        return None;
    }
    let (model, offer) = (&*engine.semantics.model, &engine.semantics.offers[id]);
    let zone_graph = &mut engine.mover.zone_graph;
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
    Some(FalseGuard::new(&edge.name, &edge.guard, format_clocks(engine, run, &clocks)?))
}

/// `x=2, y is in 1..3`, for those of `clocks` that are active in `run`.
fn format_clocks(engine: &mut Engine, run: &Run, clocks: &[Clock]) -> Option<String> {
    let context = engine.mover.zone_graph.known_context(&run.state).ok()?;
    let mut values = Vec::new();
    for cell in engine.semantics.model.cells().iter().filter(|cell| cell.ty == Type::Clock) {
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
pub fn deadlines(semantics: &Semantics, runs: &Runs) -> Vec<FalseGuard> {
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
