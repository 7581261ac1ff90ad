//! The operators on numbers in two's complement, as circuits.

use crate::engines::sat::circuit::{Bit, Circuit};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::Interval;

/// A number with its least significant bit first. The last bit is the sign, and stands for all higher bits too.
pub type Word = Vec<Bit>;

fn bit(word: &[Bit], position: usize) -> Bit {
    word[position.min(word.len() - 1)]
}

fn sign(word: &[Bit]) -> Bit {
    word[word.len() - 1]
}

/// The bits of a count that can shift a word of 64.
const SHIFT_BITS: usize = i64::BITS.ilog2() as usize;

/// The bits that the numbers in `bounds` need, the sign included.
pub fn width(bounds: Interval) -> usize {
    let needed = |value: i64| (i64::BITS + 1 - value.max(!value).leading_zeros()) as usize;
    needed(bounds.low).max(needed(bounds.high))
}

impl Circuit {
    pub fn number(&self, value: i64) -> Word {
        (0..width(Interval::point(value))).map(|position| self.constant(value >> position & 1 == 1)).collect()
    }

    /// The word's value in the last solution.
    pub fn word_value(&self, word: &[Bit]) -> i64 {
        let mut value = 0;
        for position in 0..i64::BITS as usize {
            value |= i64::from(self.value(bit(word, position))) << position;
        }
        value
    }

    /// `word`, which is known to be within `bounds`, in no more bits than that needs.
    pub fn fitted(&self, word: &[Bit], bounds: Interval) -> Word {
        let mut fitted: Word = (0..width(bounds)).map(|position| bit(word, position)).collect();
        if bounds.low >= 0 {
            fitted[width(bounds) - 1] = self.zero();
        }
        fitted
    }

    pub fn any_within(&mut self, bounds: Interval) -> Word {
        let free: Word = (0..width(bounds)).map(|_| self.fresh()).collect();
        let word = self.fitted(&free, bounds);
        let too_low = self.less(&word, &self.number(bounds.low));
        let too_high = self.less(&self.number(bounds.high), &word);
        self.require(&[!too_low]);
        self.require(&[!too_high]);
        word
    }

    fn truth(&self, condition: Bit) -> Word {
        vec![condition, self.zero()]
    }

    fn bitwise(&mut self, left: &[Bit], right: &[Bit], gate: impl Fn(&mut Self, Bit, Bit) -> Bit) -> Word {
        (0..left.len().max(right.len())).map(|position| gate(self, bit(left, position), bit(right, position))).collect()
    }

    pub fn choose(&mut self, when: Bit, then: &[Bit], otherwise: &[Bit]) -> Word {
        self.bitwise(then, otherwise, |circuit, a, b| circuit.mux(when, a, b))
    }

    pub fn is_nonzero(&mut self, word: &[Bit]) -> Bit {
        word.iter().fold(self.zero(), |any, &bit| self.or(any, bit))
    }

    fn equal(&mut self, left: &[Bit], right: &[Bit]) -> Bit {
        let differences = self.bitwise(left, right, Circuit::xor);
        !self.is_nonzero(&differences)
    }

    /// The highest bit in which the two differ decides.
    fn less(&mut self, left: &[Bit], right: &[Bit]) -> Bit {
        let width = left.len().max(right.len());
        let mut is_less = self.zero();
        for position in 0..width {
            let (ours, theirs) = (bit(left, position), bit(right, position));
            let differ = self.xor(ours, theirs);
            let is_sign = position + 1 == width;
            is_less = self.mux(differ, if is_sign { ours } else { theirs }, is_less);
        }
        is_less
    }

    /// The low `width` bits of the sum, or with `subtracts` of the difference.
    fn add(&mut self, left: &[Bit], right: &[Bit], subtracts: Bit, width: usize) -> Word {
        let mut sum = Word::with_capacity(width);
        let mut carry = subtracts;
        for position in 0..width {
            let ours = bit(left, position);
            let theirs = self.xor(bit(right, position), subtracts);
            let differ = self.xor(ours, theirs);
            sum.push(self.xor(differ, carry));
            carry = self.mux(differ, carry, ours);
        }
        sum
    }

    fn negated_if(&mut self, when: Bit, word: &[Bit]) -> Word {
        self.add(&[self.zero()], word, when, word.len() + 1)
    }

    fn multiply(&mut self, left: &[Bit], right: &[Bit], width: usize) -> Word {
        let mut product = vec![self.zero()];
        for (shift, &factor) in right.iter().enumerate().take(width) {
            let mut row = vec![self.zero(); shift];
            row.extend((0..width - shift).map(|position| self.and(bit(left, position), factor)));
            // The sign bit weighs negatively.
            let subtracts = self.constant(shift + 1 == right.len());
            product = self.add(&product, &row, subtracts, width);
        }
        product
    }

    /// The quotient and the remainder, as in C: by long division of the magnitudes.
    fn divide(&mut self, left: &[Bit], right: &[Bit]) -> (Word, Word) {
        let zero = self.zero();
        let dividend = self.negated_if(sign(left), left);
        let divisor = self.negated_if(sign(right), right);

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

    fn shift_left(&mut self, word: &[Bit], count: &[Bit], width: usize) -> Word {
        let zero = self.zero();
        self.shift(word, count, |word, distance| {
            (0..width).map(|position| position.checked_sub(distance).map_or(zero, |from| bit(word, from))).collect()
        })
    }

    fn shift_right(&mut self, word: &[Bit], count: &[Bit]) -> Word {
        self.shift(word, count, |word, distance| {
            (0..word.len()).map(|position| bit(word, position + distance)).collect()
        })
    }

    /// A barrel shifter: each low bit of `count` chooses whether the word is `moved` by that bit's weight.
    fn shift(&mut self, word: &[Bit], count: &[Bit], moved: impl Fn(&[Bit], usize) -> Word) -> Word {
        let mut word = word.to_vec();
        for stage in 0..SHIFT_BITS {
            word = self.choose(bit(count, stage), &moved(&word, 1 << stage), &word);
        }
        word
    }

    fn count_ones(&mut self, word: &[Bit], width: usize) -> Word {
        let mut count = self.number(0);
        for position in 0..i64::BITS as usize {
            count = self.add(&count, &self.truth(bit(word, position)), self.zero(), width);
        }
        count
    }

    fn is_member(&mut self, position: &[Bit], set: &[Bit]) -> Bit {
        let is_outside = self.is_nonzero(&position[SHIFT_BITS.min(position.len() - 1)..]);
        let is_set = self.shift_right(set, position)[0];
        self.and(!is_outside, is_set)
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
            Unary::Card => self.count_ones(operand, width),
            Unary::Singleton => self.shift_left(&self.number(1), operand, width),
        }
    }

    /// At least the low `width` bits of the result are right.
    pub fn binary(&mut self, operator: Binary, left: &[Bit], right: &[Bit], width: usize) -> Word {
        let condition = match operator {
            Binary::Add => return self.add(left, right, self.zero(), width),
            Binary::Subtract => return self.add(left, right, self.one, width),
            Binary::Multiply => return self.multiply(left, right, width),
            Binary::Divide => return self.divide(left, right).0,
            Binary::Remainder => return self.divide(left, right).1,
            Binary::ShiftLeft => return self.shift_left(left, right, width),
            Binary::ShiftRight => return self.shift_right(left, right),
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
            Binary::MemberOf => self.is_member(left, right),
        };
        self.truth(condition)
    }
}
