//! The operators on numbers in two's complement, as circuits.

use super::circuit::{Bit, Circuit};
use crate::lang::operators::{Binary, Unary};
use crate::lang::types::Interval;

/// The least significant bit first. The last is the sign, and stands for all higher bits too.
pub type Word = Vec<Bit>;

fn bit(word: &[Bit], position: usize) -> Bit {
    word[position.min(word.len() - 1)]
}

fn sign(word: &[Bit]) -> Bit {
    word[word.len() - 1]
}

pub fn width(bounds: Interval) -> usize {
    let of = |value: i64| (65 - value.max(!value).leading_zeros()) as usize;
    of(bounds.low).max(of(bounds.high))
}

impl Circuit {
    pub fn number(&self, value: i64) -> Word {
        (0..width(Interval::point(value)))
            .map(|position| if value >> position & 1 == 1 { self.one } else { !self.one })
            .collect()
    }

    pub fn word_value(&self, word: &[Bit]) -> i64 {
        (0..64).map(|position| i64::from(self.value(bit(word, position))) << position).fold(0, |value, bit| value | bit)
    }

    /// `word`, which is known to be within `bounds`, in no more bits than that needs.
    pub fn fitted(&self, word: &[Bit], bounds: Interval) -> Word {
        let mut fitted: Word = (0..width(bounds)).map(|position| bit(word, position)).collect();
        if bounds.low >= 0 {
            fitted[width(bounds) - 1] = !self.one;
        }
        fitted
    }

    pub fn any_within(&mut self, bounds: Interval) -> Word {
        let free: Word = (0..width(bounds)).map(|_| self.fresh()).collect();
        let word = self.fitted(&free, bounds);
        let (too_low, too_high) =
            (self.less(&word, &self.number(bounds.low)), self.less(&self.number(bounds.high), &word));
        self.require(&[!too_low]);
        self.require(&[!too_high]);
        word
    }

    fn truth(&self, condition: Bit) -> Word {
        vec![condition, !self.one]
    }

    fn bitwise(&mut self, left: &[Bit], right: &[Bit], gate: impl Fn(&mut Self, Bit, Bit) -> Bit) -> Word {
        (0..left.len().max(right.len())).map(|position| gate(self, bit(left, position), bit(right, position))).collect()
    }

    pub fn choose(&mut self, when: Bit, then: &[Bit], otherwise: &[Bit]) -> Word {
        self.bitwise(then, otherwise, |circuit, a, b| circuit.mux(when, a, b))
    }

    pub fn is_nonzero(&mut self, word: &[Bit]) -> Bit {
        word.iter().fold(!self.one, |any, &bit| self.or(any, bit))
    }

    fn equal(&mut self, left: &[Bit], right: &[Bit]) -> Bit {
        let differences = self.bitwise(left, right, Circuit::xor);
        !self.is_nonzero(&differences)
    }

    fn less(&mut self, left: &[Bit], right: &[Bit]) -> Bit {
        let width = left.len().max(right.len());
        (0..width).fold(!self.one, |lower_bits, position| {
            let (ours, theirs) = (bit(left, position), bit(right, position));
            let differ = self.xor(ours, theirs);
            self.mux(differ, if position + 1 == width { ours } else { theirs }, lower_bits)
        })
    }

    /// The low `width` bits of the sum, or with `subtracts` of the difference.
    fn add(&mut self, left: &[Bit], right: &[Bit], subtracts: Bit, width: usize) -> Word {
        let mut carry = subtracts;
        let sum_bit = |position| {
            let (a, b) = (bit(left, position), self.xor(bit(right, position), subtracts));
            let differ = self.xor(a, b);
            let sum = self.xor(differ, carry);
            carry = self.mux(differ, carry, a);
            sum
        };
        (0..width).map(sum_bit).collect()
    }

    fn negated_if(&mut self, when: Bit, word: &[Bit]) -> Word {
        self.add(&[!self.one], word, when, word.len() + 1)
    }

    fn multiply(&mut self, left: &[Bit], right: &[Bit], width: usize) -> Word {
        let mut product = vec![!self.one];
        for (shift, &factor) in right.iter().enumerate().take(width) {
            let row: Word = (0..width)
                .map(
                    |position| if position < shift { !self.one } else { self.and(bit(left, position - shift), factor) },
                )
                .collect();
            // The sign bit weighs negatively.
            product = self.add(&product, &row, if shift + 1 == right.len() { self.one } else { !self.one }, width);
        }
        product
    }

    /// The quotient and the remainder, as in C: by long division of the magnitudes.
    fn divide(&mut self, left: &[Bit], right: &[Bit]) -> (Word, Word) {
        let zero = !self.one;
        let (dividend, divisor) = (self.negated_if(sign(left), left), self.negated_if(sign(right), right));
        let (mut quotient, mut remainder) = (vec![zero], vec![zero]);
        for &next in dividend[..left.len()].iter().rev() {
            remainder.insert(0, next);
            let reduced = self.add(&remainder, &divisor, self.one, divisor.len() + 1);
            remainder = self.choose(sign(&reduced), &remainder, &reduced);
            remainder.truncate(divisor.len() - 1);
            remainder.push(zero);
            quotient.insert(0, !sign(&reduced));
        }
        let signs_differ = self.xor(sign(left), sign(right));
        (self.negated_if(signs_differ, &quotient), self.negated_if(sign(left), &remainder))
    }

    /// Shifts by the low six bits of `count`, to the left if `width` is given.
    fn shift(&mut self, word: &[Bit], count: &[Bit], width: Option<usize>) -> Word {
        let mut word = word.to_vec();
        for stage in 0..6 {
            let shifted: Word = match width {
                Some(width) => (0..width)
                    .map(|position| position.checked_sub(1 << stage).map_or(!self.one, |from| bit(&word, from)))
                    .collect(),
                None => (0..word.len()).map(|position| bit(&word, position + (1 << stage))).collect(),
            };
            word = self.choose(bit(count, stage), &shifted, &word);
        }
        word
    }

    /// At least the low `width` bits of the result are right.
    pub fn unary(&mut self, operator: Unary, operand: &[Bit], width: usize) -> Word {
        match operator {
            Unary::Negate => self.negated_if(self.one, operand),
            Unary::Abs => self.negated_if(sign(operand), operand),
            Unary::Not => {
                let is_true = self.is_nonzero(operand);
                self.truth(!is_true)
            }
            Unary::Complement => operand.iter().map(|&bit| !bit).collect(),
            Unary::Card => (0..64).fold(self.number(0), |count, position| {
                self.add(&count, &self.truth(bit(operand, position)), !self.one, width)
            }),
            Unary::Singleton => self.shift(&self.number(1), operand, Some(width)),
        }
    }

    /// At least the low `width` bits of the result are right.
    pub fn binary(&mut self, operator: Binary, left: &[Bit], right: &[Bit], width: usize) -> Word {
        let condition = match operator {
            Binary::Add => return self.add(left, right, !self.one, width),
            Binary::Subtract => return self.add(left, right, self.one, width),
            Binary::Multiply => return self.multiply(left, right, width),
            Binary::Divide => return self.divide(left, right).0,
            Binary::Remainder => return self.divide(left, right).1,
            Binary::ShiftLeft => return self.shift(left, right, Some(width)),
            Binary::ShiftRight => return self.shift(left, right, None),
            Binary::BitAnd => return self.bitwise(left, right, Circuit::and),
            Binary::BitOr => return self.bitwise(left, right, Circuit::or),
            Binary::BitXor => return self.bitwise(left, right, Circuit::xor),
            Binary::Without => return self.bitwise(left, right, |circuit, a, b| circuit.and(a, !b)),
            Binary::Min | Binary::Max => {
                let is_less = self.less(left, right);
                return self.choose(if operator == Binary::Min { is_less } else { !is_less }, left, right);
            }
            Binary::Equal => self.equal(left, right),
            Binary::NotEqual => !self.equal(left, right),
            Binary::Less => self.less(left, right),
            Binary::LessOrEqual => !self.less(right, left),
            Binary::Greater => self.less(right, left),
            Binary::GreaterOrEqual => !self.less(left, right),
            Binary::MemberOf => {
                let is_outside = self.is_nonzero(&left[6.min(left.len() - 1)..]);
                let is_set = self.shift(right, left, None)[0];
                self.and(!is_outside, is_set)
            }
        };
        self.truth(condition)
    }
}
