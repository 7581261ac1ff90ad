//! Makes one process of all the models: a walk is at one vertex at a time.
//!
//! A step's input is the first named element that it passes, and its output the second. So a named edge is answered by
//! its target, and the tester, not the system, chooses a jump or an unnamed edge, by naming the vertex.

mod edges;
mod graph;
mod starts;
mod variables;

use super::counters::Ranges;
use super::names::Unique;
use super::network::Network;
use super::step::{Step, StepKind};
use super::typing::Kinds;
use super::{dead, unset};
use crate::base::Set;
use crate::base::source::Span;
use crate::import::machine::Machine;
use crate::lang::ast::Name;

struct Lowering {
    network: Network,
    machine: Machine,
    location_names: Unique,
    /// One for each edge, in their order, and then the hidden ones.
    steps: Vec<Step>,
    /// The vertices that a start edge leaves without their having been visited.
    start_sources: Set<usize>,
}

pub fn machine(file_stem: String, network: Network, kinds: &Kinds, ranges: &Ranges) -> Machine {
    let mut lowering = Lowering {
        network,
        machine: Machine::new(file_stem),
        location_names: Unique::new('#'),
        steps: Vec::new(),
        start_sources: Set::default(),
    };
    lowering.declare_variables(kinds, ranges);
    let (unset, first_actions) = lowering.set_initial_values();

    lowering.add_graph();
    lowering.forbid_jumps_back();
    lowering.add_starts(first_actions);
    lowering.forbid_unset_reads(unset);

    let machine = &mut lowering.machine;
    machine.dead_edges = dead::edges(&lowering.steps, machine.template.initial, &machine.variables);
    lowering.finish()
}

impl Lowering {
    fn forbid_unset_reads(&mut self, unset: Set<String>) {
        let initial = self.machine.template.initial;
        let span = self.network.models[0].span.clone();
        for flag in unset::forbid_reads(&mut self.steps, initial, unset, &mut self.network.identifiers) {
            self.declare_flag(Name { text: flag, span: span.clone() });
        }
    }

    fn add_location(&mut self, model: usize, name: &str, span: Span) -> usize {
        let wished = self.network.qualified(model, name);
        self.machine.template.location(Name { text: self.location_names.take(&wished), span })
    }

    /// A step that ends by running the actions of `vertex`.
    fn arrival(&self, source: usize, vertex: usize, kind: StepKind) -> Step {
        let actions = self.network.vertices[vertex].element.actions.clone();
        Step { actions, ..Step::new(source, vertex, kind) }
    }
}
