//! Recovers the steps that lead to a node, or to an item, from its chain of parents.

use super::shard::{self, NodeView, TimedShard};
use crate::base::error::Result;
use crate::criteria::follower::Follower;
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
        let ZoneState { state, zone } = situation_of(&parent);
        let joined = zone_graph.ask(&state, &zone, |stepper, from| stepper.offered_at(from, node.step))?;
        steps.extend(zone_graph.stepper.run(&state, joined)?);
        node = parent;
    }
    steps.reverse();
    Ok(steps)
}

pub fn path_to(stored: &Stored<TimedShard>, node: NodeId) -> Result<Vec<Choice>> {
    Ok(steps_to(stored.shards, stored.semantics, node)?.into_iter().map(|step| step.choice).collect())
}

/// The first step from `node` that covers `item`.
pub fn step_covering(stored: &Stored<TimedShard>, node: NodeId, item: ItemId) -> Result<Option<Choice>> {
    let node = shard::node(stored.shards, node);
    let zone_state = situation_of(&node);
    let mut tokens = TokenSet::default();
    tokens.add(node.block, node.tokens);

    let mut follower = Follower::new(stored.observer, stored.semantics);
    let mut zone_graph = ZoneGraph::reachability(stored.semantics);
    for joined in zone_graph.offered(&zone_state, stored.edges_covering(item))? {
        if let Some((step, _)) = zone_graph.follow(&zone_state, joined)?
            && follower.advance(&tokens, node.state, &step)?.items.contains(&item)
        {
            return Ok(Some(step.choice));
        }
    }
    Ok(None)
}

fn situation_of(node: &NodeView) -> ZoneState {
    let mut zone = Zone::default();
    zone.load(node.zone);
    ZoneState { state: node.state.into(), zone }
}
