//! Turns the finished steps into the machine's edges, with their names, actions and tags.

use std::sync::Arc;

use super::Lowering;
use crate::base::{Map, OrderedMap, OrderedSet, Set};
use crate::formats::graphwalker::code::{self, Action, Term};
use crate::formats::graphwalker::network::Element;
use crate::formats::graphwalker::step::Step;
use crate::formats::machine::Machine;
use crate::formats::provenance::drawn_step::{self, DrawnStep, ExternalValues};
use crate::model::lang::ast::Name;
use crate::model::lang::types::Type;
use crate::model::syntax::{Domain, EdgeSyntax, UniqueNames};

impl Lowering {
    /// `selected` has the types of the variables whose values steps select.
    pub(super) fn add_edges(&self, selected: &OrderedMap<String, Type>, machine: &mut Machine) {
        for (position, vertex) in self.network.vertices.iter().enumerate() {
            if !self.start_sources.contains(&position) {
                machine.template.locations[position].tags = vertex.element.drawn.requirements.clone();
            }
        }

        let mut forbidden: Map<usize, OrderedSet<&String>> = Map::default();
        for step in &self.steps {
            let assigned = code::assigned(&step.actions);
            for flag in
                self.read_unset.iter().chain([&self.out_of_range]).filter(|flag| assigned.contains(flag.as_str()))
            {
                forbidden.entry(step.target).or_default().insert(flag);
            }
        }
        for (location, flags) in forbidden {
            let target = &mut machine.template.locations[location];
            let lowered = flags.iter().map(|flag| Term::variable(flag, &target.name.span).negated());
            target.invariant = Term::all(lowered.collect()).map(|condition| condition.syntax());
        }

        let (mut edge_names, external_values) = (UniqueNames::new('#'), self.external_values());
        for step in &self.steps {
            let drawn_step = self.drawn_step(step, external_values.clone());
            let name = |position| drawn_step.named().nth(position).map_or("", |element| element.name.as_str());
            let (input, output) = (name(0), name(1));
            machine.add_edge(self.edge_syntax(step, selected, &mut edge_names), input, output);
            machine.provenance.drawn_steps.push(drawn_step);
        }
    }

    fn walked(&self, step: &Step) -> Option<&Element> {
        step.edge().map(|edge| &self.network.edges[edge].element)
    }

    fn drawn_step(&self, step: &Step, external_values: Arc<ExternalValues>) -> DrawnStep {
        let visited = step.visited_vertex().map(|vertex| &self.network.vertices[vertex].element);
        let original = |Element { model, drawn, .. }: &Element| drawn_step::Element {
            model: self.network.models[*model].name.clone(),
            name: drawn.name.clone(),
            id: drawn.id.clone(),
        };
        let elements = self.walked(step).into_iter().chain(visited).map(original).collect();
        DrawnStep { elements, later_start: step.later_start.clone(), external_values }
    }

    /// The step's requirements. A vertex that a walk starts at without visiting it cannot have its own as a location's
    /// tags, so the steps that do visit it have them.
    fn tags(&self, step: &Step) -> Vec<Name> {
        let mut tags = self.walked(step).map(|edge| edge.drawn.requirements.clone()).unwrap_or_default();
        if let Some(vertex) = step.visited_vertex().filter(|vertex| self.start_sources.contains(vertex)) {
            tags.extend_from_slice(&self.network.vertices[vertex].element.drawn.requirements);
        }
        tags
    }

    fn edge_syntax(&self, step: &Step, selected: &OrderedMap<String, Type>, names: &mut UniqueNames) -> EdgeSyntax {
        let [from, to] = [step.source, step.target].map(|location| &self.template.locations[location].name);
        let walked = self.walked(step);
        let preferred = match walked {
            Some(edge) if !edge.drawn.name.is_empty() => self.network.qualified(edge.model, &edge.drawn.name),
            Some(_) => format!("{}->{}", from.text, to.text),
            None => format!("{}=>{}", from.text, to.text),
        };
        let span = walked.map_or(&to.span, |edge| &edge.drawn.span).clone();
        let read: Set<&str> = step.evaluations().flat_map(|evaluation| evaluation.term.reads()).collect();
        let selects = selected.iter().filter(|(name, _)| read.contains(name.as_str()));
        EdgeSyntax {
            name: Some(Name { text: names.take(&preferred), span: span.clone() }),
            tags: self.tags(step),
            selects: selects.map(|(name, ty)| (Name::new(name, &span), Domain::Resolved(ty.clone()))).collect(),
            guard: Term::all(step.guard_parts().cloned().collect()).map(|guard| guard.syntax()),
            update: step.actions.iter().map(Action::syntax).collect(),
            hidden: walked.is_none(),
            ..EdgeSyntax::plain(step.source, step.target, span)
        }
    }
}
