//! A static analysis that lists the tokens of a criterion which the model's text allows.
//!
//! The rules are matched against every fact that any step might have. Each token is paired with the location of one
//! process, where that is known, so a rule about an edge and the next one yields only adjacent edges, not all pairs.

use super::Observer;
use super::facts::Facts;
use super::matcher::{Matcher, Mode, unlistable};
use super::rule::Disjunct;
use super::tokens::{ObserverLocationId, Token};
use super::vocabulary::Vocabulary;
use crate::base::error::Result;
use crate::base::{OrderedSet, limits, reachable};
use crate::model::lang::code::Expr;
use crate::model::{EdgeId, LocationId, Model};

/// The parameter values that may be tried for one criterion.
const MAX_TRIED_VALUES: u64 = 50_000_000;
/// Listing this many edges costs about as much as trying one value.
const EDGES_PER_TRIED_VALUE: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct AbstractState {
    /// A position in `StaticTokens::tokens`.
    token: u32,
    /// Where one process is, or was before it took hidden edges.
    known_location: Option<LocationId>,
}

pub struct StaticTokens {
    /// The first is `start`.
    pub tokens: OrderedSet<Token>,
    /// Positions in `tokens`: a rule may lead from the first to the second.
    pub links: Vec<(u32, u32)>,
    /// For each token, an edge that every step which makes the token takes.
    pub needed_edges: Vec<Option<EdgeId>>,
}

impl StaticTokens {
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

    /// Adds the token that the current match makes, and gives the state from which to go on if it is live.
    fn add_match(
        &mut self,
        observer: &Observer,
        matcher: &mut Matcher,
        disjunct: &Disjunct,
        from: AbstractState,
    ) -> Result<Option<AbstractState>> {
        let positions = evaluated(matcher, &disjunct.taken_edges)?;
        if let Mode::Static { possible_edges: Some(possible) } = matcher.mode
            && positions.iter().any(|position| possible.binary_search(position).is_err())
        {
            return Ok(None);
        }
        let visible = &observer.vocabulary.edges.ids;
        let edges: Vec<EdgeId> = positions.into_iter().map(|position| visible[position as usize]).collect();
        let token = self.add(from.token, matcher.target(disjunct), edges.last().copied());

        let to = disjunct.rule.to;
        if !observer.locations[to].live || to == ObserverLocationId::START {
            return Ok(None);
        }
        let still = evaluated(matcher, &disjunct.still_processes)?;
        // Nothing is known about a token that can stay through any step.
        let may_stay = observer.always_stays(to) || observer.is_in_purpose(to);
        let known_location = location_after(&observer.vocabulary.model, from.known_location, &edges, &still);
        Ok(Some(AbstractState { token, known_location: known_location.filter(|_| !may_stay) }))
    }
}

/// `None` if the tokens are too many, or depend on values that only a run can tell.
pub fn list(observer: &Observer, criterion: usize, facts: &Facts) -> Option<StaticTokens> {
    let start = Token::bare(observer.criteria[criterion].start);
    let disjuncts: Vec<&Disjunct> =
        observer.disjuncts.iter().filter(|disjunct| disjunct.rule.criterion == criterion).collect();
    let mut found =
        StaticTokens { tokens: OrderedSet::from_iter([start]), links: Vec::new(), needed_edges: vec![None] };
    let mut states = OrderedSet::from_iter([AbstractState { token: 0, known_location: None }]);

    let mut values = vec![0; observer.cells.len()];
    let (mut effort, mut done) = (MAX_TRIED_VALUES, 0);
    while let Some(&state) = states.get_index(done) {
        let edges = state.known_location.map(|location| possible_edges(&observer.vocabulary, location));
        let mut matcher = observer.matcher(&mut values, facts, Mode::Static { possible_edges: edges.as_deref() });
        matcher.effort = effort.checked_sub(edges.as_ref().map_or(0, Vec::len) as u64 / EDGES_PER_TRIED_VALUE)?;

        let token = found.tokens[state.token as usize].clone();
        for disjunct in disjuncts.iter().filter(|disjunct| disjunct.rule.from == token.location) {
            let on_match = &mut |matcher: &mut Matcher| {
                states.extend(found.add_match(observer, matcher, disjunct, state)?);
                if found.tokens.len() <= limits::TOKENS { Ok(true) } else { Err(unlistable()) }
            };
            matcher.for_each_match(disjunct, &token, on_match).ok()?;
        }
        (effort, done) = (matcher.effort, done + 1);
    }
    Some(found)
}

fn evaluated(matcher: &mut Matcher, exprs: &[Expr]) -> Result<Vec<i64>> {
    exprs.iter().filter_map(|expr| matcher.evaluate(expr).transpose()).collect()
}

/// The sorted positions of the visible edges that can come next when a process is known to be at `location`.
fn possible_edges(vocabulary: &Vocabulary, location: LocationId) -> Vec<i64> {
    let model = &*vocabulary.model;
    let leaving = |at: LocationId| model.locations[at].leaving.iter().copied();
    let by_hidden_edge =
        |at| leaving(at).filter(|&edge| vocabulary.edge(edge).is_none()).map(|edge| model.edges[edge].target);
    let sources = reachable([location], by_hidden_edge).into_iter();
    let mut own: Vec<i64> = sources.flat_map(leaving).filter_map(|edge| vocabulary.edge(edge)).collect();
    own.sort_unstable();

    // A process's edges are numbered together, so those of the others lie before and after them.
    let (owner, visible) = (model.locations[location].process, &vocabulary.edges.ids);
    let first_own = visible.partition_point(|&edge| model.edges[edge].process < owner);
    let after_own = visible.partition_point(|&edge| model.edges[edge].process <= owner);
    (0..first_own as i64).chain(own).chain(after_own as i64..visible.len() as i64).collect()
}

/// What is known after a step that takes `edges` and does not move the processes `still`.
fn location_after(model: &Model, known: Option<LocationId>, edges: &[EdgeId], still: &[i64]) -> Option<LocationId> {
    let followed = known.map(|location| model.locations[location].process);
    if let Some(&own) = edges.iter().find(|&&edge| Some(model.edges[edge].process) == followed) {
        Some(model.edges[own].target)
    } else if followed.is_some_and(|process| still.contains(&i64::from(process.0))) {
        known
    } else {
        edges.last().map(|&edge| model.edges[edge].target)
    }
}
