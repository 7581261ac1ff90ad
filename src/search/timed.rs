//! The state space of a model with clocks.
//!
//! A node is a state, a zone and the tokens that are new there. A token is stale where a node of the same state has it
//! with a zone that includes the new one. Each node has one parent, so a witness is its chain of parents.

use super::discrete::Format;
use super::space::{Listener, Shard, Sighting, Visit, Worker};
use super::table::{self, NodeId, Table};
use crate::base::error::{Error, Result};
use crate::observer::follower::Follower;
use crate::observer::tokens::TokenSet;
use crate::observer::tracker::Tracker;
use crate::observer::{Bits, Observer};
use crate::semantics::Semantics;
use crate::semantics::clocks::stay::{Purpose, Stay};
use crate::semantics::clocks::zone::{self, Zone};
use crate::semantics::effects::Labels;
use crate::semantics::expander::LastMove;
use crate::semantics::joining::Joined;
use crate::semantics::step::{Choice, Step};
use crate::semantics::stepper::Stepper;
use crate::semantics::walker::{Situation, Walker};

const NO_NODE: u32 = u32::MAX;

struct Node {
    key: u32,
    /// The next node of the same state that still has tokens.
    next: u32,
    zone: std::ops::Range<usize>,
    /// Those that no larger zone has taken over, and those that it began with.
    tokens: u64,
    first_tokens: u64,
    parent: NodeId,
    /// The position of the step from the parent, among those that the stepper finds there.
    step: u32,
}

#[repr(align(128))]
pub struct TimedShard {
    format: Format,
    table: Table,
    /// By key.
    first_nodes: Vec<u32>,
    nodes: Vec<Node>,
    zones: Vec<u64>,
    closed: usize,
    states: u64,
}

/// Ends a record that `Format::post` has begun.
pub fn finish_record(records: &mut Vec<u64>, step: usize, zone: &Zone) {
    records.extend([step as u64, zone.words().len() as u64]);
    records.extend(zone.words());
}

impl TimedShard {
    pub fn new(format: Format) -> Self {
        TimedShard {
            format,
            table: Table::new(format.key_words()),
            first_nodes: Vec::new(),
            nodes: Vec::new(),
            zones: Vec::new(),
            closed: 0,
            states: 0,
        }
    }

    fn node(&self, index: usize) -> (&[u64], u32, &[u64]) {
        let node = &self.nodes[index];
        let (state, block) = self.format.split(self.table.key::<0>(node.key as usize));
        (state, block, &self.zones[node.zone.clone()])
    }

    fn add(&mut self, key: &[u64], zone: &[u64], mut tokens: u64, parent: NodeId, step: u32) {
        let (index, is_new) = self.table.insert::<0>(key, table::hash(key));
        if is_new {
            self.first_nodes.push(NO_NODE);
            self.states += u64::from(self.format.split(key).1 == 0);
        }
        let mut position = self.first_nodes[index];
        while let Some(node) = self.nodes.get(position as usize) {
            if node.tokens & tokens != 0 && zone::is_within(zone, &self.zones[node.zone.clone()]) {
                tokens &= !node.tokens;
                if tokens == 0 {
                    return;
                }
            }
            position = node.next;
        }
        let (new, start) = (self.nodes.len(), self.zones.len());
        self.zones.extend_from_slice(zone);
        let next = std::mem::replace(&mut self.first_nodes[index], new as u32);
        self.nodes.push(Node {
            key: index as u32,
            next,
            zone: start..self.zones.len(),
            tokens,
            first_tokens: tokens,
            parent,
            step,
        });

        let mut previous = new;
        while let Some(node) = Some(self.nodes[previous].next as usize).filter(|&node| node < new) {
            let Node { tokens: held, zone: ref own, next, .. } = self.nodes[node];
            if held & tokens != 0 && zone::is_within(&self.zones[own.clone()], zone) {
                self.nodes[node].tokens &= !tokens;
            }
            if self.nodes[node].tokens == 0 { self.nodes[previous].next = next } else { previous = node }
        }
    }
}

impl Shard for TimedShard {
    fn insert(&mut self, mut records: &[u64]) {
        while !records.is_empty() {
            let (key, rest) = records.split_at(self.format.key_words());
            let (parent, tokens, rest) =
                if self.format.has_tokens { (rest[0], rest[1], &rest[2..]) } else { (rest[0], 1, &rest[1..]) };
            let zone;
            (zone, records) = rest[2..].split_at(rest[1] as usize);
            self.add(key, zone, tokens, NodeId(parent as u32), rest[0] as u32);
        }
    }

    fn close_level(&mut self, number: usize, visits: &mut Vec<Visit>) {
        let new = self.nodes.iter().enumerate().skip(self.closed).filter(|(_, node)| node.tokens != 0);
        visits.extend(new.map(|(index, node)| Visit {
            node: NodeId::new(number, index),
            fresh: node.tokens,
            last_move: LastMove::UNKNOWN,
        }));
        self.closed = self.nodes.len();
    }

    fn states(&self) -> u64 {
        self.states
    }

    fn nodes(&self) -> u64 {
        self.nodes.len() as u64
    }

    fn bytes(&self) -> usize {
        self.table.bytes()
            + size_of_val(&self.first_nodes[..])
            + size_of_val(&self.nodes[..])
            + size_of_val(&self.zones[..])
    }
}

#[repr(align(128))]
pub struct TimedWorker<'a> {
    format: Format,
    stepper: Stepper<'a>,
    labels: Labels,
    tracker: Tracker<'a>,
    taken: Bits,
    /// All of these are scratch, kept so that a step allocates nothing.
    source: Stay,
    target: Stay,
    target_state: Vec<u64>,
    resets: Vec<(u32, i64)>,
    zones: [Zone; 3],
}

impl<'a> TimedWorker<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        TimedWorker {
            format: Format::new(semantics, observer),
            stepper: Stepper::new(semantics),
            labels: Labels::default(),
            tracker: Tracker::new(observer, semantics),
            taken: Bits::repeat(false, semantics.model.edges.len()),
            source: Stay::default(),
            target: Stay::default(),
            target_state: Vec::new(),
            resets: Vec::new(),
            zones: Default::default(),
        }
    }

    fn follow(
        &mut self,
        state: &[u64],
        tokens: (u32, u64),
        (position, joined): (usize, &Joined),
        listener: &mut Listener,
    ) -> Result<()> {
        let [zone, guarded, arrived] = &mut self.zones;
        if !self.source.may_meet(zone, &joined.clock_guard) {
            return Ok(());
        }
        guarded.copy_from(zone);
        if !self.source.restrict(guarded, &joined.clock_guard) {
            return Ok(());
        }
        let fired = self.stepper.fire(state, &joined.choice)?;
        let label = self.labels.intern(fired.effects);
        fired.state.clone_into(&mut self.target_state);
        fired.resets.clone_into(&mut self.resets);
        let target = &self.target_state;
        if !self.target.fill(&mut self.stepper, target, Purpose::Reaching)?
            || !self.target.arrive(arrived, &self.source, guarded, &self.resets)
        {
            return Ok(());
        }
        joined.choice.iter().for_each(|part| self.taken.set(part.edge.index(), true));
        listener.outbox.transitions += 1;
        self.target.pass_time(arrived);

        let staying = self.tracker.advance(&self.labels, label, tokens, [state, target], listener)?;
        listener.carried.push((tokens.0, staying));
        let ceilings = &self.stepper.semantics.ceilings;
        let pieces = (!ceilings.everywhere.is_empty())
            .then(|| self.target.split_and_normalise(arrived.clone(), &ceilings.differences));
        if pieces.is_none() {
            self.target.extrapolate(arrived);
        }
        while let Some((block, bits)) = listener.carried.pop() {
            let bits = listener.standing.useful(block, bits);
            for zone in pieces.as_deref().unwrap_or(std::slice::from_ref(arrived)).iter().filter(|_| bits != 0) {
                finish_record(
                    self.format.post(listener.outbox, target, (block, bits), (listener.node, LastMove::UNKNOWN)),
                    position,
                    zone,
                );
            }
        }
        Ok(())
    }

    /// With stopwatches, a zone may hold values that no run has, and an error counts only if a real run meets it.
    fn confirm(&mut self, error: Error, shards: &[TimedShard], node: NodeId, last: Option<&Joined>) -> Result<()> {
        let semantics = self.stepper.semantics;
        if !semantics.model.has_stopwatches {
            return Err(error);
        }
        let mut steps = steps_to(shards, semantics, node)?;
        if let Some(joined) = last {
            let state = steps.last().map_or_else(|| semantics.initial_state(), |step| step.target.clone());
            steps.push(Step::faulty(joined.clone(), &state, error.clone()));
        }
        if Walker::new(semantics, Purpose::Reaching).is_real(&steps)? { Err(error) } else { Ok(()) }
    }
}

impl Worker for TimedWorker<'_> {
    type Shard = TimedShard;

    fn expand(&mut self, shards: &[TimedShard], visit: Visit, listener: &mut Listener) -> Result<()> {
        if self.labels.is_full() {
            self.labels = Labels::default();
            self.tracker.forget_labels();
        }
        let (state, block, zone) = shards[visit.node.shard()].node(visit.node.index());
        let bits = listener.standing.useful(block, visit.fresh);
        if bits == 0 {
            return Ok(());
        }
        if let Err(error) = self.stepper.check_invariant(state) {
            self.confirm(error, shards, visit.node, None)?;
        }
        if block == 0 && bits & 1 == 1 {
            listener.by_step = false;
            self.tracker.observe_state(state, listener)?;
        }
        listener.by_step = true;
        self.zones[0].load(zone);
        self.source.fill(&mut self.stepper, state, Purpose::Reaching)?;
        let steps = match self.stepper.offered(state) {
            Ok(steps) => steps,
            Err(error) => return self.confirm(error, shards, visit.node, None),
        };
        for (position, joined) in steps.iter().enumerate() {
            if let Err(error) = self.follow(state, (block, bits), (position, joined), listener) {
                self.confirm(error, shards, visit.node, Some(joined))?;
            }
        }
        self.stepper.give_back(steps);
        Ok(())
    }

    fn mark_taken_edges(&self, taken: &mut Bits) {
        *taken |= &self.taken;
    }

    fn path(
        shards: &[TimedShard],
        semantics: &Semantics,
        observer: &Observer,
        node: NodeId,
        sighting: Option<Sighting>,
    ) -> Result<Vec<Choice>> {
        let mut path: Vec<Choice> = steps_to(shards, semantics, node)?.into_iter().map(|step| step.choice).collect();
        let Some(sighting) = sighting.filter(|sighting| sighting.by_step) else { return Ok(path) };
        let shard = &shards[node.shard()];
        let (state, block, words) = shard.node(node.index());
        let (mut situation, mut tokens) =
            (Situation { state: state.into(), zone: Zone::default() }, TokenSet::default());
        situation.zone.load(words);
        tokens.add(block, shard.nodes[node.index()].first_tokens);
        let mut follower = Follower::new(observer, semantics);
        for (step, _) in Walker::new(semantics, Purpose::Reaching).steps(&situation)? {
            if follower.advance(&tokens, state, &step)?.items.contains(&sighting.item) {
                path.push(step.choice);
                break;
            }
        }
        Ok(path)
    }
}

fn steps_to(shards: &[TimedShard], semantics: &Semantics, node: NodeId) -> Result<Vec<Step>> {
    let stored = |id: NodeId| &shards[id.shard()].nodes[id.index()];
    let chain =
        std::iter::successors(Some(stored(node)), |node| (node.parent != NodeId::NONE).then(|| stored(node.parent)));
    let (mut stepper, mut steps) = (Stepper::new(semantics), Vec::new());
    for node in chain.filter(|node| node.parent != NodeId::NONE) {
        let (state, ..) = shards[node.parent.shard()].node(node.parent.index());
        let joined = stepper.offered(state)?.swap_remove(node.step as usize);
        steps.extend(stepper.run(state, joined)?);
    }
    steps.reverse();
    Ok(steps)
}
