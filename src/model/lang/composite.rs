//! Values of several scalars: where their parts lie, which of them are padding, and how they are numbered and written.
//!
//! A list is its length and then its slots. An optional value is the same with one slot. Slots that are not in use are
//! padding, and a value is *canonical* if all its padding has the default. A wide set is a row of words with one bit for
//! each position of its members' type. Relations and functions are then sets of structs, and sequences are lists.

use std::ops::Range;

use super::types::{Interval, Type};

/// The members that one word of a wide set stands for.
pub const WORD_BITS: i64 = 32;

impl Type {
    /// The type of `null`, which converts to every optional type.
    pub fn null() -> Type {
        Type::Optional(Type::Void.into())
    }

    pub fn word() -> Type {
        Type::Set(Type::Int(Interval::new(0, WORD_BITS - 1)).into())
    }

    /// Whether there is a list, an optional value or a wide set in it.
    pub fn is_padded(&self) -> bool {
        match self {
            Type::List { .. } | Type::Optional(_) | Type::WideSet(_) => true,
            Type::Array { element, .. } => element.is_padded(),
            Type::Struct(fields) => fields.iter().any(|(_, field)| field.is_padded()),
            _ => false,
        }
    }

    pub fn without_optional(&self) -> &Type {
        if let Type::Optional(inner) = self { inner } else { self }
    }

    /// The capacity and the type of the slots, of a list or an optional value.
    pub fn slots(&self) -> Option<(usize, &Type)> {
        match self {
            Type::List { capacity, element } => Some((*capacity, element)),
            Type::Optional(inner) => Some((usize::from(**inner != Type::Void), inner)),
            _ => None,
        }
    }

    /// The slots, elements or fields, each with the offset of its first scalar.
    pub fn parts(&self) -> Vec<(usize, &Type)> {
        let (mut next, types) = match (self, self.slots()) {
            (_, Some((capacity, slot))) => (1, vec![slot; capacity]),
            (Type::Array { index, element }, _) => (0, vec![&**element; index.count() as usize]),
            (Type::Struct(fields), _) => (0, fields.iter().map(|(_, field)| field).collect()),
            _ => (0, Vec::new()),
        };
        let placed = |part: &Type| {
            next += part.size();
            next - part.size()
        };
        Vec::from_iter(types.iter().copied().map(placed)).into_iter().zip(types).collect()
    }

    /// The parts that are no padding in the value that begins with `values`.
    pub fn used_parts(&self, values: &[i64]) -> Vec<(usize, &Type)> {
        let mut parts = self.parts();
        parts.truncate(if self.slots().is_some() { values[0] as usize } else { usize::MAX });
        parts
    }

    /// Calls `visit` for each slot, the outer ones first: with the offsets of its scalars and of its list's length, and
    /// with its number. The value begins at the offset `first`.
    pub fn visit_slots(&self, first: usize, visit: &mut impl FnMut(Range<usize>, usize, i64)) {
        for (number, (offset, part)) in (0..).zip(if self.is_padded() { self.parts() } else { Vec::new() }) {
            if self.slots().is_some() {
                visit(first + offset..first + offset + part.size(), first, number);
            }
            part.visit_slots(first + offset, visit);
        }
    }

    pub fn scalar_types(&self) -> Vec<Type> {
        self.leaves("").into_iter().map(|(_, ty)| ty).collect()
    }

    pub fn defaults(&self) -> Vec<i64> {
        self.scalar_types().iter().map(Type::default_value).collect()
    }

    pub fn is_canonical(&self, values: &[i64]) -> bool {
        if let Type::WideSet(member) = self {
            let is_a_value = |position| position < member.positions() && member.is_canonical(&member.at(position));
            return bits(&values[..self.size()]).all(is_a_value);
        }
        let used = self.used_parts(values).len();
        self.parts().into_iter().enumerate().all(|(number, (offset, part))| match number < used {
            true => part.is_canonical(&values[offset..]),
            false => values[offset..].starts_with(&part.defaults()),
        })
    }

    /// How many combinations of values its scalars have, canonical or not; `u64::MAX` if more.
    pub fn positions(&self) -> u64 {
        let power = |part: &Type, count: usize| part.positions().saturating_pow(count as u32);
        match (self, self.slots()) {
            (_, Some((capacity, slot))) => power(slot, capacity).saturating_mul(capacity as u64 + 1),
            (Type::Array { index, element }, _) => power(element, index.count() as usize),
            (Type::Struct(fields), _) => fields.iter().map(|(_, field)| field.positions()).fold(1, u64::saturating_mul),
            (Type::WideSet(member), _) => power(&Type::Bool, member.positions() as usize),
            _ => self.count(),
        }
    }

    /// The number of `values` among the `positions()`. The last scalar varies fastest.
    pub fn position(&self, values: &[i64]) -> u64 {
        let digit = |ty: &Type, value: i64| ((value - ty.nth(0)) / ty.step()) as u64;
        self.scalar_types().iter().zip(values).fold(0, |so_far, (ty, &value)| so_far * ty.count() + digit(ty, value))
    }

    /// The distance between neighbouring values of a scalar type.
    pub fn step(&self) -> i64 {
        if self.count() > 1 { self.nth(1) - self.nth(0) } else { 1 }
    }

    /// The scalars that have this `position`.
    pub fn at(&self, mut position: u64) -> Vec<i64> {
        let digit = |ty: &Type| {
            let own = position % ty.count();
            position /= ty.count();
            ty.nth(own)
        };
        let mut values = Vec::from_iter(self.scalar_types().iter().rev().map(digit));
        values.reverse();
        values
    }

    /// The members of the wide set with these `words`, where `self` is the type of the members.
    pub fn members_in<'a>(&'a self, words: &'a [i64]) -> impl Iterator<Item = Vec<i64>> + 'a {
        let own = bits(words).take_while(|&position| position < self.positions());
        own.map(|position| self.at(position)).filter(|member| self.is_canonical(member))
    }

    /// The words of the wide set of `members`, where `self` is their type.
    pub fn words_of(&self, members: impl IntoIterator<Item = Vec<i64>>) -> Vec<i64> {
        let mut words = vec![0; self.positions().div_ceil(WORD_BITS as u64) as usize];
        for position in members.into_iter().map(|member| self.position(&member) as i64) {
            words[(position / WORD_BITS) as usize] |= 1 << (position % WORD_BITS);
        }
        words
    }

    /// How many canonical values it has; `u64::MAX` if more.
    pub fn cardinality(&self) -> u64 {
        match (self, self.slots()) {
            _ if !self.is_padded() => self.positions(),
            (_, Some((capacity, slot))) => {
                let each = slot.cardinality();
                (0..=capacity as u32).map(|length| each.saturating_pow(length)).fold(0, u64::saturating_add)
            }
            (Type::WideSet(member), _) => 2u64.saturating_pow(member.cardinality() as u32),
            _ => self.parts().iter().map(|(_, part)| part.cardinality()).fold(1, u64::saturating_mul),
        }
    }

    /// The canonical value of this `number`, which is below `cardinality()`. Shorter lists come first.
    pub fn nth_canonical(&self, mut number: u64) -> Vec<i64> {
        if !self.is_padded() {
            return self.at(number);
        } else if let Type::WideSet(member) = self {
            let chosen = (0..u64::from(u64::BITS)).filter(|bit| number >> bit & 1 == 1);
            return member.words_of(chosen.map(|bit| member.nth_canonical(bit)));
        }
        let mut values = self.defaults();
        if let Some((_, slot)) = self.slots() {
            while let Some(rest) = number.checked_sub(slot.cardinality().saturating_pow(values[0] as u32)) {
                (number, values[0]) = (rest, values[0] + 1);
            }
        }
        for (offset, part) in self.used_parts(&values).into_iter().rev() {
            values[offset..][..part.size()].copy_from_slice(&part.nth_canonical(number % part.cardinality()));
            number /= part.cardinality();
        }
        values
    }

    /// A value as users write it.
    pub fn format_whole(&self, values: &[i64]) -> String {
        self.format_with(0, &|offset| Some(values[offset]), &|offset, ty| ty.format(values[offset]))
    }

    /// Writes the value whose scalars begin at `first`. Some may not be `known`, and `text` writes any one of them.
    pub fn format_with(
        &self,
        first: usize,
        known: &dyn Fn(usize) -> Option<i64>,
        text: &dyn Fn(usize, &Type) -> String,
    ) -> String {
        let length = self.slots().and_then(|_| known(first));
        let shown = self.parts().into_iter().take(length.map_or(usize::MAX, |length| length as usize));
        let parts = Vec::from_iter(shown.map(|(offset, part)| part.format_with(first + offset, known, text)));
        match (self, length) {
            (Type::Optional(_), Some(0)) => "null".to_owned(),
            (Type::Optional(_), Some(_)) => parts.concat(),
            (Type::Optional(_), None) => format!("({} ? {} : null)", text(first, &Type::Bool), parts.concat()),
            (Type::List { .. }, None) => format!("(the first {} of [{}])", text(first, &Type::INT), parts.join(", ")),
            (Type::List { .. } | Type::Array { .. }, _) => format!("[{}]", parts.join(", ")),
            (Type::Struct(fields), _) => {
                let named = fields.iter().zip(parts).map(|((name, _), part)| format!("{name}: {part}"));
                format!("{{{}}}", Vec::from_iter(named).join(", "))
            }
            (Type::WideSet(member), _) => match (first..first + self.size()).map(known).collect::<Option<Vec<_>>>() {
                Some(words) => {
                    let members = member.members_in(&words).map(|values| member.format_whole(&values));
                    format!("{{{}}}", Vec::from_iter(members).join(", "))
                }
                None => "_".to_owned(),
            },
            _ => text(first, self),
        }
    }
}

/// The positions whose bits are set in `words`.
fn bits(words: &[i64]) -> impl Iterator<Item = u64> + '_ {
    let of_word = |(first, &word): (i64, &i64)| {
        (0..WORD_BITS).filter(move |bit| word >> bit & 1 == 1).map(move |bit| (first + bit) as u64)
    };
    (0..).step_by(WORD_BITS as usize).zip(words).flat_map(of_word)
}
