//! Makes the locations and steps: a location for each vertex, and a step for each edge, for each jump between shared
//! states, and for each way to begin a walk or to move on to a later model that has a start of its own.

use super::Lowering;
use crate::base::Set;
use crate::formats::graphwalker::code::{Action, Form, Term};
use crate::formats::graphwalker::network::{Element, Network, Start};
use crate::formats::graphwalker::step::{Step, StepKind};
use crate::model::lang::operators::Binary;

/// The value of `jumped_from` after an edge. After a jump, it is the position of the vertex that was left, plus 1.
const NO_JUMP: i64 = 0;

fn jump_number(vertex: usize) -> Form {
    Form::Number(vertex as i64 + 1)
}

impl Lowering {
    pub(super) fn add_graph(&mut self) {
        for position in 0..self.network.vertices.len() {
            let Element { model, drawn, .. } = &self.network.vertices[position].element;
            let name = [drawn.name.as_str(), &drawn.id].into_iter().find(|name| !name.is_empty());
            let name = name.unwrap_or("unnamed").to_owned();
            self.add_location(*model, &name, drawn.span.clone());
        }

        for (position, edge) in self.network.edges.iter().enumerate() {
            let mut step = self.arrival(edge.source.unwrap_or(edge.target), edge.target, StepKind::Walk(position));
            step.run_first(edge.element.actions.clone());
            match edge.source {
                Some(_) => step.conditions.extend(edge.guard.clone()),
                // An edge that leaves no vertex counts, but only a start can walk it.
                None => step.conditions.push(Form::Bool(false).at(&edge.element.drawn.span)),
            }
            self.steps.push(step);
        }

        for &(from, to) in &self.network.jumps {
            let mut step = self.arrival(from, to, StepKind::Visit);
            // GraphWalker jumps to an unnamed vertex only if it can go on from there.
            let drawn = &self.network.vertices[to].element.drawn;
            match drawn.name.is_empty().then(|| dead_end(&self.network, to)) {
                Some(DeadEnd::Always) => step.conditions.push(Form::Bool(false).at(&drawn.span)),
                Some(DeadEnd::When(is_dead_end)) => step.conditions.push(is_dead_end.negated()),
                Some(DeadEnd::Never) | None => {}
            }
            self.steps.push(step);
        }
    }

    /// GraphWalker jumps straight back only from a vertex with no enabled edge. Unless the vertices have actions, going
    /// there and back changes nothing, and the rule is not worth the states that it costs. Gives the variable that
    /// tells where a jump came from, if there is one.
    pub(super) fn forbid_jumps_back(&mut self) -> Option<String> {
        let is_watched = shares_state_with_actions(&self.network);
        if !self.network.jumps.iter().any(|&(from, _)| is_watched[from]) {
            return None;
        }
        let span = self.network.models[0].span.clone();
        let origin = self.add_variable("jumped_from", Form::Number(NO_JUMP), &span);

        for step in self.steps.iter_mut().filter(|step| is_watched[step.source]) {
            let span = self.network.vertices[step.target].element.drawn.span.clone();
            if step.edge().is_some() {
                step.actions.push(Action::set(&origin, Form::Number(NO_JUMP), &span));
                continue;
            }
            step.actions.push(Action::set(&origin, jump_number(step.source), &span));

            let is_onward =
                Term::variable(&origin, &span).combined(Binary::NotEqual, jump_number(step.target).at(&span));
            match dead_end(&self.network, step.source) {
                DeadEnd::Never => step.conditions.push(is_onward),
                DeadEnd::When(is_dead_end) => step.conditions.push(Form::Any(vec![is_onward, is_dead_end]).at(&span)),
                DeadEnd::Always => {}
            }
        }
        Some(origin)
    }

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

/// For each vertex, whether it has a shared state in which some vertex has actions.
fn shares_state_with_actions(network: &Network) -> Vec<bool> {
    let acting = network.vertices.iter().filter(|vertex| !vertex.element.actions.is_empty());
    let states: Set<&String> = acting.filter_map(|vertex| vertex.shared_state.as_ref()).collect();
    network.vertices.iter().map(|vertex| vertex.shared_state.as_ref().is_some_and(|own| states.contains(own))).collect()
}

/// When a vertex has no enabled edge.
enum DeadEnd {
    Never,
    When(Term),
    Always,
}

fn dead_end(network: &Network, vertex: usize) -> DeadEnd {
    let mut disabled = Vec::new();
    for &edge in &network.vertices[vertex].leaving {
        let Some(guard) = &network.edges[edge].guard else { return DeadEnd::Never };
        disabled.push(guard.clone().negated());
    }
    Term::all(disabled).map_or(DeadEnd::Always, DeadEnd::When)
}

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
