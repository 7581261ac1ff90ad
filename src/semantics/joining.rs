//! Joins enabled edges into steps: channels, committed locations and priorities.

use smallvec::SmallVec;

use super::clocks::{Bound, Constraints, Timing};
use super::step::{self, Choice, Part, Step};
use crate::base::error::{Error, Result};
use crate::base::{Map, grouped, limits};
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
    /// The step, as one whose update has this `fault` in `state`.
    pub fn faulty(self, state: &[u64], fault: Error) -> Step {
        Step {
            choice: self.choice,
            messages: SmallVec::new(),
            effects: Vec::new(),
            target: state.into(),
            timing: Timing { guard: self.clock_guard.into_vec(), ..Timing::default() },
            fault: Some(fault),
        }
    }

    fn with(&self, receiver: &Enabled) -> Joined {
        let mut joined = self.clone();
        joined.choice.push(receiver.part.clone());
        joined.clock_guard.extend_from_slice(&receiver.clock_guard);
        joined
    }

    /// Adds the step where none of `guards` holds. That is no convex set, so it comes in variants that each are one.
    fn add_unless<'g>(
        &self,
        model: &Model,
        guards: impl Iterator<Item = &'g Constraints> + Clone,
        steps: &mut Vec<Joined>,
    ) -> Result<()> {
        if guards.clone().any(|guard| guard.is_empty()) {
            return Ok(());
        }
        let mut variants = vec![self.clone()];
        for guard in guards {
            for variant in std::mem::take(&mut variants) {
                let failing = (0..guard.len()).map(|position| variant.failing_at(guard, position));
                variants.extend(failing.filter(Joined::is_consistent));
                within_limit(model, &variants)?;
            }
        }
        steps.append(&mut variants);
        within_limit(model, steps)
    }

    /// The step where the first constraint of `guard` that fails is the one at `position`.
    fn failing_at(&self, guard: &Constraints, position: usize) -> Joined {
        let mut failing = self.clone();
        failing.clock_guard.extend_from_slice(&guard[..position]);
        failing.clock_guard.push(guard[position].negated());
        failing
    }

    /// False if its last constraint plainly contradicts another.
    fn is_consistent(&self) -> bool {
        let Some(last) = self.clock_guard.last() else { return true };
        self.clock_guard.iter().all(|other| {
            (other.left, other.right) != (last.right, last.left) || other.bound.plus(last.bound) >= Bound::ZERO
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
    let by_process = listening(receivers, leader.channel).chunk_by(|a, b| process(a) == process(b));
    let by_other_process = by_process.filter(|group| process(&group[0]) != edge.process);

    let first_new = steps.len();
    if sync.broadcast {
        steps.append(&mut broadcast(model, alone, by_other_process)?);
    } else {
        steps.extend(by_other_process.flatten().map(|receiver| alone.with(receiver)));
    }
    steps[first_new..].iter().try_for_each(|joined| check_inputs(model, &joined.choice))
}

#[inline]
fn listening(receivers: &[Enabled], channel: Option<CellId>) -> &[Enabled] {
    let from_first = &receivers[receivers.partition_point(|receiver| receiver.channel < channel)..];
    &from_first[..from_first.partition_point(|receiver| receiver.channel == channel)]
}

/// Each process takes part with one of its receivers, or stays out where the clocks allow none of them.
fn broadcast<'e>(
    model: &Model,
    sender: Joined,
    by_process: impl Iterator<Item = &'e [Enabled]>,
) -> Result<Vec<Joined>> {
    let by_process: SmallVec<[&[Enabled]; 8]> = by_process.collect();
    // Counting first saves building a million combinations only to refuse them.
    let with_all_processes = by_process.iter().map(|receivers| receivers.len() as u64).fold(1, u64::saturating_mul);
    if with_all_processes > limits::BROADCAST_COMBINATIONS {
        return Err(too_many_ways(model, &sender));
    }

    let mut combinations = vec![sender];
    for receivers in by_process {
        let earlier = std::mem::take(&mut combinations);
        for joined in &earlier {
            combinations.extend(receivers.iter().map(|receiver| joined.with(receiver)));
            within_limit(model, &combinations)?;
        }
        for joined in &earlier {
            joined.add_unless(model, receivers.iter().map(|receiver| &receiver.clock_guard), &mut combinations)?;
        }
    }
    Ok(combinations)
}

#[inline]
fn check_inputs(model: &Model, choice: &[Part]) -> Result<()> {
    if choice.iter().filter(|part| model.edges[part.edge].input.is_some()).count() <= 1 {
        return Ok(());
    }
    let message = format!("a step has at most one input, but {} has more", step::spell_edges(model, choice));
    Err(Error::at(&model.edges[choice[0].edge].span, message))
}

fn within_limit(model: &Model, steps: &[Joined]) -> Result<()> {
    if steps.len() as u64 <= limits::BROADCAST_COMBINATIONS { Ok(()) } else { Err(too_many_ways(model, &steps[0])) }
}

fn too_many_ways(model: &Model, one_way: &Joined) -> Error {
    let limit = grouped(limits::BROADCAST_COMBINATIONS);
    let message = format!("a step of this edge can be taken in more than {limit} ways");
    Error::at(&model.edges[one_way.choice[0].edge].span, message)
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
        let of_channel = joined.channel.and_then(|channel| priorities.channels.get(&channel));
        let of_processes = joined.choice.iter().map(|part| priorities.processes[model.edges[part.edge].process]);
        (*of_channel.unwrap_or(&priorities.default), of_processes.max())
    };
    let mut ranked: Vec<_> = steps.drain(..).map(|joined| (rank(&joined), joined)).collect();

    // A step that asks nothing of the clocks rules out all below it, so only those above it need comparing in pairs.
    let floor = ranked.iter().filter(|(_, joined)| joined.clock_guard.is_empty()).map(|&(rank, _)| rank).max();
    ranked.retain(|&(rank, _)| Some(rank) >= floor);
    let rivals: Vec<_> = ranked.iter().filter(|&&(rank, _)| Some(rank) > floor).collect();

    for (own, joined) in &ranked {
        let higher = rivals.iter().filter(|(rank, _)| rank > own);
        joined.add_unless(model, higher.map(|(_, rival)| &rival.clock_guard), steps)?;
    }
    Ok(())
}

/// Tells apart the steps that have the same edges and values, and differ only in their clock guards.
pub fn number_variants(steps: &mut [Joined]) {
    let mut counts: Map<Choice, u32> = Map::default();
    for joined in steps {
        let count = counts.entry(joined.choice.clone()).or_default();
        joined.choice[0].variant = *count;
        *count += 1;
    }
}
