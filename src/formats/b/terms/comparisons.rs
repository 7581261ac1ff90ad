//! Compares sums without overflow. B's integers have no end, so `balance + amount <= MAXINT` is never an error.

use super::{FALSE, Operator, Term, Terms};
use crate::model::lang::operators::Binary;
use crate::model::lang::types::Interval;

const MOST_OPERANDS: usize = 5;

/// An operand of `left - right`, and whether it is added.
type Operand = (Term, bool);

impl Terms {
    /// `operator` is `Less` or `Equal`.
    pub(super) fn compared(&mut self, operator: Binary, left: Term, right: Term) -> Term {
        let operands = self.operands_of_difference(left, right).filter(|operands| operands.len() > 2);
        let safe =
            operands.and_then(|own| self.rearranged(operator, &own).or_else(|| self.saturated(operator, left, right)));
        safe.unwrap_or_else(|| self.binary(operator, left, right))
    }

    fn may_overflow(&self, term: Term) -> bool {
        term.node().is_some_and(|node| self.facts[node].may_overflow)
    }

    /// Takes sums apart until no operand can overflow, if that can be done.
    fn operands_of_difference(&self, left: Term, right: Term) -> Option<Vec<Operand>> {
        let mut operands = vec![(left, true), (right, false)];
        while let Some(at) = operands.iter().position(|&(term, _)| self.may_overflow(term)) {
            let (term, is_added) = operands.remove(at);
            let (operator, [first, second]) = self.as_sum(term).filter(|_| operands.len() + 2 <= MOST_OPERANDS)?;
            operands.extend([(first, is_added), (second, is_added == (operator == Binary::Add))]);
        }
        Some(operands)
    }

    fn as_sum(&self, term: Term) -> Option<(Binary, [Term; 2])> {
        match self.form(term.node()?) {
            (Operator::Binary(operator @ (Binary::Add | Binary::Subtract)), &[first, second]) => {
                Some((operator, [first, second]))
            }
            _ => None,
        }
    }

    /// Moves operands to the other side, if neither side can overflow then.
    fn rearranged(&mut self, operator: Binary, operands: &[Operand]) -> Option<Term> {
        (0..1 << operands.len()).find_map(|on_right: usize| {
            let mut sides = [Term::Known(0); 2];
            for step in [Binary::Add, Binary::Subtract] {
                for (at, &(term, is_added)) in operands.iter().enumerate() {
                    let side = on_right >> at & 1;
                    if (is_added == (side == 0)) == (step == Binary::Add) {
                        sides[side] = self.binary(step, sides[side], term);
                    }
                }
            }
            sides.iter().all(|&side| !self.may_overflow(side)).then(|| self.binary(operator, sides[0], sides[1]))
        })
    }

    /// For one sum beside a value of 32 bits: works the sum out only where it has 32 bits too.
    fn saturated(&mut self, operator: Binary, left: Term, right: Term) -> Option<Term> {
        let is_on_left = self.may_overflow(left);
        let (sum, other) = if is_on_left { (left, right) } else { (right, left) };
        let (step, [first, second]) = self.as_sum(sum)?;
        if [first, second, other]
            .iter()
            .any(|&term| self.may_overflow(term) || !Interval::INT.includes(self.range(term)))
        {
            return None;
        }
        // Each end of 32 bits is moved towards zero by the part of `second` that could carry `first` past it.
        let (back, [rising, falling]) = match step {
            Binary::Add => (Binary::Subtract, [Binary::Max, Binary::Min]),
            _ => (Binary::Add, [Binary::Min, Binary::Max]),
        };
        let [highest, lowest] = [(Interval::INT.high, rising), (Interval::INT.low, falling)].map(|(end, part)| {
            let carrying = self.binary(part, second, Term::Known(0));
            self.binary(back, Term::Known(end), carrying)
        });
        let (is_above, is_below) =
            (self.binary(Binary::Less, highest, first), self.binary(Binary::Less, first, lowest));
        let beyond = |is_less: bool| if operator == Binary::Less { is_less.into() } else { FALSE };
        let within = self.binary(operator, left, right);
        let unless_above = self.choose(is_below, beyond(is_on_left), within);
        Some(self.choose(is_above, beyond(!is_on_left), unless_above))
    }
}
