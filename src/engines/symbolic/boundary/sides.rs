//! What is known so far of each behaviour's extremes.

use super::measures::{self, Measure, SymbolicMeasure};
use crate::base::OrderedSet;
use crate::criteria::replay::Path;
use crate::engines::sat::decider::Towards;
use crate::model::Model;
use crate::model::behaviours::{Behaviour, Extreme, Split};
use crate::semantics::Semantics;
use crate::semantics::step::Step;
use crate::semantics::symbolic::{Term, Terms, frame};

/// A sum that is not proved to be the extreme is not worth a test of more steps than this.
const MAX_STEPS_TO_UNPROVED_SUM: usize = 1_000;

/// One optimisation problem: the lower or the upper side of one behaviour's boundary.
pub struct Side<'a> {
    /// The position of `definition` in `Behaviours::all`.
    pub behaviour: usize,
    pub definition: &'a Behaviour,
    pub towards: Towards,
    /// `None` if the variables' sum is optimised. Otherwise the arguments' sum is, in the states where the variables
    /// have this sum.
    among: Option<i64>,
    /// No reachable sum lies beyond this; `None` if the behaviour is infeasible.
    pub limit: Option<i64>,
    reached: Option<Reached>,
}

/// The most extreme sum so far.
struct Reached {
    sum: i64,
    /// The least and the greatest sum of the arguments there.
    arguments: [Arguments; 2],
}

#[derive(Clone)]
struct Arguments {
    sum: i64,
    /// No sum lies beyond this.
    limit: i64,
    path: Path,
}

impl Side<'_> {
    pub fn reached_sum(&self) -> Option<i64> {
        self.reached.as_ref().map(|reached| reached.sum)
    }

    /// A path whose last step has the sum reached.
    pub fn path(&self) -> Option<&Path> {
        self.reached.as_ref().map(|reached| &reached.arguments[0].path)
    }

    pub fn is_settled(&self) -> bool {
        self.limit == self.reached_sum()
    }

    pub fn is_of_variables(&self) -> bool {
        self.among.is_none()
    }

    /// The condition that a step counts for this side, and the sum to optimise.
    pub fn objective(&self, terms: &mut Terms, measure: SymbolicMeasure) -> (Term, Term) {
        let Some(variables) = self.among else { return (measure.is_taken, measure.variables) };
        let has_the_variables = terms.equals(measure.variables, variables);
        (terms.and(measure.is_taken, has_the_variables), measure.arguments)
    }

    /// Takes a measured step into account, and tells whether it improves the best sum.
    fn note(&mut self, model: &Model, measure: Measure, path: &dyn Fn() -> Path) -> bool {
        let sum = match self.among {
            None => measure.variables,
            Some(variables) if variables == measure.variables => measure.arguments,
            Some(_) => return false,
        };
        match &mut self.reached {
            Some(reached) if self.towards.is_beyond(reached.sum, sum) => false,
            Some(reached) if reached.sum == sum => {
                for (best, towards) in reached.arguments.iter_mut().zip(Towards::BOTH) {
                    if towards.is_beyond(measure.arguments, best.sum) {
                        (best.sum, best.path) = (measure.arguments, path());
                    }
                }
                false
            }
            _ => {
                let (path, bounds) = (path(), measures::bounds_of_arguments(model, self.definition.edge));
                let first = |towards: Towards| Arguments {
                    sum: measure.arguments,
                    limit: towards.end_of(bounds),
                    path: path.clone(),
                };
                self.reached = Some(Reached { sum, arguments: Towards::BOTH.map(first) });
                true
            }
        }
    }

    /// The best sum reached, if it is worth a test.
    fn worthwhile(&self) -> Option<&Reached> {
        let is_near = |reached: &&Reached| reached.arguments[0].path.len() <= MAX_STEPS_TO_UNPROVED_SUM;
        self.reached.as_ref().filter(|reached| self.is_settled() || is_near(reached))
    }

    /// The side's items: the extremes that were reached, and the limits that were not.
    fn extremes(&self, model: &Model) -> Vec<Extreme> {
        let summed = measures::summed_arguments(model, self.definition.edge);
        let mut extremes = Vec::new();
        if let Some(reached) = self.worthwhile() {
            let at_the_sum = self.extreme_at(reached.sum, self.is_settled());
            let with_arguments = |towards: Towards, sum: i64, is_extreme: bool| {
                let mut extreme = at_the_sum.clone();
                if !summed.is_empty() {
                    extreme.sums.push((summed.clone(), sum));
                    extreme.text += &format!("; {} arguments {}", adjective(towards), qualified(sum, is_extreme));
                }
                extreme
            };
            for (best, towards) in reached.arguments.iter().zip(Towards::BOTH) {
                extremes.push(with_arguments(towards, best.sum, best.sum == best.limit));
                if self.is_settled() && best.sum != best.limit {
                    let is_bound = best.sum.abs_diff(best.limit) > 1;
                    extremes.push(Extreme { is_bound, ..with_arguments(towards, best.limit, true) });
                }
            }
        }
        if let Some(limit) = self.limit.filter(|_| !self.is_settled()) {
            let is_next = self.worthwhile().is_some_and(|reached| reached.sum.abs_diff(limit) == 1);
            let is_bound = !is_next && !self.definition.measured.is_empty();
            extremes.push(Extreme { is_bound, ..self.extreme_at(limit, true) });
        }
        extremes
    }

    /// `is_extreme` tells whether the sum, if it is reachable at all, is the extreme.
    fn extreme_at(&self, sum: i64, is_extreme: bool) -> Extreme {
        let definition = self.definition;
        let mut text = definition.text.clone();
        if !definition.measured.is_empty() {
            text += &format!("; {} sum {}", adjective(self.towards), qualified(sum, is_extreme));
        }
        let sums = vec![(definition.measured.clone(), sum)];
        Extreme { edge: definition.edge, behaviour: self.behaviour, sums, is_bound: false, text }
    }
}

fn qualified(sum: i64, is_extreme: bool) -> String {
    if is_extreme { sum.to_string() } else { format!("found so far {sum}") }
}

fn adjective(towards: Towards) -> &'static str {
    match towards {
        Towards::Least => "least",
        Towards::Greatest => "greatest",
    }
}

pub struct Sides<'a> {
    pub semantics: &'a Semantics,
    /// In the order of the behaviours.
    pub all: Vec<Side<'a>>,
}

impl<'a> Sides<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        let mut all = Vec::new();
        let behaviours = semantics.behaviours.all.iter().enumerate();
        for (behaviour, definition) in behaviours.filter(|(_, definition)| definition.split == Split::Paths) {
            let side = |towards| Side { behaviour, definition, towards, among: None, limit: None, reached: None };
            all.extend(Towards::BOTH.map(side));
        }
        Sides { semantics, all }
    }

    /// Measures `step`, the last of `path`, and gives the sides whose best sum it improves.
    pub fn note(&mut self, state: &[u64], step: &Step, path: &dyn Fn() -> Path) -> Vec<usize> {
        let mut improved = Vec::new();
        for measure in measures::of_step(self.semantics, state, step) {
            let first = self.all.partition_point(|side| side.behaviour < measure.behaviour);
            let own = self.all[first..].iter_mut().take_while(|side| side.behaviour == measure.behaviour);
            for (position, side) in (first..).zip(own) {
                if side.note(&self.semantics.model, measure, path) {
                    improved.push(position);
                }
            }
        }
        improved
    }

    /// Makes the best sums the limits. This is sound only after every step of the model has been noted.
    pub fn limit_to_what_is_reached(&mut self) {
        for side in &mut self.all {
            side.limit = side.reached_sum();
            for best in side.reached.iter_mut().flat_map(|reached| &mut reached.arguments) {
                best.limit = best.sum;
            }
        }
    }

    pub fn are_settled(&self) -> bool {
        let mut arguments = self.all.iter().flat_map(|side| &side.reached).flat_map(|reached| &reached.arguments);
        self.all.iter().all(Side::is_settled) && arguments.all(|best| best.sum == best.limit)
    }

    /// The problems of optimising the arguments, for each side whose variables are settled.
    pub fn of_arguments(&self) -> Sides<'a> {
        let mut all = Vec::new();
        for side in self.all.iter().filter(|side| side.is_settled()) {
            let Some(Reached { sum, arguments }) = &side.reached else { continue };
            for (best, towards) in arguments.iter().zip(Towards::BOTH) {
                let reached = Some(Reached { sum: best.sum, arguments: [best.clone(), best.clone()] });
                all.push(Side { towards, among: Some(*sum), limit: Some(best.limit), reached, ..*side });
            }
        }
        Sides { semantics: self.semantics, all }
    }

    /// Adopts the results of solving the problems of `of_arguments`.
    pub fn adopt_arguments(&mut self, of_arguments: Sides) {
        let settled = self.all.iter_mut().filter(|side| side.is_settled()).flat_map(|side| &mut side.reached);
        for (best, side) in settled.flat_map(|reached| &mut reached.arguments).zip(of_arguments.all) {
            if let (Some(Reached { sum, arguments: [Arguments { path, .. }, _] }), Some(limit)) =
                (side.reached, side.limit)
            {
                *best = Arguments { sum, limit, path };
            }
        }
    }

    pub fn limit_by_types(&mut self) {
        let mut terms = Terms::default();
        let values = frame::unknown_values(&mut terms, self.semantics);
        for side in &mut self.all {
            let sum = measures::sum_of_variables(&mut terms, &self.semantics.model, &values, side.definition);
            side.limit = Some(side.towards.end_of(terms.bounds(sum)));
        }
    }

    /// The distinct paths to the best sums, the shortest first.
    pub fn known_paths(&self) -> Vec<Path> {
        let reached = self.all.iter().filter_map(Side::worthwhile);
        let distinct: OrderedSet<&Path> =
            reached.flat_map(|reached| &reached.arguments).map(|best| &best.path).collect();
        let mut paths: Vec<Path> = distinct.into_iter().cloned().collect();
        paths.sort_by_key(Vec::len);
        paths
    }

    /// The items of all sides. Where both sides of a behaviour have the same sums, the lower side names the item.
    pub fn extremes(&self) -> Vec<Extreme> {
        let mut extremes: Vec<Extreme> = Vec::new();
        for both_sides in self.all.chunks(Towards::BOTH.len()) {
            let first = extremes.len();
            for extreme in both_sides.iter().flat_map(|side| side.extremes(&self.semantics.model)) {
                if extremes[first..].iter().all(|other| other.sums != extreme.sums) {
                    extremes.push(extreme);
                }
            }
        }
        extremes
    }
}
