//! Single runs, and what each event makes of them. The search for an order asks the same few questions very often, and
//! so do the tests of one log, so the answers are remembered.

use std::sync::Arc;

use crate::base::Map;
use crate::base::error::Result;
use crate::conform::monitor::runs::{Gains, Items, Run, Runs};
use crate::conform::monitor::tracker::Tracker;
use crate::formats::trace::observation::Observation;
use crate::semantics::precision::Precision;

/// A real run. Nodes with the same serial number are equal.
pub struct Node {
    pub serial: u64,
    pub run: Run,
    /// Whether it has an output to give with no further input.
    pub speaks: bool,
    /// Whether it can stay silent.
    pub rests: bool,
}

pub struct Successors {
    /// Each with the items that are covered on the way.
    pub nodes: Vec<(Arc<Node>, Gains)>,
    pub is_complete: bool,
}

#[derive(Default)]
pub struct Nodes {
    nodes: Map<Run, Arc<Node>>,
    /// By the serial numbers of the node and of the observation, and by whether the tokens are followed.
    successors: Map<(u64, Option<u64>, bool), Arc<Successors>>,
    last_serial: u64,
}

impl Nodes {
    /// Beyond this size the tables are emptied. Serial numbers are never used again, so the nodes in use stay valid.
    const MAX_SIZE: usize = 1 << 17;

    pub fn intern(&mut self, tracker: &mut Tracker, run: Run) -> Result<Arc<Node>> {
        if let Some(node) = self.nodes.get(&run) {
            return Ok(node.clone());
        }
        let (speaks, rests) = if run.has_pending_output() {
            (true, false)
        } else {
            let alone = Runs::single(run.clone(), Gains::default());
            let speaks = !tracker.after_any_output(&alone)?.is_empty();
            (speaks, !speaks || tracker.can_fall_silent(&alone)?)
        };
        self.last_serial += 1;
        let node = Arc::new(Node { serial: self.last_serial, run: run.clone(), speaks, rests });
        self.nodes.insert(run, node.clone());
        Ok(node)
    }

    /// What `event` makes of `node`. With no event, what any one output does.
    pub fn after(
        &mut self,
        tracker: &mut Tracker,
        node: &Node,
        event: Option<&Observation>,
        has_tokens: bool,
    ) -> Result<Arc<Successors>> {
        let key = (node.serial, event.map(|event| event.serial), has_tokens);
        if let Some(known) = self.successors.get(&key) {
            return Ok(known.clone());
        }
        if self.nodes.len() + self.successors.len() > Self::MAX_SIZE {
            self.nodes.clear();
            self.successors.clear();
        }
        let alone = Runs::single(node.run.clone(), Gains::default());
        let runs = match event {
            Some(event) => tracker.after(&alone, event)?,
            None => tracker.after_any_output(&alone)?,
        };
        let is_complete = node.run.precision != Precision::Exact || runs.iter().all(|run| run.approximation.is_none());
        let mut nodes = Vec::new();
        for (run, gains) in runs.0.into_iter().filter(|(run, _)| run.precision.is_real()) {
            let (run, gains) = if has_tokens { (run, gains) } else { (without_items(run), Gains::default()) };
            nodes.push((self.intern(tracker, run)?, gains));
        }
        let successors = Arc::new(Successors { nodes, is_complete });
        self.successors.insert(key, successors.clone());
        Ok(successors)
    }
}

pub fn without_items(run: Run) -> Run {
    Run { promised: Items::new(), ..run.unobserved() }
}
