//! Lists, before any search, the tokens of a criterion that the model's text allows.
//!
//! The rules are run on every fact that any step might have. With each token goes what is known of where one process
//! is, so that a rule about an edge and the next one yields only edges that meet, not all pairs.

use super::Observer;
use super::clause::Clause;
use super::facts::Facts;
use super::solve::{Solver, World};
use super::tokens::{SpotId, Token};
use super::vocabulary::Vocabulary;
use crate::base::error::Result;
use crate::base::{OrderedSet, limits};
use crate::model::lang::code::Expr;
use crate::model::{EdgeId, LocationId, Model};

/// How many parameter values the census of one criterion may try.
const EFFORT: u64 = 50_000_000;
/// Listing this many edges costs about as much as trying one value.
const EDGES_PER_TRY: u64 = 8;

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

impl Census {
    /// Gives the position of `token`, which a rule makes from the one at `source`.
    fn add(&mut self, source: u32, token: Token, needed_edge: Option<EdgeId>) -> u32 {
        let (position, is_new) = self.tokens.insert_full(token);
        let target = position as u32;
        if target == source {
            return target;
        }
        if is_new {
            self.needed_edges.push(needed_edge);
        } else if self.needed_edges[position] != needed_edge {
            self.needed_edges[position] = None;
        }
        if self.links.last() != Some(&(source, target)) {
            self.links.push((source, target));
        }
        target
    }

    fn has_room(&self) -> bool {
        self.tokens.len() <= limits::TOKENS
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ZoneState {
    /// Its position in the census.
    token: u32,
    whereabouts: Whereabouts,
}

/// `None` if the tokens are too many, or depend on values that only a run can tell.
pub fn take(observer: &Observer, criterion: usize, facts: &Facts) -> Option<Census> {
    let start = Token::bare(observer.criteria[criterion].purpose_start.unwrap_or(SpotId::START));
    let clauses: Vec<&Clause> = observer.clauses.iter().filter(|clause| clause.rule.criterion == criterion).collect();
    let mut taker = Taker {
        observer,
        census: Census { tokens: OrderedSet::from_iter([start]), links: Vec::new(), needed_edges: vec![None] },
        situations: OrderedSet::from_iter([ZoneState { token: 0, whereabouts: None }]),
    };

    let mut values = vec![0; observer.cells.len()];
    let mut effort = EFFORT;
    let mut done = 0;
    while let Some(&zone_state) = taker.situations.get_index(done) {
        let edges = zone_state.whereabouts.map(|location| possible_edges(&observer.vocabulary, location));
        let mut solver = observer.solver(&mut values, facts, World::Text { possible_edges: edges.as_deref() });
        solver.effort = effort.checked_sub(edges.as_ref().map_or(0, Vec::len) as u64 / EDGES_PER_TRY)?;
        taker.expand(&mut solver, &clauses, zone_state)?;
        effort = solver.effort;
        done += 1;
    }
    Some(taker.census)
}

struct Taker<'a> {
    observer: &'a Observer,
    census: Census,
    situations: OrderedSet<ZoneState>,
}

impl Taker<'_> {
    fn expand(&mut self, solver: &mut Solver, clauses: &[&Clause], zone_state: ZoneState) -> Option<()> {
        let token = self.census.tokens[zone_state.token as usize].clone();
        for clause in clauses.iter().filter(|clause| clause.rule.from == token.spot) {
            let solved = solver.solve(clause, &token, &mut |solver| {
                self.add_solution(solver, clause, zone_state)?;
                Ok(self.census.has_room())
            });
            if solved.is_err() || !self.census.has_room() {
                return None;
            }
        }
        Some(())
    }

    fn add_solution(&mut self, solver: &mut Solver, clause: &Clause, from: ZoneState) -> Result<()> {
        let observer = self.observer;
        let positions = evaluated(solver, &clause.taken_edges)?;
        if let World::Text { possible_edges: Some(possible) } = solver.world
            && positions.iter().any(|position| possible.binary_search(position).is_err())
        {
            return Ok(());
        }
        let visible = &observer.vocabulary.edges.ids;
        let edges: Vec<EdgeId> = positions.into_iter().map(|position| visible[position as usize]).collect();
        let token = self.census.add(from.token, solver.target(clause), edges.last().copied());

        let to = clause.rule.to;
        if observer.spots[to].live && to != SpotId::START {
            let still = evaluated(solver, &clause.still_processes)?;
            // A token that can stay through any step knows nothing of where a process is.
            let whereabouts = if observer.always_stays(to) || observer.is_in_purpose(to) {
                None
            } else {
                next_whereabouts(&observer.vocabulary.model, from.whereabouts, &edges, &still)
            };
            self.situations.insert(ZoneState { token, whereabouts });
        }
        Ok(())
    }
}

fn evaluated(solver: &mut Solver, exprs: &[Expr]) -> Result<Vec<i64>> {
    exprs.iter().filter_map(|expr| solver.evaluate(expr).transpose()).collect()
}

/// The sorted positions of the visible edges that can come next when a process is known to be at `location`.
fn possible_edges(vocabulary: &Vocabulary, location: LocationId) -> Vec<i64> {
    let model = &*vocabulary.model;
    let mut own = Vec::new();
    let mut by_hidden_edges = OrderedSet::from_iter([location]);
    let mut done = 0;
    while let Some(&at) = by_hidden_edges.get_index(done) {
        for &edge in &model.locations[at].leaving {
            if let Some(position) = vocabulary.edge(edge) {
                own.push(position);
            } else {
                by_hidden_edges.insert(model.edges[edge].target);
            }
        }
        done += 1;
    }
    own.sort_unstable();

    // A process's edges are numbered together, so those of the others lie before and after them.
    let (owner, visible) = (model.locations[location].process, &vocabulary.edges.ids);
    let first_own = visible.partition_point(|&edge| model.edges[edge].process < owner);
    let after_own = visible.partition_point(|&edge| model.edges[edge].process <= owner);
    (0..first_own as i64).chain(own).chain(after_own as i64..visible.len() as i64).collect()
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
