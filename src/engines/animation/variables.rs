//! The variables of a test case, which hold values that the system has shown. They are the unknowns that a tester will
//! know when it runs. All others are hidden from it.

use super::{Animator, SymbolicStore};
use crate::base::error::Result;
use crate::base::{Map, OrderedSet, Set};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::CellId;
use crate::model::lang::types::Type;
use crate::semantics::symbolic::{Meaning, Node, TRUE, Term};

/// No step has this epoch.
const VARIABLE_EPOCH: u32 = u32::MAX - 1;
/// A condition that needs more rounds to be rid of its hidden unknowns is too long for a test case anyway.
const MAX_ROUNDS: usize = 4;
/// For each step that takes an input, so many lists of arguments are proposed.
const MAX_PROPOSALS: usize = 8;

/// A condition on variables alone.
#[derive(Clone, Copy)]
pub struct Projected {
    pub condition: Term,
    /// If false, it also holds for some values that it should not.
    pub is_exact: bool,
}

impl Animator<'_> {
    pub fn variable(&mut self, number: u32) -> Term {
        self.terms.unknown(Meaning::Anything(number), VARIABLE_EPOCH, &Type::INT)
    }

    /// Any value of the parameter `cell`, apart from all that a store holds.
    pub fn any_argument(&mut self, cell: CellId) -> Term {
        self.terms.unknown(Meaning::Cell(cell), VARIABLE_EPOCH, &self.semantics.model.cells()[cell].ty)
    }

    pub fn number_of_variable(&self, term: Term) -> Option<u32> {
        if let Node::Unknown(Meaning::Anything(number), VARIABLE_EPOCH) = self.terms.node(term) {
            Some(number)
        } else {
            None
        }
    }

    fn hidden_in(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut unknowns = self.terms.unknowns(roots);
        unknowns.retain(|&unknown| self.number_of_variable(unknown).is_none());
        unknowns
    }

    pub fn is_known_to_the_tester(&self, term: Term) -> bool {
        self.hidden_in([term]).is_empty()
    }

    fn replace(&mut self, store: &mut SymbolicStore, mut replaced: Map<Term, Term>) {
        let values = store.cells.iter_mut().map(|(_, value)| value).chain(store.pending.iter_mut().flatten());
        for term in values.chain(&mut store.constraints) {
            *term = self.terms.substitute(*term, &mut replaced);
        }
    }

    /// Adds the constraint that `argument` equals `value`, which the tester knows. Where that can be solved for a hidden
    /// unknown, the unknown is replaced, so that the cells which hold it are known to the tester too.
    pub fn identify(&mut self, store: &mut SymbolicStore, argument: Term, value: Term) {
        let within = self.terms.within(value, self.terms.bounds(argument));
        store.constraints.extend(self.terms.conjuncts(within));
        let Some((unknown, solved)) = self.isolate(argument, value, &self.hidden_in([argument])) else {
            store.constraints.push(self.terms.binary(Binary::Equal, value, argument));
            return;
        };
        let bounds = self.terms.bounds(unknown);
        let (within, solved) = (self.terms.within(solved, bounds), self.terms.narrowed(solved, bounds));
        self.replace(store, Map::from_iter([(unknown, solved)]));
        store.constraints.extend(self.terms.conjuncts(within));
    }

    /// The variables that tell something about the values which the system holds.
    pub fn telling_variables(&self, store: &SymbolicStore) -> Vec<Term> {
        let mut linking = store.constraints.clone();
        linking.retain(|&constraint| !self.is_known_to_the_tester(constraint));
        self.keep_connected(&mut linking, self.hidden_in(store.held()).into_iter().collect());
        let mut unknowns = self.terms.unknowns(store.held().chain(linking));
        unknowns.retain(|unknown| store.variables.contains(unknown));
        unknowns
    }

    /// Hides the variables that are not `kept`, so that their numbers are free again.
    pub fn forget_variables(&mut self, store: &mut SymbolicStore, kept: &Set<Term>) {
        let (epoch, mut replaced) = (self.free_epoch(store), Map::default());
        for &variable in store.variables.iter().filter(|variable| !kept.contains(variable)) {
            // Counting down keeps these apart from the arbitrary values of steps.
            let meaning = Meaning::Anything(u32::MAX - self.number_of_variable(variable).unwrap_or_default());
            replaced.insert(variable, self.terms.unknown(meaning, epoch, &Type::INT));
        }
        store.variables.retain(|variable| kept.contains(variable));
        self.replace(store, replaced);
    }

    /// The values of the variables for which some hidden values meet the constraints of `store`.
    pub fn project_on_variables(&mut self, store: &SymbolicStore) -> Result<Projected> {
        let mut constraints = store.constraints.clone();
        self.keep_connected(&mut constraints, store.variables.iter().copied().collect());
        let (known, mixed): (Vec<Term>, Vec<Term>) =
            constraints.iter().partition(|&&constraint| self.is_known_to_the_tester(constraint));
        let rest = self.terms.all(mixed);
        let rest = self.exists_within(MAX_ROUNDS, &self.hidden_in([rest]), rest, &known)?;
        Ok(Projected { condition: self.terms.all(known.into_iter().chain(rest)), is_exact: rest.is_some() })
    }

    /// The condition on the unknowns of `before` under which a step can lead to the store `after`.
    pub fn enabling(&mut self, before: &SymbolicStore, after: &SymbolicStore) -> Result<Term> {
        let added = after.constraints.iter().copied().filter(|constraint| !before.constraints.contains(constraint));
        let (condition, earlier) = (self.terms.all(added), self.unknowns_of(before));
        let mut own = self.terms.unknowns([condition]);
        own.retain(|unknown| !earlier.contains(unknown));
        self.exists(&own, condition, &before.constraints)
    }

    /// `condition` without the conjuncts that follow from the others where `given` holds.
    pub fn shortened(&mut self, condition: Term, given: Term) -> Result<Term> {
        let mut conjuncts = Vec::from_iter(OrderedSet::from_iter(self.terms.conjuncts(condition)));
        for position in (0..conjuncts.len()).rev() {
            let conjunct = conjuncts.remove(position);
            let fails = self.terms.not(conjunct);
            if self.solve(&[&conjuncts[..], &[given, fails]].concat())?.is_some() {
                conjuncts.insert(position, conjunct);
            }
        }
        Ok(self.terms.all(conjuncts))
    }

    /// `term` without the choices that always go the first way where `given` holds, as those that make a term total do.
    fn without_needless_choices(&mut self, term: Term, given: &[Term]) -> Result<Term> {
        let mut decided = Map::default();
        for subterm in self.terms.subterms([term], |_| false) {
            let Node::Choice(condition, ..) = self.terms.node(subterm) else { continue };
            let fails = self.terms.not(condition);
            if self.solve(&[given, &[fails]].concat())?.is_none() {
                decided.insert(condition, TRUE);
            }
        }
        Ok(self.terms.substitute(term, &mut decided))
    }

    /// Lists of values that the tester knows, and that may meet the constraints of `store` as its `arguments`. The
    /// likeliest comes first.
    pub fn propose(&mut self, store: &SymbolicStore, arguments: &[Term]) -> Result<Vec<Vec<Term>>> {
        let Some(solution) = self.solve(&store.constraints)? else { return Ok(Vec::new()) };
        let mut solution = self.decider.simplify(&mut self.terms, &store.constraints, arguments, solution);
        let values = Vec::from_iter(arguments.iter().map(|&argument| solution.value(&self.terms, argument)));
        let simplest = Vec::from_iter(values.iter().map(|&value| self.terms.constant(value)));

        let (condition, mut likeliest) = (self.terms.all(store.constraints.iter().copied()), simplest.clone());
        let mut changes = Vec::new();
        for (position, &argument) in arguments.iter().enumerate() {
            for (_, value) in self.compared_values(condition, &[argument]) {
                if self.terms.as_constant(value).is_none() && self.is_known_to_the_tester(value) {
                    changes.push((position, self.without_needless_choices(value, &store.constraints)?));
                }
            }
        }
        for &(position, value) in changes.iter().rev() {
            if solution.value(&self.terms, value) == values[position] {
                likeliest[position] = value;
            }
        }

        let mut proposals = OrderedSet::from_iter([likeliest.clone(), simplest]);
        for (position, value) in changes {
            let mut varied = likeliest.clone();
            varied[position] = value;
            proposals.insert(varied);
        }
        Ok(proposals.into_iter().take(MAX_PROPOSALS).collect())
    }
}
