//! Moves an observer's tokens along single steps, and pairs a transition system with an observer in that way. The
//! parallel search works on one block of tokens at a time instead, with the `Tracker` itself.

use smallvec::SmallVec;

use super::Observer;
use super::timed::moves::{Move, Passage, TimedRules};
use super::tokens::{ItemId, LiveId, TokenSet};
use super::tracker::{Sink, Tracker};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{OrderedSet, Set};
use crate::semantics::Semantics;
use crate::semantics::clocks::{Bound, Constraints, Demand, alternatives};
use crate::semantics::effects::{Effect, Labels};
use crate::semantics::layout::State;
use crate::semantics::precision::Precision;
use crate::semantics::step::{self, Step};
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};

/// The items that one step covers, sorted.
pub type Items = SmallVec<[ItemId; 4]>;

/// The observer after a step.
#[derive(Clone, Debug, Default)]
pub struct Advanced {
    pub tokens: TokenSet,
    pub items: Items,
}

impl Advanced {
    pub fn add(&mut self, token: Option<LiveId>, item: Option<ItemId>) {
        token.into_iter().for_each(|token| self.tokens.add(token.block(), token.mask()));
        if let Some(item) = item
            && let Err(position) = self.items.binary_search(&item)
        {
            self.items.insert(position, item);
        }
    }
}

impl Sink for Advanced {
    fn carry(&mut self, block: u32, bits: u64) {
        self.tokens.add(block, bits);
    }

    fn accept(&mut self, item: ItemId) {
        self.items.push(item);
    }

    fn is_settled(&self, _item: ItemId) -> bool {
        false
    }
}

pub struct Follower<'a> {
    pub observer: &'a Observer,
    semantics: &'a Semantics,
    tracker: Tracker<'a>,
    /// Present if some rule has to do with time.
    pub timed: Option<Box<TimedRules<'a>>>,
    labels: Labels,
    first_tokens: TokenSet,
}

impl<'a> Follower<'a> {
    pub fn new(observer: &'a Observer, semantics: &'a Semantics) -> Self {
        let (tracker, first_tokens) = (Tracker::new(observer, semantics), observer.first_tokens());
        let timed = TimedRules::new(observer, semantics);
        Follower { observer, semantics, tracker, timed, labels: Labels::default(), first_tokens }
    }

    /// The observer at the start of every test: after it has seen the initial state, and the preamble.
    pub fn begin(&mut self) -> Result<Advanced> {
        let mut state = &self.semantics.state_before_preamble();
        let mut begun = self.begin_in(state)?;
        for step in &self.semantics.preamble {
            let advanced = self.advance(&begun.tokens, state, step)?;
            begun.items.extend(advanced.items);
            (begun.tokens, state) = (advanced.tokens, &step.target);
        }
        begun.items.sort_unstable();
        begun.items.dedup();
        Ok(begun)
    }

    /// The observer at the start of a test that begins in `state`.
    pub fn begin_in(&mut self, state: &[u64]) -> Result<Advanced> {
        let (tokens, effects) = (self.first_tokens.clone(), self.semantics.entry_effects(state));
        let mut begun = self.follow(&tokens, &effects, [state, state])?;
        // All clocks are at zero, so it makes no difference which of them a rule resets.
        for made in self.moves(&tokens, Passage::staying_in(state, &effects))? {
            if made.demand.guard.iter().all(|constraint| constraint.bound >= Bound::ZERO) {
                begun.add(made.token, made.item);
            }
        }
        Ok(begun)
    }

    /// A rule about time fires only if the step's guard and demand make sure that it does. So a test that takes the step
    /// has at least these tokens, whatever times it is given.
    pub fn advance(&mut self, tokens: &TokenSet, before: &[u64], step: &Step) -> Result<Advanced> {
        let Some(timed) = &mut self.timed else { return self.advance_untimed(tokens, before, step) };
        let demand = step.choice[0].demand().cloned().unwrap_or_default();
        let known = || step.timing.guard.iter().chain(&demand.guard);
        let is_sure = |guard: &Constraints| guard.iter().all(|own| alternatives::follows_from(own, known()));

        if step::is_wait(&self.semantics.model, &step.choice) {
            let mut waited = Advanced { tokens: tokens.clone(), ..Advanced::default() };
            let moments = timed.moments(before)?.into_iter();
            moments.filter(|(_, guard)| is_sure(guard)).for_each(|(item, _)| waited.add(None, Some(item)));
            return Ok(waited);
        }
        let (observer, mut advanced) = (self.observer, self.advance_untimed(tokens, before, step)?);
        for made in self.moves(tokens, Passage::of(before, step))?.iter().filter(|made| is_sure(&made.demand.guard)) {
            // The token's clocks are those of the zone, so the step must reset just the ones that the token does.
            let agrees = |clock| made.demand.resets.contains(clock) == demand.resets.contains(clock);
            advanced.add(made.token.filter(|&token| observer.active_clocks(token).iter().all(agrees)), made.item);
        }
        Ok(advanced)
    }

    /// What the rules without time make of `tokens`.
    pub fn advance_untimed(&mut self, tokens: &TokenSet, before: &[u64], step: &Step) -> Result<Advanced> {
        self.follow(tokens, &step.effects, [before, &step.target])
    }

    /// What the rules about time may make of `tokens`.
    fn moves(&mut self, tokens: &TokenSet, passage: Passage) -> Result<Vec<Move>> {
        let (Some(timed), mut moves) = (&mut self.timed, Vec::new()) else { return Ok(Vec::new()) };
        for token in self.observer.timed_tokens(tokens.blocks()) {
            moves.extend(timed.moves(token, passage)?);
        }
        Ok(moves)
    }

    /// The items that being in `state` covers, whatever step led there.
    pub fn items_of_state(&mut self, state: &[u64]) -> Result<Items> {
        let mut advanced = Advanced::default();
        self.tracker.observe_state(state, &mut advanced)?;
        Ok(advanced.items)
    }

    fn follow(&mut self, tokens: &TokenSet, effects: &[Effect], states: [&[u64]; 2]) -> Result<Advanced> {
        if self.labels.is_full() {
            self.labels = Labels::default();
            self.tracker.forget_labels();
        }
        let label = self.labels.intern(effects);
        let mut advanced = Advanced::default();
        for &(block, bits) in tokens.blocks() {
            let same_block = self.tracker.advance(&self.labels, label, (block, bits), states, &mut advanced)?;
            advanced.tokens.add(block, same_block);
        }
        if tokens.contains(LiveId::START) {
            self.tracker.observe_state(states[1], &mut advanced)?;
        }
        advanced.items.sort_unstable();
        advanced.items.dedup();
        Ok(advanced)
    }
}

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

    /// The empty demand, and that of each move. To each are added the guards of all moves that are then sure to be made,
    /// which costs nothing and keeps their tokens.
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
            let sure = wanted.iter().filter(|other| other.guard.iter().all(|own| values.implies(own)));
            let guard = alternatives::joined(&Vec::from_iter(sure.flat_map(|other| other.guard.clone())), &[]);
            demands.extend(guard.map(|guard| Demand { guard, resets: demand.resets.clone() }));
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
