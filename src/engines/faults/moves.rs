//! The steps of the model and of each faulty system, cut down to what a tester can see, with all parts numbered.
//!
//! A faulty system has the model's steps wherever its fault is not involved, so those are computed once and shared.

use std::collections::BTreeSet;

use index_vec::IndexVec;
use smallvec::{SmallVec, smallvec};

use super::{Faults, Site, names, nil};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::ids::index_type;
use crate::base::{Map, OrderedSet};
use crate::model::faults::{FaultId, Patch};
use crate::model::lang::program::{ActionId, CellId, Direction};
use crate::model::lang::types::{Interval, Type};
use crate::model::{Edge, EdgeId, Model, Urgency};
use crate::semantics::Semantics;
use crate::semantics::clocks::context::{ClockContext, ZoneMode};
use crate::semantics::clocks::{Bound, Constraint, Constraints, Reset};
use crate::semantics::layout::State;
use crate::semantics::names::Holders;
use crate::semantics::step::{self, Message, Part, Step};
use crate::semantics::stepper::{Pattern, Stepper};

index_type!(StateId);
index_type!(MessageId);
index_type!(
    /// A list of outputs.
    Word
);

impl Word {
    pub const EMPTY: Word = Word(0);
}

/// Computing a step takes about as long as this many look-ups of one that is known.
const EFFORT_PER_STEP: u64 = 6;
/// A variable has drifted once it is further from its range than the range is wide, or than this.
const LEAST_DRIFT: i64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Normal,
    /// A model error, which any test sees.
    Crash,
    /// The environment sends an input, and the system does not take it.
    Unheard,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Move {
    pub kind: Kind,
    pub outputs: Word,
    pub target: StateId,
    /// Whether the model has it only for some of the values that are unknown.
    pub is_in_doubt: bool,
    /// A position in `Moves::clocks`.
    clocks: u32,
}

/// When a move can be made, and what it does to the clocks.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct MoveClocks {
    pub guard: Constraints,
    /// The target's invariant, as a condition on the clocks before the resets.
    pub arrival: Constraints,
    pub resets: Vec<Reset>,
    pub yields_to: Vec<Precedence>,
}

/// Where another move wins: within its `guard`, but not within any of `except`.
#[derive(PartialEq, Eq, Hash)]
pub struct Precedence {
    pub guard: Constraints,
    pub except: Vec<Constraints>,
}

/// How a state's variables lie to their ranges.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Drift {
    Within,
    Near,
    Far,
}

pub type MoveList = SmallVec<[Move; 1]>;

pub struct Moves<'a> {
    pub faults: &'a Faults,
    pub stepper: Stepper<'a>,
    /// One whose cells depend on nil has a further word, which is the position of those cells in `dependents`.
    states: OrderedSet<State>,
    dependents: OrderedSet<BTreeSet<CellId>>,
    drifts: IndexVec<StateId, Drift>,
    /// The integer variables, each with its written range.
    ranges: Vec<(CellId, Interval)>,
    pub messages: OrderedSet<Message>,
    /// Present if some output has an opaque name.
    pub(super) holders: Option<Holders<'a>>,
    /// Each word as its first output and the rest.
    words: OrderedSet<Option<(MessageId, Word)>>,
    clocks: OrderedSet<MoveClocks>,
    /// By the state and the input, if there is one.
    of_the_model: Map<(StateId, Option<MessageId>), MoveList>,
    /// If present, collects the sites on which the moves of the faulty side have depended.
    pub sites: Option<Vec<Site>>,
    pub effort: u64,
    /// Whether each step is one edge, which no clock and no other edge can hold back.
    has_lone_edges: bool,
}

impl<'a> Moves<'a> {
    pub fn new(faults: &'a Faults, budget: &Budget) -> Self {
        let mut stepper = Stepper::new(&faults.seeded);
        stepper.watch(budget);
        let integers = faults.written.variables().filter(|(_, cell)| matches!(cell.ty, Type::Int(_)));
        Moves {
            faults,
            stepper,
            states: OrderedSet::default(),
            dependents: OrderedSet::default(),
            drifts: IndexVec::new(),
            ranges: integers.map(|(id, cell)| (id, cell.ty.bounds())).collect(),
            messages: OrderedSet::default(),
            holders: names::issues_names(&faults.written).then(|| Holders::new(&faults.seeded)),
            words: OrderedSet::from_iter([None]),
            clocks: OrderedSet::from_iter([MoveClocks::default()]),
            of_the_model: Map::default(),
            sites: None,
            effort: 0,
            has_lone_edges: !faults.written.is_timed()
                && faults.written.edges.iter().all(|edge| edge.sync.is_none() && !edge.can_preempt),
        }
    }

    pub fn model(&self) -> &'a Model {
        &self.faults.seeded.model
    }

    pub fn state(&self, id: StateId) -> &State {
        &self.states[id.index()]
    }

    pub fn drift(&self, id: StateId) -> Drift {
        self.drifts[id]
    }

    pub fn state_id(&mut self, state: State) -> StateId {
        let (position, is_new) = self.states.insert_full(state);
        if is_new {
            let drift = |&(cell, Interval { low, high }): &(CellId, Interval)| {
                let value = self.faults.seeded.layout.get(&self.states[position], cell);
                match (low - value).max(value - high) {
                    ..=0 => Drift::Within,
                    distance if distance <= LEAST_DRIFT.max(high - low) => Drift::Near,
                    _ => Drift::Far,
                }
            };
            self.drifts.push(self.ranges.iter().map(drift).max().unwrap_or(Drift::Within));
        }
        position.into()
    }

    /// The number of a state of `written`, whose variables are packed more tightly.
    pub fn widened(&mut self, written: &Semantics, state: &[u64]) -> StateId {
        self.state_id(self.faults.seeded.layout.pack(written.model.cells(), |cell| written.layout.get(state, cell)))
    }

    pub fn message_id(&mut self, message: Message) -> MessageId {
        self.messages.insert_full(message).0.into()
    }

    /// The first output of `word`, and the rest.
    #[inline]
    pub fn split(&self, word: Word) -> Option<(MessageId, Word)> {
        self.words[word.index()]
    }

    pub fn clocks(&self, of: Move) -> &MoveClocks {
        &self.clocks[of.clocks as usize]
    }

    pub fn bytes(&self) -> usize {
        const ENTRY_BYTES: usize = 80;
        let state_bytes = size_of::<u64>() * self.faults.seeded.layout.state_words;
        self.states.len() * state_bytes
            + (self.states.len() + self.of_the_model.len() + self.messages.len()) * ENTRY_BYTES
    }

    /// The edges that can be part of a step with `action`, if they are quicker to look up than to pick out.
    fn edges_taking(&self, state: &[u64], action: Option<ActionId>) -> Option<Vec<EdgeId>> {
        self.has_lone_edges.then(|| self.faults.seeded.edges_taking(state, action))?
    }

    /// Whether `wanted` holds of some site on which the moves from `state` depend.
    #[inline]
    pub fn any_site(&self, state: StateId, input: Option<MessageId>, mut wanted: impl FnMut(Site) -> bool) -> bool {
        let (model, action) = (self.model(), input.map(|input| self.messages[input.index()].action));
        if let Some(edges) = self.edges_taking(self.state(state), action) {
            return edges.into_iter().any(|edge| model.edges[edge].input == action && wanted(Site::Edge(edge)));
        }
        let matters = |edge: &Edge| edge.input == action || edge.sync.is_some() || edge.can_preempt;
        self.faults.seeded.locations(self.state(state)).any(|location| {
            let mut edges = model.locations[location].leaving.iter().map(|&id| (id, &model.edges[id]));
            (model.is_timed() && wanted(Site::Invariant(location)))
                || edges.any(|(id, edge)| {
                    matters(edge)
                        && (wanted(Site::Edge(id)) || (model.is_timed() && wanted(Site::Invariant(edge.target))))
                })
        })
    }

    /// The moves that take `input` or, with none, those that the model makes of its own accord.
    #[inline]
    pub fn of_model(&mut self, state: StateId, input: Option<MessageId>) -> Result<MoveList> {
        self.effort += 1;
        if let Some(known) = self.of_the_model.get(&(state, input)) {
            return Ok(MoveList::from_slice(known));
        }
        let found = self.compute(None, state, input)?;
        self.of_the_model.insert((state, input), found.clone());
        Ok(found)
    }

    /// The same for the faulty side of a product, which may have no fault.
    #[inline]
    pub fn of_system(&mut self, fault: Option<FaultId>, state: StateId, input: Option<MessageId>) -> Result<MoveList> {
        if let Some(mut sites) = self.sites.take() {
            self.any_site(state, input, |site| {
                sites.push(site);
                false
            });
            self.sites = Some(sites);
        }
        let mut moves =
            match fault.filter(|&fault| self.any_site(state, input, |site| self.faults.changes(fault, site))) {
                Some(fault) => self.compute(Some(&self.faults.list[fault].patch), state, input)?,
                None => self.of_model(state, input)?,
            };
        if self.holders.is_some() && moves.len() > 1 {
            self.keep_first_free_slots(state, input, &mut moves);
        }
        Ok(moves)
    }

    /// How time may pass in `state`. Where that meets a model error, so do the state's own moves.
    pub fn context(&mut self, fault: Option<FaultId>, state: StateId) -> ClockContext {
        self.effort += EFFORT_PER_STEP;
        self.stepper.patch = fault.map(|fault| &self.faults.list[fault].patch);
        let mut context = ClockContext::default();
        let _ = context.fill(&mut self.stepper, &self.states[state.index()], ZoneMode::Reachability);
        context
    }

    /// Whether an input can come in `state`, as far as its locations tell.
    pub fn may_take_input(&self, state: StateId) -> bool {
        let (seeded, state) = (&self.faults.seeded, self.state(state));
        let is_committed = seeded.is_committed(state);
        let locations = seeded.locations(state).map(|location| &seeded.model.locations[location]);
        let mut edges =
            locations.filter(|at| !is_committed || at.urgency == Urgency::Committed).flat_map(|at| &at.leaving);
        edges.any(|&edge| {
            seeded.model.edges[edge].input.is_some() || (is_committed && seeded.model.edges[edge].sync.is_some())
        })
    }

    fn compute(&mut self, patch: Option<&'a Patch>, source: StateId, input: Option<MessageId>) -> Result<MoveList> {
        let (faults, model, mut state) = (self.faults, self.model(), self.state(source).clone());
        let dependents = (state.len() > faults.seeded.layout.state_words).then(|| state.pop()).flatten();
        let input = input.map(|input| &self.messages[input.index()]);
        let pattern = |id, edge: &Edge| faults.pattern(id, edge, input);
        let has_the_input = |choice: &[Part]| step::has_input(model, choice) == input.is_some();
        let among = self.edges_taking(&state, input.map(|input| input.action)).map(Vec::into_iter);
        self.stepper.patch = patch;
        let steps = match self.stepper.all_matching((&state).into(), among, pattern, has_the_input) {
            Err(error) if error.is_limit() => return Err(error),
            Err(_) => {
                let (kind, outputs) = (Kind::Crash, Word::EMPTY);
                return Ok(smallvec![Move { kind, outputs, target: source, is_in_doubt: false, clocks: 0 }]);
            }
            Ok(steps) => steps,
        };
        self.effort += EFFORT_PER_STEP * (1 + steps.len() as u64);
        if dependents.is_some() || (faults.wide_nil.is_some() && faults.seeded.is_in_setup(&state)) {
            return steps.into_iter().map(|step| self.move_after_nil(&state, dependents, step)).collect();
        }

        // A wide `select` gives very many steps of the same edges, which must not each be compared with all others.
        const MOST_COMPARED_MOVES: usize = 64;
        let same_edges = |one: &Step, other: &Step| {
            one.choice.iter().map(|part| part.edge).eq(other.choice.iter().map(|part| part.edge))
        };
        let groups: SmallVec<[&[Step]; 4]> = steps.chunk_by(same_edges).collect();
        let mut moves = MoveList::new();
        for step in &steps {
            if let Some(yields_to) = self.precedences(&state, step, &groups) {
                let made = self.move_of(step, yields_to);
                moves.extend((!moves.iter().take(MOST_COMPARED_MOVES).any(|known| *known == made)).then_some(made));
            }
        }
        Ok(moves)
    }

    /// The move for a `step` from a state in which the cells at the position `dependents` depend on nil.
    fn move_after_nil(&mut self, state: &[u64], dependents: Option<u64>, mut step: Step) -> Result<Move> {
        const STEPS_PER_SYMBOLIC_STEP: u64 = 10;
        self.effort += STEPS_PER_SYMBOLIC_STEP * EFFORT_PER_STEP;
        let unknown = dependents.map(|position| self.dependents[position as usize].clone()).unwrap_or_default();
        let depends = nil::trace(&self.faults.seeded, state, &unknown, &mut step);
        if step.fault.is_some() && depends.error && self.stepper.patch.is_some() {
            return Err(Error::limit(self.faults.obstacle_of_nil().unwrap_or_default()));
        } else if !depends.cells.is_empty() {
            step.target.push(self.dependents.insert_full(depends.cells).0 as u64);
        }
        Ok(Move { is_in_doubt: depends.assertions, ..self.move_of(&step, Vec::new()) })
    }

    /// Whether a tester may see no difference between the two outputs.
    #[inline]
    pub fn look_alike(&self, one: MessageId, other: MessageId) -> bool {
        let message = |id: MessageId| &self.messages[id.index()];
        one == other || (self.faults.wide_nil.is_some() && nil::may_be_equal(message(one), message(other)))
    }

    /// Where other steps win over `step`, or `None` if one always does. Any edge wins over an `else`. And a faulty edge wins
    /// wherever its fault has made it take the input; where the written edge takes it too, the choice is still the
    /// system's. The steps of each of the `groups` have the same edges.
    fn precedences(&mut self, state: &[u64], step: &Step, groups: &[&[Step]]) -> Option<Vec<Precedence>> {
        let (model, mut found) = (self.model(), Vec::new());
        let (edges, has_input) = (&model.edges, step::has_input(model, &step.choice));
        let parts = groups.iter().flat_map(|group| group[0].choice.iter().enumerate().map(move |part| (group, part)));
        for (group, (position, theirs)) in parts.filter(|(_, (_, theirs))| !edges[theirs.edge].is_else) {
            let is_rival =
                |ours: &&Part| edges[ours.edge].process == edges[theirs.edge].process && ours.edge != theirs.edge;
            let Some(ours) = step.choice.iter().find(is_rival) else { continue };
            let written = |part: &Part| self.stepper.patch.and_then(|patch| patch.written(part.edge));
            let unless_enabled = match (written(theirs), written(ours)) {
                // The edges of a refined input take it in a step of their own.
                _ if !has_input
                    && (model.observed_input(ours.edge).is_none()
                        || model.observed_input(ours.edge) != model.observed_input(theirs.edge)) =>
                {
                    continue;
                }
                _ if edges[ours.edge].is_else => None,
                // Of two edges that a slip in a function has both enabled, neither wins.
                (Some(edge), None) => Some(edge),
                _ => continue,
            };
            for other in *group {
                self.effort += 1;
                let as_written = unless_enabled.map(|edge| Part::new(edge, other.choice[position].values.clone()));
                let except =
                    as_written.and_then(|part| self.stepper.clock_guards(state, &part).ok()).unwrap_or_default();
                if !except.iter().any(|guard| guard.is_empty()) {
                    let mut guard = Constraints::from_slice(&other.timing.guard);
                    guard.extend(self.arrival(other));
                    if guard.is_empty() && except.is_empty() {
                        return None;
                    }
                    found.push(Precedence { guard, except });
                }
            }
        }
        Some(found)
    }

    fn arrival(&mut self, step: &Step) -> Constraints {
        let (mut invariant, mut stopped) = (Vec::new(), Vec::new());
        if self.model().is_timed() && step.fault.is_none() {
            let _ = self.stepper.read_invariants(&step.target, &mut invariant, &mut stopped);
        }
        let before = |clock| {
            let reset = step.timing.resets.iter().rfind(|reset| reset.clock == clock);
            reset.map_or((clock, 0), |reset| (reset.source, reset.offset))
        };
        let earlier = |constraint: Constraint| {
            let ((left, added), (right, subtracted)) = (before(constraint.left), before(constraint.right));
            Constraint { left, right, bound: constraint.bound.plus(Bound::at_most(subtracted - added)) }
        };
        let is_met = |constraint: &Constraint| constraint.left == constraint.right && constraint.bound >= Bound::ZERO;
        invariant.into_iter().map(earlier).filter(|constraint| !is_met(constraint)).collect()
    }

    fn move_of(&mut self, step: &Step, yields_to: Vec<Precedence>) -> Move {
        let model = self.model();
        let mut outputs = Word::EMPTY;
        let is_output = |message: &&Message| model.program().actions[message.action].direction == Direction::Output;
        for output in step.messages.iter().rev().filter(is_output) {
            let first =
                self.messages.get_index_of(output).map_or_else(|| self.message_id(output.clone()), MessageId::from);
            outputs = self.words.insert_full(Some((first, outputs))).0.into();
        }

        let first = &model.edges[step.choice[0].edge];
        let kind = match step.fault {
            Some(_) => Kind::Crash,
            None if first.is_else && model.environment.contains(&first.process) => Kind::Unheard,
            None => Kind::Normal,
        };
        let mut clocks = 0;
        if model.is_timed() {
            let (guard, resets) = (Constraints::from_slice(&step.timing.guard), step.timing.resets.clone());
            let timing = MoveClocks { guard, arrival: self.arrival(step), resets, yields_to };
            clocks = self.clocks.insert_full(timing).0 as u32;
        }
        Move { kind, outputs, target: self.state_id(step.target.clone()), is_in_doubt: false, clocks }
    }

    /// Whether a process of the environment sends `action`, so that it cannot come at just any moment.
    pub fn is_sent_by_environment(&self, action: ActionId) -> bool {
        let model = &self.faults.written;
        let is_sender = |edge: &Edge| edge.input == Some(action) && model.environment.contains(&edge.process);
        !model.environment.is_empty() && model.edges.iter().any(is_sender)
    }
}

impl Faults {
    /// What `input` tells of the values of `edge`; `None` if the edge is no part of a step with that input.
    pub(super) fn pattern(&self, id: EdgeId, edge: &Edge, input: Option<&Message>) -> Option<Pattern> {
        let mut known = match (edge.input, input) {
            (Some(own), Some(input)) if own == input.action => input.arguments.iter().copied().map(Some).collect(),
            (None, None) if self.wide_nil == Some(id) => {
                self.written.bound_types(id).into_iter().map(|ty| Some(ty.default_value())).collect()
            }
            (None, None) => Pattern::new(),
            (None, Some(_)) if edge.sync.is_some() => Pattern::new(),
            _ => return None,
        };
        known.resize(edge.bound.len(), None);
        Some(known)
    }
}
