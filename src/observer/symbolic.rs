//! The observer's step on terms, so that the constraint engine serves any criterion.

use super::Observer;
use super::clause::ClauseId;
use super::facts::{Fact, Predicate};
use super::outline;
use super::solve::{Solver, World};
use super::tokens::{ItemId, LiveId, SpotId};
use crate::base::ids::numbered;
use crate::base::{Map, OrderedMap};
use crate::lang::program::{CellId, Role};
use crate::semantics::Semantics;
use crate::solver::executor::{Executor, Host};
use crate::solver::frame::{self, Frame};
use crate::solver::terms::{FALSE, TRUE, Term, Terms};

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

pub struct SymbolicObserver<'a> {
    observer: &'a Observer,
    /// By the token that they lead from.
    instances: OrderedMap<LiveId, Vec<Instance>>,
}

impl<'a> SymbolicObserver<'a> {
    /// The part of `observer` that bears on the foreseen items which are `wanted`. `None` if that is too large.
    pub fn new(observer: &'a Observer, wanted: impl Fn(ItemId) -> bool) -> Option<Self> {
        const MOST_INSTANCES: usize = 50_000;
        const EFFORT: u64 = 20_000_000;
        let useful = observer.useful_tokens(|item| !wanted(item));
        let facts = outline::possible_facts(&observer.vocabulary, observer.detail)?;
        let mut values = vec![0; observer.cells.len()];
        let world = World::Text { possible_edges: None };
        let mut solver = Solver {
            vocabulary: &observer.vocabulary,
            cells: &observer.cells,
            values: &mut values,
            facts: &facts,
            world,
            effort: EFFORT,
        };
        let (mut instances, mut count) = (OrderedMap::default(), 0);
        for number in useful.iter_ones() {
            let (token, mut own) = (&observer.live.foreseen[number], Vec::new());
            let leaving = numbered(&observer.clauses)
                .filter(|(_, clause)| clause.rule.from == token.spot && !observer.criteria[clause.rule.criterion].open);
            for (id, clause) in leaving {
                let outcome = solver.solve(clause, clause.goals.len(), token, &mut |solver| {
                    let target = solver.target(clause);
                    let live =
                        observer.live.foreseen.get_index_of(&target).filter(|&live| useful[live]).map(LiveId::from);
                    let item =
                        observer.items.foreseen.get_index_of(&target).map(ItemId::from).filter(|&item| wanted(item));
                    // Even a rule that leads nowhere takes a purpose's token away.
                    if live.is_some() || item.is_some() || observer.is_in_purpose(token.spot) {
                        own.push(Instance {
                            clause: id,
                            values: clause.rule.parameters.iter().map(|&cell| solver.values[cell]).collect(),
                            live,
                            item,
                        });
                    }
                    Ok(count + own.len() <= MOST_INSTANCES)
                });
                outcome.ok().filter(|()| count + own.len() <= MOST_INSTANCES)?;
            }
            count += own.len();
            instances.insert(LiveId::from(number), own);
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

    pub fn known_tokens(&self, tokens: &super::tokens::TokenSet) -> Tokens {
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
            if spot == SpotId::START || observer.spots[spot].accepting {
                add(terms, &mut next, token, is_there);
            }
            for instance in &self.instances[&token] {
                let fires = view.fires(terms, instance);
                let arrives = terms.and(is_there, fires);
                instance.live.inspect(|&live| add(terms, &mut next, live, arrives));
                instance.item.inspect(|&item| add(terms, &mut covers, item, arrives));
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
            let (takes_part, mut stays) = (terms.and(is_there, happens), is_there);
            for instance in &self.instances[&token] {
                let fires = turn.fires(terms, instance);
                let arrives = terms.and(takes_part, fires);
                instance.live.inspect(|&live| add(terms, &mut next, live, arrives));
                instance.item.inspect(|&item| add(terms, covers, item, arrives));
                stays = terms.and_not(stays, arrives);
            }
            add(terms, &mut next, token, stays);
        }
        next
    }
}

fn add<K: std::hash::Hash + Eq>(terms: &mut Terms, map: &mut OrderedMap<K, Term>, key: K, when: Term) {
    if when != FALSE {
        let known = map.entry(key).or_insert(FALSE);
        *known = terms.or(*known, when);
    }
}

/// A frame in the observer's words.
struct StepView<'a> {
    observer: &'a Observer,
    semantics: &'a Semantics,
    frame: &'a Frame,
    facts: OrderedMap<Fact, Term>,
    /// For each parameter of an action, its last value in the step, and when it has one.
    arguments: Map<CellId, (Term, Term)>,
    after: &'a [Term],
}

impl<'a> StepView<'a> {
    fn new(terms: &mut Terms, observer: &'a Observer, semantics: &'a Semantics, frame: &'a Frame) -> Self {
        let (vocabulary, mut facts) = (&observer.vocabulary, OrderedMap::default());
        for (&effect, &when) in &frame.log.effects {
            let mut following = Vec::new();
            vocabulary.translate(effect, &mut following);
            following.into_iter().for_each(|fact| add(terms, &mut facts, fact, when));
        }
        for candidate in &frame.candidates {
            for (fact, signs) in vocabulary.ways(candidate.edge) {
                let goes_this_way = frame.shows(terms, &signs);
                let when = terms.and(candidate.fires, goes_this_way);
                add(terms, &mut facts, fact, when);
            }
        }
        let mut arguments: Map<CellId, (Term, Term)> = Map::default();
        for sending in frame.log.sendings.iter().filter(|_| observer.detail.arguments) {
            for (&cell, &value) in
                semantics.model.program().actions[sending.action].parameters.iter().zip(&sending.arguments)
            {
                let (earlier, was_there) = arguments.get(&cell).copied().unwrap_or((value, FALSE));
                arguments.insert(cell, (terms.choice(sending.when, value, earlier), terms.or(was_there, sending.when)));
            }
        }
        StepView { observer, semantics, frame, facts, arguments, after: &frame.after }
    }

    /// The step as a test purpose sees it, each turn with when it happens: an action that another follows, and then
    /// the last action along with all else.
    fn turns(mut self, terms: &mut Terms) -> Vec<(StepView<'a>, Term)> {
        let (frame, actions) = (self.frame, &self.semantics.model.program().actions);
        self.facts.retain(|fact, _| !matches!(fact.predicate, Predicate::Input | Predicate::Output));
        self.arguments.clear();
        let (mut turns, mut is_followed) = (Vec::new(), FALSE);
        for sending in frame.log.sendings.iter().rev() {
            let fact = self.observer.vocabulary.action(sending.action);
            let arguments = actions[sending.action].parameters.iter().copied().zip(sending.arguments.iter().copied());
            let alone = StepView {
                facts: OrderedMap::from_iter([(fact, TRUE)]),
                arguments: arguments.clone().map(|(cell, value)| (cell, (value, TRUE))).collect(),
                after: &frame.before,
                ..self
            };
            turns.push((alone, terms.and(sending.when, is_followed)));

            let is_last = terms.and_not(sending.when, is_followed);
            add(terms, &mut self.facts, fact, is_last);
            for (cell, value) in arguments {
                let (other, has_other) = self.arguments.get(&cell).copied().unwrap_or((value, FALSE));
                self.arguments.insert(cell, (terms.choice(is_last, value, other), terms.or(has_other, is_last)));
            }
            is_followed = terms.or(is_followed, sending.when);
        }
        turns.reverse();
        turns.push((self, TRUE));
        turns
    }

    fn fires(&self, terms: &mut Terms, instance: &Instance) -> Term {
        let rule = &self.observer.clauses[instance.clause].rule;
        let values: Vec<Term> = instance.values.iter().map(|&value| terms.constant(value)).collect();
        let mut executor = Executor::new(terms, self.semantics, &self.observer.cells, self);
        executor.assigned.extend(rule.parameters.iter().copied().zip(values));
        let (holds, lacking) = (executor.holds_aside(&rule.when, true), executor.lacking);
        terms.and_not(holds, lacking)
    }

    fn state(&self, looks_back: bool) -> &[Term] {
        if looks_back { &self.frame.before } else { self.after }
    }

    fn answer_known(&self, terms: &mut Terms, predicate: Predicate, arguments: &[i64], looks_back: bool) -> Term {
        let (vocabulary, state) = (&self.observer.vocabulary, self.state(looks_back));
        let variable = || state[vocabulary.variables.ids[arguments[0] as usize]];
        match predicate {
            Predicate::At => frame::is_at(terms, self.semantics, state, (arguments[0] as usize).into()),
            Predicate::Value => variable(),
            Predicate::Has => {
                let numbers = vocabulary
                    .small_values
                    .iter()
                    .filter(|(own, _)| *own == arguments[0])
                    .flat_map(|(_, numbers)| numbers);
                numbers
                    .filter(|(_, number)| **number == arguments[1])
                    .fold(FALSE, |_, (&value, _)| terms.equals(variable(), value))
            }
            _ => self.facts.get(&Fact::new(predicate, arguments)).copied().unwrap_or(FALSE),
        }
    }
}

impl Host for &StepView<'_> {
    fn read(&mut self, terms: &mut Terms, cell: CellId, looks_back: bool) -> (Term, Term) {
        let declared = &self.observer.cells[cell];
        match declared.role {
            Role::Variable | Role::Location => (self.state(looks_back)[cell], TRUE),
            Role::Temporary if cell.index() < self.frame.before.len() => {
                self.arguments.get(&cell).copied().unwrap_or((terms.constant(declared.initial), FALSE))
            }
            Role::Temporary | Role::Fixed => (terms.constant(declared.initial), TRUE),
        }
    }

    fn answer(&mut self, terms: &mut Terms, query: u32, arguments: &[Term], looks_back: bool) -> (Term, Term) {
        let predicate = Predicate::from_query(query);
        if predicate == Predicate::Absent {
            return (FALSE, FALSE);
        }
        // An argument that depends on the state, as in `at(Worker(turn).idle)`, is tried with each of its values.
        let mut cases = vec![(TRUE, Vec::new())];
        for &argument in arguments {
            let mut longer = Vec::new();
            for value in terms.bounds(argument).values() {
                let is_this = terms.equals(argument, value);
                longer.extend(
                    cases.iter().map(|(when, known)| (terms.and(*when, is_this), [&known[..], &[value]].concat())),
                );
            }
            cases = longer;
        }
        let answer = cases.into_iter().fold(FALSE, |rest, (when, known)| {
            let answer = self.answer_known(terms, predicate, &known, looks_back);
            terms.choice(when, answer, rest)
        });
        (answer, TRUE)
    }
}
