//! Coverage criteria, as observer automata that run beside the model. This layer knows no solver, and no file format
//! but that of its own observer files.
//!
//! A token is a location of the observer with values for its arguments, and an item is a token at an accepting
//! location. Start at [`Observer::compile`]: `read` checks each definition's rules, `plan` turns them into query plans,
//! and `static_tokens` lists the tokens that the model's text allows. At run time `matcher` fires rules on the facts of
//! a step, `tracker` caches that as operations on bitvectors, and `symbolic` does the same on terms. Rules about
//! time go to `timed` instead.
//!
//! **To add a criterion,** write its file in `observers/` and name it in `built_in`.
//!
//! **To add a predicate,** give it a line in the table of `facts`. If it is about the step, derive its facts from an
//! `Effect` in `Vocabulary::translate`, say in `Predicate::require` what steps must record, and list its possible
//! effects in `static_facts`; all engines then know it. If it is about the state, add it to `Predicate::reads_state`,
//! `Vocabulary::state_facts`, `StepView::answer_known` and `static_facts`.

mod automaton;
mod build;
pub mod built_in;
pub mod definition;
pub mod document;
pub mod facts;
pub mod filter;
mod follow_ups;
pub mod follower;
pub mod label;
mod matcher;
mod plan;
mod predicates;
pub mod product;
pub mod purpose;
mod quoting;
mod read;
pub mod replay;
mod rule;
pub mod scenario;
mod silence;
mod static_facts;
mod static_tokens;
mod step_view;
pub mod symbolic;
pub mod timed;
pub mod tokens;
pub mod tracker;
#[cfg(test)]
mod twin;
pub mod vocabulary;
mod written;

use std::ops::Range;
use std::sync::Arc;

use bitvec::vec::BitVec;
use index_vec::IndexVec;

pub use self::automaton::START;
use self::facts::{Domain, Facts};
use self::filter::Filter;
use self::matcher::{Matcher, Mode};
use self::rule::{Disjunct, DisjunctId, ObserverLocation};
use self::tokens::{ItemId, LiveId, ObserverLocationId, Token, TokenTable};
use self::vocabulary::Vocabulary;
use crate::model::EdgeId;
use crate::model::faults::FaultId;
use crate::model::lang::program::{Cell, CellId};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;

/// One bit for each item, or for each live token.
pub type Bits = BitVec<u64>;

pub struct Criterion {
    pub name: String,
    pub description: String,
    /// Its items cannot be listed from the model's text, so they are discovered as runs reach them.
    pub open: bool,
    pub asks_queries: bool,
    pub is_purpose: bool,
    /// Whether some of its rules compare or reset clocks.
    pub is_timed: bool,
    /// A test purpose has its own, and so has a criterion with clocks of its own. All others share one.
    start: ObserverLocationId,
}

/// Any number of criteria, as one automaton on one model.
pub struct Observer {
    pub vocabulary: Arc<Vocabulary>,
    /// The model's cells, and after them the observers' own.
    pub cells: IndexVec<CellId, Cell>,
    pub criteria: Vec<Criterion>,
    locations: IndexVec<ObserverLocationId, ObserverLocation>,
    disjuncts: IndexVec<DisjunctId, Disjunct>,
    /// The disjuncts that lead from `start` straight to an item and read only the new state. A search tries them once
    /// for each state, not once for each step.
    state_disjuncts: Vec<DisjunctId>,
    timed: Option<timed::Timed>,
    pub live: TokenTable,
    pub items: TokenTable,
    /// What steps must record for the rules to be answered.
    pub detail: Detail,
    filter: Filter,
    /// For each listed item, an edge that every step which covers it takes, if there is one.
    needed_edges: Vec<Option<EdgeId>>,
    /// The numbers of the items that stand for faults.
    faults: Range<usize>,
    /// Pairs of an item and a live token from which a rule may make it.
    item_links: Vec<(ItemId, LiveId)>,
    /// Sorted pairs of a live token and a live token from which a rule may make it.
    live_links: Vec<(LiveId, LiveId)>,
}

impl Observer {
    /// A matcher with no limit on its effort. `values` is its room for parameters, with one entry for each of `cells`.
    fn matcher<'a>(&'a self, values: &'a mut [i64], facts: &'a Facts, mode: Mode<'a>) -> Matcher<'a> {
        Matcher { vocabulary: &self.vocabulary, cells: &self.cells, values, facts, mode, effort: u64::MAX }
    }

    /// Whether a coverage criterion's token at `location` stays through a step, whatever rules fire.
    fn always_stays(&self, location: ObserverLocationId) -> bool {
        let at = &self.locations[location];
        location == ObserverLocationId::START || at.accepting || location == self.criteria[at.criterion].start
    }

    /// The domains of the arguments of all locations, each with whether its location accepts.
    fn argument_domains(&self) -> impl Iterator<Item = (Domain, bool)> {
        let arguments = self.locations.iter().flat_map(|at| at.types.iter().map(|ty| (ty, at.accepting)));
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
        self.locations.iter().skip(1).any(|location| location.live)
    }

    /// The item that an accepting token is, unless the filter drops it.
    pub fn item(&self, semantics: &Semantics, token: &Token) -> Option<ItemId> {
        let location = &self.locations[token.location];
        let is_kept = || {
            self.vocabulary.are_all_written(&location.types, &token.arguments)
                && self.filter.keeps_lazily(|| self.format_arguments(semantics, token))
        };
        match self.items.listed.get_index_of(token) {
            Some(number) => Some(number.into()),
            None if location.accepting && is_kept() => self.items.number(token).map(ItemId),
            None => None,
        }
    }

    /// The fault that `item` stands for, if it stands for one.
    pub fn fault(&self, item: ItemId) -> Option<FaultId> {
        self.faults.contains(&item.index()).then(|| (item.index() - self.faults.start).into())
    }

    pub fn fault_item(&self, fault: FaultId) -> ItemId {
        (self.faults.start + fault.index()).into()
    }

    pub fn fault_items(&self) -> impl Iterator<Item = ItemId> + use<> {
        self.faults.clone().map(ItemId::from)
    }

    pub fn needed_edge(&self, item: ItemId) -> Option<EdgeId> {
        self.needed_edges.get(item.index()).copied().flatten()
    }

    /// The items that are known so far. An open criterion gains more as a search goes on.
    pub fn item_ids(&self) -> impl Iterator<Item = ItemId> + use<> {
        (0..self.items.count()).map(ItemId::from)
    }

    /// The items that were listed from the model's text.
    pub fn listed_items(&self) -> impl Iterator<Item = ItemId> + use<> {
        (0..self.items.listed.len()).map(ItemId::from)
    }

    /// The position in `criteria` of the item's criterion.
    pub fn criterion_of(&self, item: ItemId) -> usize {
        self.criterion_at(&self.items.token(item.0))
    }

    pub fn criterion_at(&self, token: &Token) -> usize {
        self.locations[token.location].criterion
    }

    /// The accepting locations of the open criteria, each by its criterion's position and its name.
    pub fn unlisted_item_names(&self) -> impl Iterator<Item = (usize, &str)> {
        let unlisted = self.locations.iter().filter(|at| at.accepting && self.criteria[at.criterion].open);
        unlisted.map(|at| (at.criterion, at.name.as_str()))
    }

    pub fn has_state_rules(&self) -> bool {
        !self.state_disjuncts.is_empty()
    }

    /// A measure of what one call of `useful_tokens` costs.
    pub fn link_count(&self) -> usize {
        self.item_links.len() + self.live_links.len()
    }

    /// The cone of influence of the items that are not `settled`: `start`, and the listed live tokens that can lead to
    /// one.
    pub fn useful_tokens(&self, settled: impl Fn(ItemId) -> bool) -> Bits {
        let mut useful = Bits::repeat(false, self.live.listed.len());
        let wanted = self.item_links.iter().filter(|&&(item, _)| !settled(item)).map(|&(_, token)| token);
        let mut reached: Vec<LiveId> = wanted.chain([LiveId::START]).collect();
        while let Some(token) = reached.pop() {
            let was_useful = useful.replace(token.index(), true);
            if !was_useful {
                let from_first = &self.live_links[self.live_links.partition_point(|&(made, _)| made < token)..];
                reached.extend(from_first.iter().take_while(|&&(made, _)| made == token).map(|&(_, source)| source));
            }
        }
        useful
    }

    pub fn format_arguments(&self, semantics: &Semantics, token: &Token) -> Vec<String> {
        let typed = self.locations[token.location].types.iter().zip(&token.arguments);
        typed.map(|(ty, &value)| self.vocabulary.format(semantics, ty, value)).collect()
    }

    /// Formats a token, as in `du(credit, pay, serve)`.
    pub fn format(&self, semantics: &Semantics, token: &Token) -> String {
        let name = &self.locations[token.location].name;
        if token.arguments.is_empty() {
            return name.clone();
        }
        format!("{name}({})", self.format_arguments(semantics, token).join(", "))
    }

    /// The token's arguments that are edges, locations or other parts of the model, each by its domain and position.
    pub fn named_things<'a>(&'a self, token: &'a Token) -> impl DoubleEndedIterator<Item = (Domain, i64)> + 'a {
        let typed = self.locations[token.location].types.iter().zip(&token.arguments);
        typed.filter_map(|(ty, &value)| Some((self.vocabulary.domain_of(ty)?, value)))
    }
}
