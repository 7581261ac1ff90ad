//! The values that stand in for an edge's arguments where those are too many to try.

use std::sync::Arc;

use super::explorer::{Explorer, Path};
use crate::base::OrderedSet;
use crate::base::stop::Budget;
use crate::engines::sat::decider::Towards;
use crate::model::behaviours::{Behaviours, Split};
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;
use crate::semantics::offers::Offers;
use crate::semantics::step::Values;
use crate::semantics::symbolic::terms::{Assignment, Term};

const MOST_PATHS: usize = 32;
/// For each query. A value that is hard to find is left to the constraint engine.
const CONFLICTS: u64 = 1_000;

/// For each behaviour of `edge`: the simplest values that take it, and those with each argument least and greatest.
/// Simple values come first, so that a suite uses them where the choice is free.
pub fn boundary_values(model: &Arc<Model>, edge: EdgeId, budget: &Budget) -> Vec<Values> {
    let mut decisions = Behaviours::default();
    decisions.add_decisions(model, edge, &[Split::Paths]).expect("a condition that is not split has two cases");
    let semantics = Semantics::new(model.clone(), Detail::default(), decisions.into(), Offers::new());
    let mut explorer = Explorer::new(&semantics, budget);
    explorer.decider.conflict_limit = CONFLICTS;

    let run = explorer.run(edge);
    // Past the limit on paths, the whole edge counts as one.
    let paths = explorer.paths(&run, Split::Paths).unwrap_or_else(|| vec![Path::default()]);
    let mut simple = OrderedSet::default();
    let mut extreme = Vec::new();
    for path in paths.iter().take(MOST_PATHS) {
        let conditions = [&[run.is_taken], &path.conditions[..]].concat();
        let Explorer { terms, decider, .. } = &mut explorer;
        decider.tidy();
        let Some(solution) = decider.solve(terms, &conditions).solution() else { continue };
        let mut solution = decider.simplify(terms, &conditions, &run.bound, solution);

        let values: Values = run.bound.iter().map(|&value| solution.value(terms, value)).collect();
        let simplest = Simplest { conditions, bound: &run.bound, solution, values };
        simplest.push_each_value(&mut explorer, &mut extreme);
        simple.insert(simplest.values);
    }
    simple.extend(extreme);
    simple.into_iter().collect()
}

/// The simplest way to take one path.
struct Simplest<'a> {
    conditions: Vec<Term>,
    bound: &'a [Term],
    solution: Assignment,
    /// Those of `bound` in the solution.
    values: Values,
}

impl Simplest<'_> {
    /// Adds the values with one of them at an end of its range, for each that the path constrains.
    fn push_each_value(&self, explorer: &mut Explorer, extreme: &mut Vec<Values>) {
        let Explorer { terms, decider, .. } = explorer;
        let constrained = terms.unknowns(self.conditions.iter().copied());
        for (position, &pushed) in self.bound.iter().enumerate().filter(|(_, value)| constrained.contains(value)) {
            let others = self.bound.iter().zip(&self.values).filter(|(other, _)| **other != pushed);
            let mut fixed: Vec<Term> = others.map(|(&other, &kept)| terms.equals(other, kept)).collect();
            fixed.extend(&self.conditions);

            for towards in Towards::BOTH {
                let mut optimum = decider.optimise(terms, &fixed, pushed, towards, self.solution.clone());
                let mut values = self.values.clone();
                values[position] = optimum.solution.value(terms, pushed);
                extreme.push(values);
            }
        }
    }
}
