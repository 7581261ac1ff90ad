//! Takes needless steps out of a walk. It drops all steps of one kind of edge, or else a stretch, and then every later step
//! that is no longer allowed. The result is kept if it still covers the walk's items.

use super::taste::Kinds;
use super::work_of_step;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{OrderedMap, Set};
use crate::criteria::follower::Items;
use crate::criteria::product::{Observed, Position};
use crate::criteria::tokens::ItemId;
use crate::engines::search::steering::Walk;
use crate::semantics::step::Choice;
use crate::semantics::transition_system::TransitionSystem;
use crate::semantics::zone_graph::ZoneState;

/// A try ends when so many steps in a row are not allowed, as the walk has then lost its way.
const MOST_SKIPPED: usize = 24;

struct Taken {
    choice: Choice,
    /// The walk's items that this step is the first to cover.
    items: Vec<ItemId>,
    target: Position<ZoneState>,
}

pub struct Shortener<'p, 'a> {
    product: &'p mut Observed<'a>,
    kinds: &'p Kinds,
    start: Position<ZoneState>,
    visiting_work: u64,
    work_left: u64,
}

impl<'p, 'a> Shortener<'p, 'a> {
    pub fn new(product: &'p mut Observed<'a>, kinds: &'p Kinds, visiting_work: u64) -> Result<Self> {
        Ok(Shortener { start: product.initial()?, product, kinds, visiting_work, work_left: 0 })
    }

    pub fn shorten(&mut self, walk: Walk, work: u64, budget: &Budget) -> Result<Walk> {
        const FEWEST_REPLAYS: u64 = 4;
        let of_replay = walk.path.len() as u64 * (self.visiting_work + work_of_step(&self.start.state));
        if work < FEWEST_REPLAYS * of_replay || budget.cut(0).is_some() {
            return Ok(walk);
        }
        self.work_left = work;
        let items = walk.items.iter().map(|&(item, _)| item).collect();
        let Some(mut steps) = self.replay(&self.start.clone(), walk.path.iter(), items) else { return Ok(walk) };

        self.drop_kinds(&mut steps, budget);
        let mut length = steps.len() / 2;
        while length > 0 {
            let mut first = 0;
            while first + length < steps.len() && self.work_left > 0 && budget.cut(0).is_none() {
                first += if self.drop_stretch(&mut steps, first, length) { 0 } else { length };
            }
            length /= 2;
        }

        let covered = steps.iter().zip(1..).flat_map(|(step, depth)| step.items.iter().map(move |&item| (item, depth)));
        let items = covered.collect();
        let shorter = Walk { items, path: steps.into_iter().map(|step| step.choice).collect() };
        let is_real = self.product.system.stepper.semantics.precision.is_real();
        Ok(if is_real || self.product.system.has_real_run(&shorter.path).unwrap_or(false) { shorter } else { walk })
    }

    /// Tries the most frequent kinds first, as those are mostly loops of processes that do not matter.
    fn drop_kinds(&mut self, steps: &mut Vec<Taken>, budget: &Budget) {
        const MOST_KINDS: usize = 8;
        let (kinds, mut counts) = (self.kinds, OrderedMap::<usize, usize>::default());
        let kind_of = |step: &Taken| kinds.of_edge[step.choice[0].edge];
        steps.iter().for_each(|step| *counts.entry(kind_of(step)).or_default() += 1);
        counts.sort_by(|_, one, _, other| other.cmp(one));

        for &kind in counts.keys().take(MOST_KINDS) {
            if self.work_left == 0 || budget.cut(0).is_some() {
                return;
            }
            let is_kept = |step: &&Taken| kind_of(step) != kind || !step.items.is_empty();
            let items = steps.iter().flat_map(|step| &step.items).copied().collect();
            if let Some(fewer) =
                self.replay(&self.start.clone(), steps.iter().filter(is_kept).map(|step| &step.choice), items)
            {
                *steps = fewer;
            }
        }
    }

    /// Tells whether the walk can do without the stretch, and so has lost it.
    fn drop_stretch(&mut self, steps: &mut Vec<Taken>, first: usize, length: usize) -> bool {
        let from = first.checked_sub(1).map_or(&self.start, |before| &steps[before].target).clone();
        let lacking = steps[first..].iter().flat_map(|step| &step.items).copied().collect();
        let rest = self.replay(&from, steps[first + length..].iter().map(|step| &step.choice), lacking);
        rest.map(|rest| steps.splice(first.., rest)).is_some()
    }

    /// Those of `choices` that are allowed, until they have covered the `lacking` items. `None` if they never have.
    fn replay<'c>(
        &mut self,
        from: &Position<ZoneState>,
        choices: impl Iterator<Item = &'c Choice>,
        mut lacking: Set<ItemId>,
    ) -> Option<Vec<Taken>> {
        let (mut steps, mut skipped) = (Vec::<Taken>::new(), 0);
        for choice in choices {
            let at = steps.last().map_or(from, |last| &last.target);
            self.work_left = self.work_left.saturating_sub(self.visiting_work + work_of_step(&at.state));
            // A model error on a changed walk is left for the other engines to find.
            let Some((choice, covered, target)) = self.take(at, choice).ok()? else {
                skipped += 1;
                (skipped <= MOST_SKIPPED).then_some(())?;
                continue;
            };
            skipped = 0;
            steps.push(Taken {
                choice,
                items: covered.into_iter().filter(|item| lacking.remove(item)).collect(),
                target,
            });
            if lacking.is_empty() {
                return Some(steps);
            }
        }
        None
    }

    fn take(
        &mut self,
        at: &Position<ZoneState>,
        choice: &Choice,
    ) -> Result<Option<(Choice, Items, Position<ZoneState>)>> {
        let Some(step) = self.product.system.step_of(&at.state, choice)? else { return Ok(None) };
        let Some(arrived) = self.product.system.exactly_after(&at.state, &step)? else { return Ok(None) };
        self.product.system.check_invariant(&step.target)?;
        let (items, target) = self.product.advance(at, &step, arrived)?;
        Ok(Some((step.choice, items, target)))
    }
}
