//! Finds items that lie on all orders without following any: those that a call with its answer covers in every state
//! that the test's inputs can lead to. This serves logs that are too busy for exact coverage, if the model is small.

use std::sync::Arc;

use super::calls::Tools;
use super::nodes::Node;
use crate::base::OrderedMap;
use crate::base::error::Result;
use crate::conform::monitor::runs::{self, Gains, Items};
use crate::formats::trace::observation::Observation;

/// The most pairs of a state and a kind of call that are tried.
const MAX_PAIRS: usize = 20_000;
const MAX_KINDS: usize = 2_000;

/// An input, and its answer unless it has none.
pub type Call = (Arc<Observation>, Option<Arc<Observation>>);

/// The different calls of a test, by the serial numbers of their events.
pub struct Kinds {
    starts: Vec<Arc<Node>>,
    inputs: OrderedMap<u64, Arc<Observation>>,
    /// The calls that every order has taken.
    taken: OrderedMap<(u64, Option<u64>), Call>,
    has_given_up: bool,
}

impl Kinds {
    /// Nothing is ever found if `starts` may lack some runs, or if the model has opaque names: an answer then binds a name,
    /// so it leads to another state than a guessed one does.
    pub fn new(starts: Vec<Arc<Node>>, is_usable: bool) -> Self {
        Kinds { starts, inputs: OrderedMap::default(), taken: OrderedMap::default(), has_given_up: !is_usable }
    }

    pub fn add_input(&mut self, input: &Arc<Observation>) {
        self.has_given_up |= self.inputs.len() == MAX_KINDS;
        if !self.has_given_up {
            self.inputs.entry(input.serial).or_insert_with(|| input.clone());
        }
    }

    pub fn add_taken(&mut self, call: Call) {
        if self.taken.len() < MAX_KINDS {
            self.taken.insert((call.0.serial, call.1.as_ref().map(|answer| answer.serial)), call);
        }
    }

    pub fn note_all_taken(&mut self) {
        Vec::from_iter(self.inputs.values().cloned()).into_iter().for_each(|input| self.add_taken((input, None)));
    }

    /// There must be an order that explains the calls.
    pub fn certain_items(&mut self, tools: &mut Tools) -> Items {
        let found = if self.has_given_up { None } else { self.items_in_all_states(tools).unwrap_or_default() };
        self.has_given_up = found.is_none();
        found.unwrap_or_default()
    }

    /// An error here may lie in a state that no order reaches, so it says nothing about the test.
    fn items_in_all_states(&self, tools: &mut Tools) -> Result<Option<Items>> {
        let mut nodes = OrderedMap::from_iter(self.starts.iter().map(|node| (node.serial, node.clone())));
        let mut expanded = 0;
        while let Some((_, node)) = nodes.get_index(expanded) {
            if node.speaks || nodes.len() * self.inputs.len().max(self.taken.len()) > MAX_PAIRS {
                return Ok(None);
            }
            let node = node.clone();
            for input in self.inputs.values() {
                let Some(ends) = ends_of_call(tools, &node, input, None)? else { return Ok(None) };
                nodes.extend(ends.into_iter().map(|(node, _)| (node.serial, node)));
            }
            expanded += 1;
        }

        let mut certain = Items::new();
        for (input, answer) in self.taken.values() {
            let mut all = Vec::new();
            for node in nodes.values() {
                let Some(ends) = ends_of_call(tools, node, input, answer.as_deref())? else { return Ok(None) };
                all.extend(ends);
            }
            certain.extend(runs::common_items(all.iter().map(|(_, gains)| gains)));
        }
        Ok(Some(certain))
    }
}

type Ends = Vec<(Arc<Node>, Gains)>;

/// Where `input` leads with at most one output, which is `answer` if that is given. `None` if some may be missing.
fn ends_of_call(
    tools: &mut Tools,
    node: &Node,
    input: &Observation,
    answer: Option<&Observation>,
) -> Result<Option<Ends>> {
    let inside = tools.nodes.after(tools.tracker, node, Some(input), true)?;
    let (mut ends, mut is_complete) = (Ends::new(), inside.is_complete);
    for (node, gains) in &inside.nodes {
        if node.speaks {
            let answered = tools.nodes.after(tools.tracker, node, answer, true)?;
            is_complete &= answered.is_complete;
            ends.extend(answered.nodes.iter().map(|(node, more)| (node.clone(), gains.then(more))));
        } else if answer.is_none() {
            ends.push((node.clone(), gains.clone()));
        }
    }
    Ok(is_complete.then_some(ends))
}
