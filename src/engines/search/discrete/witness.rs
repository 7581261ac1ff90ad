//! Recovers the steps that lead to a node, or to an item, from the parents that the search stored.

use super::shard::DiscreteShard;
use crate::base::error::Result;
use crate::criteria::follower::{Advanced, Follower};
use crate::criteria::tokens::{ItemId, LiveId, TokenSet, ones};
use crate::engines::search::space::Stored;
use crate::engines::search::table::NodeId;
use crate::model::{Edge, EdgeId};
use crate::semantics::step::{Choice, Step};
use crate::semantics::stepper::Stepper;

struct PathRecovery<'a> {
    stored: Stored<'a, DiscreteShard>,
    stepper: Stepper<'a>,
    follower: Follower<'a>,
}

/// A token at a node, and the node from which it first came there.
#[derive(Clone, Copy)]
struct Presence {
    node: NodeId,
    token: LiveId,
    parent: NodeId,
}

/// See `Worker::path`.
pub fn path(stored: Stored<DiscreteShard>, node: NodeId, covering: Option<ItemId>) -> Result<Vec<Choice>> {
    let Stored { semantics, observer, .. } = stored;
    let mut recovery =
        PathRecovery { stored, stepper: Stepper::new(semantics), follower: Follower::new(observer, semantics) };
    let Some(item) = covering else { return recovery.path_bringing(recovery.presences(node)[0]) };

    let edges = recovery.stored.edges_covering(item);
    let (cause, last) = recovery.earliest_cause(node, edges, |_| true, |after| after.items.contains(&item))?;
    let mut path = recovery.path_bringing(cause)?;
    path.push(last);
    Ok(path)
}

impl<'a> PathRecovery<'a> {
    fn state(&self, node: NodeId) -> &'a [u64] {
        self.stored.shards[node.shard()].node(node.index()).0
    }

    /// The tokens at `node`, in the order of their arrival.
    fn presences(&self, node: NodeId) -> Vec<Presence> {
        let shard = &self.stored.shards[node.shard()];
        let (_, block) = shard.node(node.index());
        let mut presences = Vec::new();
        for (bits, parent) in shard.history(node.index()) {
            presences.extend(ones(bits).map(|bit| Presence { node, token: LiveId::new(block, bit), parent }));
        }
        presences
    }

    /// The path that first brought the token to its node.
    fn path_bringing(&mut self, mut presence: Presence) -> Result<Vec<Choice>> {
        let semantics = self.stored.semantics;
        let mut path = Vec::new();
        while presence.parent != NodeId::NONE {
            let target = self.state(presence.node);
            let ends_there =
                |_, edge: &Edge| semantics.location(target, &semantics.model.processes[edge.process]) == edge.target;
            let leads_there = |step: &Step| step.target[..] == *target;
            let brings_the_token = |after: &Advanced| after.tokens.contains(presence.token);
            let (cause, choice) = self.earliest_cause(presence.parent, ends_there, leads_there, brings_the_token)?;
            path.push(choice);
            presence = cause;
        }
        path.reverse();
        Ok(path)
    }

    /// The token at `node`, and the step from there, that bring about `result`. The earliest token is nearer to the
    /// initial state than the result is, so following causes back comes to an end.
    fn earliest_cause(
        &mut self,
        node: NodeId,
        edges: impl Fn(EdgeId, &Edge) -> bool,
        fits: impl Fn(&Step) -> bool,
        result: impl Fn(&Advanced) -> bool,
    ) -> Result<(Presence, Choice)> {
        let state = self.state(node);
        // There is a witness for each item, so no step is run before it is needed.
        let mut unrun = self.stepper.offered_with(state, edges)?.into_iter();
        let mut steps = Vec::new();

        for presence in self.presences(node) {
            let tokens = TokenSet::of(presence.token);
            for position in 0.. {
                while position == steps.len()
                    && let Some(joined) = unrun.next()
                {
                    steps.extend(self.stepper.run(state, joined)?.filter(&fits));
                }
                let Some(step) = steps.get(position) else { break };
                if result(&self.follower.advance(&tokens, state, step)?) {
                    return Ok((presence, step.choice.clone()));
                }
            }
        }
        unreachable!("the search stored a result that none of its node's steps and tokens gives")
    }
}
