//! Recovers the steps that lead to a node, or to an item, from its chain of parents.

use super::shard::{self, NodeView, TimedShard};
use crate::base::error::Result;
use crate::criteria::follower::{Observed, Position};
use crate::criteria::tokens::{ItemId, TokenSet};
use crate::engines::search::space::Stored;
use crate::engines::search::table::NodeId;
use crate::semantics::Semantics;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::step::{Choice, Step};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};

pub fn steps_to(shards: &[TimedShard], semantics: &Semantics, node: NodeId) -> Result<Vec<Step>> {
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

/// See `Worker::path`.
pub fn path(stored: Stored<TimedShard>, node: NodeId, covering: Option<ItemId>) -> Result<Vec<Choice>> {
    let mut path = Vec::from_iter(steps_to(stored.shards, stored.semantics, node)?.into_iter().map(|step| step.choice));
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

fn zone_state_of(node: &NodeView) -> ZoneState {
    let mut zone = Zone::default();
    zone.load(node.zone);
    ZoneState { state: node.state.into(), zone }
}
