//! Joins enabled edges into steps: channels, committed locations and priorities.

pub mod priorities;
#[cfg(test)]
mod twin;

use smallvec::SmallVec;

use super::clocks::values::ClockValues;
use super::clocks::{Bound, Constraint, Constraints, Timing};
use super::step::{self, Choice, Part, Step};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{grouped, limits};
use crate::model::lang::program::CellId;
use crate::model::{Model, Urgency};

/// An edge whose guard holds, as far as that can be told without the clocks.
pub struct Enabled {
    pub part: Part,
    pub channel: Option<CellId>,
    pub clock_guard: Constraints,
    /// False if the caller wants no step with this edge. It then matters only by the steps that it preempts.
    pub is_wanted: bool,
}

/// A step that has not been run yet.
#[derive(Clone)]
pub struct Joined {
    pub choice: Choice,
    pub clock_guard: Constraints,
    channel: Option<CellId>,
}

impl Joined {
    #[inline]
    fn alone(initiator: &Enabled) -> Joined {
        let choice = [initiator.part.clone()].into();
        Joined { choice, clock_guard: initiator.clock_guard.clone(), channel: initiator.channel }
    }

    fn with(mut self, receiver: &Enabled) -> Joined {
        self.choice.push(receiver.part.clone());
        self.clock_guard.extend_from_slice(&receiver.clock_guard);
        self
    }

    /// The step for an update that raises `fault` in `state`.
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

    /// Whether some edge leaves a committed location. While a process is in one, only such a step can be taken.
    pub fn leaves_committed(&self, model: &Model) -> bool {
        self.choice.iter().any(|part| model.locations[model.edges[part.edge].source].urgency == Urgency::Committed)
    }
}

/// Adds the wanted steps that `initiator` begins. `receivers` are sorted by channel, and then by process.
#[inline]
pub fn join(
    model: &Model,
    initiator: &Enabled,
    receivers: &[Enabled],
    clocks: &ClockValues,
    steps: &mut Vec<Joined>,
) -> Result<()> {
    let alone = Joined::alone(initiator);
    let Some(sync) = &model.edges[initiator.part.edge].sync else {
        steps.push(alone);
        return Ok(());
    };

    let (first_new, partners) = (steps.len(), partners(model, initiator, receivers));
    if sync.broadcast {
        broadcast(model, alone, &partners.collect::<SmallVec<[_; 8]>>(), clocks, steps)?;
    } else {
        let wanted = partners.flatten().filter(|receiver| receiver.is_wanted);
        steps.extend(wanted.map(|receiver| alone.clone().with(receiver)));
    }
    steps[first_new..].iter().try_for_each(|joined| check_inputs(model, &joined.choice))
}

/// For each other process that listens on the channel of `initiator`, its receivers.
#[inline]
pub fn partners<'e>(
    model: &'e Model,
    initiator: &'e Enabled,
    receivers: &'e [Enabled],
) -> impl Iterator<Item = &'e [Enabled]> + Clone {
    let from_first = &receivers[receivers.partition_point(|receiver| receiver.channel < initiator.channel)..];
    let listening = &from_first[..from_first.partition_point(|receiver| receiver.channel == initiator.channel)];
    let process = |enabled: &Enabled| model.edges[enabled.part.edge].process;
    listening
        .chunk_by(move |a, b| process(a) == process(b))
        .filter(move |group| process(&group[0]) != process(initiator))
}

/// Each process takes part with one of its receivers, or stays out where the clocks allow none of them. Combinations
/// that no value of `clocks` allows are dropped as they arise, so they multiply only where the zone really splits.
fn broadcast(
    model: &Model,
    sender: Joined,
    by_process: &[&[Enabled]],
    clocks: &ClockValues,
    steps: &mut Vec<Joined>,
) -> Result<()> {
    // Counting first saves building a million combinations only to refuse them.
    let is_sure = |receiver: &&Enabled| receiver.is_wanted && receiver.clock_guard.is_empty();
    let sure_ways = by_process.iter().map(|receivers| receivers.iter().filter(is_sure).count().max(1));
    within_limit(model, &sender, sure_ways.fold(1, usize::saturating_mul))?;

    let first_new = steps.len();
    // Depth first, because each unfinished combination may hold a zone of its own.
    let mut unfinished = SmallVec::<[_; 4]>::from_iter(Partial::within(sender, clocks).map(|partial| (partial, 0)));
    while let Some((partial, decided)) = unfinished.pop() {
        within_limit(model, &partial.joined, steps.len() - first_new + unfinished.len())?;
        let Some(receivers) = by_process.get(decided) else {
            steps.push(partial.joined);
            continue;
        };

        let waiting = unfinished.len();
        let wanted = receivers.iter().filter(|receiver| receiver.is_wanted);
        unfinished.extend(wanted.filter_map(|receiver| Some((partial.with(receiver)?, decided + 1))));
        let guards: SmallVec<[_; 4]> = receivers.iter().map(|receiver| &receiver.clock_guard).collect();
        for staying_out in partial.avoiding(&guards) {
            within_limit(model, &staying_out.joined, unfinished.len())?;
            unfinished.push((staying_out, decided + 1));
        }
        unfinished[waiting..].reverse();
    }
    Ok(())
}

#[inline]
fn check_inputs(model: &Model, choice: &[Part]) -> Result<()> {
    if choice.iter().filter(|part| model.edges[part.edge].input.is_some()).count() <= 1 {
        return Ok(());
    }
    let message = format!("a step has at most one input, but {} has more", step::format_edges(model, choice));
    Err(Error::at(&model.edges[choice[0].edge].span, message).with_kind(ErrorKind::Model))
}

fn within_limit(model: &Model, one_way: &Joined, ways: usize) -> Result<()> {
    if ways as u64 <= limits::BROADCAST_COMBINATIONS {
        return Ok(());
    }
    let limit = grouped(limits::BROADCAST_COMBINATIONS);
    let message = format!("a step of this edge can be taken in more than {limit} ways");
    Err(Error::at(&model.edges[one_way.choice[0].edge].span, message).with_kind(ErrorKind::Limit))
}

/// A step that is being put together, with the clock values that it still allows.
struct Partial<'z> {
    joined: Joined,
    clocks: ClockValues<'z>,
}

impl<'z> Partial<'z> {
    /// `None` if none of `clocks` meets the step's guard.
    fn within(joined: Joined, clocks: &ClockValues<'z>) -> Option<Self> {
        Some(Partial { clocks: clocks.meeting(&joined.clock_guard)?, joined })
    }

    fn with(&self, receiver: &Enabled) -> Option<Self> {
        Some(Partial {
            clocks: self.clocks.meeting(&receiver.clock_guard)?,
            joined: self.joined.clone().with(receiver),
        })
    }

    /// The step, narrowed to where none of `guards` holds. That set is not convex, so it comes in convex pieces. Each
    /// piece's clock guard negates a constraint of every guard, so the piece is valid in any other zone too.
    fn avoiding<'g>(self, guards: &'g [&Constraints]) -> impl Iterator<Item = Self> + use<'z, 'g> {
        let is_unavoidable = guards.iter().any(|guard| guard.is_empty());
        let mut unfinished = Vec::from_iter((!is_unavoidable).then_some((self, 0)));
        std::iter::from_fn(move || {
            loop {
                let (partial, avoided) = unfinished.pop()?;
                let Some(guard) = guards.get(avoided) else { return Some(partial) };
                unfinished.extend(partial.failing(guard).into_iter().rev().map(|piece| (piece, avoided + 1)));
            }
        })
    }

    /// The pieces of the step in which `guard` does not hold.
    fn failing(mut self, guard: &[Constraint]) -> Vec<Self> {
        if let Some(failing) = guard.iter().find(|constraint| self.rules_out(constraint)) {
            if !self.joined.clock_guard.contains(&failing.negated()) {
                self.joined.clock_guard.push(failing.negated());
            }
            return vec![self];
        }
        (0..guard.len()).filter_map(|position| self.failing_first_at(guard, position)).collect()
    }

    fn failing_first_at(&self, guard: &[Constraint], position: usize) -> Option<Self> {
        let added = [&guard[..position], &[guard[position].negated()]].concat();
        if self.rules_out(&added[position]) {
            return None;
        }
        let clocks = self.clocks.meeting(&added)?;
        let mut joined = self.joined.clone();
        joined.clock_guard.extend(added);
        Some(Partial { joined, clocks })
    }

    /// Whether `constraint` contradicts the clock values, or one constraint of the step's own guard.
    fn rules_out(&self, constraint: &Constraint) -> bool {
        let contradicts = |own: &Constraint| {
            (own.left, own.right) == (constraint.right, constraint.left)
                && own.bound.plus(constraint.bound) < Bound::ZERO
        };
        self.clocks.excludes(constraint) || self.joined.clock_guard.iter().any(contradicts)
    }
}
