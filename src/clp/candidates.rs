//! Guesses at what holds in every reachable state, for induction to sort out.
//!
//! The raw material is the model's own conditions on the state, the values of its small variables and the observer's
//! tokens. A guess is one of those, its negation, or one implying another, and must hold in a sample of states.

use rand::SeedableRng;
use rand::seq::IndexedRandom;

use super::replay::{Path, Position, Replayer};
use crate::base::error::Result;
use crate::base::ids::numbered;
use crate::base::{Map, OrderedSet, Random};
use crate::lang::operators::Binary;
use crate::lang::program::CellId;
use crate::lang::types::{Interval, Type};
use crate::observer::Bits;
use crate::observer::tokens::LiveId;
use crate::semantics::Semantics;
use crate::semantics::effects::Effect;
use crate::solver::frame::{self, Frame};
use crate::solver::terms::{Assignment, Meaning, Node, Term, Terms};

const MOST_PAIRED: usize = 160;
const MOST_ATOMS: usize = 2_000;

/// Reachable positions, the first one first: those along `paths`, and on random walks from their ends.
pub fn samples(replayer: &mut Replayer, paths: &[Path]) -> Result<Vec<Position>> {
    const STEPS: usize = 30_000;
    const WALK: usize = 30;
    const MOST: usize = 1_500;
    let mut seen = OrderedSet::from_iter([replayer.start.clone()]);
    for path in paths {
        seen.extend(replayer.replay(path)?.into_iter().flat_map(|replay| replay.positions).take(MOST / 4));
    }
    let (starts, mut random, mut steps_computed) = (Vec::from_iter(seen.iter().cloned()), Random::seed_from_u64(0), 0);
    while steps_computed < STEPS && seen.len() < MOST {
        let mut position = starts.choose(&mut random).expect("the first position is there").clone();
        for _ in 0..WALK {
            // A model error here is for the hunt to find, with its trace.
            let mut steps = replayer.walker.stepper.steps(&position.state).unwrap_or_default();
            steps_computed += 1 + steps.len();
            if steps.iter().any(|step| step.target != position.state) {
                steps.retain(|step| step.target != position.state);
            }
            let Some(step) = steps.choose(&mut random) else { break };
            position = Position {
                tokens: replayer.follower.advance(&position.tokens, &position.state, step)?.tokens,
                state: step.target.clone(),
            };
            seen.insert(position.clone());
        }
    }
    Ok(seen.into_iter().collect())
}

pub struct Guesser<'a> {
    pub terms: &'a mut Terms,
    pub semantics: &'a Semantics,
    /// From any state.
    pub frame: &'a Frame,
    pub tokens: Vec<Term>,
    pub samples: &'a [Position],
}

impl Guesser<'_> {
    /// `hints` are more conditions to guess with.
    pub fn guesses(&mut self, hints: &[Term]) -> Vec<Term> {
        let mut atoms: OrderedSet<Term> = hints.iter().chain(&self.tokens).copied().collect();
        atoms.extend(self.conditions_of_the_model());
        atoms.extend(self.values_and_bounds());
        atoms.retain(|&atom| self.terms.as_constant(atom).is_none());
        atoms.truncate(MOST_ATOMS);
        let wholes = self.whole_guesses();
        let mut truths = self.truths(atoms.iter().chain(&wholes).copied().collect());
        let mut guesses: Vec<Term> = wholes
            .into_iter()
            .zip(truths.split_off(atoms.len()))
            .filter(|(_, truth)| truth.all())
            .map(|(whole, _)| whole)
            .collect();

        let mut literals: Vec<(Term, Bits, Vec<Term>)> = Vec::new();
        for (position, (atom, truth)) in atoms.into_iter().zip(truths).enumerate() {
            let subject = self.terms.unknowns([atom]);
            for (literal, truth) in [(atom, truth.clone()), (self.terms.not(atom), !truth)] {
                guesses.extend(truth.all().then_some(literal));
                literals.extend((position < MOST_PAIRED).then(|| (literal, truth, subject.clone())));
            }
        }
        // A pair with a literal that holds in every sample counts too: the samples may have missed where it fails.
        for (position, (first, first_truth, first_subject)) in literals.iter().enumerate() {
            for (second, second_truth, second_subject) in &literals[..position] {
                let is_about_one_cell = first_subject.len() == 1 && first_subject == second_subject;
                if !is_about_one_cell
                    && !first_truth.not_any()
                    && !second_truth.not_any()
                    && (first_truth.clone() | second_truth).all()
                {
                    guesses.push(self.terms.or(*first, *second));
                }
            }
        }
        guesses
    }

    /// The comparisons in the model's code and invariant that depend on the state alone.
    fn conditions_of_the_model(&mut self) -> Vec<Term> {
        let frame = self.frame;
        let invariant = frame::keeps_invariant(self.terms, self.semantics, &frame.before);
        // Extremes are sums, not conditions of the model: many, dear to decide, and no help in other proofs.
        let effects = frame.log.effects.iter().filter(|(effect, _)| !matches!(effect, Effect::Extreme(_)));
        let roots = [frame.is_step, invariant]
            .into_iter()
            .chain(frame.after.iter().copied())
            .chain(effects.map(|(_, &shown)| shown));
        let (mut of_state, mut found): (Map<Term, bool>, _) = (Map::default(), Vec::new());
        for term in self.terms.within_terms(roots, |_| false) {
            let node = self.terms.node(term);
            let is_of_state = match node {
                Node::Unknown(meaning, epoch) => matches!((meaning, epoch), (Meaning::Cell(_), 0)),
                _ => node.children().all(|child| of_state[&child]),
            };
            of_state.insert(term, is_of_state);
            found.extend(
                (is_of_state && matches!(node, Node::Binary(Binary::Equal | Binary::Less | Binary::MemberOf, ..)))
                    .then_some(term),
            );
        }
        found
    }

    /// Each value of a small cell, and the bounds and parity that the samples suggest for any other.
    fn values_and_bounds(&mut self) -> Vec<Term> {
        const SMALL: u64 = 8;
        let mut atoms = Vec::new();
        for (id, cell) in numbered::<CellId, _>(self.semantics.model.cells()).filter(|(_, cell)| cell.is_in_state()) {
            let value = self.frame.before[id];
            let is_number = matches!(cell.ty, Type::Int(_)) && cell.role == crate::lang::program::Role::Variable;
            if let Type::Set(member) = &cell.ty {
                let bits: Vec<Term> = member.values().map(|own| self.terms.constant(own - member.set_base())).collect();
                atoms.extend(bits.into_iter().map(|bit| self.terms.binary(Binary::MemberOf, bit, value)));
            } else if cell.ty.count() <= SMALL || !is_number {
                atoms.extend(
                    cell.ty
                        .values()
                        .skip(usize::from(cell.ty.count() == 2))
                        .take(MOST_ATOMS)
                        .map(|own| self.terms.equals(value, own)),
                );
            } else {
                let seen =
                    self.samples.iter().map(|sample| Interval::point(self.semantics.layout.get(&sample.state, id)));
                let seen = seen.fold(Interval::point(cell.initial), Interval::hull);
                let limits = [
                    (Binary::GreaterOrEqual, seen.low),
                    (Binary::LessOrEqual, seen.high),
                    (Binary::GreaterOrEqual, 0),
                    (Binary::Equal, cell.initial),
                ];
                atoms.extend(limits.map(|(operator, limit)| self.terms.compare(operator, value, limit)));
                let last_bit = self.terms.compare(Binary::BitAnd, value, 1);
                atoms.extend((seen.count() > 1).then(|| self.terms.equals(last_bit, 1)));
            }
        }
        atoms
    }

    /// Each part of the model's invariant, and that a guard's conditions on the state never hold, with its location
    /// and without.
    fn whole_guesses(&mut self) -> Vec<Term> {
        let invariant = frame::keeps_invariant(self.terms, self.semantics, &self.frame.before);
        let mut guesses: OrderedSet<Term> = self.terms.conjuncts(invariant).into_iter().collect();
        for candidate in &self.frame.candidates {
            let is_of_state = |&part: &Term| {
                self.terms
                    .unknowns([part])
                    .into_iter()
                    .all(|unknown| matches!(self.terms.node(unknown), Node::Unknown(Meaning::Cell(_), 0)))
            };
            let parts: Vec<Term> = self.terms.conjuncts(candidate.enabled).into_iter().filter(is_of_state).collect();
            for skipped in 0..parts.len().min(2) {
                let holds = self.terms.all(parts[skipped..].iter().copied());
                guesses.insert(self.terms.not(holds));
            }
        }
        guesses.into_iter().collect()
    }

    /// For each condition, in which samples it holds.
    fn truths(&self, conditions: Vec<Term>) -> Vec<Bits> {
        let order = self.terms.within_terms(conditions.iter().copied(), |_| false);
        let mut truths = vec![Bits::new(); conditions.len()];
        let mut assignment = Assignment::default();
        for sample in self.samples {
            let of_unknown = |meaning: Meaning| match meaning {
                Meaning::Cell(cell) if self.semantics.model.cells()[cell].is_in_state() => {
                    self.semantics.layout.get(&sample.state, cell)
                }
                Meaning::Token(token) => i64::from(sample.tokens.contains(LiveId(token))),
                _ => 0,
            };
            assignment.evaluate(self.terms, &order, |meaning, _| of_unknown(meaning));
            truths
                .iter_mut()
                .zip(&conditions)
                .for_each(|(truth, &condition)| truth.push(assignment.holds(self.terms, condition)));
        }
        truths
    }
}
