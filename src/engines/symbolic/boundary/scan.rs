//! Measures the steps from concrete states: the nearest ones, or those that lead towards an extreme.

use std::cmp::Reverse;

use super::measures::{self, Measure};
use super::sides::{Side, Sides};
use crate::base::OrderedMap;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::engines::sat::decider::Towards;
use crate::engines::search::sequential::{Outcome, START, Search};
use crate::model::behaviours;
use crate::semantics::step::{Choice, Step};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};
use crate::semantics::{Semantics, story};

/// A climb ends once it has tried this many valuations without getting higher.
const MOST_STALE_VALUATIONS: u64 = 20_000;
/// All climbs together may try this many valuations.
const MOST_CLIMBING_VALUATIONS: u64 = 1_000_000;

pub struct Scan<'a> {
    zone_graph: ZoneGraph<'a>,
    /// Its effort is the number of valuations tried. A climb takes the highest state first, and of equals the oldest.
    search: Search<ZoneGraph<'a>, Choice, (i64, Reverse<usize>)>,
    /// For each behaviour, and each way to push its two sums, the best step so far. A path to every step that was the
    /// best for a while would cost the square of the depth.
    records: OrderedMap<(usize, Towards, Towards), Record>,
}

struct Record {
    /// The sums of the variables and of the arguments, with such signs that greater is better.
    score: (i64, i64),
    node: usize,
    step: Step,
}

impl<'a> Scan<'a> {
    pub fn new(semantics: &'a Semantics, budget: &'a Budget) -> Result<Self> {
        let mut zone_graph = ZoneGraph::reachability(semantics);
        let search = Search::new(zone_graph.first()?, budget, u64::MAX);
        Ok(Scan { zone_graph, search, records: OrderedMap::default() })
    }

    /// Scans breadth first until more than `most_valuations` are tried. Tells whether it saw every step of the model.
    pub fn breadth_first(&mut self, sides: &mut Sides, most_valuations: u64) -> Result<bool> {
        self.search.most_effort = most_valuations + 1;
        while let Some(node) = self.search.next_node() {
            for (choice, target) in self.measure_steps(node)? {
                self.search.reach(node, choice, target);
            }
        }
        self.report(sides);
        Ok(matches!(self.search.outcome(), Outcome::Exhausted(precision) if precision.is_complete()))
    }

    /// For each unsettled side, searches best first from the state whose sum is most extreme. That reaches the end of a
    /// counter, which lies too deep for the solver and behind too many other states for a breadth-first search.
    pub fn climb(&mut self, sides: &mut Sides) -> Result<()> {
        self.search.most_effort = self.search.effort + MOST_CLIMBING_VALUATIONS + 1;
        for side in 0..sides.all.len() {
            if !sides.all[side].is_settled() {
                self.climb_towards(&sides.all[side])?;
                self.report(sides);
            }
        }
        Ok(())
    }

    fn climb_towards(&mut self, side: &Side) -> Result<()> {
        let (semantics, key) = (self.zone_graph.stepper.semantics, (side.behaviour, side.towards, Towards::Least));
        let height_of = |at: &ZoneState| {
            let value = |cell| semantics.layout.get(&at.state, cell);
            behaviours::sum(&semantics.model, &side.definition.measured, value) * side.towards.sign()
        };
        let start = self.records.get(&key).map_or(START, |record| record.node);
        self.search.restart();
        self.search.enqueue(start, Default::default());

        let (mut highest, mut effort_then) = (i64::MIN, self.search.effort);
        while let Some(node) = self.search.next_node() {
            let height = height_of(self.search.state(node));
            if node != start && height > highest {
                (highest, effort_then) = (height, self.search.effort);
            } else if self.search.effort > effort_then + MOST_STALE_VALUATIONS {
                break;
            }
            for (choice, target) in self.measure_steps(node)? {
                let (height, target) = (height_of(&target), self.search.store(target, Some((node, choice))));
                self.search.enqueue(target, (height, Reverse(target)));
            }
        }
        Ok(())
    }

    /// Measures the steps from `node`, and gives them with their targets.
    fn measure_steps(&mut self, node: usize) -> Result<Vec<(Choice, ZoneState)>> {
        let (semantics, state) = (self.zone_graph.stepper.semantics, self.search.state(node).state.clone());
        let steps =
            self.zone_graph.check_invariant(&state).and_then(|()| self.search.expand(&mut self.zone_graph, node));
        let steps =
            steps.map_err(|error| story::with_trace(error, semantics, "a trace", &self.search.path_to(node)))?;

        let leaving = semantics.locations(&state).flat_map(|location| &semantics.model.locations[location].leaving);
        let valuations: u64 = leaving.map(|&edge| semantics.offers[edge].count()).sum();
        self.search.effort += valuations.saturating_sub(steps.len() as u64);
        for (step, _) in &steps {
            for measure in measures::of_step(semantics, &state, step) {
                self.keep_if_best(measure, node, step);
            }
        }
        Ok(steps.into_iter().map(|(step, target)| (step.choice, target)).collect())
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
            let path = || [self.search.path_to(*node), vec![step.choice.clone()]].concat();
            sides.note(&self.search.state(*node).state, step, &path);
        }
    }
}
