//! Makes one process of all the models: a walk is at one vertex at a time.
//!
//! A step's input is the first named element that it passes, and its output the second. So a named edge is answered by
//! its target, and the tester, not the system, chooses a jump or an unnamed edge, by naming the vertex.

use super::code::{Action, Form, Term};
use super::counters::Ranges;
use super::names::{STRINGS_TYPE, Unique};
use super::network::{Element, Network, Start};
use super::typing::{Kind, Kinds};
use super::{dead, unset};
use crate::base::source::Span;
use crate::base::{Map, Set};
use crate::import::machine::{Machine, Variable};
use crate::lang::ast::Name;
use crate::lang::operators::Binary;
use crate::lang::types::{Enumeration, Interval, Origin, Type};
use crate::model::passage::{self, Passage};
use crate::model::syntax::EdgeSyntax;

/// An edge of the machine. Locations are numbered as the vertices are, and then come those that walks start from.
pub struct Step {
    pub source: usize,
    pub target: usize,
    pub conditions: Vec<Term>,
    pub actions: Vec<Action>,
    /// The edge that is walked, if any is.
    edge: Option<usize>,
    /// Whether the target counts as visited, and is not merely where an edge is about to start.
    visits: bool,
}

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

    let Lowering { network, machine, steps, .. } = &mut lowering;
    for flag in unset::forbid_reads(steps, machine.template.initial, unset, &mut network.identifiers) {
        let name = Name { text: flag, span: network.models[0].span.clone() };
        machine.variables.push(Variable { name, ty: Type::Bool, initial: 0 });
    }
    machine.dead_edges = dead::edges(steps, machine.template.initial, &machine.variables);
    lowering.finish()
}

impl Lowering {
    fn declare_variables(&mut self, kinds: &Kinds, ranges: &Ranges) {
        let identifiers = &self.network.identifiers;
        let strings = Enumeration::new(STRINGS_TYPE, identifiers.strings.values().cloned(), Origin::Declared);
        for (name, span) in &identifiers.variables {
            let ty = match (kinds.get(name), ranges.get(name)) {
                (Some(Kind::Bool), _) => Type::Bool,
                (Some(Kind::String), _) => Type::Enum(strings.clone()),
                (_, Some(range)) => Type::Int(*range),
                _ => continue,
            };
            let initial = 0.clamp(ty.bounds().low, ty.bounds().high);
            self.machine.variables.push(Variable {
                name: Name { text: name.clone(), span: span.clone() },
                ty,
                initial,
            });
        }
    }

    /// Runs the models' actions for as long as they assign constants. Gives the variables that are then still unset,
    /// and the remaining actions, which the first step must run.
    fn set_initial_values(&mut self) -> (Set<String>, Vec<Action>) {
        let mut variables: Map<String, &mut Variable> =
            self.machine.variables.iter_mut().map(|variable| (variable.name.text.clone(), variable)).collect();
        let mut unset: Set<String> = variables.keys().cloned().collect();
        let mut run = |action: &Action| {
            let Action::Set(name, value) = action else { return None };
            let variable = variables.get_mut(&name.text)?;
            variable.initial = match (&value.form, &variable.ty) {
                (Form::Number(number), _) => *number,
                (Form::Bool(truth), _) => i64::from(*truth),
                (Form::String(literal), Type::Enum(strings)) => strings.number_of(literal)?,
                _ => return None,
            };
            Some(unset.remove(&name.text))
        };
        let actions = self.network.models.iter().flat_map(|model| &model.actions);
        let remaining = actions.skip_while(|action| run(action).is_some()).cloned().collect();
        (unset, remaining)
    }

    /// A variable of the lowering's own.
    fn add_variable(&mut self, wished: &str, ty: Type, initial: i64, span: &Span) -> String {
        let text = self.network.identifiers.fresh(wished);
        self.machine.variables.push(Variable { name: Name { text: text.clone(), span: span.clone() }, ty, initial });
        text
    }

    fn qualified(&self, model: usize, name: &str) -> String {
        let models = &self.network.models;
        if models.len() == 1 { name.to_owned() } else { format!("{}.{name}", models[model].name) }
    }

    fn add_location(&mut self, model: usize, name: &str, span: Span) -> usize {
        let wished = self.qualified(model, name);
        self.machine.template.location(Name { text: self.location_names.take(&wished), span })
    }

    fn arrival(&self, source: usize, vertex: usize) -> Step {
        let actions = self.network.vertices[vertex].element.actions.clone();
        Step { source, target: vertex, conditions: Vec::new(), actions, edge: None, visits: true }
    }

    fn add_graph(&mut self) {
        for position in 0..self.network.vertices.len() {
            let Element { model, drawn, .. } = &self.network.vertices[position].element;
            let name = [drawn.name.as_str(), &drawn.id].into_iter().find(|name| !name.is_empty()).unwrap_or("unnamed");
            self.add_location(*model, &String::from(name), drawn.span.clone());
        }
        for (position, edge) in self.network.edges.iter().enumerate() {
            let mut step = self.arrival(edge.source.unwrap_or(edge.target), edge.target);
            step.edge = Some(position);
            step.actions.splice(..0, edge.element.actions.iter().cloned());
            // An edge that leaves no vertex counts, but only a start can walk it.
            let never = Form::Bool(false).at(&edge.element.drawn.span);
            step.conditions.extend(if edge.source.is_some() { edge.guard.clone() } else { Some(never) });
            self.steps.push(step);
        }
        for &(from, to) in &self.network.jumps {
            self.steps.push(self.arrival(from, to));
        }
    }

    /// GraphWalker jumps straight back only from a vertex with no enabled edge. Unless the vertices have actions, going
    /// there and back changes nothing, and the rule is not worth the states that it costs.
    fn forbid_jumps_back(&mut self) {
        let vertices = &self.network.vertices;
        let acting = vertices.iter().filter(|vertex| !vertex.element.actions.is_empty());
        let states: Set<&String> = acting.filter_map(|vertex| vertex.shared_state.as_ref()).collect();
        let is_watched: Vec<bool> = vertices
            .iter()
            .map(|vertex| vertex.shared_state.as_ref().is_some_and(|own| states.contains(own)))
            .collect();
        if !self.network.jumps.iter().any(|&(from, _)| is_watched[from]) {
            return;
        }
        let (numbers, span) = (Interval::new(0, vertices.len() as i64), self.network.models[0].span.clone());
        let origin = self.add_variable("jumped_from", Type::Int(numbers), 0, &span);
        let number = |vertex: usize| Form::Number(vertex as i64 + 1);
        for step in self.steps.iter_mut().filter(|step| is_watched[step.source]) {
            if step.edge.is_some() {
                step.actions.push(Action::set(&origin, Form::Number(0), &span));
                continue;
            }
            step.actions.push(Action::set(&origin, number(step.source), &span));
            let is_onward = Term::variable(&origin, &span).combined(Binary::NotEqual, number(step.target).at(&span));
            let leaving = self.network.vertices[step.source].leaving.iter();
            let disabled = leaving.map(|&edge| self.network.edges[edge].guard.clone().map(Term::negated));
            match disabled.collect::<Option<Vec<Term>>>().map(Term::all) {
                None => step.conditions.push(is_onward),
                Some(Some(is_stuck)) => step.conditions.push(Form::Any(vec![is_onward, is_stuck]).at(&span)),
                Some(None) => {}
            }
        }
    }

    fn add_starts(&mut self, mut first_actions: Vec<Action>) {
        let starts = self.network.starts();
        let mut turn = None;
        for &start in &starts[1..] {
            turn = Some(self.add_handover(start, turn));
        }
        let first_step = match starts[0] {
            Start::Edge(edge) => edge,
            Start::Vertex(vertex) => {
                let outside = self.add_outside(starts[0]);
                self.steps.push(self.arrival(outside, vertex));
                self.steps.len() - 1
            }
        };
        for (position, &start) in starts.iter().enumerate() {
            let Start::Edge(edge) = start else { continue };
            let only_once = if position == 0 { std::mem::take(&mut first_actions) } else { Vec::new() };
            self.open_start_edge(edge, position == 0, only_once);
        }
        self.steps[first_step].actions.splice(..0, first_actions);
        self.machine.template.initial = self.steps[first_step].source;
    }

    /// A location that is no vertex, for walks to start from.
    fn add_outside(&mut self, start: Start) -> usize {
        let element = self.network.element(start);
        self.add_location(element.model, "Start", element.drawn.span.clone())
    }

    /// Lets a walk move on to `start` from any vertex, unless it has been in that model, and once the flag `turn` says
    /// that it has been in the one before. Gives this model's flag.
    fn add_handover(&mut self, start: Start, turn: Option<String>) -> String {
        let model = self.network.element(start).model;
        let (name, span) = (self.network.models[model].name.clone(), self.network.models[model].span.clone());
        let entered = self.add_variable(&format!("{name}_entered"), Type::Bool, 0, &span);
        let is_inside = |location: usize| self.network.vertices[location].element.model == model;
        for source in (0..self.network.vertices.len()).filter(|&vertex| !is_inside(vertex)) {
            let mut step = match start {
                Start::Vertex(vertex) => self.arrival(source, vertex),
                Start::Edge(edge) => {
                    let target = self.steps[edge].source;
                    Step { source, target, conditions: Vec::new(), actions: Vec::new(), edge: None, visits: false }
                }
            };
            step.conditions.extend(turn.iter().map(|turn| Term::variable(turn, &span)));
            step.conditions.push(Term::variable(&entered, &span).negated());
            self.steps.push(step);
        }
        for step in self.steps.iter_mut().filter(|step| is_inside(step.target) && !is_inside(step.source)) {
            step.actions.push(Action::set(&entered, Form::Bool(true), &span));
        }
        entered
    }

    /// A start edge is walked without its guard. If it leaves a vertex, it is an ordinary edge too and must stay one
    /// item: the walk then starts at that vertex, with a flag that allows nothing else.
    fn open_start_edge(&mut self, edge: usize, is_first: bool, only_once: Vec<Action>) {
        let source = self.steps[edge].source;
        let is_handover = |step: &&mut Step| !step.visits && step.target == source;
        if self.network.edges[edge].source.is_none() {
            let outside = self.add_outside(Start::Edge(edge));
            self.steps.iter_mut().filter(is_handover).for_each(|step| step.target = outside);
            let step = &mut self.steps[edge];
            step.source = outside;
            step.conditions.clear();
            step.actions.splice(..0, only_once);
            return;
        }
        let span = self.network.edges[edge].element.drawn.span.clone();
        let flag = self.add_variable("starting", Type::Bool, i64::from(is_first), &span);
        let starting = Term::variable(&flag, &span);
        self.start_sources.insert(source);
        for step in self.steps.iter_mut().filter(is_handover) {
            step.actions.push(Action::set(&flag, Form::Bool(true), &span));
        }
        for step in self.steps.iter_mut().filter(|step| step.source == source && step.edge != Some(edge)) {
            step.conditions.insert(0, starting.clone().negated());
        }
        let step = &mut self.steps[edge];
        let guard = Term::all(std::mem::take(&mut step.conditions));
        step.conditions.extend(guard.map(|guard| Form::Any(vec![starting.clone(), guard]).at(&span)));
        let first_time = (!only_once.is_empty()).then(|| Action::If(starting, only_once, Vec::new()));
        step.actions.splice(..0, first_time.into_iter().chain([Action::set(&flag, Form::Bool(false), &span)]));
    }

    fn finish(mut self) -> Machine {
        for (position, vertex) in self.network.vertices.iter().enumerate() {
            if !self.start_sources.contains(&position) {
                self.machine.template.locations[position].tags = vertex.element.drawn.requirements.clone();
            }
        }
        let mut edge_names = Unique::new('#');
        for step in std::mem::take(&mut self.steps) {
            let passage = self.passage(&step);
            let name = |position: usize| passage.get(position).map_or("", |element| &element.name);
            let edge = self.edge_syntax(step, &mut edge_names);
            self.machine.add_labelled(edge, name(0), name(1));
            self.machine.passages.push(passage);
        }
        self.machine
    }

    fn passage(&self, step: &Step) -> Passage {
        let edge = step.edge.map(|edge| &self.network.edges[edge].element);
        let vertex = step.visits.then(|| &self.network.vertices[step.target].element);
        let named = edge.into_iter().chain(vertex).filter(|element| !element.drawn.name.is_empty());
        let original = |Element { model, drawn, .. }: &Element| passage::Element {
            model: self.network.models[*model].name.clone(),
            name: drawn.name.clone(),
            id: drawn.id.clone(),
        };
        named.map(original).collect()
    }

    fn edge_syntax(&self, step: Step, names: &mut Unique) -> EdgeSyntax {
        let [from, to] = [step.source, step.target].map(|location| &self.machine.template.locations[location].name);
        let element = step.edge.map(|edge| &self.network.edges[edge].element);
        let wished = match element {
            Some(element) if !element.drawn.name.is_empty() => self.qualified(element.model, &element.drawn.name),
            Some(_) => format!("{}->{}", from.text, to.text),
            None => format!("{}=>{}", from.text, to.text),
        };
        let span = element.map_or(&to.span, |element| &element.drawn.span).clone();
        let mut tags = element.map(|element| element.drawn.requirements.clone()).unwrap_or_default();
        if step.visits && self.start_sources.contains(&step.target) {
            tags.extend(self.network.vertices[step.target].element.drawn.requirements.iter().cloned());
        }
        EdgeSyntax {
            name: Some(Name { text: names.take(&wished), span: span.clone() }),
            guard: Term::all(step.conditions).map(|guard| guard.syntax()),
            update: step.actions.iter().map(Action::syntax).collect(),
            tags,
            hidden: element.is_none(),
            ..EdgeSyntax::plain(step.source, step.target, span)
        }
    }
}
