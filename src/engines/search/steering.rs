//! Finds items in a space that is too large to enumerate, by seeded random walks that are steered towards them.
//!
//! A walk heads for the edges and locations that an item names, by their distance in the control graph. Other moves
//! come from a few processes picked for that walk: one among hundreds would otherwise never get far enough to matter.
//! A walk proves nothing about what it does not find.

use std::collections::VecDeque;

use index_vec::{IndexVec, index_vec};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::timing::timed_witnesses;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{OrderedSet, Random};
use crate::criteria::Observer;
use crate::criteria::facts::Domain;
use crate::criteria::product::Observed;
use crate::criteria::tokens::ItemId;
use crate::model::{EdgeId, LocationId, Model, ProcessId};
use crate::semantics::joining::Joined;
use crate::semantics::step::{Choice, Step};
use crate::semantics::transition_system::TransitionSystem;
use crate::semantics::zone_graph::ZoneState;
use crate::semantics::{Semantics, story};

/// A full turn of steering ends after this many steps without a new item, counted so that the same seed gives the same walks.
pub const MOST_FRUITLESS_STEPS: u64 = 20_000;
/// The steps that a walk may take beyond those it is sure to need, in the first round. Each round adds half as many.
const FIRST_SLACK_STEPS: usize = 8;
const MOST_EXTRA_PROCESSES: usize = 3;
/// The slack may double for every so many steps without a new item, and so many times.
const STEPS_PER_DOUBLING: u64 = 2_000;
const MOST_DOUBLINGS: u64 = 8;
/// One step in this many is drawn without regard to its rank, unless a step passes the waypoint.
const STEPS_PER_RANDOM_STEP: u32 = 16;
const UNREACHABLE: u32 = u32::MAX;

/// A place that a walk has to pass.
#[derive(Clone, Copy)]
struct Waypoint {
    location: LocationId,
    /// The edge by which to leave it.
    edge: Option<EdgeId>,
}

/// A walk, and the open items that it covers, each with the number of steps after which it does.
pub struct Walk {
    pub path: Vec<Choice>,
    pub items: Vec<(ItemId, usize)>,
}

/// Walks that cover as many of `open` as steering can find. A model error comes with its trace.
pub fn steer(
    semantics: &Semantics,
    observer: &Observer,
    open: OrderedSet<ItemId>,
    most_fruitless_steps: u64,
    seed: u64,
    budget: &Budget,
) -> Result<Vec<Walk>> {
    let mut steerer = Steerer {
        model: &semantics.model,
        observer,
        product: Observed::model(semantics, observer),
        entering: semantics.model.entering_edges(),
        random: Random::seed_from_u64(seed),
        open,
    };
    steerer.product.system.stepper.watch(budget);

    let mut walks = Vec::new();
    let mut slack = FIRST_SLACK_STEPS;
    let mut fruitless_steps = 0;
    while !steerer.open.is_empty() {
        for item in steerer.open.clone() {
            if fruitless_steps > most_fruitless_steps || budget.cut(0).is_some() {
                return Ok(walks);
            }
            if !steerer.open.contains(&item) {
                continue;
            }

            let walk = match steerer.walk_towards(item, slack) {
                Err(_) if steerer.product.system.stepper.cut().is_some() => return Ok(walks),
                walk => walk?,
            };
            let (length, known) = (walk.path.len() as u64, walks.len());
            walks.extend(steerer.timed_walks(&walk.path, budget)?);
            walks.extend((!walk.items.is_empty()).then_some(walk));
            fruitless_steps = if walks.len() == known { fruitless_steps + 1 + length } else { 0 };
        }
        slack = next_slack(slack, fruitless_steps);
    }
    Ok(walks)
}

/// With few items left a round is short, and many short walks find more than one long one. So the slack grows with the
/// rounds only as far as the fruitless steps warrant.
fn next_slack(slack: usize, fruitless_steps: u64) -> usize {
    let warranted = FIRST_SLACK_STEPS << (fruitless_steps / STEPS_PER_DOUBLING).min(MOST_DOUBLINGS);
    (slack + FIRST_SLACK_STEPS / 2).min(warranted).max(2 * FIRST_SLACK_STEPS)
}

struct Steerer<'a> {
    model: &'a Model,
    observer: &'a Observer,
    product: Observed<'a>,
    entering: IndexVec<LocationId, Vec<EdgeId>>,
    random: Random,
    open: OrderedSet<ItemId>,
}

/// Where a walk is going.
struct Guidance {
    waypoints: VecDeque<Waypoint>,
    /// For each location, the number of edges between it and the next waypoint.
    distances: IndexVec<LocationId, u32>,
    /// The processes that the walk prefers to move.
    favoured: Vec<ProcessId>,
}

/// How much a step helps, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    PassesWaypoint,
    ComesCloser,
    MovesFavoured,
    Other,
}

impl Steerer<'_> {
    fn waypoints(&self, item: ItemId) -> VecDeque<Waypoint> {
        let by_edge = |edge: EdgeId| Waypoint { location: self.model.edges[edge].source, edge: Some(edge) };
        let named = self.observer.named_things(&self.observer.items.listed[item.index()]);
        let mut waypoints: VecDeque<Waypoint> = named
            .filter_map(|(domain, position)| match domain {
                Domain::Edge => Some(by_edge(self.observer.vocabulary.edges.ids[position as usize])),
                Domain::Location => Some(Waypoint { location: LocationId::from(position as usize), edge: None }),
                _ => None,
            })
            .collect();
        if waypoints.is_empty() {
            waypoints.extend(self.observer.needed_edge(item).map(by_edge));
        }
        waypoints
    }

    fn distances_to(&self, waypoint: Option<&Waypoint>) -> IndexVec<LocationId, u32> {
        let mut distances: IndexVec<LocationId, _> = index_vec![UNREACHABLE; self.model.locations.len()];
        let mut queue: VecDeque<_> = waypoint.map(|waypoint| (waypoint.location, 0)).into_iter().collect();
        while let Some((location, distance)) = queue.pop_front() {
            if distances[location] == UNREACHABLE {
                distances[location] = distance;
                let sources = self.entering[location].iter().map(|&edge| self.model.edges[edge].source);
                queue.extend(sources.map(|source| (source, distance + 1)));
            }
        }
        distances
    }

    fn guidance(&mut self, item: ItemId) -> Guidance {
        let waypoints = self.waypoints(item);
        let mut favoured: Vec<_> = waypoints.iter().map(|point| self.model.locations[point.location].process).collect();
        for _ in 0..self.random.random_range(1..=MOST_EXTRA_PROCESSES) {
            favoured.push(ProcessId::from(self.random.random_range(0..self.model.processes.len())));
        }
        Guidance { distances: self.distances_to(waypoints.front()), waypoints, favoured }
    }

    fn walk_towards(&mut self, item: ItemId, slack: usize) -> Result<Walk> {
        let semantics = self.product.system.stepper.semantics;
        let traced = |error, path: &[Choice]| story::with_trace(error, semantics, "a trace", path);
        let mut guidance = self.guidance(item);
        let mut at = self.product.initial()?;

        let nearest = semantics.locations(&at.state.state).map(|location| guidance.distances[location]).min();
        let needed = nearest.filter(|&distance| distance != UNREACHABLE).unwrap_or(0) as usize;
        let (mut walk, mut steps) = (Walk { path: Vec::new(), items: Vec::new() }, Vec::new());
        while walk.path.len() < needed + slack * guidance.waypoints.len().max(1) && self.open.contains(&item) {
            let next = self.next_step(&at.state, &guidance).map_err(|error| traced(error, &walk.path))?;
            let Some((step, arrived)) = next else { break };
            walk.path.push(step.choice.clone());
            self.product.system.check_invariant(&step.target).map_err(|error| traced(error, &walk.path))?;

            let (items, target) = self.product.advance(&at, &step, arrived)?;
            let passes_waypoint = self.passes_waypoint(&step.choice, &guidance);
            steps.push(step);
            if items.iter().any(|item| self.open.contains(item)) && !self.product.system.is_real(&steps)? {
                break;
            }
            for covered in items {
                if self.open.swap_remove(&covered) {
                    walk.items.push((covered, walk.path.len()));
                }
            }

            if passes_waypoint {
                guidance.waypoints.pop_front();
                guidance.distances = self.distances_to(guidance.waypoints.front());
            }
            at = target;
        }
        Ok(walk)
    }

    /// Beginnings of `path`, at times that cover open items of timed criteria.
    fn timed_walks(&mut self, path: &[Choice], budget: &Budget) -> Result<Vec<Walk>> {
        let (semantics, mut walks) = (self.product.system.stepper.semantics, Vec::new());
        if !self.observer.is_timed() {
            return Ok(walks);
        }
        let timed = self.open.iter().copied().filter(|&item| self.observer.is_timed_item(item)).collect();
        for (item, path) in timed_witnesses(semantics, self.observer, (path, false), timed, budget)? {
            if self.product.system.has_real_run(&path)? && self.open.swap_remove(&item) {
                walks.push(Walk { items: vec![(item, path.len())], path });
            }
        }
        Ok(walks)
    }

    fn passes_waypoint(&self, choice: &Choice, guidance: &Guidance) -> bool {
        let Some(waypoint) = guidance.waypoints.front() else { return false };
        choice.iter().any(|part| match waypoint.edge {
            Some(edge) => part.edge == edge,
            None => self.model.edges[part.edge].target == waypoint.location,
        })
    }

    /// Coming closer counts only if the walk `is_eager`, which it is half of the time: others may have to move first.
    fn rank(&self, joined: &Joined, guidance: &Guidance, is_eager: bool) -> Rank {
        let edges = || joined.choice.iter().map(|part| &self.model.edges[part.edge]);
        if self.passes_waypoint(&joined.choice, guidance) {
            Rank::PassesWaypoint
        } else if is_eager && edges().any(|edge| guidance.distances[edge.target] < guidance.distances[edge.source]) {
            Rank::ComesCloser
        } else if edges().any(|edge| guidance.favoured.contains(&edge.process)) {
            Rank::MovesFavoured
        } else {
            Rank::Other
        }
    }

    /// Tries the steps in the order of their ranks, until the invariants and the clocks allow one.
    fn next_step(&mut self, from: &ZoneState, guidance: &Guidance) -> Result<Option<(Step, ZoneState)>> {
        let mut offered = self.product.system.offered(from, |_, _| true)?;
        let is_eager = self.random.random_bool(0.5);
        let strays = self.random.random_ratio(1, STEPS_PER_RANDOM_STEP);
        let mut ranks: Vec<Rank> = offered.iter().map(|joined| self.rank(joined, guidance, is_eager)).collect();

        while let Some(&best) = ranks.iter().min() {
            let takes_any = strays && best != Rank::PassesWaypoint;
            let fitting: Vec<usize> = (0..ranks.len()).filter(|&step| takes_any || ranks[step] == best).collect();
            let chosen = *fitting.choose(&mut self.random).expect("some step has the best rank");
            ranks.swap_remove(chosen);

            if let Some(transition) = self.product.system.follow(from, offered.swap_remove(chosen))? {
                return Ok(Some(transition));
            }
        }
        Ok(None)
    }
}
