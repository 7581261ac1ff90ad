//! The stimuli that are worth trying in a state of the product.
//!
//! Narrow inputs get all their arguments. Wide ones get the values at and beside which some comparison turns, in the
//! state at hand. Waits end at, and half a unit after, each instant at which some clock meets a bound or misses it by one.

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};

use super::moves::{MessageId, StateId};
use super::simulator::{Pairs, Simulator, Stimulus};
use super::zones::Side;
use crate::base::{Map, OrderedSet};
use crate::model::lang::analysis::Node as Code;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::program::ActionId;
use crate::model::lang::types::{self, Type};
use crate::model::{EdgeId, LocationId};
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::{Bound, Clock};
use crate::semantics::offers::Offer;
use crate::semantics::step::{Message, Values};
use crate::semantics::symbolic::{Assignment, Executor, Meaning, Node, Term, Terms};

/// An input with no more valuations than this is always tried with all of them.
pub const FEW_VALUATIONS: u64 = 64;
/// A parameter of a wide input with no more values than this gets each of them.
const FEW_VALUES: u64 = 8;
/// The most samples of one input in one state.
const MOST_SAMPLES: usize = 96;
/// Samples and waits are taken from this many of the states that the product may be in.
const MOST_STATES: usize = 4;
const HALF_A_UNIT: i64 = Time::TICKS_PER_UNIT / 2;

pub struct Alphabet {
    most_enumerated: u64,
    /// Whether some input has been tried with only some of its arguments, or some wait with only some lengths.
    pub has_sampled: bool,
    enumerated: IndexVec<ActionId, Option<Arc<[MessageId]>>>,
    samples: Map<(StateId, ActionId), Arc<[MessageId]>>,
    /// Each clock, with each bound that it is compared with in the state.
    bounds: Map<StateId, Arc<[(Clock, i64)]>>,
}

impl Alphabet {
    pub fn new(simulator: &Simulator, most_enumerated: u64) -> Self {
        let enumerated = index_vec![None; simulator.written.model.program().actions.len()];
        Alphabet { most_enumerated, has_sampled: false, enumerated, samples: Map::default(), bounds: Map::default() }
    }

    /// With `races`, also the stimuli after which the tester does not wait for silence.
    pub fn at(&mut self, simulator: &mut Simulator, pairs: Pairs, races: bool) -> Vec<Stimulus> {
        let mut stimuli = Vec::from_iter((pairs == Pairs::BeforeStart).then_some(Stimulus::START));
        let states = simulator.states(pairs);
        let (seeded, model) = (&simulator.faults().seeded, simulator.moves.model());
        let locations = states.iter().flat_map(|&(_, state)| seeded.locations(simulator.moves.state(state)));
        let edges = locations.flat_map(|location| &model.locations[location].leaving);
        for action in edges.filter_map(|&edge| model.edges[edge].input).collect::<OrderedSet<_>>() {
            if let Some(all) = self.enumerated(simulator, action) {
                stimuli.extend(all.iter().copied().map(Stimulus::input));
                continue;
            }
            self.has_sampled = true;
            let sides = states.iter().take(MOST_STATES).flat_map(|&(faulty, model)| [model, faulty]);
            let samples: OrderedSet<_> =
                sides.flat_map(|state| self.sampled(simulator, state, action).to_vec()).collect();
            stimuli.extend(samples.into_iter().map(Stimulus::input));
        }

        if let (Pairs::Many(number), true) = (pairs, model.is_timed()) {
            self.has_sampled = true;
            stimuli.extend(self.waits(simulator, number).into_iter().map(|ticks| Stimulus::Wait(Time(ticks))));
        } else if races && !simulator.is_reactive && !model.is_timed() {
            stimuli.extend(stimuli.clone().into_iter().map(Stimulus::racing));
        }
        stimuli
    }

    fn enumerated(&mut self, simulator: &mut Simulator, action: ActionId) -> Option<&[MessageId]> {
        if self.enumerated[action].is_none() {
            let program = simulator.moves.model().program();
            let types = program.types_of(&program.actions[action].parameters);
            if types::valuation_count(&types) > self.most_enumerated {
                return None;
            }
            let message = |values: Vec<i64>| simulator.moves.message_id(Message { action, arguments: values.into() });
            self.enumerated[action] = Some(types::valuations(&types).map(message).collect());
        }
        self.enumerated[action].as_deref()
    }

    fn sampled(&mut self, simulator: &mut Simulator, state: StateId, action: ActionId) -> &[MessageId] {
        self.samples.entry((state, action)).or_insert_with(|| {
            let samples = samples(simulator, state, action).into_iter();
            samples.map(|arguments| simulator.moves.message_id(Message { action, arguments })).collect()
        })
    }

    fn waits(&mut self, simulator: &mut Simulator, pairs: u32) -> OrderedSet<i64> {
        let Some(timed) = &simulator.timed else { return OrderedSet::default() };
        let (model_side, pairs) = (timed.model_side, timed.sets[pairs as usize].clone());
        let mut distances = Vec::new();
        for pair in pairs.iter().take(MOST_STATES * MOST_STATES) {
            for (side, state) in [(Side::FAULTY, pair.faulty.state), (model_side, pair.model.state)] {
                for &(clock, bound) in self.bounds.entry(state).or_insert_with(|| bounds(simulator, state)).iter() {
                    let (highest, lowest) = (pair.zone.get(side.row(clock), 0), pair.zone.get(0, side.row(clock)));
                    let ends = [-lowest.value()].into_iter().chain((highest != Bound::NONE).then(|| highest.value()));
                    let instants = [-1, 0, 1].map(|slip| (bound + slip) * Time::TICKS_PER_UNIT);
                    distances.extend(ends.flat_map(|value| instants.map(|instant| instant - value)));
                }
            }
        }
        let next = distances.iter().copied().filter(|&distance| distance > 0).min();
        let just_after = (next.is_none() || distances.contains(&0)).then_some(HALF_A_UNIT);
        just_after.into_iter().chain(next).collect()
    }
}

/// The bounds that the code at hand compares clocks with, and the greatest that later code may.
fn bounds(simulator: &mut Simulator, state: StateId) -> Arc<[(Clock, i64)]> {
    let (written, state) = (simulator.written, simulator.moves.state(state).clone());
    let locations: Vec<LocationId> = simulator.faults().seeded.locations(&state).collect();
    let later = locations.iter().flat_map(|&location| &written.clock_bounds.by_location[location]);
    let is_near = |bound: &i64| i32::try_from(*bound).is_ok();
    let mut found: OrderedSet<_> =
        later.flat_map(|(clock, bounds)| [(*clock, bounds.lower), (*clock, bounds.upper)]).collect();

    for location in locations.iter().map(|&location| &written.model.locations[location]) {
        let guards = location.leaving.iter().map(|&edge| &written.model.edges[edge].guard);
        for condition in guards.chain(&location.invariant) {
            Code::Expr(condition).walk(&mut |node| {
                let Code::Expr(Expr { kind: ExprKind::ClockBound(parts, _), .. }) = node else { return };
                if let [Ok(left), Ok(right), Ok(bound)] =
                    parts.each_ref().map(|part| simulator.moves.stepper.value(&state, None, part))
                {
                    found.insert((left.max(right) as Clock, bound.abs()));
                }
            });
        }
    }
    found.into_iter().filter(|(_, bound)| is_near(bound)).collect()
}

/// Arguments for a wide input. Each parameter in turn gets the values that matter, given those before it.
fn samples(simulator: &mut Simulator, state: StateId, action: ActionId) -> OrderedSet<Values> {
    let (seeded, model) = (&simulator.faults().seeded, simulator.moves.model());
    let state = simulator.moves.state(state);
    let leaving = seeded.locations(state).flat_map(|location| &model.locations[location].leaving).copied();
    let edges: Vec<EdgeId> = leaving.filter(|&edge| model.edges[edge].input == Some(action)).collect();
    let types = model.program().types_of(&model.program().actions[action].parameters);
    let comparisons = Comparisons::new(simulator, state, &edges, &types);

    let mut points = vec![Values::from_iter(types.iter().map(|ty| ty.default_value()))];
    let mut positions = Vec::from_iter(0..types.len());
    positions.sort_by_key(|&position| types[position].count());
    for position in positions {
        let mut next = OrderedSet::default();
        for point in &points {
            for value in comparisons.values(point, position, types[position]) {
                let mut changed = point.clone();
                changed[position] = value;
                next.insert(changed);
            }
        }
        points = next.iter().step_by(next.len().div_ceil(MOST_SAMPLES)).cloned().collect();
    }
    simulator.moves.effort += (comparisons.order.len() * points.len()) as u64;

    // The solver has found these for the comparisons that no state is needed for.
    let offers = edges.iter().filter_map(|&edge| simulator.written.offers.get(edge.index()));
    let offered = offers.flat_map(|offer| if let Offer::Sample(sample) = offer { &sample[..] } else { &[] });
    points.into_iter().chain(offered.take(MOST_SAMPLES).map(|values| values[..types.len()].into())).collect()
}

/// The comparisons that some edges make in one state, as terms over the arguments of their input.
struct Comparisons {
    terms: Terms,
    arguments: Vec<Term>,
    sides: Vec<(Term, Term)>,
    /// The terms of `sides`, each after its subterms.
    order: Vec<Term>,
}

impl Comparisons {
    fn new(simulator: &Simulator, state: &[u64], edges: &[EdgeId], types: &[&Type]) -> Self {
        let (seeded, written, mut terms) = (&simulator.faults().seeded, simulator.written, Terms::default());
        // The written edges name only the written cells, which are far fewer than those of all faults.
        let cells = written.model.cells().iter_enumerated();
        let value = |(id, cell): (_, &crate::model::lang::program::Cell)| {
            if cell.is_in_state() { seeded.layout.get(state, id) } else { cell.initial }
        };
        let values = cells.map(|cell| terms.constant(value(cell))).collect();
        let arguments =
            Vec::from_iter((0..).zip(types).map(|(number, ty)| terms.unknown(Meaning::Anything(number), 0, ty)));

        for &edge in edges.iter().filter(|edge| edge.index() < written.model.edges.len()) {
            let selects = written.model.edges[edge]
                .selects()
                .iter()
                .map(|&cell| terms.unknown(Meaning::Cell(cell), 0, &written.model.cells()[cell].ty));
            let bound = Vec::from_iter(arguments.iter().copied().chain(selects));
            let mut executor = Executor::for_edge(&mut terms, written, &values, edge, &bound);
            executor.run_guard(edge);
            executor.run(&written.model.edges[edge].update);
        }
        let sides = Vec::from_iter(terms.all_nodes().filter_map(|node| match node {
            Node::Binary(operator, left, right) if operator.is_comparison() => Some((left, right)),
            _ => None,
        }));
        let order = terms.subterms(sides.iter().flat_map(|&(left, right)| [left, right]), |_| false);
        Comparisons { terms, arguments, sides, order }
    }

    /// For each comparison, its left side less its right one.
    fn differences(&self, point: &[i64], position: usize, value: i64) -> Vec<i128> {
        let mut assignment = Assignment::default();
        assignment.evaluate(&self.terms, &self.order, |meaning, bounds| match meaning {
            Meaning::Anything(number) if number as usize == position => value,
            Meaning::Anything(number) if (number as usize) < self.arguments.len() => point[number as usize],
            _ => bounds.low,
        });
        self.sides
            .iter()
            .map(|(left, right)| i128::from(assignment.0[left]) - i128::from(assignment.0[right]))
            .collect()
    }

    /// The values of the parameter at `position` that matter, where the others are as in `point`. Most comparisons are
    /// linear, so a secant finds where they turn.
    fn values(&self, point: &[i64], position: usize, ty: &Type) -> OrderedSet<i64> {
        if ty.count() <= FEW_VALUES {
            return ty.values().collect();
        }
        let (low, high) = (ty.nth(0), ty.nth(ty.count() - 1));
        let near = ty.default_value().min(high - 1);
        let mut values = OrderedSet::from_iter([near, near + 1]);
        let [first, second] = [near, near + 1].map(|value| self.differences(point, position, value));
        for (first, second) in first.into_iter().zip(second).filter(|(first, second)| first != second) {
            let root = i64::try_from(i128::from(near) + first / (first - second)).unwrap_or(near);
            values.extend([0, 1, -1].map(|beside| root.saturating_add(beside)));
        }
        values.into_iter().chain([low, high]).filter(|&value| ty.contains(value)).collect()
    }
}
