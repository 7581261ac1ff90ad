//! Finds the times at which a path covers items of timed criteria, by a search of the product of the two.
//!
//! The parallel search records no demands, and walks and the solver know nothing of them. So all three give only edges
//! and values, and leave the rest to this.

use super::sequential::Search;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{OrderedMap, Set};
use crate::criteria::Observer;
use crate::criteria::follower::Items;
use crate::criteria::product::{Aims, Observed, Position};
use crate::criteria::replay::Path;
use crate::criteria::tokens::{ItemId, TokenSet};
use crate::semantics::Semantics;
use crate::semantics::precision::Precision;
use crate::semantics::step::{self, Choice};
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};
use crate::semantics::zone_graph::ZoneState;

/// For each of `items` that some timing of `path` covers, the beginning of `path` with the demands that make it do so.
/// The last step may also be a wait or, if `may_go_on`, any one step after the path's end.
pub fn timed_witnesses(
    semantics: &Semantics,
    observer: &Observer,
    (path, may_go_on): (&[Choice], bool),
    items: Set<ItemId>,
    budget: &Budget,
) -> Result<OrderedMap<ItemId, Path>> {
    let (mut open, mut witnesses) = (items.clone(), OrderedMap::default());
    if open.is_empty() {
        return Ok(witnesses);
    }
    let product = Observed { aims: Some(Aims::new(observer, items)), ..Observed::model(semantics, observer) };
    let mut along = AlongPath { product, path, may_go_on };
    let mut search: Search<AlongPath, Choice> = Search::new(along.initial()?, budget, u64::MAX);
    while let Some(node) = search.next_node().filter(|_| !open.is_empty()) {
        for ((choice, covered), target) in search.expand(&mut along, node)? {
            for item in covered.into_iter().filter(|item| open.remove(item)) {
                witnesses.insert(item, [search.path_to(node), vec![choice.clone()]].concat());
            }
            if target.1 <= path.len() && !step::is_wait(&semantics.model, &choice) {
                along.each_alone(target).for_each(|alone| _ = search.reach(node, choice.clone(), alone));
            }
        }
    }
    Ok(witnesses)
}

struct AlongPath<'p, 'a> {
    product: Observed<'a>,
    path: &'p [Choice],
    may_go_on: bool,
}

/// A position, and the number of the path's steps that have been taken.
type Point = (Position<ZoneState>, usize);

impl AlongPath<'_, '_> {
    /// One point for each useful token. Sets of tokens could be exponentially many.
    fn each_alone(&self, (position, taken): Point) -> impl Iterator<Item = Point> {
        let Position { state, tokens } = self.product.pruned(position);
        let alone =
            move |token| (self.product.pruned(Position { state: state.clone(), tokens: TokenSet::of(token) }), taken);
        Vec::from_iter(tokens.iter()).into_iter().map(alone)
    }
}

impl TransitionSystem for AlongPath<'_, '_> {
    type State = Point;
    type Label = (Choice, Items);

    fn initial(&mut self) -> Result<Point> {
        Ok((self.product.initial()?, 0))
    }

    fn successors(
        &mut self,
        (from, taken): &Point,
        _: &Budget,
        into: &mut Transitions<Self>,
    ) -> Result<Precision, Abort> {
        let (system, at) = (&mut self.product.system, &from.state);
        let mut steps = Vec::new();
        if let Some(choice) = self.path.get(*taken) {
            for step in system.ask(&at.state, &at.zone, |stepper, source| stepper.variants(source, choice))? {
                steps.extend(system.after(at, &step)?.map(|target| (step, target)));
            }
        } else if self.may_go_on {
            steps = system.steps(at)?;
        }

        let mut transitions = Vec::new();
        steps.into_iter().try_for_each(|step| self.product.add_transitions(from, step, &mut transitions))?;
        self.product.add_waits(from, &mut transitions)?;
        into.extend(transitions.into_iter().map(|((step, items), target)| ((step.choice, items), (target, taken + 1))));
        Ok(self.product.system.stepper.semantics.precision)
    }

    fn bytes((position, _): &Point) -> usize {
        Observed::bytes(position)
    }
}
