//! A model as observers see it: its edges, variables and so on, each kind as an enumeration.

use std::sync::{Arc, Mutex};

use super::facts::{Domain, Fact, Facts, Predicate};
use crate::base::source::Span;
use crate::base::{Map, OrderedSet};
use crate::lang::program::{ActionId, CellId, Direction};
use crate::lang::types::{Enumeration, Origin, Type};
use crate::model::behaviours::Behaviours;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::effects::{self, Effect};
use crate::semantics::layout::State;

/// A variable is small, and has its values in the domain `value`, if it has no more than this many.
const SMALL: u64 = 64;

/// Some of a model's things, numbered without gaps.
pub struct Numbering<Id> {
    pub ids: Vec<Id>,
    positions: Vec<Option<u32>>,
}

impl<Id: Copy> Numbering<Id> {
    fn new(ids: Vec<Id>, index: fn(Id) -> usize, total: usize) -> Self {
        let mut positions = vec![None; total];
        for (position, &id) in ids.iter().enumerate() {
            positions[index(id)] = Some(position as u32);
        }
        Numbering { ids, positions }
    }
}

pub struct Vocabulary {
    pub model: Arc<Model>,
    pub behaviours: Arc<Behaviours>,
    enumerations: Map<Domain, Arc<Enumeration>>,
    pub edges: Numbering<EdgeId>,
    pub variables: Numbering<CellId>,
    pub inputs: Numbering<ActionId>,
    pub outputs: Numbering<ActionId>,
    /// For each small variable, its position and what each of its values is in the domain `value`.
    pub small_values: Vec<(i64, Map<i64, i64>)>,
    states: Mutex<OrderedSet<State>>,
}

impl Vocabulary {
    pub fn new(model: Arc<Model>, behaviours: Arc<Behaviours>) -> Self {
        let program = model.program();
        let actions = |direction| {
            let is_observed =
                |&id: &ActionId| program.actions[id].direction == direction && !model.is_concrete_input(id);
            let ids = (0..program.actions.len()).map(ActionId::from).filter(is_observed);
            Numbering::new(ids.collect(), ActionId::index, program.actions.len())
        };
        let (inputs, outputs) = (actions(Direction::Input), actions(Direction::Output));
        let edges = Numbering::new(model.visible_edges().map(|(id, _)| id).collect(), EdgeId::index, model.edges.len());
        let variables =
            Numbering::new(model.variables().map(|(id, _)| id).collect(), CellId::index, model.cells().len());

        let small = || model.variables().map(|(_, cell)| &cell.ty).enumerate().filter(|(_, ty)| ty.count() <= SMALL);
        let mut values: Vec<(bool, i64, String)> = Vec::new();
        for ty in small().map(|(_, ty)| ty) {
            values.extend(ty.values().map(|value| (!matches!(ty, Type::Int(_)), value, ty.spell(value))));
        }
        values.sort();
        let spellings: OrderedSet<String> = values.into_iter().map(|(_, _, spelling)| spelling).collect();
        let numbered_values = |ty: &Type| {
            ty.values().filter_map(|value| Some((value, spellings.get_index_of(&ty.spell(value))? as i64))).collect()
        };
        let small_values = small().map(|(position, ty)| (position as i64, numbered_values(ty))).collect();

        let names = |domain: Domain| -> Vec<String> {
            match domain {
                Domain::Edge => model.visible_edges().map(|(_, edge)| edge.name.clone()).collect(),
                Domain::Location => model.locations.iter().map(|location| location.name.clone()).collect(),
                Domain::Variable => model.variables().map(|(_, cell)| cell.name.clone()).collect(),
                Domain::Process => {
                    let name = |own: &String| if own.is_empty() { model.name.clone() } else { own.clone() };
                    model.processes.iter().map(|process| name(&process.name)).collect()
                }
                Domain::Input => inputs.ids.iter().map(|&input| program.actions[input].name.clone()).collect(),
                Domain::Output => program.action_names(Direction::Output).map(String::from).collect(),
                Domain::Tag => program.tags.keys().cloned().collect(),
                Domain::Value => spellings.iter().cloned().collect(),
                Domain::State => Vec::new(),
                Domain::Query => model.annotations.queries.iter().map(|(text, _)| text.clone()).collect(),
                Domain::Way(split) => {
                    behaviours.all.iter().filter(|way| way.split == split).map(|way| way.text.clone()).collect()
                }
                Domain::Boundary => behaviours.extremes.iter().map(|extreme| extreme.text.clone()).collect(),
            }
        };
        let enumerations =
            Domain::NAMED.map(|(name, domain)| (domain, Enumeration::new(name, names(domain), Origin::ModelNames)));
        Vocabulary {
            enumerations: enumerations.into_iter().collect(),
            edges,
            variables,
            inputs,
            outputs,
            small_values,
            states: Mutex::default(),
            model: model.clone(),
            behaviours,
        }
    }

    pub fn ty(&self, domain: Domain) -> Type {
        Type::Enum(self.enumerations[&domain].clone())
    }

    pub fn domain_of(&self, ty: &Type) -> Option<Domain> {
        let Type::Enum(enumeration) = ty else { return None };
        self.enumerations.iter().find(|(_, own)| Arc::ptr_eq(own, enumeration)).map(|(&domain, _)| domain)
    }

    /// `None` for a hidden edge.
    pub fn edge(&self, edge: EdgeId) -> Option<i64> {
        self.edges.positions[edge].map(i64::from)
    }

    /// `None` for a cell that is no variable.
    pub fn variable(&self, cell: CellId) -> Option<i64> {
        self.variables.positions[cell].map(i64::from)
    }

    pub fn action(&self, action: ActionId) -> Fact {
        match (self.inputs.positions[action], self.outputs.positions[action]) {
            (Some(input), _) => Fact::new(Predicate::Input, &[i64::from(input)]),
            (None, output) => Fact::new(Predicate::Output, &[i64::from(output.unwrap_or_default())]),
        }
    }

    pub fn state_number(&self, state: &[u64]) -> i64 {
        self.states.lock().expect("no holder panics").insert_full(state.into()).0 as i64
    }

    /// Adds the facts that follow from `effect`. Those that would name a hidden edge are left out.
    pub fn translate(&self, effect: Effect, facts: &mut Vec<Fact>) {
        let mut add = |predicate, arguments: &[Option<i64>]| {
            let arguments: Option<smallvec::SmallVec<[i64; 3]>> = arguments.iter().copied().collect();
            facts.extend(arguments.map(|arguments| Fact::new(predicate, &arguments)));
        };
        match effect {
            Effect::Edge(edge) => {
                add(Predicate::Edge, &[self.edge(edge)]);
                add(Predicate::Moves, &[self.edge(edge).map(|_| i64::from(self.model.edges[edge].process.0))]);
            }
            // Observers do not see the concrete inputs of a refinement.
            Effect::Action(action) if self.inputs.positions[action].or(self.outputs.positions[action]).is_none() => {}
            Effect::Action(action) => facts.push(self.action(action)),
            Effect::Argument(..) | Effect::Decision(_) | Effect::Case(..) | Effect::Extreme(_) => {}
            Effect::Tag(tag) => add(Predicate::Tag, &[Some(i64::from(tag.0))]),
            Effect::Def(cell, edge) => {
                add(Predicate::Def, &[self.variable(cell)]);
                add(Predicate::DefBy, &[self.variable(cell), self.edge(edge)]);
            }
            Effect::Use(cell, edge) => {
                add(Predicate::Use, &[self.variable(cell)]);
                add(Predicate::UseBy, &[self.variable(cell), self.edge(edge)]);
            }
            Effect::Passes(cell, from, to) => {
                add(Predicate::Passes, &[self.variable(cell), self.edge(from), self.edge(to)])
            }
            Effect::Affects(from, to, edge) => {
                add(Predicate::Affects, &[self.variable(from), self.variable(to), self.edge(edge)])
            }
        }
    }

    /// The facts about how `edge` can be taken. Each holds in a step that takes it, and has or lacks the given effects.
    pub fn ways(&self, edge: EdgeId) -> impl Iterator<Item = (Fact, Vec<(Effect, bool)>)> {
        let behaviours = &self.behaviours;
        let fact = move |predicate: Predicate, text: &str| {
            Some(Fact::new(predicate, &[self.edge(edge)?, self.enumerations[&predicate.domains()[1]].number_of(text)?]))
        };
        let plain = behaviours.of_edge(edge).filter_map(move |(_, way)| {
            Some((fact(Predicate::of_split(way.split), &way.text)?, effects::signs(behaviours, way)))
        });
        let extreme = behaviours.extremes_of(edge).filter_map(move |(position, extreme)| {
            let mut signs = effects::signs(behaviours, &behaviours.all[extreme.behaviour]);
            signs.push((Effect::Extreme(position as u32), true));
            Some((fact(Predicate::Boundary, &extreme.text)?, signs))
        });
        plain.chain(extreme)
    }

    pub fn facts(&self, effects: &[Effect]) -> Facts {
        let (mut facts, mut arguments) = (Vec::new(), Vec::new());
        for &effect in effects {
            match effect {
                Effect::Argument(cell, value) => arguments.push((cell, value)),
                _ => self.translate(effect, &mut facts),
            }
            if let Effect::Edge(edge) = effect {
                let happened = |(effect, wanted): &(Effect, bool)| effects.contains(effect) == *wanted;
                facts.extend(self.ways(edge).filter(|(_, signs)| signs.iter().all(happened)).map(|(fact, _)| fact));
            }
        }
        if !effects.iter().any(|effect| matches!(effect, Effect::Edge(_))) {
            facts.push(Fact::new(Predicate::Begins, &[]));
        }
        Facts::new(facts, arguments)
    }

    pub fn spell(&self, semantics: &Semantics, ty: &Type, value: i64) -> String {
        match ty {
            Type::Enum(states) if states.literals.is_empty() => {
                semantics.spell_state(&self.states.lock().expect("no holder panics")[value as usize])
            }
            _ => ty.spell(value),
        }
    }

    /// Where the model declares the thing.
    pub fn source(&self, domain: Domain, position: i64) -> Option<&Span> {
        let (model, position) = (&self.model, position as usize);
        Some(match domain {
            Domain::Edge => &model.edges[self.edges.ids[position]].span,
            Domain::Location => &model.locations[position].span,
            Domain::Variable => &model.cells()[self.variables.ids[position]].span,
            Domain::Input => &model.program().actions[self.inputs.ids[position]].span,
            Domain::Output => &model.program().actions[self.outputs.ids[position]].span,
            Domain::Tag => &model.program().tags[position],
            Domain::Query => &model.annotations.queries[position].1.span,
            _ => return None,
        })
    }
}
