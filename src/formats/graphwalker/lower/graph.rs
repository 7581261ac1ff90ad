//! A location for each vertex, and a step for each edge and each jump between shared states.

use super::Lowering;
use crate::base::Set;
use crate::formats::graphwalker::code::{Action, Form, Term};
use crate::formats::graphwalker::network::{Element, Network};
use crate::formats::graphwalker::step::StepKind;
use crate::model::lang::operators::Binary;

/// The value of `jumped_from` after an edge. After a jump, it is the position of the vertex that was left, plus 1.
pub(super) const NO_JUMP: i64 = 0;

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
