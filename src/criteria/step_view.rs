//! Answers the predicates of observers about a symbolic step.

use super::Observer;
use super::facts::{Fact, Predicate};
use super::rule::DisjunctId;
use crate::base::{Map, OrderedMap};
use crate::model::lang::program::{CellId, Role};
use crate::semantics::Semantics;
use crate::semantics::symbolic::{Executor, FALSE, Frame, Host, SymbolicMessage, TRUE, Term, Terms, Values, frame};

/// A frame, or one turn of it.
pub struct StepView<'a> {
    observer: &'a Observer,
    semantics: &'a Semantics,
    frame: &'a Frame,
    /// The condition under which each fact holds. A fact that is missing never does.
    facts: OrderedMap<Fact, Term>,
    /// For each parameter of an action, its last value in the step and the condition that it has one.
    arguments: Map<CellId, (Term, Term)>,
    after: &'a Values,
}

impl<'a> StepView<'a> {
    pub fn new(terms: &mut Terms, observer: &'a Observer, semantics: &'a Semantics, frame: &'a Frame) -> Self {
        let (facts, arguments) = (OrderedMap::default(), Map::default());
        let mut view = StepView { observer, semantics, frame, facts, arguments, after: &frame.after };
        let mut following = Vec::new();
        for (&effect, &when) in &frame.log.effects {
            observer.vocabulary.translate(effect, &mut following);
            for fact in following.drain(..) {
                terms.add_condition(&mut view.facts, fact, when);
            }
        }
        for candidate in &frame.candidates {
            for (fact, signs) in observer.vocabulary.behaviour_facts(candidate.edge) {
                let takes_it = frame.shows(terms, &signs);
                let when = terms.and(candidate.fires, takes_it);
                terms.add_condition(&mut view.facts, fact, when);
            }
        }
        if observer.detail.arguments {
            for message in frame.log.observed_messages() {
                view.set_arguments(terms, message, message.when);
            }
        }
        view
    }

    /// Where `when` holds, the arguments of `message` replace any others.
    fn set_arguments(&mut self, terms: &mut Terms, message: &SymbolicMessage, when: Term) {
        let parameters = &self.semantics.model.program().actions[message.action].parameters;
        for (&cell, &value) in parameters.iter().zip(&message.arguments) {
            let (last, is_there) = self.arguments.entry(cell).or_insert((value, FALSE));
            (*last, *is_there) = (terms.choice(when, value, *last), terms.or(*is_there, when));
        }
    }

    /// Adds the action of `message` and its arguments, where `when` holds.
    fn add_message(&mut self, terms: &mut Terms, message: &SymbolicMessage, when: Term) {
        if let Some(fact) = self.observer.vocabulary.action(message.action) {
            terms.add_condition(&mut self.facts, fact, when);
        }
        self.set_arguments(terms, message, when);
    }

    /// Splits the step into the turns that a test purpose sees, each with the condition that it happens. Each action
    /// but the last is a turn of its own, and the last shares its turn with all other facts.
    pub fn turns(mut self, terms: &mut Terms) -> Vec<(StepView<'a>, Term)> {
        let frame = self.frame;
        self.facts.retain(|fact, _| !matches!(fact.predicate, Predicate::Input | Predicate::Output));
        self.arguments.clear();

        let mut turns = Vec::new();
        let mut is_followed = FALSE;
        for message in frame.log.observed_messages().rev() {
            let mut alone =
                StepView { facts: OrderedMap::default(), arguments: Map::default(), after: &frame.before, ..self };
            alone.add_message(terms, message, TRUE);
            turns.push((alone, terms.and(message.when, is_followed)));

            let is_last = terms.and_not(message.when, is_followed);
            self.add_message(terms, message, is_last);
            is_followed = terms.or(is_followed, message.when);
        }
        turns.reverse();
        turns.push((self, TRUE));
        turns
    }

    /// The condition under which `disjunct` holds, with `values` for its parameters.
    pub fn holds(&self, terms: &mut Terms, disjunct: DisjunctId, values: &[i64]) -> Term {
        let rule = &self.observer.disjuncts[disjunct].rule;
        let values: Vec<Term> = values.iter().map(|&value| terms.constant(value)).collect();
        let mut executor = Executor::new(terms, self.semantics, &self.observer.cells, self);
        executor.assigned.extend(rule.parameters.iter().copied().zip(values));
        let holds = executor.holds_purely(&rule.when, true);
        let lacks_argument = executor.lacking;
        terms.and_not(holds, lacks_argument)
    }

    fn state(&self, looks_back: bool) -> &Values {
        if looks_back { &self.frame.before } else { self.after }
    }

    fn answer_known(&self, terms: &mut Terms, predicate: Predicate, arguments: &[i64], looks_back: bool) -> Term {
        let (vocabulary, state) = (&self.observer.vocabulary, self.state(looks_back));
        let variable = || state[vocabulary.variables.ids[arguments[0] as usize]];
        match predicate {
            Predicate::At => frame::is_at(terms, self.semantics, state, (arguments[0] as usize).into()),
            Predicate::Value => variable(),
            Predicate::Has => {
                let mut numbers = vocabulary.small_variables.get(&arguments[0]).into_iter().flatten();
                let meant = numbers.find(|(_, number)| **number == arguments[1]);
                meant.map_or(FALSE, |(&value, _)| terms.equals(variable(), value))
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
        let mut answer = FALSE;
        for (when, values) in cases(terms, arguments) {
            let in_this_case = self.answer_known(terms, predicate, &values, looks_back);
            answer = terms.choice(when, in_this_case, answer);
        }
        (answer, TRUE)
    }
}

/// The values that `arguments` may have, each list with its condition. There are several where an argument depends on
/// the state, as in `at(Worker(turn).idle)`.
fn cases(terms: &mut Terms, arguments: &[Term]) -> Vec<(Term, Vec<i64>)> {
    let mut cases = vec![(TRUE, Vec::new())];
    for &argument in arguments {
        let mut longer = Vec::new();
        for value in terms.bounds(argument).values() {
            let is_this = terms.equals(argument, value);
            for (when, earlier) in &cases {
                longer.push((terms.and(*when, is_this), [&earlier[..], &[value]].concat()));
            }
        }
        cases = longer;
    }
    cases
}
