//! Proofs about every reachable state, from one step that begins in any state.
//!
//! Of a set of guesses that hold at first, those are dropped that a step can break while all of them hold, until none
//! is. The rest are invariants. The model's own `invariant` is only one more guess, so a wrong one proves nothing.

use serde::{Deserialize, Serialize};

use crate::base::stop::Budget;
use crate::base::{Map, Set};
use crate::criteria::replay::Position;
use crate::criteria::symbolic::{Covers, SymbolicObserver, Tokens};
use crate::criteria::tokens::ItemId;
use crate::engines::sat::decider::{Answer, Decider};
use crate::engines::symbolic::candidates::Generator;
use crate::semantics::Semantics;
use crate::semantics::symbolic::frame::{self, Frame};
use crate::semantics::symbolic::terms::{FALSE, FIRST_EPOCH, Term, Terms};

/// How an item was proved infeasible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Proof {
    /// Every reachable state was seen.
    Search,
    /// No state that the types allow has a step that covers it.
    Unsatisfiable,
    /// No state that keeps the proved invariants has one.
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
            Proof::Abstraction => "by a search with large values merged",
        }
    }
}

/// What finding invariants may cost, and then all proofs from them.
const MAX_PROPAGATIONS: u64 = 25_000_000;

pub struct Prover<'a> {
    semantics: &'a Semantics,
    budget: &'a Budget,
    pub terms: Terms,
    pub frame: Frame,
    covers: Covers,
    tokens: Tokens,
    /// From each term about the state before the step to the same about the state after it.
    primed: Map<Term, Term>,
    decider: Decider,
    pub invariants: Vec<Term>,
    /// Whether the frame follows every loop to its end. Otherwise it lacks steps, and supports no induction.
    is_exact: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    /// Before the step.
    holds: Term,
    /// After it.
    is_broken: Term,
}

impl<'a> Prover<'a> {
    pub fn new(semantics: &'a Semantics, observer: &SymbolicObserver, budget: &'a Budget) -> Self {
        let mut terms = Terms::default();
        let before = frame::unknown_values(&mut terms, semantics);
        let frame = Frame::new(&mut terms, semantics, &before, FIRST_EPOCH);
        let tokens = observer.unknown_tokens(&mut terms);
        let (next_tokens, covers) = observer.advance(&mut terms, semantics, &frame, &tokens);

        let mut primed = Map::default();
        for (token, &is_there) in &tokens {
            primed.insert(is_there, next_tokens.get(token).copied().unwrap_or(FALSE));
        }
        for (&before, &after) in frame.before.iter().zip(&frame.after) {
            // A set's term is its unknown within a mask.
            primed.extend(terms.unknowns([before]).into_iter().map(|unknown| (unknown, after)));
        }

        let mut decider = Decider::new(budget);
        let is_exact = decider.solve(&terms, &[frame.is_allowed, frame.log.overrun]).is_no();
        Prover { semantics, budget, terms, frame, covers, tokens, primed, decider, invariants: Vec::new(), is_exact }
    }

    /// Adds what can be proved with the help of `samples`, which begin with the first position, and of `hints`.
    pub fn find_invariants(&mut self, samples: &[Position], hints: &[Term]) {
        if !self.is_exact || self.budget.cut(0).is_some() {
            return;
        }
        let candidates = self.candidates(samples, hints);

        // Single conditions are few and settle most pairs, so they go first.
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

    fn candidates(&mut self, samples: &[Position], hints: &[Term]) -> Vec<Candidate> {
        let tokens = self.tokens.values().copied().collect();
        let mut generator =
            Generator { terms: &mut self.terms, semantics: self.semantics, frame: &self.frame, tokens, samples };

        let mut candidates = Vec::new();
        for holds in generator.candidates(hints) {
            let holds_after = self.terms.substitute(holds, &mut self.primed);
            candidates.push(Candidate { holds, is_broken: self.terms.not(holds_after) });
        }
        candidates
    }

    /// Adds to the invariants those of `candidates` that no step breaks while they all hold; none if the effort runs out.
    fn houdini(&mut self, mut candidates: Vec<Candidate>) {
        let mut decider = Decider::new(self.budget);
        // Dropping a guess weakens what the others were checked under, so the checking then begins again.
        let mut checked = 0;
        // A query that is too hard is asked again about half as many, until the guess that makes it so can be dropped.
        let mut batch = usize::MAX;
        while checked < candidates.len() {
            if decider.effort() > MAX_PROPAGATIONS || self.budget.cut(decider.bytes()).is_some() {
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

    /// Whether `conditions` can hold together in no state that the types allow.
    fn is_unsatisfiable(&mut self, conditions: &[Term]) -> bool {
        self.decider.effort() <= MAX_PROPAGATIONS && self.decider.solve(&self.terms, conditions).is_no()
    }

    /// Whether they can in no state that keeps the invariants.
    fn is_unreachable(&mut self, conditions: &[Term]) -> bool {
        self.is_unsatisfiable(&[&self.invariants[..], conditions].concat())
    }

    /// Why no step covers `item`, if that can be shown.
    pub fn refute(&mut self, item: ItemId) -> Option<Proof> {
        let covers = self.covers.get(&item).copied().unwrap_or(FALSE);
        let is_covered = self.terms.and(self.frame.is_step, covers);
        let is_unfollowed = self.frame.is_unfollowed(&mut self.terms);
        let may_be_covered = self.terms.or(is_covered, is_unfollowed);

        if !self.is_unreachable(&[may_be_covered]) {
            None
        } else if self.invariants.is_empty() || self.is_unsatisfiable(&[may_be_covered]) {
            Some(Proof::Unsatisfiable)
        } else {
            Some(Proof::Induction)
        }
    }

    /// Whether the model's `invariant` holds after every step. That it holds at first is for the caller to check.
    pub fn proves_invariant(&mut self) -> bool {
        let before = frame::check_invariant(&mut self.terms, self.semantics, &self.frame.before);
        let after = frame::check_invariant(&mut self.terms, self.semantics, &self.frame.after);
        let is_broken = self.terms.not(after.holds);
        let may_fail = self.terms.or(is_broken, after.overrun);
        (self.is_exact || may_fail == FALSE) && self.is_unreachable(&[before.holds, self.frame.is_step, may_fail])
    }

    /// Whether no reachable step has a fault.
    pub fn excludes_faults(&mut self) -> bool {
        let may_fault = self.terms.or(self.frame.has_error, self.frame.condition_overruns);
        self.is_exact && self.is_unreachable(&[may_fault])
    }
}
