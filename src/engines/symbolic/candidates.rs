//! Generates candidate invariants, of which Houdini keeps the inductive ones.
//!
//! The atoms are the model's own conditions on the state, the values of its small variables, and the observer's tokens.
//! A candidate is a literal or a disjunction of two literals, and must hold in a sample of reachable positions.
//!
//! The first sample is the base case of the induction. So candidates are made total: they are true or false even where
//! their source would raise an error, and thus sampling and the SAT encoding agree.

use rand::SeedableRng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{Map, OrderedSet, Random, Set};
use crate::criteria::Bits;
use crate::criteria::replay::{Path, Position, Replayer};
use crate::criteria::tokens::LiveId;
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{Cell, CellId, Role};
use crate::model::lang::types::{Interval, Type};
use crate::semantics::Semantics;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::effects::Effect;
use crate::semantics::step::Step;
use crate::semantics::symbolic::{Assignment, Frame, Meaning, Node, Term, Terms, frame};
use crate::semantics::zone_graph::ZoneState;

const MAX_ATOMS: usize = 2_000;
/// Only so many of the first atoms are combined in pairs.
const MAX_PAIRED_ATOMS: usize = 160;
/// An integer with at most this many values has an atom for each.
const MAX_ENUMERATED_VALUES: u64 = 8;
/// Only so many wide variables are compared with each other.
const MAX_ORDERED_VARIABLES: usize = 24;

const MAX_POSITIONS: usize = 1_500;
const MAX_POSITIONS_PER_PATH: usize = MAX_POSITIONS / 4;
/// For all random walks together.
const MAX_COMPUTED_STEPS: usize = 30_000;
const STEPS_PER_WALK: usize = 30;

pub struct Generator<'a> {
    pub terms: &'a mut Terms,
    pub semantics: &'a Semantics,
    /// A step from an arbitrary state.
    pub frame: &'a Frame,
    pub tokens: Vec<Term>,
    pub samples: &'a [Position],
    /// Whether atoms may ask if a number is odd, which linear arithmetic seldom decides.
    pub has_parities: bool,
}

/// An atom or its negation.
struct Literal {
    term: Term,
    /// In which samples it holds.
    truth: Bits,
    unknowns: Vec<Term>,
}

impl Literal {
    /// Whether the disjunction of the two is a candidate. A literal that holds in every sample is paired too, because
    /// the samples may have missed where it fails.
    fn pairs_with(&self, other: &Literal) -> bool {
        let is_about_one_cell = self.unknowns.len() == 1 && self.unknowns == other.unknowns;
        !is_about_one_cell && self.truth.any() && other.truth.any() && (self.truth.clone() | &other.truth).all()
    }
}

impl Generator<'_> {
    /// `hints` are further atoms.
    pub fn candidates(&mut self, hints: &[Term]) -> Vec<Term> {
        let atoms = self.atoms(hints);
        let compounds = self.compound_candidates();
        let mut truths = self.truths(&[&atoms[..], &compounds[..]].concat());
        let truths_of_compounds = truths.split_off(atoms.len());

        let unrefuted = compounds.into_iter().zip(truths_of_compounds).filter(|(_, truth)| truth.all());
        let mut candidates: Vec<Term> = unrefuted.map(|(compound, _)| compound).collect();

        let literals = self.literals(atoms, truths);
        candidates.extend(literals.iter().filter(|literal| literal.truth.all()).map(|literal| literal.term));

        let paired = &literals[..literals.len().min(2 * MAX_PAIRED_ATOMS)];
        for (position, first) in paired.iter().enumerate() {
            for second in paired[..position].iter().filter(|second| first.pairs_with(second)) {
                candidates.push(self.terms.or(first.term, second.term));
            }
        }
        candidates
    }

    fn atoms(&mut self, hints: &[Term]) -> Vec<Term> {
        let mut atoms: OrderedSet<Term> = hints.iter().chain(&self.tokens).copied().collect();
        let conditions = self.conditions_of_the_model();
        atoms.extend(self.made_total(conditions));
        for (id, cell) in self.semantics.model.cells().iter_enumerated().filter(|(_, cell)| cell.is_in_state()) {
            atoms.extend(self.atoms_of_cell(id, cell));
        }
        atoms.into_iter().filter(|&atom| self.terms.as_constant(atom).is_none()).take(MAX_ATOMS).collect()
    }

    fn made_total(&mut self, conditions: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut known = Map::default();
        conditions.into_iter().map(|condition| self.terms.made_total(condition, &mut known)).collect()
    }

    fn literals(&mut self, atoms: Vec<Term>, truths: Vec<Bits>) -> Vec<Literal> {
        let mut literals = Vec::new();
        for (atom, truth) in atoms.into_iter().zip(truths) {
            let unknowns = self.terms.unknowns([atom]);
            literals.push(Literal { term: atom, truth: truth.clone(), unknowns: unknowns.clone() });
            literals.push(Literal { term: self.terms.not(atom), truth: !truth, unknowns });
        }
        literals
    }

    /// The comparisons in the model's code and invariant that depend on the state alone.
    fn conditions_of_the_model(&mut self) -> Vec<Term> {
        let roots = self.roots();
        self.comparisons_of_state(roots)
    }

    /// Atoms that are worth their cost only where the others have not been enough. Code that compares a value and also
    /// stores it says something about that variable; and two wide variables may keep their order.
    pub fn further_atoms(&mut self) -> Vec<Term> {
        let (frame, model) = (self.frame, &self.semantics.model);
        let mut stored = Map::default();
        for (cell, _) in model.variables() {
            let mut value = frame.after[cell];
            while let Node::Choice(fires, then, _) = self.terms.node(value)
                && matches!(self.terms.node(fires), Node::Unknown(Meaning::Fires(_), _))
            {
                value = then;
            }
            if self.terms.bounds(value).count() > 2 && self.terms.node(value).as_state_cell().is_none() {
                stored.insert(value, frame.before[cell]);
            }
        }
        let roots = self.roots();
        let mut comparisons = self.terms.subterms(roots, |_| false);
        comparisons.retain(|&term| is_comparison(self.terms.node(term)));
        let of_stored = Vec::from_iter(comparisons.into_iter().map(|term| self.terms.substitute(term, &mut stored)));
        let mut atoms = self.comparisons_of_state(of_stored);

        let is_wide = |cell: &Cell| matches!(cell.ty, Type::Int(_)) && cell.ty.count() > MAX_ENUMERATED_VALUES;
        let wide = Vec::from_iter(model.variables().filter(|(_, cell)| is_wide(cell)).take(MAX_ORDERED_VARIABLES));
        for (position, &(first, _)) in wide.iter().enumerate() {
            for &(second, _) in &wide[..position] {
                let orders = [Binary::Less, Binary::Greater]
                    .map(|order| self.terms.binary(order, frame.before[first], frame.before[second]));
                // An order that the samples break would only take the place of a better atom.
                let truths = self.truths(&orders);
                atoms.extend(
                    orders.into_iter().zip(truths).filter(|(_, truth)| truth.not_any()).map(|(order, _)| order),
                );
            }
        }
        self.made_total(atoms)
    }

    /// The terms that hold all of the model's code.
    fn roots(&mut self) -> Vec<Term> {
        let frame = self.frame;
        let mut roots = vec![frame.is_step, frame::check_invariant(self.terms, self.semantics, &frame.before).holds];
        roots.extend(&frame.after);
        // Extremes are left out: they are many, costly to decide, and no help in other proofs.
        let effects = frame.log.effects.iter().filter(|(effect, _)| !matches!(effect, Effect::Extreme(_)));
        roots.extend(effects.map(|(_, &when)| when));
        roots
    }

    fn comparisons_of_state(&self, roots: Vec<Term>) -> Vec<Term> {
        let mut of_state = Set::default();
        let mut comparisons = Vec::new();
        for term in self.terms.subterms(roots, |_| false) {
            let node = self.terms.node(term);
            let is_of_state = match node {
                Node::Unknown(..) => node.as_state_cell().is_some(),
                _ => node.children().all(|child| of_state.contains(&child)),
            };
            if !is_of_state {
                continue;
            }
            of_state.insert(term);
            if is_comparison(node) {
                comparisons.push(term);
            }
        }
        comparisons
    }

    fn atoms_of_cell(&mut self, id: CellId, cell: &Cell) -> Vec<Term> {
        let value = self.frame.before[id];
        match &cell.ty {
            Type::Set(member) => {
                let bits: Vec<Term> = member.values().map(|own| self.terms.constant(own - member.set_base())).collect();
                bits.into_iter().map(|bit| self.terms.binary(Binary::MemberOf, bit, value)).collect()
            }
            Type::Int(_) if cell.role == Role::Variable && cell.ty.count() > MAX_ENUMERATED_VALUES => {
                self.bounds_and_parity(id)
            }
            ty => {
                // Of two values, one is the negation of the other.
                let values = ty.values().skip(usize::from(ty.count() == 2)).take(MAX_ATOMS);
                values.map(|own| self.terms.equals(value, own)).collect()
            }
        }
    }

    /// The atoms of an integer with many values: its sampled range, its sign, its initial value and its parity.
    fn bounds_and_parity(&mut self, cell: CellId) -> Vec<Term> {
        let (value, initial) = (self.frame.before[cell], self.semantics.model.cells()[cell].initial);
        let sampled = self.samples.iter().map(|sample| Interval::point(self.semantics.layout.get(&sample.state, cell)));
        let seen = sampled.fold(Interval::point(initial), Interval::hull);

        let mut atoms = vec![
            self.terms.compare(Binary::GreaterOrEqual, value, seen.low),
            self.terms.compare(Binary::LessOrEqual, value, seen.high),
            self.terms.compare(Binary::GreaterOrEqual, value, 0),
            self.terms.equals(value, initial),
        ];
        let last_bit = self.terms.compare(Binary::BitAnd, value, 1);
        if self.has_parities && seen.count() > 1 {
            atoms.push(self.terms.equals(last_bit, 1));
        }
        atoms
    }

    /// Candidates that are not built from atoms: each conjunct of the model's invariant, and that the part of a guard
    /// which depends on the state alone never holds, both at its location and anywhere.
    fn compound_candidates(&mut self) -> Vec<Term> {
        let invariant = frame::check_invariant(self.terms, self.semantics, &self.frame.before).holds;
        let mut candidates: OrderedSet<Term> = self.terms.conjuncts(invariant).into_iter().collect();
        for edge in &self.frame.candidates {
            let mut parts = self.terms.conjuncts(edge.enabled);
            parts.retain(|&part| self.is_of_state(part));
            // The location comes first.
            for skipped in 0..parts.len().min(2) {
                let holds = self.terms.all(parts[skipped..].iter().copied());
                candidates.insert(self.terms.not(holds));
            }
        }
        self.made_total(candidates)
    }

    fn is_of_state(&self, term: Term) -> bool {
        self.terms.unknowns([term]).into_iter().all(|unknown| self.terms.node(unknown).as_state_cell().is_some())
    }

    /// For each condition, in which samples it holds.
    fn truths(&self, conditions: &[Term]) -> Vec<Bits> {
        let order = self.terms.subterms(conditions.iter().copied(), |_| false);
        let mut truths = vec![Bits::new(); conditions.len()];
        let mut assignment = Assignment::default();
        for sample in self.samples {
            assignment.evaluate(self.terms, &order, |meaning, bounds| match meaning {
                Meaning::Cell(cell) if self.semantics.model.cells()[cell].is_in_state() => {
                    self.semantics.layout.get(&sample.state, cell)
                }
                Meaning::Token(token) => i64::from(sample.tokens.contains(LiveId(token))),
                _ => 0.clamp(bounds.low, bounds.high),
            });
            for (truth, &condition) in truths.iter_mut().zip(conditions) {
                truth.push(assignment.holds(self.terms, condition));
            }
        }
        truths
    }
}

fn is_comparison(node: Node) -> bool {
    matches!(node, Node::Binary(Binary::Equal | Binary::Less | Binary::MemberOf, ..))
}

/// Samples by simulation: the initial position, those along `paths`, and those on random walks from any of these.
pub fn reachable_positions(replayer: &mut Replayer, paths: &[Path], budget: &Budget) -> Result<Vec<Position>> {
    let mut seen = OrderedSet::from_iter([replayer.start.clone()]);
    let mut ends = vec![replayer.follow(&[])?.end];
    for path in paths {
        if let Some(replay) = replayer.replay(path)? {
            seen.extend(replay.positions.into_iter().take(MAX_POSITIONS_PER_PATH));
            ends.push(replay.end);
        }
    }

    // Without its zone, a state may have a step for each subset of a broadcast's receivers.
    let with_no_zone =
        |Position { state, tokens }| Position { state: ZoneState { state, zone: Zone::default() }, tokens };
    let starts =
        if replayer.semantics.model.is_timed() { ends } else { seen.iter().cloned().map(with_no_zone).collect() };
    let (mut random, mut computed) = (Random::seed_from_u64(0), 0);
    while computed < MAX_COMPUTED_STEPS && seen.len() < MAX_POSITIONS && budget.cut(0).is_none() {
        let mut position = starts.choose(&mut random).expect("the initial position is there").clone();
        for _ in 0..STEPS_PER_WALK {
            let system = &mut replayer.product.system;
            system.stepper.watch(budget);
            // A model error ends the walk. Bounded model checking reports it later, with a trace.
            let mut offered = system.offered(&position.state, |_, _| true).unwrap_or_default();
            computed += 1 + offered.len();
            offered.shuffle(&mut random);
            let moves = |(step, _): &(Step, ZoneState)| step.target != position.state.state;
            let mut allowed = offered.into_iter().filter_map(|joined| system.follow(&position.state, joined).ok()?);
            let taken =
                allowed.next().map(|first| if moves(&first) { first } else { allowed.find(moves).unwrap_or(first) });
            computed += if system.stepper.unwatch().is_some() { MAX_COMPUTED_STEPS } else { 0 };

            let Some((step, arrived)) = taken else { break };
            (_, position) = replayer.product.advance(&position, &step, arrived)?;
            seen.insert(Position { state: step.target, tokens: position.tokens.clone() });
        }
    }
    Ok(seen.into_iter().collect())
}
