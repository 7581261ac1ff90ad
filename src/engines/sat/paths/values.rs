//! Sample values for an edge whose arguments have too many valuations to try.

use std::sync::Arc;

use super::explorer::{Explorer, Path};
use crate::base::OrderedSet;
use crate::base::stop::Budget;
use crate::engines::sat::decider::{Decider, Towards};
use crate::model::behaviours::{Behaviours, Split};
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;
use crate::semantics::offers::Offers;
use crate::semantics::step::Values;
use crate::semantics::symbolic::Term;

const MAX_PATHS: usize = 32;
/// A value that is harder to find is left to the constraint engine.
const CONFLICTS_PER_QUERY: u64 = 1_000;

/// For each behaviour of `edge`: the simplest values that take it, and those with each argument least and greatest.
/// Simple values come first, so that a suite uses them where the choice is free.
pub fn boundary_values(model: &Arc<Model>, edge: EdgeId, budget: &Budget) -> Vec<Values> {
    let mut decisions = Behaviours::default();
    decisions.add_decisions(model, edge, &[Split::Paths]).expect("a condition that is not split has two cases");
    let semantics = Semantics::new(model.clone(), Detail::default(), decisions.into(), Offers::new());
    let mut explorer = Explorer::new(&semantics, Decider::new(budget).with_conflict_limit(CONFLICTS_PER_QUERY));

    let run = explorer.run(edge);
    // Past the limit on paths, the whole edge counts as one.
    let paths = explorer.paths(&run, Split::Paths).unwrap_or_else(|| vec![Path::default()]);
    let mut simple = OrderedSet::default();
    let mut extreme = Vec::new();
    for path in paths.iter().take(MAX_PATHS) {
        let conditions = [&[run.is_taken], &path.conditions[..]].concat();
        let Explorer { terms, decider, .. } = &mut explorer;
        decider.restart_if_bloated();
        let Some(solution) = decider.solve(terms, &conditions).solution() else { continue };
        let mut solution = decider.simplify(terms, &conditions, &run.bound, solution);

        let values: Values = run.bound.iter().map(|&value| solution.value(terms, value)).collect();

        // Each value that the path constrains goes to both ends of its range, while the others stay simple.
        let constrained = terms.unknowns(conditions.iter().copied());
        for (position, &pushed) in run.bound.iter().enumerate().filter(|(_, value)| constrained.contains(value)) {
            let others = run.bound.iter().zip(&values).filter(|(other, _)| **other != pushed);
            let mut fixed: Vec<Term> = others.map(|(&other, &kept)| terms.equals(other, kept)).collect();
            fixed.extend(&conditions);
            for towards in Towards::BOTH {
                let mut optimum = decider.optimise(terms, &fixed, pushed, towards, solution.clone());
                let mut values = values.clone();
                values[position] = optimum.solution.value(terms, pushed);
                extreme.push(values);
            }
        }
        simple.insert(values);
    }
    simple.extend(extreme);
    simple.into_iter().collect()
}
