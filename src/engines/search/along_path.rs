//! The product of a model with a path whose clock guards are left open.

use super::sequential::{Outcome, Search};
use crate::base::OrderedMap;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::semantics::precision::Precision;
use crate::semantics::step::Choice;
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};

/// Where the edges and values of `path` can end, each with a copy of `path` whose clock guards lead there.
pub fn runs_along(zone_graph: &mut ZoneGraph, path: &[Choice]) -> Result<OrderedMap<ZoneState, Vec<Choice>>> {
    let (mut product, mut runs) = (AlongPath { zone_graph, path }, OrderedMap::default());
    let mut search = Search::new(product.initial()?, &Budget::unlimited(), u64::MAX);
    while let Outcome::Found(node) = search.find(&mut product, |_, &(_, taken)| taken == path.len())? {
        runs.insert(search.state(node).0.clone(), search.path_to(node));
    }
    Ok(runs)
}

struct AlongPath<'p, 'a> {
    zone_graph: &'p mut ZoneGraph<'a>,
    path: &'p [Choice],
}

impl TransitionSystem for AlongPath<'_, '_> {
    /// A state of the model, and the number of the path's steps that have been taken.
    type State = (ZoneState, usize);
    type Label = Choice;

    fn initial(&mut self) -> Result<Self::State> {
        Ok((self.zone_graph.initial()?, 0))
    }

    fn successors(&mut self, from: &Self::State, _: &Budget, into: &mut Transitions<Self>) -> Result<Precision, Abort> {
        let (at, Some(choice)) = (&from.0, self.path.get(from.1)) else { return Ok(Precision::Exact) };
        for step in self.zone_graph.ask(&at.state, &at.zone, |stepper, source| stepper.variants(source, choice))? {
            into.extend(self.zone_graph.after(at, &step)?.map(|target| (step.choice, (target, from.1 + 1))));
        }
        Ok(self.zone_graph.stepper.semantics.precision)
    }

    fn bytes((state, _): &Self::State) -> usize {
        ZoneGraph::bytes(state)
    }
}
