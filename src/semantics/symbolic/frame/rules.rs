//! The constraints on which edges may fire together. They mirror `semantics::joining`.

use super::{Candidate, Frame, is_at};
use crate::base::OrderedMap;
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::operators::Binary;
use crate::model::lang::types;
use crate::model::{Edge, EdgeId, LocationId, Model, ProcessId, Urgency};
use crate::semantics::Semantics;
use crate::semantics::symbolic::executor::Executor;
use crate::semantics::symbolic::terms::{FALSE, Term, Terms};

/// A channel is identified by the number of its cell, so this is none.
const NO_CHANNEL: i64 = -1;

pub struct Rules<'a> {
    terms: &'a mut Terms,
    semantics: &'a Semantics,
    model: &'a Model,
    frame: &'a Frame,
    /// For each process, the `fires` of each of its candidates.
    by_process: OrderedMap<ProcessId, Vec<Term>>,
    rules: Vec<Term>,
}

impl<'a> Rules<'a> {
    pub fn new(terms: &'a mut Terms, semantics: &'a Semantics, frame: &'a Frame) -> Self {
        let model = &*semantics.model;
        let mut by_process: OrderedMap<_, Vec<Term>> = OrderedMap::default();
        for candidate in &frame.candidates {
            by_process.entry(model.edges[candidate.edge].process).or_default().push(candidate.fires);
        }
        Rules { terms, semantics, model, frame, by_process, rules: Vec::new() }
    }

    /// The conjunction of all rules.
    pub fn all(mut self) -> Term {
        for candidate in &self.frame.candidates {
            self.add_implication(candidate.fires, candidate.enabled);
        }

        let leaders = self.firing(|edge| !edge.receives());
        self.rules.push(self.terms.any(leaders.iter().copied()));
        self.rules.push(self.terms.at_most_one(leaders));

        if self.model.edges.iter().any(|edge| edge.sync.is_some()) {
            for own in self.by_process.values() {
                self.rules.push(self.terms.at_most_one(own.iter().copied()));
            }
            self.pair_handshakes();
            self.bind_receivers();
        }
        self.leave_committed_locations();
        self.terms.all(self.rules)
    }

    fn add_implication(&mut self, premise: Term, conclusion: Term) {
        self.rules.push(self.terms.implies(premise, conclusion));
    }

    /// The `fires` of each candidate whose edge is `wanted`.
    fn firing(&self, wanted: impl Fn(&Edge) -> bool) -> Vec<Term> {
        let candidates = self.frame.candidates.iter().filter(|candidate| wanted(&self.model.edges[candidate.edge]));
        candidates.map(|candidate| candidate.fires).collect()
    }

    /// A sender on a channel that is no broadcast has exactly one receiver.
    fn pair_handshakes(&mut self) {
        let is_handshake = |edge: &Edge| edge.sync.as_ref().is_some_and(|sync| !sync.broadcast);
        let senders = self.firing(|edge| is_handshake(edge) && !edge.receives());
        let receivers = self.firing(|edge| is_handshake(edge) && edge.receives());

        let is_sent = self.terms.any(senders);
        let is_received = self.terms.any(receivers.iter().copied());
        self.add_implication(is_sent, is_received);
        self.rules.push(self.terms.at_most_one(receivers));
    }

    /// A receiver fires only on the sender's channel, and a process that can receive a broadcast must do so.
    fn bind_receivers(&mut self) {
        let sent_on = self.senders_channel();
        for &Candidate { edge: id, fires, channel, .. } in &self.frame.candidates {
            let edge = &self.model.edges[id];
            let Some(sync) = edge.sync.as_ref().filter(|sync| !sync.sends) else { continue };
            let is_on_it = self.terms.binary(Binary::Equal, channel, sent_on);
            self.add_implication(fires, is_on_it);

            // With clocks left out, a guard that has them may always be false.
            if sync.broadcast && !has_clocks(&edge.guard) {
                let can_receive = self.can_receive(id, sent_on);
                let moves = self.terms.any(self.by_process[&edge.process].iter().copied());
                self.add_implication(can_receive, moves);
            }
        }
    }

    fn senders_channel(&mut self) -> Term {
        let mut sent_on = self.terms.constant(NO_CHANNEL);
        for candidate in &self.frame.candidates {
            if self.model.edges[candidate.edge].sync.as_ref().is_some_and(|sync| sync.sends) {
                sent_on = self.terms.choice(candidate.fires, candidate.channel, sent_on);
            }
        }
        sent_on
    }

    /// The condition that the receiving edge is enabled on the channel `sent_on`, for one of its first few valuations.
    /// Leaving out the others only adds steps.
    fn can_receive(&mut self, id: EdgeId, sent_on: Term) -> Term {
        const MAX_VALUATIONS: usize = 64;
        let before = &self.frame.before;
        let mut is_ready = FALSE;
        for valuation in types::valuations(&self.model.bound_types(id)).take(MAX_VALUATIONS) {
            let bound: Vec<Term> = valuation.into_iter().map(|value| self.terms.constant(value)).collect();
            let mut executor = Executor::for_edge(self.terms, self.semantics, before, id, &bound);
            let guard = executor.run_guard(id);

            let is_on_it = self.terms.binary(Binary::Equal, guard.channel, sent_on);
            let receives = self.terms.and(guard.holds, is_on_it);
            is_ready = self.terms.or(is_ready, receives);
        }
        let at_source = is_at(self.terms, self.semantics, before, self.model.edges[id].source);
        self.terms.and(at_source, is_ready)
    }

    fn leave_committed_locations(&mut self) {
        let is_committed = |location: LocationId| self.model.locations[location].urgency == Urgency::Committed;
        let mut occupied = Vec::new();
        for (location, _) in self.model.locations.iter_enumerated().filter(|&(location, _)| is_committed(location)) {
            occupied.push(is_at(self.terms, self.semantics, &self.frame.before, location));
        }
        let leaving = self.firing(|edge| is_committed(edge.source));

        let is_in_one = self.terms.any(occupied);
        let leaves_one = self.terms.any(leaving);
        self.add_implication(is_in_one, leaves_one);
    }
}
