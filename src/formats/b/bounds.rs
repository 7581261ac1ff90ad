//! What is known about all the values that a name can have. It decides how they are laid out in cells.

use super::operators::Op;
use super::terms::{TRUE, Terms};
use super::typing::System;
use super::typing::types::Ty;
use super::values::{Description, Value};
use crate::model::lang::types::Interval;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    /// No value at all, as for the members of the empty set.
    Nothing,
    Anything,
    /// An end at the limit of 64 bits stands for no end.
    Scalar(Interval),
    Tuple(Vec<Bound>),
    Set(Box<SetBound>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetBound {
    pub member: Bound,
    /// The fewest and the most members.
    pub least: u64,
    pub most: u64,
    pub is_function: bool,
    pub is_sequence: bool,
}

impl SetBound {
    pub fn of(member: Bound) -> SetBound {
        SetBound { member, least: 0, most: u64::MAX, is_function: false, is_sequence: false }
    }

    pub fn of_sequences(item: Bound, most: u64) -> SetBound {
        let member = Bound::Tuple(vec![Bound::Scalar(Interval::new(1, most.min(i64::MAX as u64) as i64)), item]);
        SetBound { most, is_function: true, is_sequence: true, ..SetBound::of(member) }
    }
}

impl From<SetBound> for Bound {
    fn from(mut set: SetBound) -> Bound {
        set.most = set.most.min(if set.is_function { set.member.part(0) } else { &set.member }.count());
        Bound::Set(set.into())
    }
}

impl Bound {
    pub fn of_type(ty: &Ty, system: &System) -> Bound {
        match ty {
            Ty::Integer => Bound::Scalar(Interval::ALL),
            Ty::Text => Bound::Scalar(Interval::new(0, i64::MAX)),
            Ty::Boolean => Bound::Scalar(Interval::BOOL),
            Ty::Given(set) => Bound::Scalar(Interval::counting(system.sets[*set].literals.len())),
            Ty::Set(member) => SetBound::of(Bound::of_type(member, system)).into(),
            Ty::Tuple(_, parts) => Bound::Tuple(parts.iter().map(|part| Bound::of_type(part, system)).collect()),
            Ty::Unknown(_) | Ty::Predicate => Bound::Nothing,
        }
    }

    pub fn of_value(value: &Value, terms: &Terms) -> Bound {
        match (value, value.description()) {
            (Value::Nothing, _) => Bound::Nothing,
            (Value::Scalar(term), _) => Bound::Scalar(terms.range(*term)),
            (Value::Tuple(parts), _) => Bound::Tuple(parts.iter().map(|part| Bound::of_value(part, terms)).collect()),
            (Value::Listed(listing), _) => {
                let certain = listing.entries.iter().filter(|(_, condition)| *condition == TRUE).count() as u64;
                let is_function = listing.is_table();
                SetBound {
                    member: Bound::of_all(listing.entries.iter().map(|(member, _)| member), terms),
                    least: if is_function || listing.is_fixed { certain } else { 0 },
                    most: listing.entries.len() as u64,
                    is_function,
                    is_sequence: listing.entries.is_empty(),
                }
                .into()
            }
            (_, Some(Description::Sequence(own))) => {
                SetBound::of_sequences(Bound::of_all(own.items.iter(), terms), own.items.len() as u64).into()
            }
            (_, description) => SetBound::of(description.map_or(Bound::Anything, |own| members(own, terms))).into(),
        }
    }

    fn of_all<'a>(values: impl Iterator<Item = &'a Value>, terms: &Terms) -> Bound {
        values.fold(Bound::Nothing, |so_far, value| so_far.join(&Bound::of_value(value, terms)))
    }

    pub fn as_set(&self) -> SetBound {
        match self {
            Bound::Set(set) => (**set).clone(),
            Bound::Nothing => SetBound { most: 0, ..SetBound::of(Bound::Nothing) },
            _ => SetBound::of(Bound::Anything),
        }
    }

    pub fn part(&self, position: usize) -> &Bound {
        match self {
            Bound::Tuple(parts) => &parts[position],
            Bound::Nothing => self,
            _ => &Bound::Anything,
        }
    }

    /// At least as many as it has values; `u64::MAX` if those are infinitely many, or more than that.
    pub fn count(&self) -> u64 {
        let power = |base: u64, exponent: u64| base.saturating_pow(exponent.min(64) as u32);
        match self {
            Bound::Nothing => 0,
            Bound::Anything => u64::MAX,
            Bound::Scalar(range) if range.low == i64::MIN || range.high == i64::MAX => u64::MAX,
            Bound::Scalar(range) => range.count(),
            Bound::Tuple(parts) => parts.iter().map(Bound::count).fold(1, u64::saturating_mul),
            Bound::Set(set) if set.is_function => {
                power(set.member.part(1).count().saturating_add(1), set.member.part(0).count())
            }
            Bound::Set(set) => power(2, set.member.count()),
        }
    }

    /// The values that both allow.
    pub fn meet(&self, other: &Bound) -> Bound {
        match (self, other) {
            (Bound::Anything, only) | (only, Bound::Anything) => only.clone(),
            (Bound::Scalar(ours), Bound::Scalar(theirs)) if ours.overlaps(*theirs) => Bound::Scalar(ours.meet(*theirs)),
            (Bound::Tuple(ours), Bound::Tuple(theirs)) => {
                Bound::Tuple(ours.iter().zip(theirs).map(|(ours, theirs)| ours.meet(theirs)).collect())
            }
            (Bound::Set(ours), Bound::Set(theirs)) => SetBound {
                member: ours.member.meet(&theirs.member),
                least: ours.least.max(theirs.least),
                most: ours.most.min(theirs.most),
                is_function: ours.is_function || theirs.is_function,
                is_sequence: ours.is_sequence || theirs.is_sequence,
            }
            .into(),
            _ => Bound::Nothing,
        }
    }

    /// The values that either allows, and perhaps more.
    pub fn join(&self, other: &Bound) -> Bound {
        match (self, other) {
            (Bound::Nothing, only) | (only, Bound::Nothing) => only.clone(),
            (Bound::Scalar(ours), Bound::Scalar(theirs)) => Bound::Scalar(ours.hull(*theirs)),
            (Bound::Tuple(ours), Bound::Tuple(theirs)) => {
                Bound::Tuple(ours.iter().zip(theirs).map(|(ours, theirs)| ours.join(theirs)).collect())
            }
            (Bound::Set(ours), Bound::Set(theirs)) => SetBound {
                member: ours.member.join(&theirs.member),
                least: ours.least.min(theirs.least),
                most: ours.most.max(theirs.most),
                is_function: ours.is_function && theirs.is_function,
                is_sequence: ours.is_sequence && theirs.is_sequence,
            }
            .into(),
            _ => Bound::Anything,
        }
    }
}

/// The bound of the members of a described set.
fn members(description: &Description, terms: &Terms) -> Bound {
    let of = |set: &Value| {
        let mut bound = Bound::of_value(set, terms).as_set();
        if let Some(Description::Range(Some(low), Some(high))) = set.description() {
            bound.least = Interval::new(terms.range(*low).high, terms.range(*high).low).count();
        }
        bound
    };
    match description {
        Description::Range(low, high) => Bound::Scalar(Interval::new(
            low.map_or(i64::MIN, |low| terms.range(low).low),
            high.map_or(i64::MAX, |high| terms.range(high).high),
        ))
        .meet(&Bound::Scalar(Interval::ALL)),
        Description::Tuples(parts) => Bound::Tuple(parts.iter().map(|part| of(part).member).collect()),
        Description::Subsets { of: whole, .. } => SetBound { least: 0, is_sequence: false, ..of(whole) }.into(),
        Description::Relations(from, to, arrow) => {
            let least = match from.description() {
                Some(Description::Tuples(parts)) => {
                    parts.iter().map(|part| of(part).least).fold(1, u64::saturating_mul)
                }
                _ => of(from).least,
            };
            let (from, to) = (of(from), of(to));
            let limits = [(arrow.is_function, from.most), (arrow.is_injective, to.most)];
            SetBound {
                least: if arrow.is_total { least } else { 0 },
                most: limits.iter().filter(|(applies, _)| *applies).map(|(_, most)| *most).min().unwrap_or(u64::MAX),
                is_function: arrow.is_function,
                ..SetBound::of(Bound::Tuple(vec![from.member, to.member]))
            }
            .into()
        }
        Description::Sequences(op, items) => {
            let may_repeat = matches!(op, Op::Sequences { is_injective: false, .. });
            let items = of(items);
            SetBound::of_sequences(items.member, if may_repeat { u64::MAX } else { items.most }).into()
        }
        Description::Combination(op, left, right) => match op {
            Op::Union => of(left).member.join(&of(right).member),
            Op::Intersection => of(left).member.meet(&of(right).member),
            _ => of(left).member,
        },
        Description::Identity(set) => Bound::Tuple(vec![of(set).member; 2]),
        Description::Projection(side, pairs) => {
            Bound::Tuple(vec![of(pairs).member, of(pairs).member.part(*side).clone()])
        }
        Description::Bits(universe, _) => universe.bound.clone(),
        Description::Strings | Description::Shift(_) | Description::Abstraction(..) | Description::Sequence(_) => {
            Bound::Anything
        }
    }
}
