//! Makes branches exact, although frames leave out priorities, clocks, and who must receive a broadcast.
//!
//! A step is split until everything that those rules depend on is constant within each case. Then the stepper takes one
//! concrete member of a case, and its answer holds for the whole case.

use index_vec::IndexVec;

use super::{Animator, too_hard};
use crate::base::error::Result;
use crate::engines::sat::enabling::Enabling;
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::program::CellId;
use crate::model::lang::types;
use crate::model::{Edge, EdgeId, LocationId};
use crate::semantics::clocks::values::ClockValues;
use crate::semantics::step::Step;
use crate::semantics::stepper::{Source, has_one_class};
use crate::semantics::symbolic::{Assignment, Frame, Term, Values};

/// The guard of an edge with at most this many valuations is instantiated for each of them.
const MAX_INSTANTIATED_VALUATIONS: u64 = 64;

impl<'a> Animator<'a> {
    /// The terms that decide whether, and under which clock guards, the stepper allows the frame's step. `leader` is
    /// the edge that initiates it.
    pub(super) fn deciding_terms(&mut self, frame: &Frame, leader: EdgeId, constraints: &[Term]) -> Result<Vec<Term>> {
        let model = &*self.semantics.model;
        let mut deciding = frame.log.timing.clone();

        let leader = &model.edges[leader];
        let is_broadcast = leader.sync.as_ref().is_some_and(|sync| sync.broadcast);
        if model.priorities.is_some() || is_broadcast {
            deciding.extend(frame.possible_candidates().map(|candidate| candidate.channel));
            for location in self.locations(&frame.before) {
                for &edge in model.locations[location].leaving.iter().filter(|&&edge| model.edges[edge].can_preempt) {
                    deciding.extend(self.enabling_terms(&frame.before, edge, constraints)?);
                }
            }
        }
        if model.is_timed() {
            deciding.extend(self.cells_that_time_depends_on(&frame.after).map(|cell| frame.after[cell]));
        }
        Ok(deciding)
    }

    fn locations(&self, values: &Values) -> Vec<LocationId> {
        let position = |cell: CellId| self.terms.as_constant(values[cell]).expect("locations are always known");
        self.semantics.model.processes.iter().map(|process| process.location(position(process.cell))).collect()
    }

    /// The cells that the location invariants of a state read, and the guards of its urgent channels.
    fn cells_that_time_depends_on(&self, values: &Values) -> impl Iterator<Item = CellId> + use<'a> {
        let model = &*self.semantics.model;
        let is_urgent = |edge: &&Edge| edge.sync.as_ref().is_some_and(|sync| sync.urgent);
        let mut code = Vec::new();
        for location in self.locations(values).into_iter().map(|location| &model.locations[location]) {
            code.extend(location.invariant.iter().map(Node::Expr));
            let urgent = location.leaving.iter().map(|&edge| &model.edges[edge]).filter(is_urgent);
            code.extend(urgent.flat_map(Edge::conditions));
        }
        Accesses::of(code, model.cells()).reads.into_iter()
    }

    /// Terms whose values tell on which channels, and under which clock guards, the edge is enabled.
    fn enabling_terms(&mut self, values: &Values, edge: EdgeId, constraints: &[Term]) -> Result<Vec<Term>> {
        let model = &*self.semantics.model;
        let reads = Accesses::of(model.edges[edge].conditions(), model.cells()).reads;
        let mut open: Vec<Term> = reads.into_iter().map(|cell| values[cell]).collect();
        open.retain(|&value| self.terms.as_constant(value).is_none());
        if open.is_empty() {
            return Ok(open);
        }

        let Enabling { bound, holds, class, overrun, .. } =
            Enabling::new(&mut self.terms, self.semantics, values, edge);
        if self.solve(&[constraints, &[overrun]].concat())?.is_some() {
            return Ok(open);
        }
        let types = model.bound_types(edge);
        if types::valuation_count(&types) <= MAX_INSTANTIATED_VALUATIONS {
            let mut instances = Vec::new();
            for valuation in types::valuations(&types) {
                let constants = valuation.into_iter().map(|value| self.terms.constant(value));
                let mut known = bound.iter().copied().zip(constants).collect();
                instances.extend(class.iter().chain([&holds]).map(|&term| self.terms.substitute(term, &mut known)));
            }
            return Ok(instances);
        }
        if has_one_class(&model.edges[edge])
            && let Ok(is_enabled) = self.exists(&self.terms.unknowns(bound), holds, constraints)
        {
            return Ok(vec![is_enabled]);
        }
        Ok(open)
    }

    /// The step that `solution` describes, once for each clock guard that it can have. Empty if the model forbids it.
    pub(super) fn variants(
        &mut self,
        frame: &Frame,
        solution: &mut Assignment,
        clocks: &ClockValues,
    ) -> Result<Vec<Step>> {
        let (semantics, cells) = (self.semantics, self.semantics.model.cells());
        let before: IndexVec<CellId, i64> =
            frame.before.iter().map(|&value| solution.value(&self.terms, value)).collect();
        // After an over-approximation has dropped constraints, a variable's term may be out of its range.
        if cells.iter().zip(&before).any(|(cell, &value)| cell.is_in_state() && !cell.ty.contains(value)) {
            return Err(too_hard());
        }
        let state = semantics.layout.pack(cells, |cell| before[cell]);
        let choice = frame.choice(&self.terms, semantics, solution);
        self.stepper.variants(Source { state: &state, clocks: clocks.clone() }, &choice)
    }
}
