//! Action refinement: an abstract input or output is given by a small machine of concrete ones.
//!
//! Each machine is a process of hidden edges, and `passes::refinement` ties it to the rest of the model. An abstract
//! edge stays one edge with its own name, and shows observers the abstract action. This file has what the other layers
//! ask about the result.

use super::{Edge, EdgeId, Model, ProcessId};
use crate::base::Map;
use crate::base::source::Span;
use crate::model::lang::analysis;
use crate::model::lang::code::Stmt;
use crate::model::lang::program::{ActionId, Cell, CellId};

/// The position, in each machine, of the location in which it is before and after its abstract action.
pub const AT_REST: usize = 0;
/// The position, in the machine of an input, of the location where that input is complete.
pub const COMPLETE: usize = 1;

#[derive(Clone)]
pub struct Refinement {
    pub action: ActionId,
    /// The machine's process.
    pub process: ProcessId,
    pub variables: Vec<CellId>,
    /// For each scalar of the action's parameters, the one of `variables` that holds it.
    pub arguments: Vec<CellId>,
    /// The channel that only the machine and the edges which the pass ties to it use.
    pub channel: CellId,
    pub span: Span,
}

/// The outputs of the last step that wait for their turn, from its first refined one on.
#[derive(Clone)]
pub struct OutputQueue {
    /// It sends those that are not refined.
    pub process: ProcessId,
    /// This is 0 again only once the last of them has been sent in full. Until then no other step is possible.
    pub length: CellId,
    /// The cells that tell which outputs wait.
    pub marks: Vec<CellId>,
    /// The code that stands in place of `emit`, for each output that may have to wait.
    pub(super) sending: Map<ActionId, Stmt>,
}

impl OutputQueue {
    /// Makes the outputs of an abstract edge's update go through the queue.
    pub(super) fn divert(&self, update: &mut [Stmt]) {
        analysis::replace_emits(update, &|output| self.sending.get(&output).cloned());
    }
}

impl Edge {
    /// The refined input that the edge is written to take.
    pub fn abstract_input(&self) -> Option<ActionId> {
        self.added.as_ref()?.abstract_input
    }

    /// Whether its steps only carry out what an abstract step has done already. Observers pass over those.
    pub fn is_follow_up(&self) -> bool {
        self.added.as_ref().is_some_and(|added| added.is_follow_up)
    }
}

impl Model {
    /// The input that observers see when a step takes `edge`.
    pub fn observed_input(&self, edge: EdgeId) -> Option<ActionId> {
        let edge = &self.edges[edge];
        edge.abstract_input().or(edge.input).filter(|_| !self.is_machine(edge.process))
    }

    /// Whether only the machines of refinements take or send `action`.
    pub fn is_concrete(&self, action: ActionId) -> bool {
        self.program().concrete_actions.contains(&action)
    }

    /// The variables without those that refinement has made up.
    pub fn written_variables(&self) -> impl Iterator<Item = (CellId, &Cell)> {
        self.variables().filter(|(cell, _)| !self.bookkeeping.contains(cell))
    }

    /// The names of the machines, and of their locations and variables.
    pub fn names_in_refinements(&self) -> Vec<String> {
        let processes = self.machines().map(|process| &self.processes[process].name);
        let locations = self.locations.iter().filter(|at| self.is_machine(at.process)).map(|at| &at.name);
        let cells = self.refinements().flat_map(|refinement| &refinement.variables);
        let variables = cells.map(|&cell| &self.cells()[cell].name);
        processes.chain(locations).chain(variables).cloned().collect()
    }

    pub fn refinements(&self) -> impl Iterator<Item = &Refinement> {
        self.refined_inputs.iter().chain(&self.refined_outputs)
    }

    fn machines(&self) -> impl Iterator<Item = ProcessId> {
        let queue = self.output_queue.iter().map(|queue| queue.process);
        self.refinements().map(|refinement| refinement.process).chain(queue)
    }

    pub(super) fn is_machine(&self, process: ProcessId) -> bool {
        self.machines().any(|machine| machine == process)
    }
}
