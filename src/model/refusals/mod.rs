//! The condition that no edge takes an input. It is the guard of an `else` edge, and what `check` asks about to find
//! the inputs that a model leaves unspecified.
//!
//! The condition is ordinary checked code, so no engine knows of `else`. `enabling` says when one edge can be taken,
//! with `quantifier` for its selected values and `arrival` for the invariants after it. `logic` negates the result.

mod arrival;
mod enabling;
mod logic;
pub mod probes;
mod quantifier;
#[cfg(test)]
mod twin;

use self::enabling::Enabling;
use super::builder::refuse_misplaced_clocks;
use super::{EdgeId, Model, Urgency};
use crate::base::Map;
use crate::base::budget::Budget;
use crate::base::error::Result;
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

impl Model {
    /// The edges that an `else` edge gives way to: the others that leave its source on its input.
    pub fn rivals(&self, edge: EdgeId) -> impl Iterator<Item = EdgeId> {
        let leaving = self.locations[self.edges[edge].source].leaving.iter().copied();
        let input = self.observed_input(edge);
        leaving.filter(move |&other| !self.edges[other].is_else && self.observed_input(other) == input)
    }
}
