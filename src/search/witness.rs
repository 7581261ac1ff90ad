//! Recovers the steps that lead to a node, or to an item, from what the search stored.

use super::discrete::DiscreteShard;
use super::space::Sighting;
use super::table::NodeId;
use crate::base::error::Result;
use crate::observer::Observer;
use crate::observer::follower::{Advanced, Follower};
use crate::observer::tokens::{LiveId, TokenSet, ones};
use crate::semantics::Semantics;
use crate::semantics::step::{Choice, Step};
use crate::semantics::stepper::Stepper;

pub struct Retracer<'a> {
    shards: &'a [DiscreteShard],
    stepper: Stepper<'a>,
    follower: Follower<'a>,
}

impl<'a> Retracer<'a> {
    pub fn new(shards: &'a [DiscreteShard], semantics: &'a Semantics, observer: &'a Observer) -> Self {
        Retracer { shards, stepper: Stepper::new(semantics), follower: Follower::new(observer, semantics) }
    }

    fn state(&self, node: NodeId) -> &'a [u64] {
        self.shards[node.shard()].node(node.index()).0
    }

    /// The tokens of `node` in the order of their arrival, each with the node that it came from.
    fn tokens(&self, node: NodeId) -> Vec<(LiveId, NodeId)> {
        let shard = &self.shards[node.shard()];
        let (_, block) = shard.node(node.index());
        let groups = shard.history(node.index()).into_iter();
        groups.flat_map(|(bits, parent)| ones(bits).map(move |bit| (LiveId::new(block, bit), parent))).collect()
    }

    /// A shortest path to `node`.
    pub fn path_to(&mut self, node: NodeId) -> Result<Vec<Choice>> {
        let (token, parent) = self.tokens(node)[0];
        self.carrying(node, token, parent, Vec::new())
    }

    /// A shortest path that covers the sighting's item.
    pub fn covering(&mut self, sighting: Sighting) -> Result<Vec<Choice>> {
        if !sighting.by_step {
            return self.path_to(sighting.node);
        }
        let (choice, token, parent) =
            self.earliest_cause(sighting.node, |_| true, |after| after.items.contains(&sighting.item))?;
        self.carrying(sighting.node, token, parent, vec![choice])
    }

    /// The path that first brought `token` to `node`, from `parent`, followed by `reversed` in reverse.
    fn carrying(
        &mut self,
        mut node: NodeId,
        mut token: LiveId,
        mut parent: NodeId,
        mut reversed: Vec<Choice>,
    ) -> Result<Vec<Choice>> {
        while parent != NodeId::NONE {
            let (target, wanted) = (self.state(node), token);
            let choice;
            node = parent;
            (choice, token, parent) =
                self.earliest_cause(node, |step| step.target[..] == *target, |after| after.tokens.contains(wanted))?;
            reversed.push(choice);
        }
        reversed.reverse();
        Ok(reversed)
    }

    /// The step from `node`, and the token there, that bring about `result`. The earliest token is nearer to the
    /// initial state than the result is, so following causes back comes to an end.
    fn earliest_cause(
        &mut self,
        node: NodeId,
        fits: impl Fn(&Step) -> bool,
        result: impl Fn(&Advanced) -> bool,
    ) -> Result<(Choice, LiveId, NodeId)> {
        let state = self.state(node);
        let mut steps = self.stepper.steps(state)?;
        steps.retain(fits);
        for (token, parent) in self.tokens(node) {
            for step in &steps {
                if result(&self.follower.advance(&TokenSet::of(token), state, step)?) {
                    return Ok((step.choice.clone(), token, parent));
                }
            }
        }
        unreachable!("the search stored a result that none of its node's steps and tokens gives")
    }
}
