//! Tells which faults the tests of a trace would detect, by running the faulty systems on the same inputs.
//!
//! A stimulus counts only once the trace has shown that the system answered it rightly.

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};

use super::runs::{Run, Runs};
use super::tracker::{TakenInput, Tracker};
use crate::base::budget::Budget;
use crate::base::{Map, Set};
use crate::criteria::tokens::ItemId;
use crate::engines::faults::copies::Copies;
use crate::engines::faults::simulator::{Detection, Simulator, Stimulus};
use crate::engines::portfolio::Problem;
use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::model::faults::FaultId;
use crate::model::lang::program::{Action, ActionId, CellId, Direction};
use crate::model::lang::types::Type;
use crate::semantics::clocks::time::Time;
use crate::semantics::layout::State;
use crate::semantics::names::{Holders, Slot};
use crate::semantics::step::{Message, Values};

/// A fault that this many tests have detected is followed no further, so that a long log costs little.
const ENOUGH_TESTS: u8 = 10;
/// Past this size the simulator begins anew, and the open tests are followed no further.
const MOST_BYTES: usize = 512 << 20;

/// What all tests share.
pub struct FaultScorer<'a> {
    problem: &'a Problem,
    starts: Vec<State>,
    tolerance: Time,
    simulator: Simulator<'a>,
    holders: Holders<'a>,
    /// How often the simulator has begun anew.
    generation: u32,
    detecting_tests: IndexVec<FaultId, u8>,
}

/// One test's part.
pub struct FaultScore {
    copies: Copies,
    generation: u32,
    /// The last stimulus, until its answer has been seen.
    unanswered: Option<Stimulus>,
    /// The last opaque name of each slot, and the slots that have come up since the last stimulus was applied.
    names: Map<Slot, Arc<str>>,
    recent_slots: Set<Slot>,
    /// The time of the last event.
    now: Time,
    /// Whether the order or the timing of the inputs is in doubt, so that no detection is certain any more.
    is_in_doubt: bool,
    /// Whether an input or a time was missing from the trace, or a limit was met, so that the rest is not scored.
    pub is_cut_short: bool,
    /// The faults that it must detect, since the caller last took them.
    pub certain: Vec<ItemId>,
    pub possible: Set<ItemId>,
}

impl<'a> FaultScorer<'a> {
    /// `None` if no criterion asks for faults.
    pub fn new(problem: &'a Problem, starts: &[State], tolerance: Time) -> Option<Self> {
        let faults = problem.faults.as_ref()?;
        let simulator = Simulator::for_logs(faults, &problem.semantics, starts, tolerance, &Budget::unlimited());
        let detecting_tests = index_vec![0; faults.list.len()];
        Some(FaultScorer {
            problem,
            starts: starts.to_vec(),
            tolerance,
            simulator,
            holders: Holders::new(&faults.seeded),
            generation: 0,
            detecting_tests,
        })
    }

    pub fn begin(&self) -> FaultScore {
        FaultScore {
            copies: Copies::default(),
            generation: self.generation,
            unanswered: Some(Stimulus::START),
            names: Map::default(),
            recent_slots: Set::default(),
            now: Time::default(),
            is_in_doubt: false,
            is_cut_short: false,
            certain: Vec::new(),
            possible: Set::default(),
        }
    }

    /// Takes an event that the model explains. `runs` are those before it. It `races` if it is an input that came
    /// while the model could not be silent, and `has_port` if it may have come in another order.
    pub fn observe(
        &mut self,
        score: &mut FaultScore,
        tracker: &Tracker,
        runs: &Runs,
        seen: &Observation,
        races: bool,
        has_port: bool,
    ) {
        score.is_in_doubt |= has_port || races;
        if self.problem.model().is_timed() {
            self.answer(score, false);
            score.is_cut_short |= seen.window.is_none() && seen.direction().is_some();
            if let Some(window) = seen.window.filter(|window| window.time > score.now) {
                self.apply(score, Stimulus::Wait(Time(window.time.0 - score.now.0)));
                score.now = window.time;
            }
        }
        match &seen.sign {
            Sign::Message { direction: Direction::Input, action: Some(action), arguments } => {
                self.answer(score, races);
                let values = self.values(score, *action, arguments);
                score.is_cut_short |= values.is_none();
                if let Some(values) = values {
                    score.is_in_doubt |= !gives_the_same_slots(tracker, runs, *action, arguments, &values);
                    score.unanswered =
                        Some(self.simulator.numbered(&Stimulus::input(Message { action: *action, arguments: values })));
                }
            }
            Sign::Message { action: Some(action), arguments, .. }
                if arguments.iter().any(|seen| matches!(seen, Seen::Name(_))) =>
            {
                self.values(score, *action, arguments);
            }
            Sign::Quiet => self.answer(score, false),
            _ => {}
        }
    }

    /// The arguments as values, if all are known. Each opaque name among them gets a slot.
    fn values(&self, score: &mut FaultScore, action: ActionId, arguments: &[Seen]) -> Option<Values> {
        let program = self.problem.model().program();
        let Action { parameters, direction, .. } = &program.actions[action];
        let value = |(seen, &cell): (&Seen, &CellId)| match seen {
            Seen::Value(value) => Some(*value),
            Seen::Name(name) => self.slot(score, &program.cells[cell].ty, name, *direction),
            Seen::Unknown | Seen::Foreign => None,
        };
        Vec::from_iter(arguments.iter().zip(parameters).map(value)).into_iter().collect()
    }

    /// A name keeps its slot after the model has let go of it, since a faulty system may not have. A name that the
    /// system issues gets the first free slot, as in the simulator. One that a test makes up gets an unused one if it can.
    fn slot(&self, score: &mut FaultScore, ty: &Type, name: &Arc<str>, direction: Direction) -> Option<i64> {
        let slots = || ty.values().filter_map(|number| self.holders.slot(ty, number));
        if let Some(known) = slots().find(|slot| score.names.get(slot) == Some(name)) {
            score.recent_slots.insert(known);
            return Some(known.number);
        }
        let is_held = |slot: &Slot| self.simulator.holds(&self.holders, score.copies.model.pairs, *slot);
        let free = Vec::from_iter(slots().filter(|slot| !is_held(slot) && !score.recent_slots.contains(slot)));
        let unused = free.iter().find(|slot| direction == Direction::Input && !score.names.contains_key(slot));
        // A variable may hold a slot only because it must have some value.
        let slot = unused.or(free.first()).copied().or_else(|| slots().find(|slot| !score.names.contains_key(slot)))?;
        score.recent_slots.insert(slot);
        if score.names.insert(slot, name.clone()).is_some() && direction == Direction::Input {
            score.copies.doubt_diverged();
        }
        Some(slot.number)
    }

    /// Takes the end of a test that has passed.
    pub fn end(&mut self, score: &mut FaultScore) {
        self.answer(score, false);
        if self.problem.model().is_timed() {
            // The trace has all that happened at its last instant.
            self.apply(score, Stimulus::Wait(Time(1)));
        }
    }

    fn answer(&mut self, score: &mut FaultScore, races: bool) {
        if let Some(stimulus) = score.unanswered.take() {
            score.recent_slots.clear();
            self.apply(score, if races { stimulus.racing() } else { stimulus });
        }
    }

    fn apply(&mut self, score: &mut FaultScore, stimulus: Stimulus) {
        if self.simulator.bytes() > MOST_BYTES
            && let Some(fresh) = FaultScorer::new(self.problem, &self.starts, self.tolerance)
        {
            (self.simulator, self.generation) = (fresh.simulator, self.generation + 1);
        }
        score.is_cut_short |= score.generation != self.generation;
        if score.is_cut_short {
            return;
        }
        let is_wanted = |fault| self.detecting_tests[fault] < ENOUGH_TESTS;
        for (fault, detection) in score.copies.apply(&mut self.simulator, stimulus, is_wanted) {
            let item = self.problem.observer.fault_item(fault);
            if detection == Detection::Certain && !score.is_in_doubt {
                self.detecting_tests[fault] += 1;
                score.certain.push(item);
            } else {
                score.possible.insert(item);
            }
        }
        score.is_cut_short |= score.copies.model.is_over();
    }
}

/// Whether some of the monitor's `runs` gives each name that it knows the slot that it has in `values`.
fn gives_the_same_slots(tracker: &Tracker, runs: &Runs, action: ActionId, arguments: &[Seen], values: &[i64]) -> bool {
    let agrees = |run: &Run, TakenInput { values: own, .. }| {
        let is_known = |seen: &Seen| matches!(seen, Seen::Name(name) if run.names.has(name));
        arguments
            .iter()
            .zip(own.into_iter().zip(values))
            .all(|(seen, (own, &value))| !is_known(seen) || own == Some(value))
    };
    !arguments.iter().any(|seen| matches!(seen, Seen::Name(_)))
        || runs.iter().any(|run| tracker.take_input(run, action, arguments).is_some_and(|taken| agrees(run, taken)))
}
