//! Finds the paths through the decisions of one edge.

use crate::base::{OrderedSet, limits};
use crate::engines::sat::decider::Decider;
use crate::model::behaviours::Split;
use crate::model::lang::program::{CellId, DecisionId, Role};
use crate::model::{EdgeId, Model, ProcessId};
use crate::semantics::Semantics;
use crate::semantics::effects::Effect;
use crate::semantics::symbolic::{Executor, FIRST_EPOCH, Log, Meaning, Term, Terms, Values, frame};

pub struct Explorer<'a> {
    semantics: &'a Semantics,
    pub terms: Terms,
    pub decider: Decider,
    state: Values,
    /// The variables that each process may assign in a synchronisation, and so before a receiver's update runs.
    shared: OrderedSet<(ProcessId, CellId)>,
}

/// The result of executing one edge symbolically.
pub struct Run {
    edge: EdgeId,
    pub bound: Vec<Term>,
    /// Its guard holds, and nothing faults.
    pub is_taken: Term,
    log: Log,
}

#[derive(Clone, Default)]
pub struct Path {
    /// The decisions that it meets, each with the position of its case.
    pub cases: Vec<(DecisionId, u32)>,
    /// The conditions that it takes those cases and misses the other decisions. Faults are ignored.
    pub conditions: Vec<Term>,
    /// How many of the edge's decisions it has met or missed so far.
    decided: usize,
}

impl<'a> Explorer<'a> {
    pub fn new(semantics: &'a Semantics, decider: Decider) -> Self {
        let mut terms = Terms::default();
        let state = frame::unknown_values(&mut terms, semantics);
        let shared = written_when_synchronising(&semantics.model);
        Explorer { semantics, terms, decider, state, shared }
    }

    pub fn run(&mut self, id: EdgeId) -> Run {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        let edge = &model.edges[id];
        let mut unknown = |cell: CellId| self.terms.unknown(Meaning::Cell(cell), FIRST_EPOCH, &model.cells()[cell].ty);
        let bound: Vec<Term> = edge.bound.iter().map(|&cell| unknown(cell)).collect();
        let mut overwritten = Vec::new();
        if edge.receives() {
            let from_others = self.shared.iter().filter(|(writer, _)| *writer != edge.process);
            overwritten.extend(from_others.map(|&(_, cell)| (cell, unknown(cell))));
        }

        let mut executor = Executor::for_edge(&mut self.terms, semantics, &self.state, id, &bound);
        let guard = executor.run_guard(id);
        executor.assigned.extend(overwritten);
        executor.run(&edge.update);

        let log = executor.log;
        Run { edge: id, bound, is_taken: self.terms.and_not(guard.holds, log.fault), log }
    }

    /// All paths through the `decisions` of the edge, or `None` if they are more than `limits::PATHS` or take over
    /// `most_effort`.
    pub fn paths(&mut self, run: &Run, decisions: &[DecisionId], split: Split, most_effort: u64) -> Option<Vec<Path>> {
        let mut finished = Vec::new();
        let mut unfinished = vec![Path::default()];
        while let Some(prefix) = unfinished.pop() {
            if prefix.decided == decisions.len() {
                finished.extend((!prefix.cases.is_empty()).then_some(prefix));
            } else if finished.len() + unfinished.len() > limits::PATHS || self.decider.effort() > most_effort {
                return None;
            } else {
                self.decider.restart_if_bloated();
                unfinished.extend(self.continuations(prefix, run, decisions, split).into_iter().rev());
            }
        }
        Some(finished)
    }

    /// Extends `path` by each case of the next decision, and by missing that decision. A case that cannot follow the
    /// earlier ones ends a path of its own, so that dead code shows as an infeasible item.
    fn continuations(&mut self, mut path: Path, run: &Run, decisions: &[DecisionId], split: Split) -> Vec<Path> {
        let id = decisions[path.decided];
        let is_guard = id == self.semantics.model.edges[run.edge].decision;
        path.decided += 1;
        let is_met = run.log.when(&Effect::Decision(id));
        let is_missed = self.terms.not(is_met);

        let mut continuations = Vec::new();
        if is_guard || self.is_possible(&path, is_met) {
            let cases = &self.semantics.behaviours.decisions[&id].cases;
            for (case, _) in (0..).zip(cases).filter(|(_, case)| case.split == split) {
                let when = run.log.when(&Effect::Case(id, case));
                let goes_on = decisions.len() == 1 || self.is_possible(&path, when);

                let mut path = path.clone();
                path.cases.push((id, case));
                path.conditions.push(when);
                continuations.push(Path { decided: if goes_on { path.decided } else { decisions.len() }, ..path });
            }
        }
        // A decision that is missed only because its equation has no value makes no path.
        let is_avoided = self.terms.and_not(is_missed, run.log.failed_attempt);
        if !is_guard && self.is_possible(&path, is_avoided) {
            path.conditions.push(is_missed);
            continuations.push(path);
        }
        continuations
    }

    /// Whether `condition` may hold along `path`. Faults are ignored, since a branch that always faults is still a
    /// branch.
    fn is_possible(&mut self, path: &Path, condition: Term) -> bool {
        !self.decider.solve(&self.terms, &[&path.conditions[..], &[condition]].concat()).is_no()
    }
}

fn written_when_synchronising(model: &Model) -> OrderedSet<(ProcessId, CellId)> {
    let mut written = OrderedSet::default();
    for (id, edge) in model.edges.iter_enumerated().filter(|(_, edge)| edge.sync.is_some()) {
        for cell in model.accesses(id).writes {
            if model.cells()[cell].role == Role::Variable {
                written.insert((edge.process, cell));
            }
        }
    }
    written
}
