//! Joins enabled edges into steps: channels, committed locations and priorities.

use super::clocks::Constraints;
use super::step::{self, Choice, Part};
use crate::base::error::{Error, Result};
use crate::base::{grouped, limits};
use crate::lang::program::CellId;
use crate::model::{Model, Urgency};

/// An edge whose guard holds, as far as that can be told without the clocks.
pub struct Enabled {
    pub part: Part,
    pub channel: Option<CellId>,
    pub clock_guard: Constraints,
}

/// A step that has not been run yet.
#[derive(Clone)]
pub struct Joined {
    pub choice: Choice,
    pub clock_guard: Constraints,
    channel: Option<CellId>,
}

impl Joined {
    fn with(&self, receiver: &Enabled) -> Joined {
        let mut joined = self.clone();
        joined.choice.push(receiver.part.clone());
        joined.clock_guard.extend_from_slice(&receiver.clock_guard);
        joined
    }

    /// The step where none of `guards` holds. That is no convex set, so it comes in variants that each are one.
    fn unless<'g>(self, guards: impl Iterator<Item = &'g Constraints>) -> Vec<Joined> {
        guards.fold(vec![self], |variants, guard| {
            let failing_at = |variant: &Joined, position: usize| {
                let mut failing = variant.clone();
                failing.clock_guard.extend(guard[..position].iter().copied().chain([guard[position].negated()]));
                failing
            };
            let failing =
                variants.iter().flat_map(|variant| (0..guard.len()).map(move |position| failing_at(variant, position)));
            failing.filter(Joined::is_consistent).take(limits::BROADCAST_COMBINATIONS as usize + 1).collect()
        })
    }

    /// False if two of its constraints plainly contradict each other.
    fn is_consistent(&self) -> bool {
        let Some(last) = self.clock_guard.last() else { return true };
        self.clock_guard.iter().all(|other| {
            (other.left, other.right) != (last.right, last.left)
                || other.bound.plus(last.bound) >= super::clocks::Bound::ZERO
        })
    }
}

/// Adds the steps that `leader` begins. `receivers` are sorted by channel, and then by process.
#[inline]
pub fn join(model: &Model, leader: &Enabled, receivers: &[Enabled], steps: &mut Vec<Joined>) -> Result<()> {
    let edge = &model.edges[leader.part.edge];
    let alone = Joined {
        choice: [leader.part.clone()].into(),
        clock_guard: leader.clock_guard.clone(),
        channel: leader.channel,
    };
    let Some(sync) = &edge.sync else {
        steps.push(alone);
        return Ok(());
    };
    let process = |receiver: &Enabled| model.edges[receiver.part.edge].process;
    let from_first = &receivers[receivers.partition_point(|receiver| receiver.channel < leader.channel)..];
    let listening = &from_first[..from_first.partition_point(|receiver| receiver.channel == leader.channel)];
    let by_process =
        listening.chunk_by(|a, b| process(a) == process(b)).filter(|group| process(&group[0]) != edge.process);

    let first_new = steps.len();
    if sync.broadcast {
        let mut combinations = vec![alone];
        for group in by_process {
            let taking_part = combinations.iter().flat_map(|joined| group.iter().map(|receiver| joined.with(receiver)));
            let staying_out = combinations
                .iter()
                .flat_map(|joined| joined.clone().unless(group.iter().map(|receiver| &receiver.clock_guard)));
            combinations = taking_part.chain(staying_out).take(limits::BROADCAST_COMBINATIONS as usize + 1).collect();
            within_limit(model, &combinations)?;
        }
        steps.append(&mut combinations);
    } else {
        steps.extend(by_process.flatten().map(|receiver| alone.with(receiver)));
    }

    let inputs = |joined: &&Joined| joined.choice.iter().filter(|part| model.edges[part.edge].input.is_some()).count();
    match steps[first_new..].iter().find(|joined| inputs(joined) > 1) {
        Some(joined) => Err(Error::at(
            &edge.span,
            format!("a step has at most one input, but {} has more", step::spell_edges(model, &joined.choice)),
        )),
        None => Ok(()),
    }
}

fn within_limit(model: &Model, steps: &[Joined]) -> Result<()> {
    if steps.len() as u64 <= limits::BROADCAST_COMBINATIONS {
        return Ok(());
    }
    let message =
        format!("a step of this edge can be taken in more than {} ways", grouped(limits::BROADCAST_COMBINATIONS));
    Err(Error::at(&model.edges[steps[0].choice[0].edge].span, message))
}

/// For a state with a committed location.
pub fn keep_committed(model: &Model, steps: &mut Vec<Joined>) {
    let leaves_committed = |part: &Part| model.locations[model.edges[part.edge].source].urgency == Urgency::Committed;
    steps.retain(|joined| joined.choice.iter().any(leaves_committed));
}

/// A step is possible only where none of higher priority is enabled. Its channel's priority counts first, and then the
/// highest of its processes'.
pub fn apply_priorities(model: &Model, steps: &mut Vec<Joined>) -> Result<()> {
    let Some(priorities) = &model.priorities else { return Ok(()) };
    let rank = |joined: &Joined| {
        let of_channel =
            joined.channel.and_then(|channel| priorities.channels.get(&channel)).unwrap_or(&priorities.default);
        (*of_channel, joined.choice.iter().map(|part| priorities.processes[model.edges[part.edge].process]).max())
    };
    let all: Vec<_> = steps.drain(..).map(|joined| (rank(&joined), joined)).collect();
    for (own, joined) in &all {
        steps.extend(
            joined.clone().unless(all.iter().filter(|(rank, _)| rank > own).map(|(_, higher)| &higher.clock_guard)),
        );
        within_limit(model, steps)?;
    }
    Ok(())
}

/// Tells apart the steps that have the same edges and values, and differ only in their clock guards.
pub fn number_variants(steps: &mut [Joined]) {
    let mut counts: crate::base::Map<Choice, u32> = Default::default();
    for joined in steps {
        let count = counts.entry(joined.choice.clone()).or_default();
        joined.choice[0].variant = *count;
        *count += 1;
    }
}
