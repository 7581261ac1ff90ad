//! Finds one run of the model along a test's journal, for people to step through. It has no part in any verdict.
//!
//! Unlike `witness`, this heeds times, silences and ports, and settles for the longest beginning that it can explain.

use smallvec::SmallVec;

use super::journal::LoggedEvent;
use super::query::{Opening, StepQuery};
use super::runs::{Gains, Run, Runs};
use super::tracker::{TakenInput, Tracker};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits;
use crate::engines::search::sequential::{START, Search};
use crate::formats::trace::observation::{Observation, Sign};
use crate::model::lang::program::Direction;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::layout::State;
use crate::semantics::precision::Precision;
use crate::semantics::step::Step;
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};

/// The search ends after so many points that explain no further event.
const MOST_FRUITLESS_POINTS: usize = 20_000;
/// The same for the last event of a test that did not pass, as there is most likely no run for it.
const MOST_POINTS_FOR_A_FAILURE: usize = 200;

/// A step of the model, an event, or a step with its first event. The first move of a run is neither, and has its start.
#[derive(Clone)]
pub struct Move {
    pub step: Option<Step>,
    /// A position in the journal.
    pub event: Option<usize>,
    /// Whether the event is a further output of the step before.
    pub continues: bool,
    pub state: State,
    pub zone: Zone,
}

pub struct Retraced {
    pub moves: Vec<Move>,
    /// Whether the events left the model a choice somewhere, so that other runs may explain them too.
    pub had_choice: bool,
}

impl Retraced {
    fn events(&self) -> impl Iterator<Item = usize> {
        self.moves.iter().filter_map(|own| own.event)
    }
}

/// The run from one of `starts` that explains the most of `events`.
pub fn retrace(
    tracker: &mut Tracker,
    starts: &[State],
    events: &[LoggedEvent],
    has_passed: bool,
    budget: &Budget,
) -> Retraced {
    let mut along = |are_calls| farthest_run(AlongJournal { tracker, starts, events, are_calls }, has_passed, budget);
    if events.iter().all(|event| event.port.is_none()) {
        return along(false);
    }
    // A run in which each client gets the answer to its own call is preferred, as it is in the verdict.
    let calls = along(true);
    let is_output = |&position: &usize| events[position].observation.direction() == Some(Direction::Output);
    let outputs = (0..events.len() - usize::from(!has_passed)).filter(is_output).count();
    if calls.events().filter(is_output).count() >= outputs {
        return calls;
    }
    let any = along(false);
    if any.events().count() > calls.events().count() { any } else { calls }
}

fn farthest_run(mut product: AlongJournal, has_passed: bool, budget: &Budget) -> Retraced {
    let events = product.events;
    let mut search: Search<AlongJournal, Move, usize> = Search::new(Point::default(), budget, u64::MAX);
    let (mut farthest, mut fruitless, mut had_choice) = (START, 0, false);
    while let Some(node) = search.next_node() {
        let shown = search.state(node).shown();
        if farthest == START || shown > search.state(farthest).shown() {
            (farthest, fruitless) = (node, 0);
        }
        fruitless += 1;
        let missing = events.len() - search.state(farthest).shown();
        let patience = if missing == 1 && !has_passed { MOST_POINTS_FOR_A_FAILURE } else { MOST_FRUITLESS_POINTS };
        if (missing == 0 && node != START) || fruitless > patience {
            break;
        }
        // The monitor has judged the test already. An error here lies on a way that it need not have gone.
        let transitions = search.expand(&mut product, node).unwrap_or_default();
        had_choice |= transitions.len() > 1;
        for (label, next) in transitions {
            let (shown, next) = (next.shown(), search.store(next, Some((node, label))));
            search.enqueue(next, shown);
        }
    }
    Retraced { moves: search.path_to(farthest), had_choice }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Point {
    /// `None` until a start has been chosen.
    run: Option<Run>,
    /// The position of the first event that the run has not shown.
    next: usize,
    /// The later events that it has shown, in rising order. Only events with ports can overtake.
    overtakers: SmallVec<[usize; 4]>,
    /// The position of the input whose outputs are pending, if these must be on its port.
    call: Option<usize>,
}

impl Point {
    fn shown(&self) -> usize {
        self.next + self.overtakers.len()
    }

    fn after(&self, run: Run, event: Option<usize>) -> Point {
        let (mut next, mut overtakers) = (self.next, self.overtakers.clone());
        overtakers.extend(event);
        overtakers.sort_unstable();
        while overtakers.first() == Some(&next) {
            overtakers.remove(0);
            next += 1;
        }
        Point { run: Some(run), next, overtakers, call: None }
    }
}

/// Model × journal.
struct AlongJournal<'r, 'a> {
    tracker: &'r mut Tracker<'a>,
    starts: &'r [State],
    events: &'r [LoggedEvent],
    /// Whether the outputs of an input's step must be on the input's port.
    are_calls: bool,
}

impl TransitionSystem for AlongJournal<'_, '_> {
    type State = Point;
    type Label = Move;

    fn initial(&mut self) -> Result<Point> {
        Ok(Point::default())
    }

    fn successors(&mut self, from: &Point, _: &Budget, into: &mut Transitions<Self>) -> Result<Precision, Abort> {
        let continues = from.run.as_ref().is_some_and(Run::has_pending_output);
        let (events, are_calls) = (self.events, self.are_calls);
        let is_call = |&event: &usize| are_calls && events[event].observation.direction() == Some(Direction::Input);
        let mut add = |step, event: Option<usize>, run: Run| {
            let call = from.call.or(event.filter(is_call)).filter(|_| run.has_pending_output());
            let label = Move { step, event, continues, state: run.state.clone(), zone: run.zone.clone() };
            into.push((label, Point { call, ..from.after(run, event) }));
        };
        let Some(run) = &from.run else {
            self.tracker.begin(self.starts)?.0.into_keys().for_each(|run| add(None, None, run));
            return Ok(Precision::Exact);
        };

        let is_in_turn = |&event: &usize| from.call.is_none_or(|call| events[call].port == events[event].port);
        for position in self.due(from).into_iter().filter(is_in_turn) {
            let observation = &*self.events[position].observation;
            for (step, run) in self.showing(run, observation)? {
                add(step, Some(position), run);
            }
            let has_other_horizon = position == from.next || observation.window.is_some();
            if !continues && observation.pins.is_none() && has_other_horizon {
                self.silent_steps(run, observation)?.into_iter().for_each(|(step, run)| add(Some(step), None, run));
            }
        }
        Ok(Precision::Fewer)
    }

    fn bytes(point: &Point) -> usize {
        size_of::<(Point, Move)>() + point.run.as_ref().map_or(0, |run| 3 * size_of_val(&run.state[..]))
    }
}

impl AlongJournal<'_, '_> {
    /// The events that can come next, under the order that `ports` explains.
    fn due(&self, point: &Point) -> Vec<usize> {
        let can_move =
            |event: &LoggedEvent| event.observation.pins.is_none() && event.observation.direction().is_some();
        let unshown = (point.next..self.events.len()).filter(|position| !point.overtakers.contains(position));
        let (mut due, mut earlier): (_, Vec<&LoggedEvent>) = (Vec::new(), Vec::new());
        let nearby = &self.events[point.next..self.events.len().min(point.next + limits::UNORDERED_EVENTS)];
        let has_ports = nearby.iter().any(|event| event.port.is_some());

        for position in unshown.take(if has_ports { limits::UNORDERED_EVENTS } else { 1 }) {
            let event = &self.events[position];
            let direction = event.observation.direction();
            let comes_first = |other: &&LoggedEvent| {
                let is_in_line = other.port == event.port && other.observation.direction() == direction;
                let is_answer = other.observation.direction() == Some(Direction::Output);
                is_in_line || !can_move(event) || (direction == Some(Direction::Input) && is_answer)
            };
            if !earlier.iter().any(comes_first) {
                due.push(position);
            }
            if !can_move(event) {
                break;
            }
            earlier.push(event);
        }
        due
    }

    /// `run` at any time up to that of `observation`.
    fn waiting_for(&mut self, run: &Run, observation: &Observation) -> Result<Runs> {
        let (horizon, mut waited) = (observation.window.map(|window| window.latest()), Runs::default());
        for later in self.tracker.successors.wait(run.clone(), horizon)? {
            if later.precision.is_real() {
                waited.add(later, Gains::default());
            }
        }
        Ok(waited)
    }

    fn silent_steps(&mut self, run: &Run, before: &Observation) -> Result<Vec<(Step, Run)>> {
        let mut found = Vec::new();
        for later in self.waiting_for(run, before)?.iter() {
            found.extend(self.tracker.successors.concrete_moves(later, StepQuery::SILENT_STEP)?);
        }
        Ok(found)
    }

    /// The ways in which `run` shows `observation` with no silent step before it.
    fn showing(&mut self, run: &Run, observation: &Observation) -> Result<Vec<(Option<Step>, Run)>> {
        if run.has_pending_output() || matches!(observation.sign, Sign::Quiet | Sign::End) {
            let after = self.tracker.after(&Runs::single(run.clone(), Gains::default()), observation)?;
            let stays = |next: &Run| next.state == run.state && next.store.is_empty();
            return Ok(after.0.into_keys().filter(stays).map(|next| (None, next)).collect());
        }
        let mut found = Vec::new();
        for later in self.waiting_for(run, observation)?.within(observation.window).0.into_keys() {
            for (step, mut next) in self.steps_that_open_with(later, observation)? {
                if !next.has_pending_output() {
                    next.names.release(&self.tracker.holders, &next.state);
                }
                found.push((Some(step), next));
            }
        }
        Ok(found)
    }

    fn steps_that_open_with(&mut self, mut run: Run, observation: &Observation) -> Result<Vec<(Step, Run)>> {
        let pins = observation.pins.as_deref();
        let (direction, action, arguments) = match &observation.sign {
            Sign::Message { direction, action: Some(action), arguments } => (*direction, *action, arguments),
            Sign::Step => {
                return self.tracker.successors.concrete_moves(&run, StepQuery { pins, ..StepQuery::SILENT_STEP });
            }
            _ => return Ok(Vec::new()),
        };
        let known;
        let opening = match direction {
            Direction::Output => Opening::Output(action),
            Direction::Input => {
                let Some(taken) = self.tracker.take_input(&run, action, arguments) else { return Ok(Vec::new()) };
                TakenInput { values: known, names: run.names } = taken;
                Opening::Input(action, &known)
            }
        };
        let moves = self.tracker.successors.concrete_moves(&run, StepQuery { opening, pins })?;
        let shown = |(step, inside)| Ok(self.tracker.show(inside, arguments)?.map(|next| (step, next)));
        moves.into_iter().map(shown).filter_map(Result::transpose).collect()
    }
}
