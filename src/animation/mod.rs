//! Symbolic animation: runs in which some values are unknown, and constraints say what they can be.
//!
//! Locations and the observer's tokens are always known. Where the unknowns leave them open, a step has several branches.

mod branch;
pub mod spell;
mod tidy;

pub use self::branch::{Branch, Wish};
use crate::base::stop::Allowance;
use crate::base::{Map, Set};
use crate::lang::operators::Binary;
use crate::lang::program::CellId;
use crate::observer::Observer;
use crate::observer::symbolic::SymbolicObserver;
use crate::semantics::Semantics;
use crate::solver::decider::{Answer, Decider};
use crate::solver::terms::{Assignment, FALSE, Node, TRUE, Term, Terms};

/// What a state leaves open. The state itself has the initial values of these cells.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Store {
    pub cells: Vec<(CellId, Term)>,
    /// The arguments of outputs that are yet to be shown, the next one last.
    pub owed: Vec<Vec<Term>>,
    pub constraints: Vec<Term>,
}

impl Store {
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.owed.is_empty()
    }

    fn values(&self) -> impl Iterator<Item = Term> {
        self.cells.iter().map(|&(_, value)| value).chain(self.owed.iter().flatten().copied())
    }
}

/// The solver ran out of budget, or a step has too many branches.
pub struct TooHard;

pub struct Animator<'a> {
    semantics: &'a Semantics,
    observer: SymbolicObserver<'a>,
    pub terms: Terms,
    pub decider: Decider,
}

impl<'a> Animator<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        // An observer that is too large for terms sees nothing of these steps, so it counts too little, never too much.
        let symbolic = SymbolicObserver::new(observer, |_| true).unwrap_or_else(|| SymbolicObserver::blind(observer));
        Animator {
            semantics,
            observer: symbolic,
            terms: Terms::default(),
            decider: Decider::new(&Allowance::unlimited()),
        }
    }

    fn unknowns_of(&self, store: &Store) -> Vec<Term> {
        self.terms.unknowns(store.values().chain(store.constraints.iter().copied()))
    }

    /// The least number that tells new unknowns from those of `store`. Using numbers again lets equal runs merge.
    pub fn free_epoch(&self, store: &Store) -> u32 {
        let mut used = Set::default();
        for unknown in self.unknowns_of(store) {
            if let Node::Unknown(_, epoch) = self.terms.node(unknown) {
                used.insert(epoch);
            }
        }
        (1..).find(|epoch| !used.contains(epoch)).unwrap_or(u32::MAX)
    }

    pub fn solve(&mut self, conditions: &[Term]) -> Result<Option<Assignment>, TooHard> {
        match self.decider.solve(&self.terms, conditions) {
            Answer::Yes(solution) => Ok(Some(solution)),
            Answer::No => Ok(None),
            Answer::Unknown => Err(TooHard),
        }
    }

    /// Adds that `term` has `value`, and tells whether that can be.
    pub fn assume(&mut self, store: &mut Store, term: Term, value: i64) -> Result<bool, TooHard> {
        let equality = self.terms.compare(Binary::Equal, term, value);
        self.constrain(store, equality)
    }

    fn constrain(&mut self, store: &mut Store, condition: Term) -> Result<bool, TooHard> {
        if condition == TRUE || condition == FALSE {
            return Ok(condition == TRUE);
        }
        store.constraints.extend(self.terms.conjuncts(condition));
        Ok(self.solve(&store.constraints)?.is_some())
    }

    /// Adds that none of `branches`, which come from `store`, can be taken, and tells whether that can be. Where a branch
    /// has unknowns of its own, only some of their values are ruled out, which errs towards yes.
    pub fn exclude(&mut self, store: &mut Store, branches: &[Branch]) -> Result<bool, TooHard> {
        let earlier = self.unknowns_of(store);
        let mut can_move = FALSE;
        for branch in branches {
            let condition = self.terms.all(branch.store.constraints[store.constraints.len()..].iter().copied());
            let own: Vec<Term> =
                self.terms.unknowns([condition]).into_iter().filter(|unknown| !earlier.contains(unknown)).collect();
            let Some(solution) = self.solve(&branch.store.constraints)? else { continue };
            let is_enabled = self.for_some_values(condition, &own, solution);
            can_move = self.terms.or(can_move, is_enabled);
        }
        let cannot_move = self.terms.not(can_move);
        self.constrain(store, cannot_move)
    }

    /// That `condition` holds for one of a few likely values of `unknowns`: those of `solution`, the ends of their
    /// ranges, and whatever the condition compares one of them with.
    fn for_some_values(&mut self, condition: Term, unknowns: &[Term], mut solution: Assignment) -> Term {
        let mut usual: Map<Term, Term> = Map::default();
        for &unknown in unknowns {
            let value = solution.value(&self.terms, unknown);
            usual.insert(unknown, self.terms.constant(value));
        }
        let mut instances = Vec::new();
        for (unknown, value) in self.likely_values(condition, unknowns) {
            let mut varied = usual.clone();
            varied.insert(unknown, value);
            instances.push(self.terms.substitute(condition, &mut varied));
        }
        instances.push(self.terms.substitute(condition, &mut usual));
        self.terms.any(instances)
    }

    fn likely_values(&mut self, condition: Term, unknowns: &[Term]) -> Vec<(Term, Term)> {
        let terms = &mut self.terms;
        let mut values = Vec::new();
        for &unknown in unknowns {
            let bounds = terms.bounds(unknown);
            values.extend([bounds.low, bounds.high].map(|end| (unknown, terms.constant(end))));
        }
        for term in terms.within_terms([condition], |_| false) {
            let Node::Binary(Binary::Equal | Binary::Less, left, right) = terms.node(term) else { continue };
            for (unknown, other) in [(left, right), (right, left)] {
                let fits = unknowns.contains(&unknown) && terms.bounds(unknown).includes(terms.bounds(other));
                if fits && terms.unknowns([other]).iter().all(|inner| !unknowns.contains(inner)) {
                    values.push((unknown, other));
                }
            }
        }
        values
    }
}
