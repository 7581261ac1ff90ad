//! Proofs by k-induction: no run fails in its first k steps, and after k steps without a failure the next has none.
//!
//! Take a shortest run that ends in a failure of one of the goals. It has no earlier failure, it visits no position
//! twice, and it keeps the proved invariants. If it is longer than k steps, then its last k + 1 are a solution of the
//! inductive step, and otherwise it is one of the base case. So where neither has a solution, no goal ever fails.
//! The goals are proved together, and each is a hypothesis for the others.
//!
//! Where a model has plain integers and only adds and compares them, the queries are in linear arithmetic.

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{Map, OrderedSet};
use crate::criteria::Observer;
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::symbolic::{After, SymbolicObserver, Tokens};
use crate::criteria::tokens::ItemId;
use crate::engines::sat::decider::{Answer, Arithmetic, Decider};
use crate::engines::symbolic::candidates::reachable_positions;
use crate::engines::symbolic::induction::{Proof, Prover};
use crate::engines::symbolic::{Findings, is_encodable};
use crate::model::Model;
use crate::model::lang::operators::Binary;
use crate::model::lang::types::Type;
use crate::semantics::Semantics;
use crate::semantics::symbolic::{Assignment, FALSE, Term, Terms, Unrolling, frame};

/// How far one attempt goes.
#[derive(Clone, Copy)]
struct Effort {
    depth: usize,
    propagations: u64,
}

/// Most proofs need only a few steps, and no invariants, which cost more than those steps.
const WITHOUT_INVARIANTS: Effort = Effort { depth: 8, propagations: 3_000_000 };
const WITH_INVARIANTS: Effort = Effort { depth: 40, propagations: 30_000_000 };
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

impl Failure {
    fn item(self) -> Option<ItemId> {
        if let Failure::Covers(item) = self { Some(item) } else { None }
    }
}

/// Adds to `findings` a proof for as many of the `goals` as the effort allows, and a witness for each that fails its base case. `known`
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

    if has_plain_integers(&semantics.model) && Arithmetic::Linear.can_encode(&prover.terms) {
        prover.arithmetic = Arithmetic::Linear;
    }

    let mut replayer = Replayer::new(semantics, observer)?;
    replayer.stepper().check_invariant(&semantics.initial_state())?;
    let mut base_terms = Terms::default();
    let start = Unrolling::new(&mut base_terms, semantics, &replayer.start.state);
    let tokens = symbolic.known_tokens(&replayer.start.tokens);
    let base = Chain::new(semantics, &symbolic, start, tokens, prover.arithmetic, budget);
    let excluded =
        observer.listed_items().filter(|item| findings.proofs.contains_key(item)).map(Failure::Covers).collect();
    let mut induction = Induction { replayer, base, base_terms, checked_steps: 0, open, excluded, budget, findings };

    induction.attempt(&mut prover, WITHOUT_INVARIANTS)?;
    if !induction.open.is_empty() && budget.cut(0).is_none() {
        prover.find_more_invariants(&reachable_positions(&mut induction.replayer, known, budget)?);
        induction.attempt(&mut prover, WITH_INVARIANTS)?;
    }
    Ok(())
}

fn has_plain_integers(model: &Model) -> bool {
    let arguments = model.edges.indices().flat_map(|edge| model.bound_types(edge));
    model.variables().map(|(_, cell)| &cell.ty).chain(arguments).any(|ty| *ty == Type::INT)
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

enum Found {
    Nothing,
    Solution(Assignment),
    TooHard(Failure),
}

impl<'a> Chain<'a> {
    fn new(
        semantics: &'a Semantics,
        observer: &'a SymbolicObserver,
        unrolling: Unrolling,
        tokens: Tokens,
        arithmetic: Arithmetic,
        budget: &Budget,
    ) -> Self {
        let decider = Decider::new(budget).with_arithmetic(arithmetic).with_conflict_limit(CONFLICTS_PER_QUERY);
        Chain { semantics, observer, unrolling, tokens, links: Vec::new(), decider }
    }

    /// Adds a link, which need not be a step. All earlier ones are.
    fn deepen(&mut self, terms: &mut Terms) {
        if let Some(last) = self.links.last() {
            self.decider.require(terms, last.is_step);
        }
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

    fn last(&self) -> &Link {
        self.links.last().expect("it has been deepened")
    }

    /// Asks whether the last step can have one of the `failures`. A query that is too hard is halved.
    fn find(&mut self, terms: &Terms, assumed: &[Term], failures: &[Failure]) -> Found {
        let asked = Vec::from_iter(failures.iter().map(|&failure| self.last().has(failure)));
        match (self.decider.solve_any(terms, assumed, &asked), failures) {
            (Answer::No, _) | (_, []) => Found::Nothing,
            (Answer::Yes(solution), _) => Found::Solution(solution),
            (Answer::Unknown, &[only]) => Found::TooHard(only),
            (Answer::Unknown, _) => {
                let (first, second) = failures.split_at(failures.len() / 2);
                match self.find(terms, assumed, first) {
                    Found::Nothing => self.find(terms, assumed, second),
                    found => found,
                }
            }
        }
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
    /// No run has an open failure in so many steps.
    checked_steps: usize,
    open: Vec<Failure>,
    /// The failures that are proved never to happen.
    excluded: Vec<Failure>,
    budget: &'a Budget,
    findings: &'f mut Findings,
}

impl Induction<'_, '_> {
    fn attempt(&mut self, prover: &mut Prover, effort: Effort) -> Result<()> {
        let (Prover { terms, invariants, arithmetic, .. }, Chain { semantics, observer, .. }) = (prover, &self.base);
        let anywhere = Unrolling::from_values(frame::unknown_values(terms, semantics));
        let tokens = observer.unknown_tokens(terms);
        let mut chain = Chain::new(semantics, observer, anywhere, tokens, *arithmetic, self.budget);
        invariants.iter().for_each(|&invariant| chain.decider.require(terms, invariant));
        let limit = chain.effort(terms) + self.base.effort(&self.base_terms) + effort.propagations;

        for k in 0..=effort.depth {
            // The base case is a step further than it needs to be, which rids the hypothesis of false goals early.
            while self.checked_steps <= k && !self.open.is_empty() && !self.is_spent(&chain, terms, limit) {
                self.check_base_case()?;
            }
            if self.checked_steps <= k || self.open.is_empty() {
                break;
            }
            chain.deepen(terms);
            let Some(inductive) = self.inductive(&mut chain, terms, limit) else { break };
            self.record(&inductive);
        }
        Ok(())
    }

    fn is_spent(&self, chain: &Chain, terms: &Terms, limit: u64) -> bool {
        let bytes = chain.decider.bytes() + self.base.decider.bytes() + terms.bytes() + self.base_terms.bytes();
        chain.effort(terms) + self.base.effort(&self.base_terms) > limit || self.budget.cut(bytes).is_some()
    }

    /// Open failures of which the last step of `chain` has none, if the earlier ones have none. `None` if the effort
    /// runs out.
    fn inductive(&self, chain: &mut Chain, terms: &mut Terms, limit: u64) -> Option<Vec<Failure>> {
        let (k, mut failures) = (chain.links.len() - 1, self.open.clone());
        // As in Houdini, dropping a goal weakens the hypothesis of the others.
        while !self.is_spent(chain, terms, limit) {
            let assumed = [chain.avoids(terms, &self.excluded, k + 1), chain.avoids(terms, &failures, k)].concat();
            match chain.find(terms, &assumed, &failures) {
                Found::Nothing => return Some(failures),
                Found::TooHard(failure) => failures.retain(|&own| own != failure),
                Found::Solution(mut solution) => {
                    if !chain.forbid_loops(terms, &mut solution) {
                        failures.retain(|&own| !solution.holds(terms, chain.last().has(own)));
                    }
                }
            }
        }
        None
    }

    /// Shows that the next step from the initial position has no open failure, or else gives up at least one.
    fn check_base_case(&mut self) -> Result<()> {
        let (base, terms) = (&mut self.base, &mut self.base_terms);
        if base.links.len() == self.checked_steps {
            base.deepen(terms);
        }
        match base.find(terms, &[], &self.open) {
            Found::Nothing => self.checked_steps += 1,
            Found::TooHard(failure) => self.open.retain(|&own| own != failure),
            Found::Solution(mut solution) => {
                // Bounded model checking reports a fault in a guard, whose solution is no path.
                if solution.holds(terms, base.last().is_step) {
                    let path = base.unrolling.path(terms, base.semantics, &mut solution).collect();
                    let mut items = self.open.iter().filter_map(|failure| failure.item()).collect();
                    self.findings.add_witness(&mut self.replayer, path, &mut items)?;
                }
                let has_path =
                    |failure: Failure| failure.item().is_some_and(|own| self.findings.paths.contains_key(&own));
                self.open.retain(|&own| !has_path(own) && !solution.holds(terms, base.last().has(own)));
            }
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
