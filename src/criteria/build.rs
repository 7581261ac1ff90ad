//! Joins criteria into one observer, and lists the tokens that the model's text allows.

use std::sync::Arc;

use index_vec::IndexSlice;

use super::automaton::Automaton;
use super::census::{self, Census};
use super::clause::{Clause, ClauseId, Spot};
use super::definition::Body;
use super::definition::Definition;
use super::facts::{Domain, Predicate};
use super::filter::Filter;
use super::predicates::Predicates;
use super::scenario::Unfold;
use super::tokens::{ItemId, LiveId, SpotId, Token, TokenTable};
use super::vocabulary::Vocabulary;
use super::{Criterion, LiveLink, Observer, outline, read};
use crate::base::error::{Error, Result};
use crate::model::behaviours::Behaviours;
use crate::model::lang::analysis::Node;
use crate::model::lang::code::ExprKind;
use crate::model::lang::program::Role;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;

/// What a token of a census is in the observer's tables.
#[derive(Clone, Copy)]
struct Numbers {
    live: Option<LiveId>,
    item: Option<ItemId>,
}

impl Observer {
    /// Compiles the criteria into one observer. `behaviours` must have the splits that the definitions ask about.
    pub fn compile(
        model: Arc<Model>,
        behaviours: Arc<Behaviours>,
        definitions: &[Definition],
        filter: Filter,
        unfold: Unfold,
    ) -> Result<Self> {
        let vocabulary = Arc::new(Vocabulary::new(model.clone(), behaviours));
        let mut checker = model.names.clone();
        checker.extension = Some(Arc::new(Predicates::new(vocabulary.clone())));

        let mut automaton = Automaton::new(&vocabulary);
        let mut criteria: Vec<Criterion> = Vec::new();
        for definition in definitions {
            let name = definition.file.stem();
            if criteria.iter().any(|earlier| earlier.name == name) {
                let error = Error::usage(format!("two criteria are called `{name}`"));
                return Err(error.help("a criterion's name is its file's stem"));
            }
            automaton.criterion = criteria.len();
            read::read(&mut automaton, &mut checker, definition, unfold)?;
            let description =
                if let Body::Document(file) = &definition.body { file.description.clone() } else { String::new() };
            let asks_queries = definition.domains().contains(&Domain::Query);
            criteria.push(Criterion {
                name,
                description,
                open: false,
                asks_queries,
                purpose_start: automaton.own_start(),
            });
        }

        let Automaton { mut spots, clauses, .. } = automaton;
        let mut observer = Observer {
            detail: needed_detail(&model, &clauses),
            state_clauses: hand_out_clauses(&clauses, &mut spots),
            vocabulary,
            cells: checker.program.cells,
            criteria,
            spots,
            clauses,
            live: TokenTable::default(),
            items: TokenTable::default(),
            known_paths: Vec::new(),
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

    /// An observer with no criteria, for code that needs only the model's steps.
    pub fn blind(semantics: &Semantics) -> Self {
        let (model, behaviours) = (semantics.model.clone(), semantics.behaviours.clone());
        Observer::compile(model, behaviours, &[], Filter::default(), &mut |_| unreachable!("there is no scenario"))
            .expect("only a criterion can have an error")
    }

    fn foresee_tokens(&mut self) {
        self.live.foreseen.insert(Token::bare(SpotId::START));
        let facts = outline::possible_facts(&self.vocabulary, self.detail);
        for criterion in 0..self.criteria.len() {
            match facts.as_ref().and_then(|facts| census::take(self, criterion, facts)) {
                Some(census) => self.adopt(census),
                None => self.criteria[criterion].open = true,
            }
        }
        self.live_links.sort_unstable();
    }

    fn adopt(&mut self, census: Census) {
        let tokens = census.tokens.into_iter().zip(census.needed_edges);
        let numbers: Vec<Numbers> = tokens.map(|(token, needed_edge)| self.foresee(token, needed_edge)).collect();
        for (source, target) in census.links {
            let Some(source) = numbers[source as usize].live else { continue };
            let Numbers { live, item } = numbers[target as usize];
            self.live_links.extend(live.map(|made| LiveLink { made, source }));
            self.item_links.extend(item.map(|item| (source, item)));
        }
    }

    fn foresee(&mut self, token: Token, needed_edge: Option<EdgeId>) -> Numbers {
        let spot = &self.spots[token.spot];
        let mut numbers = Numbers { live: None, item: None };
        if spot.live {
            numbers.live = Some(self.live.foreseen.insert_full(token.clone()).0.into());
        }
        let arguments = || spot.types.iter().zip(&token.arguments).map(|(ty, &value)| ty.format(value)).collect();
        let is_written = self.vocabulary.are_all_written(&spot.types, &token.arguments);
        if spot.accepting && is_written && self.filter.keeps_lazily(arguments) {
            numbers.item = Some(self.items.foreseen.insert_full(token).0.into());
            self.needed_edges.push(needed_edge);
        }
        numbers
    }
}

/// Gives each clause to the spot that it leaves, but for the state clauses, which it gives back.
fn hand_out_clauses(clauses: &IndexSlice<ClauseId, [Clause]>, spots: &mut IndexSlice<SpotId, [Spot]>) -> Vec<ClauseId> {
    let mut state_clauses = Vec::new();
    for (id, clause) in clauses.iter_enumerated() {
        let (from, to) = (clause.rule.from, clause.rule.to);
        if from == SpotId::START && !spots[to].live && !clause.reads_step() {
            state_clauses.push(id);
        } else {
            spots[from].clauses.push(id);
        }
    }
    state_clauses
}

fn needed_detail(model: &Model, clauses: &IndexSlice<ClauseId, [Clause]>) -> Detail {
    let mut detail = Detail::default();
    for clause in clauses {
        Node::Expr(&clause.rule.when).walk(&mut |node| {
            let Node::Expr(expr) = node else { return };
            match expr.kind {
                ExprKind::Query(query, _) => Predicate::from_query(query).require(&mut detail),
                // The model's temporaries are the arguments of actions.
                ExprKind::Cell(cell) => {
                    detail.arguments |= model.cells().get(cell.index()).is_some_and(|cell| cell.role == Role::Temporary)
                }
                _ => {}
            }
        });
    }
    detail
}
