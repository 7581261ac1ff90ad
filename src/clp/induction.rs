//! Proofs about every reachable state, from one step that begins in any state.
//!
//! Of a set of guesses that hold at first, those are dropped that a step can break while all of them hold, until none
//! is. The rest are invariants. The model's own `invariant` is only one more guess, so a wrong one proves nothing.

use serde::{Deserialize, Serialize};

use super::candidates::Guesser;
use super::replay::Position;
use crate::base::Map;
use crate::base::ids::numbered;
use crate::base::stop::Allowance;
use crate::lang::program::CellId;
use crate::observer::symbolic::{Covers, SymbolicObserver, Tokens};
use crate::observer::tokens::{ItemId, LiveId};
use crate::semantics::Semantics;
use crate::solver::decider::{Answer, Decider};
use crate::solver::frame::{self, AnyStep, Frame};
use crate::solver::terms::{FALSE, Meaning, TRUE, Term, Terms};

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
const EFFORT: u64 = 25_000_000;

pub struct Prover<'a> {
    semantics: &'a Semantics,
    allowance: &'a Allowance,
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

impl<'a> Prover<'a> {
    pub fn new(semantics: &'a Semantics, observer: &SymbolicObserver, allowance: &'a Allowance) -> Self {
        let mut terms = Terms::default();
        let before = frame::unknown_values(&mut terms, semantics);
        let frame = Frame::new(&mut terms, semantics, before, 1, &AnyStep);
        let is_there =
            |token: LiveId| (token, if token == LiveId::START { TRUE } else { terms.flag(Meaning::Token(token.0), 0) });
        let tokens: Tokens = observer.tokens().map(is_there).collect();
        let (next_tokens, covers) = observer.advance(&mut terms, semantics, &frame, &tokens);

        let mut primed: Map<Term, Term> =
            tokens.iter().map(|(token, &now)| (now, next_tokens.get(token).copied().unwrap_or(FALSE))).collect();
        for (cell, _) in numbered::<CellId, _>(semantics.model.cells()) {
            primed.extend(terms.unknowns([frame.before[cell]]).into_iter().map(|unknown| (unknown, frame.after[cell])));
        }
        let mut decider = Decider::new(allowance);
        let is_exact = decider.solve(&terms, &[frame.is_allowed, frame.log.overrun]).is_no();
        Prover { semantics, allowance, terms, frame, covers, tokens, primed, decider, invariants: Vec::new(), is_exact }
    }

    /// Adds what can be proved with the help of `samples`, which begin with the first position, and of `hints`.
    pub fn find_invariants(&mut self, samples: &[Position], hints: &[Term]) {
        if !self.is_exact {
            return;
        }
        let tokens = self.tokens.values().copied().collect();
        let guesses =
            Guesser { terms: &mut self.terms, semantics: self.semantics, frame: &self.frame, tokens, samples }
                .guesses(hints);
        let mut broken_by = |guess: Term| {
            let after = self.terms.substitute(guess, &mut self.primed);
            (guess, self.terms.not(after))
        };
        // Single conditions are few and settle most pairs, so they go first.
        let (pairs, singles): (Vec<_>, Vec<_>) = guesses
            .into_iter()
            .map(&mut broken_by)
            .collect::<Vec<_>>()
            .into_iter()
            .partition(|&(guess, _)| self.disjuncts(guess).is_some());
        self.keep_inductive(singles.clone());
        let known: crate::base::Set<Term> = self.invariants.iter().copied().collect();
        let is_news = |&(guess, _): &(Term, Term)| {
            !known.contains(&guess)
                && self.disjuncts(guess).is_none_or(|parts| !parts.iter().any(|part| known.contains(part)))
        };
        self.keep_inductive(singles.into_iter().chain(pairs).filter(is_news).collect());
    }

    fn disjuncts(&self, guess: Term) -> Option<[Term; 2]> {
        match self.terms.node(guess) {
            crate::solver::terms::Node::Binary(crate::lang::operators::Binary::BitOr, left, right) => {
                Some([left, right])
            }
            _ => None,
        }
    }

    /// Each guess comes with the condition under which the step breaks it.
    fn keep_inductive(&mut self, mut guesses: Vec<(Term, Term)>) {
        let mut decider = Decider::new(self.allowance);
        // A query that is too hard is asked again about half as many, until the guess that makes it so can be dropped.
        let (mut checked, mut batch) = (0, usize::MAX);
        while checked < guesses.len() {
            if decider.effort() > EFFORT || self.allowance.cut(decider.bytes()).is_some() {
                return;
            }
            let assumed: Vec<Term> = self
                .invariants
                .iter()
                .copied()
                .chain(guesses.iter().map(|&(guess, _)| guess))
                .chain([self.frame.is_step])
                .collect();
            let breaking: Vec<Term> = guesses[checked..].iter().take(batch).map(|&(_, broken)| broken).collect();
            match decider.solve_any(&self.terms, &assumed, &breaking) {
                Answer::No => (checked, batch) = (checked + breaking.len(), batch.saturating_mul(2)),
                Answer::Yes(mut step) => {
                    guesses.retain(|&(_, broken)| !step.holds(&self.terms, broken));
                    checked = 0;
                }
                Answer::Unknown if breaking.len() > 1 => batch = breaking.len() / 2,
                Answer::Unknown => {
                    guesses.remove(checked);
                    checked = 0;
                }
            }
        }
        self.invariants.extend(guesses.into_iter().map(|(guess, _)| guess));
    }

    fn refutes(&mut self, conditions: &[Term], uses_invariants: bool) -> bool {
        let invariants = if uses_invariants { &self.invariants[..] } else { &[] };
        self.decider.effort() <= EFFORT && self.decider.solve(&self.terms, &[invariants, conditions].concat()).is_no()
    }

    /// Why no step covers `item`, if that can be shown.
    pub fn refute(&mut self, item: ItemId) -> Option<Proof> {
        let covers = self.covers.get(&item).copied().unwrap_or(FALSE);
        let is_covered = self.terms.and(self.frame.is_step, covers);
        let may_be_covered = self.terms.and(self.frame.is_allowed, self.frame.log.overrun);
        let conditions = [self.terms.or(is_covered, may_be_covered)];
        if !self.refutes(&conditions, true) {
            return None;
        }
        Some(if self.invariants.is_empty() || self.refutes(&conditions, false) {
            Proof::Unsatisfiable
        } else {
            Proof::Induction
        })
    }

    /// Whether the model's `invariant` holds after every step. That it holds at first is for the caller to check.
    pub fn proves_invariant(&mut self) -> bool {
        let [before, after] = [&self.frame.before, &self.frame.after]
            .map(|values| frame::keeps_invariant(&mut self.terms, self.semantics, values));
        let broken = self.terms.not(after);
        (self.is_exact || broken == FALSE) && self.refutes(&[before, self.frame.is_step, broken], true)
    }

    /// Whether no reachable step has a fault.
    pub fn excludes_faults(&mut self) -> bool {
        self.is_exact && self.refutes(&[self.frame.has_error], true)
    }
}
