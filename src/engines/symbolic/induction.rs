//! Proofs about all reachable states, by induction over one step from an arbitrary state.
//!
//! The hypothesis is strengthened by the Houdini algorithm: of the candidate invariants that hold initially, those that
//! a step can break while all of them hold are dropped, until the rest are inductive. The model's own `invariant` is
//! only one more candidate, so a wrong one proves nothing.

use serde::{Deserialize, Serialize};

use crate::base::budget::Budget;
use crate::base::{Map, Set};
use crate::criteria::replay::Position;
use crate::criteria::symbolic::{After, Covers, SymbolicObserver, Tokens};
use crate::criteria::tokens::ItemId;
use crate::engines::sat::decider::{Answer, Arithmetic, Decider};
use crate::engines::symbolic::candidates::Generator;
use crate::semantics::Semantics;
use crate::semantics::symbolic::{FALSE, FIRST_EPOCH, Frame, Term, Terms, frame};

/// How an item was proved infeasible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Proof {
    /// Every reachable state was seen.
    Search,
    /// No state that the types allow has a step that covers it.
    Unsatisfiable,
    /// No state that keeps the proved invariants has one, or none does after some steps that miss it.
    Induction,
    /// Not even a finite machine that can do all that the model can reaches it.
    Abstraction,
}

impl Proof {
    /// For people: "by exhaustive search".
    pub fn explained(self) -> &'static str {
        match self {
            Proof::Search => "by exhaustive search",
            Proof::Unsatisfiable => "its condition is unsatisfiable",
            Proof::Induction => "by induction",
            Proof::Abstraction => "by a search of a looser model",
        }
    }
}

/// What each run of Houdini may spend, and what all proofs from the invariants may spend together.
pub const MAX_PROPAGATIONS: u64 = 25_000_000;
/// One query may have a conflict for every so many of those.
const PROPAGATIONS_PER_CONFLICT: u64 = 1_250;

pub struct Prover<'a> {
    semantics: &'a Semantics,
    budget: &'a Budget,
    pub terms: Terms,
    pub frame: Frame,
    covers: Covers,
    tokens: Tokens,
    /// Maps terms about the state before the step to the same terms about the state after it.
    primed: Map<Term, Term>,
    decider: Decider,
    max_propagations: u64,
    pub arithmetic: Arithmetic,
    pub invariants: Vec<Term>,
    /// Whether no loop can exceed the unwinding bound. Otherwise the frame lacks steps, and induction would be unsound.
    pub is_exact: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    /// The candidate holds before the step.
    holds: Term,
    /// It does not hold after the step.
    is_broken: Term,
}

fn decider_within(budget: &Budget, max_propagations: u64) -> Decider {
    Decider::new(budget).with_conflict_limit(max_propagations / PROPAGATIONS_PER_CONFLICT)
}

impl<'a> Prover<'a> {
    pub fn new(semantics: &'a Semantics, observer: &SymbolicObserver, budget: &'a Budget) -> Self {
        Prover::within(semantics, observer, budget, MAX_PROPAGATIONS)
    }

    pub fn within(
        semantics: &'a Semantics,
        observer: &SymbolicObserver,
        budget: &'a Budget,
        max_propagations: u64,
    ) -> Self {
        let mut terms = Terms::default();
        let before = frame::unknown_values(&mut terms, semantics);
        let frame = Frame::new(&mut terms, semantics, &before, FIRST_EPOCH);
        let tokens = observer.unknown_tokens(&mut terms);
        let After { tokens: next_tokens, covers } = observer.advance(&mut terms, semantics, &frame, &tokens);

        let mut primed = Map::default();
        for (token, &is_there) in &tokens {
            primed.insert(is_there, next_tokens.get(token).copied().unwrap_or(FALSE));
        }
        for (&before, &after) in frame.before.iter().zip(&frame.after) {
            // A set's term is its unknown within a mask.
            primed.extend(terms.unknowns([before]).into_iter().map(|unknown| (unknown, after)));
        }

        let mut decider = decider_within(budget, max_propagations);
        let is_exact = decider.solve(&terms, &[frame.is_allowed, frame.log.overrun]).is_no();
        let (arithmetic, invariants) = (Arithmetic::Bits, Vec::new());
        Prover {
            semantics,
            budget,
            terms,
            frame,
            covers,
            tokens,
            primed,
            decider,
            max_propagations,
            arithmetic,
            invariants,
            is_exact,
        }
    }

    /// Proves invariants from more candidates than `find_invariants` tries by itself.
    pub fn find_more_invariants(&mut self, samples: &[Position]) {
        let hints = self.generator(samples).further_atoms();
        self.find_invariants(samples, &hints);
    }

    fn generator<'g>(&'g mut self, samples: &'g [Position]) -> Generator<'g> {
        let Prover { terms, semantics, frame, tokens, arithmetic, .. } = self;
        let (tokens, has_parities) = (tokens.values().copied().collect(), *arithmetic == Arithmetic::Bits);
        Generator { terms, semantics, frame, tokens, samples, has_parities }
    }

    /// Proves further invariants. `samples` are reachable and begin with the initial position; `hints` are extra atoms.
    pub fn find_invariants(&mut self, samples: &[Position], hints: &[Term]) {
        if !self.is_exact || self.budget.cut(0).is_some() {
            return;
        }
        let mut candidates = Vec::new();
        for holds in self.generator(samples).candidates(hints) {
            let holds_after = self.terms.substitute(holds, &mut self.primed);
            candidates.push(Candidate { holds, is_broken: self.terms.not(holds_after) });
        }

        // Single literals are few and imply most pairs, so they go first.
        let (pairs, singles): (Vec<Candidate>, Vec<Candidate>) =
            candidates.into_iter().partition(|candidate| self.terms.disjuncts(candidate.holds).is_some());
        self.houdini(singles.clone());

        let known: Set<Term> = self.invariants.iter().copied().collect();
        let is_implied = |candidate: &Candidate| {
            let parts = self.terms.disjuncts(candidate.holds).into_iter().flatten();
            parts.chain([candidate.holds]).any(|part| known.contains(&part))
        };
        self.houdini(singles.into_iter().chain(pairs).filter(|candidate| !is_implied(candidate)).collect());
    }

    /// Adds an inductive subset of `candidates` to the invariants, or nothing if the effort runs out.
    fn houdini(&mut self, mut candidates: Vec<Candidate>) {
        let mut decider = decider_within(self.budget, self.max_propagations).with_arithmetic(self.arithmetic);
        // Dropping a candidate weakens the hypothesis of the others, so the checking then begins again.
        let mut checked = 0;
        // A query that is too hard is repeated with half as many candidates, until the hard one is found and dropped.
        let mut batch = usize::MAX;
        while checked < candidates.len() {
            if decider.effort() > self.max_propagations || self.budget.cut(decider.bytes()).is_some() {
                return;
            }
            let mut assumed = self.invariants.clone();
            assumed.extend(candidates.iter().map(|candidate| candidate.holds));
            assumed.push(self.frame.is_step);
            let breaking: Vec<Term> =
                candidates[checked..].iter().take(batch).map(|candidate| candidate.is_broken).collect();

            match decider.solve_any(&self.terms, &assumed, &breaking) {
                Answer::No => {
                    checked += breaking.len();
                    batch = batch.saturating_mul(2);
                }
                Answer::Yes(mut step) => {
                    let count = candidates.len();
                    candidates.retain(|candidate| !step.holds(&self.terms, candidate.is_broken));
                    if candidates.len() == count {
                        debug_assert!(false, "the circuit breaks a candidate that its solution's values keep");
                        return;
                    }
                    checked = 0;
                }
                Answer::Unknown if breaking.len() > 1 => batch = breaking.len() / 2,
                Answer::Unknown => {
                    candidates.remove(checked);
                    checked = 0;
                }
            }
        }
        self.invariants.extend(candidates.iter().map(|candidate| candidate.holds));
    }

    /// Looks for a state within the types that satisfies `conditions`, unless the effort is spent.
    fn solve(&mut self, conditions: &[Term]) -> Answer {
        if self.decider.effort() > self.max_propagations {
            return Answer::Unknown;
        }
        self.decider.solve(&self.terms, conditions)
    }

    /// The same among the states that keep the invariants.
    fn solve_within_invariants(&mut self, conditions: &[Term]) -> Answer {
        self.solve(&[&self.invariants[..], conditions].concat())
    }

    /// Whether it is proved that no state which keeps the invariants satisfies `conditions`.
    fn is_unreachable(&mut self, conditions: &[Term]) -> bool {
        self.solve_within_invariants(conditions).is_no()
    }

    /// A proof that no reachable step covers `item`, if one is found.
    pub fn refute(&mut self, item: ItemId) -> Option<Proof> {
        let covers = self.covers.get(&item).copied().unwrap_or(FALSE);
        let is_covered = self.terms.and(self.frame.is_step, covers);
        let exceeds_unwinding = self.frame.exceeds_unwinding(&mut self.terms);
        let may_be_covered = self.terms.or(is_covered, exceeds_unwinding);

        if !self.is_unreachable(&[may_be_covered]) {
            None
        } else if self.invariants.is_empty() || self.solve(&[may_be_covered]).is_no() {
            Some(Proof::Unsatisfiable)
        } else {
            Some(Proof::Induction)
        }
    }

    /// Whether it is proved that each step keeps the model's `invariant`. The caller must check the initial state.
    pub fn proves_invariant(&mut self) -> bool {
        let before = frame::check_invariant(&mut self.terms, self.semantics, &self.frame.before);
        let after = frame::check_invariant(&mut self.terms, self.semantics, &self.frame.after);
        let is_broken = self.terms.not(after.holds);
        let may_fail = self.terms.or(is_broken, after.overrun);
        (self.is_exact || may_fail == FALSE) && self.is_unreachable(&[before.holds, self.frame.is_step, may_fail])
    }

    /// Whether it is proved that no reachable step has a fault.
    pub fn excludes_faults(&mut self) -> bool {
        let may_fault = self.terms.or(self.frame.has_error, self.frame.condition_overruns);
        if !self.is_exact {
            return false;
        }
        let answer = self.solve_within_invariants(&[may_fault]);
        if !matches!(answer, Answer::Unknown) {
            return answer.is_no();
        }
        // The sums of many edges are too much for one query, so each edge gets its own.
        let mut cases = Vec::from_iter(self.frame.candidates.iter().map(|candidate| candidate.fires));
        let some_edge_fires = self.terms.any(cases.iter().copied());
        cases.push(self.terms.not(some_edge_fires));
        cases.into_iter().all(|case| self.is_unreachable(&[may_fault, case]))
    }
}
