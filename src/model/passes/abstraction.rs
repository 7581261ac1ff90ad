//! Proves edges dead by exploring a finite abstraction of the model, where a search of the model itself may never end.
//!
//! An abstract state gives each variable an interval. All values of a counter beyond a threshold are merged into one
//! interval on either side of 0, and where that leaves a result open, every outcome is followed. Clocks, priorities and
//! arguments are not tracked, and a loop may do anything to the variables that it assigns. So the abstraction can do
//! all that the model can, and an edge that it never takes is dead.

use std::cell::Cell as Counter;

use index_vec::IndexVec;

use crate::base::{OrderedMap, OrderedSet, Set};
use crate::model::lang::analysis::{Accesses, Node, may_return};
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::program::{Cell, CellId, Role};
use crate::model::lang::types::Interval;
use crate::model::{EdgeId, Location, Model, Process};

/// These are tried in turn. A higher threshold can prove more, but has more states.
const THRESHOLDS: [i64; 4] = [1, 8, 64, 1024];
/// The effort that one threshold may take, counted in copied intervals.
const MOST_COPIED_INTERVALS: usize = 2_000_000;
/// What it costs to copy a state, besides its intervals.
const INTERVALS_PER_COPY: usize = 7;
const READS_PER_INTERVAL: usize = 16;

/// The edges that are proved dead. If even the coarsest abstraction has too many states, there are none.
pub fn dead_edges(model: &Model) -> Set<EdgeId> {
    const MOST_EXACT_VALUES: u64 = 64;
    let tracking = |cell: &Cell| if cell.ty.count() > MOST_EXACT_VALUES { Tracking::Merged } else { Tracking::Exact };
    Abstraction::explore(model, tracking).map(|abstraction| abstraction.dead_edges).unwrap_or_default()
}

/// How the abstraction treats a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracking {
    /// A value that is known stays apart from all others, however large it is.
    Exact,
    /// The values beyond the threshold are merged.
    Merged,
    /// Each read may give any value of the variable's type, whatever has been assigned or read before.
    Ignored,
}

/// The cells that abstract states hold, in the order of their slots.
type Tracked = OrderedMap<CellId, Tracking>;
pub type State = Vec<Interval>;

/// The reachable part of an abstraction.
pub struct Abstraction<'a> {
    model: &'a Model,
    tracked: Tracked,
    pub states: OrderedSet<State>,
    pub dead_edges: Set<EdgeId>,
    /// In breadth-first order.
    pub attempts: Vec<Attempt>,
}

/// An edge, with a reachable abstract state in which its process is at its source.
pub struct Attempt {
    pub edge: EdgeId,
    /// A position in `Abstraction::states`.
    pub state: usize,
    /// The targets outside a location's invariant that steps which the edge begins there would have.
    pub forbidden_targets: Vec<State>,
}

impl<'a> Abstraction<'a> {
    /// The finest abstraction that can be explored within the limit on effort, if any can.
    pub fn explore(model: &'a Model, tracking: impl Fn(&Cell) -> Tracking) -> Option<Self> {
        let of_cell = |(id, cell): (CellId, &Cell)| match cell.role {
            Role::Location => Some((id, Tracking::Exact)),
            Role::Variable => Some((id, tracking(cell))).filter(|&(_, tracking)| tracking != Tracking::Ignored),
            Role::Fixed | Role::Temporary => None,
        };
        let tracked: &Tracked = &model.cells().iter_enumerated().filter_map(of_cell).collect();
        let updates = &model.edges.iter().map(|edge| commands(model, tracked, &edge.update)).collect();

        let has_merged = tracked.values().any(|&tracking| tracking == Tracking::Merged);
        let thresholds = if has_merged { &THRESHOLDS[..] } else { &THRESHOLDS[..1] };
        let explorer = |&threshold| Explorer { model, tracked, updates, threshold, effort: MOST_COPIED_INTERVALS };
        thresholds.iter().map(explorer).map_while(Explorer::explore).last()
    }

    /// The values that `expr` may have in `state`.
    pub fn bounds(&self, expr: &Expr, state: &State) -> Interval {
        expr.bounds_where(self.model.cells(), &|cell| Some(state[self.tracked.get_index_of(&cell)?]))
    }
}

/// A statement as far as the abstraction follows it. Variables are known by their slots.
enum Command<'a> {
    Assign(usize, &'a Expr),
    If(&'a Expr, Vec<Command<'a>>, Vec<Command<'a>>),
    /// Gives the variable any value of its type.
    Havoc(usize),
}

fn commands<'a>(model: &Model, tracked: &Tracked, statements: &'a [Stmt]) -> Vec<Command<'a>> {
    let havoc = |code: Node| {
        let written = Accesses::of([code], model.cells()).writes.into_iter();
        written.filter_map(|cell| tracked.get_index_of(&cell)).map(Command::Havoc)
    };
    let within = |block| commands(model, tracked, block);
    let mut found = Vec::new();
    for statement in statements {
        match statement {
            Stmt::If { condition, then, otherwise, .. } => {
                found.extend(havoc(Node::Expr(condition)));
                found.push(Command::If(condition, within(then), within(otherwise)));
            }
            Stmt::Expr(Expr { kind: ExprKind::Assign(place, value), .. }) if place.fixed().is_some() => {
                found.extend(havoc(Node::Expr(value)));
                found.extend(tracked.get_index_of(&place.base).map(|slot| Command::Assign(slot, value)));
            }
            // A call of a function that runs to its end.
            Stmt::Expr(Expr { kind: ExprKind::Block(body, result), .. }) if !may_return(statement) => {
                found.extend(within(body).into_iter().chain(havoc(Node::Expr(result))));
            }
            _ => found.extend(havoc(Node::Stmt(statement))),
        }
    }
    found
}

/// Explores the abstraction for one threshold. Its methods give `None` once the effort has run out.
struct Explorer<'a, 'e> {
    model: &'a Model,
    tracked: &'e Tracked,
    updates: &'e IndexVec<EdgeId, Vec<Command<'a>>>,
    threshold: i64,
    effort: usize,
}

impl<'a> Explorer<'a, '_> {
    fn explore(mut self) -> Option<Abstraction<'a>> {
        let model = self.model;
        let initial: State = self.tracked.keys().map(|&cell| Interval::point(model.cells()[cell].initial)).collect();
        let mut states = OrderedSet::from_iter([initial]);
        let (mut dead_edges, mut attempts) = (Set::from_iter(model.edges.indices()), Vec::new());

        let mut next = 0;
        while let Some(before) = states.get_index(next).cloned() {
            let (mut initiators, mut receivers) = (Vec::new(), Vec::new());
            for &edge in self.locations(&before).into_iter().flat_map(|location| &location.leaving) {
                self.spend(before.len() + INTERVALS_PER_COPY)?;
                let is_enabled = self.may_hold(&model.edges[edge].guard, &before)?;
                match (is_enabled, model.edges[edge].receives()) {
                    (true, false) => initiators.push((edge, attempts.len())),
                    (true, true) => receivers.push(edge),
                    (false, _) => {}
                }
                attempts.push(Attempt { edge, state: next, forbidden_targets: Vec::new() });
            }
            for (edge, attempt) in initiators {
                for (edges, after) in self.steps(edge, &receivers, &before)? {
                    if self.may_keep_invariants(&after)? {
                        edges.iter().for_each(|edge| _ = dead_edges.remove(edge));
                        states.insert(after);
                    } else {
                        attempts[attempt].forbidden_targets.push(after);
                    }
                }
            }
            next += 1;
        }
        Some(Abstraction { model, tracked: self.tracked.clone(), states, dead_edges, attempts })
    }

    fn locations(&self, state: &State) -> Vec<&'a Location> {
        let position = |process: &Process| state[self.slot(process)].low;
        self.model.processes.iter().map(|process| &self.model.locations[process.location(position(process))]).collect()
    }

    fn slot(&self, process: &Process) -> usize {
        self.tracked.get_index_of(&process.cell).expect("locations are tracked")
    }

    /// The steps that `edge` may begin, each with its edges and its target. A broadcast may reach any of the enabled
    /// `receivers`, and need reach none.
    fn steps(&mut self, edge: EdgeId, receivers: &[EdgeId], before: &State) -> Option<Vec<(Vec<EdgeId>, State)>> {
        let (edges, cells) = (&self.model.edges, self.model.cells());
        let sent = self.run(&self.updates[edge], before.clone())?;
        let mut steps = Vec::from_iter(sent.into_iter().map(|after| (vec![edge], after)));
        if let Some(sync) = &edges[edge].sync {
            let (sender_alone, channels) = (steps.len(), sync.channel.candidates(cells));
            for &receiver in receivers {
                let received = edges[receiver].sync.as_ref()?.channel.candidates(cells);
                self.spend(channels.len() + received.len())?;
                if !received.iter().any(|channel| channels.binary_search(channel).is_ok()) {
                    continue;
                }
                for step in 0..if sync.broadcast { steps.len() } else { sender_alone } {
                    let (moved, midway) = (steps[step].0.clone(), self.copy(&steps[step].1)?);
                    if moved.iter().all(|&other| edges[other].process != edges[receiver].process) {
                        let received = self.run(&self.updates[receiver], midway)?.into_iter();
                        steps.extend(received.map(|after| ([&moved[..], &[receiver]].concat(), after)));
                    }
                }
            }
            steps.drain(..if sync.broadcast { 0 } else { sender_alone });
        }
        for (moved, after) in &mut steps {
            for edge in moved.iter().map(|&edge| &edges[edge]) {
                let process = &self.model.processes[edge.process];
                after[self.slot(process)] = Interval::point(process.position(edge.target));
            }
        }
        Some(steps)
    }

    fn may_keep_invariants(&mut self, state: &State) -> Option<bool> {
        let mut invariants = self.locations(state).into_iter().filter_map(|location| location.invariant.as_ref());
        invariants.try_fold(true, |so_far, invariant| Some(so_far && self.may_hold(invariant, state)?))
    }

    /// All states in which `commands` may end.
    fn run(&mut self, commands: &[Command], start: State) -> Option<Vec<State>> {
        let mut outcomes = vec![start];
        for command in commands {
            for before in std::mem::take(&mut outcomes) {
                let (slot, classes) = match *command {
                    Command::Assign(slot, value) => {
                        (slot, self.value(value, &before).map(|values| self.classes(slot, values))?)
                    }
                    Command::Havoc(slot) => (slot, vec![self.range(slot)]),
                    Command::If(condition, ref then, ref otherwise) => {
                        for truth in self.value(condition, &before)?.truth().values() {
                            let start = self.copy(&before)?;
                            outcomes.extend(self.run(if truth == 1 { then } else { otherwise }, start)?);
                        }
                        continue;
                    }
                };
                for class in classes {
                    let mut after = self.copy(&before)?;
                    after[slot] = class;
                    outcomes.push(after);
                }
            }
        }
        Some(outcomes)
    }

    fn range(&self, slot: usize) -> Interval {
        self.model.cells()[self.tracked.keys()[slot]].ty.bounds()
    }

    /// The abstract values that stand for `values`. A value outside the variable's type is a model error. The nearest
    /// one within it takes its place, so that an edge that always goes wrong is not called dead.
    fn classes(&self, slot: usize, values: Interval) -> Vec<Interval> {
        let (range, limit) = (self.range(slot), self.threshold);
        let values = Interval::new(range.clamp(values.low), range.clamp(values.high));
        if self.tracked[slot] == Tracking::Exact && values.count() == 1 {
            return vec![values];
        }
        let beyond = [Interval::new(range.low, -limit - 1), Interval::new(limit + 1, range.high)];
        let points = values.meet(Interval::new(-limit, limit)).values().map(Interval::point);
        points.chain(beyond.into_iter().filter(|class| class.overlaps(values))).collect()
    }

    fn may_hold(&mut self, condition: &Expr, state: &State) -> Option<bool> {
        Some(self.value(condition, state)?.truth().contains(1))
    }

    fn value(&mut self, expr: &Expr, state: &State) -> Option<Interval> {
        let reads = Counter::new(0);
        let value = expr.bounds_where(self.model.cells(), &|cell| {
            reads.set(reads.get() + 1);
            Some(state[self.tracked.get_index_of(&cell)?])
        });
        self.spend(reads.get() / READS_PER_INTERVAL).map(|()| value)
    }

    fn copy(&mut self, state: &State) -> Option<State> {
        self.spend(state.len() + INTERVALS_PER_COPY).map(|()| state.clone())
    }

    fn spend(&mut self, intervals: usize) -> Option<()> {
        self.effort = self.effort.checked_sub(intervals)?;
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::source::SourceFile;
    use crate::formats::native;
    use crate::semantics::stepper::Stepper;
    use crate::testing::{cases, models, networks, reachable_states};

    #[test]
    fn no_edge_that_a_step_takes_is_called_dead() {
        let mut proofs = 0;
        for mut random in cases(30) {
            let single = native::read(&SourceFile::new("random.toml", &models::model(&mut random, 6))).unwrap();
            for model in [single.into(), networks::model(&mut random, false)] {
                let coverage = networks::enumerating(&model, "edges");
                let mut stepper = Stepper::new(coverage.semantics());
                let states = reachable_states(coverage.semantics(), 300);
                let steps = states.iter().flat_map(|state| stepper.steps(state).unwrap());
                let taken: Set<EdgeId> = steps.flat_map(|step| step.choice).map(|part| part.edge).collect();
                for tracking in [Tracking::Exact, Tracking::Merged, Tracking::Ignored] {
                    let Some(Abstraction { dead_edges, .. }) = Abstraction::explore(&model, |_| tracking) else {
                        continue;
                    };
                    assert!(dead_edges.is_disjoint(&taken));
                    proofs += dead_edges.len();
                }
            }
        }
        assert!(proofs > 0);
    }

    #[test]
    fn edges_are_proved_dead_in_a_network_with_a_wide_counter() {
        let text = r#"
            variables = { n = "0..2000000000", seen = "bool" }
            channels.tick = {}
            functions = "void note() { if (n < 1) seen = true; }"
            process.P.edge = [{ sync = "tick!", update = "n++" }, { guard = "seen" }]
            process.Q.edge = [{ sync = "tick?", update = "note()" }, { guard = "n > 1000000000" }]
        "#;
        let model = native::read(&SourceFile::new("counter.toml", text)).unwrap();
        assert_eq!(Vec::from_iter(dead_edges(&model)), [EdgeId(1)]);
    }
}
