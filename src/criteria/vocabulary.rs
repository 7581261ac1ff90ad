//! A model as observers see it: each domain as an enumeration, and the translation of a step's effects into facts.

use std::sync::{Arc, Mutex};

use index_vec::{Idx, IndexVec, index_vec};
use smallvec::{SmallVec, smallvec};

use super::facts::{Domain, Fact, Facts, Predicate};
use crate::base::source::Span;
use crate::base::{Map, OrderedMap, OrderedSet, Set};
use crate::model::behaviours::{Behaviours, Extreme};
use crate::model::branches::Branches;
use crate::model::lang::code::Expr;
use crate::model::lang::program::{ActionId, CellId, Direction};
use crate::model::lang::types::{Enumeration, Origin, Type};
use crate::model::moments::Moment;
use crate::model::{EdgeId, LocationId, Model};
use crate::semantics::Semantics;
use crate::semantics::effects::{self, Effect};
use crate::semantics::layout::State;
use crate::semantics::stepper::Stepper;

/// A variable is small, and has its values in the domain `value`, if it has no more than this many.
const MAX_SMALL_VALUES: u64 = 64;

/// A subset of the model's edges, cells or actions, numbered without gaps.
pub struct Numbering<Id: Idx> {
    pub ids: Vec<Id>,
    positions: IndexVec<Id, Option<u32>>,
}

impl<Id: Idx> Numbering<Id> {
    fn new(ids: Vec<Id>, total: usize) -> Self {
        let mut positions = index_vec![None; total];
        for (position, &id) in ids.iter().enumerate() {
            positions[id] = Some(position as u32);
        }
        Numbering { ids, positions }
    }
}

pub struct Vocabulary {
    pub model: Arc<Model>,
    pub behaviours: Arc<Behaviours>,
    branches: Branches,
    enumerations: Map<Domain, Arc<Enumeration>>,
    /// For each text of an extreme, the first that has it.
    first_extremes: Vec<usize>,
    pub edges: Numbering<EdgeId>,
    pub variables: Numbering<CellId>,
    pub inputs: Numbering<ActionId>,
    pub outputs: Numbering<ActionId>,
    /// For each small variable, by its position: the position of each of its values in the domain `value`.
    pub small_variables: OrderedMap<i64, Map<i64, i64>>,
    /// The states that have been discovered so far, which make the domain `state`.
    states: Mutex<OrderedSet<State>>,
}

impl Vocabulary {
    pub fn new(model: Arc<Model>, behaviours: Arc<Behaviours>) -> Self {
        let edges = model.visible_edges().map(|(id, _)| id).collect();
        let variables = model.written_variables().map(|(id, _)| id).collect();
        let values = small_values(&model);
        let (extremes, mut texts) = (&behaviours.extremes, Set::default());
        let mut vocabulary = Vocabulary {
            first_extremes: (0..extremes.len()).filter(|&position| texts.insert(&extremes[position].text)).collect(),
            branches: Branches::of(&model),
            enumerations: Map::default(),
            edges: Numbering::new(edges, model.edges.len()),
            variables: Numbering::new(variables, model.cells().len()),
            inputs: observed_actions(&model, Direction::Input),
            outputs: observed_actions(&model, Direction::Output),
            small_variables: small_variables(&model, &values),
            states: Mutex::default(),
            model,
            behaviours,
        };
        for (name, domain) in Domain::NAMED {
            let enumeration = Enumeration::new(name, vocabulary.names(domain, &values), Origin::ModelNames);
            vocabulary.enumerations.insert(domain, enumeration);
        }
        vocabulary
    }

    fn names(&self, domain: Domain, values: &OrderedSet<String>) -> Vec<String> {
        let (model, program) = (&self.model, self.model.program());
        let action_names = |ids: &[ActionId]| ids.iter().map(|&id| program.actions[id].name.clone()).collect();
        match domain {
            Domain::Edge => model.visible_edges().map(|(_, edge)| edge.name.clone()).collect(),
            Domain::Location => model.locations.iter().map(|location| location.name.clone()).collect(),
            Domain::Variable => model.written_variables().map(|(_, cell)| cell.name.clone()).collect(),
            Domain::Process => {
                let name = |own: &String| if own.is_empty() { model.name.clone() } else { own.clone() };
                model.processes.iter().map(|process| name(&process.name)).collect()
            }
            Domain::Input => action_names(&self.inputs.ids),
            Domain::Output => action_names(&self.outputs.ids),
            Domain::Tag => program.tags.keys().cloned().collect(),
            Domain::Value => values.iter().cloned().collect(),
            Domain::State => Vec::new(),
            Domain::Query => model.queries.iter().map(|(text, _)| text.clone()).collect(),
            Domain::Behaviour(split) => {
                self.behaviours.all.iter().filter(|own| own.split == split).map(|own| own.text.clone()).collect()
            }
            Domain::Routine => self.branches.routines.iter().cloned().collect(),
            Domain::Branch => self.branches.names.keys().cloned().collect(),
            Domain::Boundary => {
                let Behaviours { extremes, moments, .. } = &*self.behaviours;
                extremes.iter().map(|own| &own.text).chain(moments.iter().map(|own| &own.text)).cloned().collect()
            }
        }
    }

    pub fn ty(&self, domain: Domain) -> Type {
        Type::Enum(self.enumerations[&domain].clone())
    }

    /// Whether none of these values is a hidden location, which the user never wrote.
    pub fn are_all_written(&self, types: &[Type], values: &[i64]) -> bool {
        let is_hidden = |(ty, &value): (&Type, &i64)| {
            self.domain_of(ty) == Some(Domain::Location) && self.model.locations[value as usize].hidden
        };
        !types.iter().zip(values).any(is_hidden)
    }

    pub fn domain_of(&self, ty: &Type) -> Option<Domain> {
        let Type::Enum(enumeration) = ty else { return None };
        self.enumerations.iter().find(|(_, own)| Arc::ptr_eq(own, enumeration)).map(|(&domain, _)| domain)
    }

    /// The edge's position in its domain, or `None` if it is hidden.
    pub fn edge(&self, edge: EdgeId) -> Option<i64> {
        self.edges.positions[edge].map(i64::from)
    }

    /// The moment of `edge` with this position in the domain `boundary`, if it has that one.
    pub fn moment(&self, edge: EdgeId, position: i64) -> Option<&Moment> {
        let text = &self.enumerations[&Domain::Boundary].literals[position as usize];
        self.behaviours.moments_of(edge).find(|moment| moment.text == *text)
    }

    /// The first extreme with this position in the domain `boundary`, unless that is a moment's. Those of several
    /// edges may have the same text, and so one position.
    pub fn extreme(&self, position: i64) -> Option<&Extreme> {
        self.first_extremes.get(position as usize).map(|&first| &self.behaviours.extremes[first])
    }

    /// The fact that a step has `action`. `None` for a concrete action of a refinement, which observers do not see.
    pub fn action(&self, action: ActionId) -> Option<Fact> {
        let (predicate, position) = match self.inputs.positions[action] {
            Some(input) => (Predicate::Input, input),
            None => (Predicate::Output, self.outputs.positions[action]?),
        };
        Some(Fact::new(predicate, &[i64::from(position)]))
    }

    /// The condition that a step has `action`, which observers must see.
    pub fn has_action(&self, action: ActionId, span: &Span) -> Expr {
        let fact = self.action(action).expect("observers see the action");
        fact.predicate.call(&fact.arguments[..1], span)
    }

    /// The facts of `predicate`, which is about the state, that hold in `state` and may begin with `prefix`.
    pub fn state_facts(
        &self,
        semantics: &Semantics,
        state: &[u64],
        predicate: Predicate,
        prefix: &[i64],
    ) -> SmallVec<[Fact; 8]> {
        let model = &*semantics.model;
        let at = |location: LocationId| Fact::new(predicate, &[i64::from(location.0)]);
        let has = |(&variable, numbers): (&i64, &Map<i64, i64>)| {
            Fact::new(
                predicate,
                &[variable, numbers[&semantics.layout.get(state, self.variables.ids[variable as usize])]],
            )
        };
        match (predicate, prefix.first()) {
            (Predicate::At, Some(&location)) => {
                let process = &model.processes[model.locations[location as usize].process];
                smallvec![at(semantics.location(state, process))]
            }
            (Predicate::At, None) => semantics.locations(state).map(at).collect(),
            (Predicate::Has, Some(variable)) => {
                self.small_variables.get_key_value(variable).map(has).into_iter().collect()
            }
            (Predicate::Has, None) => self.small_variables.iter().map(has).collect(),
            (Predicate::Deadlock, _) => {
                Stepper::new(semantics).is_deadlocked(state).then(|| Fact::new(predicate, &[])).into_iter().collect()
            }
            _ => {
                let (number, _) =
                    self.states.lock().expect("no holder panics").insert_full(semantics.followed_up(state));
                smallvec![Fact::new(predicate, &[number as i64])]
            }
        }
    }

    /// Adds the facts that follow from `effect`. Those that would name a hidden edge are left out.
    pub fn translate(&self, effect: Effect, facts: &mut Vec<Fact>) {
        let variable = |cell: CellId| self.variables.positions[cell].map(i64::from);
        let mut add = |predicate, arguments: &[Option<i64>]| {
            let arguments: Option<SmallVec<[i64; 3]>> = arguments.iter().copied().collect();
            facts.extend(arguments.map(|arguments| Fact::new(predicate, &arguments)));
        };
        match effect {
            Effect::Edge(edge) if Some(self.model.edges[edge].source) == self.model.setup => {
                add(Predicate::Begins, &[])
            }
            Effect::Edge(edge) => {
                if self.model.edges[edge].is_follow_up() {
                    add(Predicate::FollowsUp, &[]);
                }
                add(Predicate::Edge, &[self.edge(edge)]);
                add(Predicate::Moves, &[self.edge(edge).map(|_| i64::from(self.model.edges[edge].process.0))]);
            }
            Effect::Action(action) => facts.extend(self.action(action)),
            Effect::Argument(..) | Effect::Decision(_) | Effect::Case(..) | Effect::Extreme(_) => {}
            Effect::Arm(edge, fork, outcome) => {
                facts.extend(self.branches.ending_in(edge, (fork, outcome)).map(branch_fact))
            }
            Effect::Quiet => add(Predicate::Quiet, &[]),
            Effect::Tag(tag) => add(Predicate::Tag, &[Some(i64::from(tag.0))]),
            Effect::Def(cell, edge) => {
                add(Predicate::Def, &[variable(cell)]);
                add(Predicate::DefBy, &[variable(cell), self.edge(edge)]);
            }
            Effect::Use(cell, edge) => {
                add(Predicate::Use, &[variable(cell)]);
                add(Predicate::UseBy, &[variable(cell), self.edge(edge)]);
            }
            Effect::Passes(cell, from, to) => add(Predicate::Passes, &[variable(cell), self.edge(from), self.edge(to)]),
            Effect::Affects(from, to, edge) => {
                add(Predicate::Affects, &[variable(from), variable(to), self.edge(edge)])
            }
        }
    }

    /// The facts about the behaviours and boundaries of `edge`. Each holds in a step that takes the edge and has or
    /// lacks the given effects.
    pub fn behaviour_facts(&self, edge: EdgeId) -> impl Iterator<Item = (Fact, Vec<(Effect, bool)>)> {
        let behaviours = &self.behaviours;
        let fact = move |predicate: Predicate, text: &str| {
            Some(Fact::new(predicate, &[self.edge(edge)?, self.enumerations[&predicate.domains()[1]].number_of(text)?]))
        };
        let plain = behaviours.of_edge(edge).filter_map(move |(_, behaviour)| {
            Some((fact(Predicate::of_split(behaviour.split), &behaviour.text)?, effects::signs(behaviour)))
        });
        let extreme = behaviours.extremes_of(edge).filter_map(move |(position, extreme)| {
            let mut signs = effects::signs(&behaviours.all[extreme.behaviour]);
            signs.push((Effect::Extreme(position as u32), true));
            Some((fact(Predicate::Boundary, &extreme.text)?, signs))
        });
        let moments = behaviours.moments_of(edge).filter_map(move |moment| fact(Predicate::Moment, &moment.text));
        plain.chain(extreme).chain(moments.map(|fact| (fact, Vec::new())))
    }

    pub fn branch_facts(&self) -> impl Iterator<Item = Fact> {
        self.branches.all().map(branch_fact)
    }

    /// The facts of a step that has just these `effects`.
    pub fn facts(&self, effects: &[Effect]) -> Facts {
        let present: Set<&Effect> = effects.iter().filter(|_| !self.behaviours.all.is_empty()).collect();
        let is_as_wanted = |(effect, is_wanted): &(Effect, bool)| present.contains(effect) == *is_wanted;
        let (mut facts, mut arguments) = (Vec::new(), Vec::new());
        for &effect in effects {
            self.translate(effect, &mut facts);
            match effect {
                Effect::Argument(cell, value) => arguments.push((cell, value)),
                Effect::Edge(edge) => {
                    let taken = self.behaviour_facts(edge).filter(|(_, signs)| signs.iter().all(is_as_wanted));
                    facts.extend(taken.map(|(fact, _)| fact));
                }
                _ => {}
            }
        }
        if !effects.iter().any(|effect| matches!(effect, Effect::Edge(_))) {
            facts.push(Fact::new(Predicate::Begins, &[]));
        }
        let mut facts = Facts::new(facts, arguments);
        facts.is_silence = effects == [Effect::Quiet];
        facts
    }

    pub fn format(&self, semantics: &Semantics, ty: &Type, value: i64) -> String {
        match ty {
            Type::Enum(states) if states.literals.is_empty() => semantics.format_state(&self.state(value)),
            _ => ty.format(value),
        }
    }

    /// The state with this position in the domain `state`.
    pub fn state(&self, position: i64) -> State {
        self.states.lock().expect("no holder panics")[position as usize].clone()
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
            Domain::Branch => &self.branches.names[position],
            Domain::Query => &model.queries[position].1.span,
            _ => return None,
        })
    }
}

fn branch_fact(positions: [usize; 2]) -> Fact {
    Fact::new(Predicate::Branch, &positions.map(|position| position as i64))
}

fn observed_actions(model: &Model, direction: Direction) -> Numbering<ActionId> {
    let actions = &model.program().actions;
    let is_observed = |&id: &ActionId| actions[id].direction == direction && !model.is_concrete(id);
    let ids = (0..actions.len()).map(ActionId::from).filter(is_observed);
    Numbering::new(ids.collect(), actions.len())
}

/// The small variables, each with its position and its type.
fn small_types(model: &Model) -> impl Iterator<Item = (usize, (CellId, &Type))> {
    // A slot that is not in use has no value, whatever its cell holds.
    let small = model
        .written_variables()
        .enumerate()
        .filter(|(_, (_, cell))| cell.ty.count() <= MAX_SMALL_VALUES && cell.slot.is_none());
    small.map(|(position, (id, cell))| (position, (id, &cell.ty)))
}

/// The domain `value`: the integers in order, and then all else.
fn small_values(model: &Model) -> OrderedSet<String> {
    let mut values = Vec::new();
    for (_, (cell, ty)) in small_types(model) {
        let comes_late = !matches!(ty, Type::Int(_));
        values.extend(ty.values().map(|value| ((comes_late, value), model.format_scalar(cell, value))));
    }
    values.sort();
    values.into_iter().map(|(_, text)| text).collect()
}

fn small_variables(model: &Model, values: &OrderedSet<String>) -> OrderedMap<i64, Map<i64, i64>> {
    let numbered = |cell, value| Some((value, values.get_index_of(&model.format_scalar(cell, value))? as i64));
    let numbers = |(cell, ty): (CellId, &Type)| ty.values().filter_map(|value| numbered(cell, value)).collect();
    small_types(model).map(|(position, own)| (position as i64, numbers(own))).collect()
}
