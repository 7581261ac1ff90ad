//! Lists each edge's behaviours, and the argument values at their boundaries. Here the state is any that the types allow.

use std::sync::Arc;

use super::decider::{Decider, Towards};
use super::executor::Log;
use super::frame::{self, Values};
use super::terms::{Meaning, Node, Term, Terms};
use crate::base::error::Result;
use crate::base::stop::Allowance;
use crate::base::{Map, OrderedSet, limits};
use crate::lang::program::{CellId, DecisionId, Role};
use crate::model::behaviours::{self, Behaviour, Behaviours, Split};
use crate::model::{EdgeId, Model, ProcessId};
use crate::semantics::effects::{Detail, Effect};
use crate::semantics::{Semantics, step};

/// The behaviours of `edges` under each of `splits`.
pub fn behaviours(model: &Arc<Model>, edges: &[EdgeId], splits: &[Split], allowance: &Allowance) -> Result<Behaviours> {
    let mut found = Behaviours::default();
    edges.iter().try_for_each(|&edge| found.add_decisions(model, edge, splits))?;
    let semantics = Semantics::new(model.clone(), Detail::default(), found.clone().into(), Vec::new());
    let mut explorer = Explorer::new(&semantics, allowance);
    for &edge in edges {
        let run = explorer.run(edge);
        for &split in splits {
            let paths = explorer.paths(&run, split).ok_or_else(|| behaviours::too_many_paths(model, edge))?;
            let mut counts: Map<String, usize> = Map::default();
            for path in paths {
                let text = describe(&found, &path.cases, &mut counts);
                found.all.push(Behaviour { edge, split, measured: explorer.measured(&path), cases: path.cases, text });
            }
        }
    }
    Ok(found)
}

/// For each behaviour of `edge`: the simplest values that take it, and those with each argument least and greatest.
/// Simple values come first, so that a suite uses them where the choice is free.
pub fn boundary_values(model: &Arc<Model>, edge: EdgeId, allowance: &Allowance) -> Vec<step::Values> {
    const MOST_PATHS: usize = 32;
    const BUDGET: u64 = 1_000;
    let mut decisions = Behaviours::default();
    decisions.add_decisions(model, edge, &[Split::Paths]).expect("a condition that is not split has two cases");
    let semantics = Semantics::new(model.clone(), Detail::default(), decisions.into(), Vec::new());
    let mut explorer = Explorer::new(&semantics, allowance);
    explorer.decider.budget = BUDGET;
    let run = explorer.run(edge);
    let paths = explorer
        .paths(&run, Split::Paths)
        .unwrap_or_else(|| vec![Path { cases: Vec::new(), conditions: vec![run.is_taken] }]);
    let Explorer { terms, decider, .. } = &mut explorer;
    let (mut simple, mut extreme) = (OrderedSet::default(), Vec::new());
    for path in paths.iter().take(MOST_PATHS) {
        decider.tidy();
        let Some(solution) = decider.solve(terms, &path.conditions).solution() else { continue };
        let mut solution = decider.simplify(terms, &path.conditions, &run.bound, solution);
        let simplest: step::Values = run.bound.iter().map(|&value| solution.value(terms, value)).collect();
        let constrained = terms.unknowns(path.conditions.iter().copied());
        for (position, &value) in run.bound.iter().enumerate().filter(|(_, value)| constrained.contains(value)) {
            let others = run.bound.iter().zip(&simplest).filter(|(other, _)| **other != value);
            let fixed: Vec<Term> = others
                .map(|(&other, &kept)| terms.equals(other, kept))
                .chain(path.conditions.iter().copied())
                .collect();
            for towards in Towards::BOTH {
                let mut values = simplest.clone();
                values[position] =
                    decider.optimise(terms, &fixed, value, towards, solution.clone()).solution.value(terms, value);
                extreme.push(values);
            }
        }
        simple.insert(simplest);
    }
    simple.extend(extreme);
    simple.into_iter().collect()
}

struct Explorer<'a> {
    semantics: &'a Semantics,
    terms: Terms,
    decider: Decider,
    state: Values,
    /// The variables that an edge of each process may have assigned before a receiver's update runs.
    shared: Vec<(ProcessId, CellId)>,
}

/// One edge, run on its own.
struct Run {
    edge: EdgeId,
    bound: Vec<Term>,
    /// Its guard holds, and nothing faults.
    is_taken: Term,
    log: Log,
}

#[derive(Clone)]
struct Path {
    cases: Vec<(DecisionId, u32)>,
    conditions: Vec<Term>,
}

impl<'a> Explorer<'a> {
    fn new(semantics: &'a Semantics, allowance: &Allowance) -> Self {
        let (model, mut terms) = (&semantics.model, Terms::default());
        let synchronised = (0..model.edges.len()).map(EdgeId::from).filter(|&edge| model.edges[edge].sync.is_some());
        let written = synchronised.flat_map(|edge| {
            model.accesses(edge).writes.into_iter().map(move |cell| (model.edges[edge].process, cell))
        });
        let shared: OrderedSet<_> = written.filter(|&(_, cell)| model.cells()[cell].role == Role::Variable).collect();
        let state = frame::unknown_values(&mut terms, semantics);
        Explorer { semantics, terms, decider: Decider::new(allowance), state, shared: shared.into_iter().collect() }
    }

    fn run(&mut self, id: EdgeId) -> Run {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        let edge = &model.edges[id];
        let mut unknown = |cell: CellId| self.terms.unknown(Meaning::Cell(cell), 1, &model.cells()[cell].ty);
        let bound: Vec<Term> = edge.bound.iter().map(|&cell| unknown(cell)).collect();
        let from_others = self.shared.iter().filter(|(writer, _)| edge.receives() && *writer != edge.process);
        let overwritten: Vec<(CellId, Term)> = from_others.map(|&(_, cell)| (cell, unknown(cell))).collect();

        let mut executor = frame::edge_executor(&mut self.terms, semantics, &self.state, id, &bound);
        let (guard, _) = frame::run_guard(&mut executor, semantics, id);
        executor.assigned.extend(overwritten);
        executor.run(&edge.update);
        let log = executor.log;
        Run { edge: id, bound, is_taken: self.terms.and_not(guard, log.fault), log }
    }

    /// A case that cannot follow those before it ends a path of its own, so that dead code shows as an infeasible item.
    /// `None` past the limit.
    fn paths(&mut self, run: &Run, split: Split) -> Option<Vec<Path>> {
        let known = &self.semantics.behaviours;
        let decisions: Vec<DecisionId> = known.decisions_of(run.edge).collect();
        let (mut finished, mut unfinished) =
            (Vec::new(), vec![(0, Path { cases: Vec::new(), conditions: vec![run.is_taken] })]);
        while let Some((position, path)) = unfinished.pop() {
            let Some(&id) = decisions.get(position) else {
                finished.push(path);
                continue;
            };
            if finished.len() + unfinished.len() > limits::PATHS {
                return None;
            }
            self.decider.tidy();
            let is_met = run.log.when(&Effect::Decision(id));
            let is_missed = self.terms.not(is_met);
            let mut continuations = Vec::new();
            if position == 0 || self.is_possible(&path, is_met) {
                for (case, _) in (0..).zip(&known.decisions[&id].cases).filter(|(_, case)| case.split == split) {
                    let when = run.log.when(&Effect::Case(id, case));
                    let next = if decisions.len() == 1 || self.is_possible(&path, when) {
                        position + 1
                    } else {
                        decisions.len()
                    };
                    continuations.push((
                        next,
                        Path {
                            cases: [&path.cases[..], &[(id, case)]].concat(),
                            conditions: [&path.conditions[..], &[when]].concat(),
                        },
                    ));
                }
            }
            if position > 0 && self.is_possible(&path, is_missed) {
                continuations
                    .push((position + 1, Path { conditions: [&path.conditions[..], &[is_missed]].concat(), ..path }));
            }
            unfinished.extend(continuations.into_iter().rev());
        }
        Some(finished)
    }

    /// Faults do not count here: a branch that always faults is still a branch.
    fn is_possible(&mut self, path: &Path, condition: Term) -> bool {
        !self.decider.solve(&self.terms, &[&path.conditions[1..], &[condition]].concat()).is_no()
    }

    fn measured(&self, path: &Path) -> Vec<CellId> {
        let cell = |term: Term| {
            if let Node::Unknown(Meaning::Cell(cell), 0) = self.terms.node(term) { Some(cell) } else { None }
        };
        let cells = self.terms.unknowns(path.conditions[1..].iter().copied()).into_iter().filter_map(cell);
        let is_measured =
            |cell: &crate::lang::program::Cell| cell.role == Role::Variable && behaviours::is_summed(&cell.ty);
        cells.filter(|&cell| is_measured(&self.semantics.model.cells()[cell])).collect()
    }
}

/// The conditions along a path, and the line of the last. An `else` that the next condition implies is left out.
fn describe(known: &Behaviours, cases: &[(DecisionId, u32)], counts: &mut Map<String, usize>) -> String {
    let mut texts = Vec::new();
    for (position, (id, case)) in cases.iter().enumerate() {
        let (decision, case) = (&known.decisions[id], &known.decisions[id].cases[*case as usize]);
        let alike = decision.cases.iter().filter(|other| (other.split, other.outcome) == (case.split, case.outcome));
        let is_implied = !case.outcome && position + 1 < cases.len() && alike.count() == 1;
        texts.extend((!is_implied && !case.text.is_empty()).then_some(case.text.as_str()));
    }
    let line = cases.last().map_or(0, |(id, _)| known.decisions[id].span.line());
    let text = format!("{} at line {line}", if texts.is_empty() { "always".to_owned() } else { texts.join(" && ") });
    let count = counts.entry(text.clone()).or_default();
    *count += 1;
    if *count == 1 { text } else { format!("{text} #{count}") }
}
