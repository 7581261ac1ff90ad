//! Lists, before any search, the tokens of a criterion that the model's text allows.
//!
//! The rules are run on every fact that any step might have. With each token goes what is known of where one process
//! is, so that a rule about an edge and the next one yields only edges that meet, not all pairs.

use super::clause::Clause;
use super::facts::Facts;
use super::solve::{Solver, World};
use super::tokens::{Spot, SpotId, Token};
use super::vocabulary::Vocabulary;
use crate::base::error::Result;
use crate::base::{OrderedSet, limits};
use crate::lang::code::Expr;
use crate::lang::program::Cell;
use crate::model::{EdgeId, LocationId, Model};

/// How many parameter values the census of one criterion may try.
const EFFORT: u64 = 50_000_000;

/// Where a process is, or was before it took hidden edges.
type Whereabouts = Option<LocationId>;

pub struct Census {
    /// `start` first.
    pub tokens: OrderedSet<Token>,
    /// Positions in `tokens`: a rule may lead from the first to the second.
    pub links: Vec<(u32, u32)>,
    /// For each token, an edge that every step which makes the token takes.
    pub needed_edges: Vec<Option<EdgeId>>,
}

pub struct CensusTaker<'a> {
    pub vocabulary: &'a Vocabulary,
    pub cells: &'a [Cell],
    pub spots: &'a [Spot],
    pub clauses: Vec<&'a Clause>,
    pub facts: &'a Facts,
}

impl CensusTaker<'_> {
    /// `None` if the tokens are too many, or depend on values that only a run can tell.
    pub fn take(&self, purpose_start: Option<SpotId>) -> Option<Census> {
        let start = Token { spot: purpose_start.unwrap_or(SpotId::START), arguments: Default::default() };
        let mut census = Census { tokens: OrderedSet::from_iter([start]), links: Vec::new(), needed_edges: vec![None] };
        let mut situations: OrderedSet<(u32, Whereabouts)> = OrderedSet::from_iter([(0, None)]);
        let (mut values, mut effort, mut done) = (vec![0; self.cells.len()], EFFORT, 0);
        while let Some(&(number, whereabouts)) = situations.get_index(done) {
            done += 1;
            let token = census.tokens[number as usize].clone();
            let possible_edges = whereabouts.map(|location| self.possible_edges(location));
            effort = effort.checked_sub(possible_edges.as_ref().map_or(0, Vec::len) as u64 / 8)?;
            let world = World::Text { possible_edges: possible_edges.as_deref() };
            let mut solver = Solver {
                vocabulary: self.vocabulary,
                cells: self.cells,
                values: &mut values,
                facts: self.facts,
                world,
                effort,
            };
            for clause in self.clauses.iter().filter(|clause| clause.rule.from == token.spot) {
                let outcome = solver.solve(clause, clause.goals.len(), &token, &mut |solver| {
                    let edges = evaluated(solver, &clause.taken_edges)?;
                    if possible_edges
                        .as_ref()
                        .is_some_and(|possible| edges.iter().any(|edge| possible.binary_search(edge).is_err()))
                    {
                        return Ok(true);
                    }
                    let edges: Vec<EdgeId> =
                        edges.into_iter().map(|edge| self.vocabulary.edges.ids[edge as usize]).collect();
                    let target = census.add(number, solver.target(clause), edges.last().copied());
                    let spot = &self.spots[clause.rule.to];
                    if spot.live && clause.rule.to != SpotId::START {
                        let still = evaluated(solver, &clause.still_processes)?;
                        let next = next_whereabouts(&self.vocabulary.model, whereabouts, &edges, &still);
                        // An accepting token, or a purpose's, can stay through any step.
                        situations.insert((target, next.filter(|_| !spot.accepting && purpose_start.is_none())));
                    }
                    Ok(census.tokens.len() <= limits::TOKENS)
                });
                if outcome.is_err() || census.tokens.len() > limits::TOKENS {
                    return None;
                }
            }
            effort = solver.effort;
        }
        Some(census)
    }

    /// The sorted positions of the visible edges that can come next when a process is known to be at `location`.
    fn possible_edges(&self, location: LocationId) -> Vec<i64> {
        let model = &*self.vocabulary.model;
        let mut near = OrderedSet::from_iter([location]);
        let (mut edges, mut done) = (Vec::new(), 0);
        while let Some(&at) = near.get_index(done) {
            done += 1;
            for &edge in &model.locations[at].leaving {
                match self.vocabulary.edge(edge) {
                    Some(position) => edges.push(position),
                    None => near.extend([model.edges[edge].target]),
                }
            }
        }
        // A process's edges are numbered together, so those of the others lie before and after them.
        let (owner, visible) = (model.locations[location].process, &self.vocabulary.edges.ids);
        let first_own = visible.partition_point(|&edge| model.edges[edge].process < owner);
        let after_own = visible.partition_point(|&edge| model.edges[edge].process <= owner);
        edges.sort_unstable();
        (0..first_own as i64).chain(edges).chain(after_own as i64..visible.len() as i64).collect()
    }
}

impl Census {
    fn add(&mut self, source: u32, token: Token, needed_edge: Option<EdgeId>) -> u32 {
        let (number, is_new) = self.tokens.insert_full(token);
        if is_new {
            self.needed_edges.push(needed_edge);
        } else if self.needed_edges[number] != needed_edge && number as u32 != source {
            self.needed_edges[number] = None;
        }
        if number as u32 != source && self.links.last() != Some(&(source, number as u32)) {
            self.links.push((source, number as u32));
        }
        number as u32
    }
}

fn evaluated(solver: &mut Solver, exprs: &[Expr]) -> Result<Vec<i64>> {
    exprs.iter().filter_map(|expr| solver.evaluate(expr).transpose()).collect()
}

/// What is known after a step that takes `edges` and does not move the processes `still`.
fn next_whereabouts(model: &Model, known: Whereabouts, edges: &[EdgeId], still: &[i64]) -> Whereabouts {
    let followed = known.map(|location| model.locations[location].process);
    if let Some(&own) = edges.iter().find(|&&edge| Some(model.edges[edge].process) == followed) {
        Some(model.edges[own].target)
    } else if followed.is_some_and(|process| still.contains(&i64::from(process.0))) {
        known
    } else {
        edges.last().map(|&edge| model.edges[edge].target)
    }
}
