//! The beginning of an order of calls, in a form that stands for many of them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::log::{Goal, InputNumber, Log, NO_INPUT, PortId};
use super::nodes::Node;
use crate::conform::monitor::runs::Gains;

/// How far the model has come with the events of one port.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Progress {
    pub port: PortId,
    /// The first input that has arrived and is not taken.
    pub next: InputNumber,
    /// How many outputs the model has given that end this stage or later ones.
    pub ahead: u32,
}

impl Progress {
    pub fn is_waiting(self) -> bool {
        self.next != NO_INPUT
    }

    fn is_idle(self) -> bool {
        !self.is_waiting() && self.ahead == 0
    }

    /// What it is in the next stage, if it meets `goal`.
    pub fn past(self, goal: Goal, log: &Log) -> Option<Progress> {
        match goal {
            Goal::Answer => Some(Progress { ahead: self.ahead.checked_sub(1)?, ..self }),
            Goal::Take(input) => (self.next > input && (self.ahead == 0 || !log.is_closed)).then_some(self),
        }
    }
}

/// Stands for many beginnings of an order that all lead to one node: one for each way to pick a progress for each port.
///
/// A port has several once a call could have been taken with no effect on the node, as a read can. That call then counts
/// as taken or as waiting, whichever serves later, and this saves a factor of two for each such call.
#[derive(Clone)]
pub struct Prefix {
    pub node: Arc<Node>,
    /// Sorted. A port is left out if all it has is an idle progress.
    pub choices: SmallVec<[Progress; 4]>,
    pub gains: Gains,
}

impl Prefix {
    fn range_of(&self, port: PortId) -> std::ops::Range<usize> {
        let start = self.choices.partition_point(|choice| choice.port < port);
        start..start + self.choices[start..].iter().take_while(|choice| choice.port == port).count()
    }

    pub fn choices_of(&self, port: PortId) -> &[Progress] {
        &self.choices[self.range_of(port)]
    }

    /// Adds a choice to a port that has some.
    pub fn allow(&mut self, choice: Progress) {
        if let Err(position) = self.choices.binary_search(&choice) {
            self.choices.insert(position, choice);
        }
    }

    /// Replaces the choices of `port` by sorted ones.
    pub fn set_choices(&mut self, port: PortId, choices: &[Progress]) {
        let range = self.range_of(port);
        self.choices.drain(range.clone());
        if !choices.iter().all(|choice| choice.is_idle()) {
            self.choices.insert_from_slice(range.start, choices);
        }
    }

    pub fn receive(&mut self, port: PortId, input: InputNumber) {
        let range = self.range_of(port);
        if range.is_empty() {
            self.choices.insert(range.start, Progress { port, next: input, ahead: 0 });
        }
        for choice in &mut self.choices[range] {
            choice.next = choice.next.min(input);
        }
    }

    /// Whether it has all the choices of `other`. On a port that `is_free`, no choice needs to be matched that has taken
    /// every input.
    pub fn offers_all_of(&self, other: &Prefix, is_free: impl Fn(PortId) -> bool) -> bool {
        let (mut ours, mut theirs) = (&self.choices[..], &other.choices[..]);
        while let Some(port) = ours.first().into_iter().chain(theirs.first()).map(|choice| choice.port).min() {
            let idle = [Progress { port, next: NO_INPUT, ahead: 0 }];
            let (offered, wanted) = (take_port(&mut ours, &idle), take_port(&mut theirs, &idle));
            if !wanted.iter().all(|choice| offered.contains(choice) || (!choice.is_waiting() && is_free(port))) {
                return false;
            }
        }
        true
    }
}

/// Splits off the choices of the port of `idle`, which stands in if there are none.
fn take_port<'a: 'b, 'b>(choices: &mut &'a [Progress], idle: &'b [Progress; 1]) -> &'b [Progress] {
    let (own, rest) = choices.split_at(choices.iter().take_while(|choice| choice.port == idle[0].port).count());
    *choices = rest;
    if own.is_empty() { idle } else { own }
}
