//! Encodes terms in linear integer arithmetic, where the width of a number costs nothing.
//!
//! A term's value is one of a few cases, each a `sum` under a bit. So choices between numbers mostly stay with the SAT
//! solver. `integers` has a bit for each comparison, and the `simplex` checks those that the SAT solver sets.

mod integers;
mod simplex;
mod sum;
#[cfg(test)]
mod twin;

use self::integers::Integers;
use self::sum::Sum;
use super::circuit::{Bit, Circuit};
use crate::base::{Map, OrderedMap};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::Interval;
use crate::semantics::symbolic::{Assignment, Node, Term, Terms};

/// A term with more cases gets a variable of its own.
const MOST_CASES: usize = 4;
/// The same if all of them are constants.
const MOST_CONSTANTS: usize = 16;
/// An operator on two terms combines at most this many pairs of their cases.
const MOST_PAIRS: usize = 64;

/// Exactly one of the bits holds.
type Cases = Vec<(Bit, Sum)>;

/// Whether the node's operator can be encoded.
pub fn is_linear(terms: &Terms, node: Node) -> bool {
    let is_condition = |term| Interval::BOOL.includes(terms.bounds(term));
    match node {
        Node::Unary(operator, _) => matches!(operator, Unary::Not | Unary::Negate | Unary::Abs),
        Node::Binary(Binary::BitAnd | Binary::BitOr | Binary::BitXor, ..) => node.children().all(is_condition),
        Node::Binary(Binary::Multiply, _, factor) => terms.as_constant(factor).is_some(),
        Node::Binary(Binary::Divide | Binary::Remainder, _, divisor) => {
            terms.as_constant(divisor).is_some_and(|divisor| divisor != 0)
        }
        Node::Binary(operator, ..) => {
            use Binary::{Add, Equal, Less, Max, Min, Subtract};
            matches!(operator, Add | Subtract | Equal | Less | Min | Max)
        }
        _ => true,
    }
}

#[derive(Default)]
pub struct Encoding {
    pub integers: Integers,
    cases: Map<Term, Cases>,
    unknowns: Vec<Term>,
    /// For a dividend and a positive divisor, the quotient.
    quotients: Map<(Sum, i128), Sum>,
}

fn of_bit(bit: Bit) -> Cases {
    vec![(bit, Sum::number(1)), (!bit, Sum::number(0))]
}

/// Whether the case that holds is `wanted`.
fn holds(circuit: &mut Circuit, cases: &Cases, mut wanted: impl FnMut(&mut Circuit, &Sum) -> Bit) -> Bit {
    cases.iter().fold(circuit.zero(), |any, (when, sum)| {
        let is_wanted = wanted(circuit, sum);
        let both = circuit.and(*when, is_wanted);
        circuit.or(any, both)
    })
}

fn choose(circuit: &mut Circuit, condition: Bit, then: &Cases, otherwise: &Cases) -> Cases {
    let arms = then.iter().map(|case| (condition, case)).chain(otherwise.iter().map(|case| (!condition, case)));
    arms.map(|(arm, (when, sum))| (circuit.and(arm, *when), sum.clone())).collect()
}

/// Joins the cases that have the same sum, and drops those that cannot hold.
fn merged(circuit: &mut Circuit, cases: Cases) -> Cases {
    let (mut by_sum, never) = (OrderedMap::default(), circuit.zero());
    for (when, sum) in cases.into_iter().filter(|&(when, _)| when != never) {
        by_sum.entry(sum).and_modify(|known| *known = circuit.or(*known, when)).or_insert(when);
    }
    by_sum.into_iter().map(|(sum, when)| (when, sum)).collect()
}

impl Encoding {
    pub fn bit(&mut self, circuit: &mut Circuit, terms: &Terms, condition: Term) -> Bit {
        if !self.cases.contains_key(&condition) {
            for term in terms.subterms([condition], |term| self.cases.contains_key(&term)) {
                let cases = self.encode(circuit, terms, term);
                let cases = self.kept_small(circuit, cases);
                self.cases.insert(term, cases);
            }
        }
        self.is_nonzero(circuit, condition)
    }

    pub fn solution(&self, circuit: &Circuit) -> Assignment {
        let with_value = |&unknown: &Term| {
            let (_, sum) = self.cases[&unknown].iter().find(|(when, _)| circuit.value(*when)).expect("one case holds");
            (unknown, self.integers.value(sum) as i64)
        };
        Assignment(self.unknowns.iter().map(with_value).collect())
    }

    fn is_nonzero(&mut self, circuit: &mut Circuit, term: Term) -> Bit {
        holds(circuit, &self.cases[&term], |circuit, sum| !self.integers.is_zero(circuit, sum))
    }

    fn kept_small(&mut self, circuit: &mut Circuit, cases: Cases) -> Cases {
        let cases = merged(circuit, cases);
        let most = if cases.iter().all(|(_, sum)| sum.is_constant()) { MOST_CONSTANTS } else { MOST_CASES };
        let is_too_large = cases.iter().any(|(_, sum)| sum.is_too_large());
        if cases.len() > most || is_too_large { self.named(circuit, &cases) } else { cases }
    }

    /// A variable that has the value of the `cases`.
    fn named(&mut self, circuit: &mut Circuit, cases: &Cases) -> Cases {
        let variable = self.integers.fresh();
        for (when, sum) in cases {
            self.require_within(circuit, *when, &variable.minus(sum), 0, 0);
        }
        vec![(circuit.one, variable)]
    }

    fn require_within(&mut self, circuit: &mut Circuit, when: Bit, sum: &Sum, low: i128, high: i128) {
        for bound in [self.integers.at_most(circuit, sum, high), !self.integers.at_most(circuit, sum, low - 1)] {
            circuit.require(&[!when, bound]);
        }
    }

    fn encode(&mut self, circuit: &mut Circuit, terms: &Terms, term: Term) -> Cases {
        match terms.node(term) {
            node if !is_linear(terms, node) => {
                self.integers.give_up();
                vec![(circuit.one, self.integers.fresh())]
            }
            Node::Constant(value) => vec![(circuit.one, Sum::number(value))],
            Node::Unknown(..) => {
                self.unknowns.push(term);
                self.any_within(circuit, terms.bounds(term))
            }
            Node::Narrowed(inner, _) => self.cases[&inner].clone(),
            Node::Unary(Unary::Not, inner) => of_bit(!self.is_nonzero(circuit, inner)),
            Node::Unary(Unary::Negate, inner) => self.scaled(inner, -1),
            Node::Unary(_, inner) => {
                let is_negative = self.is_negative(circuit, &self.cases[&inner].clone());
                choose(circuit, is_negative, &self.scaled(inner, -1), &self.cases[&inner])
            }
            Node::Choice(condition, then, otherwise) if Interval::BOOL.includes(terms.bounds(term)) => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|own| self.is_nonzero(circuit, own));
                of_bit(circuit.mux(condition, then, otherwise))
            }
            Node::Choice(condition, then, otherwise) => {
                let condition = self.is_nonzero(circuit, condition);
                choose(circuit, condition, &self.cases[&then], &self.cases[&otherwise])
            }
            Node::Binary(operator, left, right) => match (operator, terms.as_constant(right).map(i128::from)) {
                (Binary::Multiply, Some(factor)) => self.scaled(left, factor),
                (Binary::Divide | Binary::Remainder, Some(divisor)) => self.divided(circuit, operator, left, divisor),
                _ => self.binary(circuit, operator, left, right),
            },
        }
    }

    fn any_within(&mut self, circuit: &mut Circuit, bounds: Interval) -> Cases {
        if bounds.count() > MOST_CONSTANTS as u64 {
            let variable = self.integers.fresh();
            self.require_within(circuit, circuit.one, &variable, bounds.low.into(), bounds.high.into());
            return vec![(circuit.one, variable)];
        }
        let greater = |lesser: Cases, value| {
            let (is_it, case) = (circuit.fresh(), vec![(circuit.one, Sum::number(value))]);
            let cases = choose(circuit, is_it, &case, &lesser);
            if lesser.is_empty() { case } else { cases }
        };
        bounds.values().fold(Vec::new(), greater)
    }

    fn scaled(&self, term: Term, factor: i128) -> Cases {
        self.cases[&term].iter().map(|(when, sum)| (*when, sum.times(factor))).collect()
    }

    fn is_negative(&mut self, circuit: &mut Circuit, cases: &Cases) -> Bit {
        holds(circuit, cases, |circuit, sum| self.integers.at_most(circuit, sum, -1))
    }

    /// `left + sign * right`.
    fn added(&mut self, circuit: &mut Circuit, left: Term, sign: i128, right: Term) -> Cases {
        if self.cases[&left].len() * self.cases[&right].len() > MOST_PAIRS {
            let named = self.named(circuit, &self.cases[&left].clone());
            self.cases.insert(left, named);
        }
        let mut cases = Vec::new();
        for (ours, first) in &self.cases[&left] {
            let pair = |(theirs, second): &(Bit, Sum)| (circuit.and(*ours, *theirs), first.combined(1, second, sign));
            cases.extend(self.cases[&right].iter().map(pair));
        }
        merged(circuit, cases)
    }

    fn binary(&mut self, circuit: &mut Circuit, operator: Binary, left: Term, right: Term) -> Cases {
        let gate: Option<fn(&mut Circuit, Bit, Bit) -> Bit> = match operator {
            Binary::BitAnd => Some(Circuit::and),
            Binary::BitOr => Some(Circuit::or),
            Binary::BitXor => Some(Circuit::xor),
            _ => None,
        };
        if let Some(gate) = gate {
            let (left, right) = (self.is_nonzero(circuit, left), self.is_nonzero(circuit, right));
            return of_bit(gate(circuit, left, right));
        }

        let result = self.added(circuit, left, if operator == Binary::Add { 1 } else { -1 }, right);
        match operator {
            Binary::Add | Binary::Subtract => result,
            Binary::Equal => of_bit(holds(circuit, &result, |circuit, sum| self.integers.is_zero(circuit, sum))),
            Binary::Less => of_bit(self.is_negative(circuit, &result)),
            _ => {
                let is_less = self.is_negative(circuit, &result);
                let takes_left = if operator == Binary::Min { is_less } else { !is_less };
                choose(circuit, takes_left, &self.cases[&left], &self.cases[&right])
            }
        }
    }

    fn divided(&mut self, circuit: &mut Circuit, operator: Binary, dividend: Term, divisor: i128) -> Cases {
        let mut cases = self.cases[&dividend].clone();
        for (_, sum) in &mut cases {
            let quotient = self.quotient(circuit, sum, divisor.abs());
            *sum = match operator {
                Binary::Divide => quotient.times(divisor.signum()),
                _ => sum.combined(1, &quotient, -divisor.abs()),
            };
        }
        cases
    }

    /// It is rounded towards 0, so the remainder has the sign of the dividend.
    fn quotient(&mut self, circuit: &mut Circuit, dividend: &Sum, divisor: i128) -> Sum {
        let key = (dividend.clone(), divisor);
        if dividend.is_constant() {
            return Sum { parts: Vec::new(), constant: dividend.constant / divisor };
        } else if let Some(known) = self.quotients.get(&key) {
            return known.clone();
        }
        let (quotient, is_negative) = (self.integers.fresh(), self.integers.at_most(circuit, dividend, -1));
        let remainder = dividend.combined(1, &quotient, -divisor);
        self.require_within(circuit, is_negative, &remainder, 1 - divisor, 0);
        self.require_within(circuit, !is_negative, &remainder, 0, divisor - 1);
        self.quotients.insert(key, quotient.clone());
        quotient
    }
}
