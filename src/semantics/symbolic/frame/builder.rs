//! Builds a frame: the guards, the rules of synchronisation, the updates, and the location invariants at the end.

use super::rules::Rules;
use super::{Candidate, Frame, is_at};
use crate::model::lang::program::CellId;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::effects::Effect;
use crate::semantics::symbolic::executor::Executor;
use crate::semantics::symbolic::log::Log;
use crate::semantics::symbolic::terms::{FALSE, Meaning, TRUE, Term, Terms, Values};

/// `fires` tells for each edge whether it fires, where that is fixed. `known` are fixed arguments and selected values.
pub fn build(
    terms: &mut Terms,
    semantics: &Semantics,
    before: &Values,
    epoch: u32,
    fires: &dyn Fn(EdgeId) -> Option<bool>,
    known: &[(CellId, i64)],
) -> Frame {
    let frame = Frame { before: before.clone(), after: before.clone(), ..Frame::default() };
    let mut builder = Builder { terms, semantics, model: &semantics.model, epoch, known, frame };
    for (edge, _) in semantics.model.edges.iter_enumerated() {
        builder.add_candidate(edge, fires(edge));
    }
    builder.frame.is_allowed = Rules::new(builder.terms, semantics, &builder.frame).all();
    builder.run_updates();
    builder.finish()
}

struct Builder<'a> {
    terms: &'a mut Terms,
    semantics: &'a Semantics,
    model: &'a Model,
    epoch: u32,
    known: &'a [(CellId, i64)],
    frame: Frame,
}

impl Builder<'_> {
    /// Makes the edge a candidate, unless it can neither fire nor preempt another.
    fn add_candidate(&mut self, id: EdgeId, fixed: Option<bool>) {
        let edge = &self.model.edges[id];
        let at_source = is_at(self.terms, self.semantics, &self.frame.before, edge.source);
        if at_source == FALSE || (fixed == Some(false) && !edge.can_preempt) {
            return;
        }

        let bound: Vec<Term> = edge.bound.iter().map(|&cell| self.bound_value(cell)).collect();
        let mut executor = Executor::for_edge(self.terms, self.semantics, &self.frame.before, id, &bound);
        if let Some(input) = edge.input {
            executor.send(input);
        }
        let guard = executor.run_guard(id);
        let mut log = executor.log;

        let enabled = self.terms.and(at_source, guard.holds);
        let guard_faults = self.terms.and(at_source, log.fault);
        let guard_overruns = self.terms.and(at_source, log.overrun);
        let fires = match fixed {
            Some(fires) => self.terms.constant(i64::from(fires)),
            None if enabled == FALSE && log.overrun == FALSE => FALSE,
            None => self.terms.flag(Meaning::Fires(id), self.epoch),
        };
        self.frame.has_error = self.terms.or(self.frame.has_error, guard_faults);
        self.frame.condition_overruns = self.terms.or(self.frame.condition_overruns, guard_overruns);

        self.terms.add_condition(&mut log.effects, Effect::Edge(id), TRUE);
        for &tag in edge.tags.iter().chain(&self.model.locations[edge.target].tags) {
            self.terms.add_condition(&mut log.effects, Effect::Tag(tag), TRUE);
        }
        self.note_extremes(id, &bound, &mut log);
        self.frame.log.absorb(self.terms, &log, fires);

        self.frame.candidates.push(Candidate { edge: id, fires, enabled, guard_faults, bound, channel: guard.channel });
    }

    fn bound_value(&mut self, cell: CellId) -> Term {
        match self.known.iter().find(|(own, _)| *own == cell) {
            Some(&(_, value)) => self.terms.constant(value),
            None => self.terms.unknown(Meaning::Cell(cell), self.epoch, &self.model.cells()[cell].ty),
        }
    }

    fn note_extremes(&mut self, edge: EdgeId, bound: &[Term], log: &mut Log) {
        let (model, before) = (self.model, &self.frame.before);
        let value = |cell: CellId| match model.edges[edge].bound.iter().position(|&own| own == cell) {
            Some(position) => bound[position],
            None => before[cell],
        };
        for (position, extreme) in self.semantics.behaviours.extremes_of(edge) {
            let mut is_met = TRUE;
            for (cells, wanted) in &extreme.sums {
                let sum = self.terms.sum(model.program(), cells, value);
                let has_sum = self.terms.equals(sum, *wanted);
                is_met = self.terms.and(is_met, has_sum);
            }
            self.terms.add_condition(&mut log.effects, Effect::Extreme(position as u32), is_met);
        }
    }

    /// Runs the update of the edge that initiates the step, then those of the receivers, and then moves the processes.
    fn run_updates(&mut self) {
        let candidates = &self.frame.candidates;
        let mut order: Vec<usize> = (0..candidates.len()).filter(|&own| candidates[own].fires != FALSE).collect();
        order.sort_by_key(|&own| self.model.edges[candidates[own].edge].receives());

        for &candidate in &order {
            self.run_update(candidate);
        }
        for &candidate in &order {
            self.move_process(candidate);
        }
    }

    /// Only one initiating edge fires, so each of those sees the state before the step. A receiver sees earlier writes.
    fn run_update(&mut self, candidate: usize) {
        let Candidate { edge: id, fires, ref bound, .. } = self.frame.candidates[candidate];
        let edge = &self.model.edges[id];
        let values = if edge.receives() { &self.frame.after } else { &self.frame.before };
        let mut executor = Executor::for_edge(self.terms, self.semantics, values, id, bound);
        if edge.receives() {
            executor.log.writers = self.frame.log.writers.clone();
            executor.log.origins = self.frame.log.origins.clone();
        }
        executor.run(&edge.update);

        let Executor { assigned, log, .. } = executor;
        for (cell, value) in assigned {
            if self.model.cells()[cell].is_in_state() {
                self.frame.after[cell] = self.terms.choice(fires, value, self.frame.after[cell]);
                self.frame.log.adopt_sources(self.terms, &log, cell, fires);
            }
        }
        self.frame.log.absorb(self.terms, &log, fires);
    }

    fn move_process(&mut self, candidate: usize) {
        let Candidate { edge, fires, .. } = self.frame.candidates[candidate];
        let edge = &self.model.edges[edge];
        let process = &self.model.processes[edge.process];
        let target = self.terms.constant(process.position(edge.target));
        self.frame.after[process.cell] = self.terms.choice(fires, target, self.frame.after[process.cell]);
    }

    fn finish(mut self) -> Frame {
        self.note_definitions();
        let mut fault = self.fault_of_the_edges();
        let (terms, mut frame) = (self.terms, self.frame);

        let (mut is_within_invariants, mut overrun) = (TRUE, FALSE);
        for (id, location) in self.model.locations.iter_enumerated() {
            let Some(invariant) = &location.invariant else { continue };
            let is_there = is_at(terms, self.semantics, &frame.after, id);
            let mut executor = Executor::new(terms, self.semantics, self.model.cells(), &frame.after);
            executor.live = is_there;
            let holds = executor.value(invariant);
            let log = executor.log;

            let is_kept = terms.implies(is_there, holds);
            is_within_invariants = terms.and(is_within_invariants, is_kept);
            fault = terms.or(fault, log.fault);
            overrun = terms.or(overrun, log.overrun);
        }

        let step_faults = terms.and(frame.is_allowed, fault);
        frame.has_error = terms.or(frame.has_error, step_faults);
        let arrival_overruns = terms.and(frame.is_allowed, overrun);
        frame.condition_overruns = terms.or(frame.condition_overruns, arrival_overruns);

        let is_broken = terms.or(fault, frame.log.overrun);
        let is_taken = terms.and(frame.is_allowed, is_within_invariants);
        frame.is_step = terms.and_not(is_taken, is_broken);
        frame
    }

    fn note_definitions(&mut self) {
        for (cell, writers) in std::mem::take(&mut self.frame.log.writers) {
            for (edge, wrote) in writers {
                self.terms.add_condition(&mut self.frame.log.effects, Effect::Def(cell, edge), wrote);
            }
        }
    }

    /// The condition that the edges' code faults, or that more than one firing edge has an input.
    fn fault_of_the_edges(&mut self) -> Term {
        let edges = &self.model.edges;
        if !edges.iter().any(|edge| edge.input.is_some() && edge.receives()) {
            return self.frame.log.fault;
        }
        let with_input = self.frame.candidates.iter().filter(|candidate| edges[candidate.edge].input.is_some());
        let has_one_input = self.terms.at_most_one(with_input.map(|candidate| candidate.fires));
        self.terms.implies(has_one_input, self.frame.log.fault)
    }
}
