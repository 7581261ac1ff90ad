//! Linear combinations of the simplex's variables.

use crate::base::ids::index_type;

index_type!(Variable);

/// Larger numbers end the work. A sum of thousands of products of two such numbers still fits an `i128`.
pub const LARGEST: i128 = 1 << 56;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    /// Variables in rising order, each with a coefficient that is not 0.
    pub parts: Vec<(Variable, i128)>,
    pub constant: i128,
}

pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 || a == 1 { a.abs() } else { gcd(b, a % b) }
}

impl Sum {
    pub fn number(constant: i64) -> Sum {
        Sum { parts: Vec::new(), constant: constant.into() }
    }

    pub fn of(variable: Variable) -> Sum {
        Sum { parts: vec![(variable, 1)], constant: 0 }
    }

    pub fn is_constant(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn is_too_large(&self) -> bool {
        self.constant.abs() > LARGEST || self.parts.iter().any(|(_, coefficient)| coefficient.abs() > LARGEST)
    }

    pub fn coefficient(&self, variable: Variable) -> i128 {
        self.parts.binary_search_by_key(&variable, |&(own, _)| own).map_or(0, |position| self.parts[position].1)
    }

    /// `our_factor * self + their_factor * other`.
    pub fn combined(&self, our_factor: i128, other: &Sum, their_factor: i128) -> Sum {
        let mut parts = Vec::with_capacity(self.parts.len() + other.parts.len());
        let mut theirs = other.parts.iter().map(|&(variable, own)| (variable, own * their_factor)).peekable();
        for &(variable, own) in &self.parts {
            parts.extend(std::iter::from_fn(|| theirs.next_if(|&(earlier, _)| earlier < variable)));
            let added = theirs.next_if(|&(same, _)| same == variable).map_or(0, |(_, added)| added);
            parts.push((variable, own * our_factor + added));
        }
        parts.extend(theirs);
        parts.retain(|&(_, coefficient)| coefficient != 0);
        Sum { parts, constant: self.constant * our_factor + other.constant * their_factor }
    }

    pub fn times(&self, factor: i128) -> Sum {
        self.combined(factor, &Sum::default(), 0)
    }

    pub fn minus(&self, other: &Sum) -> Sum {
        self.combined(1, other, -1)
    }

    /// The greatest common divisor of `also` and the coefficients.
    pub fn divisor(&self, also: i128) -> i128 {
        self.parts.iter().fold(also, |divisor, &(_, coefficient)| gcd(divisor, coefficient))
    }

    /// Divides the coefficients, which must be multiples of `divisor`, and drops the constant.
    pub fn reduced(mut self, divisor: i128) -> Sum {
        if divisor != 1 {
            self.parts.iter_mut().for_each(|(_, coefficient)| *coefficient /= divisor);
        }
        Sum { constant: 0, ..self }
    }
}
