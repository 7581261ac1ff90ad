//! Enumerates each edge's behaviours, which are the paths through its code, and the argument values at their
//! boundaries. Each edge is analysed on its own, from an arbitrary state.

mod explorer;
mod measured;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::explorer::{Explorer, Path, Run};
use self::measured::Measurer;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{Map, OrderedSet};
use crate::engines::sat::decider::{Decider, Towards};
use crate::model::behaviours::{self, Behaviour, Behaviours, Split};
use crate::model::lang::program::{DecisionId, Program};
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;
use crate::semantics::offers::Offers;
use crate::semantics::step::Values;
use crate::semantics::symbolic::Term;

/// Boundary values are computed for only so many paths of an edge.
const MAX_PATHS: usize = 32;
/// What listing those paths may cost.
const PROPAGATIONS_FOR_PATHS: u64 = 1_500_000;
/// An edge that only so many valuations can take is tried with each.
const FEW_VALUATIONS: usize = 32;
/// A value that is harder to find is left to the constraint engine.
const CONFLICTS_PER_QUERY: u64 = 1_000;

/// The behaviours of `edges` under each of `splits`.
pub fn behaviours(model: &Arc<Model>, edges: &[EdgeId], splits: &[Split], budget: &Budget) -> Result<Behaviours> {
    list(model, edges, splits, None, budget)
}

/// The same, with the variables that the boundaries of each path are about.
pub fn with_measures(model: &Arc<Model>, edges: &[EdgeId], splits: &[Split], budget: &Budget) -> Result<Behaviours> {
    list(model, edges, splits, Some(Measurer::new(model, budget)), budget)
}

fn list(
    model: &Arc<Model>,
    edges: &[EdgeId],
    splits: &[Split],
    mut measurer: Option<Measurer>,
    budget: &Budget,
) -> Result<Behaviours> {
    let mut found = Behaviours::default();
    for &edge in edges {
        found.add_decisions(model, edge, splits)?;
    }

    let semantics = Semantics::new(model.clone(), Detail::default(), found.clone().into(), Offers::new());
    let mut explorer = Explorer::new(&semantics, Decider::new(budget));
    for &edge in edges {
        let run = explorer.run(edge);
        for &split in splits {
            let mut uses = Map::default();
            for decisions in found.courses(model, edge, split) {
                let paths = explorer.paths(&run, &decisions, split, u64::MAX);
                for Path { cases, conditions, .. } in paths.ok_or_else(|| behaviours::too_many_paths(model, edge))? {
                    let text = made_unique(describe(model, &found, &cases), &mut uses);
                    let measurer = measurer.as_mut().filter(|_| split == Split::Paths);
                    let measured =
                        measurer.map(|own| own.measured(&mut explorer.terms, &conditions)).unwrap_or_default();
                    found.all.push(Behaviour { edge, split, decisions: decisions.clone(), cases, text, measured });
                }
            }
        }
    }
    Ok(found)
}

/// Names a path by its conditions and the line of the last. An `else` that the next condition implies is left out.
fn describe(model: &Model, known: &Behaviours, cases: &[(DecisionId, u32)]) -> String {
    let (Program { forks, notation, .. }, mut texts) = (model.program(), Vec::new());
    let is_chained = |id| forks.of_decision(id).is_some_and(|fork| forks.all[fork].is_chained);
    for (position, (id, case)) in cases.iter().enumerate() {
        let decision = &known.decisions[id];
        let case = &decision.cases[*case as usize];
        let alike = decision.cases.iter().filter(|other| (other.split, other.outcome) == (case.split, case.outcome));
        let is_implied = !case.outcome && position + 1 < cases.len() && alike.count() == 1;
        if !(is_implied && (notation.omits_each_else || is_chained(*id))) && !case.text.is_empty() {
            texts.push(case.text.as_str());
        }
    }

    let conditions = if texts.is_empty() { "always".to_owned() } else { (notation.conditions)(&texts.join(" && ")) };
    let line = cases.last().map_or(0, |(id, _)| known.decisions[id].span.line());
    format!("{conditions} at line {line}")
}

/// Appends a number to a text that has been used before.
fn made_unique(text: String, uses: &mut Map<String, usize>) -> String {
    let count = uses.entry(text.clone()).or_default();
    *count += 1;
    if *count == 1 { text } else { format!("{text} #{count}") }
}

/// For each behaviour of `edge`: the simplest values that take it, and those with each argument least and greatest.
/// Simple values come first, so that a suite uses them where the choice is free.
pub fn boundary_values(model: &Arc<Model>, edge: EdgeId, budget: &Budget) -> Vec<Values> {
    let mut decisions = Behaviours::default();
    decisions.add_decisions(model, edge, &[Split::Paths]).expect("a condition that is not split has two cases");
    let semantics = Semantics::new(model.clone(), Detail::default(), decisions.into(), Offers::new());
    let mut explorer = Explorer::new(&semantics, Decider::new(budget).with_conflict_limit(CONFLICTS_PER_QUERY));

    let run = explorer.run(edge);
    // Past a limit, the whole edge counts as one.
    let decisions = Vec::from_iter(semantics.behaviours.decisions_of(edge));
    let paths = explorer.paths(&run, &decisions, Split::Paths, PROPAGATIONS_FOR_PATHS);
    let paths = paths.unwrap_or_else(|| vec![Path::default()]);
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
    simple.extend(all_values_if_few(&mut explorer, &run));
    simple.into_iter().collect()
}

/// All values that can take the edge in some state, if its guard leaves only a few of a wide range.
fn all_values_if_few(Explorer { terms, decider, .. }: &mut Explorer, run: &Run) -> BTreeSet<Values> {
    decider.restart_if_bloated();
    let solutions = decider.cases(terms, &[run.is_taken], &run.bound, FEW_VALUATIONS).into_iter().flatten();
    solutions.map(|mut solution| run.bound.iter().map(|&value| solution.value(terms, value)).collect()).collect()
}
