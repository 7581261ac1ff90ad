//! Measures the steps from concrete states: the nearest ones, or those that lead towards an extreme.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::measures::{self, Measure};
use super::sides::{Side, Sides};
use crate::base::error::Result;
use crate::base::stop::Budget;
use crate::base::{OrderedMap, Set};
use crate::engines::sat::decider::Towards;
use crate::model::behaviours;
use crate::semantics::clocks::context::ZoneMode;
use crate::semantics::step::{Choice, Step, path_to};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};
use crate::semantics::{Semantics, story};

/// A climb ends after so many tried valuations that bring it no further.
const PATIENCE: u64 = 20_000;
/// For all climbs together.
const CLIMBING_EFFORT: u64 = 1_000_000;
/// A rough size of a visited state, its words aside.
const NODE_BYTES: usize = 160;

pub struct Scan<'a> {
    zone_graph: ZoneGraph<'a>,
    budget: &'a Budget,
    parents: OrderedMap<ZoneState, Option<(usize, Choice)>>,
    /// For each behaviour, and each way to push its two sums, the best step so far. A path to every step that was the
    /// best for a while would cost the square of the depth.
    records: OrderedMap<(usize, Towards, Towards), Record>,
    /// The valuations that have been tried.
    effort: u64,
    bytes: usize,
}

struct Record {
    /// The sums of the variables and of the arguments, with such signs that greater is better.
    score: (i64, i64),
    node: usize,
    step: Step,
}

impl<'a> Scan<'a> {
    pub fn new(semantics: &'a Semantics, budget: &'a Budget) -> Result<Self> {
        let mut zone_graph = ZoneGraph::new(semantics, ZoneMode::Reachability);
        let parents = OrderedMap::from_iter([(zone_graph.first()?, None)]);
        Ok(Scan { zone_graph, budget, parents, records: OrderedMap::default(), effort: 0, bytes: 0 })
    }

    /// Tells whether it saw every step of the model.
    pub fn breadth_first(&mut self, sides: &mut Sides, most_effort: u64) -> Result<bool> {
        let mut next = 0;
        while next < self.parents.len() && self.effort <= most_effort && self.expand(next)?.is_some() {
            next += 1;
        }
        self.report(sides);
        Ok(next == self.parents.len() && self.zone_graph.stepper.semantics.sampled_edges().next().is_none())
    }

    /// For each open side, goes on from the state whose sum is most extreme. That reaches the end of a counter, which
    /// lies too deep for the solver and behind too many other states for a search by breadth.
    pub fn climb(&mut self, sides: &mut Sides) -> Result<()> {
        let last_effort = self.effort + CLIMBING_EFFORT;
        for side in 0..sides.all.len() {
            if !sides.all[side].is_settled() {
                self.climb_towards(&sides.all[side], last_effort)?;
                self.report(sides);
            }
        }
        Ok(())
    }

    fn climb_towards(&mut self, side: &Side, last_effort: u64) -> Result<()> {
        let (semantics, key) = (self.zone_graph.stepper.semantics, (side.behaviour, side.towards, Towards::Least));
        let start = self.records.get(&key).map_or(0, |record| record.node);
        let (mut frontier, mut seen) = (BinaryHeap::from([(i64::MIN, Reverse(start))]), Set::from_iter([start]));
        let (mut highest, mut effort_then) = (i64::MIN, self.effort);
        while let Some((height, Reverse(node))) = frontier.pop() {
            if height > highest {
                (highest, effort_then) = (height, self.effort);
            }
            if self.effort > last_effort.min(effort_then + PATIENCE) {
                break;
            }
            let Some(targets) = self.expand(node)? else { break };
            for target in targets.into_iter().filter(|&target| seen.insert(target)) {
                let value = |cell| semantics.layout.get(&self.zone_state(target).state, cell);
                let sum = behaviours::sum(&semantics.model, &side.way.measured, value);
                frontier.push((sum * side.towards.sign(), Reverse(target)));
            }
        }
        Ok(())
    }

    fn zone_state(&self, node: usize) -> &ZoneState {
        self.parents.get_index(node).expect("nodes are only added").0
    }

    /// Measures the node's steps, and gives their targets. `None` at a limit.
    fn expand(&mut self, node: usize) -> Result<Option<Vec<usize>>> {
        let (semantics, from) = (self.zone_graph.stepper.semantics, self.zone_state(node).clone());
        if self.budget.cut(self.bytes).is_some() {
            return Ok(None);
        }
        let steps = self
            .zone_graph
            .check_invariant(&from.state)
            .and_then(|()| self.zone_graph.steps_within(&from, self.budget));
        let traced = |error| story::with_trace(error, semantics, "a trace", &path_to(&self.parents, node));
        let Ok(steps) = steps.map_err(traced)? else { return Ok(None) };

        let leaving =
            semantics.locations(&from.state).flat_map(|location| &semantics.model.locations[location].leaving);
        self.effort += leaving.map(|&edge| semantics.offers[edge].count()).sum::<u64>().max(steps.len() as u64);
        let mut targets = Vec::with_capacity(steps.len());
        for (step, arrived) in steps {
            for measure in measures::of_step(semantics, &from.state, &step) {
                self.keep_if_best(measure, node, &step);
            }
            let bytes = NODE_BYTES + size_of::<u64>() * (arrived.state.len() + arrived.zone.words().len());
            let entry = self.parents.entry(arrived);
            targets.push(entry.index());
            entry.or_insert_with(|| {
                self.bytes += bytes;
                Some((node, step.choice))
            });
        }
        Ok(Some(targets))
    }

    fn keep_if_best(&mut self, measure: Measure, node: usize, step: &Step) {
        for variables in Towards::BOTH {
            for arguments in Towards::BOTH {
                let key = (measure.behaviour, variables, arguments);
                let score = (measure.variables * variables.sign(), measure.arguments * arguments.sign());
                if self.records.get(&key).is_none_or(|best| score > best.score) {
                    self.records.insert(key, Record { score, node, step: step.clone() });
                }
            }
        }
    }

    fn report(&self, sides: &mut Sides) {
        let mut records = Vec::from_iter(self.records.values());
        // Of steps with the same sums, a side keeps the first, which should be the nearest.
        records.sort_by_key(|record| record.node);
        for Record { node, step, .. } in records {
            let path = || [path_to(&self.parents, *node), vec![step.choice.clone()]].concat();
            sides.note(&self.zone_state(*node).state, step, &path);
        }
    }
}
