//! Checks the machine, and has `passes::abstraction` prove which of its edges are dead.

use super::{Lowering, causes};
use crate::base::Set;
use crate::base::error::Result;
use crate::formats::graphwalker::external::{self, OverApproximation};
use crate::formats::graphwalker::kind::Kind;
use crate::formats::graphwalker::step::Step;
use crate::formats::provenance::Provenance;
use crate::model::lang::program::Cell;
use crate::model::lang::types::Type;
use crate::model::passes::abstraction::{Abstraction, Tracking};
use crate::model::{EdgeId, Model};

impl Lowering {
    pub fn into_model(mut self) -> Result<(Model, Provenance)> {
        let lacking = self.steps_that_lack_values();
        let surely_dead = if lacking.is_empty() { None } else { Some(self.dead_whatever_test_code_sets()?) };
        let (model, mut provenance) = self.machine()?.into_model()?;

        let mut abstraction = explore(&model, &Set::default());
        // Each later start doubles the states. Ignoring which models a walk has been in only adds walks.
        let entered: Set<&str> = self.steps.iter().filter_map(|step| step.later_start.as_deref()).collect();
        let ignores_entered = abstraction.is_none() && !entered.is_empty();
        if ignores_entered {
            abstraction = explore(&model, &entered);
        }
        causes::explain(&self, &model, abstraction.as_ref(), &mut provenance)?;

        // Any other model is small enough for the search, which proves the same and more.
        let is_too_large = ignores_entered || model.cells().iter().any(|cell| cell.ty == Type::INT);
        let dead = abstraction.filter(|_| is_too_large).map(|abstraction| abstraction.dead_edges);
        provenance.dead_edges = surely_dead.or(dead).unwrap_or_default();

        let first_live = lacking.into_iter().find(|(edge, _)| !provenance.dead_edges.contains(edge));
        provenance.under_approximation = first_live.map(|(edge, variable)| {
            format!(
                "at `{}`, test code could set `{variable}` to a value that is not tried: a fraction, a greater \
                 number, or a kind of value that no script expects",
                model.edges[edge].name
            )
        });
        Ok((model, provenance))
    }

    /// The steps that select among too few values of an external variable, each with that variable's name.
    fn steps_that_lack_values(&self) -> Vec<(EdgeId, String)> {
        let identifiers = &self.network.identifiers;
        let with_variable = |(position, step): (usize, &Step)| {
            let variable = external::with_missing_values(step, &self.external, identifiers)?;
            Some((position.into(), identifiers.spelling(variable).unwrap_or(variable).to_owned()))
        };
        self.steps.iter().enumerate().filter_map(with_variable).collect()
    }

    /// The dead edges of a copy of the model in which each condition on an external variable may go either way.
    fn dead_whatever_test_code_sets(&mut self) -> Result<Set<EdgeId>> {
        let either = self.network.identifiers.added("either", &self.network.models[0].span);
        self.types.add(&either, Kind::Bool);
        let copy = OverApproximation::steps(&self.steps, &self.external, &either);

        // The copy's steps stand in for the real ones while its machine is built.
        let steps = std::mem::replace(&mut self.steps, copy);
        let (initial, external) = (self.initial.clone(), std::mem::take(&mut self.external));
        let (model, _) = self.machine()?.into_model()?;
        (self.steps, self.initial, self.external) = (steps, initial, external);
        Ok(explore(&model, &Set::from_iter([&*either])).map(|abstraction| abstraction.dead_edges).unwrap_or_default())
    }
}

/// `counters` has given a range to each integer that can have one, so only the others need merging.
fn explore<'a>(model: &'a Model, ignored: &Set<&str>) -> Option<Abstraction<'a>> {
    Abstraction::explore(model, |cell: &Cell| match &cell.ty {
        _ if ignored.contains(cell.name.as_str()) => Tracking::Ignored,
        ty if *ty == Type::INT => Tracking::Merged,
        _ => Tracking::Exact,
    })
}
