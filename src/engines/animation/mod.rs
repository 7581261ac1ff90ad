//! Symbolic animation: runs in which some values are unknown, and constraints say what they can be.
//!
//! The [`Animator`] deals in two ways with a step that the unknowns leave open. `branch` splits it into exact cases, in
//! each of which the locations and the observer's tokens are known; where the solver cannot do that, the result is a
//! limit error. The monitor and `animate` work so. `merged` keeps all cases in one over-approximating set of terms,
//! with which `scenario` unfolds scenarios.

mod branch;
mod compact;
mod exactness;
mod exists;
pub mod format;
mod merged;
pub mod scenario;
mod variables;

pub use self::branch::{Branch, Origin};
use crate::base::Set;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::criteria::Observer;
use crate::criteria::follower::Follower;
use crate::criteria::symbolic::SymbolicObserver;
use crate::engines::sat::decider::{Answer, Decider};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::CellId;
use crate::semantics::Semantics;
use crate::semantics::step::{Choice, Part};
use crate::semantics::stepper::Stepper;
pub use crate::semantics::symbolic::StepFilter;
use crate::semantics::symbolic::{Assignment, FALSE, Node, TRUE, Term, Terms};

/// The symbolic part of a run's state. The concrete state holds the initial values of these `cells` as placeholders.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolicStore {
    pub cells: Vec<(CellId, Term)>,
    /// The arguments of the outputs that the run has yet to show, with the next one last.
    pub pending: Vec<Vec<Term>>,
    pub constraints: Vec<Term>,
    /// The variables of a test case: unknowns whose constraints are kept even if no cell holds them.
    pub variables: Vec<Term>,
}

impl SymbolicStore {
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.pending.is_empty() && self.variables.is_empty()
    }

    fn values(&self) -> impl Iterator<Item = Term> {
        self.held().chain(self.variables.iter().copied())
    }

    /// The values that the system holds or is about to show.
    fn held(&self) -> impl Iterator<Item = Term> {
        self.cells.iter().map(|&(_, value)| value).chain(self.pending.iter().flatten().copied())
    }
}

fn too_hard() -> Error {
    Error::limit("the solver reached its limit on effort with the values that are unknown")
}

pub struct Animator<'a> {
    semantics: &'a Semantics,
    observer: SymbolicObserver<'a>,
    /// Follows concretely an observer that cannot be encoded, because it is too large or its items cannot be listed.
    follower: Option<Follower<'a>>,
    stepper: Stepper<'a>,
    pub terms: Terms,
    pub decider: Decider,
}

// The monitor holds an animator, and may move between threads.
const _: () = {
    const fn assert_send<T: Send>() {}
    assert_send::<Animator>();
};

impl<'a> Animator<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        let symbolic = SymbolicObserver::untimed(observer);
        Animator {
            semantics,
            follower: (symbolic.is_none() || observer.is_open()).then(|| Follower::new(observer, semantics)),
            observer: symbolic.unwrap_or_else(|| SymbolicObserver::blind(observer)),
            stepper: Stepper::new(semantics),
            terms: Terms::default(),
            decider: Decider::new(&Budget::unlimited()),
        }
    }

    /// An estimate of the memory that the terms and their circuits take.
    fn bytes(&self) -> usize {
        self.terms.bytes() + self.decider.bytes()
    }

    fn unknowns_of(&self, store: &SymbolicStore) -> Vec<Term> {
        self.terms.unknowns(store.values().chain(store.constraints.iter().copied()))
    }

    /// The least epoch that `store` does not use. Reusing epochs makes equal runs have equal terms, so they can merge.
    pub fn free_epoch(&self, store: &SymbolicStore) -> u32 {
        let epoch = |unknown| if let Node::Unknown(_, epoch) = self.terms.node(unknown) { Some(epoch) } else { None };
        let used: Set<u32> = self.unknowns_of(store).into_iter().filter_map(epoch).collect();
        (1..).find(|epoch| !used.contains(epoch)).unwrap_or(u32::MAX)
    }

    pub fn solve(&mut self, conditions: &[Term]) -> Result<Option<Assignment>> {
        match self.decider.solve(&self.terms, conditions) {
            Answer::Yes(solution) => Ok(Some(solution)),
            Answer::No => Ok(None),
            Answer::Unknown => Err(too_hard()),
        }
    }

    /// The path along `steps` with the simplest values that `constraints` allow, if they allow any.
    pub fn simplest_path(&mut self, constraints: &[Term], steps: &[&Branch]) -> Result<Option<Vec<Choice>>> {
        let Some(solution) = self.solve(constraints)? else { return Ok(None) };
        let parts = steps.iter().flat_map(|branch| &branch.parts);
        let unknowns: Vec<Term> = parts.flat_map(|(_, values)| values.clone()).collect();
        let Animator { terms, decider, .. } = self;
        let mut solution = decider.simplify(terms, constraints, &unknowns, solution);

        let mut part = |(edge, values): &(_, Vec<Term>)| {
            Part::new(*edge, values.iter().map(|&value| solution.value(terms, value)).collect())
        };
        Ok(Some(steps.iter().map(|branch| branch.parts.iter().map(&mut part).collect()).collect()))
    }

    /// Adds the constraint that `term` has `value`, and tells whether the store is still satisfiable.
    pub fn assume(&mut self, store: &mut SymbolicStore, term: Term, value: i64) -> Result<bool> {
        let equality = self.terms.compare(Binary::Equal, term, value);
        self.constrain(store, equality)
    }

    pub fn constrain(&mut self, store: &mut SymbolicStore, condition: Term) -> Result<bool> {
        if condition == TRUE || condition == FALSE {
            return Ok(condition == TRUE);
        }
        store.constraints.extend(self.terms.conjuncts(condition));
        Ok(self.solve(&store.constraints)?.is_some())
    }

    /// Adds the constraint that none of `branches`, which come from `store`, is enabled. Tells whether that is
    /// satisfiable.
    pub fn exclude(&mut self, store: &mut SymbolicStore, branches: &[Branch]) -> Result<bool> {
        let earlier = self.unknowns_of(store);
        let mut can_move = FALSE;
        for branch in branches {
            let condition = self.terms.all(branch.store.constraints[store.constraints.len()..].iter().copied());
            let mut own = self.terms.unknowns([condition]);
            own.retain(|unknown| !earlier.contains(unknown));
            let is_enabled = self.exists(&own, condition, &store.constraints)?;
            can_move = self.terms.or(can_move, is_enabled);
        }
        let cannot_move = self.terms.not(can_move);
        self.constrain(store, cannot_move)
    }
}
