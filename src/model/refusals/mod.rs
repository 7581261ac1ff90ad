//! The condition that no edge takes an input. It is the guard of an `else` edge, and what `check` asks about to find
//! the inputs that a model leaves unspecified.
//!
//! The condition is ordinary checked code, so no engine knows of `else`. `enabling` says when one edge can be taken,
//! with `quantifier` for its selected values and `arrival` for the invariants after it. `logic` negates the result.

mod arrival;
mod enabling;
pub(super) mod logic;
pub mod probes;
mod quantifier;
#[cfg(test)]
mod twin;

use self::enabling::Enabling;
use super::builder::refuse_misplaced_clocks;
use super::{EdgeId, LocationId, Model, Urgency};
use crate::base::Map;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::code::Expr;

/// Gives each `else` edge its guard: that none of its rivals can be taken.
pub(super) fn compile(model: &mut Model) -> Result<()> {
    if !model.edges.iter().any(|edge| edge.is_else) {
        return Ok(());
    }
    let mut rivals: Map<_, Vec<EdgeId>> = Map::default();
    for (id, edge) in model.edges.iter_enumerated().filter(|(_, edge)| !edge.is_else) {
        rivals.entry((edge.source, edge.input)).or_default().push(id);
    }

    let mut checker = std::mem::take(&mut model.checker);
    let mut enabling = Enabling::new(model, &mut checker, Budget::unlimited());
    let mut guards = Vec::new();
    for (id, edge) in model.edges.iter_enumerated().filter(|(_, edge)| edge.is_else) {
        // A committed location elsewhere holds back an `else` edge just as it does the rivals, unless the edge has a
        // partner that may leave it.
        let is_uncommitted = match (&edge.sync, model.locations[edge.source].urgency) {
            (None, _) | (_, Urgency::Committed) => Expr::constant(1, &edge.span),
            _ => enabling.is_uncommitted(&edge.span),
        };
        let rivals = rivals.get(&(edge.source, edge.input)).map_or(&[][..], Vec::as_slice);
        let guard = enabling.none_of(rivals, edge, &is_uncommitted).map_err(|error| {
            error.help(format!("`{}` ({}) is an `else` edge; give it a guard of its own instead", edge.name, edge.span))
        })?;
        guards.push((id, guard));
    }
    model.checker = checker;

    for (id, guard) in guards {
        model.edges[id].guard = guard;
        refuse_misplaced_clocks(&model.edges[id]).map_err(|error| {
            error.help("the guard of an `else` edge has the clocks of the other edges that take its input")
        })?;
    }
    Ok(())
}

/// The condition that no edge which leaves `location` can be taken, whatever locations are committed.
pub(super) fn none_can_leave(model: &mut Model, location: LocationId) -> Result<Expr> {
    with_enabling(model, |model, enabling| {
        let leaving = &model.locations[location].leaving;
        let first = &model.edges[leaving[0]];
        let condition = enabling.none_of(leaving, first, &Expr::constant(1, &first.span))?;
        Ok(enabling.unobserved(condition, &first.span))
    })
}

/// The condition that, after the update of `first`, the `premise` holds and a step can take one of `edges`. That update
/// must set no clock.
pub(super) fn can_follow(model: &mut Model, first: EdgeId, premise: &Expr, edges: &[EdgeId]) -> Result<Expr> {
    with_enabling(model, |model, enabling| {
        let (first, span) = (&model.edges[first], &model.edges[first].span.start());
        let (is_uncommitted, mut ways) = (enabling.is_uncommitted(span), Vec::new());
        for edge in edges.iter().map(|&edge| &model.edges[edge]) {
            let is_there = logic::is_at(model, edge.source, span);
            ways.push(logic::all(vec![is_there, enabling.is_enabled(edge, &is_uncommitted)?], span));
        }
        let condition = logic::all(vec![premise.clone(), logic::any(ways, span)], span);
        let cells = &enabling.checker.program.cells;
        let mut written = Accesses::of(first.update.iter().map(Node::Stmt), cells).writes;
        written.retain(|&cell| cells[cell].is_in_state());
        let condition = arrival::after_trial(condition, first.update.clone(), &written, enabling.checker)?;
        Ok(enabling.unobserved(condition, span))
    })
}

/// The model that `ask` gets has no checker, since that is the `Enabling`'s.
fn with_enabling<T>(model: &mut Model, ask: impl FnOnce(&Model, &mut Enabling) -> T) -> T {
    let mut checker = std::mem::take(&mut model.checker);
    let answer = ask(model, &mut Enabling::new(model, &mut checker, Budget::unlimited()));
    model.checker = checker;
    answer
}

impl Model {
    /// The edges that an `else` edge gives way to: the others that leave its source on its input.
    pub fn rivals(&self, edge: EdgeId) -> impl Iterator<Item = EdgeId> {
        let leaving = self.locations[self.edges[edge].source].leaving.iter().copied();
        let input = self.observed_input(edge);
        leaving.filter(move |&other| !self.edges[other].is_else && self.observed_input(other) == input)
    }
}
