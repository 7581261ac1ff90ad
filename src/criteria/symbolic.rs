//! The observer's step on terms, so that the constraint engine serves any criterion.

use super::clause::{Clause, ClauseId};
use super::outline;
use super::solve::{Solver, World};
use super::step_view::{StepView, add};
use super::tokens::{ItemId, LiveId, Token, TokenSet};
use super::{Bits, Observer};
use crate::base::OrderedMap;
use crate::semantics::Semantics;
use crate::semantics::symbolic::frame::Frame;
use crate::semantics::symbolic::terms::{TRUE, Term, Terms};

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
            add(terms, next, live, fires);
        }
        if let Some(item) = self.item {
            add(terms, covers, item, fires);
        }
        fires
    }
}

/// Lists the instances that bear on the wanted items.
struct Lister<'a, W> {
    observer: &'a Observer,
    is_wanted: W,
    /// The live tokens that can lead to a wanted item.
    useful: &'a Bits,
    count: usize,
}

impl<W: Fn(ItemId) -> bool> Lister<'_, W> {
    /// `None` if they are too many.
    fn instances_from(&mut self, solver: &mut Solver, token: &Token) -> Option<Vec<Instance>> {
        let observer = self.observer;
        let mut found = Vec::new();
        for (id, clause) in observer.clauses.iter_enumerated() {
            if clause.rule.from != token.spot || observer.criteria[clause.rule.criterion].open {
                continue;
            }
            let solved = solver.solve(clause, token, &mut |solver| {
                found.extend(self.instance(solver, id, clause));
                Ok(self.count + found.len() <= MOST_INSTANCES)
            });
            if solved.is_err() || self.count + found.len() > MOST_INSTANCES {
                return None;
            }
        }
        self.count += found.len();
        Some(found)
    }

    /// The solution at hand, unless it is of no use.
    fn instance(&self, solver: &Solver, id: ClauseId, clause: &Clause) -> Option<Instance> {
        let observer = self.observer;
        let target = solver.target(clause);
        let live = observer.live.foreseen.get_index_of(&target).filter(|&live| self.useful[live]).map(LiveId::from);
        let item = observer.items.foreseen.get_index_of(&target).map(ItemId::from);
        let item = item.filter(|&item| (self.is_wanted)(item));

        // Even a rule that leads nowhere takes a purpose's token away.
        if live.is_none() && item.is_none() && !observer.is_in_purpose(clause.rule.from) {
            return None;
        }
        let values = clause.rule.parameters.iter().map(|&cell| solver.values[cell.index()]).collect();
        Some(Instance { clause: id, values, live, item })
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

        let mut lister = Lister { observer, is_wanted: wanted, useful: &useful, count: 0 };
        let mut instances = OrderedMap::default();
        for number in useful.iter_ones() {
            instances.insert(number.into(), lister.instances_from(&mut solver, &observer.live.foreseen[number])?);
        }
        Some(SymbolicObserver { observer, instances })
    }

    /// One that has only `start`, and covers nothing.
    pub fn blind(observer: &'a Observer) -> Self {
        SymbolicObserver { observer, instances: OrderedMap::from_iter([(LiveId::START, Vec::new())]) }
    }

    pub fn tokens(&self) -> impl Iterator<Item = LiveId> {
        self.instances.keys().copied()
    }

    pub fn known_tokens(&self, tokens: &TokenSet) -> Tokens {
        self.tokens().filter(|&token| tokens.contains(token)).map(|token| (token, TRUE)).collect()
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
                add(terms, &mut next, token, is_there);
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
            add(terms, &mut next, token, stays);
        }
        next
    }
}
