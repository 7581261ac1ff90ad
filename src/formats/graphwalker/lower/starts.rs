//! How a walk begins, and how it moves on to a later model that has a start of its own.

use super::Lowering;
use super::graph::NO_JUMP;
use crate::formats::graphwalker::code::{Action, Form, Term};
use crate::formats::graphwalker::network::Start;
use crate::formats::graphwalker::step::{Step, StepKind};

const LATER_STARTS_NOTE: &str = "several models have a start element, so a test may move to a later one from any \
    vertex, as GraphWalker does when the earlier models are done. `generate` plans such a move only for items that no \
    other walk reaches. Remove the start element of a model that only shared states should lead to";

/// When a walk comes to a start edge.
enum StartOrder {
    /// At the very start. The rest of the models' actions runs before the edge.
    First(Vec<Action>),
    /// After another model.
    Later,
}

impl Lowering {
    /// Adds the steps that begin a walk or a later model. `origin` is the variable that tells where a jump came from.
    pub(super) fn add_starts(&mut self, first_actions: Vec<Action>, origin: Option<&str>) {
        let starts = self.network.starts();
        let (&first, later) = starts.split_first().expect("the start of all walks is among them");

        let mut entered = Vec::new();
        for &start in later {
            entered.push(self.add_later_start(start, &entered, origin));
        }
        if !later.is_empty() {
            self.network.notes.push(LATER_STARTS_NOTE.to_owned());
        }

        self.template.initial = match first {
            Start::Edge(edge) => {
                self.open_start_edge(edge, StartOrder::First(first_actions));
                self.steps[edge].source
            }
            Start::Vertex(vertex) => {
                let outside = self.add_outside(first);
                let mut step = self.arrival(outside, vertex, StepKind::Visit);
                step.run_first(first_actions);
                self.steps.push(step);
                outside
            }
        };
        for &start in later {
            if let Start::Edge(edge) = start {
                self.open_start_edge(edge, StartOrder::Later);
            }
        }
    }

    /// Adds a hidden location for walks to start from.
    fn add_outside(&mut self, start: Start) -> usize {
        let element = self.network.element(start);
        let outside = self.add_location(element.model, "Start", element.drawn.span.clone());
        self.template.locations[outside].hidden = true;
        outside
    }

    /// Lets a walk move on to `start` from any vertex, if it has not been in that model, and the flags `earlier` say
    /// that it has been in all models before it. Gives this model's flag.
    fn add_later_start(&mut self, start: Start, earlier: &[String], origin: Option<&str>) -> String {
        let model = self.network.element(start).model;
        let span = self.network.element(start).drawn.span.clone();
        let entered =
            self.add_variable(&format!("{}_entered", self.network.models[model].name), Form::Bool(false), &span);
        let is_inside = |location: usize| self.network.vertices[location].element.model == model;

        for source in (0..self.network.vertices.len()).filter(|&vertex| !is_inside(vertex)) {
            let mut step = match start {
                Start::Vertex(vertex) => self.arrival(source, vertex, StepKind::Visit),
                Start::Edge(edge) => Step::new(source, self.steps[edge].source, StepKind::Approach),
            };
            step.actions.extend(origin.map(|origin| Action::set(origin, Form::Number(NO_JUMP), &span)));
            step.conditions.extend(earlier.iter().map(|flag| Term::variable(flag, &span)));
            step.conditions.push(Term::variable(&entered, &span).negated());
            step.later_start = Some(entered.clone());
            self.steps.push(step);
        }
        for step in self.steps.iter_mut().filter(|step| is_inside(step.target) && !is_inside(step.source)) {
            step.actions.push(Action::set(&entered, Form::Bool(true), &span));
        }
        entered
    }

    /// Lets a walk take a start edge without evaluating its guard.
    fn open_start_edge(&mut self, edge: usize, order: StartOrder) {
        match self.network.edges[edge].source {
            Some(source) => self.start_from_vertex(edge, source, order),
            None => self.start_from_outside(edge, order),
        }
    }

    fn start_from_outside(&mut self, edge: usize, order: StartOrder) {
        let outside = self.add_outside(Start::Edge(edge));
        for step in self.approaches_to(edge) {
            step.target = outside;
        }

        let step = &mut self.steps[edge];
        step.source = outside;
        step.conditions.clear();
        if let StartOrder::First(actions) = order {
            step.run_first(actions);
        }
    }

    /// For a start edge that is also an ordinary edge, and must stay one item. The walk starts at its source, with a
    /// flag that disables every other step.
    fn start_from_vertex(&mut self, edge: usize, source: usize, order: StartOrder) {
        let span = self.network.edges[edge].element.drawn.span.clone();
        let flag = self.add_variable("starting", Form::Bool(matches!(order, StartOrder::First(_))), &span);
        let is_starting = Term::variable(&flag, &span);
        self.start_sources.insert(source);

        for step in self.approaches_to(edge) {
            step.actions.push(Action::set(&flag, Form::Bool(true), &span));
        }
        for step in self.steps.iter_mut().filter(|step| step.source == source && step.edge() != Some(edge)) {
            step.conditions.insert(0, is_starting.clone().negated());
        }

        let step = &mut self.steps[edge];
        if let Some(guard) = Term::all(std::mem::take(&mut step.conditions)) {
            step.conditions.push(Form::Any(vec![is_starting.clone(), guard]).at(&span));
        }
        step.run_first([Action::set(&flag, Form::Bool(false), &span)]);
        if let StartOrder::First(actions) = order
            && !actions.is_empty()
        {
            step.run_first([Action::If { condition: is_starting, then: actions, otherwise: Vec::new() }]);
        }
    }

    fn approaches_to(&mut self, edge: usize) -> impl Iterator<Item = &mut Step> {
        let source = self.steps[edge].source;
        self.steps.iter_mut().filter(move |step| step.kind == StepKind::Approach && step.target == source)
    }
}
