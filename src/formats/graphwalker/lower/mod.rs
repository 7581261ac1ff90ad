//! Makes one process of all the models: a walk is at one vertex at a time.
//!
//! A step's input is the first named element that it passes, and its output the second. So a named edge is answered by
//! its target, and the tester, not the system, chooses a jump or an unnamed edge, by naming the vertex.

mod causes;
mod edges;
mod graph;
mod proofs;
mod variables;

use super::code::Action;
use super::external;
use super::kind::Kind;
use super::network::{Element, Network};
use super::step::{Step, StepKind};
use super::typing::Types;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::{OrderedSet, Set};
use crate::formats::machine::Machine;
use crate::formats::provenance::sketch::{Scripts, Sketch};
use crate::model::lang::ast::Name;
use crate::model::syntax::{Template, UniqueNames};

pub struct Lowering {
    name: String,
    network: Network,
    types: Types,
    /// The variables that `--external` names.
    named_external: OrderedSet<String>,
    /// The variables whose values steps select: the named ones, and the copies of them that vertices read.
    external: OrderedSet<String>,
    /// The locations alone. Each machine that is built gets a copy, with edges added.
    template: Template,
    location_names: UniqueNames,
    /// One for each edge of the network, in the same order, and then the hidden ones.
    steps: Vec<Step>,
    /// The assignments of constants that give the initial state.
    initial: Vec<Action>,
    /// The vertices that a start edge leaves without their having been visited.
    start_sources: Set<usize>,
    /// The flag that a step raises if it reads an unset variable. Location invariants forbid it.
    read_unset: Option<String>,
    /// The flag that a step raises if a total of selected values passes its limit. It is forbidden likewise.
    out_of_range: String,
}

impl Lowering {
    /// Makes the locations and steps. Their code still has JavaScript's values.
    pub fn new(name: String, mut network: Network, mut types: Types, named_external: OrderedSet<String>) -> Self {
        let external = external::detach(&mut network, &mut types, &named_external);
        let out_of_range = network.identifiers.for_bookkeeping("out_of_range", &network.models[0].span);
        types.add(&out_of_range, Kind::Bool);
        let mut lowering = Lowering {
            name,
            network,
            types,
            named_external,
            external,
            template: Template::default(),
            location_names: UniqueNames::new('#'),
            steps: Vec::new(),
            initial: Vec::new(),
            start_sources: Set::default(),
            read_unset: None,
            out_of_range,
        };
        let first_actions = lowering.set_initial_values();
        lowering.add_graph();
        let origin = lowering.forbid_jumps_back();
        lowering.add_starts(first_actions, origin.as_deref());
        lowering.forbid_unset_reads();
        lowering.types.lay_out(&mut lowering.network.identifiers);
        lowering
    }

    /// Replaces the code of `steps` and `initial` by typed code, and builds the machine from that.
    pub fn machine(&mut self) -> Result<Machine> {
        self.make_typed()?;
        let mut machine = Machine { template: self.template.clone(), ..Machine::new(self.name.clone()) };
        machine.template.bookkeeping = self.network.identifiers.bookkeeping.clone();
        machine.provenance.notes = self.network.notes.clone();
        machine.provenance.options = self.named_external.iter().map(|name| format!("external {name}")).collect();
        machine.provenance.sketch = self.sketch();
        let selected = self.declare_variables(&mut machine);
        self.add_edges(&selected, &mut machine);
        Ok(machine)
    }

    /// A start edge is filed as a location too, as the hidden location that it leaves has its span.
    fn sketch(&self) -> Sketch {
        let Network { models, vertices, edges, .. } = &self.network;
        let on_one_line = |script: &str| Vec::from_iter(script.split_whitespace()).join(" ");
        let (mut sketch, of_vertices) = (Sketch::default(), vertices.iter().map(|vertex| (&vertex.element, None)));
        let of_edges = edges.iter().map(|edge| (&edge.element, edge.written_guard.as_deref()));
        for (Element { model, drawn, .. }, guard) in of_vertices.chain(of_edges) {
            let actions = Vec::from_iter(drawn.actions.iter().map(|script| on_one_line(&script.value)));
            if guard.is_some() || !actions.is_empty() {
                let guard = guard.map(on_one_line).unwrap_or_default();
                sketch.scripts.insert(drawn.span.key(), Scripts { guard, actions });
            }
            sketch.add_location(&drawn.span, &models[*model].name, drawn.position);
            sketch.add_edge(&drawn.span, drawn.bends.clone());
        }
        sketch
    }

    fn add_location(&mut self, model: usize, name: &str, span: Span) -> usize {
        let preferred = self.network.qualified(model, name);
        self.template.location(Name { text: self.location_names.take(&preferred), span })
    }

    /// A step that ends by running the actions of `vertex`.
    fn arrival(&self, source: usize, vertex: usize, kind: StepKind) -> Step {
        let actions = self.network.vertices[vertex].element.actions.clone();
        Step { actions, ..Step::new(source, vertex, kind) }
    }
}
