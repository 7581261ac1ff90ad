//! The edges and locations that an item is about.
//!
//! Most items name theirs. Any other is about those that have its action or tag, that assign its variable, or that make
//! up its state.

use crate::api::coverage::Coverage;
use crate::api::result::Item;
use crate::base::{Map, OrderedSet};
use crate::criteria::facts::Domain;
use crate::criteria::tokens::ItemId;
use crate::model::behaviours::Split;
use crate::model::lang::analysis::Node;
use crate::model::lang::code::Stmt;
use crate::model::lang::program::{ActionId, CellId, TagId};
use crate::model::{LocationId, Model};
use crate::report::drawing::element_number;

#[derive(PartialEq, Eq, Hash)]
enum Subject {
    Action(ActionId),
    Tag(TagId),
    Variable(CellId),
}

pub struct Linker<'a> {
    model: &'a Model,
    coverage: Option<&'a Coverage>,
    edges: Map<&'a str, usize>,
    locations: Map<&'a str, usize>,
    subjects: Map<Subject, OrderedSet<usize>>,
    /// For each way of splitting edges, the edge of each behaviour.
    behaviours: Map<Split, Vec<usize>>,
}

impl<'a> Linker<'a> {
    pub fn new(model: &'a Model, coverage: Option<&'a Coverage>) -> Self {
        let mut subjects: Map<_, OrderedSet<usize>> = Map::default();
        let mut add = |subject, element| _ = subjects.entry(subject).or_default().insert(element);
        for (id, edge) in model.visible_edges() {
            model.observed_input(id).into_iter().for_each(|input| add(Subject::Action(input), id.index()));
            edge.tags.iter().for_each(|&tag| add(Subject::Tag(tag), id.index()));
            model.accesses(id).writes.into_iter().for_each(|cell| add(Subject::Variable(cell), id.index()));
            for code in edge.code() {
                code.walk(&mut |node| match node {
                    Node::Stmt(Stmt::Emit(output) | Stmt::Relay(output, _)) => {
                        add(Subject::Action(*output), id.index())
                    }
                    Node::Stmt(Stmt::Tag(tag)) => add(Subject::Tag(*tag), id.index()),
                    _ => {}
                });
            }
        }
        for (id, location) in model.locations.iter_enumerated() {
            location.tags.iter().for_each(|&tag| add(Subject::Tag(tag), element_number(model, id)));
        }
        let edges = model.edges.iter().map(|edge| edge.name.as_str()).zip(0..).collect();
        let locations = model.locations.iter().map(|own| own.name.as_str()).zip(model.edges.len()..).collect();
        let mut behaviours: Map<_, Vec<usize>> = Map::default();
        for behaviour in coverage.iter().flat_map(|coverage| &coverage.observer().vocabulary.behaviours.all) {
            behaviours.entry(behaviour.split).or_default().push(behaviour.edge.index());
        }
        Linker { model, coverage, edges, locations, subjects, behaviours }
    }

    /// A result that was read from JSON may know only the last edge and the last location that an item names.
    pub fn elements(&self, item: &Item) -> OrderedSet<usize> {
        if let Some((coverage, id)) = self.coverage.zip(item.id) {
            return self.by_number(coverage, id);
        }
        let edge = item.edge.as_deref().and_then(|name| self.edges.get(name));
        edge.into_iter().chain(item.location.as_deref().and_then(|name| self.locations.get(name))).copied().collect()
    }

    fn by_number(&self, coverage: &Coverage, id: ItemId) -> OrderedSet<usize> {
        let (observer, number) = (coverage.observer(), |location| element_number(self.model, location));
        if let Some((fault, faults)) = observer.fault(id).zip(coverage.problem.faults.as_ref()) {
            let patch = &faults.list[fault].patch;
            let location = patch.invariant.as_deref().map(|&(location, _)| number(location));
            return patch.edges.iter().map(|(edge, _)| edge.index()).chain(location).collect();
        }

        let (token, vocabulary) = (observer.items.token(id.0), &observer.vocabulary);
        let (mut named, mut subjects) = (OrderedSet::default(), Vec::new());
        for (domain, value) in observer.named_things(&token) {
            let position = value as usize;
            match domain {
                Domain::Edge => named.extend([vocabulary.edges.ids[position].index()]),
                Domain::Location => named.extend([number(LocationId::from(position))]),
                Domain::State => named.extend(coverage.semantics().locations(&vocabulary.state(value)).map(number)),
                Domain::Boundary if named.is_empty() => {
                    named.extend(vocabulary.extreme(value).map(|own| own.edge.index()))
                }
                Domain::Behaviour(split) => named.extend([self.behaviours[&split][position]]),
                Domain::Routine => named.extend(self.edges.get(vocabulary.ty(domain).format(value).as_str())),
                Domain::Input => subjects.push(Subject::Action(vocabulary.inputs.ids[position])),
                Domain::Output => subjects.push(Subject::Action(vocabulary.outputs.ids[position])),
                Domain::Tag => subjects.push(Subject::Tag(TagId::from(position))),
                Domain::Variable => subjects.push(Subject::Variable(vocabulary.variables.ids[position])),
                Domain::Process | Domain::Value | Domain::Branch | Domain::Query | Domain::Boundary => {}
            }
        }
        if named.is_empty() {
            named.extend(subjects.iter().filter_map(|subject| self.subjects.get(subject)).flatten());
        }
        named
    }
}
