//! Observers: from rules, through tokens, to a step on bitvectors.

pub mod aut_purpose;
pub mod built_in;
mod census;
pub mod clause;
pub mod document;
pub mod facts;
pub mod filter;
pub mod follower;
pub mod label;
mod outline;
mod predicates;
pub mod purpose;
mod read;
pub mod solve;
pub mod symbolic;
pub mod tokens;
pub mod tracker;
pub mod vocabulary;

use std::sync::Arc;

use bitvec::prelude::*;

use self::census::{Census, CensusTaker};
use self::clause::{Clause, ClauseId};
use self::facts::{Domain, Predicate};
use self::filter::Filter;
use self::predicates::Predicates;
use self::tokens::{ItemId, LiveId, Spot, SpotId, Token, TokenTable};
use self::vocabulary::Vocabulary;
use crate::base::error::{Error, Result};
use crate::base::ids::numbered;
use crate::base::source::SourceFile;
use crate::lang::analysis::Node;
use crate::lang::code::ExprKind;
use crate::lang::program::{Cell, Role};
use crate::model::behaviours::Behaviours;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;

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
    pub cells: Vec<Cell>,
    pub criteria: Vec<Criterion>,
    pub spots: Vec<Spot>,
    pub clauses: Vec<Clause>,
    /// The clauses that lead from `start` straight to an item by looking at the new state alone.
    /// A search asks them once for each state, not once for each step.
    pub state_clauses: Vec<ClauseId>,
    pub live: TokenTable,
    pub items: TokenTable,
    /// What steps must record for the rules to be answered.
    pub detail: Detail,
    filter: Filter,
    /// For each foreseen item, an edge that the step which covers it must take.
    needed_edges: Vec<Option<EdgeId>>,
    item_links: Vec<(LiveId, ItemId)>,
    /// The token that a rule may make, and then the one that it may be made from. Sorted.
    live_links: Vec<(LiveId, LiveId)>,
}

impl Observer {
    pub fn new(
        model: Arc<Model>,
        behaviours: Arc<Behaviours>,
        sources: &[Arc<SourceFile>],
        filter: Filter,
    ) -> Result<Self> {
        let vocabulary = Arc::new(Vocabulary::new(model.clone(), behaviours));
        let mut checker = model.names.clone();
        checker.extension = Some(Arc::new(Predicates::new(vocabulary.clone())));
        let start = Spot {
            name: "start".into(),
            criterion: 0,
            types: Vec::new(),
            accepting: false,
            live: true,
            clauses: Vec::new(),
        };
        let (mut spots, mut clauses, mut criteria) = (vec![start], Vec::new(), Vec::<Criterion>::new());
        for (criterion, source) in sources.iter().enumerate() {
            let name = source.stem();
            if criteria.iter().any(|earlier| earlier.name == name) {
                return Err(Error::new(format!("two criteria are called `{name}`"))
                    .help("a criterion's name is its file's stem"));
            }
            let mut reader =
                read::Reader { vocabulary: &vocabulary, spots: &mut spots, clauses: &mut clauses, criterion };
            let document = reader.read(&mut checker, source)?;
            let asks_queries = document.domains().any(|domain| domain == Domain::Query);
            let own_start = spots.iter().rposition(|spot| spot.criterion == criterion && spot.name == "start");
            let purpose_start = own_start.filter(|_| document.kind == document::Kind::Purpose).map(SpotId::from);
            let description = document.description;
            criteria.push(Criterion { name, description, open: false, asks_queries, purpose_start });
        }

        let mut state_clauses = Vec::new();
        for (id, clause) in numbered(&clauses) {
            let is_about_states =
                clause.rule.from == SpotId::START && !spots[clause.rule.to].live && !clause.reads_step();
            if is_about_states { &mut state_clauses } else { &mut spots[clause.rule.from].clauses }.push(id);
        }
        let mut observer = Observer {
            detail: needed_detail(&model, &clauses),
            vocabulary,
            cells: checker.program.cells,
            criteria,
            spots,
            clauses,
            state_clauses,
            live: TokenTable::default(),
            items: TokenTable::default(),
            filter,
            needed_edges: Vec::new(),
            item_links: Vec::new(),
            live_links: Vec::new(),
        };
        // A purpose takes a turn for each action, even if it asks about none.
        observer.detail.actions |= observer.has_purpose();
        observer.foresee_tokens();
        Ok(observer)
    }

    fn foresee_tokens(&mut self) {
        self.live.foreseen.insert(Token { spot: SpotId::START, arguments: Default::default() });
        let facts = outline::possible_facts(&self.vocabulary, self.detail);
        for criterion in 0..self.criteria.len() {
            let clauses = self.clauses.iter().filter(|clause| clause.rule.criterion == criterion).collect();
            let take = |facts| {
                CensusTaker { vocabulary: &self.vocabulary, cells: &self.cells, spots: &self.spots, clauses, facts }
                    .take(self.criteria[criterion].purpose_start)
            };
            match facts.as_ref().and_then(take) {
                Some(census) => self.adopt(census),
                None => self.criteria[criterion].open = true,
            }
        }
        self.live_links.sort_unstable();
    }

    fn adopt(&mut self, census: Census) {
        let mut numbers: Vec<(Option<LiveId>, Option<ItemId>)> = Vec::with_capacity(census.tokens.len());
        for (token, needed_edge) in census.tokens.into_iter().zip(census.needed_edges) {
            let spot = &self.spots[token.spot];
            let live = spot.live.then(|| self.live.foreseen.insert_full(token.clone()).0.into());
            let is_kept = || {
                let arguments = spot.types.iter().zip(&token.arguments).map(|(ty, &value)| ty.spell(value));
                self.filter.keeps_all() || self.filter.keeps(&arguments.collect::<Vec<_>>())
            };
            let item = (spot.accepting && is_kept()).then(|| self.items.foreseen.insert_full(token).0.into());
            self.needed_edges.extend(item.map(|_| needed_edge));
            numbers.push((live, item));
        }
        for (source, target) in census.links {
            let ((Some(source), _), (live, item)) = (numbers[source as usize], numbers[target as usize]) else {
                continue;
            };
            self.live_links.extend(live.map(|live| (live, source)));
            self.item_links.extend(item.map(|item| (source, item)));
        }
    }

    pub fn is_open(&self) -> bool {
        self.criteria.iter().any(|criterion| criterion.open)
    }

    /// Whether any token but `start` is ever live.
    pub fn has_memory(&self) -> bool {
        self.spots[1..].iter().any(|spot| spot.live)
    }

    /// The item that an accepting token is, unless the filter drops it.
    pub fn item(&self, semantics: &Semantics, token: &Token) -> Option<ItemId> {
        let spot = &self.spots[token.spot];
        let is_kept = || self.filter.keeps_all() || self.filter.keeps(&self.spelled_arguments(semantics, token));
        match self.items.foreseen.get_index_of(token) {
            Some(number) => Some(number.into()),
            None if spot.accepting && is_kept() => self.items.number(token).map(ItemId),
            None => None,
        }
    }

    pub fn needed_edge(&self, item: ItemId) -> Option<EdgeId> {
        self.needed_edges.get(item.index()).copied().flatten()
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
        let mut useful = bitvec![u64, Lsb0; 0; self.live.foreseen.len()];
        let wanted = self.item_links.iter().filter(|&&(_, item)| !settled(item)).map(|&(token, _)| token);
        let mut reached: Vec<LiveId> = wanted.chain([LiveId::START]).collect();
        while let Some(token) = reached.pop() {
            if !useful.replace(token.index(), true) {
                let links = &self.live_links[self.live_links.partition_point(|&(made, _)| made < token)..];
                reached.extend(links.iter().take_while(|&&(made, _)| made == token).map(|&(_, source)| source));
            }
        }
        useful
    }

    pub fn spelled_arguments(&self, semantics: &Semantics, token: &Token) -> Vec<String> {
        let typed = self.spots[token.spot].types.iter().zip(&token.arguments);
        typed.map(|(ty, &value)| self.vocabulary.spell(semantics, ty, value)).collect()
    }

    /// `du(credit, pay, serve)`.
    pub fn spell(&self, semantics: &Semantics, token: &Token) -> String {
        let name = &self.spots[token.spot].name;
        if token.arguments.is_empty() {
            return name.clone();
        }
        format!("{name}({})", self.spelled_arguments(semantics, token).join(", "))
    }

    /// The token's arguments that are things of the model.
    pub fn named_things<'a>(&'a self, token: &'a Token) -> impl DoubleEndedIterator<Item = (Domain, i64)> + 'a {
        let typed = self.spots[token.spot].types.iter().zip(&token.arguments);
        typed.filter_map(|(ty, &value)| Some((self.vocabulary.domain_of(ty)?, value)))
    }
}

fn needed_detail(model: &Model, clauses: &[Clause]) -> Detail {
    let mut detail = Detail::default();
    let mut note = |node: Node| match node {
        Node::Expr(expr) => match expr.kind {
            ExprKind::Query(query, _) => match Predicate::from_query(query) {
                Predicate::Input | Predicate::Output => detail.actions = true,
                Predicate::Tag => detail.tags = true,
                Predicate::Def | Predicate::DefBy | Predicate::Use | Predicate::UseBy | Predicate::Passes => {
                    detail.data_flow = true
                }
                Predicate::Affects => (detail.data_flow, detail.affects) = (true, true),
                _ => {}
            },
            ExprKind::Cell(cell) => {
                detail.arguments |= model.cells().get(cell.index()).is_some_and(|cell| cell.role == Role::Temporary)
            }
            _ => {}
        },
        Node::Stmt(_) => {}
    };
    clauses.iter().for_each(|clause| Node::Expr(&clause.rule.when).walk(&mut note));
    detail
}
