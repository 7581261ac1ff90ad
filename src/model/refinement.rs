//! Action refinement: an abstract input is given by a small machine of concrete ones.
//!
//! The machine is a process of hidden edges. The concrete input that completes the abstract one takes it to a committed
//! location, and in the very next step it synchronises with an edge of the abstract input. So that edge stays one edge
//! with its own name, reads its arguments from the machine's variables, and shows observers the abstract input.

use super::{EdgeId, Model, ProcessId};
use crate::base::source::Span;
use crate::model::lang::program::{ActionId, CellId};

#[derive(Clone)]
pub struct Refinement {
    pub input: ActionId,
    /// The machine's process. It is in its initial location exactly when the abstract input has not begun.
    pub process: ProcessId,
    /// The position, in the machine, of the location where the abstract input is complete.
    pub complete: usize,
    pub variables: Vec<CellId>,
    /// For each parameter of the input, the one of `variables` that computes it.
    pub arguments: Vec<CellId>,
    /// The channel on which the abstract edges synchronise with the machine.
    pub channel: CellId,
    pub span: Span,
}

impl Model {
    /// The input that observers see when a step takes `edge`.
    pub fn observed_input(&self, edge: EdgeId) -> Option<ActionId> {
        let edge = &self.edges[edge];
        if self.is_machine(edge.process) {
            return None;
        }
        let channel = edge.sync.as_ref().map(|sync| sync.channel.base);
        let refinement = self.refinements.iter().find(|refinement| Some(refinement.channel) == channel);
        refinement.map(|refinement| refinement.input).or(edge.input)
    }

    /// Whether only the machines of refinements take `input`.
    pub fn is_concrete_input(&self, input: ActionId) -> bool {
        let mut takers = self.edges.iter().filter(|edge| edge.input == Some(input)).peekable();
        !self.refinements.is_empty() && takers.peek().is_some() && takers.all(|edge| self.is_machine(edge.process))
    }

    /// The names of the machines, and of their locations and variables.
    pub fn names_in_refinements(&self) -> Vec<String> {
        let processes = self.refinements.iter().map(|refinement| &self.processes[refinement.process].name);
        let locations = self.locations.iter().filter(|at| self.is_machine(at.process)).map(|at| &at.name);
        let cells = self.refinements.iter().flat_map(|refinement| &refinement.variables);
        let variables = cells.map(|&cell| &self.cells()[cell].name);
        processes.chain(locations).chain(variables).cloned().collect()
    }

    pub(super) fn is_machine(&self, process: ProcessId) -> bool {
        self.refinements.iter().any(|refinement| refinement.process == process)
    }
}
