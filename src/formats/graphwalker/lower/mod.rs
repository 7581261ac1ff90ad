//! Makes one process of all the models: a walk is at one vertex at a time.
//!
//! A step's input is the first named element that it passes, and its output the second. So a named edge is answered by
//! its target, and the tester, not the system, chooses a jump or an unnamed edge, by naming the vertex.

mod edges;
mod findings;
mod graph;
mod selections;
mod starts;
mod variables;

use super::code::Action;
use super::kind::Kind;
use super::names::Unique;
use super::network::Network;
use super::step::{Step, StepKind};
use super::typing::Types;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::{OrderedMap, OrderedSet, Set};
use crate::formats::machine::Machine;
use crate::model::lang::ast::Name;
use crate::model::lang::types::Type;

struct Lowering {
    network: Network,
    types: Types,
    machine: Machine,
    location_names: Unique,
    /// One for each edge, in their order, and then the hidden ones.
    steps: Vec<Step>,
    /// The assignments of constants that give the initial state.
    initial: Vec<Action>,
    /// The vertices that a start edge leaves without their having been visited.
    start_sources: Set<usize>,
    /// The typed variables whose values steps select.
    selected: OrderedMap<String, Type>,
    /// The flag in which no step may end.
    read_unset: Option<String>,
    /// Another, for a total of selected values that has passed its limit.
    out_of_range: String,
}

/// Steps select the values of the `external` variables.
pub fn machine(
    file_stem: String,
    mut network: Network,
    mut types: Types,
    external: OrderedSet<String>,
) -> Result<Machine> {
    let out_of_range = network.identifiers.added("out_of_range", &network.models[0].span);
    types.add(&out_of_range, Kind::Bool);
    let mut lowering = Lowering {
        network,
        types,
        machine: Machine::new(file_stem),
        location_names: Unique::new('#'),
        steps: Vec::new(),
        initial: Vec::new(),
        start_sources: Set::default(),
        selected: OrderedMap::default(),
        read_unset: None,
        out_of_range,
    };
    lowering.machine.provenance.notes = std::mem::take(&mut lowering.network.notes);
    let first_actions = lowering.set_initial_values();
    lowering.add_graph();
    let origin = lowering.forbid_jumps_back();
    lowering.add_starts(first_actions, origin.as_deref());
    lowering.forbid_unset_reads(&external);

    lowering.types.lay_out(&mut lowering.network.identifiers);
    let surely_dead = lowering.mark_narrowed_steps(&external)?;
    lowering.make_typed()?;
    let strings = lowering.declare_variables(&external);
    lowering.add_findings(&strings);
    if let Some(dead) = surely_dead {
        lowering.machine.provenance.dead_edges = dead;
    }
    let spellings = lowering.spellings(&external);
    Ok(lowering.finish(&spellings))
}

impl Lowering {
    fn add_location(&mut self, model: usize, name: &str, span: Span) -> usize {
        let preferred = self.network.qualified(model, name);
        self.machine.template.location(Name { text: self.location_names.take(&preferred), span })
    }

    /// A step that ends by running the actions of `vertex`.
    fn arrival(&self, source: usize, vertex: usize, kind: StepKind) -> Step {
        let actions = self.network.vertices[vertex].element.actions.clone();
        Step { actions, ..Step::new(source, vertex, kind) }
    }
}
