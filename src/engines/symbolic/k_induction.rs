//! Proofs by k-induction: no run fails in its first k steps, and after k steps without a failure the next has none.
//!
//! Take a shortest run that ends in a failure of one of the goals. It has no earlier failure, it visits no position
//! twice, and it keeps the proved invariants. If it is longer than k steps, then its last k + 1 are a solution of the
//! inductive step, and otherwise it is one of the base case. So where neither has a solution, no goal ever fails.
//! The goals are proved together, and each is a hypothesis for the others.

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{Map, OrderedSet};
use crate::criteria::Observer;
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::symbolic::{After, SymbolicObserver, Tokens};
use crate::criteria::tokens::ItemId;
use crate::engines::sat::decider::{Answer, Decider};
use crate::engines::symbolic::candidates::reachable_positions;
use crate::engines::symbolic::induction::{Proof, Prover};
use crate::engines::symbolic::{Findings, is_encodable};
use crate::model::lang::operators::Binary;
use crate::semantics::Semantics;
use crate::semantics::symbolic::{Assignment, FALSE, Term, Terms, Unrolling, frame};

/// How far one attempt goes.
#[derive(Clone, Copy)]
struct Effort {
    depth: usize,
    propagations: u64,
}

/// Most proofs need only a few steps, and no invariants, which cost more than those steps.
const WITHOUT_INVARIANTS: Effort = Effort { depth: 4, propagations: 10_000_000 };
const WITH_INVARIANTS: Effort = Effort { depth: 40, propagations: 40_000_000 };
const CONFLICTS_PER_QUERY: u64 = 10_000;
/// What building a frame is charged.
const PROPAGATIONS_PER_TERM: u64 = 10;

/// What is to be proved: that no run reaches these items and, perhaps, that none has a model error.
pub struct Goals {
    pub items: OrderedSet<ItemId>,
    pub has_errors: bool,
}

/// A thing that a step can do, and that is to be ruled out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Failure {
    Covers(ItemId),
    BreaksInvariant,
    Faults,
}

/// Adds to `findings` a proof for as many of the `goals` as the effort allows, and any witness that turns up. `known`
/// are paths of the model.
pub fn prove_by_k_induction(
    semantics: &Semantics,
    observer: &Observer,
    goals: Goals,
    known: &[Path],
    budget: &Budget,
    findings: &mut Findings,
) -> Result<()> {
    let mut open = Vec::from_iter(goals.items.iter().map(|&item| Failure::Covers(item)));
    open.extend((goals.has_errors && !findings.invariant_is_proved).then_some(Failure::BreaksInvariant));
    open.extend((goals.has_errors && !findings.faults_are_excluded).then_some(Failure::Faults));
    if open.is_empty() || !is_encodable(semantics) {
        return Ok(());
    }
    let is_watched = |item| goals.items.contains(&item) || findings.proofs.contains_key(&item);
    let Some(symbolic) = SymbolicObserver::new(observer, is_watched) else { return Ok(()) };
    let mut prover = Prover::new(semantics, &symbolic, budget);
    if !prover.is_exact {
        return Ok(());
    }

    let mut replayer = Replayer::new(semantics, observer)?;
    replayer.stepper().check_invariant(&semantics.initial_state())?;
    let mut base_terms = Terms::default();
    let start = Unrolling::new(&mut base_terms, semantics, &replayer.start.state);
    let base = Chain::new(semantics, &symbolic, start, symbolic.known_tokens(&replayer.start.tokens), budget);
    let excluded =
        observer.listed_items().filter(|item| findings.proofs.contains_key(item)).map(Failure::Covers).collect();
    let mut induction = Induction { replayer, base, base_terms, open, excluded, budget, findings };

    induction.attempt(&mut prover, WITHOUT_INVARIANTS)?;
    if !induction.open.is_empty() {
        prover.find_more_invariants(&reachable_positions(&mut induction.replayer, known, budget)?);
        induction.attempt(&mut prover, WITH_INVARIANTS)?;
    }
    Ok(())
}

/// Steps in a row, of the model and its observer.
struct Chain<'a> {
    semantics: &'a Semantics,
    observer: &'a SymbolicObserver<'a>,
    unrolling: Unrolling,
    tokens: Tokens,
    links: Vec<Link>,
    decider: Decider,
}

struct Link {
    /// The tokens before the step.
    tokens: Tokens,
    is_step: Term,
    /// The condition for each failure. One that is missing cannot happen here.
    failures: Map<Failure, Term>,
}

impl Link {
    fn has(&self, failure: Failure) -> Term {
        self.failures.get(&failure).copied().unwrap_or(FALSE)
    }
}

impl<'a> Chain<'a> {
    fn new(
        semantics: &'a Semantics,
        observer: &'a SymbolicObserver,
        unrolling: Unrolling,
        tokens: Tokens,
        budget: &Budget,
    ) -> Self {
        let decider = Decider::new(budget).with_conflict_limit(CONFLICTS_PER_QUERY);
        Chain { semantics, observer, unrolling, tokens, links: Vec::new(), decider }
    }

    fn deepen(&mut self, terms: &mut Terms) {
        let frame = self.unrolling.deepen(terms, self.semantics);
        let After { tokens, covers } = self.observer.advance(terms, self.semantics, frame, &self.tokens);
        let mut failures: Map<_, _> = covers
            .into_iter()
            .map(|(item, covers)| (Failure::Covers(item), terms.and(frame.is_step, covers)))
            .collect();

        let invariant = frame::check_invariant(terms, self.semantics, &frame.after);
        let is_kept = terms.and_not(invariant.holds, invariant.overrun);
        failures.insert(Failure::BreaksInvariant, terms.and_not(frame.is_step, is_kept));
        failures.insert(Failure::Faults, terms.or(frame.has_error, frame.condition_overruns));
        self.links.push(Link { tokens: std::mem::replace(&mut self.tokens, tokens), is_step: frame.is_step, failures });
    }

    /// The conditions that the first `steps` steps have none of the `failures`.
    fn avoids(&self, terms: &mut Terms, failures: &[Failure], steps: usize) -> Vec<Term> {
        let conditions = self.links[..steps].iter().flat_map(|link| failures.iter().map(|&failure| link.has(failure)));
        conditions.filter(|&fails| fails != FALSE).map(|fails| terms.not(fails)).collect()
    }

    /// The variables and the tokens before each step.
    fn positions(&self) -> Vec<Vec<Term>> {
        let (cells, all_tokens) = (self.semantics.model.cells(), self.links[0].tokens.keys());
        let position = |(frame, link): (&frame::Frame, &Link)| {
            let values = frame.before.iter().zip(cells).filter(|(_, cell)| cell.is_in_state()).map(|(&value, _)| value);
            values.chain(all_tokens.clone().map(|token| link.tokens.get(token).copied().unwrap_or(FALSE))).collect()
        };
        self.unrolling.frames().zip(&self.links).map(position).collect()
    }

    /// Requires that the positions differ which are the same in `solution`, and tells whether there are any. Few of all
    /// pairs ever need that.
    fn forbid_loops(&mut self, terms: &mut Terms, solution: &mut Assignment) -> bool {
        let (positions, mut seen, mut has_loop) = (self.positions(), Map::default(), false);
        for later in &positions {
            let values = Vec::from_iter(later.iter().map(|&term| solution.value(terms, term)));
            let Some(earlier) = seen.insert(values, later) else { continue };
            let pairs = earlier.iter().zip(later);
            let differences = Vec::from_iter(pairs.map(|(&one, &other)| terms.binary(Binary::NotEqual, one, other)));
            let differ = terms.any(differences);
            self.decider.require(terms, differ);
            has_loop = true;
        }
        has_loop
    }

    fn effort(&self, terms: &Terms) -> u64 {
        self.decider.effort() + PROPAGATIONS_PER_TERM * terms.count() as u64
    }
}

struct Induction<'a, 'f> {
    replayer: Replayer<'a>,
    /// The steps from the initial position.
    base: Chain<'a>,
    base_terms: Terms,
    open: Vec<Failure>,
    /// The failures that are proved never to happen.
    excluded: Vec<Failure>,
    budget: &'a Budget,
    findings: &'f mut Findings,
}

impl Induction<'_, '_> {
    fn attempt(&mut self, prover: &mut Prover, effort: Effort) -> Result<()> {
        let (Prover { terms, invariants, .. }, Chain { semantics, observer, .. }) = (prover, &self.base);
        let anywhere = Unrolling::from_values(frame::unknown_values(terms, semantics));
        let mut chain = Chain::new(semantics, observer, anywhere, observer.unknown_tokens(terms), self.budget);
        invariants.iter().for_each(|&invariant| chain.decider.require(terms, invariant));
        let limit = chain.effort(terms) + self.base.effort(&self.base_terms) + effort.propagations;

        for k in 0..=effort.depth {
            if self.open.is_empty() || self.is_spent(&chain, terms, limit) {
                break;
            }
            if let Some(last) = chain.links.last() {
                chain.decider.require(terms, last.is_step);
            }
            chain.deepen(terms);
            // A goal that fails its base case was a false hypothesis for the others, which must then be tried again.
            let mut inductive = self.inductive(&mut chain, terms, limit);
            while !self.holds_at_first(&inductive, k, limit.saturating_sub(chain.effort(terms)))? {
                inductive = self.inductive(&mut chain, terms, limit);
            }
            self.record(&inductive);
        }
        Ok(())
    }

    fn is_spent(&self, chain: &Chain, terms: &Terms, limit: u64) -> bool {
        let bytes = chain.decider.bytes() + self.base.decider.bytes() + terms.bytes() + self.base_terms.bytes();
        chain.effort(terms) + self.base.effort(&self.base_terms) > limit || self.budget.cut(bytes).is_some()
    }

    /// Open failures of which the last step of `chain` has none, if the earlier ones have none.
    fn inductive(&self, chain: &mut Chain, terms: &mut Terms, limit: u64) -> Vec<Failure> {
        let k = chain.links.len() - 1;
        let mut failures = self.open.clone();
        // As in Houdini, dropping a goal weakens the hypothesis of the others, and a query that is too hard is halved.
        let (mut checked, mut batch) = (0, usize::MAX);
        while checked < failures.len() {
            if self.is_spent(chain, terms, limit) {
                return Vec::new();
            }
            let assumed = [chain.avoids(terms, &self.excluded, k + 1), chain.avoids(terms, &failures, k)].concat();
            let asked = Vec::from_iter(failures[checked..].iter().take(batch).map(|&own| chain.links[k].has(own)));
            match chain.decider.solve_any(terms, &assumed, &asked) {
                Answer::No => checked += asked.len(),
                Answer::Yes(mut solution) => {
                    if !chain.forbid_loops(terms, &mut solution) {
                        failures.retain(|&own| !solution.holds(terms, chain.links[k].has(own)));
                        checked = 0;
                    }
                }
                Answer::Unknown if asked.len() > 1 => batch = asked.len() / 2,
                Answer::Unknown => {
                    failures.remove(checked);
                    checked = 0;
                }
            }
        }
        failures
    }

    /// Whether no run has one of the `failures` in its first `steps`. If that is not shown, one of them is given up.
    fn holds_at_first(&mut self, failures: &[Failure], steps: usize, limit: u64) -> Result<bool> {
        let (base, terms) = (&mut self.base, &mut self.base_terms);
        for (depth, &failure) in (0..steps).flat_map(|depth| failures.iter().map(move |failure| (depth, failure))) {
            if base.links.len() == depth {
                base.deepen(terms);
            }
            let mut conditions = Vec::from_iter(base.links[..depth].iter().map(|link| link.is_step));
            conditions.push(base.links[depth].has(failure));
            let answer =
                if base.effort(terms) > limit { Answer::Unknown } else { base.decider.solve(terms, &conditions) };
            if answer.is_no() {
                continue;
            }
            self.open.retain(|&own| own != failure);
            if let Some(mut solution) = answer.solution() {
                let path = Vec::from_iter(base.unrolling.path(terms, base.semantics, &mut solution).take(depth + 1));
                self.note_witness(failure, path)?;
            }
            return Ok(false);
        }
        Ok(true)
    }

    fn note_witness(&mut self, failure: Failure, path: Path) -> Result<()> {
        // A solution for a fault need not end in a step, and bounded model checking has looked for those.
        if let Failure::Covers(item) = failure
            && let Some(replay) = self.replayer.replay(&path)?
        {
            self.findings.add_path(&path, &replay, &mut OrderedSet::from_iter([item]));
        }
        Ok(())
    }

    fn record(&mut self, proved: &[Failure]) {
        for &failure in proved {
            match failure {
                Failure::Covers(item) => self.findings.proofs.extend([(item, Proof::Induction)]),
                Failure::BreaksInvariant => self.findings.invariant_is_proved = true,
                Failure::Faults => self.findings.faults_are_excluded = true,
            }
        }
        self.excluded.extend(proved);
        let proved: OrderedSet<_> = proved.iter().collect();
        self.open.retain(|failure| !proved.contains(failure));
    }
}
