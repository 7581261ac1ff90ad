//! A step is possible only where none of higher priority is enabled.

use super::{Enabled, Joined, Partial, partners, within_limit};
use crate::base::error::Result;
use crate::model::{Model, Priorities};
use crate::semantics::clocks::Constraints;
use crate::semantics::clocks::values::ClockValues;
use crate::semantics::step::Part;

/// The priority of a step's channel counts first, and then the highest of its processes'.
type Rank = (u32, u32);

/// Every edge of a model with priorities has a rank. A probe, which only asks about a state, has none.
fn is_ranked(model: &Model, part: &Part) -> bool {
    model.edges[part.edge].can_preempt
}

/// For each rank, the clock guards under which a state has a step of at least that rank.
pub struct PriorityFilter<'a> {
    model: &'a Model,
    priorities: &'a Priorities,
    /// Sorted, without repeats.
    guards: Vec<(Rank, Constraints)>,
}

impl<'a> PriorityFilter<'a> {
    pub fn new(
        model: &'a Model,
        priorities: &'a Priorities,
        initiators: &[Enabled],
        receivers: &[Enabled],
        is_committed: bool,
    ) -> Self {
        let mut filter = PriorityFilter { model, priorities, guards: Vec::new() };
        // The environment that `--system` adds may send at any time but need not, so its steps rule out no other.
        let is_added = |initiator: &&Enabled| model.locations[model.edges[initiator.part.edge].source].hidden;
        for initiator in initiators.iter().filter(|initiator| !is_added(initiator) && is_ranked(model, &initiator.part))
        {
            filter.add_steps_of(initiator, receivers, is_committed);
        }
        filter.guards.sort_unstable();
        filter.guards.dedup();
        filter
    }

    /// A broadcast needs no receiver, and one is enough to raise its rank. So its combinations need not be listed.
    fn add_steps_of(&mut self, initiator: &Enabled, receivers: &[Enabled], is_committed: bool) {
        let model = self.model;
        let (sync, alone) = (&model.edges[initiator.part.edge].sync, Joined::alone(initiator));
        let is_allowed = |joined: &Joined| !is_committed || joined.leaves_committed(model);
        let partners = partners(model, initiator, receivers).flatten();

        let is_broadcast = sync.as_ref().is_some_and(|sync| sync.broadcast);
        let smallest: Vec<Joined> = if (sync.is_none() || is_broadcast) && is_allowed(&alone) {
            vec![alone]
        } else {
            partners.clone().map(|receiver| alone.clone().with(receiver)).filter(is_allowed).collect()
        };
        for step in smallest {
            let rank = self.rank(&step);
            for receiver in partners.clone().filter(|_| is_broadcast) {
                let larger = step.clone().with(receiver);
                if self.rank(&larger) > rank {
                    self.guards.push((self.rank(&larger), larger.clock_guard));
                }
            }
            self.guards.push((rank, step.clock_guard));
        }
    }

    fn rank(&self, joined: &Joined) -> Rank {
        let Priorities { channels, default, processes } = self.priorities;
        let of_channel = joined.channel.and_then(|channel| channels.get(&channel)).unwrap_or(default);
        let of_processes = joined.choice.iter().map(|part| processes[self.model.edges[part.edge].process]);
        (*of_channel, of_processes.max().unwrap_or_default())
    }

    /// Narrows each step to the clock values at which no step of higher rank is enabled.
    pub fn restrict(&self, steps: &mut Vec<Joined>, clocks: &ClockValues) -> Result<()> {
        // A step without a clock guard preempts all of lower rank, so those need no comparing in pairs.
        let floor = self.guards.iter().rfind(|(_, guard)| guard.is_empty()).map(|&(rank, _)| rank);
        for step in std::mem::take(steps) {
            if !is_ranked(self.model, &step.choice[0]) {
                steps.push(step);
                continue;
            }
            let rank = self.rank(&step);
            if Some(rank) < floor {
                continue;
            }
            let first_higher = self.guards.partition_point(|(rival, _)| *rival <= rank);
            let higher: Vec<&Constraints> = self.guards[first_higher..].iter().map(|(_, guard)| guard).collect();
            let first_new = steps.len();
            for piece in Partial::within(step, clocks).into_iter().flat_map(|partial| partial.avoiding(&higher)) {
                within_limit(self.model, &piece.joined, steps.len() - first_new)?;
                steps.push(piece.joined);
            }
        }
        Ok(())
    }
}
