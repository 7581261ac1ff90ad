//! The stimuli that are worth trying in a state of the product.
//!
//! Narrow inputs get all their arguments, and wide ones get `samples`. Waits end at, and half a unit after, each instant
//! at which some clock meets a bound or misses it by one.

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};

use super::moves::{MessageId, StateId};
use super::samples;
use super::simulator::{Pairs, Simulator, Stimulus};
use super::zones::Side;
use crate::base::{Map, OrderedSet};
use crate::model::LocationId;
use crate::model::lang::analysis::Node as Code;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::program::ActionId;
use crate::model::lang::types;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::{Bound, Clock};
use crate::semantics::step::Message;

/// An input with no more valuations than this is always tried with all of them.
pub const FEW_VALUATIONS: u64 = 64;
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
        let model = simulator.moves.model();
        for action in actions(simulator, states.iter().map(|&(_, state)| state)) {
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

    /// Every input that some edge may take in `state`; `None` if one has too many valuations.
    pub(super) fn all_inputs(&mut self, simulator: &mut Simulator, state: StateId) -> Option<Vec<MessageId>> {
        let mut inputs = Vec::new();
        for action in actions(simulator, [state]) {
            inputs.extend_from_slice(self.enumerated(simulator, action)?);
        }
        Some(inputs)
    }

    fn enumerated(&mut self, simulator: &mut Simulator, action: ActionId) -> Option<&[MessageId]> {
        if self.enumerated[action].is_none() {
            let program = simulator.moves.model().program();
            let types = program.types_of(&program.actions[action].parameters);
            if types::valuation_count(&types) > self.most_enumerated {
                return None;
            }
            let message = |values: Vec<i64>| simulator.moves.message_id(Message { action, arguments: values.into() });
            self.enumerated[action] = Some(
                types::valuations(&types)
                    .filter(|values| program.is_canonical(&program.actions[action].parameters, values))
                    .map(message)
                    .collect(),
            );
        }
        self.enumerated[action].as_deref()
    }

    fn sampled(&mut self, simulator: &mut Simulator, state: StateId, action: ActionId) -> &[MessageId] {
        self.samples.entry((state, action)).or_insert_with(|| {
            let samples = samples::samples(simulator, state, action).into_iter();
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

/// The inputs of the edges that leave any of `states`.
fn actions(simulator: &Simulator, states: impl IntoIterator<Item = StateId>) -> OrderedSet<ActionId> {
    let (seeded, model) = (&simulator.faults().seeded, simulator.moves.model());
    let locations = states.into_iter().flat_map(|state| seeded.locations(simulator.moves.state(state)));
    locations
        .flat_map(|location| &model.locations[location].leaving)
        .filter_map(|&edge| model.edges[edge].input)
        .collect()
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
