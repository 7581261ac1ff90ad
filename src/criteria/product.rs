//! The product of a model with an observer, as a transition system. Suites are chosen and replayed in it.

use std::collections::BTreeSet;

use super::Observer;
use super::follower::{Advanced, Follower, Items};
use super::timed::moves::{Move, Passage};
use super::tokens::{ItemId, LiveId, TokenSet};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{OrderedSet, Set};
use crate::semantics::Semantics;
use crate::semantics::clocks::{Demand, alternatives};
use crate::semantics::layout::State;
use crate::semantics::precision::Precision;
use crate::semantics::step::Step;
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};

/// A state of the model, with the observer's tokens there.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Position<S = State> {
    pub state: S,
    pub tokens: TokenSet,
}

/// The product of a model with an observer. What a step covers in it does not depend on the path before.
pub struct Observed<'a> {
    pub system: ZoneGraph<'a>,
    pub follower: Follower<'a>,
    /// If present, no step is taken at a special time for the sake of anything else.
    pub aims: Option<Aims>,
}

/// Some items, and the tokens that may lead to them.
pub struct Aims {
    items: Set<ItemId>,
    /// For each block, the tokens. Blocks past the end count as a whole.
    useful: Vec<u64>,
}

impl Aims {
    pub fn new(observer: &Observer, items: Set<ItemId>) -> Self {
        let mut useful = observer.useful_tokens(|item| !items.contains(&item));
        useful.set_uninitialized(true);
        Aims { items, useful: useful.into_vec() }
    }

    pub fn useful_part(&self, tokens: &TokenSet) -> TokenSet {
        let mut part = TokenSet::default();
        for &(block, bits) in tokens.blocks() {
            part.add(block, self.useful.get(block as usize).map_or(bits, |useful| bits & useful));
        }
        part
    }

    fn are_served_by(&self, made: &Move) -> bool {
        made.item.is_some_and(|item| self.items.contains(&item))
            || made.token.is_some_and(|token| self.useful_part(&TokenSet::of(token)).contains(token))
    }
}

impl<'a> Observed<'a> {
    pub fn model(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        Observed {
            system: ZoneGraph::reachability(semantics),
            follower: Follower::new(observer, semantics),
            aims: None,
        }
    }

    /// Moves the observer along a `step` of the model that ends in `target`.
    pub fn advance(
        &mut self,
        from: &Position<ZoneState>,
        step: &Step,
        target: ZoneState,
    ) -> Result<(Items, Position<ZoneState>)> {
        let Advanced { tokens, items } = self.follower.advance(&from.tokens, &from.state.state, step)?;
        Ok((items, Position { state: target, tokens }))
    }

    /// `position` without the tokens and clocks that serve no aim. They would only multiply the positions.
    pub fn pruned(&self, Position { mut state, tokens }: Position<ZoneState>) -> Position<ZoneState> {
        let tokens = self.aims.as_ref().map_or(tokens.clone(), |aims| aims.useful_part(&tokens));
        self.follower.observer.free_unread_clocks(&mut state.zone, &tokens);
        Position { state, tokens }
    }

    /// Adds the transitions of `step`, which leads to `target`: one as it is, and one for each demand of a token.
    pub fn add_transitions(
        &mut self,
        from: &Position<ZoneState>,
        (step, target): (Step, ZoneState),
        into: &mut Transitions<Self>,
    ) -> Result<()> {
        if self.follower.timed.is_none() {
            let (items, target) = self.advance(from, &step, target)?;
            into.push(((step, items), target));
            return Ok(());
        }
        let mut demands = self.demands(from, &step)?.into_iter();
        demands.try_for_each(|demand| self.add_if_allowed(from, step.clone().demanding(demand), into))
    }

    /// Adds a wait for each item that time alone can bring about.
    pub fn add_waits(&mut self, from: &Position<ZoneState>, into: &mut Transitions<Self>) -> Result<()> {
        let (state, model) = (&from.state.state, &*self.system.stepper.semantics.model);
        let waits = from.tokens.contains(LiveId::START) && self.follower.observer.has_momentary_rules();
        let Some(timed) = self.follower.timed.as_mut().filter(|_| waits) else { return Ok(()) };
        for (item, guard) in timed.moments(state)? {
            if self.aims.as_ref().is_none_or(|aims| aims.items.contains(&item)) {
                self.add_if_allowed(from, Step::wait(model, state, guard), into)?;
            }
        }
        Ok(())
    }

    fn add_if_allowed(&mut self, from: &Position<ZoneState>, step: Step, into: &mut Transitions<Self>) -> Result<()> {
        if let Some(target) = self.system.after(&from.state, &step)? {
            let (items, target) = self.advance(from, &step, target)?;
            into.push(((step, items), target));
        }
        Ok(())
    }

    /// Demands for no guard, and for that of each move. To each are added the guards of all moves that are then sure to
    /// be made, which costs nothing. It comes with the resets of each of those moves, and with all of their resets.
    fn demands(&mut self, from: &Position<ZoneState>, step: &Step) -> Result<OrderedSet<Demand>> {
        let ZoneState { state, zone } = &from.state;
        let mut moves = self.follower.moves(&from.tokens, Passage::of(state, step))?;
        moves.retain(|made| self.aims.as_ref().is_none_or(|aims| aims.are_served_by(made)));
        let own = moves.into_iter().map(|made| made.demand);
        let wanted: OrderedSet<Demand> = [Demand::default()].into_iter().chain(own).collect();

        let (context, mut demands) = (self.system.known_context(state)?, OrderedSet::default());
        let Some(guarded) = context.values(zone).meeting(&step.timing.guard) else { return Ok(demands) };
        for demand in &wanted {
            let Some(values) = guarded.meeting(&demand.guard) else { continue };
            let sure = Vec::from_iter(wanted.iter().filter(|other| other.guard.iter().all(|own| values.implies(own))));
            let all_guards = Vec::from_iter(sure.iter().flat_map(|other| &other.guard).copied());
            let Some(guard) = alternatives::joined(&all_guards, &[]) else { continue };
            let all_resets = BTreeSet::from_iter(sure.iter().flat_map(|other| &other.resets).copied());
            let resets = sure.iter().map(|other| other.resets.clone()).chain([all_resets.into_iter().collect()]);
            demands.extend(resets.map(|resets| Demand { guard: guard.clone(), resets }));
        }
        Ok(demands)
    }
}

impl TransitionSystem for Observed<'_> {
    type State = Position<ZoneState>;
    type Label = (Step, Items);

    fn initial(&mut self) -> Result<Self::State> {
        Ok(Position { tokens: self.follower.begin()?.tokens, state: self.system.initial()? })
    }

    fn successors(
        &mut self,
        from: &Self::State,
        budget: &Budget,
        into: &mut Transitions<Self>,
    ) -> Result<Precision, Abort> {
        let mut steps = Vec::new();
        let precision = self.system.successors(&from.state, budget, &mut steps)?;
        into.reserve(steps.len());
        for transition in steps {
            self.add_transitions(from, transition, into)?;
        }
        self.add_waits(from, into)?;
        Ok(precision)
    }

    fn bytes(position: &Self::State) -> usize {
        ZoneGraph::bytes(&position.state) + size_of::<TokenSet>()
    }
}
