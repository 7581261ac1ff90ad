//! Proves a fault harmless without a search: the solver runs the written edge and the faulty one from the same unknown
//! state, and finds no values for which they differ.

use super::Faults;
use crate::base::budget::Budget;
use crate::base::{OrderedMap, OrderedSet};
use crate::engines::sat::decider::Decider;
use crate::model::faults::FaultId;
use crate::model::lang::code::{Expr, ExprKind};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::CellId;
use crate::model::{Edge, EdgeId};
use crate::semantics::symbolic::{
    Executor, FALSE, Log, Meaning, STATE_EPOCH, SymbolicMessage, TRUE, Term, Terms, Values,
};

const MOST_CONFLICTS: u64 = 2_000;

/// Why a fault is harmless.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Equivalence {
    /// It changes no step.
    Exact,
    /// It only takes inputs where the model does not say what happens.
    WhereSpecified,
}

pub struct Prover<'a> {
    faults: &'a Faults,
    terms: Terms,
    decider: Decider,
    /// Any state in which the variables are within their written ranges.
    state: Values,
}

/// One edge, run on unknown values.
struct Execution {
    holds: Term,
    channel: Term,
    guard_log: Log,
    update_log: Log,
    assigned: OrderedMap<CellId, Term>,
}

impl<'a> Prover<'a> {
    pub fn new(faults: &'a Faults, budget: &Budget) -> Self {
        let mut terms = Terms::default();
        let cells = faults.seeded.model.cells().iter_enumerated();
        let state = cells.map(|(id, cell)| match cell.is_in_state() {
            true => terms.unknown(Meaning::Cell(id), STATE_EPOCH, &faults.written.cells()[id].ty),
            false => terms.constant(cell.initial),
        });
        Prover {
            faults,
            state: state.collect(),
            terms,
            decider: Decider::new(budget).with_conflict_limit(MOST_CONFLICTS),
        }
    }

    pub fn effort(&self) -> u64 {
        self.decider.effort()
    }

    pub fn prove(&mut self, fault: FaultId) -> Option<Equivalence> {
        let patch = &self.faults.list[fault].patch;
        if patch.invariant.is_some() || patch.target.is_some() || self.faults.has_headroom {
            return None;
        }
        self.decider.restart_if_bloated();
        let mut equivalence = Equivalence::Exact;
        for &(written, faulty) in &patch.edges {
            let faulty = faulty.filter(|_| !uses_clocks(&self.faults.seeded.model.edges[written]))?;
            // A slip in a B machine can change what an edge selects.
            if self.faults.seeded.model.bound_types(written) != self.faults.seeded.model.bound_types(faulty) {
                return None;
            }
            let bound = self.unknowns(written, 0);
            let [differs, takes_more] = self.differences(written, faulty, &bound)?;
            let is_specified = self.is_specified(written, &bound);
            let matters = self.terms.and(takes_more, is_specified);
            if !self.decider.solve_any(&self.terms, &[], &[differs, matters]).is_no() {
                return None;
            } else if !self.decider.solve(&self.terms, &[takes_more]).is_no() {
                equivalence = Equivalence::WhereSpecified;
            }
        }
        Some(equivalence)
    }

    fn unknowns(&mut self, edge: EdgeId, epoch: u32) -> Vec<Term> {
        let model = &self.faults.seeded.model;
        let unknown = |&cell| self.terms.unknown(Meaning::Cell(cell), STATE_EPOCH + 1 + epoch, &model.cells()[cell].ty);
        model.edges[edge].bound.iter().map(unknown).collect()
    }

    fn execute(&mut self, edge: EdgeId, bound: &[Term]) -> Execution {
        let mut executor = Executor::for_edge(&mut self.terms, &self.faults.seeded, &self.state, edge, bound);
        let guard = executor.run_guard(edge);
        let guard_log = std::mem::take(&mut executor.log);
        executor.run(&self.faults.seeded.model.edges[edge].update);
        Execution {
            holds: guard.holds,
            channel: guard.channel,
            guard_log,
            update_log: executor.log,
            assigned: executor.assigned,
        }
    }

    /// The condition that the faulty edge does not do what the written one does, and the condition that it is enabled
    /// where that is not. `None` if their code is too unlike to compare.
    fn differences(&mut self, written: EdgeId, faulty: EdgeId, bound: &[Term]) -> Option<[Term; 2]> {
        let (ours, theirs) = (self.execute(written, bound), self.execute(faulty, bound));
        let (model, terms) = (&self.faults.seeded.model, &mut self.terms);
        let (ours_sent, theirs_sent) = (&ours.update_log.messages, &theirs.update_log.messages);
        let actions = |sent: &[SymbolicMessage]| Vec::from_iter(sent.iter().map(|message| message.action));
        if actions(ours_sent) != actions(theirs_sent) {
            return None;
        }

        let mut pairs = Vec::new();
        let assigned: OrderedSet<_> = ours.assigned.keys().chain(theirs.assigned.keys()).copied().collect();
        for cell in assigned.into_iter().filter(|&cell| model.cells()[cell].is_in_state()) {
            let [first, second] =
                [&ours, &theirs].map(|run| run.assigned.get(&cell).copied().unwrap_or(self.state[cell]));
            pairs.push((first, second));
        }
        for (first, second) in ours_sent.iter().zip(theirs_sent) {
            pairs.push((first.when, second.when));
            for (&one, &other) in first.arguments.iter().zip(&second.arguments) {
                pairs.push((terms.choice(first.when, one, FALSE), terms.choice(first.when, other, FALSE)));
            }
        }
        let crashes = terms.and_not(theirs.update_log.fault, ours.update_log.fault);
        let updates_differ = any_unequal(terms, pairs, [crashes, ours.update_log.overrun, theirs.update_log.overrun]);

        // A receiver's update runs after the sender's, which may have made its guard false.
        let is_run = if model.edges[written].receives() { TRUE } else { ours.holds };
        let is_lost = terms.not(theirs.holds);
        let guards_differ = any_unequal(terms, [(ours.channel, theirs.channel)], [is_lost]);
        let differences = [
            terms.and(is_run, updates_differ),
            terms.and(ours.holds, guards_differ),
            terms.and_not(theirs.guard_log.fault, ours.guard_log.fault),
            ours.guard_log.overrun,
            theirs.guard_log.overrun,
        ];
        Some([terms.any(differences), terms.and_not(theirs.holds, ours.holds)])
    }

    /// A condition that holds wherever the model may take the input of `edge`, with these arguments, by any edge. For an
    /// edge without an input, that is everywhere.
    fn is_specified(&mut self, edge: EdgeId, bound: &[Term]) -> Term {
        let own = &self.faults.written.edges[edge];
        if own.input.is_none() || own.can_preempt {
            return TRUE;
        }
        let mut is_taken = FALSE;
        for (id, other) in self.faults.written.edges.iter_enumerated().filter(|(_, other)| other.input == own.input) {
            if other.process != own.process || other.source == own.source {
                let mut values = self.unknowns(id, 1);
                values[..own.argument_count].copy_from_slice(&bound[..own.argument_count]);
                let holds = Executor::for_edge(&mut self.terms, &self.faults.seeded, &self.state, id, &values)
                    .run_guard(id)
                    .holds;
                is_taken = self.terms.or(is_taken, holds);
            } else if self.faults.has_own_steps {
                // Silent steps may lead from here to where the other edge takes the input.
                return TRUE;
            }
        }
        is_taken
    }
}

/// The condition that the terms of some pair differ, or one of `others` holds.
fn any_unequal(
    terms: &mut Terms,
    pairs: impl IntoIterator<Item = (Term, Term)>,
    others: impl IntoIterator<Item = Term>,
) -> Term {
    let unequal = |(first, second)| terms.binary(Binary::NotEqual, first, second);
    let conditions = Vec::from_iter(pairs.into_iter().map(unequal).chain(others));
    terms.any(conditions)
}

/// The terms of an execution do not tell all that it does with clocks.
fn uses_clocks(edge: &Edge) -> bool {
    let is_about_clocks = |expr: &Expr| matches!(expr.kind, ExprKind::ClockBound(..) | ExprKind::Reset(_));
    edge.code().any(|code| code.find_expr(is_about_clocks).is_some())
}
