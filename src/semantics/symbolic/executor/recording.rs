//! Logs the effects that observers can ask about: actions, decisions and the flow of data.

use super::{Executor, Host};
use crate::model::lang::code::Audience;
use crate::model::lang::forks::{ForkId, Forks};
use crate::model::lang::program::{ActionId, CellId, DecisionId, Role};
use crate::model::{EdgeId, branches};
use crate::semantics::effects::Effect;
use crate::semantics::symbolic::log::{SymbolicMessage, overwrite};
use crate::semantics::symbolic::terms::{TRUE, Term};

impl<H: Host> Executor<'_, H> {
    pub(super) fn note(&mut self, effect: Effect, when: Term) {
        let when = self.terms.and(self.live, when);
        self.terms.add_condition(&mut self.log.effects, effect, when);
    }

    pub fn send(&mut self, action: ActionId) {
        self.relay(action, Audience::Both);
    }

    pub(super) fn relay(&mut self, action: ActionId, audience: Audience) {
        let parameters = &self.semantics.model.program().actions[action].parameters;
        let arguments = parameters.iter().map(|&cell| self.read(cell, TRUE)).collect();
        if audience != Audience::Trace {
            self.note(Effect::Action(action), TRUE);
        }
        self.log.messages.push(SymbolicMessage { when: self.live, action, arguments, audience });
    }

    /// Logs which case of the decision applies. Each operand is evaluated on its own, even where the code would
    /// short-circuit.
    pub fn note_cases(&mut self, id: DecisionId, outcome: Term) {
        if self.watched.is_none() {
            return;
        }
        let Some(decision) = self.semantics.behaviours.decisions.get(&id) else { return };
        let operands: Vec<Term> =
            decision.operands.iter().map(|(operand, wanted)| self.holds_purely(operand, *wanted)).collect();

        self.note(Effect::Decision(id), TRUE);
        for (position, case) in decision.cases.iter().enumerate() {
            let mut conditions = vec![self.terms.is(outcome, case.outcome)];
            conditions.extend(case.operands.iter().map(|&(operand, wanted)| self.terms.is(operands[operand], wanted)));
            let when = self.terms.all(conditions);
            self.note(Effect::Case(id, position as u32), when);
        }
    }

    /// Logs which arm of an `if` or a `?:` is taken.
    pub(super) fn note_arms(&mut self, fork: impl FnOnce(&Forks) -> Option<ForkId>, condition: Term) {
        let forks = &self.semantics.model.program().forks;
        let Some(edge) = self.watched.filter(|_| self.semantics.detail.arms) else { return };
        let Some(fork) = fork(forks) else { return };
        for outcome in [true, false] {
            let when = self.terms.is(condition, outcome);
            self.note(Effect::Arm(branches::owner(&self.semantics.model, fork, edge), fork, outcome), when);
        }
    }

    /// The edge whose reads and writes are logged, if any are.
    fn flow_edge(&self) -> Option<EdgeId> {
        self.watched.filter(|_| self.semantics.detail.data_flow)
    }

    pub(super) fn note_read(&mut self, cell: CellId, when: Term) {
        let Some(reader) = self.flow_edge() else { return };
        let mut origins = Vec::from_iter(self.log.origins.get(&cell).cloned().unwrap_or_default());
        if self.cells[cell].role == Role::Variable {
            let reads_old_value = self.note_use(cell, reader, when);
            origins.push((cell, reads_old_value));
        }

        if self.semantics.detail.affects {
            let here = self.terms.and(self.live, when);
            for (origin, flows) in origins {
                self.trail.push((origin, self.terms.and(here, flows)));
            }
        }
    }

    /// Logs a use of the variable, and gives the condition under which it still has its value from before the step.
    fn note_use(&mut self, variable: CellId, reader: EdgeId, when: Term) -> Term {
        let writers = self.log.writers.get(&variable).cloned().unwrap_or_default();
        for (&writer, &wrote) in writers.iter().filter(|(writer, _)| **writer != reader) {
            let passes = self.terms.and(when, wrote);
            self.note(Effect::Passes(variable, writer, reader), passes);
        }

        let was_assigned = self.terms.any(writers.into_values());
        let is_old = self.terms.and_not(when, was_assigned);
        self.note(Effect::Use(variable, reader), is_old);
        is_old
    }

    /// Logs a definition of the cell, whose value was computed from the reads in `trail[first_read..]`.
    pub(super) fn note_write(&mut self, cell: CellId, when: Term, first_read: usize) {
        let Some(writer) = self.flow_edge() else { return };
        let terms = &mut *self.terms;
        let origins: Vec<(CellId, Term)> =
            self.trail[first_read..].iter().map(|&(origin, flows)| (origin, terms.and(flows, when))).collect();

        if self.cells[cell].role == Role::Variable {
            for &(origin, flows) in &origins {
                terms.add_condition(&mut self.log.effects, Effect::Affects(origin, cell, writer), flows);
            }
            overwrite(terms, self.log.writers.entry(cell).or_default(), when, &[(writer, when)]);
        }
        overwrite(terms, self.log.origins.entry(cell).or_default(), when, &origins);
    }
}
