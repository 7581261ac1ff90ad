//! What is known so far of each behaviour's extremes.

use super::measures::{self, Measure};
use crate::base::OrderedSet;
use crate::clp::replay::Path;
use crate::model::Model;
use crate::model::behaviours::{Behaviour, Extreme, Split};
use crate::semantics::Semantics;
use crate::semantics::step::Step;
use crate::solver::decider::Towards;
use crate::solver::frame;
use crate::solver::terms::Terms;

/// One behaviour, pushed one way.
pub struct Side<'a> {
    /// The position of `way` in `Behaviours::all`.
    behaviour: usize,
    pub way: &'a Behaviour,
    pub towards: Towards,
    /// No reachable sum lies beyond this; `None` if the behaviour is infeasible.
    pub limit: Option<i64>,
    reached: Option<Reached>,
}

/// The most extreme sum of the variables so far.
struct Reached {
    sum: i64,
    /// The least and the greatest sum of the arguments there.
    arguments: [Arguments; 2],
}

#[derive(Clone)]
struct Arguments {
    sum: i64,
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

    /// Tells whether the sum of the variables is a new extreme.
    fn note(&mut self, measure: Measure, path: &dyn Fn() -> Path) -> bool {
        let arguments = || Arguments { sum: measure.arguments, path: path() };
        match &mut self.reached {
            Some(reached) if self.towards.is_beyond(reached.sum, measure.variables) => false,
            Some(reached) if reached.sum == measure.variables => {
                for (best, towards) in reached.arguments.iter_mut().zip(Towards::BOTH) {
                    if towards.is_beyond(measure.arguments, best.sum) {
                        *best = arguments();
                    }
                }
                false
            }
            _ => {
                let first = arguments();
                self.reached = Some(Reached { sum: measure.variables, arguments: [first.clone(), first] });
                true
            }
        }
    }

    /// Those that were reached and, unless it is one of them, the limit.
    fn extremes(&self, model: &Model) -> Vec<Extreme> {
        let summed = measures::summed_arguments(model, self.way.edge);
        let mut extremes = Vec::new();
        if let Some(reached) = &self.reached {
            for (best, towards) in reached.arguments.iter().zip(Towards::BOTH) {
                let mut extreme = self.extreme_at(reached.sum);
                if !summed.is_empty() {
                    extreme.sums.push((summed.clone(), best.sum));
                    extreme.text += &format!("; {} arguments {}", spell(towards), best.sum);
                }
                extremes.push(extreme);
            }
        }
        if let Some(limit) = self.limit.filter(|_| !self.is_settled()) {
            extremes.push(self.extreme_at(limit));
        }
        extremes
    }

    fn extreme_at(&self, sum: i64) -> Extreme {
        let way = self.way;
        let mut text = way.text.clone();
        if !way.measured.is_empty() {
            text += &format!("; {} sum {sum}", spell(self.towards));
        }
        Extreme { edge: way.edge, behaviour: self.behaviour, sums: vec![(way.measured.clone(), sum)], text }
    }
}

fn spell(towards: Towards) -> &'static str {
    match towards {
        Towards::Least => "least",
        Towards::Greatest => "greatest",
    }
}

pub struct Sides<'a> {
    pub semantics: &'a Semantics,
    /// The two of each behaviour lie together, in the order of the behaviours.
    pub all: Vec<Side<'a>>,
}

impl<'a> Sides<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        let mut all = Vec::new();
        for (behaviour, way) in semantics.behaviours.all.iter().enumerate().filter(|(_, way)| way.split == Split::Paths)
        {
            all.extend(Towards::BOTH.map(|towards| Side { behaviour, way, towards, limit: None, reached: None }));
        }
        Sides { semantics, all }
    }

    /// Gives the sides that `step`, the last of `path`, takes to a new extreme.
    pub fn note(&mut self, state: &[u64], step: &Step, path: &dyn Fn() -> Path) -> Vec<usize> {
        let mut improved = Vec::new();
        for measure in measures::of_step(self.semantics, state, step) {
            let first = self.all.partition_point(|side| side.behaviour < measure.behaviour);
            for side in [first, first + 1] {
                if self.all[side].note(measure, path) {
                    improved.push(side);
                }
            }
        }
        improved
    }

    /// For when every step of the model has been noted.
    pub fn limit_to_what_is_reached(&mut self) {
        for side in &mut self.all {
            side.limit = side.reached_sum();
        }
    }

    pub fn limit_by_types(&mut self) {
        let mut terms = Terms::default();
        let values = frame::unknown_values(&mut terms, self.semantics);
        for side in &mut self.all {
            let sum = measures::sum_of_variables(&mut terms, &self.semantics.model, &values, side.way);
            side.limit = Some(side.towards.end_of(terms.bounds(sum)));
        }
    }

    /// The shortest first.
    pub fn known_paths(&self) -> Vec<Path> {
        let reached = self.all.iter().filter_map(|side| side.reached.as_ref());
        let distinct: OrderedSet<&Path> =
            reached.flat_map(|reached| &reached.arguments).map(|best| &best.path).collect();
        let mut paths: Vec<Path> = distinct.into_iter().cloned().collect();
        paths.sort_by_key(Vec::len);
        paths
    }

    /// Where both sides of a behaviour have the same sums, the first names them.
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
