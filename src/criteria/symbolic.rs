//! The observer's step on terms, so that the constraint engine serves any criterion.

use super::Observer;
use super::clause::{ClauseId, Rule};
use super::outline;
use super::solve::{Solver, World, unforeseeable};
use super::step_view::StepView;
use super::tokens::{ItemId, LiveId, TokenSet};
use crate::base::OrderedMap;
use crate::semantics::Semantics;
use crate::semantics::symbolic::frame::Frame;
use crate::semantics::symbolic::terms::{Meaning, STATE_EPOCH, TRUE, Term, Terms};

const MOST_INSTANCES: usize = 50_000;
/// How many parameter values may be tried to list the instances.
const EFFORT: u64 = 20_000_000;

/// When each live token is there. One that is missing never is.
pub type Tokens = OrderedMap<LiveId, Term>;
/// When the step covers each item.
pub type Covers = OrderedMap<ItemId, Term>;

/// A clause with a value for each of its parameters.
struct Instance {
    clause: ClauseId,
    values: Vec<i64>,
    live: Option<LiveId>,
    item: Option<ItemId>,
}

impl Instance {
    /// Adds what the instance makes if its token `takes_part` in `step`, and gives the condition for that.
    fn fire(
        &self,
        terms: &mut Terms,
        step: &StepView,
        takes_part: Term,
        next: &mut Tokens,
        covers: &mut Covers,
    ) -> Term {
        let holds = step.holds(terms, self.clause, &self.values);
        let fires = terms.and(takes_part, holds);
        if let Some(live) = self.live {
            terms.add_condition(next, live, fires);
        }
        if let Some(item) = self.item {
            terms.add_condition(covers, item, fires);
        }
        fires
    }
}

pub struct SymbolicObserver<'a> {
    observer: &'a Observer,
    /// By the token that they lead from.
    instances: OrderedMap<LiveId, Vec<Instance>>,
}

impl<'a> SymbolicObserver<'a> {
    /// The part of `observer` that bears on the foreseen items which are `wanted`. `None` if that is too large.
    pub fn new(observer: &'a Observer, wanted: impl Fn(ItemId) -> bool) -> Option<Self> {
        let useful = observer.useful_tokens(|item| !wanted(item));
        let facts = outline::possible_facts(&observer.vocabulary, observer.detail)?;
        let mut values = vec![0; observer.cells.len()];
        let mut solver = observer.solver(&mut values, &facts, World::Text { possible_edges: None });
        solver.effort = EFFORT;

        let (mut instances, mut count) = (OrderedMap::<LiveId, Vec<Instance>>::default(), 0);
        for number in useful.iter_ones() {
            let (token, found) = (&observer.live.foreseen[number], instances.entry(number.into()).or_default());
            let applies = |rule: &Rule| rule.from == token.spot && !observer.criteria[rule.criterion].open;
            for (id, clause) in observer.clauses.iter_enumerated().filter(|(_, clause)| applies(&clause.rule)) {
                let on_match = &mut |solver: &mut Solver| {
                    let target = solver.target(clause);
                    let live = observer.live.foreseen.get_index_of(&target).filter(|&live| useful[live]);
                    let item =
                        observer.items.foreseen.get_index_of(&target).map(ItemId::from).filter(|&item| wanted(item));
                    // A purpose's rule matters even if it leads nowhere, because it takes the token away.
                    if live.is_some() || item.is_some() || observer.is_in_purpose(token.spot) {
                        let values = clause.rule.parameters.iter().map(|&cell| solver.values[cell.index()]).collect();
                        found.push(Instance { clause: id, values, live: live.map(LiveId::from), item });
                        count += 1;
                    }
                    if count <= MOST_INSTANCES { Ok(true) } else { Err(unforeseeable()) }
                };
                solver.solve(clause, token, on_match).ok()?;
            }
        }
        Some(SymbolicObserver { observer, instances })
    }

    /// One that has only `start`, and covers nothing.
    pub fn blind(observer: &'a Observer) -> Self {
        SymbolicObserver { observer, instances: OrderedMap::from_iter([(LiveId::START, Vec::new())]) }
    }

    pub fn known_tokens(&self, tokens: &TokenSet) -> Tokens {
        self.instances.keys().filter(|&&token| tokens.contains(token)).map(|&token| (token, TRUE)).collect()
    }

    /// An arbitrary set of tokens that has `start`.
    pub fn unknown_tokens(&self, terms: &mut Terms) -> Tokens {
        let mut flag = |token: LiveId| {
            if token == LiveId::START { TRUE } else { terms.flag(Meaning::Token(token.0), STATE_EPOCH) }
        };
        self.instances.keys().map(|&token| (token, flag(token))).collect()
    }

    pub fn advance(
        &self,
        terms: &mut Terms,
        semantics: &Semantics,
        frame: &Frame,
        tokens: &Tokens,
    ) -> (Tokens, Covers) {
        let observer = self.observer;
        let view = StepView::new(terms, observer, semantics, frame);
        let (mut next, mut covers) = (Tokens::default(), Covers::default());
        let mut of_purposes = Tokens::default();
        for (&token, &is_there) in tokens {
            let spot = observer.live.foreseen[token.index()].spot;
            if observer.is_in_purpose(spot) {
                of_purposes.insert(token, is_there);
                continue;
            }
            if observer.always_stays(spot) {
                terms.add_condition(&mut next, token, is_there);
            }
            for instance in &self.instances[&token] {
                instance.fire(terms, &view, is_there, &mut next, &mut covers);
            }
        }

        if !of_purposes.is_empty() {
            for (turn, happens) in view.turns(terms) {
                of_purposes = self.take_turn(terms, &turn, happens, &of_purposes, &mut covers);
            }
            next.extend(of_purposes);
        }
        (next, covers)
    }

    /// The tokens of test purposes after a turn that the step has only if `happens`.
    fn take_turn(
        &self,
        terms: &mut Terms,
        turn: &StepView,
        happens: Term,
        tokens: &Tokens,
        covers: &mut Covers,
    ) -> Tokens {
        let mut next = Tokens::default();
        for (&token, &is_there) in tokens {
            let takes_part = terms.and(is_there, happens);
            let mut stays = is_there;
            for instance in &self.instances[&token] {
                let fires = instance.fire(terms, turn, takes_part, &mut next, covers);
                stays = terms.and_not(stays, fires);
            }
            terms.add_condition(&mut next, token, stays);
        }
        next
    }
}
