//! The state space of a model with clocks.
//!
//! A node is a state, a zone and the tokens that are new there. A token is subsumed where a node of the same state has
//! it with a zone that includes the new one. Each node has one parent, so a witness is its chain of parents.

mod shard;

use self::shard::{NodeView, TimedShard};
use super::record::{self, Format, Origin, Tokens};
use super::space::{Listener, Stored, Visit, Worker};
use super::table::NodeId;
use crate::base::OrderedMap;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};
use crate::criteria::product::{Observed, Position};
use crate::criteria::timed::moves::{Move, Passage, TimedRules};
use crate::criteria::tokens::{ItemId, TokenSet};
use crate::criteria::tracker::{Sink, Tracker};
use crate::criteria::{Bits, Observer};
use crate::semantics::Semantics;
use crate::semantics::clocks::context::{ClockContext, Crossing, ZoneMode};
use crate::semantics::clocks::zone::Zone;
use crate::semantics::clocks::{Clock, Demand, Reset};
use crate::semantics::effects::{LabelId, Labels};
use crate::semantics::expander::LastMove;
use crate::semantics::joining::Joined;
use crate::semantics::step::{Choice, Step};
use crate::semantics::stepper::{Source, Stepper};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};

#[repr(align(128))]
pub struct TimedWorker<'a> {
    format: Format,
    stepper: Stepper<'a>,
    labels: Labels,
    observer: &'a Observer,
    tracker: Tracker<'a>,
    rules: Option<Box<TimedRules<'a>>>,
    taken: Bits,
    // The rest describes the step at hand. It is kept from step to step, so that a step allocates nothing.
    source: ClockContext,
    source_zone: Zone,
    crossing: Crossing,
    resets: Vec<Reset>,
    target_state: Vec<u64>,
    target: ClockContext,
}

impl TimedWorker<'_> {
    /// Works out where `joined` leads from the source, and gives its label. `None` if the clocks do not allow it.
    #[inline]
    fn cross(&mut self, state: &[u64], joined: &Joined) -> Result<Option<LabelId>> {
        let mut label = LabelId::default();
        let is_allowed = self.source.cross(&self.source_zone, &joined.clock_guard, &mut self.crossing, || {
            let fired = self.stepper.fire(state, &joined.choice)?;
            label = self.labels.intern(fired.effects);
            fired.state.clone_into(&mut self.target_state);
            fired.resets.clone_into(&mut self.resets);
            let is_valid = self.target.fill(&mut self.stepper, &self.target_state, ZoneMode::Reachability)?;
            Ok(is_valid.then_some((&self.target, &self.resets[..])))
        })?;
        Ok(is_allowed.then_some(label))
    }

    /// Takes the step `joined`, which has this `position` among those from `state`, and posts its target.
    fn follow(
        &mut self,
        state: &[u64],
        tokens: Tokens,
        joined: &Joined,
        position: usize,
        listener: &mut Listener,
    ) -> Result<()> {
        let Some(label) = self.cross(state, joined)? else { return Ok(()) };
        for part in &joined.choice {
            self.taken.set(part.edge.index(), true);
        }
        listener.outbox.counts.transitions += 1;

        let (block, _) = tokens;
        let staying = self.tracker.advance(&self.labels, label, tokens, [state, &self.target_state], listener)?;
        listener.carried.push((block, staying));
        if self.rules.is_some() {
            return self.follow_timed_rules(state, tokens, (joined, label), position, listener);
        }
        self.post_target(position, &[], listener);
        Ok(())
    }

    /// Posts the target for the tokens that the listener has, and once more for each demand that a timed rule has.
    #[inline(never)]
    fn follow_timed_rules(
        &mut self,
        state: &[u64],
        tokens: Tokens,
        (joined, label): (&Joined, LabelId),
        position: usize,
        listener: &mut Listener,
    ) -> Result<()> {
        let (observer, rules) = (self.observer, self.rules.as_mut().expect("the observer is timed"));
        let (effects, states) = (self.labels.effects(label), [state, &self.target_state]);
        let passage = Passage { states, choice: &joined.choice, effects, resets: &self.resets };
        // Tokens share a zone if they have the same demand and read the same clocks.
        let mut groups: OrderedMap<(Demand, &[Clock]), Vec<_>> = [Default::default()].into_iter().collect();
        for token in observer.timed_tokens(&[tokens]) {
            for Move { demand, token, item } in rules.moves(token, passage)? {
                let token = token.filter(|token| listener.pruning.useful(token.block(), token.mask()) != 0);
                let item = item.filter(|&item| !listener.is_settled(item));
                if token.is_some() || item.is_some() {
                    let active = token.map_or(&[][..], |token| observer.active_clocks(token));
                    groups.entry((demand, active)).or_default().push((token, item));
                }
            }
        }

        for ((demand, active), made) in groups {
            if demand != Demand::default() || !active.is_empty() {
                let guard = [&joined.clock_guard[..], &demand.guard].concat();
                let own_resets = demand.resets.into_iter().map(Reset::to_zero);
                let resets = Vec::from_iter(self.resets.iter().copied().chain(own_resets));
                let fire = || Ok(Some((&self.target, &resets[..])));
                if !self.source.cross(&self.source_zone, &guard, &mut self.crossing, fire)? {
                    continue;
                }
            }
            for (token, item) in made {
                token.into_iter().for_each(|token| listener.carry(token.block(), token.mask()));
                item.into_iter().for_each(|item| listener.accept(item));
            }
            self.post_target(position, active, listener);
        }
        Ok(())
    }

    /// Tells the listener of the items that hold at some time in the source's zone.
    fn observe_moments(&mut self, state: &[u64], listener: &mut Listener) -> Result<()> {
        let Some(rules) = self.rules.as_mut().filter(|_| self.observer.has_momentary_rules()) else { return Ok(()) };
        for (item, guard) in rules.moments(state)? {
            if !listener.is_settled(item) && self.source.values(&self.source_zone).meeting(&guard).is_some() {
                listener.accept(item);
            }
        }
        Ok(())
    }

    /// Lets time pass in the target's zone, widens it, and posts it for each block of tokens that arrives there.
    /// Those tokens read only the `active` ones of the observers' clocks.
    #[inline]
    fn post_target(&mut self, position: usize, active: &[Clock], listener: &mut Listener) {
        let (target_state, target, target_zone) = (&self.target_state, &self.target, &mut self.crossing.arrived);
        target.pass_time(target_zone);
        self.observer.free_other_clocks(target_zone, active);
        let clock_bounds = &self.stepper.semantics.clock_bounds;
        let pieces;
        let zones = if clock_bounds.compares_clocks() {
            pieces = target.split_and_normalise(target_zone.clone(), &clock_bounds.differences);
            &pieces[..]
        } else {
            target.extrapolate(target_zone);
            std::slice::from_ref(target_zone)
        };

        let origin = Origin { parent: listener.node, by_move: LastMove::UNKNOWN };
        while let Some(tokens) = listener.next_carried() {
            for zone in zones {
                let words = self.format.post(&mut listener.outbox.records, target_state, tokens, origin);
                shard::finish_record(words, position, zone);
                listener.posted += target_state.len() + zone.words().len();
            }
        }
    }

    /// Fails with an `error` that was met in the listener's node, or in the `last` step from it, unless it is spurious.
    /// With stopwatches a zone may hold values that no run has, so the error counts only if a real run meets it.
    #[cold]
    fn confirm(
        &self,
        error: Error,
        shards: &[TimedShard],
        last: Option<&Joined>,
        listener: &mut Listener,
    ) -> Result<()> {
        let (semantics, node) = (self.stepper.semantics, listener.node);
        if !semantics.precision.may_be_spurious(&error) {
            return Err(error);
        }
        let mut steps = steps_to(shards, semantics, node)?;
        if let Some(joined) = last {
            steps.push(joined.clone().faulty(shard::node(shards, node).state, error.clone()));
        }
        if ZoneGraph::reachability(semantics).is_real(&steps)? {
            return Err(error);
        }
        listener.outbox.counts.dismissed_errors += 1;
        Ok(())
    }
}

impl<'a> Worker<'a> for TimedWorker<'a> {
    type Shard = TimedShard;

    fn new(semantics: &'a Semantics, observer: &'a Observer, budget: &Budget) -> Self {
        let mut stepper = Stepper::new(semantics);
        stepper.watch(budget);
        TimedWorker {
            format: Format::new(semantics, observer),
            stepper,
            labels: Labels::default(),
            observer,
            tracker: Tracker::new(observer, semantics),
            rules: TimedRules::new(observer, semantics),
            taken: Bits::repeat(false, semantics.model.edges.len()),
            source: ClockContext::default(),
            source_zone: Zone::default(),
            crossing: Crossing::default(),
            resets: Vec::new(),
            target_state: Vec::new(),
            target: ClockContext::default(),
        }
    }

    fn cut(&self) -> Option<Cut> {
        self.stepper.cut()
    }

    fn most_visits(&self) -> usize {
        1
    }

    fn expand(&mut self, shards: &[TimedShard], visits: &[Visit], listener: &mut Listener) -> Result<()> {
        let visit = visits[0];
        listener.node = visit.node;
        if self.labels.is_full() {
            self.labels = Labels::default();
            self.tracker.forget_labels();
        }
        let node = shard::node(shards, visit.node);
        let bits = listener.pruning.useful(node.block, visit.fresh);
        if bits == 0 {
            return Ok(());
        }
        let (state, tokens) = (node.state, (node.block, bits));

        if let Err(error) = self.stepper.check_invariant(state) {
            self.confirm(error, shards, None, listener)?;
        }
        self.source_zone.load(node.zone);
        self.source.fill(&mut self.stepper, state, ZoneMode::Reachability)?;
        if record::has_start(tokens) {
            listener.by_step = false;
            self.tracker.observe_state(state, listener)?;
            self.observe_moments(state, listener)?;
        }

        listener.by_step = true;
        let clocks = self.source.values(&self.source_zone);
        let steps = match self.stepper.offered(Source { state, clocks }) {
            Ok(steps) => steps,
            Err(error) => return self.confirm(error, shards, None, listener),
        };
        let posted_before = listener.posted;
        for (position, joined) in steps.iter().enumerate() {
            self.stepper.check_budget(state.len() + node.zone.len(), listener.posted - posted_before)?;
            if let Err(error) = self.follow(state, tokens, joined, position, listener) {
                self.confirm(error, shards, Some(joined), listener)?;
            }
        }
        self.stepper.recycle(steps);
        Ok(())
    }

    fn mark_taken_edges(&self, taken: &mut Bits) {
        *taken |= &self.taken;
    }

    fn path(stored: Stored<TimedShard>, node: NodeId, covering: Option<ItemId>) -> Result<Vec<Choice>> {
        let mut path =
            Vec::from_iter(steps_to(stored.shards, stored.semantics, node)?.into_iter().map(|step| step.choice));
        let Some(item) = covering else { return Ok(path) };

        let node = shard::node(stored.shards, node);
        let mut from = Position { state: zone_state_of(&node), tokens: TokenSet::default() };
        from.tokens.add(node.block, node.tokens);
        let mut product = Observed::model(stored.semantics, stored.observer);
        for joined in product.system.offered(&from.state, stored.edges_covering(item))? {
            if let Some((step, target)) = product.system.follow(&from.state, joined)?
                && product.advance(&from, &step, target)?.0.contains(&item)
            {
                path.push(step.choice);
                break;
            }
        }
        Ok(path)
    }
}

/// The steps along the chain of parents of `node`.
fn steps_to(shards: &[TimedShard], semantics: &Semantics, node: NodeId) -> Result<Vec<Step>> {
    let mut zone_graph = ZoneGraph::reachability(semantics);
    let mut steps = Vec::new();
    let mut node = shard::node(shards, node);
    while node.parent != NodeId::NONE {
        let parent = shard::node(shards, node.parent);
        let ZoneState { state, zone } = zone_state_of(&parent);
        let joined = zone_graph.ask(&state, &zone, |stepper, from| stepper.offered_at(from, node.step))?;
        steps.extend(zone_graph.stepper.run(&state, joined)?);
        node = parent;
    }
    steps.reverse();
    Ok(steps)
}

fn zone_state_of(node: &NodeView) -> ZoneState {
    let mut zone = Zone::default();
    zone.load(node.zone);
    ZoneState { state: node.state.into(), zone }
}
