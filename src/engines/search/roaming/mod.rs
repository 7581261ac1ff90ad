//! Finds items that lie hundreds or thousands of steps deep, by long random walks.
//!
//! A walk is made of legs. Each leg has its own `taste`, which favours some edges and shuns others, as a walk that treats
//! all alike never drains a battery that it can also charge. Where a leg gives a variable or a clock a value that it has
//! never had, that place is kept among the `frontier`, and later legs go on from there. Roaming proves nothing about
//! what it does not find.

mod frontier;
mod shorten;
mod taste;

use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use rand::{Rng, SeedableRng};

use self::frontier::{Frontier, Place};
use self::shorten::Shortener;
use self::taste::{Kinds, Taste};
use super::steering::Walk;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{OrderedSet, Random, Set};
use crate::criteria::Observer;
use crate::criteria::product::Observed;
use crate::criteria::tokens::ItemId;
use crate::model::EdgeId;
use crate::semantics::step::{Choice, Step};
use crate::semantics::transition_system::TransitionSystem;
use crate::semantics::zone_graph::ZoneState;
use crate::semantics::{Semantics, story};

/// No walk is longer than this, as it is to become a test.
const MOST_STEPS: usize = 20_000;
/// A leg ends after a number of steps with nothing new, which is two to the power of one of these.
const PATIENCE: std::ops::RangeInclusive<u32> = 3..=9;
/// The work on a step besides its guards, and the bounds of a zone that take one more unit.
const WORK_PER_STEP: u64 = 100;
const BOUNDS_PER_WORK: u64 = 2;
/// The walks of one call share as much work on shortening as it may spend in vain, and at least this much.
const LEAST_SHORTENING_WORK: u64 = 1 << 24;

pub struct Roamer<'a> {
    semantics: &'a Semantics,
    product: Observed<'a>,
    random: Random,
    kinds: Kinds,
    frontier: Frontier,
    is_taken: IndexVec<EdgeId, bool>,
    /// The work on the guards of one state.
    visiting_work: u64,
    work: u64,
}

impl<'a> Roamer<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer, visiting_work: u64, seed: u64) -> Result<Self> {
        let mut product = Observed::model(semantics, observer);
        Ok(Roamer {
            semantics,
            random: Random::seed_from_u64(seed),
            kinds: Kinds::of(&semantics.model),
            frontier: Frontier::new(semantics, product.initial()?),
            product,
            is_taken: index_vec![false; semantics.model.edges.len()],
            visiting_work,
            work: 0,
        })
    }

    /// Walks that cover some of `open`, which loses those items. It ends after so much `fruitless_work`, and a later call
    /// goes on from there. A model error comes with its trace.
    pub fn roam(&mut self, open: &mut OrderedSet<ItemId>, fruitless_work: u64, budget: &Budget) -> Result<Vec<Walk>> {
        self.product.system.stepper.watch(budget);
        let (mut walks, mut work_ends) = (Vec::new(), self.work + fruitless_work);
        while !open.is_empty() && self.work < work_ends && budget.cut(self.frontier.bytes()).is_none() {
            let walk = match self.leg(open) {
                Err(_) if self.product.system.stepper.cut().is_some() => break,
                walk => walk?,
            };
            if let Some(walk) = walk {
                walks.push(walk);
                work_ends = self.work + fruitless_work;
            }
        }

        let mut shortener = Shortener::new(&mut self.product, &self.kinds, self.visiting_work)?;
        let share = fruitless_work.max(LEAST_SHORTENING_WORK) / walks.len().max(1) as u64;
        walks.into_iter().map(|walk| shortener.shorten(walk, share, budget)).collect()
    }

    /// Goes on from some place of the frontier. Gives the whole walk if that covers any of `open`.
    fn leg(&mut self, open: &mut OrderedSet<ItemId>) -> Result<Option<Walk>> {
        let mut place = self.frontier.pick(&mut self.random);
        let taste = match place.taste.clone().filter(|_| self.random.random()) {
            Some(successful) => successful,
            None => Rc::new(Taste::new(&self.kinds, &mut self.random)),
        };
        let mut leg = Leg::new(taste.clone(), self.semantics.model.processes.len());
        let patience = 1 << self.random.random_range(PATIENCE);
        let (mut items, mut last_news) = (Vec::new(), place.depth);
        self.work += WORK_PER_STEP;

        while place.depth < MOST_STEPS.min(last_news + patience) && items.len() < open.len() {
            let traced = |error, path: Vec<Choice>| story::with_trace(error, self.semantics, "a trace", &path);
            let next = self.next_step(&place.at.state, &mut leg);
            let Some((step, arrived)) = next.map_err(|error| traced(error, self.frontier.path_to(&place)))? else {
                break;
            };
            let (covered, target) = self.product.advance(&place.at, &step, arrived)?;
            let before = std::mem::replace(&mut place, self.frontier.step_on(step.choice.clone(), target, &taste));
            let invariant = self.product.system.check_invariant(&step.target);
            invariant.map_err(|error| traced(error, self.frontier.path_to(&place)))?;

            let is_timed = self.semantics.model.is_timed();
            let context = is_timed.then(|| self.product.system.known_context(&step.target)).transpose()?;
            let mut is_news = self.frontier.note(&before, &place, context.as_deref());
            for part in &step.choice {
                is_news |= !std::mem::replace(&mut self.is_taken[part.edge], true);
            }
            let is_first = |item: &ItemId| open.contains(item) && leg.covered.insert(*item);
            items.extend(covered.into_iter().filter(is_first).map(|item| (item, place.depth)));
            if is_news || items.last().is_some_and(|&(_, depth)| depth == place.depth) {
                last_news = place.depth;
            }
        }
        let walk = self.walk_to(&place, items, open);
        self.frontier.end_leg();
        walk
    }

    /// The walk up to the last of the `items`, which `open` loses, unless stopwatches leave it no real times.
    fn walk_to(
        &mut self,
        end: &Place,
        items: Vec<(ItemId, usize)>,
        open: &mut OrderedSet<ItemId>,
    ) -> Result<Option<Walk>> {
        let Some(&(_, length)) = items.last() else { return Ok(None) };
        let mut path = self.frontier.path_to(end);
        path.truncate(length);
        if !self.semantics.precision.is_real() {
            self.work += (self.visiting_work + WORK_PER_STEP) * length as u64;
            if !self.product.system.has_real_run(&path)? {
                return Ok(None);
            }
        }
        items.iter().for_each(|(item, _)| _ = open.swap_remove(item));
        Ok(Some(Walk { path, items }))
    }

    /// Tries the steps in the order of the leg's liking, until the invariants and the clocks allow one.
    fn next_step(&mut self, from: &ZoneState, leg: &mut Leg) -> Result<Option<(Step, ZoneState)>> {
        let (model, system) = (&*self.semantics.model, &mut self.product.system);
        let mut offered = system.offered(from, |_, _| true)?;
        let liking = |choice: &Choice| {
            let is_new = choice.iter().any(|part| !self.is_taken[part.edge]);
            leg.taste.liking(model, &self.kinds, choice, is_new, &leg.idle, &mut self.random)
        };
        let mut likings = Vec::from_iter(offered.iter().map(|joined| &joined.choice).map(liking));
        self.work += self.visiting_work;

        while let Some(best) = (0..likings.len()).max_by(|&one, &other| likings[one].total_cmp(&likings[other])) {
            likings.swap_remove(best);
            self.work += work_of_step(from);
            let Some(step) = system.stepper.run(&from.state, offered.swap_remove(best))? else { continue };
            if let Some(arrived) = system.exactly_after(from, &step)? {
                leg.idle.iter_mut().for_each(|steps| *steps += 1);
                step.choice.iter().for_each(|part| leg.idle[model.edges[part.edge].process.index()] = 0);
                return Ok(Some((step, arrived)));
            }
        }
        Ok(None)
    }
}

fn work_of_step(from: &ZoneState) -> u64 {
    WORK_PER_STEP + from.zone.words().len() as u64 / BOUNDS_PER_WORK
}

struct Leg {
    taste: Rc<Taste>,
    /// For each process, the steps since it last moved.
    idle: Vec<u32>,
    covered: Set<ItemId>,
}

impl Leg {
    fn new(taste: Rc<Taste>, processes: usize) -> Self {
        Leg { taste, idle: vec![0; processes], covered: Set::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::coverage::Coverage;
    use crate::criteria::replay::Replayer;
    use crate::testing::{cases, coverage, networks};

    /// The walks, each checked by a replay, and the number of items that they leave.
    fn replayed_walks(coverage: &Coverage, work: u64, seed: u64) -> (Vec<Walk>, usize) {
        let (semantics, observer) = (coverage.semantics(), coverage.observer());
        let mut open = observer.listed_items().collect();
        let walks =
            Roamer::new(semantics, observer, 10, seed).unwrap().roam(&mut open, work, &Budget::unlimited()).unwrap();
        for walk in &walks {
            let replay = Replayer::new(semantics, observer).unwrap().follow(&walk.path).unwrap();
            assert!(walk.items.iter().all(|covered| replay.items.contains(covered)));
        }
        (walks, open.len())
    }

    #[test]
    fn each_walk_is_a_path_that_covers_its_items() {
        let mut found = 0;
        for (mut random, criterion) in cases(40).zip(["edges", "def-use", "edge-pairs"].into_iter().cycle()) {
            let is_timed = random.random();
            let coverage = networks::enumerating(&networks::model(&mut random, is_timed), criterion);
            found += replayed_walks(&coverage, 100_000, random.random()).0.len();
        }
        assert!(found > 0);
    }

    #[test]
    fn a_battery_that_is_easier_to_charge_is_drained_by_a_short_walk() {
        let model = "variables = { charge = { type = '0..900', init = 900 }, noise = '0..3' }\n\
                     edge = [{ guard = 'charge > 0', update = 'charge--' }, { update = 'charge = 900' },\n\
                             { update = 'noise = (noise + 1) % 4' }, { guard = 'charge == 0' }]";
        let (walks, left) = replayed_walks(&coverage(model, "edges", &Default::default()), 1 << 24, 0);
        assert_eq!(left, 0);
        assert!(walks.iter().all(|walk| walk.path.len() < 920));
    }
}
