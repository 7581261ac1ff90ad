//! Compiles criteria into one observer, and numbers the tokens that the model's text allows.

use std::sync::Arc;

use index_vec::IndexSlice;

use super::automaton::Automaton;
use super::definition::{Body, Definition};
use super::facts::{Domain, Predicate};
use super::filter::Filter;
use super::rule::{Disjunct, DisjunctId, ObserverLocation};
use super::scenario::Unfold;
use super::static_tokens::{self, StaticTokens};
use super::tokens::{ItemId, LiveId, ObserverLocationId, Token, TokenTable};
use super::vocabulary::Vocabulary;
use super::{Criterion, Observer, follow_ups, read, static_facts, timed};
use crate::base::error::{Error, Result};
use crate::model::Model;
use crate::model::behaviours::Behaviours;
use crate::model::lang::analysis::Node;
use crate::model::lang::code::ExprKind;
use crate::model::lang::program::Role;
use crate::semantics::Semantics;
use crate::semantics::effects::Detail;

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
        let mut checker = model.checker.clone();
        checker.extension = Some(vocabulary.clone());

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
            let (is_purpose, start) =
                (definition.is_purpose(), automaton.own_start().unwrap_or(ObserverLocationId::START));
            let is_timed = automaton.mark_time(is_purpose);
            criteria.push(Criterion { name, description, open: false, asks_queries, is_purpose, is_timed, start });
        }

        follow_ups::pass_over(&mut automaton, &mut checker)?;
        let Automaton { mut locations, disjuncts, .. } = automaton;
        let own_clocks = checker.program.clocks - model.program().clocks;
        timed::find_active_clocks(model.program().clocks + 1, &disjuncts, &mut locations);
        let mut observer = Observer {
            detail: needed_detail(&model, &disjuncts),
            state_disjuncts: attach_disjuncts(&disjuncts, &mut locations),
            vocabulary,
            cells: checker.program.cells,
            criteria,
            locations,
            disjuncts,
            timed: None,
            live: TokenTable::default(),
            items: TokenTable::default(),
            filter,
            needed_edges: Vec::new(),
            faults: 0..0,
            item_links: Vec::new(),
            live_links: Vec::new(),
        };
        // A purpose takes a turn for each action, even if it asks about none.
        observer.detail.actions |= observer.has_purpose();
        observer.refuse_silence_outside_purposes()?;
        observer.list_tokens();
        observer.prepare_for_time(own_clocks as usize);
        Ok(observer)
    }

    /// Gives the criterion with `faults = true` this many items. No token reaches them: the engine for faults tells
    /// which tests cover them.
    pub fn list_faults(&mut self, count: usize) {
        let Some(location) = self.locations.position(|location| location.name == read::FAULT) else { return };
        self.faults = self.items.listed.len()..self.items.listed.len() + count;
        self.items.listed.extend((0..count as i64).map(|number| Token { location, arguments: [number][..].into() }));
    }

    /// An observer with no criteria, for code that needs only the model's steps.
    pub fn blind(semantics: &Semantics) -> Self {
        let (model, behaviours) = (semantics.model.clone(), semantics.behaviours.clone());
        Observer::compile(model, behaviours, &[], Filter::default(), &mut |_| unreachable!("there is no scenario"))
            .expect("only a criterion can have an error")
    }

    fn list_tokens(&mut self) {
        self.live.listed.insert(Token::bare(ObserverLocationId::START));
        let facts = static_facts::possible_facts(&self.vocabulary, self.detail);
        for criterion in 0..self.criteria.len() {
            match facts.as_ref().and_then(|facts| static_tokens::list(self, criterion, facts)) {
                Some(found) => self.adopt(found),
                None => self.criteria[criterion].open = true,
            }
        }
        self.live_links.sort_unstable();
    }

    /// Numbers the tokens of one criterion as live tokens and as items, and records the links between them.
    fn adopt(&mut self, found: StaticTokens) {
        let mut numbers: Vec<(Option<LiveId>, Option<ItemId>)> = Vec::new();
        for (token, needed_edge) in found.tokens.into_iter().zip(found.needed_edges) {
            let location = &self.locations[token.location];
            let live = location.live.then(|| self.live.listed.insert_full(token.clone()).0.into());
            let arguments =
                || location.types.iter().zip(&token.arguments).map(|(ty, &value)| ty.format(value)).collect();
            let is_written = self.vocabulary.are_all_written(&location.types, &token.arguments);
            let is_item = location.accepting && is_written && self.filter.keeps_lazily(arguments);
            self.needed_edges.extend(is_item.then_some(needed_edge));
            numbers.push((live, is_item.then(|| self.items.listed.insert_full(token).0.into())));
        }
        for (source, target) in found.links {
            let Some(source) = numbers[source as usize].0 else { continue };
            let (live, item) = numbers[target as usize];
            self.live_links.extend(live.map(|made| (made, source)));
            self.item_links.extend(item.map(|item| (item, source)));
        }
    }
}

/// Attaches each disjunct to the location that it leaves. Those that read only the state are returned instead.
fn attach_disjuncts(
    disjuncts: &IndexSlice<DisjunctId, [Disjunct]>,
    locations: &mut IndexSlice<ObserverLocationId, [ObserverLocation]>,
) -> Vec<DisjunctId> {
    let mut state_disjuncts = Vec::new();
    for (id, disjunct) in disjuncts.iter_enumerated() {
        let from = disjunct.rule.from;
        if disjunct.timing.is_some() || locations[from].is_timed {
            locations[from].timed_disjuncts.push(id);
        } else if disjunct.is_about_a_state(locations) {
            state_disjuncts.push(id);
        } else {
            locations[from].disjuncts.push(id);
        }
    }
    state_disjuncts
}

fn needed_detail(model: &Model, disjuncts: &IndexSlice<DisjunctId, [Disjunct]>) -> Detail {
    let mut detail = Detail::default();
    for disjunct in disjuncts {
        Node::Expr(&disjunct.whole_when).walk(&mut |node| {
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
