//! Observers: from rules, through tokens, to a step on bitvectors.

pub mod aut_purpose;
mod automaton;
mod build;
pub mod built_in;
mod census;
pub mod clause;
pub mod definition;
pub mod document;
pub mod facts;
pub mod filter;
pub mod follower;
pub mod label;
mod outline;
mod plan;
mod predicates;
pub mod purpose;
mod quoting;
mod read;
pub mod replay;
pub mod scenario;
pub mod solve;
mod step_view;
pub mod symbolic;
pub mod tokens;
pub mod tracker;
#[cfg(test)]
mod twin;
pub mod vocabulary;
mod written;

use std::sync::Arc;

use bitvec::vec::BitVec;
use index_vec::IndexVec;

pub use self::automaton::START;
use self::clause::{Clause, ClauseId, Spot};
use self::facts::{Domain, Facts};
use self::filter::Filter;
use self::solve::{Solver, World};
use self::tokens::{ItemId, LiveId, SpotId, Token, TokenTable};
use self::vocabulary::Vocabulary;
use crate::model::EdgeId;
use crate::model::lang::program::{Cell, CellId};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;
use crate::semantics::step::Choice;

/// One bit for each item, or for each live token.
pub type Bits = BitVec<u64>;

pub struct Criterion {
    pub name: String,
    pub description: String,
    /// Its items cannot be listed from the model's text, so they turn up as runs reach them.
    pub open: bool,
    pub asks_queries: bool,
    /// For a test purpose, its own `start`.
    pub purpose_start: Option<SpotId>,
}

/// Any number of criteria, as one automaton on one model.
pub struct Observer {
    pub vocabulary: Arc<Vocabulary>,
    /// The model's cells, and after them the observers' own.
    pub cells: IndexVec<CellId, Cell>,
    pub criteria: Vec<Criterion>,
    pub spots: IndexVec<SpotId, Spot>,
    pub clauses: IndexVec<ClauseId, Clause>,
    /// The clauses that lead from `start` straight to an item by looking at the new state alone.
    /// A search asks them once for each state, not once for each step.
    pub state_clauses: Vec<ClauseId>,
    pub live: TokenTable,
    pub items: TokenTable,
    /// What steps must record for the rules to be answered.
    pub detail: Detail,
    /// Paths that may cover items, found while scenarios were unfolded. They have not been replayed.
    pub known_paths: Vec<Vec<Choice>>,
    filter: Filter,
    /// For each foreseen item, an edge that the step which covers it must take.
    needed_edges: Vec<Option<EdgeId>>,
    /// A rule may lead from the token to the item.
    item_links: Vec<(LiveId, ItemId)>,
    /// Sorted.
    live_links: Vec<LiveLink>,
}

/// A rule may make one token from another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LiveLink {
    made: LiveId,
    source: LiveId,
}

impl Observer {
    /// One that may try any number of values. `values` has one for each of `cells`.
    fn solver<'a>(&'a self, values: &'a mut [i64], facts: &'a Facts, world: World<'a>) -> Solver<'a> {
        Solver { vocabulary: &self.vocabulary, cells: &self.cells, values, facts, world, effort: u64::MAX }
    }

    /// Whether a coverage criterion's token at `spot` stays through a step, whatever rules fire.
    fn always_stays(&self, spot: SpotId) -> bool {
        spot == SpotId::START || self.spots[spot].accepting
    }

    /// The domains of the arguments of all locations, each with whether its location accepts.
    fn argument_domains(&self) -> impl Iterator<Item = (Domain, bool)> {
        let arguments = self.spots.iter().flat_map(|spot| spot.types.iter().map(|ty| (ty, spot.accepting)));
        arguments.filter_map(|(ty, accepts)| Some((self.vocabulary.domain_of(ty)?, accepts)))
    }

    pub fn has_tokens_about(&self, is_wanted: impl Fn(Domain) -> bool) -> bool {
        self.argument_domains().any(|(domain, _)| is_wanted(domain))
    }

    /// Whether some items are behaviours or boundaries of edges.
    pub fn splits_edges(&self) -> bool {
        self.argument_domains().any(|(domain, accepts)| accepts && domain.split().is_some())
    }

    pub fn is_open(&self) -> bool {
        self.criteria.iter().any(|criterion| criterion.open)
    }

    /// Whether any token but `start` is ever live.
    pub fn has_memory(&self) -> bool {
        self.spots.iter().skip(1).any(|spot| spot.live)
    }

    /// The item that an accepting token is, unless the filter drops it.
    pub fn item(&self, semantics: &Semantics, token: &Token) -> Option<ItemId> {
        let spot = &self.spots[token.spot];
        let is_kept = || {
            self.vocabulary.are_all_written(&spot.types, &token.arguments)
                && self.filter.keeps_lazily(|| self.format_arguments(semantics, token))
        };
        match self.items.foreseen.get_index_of(token) {
            Some(number) => Some(number.into()),
            None if spot.accepting && is_kept() => self.items.number(token).map(ItemId),
            None => None,
        }
    }

    pub fn needed_edge(&self, item: ItemId) -> Option<EdgeId> {
        self.needed_edges.get(item.index()).copied().flatten()
    }

    /// Those that are known so far. An open criterion gains more as a search goes on.
    pub fn item_ids(&self) -> impl Iterator<Item = ItemId> + use<> {
        (0..self.items.count()).map(ItemId::from)
    }

    /// Those that the model's text allows.
    pub fn foreseen_items(&self) -> impl Iterator<Item = ItemId> + use<> {
        (0..self.items.foreseen.len()).map(ItemId::from)
    }

    /// A position in `criteria`.
    pub fn criterion_of(&self, item: ItemId) -> usize {
        self.spots[self.items.token(item.0).spot].criterion
    }

    pub fn has_state_rules(&self) -> bool {
        !self.state_clauses.is_empty()
    }

    /// The work of one call of `useful_tokens`.
    pub fn link_count(&self) -> usize {
        self.item_links.len() + self.live_links.len()
    }

    /// The foreseen live tokens from which the rules can still lead to an item that is not `settled`, and `start`.
    pub fn useful_tokens(&self, settled: impl Fn(ItemId) -> bool) -> Bits {
        let mut useful = Bits::repeat(false, self.live.foreseen.len());
        let wanted = self.item_links.iter().filter(|&&(_, item)| !settled(item)).map(|&(token, _)| token);
        let mut reached: Vec<LiveId> = wanted.chain([LiveId::START]).collect();
        while let Some(token) = reached.pop() {
            let was_useful = useful.replace(token.index(), true);
            if !was_useful {
                reached.extend(self.sources_of(token));
            }
        }
        useful
    }

    fn sources_of(&self, token: LiveId) -> impl Iterator<Item = LiveId> {
        let first = self.live_links.partition_point(|link| link.made < token);
        self.live_links[first..].iter().take_while(move |link| link.made == token).map(|link| link.source)
    }

    pub fn format_arguments(&self, semantics: &Semantics, token: &Token) -> Vec<String> {
        let typed = self.spots[token.spot].types.iter().zip(&token.arguments);
        typed.map(|(ty, &value)| self.vocabulary.format(semantics, ty, value)).collect()
    }

    /// `du(credit, pay, serve)`.
    pub fn format(&self, semantics: &Semantics, token: &Token) -> String {
        let name = &self.spots[token.spot].name;
        if token.arguments.is_empty() {
            return name.clone();
        }
        format!("{name}({})", self.format_arguments(semantics, token).join(", "))
    }

    /// The token's arguments that are things of the model.
    pub fn named_things<'a>(&'a self, token: &'a Token) -> impl DoubleEndedIterator<Item = (Domain, i64)> + 'a {
        let typed = self.spots[token.spot].types.iter().zip(&token.arguments);
        typed.filter_map(|(ty, &value)| Some((self.vocabulary.domain_of(ty)?, value)))
    }
}
