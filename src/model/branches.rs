//! The branches of a model: the paths through the nested `if`s and `?:`s of one statement.
//!
//! Nested forks make a tree, so each path ends in an arm with no further fork, and a step takes the path if it takes
//! that arm. Those in an edge's own text belong to the edge. Those in a function belong to it, whoever calls it.

use super::{EdgeId, Model};
use crate::base::source::Span;
use crate::base::{Map, OrderedMap, OrderedSet, Set};
use crate::model::lang::analysis::Node;
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::forks::{Arm, ForkId, Forks};
use crate::model::lang::program::Program;

/// An arm, with its edge unless it is in a function.
type Key = (Option<EdgeId>, Arm);

#[derive(Default)]
pub struct Branches {
    /// The names of the edges and functions that have branches.
    pub routines: OrderedSet<String>,
    /// The names of the branches, each with its place. Copies of one edge share them.
    pub names: OrderedMap<String, Span>,
    /// For each branch, its positions in `routines` and in `names`.
    positions: OrderedMap<Key, [usize; 2]>,
}

impl Branches {
    pub fn of(model: &Model) -> Self {
        let forks = &model.program().forks;
        let present = forks_in_code(model);
        let arms_around =
            |fork: ForkId| std::iter::successors(forks.all[fork].within, |&(outer, _)| forks.all[outer].within);
        let inner: Set<Key> =
            present.iter().flat_map(|&(edge, fork)| arms_around(fork).map(move |arm| (edge, arm))).collect();

        let (mut branches, mut uses) = (Branches::default(), Map::<_, usize>::default());
        for (edge, id) in present {
            let fork = &forks.all[id];
            let is_a_branch =
                |&value: &bool| !inner.contains(&(edge, (id, value))) && !fork.is_untraced[usize::from(value)];
            for value in [true, false].into_iter().filter(is_a_branch) {
                let routine = edge.map(|edge| &model.edges[edge].name).or(fork.function.as_ref());
                let (routine, _) = branches.routines.insert_full(routine.expect("it has one or the other").clone());

                let mut name = describe(model.program(), (id, value));
                let count = uses.entry((routine, name.clone())).and_modify(|count| *count += 1).or_insert(1);
                name.extend((*count > 1).then(|| format!(" #{count}")));
                let (name, _) = branches.names.insert_full(name, fork.span.clone());
                branches.positions.insert((edge, (id, value)), [routine, name]);
            }
        }
        branches
    }

    /// The positions of the routine and of the name of each branch.
    pub fn all(&self) -> impl Iterator<Item = [usize; 2]> {
        self.positions.values().copied()
    }

    /// The same for the branch that ends in `arm`, if one does.
    pub fn ending_in(&self, edge: Option<EdgeId>, arm: Arm) -> Option<[usize; 2]> {
        self.positions.get(&(edge, arm)).copied()
    }
}

/// The forks that some edge's code has, those of functions first. Those of a function that no edge calls are left out.
fn forks_in_code(model: &Model) -> Vec<(Option<EdgeId>, ForkId)> {
    let (forks, mut found) = (&model.program().forks, Set::default());
    for (id, edge) in model.edges.iter_enumerated().filter(|_| !forks.all.is_empty()) {
        for code in edge.code() {
            code.walk(&mut |node| {
                let owned = fork_at(forks, node).map(|fork| (owner(model, fork, id), fork));
                found.extend(owned.filter(|(owner, _)| owner.is_none_or(|owner| !model.edges[owner].hidden)));
            });
        }
    }
    let mut found = Vec::from_iter(found);
    found.sort_unstable();
    found
}

fn fork_at(forks: &Forks, node: Node) -> Option<ForkId> {
    match node {
        Node::Stmt(Stmt::If { decision, .. }) => forks.of_decision(*decision),
        Node::Expr(Expr { kind: ExprKind::Conditional(_), span }) => forks.of_conditional(span),
        _ => None,
    }
}

/// The edge that `fork` belongs to when `edge` runs it: none if it is in a function. An `else` edge also runs the forks
/// in the guards of its rivals.
pub fn owner(model: &Model, fork: ForkId, edge: EdgeId) -> Option<EdgeId> {
    let forks = &model.program().forks;
    if forks.all[fork].function.is_some() {
        return None;
    }
    let has_it = |&rival: &EdgeId| {
        let guard = Node::Expr(model.edges[rival].written_guard());
        guard.find_map(&|node| fork_at(forks, node).filter(|&found| found == fork)).is_some()
    };
    let rival = model.edges[edge].is_else.then(|| model.rivals(edge).find(has_it)).flatten();
    Some(rival.unwrap_or(edge))
}

/// Names a path by its conditions and the line of the last. The `else` of an `else if` goes without saying.
fn describe(Program { forks, notation, .. }: &Program, last: Arm) -> String {
    const MOST_CONDITIONS: usize = 6;
    let path = std::iter::successors(Some(last), |&(fork, _)| forks.all[fork].within);
    let told = path.filter(|&arm @ (fork, value)| arm == last || value || !forks.all[fork].is_chained);
    let mut conditions: Vec<&str> = told
        .take(MOST_CONDITIONS + 1)
        .map(|(fork, value)| forks.all[fork].conditions[usize::from(value)].as_str())
        .collect();
    if let Some(outermost) = conditions.get_mut(MOST_CONDITIONS) {
        *outermost = "...";
    }
    conditions.reverse();
    format!("{} at line {}", (notation.conditions)(&conditions.join(" && ")), forks.all[last.0].span.line())
}
